"""One rule on many markets, judged as one: by each date's mean over the markets."""

from __future__ import annotations

from copy import deepcopy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality, weakest
from _regimes_base.dated_sums import DatedSums, seconds
from strategies._inputs import Floats
from strategies.engine import Terms

from ._bet_record import BetRecord, Gains, SuspectPrices
from ._edge import SymbolBets

_Figures = dict[object, np.ndarray | float]


class PoolMember(NamedTuple):
    """What one market adds to a pool. It holds no prices, so it is quick to send or to keep."""

    moments: np.ndarray  # of every close from its first bet on
    bet_on: np.ndarray  # the places among them of its bets
    every_day: _Figures
    each_bet: _Figures
    causality: Causality
    is_suspect: bool

    @classmethod
    def of(cls, bets: SymbolBets, *, is_suspect: bool, with_opposite: bool) -> Self:
        """``is_suspect`` says that the market's prices are in doubt."""
        (_, gross, net, traded, timing, alpha), span = bets.gains, bets.span
        every_day: _Figures = {"markets": 1.0, "timing": timing, "alpha": alpha}
        each_bet: _Figures = {"markets": 1.0, "gross": gross, "net": net, "traded": traded}
        if with_opposite:  # fees and interest are not alike on both sides
            each_bet["opposite_net"] = bets.opposite().net
        if bets.terms.at_the_signal:
            each_bet["leanings"] = bets.leanings()
            if (exits := bets.early_exits()).any():
                each_bet["exits"] = exits
        moments, bet_on = seconds(bets.prices.index)[span], bets.days - span.start
        return cls(moments, bet_on, every_day, each_bet, bets.causality, is_suspect)


class _MarketSums:
    """Some members' figures by date. Its size does not grow with their number."""

    def __init__(self) -> None:
        self.n_markets, self.every_day, self.each_bet = 0, DatedSums(), DatedSums()

    def add(self, member: PoolMember) -> None:
        self.n_markets += 1
        self.every_day.add(member.moments, member.every_day)
        self.each_bet.add(member.moments[member.bet_on], member.each_bet)

    def plus(self, other: Self) -> Self:
        both = deepcopy(self)
        both.n_markets += other.n_markets
        both.every_day.add(other.every_day.moments, other.every_day.totals)
        both.each_bet.add(other.each_bet.moments, other.each_bet.totals)
        return both

    def gains(self, sign: int) -> Gains:
        dates = pd.DatetimeIndex(self.each_bet.moments.view("datetime64[s]"))
        if not self.n_markets:
            return Gains(dates, *np.empty((5, 0)))
        bets, days = self.each_bet.totals, self.every_day.totals
        gross, net, traded = (
            bets[name] / bets["markets"]
            for name in ("gross", "net" if sign > 0 else "opposite_net", "traded")
        )
        # A date's bet is shared among the markets that have one, so skill is scaled to match.
        size = sign * days["markets"].mean() / bets["markets"].mean() / days["markets"]
        return Gains(dates, sign * gross, net, traded, size * days["timing"], size * days["alpha"])


class MarketPool:
    """Any number of markets, summed as they come. Suspect ones are summed apart."""

    def __init__(self, terms: Terms, periods_per_year: float) -> None:
        self.terms, self.periods_per_year = terms, periods_per_year
        self.causality: Causality = "built in"
        self.trusted, self.suspect = _MarketSums(), _MarketSums()

    @property
    def n_markets(self) -> int:
        """How many have bets."""
        return self.trusted.n_markets + self.n_suspect

    @property
    def n_suspect(self) -> int:
        """How many of those have prices that are in doubt."""
        return self.suspect.n_markets

    def add(self, member: PoolMember) -> None:
        """Add one market."""
        self.causality = weakest(self.causality, member.causality)
        if len(member.bet_on):
            (self.suspect if member.is_suspect else self.trusted).add(member)

    def bets(self, opposite: bool = False) -> PooledBets:
        """Each date's mean bet, or that of the ``opposite`` positions if the members have them."""
        return PooledBets(self, -1 if opposite else 1)


class PooledBets(BetRecord):
    """A pool's bets. Errors too slight to show in any one market add up here, as an edge does."""

    def __init__(self, pool: MarketPool, sign: int) -> None:
        self.terms, self.periods_per_year = pool.terms, pool.periods_per_year
        self.causality = pool.causality
        self._pool, self._sign, self._all = pool, sign, pool.trusted.plus(pool.suspect)

    @cached_property
    def gains(self) -> Gains:
        return self._all.gains(self._sign)

    def leanings(self) -> Floats:
        totals = self._all.each_bet.totals
        return totals["leanings"] / totals["markets"] * [[self._sign], [1]]

    def early_exits(self) -> Floats:
        totals = self._all.each_bet.totals.get("exits", np.zeros((2, 4, 0)))
        means = totals / np.maximum(totals[:, :1], 1.0)
        means[:, 1:] *= self._sign
        return means

    def suspect_prices(self) -> list[SuspectPrices]:
        pool = self._pool
        doubt = (
            f"It does not hold without the {pool.n_suspect:,} of {pool.n_markets:,} symbols that "
            "cannot be traded, or whose prices can explain a result."
        )
        return [SuspectPrices(doubt, pool.trusted.gains(self._sign))] if pool.n_suspect else []
