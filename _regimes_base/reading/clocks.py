"""The day that a time stamp stands for, when Monday's bar is stamped on Sunday evening."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .numbers import matches, sample

_STAMP = r"[T ](?P<hour>\d\d):(?P<minute>\d\d)[:.\d]* ?(?P<zone>(?:Z|UTC|GMT)?(?:[-+][:\d]+)?)$"
_HOUR, _DAY = 3600, 86_400
# The earliest that Monday's bar is stamped on Sunday. By local clocks, Riyadh has closed by then.
_EVENING_IN_UTC, _EVENING = 10 * _HOUR, 18 * _HOUR


def local_times(stamps: pd.DatetimeIndex) -> np.ndarray:
    """``stamps`` without their zone, on the days that their bars belong to."""
    times = (stamps if stamps.tz is None else stamps.tz_localize(None)).to_numpy()
    if (times == times.astype("datetime64[D]")).all():
        return times  # dates alone
    seconds = times[~np.isnat(times)].astype("datetime64[s]").astype(np.int64)
    in_utc = stamps.tz is not None and stamps.tz.utcoffset(None) == datetime.timedelta(0)
    offset = _offset_east(seconds, _EVENING_IN_UTC if in_utc else _EVENING)
    return times + np.timedelta64(offset, "s")


def by_written_times(days: np.ndarray, column: pa.Array) -> np.ndarray:
    """``days`` moved as `local_times` would move them, by the times that ``column`` gives."""
    dated = ~np.isnat(days)
    if not matches(sample(column), _STAMP).any() or np.is_busday(days[dated]).all():
        return days
    stamps = pc.extract_regex(column.filter(dated), _STAMP)
    if stamps.null_count:
        return days
    hour, minute, zone = stamps.flatten()
    seconds = days[dated].astype(np.int64) * _DAY + hour.cast(pa.int64()).to_numpy() * _HOUR
    seconds += minute.cast(pa.int64()).to_numpy() * 60
    in_utc = matches(zone, r"^([A-Z]+|[A-Z]*[-+][0:]+)$").all()
    days[dated] = (seconds + _offset_east(seconds, _EVENING_IN_UTC if in_utc else _EVENING)) // _DAY
    return days


def days_of_unix_times(seconds: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The day of each time, judging the week by the ``known`` ones."""
    offset = _offset_east(seconds[known], _EVENING_IN_UTC)
    return ((seconds + offset) // _DAY).astype("datetime64[D]")


def _offset_east(seconds: np.ndarray, evening: int) -> int:
    """Seconds to add to times whose week begins on Sunday evening, as Sydney's does in UTC."""
    if _straddle_midnight(seconds):
        return _HOUR
    on_sunday = (seconds // _DAY + 3) % 7 == 6
    if not on_sunday.any():
        return 0
    earliest = int((seconds[on_sunday] % _DAY).min())
    offset = _DAY - earliest + _HOUR  # and an hour, for summer time
    weekdays_only = (((seconds + offset) // _DAY + 3) % 7 < 5).all()
    return offset if earliest >= evening and weekdays_only else 0


def _straddle_midnight(seconds: np.ndarray) -> bool:
    """Whether bars begin at midnight, but at 23:00 while two countries' summer times differ."""
    clock = np.unique(seconds % _DAY).tolist()
    return clock in ([0, 23 * _HOUR], [0, _HOUR, 23 * _HOUR])
