"""Returns and rates from a file or from Yahoo: figures that may be zero or negative."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.frames import as_pandas
from _regimes_base.reading.errors import DataError, listing, quoted
from _regimes_base.reading.names import meaning, plain
from _regimes_base.series import day_name, periods_per_year
from _regimes_base.wording import bar_count

from ._bars import WHOLE_HISTORY
from ._options import ReadOptions, read_options
from ._sources import blaming, describe, existing_file, is_ticker, source_name
from .files._reader import readings_in
from .yahoo._source import Yahoo

logger = logging.getLogger("regimes.data")

_UNITS = {"fraction": 1, "percent": 100}
_MISSING = (-99.99, -999)  # as Kenneth French's files mark it
_USUAL_AT_MOST = {"fraction": 0.25, "percent": 1.0}  # as fractions; a rate may well be 45%


def read_returns(
    source: str | os.PathLike[str] | pd.DataFrame | pd.Series,
    unit: str,
    column: str | None = None,
    *,
    start: object = None,
    end: object = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.Series:
    """One column of returns or of interest rates, as fractions on ascending dates.

    Use it for a strategy's own record, for Kenneth French's factors, or for a bill rate to pass
    as a cash rate. It reads every format that `load_prices` does. Only the unit changes: a rate
    that is quoted a year stays a rate a year.

    Parameters
    ----------
    source
        A file, a DataFrame or a Series.
    unit
        "fraction" if the source writes 1% as 0.01, or "percent" if as 1 or 1%. The numbers alone
        cannot tell, so there is no default.
    column
        The column's name. It is needed if there are several, and not just one is named "Return".
    start, end, date_order, decimal, encoding
        As for `load_prices`.

    Raises
    ------
    DataError
        Also for numbers that cannot be returns in ``unit``, such as prices.

    See Also
    --------
    strategies.by_regime : Splits such returns by regime.
    load_prices : For prices.

    Examples
    --------
    >>> table = pd.DataFrame({"Date": [20240102, 20240103], "Mkt-RF": [-0.5, 1.25], "RF": 0.02})
    >>> read_returns(table, "percent", "Mkt-RF").tolist()
    [-0.005, 0.0125]
    """
    if unit not in _UNITS:
        raise DataError(f"unit must be 'fraction' or 'percent'; got {quoted(unit)}.")
    options = replace(read_options(start, end, date_order, decimal, column, encoding), unit=unit)
    label = describe(source)
    with blaming(label):
        values, notices = _read(as_pandas(source), options, unit)
    for notice in notices:
        logger.warning("%s: %s", label, notice)
    return values


def read_rates(source: str, unit: str, *, offline: bool = False, **reading: Any) -> pd.Series:
    """Yearly rates as fractions, by date. Unlike prices, they may be zero or negative."""
    if not is_ticker(source):
        return read_returns(source, unit, **reading).rename(source)
    market = Yahoo(offline, rates=True).market(source_name(source), WHOLE_HISTORY)
    if market.stale:
        logger.warning("%s: %s", source, " ".join(market.notices))
    return read_returns(market.prices["close"].rename("rate"), unit).rename(source)


def _read(source: object, options: ReadOptions, unit: str) -> tuple[pd.Series, list[str]]:
    if isinstance(source, pd.Series):
        source = source.to_frame("return" if source.name is None else source.name)
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise DataError("returns are read from a file's name, or a DataFrame or Series with dates.")
    table = source if isinstance(source, pd.DataFrame) else existing_file(source)
    readings = readings_in(table, options)
    name = _chosen([*readings], options.symbol)
    figures, notices, *_ = readings[name](None)
    values = figures["close"].rename(name)
    if (missing := values.isin(_MISSING)).any() and not missing.all():
        first = values.index[missing.argmax()]
        notices.append(
            f"Left out {bar_count(missing.sum(), periods_per_year(values.index))} marked as "
            f"missing by {values[first]:g}, the first on {day_name(first)}."
        )
        values = values[~missing]
    _refuse_other_units(values, unit)
    return values / _UNITS[unit], notices


def columns_named(wanted: str, names: list[str]) -> list[str]:
    """The one of ``names`` that is ``wanted``, or else those that differ only in case and signs."""
    return [wanted] if wanted in names else [name for name in names if plain(name) == plain(wanted)]


def _chosen(names: list[str], wanted: str | None) -> str:
    if wanted is not None:
        found = columns_named(wanted, names)
    elif len(names) > 1:
        found = [n for n in names if plain(n).removeprefix("daily") in ("return", "returns", "ret")]
    else:
        found = names
    if len(found) == 1:
        return found[0]
    problem = "several columns" if wanted is None else f"no column {quoted(wanted)}"
    raise DataError(f"it has {problem} of numbers. Set column to one of {listing(names)}.")


def _refuse_other_units(values: pd.Series, unit: str) -> None:
    name, usual = quoted(values.name), float(np.median(np.abs(values)))
    too_large = usual > _USUAL_AT_MOST[unit] * _UNITS[unit]
    named_a_close = meaning(str(values.name))[:2] in (("close", ""), ("adjusted close", ""))
    if too_large or (named_a_close and (values > 0).all() and usual > 0.25):
        percent = "percentages, pass unit='percent'; if they are " if unit == "fraction" else ""
        raise DataError(
            f"{name} is typically {usual:.4g}, which is no return or rate as a {unit}. If these "
            f"are {percent}prices, read them with load_prices."
        )
    if values.min() < -_UNITS[unit]:
        advice = "Correct it, or pass unit='percent'." if unit == "fraction" else "Correct it."
        raise DataError(
            f"{name} is {values.min():g} on {day_name(values.idxmin())}, which as a {unit} loses "
            f"more than everything. {advice}"
        )
