"""An order is the target less what is held."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from regimes.report.sentences import _orders as worded
from regimes.report.sentences._news import news
from regimes.report.sentences._positions import is_same
from regimes.research._changes import Event

from ._held import ROUND_TRIPS, HeldPosition
from ._targets import Target

# Of a portfolio's weight: what costs and the rounding of interest explain, and what a fill at
# another price than the backtest's does.
_ROUNDING, _SLIPPAGE = 1e-3, 0.1


class Order(NamedTuple):
    """A trade from ``held`` to ``target``, each a fraction of equity.

    Attributes
    ----------
    amends
        The number of the order that was given before it for the same symbol and bar.
    shares, price, amount
        With a broker's file: the shares to buy, or to sell if negative, and what they come to.
    """

    number: int
    symbol: str
    as_of: str
    trade: float
    fill: str
    held: float
    target: float
    waits: bool = False
    amends: int | None = None
    shares: float | None = None
    price: float | None = None
    amount: float | None = None

    @property
    def event(self) -> Event:
        """The change of position that it makes."""
        return Event(self.symbol, "position", self.held, self.target, "", self.as_of)

    def text(self, currency: str | None) -> str:
        """As a sentence. ``currency`` is that of its ``amount``."""
        return worded.order(self._asdict(), currency)

    def news(self, currency: str | None) -> str:
        """What an alert says of it."""
        return f"{news(self.event)} {self.text(currency)}"


class OrderWriter:
    """Numbers the orders of one run, and moves each position on by them."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self.orders: list[Order] = []

    def follow(self, position: HeldPosition, target: Target) -> HeldPosition:
        """Order what takes ``position`` to its ``target``."""
        position = self._in_the_same_way(position, target)
        if is_same(position.weight, target.weight):
            return position
        return self.order(position, target.weight, waits=target.waits)

    def follow_portfolio(
        self, position: HeldPosition, target: Target, is_routine: bool
    ) -> HeldPosition:
        """As `follow`, for a weight that drifts, and so is never quite the backtest's.

        On an evening that ``is_routine``, with the same settings and past prices as the last, a
        small difference is left until the backtest next trades.
        """
        is_new_bar, was_told = position.as_of != target.as_of, position.as_of >= target.last_traded
        if is_new_bar and _is_near(position.weight, target.held, _ROUNDING):
            position = position._replace(weight=target.held)
        room = _SLIPPAGE if is_routine and was_told else _ROUNDING
        if target.weight == target.held and _is_near(position.weight, target.weight, room):
            return self._in_the_same_way(position, target)
        return self.follow(position, target)

    def close(self, position: HeldPosition, day: str) -> HeldPosition:
        """Order the sale of what is left on ``day`` of a symbol that the strategy has dropped."""
        position = position.on(max(day, position.as_of))
        return self.order(position, 0.0) if position.weight else position

    def order(
        self,
        position: HeldPosition,
        weight: float,
        *,
        waits: bool = False,
        in_shares: tuple[float, float, float] | None = None,
    ) -> HeldPosition:
        """Write one order, and return the position after it. ``in_shares`` is as `Order` ends."""
        number, trade = next(self._numbers), weight - position.weight
        about = position.symbol, position.as_of, trade, position.fill, position.weight, weight
        in_money = in_shares or (None, None, None)
        self.orders.append(Order(number, *about, waits, position.last_order, *in_money))
        return position._replace(
            weight=weight,
            ordered=position.ordered + trade,
            waits=waits,
            last_order=number,
            last_trade=trade,
        )

    def _in_the_same_way(self, position: HeldPosition, target: Target) -> HeldPosition:
        """A round trip is not netted against a position of another fill, which is closed first."""
        position = position.on(target.as_of)._replace(symbol=target.symbol)
        if position.fill != target.fill and (position.is_round_trip or target.fill in ROUND_TRIPS):
            position = self.close(position, target.as_of)
        return position._replace(fill=target.fill)


def _is_near(weight: float, other: float, share: float) -> bool:
    return abs(weight - other) <= share * abs(other)
