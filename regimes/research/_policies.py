"""The ways in which a strategy chooses its rule: as it was told, or from what has paid so far."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

import strategies
from _regimes_base.checks import number, unknown
from regimes.forecasts.risk import Context
from strategies.rules import DecidedPositions, decide, decide_by_regime

from ._method import Method, SettingsError, as_settings_error
from ._rules import Rules, checked_rule, has_target, sizing_volatility

DEFAULT_STRATEGY, PICK_FROM_PAST = "trade_edges", "pick_from_past"
USUAL_RULES = ("mean_reversion", "follow_through")
NOTHING_TO_LIMIT = "max_leverage limits a target_volatility. Give one, or drop max_leverage."
_LIMITS = ("long_only", "max_leverage")

# From closes that go one bar further to the positions that they would give.
NextRule = Callable[[pd.DataFrame], pd.Series]


class Situation(NamedTuple):
    """What a policy knows of one market.

    Attributes
    ----------
    tested
        The positions of the study's own rules, where they have been run already.
    n_markets
        How many markets the run has, counting those that could not be read.
    """

    prices: pd.DataFrame
    context: Context
    is_tradable: bool
    labels: pd.Series | None
    terms: strategies.Terms
    method: Method
    n_markets: int = 1
    tested: Mapping[str, DecidedPositions] | None = None


class Choice(NamedTuple):
    """A policy's positions, the rule behind the order now due, and each regime's rule in force."""

    decided: DecidedPositions
    rule: str | None
    in_force: Mapping[Hashable, str] = {}


class Policy(ABC):
    """How a market's prices and regimes become its positions."""

    @property
    @abstractmethod
    def name(self) -> str:
        """With its options and regimes."""

    @property
    def rules(self) -> Iterable[object]:
        """Those that it may trade."""
        return ()

    @property
    def needs_regimes(self) -> bool:
        return True

    @property
    def is_sized(self) -> bool:
        """Whether a volatility target sets the size of some position."""
        return any(map(has_target, self.rules))

    @abstractmethod
    def choose(self, market: Situation) -> Choice:
        """The position at every close, from what was known then."""

    @abstractmethod
    def next_rule(
        self, market: Situation, in_force: Mapping[Hashable, str], regime: Hashable
    ) -> NextRule | None:
        """What would decide at the next close, if that were in ``regime``; None for flat."""


@dataclass(frozen=True, eq=False)
class FixedRules(Policy):
    """A rule for each regime, or under None one for every bar."""

    by_regime: Mapping[str | None, strategies.Rule]

    @classmethod
    def of(cls, given: Any, options: Mapping[str, Any], hindsight: bool) -> Self:
        """From a rule in any form, or a table of them. Each option goes to those that have it."""
        table = given if isinstance(given, Mapping) else {None: given}
        if not table:
            raise SettingsError("The table of rules is empty. Give one, as in { high = 1 }.")
        rules = {regime: checked_rule(thing, hindsight) for regime, thing in table.items()}
        fixed = cls(_with_options(rules, options))
        if "max_leverage" in options and not fixed.is_sized:
            raise SettingsError(NOTHING_TO_LIMIT)
        return fixed

    @property
    def name(self) -> str:
        return " and ".join(
            str(rule) if regime is None else f"{rule} in {regime}"
            for regime, rule in sorted(self.by_regime.items(), key=lambda item: str(item[0]))
        )

    @property
    def rules(self) -> Iterable[strategies.Rule]:
        return self.by_regime.values()

    @property
    def needs_regimes(self) -> bool:
        return None not in self.by_regime

    def choose(self, market: Situation) -> Choice:
        prices = market.prices
        sizing = sizing_volatility(prices, market.context, market.method.size_by, self.rules)
        if not self.needs_regimes:
            return Choice(decide(prices, self.by_regime[None], volatility=sizing), self.name)
        rules = self.by_label(market.labels)
        return Choice(decide_by_regime(prices, rules, market.labels, volatility=sizing), self.name)

    def next_rule(
        self, market: Situation, in_force: Mapping[Hashable, str], regime: Hashable
    ) -> NextRule | None:
        rule = self.by_regime.get(None) or self.by_label(market.labels).get(regime)
        return rule and partial(_unchecked, rule)

    def by_label(self, labels: pd.Series) -> dict[Hashable, strategies.Rule]:
        """The rules, under the regimes' own spelling."""
        rules: dict[Hashable, strategies.Rule] = {}
        for name, rule in self.by_regime.items():
            if (label := known_regime(str(name), labels)) in rules:
                raise SettingsError(f"The rules name the regime {label} twice. Keep one of them.")
            rules[label] = rule
        return rules


@dataclass(frozen=True, eq=False)
class PickFromPast(Policy):
    """In each regime, whichever of the two usual rules has paid there so far."""

    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _refuse_unused(self.options, inspect.signature(strategies.pick_from_past).parameters)
        checked_rule(USUAL_RULES[0], **self.options)

    @property
    def name(self) -> str:
        return PICK_FROM_PAST + _in_brackets(self.options)

    def choose(self, market: Situation) -> Choice:
        return Choice(DecidedPositions(self._picked(market), "built in"), self.name)

    def next_rule(
        self, market: Situation, in_force: Mapping[Hashable, str], regime: Hashable
    ) -> NextRule:
        def picked(prices: pd.DataFrame) -> pd.Series:
            labels = pd.Series(market.labels).reindex(prices.index)
            labels.iloc[-1] = regime
            return self._picked(market._replace(prices=prices, labels=labels))

        return picked

    def _picked(self, market: Situation) -> pd.Series:
        return strategies.pick_from_past(
            market.prices, market.labels, terms=market.terms, **self.options
        )


