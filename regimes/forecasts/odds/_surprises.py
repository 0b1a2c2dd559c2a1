"""The chance of each regime, if the signal's next surprise is like one of its past ones."""

from typing import NamedTuple

import numpy as np

from _regimes_base.schedule import Schedule

from ._features import Variances
from ._outlook import SignalPath

# Refits come each quarter at first, and later whenever the history has grown by this share.
QUARTER, _GROWTH = 63, 0.25
_NEAR = 0.1
_LEAST = 1e-4  # thresholds move too, so no regime is quite out of reach


class Guess(NamedTuple):
    """Each day's probabilities (regime, day), and the last day's had the variance been usual."""

    probabilities: np.ndarray
    if_usual: np.ndarray
    distance: np.ndarray  # the log of the signal's gap to a threshold, over the size of what comes


def by_surprises(view: SignalPath, market: Variances, first: int, horizon: int) -> Guess:
    """Every past day shows how far the signal strays, not only the few near a threshold.

    The surprises start at row ``first``, and the forecasts a quarter after the first is known.
    """
    (settled, size), n_days = view.project(market.variance), len(view.signal)
    surprises = np.full(n_days, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        surprises[:-horizon] = (view.signal[horizon:] - settled[:-horizon]) / size[:-horizon]
        needed = (view.cuts - settled) / size
        distance = np.log(np.abs(view.signal - view.cuts).min(axis=0) / size + _NEAR)
        settled, size = view.project(market.usual)
        needed_if_usual = (view.cuts[:, -1:] - settled[-1]) / size[-1]
    surprises, sample = surprises[first:], np.empty(0)
    chances = np.full((len(needed) + 1, n_days), np.nan)
    schedule = Schedule(len(surprises), QUARTER + horizon, QUARTER, None, horizon, _GROWTH)
    for past, served in schedule.refits():
        sample = np.sort(surprises[past][np.isfinite(surprises[past])])
        days = slice(first + served.start, first + served.stop)
        chances[:, days] = _shares(sample, needed[:, days], view.least, horizon)
    return Guess(chances, _shares(sample, needed_if_usual, view.least, horizon)[:, 0], distance)


def _shares(sample: np.ndarray, needed: np.ndarray, least: float, horizon: int) -> np.ndarray:
    """The share of the sorted ``sample`` between each two rows of ``needed``.

    Each side of a threshold starts with half an independent outcome, which is ``horizon`` rows.
    """
    below = np.empty((len(needed) + 2, needed.shape[1]))
    below[0], below[-1] = 0.0, 1.0
    below[1:-1] = (sample.searchsorted(needed) + horizon / 2) / (len(sample) + horizon)
    below[1:-1][needed <= least] = 0.0
    below[1:-1][np.isnan(needed)] = np.nan
    return np.maximum(below[1:] - below[:-1], _LEAST)
