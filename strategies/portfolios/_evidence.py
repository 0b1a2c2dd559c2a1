"""A portfolio's bets: those of its symbols, summed."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.bars import false_opens, on_any
from _regimes_base.causality import Causality
from strategies._inputs import Floats
from strategies.engine import FILLS, Bets
from strategies.engine._many_symbols import PortfolioRecord, WeightOrders
from strategies.engine._quotes import UNLISTED
from strategies.evidence import _artefacts
from strategies.evidence._bet_record import BetRecord, Gains, SuspectPrices
from strategies.evidence._scrutiny import Samples, Scrutiny
from strategies.evidence._skill import timing_and_alpha
from strategies.evidence._verdict import FEWEST_DAYS

from ._broker import Broker


class PortfolioBets(BetRecord):
    """Each day's holdings with their own outcomes, over cash, from the first order's fill on.

    Timing and alpha are each symbol's own, so holding what rose is no skill.
    """

    def __init__(
        self, broker: Broker, orders: WeightOrders, record: PortfolioRecord, causality: Causality
    ) -> None:
        self.terms, self.causality = broker.terms, causality
        self.periods_per_year = broker.panel.timeline.since(broker.first).year().periods
        self._broker, self._orders, self._record = broker, orders, record
        self._weights = record.weights[record.judged]
        self._outcomes = broker.quotes.outcomes()[record.judged]

    @cached_property
    def gains(self) -> Gains:
        record = self._record
        gross, *skill = self._made_by(np.flatnonzero(self._weights.any(axis=0)).tolist())
        dates, traded = self._broker.dates[record.decided], record.daily.traded[record.judged]
        return Gains(dates, gross, record.results, traded, *skill)

    def leanings(self) -> Floats:
        summed = np.zeros((2, len(self._weights)))
        for bars, bets, rows in self._symbols.values():
            summed[:, rows] += _artefacts.leanings(bars, bets)
        summed[1] /= max(len(self._symbols), 1)
        return summed

    def early_exits(self) -> Floats:
        return self._early_exits[0]

    def suspect_prices(self) -> list[SuspectPrices]:
        return [each for each in (self._faulty_symbols(), self._early_closers()) if each]

    def scrutinized(self, lags: int) -> Scrutiny:
        """The checks, for which the orders are traded again on other terms."""
        later = self._broker.on(replace(self.terms, delay=self.terms.delay + 1))
        fills = _at_the_opens(self._broker, self._orders)
        return Scrutiny.of(self, later.trade(self._orders).results, fills, lags)

    def _faulty_symbols(self) -> SuspectPrices | None:
        early = self._early_exits[1] if self.terms.at_the_signal else {}
        doubts = {
            column: doubt
            for column, (bars, bets, _) in self._symbols.items()
            if (doubt := _artefacts.of_closes(bars, bets) or early.get(column))
        }
        if not doubts:
            return None
        whole, (gross, *_) = self.gains, self._made_by(list(doubts))
        rest, timed, alphas = self._made_by([own for own in self._symbols if own not in doubts])
        others = whole._replace(gross=rest, net=whole.net - gross, timing=timed, alpha=alphas)
        most = max(doubts, key=lambda column: self._symbols[column][1].gross.sum())
        return SuspectPrices(f"{self._broker.panel.symbols[most]}: {doubts[most]}", others)

    def _early_closers(self) -> SuspectPrices | None:
        """Symbols that seem to close early, and whose orders have not always waited."""
        broker, panel = self._broker, self._broker.panel
        leaders = broker.closing.in_doubt(panel) if self.terms.at_the_signal else {}
        if not (held := [column for column in leaders if column in self._symbols]):
            return None
        safe = Broker.of(panel, broker.first, broker.closing.with_early(panel, held), self.terms)
        record = safe.trade(self._orders, tables=True)
        follower, leader = panel.symbols[[held[0], leaders[held[0]]]]
        return SuspectPrices(
            f"{follower} follows {leader} a bar late, as a market that closes earlier does, and "
            "the result does not hold if its orders always wait for its next close.",
            PortfolioBets(safe, self._orders, record, self.causality).gains,
        )

    def _made_by(self, columns: list[int]) -> Floats:
        """Three rows: those symbols' summed results before costs, timing and alpha."""
        summed = np.zeros((3, len(self._weights)))
        states = self._broker.quotes.states[self._record.judged]
        for column in columns:
            listed = states[:, column] != UNLISTED
            held, outcomes = self._weights[listed, column], self._outcomes[listed, column]
            summed[:, listed] += held * outcomes, *timing_and_alpha(held, outcomes)
        return summed

    @cached_property
    def _early_exits(self) -> tuple[Floats, dict[int, str]]:
        """Their sum, in which errors too slight for any one symbol add up; and each one's doubt."""
        summed, doubts = np.zeros((2, 4, len(self._weights))), {}
        for column, (bars, bets, rows) in self._symbols.items():
            if (own := _artefacts.early_exits(bars, bets, self.terms.round_trip)).any():
                summed[..., rows] += own
                doubts[column] = _artefacts.of_early_exits(own)
        return summed, doubts

    @cached_property
    def _symbols(self) -> dict[int, tuple[pd.DataFrame, Bets, NDArray[np.intp]]]:
        """For each column that was held: its bars, its bets on them, and their rows among all."""
        panel, days = self._broker.panel, self._record.judged
        dates, net = self._broker.dates[days], self._record.results
        tables = self._weights, self._outcomes, np.abs(self._record.trades[days])
        symbols = {}
        for column in np.flatnonzero(self._weights.any(axis=0)).tolist():
            bars = panel.bars(panel.symbols[column])
            own_days = bars.index[:-1].get_indexer(dates)
            if len(rows := np.flatnonzero(own_days >= 0)):
                position, outcome, traded = (table[rows, column] for table in tables)
                bets = Bets(own_days[rows], position, outcome, traded, net[rows])
                symbols[column] = bars, bets, rows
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
        samples[fill.replace("_", " ")] = holdings.results, other.dates[holdings.decided]
    return samples