@dataclass(frozen=True, eq=False)
class TradeEdges(Policy):
    """The default: in each regime, a rule for as long as its edge is proven, and else nothing.

    Attributes
    ----------
    tested
        The study's own rules; empty for the usual two.
    options
        ``long_only`` and ``max_leverage`` limit what is held. The others go to the rules.
    """

    tested: Rules = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        with as_settings_error():
            number("max_leverage", self.options.get("max_leverage", 1.0))
        self._candidates()

    @property
    def name(self) -> str:
        among = f" among {', '.join(self.tested)}" if self.tested else ""
        return f"{DEFAULT_STRATEGY}{_in_brackets(self.options)}{among}"

    @property
    def rules(self) -> Iterable[object]:
        return (self._candidates() or {}).values()

    def choose(self, market: Situation) -> Choice:
        prices, labels, method = market.prices, pd.Series(market.labels), market.method
        if not market.is_tradable:
            return Choice(DecidedPositions(pd.Series(0.0, prices.index), "built in"), None)
        rules = self._candidates()
        decided = market.tested if rules is self.tested else None
        if rules and not decided:
            decided = run_rules(prices, market.context, rules, method)
        n_tests = market.n_markets * len(labels.cat.categories) * max(len(self.tested), 1)
        traded = strategies.trade_edges(
            prices,
            labels,
            decided,
            terms=market.terms,
            n_tests=n_tests,
            evaluate_from=method.evaluate_from,
        )
        due = max(len(prices) - 1 - market.terms.delay, 0)
        in_force = {regime: traded.rule_at(-1, regime) for regime in labels.cat.categories}
        return Choice(
            DecidedPositions(self._limited(traded.positions), traded.causality),
            None if pd.isna(regime := labels.iloc[due]) else traded.rule_at(due, regime),
            {regime: name for regime, name in in_force.items() if name},
        )

    def next_rule(
        self, market: Situation, in_force: Mapping[Hashable, str], regime: Hashable
    ) -> NextRule | None:
        if regime not in in_force:
            return None
        rule = (self._candidates() or {}).get(in_force[regime], in_force[regime])
        return lambda prices: self._limited(_unchecked(rule, prices))

    def _candidates(self) -> Rules | None:
        """None for the usual two as they are."""
        options = {name: value for name, value in self.options.items() if name not in _LIMITS}
        if not options:
            return self.tested or None
        if "target_volatility" in options and "max_leverage" in self.options:
            options["max_leverage"] = self.options["max_leverage"]
        usual = {name: checked_rule(name) for name in USUAL_RULES}
        return _with_options(self.tested or usual, options)

    def _limited(self, positions: pd.Series) -> pd.Series:
        if not self.options.keys() & _LIMITS:
            return positions
        most = self.options.get("max_leverage", np.inf)
        return positions.clip(0.0 if self.options.get("long_only") else -most, most) + 0.0


def policy_for(rule: Any, options: Mapping[str, Any], tested: Rules, hindsight: bool) -> Policy:
    """The policy that ``rule`` names: a rule in any form, a table of them, or a way to choose."""
    if rule == DEFAULT_STRATEGY:
        return TradeEdges(tested, options)
    if rule == PICK_FROM_PAST:
        return PickFromPast(options)
    return FixedRules.of(rule, options, hindsight)


def run_rules(
    prices: pd.DataFrame, context: Context, rules: Rules, method: Method
) -> dict[str, DecidedPositions]:
    """What each of ``rules`` decides at every close."""
    sizing = sizing_volatility(prices, context, method.size_by, rules.values())
    return {name: decide(prices, rule, method.hindsight, sizing) for name, rule in rules.items()}


def known_regime(name: str, labels: pd.Series) -> Hashable:
    """The label that ``name`` spells; a user's own may be in capitals, or True and False."""
    spelt = {str(label).lower(): label for label in labels.cat.categories}
    if name.lower() not in spelt:
        raise SettingsError(unknown("regime", name, labels.cat.categories))
    return name if name in list(labels.cat.categories) else spelt[name.lower()]


def _unchecked(rule: strategies.Rule | pd.Series | str, prices: pd.DataFrame) -> pd.Series:
    """It has just passed the search for look-ahead."""
    return decide(prices, rule, hindsight=True).positions


def _with_options(rules: Mapping[Any, Any], options: Mapping[str, Any]) -> dict[Any, Any]:
    offered = {
        key: rule.options() for key, rule in rules.items() if isinstance(rule, strategies.Rule)
    }
    _refuse_unused(options, (name for each in offered.values() for name in each))
    return dict(rules) | {
        key: checked_rule(rules[key], **{name: options[name] for name in options.keys() & each})
        for key, each in offered.items()
    }


def _refuse_unused(options: Mapping[str, Any], taken: Iterable[str]) -> None:
    if unused := options.keys() - set(taken):
        raise SettingsError(f"This rule does not take the option {min(unused)}. Leave it out.")


def _in_brackets(options: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{name}={value}" for name, value in sorted(options.items()))
    return f"({listed})" if listed else ""
