"""The other markets and series that a detector watches, as they were known at each close."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.declared import outside_numbers, series_at_closes
from _regimes_base.series import closes
from regimes.models._samples import MAX_SERIES, varies
from regimes.returns import log_returns

from ._labels import OWN

# Each is given by its values, or by the name of its column in the bars.
Watched: TypeAlias = Mapping[str, pd.Series | pd.DataFrame | str] | Sequence[str]

_SAME_MARKET = 0.999  # a correlation that only two files of one market reach


def checked_watched(given: object, setting: str) -> dict[str, pd.Series | str] | None:
    """The setting "markets" or "series" by name, with a private copy of any values."""
    if isinstance(given, str):
        given = [given]
    elif isinstance(given, pd.Series):
        given = {setting if given.name in (None, "close") else given.name: given}
    elif isinstance(given, pd.DataFrame):
        is_bars = "close" in map(str.lower, map(str, given.columns))
        given = {setting: given} if is_bars else {name: own.dropna() for name, own in given.items()}
    if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given):
        given = {name: name for name in given}
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(f'{setting} must name each one, as in {setting}={{"TLT": prices}}.')
    if given and len(given) >= MAX_SERIES:
        raise ValueError(f"A detector takes at most {MAX_SERIES - 1} {setting}; got {len(given)}.")
    named = {str(name): _checked(own, str(name), setting) for name, own in (given or {}).items()}
    return named or None


class Joined(NamedTuple):
    """What a model reads, on the bars at which all of it is known.

    Attributes
    ----------
    moves : DataFrame
        The log returns of the prices and of each market, then the changes of each series.
    levels : DataFrame
        The series themselves.
    rows : ndarray
        The positions of those bars in ``close``.
    """

    close: pd.Series
    moves: pd.DataFrame
    levels: pd.DataFrame
    rows: np.ndarray

    @classmethod
    def of(
        cls,
        prices: pd.DataFrame | pd.Series,
        markets: Mapping[str, pd.Series | str],
        series: Mapping[str, pd.Series | str],
        first_bars: int,
    ) -> Joined:
        """A market that moves just as an earlier one over the ``first_bars`` is left out."""
        close = closes(prices)
        moves, levels = {OWN: log_returns(close).to_numpy()}, {}
        for name, given in [*markets.items(), *series.items()]:
            if name in moves:
                raise ValueError(f"The detector has two markets or series called {name!r}.")
            values = _known(given, name, prices)
            if name in markets:
                moves[name] = _log_returns(values, name)
            else:
                moves[name], levels[name] = np.diff(values), values[1:]
        table = np.column_stack(list(moves.values()))
        rows = np.flatnonzero(~np.isnan(table).any(axis=1))
        index, distinct = close.index[rows + 1], _distinct(table[rows[:first_bars]])
        names = [list(moves)[column] for column in distinct]
        return cls(
            close,
            pd.DataFrame(table[rows][:, distinct], index, names),
            pd.DataFrame({name: levels[name][rows] for name in names if name in levels}, index),
            rows + 1,
        )

    @property
    def markets(self) -> pd.DataFrame:
        """The ``moves`` that are returns."""
        return self.moves.iloc[:, : self.moves.shape[1] - self.levels.shape[1]]

    def tamed(self) -> Joined:
        """With each move capped, so that one bad tick cannot take a state for itself."""
        from _regimes_base.outliers import tame  # it loads numba

        capped = np.column_stack([tame(own).returns for own in self.moves.to_numpy().T])
        return self._replace(moves=pd.DataFrame(capped, self.moves.index, self.moves.columns))


def steps_together(moves: np.ndarray) -> np.ndarray:
    """At each row by which every column has moved again, each one's move since the last such row.

    Given unchanged closes, such as those of holidays, a state would shrink onto them alone. Moves
    that are added up meanwhile are scaled to the size of one.
    """
    has_moved = moves != 0
    rows = np.flatnonzero(has_moved.all(axis=1))
    starts, used = np.append(0, rows[:-1] + 1), slice(rows[-1] + 1)
    counts = np.add.reduceat(has_moved[used], starts, dtype=np.int64)
    return np.add.reduceat(moves[used], starts) / np.sqrt(counts)


def _checked(given: pd.Series | pd.DataFrame | str, name: str, setting: str) -> pd.Series | str:
    if isinstance(given, str):
        return given
    try:
        return closes(given).copy() if setting == "markets" else outside_numbers(given, "series")
    except ValueError as error:
        raise ValueError(f"{name}, in {setting}: {error}") from error


def _known(given: pd.Series | str, name: str, prices: pd.DataFrame | pd.Series) -> np.ndarray:
    values = series_at_closes(given, prices, f"values of {name}").to_numpy()
    if np.isnan(values).all():
        raise ValueError(f"{name} has no value on any date of the prices.")
    return values


def _log_returns(values: np.ndarray, name: str) -> np.ndarray:
    if (values <= 0).any():
        raise ValueError(f"{name} is not always above zero, so it is no price. List it in series.")
    return np.log(values[1:] / values[:-1])


def _distinct(moves: np.ndarray) -> list[int]:
    """The traded market may be among the others, and must not count twice."""
    kept = [0]
    for column, own in enumerate(moves.T[1:], 1):
        rivals = [moves[:, k] for k in kept if len(own) and varies(own) and varies(moves[:, k])]
        if all(abs(np.corrcoef(own, rival)[0, 1]) < _SAME_MARKET for rival in rivals):
            kept.append(column)
    return kept
