"""Regimes from volatility against a quantile of its own past, or against fixed levels."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from _regimes_base.checks import known_name, number, true_or_false, whole_number
from _regimes_base.declared import outside_numbers, series_at_closes
from _regimes_base.series import closes, periods_per_year
from _regimes_base.wording import bar_count
from regimes.models._samples import MAX_STATES
from regimes.volatility import ESTIMATORS, realized_volatility, warm_up

from ._detection import Detection, Detector, Flip
from ._labels import TIE, label_series, require_bars, volatility_names


@dataclass(frozen=True, repr=False, eq=False)
class QuantileDetector(Detector):
    """A day is in the higher regime when its volatility is at or above the threshold.

    Start with this detector: it fits nothing, and its threshold can be read off a chart.

    Parameters
    ----------
    window : int
        Bars of volatility; see :func:`~regimes.realized_volatility`.
    quantiles : float or several
        The thresholds, as quantiles of the values up to and including the day. One gives "low"
        and "high"; two add "medium".
    lookback : int, optional
        Take the quantiles over this many latest values, not over all of them.
    levels : float or several, optional
        Fixed thresholds in place of the quantiles, such as 0.2 for a volatility of 20%.
    min_history : int
        Values needed for the first quantile, or ``lookback`` if that is fewer.
    hysteresis : float
        A regime is entered this fraction above its threshold, and left this fraction below it.
    estimator : str
        Any estimator of :func:`~regimes.realized_volatility`.
    series : Series or str, optional
        An outside signal, such as the VIX, in place of volatility and in its own units: its
        values, or the name of a declared series.
    hindsight : bool
        Take the quantiles over the whole sample. Such labels cannot be traded.

    See Also
    --------
    HMMDetector : Notices a change sooner, with more false alarms.
    JumpDetector : Gives few, long regimes.
    compare_detectors : Scores detectors on the same days.

    Examples
    --------
    >>> close = pd.Series([100, 101, 100, 101, 96, 101, 101.5, 101])
    >>> QuantileDetector(window=2, levels=0.3).detect(close).labels.tolist()
    [nan, nan, 'low', 'low', 'high', 'high', 'high', 'low']
    """

    window: int = 21
    quantiles: float | Sequence[float] = (0.5,)
    _: KW_ONLY
    lookback: int | None = None
    levels: float | Sequence[float] | None = None
    min_history: int = 252
    hysteresis: float = 0.0
    estimator: str = "close"
    series: pd.Series | str | None = None
    hindsight: bool = False

    def __post_init__(self) -> None:
        self._settle(
            hindsight=true_or_false("hindsight", self.hindsight),
            window=whole_number("window", self.window, 1),
            quantiles=_ascending(self.quantiles, "quantiles", 0.0, 1.0),
            min_history=whole_number("min_history", self.min_history, 1),
            hysteresis=number("hysteresis", self.hysteresis),
            estimator=known_name("volatility estimator", self.estimator, ESTIMATORS),
        )
        if self.hysteresis >= 1:
            raise ValueError(f"hysteresis is a fraction, such as 0.1; got {self.hysteresis:g}.")
        if self.lookback is not None:
            self._settle(lookback=whole_number("lookback", self.lookback, 2))
        if self.levels is not None:
            self._settle(levels=_ascending(self.levels, "levels", -math.inf, math.inf))
        if (self.levels is not None) + (self.lookback is not None) + self.hindsight > 1:
            raise ValueError("levels, lookback and hindsight each set the threshold. Give one.")
        if self.levels is not None and self.quantiles != (0.5,):
            raise ValueError("levels and quantiles each set the threshold. Give one.")
        if self.series is not None:
            if not isinstance(self.series, str):
                self._settle(series=outside_numbers(self.series, "series"))
        elif self.levels is not None and not 0 < np.min(self.levels) <= np.max(self.levels) < 5:
            raise ValueError(f"levels are volatilities, such as 0.2 for 20%; got {self.levels}.")

    def detect(self, prices: pd.DataFrame | pd.Series) -> Detection:
        close = closes(prices)
        signal = self._signal(prices, close)
        thresholds = self._thresholds(signal)
        names = volatility_names(thresholds.shape[1] + 1)
        codes = _classify(signal.to_numpy(), thresholds, self.hysteresis)
        return Detection(
            labels=label_series(codes, names, close.index),
            close=close,
            name="quantile",
            signal=signal,
            thresholds=pd.DataFrame(thresholds, index=close.index, columns=list(names[1:])),
            hindsight=self.hindsight,
            causality="unchecked" if isinstance(self.series, pd.Series) else "built in",
            prices=prices,
            detector=self,
        )

    def hindsight_labels(self, prices: pd.DataFrame | pd.Series) -> pd.Series:
        whole = self if self.levels is not None else replace(self, lookback=None, hindsight=True)
        labels = whole.detect(prices).labels
        return labels if self.series is not None else labels.shift(-(self.window // 2))

    def flip_moves(self, prices: pd.DataFrame | pd.Series) -> pd.DataFrame:
        """Tomorrow's closes at which the label would differ from today's.

        Returns
        -------
        DataFrame
            A row a boundary, by ascending "move" (a simple return) and "close". A close on that
            "side" of it, "above" or "below", gives "regime". The size of the move is what counts,
            so rows come in pairs. Empty if no move changes the label.

        Examples
        --------
        >>> close = pd.Series([100.0, 101.0, 100.0])
        >>> QuantileDetector(window=2, levels=0.3).flip_moves(close).round(3)
            move    close   side regime
        0 -0.024   97.550  below   high
        1  0.025  102.511  above   high
        """
        if (flips := self.flips(self.detect(prices))) is None:
            raise ValueError(
                "Tomorrow's close alone settles the label only with the 'close' or 'ewma' "
                "estimator, no outside series and no hindsight."
            )
        table = pd.DataFrame(flips, columns=Flip._fields)
        return table.astype({"move": np.float64, "close": np.float64})

    def flips(self, found: Detection) -> list[Flip] | None:
        if self.series is not None or self.hindsight or self.estimator not in ("close", "ewma"):
            return None
        assert found.signal is not None
        names, today = found.labels.cat.categories, int(found.labels.array.codes[-1])
        past = found.signal.dropna().to_numpy()
        carried, weight = self._variance_tomorrow(found.close, past[-1])
        rows = []
        for cut in range(len(names) - 1):
            rising = cut >= today
            factor = 1 + self.hysteresis if rising else 1 - self.hysteresis
            room = self._crossing(past, cut, factor) ** 2 - carried
            size = math.sqrt(max(room, 0.0) / weight)
            if rising:
                rows += [(-size, "below", names[cut + 1]), (size, "above", names[cut + 1])]
            elif room > 0:
                rows += [(-size, "above", names[cut]), (size, "below", names[cut])]
        rows.sort(key=lambda row: row[0])
        moves, close = np.expm1([row[0] for row in rows]), found.close.iloc[-1]
        return [
            Flip(move, close * (1 + move), side, regime)
            for move, (_, side, regime) in zip(moves, rows, strict=True)
        ]

    @property
    def _values_needed(self) -> int:
        if self.levels is not None or self.hindsight:
            return 1
        return min(self.min_history, self.lookback or self.min_history)

    def _signal(self, prices: pd.DataFrame | pd.Series, close: pd.Series) -> pd.Series:
        if self.series is None:
            needed = warm_up(self.window, self.estimator) + self._values_needed
            require_bars(close, needed, "quantile", "lower window or min_history")
            return realized_volatility(prices, self.window, self.estimator)
        signal = series_at_closes(self.series, prices, "values of the detector's series")
        if signal.count() < self._values_needed:
            bars = bar_count(self._values_needed, periods_per_year(close.index))
            raise ValueError(
                f"The quantile detector needs at least {bars} on which both the prices and the "
                f"series are known, but there are {signal.count()}. Give a longer series, or lower "
                "min_history."
            )
        return signal

    def _thresholds(self, signal: pd.Series) -> np.ndarray:
        if self.levels is not None:
            return np.tile(self.levels, (len(signal), 1))
        if self.hindsight:
            return np.tile(np.nanquantile(signal.to_numpy(), self.quantiles), (len(signal), 1))
        if self.lookback is None:
            past = signal.expanding(self._values_needed)
        else:
            past = signal.rolling(self.lookback, min_periods=self._values_needed)
        return np.column_stack([past.quantile(share) for share in np.atleast_1d(self.quantiles)])

    def _variance_tomorrow(self, close: pd.Series, volatility: float) -> tuple[float, float]:
        """``a`` and ``b`` of tomorrow's annualised variance, ``a + b * log_return**2``."""
        periods = periods_per_year(close.index)
        if self.estimator == "ewma":
            weight = 2 / (self.window + 1)
            return (1 - weight) * volatility**2, weight * periods
        last = close.to_numpy()[-self.window :]
        staying = np.log(last[1:] / last[:-1])
        return periods * float(np.sum(staying**2)) / self.window, periods / self.window

    def _crossing(self, past: np.ndarray, cut: int, factor: float) -> float:
        """The least volatility tomorrow that reaches ``factor`` times tomorrow's threshold."""
        if self.levels is not None:
            return max(factor * np.atleast_1d(self.levels)[cut], 0.0)
        ordered = np.sort(past if self.lookback is None else past[1 - self.lookback :])
        # Tomorrow's value moves its own threshold, but only between its neighbours in rank.
        rank, part = divmod(np.atleast_1d(self.quantiles)[cut] * len(ordered), 1)
        lower, middle, upper = np.r_[0.0, ordered, np.inf][int(rank) : int(rank) + 3].tolist()
        low, high = 0.0, 1e3 * ordered[-1]
        for _ in range(80):
            value = (low + high) / 2
            threshold = (1 - part) * min(max(value, lower), middle)
            threshold += part * min(max(value, middle), upper)
            reached = value >= (factor - TIE) * threshold
            low, high = (low, value) if reached else (value, high)
        return high


