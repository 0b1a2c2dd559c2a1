"""The probability of backtest overfitting, by combinatorially symmetric cross-validation."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from _regimes_base.kernels import kernel
from _regimes_base.threads import chunks, map_threads

from ._moments import Floats, as_rows

N_BLOCKS = 16
_MOST_BLOCKS = 20  # 184,756 splits
_VARIANTS_AT_ONCE = 256


def overfitting_probability(
    returns: pd.DataFrame | ArrayLike,
    *,
    benchmark: pd.Series | ArrayLike = 0.0,
    n_blocks: int = N_BLOCKS,
    n_jobs: int | None = None,
) -> float:
    """How often the best variant on half of the days is below the median on the other half.

    Use it to judge a way of choosing, and not the variant chosen.

    The days are cut into ``n_blocks`` consecutive blocks, and every choice of half of them is
    tried. Variants are ranked by Sharpe ratio. Near 0, the ranking persists; near 0.5, picking the
    best is no better than picking blindly.

    Parameters
    ----------
    returns : DataFrame or array
        Returns after costs, a column for every variant tried.
    benchmark : float or Series, default 0
        The return to beat on each day.
    n_blocks : int, default 16
        An even number, at most 20.
    n_jobs : int, optional
        Threads; every core by default.

    Returns
    -------
    float
        The share of splits, a tie with the median counting half. NaN for a single variant.

    See Also
    --------
    deflated_sharpe : How far being picked flatters a Sharpe ratio.

    References
    ----------
    Bailey, Borwein, Lopez de Prado and Zhu (2017), "The probability of backtest overfitting".

    Examples
    --------
    >>> returns = np.random.default_rng(0).normal(0, 0.01, (1000, 20))
    >>> returns[:, 0] += 0.004
    >>> overfitting_probability(returns)
    0.0
    """
    if n_blocks not in range(2, _MOST_BLOCKS + 1, 2):
        raise ValueError(f"n_blocks must be even, from 2 to {_MOST_BLOCKS}; got {n_blocks}.")
    rows, _ = as_rows(returns, benchmark)
    n_days = rows.shape[1]
    return cross_validate(block_sums(rows, np.arange(n_days), n_days, int(n_blocks)), n_jobs)


def block_sums(rows: Floats, days: NDArray[np.intp], n_days: int, n_blocks: int) -> Floats:
    """Sums and sums of squares by block, shaped (variant, 2, block).

    The rows' values fall on ``days`` of a calendar of ``n_days``, and count as zero on the rest.
    """
    sums = np.zeros((len(rows), 2, n_blocks))
    _add_by_block(rows, np.searchsorted(days * n_blocks // n_days, np.arange(n_blocks + 1)), sums)
    return sums


def cross_validate(sums: Floats, n_jobs: int | None = None) -> float:
    """The probability of overfitting, from every variant's :func:`block_sums`."""
    if len(sums) < 2:
        return math.nan
    n_blocks = sums.shape[2]
    subsets = np.arange(2**n_blocks)
    # In ascending order, so that reversing the splits swaps the two halves of each.
    splits = subsets[np.bitwise_count(subsets) == n_blocks // 2]
    parts = [sums[part] for part in chunks(len(sums), _VARIANTS_AT_ONCE)]

    def winners(part: Floats) -> Floats:
        scores = np.full((2, len(splits)), -np.inf)
        _find_winners(part, splits, scores)
        return scores

    best = np.full((2, len(splits)), -np.inf)
    for scores in map_threads(winners, parts, n_jobs):
        best = np.where(scores[0] > best[0], scores, best)
    winner_later = best[1, ::-1].copy()

    def leads(part: Floats) -> NDArray[np.int64]:
        lead = np.zeros(len(splits), np.int64)
        _count_lead(part, splits, winner_later, lead)
        return lead

    return float(np.mean(1 - np.sign(sum(map_threads(leads, parts, n_jobs)))) / 2)


@kernel
def _add_by_block(rows: Floats, starts: NDArray[np.intp], sums: Floats) -> None:
    for row in range(len(rows)):
        for block in range(len(starts) - 1):
            total = squares = 0.0
            for day in range(starts[block], starts[block + 1]):
                total += rows[row, day]
                squares += rows[row, day] * rows[row, day]
            sums[row, 0, block], sums[row, 1, block] = total, squares


@kernel
def _score(sums: Floats, splits: NDArray[np.int64], scores: Floats) -> None:
    """One variant's ``sum * |sum| / sum of squares`` on each split, which ranks as Sharpe does.

    Sums over every subset of the early blocks and of the late ones make a split one addition.
    """
    half = sums.shape[1] // 2
    early, late = np.zeros((1 << half, 2)), np.zeros((1 << half, 2))
    for block in range(half):
        for subset in range(1 << block):
            for power in range(2):
                grown = subset + (1 << block)
                early[grown, power] = early[subset, power] + sums[power, block]
                late[grown, power] = late[subset, power] + sums[power, half + block]
    for split in range(len(splits)):
        # Unsigned, which spares the check for a negative index.
        first, second = (
            np.uint64(splits[split] & (len(early) - 1)),
            np.uint64(splits[split] >> half),
        )
        total = early[first, 0] + late[second, 0]
        scores[split] = total * abs(total) / (early[first, 1] + late[second, 1] + 1e-300)


@kernel
def _find_winners(sums: Floats, splits: NDArray[np.int64], best: Floats) -> None:
    """On each split, the best score and the same variant's score on the other half."""
    scores = np.empty(len(splits))
    for variant in range(len(sums)):
        _score(sums[variant], splits, scores)
        for split in range(len(splits)):
            if scores[split] > best[0, split]:
                best[0, split], best[1, split] = scores[split], scores[len(splits) - 1 - split]


@kernel
def _count_lead(
    sums: Floats, splits: NDArray[np.int64], winner: Floats, lead: NDArray[np.int64]
) -> None:
    """On each split, how many more variants score below ``winner`` than above it."""
    scores = np.empty(len(splits))
    for variant in range(len(sums)):
        _score(sums[variant], splits, scores)
        for split in range(len(splits)):
            lead[split] += int(scores[split] < winner[split]) - int(scores[split] > winner[split])
