"""Simulate the coming weeks from today's regime and direction."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base import series
from _regimes_base.bars import false_opens, on_any, require_real_opens
from _regimes_base.checks import positive_number, whole_number
from _regimes_base.frames import dated_like
from _regimes_base.series import day_name, price_table
from strategies._inputs import Floats, Prices, labels_on
from strategies.engine._one_symbol import DailyRecord
from strategies.engine._pricing import Pricing, fill_moves
from strategies.engine._terms import Rates, Terms
from strategies.rules._builtin import buy_and_hold, follow_through, mean_reversion

from ._futures import Futures
from ._paths import Batch
from ._resampling import LANES, check_size, generator
from ._simulation import RuleComparison, simulate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_FORWARD_HORIZON = 25_200
MAX_REGIMES = 100

_RULES = (mean_reversion, follow_through, buy_and_hold)  # none looks back more than one bar
_DIRECTIONS = ("down", "up")
_FLAT = 2
_FEWEST_REAL_OPENS = 100
_PILOT_DAYS = 50_000
_MOST_SCALING = 30  # of the variance; more is a mistake of units


@dataclass(frozen=True, repr=False, eq=False)
class ForwardSimulation(RuleComparison):
    """Mean reversion, follow-through and buy-and-hold on the same simulated futures.

    Attributes
    ----------
    simulations : dict
        Each rule's :class:`Simulation`.
    as_of, regime, direction
        The last day, and the state on it from which every path starts.
    volatility : float
        The annual volatility that the paths expect of tomorrow.
    terms : Terms
    """

    as_of: Hashable
    regime: Hashable
    direction: str
    volatility: float
    terms: Terms

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the three fans."""
        from ._charts import Fan, plot_forward

        return plot_forward([Fan.of(run) for run in self.simulations.values()], self.regime, ax)

    @property
    def title(self) -> str:
        today = f"{self.regime}, {self.direction}, volatility {self.volatility:.0%}"
        return f"{super().title}\nFrom {day_name(self.as_of)}: {today}; {self.terms}"


