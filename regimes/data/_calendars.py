"""When a market trades: by its exchange's calendar where that is known, else by its own dates."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.clock import EXCHANGES, SETTLING, Clock, exchange_in, sessions
from _regimes_base.series import is_slower_than_daily, periods_per_year

EVERY_DAY = 365
RECENT_BARS = 22  # enough to tell their spacing
HALF_DAY_HOURS = 4.0  # by which an exchange may close early
_EARLIEST_CLOSE = pd.Timedelta(hours=3)  # in UTC, a little before Wellington's


class Hours(NamedTuple):
    """A market's day by its local clock, where a calendar is lacking or does not say enough."""

    zone: str
    earliest_close: float  # in hours after midnight
    bar_finished: float
    needs_next_open: bool = False  # then Friday's bar waits for Monday

    @property
    def clock(self) -> Clock:
        """When a day's close is set."""
        latest = self.bar_finished - SETTLING / pd.Timedelta(hours=1)
        if self.needs_next_open:
            return Clock(self.zone, latest, latest, fridays_on_sunday=True)
        if latest - self.earliest_close > HALF_DAY_HOURS:
            return Clock(self.zone, self.earliest_close, latest)
        exchange = exchange_in(self.zone)
        if exchange and EXCHANGES[exchange].close == latest:
            return Clock.of(exchange)
        return Clock(self.zone, latest, latest)

    def closed(self, day: pd.Timestamp) -> pd.Timestamp:
        """The earliest moment, in UTC, at which ``day``'s close can be known."""
        return self._at(day, self.earliest_close)

    def finished(self, day: pd.Timestamp) -> pd.Timestamp:
        """When, in UTC, ``day``'s bar can be had."""
        weekend = 48 if self.needs_next_open and day.day_of_week == 4 else 0
        return self._at(day, self.bar_finished + weekend)

    def _at(self, day: pd.Timestamp, hours: float) -> pd.Timestamp:
        local = day + pd.Timedelta(minutes=round(60 * hours))
        return local.tz_localize(self.zone, True, "shift_forward").tz_convert("UTC")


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


def next_day(dates: pd.DatetimeIndex, code: str | None, day: pd.Timestamp) -> pd.Timestamp:
    """The trading day after ``day``: by the calendar, else by the weekdays of ``dates``."""
    session = next_session(code, day)
    return session[0] if session else _days_ahead(dates, day)[0]


def next_bar(
    dates: pd.DatetimeIndex, code: str | None, day: pd.Timestamp, hours: Hours | None = None
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """When the bar after ``day`` closes at the earliest, and by when it must be there."""
    day = pd.Timestamp(day.date())
    periods = periods_per_year(recent := dates[-RECENT_BARS:])
    if is_slower_than_daily(recent) and hours is None:
        # Such a bar can carry the date on which its period starts.
        earliest = day + pd.Timedelta(days=max(365 // periods - (3 if periods > 12 else 5), 1))
        latest = day + pd.Timedelta(days=max(2 * 366 // periods, 7))
    elif (periods != EVERY_DAY or code == "24/7") and (session := next_session(code, day)):
        return session[1], hours.finished(session[0]) if hours else session[1] + SETTLING
    elif periods == EVERY_DAY:
        earliest, latest = day + pd.Timedelta(days=1), day + pd.Timedelta(days=2, hours=12)
    else:
        ahead = _days_ahead(dates, day)
        earliest, latest = ahead[0], ahead[2] + pd.Timedelta(days=1)  # room for two holidays
    if hours:
        return hours.closed(earliest), max(latest.tz_localize("UTC"), hours.finished(earliest))
    return (earliest + _EARLIEST_CLOSE).tz_localize("UTC"), latest.tz_localize("UTC")


def _days_ahead(dates: pd.DatetimeIndex, day: pd.Timestamp) -> list[pd.Timestamp]:
    traded = {*dates[-RECENT_BARS:].day_of_week}
    week = traded if len(traded) >= 5 else traded | {*range(5)}
    following = (day + pd.Timedelta(days=n) for n in range(1, 8))
    return [ahead for ahead in following if ahead.day_of_week in week]
