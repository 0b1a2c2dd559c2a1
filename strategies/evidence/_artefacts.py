"""Ways in which the prices themselves make a profit that nobody could have had."""

import math

import numpy as np
import pandas as pd

from _regimes_base.bars import column, false_opens, false_ranges, on_any
from _regimes_base.currencies import converted_from
from _regimes_base.inference import newey_west
from _regimes_base.kernels import kernel
from _regimes_base.series import day_name, is_slower_than_daily, periods_per_year
from strategies._inputs import Floats
from strategies.engine import Bets

from ._verdict import FEWEST_DAYS

CLEAR = 1.96  # standard errors
_MOST_UNCHANGED = 0.2  # of the closes; a liquid stock has a few in a hundred
_FILLED_RUN, _MOST_FILLED = 10, 0.02
# Averaging a random walk gives its changes an autocorrelation of 0.25 (Working 1960).
_AVERAGED = 0.25 / 2
# Half of a year's closes lie this near their median at a volatility of about 2%. The calmest
# floating currencies have twice that.
_PEGGED = 0.005
# An error in a close is gone by the next open. A true edge goes on through the day: about a third
# has paid by the open, and two thirds by the middle of the range. These lie halfway.
_EXITS = "the next open", "the middle of the next bar's range"
_MOST_BY = 2 / 3, 5 / 6
# Only a trade meets a close's error. What is merely held may well earn its return overnight.
_LEAST_BY_TRADES = 1 / 3
_BEFORE, _AFTER = 32, 31  # a day's variance is that of the quarter around it


def of_closes(prices: pd.DataFrame, bets: Bets) -> str:
    """The doubt about ``bets`` that the closes alone give; "" if none."""
    return _of_peg(prices, bets) or _of_stale_closes(prices, bets.days)


