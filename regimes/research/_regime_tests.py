"""Each rule's result on each regime's bars: the tests behind the rows of ``edges``."""

import math
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import NamedTuple

import pandas as pd

import strategies
from _regimes_base.causality import weakest
from regimes.detectors import Detection
from strategies.engine import Pricing
from strategies.evidence import RuleOnMarket, SymbolBets
from strategies.rules import DecidedPositions

from ._document import rows_of
from ._policies import USUAL_RULES
from ._verdicts import SURE_TODAY, is_hidden

_FIGURES = ("days", "net_bps", "net_bps_low", "net_bps_high")


class RegimeTest(NamedTuple):
    """One of the user's rules in one regime, or else the winner of the two usual ones there."""

    regime: Hashable
    rule: str | None  # None where there are no bars to win on
    trial: RuleOnMarket  # that rule's positions, and the regime's bars
    test: strategies.EdgeTest
    mr_bps: float  # mean reversion's mean before costs, where it took part
    t: float
    late_rule: str | None  # one that pays today, though its early years hide that
    bets: SymbolBets  # of the user's rule, or else of mean reversion whether it won or not


class RegimeTester:
    """Tests the ``tested`` rules, or the usual two, in each regime from row ``first`` on."""

    def __init__(
        self,
        prices: pd.DataFrame,
        detection: Detection,
        tested: Mapping[str, DecidedPositions],
        terms: strategies.Terms,
        first: int,
    ) -> None:
        self._prices, self._detection, self._tested = prices, detection, tested
        self._terms, self._first = terms, first
        self._pricing = Pricing.of(prices, terms, first)

    @cached_property
    def rules(self) -> Mapping[str, DecidedPositions]:
        """The positions of every rule that takes part."""
        if self._tested:
            return self._tested
        sides = strategies.mean_reversion.sides(self._prices) + 0.0
        reverting = pd.Series(sides, self._prices.index)
        return {
            name: DecidedPositions(positions, "built in")
            for name, positions in zip(USUAL_RULES, (reverting, -reverting), strict=True)
        }

    @cached_property
    def tests(self) -> list[RegimeTest]:
        """Those of every regime, empty ones included."""
        regimes = self._detection.labels.array.categories
        rules = self._tested or USUAL_RULES[:1]
        return [
            self._test(regime, rule, self._bets(self.rules[rule], regime))
            for regime in regimes
            for rule in rules
        ]

    def a_bar_before(self) -> list[RegimeTest]:
        """The ``tests`` as they were without the last bar."""
        row = len(self._prices) - 2
        return [self._test(e.regime, str(e.rule), e.bets.until(row)) for e in self.tests]

    def results(self, rule: str, regime: Hashable) -> pd.Series:
        """What ``rule`` made after costs on each of a regime's bars."""
        bets = self._bets(self.rules[rule], regime)
        return pd.Series(bets.net, bets.dates)

    def checks(self) -> pd.DataFrame:
        """A row for each test with results, and each check that an edge should survive."""
        prices, terms, rows = self._prices, self._terms, []
        since = prices.index[self._first] if self._first else None
        picked = None
        if not self._tested:
            positions = strategies.pick_from_past(prices, self._detection.labels, terms=terms)
            picked = DecidedPositions(positions, "built in")
        for each in (each for each in self.tests if each.test.days):
            positions, where = each.trial.positions, each.trial.where
            found = strategies.scrutinize(
                prices, positions, where=where, terms=terms, evaluate_from=since
            )
            checks = rows_of(found.checks.reset_index())
            if picked is not None:
                past = self._bets(picked, each.regime).test()
                figures = {name: getattr(past, name) for name in _FIGURES}
                checks.append({"check": "picked from the past", **figures, "period": ""})
            rows += [{"regime": each.regime, **check, "rule": each.rule} for check in checks]
        columns = ["regime", "check", *_FIGURES, "period", "rule", "as_tested_bps"]
        return pd.DataFrame(rows, columns=columns)

    def _test(self, regime: Hashable, rule: str, bets: SymbolBets) -> RegimeTest:
        if not self._tested:
            return _winner(regime, bets)
        own = bets.test()
        mr_bps = own.gross_bps if rule == USUAL_RULES[0] else math.nan
        late = rule if is_hidden(own, own) else None
        return RegimeTest(regime, rule, bets.rule, own, mr_bps, own.t, late, bets)

    def _bets(self, decided: DecidedPositions, regime: Hashable) -> SymbolBets:
        labels = self._detection.labels.array
        inside = labels.codes == labels.categories.get_loc(regime)
        causality = weakest(self._detection.causality, decided.causality)
        trial = RuleOnMarket(self._prices, decided.of_one_rule(), inside, self._first, causality)
        return trial.bets(self._terms, self._pricing)


def _winner(regime: Hashable, reverting: SymbolBets) -> RegimeTest:
    """Of mean reversion, whose bets these are, and follow-through."""
    sign = 1 if reverting.gross.sum() >= 0 else -1
    winner, loser = USUAL_RULES[::sign]
    bets = reverting if sign > 0 else reverting.opposite()
    won = bets.test()
    late = winner if is_hidden(won, won) else None
    if won.p_now <= 1 - SURE_TODAY and is_hidden(won, bets.opposite().test()):
        late = loser
    rule, mr_bps, t = winner if won.days else None, sign * won.gross_bps, sign * won.t
    return RegimeTest(regime, rule, bets.rule, won, mr_bps, t, late, reverting)
