"""A ticker's whole history from Yahoo, through yfinance, with its failures told apart."""

import contextlib
import logging
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.reading.late_closes import closed_at_next_open, first_late_close
from _regimes_base.reading.names import RANGE
from regimes.data import _calendars as calendars
from regimes.data._errors import RateLimitError, UnknownTickerError, YahooError
from regimes.data._instruments import untradable_kind
from regimes.data._repairs import REDATED
from regimes.data._venues import calendar_of

from ._history import ROLES, Download, rescaled
from ._hours import finished, hours_of

RETRY_WAITS = (1.0, 3.0)  # seconds
_RETRY_DEADLINE = 60.0  # no attempt starts later than this after the first
_TIMEOUT = 10
_CHART_URL = "https://query2.finance.yahoo.com/v8/finance/chart/"
_SPAN = pd.DateOffset(years=99)  # Yahoo refuses 100 in one request
_OVERLAP = pd.Timedelta(days=14)
_ROUNDING = 1e-4
_FACTS = (
    "exchangeTimezoneName",
    "instrumentType",
    "currentTradingPeriod",
    "regularMarketTime",
    "currency",
)

logger = logging.getLogger("regimes.data")


def first_day_asked(now: pd.Timestamp) -> pd.Timestamp:
    """Where the request for a history starts."""
    return pd.Timestamp(now.date()) - _SPAN


def download(ticker: str, *, retry: bool = True, older: bool = True) -> Download:
    """The whole history, as each dividend and split rewrites all that came before it.

    With ``older``, a history that is too long for one request gets a second.
    """
    deadline = time.monotonic() + _RETRY_DEADLINE
    for wait in RETRY_WAITS if retry else ():
        try:
            return _attempt(ticker, older)
        except YahooError as error:
            if isinstance(error, UnknownTickerError) or time.monotonic() + wait > deadline:
                raise
            logger.info("%s: %s; trying again in %g s", ticker, error, wait)
            time.sleep(wait)
    return _attempt(ticker, older)


@cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    """yfinance's own SQLite files fail when shared or damaged, so each process has fresh ones."""
    import yfinance

    folder = tempfile.TemporaryDirectory(prefix="regimes-", ignore_cleanup_errors=True)
    yfinance.set_tz_cache_location(folder.name)
    return folder


class _Remembering:
    """yfinance's connection, asking each thing once: one reply is read as sent and as repaired."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self.get = connection.cache_get

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)


def _attempt(ticker: str, older: bool) -> Download:
    import yfinance

    _private_folder()
    # yfinance remembers replies, failures included, and would not ask again.
    yfinance.data.YfData.cache_get.cache_clear()
    asked = calendars.utc_now()
    span = first_day_asked(asked), pd.Timestamp(asked.date()) + pd.Timedelta(days=2)
    try:
        handle = yfinance.Ticker(ticker)
        handle._data = _Remembering(yfinance.data.YfData())
        sent = _bars(handle, *span)
        facts = {name: handle.history_metadata.get(name) for name in _FACTS}
        # A yield near zero can move a hundredfold, which a repair takes for a change of unit.
        repaired = sent if sent.empty or untradable_kind(ticker) else _repaired(handle, *span)
    except Exception as error:  # yfinance lets through whatever a broken reply causes
        raise _explained(ticker, error) from error
    if sent.empty:
        raise YahooError("Yahoo sent no prices")

    zone = facts["exchangeTimezoneName"]
    calendar = calendar_of(ticker, zone, facts["instrumentType"] or "")
    history = Download(
        sent,
        asked,
        calendar,
        hours=hours_of(facts, zone, calendar),
        currency=facts["currency"] or None,
    )
    if repaired is None:
        history.notices.append("yfinance could not check these prices for Yahoo's known errors.")
    else:
        history = replace(history, bars=repaired, repairs=_changes(sent, repaired))
    if older and sent.index[0] < span[0] + _OVERLAP:
        history = _with_older_days(history, handle, span[0])
    if facts["instrumentType"] == "CURRENCY":
        history = with_closes_redated(history)
    bars = finished(history.bars, facts, zone, calendar, asked)
    if bars.empty:
        raise YahooError("Yahoo has no finished day yet")
    return replace(history, bars=bars)


def with_closes_redated(history: Download) -> Download:
    """A currency's history with each close on its own day."""
    columns = {role: column.to_numpy() for role, column in history.bars.items()}
    if (first := first_late_close(columns, is_currency=True)) is None:
        return history
    bars = pd.DataFrame(closed_at_next_open(columns, first), history.bars.index).iloc[:-1]
    return replace(
        history,
        bars=bars[bars.index.day_of_week < 5],
        hours=history.hours and history.hours._replace(needs_next_open=True),
        notices=[*history.notices, REDATED],
    )


