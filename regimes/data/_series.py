"""An outside series, such as the VIX or a spread, from a file, a ticker or a table."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from _regimes_base.clock import clock_of, closing_at, known
from _regimes_base.declared import joined, outside_numbers
from _regimes_base.frames import as_pandas
from _regimes_base.reading.errors import DataError
from _regimes_base.series import is_slower_than_daily

from ._bars import WHOLE_HISTORY
from ._calendars import next_bar
from ._instruments import untradable_kind
from ._loading import load_prices
from ._market import Market
from ._options import ReadOptions, read_options
from ._returns import columns_named
from ._sources import Source, blaming, describe, existing_file, is_ticker, source_name
from ._venues import clock_by_name
from .files._reader import readings_in
from .yahoo._source import Yahoo

logger = logging.getLogger("regimes.data")


def load_series(
    source: Source,
    column: str | None = None,
    *,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    offline: bool = False,
) -> pd.Series:
    """Any dated numbers, for a ``series=`` argument. Unlike prices, they may be zero or negative.

    Use it for the VIX, a spread or a monthly statistic. Of prices it takes the closes.

    Parameters
    ----------
    source, date_order, decimal, encoding, offline
        As for `load_prices`. The whole history is read.
    column
        The column or symbol to take, if there are several.

    See Also
    --------
    closing_at : Says at what time of day the values become known.
    load_prices : For prices.

    Examples
    --------
    >>> table = pd.DataFrame({"Date": ["2019-08-26", "2019-08-27"], "T10Y2Y": [0.0, -0.04]})
    >>> load_series(table, "T10Y2Y").tolist()
    [0.0, -0.04]
    """
    source = as_pandas(source)
    if not isinstance(source, str | os.PathLike) and column is None:
        return outside_numbers(source, "series")
    if isinstance(source, str) and is_ticker(source):
        yahoo = Yahoo(offline, rates=bool(untradable_kind(source)))
        market = yahoo.market(source_name(source), WHOLE_HISTORY)
        values, notices = market.prices["close"], list(market.notices)
    else:
        with blaming(describe(source)):
            options = read_options(None, None, date_order, decimal, column, encoding)
            figures = _column(source, replace(options, unit="percent"))
        if figures is None:
            return load_prices(
                source, column, date_order=date_order, decimal=decimal, encoding=encoding
            )["close"]
        values, notices = figures
    for notice in notices:
        logger.warning("%s: %s", describe(source), notice)
    clock = (
        clock_of(values) or clock_of(source) or clock_by_name(str(values.name), source_name(source))
    )
    return closing_at(values, clock) if clock else values


def with_columns(market: Market, series: Mapping[str, pd.Series]) -> Market:
    """``market`` with a column of its prices for each of the declared ``series``."""
    prices, notices = joined(market.prices, series)
    behind = tuple(name for name, values in series.items() if is_behind(values, market.prices))
    return replace(market, prices=prices, notices=(*market.notices, *notices), series_behind=behind)


def is_behind(values: pd.Series, prices: pd.DataFrame) -> bool:
    """Whether ``values`` lack one that the last close should have known, or have grown too old."""
    values = values.dropna()
    dates, clock = values.index, clock_of(values)
    if not isinstance(dates, pd.DatetimeIndex) or is_slower_than_daily(dates):
        return bool(known(values, prices).rows[-1] < 0)
    if dates[-1].date() >= prices.index[-1].date():
        return False
    due = next_bar(dates, clock.exchange if clock else None, dates[-1]).day
    longer = values.tz_localize(None).reindex(dates.tz_localize(None).insert(len(dates), due))
    return bool(known(longer.ffill(), prices).rows[-1] in (-1, len(values)))


def _column(source: Source, options: ReadOptions) -> tuple[pd.Series, list[str]] | None:
    """The only column of numbers, or the one that is named; None if these may be bars."""
    table = existing_file(source) if isinstance(source, str | os.PathLike) else source
    try:
        readings = readings_in(table, options)
    except DataError:  # as for the rows of several symbols
        return None
    names = [*readings] if options.symbol is None else columns_named(options.symbol, [*readings])
    if len(names) != 1:
        return None
    read = readings[names[0]](None)
    return read.prices["close"].rename(names[0]), read.notices
