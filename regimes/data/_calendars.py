"""When a market trades: by its exchange's calendar where that is known, else by its own dates."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.clock import (
    EXCHANGES,
    SETTLING,
    Clock,
    end_of_last_period,
    exchange_in,
    sessions,
)
from _regimes_base.series import is_slower_than_daily, periods_per_year

EVERY_DAY = 365
RECENT_BARS = 22  # enough to tell their spacing
HALF_DAY_HOURS = 4.0  # by which an exchange may close early
_LONGEST_HOLIDAY = 3  # weekdays, where no calendar is known
_SUNDAY = 6
# For want of a clock. Wellington closes first, and no market with a weekend after New York's 17:00.
_ANY_HOUR = Clock.of("03:00 to 24:00")
_ANY_EXCHANGE = Clock("America/New_York", -2.0, 17.0)


class Hours(NamedTuple):
    """What Yahoo says of a market's day, where a calendar is lacking or does not say enough."""

    zone: str
    earliest_close: float  # in hours after midnight
    bar_finished: float
    needs_next_open: bool = False  # then Friday's bar waits for Monday

    @property
    def span(self) -> Clock:
        """The times between which a day can close, a half day included."""
        latest = self.bar_finished - SETTLING / pd.Timedelta(hours=1)
        return Clock(self.zone, self.earliest_close, latest, None, self.needs_next_open)

    @property
    def clock(self) -> Clock:
        """When a usual day's close is set."""
        span = self.span
        if span.latest - span.earliest > HALF_DAY_HOURS and not self.needs_next_open:
            return span
        exchange = exchange_in(self.zone)
        if exchange and EXCHANGES[exchange].close == span.latest:
            return Clock.of(exchange)
        return span._replace(earliest=span.latest)


class LastBar(NamedTuple):
    """The last day that a bar covers, and when it closes.

    It is sure to be running until ``running_until``, and may be until ``finished_at``.
    """

    last_day: pd.Timestamp
    running_until: pd.Timestamp
    finished_at: pd.Timestamp


class NextBar(NamedTuple):
    """The trading day after some day: the moments, in UTC, that matter of its bar."""

    day: pd.Timestamp
    closes: pd.Timestamp  # at the earliest
    final: pd.Timestamp  # from when a vendor can have it
    due: pd.Timestamp  # by when it must be there


def utc_now() -> pd.Timestamp:
    """The clock, in one place."""
    return pd.Timestamp.now("UTC")


def next_session(code: str | None, day: pd.Timestamp) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """The trading day after ``day`` and its close, if the calendar is known that far."""
    if code is None:
        return None
    days, closes = sessions(code)
    at = int(np.searchsorted(days, np.datetime64(day.date()), side="right"))
    if not 0 < at < len(days):
        return None
    return pd.Timestamp(days[at]), pd.Timestamp(closes[at], tz="UTC")


def holidays(code: str, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of ``days`` the calendar has no session on, and which it covers at all."""
    known = sessions(code).days
    covered = (days >= known[0]) & (days <= known[-1])
    return covered & (known[np.searchsorted(known, days).clip(max=len(known) - 1)] != days), covered


def last_bar(dates: pd.DatetimeIndex, clock: Clock | None) -> LastBar:
    """When the last of the bars of ``dates`` closes."""
    local = dates if dates.tz is None else dates[-RECENT_BARS:].tz_localize(None)
    return _last_bar(local.to_numpy()[-RECENT_BARS:].astype("M8[D]").tobytes(), clock)


@lru_cache(maxsize=256)  # hundreds of symbols share a clock and their latest days
def _last_bar(days: bytes, clock: Clock | None) -> LastBar:
    recent = pd.DatetimeIndex(np.frombuffer(days, "M8[D]"))
    day, periods = recent[-1], periods_per_year(recent)
    if not is_slower_than_daily(recent):
        clock = clock or (_ANY_HOUR if periods == EVERY_DAY else _ANY_EXCHANGE)
        return LastBar(day, _close(clock, day, earliest=True), _close(clock, day))
    end, clock = end_of_last_period(recent), clock or _ANY_EXCHANGE
    if periods == 52 and day.day_of_week == _SUNDAY:  # it may begin its week, or end it
        return LastBar(day, day.tz_localize("UTC"), _close(clock, end))
    return LastBar(end, _close(clock, end), _close(clock, end))


def next_bar(
    dates: pd.DatetimeIndex, code: str | None, day: pd.Timestamp, clock: Clock | None = None
) -> NextBar:
    """The bar after ``day``'s: by the calendar ``code``, else by the weekdays of ``dates``."""
    day = pd.Timestamp(day.date())
    periods = periods_per_year(recent := dates[-RECENT_BARS:])
    if is_slower_than_daily(recent):
        # Such a bar can carry the date on which its period starts.
        first = day + pd.Timedelta(days=max(365 // periods - (3 if periods > 12 else 5), 1))
        due = day + pd.Timedelta(days=max(2 * 366 // periods, 7))
    elif (periods != EVERY_DAY or code == "24/7") and (session := next_session(code, day)):
        first, closes = session
        final = max(closes, _close(clock, first) if clock else closes) + SETTLING
        return NextBar(first, closes, final, final)
    elif periods == EVERY_DAY:
        first, due = day + pd.Timedelta(days=1), day + pd.Timedelta(days=2, hours=12)
    else:
        ahead = _days_ahead(dates, day)
        first, due = ahead[0], ahead[2] + pd.Timedelta(days=1)  # room for two holidays
    closes = _close(clock or _ANY_HOUR, first, earliest=True)
    final = (_close(clock, first) if clock else closes) + SETTLING
    return NextBar(first, closes, final, max(due.tz_localize("UTC"), final))


def missing_bars(dates: pd.DatetimeIndex, calendar: str | None, first: int) -> np.ndarray:
    """For each date from place ``first`` but the last, whether a bar is missing after it."""
    periods = periods_per_year(recent := dates[-RECENT_BARS:])
    days = dates[first:].tz_localize(None).to_numpy().astype("datetime64[D]")
    if is_slower_than_daily(recent) or periods == EVERY_DAY:
        return np.diff(days).astype(int) > 1.6 * 365 / periods
    too_long = np.busday_count(days[:-1] + np.timedelta64(1, "D"), days[1:]) > _LONGEST_HOLIDAY
    if calendar is None:
        return too_long
    known = sessions(calendar).days
    skipped = np.searchsorted(known, days[1:]) > np.searchsorted(known, days[:-1], "right")
    return np.where((days[:-1] >= known[0]) & (days[1:] <= known[-1]), skipped, too_long)


@lru_cache(maxsize=256)  # hundreds of symbols share a clock and a day
def _close(clock: Clock, day: pd.Timestamp, *, earliest: bool = False) -> pd.Timestamp:
    return pd.Timestamp(
        clock.closes(np.array([day.to_datetime64()]), earliest=earliest)[0], tz="UTC"
    )


def _days_ahead(dates: pd.DatetimeIndex, day: pd.Timestamp) -> list[pd.Timestamp]:
    traded = {*dates[-RECENT_BARS:].day_of_week}
    week = traded if len(traded) >= 5 else traded | {*range(5)}
    following = (day + pd.Timedelta(days=n) for n in range(1, 8))
    return [ahead for ahead in following if ahead.day_of_week in week]
