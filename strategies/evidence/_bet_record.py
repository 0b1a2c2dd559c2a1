"""From bets to their test and its doubts, alike for one symbol, a portfolio and a pool."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality
from _regimes_base.checks import whole_number
from _regimes_base.inference import DEFAULT_LAGS, SIGNIFICANCE, Mean, newey_west
from _regimes_base.series import day_name
from strategies._inputs import BPS, Floats
from strategies.engine import Terms

from . import _artefacts
from ._posterior import MeanToday
from ._skill import p_of_the_better
from ._verdict import FEWEST_DAYS, VERDICTS, EdgeTest

_LEAST_SKILL = 0.1  # of the result; one with less is drift, however sure that little is
_BEST_SHARPE = 3.0  # no daily rule on honest prices is known to keep more
_WORST_CLOSE_BPS = 100  # errors in closes do not explain a result that makes more on each trade


class Gains(NamedTuple):
    """What bets made over cash, as fractions.

    Timing and alpha have a value for every day from the first bet on, so that being out of the
    market counts. The others have one for each of the ``dates`` at which a bet was decided.
    """

    dates: pd.Index
    gross: Floats
    net: Floats
    traded: Floats
    timing: Floats
    alpha: Floats

    @property
    def cost(self) -> float:
        """The mean cost of a bet, with fees and interest."""
        return float(self.gross.sum() - self.net.sum()) / max(len(self.net), 1)

    def after_costs(self, skill: Floats) -> Floats:
        """Timing or alpha, scaled so that its mean is what it made for each bet, less the cost."""
        return skill * (len(skill) / max(len(self.net), 1)) - self.cost


class Skill(NamedTuple):
    """Whether some gains are more than noise and drift. Means are in basis points."""

    gross: Mean
    t_timing: float
    t_alpha: float
    p_value: float  # of the better of the two
    passes_by: Literal["timing", "alpha", ""]

    @classmethod
    def of(cls, gains: Gains, lags: int) -> "Skill":
        """By Newey-West errors with these ``lags``."""
        gross = newey_west(BPS * gains.gross, lags)
        timing, alpha = (newey_west(BPS * each, lags) for each in (gains.timing, gains.alpha))
        # Rounding is all the timing and alpha that a constant position has.
        t_timing, t_alpha = (
            each.t if each.error > 1e-9 * gross.error else math.nan for each in (timing, alpha)
        )
        correlation = 1.0
        if not math.isnan(t_timing + t_alpha):
            both = newey_west(BPS * (gains.timing / timing.error + gains.alpha / alpha.error), lags)
            correlation = both.error**2 / 2 - 1
        least = _LEAST_SKILL * gains.gross.sum()
        by_timing, by_alpha = (
            p_of_the_better(t, correlation) if made.sum() > least else 1.0
            for t, made in ((t_timing, gains.timing), (t_alpha, gains.alpha))
        )
        passes_by: Literal["timing", "alpha", ""] = ""
        if len(gains.gross) >= FEWEST_DAYS and gross.t > 0 and gross.p_value < SIGNIFICANCE:
            if by_timing < SIGNIFICANCE:
                passes_by = "timing"
            elif by_alpha < SIGNIFICANCE:
                passes_by = "alpha"
        return cls(gross, t_timing, t_alpha, min(by_timing, by_alpha), passes_by)


class SuspectPrices(NamedTuple):
    """A doubt about some symbols' prices, and the gains that do not rest on those, if any."""

    doubt: str
    others: Gains | None = None


