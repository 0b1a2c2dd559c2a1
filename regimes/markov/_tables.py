"""A chain's table of probabilities or of counts, from what a user passes."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.frames import dated, dated_like, has_dates
from _regimes_base.series import require_order

from ._dispersion import dispersion

MAX_ROWS = 512
MAX_ORDER = 9
_ROW_SUM_TOLERANCE = 1e-6


def histories(states: pd.Index, order: int) -> pd.Index:
    """The rows of a chain's table: the states, or each run of ``order`` states, oldest first."""
    if len(states) ** order > MAX_ROWS:
        raise ValueError(
            f"{len(states):,} states at order {order} need more than the limit of {MAX_ROWS} rows. "
            "Lower the order, or group the values into fewer states (see regimes.directions)."
        )
    if order == 1:
        return states.rename("from")
    names = [f"t-{lag}" if lag else "t" for lag in reversed(range(order))]
    return pd.MultiIndex.from_product([states] * order, names=names)


def probabilities(matrix: Any, states: Sequence[Hashable] | None, order: int) -> pd.DataFrame:
    """``matrix`` checked and labelled. A labelled table is matched by name, not by position."""
    if isinstance(matrix, pd.DataFrame) and (states is None or set(states) == set(matrix.columns)):
        states = list(matrix.columns if states is None else states)
        rows = histories(_state_index(states), order)
        if set(matrix.index) == set(rows):
            matrix = matrix.loc[rows]
        elif not isinstance(matrix.index, pd.RangeIndex):
            raise ValueError("The rows and columns of the matrix must name the same states.")
        matrix = matrix[states]
    try:
        values = np.array(matrix, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError) as error:
        raise ValueError("The matrix must be rows of numbers, all of one length.") from error
    names = _state_index(range(values.shape[1]) if states is None else states)
    rows = histories(names, order)
    if values.shape != (len(rows), len(names)):
        raise ValueError(
            f"{len(names)} states need a {len(rows)} x {len(names)} matrix; got shape "
            f"{values.shape}. For a sequence of states, use MarkovChain.fit."
        )
    sums = values.sum(axis=1)
    faulty = ~((values >= 0).all(axis=1) & (np.abs(sums - 1) <= _ROW_SUM_TOLERANCE))
    if faulty.any():
        row = int(faulty.argmax())
        raise ValueError(
            f"Each row must be probabilities that sum to 1, but row {rows.tolist()[row]!r} sums to "
            f"{sums[row]:.8g} and its least entry is {values[row].min():g}. Rows are 'from'."
        )
    return pd.DataFrame(values / sums[:, None], index=rows, columns=names)


def transitions(
    sequence: Any, where: Any, order: int, categories: Sequence[Hashable] | None
) -> tuple[pd.DataFrame, float]:
    """How often each state follows each history, and the counts' :func:`dispersion`.

    None is counted across a missing value.
    """
    where, sequence = dated_like(sequence, where), dated(sequence, "states")
    try:
        seen = pd.Categorical(pd.Series(sequence))
    except (TypeError, ValueError) as error:
        raise ValueError("The states must be one sequence, such as a Series or a list.") from error
    if isinstance(sequence, pd.Series) and has_dates(sequence.index):
        require_order(sequence.index, "the states")
    if categories is not None:
        unknown = set(seen.dropna().unique()) - set(categories)
        if unknown:
            raise ValueError(f"The state {min(unknown, key=str)!r} is not among the categories.")
        seen = seen.set_categories(_state_index(categories))
    names = _state_index(seen.categories)
    rows = histories(names, order)
    codes = seen.codes.astype(np.int64)
    n = max(len(codes) - order, 0)
    counted = _chosen_days(where, sequence, len(codes))[order - 1 : order - 1 + n]
    cells = np.zeros(n, dtype=np.int64)
    for lag in range(order + 1):
        counted = counted & (codes[lag : lag + n] >= 0)
        cells = cells * len(names) + codes[lag : lag + n]
    counts = np.bincount(cells[counted], minlength=len(rows) * len(names))
    table = pd.DataFrame(counts.reshape(len(rows), -1), index=rows, columns=names)
    left, entered = np.divmod(cells[counted], len(names))
    return table, dispersion(left, entered, len(names))


def pseudo_counts(prior: Any, counts: pd.DataFrame) -> np.ndarray:
    """``prior`` for each cell of ``counts``, checked to leave no row of the posterior empty."""
    if isinstance(prior, pd.DataFrame):
        prior = prior.reindex_like(counts)
    values = np.asarray(prior, dtype=np.float64)
    if values.shape not in ((), counts.shape) or not ((values >= 0) & (values < np.inf)).all():
        raise ValueError(
            f"prior must be a number of zero or more, or a {counts.shape[0]} x {counts.shape[1]} "
            "table of them."
        )
    empty = (counts.to_numpy() + values).sum(axis=1) == 0
    if empty.any():
        raise ValueError(
            f"No transition starts from {counts.index.tolist()[empty.argmax()]!r}, so its row is "
            "unknown. Use a prior above zero."
        )
    return np.full(counts.shape, values)


def log_evidence(counts: np.ndarray, prior: np.ndarray) -> float:
    """The log probability of the transitions, each row's Dirichlet prior integrated out."""
    if not (prior > 0).all():
        raise ValueError("A Bayes factor needs a prior above zero. Fit with prior=1.")

    def log_beta(rows: np.ndarray) -> float:
        cells, sums = rows.ravel().tolist(), rows.sum(axis=1).tolist()
        return math.fsum(map(math.lgamma, cells)) - math.fsum(map(math.lgamma, sums))

    return log_beta(counts + prior) - log_beta(prior)


def _state_index(states: Any) -> pd.Index:
    names = pd.Index(list(states), name="to", tupleize_cols=False)
    if names.empty or not names.is_unique:
        raise ValueError("A chain needs at least one state, and a different name for each.")
    return names


def _chosen_days(where: Any, sequence: Any, n_days: int) -> np.ndarray:
    if where is None:
        return np.ones(n_days, dtype=bool)
    by_date = isinstance(where, pd.Series) and isinstance(sequence, pd.Series)
    if np.ndim(where) != 1 or pd.api.types.infer_dtype(where) not in ("boolean", "empty"):
        raise ValueError("where must be true or false for each day, such as labels == 'high'.")
    chosen = pd.Series(where).to_numpy(dtype=bool, na_value=False)
    if by_date and not where.index.equals(sequence.index):
        positions = where.index.get_indexer(sequence.index) if where.index.is_unique else None
        if positions is None or (positions < 0).all():
            raise ValueError("where must be indexed by the same days as the states, each once.")
        return chosen[positions] & (positions >= 0)
    if len(chosen) != n_days:
        raise ValueError(f"where has {len(chosen)} values, but there are {n_days} states.")
    return chosen
