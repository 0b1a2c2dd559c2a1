"""Simulate the coming weeks from today's volatility and regime."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from _regimes_base import series
from _regimes_base.alignment import Day, first_row
from _regimes_base.checks import positive_number
from _regimes_base.frames import dated_like
from _regimes_base.series import day_name, price_table
from strategies._inputs import Prices, labels_on
from strategies.engine._terms import Terms
from strategies.rules._builtin import buy_and_hold
from strategies.rules._decisions import as_rule, is_rule, rules_by_name

from ._fan import Fan
from ._future_rules import FutureRule, NotSimulatedError, RuleOrByRegime
from ._future_trades import TradedFutures, TradedRule
from ._futures import Futures, HorizonForecast, MarketModel
from ._limits import check_forward_size
from ._resampling import LANES, generator, groups_of
from ._simulation import RuleComparison, simulate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_REGIMES = 100

_USUAL_RULES = ("mean_reversion", "follow_through")
_PILOT_PATHS, _FEWEST_PILOT_PATHS, _PILOT_BARS = 10_000, 2000, 2_000_000


class MarketRisk(Protocol):
    """What a simulation reads of ``regimes.RiskForecast``."""

    @property
    def as_of(self) -> Hashable: ...

    def at(self, horizon: int) -> HorizonForecast: ...


@dataclass(frozen=True, repr=False, eq=False)
class ForwardSimulation(RuleComparison):
    """Some rules, and buy-and-hold, on the same simulated futures.

    Attributes
    ----------
    simulations : dict
        Each rule's :class:`Simulation`.
    as_of, regime, direction
        The last day, and the state on it from which every path starts.
    volatility : float
        The annual volatility that the paths expect of tomorrow.
    terms : Terms
    left_out : dict
        The rules that cannot be run on a simulated future, each with the reason.
    """

    as_of: Hashable
    regime: Hashable
    direction: str
    volatility: float
    terms: Terms
    left_out: dict[Hashable, str]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the rules' fans."""
        return self.chart()(ax)

    def chart(self) -> Callable[[Axes | None], Axes]:
        """:meth:`plot` as plain figures, which can be sent to another process."""
        return partial(_draw, [Fan.of(run) for run in self.simulations.values()], self.regime)

    @property
    def title(self) -> str:
        today = (
            f"in the {self.regime} regime, last move {self.direction}, "
            f"volatility {self.volatility:.0%} a year"
        )
        notes = [f"{name} is left out: {reason}." for name, reason in self.left_out.items()]
        return "\n".join(
            [super().title, f"From {day_name(self.as_of)}, {today}; {self.terms}", *notes]
        )


