"""From one symbol's rows, in any order, to checked and adjusted prices on ascending dates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.frames import PARSED_DATES
from _regimes_base.reading.adjustment import adjusted, ruined_at
from _regimes_base.reading.errors import DataError
from _regimes_base.reading.late_closes import closed_at_next_open, first_late_close
from _regimes_base.reading.names import BARS, CLOSES
from _regimes_base.series import SAME_PRICE, periods_per_year
from _regimes_base.units import refuse_gross_returns
from _regimes_base.wording import bar_count, counted

from ._repairs import REDATED, filled_holidays, filled_weekends, holiday_notice, without_bad_ticks

_YEARS = np.array(["1678", "2262"], "datetime64[D]")  # what any version of pandas can hold


class Window(NamedTuple):
    """The first and last day wanted, where there is a limit."""

    start: np.datetime64 | None = None
    end: np.datetime64 | None = None

    def __str__(self) -> str:
        limits = zip((" from", " to"), self, strict=True)
        return "".join(f"{word} {day}" for word, day in limits if day is not None)


WHOLE_HISTORY = Window(np.datetime64("1900-01-01"))  # with no start, Yahoo's begins in 1999


class Fault(NamedTuple):
    """Some rows, and a way to say what is amiss with one of them."""

    rows: np.ndarray  # of booleans
    explain: Callable[[int], str]


class Cleaned(NamedTuple):
    """One symbol's prices, and a sentence for whatever was left out of them."""

    prices: pd.DataFrame
    notices: list[str]
    redated: bool = False  # each close is the next bar's open, and is known only then
    unadjusted: float = 1.0  # the last close as traded, over the adjusted one


@dataclass(frozen=True)
class Rows:
    """Parsed columns, which may hold other symbols' rows too."""

    days: np.ndarray
    values: dict[str, np.ndarray]  # by role, NaN where there is no value
    where: Callable[[int], str] | None = None  # names a row's line
    faults: Sequence[Fault] = ()  # rows that cannot be read
    remarks: Sequence[Fault] = ()  # rows that call for a notice
    time: Callable[[int], str] = lambda row: ""  # tells a day's rows apart, if anything does
    index: pd.DatetimeIndex | None = None  # of ``days``, for the symbols of a wide table to share

    def name(self, row: int) -> str:
        """A row's line and date, for a message."""
        return f"{self.where(row)} ({self.days[row]})" if self.where else str(self.days[row])


def date_index(days: np.ndarray) -> pd.DatetimeIndex:
    """``days`` in the time unit that this version of pandas gives to parsed dates, if they fit."""
    fits = not ((days < _YEARS[0]) | (days >= _YEARS[1])).any()
    return pd.DatetimeIndex(days.astype(PARSED_DATES if fits else "datetime64[us]"), name="date")


def clean_prices(
    source: Rows, rows: np.ndarray, window: Window, calendar: str | None = None
) -> Cleaned:
    """The prices in ``rows`` of ``source``, and a notice for any that were repaired or left out.

    Only rows inside ``window`` are checked, so that a fault outside it stops nothing.
    """
    every_row, redated = rows, _redated(source, rows)
    source, rows = redated or (source, rows)
    rows = _sound_rows(source, rows, window)
    values = adjusted(
        {role: column[rows] for role, column in source.values.items()},
        lambda at: source.name(rows[at]),
    )
    ruin = ruined_at(values["close"])
    if ruin is not None:  # the empty rows after it are no loss
        rows, values = _only(np.arange(len(rows)) <= ruin, rows, values)
    keep, notices = _one_a_day(source, rows, values["close"])
    if ruin is not None:
        notices.append(f"The prices end at 0 on {source.days[rows[-1]]}, which is a total loss.")
    rows, values = _only(keep, rows, {role: values[role] for role in BARS if role in values})
    rows, values, repairs = _repaired(source, rows, values, calendar)
    notices = [REDATED] * bool(redated) + notices + repairs
    if len(rows) < 2:
        raise DataError(
            f"there is too little history: {counted(len(rows), 'close')}{window}, and a return "
            f"takes two.{_span(source.days[every_row])} Supply a longer history, or widen start "
            "and end."
        )
    try:
        refuse_gross_returns(values["close"])
    except ValueError as error:
        raise DataError(str(error).replace("The", "the", 1)) from None
    columns = {role: column for role, column in values.items() if not np.isnan(column).all()}
    table = np.array([*columns.values()]).T
    names = _column_index(*columns).view()
    prices = pd.DataFrame(table, _index(source, rows), names, copy=False)
    return Cleaned(prices, notices, bool(redated), _unadjusted(source, rows[-1]))


def clean_figures(source: Rows, rows: np.ndarray, window: Window) -> Cleaned:
    """As `clean_prices`, for a lone "close" that is a return or a rate, and so of any sign."""
    every_row, rows = rows, _sound_rows(source, rows, window)
    values = source.values["close"][rows]
    keep, notices = _one_a_day(source, rows, values, "value")
    if not keep.any():
        raise DataError(
            f"it has no value{window}.{_span(source.days[every_row])} Widen start and end."
        )
    return Cleaned(pd.DataFrame({"close": values[keep]}, _index(source, rows[keep])), notices)


def _unadjusted(source: Rows, row: int) -> float:
    if not source.values.keys() >= {*CLOSES}:
        return 1.0
    raw, adjusted = (float(source.values[role][row]) for role in CLOSES)
    return raw / adjusted if raw > 0 and adjusted > 0 else 1.0


