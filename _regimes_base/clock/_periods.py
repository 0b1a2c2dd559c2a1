"""Which days a weekly, monthly or slower value covers, however it is stamped."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from _regimes_base.series import is_slower_than_daily, periods_per_year

_UNITS = {52: "W", 12: "M", 4: "Q", 1: "Y"}
# When a week ends, by the weekday of its stamps. One on a Monday or a Sunday starts its week.
_WEEKS = ("W-FRI", "W-TUE", "W-WED", "W-THU", "W-FRI", "W-SAT", "W-FRI")
_MONDAY, _SUNDAY = 0, 6
_FIRST_STAMPS = 22  # only they are read, so that later ones never change an earlier answer
_FIRST_MOVES = 105
_CLEARLY = 2.5  # standard errors
_DAY = pd.Timedelta(days=1)


def period_ends(stamps: pd.Index, *, every_day: bool = False, sure: bool = False) -> pd.Index:
    """The last day that each value can cover: its own date, unless the series is slower than daily.

    Vendors stamp a month's last value on its first day, and a week's on its Monday or on the
    Sunday before. A period ends on its last weekday, unless the market trades ``every_day``.

    With ``sure``, it is the last day that each surely covers. A week that is stamped on a Monday
    may have ended there, as may a month that is stamped on the 15th.
    """
    if isinstance(stamps, pd.PeriodIndex):
        starts, ends = stamps.start_time, stamps.end_time.normalize()
        return _no_earlier(starts, ends, every_day)
    if not isinstance(stamps, pd.DatetimeIndex):
        return stamps
    ends_on_sunday = stamps.freqstr == "W-SUN"
    stamps = stamps.tz_localize(None)
    if not is_slower_than_daily(stamps):
        return stamps
    periods = periods_per_year(stamps)
    if sure and (periods == 52 or not _start_their_periods(stamps)):
        return stamps
    if periods not in _UNITS:
        if _end_months(stamps):
            return stamps
        return stamps + (round(365 / periods) - 1) * _DAY
    inside = stamps
    if periods == 52 and not ends_on_sunday:
        inside = stamps + pd.to_timedelta((stamps.day_of_week == _SUNDAY).astype(int), unit="D")
    if periods < 12 and _start_months(stamps):  # such as years from July
        ends = (stamps.to_period("M") + (12 // int(periods) - 1)).end_time
    else:
        ends = inside.to_period(_UNITS[int(periods)]).end_time
    return _no_earlier(stamps, ends, every_day)


def closing_days(close: pd.Series, daily: Sequence[pd.Series] = ()) -> pd.DatetimeIndex:
    """The days on which slow bars really closed: to trade one, neither earlier nor later will do.

    A stamp on a Sunday, a Monday or a month's first day starts its period, and any other ends it,
    unless the first moves match those of some ``daily`` closes much better the other way.
    """
    stamps, ends = close.index.tz_localize(None), period_ends(close.index)
    weekday = np.median((stamps[:_FIRST_STAMPS].day_of_week + 1) % 7)  # Sunday is 0
    start = weekday <= 1 if periods_per_year(stamps) == 52 else _start_months(stamps)
    usual, other = (ends, stamps) if start else (stamps, ends)

    def match(days: pd.DatetimeIndex) -> float:
        days, own = days[:_FIRST_MOVES], np.diff(np.log(close.to_numpy()[:_FIRST_MOVES]))
        fits = [0.0]
        for each in daily:
            rows = each.index.tz_localize(None).searchsorted(days, "right") - 1
            moves, seen = np.diff(np.log(each.to_numpy()[rows])), rows[:-1] >= 0
            agreement = np.sign(own[seen] * moves[seen])
            fits.append(abs(agreement.sum()) / np.sqrt(max(len(agreement), 1)))
        return max(fits)

    return other if match(other) > match(usual) + _CLEARLY else usual


def period_eves(stamps: pd.Index) -> pd.Index:
    """For returns by period, the last day before the first of them, and then the last of each."""
    if pd.api.types.is_integer_dtype(stamps):
        return (stamps[:1] - 1).append(stamps)
    if isinstance(stamps, pd.PeriodIndex):
        stamps = stamps.start_time
    if not isinstance(stamps, pd.DatetimeIndex):
        return stamps.insert(0, None)
    ends = stamps.tz_localize(None)
    periods = periods_per_year(ends)
    if not is_slower_than_daily(ends):
        return (ends[:1].normalize() - (_DAY if periods == 365 else pd.offsets.BDay())).append(ends)
    weeks_begin = periods == 52 and np.median(ends[:_FIRST_STAMPS].day_of_week) == _MONDAY
    if weeks_begin:  # on Saturday, as a Sunday may stand for the week after it
        ends = period_ends(ends) + _DAY
    elif _start_their_periods(ends):
        ends = period_ends(ends, every_day=True)
    if periods in (12, 4, 1) and _end_months(ends):
        eve = (ends[:1].to_period("M") - 12 // int(periods)).end_time.normalize()
    else:
        eve = ends[:1] - int(np.ceil(364 / periods)) * _DAY
    return eve.append(ends)


def end_of_last_period(stamps: pd.DatetimeIndex) -> pd.Timestamp:
    """When the last of some slow bars ends, which may be stamped as far as its period has got."""
    day, periods = stamps[-1], periods_per_year(stamps)
    if periods == 52:
        usual = int(np.bincount(stamps[:-1].day_of_week).argmax())
        return day.to_period(_WEEKS[usual]).end_time.normalize()
    if periods not in _UNITS or not (_start_months(stamps) or _end_months(stamps[:-1])):
        return day
    return _no_earlier(stamps, stamps.to_period(_UNITS[int(periods)]).end_time, False)[-1]


def _no_earlier(stamps: pd.DatetimeIndex, ends: pd.Index, every_day: bool) -> pd.DatetimeIndex:
    days = ends.to_numpy("M8[D]")
    if not every_day:
        days = np.busday_offset(days, 0, roll="backward")
    return pd.DatetimeIndex(np.maximum(stamps.to_numpy(), days))


def _start_their_periods(stamps: pd.DatetimeIndex) -> bool:
    return periods_per_year(stamps) in (12, 4, 1) and _start_months(stamps)


def _start_months(stamps: pd.DatetimeIndex) -> bool:
    return bool(np.median(stamps[:_FIRST_STAMPS].day) <= 4)


def _end_months(stamps: pd.DatetimeIndex) -> bool:
    return bool(np.median(stamps[:_FIRST_STAMPS].day) >= 25)
