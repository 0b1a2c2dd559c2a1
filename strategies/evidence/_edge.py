"""A rule's bets on one market, and their test."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.causality import Causality
from _regimes_base.declared import DeclaredSeries
from _regimes_base.frames import dated_like
from _regimes_base.inference import DEFAULT_LAGS, newey_west
from _regimes_base.series import periods_per_year, price_table
from strategies._inputs import Day, Floats, Mask, Positions, Prices, first_row, mask_on
from strategies.engine import Bets, Pricing, Terms
from strategies.rules._builtin import mean_reversion
from strategies.rules._decisions import decide

from . import _artefacts
from ._bet_record import BetRecord, Gains, SuspectPrices
from ._skill import timing_and_alpha
from ._verdict import FEWEST_DAYS, EdgeTest


class RuleOnMarket(NamedTuple):
    """A rule's decisions on one market, ready to be judged on any terms."""

    prices: pd.DataFrame
    positions: Floats
    where: Mask
    first: int  # the row from which they are judged
    causality: Causality
    periods: float | None = None  # the bars in a year, where the dates are not to say

    @classmethod
    def of(
        cls,
        close: Prices,
        positions: Positions,
        where: pd.Series | None,
        evaluate_from: Day | None,
        hindsight: bool,
        series: DeclaredSeries | None = None,
    ) -> Self:
        """From the arguments of :func:`edge_test`."""
        prices, decided = price_table(close), decide(close, positions, hindsight, series=series)
        inside = mask_on(prices.index, dated_like(close, where))
        first = first_row(prices.index, evaluate_from)
        return cls(prices, decided.of_one_rule(), inside, first, decided.causality)

    def bets(self, terms: Terms, pricing: Pricing | None = None) -> SymbolBets:
        """Its bets; opens that are not real are refused. Rules may share their ``pricing``."""
        pricing = pricing or Pricing.of(self.prices, terms, self.first, self.periods)
        return SymbolBets(self, terms, pricing, len(self.prices))

    def bets_where_real(self, terms: Terms) -> SymbolBets:
        """Its bets on the days that meet only real opens."""
        pricing, real = Pricing.where_real(self.prices, terms, self.first, self.periods)
        return self._replace(where=self.where & real).bets(terms, pricing)


