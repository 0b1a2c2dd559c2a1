"""When Yahoo's bar for a day is finished, and which day its close belongs to."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from regimes.data import _calendars as calendars
from regimes.data._calendars import Hours

_DAY = pd.Timedelta(days=1)
_HOUR = pd.Timedelta(hours=1)
_LAST_TRADE_SLACK = pd.Timedelta(minutes=5)
_ROUND_THE_CLOCK = pd.Timedelta(hours=20)
_BUSY_VOLUME = 1e6  # shares a day, at which no five minutes pass without a trade
_SETTLING_HOURS = calendars.SETTLING / _HOUR
_NOON = 12.0  # no future settles earlier, even on a half day
_FUND_DELAY_HOURS = 5.0  # a US fund's price for 16:00 is stamped at about 20:05

Facts = Mapping[str, Any]  # yfinance's history_metadata


def hours_of(facts: Facts, zone: str, calendar: str | None) -> Hours | None:
    """The ticker's hours, unless its exchange's calendar says it all or Yahoo says nothing."""
    instrument, session = facts.get("instrumentType"), _session(facts)
    if calendar and instrument != "MUTUALFUND":
        return None
    if instrument == "CURRENCY" or (session and session[1] - session[0] >= _ROUND_THE_CLOCK):
        return Hours(zone, _NOON, 24 + _SETTLING_HOURS)
    if session is None:
        return None
    opens, closes = (stamp.hour + stamp.minute / 60 for stamp in session)
    delay = _FUND_DELAY_HOURS if instrument == "MUTUALFUND" else _SETTLING_HOURS
    return Hours(zone, max(opens, closes - calendars.HALF_DAY_HOURS), closes + delay)


def finished(
    bars: pd.DataFrame, facts: Facts, zone: str, calendar: str | None, now: pd.Timestamp
) -> pd.DataFrame:
    """``bars`` without the running day, which Yahoo sends as if it had closed."""
    session = _session(facts)
    if session is None:
        today = pd.Timestamp(now.tz_convert(zone).date())
        known = calendars.next_session(calendar, today - _DAY)
        closed = known is not None and now >= known[1] + calendars.SETTLING
        return bars[bars.index < (today + _DAY if closed else today)]

    start, end = session
    running = now < end + calendars.SETTLING
    if end - start < _ROUND_THE_CLOCK:
        running = running or _lags(bars, facts, end)
    elif calendar != "24/7":  # Sunday evening's trading belongs to Monday
        bars = bars[bars.index.day_of_week < 5]
    day = pd.Timestamp((end - pd.Timedelta(seconds=1)).date())
    return bars[bars.index < (day if running else day + _DAY)]


def _session(facts: Facts) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    period = (facts.get("currentTradingPeriod") or {}).get("regular") or {}
    start, end = period.get("start"), period.get("end")
    return (start, end) if all(isinstance(stamp, pd.Timestamp) for stamp in (start, end)) else None


def _lags(bars: pd.DataFrame, facts: Facts, close: pd.Timestamp) -> bool:
    """Whether the reply is from before the close, whatever the clock says."""
    last_trade = facts.get("regularMarketTime")
    if not isinstance(last_trade, pd.Timestamp) or last_trade >= close - _LAST_TRADE_SLACK:
        return False
    if facts.get("instrumentType") not in ("EQUITY", "ETF"):
        return True
    # A thin share's last trade can be hours before the close. A busy one's cannot.
    usual = bars["volume"].iloc[-22:].median()
    return bool(usual > _BUSY_VOLUME and bars["volume"].iloc[-1] < usual)
