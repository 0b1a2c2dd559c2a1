"""Whether a rule's mean daily result is more than noise, before and after costs, and today."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from _regimes_base.causality import CAVEATS, Causality
from _regimes_base.checks import whole_number
from _regimes_base.frames import dated_like
from _regimes_base.inference import DEFAULT_LAGS, SIGNIFICANCE, Mean, newey_west
from _regimes_base.results import Result
from _regimes_base.series import day_name, periods_per_year, price_table
from _regimes_base.wording import bar_name
from strategies._inputs import BPS, Day, Floats, Mask, Positions, Prices, first_row, mask_on
from strategies.engine._bets import Bets
from strategies.engine._pricing import Pricing
from strategies.engine._terms import Terms
from strategies.rules._decisions import decide

from . import _artefacts
from ._drift import timing
from ._verdict import FEWEST_DAYS, Verdict, chance_now, verdict


@dataclass(frozen=True, repr=False, eq=False)
class EdgeTest(Result):
    """A rule's mean result a day over cash, in basis points, with Newey-West errors.

    Attributes
    ----------
    days : int
        The days tested.
    gross_bps, t, p_value : float
        The mean before costs, its t statistic and its two-sided p-value.
    net_bps, net_bps_low, net_bps_high : float
        The mean after costs and borrowing, and its 95% interval.
    break_even_bps : float
        The cost for each unit traded at which nothing would be left.
    recent_bps : float
        The mean after costs over the latest third of the days.
    returns : Series
        Each tested day's simple return after costs, on the date of its decision.
    t_timing : float
        The t statistic of the timing alone, without the market's drift.
    p_now : float
        The probability that the mean after costs is positive today.
    spread_bps : float
        The bid-ask spread whose bounce would explain the gross result; NaN if none would.
    doubt : str
        How the prices themselves, or unpaid interest, can explain a significant result; or "".
    causality : str
        What is known of look-ahead: "built in", "checked", "unchecked" or "hindsight".
    bar : str
        What one result covers: a day, a week and so on.
    """

    days: int
    gross_bps: float
    t: float
    p_value: float
    net_bps: float
    net_bps_low: float
    net_bps_high: float
    break_even_bps: float
    recent_bps: float
    returns: pd.Series
    t_timing: float
    p_now: float
    spread_bps: float = math.nan
    doubt: str = ""
    causality: Causality = "built in"
    bar: str = "day"

    @classmethod
    def of(
        cls,
        *,
        gross: Floats,
        timed: Floats,
        net: Floats,
        traded: float,
        cost_bps: float,
        dates: pd.Index,
        lags: int = DEFAULT_LAGS,
    ) -> Self:
        """The test of daily results over cash: before costs, of the timing alone, and net."""
        lags = whole_number("lags", lags, 0)
        before, timing_alone, after = (newey_west(BPS * each, lags) for each in (gross, timed, net))
        days = len(net)
        return cls(
            days=days,
            gross_bps=before.value,
            t=before.t,
            p_value=before.p_value,
            net_bps=after.value,
            net_bps_low=after.estimate().low,
            net_bps_high=after.estimate().high,
            break_even_bps=cost_bps + after.value * days / traded if traded else math.nan,
            recent_bps=BPS * float(net[2 * days // 3 :].mean()) if days else math.nan,
            returns=pd.Series(net, dates, copy=False),
            # Rounding is all the timing that a constant position has.
            t_timing=timing_alone.t if timing_alone.error > 1e-9 * before.error else math.nan,
            p_now=chance_now(BPS * net, after.error),
        )

    @property
    def p_timing(self) -> float:
        """The two-sided p-value of the timing alone; 1 if it loses."""
        return Mean(self.t_timing, 1.0).p_value if self.t_timing > 0 else 1.0

    @property
    def p_edge(self) -> float:
        """The larger of the two p-values: the one to adjust. NaN under 100 days."""
        if self.days < FEWEST_DAYS:
            return math.nan
        return max(self.p_value, self.p_timing) if self.t > 0 else 1.0

    def verdict(self, p_adjusted: float | None = None) -> str:
        """The first of these that applies.

        - "none": under 100 days, or it does not win before costs, both in all and by its timing
          alone, with a p-value under 0.05.
        - "costly": its interval after costs reaches zero.
        - "faded": ``p_now`` is under 0.5.
        - "unproven": ``p_now`` is under 0.9, or there is a ``doubt``.
        - "edge".

        If several rules were tried, pass this one's ``p_edge`` as :func:`holm` adjusts it.
        """
        return self._judged(p_adjusted).name

    def reason(self, p_adjusted: float | None = None) -> str:
        """Why that is the verdict, in a sentence."""
        return self._judged(p_adjusted).reason

    @property
    def title(self) -> str:
        bars = self.bar if self.days == 1 else f"{self.bar}s"
        return f"Edge test over {self.days:,} {bars}{self.conclusion}"

    @property
    def conclusion(self) -> str:
        """The end of a title: what is known of look-ahead, the verdict and its reason."""
        name, reason = self._judged(None)
        if name == "edge" and self.spread_bps > 0:
            reason += f" A bid-ask spread of {self.spread_bps:.0f} bp would explain it."
        caveat = CAVEATS.get(self.causality, "")
        return f"{caveat}. Verdict, if no other rule was tried: {name}.\n{reason}"

    def summary(self) -> pd.DataFrame:
        figures = {name: value for name, value in vars(self).items() if np.isscalar(value)}
        table = pd.DataFrame([figures], index=[""]).drop(columns=["doubt", "causality", "bar"])
        return table.rename(columns={"days": f"{self.bar}s"})

    def _judged(self, p_adjusted: float | None) -> Verdict:
        return verdict(
            days=self.days,
            gross_bps=self.gross_bps,
            p_gross=self.p_value,
            p_timing=self.p_timing,
            p_adjusted=self.p_edge if p_adjusted is None else p_adjusted,
            net_bps_low=self.net_bps_low,
            net_bps_high=self.net_bps_high,
            p_now=self.p_now,
            doubt=self.doubt,
        )


class RuleOnMarket(NamedTuple):
    """A rule's decisions on one market, ready to be judged on any terms."""

    prices: pd.DataFrame
    positions: Floats
    where: Mask
    first: int  # the row from which they are judged
    causality: Causality

    @classmethod
    def of(
        cls,
        close: Prices,
        positions: Positions,
        where: pd.Series | None,
        evaluate_from: Day | None,
        hindsight: bool,
    ) -> Self:
        """From the arguments of :func:`edge_test`."""
        prices, decided = price_table(close), decide(close, positions, hindsight)
        inside = mask_on(prices.index, dated_like(close, where))
        first = first_row(prices.index, evaluate_from)
        return cls(prices, decided.of_one_rule(), inside, first, decided.causality)

    def bets(self, terms: Terms, pricing: Pricing | None = None) -> Bets:
        """Its bets; opens that are not real are refused. Trials may share their ``pricing``."""
        pricing, first = pricing or Pricing.of(self.prices, terms, self.first), self.first
        bets = Bets.placed(self.positions[first:], self.where[first:], pricing)
        return bets._replace(days=bets.days + first)

    def judged(self, bets: Bets, terms: Terms, lags: int = DEFAULT_LAGS) -> EdgeTest:
        """The test of those ``bets``."""
        test = EdgeTest.of(
            gross=bets.gross,
            timed=timing(bets.position, bets.outcome),
            net=bets.net,
            traded=float(bets.traded.sum()),
            cost_bps=terms.cost_bps,
            dates=self.prices.index[bets.days],
            lags=lags,
        )
        periods, spread, doubt = periods_per_year(self.prices.index), math.nan, ""
        if terms.at_the_signal:
            spread = BPS * _artefacts.explaining_spread(self.prices, bets)
        if test.p_edge < SIGNIFICANCE:
            doubt = self._price_doubt(bets, terms)
        return replace(
            test, spread_bps=spread, doubt=doubt, causality=self.causality, bar=bar_name(periods)
        )

    def _price_doubt(self, bets: Bets, terms: Terms) -> str:
        if doubt := _artefacts.of_closes(self.prices, bets.days):
            return doubt
        if bets.net.min() <= -1:
            day = day_name(self.prices.index[bets.days[np.argmax(bets.net <= -1)]])
            return f"The position of {day} lost everything."
        return _artefacts.of_bounce(self.prices, bets) if terms.at_the_signal else ""


