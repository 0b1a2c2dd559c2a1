"""Faults in prices that were read right: missing days, stuck prices, splits, copied opens."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from _regimes_base.bars import MISSING_OPENS, STALE_OPENS, described, false_opens
from _regimes_base.clock import sessions
from _regimes_base.series import (
    TRADING_DAYS,
    bars_off_their_close,
    is_slower_than_daily,
    periods_per_year,
    unedited_table,
)
from _regimes_base.wording import bar_count, capitalised, counted

from . import _calendars as calendars
from ._calendars import EVERY_DAY, RECENT_BARS, holidays
from ._instruments import untradable_kind
from ._jumps import bad_ticks, suspect_jumps

_STUCK_CLOSES = 5
_LONG_GAP_DAYS = 14  # longer than any holiday; New York shut for 12 days in 1933
_FURTHEST_EAST = pd.Timedelta(hours=14)  # of UTC: where a day begins first
_SPACINGS = {
    365: "seven-day",
    252: "daily",
    52: "weekly",
    12: "monthly",
    4: "quarterly",
    1: "yearly",
}


@dataclass(frozen=True)
class Finding:
    """Something amiss in a price history; a ``warning`` may change close-to-close results.

    ``last_day`` is the latest that it is about, so that another fault of the same kind is news.
    """

    kind: str
    message: str
    warning: bool = True
    last_day: str = field(default="", compare=False)


def check_quality(
    prices: pd.DataFrame | pd.Series, calendar: str | None = None
) -> tuple[Finding, ...]:
    """What is amiss in ``prices``, warnings first. Nothing is changed.

    Use it on prices from elsewhere before trusting a result; a `Market` has it as `quality`.

    Parameters
    ----------
    calendar
        The exchange's code in exchange_calendars, such as "XNYS", to find missing days by.

    Notes
    -----
    These kinds are warnings: "future_bar"; "spacing", where the size of the bars changes;
    "missing_days" by the calendar, or without one a "gap" of over 14 days; "filled_days", where
    weekends or holidays repeat the close; "stuck_price", for five equal closes in a row;
    "bad_tick", for a leap that the next close takes back; "outside_range", for a close beyond its
    own high or low; and "split". `Market.quality` adds "untradable" for a volatility index or a
    yield.

    A "split" is a move near 3-for-2, 2-for-1 or 1-for-2, or beyond a factor of 2.7, that is far
    larger than its neighbours and that neither the bar's range nor its volume bears out. If wild
    moves follow it, as after real news, it is only a "jump". With closes alone, a real fall of a
    third that calm bars follow cannot be told from a split.

    "missing_opens", "copied_opens" and "stale_opens" name a period that fills and estimators refuse
    if they need the open. Opens are stale if under 6% of a year's variance is made overnight, and
    the day goes on the way that the open went.

    Examples
    --------
    >>> import regimes
    >>> prices = regimes.synthetic_prices(500)
    >>> prices.iloc[250:] /= 2
    >>> [finding.kind for finding in check_quality(prices)]
    ['split']
    """
    bars = unedited_table(prices)
    close, index = bars["close"].to_numpy(), bars.index
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    if not isinstance(index, pd.DatetimeIndex):
        raise ValueError("The prices have no dates to check. Put them in the index or a column.")
    if len(close) < 2:
        return ()
    days = (index if index.tz is None else index.tz_localize(None)).to_numpy().astype("M8[D]")
    periods = periods_per_year(index)
    return (
        *_future_bars(days),
        *_changed_spacing(index, periods),
        *_missing_days(days, periods, None if is_slower_than_daily(index) else calendar),
        *_filled_days(days, close, periods, calendar),
        *_stuck_prices(days, close),
        *_jumps(days, close, bars),
        *_outside_range(days, bars, periods),
        *(_poor_opens(days, bars, periods) if "open" in bars else ()),
    )


def untradable(*names: str) -> Iterator[Finding]:
    """A finding if one of a market's ``names`` is that of a volatility index or a yield."""
    if kind := next(filter(None, map(untradable_kind, names)), None):
        yield Finding(
            "untradable",
            f"This is {kind}, which cannot be bought, so its changes are not returns that a rule "
            "could earn. To test a rule, use the prices of a fund or a future on it.",
        )


def _future_bars(days: np.ndarray) -> Iterator[Finding]:
    today = np.datetime64((calendars.utc_now() + _FURTHEST_EAST).date())
    if days[-1] > today:
        ahead = days[days > today]
        yield Finding(
            "future_bar",
            f"The prices have {counted(len(ahead), 'bar')} dated after today ({_some(ahead)}). "
            "Check the order of day and month, and the clock, or delete those rows.",
            last_day=str(ahead[-1]),
        )


def _some(days: np.ndarray) -> str:
    return ", ".join(map(str, days[:3])) + (f", ... {days[-1]}" if len(days) > 3 else "")


def _spacing(periods: float) -> str:
    return _SPACINGS.get(int(periods), f"{periods:,.4g} a year")


