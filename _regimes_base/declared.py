"""Outside series as columns of the bars, where the check for look-ahead can cut and alter them."""

import logging
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.checks import unknown
from _regimes_base.clock import Known, clock_of, closing_at, known, used_late
from _regimes_base.columns import DECLARED, numbers
from _regimes_base.frames import dated
from _regimes_base.reading.names import BARS
from _regimes_base.series import closes, day_name, is_slower_than_daily, price_table

logger = logging.getLogger("regimes.clock")

DeclaredSeries: TypeAlias = Mapping[str, pd.Series | pd.DataFrame]


def with_series(prices: Any, series: DeclaredSeries | None) -> Any:
    """The bars of ``prices`` with a column for each of ``series``, as it was known at each close.

    Without any, ``prices`` come back as they are. What a user should know of a series is logged.
    """
    if series is None:
        return prices
    table, notices = joined(prices, checked_series(series))
    for notice in notices:
        logger.warning("%s", notice)
    return table


def joined(prices: Any, series: Mapping[str, pd.Series]) -> tuple[pd.DataFrame, list[str]]:
    """`with_series` for `checked_series`, with the notices in place of logging them."""
    table, columns = price_table(prices), {}
    notices: list[str] = []
    for name, values in series.items():
        found = _known_at(values, table, f"values of the series {name}")
        if (found.rows < 0).all():
            first, last = (day_name(day) for day in table.index[[0, -1]])
            raise ValueError(
                f"The series {name} has no value from {first} to {last}, the dates of the prices."
            )
        columns[name] = found.values.to_numpy()
        notices += found.notices
    return with_declared(table, columns), notices


def with_declared(bars: pd.DataFrame, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """``bars`` with these ``columns``, which were known at their closes, as declared series."""
    table = bars.assign(**columns)
    table.attrs = {**bars.attrs, DECLARED: tuple(dict.fromkeys([*declared_in(bars), *columns]))}
    return table


def series_at_closes(given: pd.Series | str, prices: Any, what: str) -> pd.Series:
    """An outside series as it was known at each close, given its values or its declared name."""
    if not isinstance(given, str):
        return _known_at(given, closes(prices), what).announced().astype(np.float64)
    table = price_table(prices)
    if given not in table.columns:
        raise ValueError(
            f"{unknown('column', given, table.columns)} Declare it as a series, or give its "
            "values in place of its name."
        )
    return table[given].astype(np.float64)


def _known_at(values: pd.Series, prices: pd.Series | pd.DataFrame, what: str) -> Known:
    """Many a series is published in the evening, by too little for the prices to show it."""
    if clock_of(values) is not None or clock_of(prices) is None:
        return known(values, prices, what)
    found = known(values, prices, what, untimed="late")
    if is_slower_than_daily(values.index):
        return found
    return found._replace(notices=(used_late(what), *found.notices))


def declared_in(prices: object) -> tuple[str, ...]:
    """The names of the columns of ``prices`` that are declared series."""
    names = getattr(prices, "attrs", {}).get(DECLARED, ())
    return tuple(name for name in names if name in getattr(prices, "columns", ()))


def checked_series(series: object) -> dict[str, pd.Series]:
    """The ``series`` argument as numbers by date, under names that no column of the bars has."""
    if not isinstance(series, Mapping):
        raise ValueError('series must name each one, as in series={"vix": vix}.')
    for name in series:
        if not isinstance(name, str) or not name.strip() or name.lower() in BARS:
            raise ValueError(
                f"A series cannot be called {name!r}. Give it a name in words that no column of "
                'the bars has, such as "vix".'
            )
    return {name: outside_numbers(own, f"series {name}") for name, own in series.items()}


def outside_numbers(given: Any, what: str) -> pd.Series:
    """A private copy of a series of numbers, or of the closes of a table of prices."""
    given = getattr(given, "prices", given)
    values = dated(given, f"values of the {what}")
    if isinstance(values, pd.DataFrame):
        values = values.iloc[:, 0] if values.shape[1] == 1 else closes(values.dropna(how="all"))
    if not isinstance(values, pd.Series) or not pd.api.types.is_numeric_dtype(values):
        raise ValueError(
            f"The {what} must be a pandas Series of numbers by date, such as the VIX's closes. "
            "Read a file or a ticker with regimes.load_series."
        )
    own = pd.Series(numbers(values), values.index, name=values.name, copy=True)
    if np.isinf(own).any():
        raise ValueError(f"The {what} holds an infinite value. Correct it, or make it missing.")
    return closing_at(own, clock) if (clock := clock_of(given)) else own
