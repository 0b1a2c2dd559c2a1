"""A rule on several markets as one book, as a job's settings describe it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import strategies
from _regimes_base.alignment import align
from _regimes_base.causality import Causality, weakest
from _regimes_base.checks import unknown
from _regimes_base.wording import capitalised
from regimes.data import Market
from regimes.detectors import Detection
from strategies._inputs import first_row
from strategies.portfolios import weigh
from strategies.portfolios._panel import Panel
from strategies.rules import DecidedPositions, name_of

from ._book_options import BookOptions
from ._closing_times import closing_times, may_close_last
from ._inputs import Inputs
from ._method import SettingsError
from ._rule_run import Orders, RuleRun
from ._sizing import forecast_volatility
from ._workers import Workers

_SHARES = {"equal": "equal shares", "equal_risk": "shares of equal risk"}


class Traded(NamedTuple):
    """A book, whose ``next_order`` is what the last close decided, and what it was made from."""

    book: strategies.Portfolio
    markets: dict[str, Market]  # those in the book
    failures: dict[str, str]
    leader: Detection | None  # the regimes by which all are traded
    label_causality: Causality
    rule_causality: Causality


class BookRun(NamedTuple):
    """A rule for each symbol, and how the symbols make one book.

    Attributes
    ----------
    outside : mapping
        The markets that ``regime_of`` and ``benchmark`` name, if they are not traded.
    size_by : str
        Whether risk is each symbol's "forecast" or its "recent" volatility.
    """

    rule: RuleRun
    options: BookOptions
    outside: Mapping[str, Market]
    size_by: str = "forecast"

    def trade(self, inputs: Inputs, workers: Workers | None = None) -> Traded:
        """The book of those markets that the rule can run on, from its first order."""
        if callable(self.options.weights):
            book = self._book(inputs.markets, self.options.weights, None)
            return Traded(book, inputs.markets, inputs.failures, None, "built in", book.causality)
        has_leader = self.options.regime_of is not None and self.rule.needs_regimes
        leader = self.regimes(inputs.markets) if has_leader else None
        decided = partial(self._decided, leader=leader)
        each, failures = inputs.each(decided, workers if self.rule.is_built_in else None)
        markets = {symbol: inputs.markets[symbol] for symbol in each}
        panel, options = Panel.of(markets), self.options
        positions = {symbol: self._once_known(own) for symbol, (own, _) in each.items()}
        forecasts = {symbol: risk for symbol, (_, risk) in each.items() if risk is not None}
        weights = weigh(
            panel,
            {symbol: DecidedPositions(own, "built in") for symbol, own in positions.items()},
            weighting=options.weights if isinstance(options.weights, dict) else options.weighting,
            target_volatility=options.target_volatility,
            max_leverage=options.max_leverage,
            volatility=forecasts or None,
        ).positions
        labels = weakest(*(own.label_causality for own, _ in each.values()))
        rules = weakest(*(own.rule_causality for own, _ in each.values()))
        asked = panel.dates[first_row(panel.dates, self.rule.method.evaluate_from)]
        book = self._book(markets, weights, max(asked, weights.index[0]))
        book = replace(book, causality=weakest(labels, rules))
        return Traded(book, markets, failures, leader, labels, rules)

    @property
    def description(self) -> str:
        """The rule and the options, in a sentence."""
        options = self.options
        if callable(options.weights):
            parts = [f"The weights of {name_of(options.weights)}"]
        else:
            shares = _SHARES[options.weighting] if options.weights is None else "fixed shares"
            rule = self.rule.name.replace("_", " ")
            parts = [capitalised(rule)]
            if self.rule.needs_regimes:
                outside = self.outside.get(options.regime_of or "")
                whose = outside.name if outside else options.regime_of or "each symbol"
                parts.append(f"by the regimes of {whose}")
            parts.append(f"in {shares}")
        if options.target_volatility:
            parts.append(f"aiming at a volatility of {100 * options.target_volatility:g}%")
        if options.band:
            looking = f", looking {options.rebalance}" if options.rebalance else ""
            parts.append(f"traded when {100 * options.band:g} points off{looking}")
        elif options.rebalance or not callable(options.weights):
            parts.append(f"traded {options.rebalance or 'at every close'}")
        return f"{', '.join(parts)}."

    def market(self, name: str, markets: Mapping[str, Market]) -> Market:
        """The market that a setting names."""
        spelt = {symbol.lower(): market for symbol, market in markets.items()}
        if found := self.outside.get(name) or markets.get(name) or spelt.get(name.lower()):
            return found
        raise SettingsError(unknown("symbol", name, list(markets)[:20]))

    def leader(self, markets: Mapping[str, Market]) -> Market:
        """The market whose regimes split the results: ``regime_of``, or else the first."""
        return self.market(self.options.regime_of or next(iter(markets)), markets)

    def regimes(self, markets: Mapping[str, Market]) -> Detection:
        """Those of the `leader`, as known once every symbol has closed."""
        leader = self.leader(markets)
        found = self.rule.detector.detect(leader.prices)
        is_late = may_close_last(leader, markets)
        return replace(found, labels=found.labels.shift()) if is_late else found

    def _book(
        self,
        markets: Mapping[str, Market],
        weights: pd.DataFrame | Callable[..., Any],
        first: pd.Timestamp | None,
    ) -> strategies.Portfolio:
        judging = self.rule.judging
        return strategies.portfolio(
            {symbol: market.prices for symbol, market in markets.items()},
            weights,
            **judging | {"evaluate_from": first or judging["evaluate_from"]},
            rebalance=self.options.rebalance,
            band=self.options.band,
            closes_at=closing_times(markets),
            hindsight=self.rule.method.hindsight,
        )

    def _decided(self, market: Market, leader: Detection | None) -> tuple[Orders, pd.Series | None]:
        if leader is not None:
            labels = align(leader.labels, market.prices.index, "labels", "outside")
            if labels.last_valid_index() != labels.index[-1]:
                raise SettingsError(
                    f"The regimes of {self.options.regime_of} end before the prices of "
                    f"{market.name}. Bring them up to date, or set an earlier end."
                )
            leader = replace(leader, labels=labels)
        by_risk = self.options.weighting == "equal_risk" or self.options.target_volatility
        forecast = by_risk and self.size_by == "forecast"
        risk = forecast_volatility(market.prices) if forecast else None
        return self.rule.orders(market, leader), risk

    def _once_known(self, orders: Orders) -> pd.Series:
        """A symbol has no share of the book until it has a regime to be traded by."""
        if orders.labels is None or not self.rule.needs_regimes:
            return orders.positions
        return orders.positions.where(orders.labels.notna())
