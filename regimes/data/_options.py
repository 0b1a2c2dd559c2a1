"""What the caller has said about a source, checked."""

import codecs
import datetime
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from _regimes_base.reading.dates import ORDERS, is_written_date, parse_dates
from _regimes_base.reading.errors import DataError, listing, quoted

from ._bars import Window
from ._errors import YahooError

Read = TypeVar("Read")

_SETTLING = ("date_order", "decimal", "encoding")


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of a loader."""

    window: Window
    date_order: str | None = None
    decimal: str | None = None
    symbol: str | None = None
    encoding: str | None = None
    unit: str | None = None  # of returns or rates, if it holds those; each column is then a reading


def read_options(
    start: object,
    end: object,
    date_order: str | None,
    decimal: str | None,
    symbol: object,
    encoding: str | None,
) -> ReadOptions:
    """`ReadOptions` from what the caller passed, or an error that names the argument."""
    if date_order not in (None, *ORDERS):
        raise DataError(
            f"date_order (--date-order) must be one of {listing([*ORDERS])}; got {date_order!r}."
        )
    if decimal not in (None, ".", ","):
        raise DataError(f"decimal (--decimal) must be '.' or ','; got {decimal!r}.")
    first = None if start is None else named_day("start", start)
    window = Window(first, None if end is None else named_day("end", end))
    if window.start is not None and window.end is not None and window.start > window.end:
        raise DataError(f"start ({window.start}) is after end ({window.end}). Swap them.")
    symbol = None if symbol is None else str(symbol)
    return ReadOptions(window, date_order, decimal, symbol, encoding and known_encoding(encoding))


def read_outside(read: Callable[..., Read], reading: Mapping[str, Any]) -> Read:
    """``read`` a file that is not among the sources, such as a series or a rate.

    It is often another vendor's, so what was said of the sources' dates, numbers and encoding
    applies only if it cannot be read without.
    """
    offline = reading.get("offline", False)
    given = {name: reading[name] for name in _SETTLING if reading.get(name)}
    try:
        return read(offline=offline)
    except DataError as error:
        if not given or isinstance(error, YahooError):
            raise
    return read(offline=offline, **given)


def known_encoding(name: str) -> str:
    """Python's own name for the text encoding ``name``."""
    try:
        "a".encode(name)  # also refuses codecs that are not for text, such as zip
    except (LookupError, ValueError, TypeError):
        raise DataError(
            "encoding (--encoding) must be the name of one, such as cp1250, cp1251, gbk or cp932; "
            f"got {quoted(name)}."
        ) from None
    return codecs.lookup(name).name


def named_day(limit: str, value: object) -> np.datetime64:
    """The day that ``value`` names as the "start" or "end". A year or a month means all of it."""
    text = str(value.date() if isinstance(value, datetime.datetime) else value).strip()
    try:
        if re.fullmatch(r"\d{4}(-\d\d)?", text):
            period = pd.Period(text)
            return np.datetime64(str(period.asfreq("D", how=limit)))
        if is_written_date(text):
            day = parse_dates(pa.array([text]), None, str)[0]
            if not np.isnat(day):
                return day
    except ValueError:
        pass
    raise DataError(f"{limit} (--{limit}) must be a date like 2024-01-31; got {quoted(value)}.")
