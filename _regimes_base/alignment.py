"""Put a series on the dates of the closes. Every package does it here, so a gap has one meaning."""

import datetime
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from _regimes_base.checks import whole_number
from _regimes_base.frames import dated
from _regimes_base.reading.dates import is_written_date, parse_dates
from _regimes_base.series import day_name, is_slower_than_daily, periods_per_year

Day: TypeAlias = str | int | datetime.date | np.datetime64
Source = Literal["own", "outside", "standing"]

_HOLIDAYS = 7  # days for which an outside value stands, at least
_CALENDAR_PERIODS = {52: "W", 12: "M", 4: "Q", 1: "Y"}
_SUNDAY = 6


def align(values: Any, dates: pd.Index, what: str, source: Source = "own") -> Any:
    """``values`` as a Series or DataFrame on ``dates``, missing before its own first date.

    Parameters
    ----------
    values : Series, DataFrame or array
        Dates may be in any form that `dated` takes. An array must have a row for each date;
        see `dated_like` for one that goes with the prices as the user gave them.
    what : str
        What messages call the values, as a plural.
    source
        "own" values were made from these closes, as positions are. They may start earlier or
        later, run on after them, and lack the last date; a gap or a stray date is an error.
        An "outside" series, such as the VIX, has its own calendar. Each value applies from when
        it is known, for a week or, in a slower series, a period and a half.
        A "standing" value, such as a rate of interest, applies from its date until the next.
    """
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = dated(values, what)  # polars has no index, but may have a column of dates
        if not isinstance(getattr(values, "index", None), pd.DatetimeIndex):
            return by_row(values, dates, what)
    elif values.index.dtype != dates.dtype or not values.index.equals(dates):
        values = dated(values, what)
    if values.index.equals(dates) and (source == "own" or not np.any(values.isna())):
        return values
    require_one_a_date(values.index, what)
    if source == "own":
        _check_same_calendar(values.index, dates, what)
        return values.reindex(dates)
    if isinstance(values.index, pd.DatetimeIndex) != isinstance(dates, pd.DatetimeIndex):
        raise ValueError(no_shared_date(values.index, dates, what))
    known = values.dropna(how="all").sort_index()
    if not isinstance(dates, pd.DatetimeIndex):
        return known.reindex(dates, method="ffill" if source == "standing" else None)
    own, wanted, lifetime = known.index.tz_localize(None), dates.tz_localize(None), None
    if source == "outside":
        lifetime = pd.Timedelta(days=max(_HOLIDAYS, 1.5 * 365 // periods_per_year(own)))
        weeks_end_on_sunday = getattr(values.index, "freqstr", None) == "W-SUN"
        own, wanted = _moments(own, wanted, weeks_end_on_sunday)
    latest = known.set_axis(own)[~own.duplicated(keep="last")]
    return latest.reindex(wanted, method="ffill", tolerance=lifetime).set_axis(dates)


def first_row(dates: pd.Index, evaluate_from: Day | None) -> int:
    """The row of the first close on or after ``evaluate_from``: a day, a month or a year."""
    if evaluate_from is None:
        return 0
    day: Any = evaluate_from
    if isinstance(dates, pd.DatetimeIndex):
        try:
            if isinstance(day, str) and is_written_date(day):
                parse_dates(pa.array([day]), None, str)  # refuses 01/02/2014; pandas would guess
            day = pd.Timestamp(str(day)).tz_localize(None).tz_localize(dates.tz)
        except ValueError:
            day = pd.NaT
        if day is pd.NaT:
            raise ValueError(
                f"evaluate_from must be a date, such as 2014-06-21; got {evaluate_from!r}."
            )
    elif pd.api.types.is_integer_dtype(dates):
        day = whole_number("evaluate_from, for closes without dates,", day, 0)
    row = int(dates.searchsorted(day))
    if row >= len(dates) - 1:
        raise ValueError(
            f"evaluate_from ({day_name(day)}) leaves nothing to judge: the prices end on "
            f"{day_name(dates[-1])}."
        )
    return row


def _moments(
    own: pd.DatetimeIndex, dates: pd.DatetimeIndex, weeks_end_on_sunday: bool
) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
    """When each outside value is known, and the earliest that each bar can have closed."""
    periods, own_periods = periods_per_year(dates), periods_per_year(own)
    known = _known_from(own, periods == 365, weeks_end_on_sunday)
    if periods > 366 and (known == known.normalize()).all():
        return known + pd.Timedelta(days=1), dates  # a day's value comes after its hourly bars
    if periods != own_periods or not is_slower_than_daily(dates):
        return known, dates
    # A bar closes on its date, unless it is stamped as the values are, or on its first day.
    later = dates.isin(own) | _start_their_periods(dates)
    return known, dates.where(~later, _known_from(dates, True, weeks_end_on_sunday))


def _start_their_periods(stamps: pd.DatetimeIndex) -> bool:
    if (period := _CALENDAR_PERIODS.get(int(periods_per_year(stamps)))) is None:
        return False
    eves = stamps - pd.offsets.BDay()
    return bool((eves.to_period(period) != stamps.to_period(period)).mean() > 0.5)


def _known_from(
    stamps: pd.DatetimeIndex, every_day: bool, weeks_end_on_sunday: bool
) -> pd.DatetimeIndex:
    """When each value of a series is known: a slower one's not before its period ends.

    Vendors stamp a month's last value on its first day, and a week's on its Monday or on the
    Sunday before. The period ends on its last weekday, unless the market trades ``every_day``.
    """
    if not is_slower_than_daily(stamps):
        return stamps
    periods = periods_per_year(stamps)
    if periods not in _CALENDAR_PERIODS:
        return stamps + pd.Timedelta(days=round(365 / periods) - 1)
    inside = stamps
    if periods == 52 and not weeks_end_on_sunday:
        inside = stamps + pd.to_timedelta((stamps.day_of_week == _SUNDAY).astype(int), unit="D")
    ends = inside.to_period(_CALENDAR_PERIODS[int(periods)]).end_time.to_numpy("M8[D]")
    if not every_day:
        ends = np.busday_offset(ends, 0, roll="backward")
    return pd.DatetimeIndex(np.maximum(stamps.to_numpy(), ends))


def require_one_a_date(stamps: pd.Index, what: str) -> None:
    """Refuse a date that comes twice."""
    if not stamps.is_unique:
        twice = day_name(stamps[stamps.duplicated()][0])
        raise ValueError(f"The {what} have {twice} twice. Keep one row for each date.")


def by_row(values: Any, dates: pd.Index, what: str) -> pd.Series | pd.DataFrame:
    """Values that have no dates, a row for each of ``dates``."""
    array = values if isinstance(values, pd.Series | pd.DataFrame) else np.array(values)
    if array.ndim not in (1, 2) or len(array) != len(dates):
        raise ValueError(
            f"The {what} have no dates and the shape {array.shape}, but there are "
            f"{len(dates):,} closes. Pass one row for each close, or a Series with dates."
        )
    return (pd.Series if array.ndim == 1 else pd.DataFrame)(array).set_axis(dates)


def _check_same_calendar(own: pd.Index, dates: pd.Index, what: str) -> None:
    covered = dates.get_indexer(own)
    same_kind = isinstance(own, pd.DatetimeIndex) == isinstance(dates, pd.DatetimeIndex)
    if not (same_kind and (covered >= 0).any()):
        raise ValueError(no_shared_date(own, dates, what))
    strays = own[covered < 0]
    strays = strays[(strays > dates[0]) & (strays < dates[-1])]
    if len(strays):
        raise ValueError(
            f"The {what} have a row for {day_name(strays.min())}, a date without a close. "
            "Compute them from these closes, or drop the rows for other dates."
        )
    # Row numbers that stop one short are most likely those of np.diff: a bar's look-ahead.
    end = None if pd.api.types.is_integer_dtype(dates) else -1
    lacking = dates[covered[covered >= 0].min() : end].difference(own)
    if len(lacking):
        raise ValueError(
            f"The {what} have no row for {day_name(lacking[0])}, a date with a close. Say what "
            "holds on such dates with .reindex(close.index) and .ffill() or .fillna(...), "
            "or shorten the closes."
        )


def no_shared_date(own: pd.Index, dates: pd.Index, what: str) -> str:
    """The error for values that cannot be put on ``dates``."""
    return (
        f"The {what} share no date with the closes: their index is {_span(own)}, and that of "
        f"the closes is {_span(dates)}. {how_to_match(own, dates)}"
    )


def how_to_match(own: pd.Index, dates: pd.Index) -> str:
    """How two indexes that share no date differ, and what to do about it."""
    if not (isinstance(own, pd.DatetimeIndex) and isinstance(dates, pd.DatetimeIndex)):
        return "Give both the same kind of index, such as a DatetimeIndex."
    if str(own.tz) != str(dates.tz):
        zones = f"{own.tz or 'none'} and {dates.tz or 'none'}"
        return f"Their time zones differ ({zones}): drop them with .tz_localize(None)."
    if own.normalize().isin(dates.normalize()).any():
        return "Their times of day differ: drop them with index.normalize()."
    return "They cover different dates: pass both for the same period."


def _span(index: pd.Index) -> str:
    if not len(index):
        return "empty"
    return f"{day_name(index[0])} to {day_name(index[-1])} ({index.dtype})"
