"""A book's edge test and scrutiny: those of a rule, summed over the symbols."""

import math
from dataclasses import replace

import numpy as np

from _regimes_base.bars import false_opens, on_any
from _regimes_base.inference import SIGNIFICANCE, newey_west
from _regimes_base.series import day_name
from _regimes_base.wording import bar_name
from strategies._inputs import BPS
from strategies.engine._bets import Bets
from strategies.engine._many_symbols import PortfolioRecord, WeightOrders
from strategies.engine._quotes import UNLISTED
from strategies.engine._terms import FILLS
from strategies.evidence._drift import timing
from strategies.evidence._edge import EdgeTest
from strategies.evidence._scrutiny import Samples, Scrutiny, period_of
from strategies.evidence._verdict import FEWEST_DAYS

from ._broker import Broker
from ._symbol_bets import SymbolBets, shared_bounce


class BookBets:
    """Each day's holdings with their own outcomes, over cash, from the first order's fill on."""

    def __init__(self, broker: Broker, orders: WeightOrders, holdings: PortfolioRecord) -> None:
        self._broker, self._orders, self._holdings = broker, orders, holdings
        self._days = days = holdings.judged
        self._weights, self._outcomes = holdings.weights[days], broker.quotes.outcomes()[days]
        self._net = holdings.results
        self._gross = self._weights * self._outcomes  # like the timing, for each symbol
        self._timed = np.zeros(self._gross.shape, order="F")
        for column, listed in enumerate((broker.quotes.states[days] != UNLISTED).T):
            own = self._weights[listed, column], self._outcomes[listed, column]
            self._timed[listed, column] = timing(*own)

    def judged(self, lags: int) -> EdgeTest:
        """The test of these bets, with any doubt about it."""
        broker, test = self._broker, self._test(lags)
        periods = broker.panel.periods_per_year
        test = replace(test, bar=bar_name(periods))
        if not test.p_edge < SIGNIFICANCE:
            return test
        symbols, spread, bounce = self._by_symbol(), math.nan, ""
        if broker.terms.at_the_signal:
            spread, bounce = shared_bounce(list(symbols.values()), test.days)
        doubt = self._price_doubt(symbols, lags) or self._closing_doubt(test, lags) or bounce
        return replace(test, spread_bps=BPS * spread, doubt=doubt)

    def scrutinized(self, test: EdgeTest, lags: int) -> Scrutiny:
        """The checks of ``test``, for which the orders are traded again on other terms."""
        broker = self._broker
        later = broker.on(replace(broker.terms, delay=broker.terms.delay + 1))
        return Scrutiny.of(
            test,
            later=later.trade(self._orders).results,
            timed=(self._timed - self._gross).sum(axis=1) + self._net,
            fills=_at_the_opens(broker, self._orders),
            lags=lags,
        )

    def _test(self, lags: int) -> EdgeTest:
        return EdgeTest.of(
            gross=self._gross.sum(axis=1),
            timed=self._timed.sum(axis=1),
            net=self._net,
            traded=float(self._holdings.daily.traded[self._days].sum()),
            cost_bps=self._broker.terms.cost_bps,
            dates=self._broker.dates[self._holdings.decided],
            lags=lags,
        )

    def _closing_doubt(self, test: EdgeTest, lags: int) -> str:
        """That an edge needs the orders of symbols which seem to close early not to wait."""
        broker, panel = self._broker, self._broker.panel
        if test.verdict() != "edge" or not broker.terms.at_the_signal:
            return ""
        leaders = broker.closing.followers(panel)
        leaders = {own: other for own, other in leaders.items() if self._weights[:, own].any()}
        if not leaders:
            return ""
        safe = Broker.of(
            panel, broker.first, broker.closing.with_early(panel, list(leaders)), broker.terms
        )
        waiting = BookBets(safe, self._orders, safe.trade(self._orders, tables=True))
        if waiting._test(lags).verdict() == "edge":
            return ""
        follower, leader = panel.symbols[list(next(iter(leaders.items())))]
        return (
            f"{follower} follows {leader} a bar late, as a market that closes earlier does, and "
            "there is no edge if its orders wait for its next close."
        )

    def _price_doubt(self, symbols: dict[int, SymbolBets], lags: int) -> str:
        """That about a symbol's prices, if the result is noise or drift without such symbols."""
        broker = self._broker
        if (ruin := self._holdings.daily.net <= -1).any():
            return f"The book lost everything on {day_name(broker.dates[1 + ruin.argmax()])}."
        each = {column: own.doubt(broker.terms.at_the_signal) for column, own in symbols.items()}
        doubts = {column: doubt for column, doubt in each.items() if doubt}
        rest = (np.delete(table, list(doubts), axis=1) for table in (self._gross, self._timed))
        if not doubts or all(newey_west(own.sum(axis=1), lags).estimate().low > 0 for own in rest):
            return ""
        most = max(doubts, key=lambda column: self._gross[:, column].sum())
        return f"{broker.panel.symbols[most]}: {doubts[most]}"

    def _by_symbol(self) -> dict[int, SymbolBets]:
        """The bets in each column that was held, on the days on which it had a price."""
        panel, dates = self._broker.panel, self._broker.dates[self._days]
        tables = self._weights, self._outcomes, np.abs(self._holdings.trades[self._days])
        symbols = {}
        for column in np.flatnonzero(self._weights.any(axis=0)).tolist():
            bars = panel.bars(panel.symbols[column])
            days = bars.index[:-1].get_indexer(dates)
            if len(rows := np.flatnonzero(days >= 0)):
                position, outcome, traded = (table[rows, column] for table in tables)
                bets = Bets(days[rows], position, outcome, traded, self._net[rows])
                symbols[column] = SymbolBets(bars, bets, rows)
        return symbols


def _at_the_opens(broker: Broker, orders: WeightOrders) -> Samples:
    """The other fills, since the last day on which any symbol's open was not real."""
    panel, first = broker.panel, broker.first
    for _, bars in panel.each():
        if "open" not in bars:
            return {}
        if (false := on_any(false_opens(bars), len(bars))).any():
            first = max(first, panel.dates.get_loc(bars.index[false][-1]))
    if len(panel.dates) - first < FEWEST_DAYS + 2 + broker.terms.delay:
        return {}
    rows = orders.rows[first - broker.first :].copy()
    rows[0] = orders.rows[: first - broker.first + 1].max()
    samples = {}
    for fill in FILLS[1:]:
        other = broker.on(replace(broker.terms, fill=fill), first)
        band = 0.0 if other.terms.round_trip else orders.band
        holdings = other.trade(WeightOrders(orders.weights, rows, band))
        samples[fill.replace("_", " ")] = holdings.results, period_of(other.dates[holdings.decided])
    return samples