def _redated(source: Rows, rows: np.ndarray) -> tuple[Rows, np.ndarray] | None:
    """``source`` with each close on its own day, and the rows that have one, if they were late."""
    if not source.values.keys() >= {"open", "close"}:
        return None
    priced = rows[source.values["close"][rows] > 0]
    days, once = np.unique(source.days[priced], return_index=True)
    bars = {role: column[priced[once]] for role, column in source.values.items()}
    if (first := first_late_close(bars)) is None:
        return None
    values = {role: column.copy() for role, column in source.values.items()}
    for role, column in closed_at_next_open(bars, first).items():
        values[role][priced] = column[np.searchsorted(days, source.days[priced])]
    return replace(source, values=values), rows[source.days[rows] < days[-1]]


def _repaired(
    source: Rows, rows: np.ndarray, values: dict[str, np.ndarray], calendar: str | None
) -> tuple[np.ndarray, dict[str, np.ndarray], list[str]]:
    """The rows and their values without bad ticks and days on which nothing could be traded."""
    values, notices = without_bad_ticks(values, source.days[rows])
    rows, values = _only(~np.isnan(values["close"]), rows, values)
    if (filled := filled_weekends(source.days[rows], values["close"])).any():
        notices.append(f"Left out {filled.sum():,} weekend days that repeat the close before them.")
        rows, values = _only(~filled, rows, values)
    if (filled := filled_holidays(values, source.days[rows], calendar)).any():
        notices.append(holiday_notice(source.days[rows][filled]))
        rows, values = _only(~filled, rows, values)
    return rows, values, notices


def _only(
    keep: np.ndarray, rows: np.ndarray, values: dict[str, np.ndarray]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    if keep.all():
        return rows, values
    return rows[keep], {role: column[keep] for role, column in values.items()}


def _sound_rows(source: Rows, rows: np.ndarray, window: Window) -> np.ndarray:
    """Those of ``rows`` that are inside ``window``, in the order of their dates."""
    if window.start is not None:
        rows = rows[source.days[rows] >= window.start]
    if window.end is not None:
        rows = rows[source.days[rows] <= window.end]
    days = source.days[rows].view(np.int64)
    if (days[1:] < days[:-1]).any():
        rows = rows[np.argsort(days, kind="stable")]
    for fault in source.faults:
        for row in rows[fault.rows[rows]][:1]:
            raise DataError(f"{source.name(row)}: {fault.explain(row)}")
    return rows


def _one_a_day(
    source: Rows, rows: np.ndarray, close: np.ndarray, noun: str = "close"
) -> tuple[np.ndarray, list[str]]:
    """Which rows are the first of their day with a close, and the notices that they call for."""
    days, keep = source.days[rows], ~np.isnan(close)
    notices = _without_close(days, keep, noun)
    keep[keep] = _first_of_each_day(source, rows[keep], close[keep], noun)
    for remark in source.remarks:
        if len(marked := rows[keep & remark.rows[rows]]):
            bars = f"{_counted_bars(len(marked), days)}, the first on {source.days[marked[0]]}"
            notices.append(f"On {bars}, {remark.explain(marked[0])}")
    return keep, notices


def _counted_bars(count: int, days: np.ndarray) -> str:
    return bar_count(count, periods_per_year(date_index(np.unique(days))))


def _span(days: np.ndarray) -> str:
    return f" Its dates run from {days.min()} to {days.max()}." if len(days) else ""


def _index(source: Rows, rows: np.ndarray) -> pd.DatetimeIndex:
    for row in (rows[0], rows[-1]):
        if not _YEARS[0] <= source.days[row] < _YEARS[1]:
            raise DataError(f"{source.name(row)}: the year is not credible", "Correct it.")
    if source.index is not None and (np.diff(rows) == 1).all():
        return source.index[rows[0] : rows[-1] + 1]
    return date_index(source.days[rows])


@cache
def _column_index(*names: str) -> pd.Index:
    return pd.Index(names)


def _without_close(days: np.ndarray, priced: np.ndarray, noun: str) -> list[str]:
    """Say which days had no close, apart from those before the first, as in a wide table."""
    first = priced.argmax() if priced.any() else len(priced)
    if priced[first:].all():
        return []
    lost = np.setdiff1d(days[first:][~priced[first:]], days[priced])
    if not len(lost):
        return []
    return [f"Left out {_counted_bars(len(lost), days)} with no {noun}, the first on {lost[0]}."]


def _first_of_each_day(source: Rows, rows: np.ndarray, close: np.ndarray, noun: str) -> np.ndarray:
    days = source.days[rows]
    first = np.ones(len(rows), bool)
    first[1:] = np.diff(days.view(np.int64)) != 0
    if first.all():
        return first
    repeats = np.flatnonzero(~first)
    apart = np.abs(close[repeats] - close[repeats - 1])
    differing = repeats[apart > SAME_PRICE * np.abs(close[repeats])]
    if not len(differing):
        return first
    at = differing[0]
    one, other = rows[at - 1], rows[at]
    lines = f" ({source.where(one)} and {source.where(other)})" if source.where else ""
    if source.time(one) != source.time(other):
        raise DataError(
            f"{days[at]} has bars at several times{lines}, so these are intraday prices",
            "Export daily bars, or keep each day's last.",
        )
    raise DataError(
        f"{days[at]} has two different {noun}s, {close[at - 1]:.10g} and {close[at]:.10g}{lines}",
        "Delete the wrong one; if they are different symbols', add a column named 'Symbol'.",
    )
