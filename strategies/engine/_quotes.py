"""Several symbols' prices and the terms, as the plain numbers that the engine's kernels take."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from strategies._inputs import BPS, Floats

from ._pricing import fill_prices, frozen, read_only
from ._terms import Rates, Terms

# What a symbol can do at a day's fill. An early one trades before another's price is known.
OPEN, EARLY, SHUT, UNLISTED = range(4)


class Quotes(NamedTuple):
    """A :class:`Pricing` for several symbols: prices, as a table of their moves is slow to fill.

    Attributes
    ----------
    starts, ends : ndarray
        The ``fill_prices`` of each day but the last, with a column for each symbol.
    states : ndarray
        What each symbol can do at the fill of each close.
    at_the_close : bool
        Whether fills are at a close, and not at the next open.
    """

    starts: Floats
    ends: Floats
    states: NDArray[np.int8]
    cash: Floats
    borrow: Floats
    margin: Floats
    cost: float
    delay: int
    round_trip: bool
    at_the_close: bool

    @classmethod
    def of(
        cls,
        opens: Floats,
        close: Floats,
        states: NDArray[np.int8],
        rates: Rates,
        terms: Terms,
    ) -> Self:
        """From tables with a row for each close."""
        starts, ends = fill_prices(opens, close, terms.fill)
        return cls(
            starts=read_only(starts),
            ends=read_only(ends),
            states=states,
            cash=frozen(rates.cash),
            borrow=frozen(rates.borrow),
            margin=frozen(rates.margin),
            cost=terms.cost_bps / BPS,
            delay=terms.delay,
            round_trip=terms.round_trip,
            at_the_close=terms.at_the_close,
        )

    @property
    def open_to_open(self) -> bool:
        """Whether a holding lasts until the open after the close at which it is first valued."""
        return not (self.at_the_close or self.round_trip)

    def outcomes(self) -> Floats:
        """What one unit of each symbol earns over cash from each fill to its end, if known."""
        ends = self.starts[1:] if self.open_to_open else self.ends
        return ends / self.starts[: len(ends)] - 1 - self.cash[: len(ends), None]
