"""What a rule holds for the next bar: the last row of its backtest."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import strategies
from regimes.data import Market
from regimes.report.sentences import _positions as positions
from regimes.research._analysis import Analysis
from regimes.research._document import Row, detector_name
from regimes.research._inputs import attempt_each
from regimes.research._rule_run import RuleRun
from regimes.research._sizing import has_target
from regimes.research._subject import Subject
from strategies.rules._decisions import decide

from ._flips import Decide, flips
from ._holdings import Holding, Holdings, described, terms_of
from ._recipes import model_of
from .ledger._scores import BPS
from .ledger._statements import Entry, Expectation, Model, Statement


class ChosenRule:
    """The rule that the user chose, whatever its verdict."""

    def __init__(self, study: Analysis, run: RuleRun) -> None:
        self._study, self._run = study, run

    def holdings(self, today: Mapping[str, Row], with_flips: bool) -> Holdings:
        study, run, terms = self._study, self._run, terms_of(self._run.judging)
        detector = study.detector if run.needs_regimes else None
        named = [run.name, described(terms), *([detector_name(detector)] if detector else [])]
        work = partial(_by_rule, run, model_of(", ".join(named), run.rules, detector), with_flips)
        workers = study.workers if run.is_built_in else None
        found, refused = attempt_each(study.subjects, work, workers, "Trading")
        verdicts = run.verdict_table({symbol: test for symbol, (_, test) in found.items()})
        holdings = {symbol: holding for symbol, (holding, _) in found.items()}
        return Holdings(holdings, study.failures | refused, terms, verdicts)


def _by_rule(
    run: RuleRun, model: Model, with_flips: bool, subject: Subject
) -> tuple[Holding, strategies.EdgeTest]:
    orders = run.orders(subject.market, subject.detection)
    if model.recipe:
        model = model._replace(outputs=orders.positions.shift(run.method.delay))
    holding = _last_row(subject, orders.positions, run.judging, model, run.name)
    if with_flips and not holding.warning:
        is_sized = any(map(has_target, run.rules.values()))
        found = flips(subject, partial(_rule_in, run, subject), run.needs_regimes, is_sized)
        holding = holding._replace(flips=found)
    return holding, run.test(subject.market, orders)


def _rule_in(run: RuleRun, subject: Subject, regime: Hashable) -> Decide | None:
    """What would decide at the next close, if that were in ``regime``."""

    def picked(prices: pd.DataFrame) -> pd.Series:
        labels = subject.detection.labels.reindex(prices.index)
        labels.iloc[-1] = regime
        return run.orders(Market("", prices), replace(subject.detection, labels=labels)).positions

    name = str(regime).lower()
    if run.regime is not None and run.regime.lower() != name:
        return None
    if not run.rules:  # it picks from the past
        return picked
    rules = {key and key.lower(): rule for key, rule in run.rules.items()}
    return _unchecked(rules.get(None, rules.get(name)))


class Winners:
    """Each regime's winner where the verdict is an edge, and nothing elsewhere.

    ``judging`` has the keywords of `strategies.backtest`. A study knows no rates for borrowing or
    cash, so where these have any, an edge must survive them too.
    """

    def __init__(self, study: Analysis, judging: Mapping[str, Any]) -> None:
        self._study, self._judging, self._terms = study, judging, terms_of(judging)
        among = f" among {', '.join(study.rules)}" if study.rules else ""
        since = f" since {judging['evaluate_from']}" if judging["evaluate_from"] else ""
        parts = f"winner{among} with an edge{since}", described(self._terms)
        label = ", ".join([*parts, detector_name(study.detector)])
        self._model = model_of(label, study.rules, study.detector)

    def holdings(self, today: Mapping[str, Row], with_flips: bool) -> Holdings:
        found = {symbol: self._holding(row, with_flips) for symbol, row in today.items()}
        return Holdings(found, self._study.failures, self._terms)

    def _holding(self, today: Row, with_flips: bool) -> Holding:
        subject, model = self._study.subjects[today["symbol"]], self._model
        labels, delay = subject.detection.labels, self._terms.delay
        if model.recipe:  # which rule has an edge changes with time, but regimes do not
            model = model._replace(outputs=labels)
        winners, failed = self._with_an_edge(subject, today, "", len(labels))
        earlier, _ = self._with_an_edge(subject, today, "_before", len(labels) - 1)
        before = None
        if earlier != winners:
            before = float(_traded(subject, earlier).shift(delay).fillna(0).iloc[-2])
        # With a delay, the position was decided in an earlier bar's regime.
        rule = winners.get(labels.iloc[max(len(labels) - 1 - delay, 0)])
        holding = _last_row(subject, _traded(subject, winners), self._judging, model, rule, before)
        if test := failed.get(today["regime"]):
            said = positions.overruled(today, test.verdict(), test.reason())
            holding = holding._replace(overruled=(test.verdict(), said))
        rules = {regime: self._study.rules.get(name, name) for regime, name in winners.items()}
        if not (with_flips and rules) or any(isinstance(r, pd.Series) for r in rules.values()):
            return holding
        is_sized = any(map(has_target, rules.values()))
        found = flips(subject, lambda regime: _unchecked(rules.get(regime)), True, is_sized)
        return holding._replace(flips=found)

    def _with_an_edge(
        self, subject: Subject, today: Row, when: str, n_bars: int
    ) -> tuple[dict[Hashable, str], dict[Hashable, strategies.EdgeTest]]:
        """The winners to trade, and the tests of those that have no edge at these rates."""
        winners, failed = {}, {}
        for regime, rule in today[f"winners{when}"].items():
            if today[f"verdicts{when}"][regime] != "edge":
                continue
            if self._terms.borrow_rate or np.any(self._terms.cash_rate):
                test = strategies.edge_test(
                    subject.market.prices.iloc[:n_bars],
                    _traded(subject, {regime: rule}).iloc[:n_bars],
                    where=subject.detection.labels.iloc[:n_bars] == regime,
                    **self._judging,
                )
                if test.verdict() != "edge":
                    failed[regime] = test
                    continue
            winners[regime] = rule
        return winners, failed


def _last_row(
    subject: Subject,
    decided: pd.Series,
    judging: Mapping[str, Any],
    model: Model,
    rule: str | None,
    before: float | None = None,
) -> Holding:
    """``before`` is the last position, if other decisions than these gave it."""
    prices, held, net, warning = subject.market.prices, np.zeros(3), np.empty(0), ""
    if decided.to_numpy().any():
        run = strategies.backtest(prices, decided, **judging)
        held = run.positions.to_numpy()
        in_market = (held != 0) | (np.r_[0.0, held[:-1]] != 0)
        net = run.returns.to_numpy()[in_market[:-1]]
        if run.equity.iloc[-1] == 0:
            warning = "The backtest of this rule lost everything, so it holds nothing."
    position, before = float(held[-1]), float(held[-2] if before is None else before)
    entry = Entry("position", position, baseline=before, expectation=Expectation.of(BPS * net))
    terms = terms_of(judging).for_one_trade(prices.index[-250:])
    if terms["fill"] == "next_open":  # the night that ends a position depends on what it cost
        terms["held_earlier"] = float(held[-3:][0])
    statement = Statement(model._replace(role="rule"), [entry], terms=terms)
    return Holding(position, before, rule, statement, warning=warning)


def _unchecked(rule: strategies.Rule | str | None) -> Decide | None:
    """A rule that has just passed the search for look-ahead, without it."""
    return None if rule is None else lambda prices: decide(prices, rule, True).positions


def _traded(subject: Subject, winners: Mapping[Hashable, str]) -> pd.Series:
    prices = subject.market.prices
    if not winners:
        return pd.Series(0.0, prices.index)
    own = {name: decisions.positions for name, decisions in subject.decisions.items()}
    rules = {regime: own.get(name, name) for regime, name in winners.items()}
    return strategies.per_regime(prices, subject.detection.labels, rules)
