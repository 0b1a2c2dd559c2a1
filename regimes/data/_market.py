"""One symbol's prices, with where they came from and what is known against them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from _regimes_base.clock import EXCHANGES, Clock, ClockLike, clock_of, closing_at
from _regimes_base.currencies import currency_of, in_currency
from _regimes_base.results import Result
from _regimes_base.series import day_name

from . import _calendars as calendars
from ._quality import Finding, check_quality, untradable
from ._venues import clock_by_name, currency_by_name


class Quoting(NamedTuple):
    """How a market's last close differs from the price that a broker shows."""

    unadjusted: float = 1.0  # the close as traded, over the close adjusted for later dividends
    currency: str | None = None  # that in which it trades, if its prices were converted
    rate: float = 1.0  # by which the last close was converted


@dataclass(frozen=True, repr=False, eq=False)
class Market(Result):
    """One symbol's prices and their provenance.

    Attributes
    ----------
    source
        A short description, with no folder in it.
    stale
        Whether these are Yahoo's prices and could not be brought up to the day asked for.
    notices
        What happened while loading, as sentences: an old cache used, rows with no close left out.
    calendar
        The exchange's code in exchange_calendars, if it is known.
    hours
        When a day closes and Yahoo finishes its bar, where no calendar says so.
    series_behind
        The declared series that lack the value which the last close should have known.
    quoting
        What leads from the last close back to the price at which the market traded.
    ticker
        Yahoo's, if the prices came from there.
    """

    name: str
    prices: pd.DataFrame
    source: str = "pandas"
    stale: bool = False
    notices: tuple[str, ...] = ()
    calendar: str | None = None
    hours: calendars.Hours | None = None
    series_behind: tuple[str, ...] = ()
    quoting: Quoting = Quoting()  # noqa: RUF009 (a tuple)
    ticker: str | None = None

    def __post_init__(self) -> None:
        if self.clock is None and (clock := self._clock_of_venue()):
            object.__setattr__(self, "prices", closing_at(self.prices, clock))
        if self.currency is None and (code := currency_by_name(*self._names)):
            object.__setattr__(self, "prices", in_currency(self.prices, code))

    @property
    def _names(self) -> tuple[str, str]:
        return self.ticker or self.source, self.name

    @property
    def currency(self) -> str | None:
        """The currency of the prices, such as "USD" or "GBp" for pence, if that is known."""
        return currency_of(self.prices)

    @property
    def quoted_in(self) -> str | None:
        """The currency in which the market trades, whether or not its prices were converted."""
        return self.quoting.currency or self.currency

    @property
    def clock(self) -> Clock | None:
        """When each day's close is set, if that is known. The prices carry it with them."""
        return clock_of(self.prices)

    def closing_at(self, time: ClockLike) -> Self:
        """This market with the closing time that a user gave; see `regimes.closing_at`."""
        prices, calendar = closing_at(self.prices, time), Clock.of(time).exchange or self.calendar
        return replace(self, prices=prices, calendar=calendar, hours=None)

    def _clock_of_venue(self) -> Clock | None:
        if self.hours:
            return self.hours.clock
        if self.calendar not in EXCHANGES:
            return None
        by_name = clock_by_name(*self._names)
        is_option_index = self.calendar == "XNYS" and by_name == Clock.of("XCBF")
        return by_name if is_option_index else Clock.of(self.calendar)

    @cached_property
    def quality(self) -> tuple[Finding, ...]:
        """What is amiss in the prices; see `check_quality`."""
        named = untradable(*self._names)
        return (*named, *check_quality(self.prices, self.calendar))

    @property
    def warnings(self) -> list[str]:
        """The notices, and each finding that may make close-to-close results wrong."""
        return [*self.notices, *(found.message for found in self.quality if found.warning)]

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the dates and prices, whatever their time unit or memory layout."""
        digest = hashlib.sha256(self.prices.index.to_numpy().astype("<M8[D]").tobytes())
        for name in sorted(self.prices.columns):
            values = self.prices[name].to_numpy(np.float64)
            one_nan = np.where(np.isnan(values), np.nan, values)
            digest.update(name.encode() + one_nan.astype("<f8").tobytes())
        return digest.hexdigest()

    def is_behind(self, now: object = None) -> bool:
        """Whether a later bar than the last should exist by ``now`` (UTC if it has no zone)."""
        moment = calendars.utc_now() if now is None else pd.to_datetime(now, utc=True)
        return bool(moment >= self.next_bar(self.prices.index[-1]).due)

    def next_close(self, day: object) -> pd.Timestamp:
        """The earliest moment, in UTC, at which the close after ``day``'s can be known."""
        return self.next_bar(day).closes

    def next_bar(self, day: object) -> calendars.NextBar:
        """The trading day after ``day``, and when its bar closes, is final and is due."""
        return calendars.next_bar(self.prices.index, self.calendar, pd.Timestamp(day), self._span)

    @property
    def last_bar(self) -> calendars.LastBar:
        """The last day that the last bar covers, and when it closes."""
        return calendars.last_bar(self.prices.index, self._span)

    @property
    def _span(self) -> Clock | None:
        return self.hours.span if self.hours else self.clock

    @property
    def title(self) -> str:
        """The name, the source and whether it is stale."""
        return f"{self.name}, from {self.source}{' (stale)' if self.stale else ''}"

    def summary(self) -> pd.DataFrame:
        """The span of the prices, and everything noted against them."""
        first, last = (day_name(day) for day in self.prices.index[[0, -1]])
        rows = [("closes", f"{len(self.prices):,} from {first} to {last}")]
        rows += [("notice", notice) for notice in self.notices]
        rows += [(finding.kind, finding.message) for finding in self.quality]
        return pd.DataFrame([text for _, text in rows], [kind for kind, _ in rows], [""])


def time_of(times: Mapping[str, ClockLike], *names: str) -> ClockLike | None:
    """The closing time that was given for any of ``names``, in any case."""
    spelt = {name.lower() for name in names}
    return next((time for name, time in times.items() if str(name).lower() in spelt), None)


def timed_markets(
    markets: Mapping[str, Market], times: Mapping[str, ClockLike]
) -> dict[str, Market]:
    """``markets`` with the closing times that the user gave for them."""
    given = {name: time_of(times, name, market.name) for name, market in markets.items()}
    return {
        name: market if (time := given[name]) is None else market.closing_at(time)
        for name, market in markets.items()
    }
