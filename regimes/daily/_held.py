"""What someone holds who has followed every order, and how that drifts with prices."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .ledger._markets import PriceArrays

ROUND_TRIPS = ("overnight", "intraday")

_CLOSES_KEPT = 5
_UNCHANGED = 2e-4  # rounding after a dividend moves a close by less


class HeldPosition(NamedTuple):
    """One symbol's part of the account, after the orders of the bar ``as_of``.

    Attributes
    ----------
    weight
        A fraction of equity. Under a round trip's ``fill`` it lasts for that bar alone.
    ordered
        The part of ``weight`` that was ordered on that bar, and so drifts only from its fill.
    waits
        Whether that order fills at the symbol's next close, as Tokyo's does in a world portfolio.
    closes
        The latest closes as they then stood, by their days.
    last_order, last_trade
        The number and size of that bar's latest order.
    filed_shares, ordered_shares, ordered_amount
        What a broker's file last showed, and the orders that it did not show yet, with their costs.
    """

    symbol: str
    as_of: str = ""
    weight: float = 0.0
    fill: str = "close"
    ordered: float = 0.0
    waits: bool = False
    closes: Mapping[str, float] = {}
    last_order: int | None = None
    last_trade: float = 0.0
    filed_shares: float | None = None
    ordered_shares: float = 0.0
    ordered_amount: float = 0.0

    def on(self, day: str) -> HeldPosition:
        """As it stands when the bar of ``day`` has closed, before that bar's orders."""
        if day == self.as_of:
            return self
        fresh = self.without_orders()._replace(as_of=day)
        if not self.is_round_trip:
            return fresh
        # A round trip ends with nothing, even of what a broker's file showed before it.
        has_traded = self.ordered_shares or self.last_order
        left = -self.filed_shares if has_traded and self.filed_shares else 0.0
        return fresh._replace(weight=0.0, ordered_shares=left, ordered_amount=0.0)

    def without_orders(self) -> HeldPosition:
        """With no order of its bar that a further one would amend."""
        return self._replace(ordered=0.0, last_order=None, last_trade=0.0)

    def with_shares(self, shares: float, amount: float) -> HeldPosition:
        """With that many more ``shares`` ordered, which take ``amount`` of the cash."""
        return self._replace(
            ordered_shares=round(self.ordered_shares + shares, 6),
            ordered_amount=self.ordered_amount + amount,
        )

    @property
    def is_round_trip(self) -> bool:
        return self.fill in ROUND_TRIPS

    def correction(self, prices: PriceArrays) -> float:
        """The factor by which its last close has been corrected. A split rescales all alike."""
        places = prices.places(list(self.closes))
        if len(places) < 2 or places[-1] < 0:
            return 1.0
        ratios = (prices.close[places] / list(self.closes.values()))[places >= 0]
        factor = float(ratios[-1] / np.median(ratios))
        return 1.0 if math.isclose(factor, 1, rel_tol=_UNCHANGED) else factor

    def value(self, prices: PriceArrays) -> float:
        """At the last of ``prices``, as a fraction of the equity at ``as_of``."""
        last = np.datetime64(max(self.closes, default=self.as_of))
        then = max(int(np.searchsorted(prices.days, last, "right")) - 1, 0)
        carried = (self.weight - self.ordered) * self.correction(prices) / prices.close[then]
        return float((carried + self.ordered / self._fill_price(prices, then)) * prices.close[-1])

    def _fill_price(self, prices: PriceArrays, then: int) -> float:
        if then + 1 < len(prices.close):
            if self.fill == "next_open" and prices.open[then + 1] > 0:
                return prices.open[then + 1]
            if self.waits or prices.days[then] < np.datetime64(self.as_of):
                return prices.close[then + 1]
        return prices.close[then]


def latest_closes(prices: PriceArrays) -> dict[str, float]:
    """What a `HeldPosition` keeps of ``prices``."""
    days, closes = prices.days[-_CLOSES_KEPT:], prices.close[-_CLOSES_KEPT:]
    return dict(zip(days.astype(str).tolist(), closes.tolist(), strict=True))


def drifted(
    positions: Mapping[int, HeldPosition], prices: Mapping[int, PriceArrays], interest: float
) -> dict[int, HeldPosition]:
    """The ``positions`` of one account at the latest prices. One with none keeps its value.

    ``interest`` is what the account has earned since then, as a fraction of equity.
    """
    values = {
        key: each.value(prices[key]) if key in prices and not each.is_round_trip else each.weight
        for key, each in positions.items()
    }
    equity = 1 + interest + sum(values[key] - each.weight for key, each in positions.items())
    if equity <= 0:  # no fraction of it means anything
        return dict(positions)
    return {
        key: each if each.is_round_trip else each._replace(weight=values[key] / equity)
        for key, each in positions.items()
    }
