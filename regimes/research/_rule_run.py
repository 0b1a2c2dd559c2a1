"""One rule, or one for each regime, as a job's settings describe it: its positions and verdict."""

import inspect
import logging
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

import strategies
from _regimes_base.causality import Causality, LookAheadError, weakest
from _regimes_base.checks import unknown
from regimes.data import Market
from regimes.detectors import Detection, Detector
from strategies.rules._decisions import DecidedPositions, decide

from ._method import Method, SettingsError
from ._rules import are_built_in, checked_rule, rule_name
from ._sizing import has_target, sizing_volatility
from ._verdicts import brief, is_hidden, verdicts

_PICK_FROM_PAST = "pick_from_past"

logger = logging.getLogger("regimes.research")


class Orders(NamedTuple):
    """The position decided at each close of one market, and what it was made from."""

    positions: pd.Series
    labels: pd.Series | None
    where: pd.Series | None  # the bars of the one regime that is traded
    label_causality: Causality
    rule_causality: Causality

    @property
    def causality(self) -> Causality:
        return weakest(self.label_causality, self.rule_causality)


class RuleRun:
    """A rule and its terms, checked before any prices are read.

    Parameters
    ----------
    rule
        A name, a constant or a function; one of those for each regime; or "pick_from_past".
    regime
        Trade in this one only.
    by_regime
        Label the bars even if the rule does not need it, to split the results.
    **options
        Each goes to the rules that have it.
    """

    def __init__(
        self,
        rule: Any,
        detector: Detector,
        method: Method,
        *,
        regime: str | None = None,
        by_regime: bool = False,
        borrow_rate: float = 0.0,
        cash_rate: float | pd.Series = 0.0,
        **options: Any,
    ) -> None:
        self.method, self.detector, self._options = method, detector, options
        self.regime, self._by_regime = regime, by_regime
        self._picks, self._per_regime = rule == _PICK_FROM_PAST, isinstance(rule, Mapping)
        try:
            terms = strategies.Terms(**method.terms, borrow_rate=borrow_rate, cash_rate=cash_rate)
        except ValueError as error:
            raise SettingsError(str(error)) from error
        self._terms: dict[str, Any] = vars(terms)
        self.rules: dict[Any, strategies.Rule] = {}  # by regime, or under None for every bar
        if self._picks:
            _refuse_unused(options, inspect.signature(strategies.pick_from_past).parameters)
            checked_rule("mean_reversion", **options)
            return
        given = rule if self._per_regime else {None: rule}
        rules = {name: checked_rule(thing, method.hindsight) for name, thing in given.items()}
        _refuse_unused(options, [key for each in rules.values() for key in each.options()])
        self.rules = {
            name: checked_rule(
                each, **{key: options[key] for key in options.keys() & each.options()}
            )
            for name, each in rules.items()
        }

    @property
    def name(self) -> str:
        """The rule, with its options and regimes."""
        options = ", ".join(f"{key}={value}" for key, value in sorted(self._options.items()))
        names = [
            rule_name(rule) if regime is None else f"{rule_name(rule)} in {regime}"
            for regime, rule in sorted(self.rules.items(), key=lambda item: str(item[0]))
        ]
        name = " and ".join(names) or _PICK_FROM_PAST + (f"({options})" if options else "")
        if self.regime is not None:
            name += f" in {self.regime.lower()}"
        if self.method.size_by == "forecast" and any(map(has_target, self.rules.values())):
            name += ", sized by the forecast"
        return name

    @property
    def needs_regimes(self) -> bool:
        """Whether the positions depend on the regime."""
        return self._picks or self._per_regime or self.regime is not None

    @property
    def is_built_in(self) -> bool:
        """Whether it runs none of the user's code, and so may go to another process."""
        return are_built_in(self.detector, self.rules.values())

    @property
    def judging(self) -> dict[str, Any]:
        """The keywords of `strategies.backtest`, `edge_test` and `scrutinize`."""
        return {**self._terms, "evaluate_from": self.method.evaluate_from}

    def orders(
        self, market: Market, detection: Detection | None = None, *, check: bool = True
    ) -> Orders:
        """What the rule decides on ``market``. Pass its ``detection`` if that is known.

        ``check=False`` skips the search for look-ahead, for a rule that has just passed it.
        """
        detection = detection or self._detect(market)
        if detection is None:
            positions, causality = self._decide(market.prices, None, not check)
            return Orders(positions, None, None, "built in", causality)
        labels, where = detection.labels, None
        positions, causality = self._decide(market.prices, labels, not check)
        if self.regime is not None:
            where = labels == _known_regime(self.regime, labels)
            positions = positions.where(where, 0.0)
        return Orders(positions, labels, where, detection.causality, causality)

    def test(self, market: Market, orders: Orders) -> strategies.EdgeTest:
        """The edge test of those ``orders``, as `verdict_table` takes it."""
        test = strategies.edge_test(
            market.prices, orders.positions, where=orders.where, **self.judging
        )
        return brief(test, market, orders.causality)

    def verdict_table(self, tests: Mapping[str, strategies.EdgeTest]) -> pd.DataFrame:
        """A row for each symbol's test, with p-values adjusted over all of them."""
        name = "the rule" if self._picks or self._per_regime else self.rules[None].name
        return pd.DataFrame(
            {
                "symbol": symbol,
                "days": test.days,
                "gross_bps": test.gross_bps,
                "t": test.t,
                "p_value": test.p_value,
                **verdict,
                "rule": name,
                "regime": self.regime,
                "late_rule": name if is_hidden(test, test) else None,
            }
            for (symbol, test), verdict in zip(
                tests.items(), verdicts(list(tests.values())), strict=True
            )
        )

    def _detect(self, market: Market) -> Detection | None:
        needed = self.needs_regimes
        try:
            return self.detector.detect(market.prices) if needed or self._by_regime else None
        except ValueError as error:
            if needed or isinstance(error, LookAheadError):
                raise
            logger.warning("%s is not split by regime. %s", market.name, error)
            return None

    def _decide(
        self, prices: pd.DataFrame, labels: pd.Series | None, unchecked: bool
    ) -> DecidedPositions:
        if self._picks:
            picked = strategies.pick_from_past(prices, labels, **self._terms, **self._options)
            return DecidedPositions(picked, "built in")
        sizing = sizing_volatility(prices, self.method.size_by, self.rules.values())
        if labels is None or not self._per_regime:
            return decide(prices, self.rules[None], unchecked, sizing)
        each = {
            _known_regime(name, labels): decide(prices, r, unchecked, sizing)
            for name, r in self.rules.items()
        }
        positions = strategies.per_regime(prices, labels, {k: d.positions for k, d in each.items()})
        return DecidedPositions(
            positions, weakest("built in", *(d.causality for d in each.values()))
        )


def _known_regime(name: str, labels: pd.Series) -> Hashable:
    """The label that ``name`` spells; a user's own may be in capitals, or True and False."""
    spelt = {str(label).lower(): label for label in labels.cat.categories}
    if name.lower() not in spelt:
        raise SettingsError(unknown("regime", name, labels.cat.categories))
    return name if name in list(labels.cat.categories) else spelt[name.lower()]


def _refuse_unused(options: Mapping[str, Any], taken: Iterable[str]) -> None:
    if unused := options.keys() - set(taken):
        raise SettingsError(f"This rule does not take the option {min(unused)}. Leave it out.")