def edge_test(
    close: Prices,
    positions: Positions,
    *,
    where: pd.Series | None = None,
    cost_bps: float = 1.0,
    delay: int = 0,
    fill: str = "close",
    borrow_rate: float = 0.0,
    cash_rate: float | pd.Series | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    lags: int = DEFAULT_LAGS,
) -> EdgeTest:
    """Test whether a rule's mean result is more than noise and drift, and still is today.

    Use it before you trust a backtest; :func:`scrutinize` goes further.

    Parameters
    ----------
    close : Series or DataFrame
        Closes or, better, whole bars: they can show bid-ask bounce, and the other fills need them.
    positions : Series or callable
        The position decided at each close, a rule, or a function of the prices that gives it.
    where : Series of bool, optional
        Test the decisions of these days alone. The rule is flat on other days, and the cost of
        going flat is charged to the last day before them.
    cost_bps, delay, fill, borrow_rate, cash_rate
        The :class:`Terms`.
    evaluate_from : date, optional
        Let the rule see all the history, and judge its decisions from this date.
    hindsight : bool
        Allow a function that looks ahead, which is otherwise refused.
    lags : int
        Lags of the Newey-West error.

    References
    ----------
    Newey and West (1987), "A simple, positive semi-definite, heteroskedasticity and autocorrelation
    consistent covariance matrix".

    Examples
    --------
    >>> from strategies import mean_reversion
    >>> noise = np.random.default_rng(0).normal(0, 0.01, 2000)
    >>> edge_test(pd.Series(100 * np.exp(noise.cumsum())), mean_reversion).verdict()
    'none'
    >>> edge_test(pd.Series(100 * np.exp(noise)), mean_reversion).verdict()
    'edge'
    """
    terms = Terms(cost_bps, delay, fill, borrow_rate, cash_rate)
    trial = RuleOnMarket.of(close, positions, where, evaluate_from, hindsight)
    return trial.judged(trial.bets(terms), terms, lags)