@contextlib.contextmanager
def _exceptions(hidden: bool) -> Iterator[None]:
    import yfinance

    debug = yfinance.config.debug
    before, debug.hide_exceptions = debug.hide_exceptions, hidden
    try:
        yield
    finally:
        debug.hide_exceptions = before


def _bars(
    handle: Any, start: pd.Timestamp, end: pd.Timestamp, repair: bool = False
) -> pd.DataFrame:
    # A repair may ask for hourly bars that Yahoo lacks, and can do much without them.
    with _exceptions(hidden=repair):
        reply = handle.history(
            start=f"{start:%Y-%m-%d}",
            end=f"{end:%Y-%m-%d}",
            auto_adjust=False,
            actions=False,
            repair=repair,
            timeout=_TIMEOUT,
        )
    bars = reply.reindex(columns=[*ROLES]).rename(columns=ROLES).astype(float)
    # Midnight on the exchange; in UTC, Asia and Europe would move back a day.
    bars.index = pd.DatetimeIndex(bars.index).tz_localize(None).normalize().as_unit("us")
    return bars[bars["close"].notna()]


def _repaired(handle: Any, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame | None:
    """The bars after yfinance's repair of wrong units, splits and dividends, unless it fails."""
    from yfinance.exceptions import YFRateLimitError

    try:
        with warnings.catch_warnings(action="ignore"):
            bars = _bars(handle, start, end, repair=True)
    except YFRateLimitError:
        raise
    except Exception as error:
        logger.info("yfinance's repair failed: %r", error)
        return None
    return None if bars.empty else bars


def _changes(sent: pd.DataFrame, repaired: pd.DataFrame) -> dict[str, str]:
    """The days whose bar or return was changed. Those before them are merely scaled to match."""

    def shape(bars: pd.DataFrame) -> pd.DataFrame:
        close = bars["adjusted close"].fillna(bars["close"])
        return bars[[*RANGE]].div(bars["close"], axis=0).assign(move=close / close.shift() - 1)

    before, after = shape(sent).reindex(repaired.index), shape(repaired)
    changed = ~np.isclose(before, after, rtol=0, atol=_ROUNDING, equal_nan=True)
    changes = {}
    for row in np.flatnonzero(changed.any(axis=1)):
        was, now = before["move"].iloc[row], after["move"].iloc[row]
        what = f"{was:+.2%} to {now:+.2%}" if np.isfinite(was) else "close"
        changes[f"{repaired.index[row]:%Y-%m-%d}"] = what if changed[row, -1] else "open or range"
    return changes


def _with_older_days(history: Download, handle: Any, first: pd.Timestamp) -> Download:
    try:
        older = _bars(handle, first + 2 * _OVERLAP - _SPAN, first + 2 * _OVERLAP)
    except Exception as error:
        notice = f"Yahoo sent nothing from before {first:%Y-%m-%d} ({type(error).__name__})."
        return replace(history, notices=[*history.notices, notice])
    kept = rescaled(older, history.bars)[0]
    return replace(history, bars=pd.concat([kept[kept.index < first], history.bars]))


def _explained(ticker: str, error: Exception) -> YahooError:
    from yfinance import exceptions

    if isinstance(error, exceptions.YFRateLimitError):
        return RateLimitError("Yahoo's rate limit was reached (HTTP 429)")
    # By name, because the class is curl_cffi's or, where that is not installed, requests'.
    if isinstance(error, exceptions.YFTickerMissingError) or type(error).__name__ == "HTTPError":
        reason = getattr(error, "yahoo_reason", None) or ""
        if "No data found" in reason or _probe_status(ticker) == 404:
            return UnknownTickerError(f"Yahoo does not know the ticker {ticker}")
    return YahooError(f"Yahoo is down or cannot be reached ({type(error).__name__})")


def _probe_status(ticker: str) -> int | None:
    """yfinance calls a ticker missing on a server's error too; its remembered probe says which."""
    from yfinance.data import YfData

    query = {"range": "1d", "interval": "1d"}
    try:
        return (
            YfData().cache_get(url=_CHART_URL + ticker, params=query, timeout=_TIMEOUT).status_code
        )
    except Exception:
        return None
