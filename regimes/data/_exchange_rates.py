"""Prices in one currency, at the exchange rate that was known at each close."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.clock import closing_at, known
from _regimes_base.currencies import in_currency, whole_unit
from _regimes_base.reading.errors import DataError
from _regimes_base.reading.names import BAR
from _regimes_base.series import day_name, is_slower_than_daily, periods_per_year
from _regimes_base.wording import counted

from ._calendars import EVERY_DAY
from ._errors import UnknownTickerError
from ._instruments import untradable_kind
from ._market import Market
from ._repairs import REDATED
from ._venues import is_quoted_in_hundredths, pair_of

_HOLIDAYS = 2  # closes for which a rate stands after it was new, as over Easter
_WEEKEND = 2  # and so many more for a market that never shuts
_OLDEST_FOR_CASH = pd.Timedelta(days=7)


class _Leg(NamedTuple):
    """A pair's closes, turned so that they are the worth of one unit of what is sold."""

    pair: Market
    rates: pd.Series

    def at_closes(self, prices: pd.DataFrame) -> np.ndarray:
        """The rate that was known at each close, or NaN where it is too old."""
        periods, name = periods_per_year(prices.index), self.pair.name
        if is_slower_than_daily(self.rates.index) and periods_per_year(self.rates.index) < periods:
            raise DataError(f"{name} has fewer rates a year than it has closes. Supply daily ones.")
        lifetime = _HOLIDAYS + _WEEKEND * (periods == EVERY_DAY)
        return known(self.rates, prices, f"rates of {name}", lifetime=lifetime).values.to_numpy()


class ExchangeRates:
    """The worth in ``currency`` of other currencies: by the user's own pairs, or else Yahoo's."""

    def __init__(
        self, currency: str, own: Mapping[str, Market], download: Callable[[str], Market]
    ) -> None:
        self.currency, self._download = currency, download
        self._own = {pair_of(name): market for name, market in own.items()}
        self._routes: dict[str, list[_Leg] | DataError] = {}

    def converted(self, market: Market) -> Market:
        """``market`` in our currency. One whose own is unknown is taken to be in it already."""
        quoted_in = market.currency
        if untradable_kind(market.name) or quoted_in == self.currency:
            return market
        if quoted_in is None:
            if is_quoted_in_hundredths(market.calendar):
                raise DataError(
                    "its exchange quotes some prices in hundredths, as London does in pence. Name "
                    "its currency in currencies, such as GBp for pence or GBP for pounds."
                )
            return replace(market, prices=in_currency(market.prices, self.currency))
        if (pair := pair_of(market.name)) and pair[0] == self.currency:
            raise DataError(f"it is the price of {self.currency} itself, which never moves in it.")
        legs, prices = self._route(quoted_in), market.prices.copy()
        rates = np.full(len(prices), self._parts(quoted_in))
        for leg in legs:
            rates *= leg.at_closes(prices)
        priced = ~np.isnan(rates)
        pairs = " and ".join(leg.pair.name for leg in legs)
        if priced.sum() < 2:
            raise DataError(f"{pairs} has no rates on its dates. Supply a longer history of them.")
        columns = prices.columns.intersection(BAR)
        prices[columns] = prices[columns].mul(rates, axis=0)
        return replace(
            market,
            prices=in_currency(prices[priced], self.currency, quoted_in if legs else ""),
            stale=market.stale or not priced[-1] or any(leg.pair.stale for leg in legs),
            notices=(*market.notices, *_notices(legs, prices.index[~priced])),
            quoting=market.quoting._replace(currency=quoted_in, rate=float(rates[priced][-1])),
        )

    def latest(self, code: str, day: pd.Timestamp | None) -> float:
        """The last known worth of one unit of ``code``, for an amount that was held on ``day``."""
        legs = self._route(code)
        for leg in legs:
            if day is not None and (last := leg.rates.index[-1]) < day - _OLDEST_FOR_CASH:
                raise DataError(
                    f"the rates of {leg.pair.name} stop on {day_name(last)}, too early to convert "
                    f"the cash of {day_name(day)}. Bring them up to date."
                )
        return self._parts(code) * float(np.prod([leg.rates.iloc[-1] for leg in legs]))

    def _parts(self, code: str) -> float:
        return whole_unit(code)[1] / whole_unit(self.currency)[1]

    def _route(self, code: str) -> list[_Leg]:
        """A failure is remembered too, so that Yahoo is asked once for all the symbols."""
        sold, bought = whole_unit(code)[0], whole_unit(self.currency)[0]
        if sold not in self._routes:
            try:
                self._routes[sold] = [] if sold == bought else self._find(sold, bought)
            except DataError as error:
                self._routes[sold] = type(error)(
                    f"there is no rate of {sold} in {bought}. Name a file of {sold}{bought} in "
                    f"exchange_rates. {error}"
                )
        if isinstance(route := self._routes[sold], DataError):
            raise route
        return route

    def _find(self, sold: str, bought: str) -> list[_Leg]:
        if leg := self._own_leg(sold, bought):
            return [leg]
        for between in sorted({code for pair in self._own if pair for code in pair}):
            first, second = self._own_leg(sold, between), self._own_leg(between, bought)
            if first and second:
                return [first, second]
        try:
            return [self._yahoos_leg(sold, bought)]
        except UnknownTickerError:
            if "USD" in (sold, bought):
                raise
            return [*self._find(sold, "USD"), *self._find("USD", bought)]

    def _own_leg(self, sold: str, bought: str) -> _Leg | None:
        for pair, power in (((sold, bought), 1), ((bought, sold), -1)):
            if pair in self._own:
                return _leg(self._own[pair], power)
        return None

    def _yahoos_leg(self, sold: str, bought: str) -> _Leg:
        tickers = {f"{sold}{bought}=X": 1, f"{bought}{sold}=X": -1}
        tickers |= {ticker[3:]: power for ticker, power in tickers.items() if ticker[:3] == "USD"}
        failures = []
        for ticker, power in tickers.items():
            try:
                return _leg(self._download(ticker), power)
            except DataError as error:  # offline, another spelling may be in the cache
                failures.append(error)
        raise failures[0]


def _leg(pair: Market, power: int) -> _Leg:
    rates = pair.prices["close"] ** power
    return _Leg(pair, closing_at(rates, pair.clock) if pair.clock else rates)


def _notices(legs: list[_Leg], unpriced: pd.Index) -> Iterator[str]:
    for leg in legs:
        if leg.pair.stale:
            why = " ".join(notice for notice in leg.pair.notices if notice != REDATED)
            yield f"{leg.pair.name}, by which the prices are converted: {why}"
    if len(unpriced):
        yield (
            f"Left out {counted(len(unpriced), 'bar')} from {day_name(unpriced[0])} to "
            f"{day_name(unpriced[-1])}, for which no recent exchange rate was known."
        )
