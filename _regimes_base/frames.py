"""From a table as its user holds it to pandas on real dates, oldest first."""

from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.reading.dates import local_days, parse_dates
from _regimes_base.reading.errors import DataError, quoted
from _regimes_base.reading.layout import Layout
from _regimes_base.reading.names import meaning
from _regimes_base.reading.tables import Table, table_from_pandas

_LATE = 10  # o'clock in UTC is midnight in the easternmost zone
PARSED_DATES = pd.DatetimeIndex(["2000-01-01"]).dtype  # its unit depends on the version of pandas


def as_pandas(values: Any) -> Any:
    """A table or column of polars, Arrow or the like as pandas; anything else as it is."""
    if isinstance(values, pd.Series | pd.DataFrame) or not hasattr(values, "to_pandas"):
        return values
    return values.to_pandas()


def dated(values: Any, name: str) -> Any:
    """A Series or table with its dates in the index, as dates, oldest first.

    The dates may be in a column, and may be text or `datetime.date`. A table that holds one
    column beside its column of dates becomes a Series. What has no dates comes back as it is.
    """
    values = indexed_by_date(as_pandas(values), name)
    if not isinstance(values, pd.Series | pd.DataFrame) or not has_dates(values.index):
        return values
    if values.index.hasnans:
        row = int(values.index.isna().argmax()) + 1
        raise ValueError(f"Row {row} of the {name} has no date. Fill it in, or drop the row.")
    return values if values.index.is_monotonic_increasing else values.sort_index(kind="stable")


def dated_like(prices: Any, values: Any) -> Any:
    """``values`` with the dates of ``prices``, if they go with its rows as the user gave them.

    Call it before `closes`, which may turn the rows round or replace their numbers by dates. An
    array, or a column of the same table, would then no longer match. Functions, numbers, names
    and what has dates of its own pass through.
    """
    values = as_pandas(values)
    if isinstance(values, dict):
        return {name: dated_like(prices, column) for name, column in values.items()}
    if not isinstance(values, pd.Series | pd.DataFrame | np.ndarray | pd.Categorical | list):
        return values
    given = as_pandas(prices)
    if not isinstance(given, pd.Series | pd.DataFrame):
        return values
    dates = indexed_by_date(given, "prices").index
    if not has_dates(dates) or (dates is given.index and dates.is_monotonic_increasing):
        return values
    if not isinstance(values, pd.Series | pd.DataFrame):
        if np.ndim(values) not in (1, 2) or len(values) != len(dates):
            return values
        return (pd.Series if np.ndim(values) == 1 else pd.DataFrame)(values, dates).sort_index()
    values = indexed_by_date(values, "values")
    if has_dates(values.index):
        return values
    if (
        given.index.is_unique
        and (rows := given.index.get_indexer(values.index)).min(initial=0) >= 0
    ):
        return values.set_axis(dates[rows]).sort_index()
    return values


def has_dates(index: pd.Index) -> bool:
    """Whether ``index`` is of a type that holds dates."""
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def indexed_by_date(values: Any, name: str) -> Any:
    """The rows in the order given, on their dates if they have any, found as a file's are."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    index = values.index
    if has_dates(index):
        return values if (days := _own_days(index)) is index else values.set_axis(days)
    if index.nlevels > 1:  # as (symbol, date), for one symbol
        varying = [n for n in range(index.nlevels) if index.get_level_values(n).nunique() > 1]
        index = index.get_level_values(varying[0]) if len(varying) == 1 else index
    if index.nlevels == 1 and not isinstance(index, pd.RangeIndex):
        table = table_from_pandas(pd.DataFrame(index=index))
        if Layout(table).column_of_dates is not None:
            return values.set_axis(_as_dates(index, table, 0, name))
    if isinstance(values, pd.Series) or not (places := _could_be_dates(values)):
        return values
    columns = values.iloc[:, places].reset_index(drop=True)
    table = table_from_pandas(columns)
    if (found := Layout(table).column_of_dates) is None:
        return values
    dates = _as_dates(pd.Index(columns.iloc[:, found]), table, found, name)
    rest = values.iloc[:, np.arange(values.shape[1]) != places[found]].set_axis(dates)
    return rest.iloc[:, 0] if rest.shape[1] == 1 else rest


def _could_be_dates(table: pd.DataFrame) -> list[int]:
    """Numbers count days only under such a name, so a table of features is not gone through."""
    return [
        place
        for place, (label, dtype) in enumerate(table.dtypes.items())
        if dtype.kind not in "biuf" or meaning(str(label)).role == "date"
    ]


def _own_days(stamps: pd.Index) -> pd.Index:
    """``stamps``, unless daily bars fall on the evening before, as Sydney's do in UTC."""
    if not (isinstance(stamps, pd.DatetimeIndex) and len(stamps) and stamps[0].hour >= _LATE):
        return stamps
    written = stamps.tz_localize(None).to_numpy().astype("datetime64[D]")
    days = pd.DatetimeIndex(local_days(stamps).astype(PARSED_DATES), name=stamps.name)
    return days if days.is_unique and (days != written).any() and not days.hasnans else stamps


def _as_dates(cells: pd.Index, table: Table, place: int, name: str) -> pd.Index:
    """``cells``, which are the column at ``place`` in ``table``, as dates."""
    if isinstance(cells, pd.DatetimeIndex):  # polars has another unit of time
        return _own_days(cells.as_unit(np.datetime_data(PARSED_DATES)[0]))
    if has_dates(cells):
        return cells
    try:
        days = parse_dates(table.columns[place], None, table.where)
    except DataError as error:
        raise DataError(
            f"The dates of the {name} cannot be read: {error.cause}. Convert them with "
            "pd.to_datetime(dates, format=...)."
        ) from None
    if np.isnat(days).any():
        row = int(np.isnat(days).argmax())
        raise DataError(
            f"Row {row + 1} of the {name} has {quoted(cells[row])} for a date. Correct or drop it."
        )
    dates = pd.DatetimeIndex(days.astype(PARSED_DATES), name=cells.name)
    if dates.is_unique:
        return dates
    # Several bars a day are told apart by their times, as written.
    clock = pd.Series(cells.astype(str)).str.extract(r"[ T](\d\d:\d\d)(:\d\d)?")
    return dates + pd.to_timedelta(clock[0].fillna("00:00") + clock[1].fillna(":00")).to_numpy()
