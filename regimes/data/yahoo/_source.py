"""Yahoo's prices through a cache that a scheduled job can rely on."""

import contextlib
import re
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from _regimes_base.cache import cache_dir
from _regimes_base.currencies import in_currency
from _regimes_base.reading.errors import DataError
from _regimes_base.wording import counted
from regimes.data import _calendars as calendars
from regimes.data._bars import Cleaned, Fault, Rows, Window, clean_prices
from regimes.data._errors import UnknownTickerError, YahooError
from regimes.data._instruments import ALIASES
from regimes.data._market import Market, Quoting

from ._download import download, first_day_asked, with_closes_redated
from ._history import Download, load, rescaled, store

DEFAULT_START = np.datetime64("1999-01-01")
LOCK_TIMEOUT = 300.0  # seconds
PACE = 1.0  # seconds from one ticker to the next, each of which takes two requests
_UNPACED = 20  # tickers
_PUBLISHED_WITHIN = pd.Timedelta(days=7)  # a bar that has not come by then never will
_MOST_FAILURES = 5  # tickers in a row; asking on only prolongs a rate limit
_MOST_REPAIRS_NAMED = 10
# In a file a last close of 0 is a bankruptcy, but from Yahoo it is a failure.
_ZEROED = "the close is 0, and returns need prices above zero. Leave it out with start or end."
_SHARE_CLASS = re.compile(r"(?<=[A-Z])\.(?=[ABC](\.[A-Z]+)?$)")


class Yahoo:
    """Loads tickers for one call, each cached as it comes, so that a second call resumes.

    A long list is paced. Once Yahoo has failed, each ticker gets one attempt; after several in a
    row, none. With ``rates``, the closes are rates of interest, which may be zero or negative.
    """

    def __init__(self, offline: bool, rates: bool = False) -> None:
        self._offline = offline
        self._market = partial(_market, clean=_rates if rates else _prices)
        self._retry = True
        self._failures: list[YahooError] = []
        self._asked, self._last_asked = 0, 0.0

    def market(self, name: str, window: Window) -> Market:
        """The market of a ticker or an alias, from the cache if that covers ``window``."""
        ticker = ALIASES.get(name, name)
        if window.start is None:
            if window.end is not None and window.end < DEFAULT_START:
                raise DataError(f"Yahoo's prices start at {DEFAULT_START} unless start is given.")
            window = window._replace(start=DEFAULT_START)
        path = _cache_file(name)
        cached = _load(path, ticker)
        if cached and _covers(cached, window):
            return self._market(name, cached, window)
        try:
            if self._offline:
                raise YahooError("Running offline")
            if len(self._failures) >= _MOST_FAILURES:
                last = self._failures[-1]
                raise type(last)(f"{last}, so this ticker was not asked for")
            self._wait_for_turn()
            with _locked(path.parent):
                cached = _load(path, ticker)  # another process may have fetched it meanwhile
                if cached and _covers(cached, window):
                    return self._market(name, cached, window)
                return self._refresh(name, path, cached, window)
        except YahooError as error:
            if cached is None:
                raise type(error)(self._without_cache(ticker, error)) from error
            return self._market(name, cached, window, trouble=str(error))

    def _wait_for_turn(self) -> None:
        self._asked += 1
        if self._asked > _UNPACED and (wait := self._last_asked + PACE - time.monotonic()) > 0:
            time.sleep(wait)
        self._last_asked = time.monotonic()

    def _refresh(self, name: str, path: Path, cached: Download | None, window: Window) -> Market:
        older = cached is None or cached.bars.index[0] >= first_day_asked(calendars.utc_now())
        try:
            history = download(ALIASES.get(name, name), retry=self._retry, older=older)
        except YahooError as error:
            if error.__cause__ and not isinstance(error, UnknownTickerError):
                self._retry = False
                self._failures.append(error)
            raise
        self._failures.clear()
        if cached:
            history = _with_lost_days(history, cached, path)
        try:
            market = self._market(name, history, window)
        except DataError as error:
            if cached is None:
                raise
            raise YahooError(f"Yahoo's reply is unusable ({error.cause})") from error
        notices = []
        try:
            store(path, history)
        except OSError as error:
            notices.append(
                f"The download was not cached ({error.strerror or 'cannot write'}); "
                "set REGIMES_CACHE_DIR to a folder that can be written."
            )
        stale = window.end is None and market.is_behind()
        if stale:
            notices.append(f"Yahoo's prices end on {history.bars.index[-1]:%Y-%m-%d}.")
        return replace(market, stale=stale, notices=(*market.notices, *notices))

    def _without_cache(self, ticker: str, error: YahooError) -> str:
        dashed = _SHARE_CLASS.sub("-", ticker)
        hint = f" Did you mean {dashed}? Yahoo writes a share's class with a dash."
        if isinstance(error, UnknownTickerError):
            spelling = " Check its spelling; Yahoo's indices begin with ^, as in ^DJI."
            return f"{error}.{spelling if dashed == ticker else hint}"
        advice = "Run `regimes fetch` with a network" if self._offline else "Try again later"
        advice += ", or pass a file." if dashed == ticker else f".{hint}"
        return f"{error}, and nothing is cached. {advice}"


def cached_at(name: str) -> float:
    """When a ticker was last downloaded, in seconds from 1970; 0 if it never was."""
    try:
        return _cache_file(name).stat().st_mtime
    except OSError:
        return 0.0


def _cache_file(name: str) -> Path:
    return cache_dir() / "yahoo" / f"prices-{quote(ALIASES.get(name, name), safe='')}.parquet"