class SymbolBets(BetRecord):
    """The bets of one rule on one market, as far as its first ``n_closes`` show them."""

    def __init__(self, rule: RuleOnMarket, terms: Terms, pricing: Pricing, n_closes: int) -> None:
        self.rule, self.terms, self.pricing, self.n_closes = rule, terms, pricing, n_closes
        self.periods_per_year = periods_per_year(rule.prices.index, rule.periods)
        self.causality = rule.causality
        end = max(n_closes - pricing.wait, 0)
        # Where each bet stands among the closes, and the closes from the first to the last known.
        self.days = rule.first + np.flatnonzero(rule.where[rule.first : end])
        self.span = slice(self.days[0] if len(self.days) else end, end)
        shift = pricing.delay - rule.first
        self._outcomes = pricing.excess[self.span.start + shift : end + shift]

    @cached_property
    def gross(self) -> Floats:
        """Each bet's result before costs."""
        return self.rule.positions[self.days] * self._outcomes[self.days - self.span.start]

    @property
    def net(self) -> Floats:
        """Each bet's result after costs."""
        return self.placed.net

    @cached_property
    def placed(self) -> Bets:
        """The engine's record of them."""
        rule = self.rule
        whole = Bets.placed(rule.positions[rule.first :], rule.where[rule.first :], self.pricing)
        return Bets(self.days, *(each[: len(self.days)] for each in whole[1:]))

    @cached_property
    def prices(self) -> pd.DataFrame:
        """The bars that are known."""
        whole = self.rule.prices
        return whole if self.n_closes == len(whole) else whole.iloc[: self.n_closes]

    @property
    def dates(self) -> pd.Index:
        """The closes at which the bets were decided."""
        return self.rule.prices.index[self.days]

    @cached_property
    def gains(self) -> Gains:
        held = self.rule.positions[self.span] * self.rule.where[self.span]
        skill = timing_and_alpha(held, self._outcomes)
        return Gains(self.dates, self.gross, self.net, self.placed.traded, *skill)

    def known_at(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """How many bets had their outcome at the closes of ``rows``."""
        return np.searchsorted(self.days, rows - self.pricing.wait, side="right")

    def until(self, row: int) -> SymbolBets:
        """These bets as they stood at the close of ``row``."""
        return SymbolBets(self.rule, self.terms, self.pricing, row + 1)

    def opposite(self) -> SymbolBets:
        """The bets of the opposite positions."""
        rule = self.rule._replace(positions=-self.rule.positions)
        return SymbolBets(rule, self.terms, self.pricing, self.n_closes)

    def leanings(self) -> Floats:
        return _artefacts.leanings(self.prices, self.placed)

    def early_exits(self) -> Floats:
        return _artefacts.early_exits(self.prices, self.placed, self.terms.round_trip)

    def suspect_prices(self) -> list[SuspectPrices]:
        doubt = _artefacts.of_closes(self.prices, self.placed)
        return [SuspectPrices(doubt)] if doubt else []


def edge_test(
    close: Prices,
    positions: Positions,
    *,
    where: pd.Series | None = None,
    series: DeclaredSeries | None = None,
    terms: Terms | None = None,
    cost_bps: float | None = None,
    delay: int | None = None,
    fill: str | None = None,
    borrow_rate: float | None = None,
    cash_rate: float | pd.Series | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    lags: int = DEFAULT_LAGS,
) -> EdgeTest:
    """Say what to expect of a rule, and whether its past is more than noise and drift.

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
    series : mapping, optional
        Outside series by name. Each is a column of the bars that a function gets.
    terms, cost_bps, delay, fill, borrow_rate, cash_rate
        The :class:`Terms`, whole or one by one.
    evaluate_from : date, optional
        Let the rule see all the history, and judge its decisions from this date.
    hindsight : bool
        Allow a function that looks ahead, which is otherwise refused.
    lags : int
        Lags of the Newey-West error.

    See Also
    --------
    scrutinize : Tries to make the edge go away.
    holm : Allows for the other rules that you tried.
    trade_edges : Trades a rule only while it has an edge.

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
    >>> reverting = (noise[1:] - 0.15 * noise[:-1]).cumsum()
    >>> test = edge_test(pd.Series(100 * np.exp(reverting)), mean_reversion)
    >>> test.verdict(), round(test.net_bps), round(test.expected_bps), round(test.p_gain, 2)
    ('edge', 11, 5, 0.76)
    """
    terms = Terms.of(terms, cost_bps, delay, fill, borrow_rate, cash_rate)
    rule = RuleOnMarket.of(close, positions, where, evaluate_from, hindsight, series)
    return rule.bets(terms).test(lags)


def price_doubt(prices: Prices) -> str:
    """How these prices can fake an edge or a forecast's skill, in a sentence; "" if they cannot.

    Use it on a new source of prices, before you trust a result on it.

    It looks for a peg, closes that rarely change or were filled forward, averages in place of
    closes, and closes that lag or bounce between bid and ask. :func:`edge_test` does the same for
    the days and the rule that it tests.

    See Also
    --------
    regimes.data.check_quality : Finds gaps, splits and false opens.

    References
    ----------
    Roll (1984), "A simple implicit measure of the effective bid-ask spread in an efficient market".
    Working (1960), "Note on the correlation of first differences of averages in a random chain".

    Examples
    --------
    >>> price_doubt(pd.Series([1.0, 1.0, 1.0, 1.1] * 50))[:44]
    '50% of the closes are unchanged, so ticks or'
    """
    table = price_table(prices)
    if len(table) <= FEWEST_DAYS:
        return ""
    every_day = np.ones(len(table), dtype=bool)
    bets = RuleOnMarket(table, mean_reversion.sides(table), every_day, 0, "built in").bets(Terms())
    t = newey_west(bets.gross).t
    winner = bets.opposite() if t < 0 else bets
    # Errors that are large enough to lend a forecast skill leave no room for chance.
    if (doubt := _artefacts.of_closes(table, winner.placed)) or not abs(t) > 2 * _artefacts.CLEAR:
        return doubt
    return _artefacts.of_early_exits(winner.early_exits())