def _classify(signal: np.ndarray, thresholds: np.ndarray, hysteresis: float) -> np.ndarray:
    """How many thresholds each day is over, or -1. Inside its band, a day is as the last was."""
    gap, size = signal[:, None] - thresholds, np.abs(thresholds)
    known = ~np.isnan(gap[:, 0])
    over = gap >= -TIE * size
    if hysteresis:
        decided = (gap >= (hysteresis - TIE) * size) | (gap < (-hysteresis - TIE) * size)
        decided[known.argmax()] = True
        latest = np.maximum.accumulate(decided * np.arange(len(signal))[:, None])
        over = np.take_along_axis(over, latest, axis=0)
    return np.where(known, over.sum(axis=1), -1)


def _ascending(
    given: float | Sequence[float], name: str, above: float, below: float
) -> tuple[float, ...]:
    try:
        values = tuple(np.asarray(given, dtype=np.float64).ravel().tolist())
    except (TypeError, ValueError):
        values = ()
    if not 0 < len(values) < MAX_STATES or not all(
        first < second for first, second in pairwise((above, *values, below))
    ):
        between = f" between {above:g} and {below:g}" if math.isfinite(above) else ""
        raise ValueError(
            f"{name} must be a number{between}, or up to {MAX_STATES - 1} ascending ones; "
            f"got {given!r}."
        )
    return values
