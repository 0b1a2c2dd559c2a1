"""Bootstrap equity curves from rules' daily returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base import series
from _regimes_base.checks import true_or_false
from _regimes_base.frames import dated
from _regimes_base.series import checked_returns, day_name
from strategies._inputs import Floats

from ._limits import MAX_HORIZON, check_size
from ._paths import DrawnReturns, mean_returns
from ._resampling import LANES, Resampler, generator, optimal_block
from ._simulation import RuleComparison, simulate

_OTHER_HISTORIES = 2048


def bootstrap(
    returns: pd.Series | pd.DataFrame | ArrayLike,
    method: str = "stationary",
    block: float | None = None,
    n_paths: int = 10_000,
    horizon: int | None = None,
    random_state: int = 0,
    *,
    known_mean: bool = False,
    level: float = 0.95,
    periods_per_year: float | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Any:
    """Resample a rule's daily returns, with replacement, into other histories it might have had.

    Use it to see how far luck could move a rule's record or, with ``horizon``, its future.

    Resample the rule's results, such as ``backtest(...).returns``. Resampling the market and
    trading that would erase the very dependence that the rule lives on.

    Parameters
    ----------
    returns : Series or array
        Simple returns as fractions. A return of -1 or less is ruin. Missing values are dropped
        at either end and refused elsewhere. A DataFrame is passed to :func:`compare_rules`.
    method : {"stationary", "circular", "iid"}
        Blocks of geometric length, blocks of one length, or single days. Blocks wrap around.
    block : float, optional
        The (mean) block length; by default :func:`optimal_block`.
    n_paths : int
        At most 10,000,000, and 10**11 days over all paths.
    horizon : int, optional
        Forecast this many days. Each path then has its own mean return, that of one resampled
        history, since the true mean is unknown. By default the paths are those histories.
    random_state : int
        One seed gives the same bits on any number of threads.
    known_mean : bool
        Give every path of a ``horizon`` the past mean. That shows luck alone, and is too narrow
        for a forecast.
    level : float
        Of the bands, the intervals and the value at risk.
    periods_per_year : float, optional
        For the Sharpe ratio; by default what the dates imply, or 252.
    n_jobs : int, optional
        Threads; by default every core.
    progress : bool
        Show a bar during a long run, if a person is watching.

    Returns
    -------
    Simulation
        Or, for a DataFrame, a RuleComparison.

    See Also
    --------
    simulate_forward : The coming weeks, from where the market stands today.
    compare_rules : Several rules on the same draws.

    References
    ----------
    D. Politis and J. Romano (1994), "The stationary bootstrap".

    Examples
    --------
    >>> sim = bootstrap([0.1, -0.1], "iid", n_paths=1000)
    >>> sorted(set(sim.outcomes["total_return"].round(2)))
    [-0.19, -0.01, 0.21]
    """
    returns = dated(returns, "returns")
    several = isinstance(returns, pd.DataFrame | Mapping)
    if not several and np.ndim(returns) != 1:
        raise ValueError("bootstrap takes a Series of returns, such as backtest(...).returns.")
    name = returns.name if isinstance(returns, pd.Series) else None
    name = "strategy" if name is None else name
    comparison = compare_rules(
        returns if several else {name: returns},
        method,
        block,
        n_paths,
        horizon,
        random_state,
        known_mean=known_mean,
        level=level,
        periods_per_year=periods_per_year,
        n_jobs=n_jobs,
        progress=progress,
    )
    return comparison if several else comparison[name]


def compare_rules(
    returns: Mapping[Any, ArrayLike] | pd.DataFrame,
    method: str = "stationary",
    block: float | None = None,
    n_paths: int = 10_000,
    horizon: int | None = None,
    random_state: int = 0,
    *,
    known_mean: bool = False,
    level: float = 0.95,
    periods_per_year: float | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> RuleComparison:
    """:func:`bootstrap` several rules on the same draws, over the days that they share.

    Use it to ask how often one rule beats another, which their separate fans cannot tell.

    ``returns`` has a column, or an entry, for each rule. The automatic block length is the
    longest of the rules' own.

    References
    ----------
    Politis and Romano (1994), "The stationary bootstrap".

    Examples
    --------
    >>> both = compare_rules({"a": [0.02, -0.01, 0.03], "b": [0.01, -0.02, 0.02]}, n_paths=100)
    >>> both.probability_better("a", "b")
    1.0
    """
    frame = _shared_days(returns)
    tables = np.maximum(frame.to_numpy().T, -1.0, order="C")
    n_rules, n_days = tables.shape
    forecast = not true_or_false("known_mean", known_mean) and horizon is not None
    n_paths, horizon = check_size(n_paths, n_days if horizon is None else horizon, n_rules)
    if block is None:
        block = max(optimal_block(table, method) for table in tables)
        block = round(block) if method == "circular" else block
    random = generator(random_state)
    draws = Resampler.of(
        n_days, n_paths, block, method=method, horizon=horizon, random_state=random
    )
    drifts = _drifts(tables, method, block, random, n_jobs) if forecast else None
    pasts = horizon == n_days and not forecast
    simulations = simulate(
        _Resampled(draws, tables, drifts),
        list(frame.columns),
        method=method,
        block=draws.block,
        realised=[_realised(table) if pasts else None for table in tables],
        level=level,
        periods=series.periods_per_year(frame.index, periods_per_year),
        n_jobs=n_jobs,
        progress=progress,
    )
    return RuleComparison(simulations)


@dataclass(frozen=True, repr=False, eq=False)
class _Resampled:
    """Each row of ``tables`` on the same drawn days. Paths take a row's ``drifts`` in turn."""

    draws: Resampler
    tables: Floats
    drifts: Floats | None = None
    days_a_task: int = 1_000_000

    @property
    def n_paths(self) -> int:
        return self.draws.n_paths

    @property
    def horizon(self) -> int:
        return self.draws.horizon

    def batches(self, groups: slice, rules: Sequence[int]) -> Iterator[DrawnReturns]:
        days = self.draws.lanes(groups)
        histories = np.arange(groups.start * LANES, groups.stop * LANES) % _OTHER_HISTORIES
        for rule in rules:
            drift = None if self.drifts is None else self.drifts[rule, histories]
            yield DrawnReturns(self.tables[rule], days, drift)


