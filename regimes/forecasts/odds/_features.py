"""What the regression of the regime odds reads, under the names by which it explains them."""

from typing import NamedTuple

import numpy as np

from regimes.detectors import Detection
from regimes.models._har import smooth

VOLATILITY, DISTANCE = "forecast volatility", "distance to the threshold"
TODAY, AGE, STATE = "today's regime", "age of the regime", "the detector's own state"

_WEEK, _MONTH = 4.0, 16.0  # half-lives
_FURTHEST = 3.0  # in log variance: a filled-in price would go far beyond all that was learnt
_LEAST = 1e-4
_FLOOR = 0.01  # of the usual variance, so that a few unchanged closes have a finite log
_MOST_REGIMES = 8  # the time of a fit grows with the fourth power of this

Features = list[tuple[str, np.ndarray]]


class Variances(NamedTuple):
    """On each close: the log return, and the daily variance that is expected and that is usual."""

    returns: np.ndarray
    variance: np.ndarray
    usual: np.ndarray


def of_the_market(market: Variances) -> Features:
    """What bears on the regime of any detector."""
    return [
        (VOLATILITY, np.log(market.variance / market.usual).clip(-_FURTHEST, _FURTHEST)),
        ("recent returns", smooth(market.returns, _MONTH) / np.sqrt(market.variance)),
    ]


def of_the_state(found: Detection, codes: np.ndarray, market: Variances) -> Features:
    """What says how firmly a regime stands, where there is no threshold to measure against."""
    squares, age = market.returns**2, log_age(codes)
    features = [
        ("recent volatility", np.log(smooth(squares, half_life) / market.usual + _FLOOR))
        for half_life in (_WEEK, _MONTH)
    ]
    for code in first_regimes(codes):
        features += [(TODAY, 1.0 * (codes == code)), (AGE, age * (codes == code))]
    # Only the labels of a user's detector are checked for look-ahead.
    if found.causality == "built in" and found.probabilities is not None:
        features += [(STATE, row) for row in log_odds(found.probabilities.to_numpy().T[1:])]
    return features


def first_regimes(codes: np.ndarray) -> np.ndarray:
    """Those that get coefficients: the first to appear, which no later one can displace."""
    present, first_days = np.unique(codes[codes >= 0], return_index=True)
    return present[np.argsort(first_days)][:_MOST_REGIMES]


def log_age(codes: np.ndarray) -> np.ndarray:
    """The log of the days that each day's regime has lasted."""
    days = np.arange(len(codes))
    began = np.maximum.accumulate(np.where(np.diff(codes, prepend=-2) != 0, days, 0))
    return np.log(days - began + 1.0)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Finite even for a certainty."""
    clipped = probabilities.clip(_LEAST, 1 - _LEAST)
    return np.log(clipped / (1 - clipped))


def table_of(features: Features, days: slice) -> np.ndarray:
    """A row a feature, NaN where it is unknown."""
    table = np.array([values[days] for _, values in features])
    table[np.isinf(table)] = np.nan
    return table