def _of_peg(prices: pd.DataFrame, bets: Bets) -> str:
    logs = np.log(prices["close"].to_numpy())
    year = min(max(round(periods_per_year(prices.index)), 12), len(logs))
    years = np.sort(logs[: len(logs) // year * year].reshape(-1, year))
    is_pegged = years[:, 3 * year // 4] - years[:, year // 4] < 2 * _PEGGED
    on_peg, gross = is_pegged[np.minimum(bets.days // year, len(years) - 1)], bets.gross
    if on_peg.mean() > 0.5 or 0 < gross.sum() / 2 < gross[on_peg].sum():
        return (
            "The price stays in a narrow band, as a pegged one or a cash fund's does, so its moves "
            "are mostly errors in the quotes."
        )
    return ""


def _of_stale_closes(prices: pd.DataFrame, days: np.ndarray) -> str:
    moves = np.diff(np.log(prices["close"].to_numpy()))
    unchanged = moves == 0
    changes = np.flatnonzero(np.r_[True, ~unchanged, True])
    runs = np.diff(changes) - 1
    if runs[-1] >= _FILLED_RUN:
        return (
            f"The close has not changed since {day_name(prices.index[-1 - runs[-1]])}, as when a "
            "delisted stock is filled forward."
        )
    filled = np.repeat(runs >= _FILLED_RUN, runs + 1)[1:] & unchanged
    if (share := filled[days].mean()) > _MOST_FILLED:
        return f"{share:.0%} of the closes lie in long unchanged runs, as if filled forward."
    if (share := unchanged[days].mean()) > _MOST_UNCHANGED:
        return (
            f"{share:.0%} of the closes are unchanged, so ticks or stale quotes can explain the "
            "result."
        )
    return _of_linked_moves(prices, moves)


def _of_linked_moves(prices: pd.DataFrame, moves: Floats) -> str:
    """Closes that are no price of one moment make each move foretell the next."""
    if not (converted_from(prices) or is_slower_than_daily(prices.index)):
        return ""
    centred = moves - moves.mean()
    lagged = newey_west(centred[1:] * centred[:-1] / centred.var())
    if converted_from(prices) and abs(lagged.t) > CLEAR:
        return (
            "The closes are converted at an exchange rate that is some hours old, which makes each "
            "move foretell the next. Test the rule in the market's own currency."
        )
    if lagged.value > _AVERAGED and lagged.t > CLEAR:
        return (
            f"Moves follow each other (autocorrelation {lagged.value:.2f}) as those of averages "
            "over each period do, and an average cannot be traded."
        )
    return ""


def leanings(prices: pd.DataFrame, bets: Bets) -> Floats:
    """Two rows: how far each bet leans against its day's move, over the variance; that variance."""
    logs = np.log(prices["close"].to_numpy())
    moves = logs[1:] - logs[:-1]
    squares, found = np.zeros(len(logs) + 1), np.empty((2, len(bets.days)))
    _lean(moves - moves.mean(), bets.days, bets.position, squares, *found)
    return found


@kernel
def _lean(
    moves: Floats,
    days: np.ndarray,
    positions: Floats,
    squares: Floats,
    leaning: Floats,
    variance: Floats,
) -> None:
    """``moves[t - 1]`` ends on day t, and ``squares[t]`` sums those of the days before t."""
    for t in range(len(moves)):
        squares[t + 2] = squares[t + 1] + moves[t] * moves[t]
    for bet in range(len(days)):
        day = days[bet]
        start, stop = max(day - _BEFORE, 0), min(day + _AFTER, len(moves) + 1)
        variance[bet] = max((squares[stop] - squares[start]) / (stop - start), 1e-20)
        leaning[bet] = -positions[bet] * moves[day - 1] / variance[bet] if day else 0.0


def explaining_spread(gross: Floats, leaning: Floats, variance: Floats) -> float:
    """The bid-ask spread whose bounce would give bets with these :func:`leanings` their result.

    A close is off the true price by half the spread s, so a day's move r holds an error of
    ``r s^2 / 4 v`` on average, where v is the variance of the days around it. The next day takes
    that back (Roll 1984). NaN unless the rule wins by leaning against the day's move.
    """
    # Bounce cannot make more than all of the moves' variance.
    if not (leaning.mean() > 0 and 0 < gross.mean() / leaning.mean() <= variance.mean()):
        return math.nan
    return 2 * math.sqrt(gross.mean() / leaning.mean())


def early_exits(prices: pd.DataFrame, bets: Bets, round_trip: bool) -> Floats:
    """What each bet had made by the next open, and by the middle of the next bar's range.

    Each of those two has four rows, which are zero unless that price is real: a one; the bet's
    result by then; that of the trade which placed it; and the bet's result by the next close.
    """
    found = np.zeros((len(_EXITS), 4, len(bets.days)))
    close, days, held = prices["close"].to_numpy(), bets.days, bets.position
    carried = np.r_[0.0, held[:-1] * (np.diff(days) == 1)]
    bought = held if round_trip else held - carried
    points = []
    if "open" in prices:
        points.append((found[0], column(prices, "open"), false_opens(prices)))
    if "high" in prices:
        middle = (column(prices, "high") + column(prices, "low")) / 2
        points.append((found[1], middle, false_ranges(prices)))
    start = close[days]
    whole = held * (close[days + 1] / start - 1)
    for rows, exits, faults in points:
        is_real = ~on_any(faults, len(prices))[days + 1]
        move = np.where(is_real, exits[days + 1] / start - 1, 0.0)
        rows[:] = is_real, held * move, bought * move, whole * is_real
    return found


def has_real_exits(exits: Floats) -> bool:
    """Whether enough of the :func:`early_exits` are real to tell an edge from a close's error."""
    return bool(np.count_nonzero(exits[:, 0], axis=1).max() >= FEWEST_DAYS)


def of_early_exits(exits: Floats, most: tuple[float, float] = _MOST_BY) -> str:
    """The doubt if one of the :func:`early_exits` clearly pays, over the ``most`` of the result."""
    for point, share, rows in zip(_EXITS, most, exits, strict=True):
        by_then, by_trades, whole = rows[1:, rows[0] > 0]
        if len(whole) < FEWEST_DAYS:
            continue
        early = newey_west(by_then)
        is_early = early.t > CLEAR and early.value > share * whole.mean()
        if is_early and by_trades.mean() > _LEAST_BY_TRADES * early.value:
            return (
                f"It is earned between the close and {point}, as it would be from stale closes "
                "or the bounce of a bid-ask spread."
            )
    return ""
