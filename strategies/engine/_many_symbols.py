"""The engine for several symbols: orders become holdings that drift, and one record of results."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from _regimes_base.kernels import kernel
from strategies._inputs import Floats

from ._one_symbol import DailyRecord
from ._quotes import EARLY, SHUT, UNLISTED, Quotes

_DAYS_AHEAD = 48


class WeightOrders(NamedTuple):
    """Weights to trade to, and when."""

    weights: Floats  # a row for each order, a column for each symbol
    rows: NDArray[np.intp]  # for each close, the order decided at it, or -1
    band: float  # an order is dropped if every weight is within this of it


class PortfolioRecord(NamedTuple):
    """A portfolio's record. Its tables have a column for each symbol, and are empty if not kept.

    Attributes
    ----------
    whole : ndarray
        What each day's holdings made from their fill to the next, after costs.
    interest : ndarray
        The part of each return that cash earned, or leverage paid.
    rows : ndarray
        Those of the :class:`WeightOrders`, without the orders that the band dropped.
    weights, trades : ndarray
        For each close: the weights held after its fill, and bought at it.
    earned : ndarray
        Each symbol's part of each return, after its own costs and borrowing.
    pending : ndarray
        Each symbol's order that still waits for its market after the last close, or NaN.
    """

    quotes: Quotes
    daily: DailyRecord
    whole: Floats
    interest: Floats
    rows: NDArray[np.intp]
    weights: Floats
    trades: Floats
    earned: Floats
    pending: Floats

    @classmethod
    def of(cls, orders: WeightOrders, quotes: Quotes, *, tables: bool) -> Self:
        """The record of ``orders``."""
        n_days, n_symbols = quotes.starts.shape
        daily, rows = np.zeros((5, n_days)), orders.rows.copy()
        weights, trades, earned = kept = np.zeros((3, (n_days + 1) * tables, n_symbols))
        pending = np.full(n_symbols, np.nan)
        _hold(orders._replace(rows=rows), quotes, daily, kept, pending)
        net, exposure, traded, whole, interest = daily
        earned = earned[:-1]
        if (net <= -1).any():
            last = int((net <= -1).argmax())
            if tables:  # nobody loses more than everything
                lost = -(earned[last].sum() + interest[last])
                earned[last] /= lost
                interest[last] /= lost
            net[last] = -1.0
        record = DailyRecord(net, quotes.cash, exposure, traded)
        return cls(quotes, record, whole, interest, rows, weights, trades, earned, pending)

    @property
    def judged(self) -> slice:
        """The fills whose outcome is known, from that of the first order until any ruin."""
        start = int(np.argmax(self.rows >= 0)) + self.quotes.delay
        stop = len(self.whole) - self.quotes.open_to_open
        if (ruin := self.daily.net <= -1).any():
            stop = min(stop, int(ruin.argmax()) + 1)
        return slice(start, max(start, stop))

    @property
    def decided(self) -> slice:
        """The closes at which the ``judged`` fills were ordered."""
        return slice(self.judged.start - self.quotes.delay, self.judged.stop - self.quotes.delay)

    @property
    def results(self) -> Floats:
        """What the holdings of each ``judged`` fill made over cash, after costs."""
        return (self.whole - self.quotes.cash)[self.judged]


@kernel
def _hold(
    orders: WeightOrders, quotes: Quotes, daily: Floats, kept: Floats, pending: Floats
) -> None:
    """Fill the last three. A day is counted as for one market, summed over the symbols.

    The rows of ``daily`` are net, exposure, traded, whole and interest; the tables of ``kept`` are
    weights, trades and earned. Costs are paid out of the whole account in proportion, so they move
    no weight.
    """
    starts, _, states, cash, borrow, margin, cost, delay, _, _ = quotes
    (n_days, n_symbols), rows = starts.shape, orders.rows
    held, trades, values = np.zeros(n_symbols), np.zeros(n_symbols), np.zeros(n_symbols)
    ahead = np.zeros((3, _DAYS_AHEAD, n_symbols))
    growth = basis = by_the_close = night = 1.0
    moves, latest = ahead[0, 0], -1  # the day of the last order that the band let through
    for day in range(n_days + 1):
        if orders.band > 0 and rows[day] >= 0:
            if _has_left_band(orders, states[day], held, moves, by_the_close, day, latest, delay):
                latest = day
            else:
                rows[day] = -1
        step = day % _DAYS_AHEAD
        if step == 0:
            _read_ahead(orders, quotes, day, ahead)
        moves, nights, targets = ahead[0, step], ahead[1, step], ahead[2, step]
        ordered = day >= delay and rows[day - delay] >= 0
        _fill(quotes, states[day], ordered, targets, pending, values, growth, basis, held, trades)
        gain, overnight, invested, exposure, traded = _totals(held, trades, moves, nights, values)
        if kept.shape[1]:
            for symbol in range(n_symbols):
                kept[0, day, symbol], kept[1, day, symbol] = held[symbol], trades[symbol]
        if day == n_days:
            return
        interest = (1.0 - invested) * cash[day] - margin[day] * max(invested - 1.0, 0.0)
        by_the_close = 1.0 + gain + interest - borrow[day] * (exposure - invested) / 2
        growth, after_costs = by_the_close + overnight, by_the_close - cost * traded
        # As for one symbol, an account that is wholly short is the mirror of one wholly long.
        basis = 1.0 - gain - overnight if exposure == -invested == 1.0 else growth
        daily[0, day], daily[1, day], daily[2, day] = night * after_costs - 1.0, exposure, traded
        daily[3, day], daily[4, day] = after_costs + overnight - 1.0, night * interest
        if kept.shape[1]:
            for symbol in range(n_symbols):
                fees = cost * abs(trades[symbol]) + borrow[day] * max(-held[symbol], 0.0)
                kept[2, day, symbol] += night * (held[symbol] * moves[symbol] - fees)
                if after_costs > 0:
                    kept[2, day + 1, symbol] = held[symbol] * nights[symbol] / after_costs
        if after_costs <= 0:
            return
        night = 1.0 + overnight / after_costs
        if night <= 0:
            daily[0, day + 1] = -1.0
            return


@kernel
def _read_ahead(orders: WeightOrders, quotes: Quotes, first: int, ahead: Floats) -> None:
    """Some days' moves, nights and targets, by rows: pandas keeps a table by columns."""
    starts, ends, delay = quotes.starts, quotes.ends, quotes.delay
    weights, rows = orders.weights, orders.rows
    n_days, n_symbols = starts.shape
    n_steps, n_fills = min(_DAYS_AHEAD, n_days - first), min(_DAYS_AHEAD, n_days + 1 - first)
    for symbol in range(n_symbols):
        for step in range(n_steps):
            day = np.uint64(first + step)  # unsigned, to spare the test for negative indices
            ahead[0, step, symbol] = ends[day, symbol] / starts[day, symbol] - 1.0
        if not (quotes.at_the_close or quotes.round_trip):
            for step in range(n_steps):
                end = ends[first + step, symbol]
                reopens = starts[first + step + 1, symbol] if first + step + 1 < n_days else end
                ahead[1, step, symbol] = (reopens - end) / starts[first + step, symbol]
    for step in range(max(delay - first, 0), n_fills):
        row = rows[first + step - delay]
        for symbol in range(n_symbols if row >= 0 else 0):
            ahead[2, step, symbol] = weights[row, symbol]


