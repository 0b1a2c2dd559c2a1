"""When a market's day closes, and how its prices carry that with them."""

import datetime
import re
import zoneinfo
from functools import lru_cache
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from _regimes_base.frames import as_pandas
from _regimes_base.series import periods_per_year

from ._exchanges import EXCHANGES, sessions

Table = TypeVar("Table", pd.Series, pd.DataFrame)

_KEY = "closes_at"
_TIME = r"(\d\d?):([0-5]\d)(?::[0-5]\d)?"
_WRITTEN = re.compile(
    rf"{_TIME}(?: to {_TIME})? ?(?:([+-])(\d\d):?(\d\d)|([A-Za-z][\w/+-]*))?(, Fridays on Sunday)?"
)
_FRIDAY = 4
_FIRST_YEAR = np.timedelta64(365, "D")
_STRAY_DAYS = 3  # in a year, by which two files of one exchange may differ


class Clock(NamedTuple):
    """The time of day at which a market's close is set, or the times between which it is.

    As text it is an exchange's code, such as "XTKS", or a time, such as "15:00 Asia/Tokyo".
    """

    zone: str
    earliest: float  # in hours after local midnight
    latest: float
    exchange: str | None = None  # whose calendar has the half days and the earlier hours
    fridays_on_sunday: bool = False  # as where a currency's day closes at the next one's open

    @classmethod
    def of(cls, given: "ClockLike") -> "Clock":
        """From an exchange's code, a time in UTC or with its zone, or a number of hours in UTC."""
        if isinstance(given, Clock):
            return given
        if isinstance(given, int | float) and not isinstance(given, bool) and 0 <= given <= 48:
            return cls("UTC", float(given), float(given))
        if isinstance(given, datetime.time) and isinstance(given.tzinfo, zoneinfo.ZoneInfo):
            return _read(f"{given:%H:%M} {given.tzinfo.key}")
        return _read(str(given).strip())

    def __str__(self) -> str:
        if self.exchange:
            return self.exchange
        minutes = dict.fromkeys(round(60 * hours) for hours in (self.earliest, self.latest))
        times = " to ".join(f"{whole // 60:02}:{whole % 60:02}" for whole in minutes)
        return f"{times} {self.zone}{', Fridays on Sunday' * self.fridays_on_sunday}"

    def closes(self, days: np.ndarray, *, earliest: bool = False) -> np.ndarray:
        """The latest moment in UTC at which each of ``days`` can close, or the ``earliest``."""
        days = days.astype("M8[D]")
        moments = np.full(len(days), np.datetime64("NaT", "s"))
        if self.exchange and self.zone != "UTC":
            open_days, closes = sessions(self.exchange)
            rows = np.searchsorted(open_days, days).clip(max=len(open_days) - 1)
            moments = np.where(open_days[rows] == days, closes[rows].astype("M8[s]"), moments)
        if (usual := np.isnat(moments)).any():
            moments[usual] = self._usual_closes(days[usual], earliest)
        return moments

    def _usual_closes(self, days: np.ndarray, earliest: bool) -> np.ndarray:
        hours = self.earliest if earliest else self.latest
        if self.fridays_on_sunday and not earliest:
            days = days + 2 * (pd.DatetimeIndex(days).day_of_week == _FRIDAY).astype("m8[D]")
        local = pd.DatetimeIndex(days + np.timedelta64(round(3600 * hours), "s"))
        placed = local.tz_localize(self.zone, np.full(len(days), earliest), "shift_forward")
        return placed.tz_convert(None).to_numpy()


ClockLike: TypeAlias = Clock | str | float | datetime.time


