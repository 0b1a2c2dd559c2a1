"""Several symbols' prices on the dates on which any of them traded."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base import series
from _regimes_base.causality import LookAheadError
from _regimes_base.clock import Clock, clock_of
from _regimes_base.frames import as_pandas, dated
from _regimes_base.reading.names import meaning
from _regimes_base.units import refuse_gross_returns
from strategies._inputs import Floats, Mask, Prices
from strategies.engine._years import Timeline

ManyPrices: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, Prices]

_LONGEST_HOLIDAY = 10  # trading days; the Chinese New Year takes up to eight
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

    @classmethod
    def of(cls, prices: ManyPrices, periods_per_year: float | None = None) -> Self:
        """From a table with a column of closes for each symbol, or each symbol's bars by name."""
        given, bars = _by_symbol(prices), {}
        if isinstance(given, Mapping):
            bars = _checked_bars(given)
            given = pd.concat({name: own["close"] for name, own in bars.items()}, axis=1, sort=True)
        close, priced = _checked_closes(given)
        return cls(close, priced, Timeline.of(close.index, periods_per_year), bars)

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

    @property
    def longest_holiday(self) -> int:
        """The most rows that a symbol can miss and still be taken for listed."""
        return max(round(_LONGEST_HOLIDAY * self.periods_per_year / series.TRADING_DAYS), 1)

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

    def carried(self) -> Floats:
        """The closes, each standing until the next; the first also stands for the days before."""
        if self.priced is None:
            return self.close.to_numpy()
        return self.close.ffill().bfill().fillna(1.0).to_numpy()

    def opens(self, carried: Floats) -> Floats:
        """The opens, and the ``carried`` close where there is none."""
        each = {symbol: bars["open"] for symbol, bars in self.each()}
        table = pd.concat(each, axis=1, sort=True).reindex(columns=self.symbols)
        opens = table.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where(opens > 0, opens, carried)

    def trading(self) -> Mask:
        """Where a symbol has had a price of late: what is known at the time of being listed."""
        return self.close.ffill(limit=self.longest_holiday).notna().to_numpy()

    def listed(self) -> Mask:
        """From each symbol's first price to its last, or to the end if that may be a holiday."""
        if self.priced is None:
            return np.ones(self.close.shape, dtype=bool)
        silent = self.priced[::-1].argmax(axis=0)
        ends = len(self.priced) - np.where(silent > self.longest_holiday, silent, 0)
        rows = np.arange(len(self.priced))[:, None]
        return (rows >= self.priced.argmax(axis=0)) & (rows < ends) & self.priced.any(axis=0)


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
    table = pd.DataFrame(dated(prices, "prices"))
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


def _checked_bars(given: Mapping[Hashable, Any]) -> dict[Hashable, pd.DataFrame]:
    if not given:
        raise ValueError("A portfolio needs the prices of at least one symbol.")
    bars = {}
    for symbol, prices in given.items():
        with naming(symbol):
            own = as_pandas(getattr(prices, "prices", prices))
            if isinstance(own, pd.Series | pd.DataFrame):
                own = own.dropna(how="all")
            bars[symbol] = series.price_table(own)
    indexes = [own.index for own in bars.values()]
    if len({isinstance(index, pd.DatetimeIndex) for index in indexes}) > 1:
        raise ValueError("Some symbols' prices have dates and some have none. Give dates to all.")
    if len({str(getattr(index, "tz", None)) for index in indexes}) > 1:
        return {symbol: own.tz_localize(None) for symbol, own in bars.items()}
    return bars


def _checked_closes(table: pd.DataFrame) -> tuple[pd.DataFrame, Mask | None]:
    if len(table) < 2 or not table.shape[1]:
        raise ValueError(f"A portfolio needs two closes of a symbol; the prices are {table.shape}.")
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"The prices have {twice} twice. Keep one column for each symbol.")
    series.require_order(table.index, "the prices")
    try:
        table = table.astype(np.float64) if set(table.dtypes) != {np.dtype(float)} else table
    except (TypeError, ValueError) as error:
        raise ValueError(f"The prices must be numbers, a column a symbol ({error}).") from None
    values = table.to_numpy()
    complete = values.min() > 0 and values.max() < np.inf
    if not complete:
        for symbol in table.columns[((values <= 0) | (values == np.inf)).any(axis=0)]:
            with naming(symbol):
                series.closes(table[symbol].dropna())
    with naming(table.columns[0]):
        refuse_gross_returns(values[~np.isnan(values[:, 0]), 0])
    if complete:
        return table, None
    priced = ~np.isnan(values)
    if not priced.any(axis=1).all():
        return _checked_closes(table[priced.any(axis=1)])
    return table, priced
