"""A strategy's signals on several markets become weights, and those one portfolio."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import strategies
from _regimes_base.causality import Causality, weakest
from _regimes_base.checks import unknown
from _regimes_base.clock import closing_at, known, used_late
from _regimes_base.plain_text import function_name
from _regimes_base.wording import capitalised, rule_name
from regimes.data import Market
from regimes.detectors import Detection
from strategies.portfolios import Panel, weigh
from strategies.rules import DecidedPositions

from ._context import context_of
from ._document import Row
from ._inputs import Inputs
from ._method import SettingsError
from ._policies import known_regime
from ._portfolio_options import PortfolioPlan
from ._rules import forecast_volatility
from ._strategy import Signals, Strategy
from ._workers import Workers

logger = logging.getLogger("regimes.research")

_WEIGHTINGS = {"equal": "equal weights"}


class TradedPortfolio(NamedTuple):
    """A portfolio's account, and what it was made from.

    Attributes
    ----------
    inputs
        The markets that it holds, and why any others were left out.
    leader
        The regimes by which every symbol is traded, if there are such.
    """

    account: strategies.Portfolio
    plan: PortfolioPlan
    description: str
    inputs: Inputs
    leader: Detection | None
    label_causality: Causality
    rule_causality: Causality

    @property
    def about(self) -> Row:
        """The columns that say, beside its verdict, what the portfolio is."""
        account = self.account
        first, last = account.close.index[[0, -1]]
        interest = account.interest.mean() * account.periods_per_year
        return {"description": self.description, "first": first, "last": last, "interest": interest}


def trade_portfolio(
    strategy: Strategy, plan: PortfolioPlan, inputs: Inputs, workers: Workers | None = None
) -> TradedPortfolio:
    """The portfolio of those markets that the strategy can run on, from its first order."""
    description = _description(strategy, plan, inputs)
    if (given := _weights_as_given(strategy, plan, inputs)) is not None:
        account = _account(strategy, plan, _panel(inputs), given)
        causalities: tuple[Causality, Causality] = "built in", account.causality
        return TradedPortfolio(account, plan, description, inputs, None, *causalities)
    has_leader = bool(plan.regime_of or plan.weights_by_regime) and strategy.needs_regimes
    leader = leading_regimes(strategy, plan, inputs) if has_leader else None
    is_member = has_leader and leading_market(plan, inputs).name in inputs.markets
    decided = partial(_decided, strategy, plan, leader, is_member)
    each, failures = inputs.each(decided, workers if strategy.is_built_in else None)
    inputs = inputs._replace(markets={s: inputs.markets[s] for s in each}, failures=failures)
    weighting: str | dict[str, Any] = plan.weighting
    if plan.weights_by_regime:
        labels = {symbol: pd.Series(signals.labels) for symbol, (signals, _) in each.items()}
        weighting = _weights_in_regimes(plan.weights_by_regime, labels, failures)
    elif isinstance(plan.weights, dict):
        weighting = _without(failures, plan.weights)
    panel = _panel(inputs)
    weights = weigh(
        panel,
        {symbol: _once_labelled(signals) for symbol, (signals, _) in each.items()},
        weighting=weighting,
        target_volatility=plan.target_volatility,
        max_leverage=plan.max_leverage,
        top=plan.top and min(plan.top, len(each)) if failures else plan.top,
        lookback=plan.lookback,
        skip=plan.skip,
        volatility={symbol: risk for symbol, (_, risk) in each.items() if risk is not None} or None,
    )
    return TradedPortfolio(
        _account(strategy, plan, panel, weights),
        plan,
        description,
        inputs,
        leader,
        weakest(*(signals.label_causality for signals, _ in each.values())),
        weakest(*(signals.rule_causality for signals, _ in each.values())),
    )


def leading_market(plan: PortfolioPlan, inputs: Inputs) -> Market:
    """The market whose regimes split the results: ``regime_of``, or else the first."""
    return inputs.market(plan.regime_of or next(iter(inputs.markets)))


def leading_regimes(strategy: Strategy, plan: PortfolioPlan, inputs: Inputs) -> Detection:
    """Those of the `leading_market`."""
    leader = leading_market(plan, inputs)
    is_timed = all(market.clock for market in (leader, *inputs.markets.values()))
    if leader.name not in inputs.markets and not is_timed:
        logger.warning("%s", used_late(f"regimes of {leader.name}"))
    return strategy.detector.detect(leader.prices)


def labels_known_to_all(leader: Detection, traded: TradedPortfolio) -> pd.Series:
    """On the account's dates, the regimes that even its earliest market knew at its close."""
    is_member = leading_market(traded.plan, traded.inputs).name in traded.inputs.markets
    dates = pd.Series(0.0, traded.account.close.index)
    each = [
        known(
            leader.labels,
            closing_at(dates, clock) if clock else dates,
            untimed="together" if is_member else "late",
        )
        for clock in dict.fromkeys(market.clock for market in traded.inputs.markets.values())
    ]
    return min(each, key=lambda found: found.rows.sum()).values


