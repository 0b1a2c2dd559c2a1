"""The calendar ahead of each close: the days on which a stock reports, and a coin's weekend.

No list of earnings dates is needed. A company reports in the same week of each quarter, and often
on the same weekday each year, so its past surprises in price and volume mark the days to come.
"""

import numpy as np
import pandas as pd

from _regimes_base.series import TRADING_DAYS
from regimes.models._har import smooth

from ._history import History

_QUARTER = 65  # weekdays
# For each pattern, the weight of 1, 2, ... quarters ago, and of the weekdays around each.
_PATTERNS = {
    "yearly": ((0, 0, 0, 1, 0, 0, 0, 0.6, 0, 0, 0, 0.4), (1, 3, 1)),
    "quarterly": ((1, 1, 1, 1, 0.6, 0.6, 0.6, 0.6), (1, 1, 2, 2, 2, 3, 2, 2, 2, 1, 1)),
}
_FURTHEST = 55  # weekdays ahead, whose neighbours of a quarter ago are all known
_RECENT = 8.0  # the half-life of what a day is set against
_LARGEST_MOVE, _LARGEST_VOLUME = 20.0, 2.0  # times the variance, and in logs


class Season:
    """How surprising the same days were in earlier quarters, in a market that shuts at weekends."""

    def __init__(self, history: History, log_volume: np.ndarray) -> None:
        self._history = history
        self._totals: dict[str, np.ndarray] = {}
        dates = history.dates
        if not (isinstance(dates, pd.DatetimeIndex) and 200 < history.periods < 365):
            return
        days = dates.tz_localize(None).to_numpy().astype("M8[D]").astype(np.int64) + 3
        weekdays = 5 * (days // 7) + np.minimum(days % 7, 4)
        self._weekdays = weekdays - weekdays[0]
        expected = _day_before(history.average(_RECENT) + 0.01 * history.level)
        moves = np.minimum(history.daily_variance / expected, _LARGEST_MOVE)
        volumes = log_volume - _day_before(smooth(log_volume, _RECENT))
        surprises = {
            "moves": moves - smooth(moves, float(TRADING_DAYS)),
            "volume": volumes.clip(-_LARGEST_VOLUME, _LARGEST_VOLUME),
        }
        for kind, values in surprises.items():
            by_weekday = np.zeros(self._weekdays[-1] + _QUARTER)
            by_weekday[self._weekdays] = np.where(np.isfinite(values), values, 0.0)
            for name, pattern in _PATTERNS.items():
                self._totals[f"{name} {kind}"] = _repeated(by_weekday, *pattern).cumsum()

    def ahead(self, horizon: int) -> dict[str, np.ndarray]:
        """The mean surprise that each pattern expects of the next ``horizon`` days."""
        days = min(horizon, _FURTHEST)
        return {
            name: (totals[self._weekdays + days] - totals[self._weekdays]) / horizon
            for name, totals in self._totals.items()
        } | self._weekend(horizon)

    def _weekend(self, horizon: int) -> dict[str, np.ndarray]:
        """How much more of the horizon than usual is weekend, in a market that never shuts."""
        dates = self._history.dates
        if self._history.periods != 365 or not isinstance(dates, pd.DatetimeIndex):
            return {}
        coming = np.arange(7)[:, None] + np.arange(1, horizon + 1)
        return {"weekend": ((coming % 7 >= 5).mean(axis=1) - 2 / 7)[dates.day_of_week]}


def _day_before(values: np.ndarray) -> np.ndarray:
    return np.append(np.nan, values[:-1])


def _repeated(
    surprises: np.ndarray, by_quarter: tuple[float, ...], around: tuple[int, ...]
) -> np.ndarray:
    """Each weekday's weighted mean of the surprises around it, whole quarters earlier."""
    blurred = _lagged_mean(surprises, dict(enumerate(around)))
    lags = _QUARTER * np.arange(1, len(by_quarter) + 1) - len(around) // 2
    return _lagged_mean(blurred, dict(zip(lags.tolist(), by_quarter, strict=True)))


def _lagged_mean(values: np.ndarray, weights: dict[int, float]) -> np.ndarray:
    total = np.zeros(len(values))
    for lag, weight in weights.items():
        if weight and lag < len(values):
            total[lag:] += weight * values[: len(values) - lag]
    return total / sum(weights.values())
