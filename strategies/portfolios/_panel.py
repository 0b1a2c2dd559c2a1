"""Several symbols' prices on the dates on which any of them traded."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.causality import LookAheadError
from _regimes_base.clock import Clock, clock_of, closing_at
from _regimes_base.currencies import converted_from, currency_of, in_currency, unconverted_notice
from _regimes_base.declared import DeclaredSeries, with_series
from _regimes_base.frames import as_pandas, dated
from _regimes_base.reading.adjustment import WORTHLESS, with_total_loss
from _regimes_base.reading.names import meaning
from _regimes_base.series import closes, periods_per_year, price_table, require_order
from _regimes_base.units import refuse_gross_returns
from strategies._inputs import Floats, Mask, Prices
from strategies.engine._years import Timeline

from ._slow_symbols import new_dates, redated

ManyPrices: TypeAlias = "pd.DataFrame | pd.Series | Mapping[Any, Prices] | Panel"

_LONGEST_HOLIDAY = 14.5 / 365  # in years: ten trading days; the Chinese New Year takes up to eight
_BAR_ROLES = {"open", "high", "low", "close"}


@dataclass(frozen=True, eq=False)
class Panel:
    """Checked prices.

    Attributes
    ----------
    close : DataFrame
        A column for each symbol, missing where it has no price.
    priced : ndarray or None
        Where it is not missing; None if that is everywhere.
    """

    close: pd.DataFrame
    priced: Mask | None
    timeline: Timeline
    _bars: dict[Hashable, pd.DataFrame]
    _slow: dict[Hashable, pd.Series]  # see `new_dates`
    notices: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, prices: ManyPrices, periods: float | None = None, series: DeclaredSeries | None = None
    ) -> Self:
        """From a table with a column of closes for each symbol, or each symbol's bars by name."""
        if isinstance(prices, cls):
            return prices
        given = _by_symbol(prices)
        notices = unconverted_notice(given) if isinstance(given, Mapping) else ()
        if isinstance(given, Mapping) or series is not None:
            bars = _checked_bars(dict(given.items()), series)
            slow = new_dates({symbol: own["close"] for symbol, own in bars.items()})
            bars = {symbol: redated(own, slow.get(symbol)) for symbol, own in bars.items()}
            close, priced = _joined({symbol: own["close"] for symbol, own in bars.items()})
        else:
            (close, priced), bars, slow = _checked_closes(given), {}, {}
            if priced is not None and _has_sparse_column(priced):
                each = {symbol: own.dropna() for symbol, own in close.items()}
                slow = new_dates(each)
                close, priced = _joined({s: redated(own, slow.get(s)) for s, own in each.items()})
        return cls(close, priced, Timeline.of(close.index, periods), bars, slow, notices)

    @property
    def periods_per_year(self) -> float:
        """That of the first dates, which no later date changes."""
        return self.timeline.periods

    @property
    def dates(self) -> pd.Index:
        return self.close.index

    @property
    def symbols(self) -> pd.Index:
        return self.close.columns

    def last_to_close(self) -> pd.DataFrame:
        """The closes, with the clock of the symbol that closes last, if all have one."""
        clocks = set(self.clocks())
        if len(clocks) < 2 or None in clocks or not isinstance(self.dates, pd.DatetimeIndex):
            return self.close
        return closing_at(self.close, max(filter(None, clocks), key=_usual_close))

    def each(self) -> Iterator[tuple[Hashable, pd.DataFrame]]:
        """The :meth:`bars` of every symbol but those that list after the last date."""
        return ((symbol, bars) for symbol in self.symbols if len(bars := self.bars(symbol)))

    def bars(self, symbol: Hashable) -> pd.DataFrame:
        """One symbol's prices on its own dates."""
        return self._bars[symbol] if self._bars else self.close[symbol].dropna().to_frame("close")

    def clocks(self) -> list[Clock | None]:
        """The clock that each symbol's prices carry."""
        return [clock_of(self._bars.get(symbol, self.close)) for symbol in self.symbols]

    def as_given(self) -> pd.DataFrame | dict[Hashable, pd.DataFrame]:
        """What a user's function gets."""
        return self._bars or self.close

    @cached_property
    def carried(self) -> Floats:
        """The closes, each standing until the next; the first also stands for the days before."""
        if self.priced is None:
            return self.close.to_numpy()
        return self.close.ffill().bfill().fillna(1.0).to_numpy()

    def opens(self) -> Floats:
        """The opens, and the ``carried`` close where there is none."""
        each = {symbol: bars["open"] for symbol, bars in self.each()}
        table = pd.concat(each, axis=1, sort=True).reindex(columns=self.symbols)
        opens = table.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where(opens > 0, opens, self.carried)

    def on_all_dates(self, columns: Mapping[Any, pd.Series]) -> pd.DataFrame:
        """Each symbol's values, from its own dates, as a column that stands through holidays."""
        each = {symbol: redated(own, self._slow.get(symbol)) for symbol, own in columns.items()}
        table = pd.concat(each, axis=1, sort=True).reindex(self.dates, columns=self.symbols)
        if self.priced is None:
            return table
        return table.ffill().where(self._of_late(table.notna().to_numpy()))

    def trading(self) -> Mask:
        """Where a symbol has had a price of late: what is known at the time of being listed."""
        return self.listed() if self.priced is None else self._of_late(self.priced)

    def listed(self) -> Mask:
        """From each symbol's first price to its last, or to the end if that may be a holiday."""
        if self.priced is None:
            return np.ones(self.close.shape, dtype=bool)
        time, rows = self._time(), np.arange(len(self.priced))[:, None]
        last = len(time) - 1 - self.priced[::-1].argmax(axis=0)
        goes_on = time[-1] - time[last] <= self._longest_silence()
        started = (rows >= self.priced.argmax(axis=0)) & self.priced.any(axis=0)
        return started & ((rows <= last) | goes_on)

    def worthless(self) -> Mask:
        """From the close at which a symbol lost everything."""
        if self.priced is None:
            return np.zeros(self.close.shape, dtype=bool)
        return np.logical_or.accumulate(_total_losses(self.carried))

    def _of_late(self, happened: Mask) -> Mask:
        time = self._time()[:, None]
        latest = np.maximum.accumulate(np.where(happened, time, -np.inf))
        return (time - latest <= self._longest_silence()) & ~self.worthless()

    def _time(self) -> Floats:
        return np.append(0.0, self.timeline.elapsed.cumsum())

    def _longest_silence(self) -> Floats:
        """The years for which each symbol can have no price, and still be taken for listed."""
        periods = np.full(len(self.symbols), np.inf if self._slow else self.periods_per_year)
        for symbol, dates in self._slow.items():
            periods[self.symbols.get_loc(symbol)] = periods_per_year(dates.index)
        return np.maximum(_LONGEST_HOLIDAY, 1.5 / periods)