def _changed_spacing(index: pd.DatetimeIndex, periods: float) -> Iterator[Finding]:
    latest = periods_per_year(index[-RECENT_BARS:])
    if max(latest / periods, periods / latest) > 1.1:
        yield Finding(
            "spacing",
            f"The bars are {_spacing(periods)} at first and {_spacing(latest)} at the "
            "end, but are all annualised like the first. Set start to where the spacing changes.",
        )


def _missing_days(days: np.ndarray, periods: float, calendar: str | None) -> Iterator[Finding]:
    gaps = np.diff(days).astype(np.int64)
    long = gaps > max(_LONG_GAP_DAYS, 1.75 * 365 / periods)
    if calendar:
        expected = sessions(calendar).days
        long &= (days[:-1] < expected[0]) | (days[1:] > expected[-1])
        expected = expected[(expected > days[0]) & (expected < days[-1])]
        missing = expected[days[np.searchsorted(days, expected)] != expected]
        if len(missing):
            yield Finding(
                "missing_days",
                f"The prices lack {counted(len(missing), 'trading day')} of the {calendar} "
                f"calendar ({_some(missing)}), so some returns span several days.",
                last_day=str(missing[-1]),
            )
    if long.any():
        at = int(np.where(long, gaps, 0).argmax())
        yield Finding(
            "gap",
            f"The prices have {counted(int(long.sum()), 'long gap')}; the longest, from {days[at]} "
            f"to {days[at + 1]}, counts as one return.",
            last_day=str(days[at + 1]),
        )


def _filled_days(
    days: np.ndarray, close: np.ndarray, periods: float, calendar: str | None
) -> Iterator[Finding]:
    """Weekends or holidays that someone has filled with the close before them."""
    if periods == EVERY_DAY:
        shut = ~np.is_busday(days[1:])
    elif calendar and periods == TRADING_DAYS:
        shut = holidays(calendar, days[1:])[0]
    else:
        return
    filled = shut & (close[1:] == close[:-1])
    if filled.sum() > shut.sum() / 2:
        yield Finding(
            "filled_days",
            f"The previous close is repeated on {counted(int(filled.sum()), 'day')} when the "
            f"market was shut ({_some(days[1:][filled])}); each counts as an up day. Delete them.",
            last_day=str(days[1:][filled][-1]),
        )


def _stuck_prices(days: np.ndarray, close: np.ndarray) -> Iterator[Finding]:
    starts = np.flatnonzero(np.diff(close, prepend=np.nan) != 0)
    lengths = np.diff(starts, append=len(close))
    runs = int((lengths >= _STUCK_CLOSES).sum())
    if runs:
        first, length = starts[lengths.argmax()], lengths.max()
        others = f" It is the longest of {runs:,} such runs." if runs > 1 else ""
        yield Finding(
            "stuck_price",
            f"The close stays at {close[first]:g} for {length:,} bars, from {days[first]} to "
            f"{days[first + length - 1]}, which understates volatility.{others}",
            last_day=str(days[first + length - 1]),
        )


def _jumps(days: np.ndarray, close: np.ndarray, bars: pd.DataFrame) -> Iterator[Finding]:
    def first(rows: list[int]) -> str:
        at = rows[0]
        others = f" There are such moves on {_some(days[rows[1:]])} too." if rows[1:] else ""
        return f"The close goes from {close[at - 1]:g} to {close[at]:g} on {days[at]}.{others}"

    quiet, wild = suspect_jumps(bars)
    if ticks := [row for row in bad_ticks(close) if row not in quiet]:
        yield Finding(
            "bad_tick",
            f"{first(ticks)} The next close is back where it was, so that may be a bad tick, on "
            "which mean reversion would seem to pay. Check it against another source.",
            last_day=str(days[ticks[-1]]),
        )
    if quiet:
        yield Finding(
            "split",
            f"{first(quiet)} That may be real news, a wrong price, or a split or spin-off that "
            "these prices do not allow for. Check it against another source.",
            last_day=str(days[quiet[-1]]),
        )
    if wild:
        yield Finding(
            "jump", f"{first(wild)} Wild moves follow, as after real news.", warning=False
        )


def _outside_range(days: np.ndarray, bars: pd.DataFrame, periods: float) -> Iterator[Finding]:
    if (outside := bars_off_their_close(bars, bars["close"].to_numpy())).any():
        yield Finding(
            "outside_range",
            f"The close lies outside its own high and low on {bar_count(outside.sum(), periods)} "
            f"({_some(days[outside])}), as when only the closes are adjusted. Those opens, highs "
            "and lows are not used.",
            last_day=str(days[outside][-1]),
        )


def _poor_opens(days: np.ndarray, bars: pd.DataFrame, periods: float) -> Iterator[Finding]:
    harmless = "Close-to-close results are unaffected."
    for fault, rows in false_opens(bars).items():
        if fault == MISSING_OPENS:
            kind = "missing_opens"
            what = f"{fault} on {bar_count(rows.sum(), periods)} ({_some(days[rows])})"
        else:
            kind = "stale_opens" if fault == STALE_OPENS else "copied_opens"
            what = described({fault: rows}, bars.index)
        yield Finding(kind, f"{capitalised(what)}. {harmless}", warning=False)
