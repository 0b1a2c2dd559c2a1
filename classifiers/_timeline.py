"""Which rows a forecast may learn from."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.checks import whole_number
from _regimes_base.frames import as_pandas, indexed_by_date
from _regimes_base.schedule import Schedule
from _regimes_base.series import check_ascending, is_dates

from ._horizon import marked_horizon
from ._tables import MISSING, Table, as_series, as_table, complete_rows

_LABELLED = (pd.Series, pd.DataFrame)
_REFIT_EVERY = 21
_GROWTH = 0.02  # a fit on the whole past then misses at most this share of it


@dataclass(frozen=True)
class Plan:
    """A schedule over the rows that have an outcome.

    Row ``rows[i]`` is forecast by a model fitted on ``training[starts[i]:stops[i]]``. Each outcome
    spans ``horizon`` rows.
    """

    rows: np.ndarray
    training: np.ndarray  # the rows that have an outcome
    starts: np.ndarray
    stops: np.ndarray
    horizon: int

    @classmethod
    def of(
        cls,
        outcomes: np.ndarray,
        min_train: int,
        refit_every: int = 1,
        window: int | None = None,
        horizon: int = 1,
        growth: float = 0.0,
    ) -> "Plan":
        """Forecast each row from ``min_train`` on, from the outcomes known at the last refit."""
        first = whole_number("min_train", min_train)
        every = whole_number("refit_every", refit_every)
        window = None if window is None else whole_number("window", window)
        rows = np.arange(first, len(outcomes))
        starts, stops = Schedule(len(outcomes), first, every, window, horizon, growth).bounds(rows)
        has_outcome = outcomes != MISSING
        before = np.concatenate(([0], np.cumsum(has_outcome, dtype=np.int64)))
        return cls(rows, np.flatnonzero(has_outcome), before[starts], before[stops], horizon)

    @classmethod
    def thinning(
        cls, outcomes: np.ndarray, min_train: int, window: int | None, horizon: int
    ) -> "Plan":
        """Refits 21 rows apart; on the whole past, further apart as it grows, to bound the time."""
        growth = _GROWTH if window is None else 0.0
        return cls.of(outcomes, min_train, _REFIT_EVERY, window, horizon, growth)

    def refits(self) -> list[tuple[slice, slice]]:
        """For each distinct model, its part of ``training`` and its part of ``rows``."""
        changed = np.diff(self.starts, prepend=-1) | np.diff(self.stops, prepend=-1)
        edges = [*np.flatnonzero(changed).tolist(), len(self.rows)]
        return [
            (slice(int(self.starts[first]), int(self.stops[first])), slice(first, end))
            for first, end in itertools.pairwise(edges)
        ]


def in_time_order(X: Any, y: Any) -> tuple[Table, pd.Series]:
    """``X`` as a table whose dates ascend, and ``y`` for its rows, with the index of either."""
    # Rows out of order stay refused: the features were made from them, and may have run backwards.
    X, y = _on_own_dates(X, "X"), _on_own_dates(y, "y")
    table, target = as_table(X.to_frame() if isinstance(X, pd.Series) else X), as_series(y)
    # Any other y that only overlaps X may have been shifted by hand, which matching would undo.
    places = match_rows(y, table, "y", overlap=marked_horizon(target) is not None)
    if isinstance(table, pd.DataFrame):
        check_ascending(table.index, "X")
        if not is_dates(table.index):
            check_ascending(target.index, "y")
        return table, _taken(target, places, table.index)
    check_ascending(target.index, "y")
    return table, target


def match_rows(values: Any, rows: Any, name: str, *, overlap: bool = True) -> np.ndarray:
    """The position in ``values`` of each of ``rows``: by label if both have labels.

    Without ``overlap``, one set of labels must contain the other.
    """
    n_values, n_rows = len(values), len(rows)
    if isinstance(values, _LABELLED) and isinstance(rows, _LABELLED):
        ours, theirs = values.index, rows.index
        if ours.equals(theirs):
            return np.arange(n_rows)
        # Rows numbered from 0 may have been renumbered, so their labels prove nothing.
        n_renumbered = sum(index.equals(pd.RangeIndex(len(index))) for index in (ours, theirs))
        if n_values == n_rows and n_renumbered and (is_dates(ours) or is_dates(theirs)):
            return np.arange(n_rows)
        if ours.is_unique and n_renumbered < (1 if n_values == n_rows else 2):
            places = ours.get_indexer(theirs)
            shared = int((places != MISSING).sum())
            if not n_rows or (shared and (overlap or shared in (n_values, n_rows))):
                return places
        raise ValueError(
            f"The index of {name} ({n_values:,} rows) does not match that of the {n_rows:,} rows "
            "it should describe. Give both the same index."
        )
    if n_values != n_rows:
        raise ValueError(f"{name} has {n_values:,} values for {n_rows:,} rows; they must agree.")
    return np.arange(n_rows)


def warm_up(table: Table) -> int:
    """The number of rows before the first one that has every feature."""
    complete = complete_rows(table)
    return int(complete.argmax()) if complete.any() else len(table)


def _on_own_dates(given: Any, name: str) -> Any:
    """With a column of dates as its index, and not as a feature."""
    given = indexed_by_date(as_pandas(given), name)
    if isinstance(given, _LABELLED):
        check_ascending(given.index, name)
    return given


def _taken(values: pd.Series, places: np.ndarray, index: pd.Index) -> pd.Series:
    if values.index.equals(index):
        return values
    return values.reset_index(drop=True).reindex(places).set_axis(index)
