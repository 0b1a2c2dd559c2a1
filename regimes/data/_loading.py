"""Prices from any source: a file, a pandas object or a Yahoo ticker."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa

from _regimes_base.clock import clock_of, closing_at
from _regimes_base.frames import as_pandas
from _regimes_base.progress import track

from ._errors import DataError, listing, quoted
from ._instruments import ALIASES, name_key
from ._market import Market
from ._options import ReadOptions, read_options
from ._repairs import REDATED_HOURS
from ._sources import (
    Source,
    blaming,
    describe,
    existing_file,
    file_name,
    is_ticker,
    name_of,
    named_sources,
)
from ._venues import calendar_of, clock_by_name
from .files._reader import Reading, readings_in
from .yahoo._source import Yahoo

logger = logging.getLogger("regimes.data")


def load_prices(
    source: Source,
    symbol: str | None = None,
    start: object = None,
    end: object = None,
    *,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    offline: bool = False,
) -> pd.DataFrame:
    """One symbol's prices, read right or refused.

    Use it for one market, and :func:`load_markets` for several or for their data quality.

    Parameters
    ----------
    source
        A file (delimited text, a workbook or Parquet), a DataFrame or a Series of closes (of
        pandas or polars), "SPX", "NDX", "RUT" or any Yahoo ticker.
    symbol
        Picks one symbol from a source that holds several.
    start, end
        The first and last day, both included. Yahoo's prices start in 1999 by default.
    date_order, decimal
        "dmy", "mdy" or "ymd", and "." or ",": needed only when an error asks for them.
    encoding
        That of a text file which is neither Unicode nor Windows-1252, such as "cp1250" or "gbk".
    offline
        Take Yahoo's prices from the cache alone.

    Returns
    -------
    DataFrame
        On ascending naive dates: "close" (adjusted, if there is one), and "open", "high", "low"
        and "volume" where given. Anything else to know, such as an old cache, is logged.

    Raises
    ------
    DataError
        With the line or date at fault, and what to do.

    Examples
    --------
    >>> table = pd.DataFrame({"Datum": ["30.09.2016", "29.09.2016"], "Schluss": ["10,5", "10,25"]})
    >>> load_prices(table)["close"].tolist()
    [10.25, 10.5]
    """
    options = read_options(start, end, date_order, decimal, symbol, encoding)
    loaders = _loaders(as_pandas(source), None, options, Yahoo(offline))
    if len(loaders) > 1:
        raise DataError(
            f"{describe(source)} holds {len(loaders):,} symbols: {listing([*loaders])}. "
            "Pick one with symbol= (--symbol), or read them all with load_markets."
        )
    market = loaders.popitem()[1]()
    for notice in market.notices:
        logger.warning("%s: %s", market.name, notice)
    return market.prices


def load_markets(
    sources: Source | Iterable[Source] | Mapping[str, Source],
    start: object = None,
    end: object = None,
    *,
    symbol: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    offline: bool = False,
    progress: bool = True,
) -> tuple[dict[str, Market], dict[str, str]]:
    """Every symbol in ``sources``, by name, and a one-line message for each that failed.

    Use it when one bad source must not stop the rest, or to see each one's `Market.quality`.

    ``sources`` is one source, a list of them, or ``{name: source}``; the other arguments are those
    of `load_prices`. A file is named by its stem, or by its symbols if it holds several. A name
    that is taken gets a number: "SPX (2)". With ``progress``, a long wait shows a bar.

    Examples
    --------
    >>> import regimes
    >>> markets, failures = load_markets({"A": regimes.synthetic_prices(100), "B": "b.csv"})
    >>> list(markets), failures
    (['A'], {'B': 'b.csv: no such file. Check the name and the folder.'})
    """
    options, yahoo = read_options(start, end, date_order, decimal, symbol, encoding), Yahoo(offline)
    markets: dict[str, Market] = {}
    failures: dict[str, str] = {}

    def unused(name: str) -> str:
        number, free = 1, name
        while free in markets or free in failures:
            number += 1
            free = f"{name} ({number})"
        return free

    def add(given_name: str | None, source: Source) -> None:
        try:
            loaders = _loaders(source, given_name, options, yahoo)
        except (DataError, OSError) as error:
            failures[unused(given_name or name_of(source))] = str(error)
            return
        for wanted, load in loaders.items():
            name = unused(wanted)
            try:
                market = load()
                markets[name] = market if market.name == name else replace(market, name=name)
            except (DataError, OSError) as error:
                failures[name] = str(error)

    named = named_sources(sources)
    for given_name, source in track(named, len(named), "Loading", show=progress):
        add(given_name, source)
    pa.default_memory_pool().release_unused()  # else it keeps several times a file's size
    return markets, failures


def _loaders(
    source: Source, name: str | None, options: ReadOptions, yahoo: Yahoo
) -> dict[str, Callable[[], Market]]:
    """A way to load each market in ``source``, by name."""
    if isinstance(source, Market):
        return {name or source.name: partial(_within, source, options)}
    if isinstance(source, str) and is_ticker(source):
        ticker = name_of(source)
        with blaming(ticker):
            _check_symbol(options.symbol, ticker, name)
        return {name or ticker: partial(blaming(ticker)(yahoo.market), ticker, options.window)}
    if not isinstance(source, str | os.PathLike | pd.DataFrame | pd.Series):
        raise DataError(
            f"Prices cannot be read from a {type(source).__name__}. Pass a file's name, a ticker, "
            "or a DataFrame or Series with dates."
        )

    in_memory = isinstance(source, pd.DataFrame | pd.Series)
    origin = "pandas" if in_memory else file_name(source)
    label = name if in_memory and name else describe(source)
    with blaming(label):
        readings = readings_in(source if in_memory else existing_file(source), options)
        several = len(readings) > 1
        if "" in readings:
            _check_symbol(options.symbol, name_of(source), name)
        elif options.symbol is not None:
            readings = _pick(readings, options.symbol)

    def load(market_name: str, own_symbol: str, reading: Reading) -> Market:
        names = (own_symbol, market_name, "" if several else name_of(source))
        calendar = next(filter(None, map(calendar_of, names)), None)
        with blaming(f"{label}, {own_symbol}" if several else label):
            prices, notices, redated = reading(calendar)
        hours = REDATED_HOURS if redated else None
        if not redated and (clock := clock_of(source) or clock_by_name(*names)):
            prices = closing_at(prices, clock)
        return Market(market_name, prices, origin, False, tuple(notices), calendar, hours)

    loaders: dict[str, Callable[[], Market]] = {}
    for own_symbol, reading in readings.items():
        own_name = own_symbol if own_symbol and (several or in_memory) else name_of(source)
        market_name = name if name and len(readings) == 1 else own_name
        loaders[market_name] = partial(load, market_name, own_symbol, reading)
    return loaders


def _within(market: Market, options: ReadOptions) -> Market:
    if options.window == (None, None):
        return market
    with blaming(market.name):
        prices = readings_in(market.prices, options)[""](None).prices
    return replace(market, prices=closing_at(prices, market.clock) if market.clock else prices)


def _symbol_key(name: str) -> str:
    return ALIASES.get(name.strip().upper(), name.strip().upper()).lstrip("^")


def _check_symbol(symbol: str | None, own_name: str, given_name: str | None) -> None:
    """Refuse to pick, from a source of one market, a symbol that it does not go by."""
    if symbol is None:
        return
    names = {_symbol_key(name_key(name)) for name in (own_name, given_name or own_name)}
    if _symbol_key(name_key(symbol)) not in names:
        raise DataError(
            f"it has no symbol {quoted(symbol)}: it holds one market, {quoted(own_name)}. Leave "
            "symbol (--symbol) out."
        )


def _pick(readings: dict[str, Reading], symbol: str) -> dict[str, Reading]:
    same = [name for name in readings if _symbol_key(name) == _symbol_key(symbol)]
    found = [symbol] if symbol in readings else same
    if len(found) != 1:
        raise DataError(
            f"it has no symbol {quoted(symbol)}. Set symbol (--symbol) to one of "
            f"{listing([*readings])}."
        )
    return {found[0]: readings[found[0]]}