@kernel
def _fill(
    quotes: Quotes,
    states: NDArray[np.int8],
    ordered: bool,
    targets: Floats,
    pending: Floats,
    values: Floats,
    growth: float,
    basis: float,
    held: Floats,
    trades: Floats,
) -> None:
    """One day's ``held`` and ``trades``; what cannot be filled stays ``pending``, or is NaN.

    Trades count from the ``values`` over their ``basis``. The loops have no branches and few
    arrays, so that they vectorise.
    """
    round_trip, per_growth, per_basis = quotes.round_trip, 1.0 / growth, 1.0 / basis
    too_new = ordered and quotes.at_the_close and quotes.delay == 0
    by_day = round_trip and not quotes.at_the_close
    n_shut = 0
    for symbol in range(len(held)):
        state, older, newer = states[symbol], pending[symbol], targets[symbol]
        newest, waits = newer if ordered else older, too_new & (state == EARLY)
        # An early symbol's order is sized on the last equity that it could know.
        target = (older if waits else newest) * (per_growth if state == EARLY else 1.0)
        held[symbol] = target if state < SHUT else np.nan
        done = (state == UNLISTED) | ((state < SHUT) & (not round_trip) & (not waits))
        pending[symbol] = np.nan if done else newest
        n_shut += state == SHUT
    if n_shut and not round_trip:
        _wait_for_sales(states, pending, values, per_growth, held)
    for symbol in range(len(held)):
        target, drifted = held[symbol], values[symbol] * per_growth
        drifted = 0.0 if by_day | (states[symbol] == UNLISTED) else drifted
        trade = 2.0 * target if round_trip else target - values[symbol] * per_basis
        fills = not np.isnan(target)
        held[symbol], trades[symbol] = target if fills else drifted, trade if fills else 0.0