def simulate_forward(
    close: Prices,
    labels: pd.Series,
    *,
    rules: Mapping[Any, RuleOrByRegime] | Sequence[RuleOrByRegime] | None = None,
    horizon: int = 21,
    n_paths: int = 10_000,
    terms: Terms | None = None,
    cost_bps: float | None = None,
    delay: int | None = None,
    fill: str | None = None,
    borrow_rate: float | None = None,
    cash_rate: float | pd.Series | None = None,
    risk: MarketRisk | None = None,
    variance: float | None = None,
    evaluate_from: Day | None = None,
    level: float = 0.95,
    random_state: int = 0,
    periods_per_year: float | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> ForwardSimulation:
    """Simulate the next ``horizon`` bars from today's variance and regime.

    Use it for the range of what a rule may make or lose from here. Each bar is a past one,
    rescaled to the path's own variance. Each rule starts flat, first decides at the last close,
    and is traded as :func:`backtest` would trade it. Its mean result in each regime is drawn from
    what :func:`edge_test` expects of it today, so an edge that has faded is not favoured.

    Parameters
    ----------
    close : Series or DataFrame
        Closes, or whole bars, which every fill but "close" needs.
    labels : Series
        The regime known at each close, the last one included.
    rules : list or mapping, optional
        Rules, their names, or functions of the prices; by default mean reversion and
        follow-through. A mapping gives them names, and may hold a rule for each regime, such as
        ``{"mine": {"low": 1, "high": "ibs"}}``. Buy-and-hold is always added. A function that
        needs dates, volume, other data or more than 1,024 bars is named in ``left_out``.
    horizon : int
        Bars to simulate: 21 days are a month and 252 a year. At most 25,200.
    terms, cost_bps, delay, fill, borrow_rate, cash_rate
        The :class:`Terms`, whole or one by one. A cash rate stays at its latest value. A fill that
        needs opens draws only on the days whose opens are real.
    risk : RiskForecast, optional
        ``regimes.forecast_risk`` of the same prices. The market then ends as that forecasts, so
        the two give the same value at risk, as in a study. Without it the paths follow GJR-GARCH
        alone, and their value at risk can differ from the forecast's by a third or more.
    variance : float, optional
        In place of ``risk``, your own forecast of the sum of the next ``horizon`` squared log
        returns. The moves are scaled to agree with it.
    evaluate_from : date, optional
        Judge the rules by their results from this day.
    n_paths, level, random_state, periods_per_year, n_jobs, progress
        As in :func:`bootstrap`.

    See Also
    --------
    bootstrap : Other versions of a rule's past.
    regimes.forecast_risk : The forecast to pass as ``risk``.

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
    prices, named = price_table(close), _by_name(rules)
    n_paths, horizon = check_forward_size(n_paths, horizon, len(named) + 1)
    terms = Terms.of(terms, cost_bps, delay, fill, borrow_rate, dated_like(close, cash_rate))
    dates, periods = prices.index, series.periods_per_year(prices.index, periods_per_year)
    regimes = _checked_regimes(dates, labels_on(prices, dated_like(close, labels)), named)
    model = MarketModel.fit(prices, regimes, terms.fill)

    traded, left_out, first = {}, {}, first_row(dates, evaluate_from)
    for name, rule in named.items():
        try:
            future = FutureRule.of(rule, prices, regimes, periods)
            traded[name] = TradedRule.judged(future, terms, first, periods_per_year)
        except NotSimulatedError as reason:
            left_out[name] = str(reason)
    traded[buy_and_hold.name] = TradedRule(
        FutureRule.of(buy_and_hold, prices, regimes, periods), None
    )

    has_own = any(each.rule.is_own for each in traded.values())
    # A path depends on how many there are only with a forecast, which ranks them.
    n_alike = _PILOT_PATHS if risk is None and not has_own else _FEWEST_PILOT_PATHS
    n_alike = n_alike if risk is None else max(n_alike, n_paths)
    pilot = LANES * groups_of(min(n_alike, _PILOT_PATHS, _PILOT_BARS // horizon))
    futures = Futures(model, horizon, int(generator(random_state).integers(2**63)))
    if risk is not None:
        _check_risk(risk, variance, dates[-1])
        futures = futures.following(risk.at(horizon), max(LANES * groups_of(n_paths), pilot))
    elif variance is not None:
        futures = futures.with_variance(positive_number("variance", variance), pilot)
    usual_rates = terms.usual_rates(dates[-1:], periods)
    paths = TradedFutures(futures, list(traded.values()), terms, usual_rates, n_paths, pilot)
    simulations = simulate(
        paths,
        list(traded),
        method="regime-switching",
        block=None,
        realised=[None] * len(traded),
        level=level,
        periods=periods,
        n_jobs=1 if has_own else n_jobs,
        progress=progress,
    )
    volatility = futures.scale * float(np.sqrt(model.variance * periods))
    direction = "up" if prices["close"].iloc[-1] >= prices["close"].iloc[-2] else "down"
    return ForwardSimulation(
        simulations, dates[-1], regimes[-1], direction, volatility, terms, left_out
    )


def _draw(fans: list[Fan], regime: Hashable, ax: Axes | None) -> Axes:
    from ._charts import plot_forward

    return plot_forward(fans, regime, ax)


def _by_name(
    rules: Mapping[Any, RuleOrByRegime] | Sequence[RuleOrByRegime] | None,
) -> dict[Hashable, RuleOrByRegime]:
    """Without plain buy-and-hold, and with its name left free for that."""
    named = rules_by_name(_USUAL_RULES if rules is None else rules)
    own = named.pop(buy_and_hold.name, buy_and_hold)
    if not is_rule(own) or as_rule(own) != buy_and_hold:
        named["buy_and_hold, as you set it"] = own
    return named


def _checked_regimes(
    dates: pd.Index, regimes: pd.Categorical, rules: Mapping[Hashable, RuleOrByRegime]
) -> pd.Categorical:
    """Without the regimes that have never occurred, and that no rule names."""
    if regimes.codes[-1] < 0:
        raise ValueError(
            f"The last close, on {day_name(dates[-1])}, has no regime to start from. "
            "Pass labels that reach it."
        )
    named = {regime for rule in rules.values() if isinstance(rule, Mapping) for regime in rule}
    kept = regimes.categories.isin([*named, *regimes.unique()])
    if kept.sum() > MAX_REGIMES:
        raise ValueError(
            f"The labels have {kept.sum():,} different values; at most {MAX_REGIMES} can be "
            "regimes. Pass labels, not the signal behind them."
        )
    return regimes.set_categories(regimes.categories[kept])


def _check_risk(risk: MarketRisk, variance: float | None, today: Hashable) -> None:
    if variance is not None:
        raise ValueError("Give risk or variance, not both: the forecast of risk has a variance.")
    if not hasattr(risk, "as_of"):
        raise ValueError("risk must be the result of regimes.forecast_risk for these prices.")
    if risk.as_of != today:
        raise ValueError(
            f"The forecast of risk ends on {day_name(risk.as_of)}, and the prices on "
            f"{day_name(today)}. Make it from the same prices."
        )
