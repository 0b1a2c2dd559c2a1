"""What prices show of closing times that nobody has given."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_FIRST_LOOK = 504  # bars, whose evidence holds from the start
_LOOK_EVERY = 126
_FALSE_ALARMS = 1e-4  # at each look, over all the pairs
_FALSE_ALARMS_ABROAD = 0.01  # between markets that are known to be on different exchanges
_LEAST_SHARE = 0.1  # of the correlation on the same day; slow traders explain less


class Lead(NamedTuple):
    """The column that another follows, and the row from which that is taken as known."""

    leader: int
    since: int


def leads(
    moves: np.ndarray, pairs: np.ndarray, abroad: np.ndarray | bool = False
) -> dict[int, Lead]:
    """The columns of ``moves`` that close before another, among the ``pairs[follower, leader]``.

    A market that closes first takes in the rest of the day's news on the next. So its move follows
    the other's of the day before, and not the other way round (Lo and MacKinlay 1990). Pairs that
    keep other holidays are ``abroad``, and need less evidence.

    What a pair's first two years show holds from its start. After them a lead holds from the day
    on which it became clear, so that later prices change no earlier figure.
    """
    if not pairs.any():
        return {}
    rates = np.where(abroad, _FALSE_ALARMS_ABROAD, _FALSE_ALARMS)
    clear = np.select(
        [rates == rate for rate in np.unique(rates)],
        [-NormalDist().inv_cdf(rate / pairs.sum()) for rate in np.unique(rates)],
    )
    seen = np.isfinite(moves)
    # Square roots keep a few crashes from drowning the rest.
    sizes = np.where(seen, np.abs(moves), 0.0)
    roots = np.where(seen, np.sign(moves), 0.0) * np.sqrt(sizes)
    starts = seen.argmax(axis=0)
    lagged, lagged_noise, same_day = np.zeros((3, *pairs.shape))
    found: dict[int, Lead] = {}
    for first in range(1, len(moves), _LOOK_EVERY):
        last = min(first + _LOOK_EVERY, len(moves))
        today, before = slice(first, last), slice(first - 1, last - 1)
        lagged += roots[today].T @ roots[before]
        lagged_noise += sizes[today].T @ sizes[before]
        same_day += roots[today].T @ roots[today]
        is_new = last <= np.maximum.outer(starts, starts) + _FIRST_LOOK + 1
        noise = np.sqrt(lagged_noise + 1e-300)
        # The VIX falls as shares rise. A lead has the sign of the whole of the shared news.
        t = np.sign(same_day + lagged) * lagged / noise
        one_way = t - np.maximum(t.T, 0.0)
        is_lead = pairs & (one_way > clear) & (one_way * noise > _LEAST_SHARE * np.abs(same_day))
        is_lead &= np.sign(lagged) * same_day / noise > -clear
        if last - first < _LOOK_EVERY:  # an unfinished look may yet be taken back
            is_lead &= is_new
        for column in np.flatnonzero(is_lead.any(axis=1)).tolist():
            leader = int(np.where(is_lead[column], one_way[column], 0.0).argmax())
            since = int(starts[leader]) if is_new[column, leader] else last
            if column not in found or since < found[column].since:
                found[column] = Lead(leader, since if since > starts[column] + 1 else 0)
    return found