def closing_at(prices: Table, time: ClockLike) -> Table:
    """``prices``, or any other dated values, with the time of day at which they become known.

    Use it for a table whose market `load_prices` cannot tell by its ticker or its file's name, so
    that no other market uses its values too early, or waits for them needlessly.

    Parameters
    ----------
    prices
        A Series or DataFrame. It is not changed.
    time
        An exchange's code in exchange_calendars, such as "XTKS"; a time with its zone, such as
        "16:15 America/New_York"; or a time in UTC, such as "06:00". A value that is published on
        the morning after its date has a time past 24:00, such as "33:00 America/New_York".

    See Also
    --------
    load_series : Reads an outside series.
    strategies.portfolio : Makes a market that closes early wait for its next close.

    Notes
    -----
    A market without a time is presumed to close with another whose holidays it keeps, and otherwise
    with New York. One that trades at weekends is taken for a coin. If its moves then clearly follow
    another's by a day, it is taken to close first, and waits for a bar. What the first two years
    show holds from the start. A lead that becomes clear later holds from that day, so that later
    prices change no earlier figure. A portfolio of over 100 symbols is asked only about its first
    year.

    Examples
    --------
    >>> spread = pd.Series([1.2, 1.3], pd.to_datetime(["2024-01-04", "2024-01-05"]))
    >>> closing_at(spread, "17:30 Europe/Berlin").attrs
    {'closes_at': '17:30 Europe/Berlin'}
    """
    prices = as_pandas(prices)
    if not isinstance(prices, pd.Series | pd.DataFrame):
        raise ValueError(f"closing_at takes a Series or DataFrame; got a {type(prices).__name__}.")
    timed = prices.copy(deep=False)
    timed.attrs = {**prices.attrs, _KEY: str(Clock.of(time))}
    return timed


def clock_of(values: object) -> Clock | None:
    """The clock that ``values`` carry, if they have one."""
    text = getattr(values, "attrs", {}).get(_KEY)
    return None if text is None else Clock.of(text)


def presumed_clock(dates: pd.Index) -> Clock:
    """For want of a clock: New York's, the last stock market to close, or else a coin's."""
    return _read("24/7" if periods_per_year(dates) == 365 else "XNYS")


def share_holidays(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two markets trade on the same days in their first year together.

    One that only lacks some of the other's days may have been halted, or have lost some rows.
    """
    if not (len(one) and len(other)):
        return False
    first = max(one[0], other[0])
    last = min(first + _FIRST_YEAR, one[-1], other[-1])
    one, other = (
        days[days.searchsorted(first) : days.searchsorted(last, "right")] for days in (one, other)
    )
    shared = len(np.intersect1d(one, other))
    fewer, more = sorted((len(one) - shared, len(other) - shared))
    return shared > 0 and fewer == 0 and more <= _STRAY_DAYS


@lru_cache(maxsize=256)
def _read(text: str) -> Clock:
    if code := next((code for code in EXCHANGES if code.upper() == text.upper()), None):
        zone, close, _ = EXCHANGES[code]
        return Clock(zone, close, close, code)
    if written := _WRITTEN.fullmatch(text):
        hour, minute, last_hour, last_minute, sign, *offset, zone, fridays = written.groups()
        earliest = int(hour) + int(minute) / 60
        latest = int(last_hour) + int(last_minute) / 60 if last_hour else earliest
        if sign:
            east = int(f"{sign}1") * (int(offset[0]) + int(offset[1]) / 60)
            earliest, latest = max(earliest - east, 0.0), max(latest - east, 0.0)
        if earliest <= latest <= 48:
            return Clock(_checked_zone(zone), earliest, latest, None, bool(fridays))
    raise ValueError(
        'closes_at needs a time in UTC, such as "06:00", a time with its zone, such as '
        f'"15:30 Asia/Tokyo", or an exchange\'s code, such as "XTKS"; got {text!r}.'
    )


def _checked_zone(zone: str | None) -> str:
    if zone in (None, "Z"):
        return "UTC"
    try:
        return zoneinfo.ZoneInfo(zone).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"closes_at names the time zone {zone!r}, which is unknown. Write one such as "
            '"America/New_York".'
        ) from None