def simulate_forward(
    close: Prices,
    labels: pd.Series,
    *,
    horizon: int = 21,
    n_paths: int = 10_000,
    cost_bps: float = 1.0,
    delay: int = 0,
    fill: str = "close",
    borrow_rate: float = 0.0,
    cash_rate: float | pd.Series = 0.0,
    variance: float | None = None,
    level: float = 0.95,
    random_state: int = 0,
    periods_per_year: float | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> ForwardSimulation:
    """Simulate the next ``horizon`` bars from today's variance, regime and direction.

    Use it for the range of what a rule may make or lose from here. Each bar's direction follows
    its regime's chain. Its size is that of a like move in the past, rescaled to the path's own
    variance. The move then updates the variance, as in GJR-GARCH, and the new variance sets the
    odds of the next regime. Each rule starts flat, first decides at the last close, and earns what
    :func:`backtest` would give it on that future.

    Parameters
    ----------
    close : Series or DataFrame
        Closes, or whole bars, which every fill but "close" needs.
    labels : Series
        The regime known at each close, the last one included.
    horizon : int
        Bars to simulate: 21 days are a month and 252 a year. At most 25,200.
    cost_bps, delay, fill, borrow_rate, cash_rate
        See :class:`Terms`. A cash rate stays at its latest value. A fill that needs opens draws
        only on the days whose opens are real.
    variance : float, optional
        Your forecast of the sum of the next ``horizon`` squared log returns, such as
        ``forecast_risk(prices).variance[21].iloc[-1]``. The moves are scaled to agree with it.
    n_paths, level, random_state, periods_per_year, n_jobs, progress
        As in :func:`bootstrap`.

    References
    ----------
    G. Barone-Adesi, K. Giannopoulos and L. Vosper (1999), "VaR without correlations for portfolios
    of derivative securities".

    Examples
    --------
    >>> close = pd.Series(100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 500).cumsum()))
    >>> month = simulate_forward(close, pd.Series(["low"] * 300 + ["high"] * 200))
    >>> month.regime, month.summary().index.tolist()
    ('high', ['mean_reversion', 'follow_through', 'buy_and_hold'])
    """
    labels, cash_rate = dated_like(close, labels), dated_like(close, cash_rate)
    prices = price_table(close)
    terms = Terms(cost_bps, delay, fill, borrow_rate, cash_rate)
    horizon = whole_number("horizon", horizon, 1, MAX_FORWARD_HORIZON)
    n_paths, horizon = check_size(n_paths, horizon, len(_RULES))
    dates, periods = prices.index, series.periods_per_year(prices.index, periods_per_year)
    regimes = labels_on(dates, labels)[1:].remove_unused_categories()
    returns, gaps = np.diff(np.log(prices["close"].to_numpy())), _gaps(prices, terms.fill)
    _check_history(dates, returns[np.isfinite(gaps)], regimes)
    market = Futures.fit(returns, gaps, regimes.codes.astype(np.int64), len(regimes.categories))
    seed = int(generator(random_state).integers(2**63))
    if variance is not None:
        market = _scaled(market, positive_number("variance", variance), horizon, seed)
    rates = terms.usual_rates(dates[-1:], periods)
    simulations = simulate(
        _Traded(market, terms, rates, n_paths, horizon, seed),
        [rule.name for rule in _RULES],
        method="regime-switching",
        block=None,
        realised=[None] * len(_RULES),
        level=level,
        periods=periods,
        n_jobs=n_jobs,
        progress=progress,
    )
    volatility = market.scale * float(np.sqrt(market.variance * periods))
    today = dates[-1], regimes[-1], _DIRECTIONS[market.direction]
    return ForwardSimulation(simulations, *today, volatility, terms)


def _gaps(prices: pd.DataFrame, fill: str) -> Floats:
    """The log return from each close to the next open; NaN where that open is needed and false."""
    if fill == "close":
        return np.zeros(len(prices) - 1)
    real = ~on_any(false_opens(prices), len(prices))
    if real.sum() < _FEWEST_REAL_OPENS:
        require_real_opens(prices, fill)
    opens = np.where(real, prices["open"].to_numpy(dtype=np.float64, na_value=np.nan), np.nan)
    return np.log(opens[1:] / prices["close"].to_numpy()[:-1])


def _check_history(dates: pd.Index, returns: Floats, regimes: pd.Categorical) -> None:
    if not ((returns < 0).any() and (returns >= 0).any()):
        raise ValueError("A forward simulation needs a history with both rises and falls.")
    if regimes.codes[-1] < 0:
        raise ValueError(
            f"The last close, on {day_name(dates[-1])}, has no regime to start from. "
            "Pass labels that reach it."
        )
    if len(regimes.categories) > MAX_REGIMES:
        raise ValueError(
            f"The labels have {len(regimes.categories):,} different values; at most "
            f"{MAX_REGIMES} can be regimes. Pass labels, not the signal behind them."
        )


@cache
def _sides() -> Floats:
    """Each rule's position after a fall, after a rise, and where it is kept ``_FLAT``."""
    fall_and_rise = pd.DataFrame({"close": [2.0, 1.0, 2.0]})
    return np.array([[*rule.sides(fall_and_rise)[1:], 0.0] for rule in _RULES])


def _scaled(market: Futures, variance: float, horizon: int, seed: int) -> Futures:
    """``market`` with moves whose squares add up to ``variance``, going by a pilot run."""
    _, closes = market.prices(
        seed, slice(0, LANES * (1 + _PILOT_DAYS // (LANES * horizon))), horizon, False
    )
    own = (np.diff(np.log(closes[:, 1:])) ** 2).sum(axis=1).mean()
    if variance > _MOST_SCALING * own:
        raise ValueError(
            f"variance is {variance:g}, but these prices suggest about {own:.2g}. Pass the sum of "
            f"{horizon:,} squared log returns as fractions, not a volatility or a percentage."
        )
    return market._replace(scale=float(np.sqrt(variance / own)))


@dataclass(frozen=True, repr=False, eq=False)
class _Traded:
    """The rules' returns on the futures, which the engine trades end to end as one long market."""

    market: Futures
    terms: Terms
    rates: Rates
    n_paths: int
    horizon: int
    seed: int
    days_a_task: int = 30_000

    def batches(self, groups: slice, rules: Sequence[int]) -> Iterator[Batch]:
        paths, fill = slice(groups.start * LANES, groups.stop * LANES), self.terms.fill
        opens, closes = self.market.prices(self.seed, paths, self.horizon, fill != "close")
        moves, nights = fill_moves(opens.ravel(), closes.ravel(), fill)
        pricing = Pricing.from_arrays(moves, nights, self.rates, self.terms)
        states = np.empty(closes.shape, dtype=np.intp)
        np.greater_equal(closes.ravel()[1:], closes.ravel()[:-1], out=states.ravel()[1:])
        # Flat before today, and no order that would be filled on the next path.
        states[:, 0] = states[:, 1 + max(self.horizon - self.terms.delay, 0) :] = _FLAT
        rows = np.arange(closes.size, dtype=np.uint32).reshape(-1, LANES, self.horizon + 2)
        days = np.ascontiguousarray(rows[:, :, 1:-1].mT)
        for rule in rules:
            net = DailyRecord.of(_sides()[rule].take(states.ravel()), pricing, ruin=False).net
            yield Batch(np.maximum(net, -1.0, out=net), days)