def _weights_as_given(strategy: Strategy, plan: PortfolioPlan, inputs: Inputs) -> object | None:
    """The user's own weights, if no rule or sizing stands between them and the portfolio."""
    if not isinstance(plan.weights, dict):
        return plan.weights
    is_held = not strategy.needs_regimes and [*strategy.policy.rules] == [strategies.buy_and_hold]
    if is_held and not (plan.target_volatility or plan.top):
        return _without(inputs.failures, plan.weights)
    return None


def _without(failures: Mapping[str, str], weights: Mapping[str, Any]) -> dict[str, Any]:
    return {name: weight for name, weight in weights.items() if name not in failures}


def _panel(inputs: Inputs) -> Panel:
    return Panel.of({symbol: market.prices for symbol, market in inputs.markets.items()})


def _account(
    strategy: Strategy, plan: PortfolioPlan, panel: Panel, weights: object
) -> strategies.Portfolio:
    return strategies.portfolio(
        panel,
        weights,
        terms=strategy.terms,
        rebalance=plan.rebalance,
        band=plan.band,
        evaluate_from=strategy.method.evaluate_from,
        hindsight=strategy.method.hindsight,
    )


def _decided(
    strategy: Strategy,
    plan: PortfolioPlan,
    leader: Detection | None,
    is_member: bool,
    market: Market,
) -> tuple[Signals, pd.Series | None]:
    """One symbol's signals, and the forecast of its volatility if that sizes it."""
    if leader is None:
        detection = strategy.regimes(market)
    else:
        # The portfolio itself holds back those that close before one of their own number.
        at = market.prices.index if is_member else market.prices
        labels = known(leader.labels, at, untimed="together" if is_member else "late").values
        if labels.last_valid_index() != labels.index[-1]:
            raise SettingsError(
                f"The regimes of {plan.regime_of or 'the first symbol'} end before the prices of "
                f"{market.name}. Bring them up to date, or set an earlier end."
            )
        detection = replace(leader, labels=labels, close=market.prices["close"])
    by_forecast = plan.is_sized_by_risk and plan.size_by == "forecast"
    risk = forecast_volatility(market.prices, context_of(market)) if by_forecast else None
    return strategy.signals(market, detection), risk


def _weights_in_regimes(
    tables: Mapping[str, Mapping[str, float]],
    labels: Mapping[str, pd.Series],
    failed: Collection[str],
) -> dict[str, pd.Series]:
    """Each symbol's weight at its closes. A symbol or a regime that no table names gets none."""
    for symbol in (symbol for table in tables.values() for symbol in table):
        if symbol not in labels and symbol not in failed:
            raise SettingsError(
                f"portfolio.weights: {unknown('symbol', symbol, list(labels)[:20])}"
            )
    any_labels = next(iter(labels.values()))
    by_label = {known_regime(name, any_labels): table for name, table in tables.items()}
    if len(by_label) < len(tables):
        raise SettingsError("portfolio.weights names a regime twice. Keep one of its tables.")
    return {
        symbol: own.map(lambda regime, s=symbol: by_label.get(regime, {}).get(s, 0.0)).astype(float)
        for symbol, own in labels.items()
    }


def _once_labelled(signals: Signals) -> DecidedPositions:
    """A symbol has no weight until it has a regime to be traded by."""
    if signals.labels is None:
        return signals.decided
    return signals.decided._replace(positions=signals.positions.where(signals.labels.notna()))


def _description(strategy: Strategy, plan: PortfolioPlan, inputs: Inputs) -> str:
    """The rule and the options, in a sentence."""
    if callable(plan.weights):
        parts = [f"Weighted by your function {function_name(plan.weights)}"]
    else:
        parts = [capitalised(rule_name(strategy.name))]
        if strategy.needs_regimes:
            has_leader = plan.regime_of or plan.weights_by_regime
            whose = leading_market(plan, inputs).name if has_leader else "each symbol"
            parts.append(f"by the regimes of {whose}")
        if plan.top:
            parts.append(f"in the strongest {plan.top} by {plan.ranking}")
        named = _WEIGHTINGS.get(plan.weighting, f"weights of {plan.weighting.replace('_', ' ')}")
        fixed = "each regime's own weights" if plan.weights_by_regime else "fixed weights"
        parts.append(f"in {named if plan.weights is None else fixed}")
    if plan.target_volatility:
        parts.append(f"aiming at a volatility of {100 * plan.target_volatility:g}%")
    if plan.band:
        looking = f", checked {plan.rebalance}" if plan.rebalance else ""
        parts.append(f"traded when a weight is {100 * plan.band:g} points off{looking}")
    elif plan.rebalance == "never":
        parts.append("bought once")
    elif plan.rebalance or not callable(plan.weights):
        parts.append(f"traded {plan.rebalance or 'at every close'}")
    return f"{', '.join(parts)}."
