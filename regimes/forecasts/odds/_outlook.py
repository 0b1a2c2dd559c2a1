"""Where a detector's signal is heading: what is settled, and the size of what is to come."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.series import periods_per_year
from regimes.detectors import Detection, Detector, QuantileDetector, TrendDetector
from regimes.models._har import smooth
from regimes.volatility import realized_volatility, rolling_mean

_RECENT = 16.0  # the half-life of an outside signal's usual move


class SignalPath(NamedTuple):
    """The signal at the horizon is ``settled + size * surprise``, to be set against ``cuts``.

    Attributes
    ----------
    cuts : ndarray
        A row for each threshold, as it stands each day.
    project
        From the daily variance that is expected to ``settled`` and ``size``.
    least : float
        What no surprise can be below.
    """

    signal: np.ndarray
    cuts: np.ndarray
    project: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    least: float = -np.inf


def outlook(
    detector: Detector, found: Detection, prices: pd.DataFrame, horizon: int
) -> SignalPath | None:
    """None unless the detector is one of ours that sets a signal against thresholds."""
    if found.signal is None or found.thresholds is None:
        return None
    signal, cuts = found.signal.to_numpy(), found.thresholds.to_numpy().T
    if isinstance(detector, TrendDetector):
        return _of_trend(detector, prices, signal, cuts, horizon)
    if not isinstance(detector, QuantileDetector):
        return None
    if detector.hysteresis:
        is_over = found.labels.array.codes > np.arange(len(cuts))[:, None]
        cuts = cuts + np.abs(cuts) * np.where(is_over, -detector.hysteresis, detector.hysteresis)
    if detector.series is None:
        return _of_volatility(detector, prices, signal, cuts, horizon)
    moves = np.sqrt(smooth(np.diff(signal, prepend=np.nan) ** 2, _RECENT))
    return SignalPath(signal, cuts, lambda _: (signal, moves))


def _of_volatility(
    detector: QuantileDetector,
    prices: pd.DataFrame,
    signal: np.ndarray,
    cuts: np.ndarray,
    horizon: int,
) -> SignalPath:
    """As a variance, the signal is that of the days that stay in the window, plus new ones."""
    window, staying = detector.window, max(detector.window - horizon, 0)
    returns, periods = _returns(prices), periods_per_year(prices.index)
    if detector.estimator == "garch":  # it has no window, and may fall by any amount
        return SignalPath(signal**2, cuts**2, lambda variance: (signal**2, periods * variance))
    if detector.estimator == "ewma":
        share, carried = (1 - 2 / (window + 1)) ** horizon, signal**2
    elif detector.estimator == "close" and staying:
        share, carried = staying / window, np.full(len(signal), np.nan)
        carried[staying:] = periods * rolling_mean(returns[1:] ** 2, staying)
    elif staying < 2:
        share, carried = 0.0, np.zeros(len(signal))
    else:
        share = staying / window
        carried = realized_volatility(prices, staying, detector.estimator).to_numpy() ** 2
    settled, weight = share * carried, (1 - share) * periods
    return SignalPath(signal**2, cuts**2, lambda variance: (settled, weight * variance), least=0.0)


def _of_trend(
    detector: TrendDetector,
    prices: pd.DataFrame,
    signal: np.ndarray,
    cuts: np.ndarray,
    horizon: int,
) -> SignalPath:
    """The signal is the sum of the returns that stay in the window, plus new ones."""
    returns = _returns(prices)
    days, window = np.arange(len(returns)), detector.window or 1
    ends = days + horizon
    if detector.by == "week" and periods_per_year(prices.index) > 200:
        # The label then in force comes from the weeks that will have ended by that day.
        week = 7 if periods_per_year(prices.index) > 300 else 5
        window, ends = (
            week * window,
            ends - (prices.index.day_of_week.to_numpy() + horizon) % week - 1,
        )
    first, last = np.clip(ends - window, 0, days), np.clip(ends, 0, days)
    totals, squares = (np.cumsum(np.nan_to_num(each)) for each in (returns, returns**2))
    total, square = totals[last] - totals[first], squares[last] - squares[first]
    # A label that is all but settled may still be moved by a holiday.
    coming = np.clip(ends - days, 0.1, window)

    def project(variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unit = 1.0 if detector.move is not None else np.sqrt(square + coming * variance)
        return total / unit, np.sqrt(coming * variance) / unit

    if detector.move is None:
        return SignalPath(signal, cuts, project)
    return SignalPath(np.log1p(signal), np.log1p(np.maximum(cuts, -1 + 1e-12)), project)


def _returns(prices: pd.DataFrame) -> np.ndarray:
    return np.diff(np.log(prices["close"].to_numpy()), prepend=np.nan)