def _drifts(
    tables: Floats, method: str, block: float, random: np.random.Generator, n_jobs: int | None
) -> Floats:
    """Each rule's mean growth in other histories over that in the real one: (rules, histories)."""
    n_rules, n_days = tables.shape
    # The error of a mean falls as the root of the days, so a history of many blocks will do.
    length = min(n_days, max(500, round(50 * block)), MAX_HORIZON)
    draws = Resampler.of(
        n_days, _OTHER_HISTORIES, block, method=method, horizon=length, random_state=random
    )
    means = tables.mean(axis=1, keepdims=True)
    errors = mean_returns(_Resampled(draws, tables), n_rules, n_jobs) - means
    errors *= np.sqrt(length / n_days)
    return 1 + np.divide(errors, 1 + means, out=np.zeros_like(errors), where=means > -1)


def _realised(returns: Floats) -> pd.Series:
    with np.errstate(over="ignore", invalid="ignore"):  # the simulation reports an overflow
        equity = np.cumprod(np.append(1.0, 1 + returns))
    return pd.Series(equity, pd.RangeIndex(len(equity), name="day"), name="realised")


def _shared_days(returns: Mapping[Any, ArrayLike] | pd.DataFrame) -> pd.DataFrame:
    """A column of finite returns for each rule, from the latest start to the earliest end."""
    if isinstance(returns, Mapping):
        returns = {name: dated(own, "returns") for name, own in returns.items()}
    else:
        returns = dated(returns, "returns")
    try:
        frame = pd.DataFrame(returns).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Each rule's returns must be numbers, with dates or of one length ({error})."
        ) from None
    if not frame.columns.is_unique:
        raise ValueError("Two rules have the same name. Rename one of the columns.")
    frame = checked_returns(frame, missing=True)
    complete = np.flatnonzero(~np.isnan(frame.to_numpy()).any(axis=1))
    if len(complete) < 2 or not len(frame.columns):
        raise ValueError("A bootstrap needs at least two dates on which every rule has a return.")
    frame = frame.iloc[complete[0] : complete[-1] + 1]
    faults = np.argwhere(np.isnan(frame.to_numpy()))
    if len(faults):
        row, column = faults[0]
        raise ValueError(
            f"The return of {frame.columns[column]!r} on {day_name(frame.index[row])} is nan. "
            "Use 0 for a bar out of the market, or drop the row."
        )
    return frame