def _prices(history: Download, window: Window) -> Cleaned:
    bars = history.bars
    values = {role: bars[role].to_numpy() for role in bars}
    zeroed = Fault((values["close"] == 0) | (values["adjusted close"] == 0), lambda row: _ZEROED)
    rows = Rows(bars.index.to_numpy().astype("datetime64[D]"), values, faults=[zeroed])
    return clean_prices(rows, np.arange(len(bars)), window, history.calendar)


def _rates(history: Download, window: Window) -> Cleaned:
    rates = history.bars.loc[window.start : window.end, ["close"]].rename_axis("date")
    if rates.empty:
        raise DataError(f"Yahoo has no rate{window}. Widen start and end.")
    return Cleaned(rates, [])


def _market(
    name: str,
    history: Download,
    window: Window,
    trouble: str = "",
    *,
    clean: Callable[[Download, Window], Cleaned],
) -> Market:
    bars = history.bars
    prices, notices, _, unadjusted = clean(history, window)
    if history.currency:
        prices = in_currency(prices, history.currency)
    notices = [*history.notices, *_repairs(history, prices.index), *notices]
    if window.end is None:
        notices += _too_early(history)
    if trouble:
        hours = max((calendars.utc_now() - history.fetched) // pd.Timedelta(hours=1), 0)
        age = counted(hours // 24, "day") if hours >= 48 else counted(hours, "hour")
        notices.insert(
            0,
            f"{trouble}; using the cache from {history.fetched:%Y-%m-%d %H:%M} UTC, {age} old, "
            f"whose last close is on {bars.index[-1]:%Y-%m-%d}.",
        )
    ticker = ALIASES.get(name, name)
    return Market(
        name,
        prices,
        f"Yahoo {ticker}",
        bool(trouble),
        tuple(notices),
        history.calendar,
        history.hours,
        quoting=Quoting(unadjusted),
        ticker=ticker,
    )


def _repairs(history: Download, dates: pd.DatetimeIndex) -> list[str]:
    first, last = (f"{day:%Y-%m-%d}" for day in dates[[0, -1]])
    days = [f"{day} ({what})" for day, what in history.repairs.items() if first <= day <= last]
    if not days:
        return []
    named, rest = days[-_MOST_REPAIRS_NAMED:], len(days) - _MOST_REPAIRS_NAMED
    earlier = f", and {rest:,} more from {days[0][:10]} on" if rest > 0 else ""
    return [
        f"yfinance repaired Yahoo's prices on {counted(len(days), 'day')}: "
        f"{', '.join(named)}{earlier}."
    ]


def _too_early(history: Download) -> list[str]:
    """Say when to come back, if the next close may be known but Yahoo's bar is not finished."""
    if history.hours is None:
        return []
    day, closes, final, _ = _next_bar(history, history.bars.index[-1])
    if not closes <= calendars.utc_now() < final:
        return []
    until = _next_bar(history, day).closes
    return [
        f"Yahoo's bar for {day:%Y-%m-%d} is not finished, so a forecast made now is late. "
        f"Run between {final:%A %H:%M} and {until:%A %H:%M} UTC."
    ]


def _next_bar(history: Download, day: pd.Timestamp) -> calendars.NextBar:
    span = history.hours.span if history.hours else None
    return calendars.next_bar(history.bars.index, history.calendar, day, span)


def _covers(history: Download, window: Window) -> bool:
    """Whether no bar that was asked for can have closed since the last one held."""
    dates = history.bars.index
    end = None if window.end is None else pd.Timestamp(window.end)
    if end is not None and (
        end <= dates[-1] or end.tz_localize("UTC") + _PUBLISHED_WITHIN < history.fetched
    ):
        return True
    day, _, final, _ = _next_bar(history, dates[-1])
    return (end is not None and end < day) or calendars.utc_now() < final


def _with_lost_days(new: Download, old: Download, path: Path) -> Download:
    """Put back the days that Yahoo has dropped or zeroed, or that are too old to ask for."""
    kept, unfit = rescaled(old.bars, new.bars)
    if new.calendar and len(kept):  # a bar on a holiday was Yahoo's mistake, now corrected
        open_days = calendars.sessions(new.calendar).days
        real = kept.index.isin(open_days) | (kept.index < open_days[0])
        real |= kept.index < first_day_asked(new.fetched)
        kept, unfit = kept[real], unfit.union(kept.index[~real])
    notices = list(new.notices)
    for days, outcome in (
        (kept.index[kept.index >= first_day_asked(new.fetched)], "kept from the cache"),
        (unfit, f"left out, as they do not fit the new prices; see {_backup(path).name}"),
    ):
        if len(days):
            notices.append(
                f"Yahoo's reply lacks {counted(len(days), 'day')} that the cache had "
                f"({days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}): {outcome}."
            )
    if len(unfit):
        with contextlib.suppress(OSError):  # then the cache cannot be replaced either
            shutil.copyfile(path, _backup(path))
    bars = pd.concat([new.bars.drop(kept.index, errors="ignore"), kept]).sort_index()
    return replace(new, bars=bars, notices=notices)


def _backup(path: Path) -> Path:
    return path.with_suffix(".previous.parquet")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One download at a time among processes and threads; with no writable folder, no lock."""
    from filelock import FileLock, Timeout

    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "lock", timeout=LOCK_TIMEOUT))
            for draft in folder.glob(".*.tmp"):  # left by a process that was killed
                draft.unlink()
        except Timeout as error:
            raise YahooError("Another process has been downloading for too long") from error
        except OSError:
            pass
        yield


def _load(path: Path, ticker: str) -> Download | None:
    history = load(path)
    # A currency with no hours was cached before its closes were put on their own days.
    if history and ticker.endswith("=X") and history.hours is None:
        return with_closes_redated(history)
    return history
