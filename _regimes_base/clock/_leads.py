"""What prices show of closing times that nobody has given."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_LOOK_EVERY = 126  # bars
_FIRST_LOOKS = 4  # whose evidence holds from the start
_FALSE_ALARMS = 1e-6  # at each look, over all the pairs
_FALSE_ALARMS_ABROAD = 0.01  # between markets that are known to be on different exchanges
_LEAST_SHARE = 0.07  # of the correlation on the same day; at home, slow traders explain less
_OVERLAP = 3.0  # the t statistic of two moves on the same day, at which they share their news


class Lead(NamedTuple):
    """The column that another follows, and the row from which that is taken as known."""

    leader: int
    since: int
    clear_at: int  # the first row whose earlier ones showed a lead, for what must never look ahead


def leads(
    moves: np.ndarray,
    leaders: np.ndarray,
    pairs: np.ndarray,
    abroad: np.ndarray | bool,
    must_overlap: np.ndarray | bool = False,
    suspected: bool = False,
) -> dict[int, Lead]:
    """The columns of ``moves`` that close before one of the columns ``leaders``.

    A market that closes first takes in the rest of the day's news on the next. So its move follows
    the other's of the day before, and not the other way round (Lo and MacKinlay 1990).

    What a pair's first two years show holds from its start. After them a lead holds from the day
    on which it became clear, so that later prices change no earlier figure.

    Parameters
    ----------
    pairs, abroad
        With a row for each column and a column for each leader: whether to test the two, and
        whether they keep other holidays, so that less evidence will do.
    must_overlap
        For each leader, whether the two must also clearly move together on the same day.
    suspected
        Look once, at all the rows, for a lead that is likely. It holds from the start, so it is
        for a doubt and never for a trade.
    """
    if not pairs.any() or len(moves) < 2:
        return {}
    usual, lower = (
        -NormalDist().inv_cdf(rate / pairs.sum()) for rate in (_FALSE_ALARMS, _FALSE_ALARMS_ABROAD)
    )
    clear = np.where(abroad | suspected, lower, usual)
    n_looks = -(-(len(moves) - 1) // _LOOK_EVERY)
    signed = np.zeros((n_looks * _LOOK_EVERY + 1, moves.shape[1]), np.float32)
    np.copyto(signed[: len(moves)], moves, "same_kind", np.isfinite(moves))
    sizes = np.abs(signed)
    roots = np.copysign(np.sqrt(sizes), signed)  # so that a few crashes do not drown the rest
    today, before = slice(1, None), slice(None, -1)

    def sums(table: np.ndarray, own: slice, other: slice) -> np.ndarray:
        by_look = (rows.reshape(n_looks, _LOOK_EVERY, -1) for rows in (table[own], table[other]))
        return (next(by_look).transpose(0, 2, 1) @ next(by_look)[:, :, leaders]).cumsum(axis=0)

    lagged, same_day = sums(roots, today, before), sums(roots, today, today)
    noise = np.sqrt(sums(sizes, today, before)) + 1e-30
    # The VIX falls as shares rise. A lead has the sign of all the news that the two share.
    sign = np.sign(same_day + lagged)
    one_way = sign * lagged - np.maximum(sign * sums(roots, before, today), 0.0)
    # Where two markets move closely together, the noise of the two directions largely cancels.
    runs = roots * np.roll(roots, 1, axis=0)
    apart = noise**2 + sums(sizes, before, today) - 2 * sums(runs, today, today)
    is_lead = pairs & (one_way > clear * np.minimum(noise, np.sqrt(np.abs(apart)) + 1e-30))
    is_lead &= abroad | (one_way > _LEAST_SHARE * np.abs(same_day))
    # The changes of a signal that foretells a move go against that move on its own day.
    is_lead &= sign * same_day > np.where(must_overlap, _OVERLAP * noise, -np.abs(lagged) / 3)
    is_new = (noise > 1e-20).cumsum(axis=0) <= _FIRST_LOOKS
    if suspected:
        is_lead[:-1] = False
    elif (len(moves) - 1) % _LOOK_EVERY:  # an unfinished look may yet be taken back
        is_lead[-1] &= is_new[-1]

    starts = (sizes > 0).argmax(axis=0)
    found = {}
    for column in np.flatnonzero(is_lead.any(axis=(0, 2))).tolist():
        looks, places = np.nonzero(is_lead[:, column])
        seen = (looks + 1) * _LOOK_EVERY + 1
        since = np.where(is_new[looks, column, places], starts[leaders[places]] - 1, seen)
        first = int(since.argmin())
        from_the_start = suspected or since[first] <= starts[column] + 1
        found[column] = Lead(
            int(leaders[places[first]]), 0 if from_the_start else int(since[first]), int(seen.min())
        )
    return found


def follows_since(close: np.ndarray, values: np.ndarray, abroad: bool) -> int | None:
    """The row from which the closes are seen to follow ``values`` of the same dates, if ever.

    The news may be in the values' changes, as in a price's, or in the values themselves, as in a
    return's. A signal that foretells the next move has no news of the same day, and is no lead.
    """
    levels = np.column_stack([close, values])
    with np.errstate(all="ignore"):
        changes = np.diff(levels, axis=0, prepend=np.nan)
        changes[1:] /= np.abs(levels[1:]) + np.abs(levels[:-1])
        surprises = values - np.nancumsum(values) / np.isfinite(values).cumsum()
    pairs = np.array([[True, True], [False, False], [False, False]])
    moves, overlaps = np.column_stack([changes, surprises]), np.array([False, True])
    lead = leads(moves, np.array([1, 2]), pairs, abroad, overlaps).get(0)
    return None if lead is None else lead.since
