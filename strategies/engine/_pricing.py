"""Bars and terms as the plain numbers that the engine's kernels take."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from _regimes_base.bars import false_opens, on_any, require_real_opens
from strategies._inputs import BPS, Floats, Mask

from ._terms import Rates, Terms
from ._years import years_between


class Pricing(NamedTuple):
    """What one unit earns and pays, as fractions. An array has a value for each day but the last.

    Attributes
    ----------
    moves : ndarray
        What a position taken on day t earns by the close of t+1.
    nights : ndarray
        What it earns after that close, until the open that ends it. Empty but for "next_open".
    cash, borrow, margin : ndarray
        The :class:`Rates`.
    """

    moves: Floats
    nights: Floats
    cash: Floats
    borrow: Floats
    margin: Floats
    cost: float
    delay: int
    round_trip: bool

    @classmethod
    def of(
        cls, prices: pd.DataFrame, terms: Terms, first: int = 0, periods: float | None = None
    ) -> Self:
        """For checked ``prices`` from row ``first`` on. Opens that are not real are refused."""
        if terms.fill != "close":
            require_real_opens(prices, terms.fill, first)
        return cls._trusting(prices, terms, first, periods)

    @classmethod
    def where_real(
        cls, prices: pd.DataFrame, terms: Terms, first: int = 0, periods: float | None = None
    ) -> tuple[Self, Mask]:
        """With the days on which a decision meets only real opens, in place of a refusal."""
        real = np.ones(len(prices), dtype=bool)
        if terms.fill != "close":
            false = on_any(false_opens(prices), len(prices))
            if false.all():
                require_real_opens(prices, terms.fill)
            for ahead in range(1, 3 if terms.fill == "next_open" else 2):
                later = false[terms.delay + ahead :]
                real[: len(later)] &= ~later
        return cls._trusting(prices, terms, first, periods), real

    @classmethod
    def _trusting(
        cls, prices: pd.DataFrame, terms: Terms, first: int, periods: float | None
    ) -> Self:
        opens = close = prices["close"].to_numpy()[first:]
        if terms.fill != "close":
            given = prices["open"].to_numpy(dtype=np.float64, na_value=np.nan)[first:]
            opens = np.where(given > 0, given, close)
        rates = terms.rates(prices.index[first:-1], years_between(prices.index, periods)[first:])
        return cls.from_arrays(*fill_moves(opens, close, terms.fill), rates, terms)

    @classmethod
    def from_arrays(cls, moves: Floats, nights: Floats, rates: Rates, terms: Terms) -> Self:
        """Each rate has a value for each move, or one for all."""
        return cls(
            frozen(moves),
            frozen(nights),
            *Rates(*(frozen(np.broadcast_to(rate, len(moves))) for rate in rates)),
            cost=terms.cost_bps / BPS,
            delay=min(terms.delay, len(moves)),
            round_trip=terms.round_trip,
        )

    @property
    def wait(self) -> int:
        """The closes that pass before a decision's outcome is known."""
        return self.delay + (2 if len(self.nights) else 1)

    @property
    def outcomes(self) -> Floats:
        """What each day's position earns from its fill to its end, where that is known."""
        return self.moves[:-1] + self.nights[:-1] if len(self.nights) else self.moves

    @property
    def excess(self) -> Floats:
        """The ``outcomes`` over cash, and the last day's as far as its close."""
        excess = self.moves - self.cash
        excess[: len(self.nights)] += self.nights
        return excess

    def without_fees(self) -> Self:
        """As if shorts and leverage paid nothing beyond the cash rate."""
        free = frozen(np.zeros(len(self.moves)))
        return self._replace(borrow=free, margin=free)

    def held(self, positions: Floats) -> Floats:
        """The position on each day, after the delay."""
        return np.append(np.zeros(self.delay), positions[: len(self.moves) - self.delay])


def fill_prices(opens: Floats, close: Floats, fill: str) -> tuple[Floats, Floats]:
    """The prices at which each day's position is taken, and valued or ended on the next day."""
    start = close[:-1] if fill in ("close", "overnight") else opens[1:]
    return start, opens[1:] if fill == "overnight" else close[1:]


def fill_moves(opens: Floats, close: Floats, fill: str) -> tuple[Floats, Floats]:
    """The ``moves`` and ``nights`` of a :class:`Pricing`."""
    start, end = fill_prices(opens, close, fill)
    moves = end / start - 1
    if fill != "next_open":
        return moves, moves[:0]
    nights = np.zeros_like(moves)
    nights[:-1] = (opens[2:] - close[1:-1]) / opens[1:-1]
    return moves, nights


def frozen(values: Floats) -> Floats:
    """A contiguous read-only view: pandas gives both kinds, and numba would compile for each."""
    return read_only(np.ascontiguousarray(values, dtype=np.float64))


def read_only(values: Floats) -> Floats:
    """:func:`frozen` for a table so large that a copy would take longer than trading it."""
    view = values.view()
    view.flags.writeable = False
    return view
