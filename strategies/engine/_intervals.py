"""Intervals for the metrics of a record."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from _regimes_base.inference import tails
from _regimes_base.progress import track
from _regimes_base.threads import chunks, map_threads
from strategies._inputs import Floats
from strategies.simulation._resampling import Resampler, generator, groups_of, optimal_block
from strategies.simulation._variance import long_run_variances

from ._metrics import Sums
from ._one_symbol import DailyRecord

_DAYS_A_LANE = 20_000  # in one task
_ERAS = 6
_FEWEST_BLOCKS = 5
_FEWEST_DAYS = 30
_POSTERIOR_DRAWS = 4000


def metric_intervals(
    record: DailyRecord,
    metrics: Callable[[Floats], pd.DataFrame],
    level: float,
    n_paths: int | None,
    block: float | None,
    random_state: int,
    n_jobs: int | None,
    progress: bool,
) -> pd.DataFrame:
    """Each metric's estimate, low and high. ``metrics`` makes a row of them from a row of sums."""
    bounds, n_days = tails(level), len(record.net)
    estimate = metrics(record.sums()).iloc[0]
    if n_paths is None:
        return pd.DataFrame({"estimate": estimate, "low": np.nan, "high": np.nan})
    random = generator(random_state)
    length = block_length(record) if block is None else block
    draws = Resampler.of(n_days, n_paths, length, random_state=random)
    sums = resampled_sums([record], draws, n_jobs, progress)[0]
    paths = metrics(sums)
    low, high = paths.quantile(_expanded(bounds[1], n_days, draws.block)).to_numpy()
    table = pd.DataFrame({"estimate": estimate, "low": low, "high": high})
    if block is None and n_days >= _FEWEST_DAYS:
        multiples = _volatility_multiples(record, random)
        # A regime's rule may be in the market most when it is wildest, so the doubts add up.
        days_invested = max(int(np.count_nonzero(record.held)), 1)
        invested = np.quantile(Sums(*sums.T).days_invested, bounds) / days_invested
        reach = np.quantile(multiples, bounds) * np.sqrt(invested)
        _widen(table, "volatility", *estimate["volatility"] * reach)
        for ratio in ("sharpe", "sortino"):
            ratios = pd.Series(np.resize(paths[ratio], len(multiples)) / multiples)
            _widen(table, ratio, *ratios.quantile(list(bounds)))
        for name, half in _reach_by_eras(record, metrics, bounds[1]).items():
            _widen(table, name, max(estimate[name] - half, 0.0), estimate[name] + half)
        table.at["exposure", "high"] = min(table.at["exposure", "high"], np.abs(record.held).max())
    return table


def resampled_sums(
    records: Sequence[DailyRecord], draws: Resampler, n_jobs: int | None, progress: bool
) -> Floats:
    """Each record's :class:`Sums` on the same drawn days, in the shape (records, paths, sums)."""

    def of_each(groups: slice) -> Floats:
        days = draws.lanes(groups)
        return np.stack([record.sums(days) for record in records])

    tasks = chunks(groups_of(draws.n_paths), 1 + _DAYS_A_LANE // draws.n_days)
    work = map_threads(of_each, tasks, n_jobs)
    return np.hstack(list(track(work, len(tasks), "Resampling", progress)))[:, : draws.n_paths]


def _widen(table: pd.DataFrame, metric: str, low: float, high: float) -> None:
    table.at[metric, "low"] = np.fmin(table.at[metric, "low"], low)
    table.at[metric, "high"] = np.fmax(table.at[metric, "high"], high)


def _reach_by_eras(
    record: DailyRecord, metrics: Callable[[Floats], pd.DataFrame], upper: float
) -> dict[str, float]:
    """Half of Student's interval for the turnover and exposure, from a few long eras.

    A rule can be out of the market for longer than any block (Ibragimov and Müller 2010).
    """
    days = np.arange(len(record.net) // _ERAS * _ERAS).reshape(_ERAS, -1, 1)
    eras, t = metrics(record.sums(days)), _student(_ERAS - 1, upper)
    return {name: t * eras[name].std() / math.sqrt(_ERAS) for name in ("turnover", "exposure")}


def block_length(record: DailyRecord) -> float:
    """Twice the longest automatic length: of the returns, their sizes and the exposure.

    The automatic length gives the best variance by accepting a bias, which an interval pays for
    in coverage. The noise of a longer block can be allowed for, and is.
    """
    exposure = np.abs(record.held).round(6)  # rounding errors have runs of their own
    longest = max(map(optimal_block, (record.net, np.abs(record.net), exposure)))
    return max(min(2 * longest, len(record.net) / _FEWEST_BLOCKS), 1.0)


def _expanded(upper: float, n_days: int, block: float) -> list[float]:
    """The quantiles to read in place of ``1 - upper`` and ``upper``, when blocks are few.

    Resampled means vary too little, by ``(2 * block - 1) / n_days`` of their variance, and that
    variance has only as many degrees of freedom as there are blocks (after Hesterberg 2015).
    """
    kept = max(1 - (2 * block - 1) / n_days, 1 / n_days)
    tail = NormalDist().cdf(-_student(n_days / block, upper) / math.sqrt(kept))
    return [tail, 1 - tail]


def _student(degrees_of_freedom: float, probability: float) -> float:
    from scipy.special import stdtrit  # slow to import, and most backtests ask for no interval

    return float(stdtrit(degrees_of_freedom, probability))


def _volatility_multiples(record: DailyRecord, random: np.random.Generator) -> Floats:
    """Draws of the true volatility of the days invested over their own; NaN if too few."""
    excess = (record.net - record.cash)[record.held != 0]
    if len(excess) < _FEWEST_DAYS or np.ptp(excess) < 1e-12:
        return np.full(1, np.nan)
    return np.sqrt(long_run_variances(excess, _POSTERIOR_DRAWS, random))
