"""Bull, bear and stagnant markets, from the recent return."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from _regimes_base.checks import known_name, number, whole_number
from _regimes_base.series import closes, periods_per_year
from regimes.returns import log_returns
from regimes.volatility import rolling_mean

from ._detection import Detection, Detector
from ._labels import TIE, label_series, require_bars

_NAMES = ("bear", "stagnant", "bull")
_QUARTER = {"day": 63, "week": 13}


@dataclass(frozen=True, repr=False, eq=False)
class TrendDetector(Detector):
    """A bull market above the threshold, a bear below minus the threshold, stagnant between.

    Use it when the question is about rising and falling markets, and not calm and wild ones.

    The signal is the window's log return in standard deviations, ``sum(r) / sqrt(sum(r**2))``.

    Parameters
    ----------
    window : int, optional
        Bars, 63 by default; or with ``by="week"`` weeks, 13 by default.
    threshold : float
    by : "day" or "week"
        By week, the label comes from finished weeks, Monday to Sunday, and changes on a week's
        first close: only then is it certain that the last week has no more days to come.
    move : float, optional
        Compare the window's simple return with this fraction instead, such as 0.02.

    See Also
    --------
    strategies.trend : A rule that trades the trend.
    QuantileDetector : Calm and turbulent regimes.

    Examples
    --------
    >>> close = pd.Series([100.0, 103.0, 103.5, 99.0])
    >>> TrendDetector(window=1, move=0.02).detect(close).labels.tolist()
    [nan, 'bull', 'stagnant', 'bear']
    """

    window: int | None = None
    threshold: float = 0.5
    _: KW_ONLY
    by: str = "day"
    move: float | None = None

    def __post_init__(self) -> None:
        by = known_name("trend period", self.by, _QUARTER)
        self._settle(
            by=by,
            window=whole_number("window", _QUARTER[by] if self.window is None else self.window, 1),
            threshold=number("threshold", self.threshold),
            move=None if self.move is None else number("move", self.move),
        )

    def detect(self, prices: pd.DataFrame | pd.Series) -> Detection:
        close = closes(prices)
        signal = self._signal(close)
        bound = self.threshold if self.move is None else self.move
        beyond = np.abs(signal) > bound + TIE
        codes = np.where(np.isnan(signal), -1, 1 + np.sign(signal) * beyond).astype(np.int64)
        name = "trend_score" if self.move is None else "return"
        return Detection(
            labels=label_series(codes, _NAMES, close.index),
            close=close,
            name="trend",
            signal=pd.Series(signal, index=close.index, name=name),
            thresholds=pd.DataFrame({"stagnant": -bound, "bull": bound}, index=close.index),
            prices=prices,
            detector=self,
        )

    def hindsight_labels(self, prices: pd.DataFrame | pd.Series) -> pd.Series:
        labels, window = self.detect(prices).labels, self._window
        if self._by_week(labels.index):
            window = round((window + 1) * periods_per_year(labels.index) / 52)
        return labels.shift(-(window // 2))

    @property
    def _window(self) -> int:
        return self.window or _QUARTER[self.by]

    def _by_week(self, index: pd.Index) -> bool:
        """Weekly bars are finished weeks already."""
        if self.by == "week" and not isinstance(index, pd.DatetimeIndex):
            raise ValueError("A trend by week needs prices indexed by date. Use by='day'.")
        return self.by == "week" and periods_per_year(index) > 52

    def _signal(self, close: pd.Series) -> np.ndarray:
        require_bars(close, self._window + 1, "trend", "lower window")
        returns = np.concatenate([[0.0], log_returns(close).to_numpy()])
        if not self._by_week(close.index):
            return self._trend(returns, returns**2)
        days = close.index.tz_localize(None).to_numpy().astype("datetime64[D]").astype(np.int64)
        week = np.unique((days + 3) // 7, return_inverse=True)[1]  # day 0 was a Thursday
        if week[-1] <= self._window:
            raise ValueError(
                f"The trend detector needs prices in at least {self._window + 2} weeks, but there "
                f"are {week[-1] + 1}. Give it a longer history, or lower window."
            )
        weekly = self._trend(np.bincount(week, returns), np.bincount(week, returns**2))
        return np.concatenate([[np.nan], weekly])[week]

    def _trend(self, returns: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """The signal at each period's end. The first period has no close before it."""
        window = self._window
        total, variance = (window * rolling_mean(each[1:], window) for each in (returns, squares))
        if self.move is None:
            signal = total / np.sqrt(np.where(variance > 0, variance, 1.0))
        else:
            signal = np.expm1(total)
        return np.concatenate([np.full(window, np.nan), signal])
