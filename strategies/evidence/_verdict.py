"""The test of a rule's results, and the one verdict that follows from it."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from _regimes_base import wording
from _regimes_base.causality import CAVEATS, Causality
from _regimes_base.inference import SIGNIFICANCE, Estimate
from _regimes_base.results import Result
from _regimes_base.wording import bar_name, counted, expectation, rounded_down
from strategies._inputs import BPS

VERDICTS = ("none", "costly", "faded", "unproven", "edge")
# Newey-West errors are far too small on fewer days, and would turn noise into a verdict.
FEWEST_DAYS = 100
PROVEN_FROM = 0.9

_FADED_UNDER = 0.5
_SKILLS = {"timing": "its timing", "alpha": "its alpha over holding the market"}
_SHOWN = (
    "expected_bps", "expected_bps_low", "expected_bps_high", "p_gain", "p_now",
    "net_bps", "net_bps_low", "net_bps_high", "recent_bps", "days", "gross_bps", "t", "p_value",
    "t_timing", "alpha_bps", "t_alpha", "break_even_bps", "spread_bps",
)  # fmt: skip


class Verdict(NamedTuple):
    """One of ``VERDICTS``, and a sentence that says why."""

    name: str
    reason: str


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class EdgeTest(Result):
    """What to expect of a rule, and what it made: basis points a day, over cash.

    Attributes
    ----------
    expected_bps, expected_bps_low, expected_bps_high : float
        The mean after costs to expect today, and its 95% interval. It is the past mean, shrunk
        towards zero and allowing for a break. Of a rule that passes by its alpha, it is that alpha.
    p_gain : float
        The probability that the next year's worth of results add up to a gain.
    p_now : float
        The probability that the mean after costs is positive today.
    net_bps, net_bps_low, net_bps_high : float
        The past mean after costs and borrowing, and its 95% Newey-West interval.
    recent_bps : float
        The mean after costs over the latest third of the days.
    days : int
        The days tested.
    gross_bps, t, p_value : float
        The mean before costs, its t statistic and its two-sided p-value.
    t_timing : float
        The t statistic of the timing alone, without the market's drift.
    alpha_bps, t_alpha : float
        The alpha over holding the market before costs, for each day tested, and its t statistic.
        Timing and alpha are measured over all days, so being out of the market counts.
    p_skill : float
        The two-sided p-value of the better of those two, allowing for there being two.
    passes_by : str
        "timing"; "alpha" if only that is clear of noise; or "" if the result is noise or drift.
    break_even_bps : float
        The cost for each unit traded at which nothing would be left.
    returns : Series
        Each tested day's simple return after costs, on the date of its decision.
    spread_bps : float
        The bid-ask spread whose bounce would explain a result that passes; NaN if none would.
    doubt : str
        Why a result that passes may still be one that nobody could have had; or "".
    caveat : str
        What could not be checked for lack of real opens; or "".
    causality : str
        What is known of look-ahead: "built in", "checked", "unchecked" or "hindsight".
    periods_per_year : float
    """

    expected_bps: float
    expected_bps_low: float
    expected_bps_high: float
    p_gain: float
    p_now: float
    net_bps: float
    net_bps_low: float
    net_bps_high: float
    recent_bps: float
    days: int
    gross_bps: float
    t: float
    p_value: float
    t_timing: float
    alpha_bps: float
    t_alpha: float
    p_skill: float
    passes_by: Literal["timing", "alpha", ""]
    break_even_bps: float
    returns: pd.Series
    spread_bps: float = math.nan
    doubt: str = ""
    caveat: str = ""
    causality: Causality = "built in"
    periods_per_year: float

    @property
    def bar(self) -> str:
        """What one result covers: a day, a week and so on."""
        return bar_name(self.periods_per_year)

    @property
    def expected_yearly(self) -> float:
        """``expected_bps`` over a year's worth of results, as a fraction: 0.05 is 5%."""
        return self.expected_bps * self.periods_per_year / BPS

    @property
    def p_edge(self) -> float:
        """The larger of ``p_value`` and ``p_skill``: the one to adjust. NaN under 100 days."""
        if self.days < FEWEST_DAYS:
            return math.nan
        return max(self.p_value, self.p_skill) if self.t > 0 else 1.0

    def verdict(self, p_adjusted: float | None = None) -> str:
        """The first of these that applies.

        - "none": under 100 days, or it does not win before costs with a p-value under 0.05, both
          in all and by its timing or its alpha.
        - "costly": its interval after costs reaches zero, or costs take all the alpha it passes by.
        - "faded": ``p_now`` is under 0.5.
        - "unproven": ``p_now`` is under 0.9, or there is a ``doubt``.
        - "edge".

        If several rules were tried, pass this one's ``p_edge`` as :func:`holm` adjusts it.
        """
        return self._judged(p_adjusted).name

    def reason(self, p_adjusted: float | None = None) -> str:
        """Why that is the verdict, in a sentence or two."""
        return self._judged(p_adjusted).reason

    @property
    def title(self) -> str:
        return f"Edge test over {counted(self.days, self.bar)}{self.conclusion}"

    @property
    def conclusion(self) -> str:
        """The end of a title: what is known of look-ahead, the verdict, and what to expect."""
        name, reason = self._judged(None)
        caveat = CAVEATS.get(self.causality, "")
        lines = [f"{caveat}. Verdict, if no other rule was tried: {wording.VERDICTS[name]}."]
        if self.days >= FEWEST_DAYS and not math.isnan(self.expected_bps):
            expected = Estimate(self.expected_bps, self.expected_bps_low, self.expected_bps_high)
            is_alpha = self.passes_by == "alpha"
            is_doubted = name == "unproven" and bool(self.doubt)
            figures = self.expected_yearly, self.p_gain, self.net_bps
            lines.append(
                expectation(
                    expected, *figures, bar=self.bar, is_alpha=is_alpha, is_doubted=is_doubted
                )
            )
        return "\n".join([*lines, reason])

    def summary(self) -> pd.DataFrame:
        table = pd.DataFrame([{name: getattr(self, name) for name in _SHOWN}], index=[""])
        return table.rename(columns={"days": f"{self.bar}s"})

    @property
    def _bar(self) -> str:
        return self.bar

    def _printed(self) -> pd.DataFrame:
        """A row for each figure that the title does not give."""
        names = ["net_bps", "recent_bps", "gross_bps", "alpha_bps", "break_even_bps"]
        names += ["spread_bps", "p_now", "p_value", "t", "t_timing", "t_alpha"]
        table = pd.DataFrame({"value": {name: getattr(self, name) for name in names}}).dropna()
        ends = {"low": {"net_bps": self.net_bps_low}, "high": {"net_bps": self.net_bps_high}}
        return table.join(pd.DataFrame(ends))

    def _judged(self, p_adjusted: float | None) -> Verdict:
        if self.days < FEWEST_DAYS:
            few = f"There are {self.days} results, and the test needs {FEWEST_DAYS}."
            return Verdict("none", few)
        if not self.gross_bps > 0:
            return Verdict("none", "It does not win, even before costs.")
        if not self.p_value < SIGNIFICANCE:
            return Verdict("none", "Its result cannot be told from noise.")
        if not self.passes_by:
            return Verdict("none", "Apart from the market's drift, its result may be noise.")
        if p_adjusted is not None and not p_adjusted < SIGNIFICANCE:
            return Verdict("none", "Alone it would be clear of noise, but not among all the tests.")
        if self.net_bps_high < 0:
            return Verdict("costly", "It wins before costs, but clearly loses after them.")
        if not self.net_bps_low > 0:
            return Verdict("costly", "It wins before costs, but not clearly after them.")
        if self.passes_by == "alpha" and self.alpha_bps <= self.gross_bps - self.net_bps:
            return Verdict("costly", "It beats holding the market before costs, but not after.")
        paid = f"It has paid after costs, by {_SKILLS[self.passes_by]}"
        chance = f"the chance that the edge is still there is {rounded_down(self.p_now)}"
        if not self.p_now >= _FADED_UNDER:
            return Verdict("faded", f"It used to pay, by {_SKILLS[self.passes_by]}, but {chance}.")
        if self.doubt:
            return Verdict("unproven", self.doubt)
        caveat = f" {self.caveat}" if self.caveat else ""
        if self.p_now < PROVEN_FROM:
            return Verdict("unproven", f"{paid}, but {chance}, short of {PROVEN_FROM:.0%}.{caveat}")
        return Verdict("edge", f"{paid}, and {chance}.{caveat}")