@contextmanager
def naming(symbol: Hashable) -> Iterator[None]:
    """Say which symbol an error is about."""
    try:
        yield
    except ValueError as error:
        kind = LookAheadError if isinstance(error, LookAheadError) else ValueError
        raise kind(f"{symbol}: {error}") from error


def _by_symbol(prices: ManyPrices) -> pd.DataFrame | Mapping[Hashable, Any]:
    if isinstance(prices, Mapping):
        return prices
    table = pd.DataFrame(dated(prices, "prices"))  # without a clock, which may be one column's
    if source := converted_from(prices):
        table = in_currency(table, str(currency_of(prices)), source)
    for level in range(table.columns.nlevels):
        if len(_BAR_ROLES & {meaning(str(name)).role for name in _few(table, level)}) < 2:
            continue
        if table.columns.nlevels != 2:
            raise ValueError(
                "These prices are one symbol's bars. Pass {symbol: bars}, or a table with a "
                "column of closes for each symbol."
            )
        symbols = table.columns.unique(1 - level)
        return {symbol: table.xs(symbol, axis=1, level=1 - level) for symbol in symbols}
    return table


def _few(table: pd.DataFrame, level: int) -> pd.Index:
    """The names at this level, if they may be those of bars: LOW and OPEN are also tickers."""
    names = table.columns.unique(level)
    has_close = len(names) <= 12 and any(meaning(str(name)).role == "close" for name in names)
    return names if has_close else names[:0]


def _checked_bars(
    given: Mapping[Hashable, Any], series: DeclaredSeries | None
) -> dict[Hashable, pd.DataFrame]:
    if not given:
        raise ValueError("A portfolio needs the prices of at least one symbol.")
    bars = {}
    for symbol, prices in given.items():
        with naming(symbol):
            own = as_pandas(getattr(prices, "prices", prices))
            if isinstance(own, pd.Series | pd.DataFrame):
                own = own.dropna(how="all")
            bars[symbol] = price_table(with_series(own, series))
    indexes = [own.index for own in bars.values()]
    if len({isinstance(index, pd.DatetimeIndex) for index in indexes}) > 1:
        raise ValueError("Some symbols' prices have dates and some have none. Give dates to all.")
    if len({str(getattr(index, "tz", None)) for index in indexes}) > 1:
        return {symbol: own.tz_localize(None) for symbol, own in bars.items()}
    return bars


def _usual_close(clock: Clock) -> np.datetime64:
    return clock._replace(exchange=None).closes(np.array(["2024-01-10"], dtype="M8[D]"))[0]


def _has_sparse_column(priced: Mask) -> bool:
    """Whether some symbol misses so many dates that its bars may be slower than the others'."""
    spans = len(priced) - priced.argmax(axis=0) - priced[::-1].argmax(axis=0)
    return bool((priced.sum(axis=0) < 0.65 * spans).any())


def _total_losses(closes: Floats) -> Mask:
    lost = np.zeros(closes.shape, dtype=bool)
    lost[1:] = closes[1:] < 2 * WORTHLESS * closes[:-1]
    return lost


def _joined(each: Mapping[Hashable, pd.Series]) -> tuple[pd.DataFrame, Mask | None]:
    return _checked_closes(pd.concat(each, axis=1, sort=True))


def _checked_closes(table: pd.DataFrame) -> tuple[pd.DataFrame, Mask | None]:
    if len(table) < 2 or not table.shape[1]:
        raise ValueError(f"A portfolio needs two closes of a symbol; the prices are {table.shape}.")
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"The prices have {twice} twice. Keep one column for each symbol.")
    require_order(table.index, "the prices")
    try:
        table = table.astype(np.float64) if set(table.dtypes) != {np.dtype(float)} else table
    except (TypeError, ValueError) as error:
        raise ValueError(f"The prices must be numbers, a column a symbol ({error}).") from None
    values = table.to_numpy()
    complete = values.min() > 0 and values.max() < np.inf and not _total_losses(values[-2:]).any()
    if not complete:
        if (values == 0).any():
            values = np.apply_along_axis(with_total_loss, 0, values)
            table = table.mask(table == 0, values)
        for symbol in table.columns[((values <= 0) | (values == np.inf)).any(axis=0)]:
            with naming(symbol):
                closes(table[symbol].dropna())
    with naming(table.columns[0]):
        refuse_gross_returns(values[~np.isnan(values[:, 0]), 0])
    if complete:
        return table, None
    priced = ~np.isnan(values)
    if not priced.any(axis=1).all():
        return _checked_closes(table[priced.any(axis=1)])
    return table, priced
