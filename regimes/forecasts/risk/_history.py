"""One market's past, as the arrays that every forecaster of variance starts from."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from _regimes_base.outliers import FEWEST_RETURNS, tame
from _regimes_base.schedule import Schedule
from _regimes_base.series import TRADING_DAYS, periods_per_year
from regimes.models._har import smooth
from regimes.volatility import rolling_mean

LONGEST_WINDOW = 20 * TRADING_DAYS  # it keeps the time of a walk linear in the history
LONG_RUN = 4.0 * TRADING_DAYS  # the half-life of a market's usual level
HALF_LIVES = (1, 4, 16, 64)  # of the averages that a forecast weighs

_SHORTEST_YEAR, _MOST_PERIODS = 50, 366
_WILDEST_PAST = 6  # times the variance of the last months
_SAME_PRICE = 1e-3  # rounding or an auction can put a close this far outside its bar
_LONGEST_WICK = 15  # standard deviations, past which a high or low is taken for a bad tick


class TooShortError(ValueError):
    """Too few prices for even one forecast."""


class History:
    """Checked prices. Arrays have a row for each return from the first that is not zero.

    Attributes
    ----------
    returns, tamed : ndarray
        The log returns that forecasts are judged by, and those that they are made from, in which
        bad ticks and crashes are capped. ``squares`` are of the tamed ones.
    first : int
        The row of the first forecast.
    year : int
        The rows between refits.
    first_judged : int
        The row from which forecasts count in the record.
    """

    first = FEWEST_RETURNS - 1

    def __init__(self, prices: pd.DataFrame, first_judged: int = 0) -> None:
        self.prices, self.periods = prices, periods_per_year(prices.index)
        if self.periods > _MOST_PERIODS:
            raise ValueError(
                "A forecast of risk needs daily or slower bars, but these are intraday prices. "
                "Keep each day's last."
            )
        close = prices["close"].to_numpy()
        returns = np.log(close[1:] / close[:-1])
        moved = returns != 0
        self.skipped = 1 + (int(moved.argmax()) if moved.any() else len(returns))
        self.returns = returns[self.skipped - 1 :]
        if len(self.returns) < FEWEST_RETURNS:
            raise TooShortError(
                f"A forecast of risk needs at least {FEWEST_RETURNS + 1} closes, from the last one "
                f"before the price first moves; there are {len(self.returns) + 1}. "
                "Give a longer history."
            )
        self.tamed, self._limits, self._ticks = tame(self.returns)
        self.squares = self.tamed**2
        self.first_judged = first_judged - self.skipped
        self.year = int(min(max(self.periods, _SHORTEST_YEAR), TRADING_DAYS))
        self._averages: dict[float, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.returns)

    @cached_property
    def dates(self) -> pd.Index:
        return self.prices.index[self.skipped :]

    def schedule(self, horizon: int) -> Schedule:
        """Yearly refits from the first forecast, on the outcomes of ``horizon`` rows.

        An outcome waits one more row, which shows whether it ended on a bad tick.
        """
        return Schedule(len(self), self.first, self.year, LONGEST_WINDOW, horizon + 1)

    def column(self, name: str) -> np.ndarray | None:
        if name not in self.prices.columns:
            return None
        return self.prices[name].to_numpy(np.float64, na_value=np.nan)[self.skipped :]

    def padded(self, values: np.ndarray) -> np.ndarray:
        """``values`` with a row for every close."""
        return np.concatenate([np.full(self.skipped, np.nan), values])

    def series(self, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(self.padded(values), self.prices.index, name=name)

    def outcomes(self, horizon: int) -> np.ndarray:
        """The sum of the next ``horizon`` squared returns; missing while it is unknown."""
        return _ahead(self.returns**2, horizon)

    def losses(self, horizon: int) -> np.ndarray:
        """Minus the log return over the next ``horizon`` rows."""
        return -_ahead(self.returns, horizon)

    def tamed_outcomes(self, horizon: int) -> np.ndarray:
        """`outcomes` to learn from: of the tamed returns, and missing around a bad tick."""
        return _ahead(np.where(self._ticks, np.nan, self.squares), horizon)

    def tamed_losses(self, horizon: int) -> np.ndarray:
        """`losses` to learn from."""
        return -_ahead(np.where(self._ticks, np.nan, self.tamed), horizon)

    @cached_property
    def level(self) -> np.ndarray:
        """The usual squared return, up to each day.

        It is held near that of the last months, or a price that has settled to a peg would be
        expected to return to its wild youth.
        """
        return np.minimum(
            smooth(self.squares, LONG_RUN), _WILDEST_PAST * smooth(self.squares, 64.0)
        )

    def average(self, half_life: float) -> np.ndarray:
        """The exponential average of `daily_variance`."""
        if half_life not in self._averages:
            self._averages[half_life] = smooth(self.daily_variance, float(half_life))
        return self._averages[half_life]

    @cached_property
    def outlook(self) -> np.ndarray:
        """A daily variance for the next five rows that needs no fit, to measure others against."""
        averages = [*map(self.average, HALF_LIVES), self.level]
        return np.sum(
            [w * each for w, each in zip(rough_weights(5), averages, strict=True)], axis=0
        )

    @cached_property
    def daily_variance(self) -> np.ndarray:
        """Each day's variance, by the best that is known of it, on the scale of squared returns.

        A realized variance lacks the night and a range does not, so a day takes their mean.
        """
        variance, realized = self.squares, self.column("realized")
        if (ranges := self._squared_ranges()) is not None:
            ranges = self.rescaled(ranges, TRADING_DAYS)
            variance = np.where(np.isnan(ranges), variance, ranges)
        if realized is not None:
            realized = np.minimum(self.rescaled(realized, TRADING_DAYS), self._limits**2)
            variance = np.where(np.isnan(realized), variance, (variance + realized) / 2)
        return variance

    def rescaled(self, measure: np.ndarray, half_life: float) -> np.ndarray:
        """``measure`` in the units of squared returns, by the past days that had both."""
        squares = np.where(np.isnan(measure), np.nan, self.squares)
        with np.errstate(divide="ignore", invalid="ignore"):
            return measure * smooth(squares, float(half_life)) / smooth(measure, float(half_life))

    def _squared_ranges(self) -> np.ndarray | None:
        """The true range, which takes in the night without trusting the open.

        A bar is judged by itself and earlier returns, so that later days cannot change the verdict.
        """
        high, low = self.column("high"), self.column("low")
        if high is None or low is None:
            return None
        closes = self.prices["close"].to_numpy()
        close, previous = closes[self.skipped :], closes[self.skipped - 1 : -1]
        with np.errstate(divide="ignore", invalid="ignore"):
            top = np.maximum(high, np.maximum(close, previous))
            ranges = np.log(top / np.minimum(low, np.minimum(close, previous)))
        encloses = (close <= high * (1 + _SAME_PRICE)) & (close >= low * (1 - _SAME_PRICE))
        usual = np.sqrt(np.maximum(self.level, smooth(self.squares, 4.0)))
        credible = ranges - np.abs(self.returns) < _LONGEST_WICK * usual
        credible &= self.tamed == self.returns
        return np.where((high > low) & encloses & credible, ranges**2, np.nan)


def rough_weights(horizon: int) -> np.ndarray:
    """Those of the four averages and the long run, if volatility is rough.

    Gatheral, Jaisson and Rosenbaum (2018) weigh the past at a distance s by s**0.4 / (s + h), per
    unit of log s. The last factor discounts a short average for the noise of its few days.
    """
    distances = np.array([*HALF_LIVES, LONG_RUN / 4, LONG_RUN]) / math.log(2)
    weights = distances**0.4 / (distances + horizon) * distances / (distances + 4)
    return np.append(weights[:-2], weights[-2:].sum()) / weights.sum()


def _ahead(values: np.ndarray, horizon: int) -> np.ndarray:
    sums = np.full(len(values), np.nan)
    known = values[1:] if horizon == 1 else horizon * rolling_mean(values[1:], horizon)
    sums[: len(known)] = known
    return sums