class BetRecord(ABC):
    """The bets behind a verdict. A subclass says how its symbols add up, and judges nothing."""

    terms: Terms
    periods_per_year: float
    causality: Causality

    @cached_property
    @abstractmethod
    def gains(self) -> Gains:
        """What the bets made."""

    @abstractmethod
    def leanings(self) -> Floats:
        """Their :func:`_artefacts.leanings`."""

    @abstractmethod
    def early_exits(self) -> Floats:
        """Their :func:`_artefacts.early_exits`."""

    @abstractmethod
    def suspect_prices(self) -> list[SuspectPrices]:
        """What single symbols' prices say against them."""

    def test(self, lags: int = DEFAULT_LAGS) -> EdgeTest:
        """The test of these bets. Only a result that passes is searched for doubts."""
        lags = whole_number("lags", lags, 0)
        test = self._test_of(self.gains, lags)
        if not test.passes_by:
            return test
        spread, early, caveat = math.nan, "", ""
        if self.terms.at_the_signal:  # only then do the trades share their closes' errors
            spread = BPS * _artefacts.explaining_spread(self.gains.gross, *self.leanings())
            exits = self.early_exits()
            early = _artefacts.of_early_exits(exits)
            if test.break_even_bps < _WORST_CLOSE_BPS and not _artefacts.has_real_exits(exits):
                caveat = _closes_cannot_tell(spread)
        suspects = self.suspect_prices()
        doubt = (
            next((doubt for doubt, others in suspects if others is None), "")
            or self._of_ruin()
            or early
            or self._resting_on(suspects, test, lags)
            or self._of_sharpe(lags)
        )
        return replace(test, spread_bps=spread, doubt=doubt, caveat=caveat)

    def mean_today(self, lags: int = DEFAULT_LAGS) -> MeanToday:
        """The posterior behind the test's ``expected_bps``, in basis points."""
        return self._mean_today(self.gains, Skill.of(self.gains, lags), lags)

    def _mean_today(self, gains: Gains, skill: Skill, lags: int) -> MeanToday:
        net = gains.after_costs(gains.alpha) if skill.passes_by == "alpha" else gains.net
        return MeanToday.of(BPS * net, BPS * gains.cost, self.periods_per_year, lags)

    def _test_of(self, gains: Gains, lags: int) -> EdgeTest:
        skill, net, days = Skill.of(gains, lags), newey_west(BPS * gains.net, lags), len(gains.net)
        today, traded = self._mean_today(gains, skill, lags), float(gains.traded.sum())
        expected, past = today.estimate(), net.estimate()
        return EdgeTest(
            expected_bps=expected.value,
            expected_bps_low=expected.low,
            expected_bps_high=expected.high,
            p_gain=today.p_gain(self.periods_per_year),
            p_now=today.p_now,
            net_bps=past.value,
            net_bps_low=past.low,
            net_bps_high=past.high,
            recent_bps=BPS * float(gains.net[2 * days // 3 :].mean()) if days else math.nan,
            days=days,
            gross_bps=skill.gross.value,
            t=skill.gross.t,
            p_value=skill.gross.p_value,
            t_timing=skill.t_timing,
            alpha_bps=BPS * float(gains.alpha.sum()) / days if days else math.nan,
            t_alpha=skill.t_alpha,
            p_skill=skill.p_value,
            passes_by=skill.passes_by,
            break_even_bps=self.terms.cost_bps + net.value * days / traded if traded else math.nan,
            returns=pd.Series(gains.net, gains.dates, copy=False),
            causality=self.causality,
            periods_per_year=self.periods_per_year,
        )

    def _resting_on(self, suspects: list[SuspectPrices], test: EdgeTest, lags: int) -> str:
        """The first doubt about prices without which the verdict would be worse."""
        rank = VERDICTS.index(test.verdict())
        for doubt, others in suspects:
            if others and VERDICTS.index(self._test_of(others, lags).verdict()) < rank:
                return doubt
        return ""

    def _of_ruin(self) -> str:
        if not (is_ruin := self.gains.net <= -1).any():
            return ""
        return f"What it held from {day_name(self.gains.dates[is_ruin.argmax()])} lost everything."

    def _of_sharpe(self, lags: int) -> str:
        """That the Sharpe ratio over all days has its whole interval above what is plausible."""
        net = self.gains.net
        share, mean = len(net) / len(self.gains.timing), newey_west(net, lags).estimate()
        variance = share * np.mean(net * net) - (share * mean.value) ** 2
        to_sharpe = share * math.sqrt(self.periods_per_year / variance)
        if not to_sharpe * mean.low > _BEST_SHARPE:
            return ""
        return (
            f"A Sharpe ratio of {to_sharpe * mean.value:.1f} is too good to be true. Look for "
            "look-ahead, or for prices at which nobody could trade."
        )


def _closes_cannot_tell(spread_bps: float) -> str:
    bounce = (
        " Closes that bounce between bid and ask could fake it too, but only if the market has a "
        f"bid-ask spread of {spread_bps:.0f} bp or more."
    )
    return (
        "Closes alone cannot tell whether it is made by the next open, as it would be if they "
        f"were stale.{bounce if spread_bps > 0 else ''}"
    )
