"""Put what was made from some closes on their dates, so that a gap has one meaning everywhere."""

import datetime
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from _regimes_base.checks import whole_number
from _regimes_base.frames import dated
from _regimes_base.reading.dates import is_written_date, parse_dates
from _regimes_base.series import day_name

Day: TypeAlias = str | int | datetime.date | np.datetime64


def align(values: Any, dates: pd.Index, what: str) -> Any:
    """``values`` that were made from these closes, as positions are, on their ``dates``.

    They may start earlier or later, run on after them, and lack the last date; a gap or a stray
    date is an error. For values with a calendar of their own, see `_regimes_base.clock.known`.

    Parameters
    ----------
    values : Series, DataFrame or array
        Dates may be in any form that `dated` takes. An array must have a row for each date;
        see `dated_like` for one that goes with the prices as the user gave them.
    what : str
        What messages call the values, as a plural.
    """
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = dated(values, what)  # polars has no index, but may have a column of dates
        if not isinstance(getattr(values, "index", None), pd.DatetimeIndex):
            return by_row(values, dates, what)
    elif values.index.dtype != dates.dtype or not values.index.equals(dates):
        values = dated(values, what)
    if values.index.equals(dates):
        return values
    require_one_a_date(values.index, what)
    _check_same_calendar(values.index, dates, what)
    return values.reindex(dates)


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
