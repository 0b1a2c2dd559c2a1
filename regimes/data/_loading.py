"""Prices from any source: a file, a pandas object or a Yahoo ticker."""

import logging
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa

from _regimes_base.clock import ClockLike, clock_of, closing_at
from _regimes_base.currencies import converted_from, currency_code, currency_of, in_currency
from _regimes_base.frames import as_pandas
from _regimes_base.progress import track
from _regimes_base.reading.errors import DataError, listing, quoted

from ._bars import WHOLE_HISTORY
from ._exchange_rates import ExchangeRates
from ._instruments import ALIASES, name_key
from ._market import Market, Quoting, timed_markets
from ._options import ReadOptions, read_options
from ._repairs import REDATED_HOURS
from ._sources import (
    Source,
    Sources,
    blaming,
    describe,
    existing_file,
    file_name,
    is_ticker,
    named_sources,
    source_name,
)
from ._venues import calendar_of, clock_by_name, currency_by_name, pair_of
from .files._reader import Reading, readings_in
from .yahoo._source import Yahoo, cached_at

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
    currency: str | None = None,
    currencies: Mapping[str, str] | None = None,
    exchange_rates: Sources = (),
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
    currency
        Converts the prices to this, such as "EUR", at the rate that was known at each close.
    currencies
        By symbol, the currency of a file or table whose name does not tell it.
    exchange_rates
        Your own pairs, to use before Yahoo's: files that are named like "EURUSD.csv", or
        ``{"EURUSD": source}``.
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

    See Also
    --------
    load_markets : Several symbols, each with its notices and its quality.
    load_series : Dated numbers that are not prices.
    read_returns : Returns and interest rates.

    Notes
    -----
    *Layout.* Titles, remarks, repeated headers and footers are passed over. With no header, a file
    holds a date and a close, or a date, open, high, low and close. Bid and ask bars with no traded
    close are read at their middle.

    *Adjustment.* An adjusted close wins. Otherwise factors such as ``CFACPR`` or ``adj_factor``, or
    CRSP's ``RET``, are applied so that the last close stays as it is. CRSP's ``DLRET`` gives one
    last close, and ``PERMNO`` or ``secid`` tells securities apart.

    *Several symbols.* Where no column is named as a close, each column that moves like a price is a
    market, and a notice names the others. ``symbol`` picks any column.

    *Dates.* The order of day and month is the one under which every date is valid. A time or an
    offset leaves the date as written, so a close that is stamped with the next midnight is a day
    late. But evening stamps move to the next day if the week begins late on Sunday, as with a local
    midnight written in UTC. Two-digit years end no later than next year.

    *Currency bars.* Yahoo's close for a currency is about the same day's open, which dates every
    return a day late. Such bars close at the next day's open here, so Friday's return includes the
    weekend, and the last row is not used yet.

    Examples
    --------
    >>> table = pd.DataFrame({"Datum": ["30.09.2016", "29.09.2016"], "Schluss": ["10,5", "10,25"]})
    >>> load_prices(table)["close"].tolist()
    [10.25, 10.5]
    """
    options = read_options(start, end, date_order, decimal, symbol, encoding)
    yahoo = Yahoo(offline)
    loaders = _loaders(as_pandas(source), None, options, yahoo)
    if len(loaders) > 1:
        raise DataError(
            f"{describe(source)} holds {len(loaders):,} symbols: {listing([*loaders])}. "
            "Pick one with symbol= (--symbol), or read them all with load_markets."
        )
    markets = {name: load() for name, load in loaders.items()}
    markets = _with_currencies(markets, (), currencies or {})
    (market,) = markets.values()
    if rates := load_exchange_rates(currency, exchange_rates, options, yahoo):
        market = blaming(market.name)(rates.converted)(market)
    for notice in market.notices:
        logger.warning("%s: %s", market.name, notice)
    return market.prices


def load_markets(
    sources: Sources,
    start: object = None,
    end: object = None,
    *,
    symbol: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    currency: str | None = None,
    currencies: Mapping[str, str] | None = None,
    exchange_rates: Sources = (),
    closes_at: Mapping[str, ClockLike] | None = None,
    offline: bool = False,
    progress: bool = True,
) -> tuple[dict[str, Market], dict[str, str]]:
    """Every symbol in ``sources``, by name, and a one-line message for each that failed.

    Use it when one bad source must not stop the rest, or to see each one's `Market.quality`.

    ``sources`` is one source, a list of them, or ``{name: source}``; the other arguments are those
    of `load_prices`. A file is named by its stem, or by its symbols if it holds several. A name
    that is taken gets a number: "SPX (2)". With ``progress``, a long wait shows a bar.
    ``closes_at`` gives symbols and exchange rates a closing time, as `closing_at` does.

    See Also
    --------
    load_prices : One symbol's prices, and the rules by which files are read.
    regimes.data.check_quality : The findings behind `Market.quality`.

    Examples
    --------
    >>> import regimes
    >>> markets, failures = load_markets({"A": regimes.synthetic_prices(100), "B": "b.csv"})
    >>> list(markets), failures
    (['A'], {'B': 'b.csv: no such file. Check the name and the folder.'})
    """
    options, yahoo = read_options(start, end, date_order, decimal, symbol, encoding), Yahoo(offline)
    markets, failures = _load_each(sources, options, yahoo, progress)
    markets = _with_currencies(timed_markets(markets, closes_at or {}), failures, currencies or {})
    if not (rates := load_exchange_rates(currency, exchange_rates, options, yahoo, closes_at)):
        return markets, failures
    unknown = [name for name, market in markets.items() if market.currency is None]
    if unknown and any(
        market.currency not in (None, rates.currency) for market in markets.values()
    ):
        logger.warning(
            "Took the prices of %s to be in %s already. If not, name their own in currencies.",
            listing(unknown, 3),
            rates.currency,
        )
    for name in [*markets]:
        try:
            markets[name] = blaming(name)(rates.converted)(markets[name])
        except DataError as error:
            failures[name] = str(error)
            del markets[name]
    return markets, failures


def load_exchange_rates(
    currency: str | None,
    own: Sources,
    options: ReadOptions,
    yahoo: Yahoo,
    closes_at: Mapping[str, ClockLike] | None = None,
) -> ExchangeRates | None:
    """The rates into ``currency``, from before the start, as the first close needs one too."""
    if currency is None:
        if named_sources(own):
            raise DataError("exchange_rates convert prices to a currency. Name it with currency=.")
        return None
    options = replace(options, window=WHOLE_HISTORY._replace(end=options.window.end), symbol=None)
    pairs, failures = _load_each(own, options, yahoo, progress=False)
    for message in failures.values():
        raise DataError(f"exchange_rates: {message}")
    for name in (name for name in pairs if not pair_of(name)):
        raise DataError(
            f"exchange_rates: {quoted(name)} does not name a pair. Name it like EURUSD, which is "
            "the price of a euro in dollars."
        )
    download = partial(yahoo.market, window=options.window)
    return ExchangeRates(currency_code(currency), timed_markets(pairs, closes_at or {}), download)


def _load_each(
    sources: Sources, options: ReadOptions, yahoo: Yahoo, progress: bool
) -> tuple[dict[str, Market], dict[str, str]]:
    """The markets and failures in the order given, though the stalest tickers are asked first."""
    named = named_sources(sources)
    turns = sorted(range(len(named)), key=lambda at: _last_download(named[at][1]))
    outcomes = {
        at: _outcomes(*named[at], options, yahoo)
        for at in track(turns, len(turns), "Loading", show=progress)
    }
    pa.default_memory_pool().release_unused()  # else it keeps several times a file's size
    markets: dict[str, Market] = {}
    failures: dict[str, str] = {}
    for wanted, outcome in (each for at in sorted(outcomes) for each in outcomes[at].items()):
        number, name = 1, wanted
        while name in markets or name in failures:
            number += 1
            name = f"{wanted} ({number})"
        if isinstance(outcome, str):
            failures[name] = outcome
        else:
            markets[name] = outcome if outcome.name == name else replace(outcome, name=name)
    return markets, failures


def _last_download(source: Source) -> float:
    return cached_at(source_name(source)) if isinstance(source, str) and is_ticker(source) else 0.0


def _outcomes(
    name: str | None, source: Source, options: ReadOptions, yahoo: Yahoo
) -> dict[str, Market | str]:
    """Each market in ``source``, or why it failed."""
    try:
        loaders = _loaders(source, name, options, yahoo)
    except (DataError, OSError) as error:
        return {name or source_name(source): str(error)}
    outcomes: dict[str, Market | str] = {}
    for wanted, load in loaders.items():
        try:
            outcomes[wanted] = load()
        except (DataError, OSError) as error:
            outcomes[wanted] = str(error)
    return outcomes


def _with_currencies(
    markets: dict[str, Market], failed: Collection[str], currencies: Mapping[str, str]
) -> dict[str, Market]:
    """``markets`` in the currencies that the user says they are in."""
    names, marked = {name.casefold(): name for name in (*failed, *markets)}, dict(markets)
    for given, code in currencies.items():
        if (name := names.get(given.casefold())) is None:
            raise DataError(
                f"currencies: there is no symbol {quoted(given)} among {listing([*markets])}."
            )
        if name in markets:
            prices = in_currency(markets[name].prices, currency_code(code, f"currencies.{given}"))
            marked[name] = replace(markets[name], prices=prices)
    return marked


def _loaders(
    source: Source, name: str | None, options: ReadOptions, yahoo: Yahoo
) -> dict[str, Callable[[], Market]]:
    """A way to load each market in ``source``, by name."""
    if isinstance(source, Market):
        return {name or source.name: partial(_within, source, options)}
    if isinstance(source, str) and is_ticker(source):
        ticker = source_name(source)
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
            _check_symbol(options.symbol, source_name(source), name)
        elif options.symbol is not None:
            readings = _pick(readings, options.symbol)

    def load(market_name: str, own_symbol: str, reading: Reading) -> Market:
        names = (own_symbol, market_name, "" if several else source_name(source))
        calendar = next(filter(None, map(calendar_of, names)), None)
        with blaming(f"{label}, {own_symbol}" if several else label):
            prices, notices, redated, unadjusted = reading(calendar)
        if not redated and (clock := clock_of(source) or clock_by_name(*names)):
            prices = closing_at(prices, clock)
        if code := currency_of(source) or currency_by_name(*names):
            prices = in_currency(prices, code, converted_from(source))
        return Market(
            market_name,
            prices,
            origin,
            notices=tuple(notices),
            calendar=calendar,
            hours=REDATED_HOURS if redated else None,
            quoting=Quoting(unadjusted),
        )

    loaders: dict[str, Callable[[], Market]] = {}
    for own_symbol, reading in readings.items():
        own_name = own_symbol if own_symbol and (several or in_memory) else source_name(source)
        market_name = name if name and len(readings) == 1 else own_name
        loaders[market_name] = partial(load, market_name, own_symbol, reading)
    return loaders


def _within(market: Market, options: ReadOptions) -> Market:
    if options.window == (None, None):
        return market
    with blaming(market.name):
        prices = readings_in(market.prices, options)[""](None).prices
    prices.attrs = market.prices.attrs
    return replace(market, prices=prices)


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
