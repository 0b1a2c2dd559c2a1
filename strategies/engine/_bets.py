"""A record read by decision: each day's position with its own outcome, as a test needs them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from strategies._inputs import Floats, Mask

from ._one_symbol import DailyRecord
from ._pricing import Pricing, frozen


class Bets(NamedTuple):
    """A rule's decisions on selected days. Results are fractions, over what cash would earn."""

    days: NDArray[np.intp]  # where each decision stands among the closes
    position: Floats
    outcome: Floats  # what one unit earned while that position was held
    traded: Floats
    net: Floats

    @classmethod
    def placed(cls, positions: Floats, where: Mask, pricing: Pricing) -> Self:
        """The bets of the days in ``where`` whose outcome is known; flat on other days."""
        known = pricing.outcomes
        n_bets, delay = max(len(known) - pricing.delay, 0), pricing.delay
        # One more day, in which nothing moves, holds the cost of leaving the last position.
        moves, cash, borrow, margin = (
            frozen(np.append(each[: len(known)], 0.0))
            for each in (known, pricing.cash, pricing.borrow, pricing.margin)
        )
        whole_holds = pricing._replace(
            moves=moves, nights=moves[:0], cash=cash, borrow=borrow, margin=margin
        )
        record = DailyRecord.of(positions * where, whole_holds, ruin=False)
        net, traded = (record.net - cash)[delay:], record.traded[delay:]
        days = np.flatnonzero(where[:n_bets])
        leaving = ~where[days + 1]  # that is charged to the last day inside
        return cls(
            days,
            record.held[delay:][days],
            (moves - cash)[delay:][days],
            traded[days] + leaving * traded[days + 1],
            net[days] + leaving * net[days + 1],
        )

    @property
    def gross(self) -> Floats:
        """Each bet's result before costs and borrowing."""
        return self.position * self.outcome
