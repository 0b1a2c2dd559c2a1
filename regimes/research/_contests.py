"""Each rule's result on each regime's bars: the tests behind the rows of ``edges``."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

import strategies
from _regimes_base.causality import Causality, weakest
from _regimes_base.inference import SIGNIFICANCE
from _regimes_base.series import price_table
from strategies.engine._pricing import Pricing
from strategies.evidence import RuleOnMarket, SymbolBets

from ._subject import Subject
from ._verdicts import SURE_TODAY, is_hidden


@dataclass(frozen=True, eq=False, repr=False)
class Contestant(Subject):
    """A subject with what its contests share, which a universe cannot afford to keep."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """The checked prices."""
        return price_table(self.market.prices)

    @cached_property
    def terms(self) -> strategies.Terms:
        """How every rule trades."""
        return strategies.Terms(**self.method.terms)

    @cached_property
    def opposites(self) -> dict[str, pd.Series]:
        """The positions of the two usual rules."""
        reverting = pd.Series(strategies.mean_reversion.sides(self.table) + 0.0, self.table.index)
        return {"mean_reversion": reverting, "follow_through": -reverting}


class Contest(NamedTuple):
    """One of the user's rules in one regime, or else the winner of the two usual ones there."""

    regime: Hashable
    rule: str | None  # None where there are no bars to win on
    trial: RuleOnMarket  # that rule's positions, and the regime's bars
    test: strategies.EdgeTest
    mr_bps: float  # mean reversion's mean before costs, where it took part
    t: float
    late_rule: str | None  # one that pays today, though its early years hide that
    bets: SymbolBets  # of the user's rule, or else of mean reversion whether it won or not


def contests(subject: Contestant) -> list[Contest]:
    """Those of every regime, empty ones included."""
    judge, regimes = _Judge(subject), subject.detection.labels.array.categories
    if subject.decisions:
        return [judge.alone(rule, regime) for regime in regimes for rule in subject.decisions]
    return [judge.duel(regime) for regime in regimes]


def a_bar_before(subject: Contestant, now: list[Contest]) -> list[Contest]:
    """The verdicts' evidence without the last bar, given the contests with it."""
    try:
        judge = _Judge(subject, -1)
    except ValueError:  # there was nothing to judge yet
        return now
    last_bet = max((each.bets.days[-1] for each in now if each.test.days), default=0)

    def earlier(each: Contest) -> Contest:
        has_last_bet = each.test.days and each.bets.days[-1] == last_bet
        # Without it only a doubt could differ, and only a significant result has one.
        if not (has_last_bet or each.test.p_edge < SIGNIFICANCE):
            return each
        if subject.decisions:
            return judge.alone(str(each.rule), each.regime)
        return judge.duel(each.regime)

    return [earlier(each) for each in now]


class _Judge:
    """Holds contests on all of one market's bars, or on the first ``n_bars``."""

    def __init__(self, subject: Contestant, n_bars: int | None = None) -> None:
        self._subject, self._bars = subject, slice(n_bars)
        self._prices = subject.table if n_bars is None else subject.table.iloc[:n_bars]
        self._terms = subject.terms
        self._pricing = Pricing.of(self._prices, self._terms, subject.first)

    def alone(self, rule: str, regime: Hashable) -> Contest:
        positions, causality = self._subject.decisions[rule]
        trial = self._trial(positions, regime, causality)
        own = trial.judged(bets := self._bets(trial), self._terms)
        mr_bps = own.gross_bps if rule == "mean_reversion" else math.nan
        late = rule if is_hidden(own, own) else None
        return Contest(regime, rule, trial, own, mr_bps, own.t, late, bets)

    def duel(self, regime: Hashable) -> Contest:
        sides = self._subject.opposites
        trials = {rule: self._trial(positions, regime) for rule, positions in sides.items()}
        reverting = self._bets(trials["mean_reversion"])

        def test(rule: str) -> strategies.EdgeTest:
            bets = reverting if rule == "mean_reversion" else self._bets(trials[rule])
            return trials[rule].judged(bets, self._terms)

        sign = 1 if reverting.gross.sum() >= 0 else -1
        winner, loser = list(sides)[::sign]
        won = test(winner)
        late = winner if is_hidden(won, won) else None
        if won.p_now <= 1 - SURE_TODAY and is_hidden(won, test(loser)):
            late = loser
        rule = winner if won.days else None
        mr_bps, t = sign * won.gross_bps, sign * won.t
        return Contest(regime, rule, trials[winner], won, mr_bps, t, late, reverting)

    def _trial(
        self, positions: pd.Series, regime: Hashable, causality: Causality = "built in"
    ) -> RuleOnMarket:
        found = self._subject.detection
        labels = found.labels.array
        inside = labels.codes[self._bars] == labels.categories.get_loc(regime)
        decided, causality = positions.to_numpy()[self._bars], weakest(found.causality, causality)
        return RuleOnMarket(self._prices, decided, inside, self._subject.first, causality)

    def _bets(self, trial: RuleOnMarket) -> SymbolBets:
        return trial.bets(self._terms, self._pricing)
