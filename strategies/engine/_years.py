"""How much of a year each bar is, for interest and for yearly figures."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base import series
from strategies._inputs import Floats

_YEAR = np.timedelta64(round(365.25 * 24), "h")
_WEEKS = 52
_USUAL_PACE = 0.8, 1.1  # holidays and short halts move a year's count of bars less than this
_FEWEST_BARS = 22  # of a calendar year that is to speak for itself


class Year(NamedTuple):
    """The bars in a year: the usual count, which scales risk, and the real one, which compounds."""

    periods: float
    pace: float


class Timeline(NamedTuple):
    """The length of each return, in years.

    Attributes
    ----------
    elapsed : ndarray
        The time that really passed, so a weekend counts three days.
    usual : ndarray
        One over ``periods``, but in a year with quite another count of bars, as when a market
        that trades at weekends joins a portfolio, one over that count.
    """

    elapsed: Floats
    usual: Floats
    periods: float

    @classmethod
    def of(cls, dates: pd.Index, given: float | None = None) -> Self:
        """With a ``given`` count of bars a year, the dates are ignored."""
        periods, elapsed = series.periods_per_year(dates, given), years_between(dates, given)
        usual = np.full(len(elapsed), 1 / periods)
        if given is None and isinstance(dates, pd.DatetimeIndex) and len(elapsed):
            ends = (dates.tz_localize(None) if dates.tz else dates).to_numpy()[1:]
            years = np.arange(*ends[[0, -1]].astype("M8[Y]") + np.array([0, 1], "m8[Y]"))
            firsts = np.unique(ends.searchsorted(years.astype(ends.dtype)))
            bars, time = np.diff(firsts, append=len(ends)), np.add.reduceat(elapsed, firsts)
            pace, (slow, fast) = bars / time / periods, _USUAL_PACE
            unusual = (bars >= _FEWEST_BARS) & ((pace < slow) | (pace > fast))
            usual = np.where(unusual, time / bars, 1 / periods).repeat(bars)
        return cls(elapsed, usual, periods)

    def since(self, first: int) -> Self:
        """From the close in row ``first`` on."""
        return self._replace(elapsed=self.elapsed[first:], usual=self.usual[first:])

    def year(self, days: NDArray[np.intp] | slice = slice(None)) -> Year:
        """That of some of the returns, or of all."""
        elapsed, usual = self.elapsed[days], self.usual[days]
        if not len(elapsed):
            return Year(self.periods, self.periods)
        periods = self.periods if (usual == 1 / self.periods).all() else 1 / usual.mean()
        return Year(periods, 1 / elapsed.mean())


def years_between(dates: pd.Index, periods_per_year: float | None = None) -> Floats:
    """The time from each date to the next; without dates, each bar is one period."""
    periods = series.periods_per_year(dates, periods_per_year)
    if periods_per_year is not None or not isinstance(dates, pd.DatetimeIndex):
        return np.full(max(len(dates) - 1, 0), 1 / periods)
    years = np.diff(dates.asi8) / (_YEAR / np.timedelta64(1, dates.unit))
    if periods > _WEEKS:
        return years
    whole = np.round(years * periods)  # a month is a twelfth of a year, however many days it has
    return np.where(
        np.abs(years * periods - whole) < 0.3 * whole.clip(max=1), whole / periods, years
    )
