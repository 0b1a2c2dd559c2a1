"""The engine for one symbol: positions become a record of daily results."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from _regimes_base.kernels import kernel
from _regimes_base.threads import chunks, run_threads
from strategies._inputs import Floats

from ._metrics import Sums
from ._pricing import Pricing, frozen

_Totals: TypeAlias = tuple[float, float, float, float, float, int, int]

_N_SUMS = len(Sums._fields)
_CELLS_A_TASK = 250_000


class DailyRecord(NamedTuple):
    """One rule's record, valued at the closes; each field has a value for each return."""

    net: Floats
    cash: Floats
    held: Floats
    traded: Floats

    @classmethod
    def of(cls, positions: Floats, pricing: Pricing, *, ruin: bool = True) -> Self:
        """The record of trading ``positions``, one for each close.

        Without ``ruin``, trading goes on after a day that loses everything.
        """
        net, held, traded = np.empty((3, len(pricing.moves)))
        _trade(frozen(positions), pricing, ruin, net, held, traded)
        return cls(net, pricing.cash, held, traded)

    def sums(self, days: NDArray[np.integer] | None = None) -> Floats:
        """A row of :class:`Sums` for all the days, or for each path of ``days`` in its order.

        One path is a row of days. Many come as they are drawn: (groups, steps, paths of a group).
        """
        days = np.arange(len(self.net)) if days is None else days
        paths = np.ascontiguousarray(np.atleast_3d(days), dtype=np.uint32)
        sums = np.empty((len(paths), paths.shape[2], _N_SUMS))
        _tally_each(self.net, frozen(self.cash), self.held, self.traded, paths, sums)
        return sums.reshape(-1, _N_SUMS)


def run_rules(
    positions: Floats, pricing: Pricing, n_jobs: int | None, net: Floats | None = None
) -> Floats:
    """The :class:`Sums` of each row of ``positions``; its returns go to ``net`` if given."""
    n_days = len(pricing.moves)
    sums = np.empty((len(positions), _N_SUMS))

    def run(rules: slice) -> None:
        scratch = np.empty((3, n_days))
        kept = scratch[2:] if net is None else net[rules]
        _run_each(frozen(positions[rules]), pricing, True, *scratch[:2], kept, sums[rules])

    run_threads(run, chunks(len(positions), 1 + _CELLS_A_TASK // (n_days + 1)), n_jobs)
    return sums


@kernel
def _trade(
    positions: Floats, pricing: Pricing, ruin: bool, net: Floats, held: Floats, traded: Floats
) -> None:
    """Fill ``net``, ``held`` and ``traded``."""
    moves, nights, cash, borrow, margin, cost, delay, round_trip = pricing
    n_days, delayed = len(moves), held[delay:]
    for day in range(delay):
        held[day] = 0.0
    for day in range(n_days - delay):
        delayed[day] = positions[day]
    for day in range(n_days):
        weight = held[day]
        fees = borrow[day] * max(-weight, 0.0) + margin[day] * max(weight - 1.0, 0.0)
        net[day] = weight * moves[day] + (1.0 - weight) * cash[day] - fees
    if round_trip:
        for day in range(n_days):
            traded[day] = 2.0 * abs(held[day])
    elif n_days:
        traded[0] = abs(held[0])
        for day in range(0 if len(nights) else n_days - 1):
            traded[day + 1] = abs(held[day + 1] - _drifted(held[day], net[day], moves[day], 0.0))
        for day in range(len(nights) - 1):
            drifted = _drifted(held[day], net[day], moves[day], nights[day])
            traded[day + 1] = abs(held[day + 1] - drifted)
    ruined = False  # found afterwards, because a loop that can stop early does not vectorise
    for day in range(n_days):
        net[day] -= cost * traded[day]
        ruined |= net[day] <= -1.0
    # Each day also gets the night that ends the position before; last day first, since it
    # needs what that position had made by its close.
    for day in range(len(nights) - 1, 0, -1):
        night = max(1.0 + held[day - 1] * nights[day - 1] / (1.0 + net[day - 1]), 0.0)
        net[day] = night * (1.0 + net[day]) - 1.0
        ruined |= net[day] <= -1.0
    if ruin and ruined:
        last = 0
        while not net[last] <= -1.0:
            last += 1
        net[last] = -1.0
        for day in range(last + 1, n_days):
            net[day] = held[day] = traded[day] = 0.0


@kernel(inline="always")
def _drifted(weight: float, gain: float, move: float, night: float) -> float:
    """What a weight has become by the next fill, from which the next trade is counted.

    A whole short counts as the mirror of a whole long, which needs no trade to stay whole.
    """
    growth = 1.0 + gain + weight * night
    drifted = weight * (1.0 + move + night) / growth if growth > 0.0 else 0.0
    return weight if weight == -1.0 else drifted


@kernel(inline="always")
def _added(totals: _Totals, net: float, cash: float, held: float, traded: float) -> _Totals:
    """One more day in those of the :class:`Sums` that do not depend on the days' order."""
    total, squares, shortfall, turnover, exposure, invested, won = totals
    excess = net - cash
    return (
        total + excess,
        squares + excess * excess,
        shortfall + excess * min(excess, 0.0),
        turnover + traded,
        exposure + abs(held),
        invested + (held != 0.0),
        won + ((held != 0.0) & (net > 0.0)),
    )


@kernel(fastmath={"reassoc"})
def _tally(
    net: Floats,
    cash: Floats,
    held: Floats,
    traded: Floats,
    days: NDArray[np.uint32] | None,
    out: Floats,
) -> None:
    """Write the :class:`Sums` of those ``days``, or of all, to ``out``."""
    n_days = len(net) if days is None else len(days)
    growth = of_peak = trough = 1.0
    under_water = longest = 0
    totals = 0.0, 0.0, 0.0, 0.0, 0.0, 0, 0
    for step in range(n_days):
        day = step if days is None else days[step]
        growth, of_peak = growth * (1.0 + net[day]), min(of_peak * (1.0 + net[day]), 1.0)
        trough = min(trough, of_peak)
        under_water = (under_water + 1) * (of_peak < 1.0 - 1e-12)
        longest = max(longest, under_water)
        if days is not None:
            totals = _added(totals, net[day], cash[day], held[day], traded[day])
    if days is None:  # days in a row vectorise, in a loop of their own
        for day in range(n_days):
            totals = _added(totals, net[day], cash[day], held[day], traded[day])
    out[0], out[1], out[2], out[3] = n_days, growth, trough, longest
    out[4], out[5], out[6], out[7], out[8], out[9], out[10] = totals


@kernel
def _tally_each(
    net: Floats,
    cash: Floats,
    held: Floats,
    traded: Floats,
    days: NDArray[np.uint32],
    sums: Floats,
) -> None:
    for group in range(len(days)):
        for path in range(days.shape[2]):
            _tally(net, cash, held, traded, days[group, :, path], sums[group, path])


@kernel
def _run_each(
    positions: Floats,
    pricing: Pricing,
    ruin: bool,
    held: Floats,
    traded: Floats,
    net: Floats,
    sums: Floats,
) -> None:
    for rule in range(len(positions)):
        own = net[rule % len(net)]  # one row serves them all where only the sums are wanted
        _trade(positions[rule], pricing, ruin, own, held, traded)
        _tally(own, pricing.cash, held, traded, None, sums[rule])
