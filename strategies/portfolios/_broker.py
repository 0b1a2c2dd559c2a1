"""A portfolio's prices, ready to trade any orders on any terms."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.bars import require_real_opens
from strategies.engine._many_symbols import PortfolioRecord, WeightOrders
from strategies.engine._quotes import EARLY, OPEN, SHUT, UNLISTED, Quotes
from strategies.engine._terms import Terms

from ._closing import Closing
from ._panel import Panel, naming


class Broker(NamedTuple):
    """Where and how orders are filled, from row ``first`` of the panel on."""

    panel: Panel
    first: int
    closing: Closing
    terms: Terms
    quotes: Quotes

    @classmethod
    def of(cls, panel: Panel, first: int, closing: Closing, terms: Terms) -> Self:
        """Opens that the fill needs, and that are not real, are refused."""
        close = opens = panel.carried
        if terms.fill != "close":
            for symbol, bars in panel.each():
                start = bars.index.searchsorted(panel.dates[first], side="right") - 1
                with naming(symbol):
                    require_real_opens(bars, terms.fill, max(int(start), 0))
            opens = panel.opens()
        states = _states(panel, closing, terms)
        rates = terms.rates(panel.dates[first:-1], panel.timeline.elapsed[first:])
        rows = opens[first:], close[first:], states[first:], rates
        return cls(panel, first, closing, terms, Quotes.of(*rows, terms))

    @property
    def dates(self) -> pd.Index:
        return self.panel.dates[self.first :]

    @property
    def notices(self) -> tuple[str, ...]:
        return *self.closing.notices, *self.panel.notices

    def on(self, terms: Terms, first: int | None = None) -> Self:
        """The same markets on other terms, or from a later row."""
        return self.of(self.panel, self.first if first is None else first, self.closing, terms)

    def trade(self, orders: WeightOrders, *, tables: bool = False) -> PortfolioRecord:
        """The record of ``orders``, with the tables of each symbol only if they are wanted."""
        return PortfolioRecord.of(orders, self.quotes, tables=tables)


def _states(panel: Panel, closing: Closing, terms: Terms) -> NDArray[np.int8]:
    states = np.zeros(panel.close.shape, dtype=np.int8)  # OPEN
    if closing.early is not None and terms.fill != "intraday":
        states[closing.early] = EARLY
    if closing.barred is not None:
        states[closing.barred] = SHUT
    if panel.priced is not None:
        states[~panel.priced] = SHUT
        states[~panel.listed()] = UNLISTED
    if not terms.at_the_close:
        tomorrow = np.where(states[-1] == SHUT, OPEN, states[-1]).astype(np.int8)
        states = np.where(states == UNLISTED, states, np.vstack([states[1:], tomorrow]))
    if panel.priced is not None:
        states[panel.worthless()] = UNLISTED
    return states