@kernel
def _wait_for_sales(
    states: NDArray[np.int8], pending: Floats, values: Floats, per_growth: float, fills: Floats
) -> None:
    """Put off as much of the purchases in ``fills`` as needs the money of a sale that is held up.

    That is what would take the exposure beyond both the equity and what was ordered.
    """
    ordered = unsold = bought = 0.0
    for symbol in range(len(fills)):
        size = abs(values[symbol]) * per_growth * (states[symbol] != UNLISTED)
        if not np.isnan(fills[symbol]):
            ordered += abs(fills[symbol])
            bought += max(abs(fills[symbol]) - size, 0.0)
        elif states[symbol] == SHUT and abs(pending[symbol]) < size:
            ordered += abs(pending[symbol])
            unsold += size - abs(pending[symbol])
        else:
            ordered += size
    lacking = min(unsold - max(1.0 - ordered, 0.0), bought)
    for symbol in range(len(fills) if lacking > 1e-12 else 0):
        target = fills[symbol]
        more = abs(target) - abs(values[symbol]) * per_growth
        if more > 0.0:
            fills[symbol] -= np.sign(target) * more * lacking / bought
            if np.isnan(pending[symbol]):
                pending[symbol] = target


@kernel(fastmath={"reassoc"})
def _totals(
    held: Floats, trades: Floats, moves: Floats, nights: Floats, values: Floats
) -> tuple[float, float, float, float, float]:
    """A day's sums over the symbols. What each holding is worth next goes to ``values``."""
    gain = overnight = invested = exposure = traded = 0.0
    for symbol in range(len(held)):
        weight = held[symbol]
        values[symbol] = weight * (1.0 + moves[symbol] + nights[symbol])
        gain += weight * moves[symbol]
        overnight += weight * nights[symbol]
        invested += weight
        exposure += abs(weight)
        traded += abs(trades[symbol])
    return gain, overnight, invested, exposure, traded


@kernel
def _has_left_band(
    orders: WeightOrders,
    states: NDArray[np.int8],
    held: Floats,
    moves: Floats,
    equity: float,
    day: int,
    latest: int,
    delay: int,
) -> bool:
    """Whether a weight at this close is too far from its target, or on another side of zero."""
    if latest < 0:
        return True
    for symbol in range(len(held)):
        target = orders.weights[orders.rows[day], symbol]
        weight = held[symbol] * (1.0 + moves[symbol]) / equity
        if day <= latest + delay or (day == latest + delay + 1 and states[symbol] == EARLY):
            weight = orders.weights[orders.rows[latest], symbol]  # that order is on its way
        far = abs(target - weight) > orders.band or np.sign(target) != np.sign(weight)
        if far and states[symbol] < SHUT:
            return True
    return False
