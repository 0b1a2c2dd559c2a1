"""The one strategy: from markets and their regimes to positions, for one symbol or many."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import pandas as pd

import strategies
from _regimes_base.causality import Causality, LookAheadError, weakest
from regimes.data import Market
from regimes.detectors import CustomDetector, Detection, Detector
from regimes.detectors._registry import is_built_in
from strategies.rules import DecidedPositions, OwnRule

from ._context import context_of
from ._document import Row
from ._method import Method
from ._policies import (
    USUAL_RULES,
    FixedRules,
    NextRule,
    Policy,
    Situation,
    TradeEdges,
    known_regime,
)
from ._portfolio_options import PortfolioPlan
from ._rules import Rules
from ._verdicts import why_untradable

if TYPE_CHECKING:
    from strategies.simulation import RuleOrByRegime

logger = logging.getLogger("regimes.research")


class Signals(NamedTuple):
    """What a strategy decided at each close of one market, before any delay.

    Attributes
    ----------
    where
        The bars of the one regime that is traded, if there is such a limit.
    rule
        The rule behind the order that is now due; None if no rule has an edge to trade.
    in_force
        The rule that the default strategy trades in each regime, at the last close.
    """

    positions: pd.Series
    labels: pd.Series | None
    where: pd.Series | None
    label_causality: Causality
    rule_causality: Causality
    rule: str | None
    in_force: Mapping[Hashable, str]

    @property
    def decided(self) -> DecidedPositions:
        """As the engine takes them."""
        return DecidedPositions(self.positions, weakest(self.label_causality, self.rule_causality))


@dataclass(frozen=True, eq=False)
class Strategy:
    """What is traded, by which regimes and on what terms. It is checked before prices are read.

    A backtest, a verdict, the page and the evening's order all read what this decides.

    Attributes
    ----------
    tested
        The rules that a study judges in each regime; empty for the usual two.
    regime
        Trade in this one only.
    portfolio
        How the symbols make one account; None if each is traded alone.
    n_markets
        How many markets the run has, counting those that could not be read.
    """

    terms: strategies.Terms
    method: Method
    detector: Detector
    policy: Policy = field(default_factory=TradeEdges)
    tested: Rules = field(default_factory=dict)
    regime: str | None = None
    portfolio: PortfolioPlan | None = None
    n_markets: int = 1

    @property
    def name(self) -> str:
        """The rule, with its options and regimes."""
        name = self.policy.name
        if self.regime is not None:
            name += f" in {self.regime.lower()}"
        if self.method.size_by == "forecast" and self.policy.is_sized:
            name += ", sized by the forecast"
        return name

    @property
    def about(self) -> Row:
        """The columns that say, beside a verdict, which rule it is on and in which regime."""
        rule = "the default strategy" if isinstance(self.policy, TradeEdges) else "the rule"
        if self.portfolio is not None and callable(self.portfolio.weights):
            rule = "your own weights"
        elif isinstance(self.policy, FixedRules) and not self.policy.needs_regimes:
            rule = self.policy.by_regime[None].name
        return {"rule": rule, "regime": self.regime}

    @property
    def is_default(self) -> bool:
        """Whether the user chose neither a rule nor a portfolio."""
        return isinstance(self.policy, TradeEdges) and self.portfolio is None

    @property
    def needs_regimes(self) -> bool:
        """Whether the positions depend on the regime."""
        by_regime = self.portfolio is not None and bool(self.portfolio.weights_by_regime)
        return self.policy.needs_regimes or self.regime is not None or by_regime

    @property
    def is_built_in(self) -> bool:
        """Whether it may run in another process. A user's code may keep state, or need this one."""
        rules = *self.policy.rules, *self.tested.values()
        is_own = any(isinstance(rule, OwnRule) for rule in rules)
        return is_built_in(self.detector) and not is_own

    def named_rules(self, labels: pd.Series) -> dict[str, RuleOrByRegime]:
        """The rules that are tested, and the one that is traded if the user chose it."""
        rules: dict[str, RuleOrByRegime] = {**(self.tested or {name: name for name in USUAL_RULES})}
        if isinstance(self.policy, FixedRules):
            rule = self.policy.by_regime.get(None)
            if rule is not None and self.regime is None:
                return rules | {str(rule): rule}
            each = (
                self.policy.by_label(labels)
                if rule is None
                else dict.fromkeys(labels.cat.categories, rule)
            )
            traded = each if self.regime is None else [known_regime(self.regime, labels)]
            rules[self.name] = {regime: each[regime] for regime in each if regime in traded}
        return rules

    def portable(self, detection: Detection, tested: Mapping[str, DecidedPositions]) -> Self:
        """For one market's tables, with the answers of the user's code in place of that code."""
        if self.is_built_in:
            return self
        is_own = isinstance(self.detector, CustomDetector)
        return replace(
            self,
            detector=CustomDetector(detection.labels) if is_own else self.detector,
            policy=TradeEdges(),
            tested={
                name: tested[name].positions if isinstance(rule, OwnRule) else rule
                for name, rule in self.tested.items()
            },
            portfolio=None,
        )

    def regimes(self, market: Market, *, to_split: bool = False) -> Detection | None:
        """The regimes of ``market``, if they are traded by or wanted ``to_split`` the results."""
        if not (self.needs_regimes or to_split):
            return None
        try:
            return self.detector.detect(market.prices)
        except ValueError as error:
            if self.needs_regimes or isinstance(error, LookAheadError):
                raise
            logger.warning("%s is not split by regime. %s", market.name, error)
            return None

    def signals(
        self,
        market: Market,
        detection: Detection | None,
        tested: Mapping[str, DecidedPositions] | None = None,
    ) -> Signals:
        """What it decides on ``market``. Pass the ``tested`` rules' positions if they are known."""
        labels = None if detection is None else detection.labels
        (positions, causality), rule, in_force = self.policy.choose(
            self._situation(market, labels)._replace(tested=tested)
        )
        where = None
        if labels is not None and self.regime is not None:
            traded = known_regime(self.regime, labels)
            where = labels == traded
            positions = positions.where(where, 0.0)
            in_force = {regime: name for regime, name in in_force.items() if regime == traded}
        if not isinstance(self.policy, TradeEdges):
            rule = self.name
        elif where is not None and not where.iloc[max(len(where) - 1 - self.terms.delay, 0)]:
            rule = None
        of_labels = detection.causality if detection and self.needs_regimes else "built in"
        return Signals(positions, labels, where, of_labels, causality, rule, in_force)

    def backtest(self, market: Market, signals: Signals) -> strategies.Backtest:
        """The account of trading those ``signals`` in one market."""
        return strategies.backtest(
            market.prices,
            signals.decided,
            terms=self.terms,
            where=signals.where,
            evaluate_from=self.method.evaluate_from,
        )

    def next_rule(
        self, market: Market, labels: pd.Series, in_force: Mapping[Hashable, str], regime: Hashable
    ) -> NextRule | None:
        """What would decide at the next close, if that were in ``regime``; None for flat."""
        if self.regime is not None and regime != known_regime(self.regime, labels):
            return None
        return self.policy.next_rule(self._situation(market, labels), in_force, regime)

    def _situation(self, market: Market, labels: pd.Series | None) -> Situation:
        is_tradable = not why_untradable(market)
        return Situation(
            market.prices,
            context_of(market),
            is_tradable,
            labels,
            self.terms,
            self.method,
            self.n_markets,
        )
