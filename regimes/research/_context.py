"""The settings ``market`` and ``implied``: what each symbol's forecasts know beyond its bars."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import pandas as pd

from _regimes_base.clock import Clock, ClockLike
from regimes.data import DataError, Market
from regimes.data._market import timed_markets
from regimes.data._sources import Source, source_name
from regimes.forecasts.risk import Context

from ._inputs import Inputs, files_among, outside_markets
from ._method import as_settings_error

# None asks for the default, and False for nothing.
MarketSource: TypeAlias = Source | Literal[False] | None
ImpliedSources: TypeAlias = MarketSource | Sequence[Source] | Mapping[str, Source]

NO_FORECAST_TO_TELL = (
    "market and implied inform a forecast, and none is made here without size_by forecast."
)

_US_MARKET, _US_IMPLIED = "SPX", "VIX"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MarketInContext(Market):
    """A market that takes its forecasts' context with it, to any step and any process."""

    context: Context


def context_of(market: Market) -> Context:
    """What the forecasts of ``market`` know; nothing unless `in_context` gave it something."""
    return market.context if isinstance(market, MarketInContext) else Context()


def in_context(
    inputs: Inputs,
    market: MarketSource,
    implied: ImpliedSources,
    times: Mapping[str, ClockLike] | None,
    reading: Mapping[str, Any],
) -> Inputs:
    """``inputs``, with the ``market`` and the ``implied`` volatilities behind each symbol.

    US listings from Yahoo get SPX and the VIX by default. A default that cannot be read, and any
    series that ends too early, leaves a notice on the symbols that go without it.
    """
    sources = _ContextSources(inputs.markets, market, implied, times or {}, reading)
    markets = {name: sources.behind(own) for name, own in inputs.markets.items()}
    files = files_among([market, *_by_name(implied).values()])
    return inputs._replace(markets=markets, files=(*inputs.files, *files))


@dataclass(frozen=True, eq=False)
class _ContextSources:
    """Reads each series once, and a default only if some symbol needs it."""

    symbols: Mapping[str, Market]
    market: MarketSource
    implied: ImpliedSources
    times: Mapping[str, ClockLike]
    reading: Mapping[str, Any]

    def behind(self, symbol: Market) -> Market:
        is_us_listing = symbol.ticker is not None and symbol.clock == Clock.of("XNYS")
        context, notices = self._with_defaults if is_us_listing else (self._given, ())
        notices = (*notices, *context.lateness(symbol.prices))
        context.announce(notices)
        if notices:
            symbol = replace(symbol, notices=(*symbol.notices, *notices))
        if not context.series:
            return symbol
        own = {field.name: getattr(symbol, field.name) for field in fields(Market)}
        return MarketInContext(**own, context=context)

    @cached_property
    def _given(self) -> Context:
        context = Context()
        if is_given(self.market):
            context += self._of_market(self.market, self.symbols)
        return context + self._of_implied(_by_name(self.implied), self.symbols)

    @cached_property
    def _with_defaults(self) -> tuple[Context, tuple[str, ...]]:
        context, notices = self._given, []
        defaults = (
            (self.market, _US_MARKET, lambda: self._of_market(_US_MARKET, {})),
            (self.implied, _US_IMPLIED, lambda: self._of_implied(_by_name(_US_IMPLIED), {})),
        )
        for setting, name, read in defaults:
            try:
                context += read() if setting is None else Context()
            except DataError as error:
                notices.append(f"The forecasts are made without {name}. {error}")
        return context, tuple(notices)

    def _of_market(self, source: Source, symbols: Mapping[str, Market]) -> Context:
        (name, prices), *others = self._read(source, symbols).items()
        if others:
            raise DataError(f"market must be one symbol, but {source_name(source)} has several.")
        return Context.of_market(prices, _own_name(name))

    def _of_implied(self, sources: Mapping[str, Source], symbols: Mapping[str, Market]) -> Context:
        series: dict[str, pd.DataFrame] = {}
        for given, source in sources.items():
            found = self._read(source, symbols)
            series |= found if len(found) > 1 else dict.fromkeys([given], *found.values())
        with as_settings_error():
            return Context.of(implied=series)

    def _read(self, source: Source, symbols: Mapping[str, Market]) -> dict[str, pd.DataFrame]:
        """The whole history, so that a symbol's figures do not depend on the other sources."""
        if isinstance(source, str) and source in symbols and symbols[source].ticker is None:
            return {source: symbols[source].prices}
        timed = timed_markets(outside_markets(source, self.reading), self.times)
        return {name: own.prices for name, own in timed.items()}


def _by_name(sources: ImpliedSources) -> Mapping[str, Source]:
    if isinstance(sources, Mapping):
        return sources
    if not is_given(sources):
        return {}
    listed = sources if isinstance(sources, list | tuple) else [sources]
    names = [_own_name(source_name(each)) for each in listed]
    if len(set(names)) < len(names):
        names = [f"series {place}" for place in range(1, len(names) + 1)]
    return dict(zip(names, listed, strict=True))


def _own_name(name: str) -> str:
    """Empty for a table that has none."""
    return "" if name == source_name(pd.DataFrame()) else name


def is_given(setting: object) -> bool:
    """Whether ``market`` or ``implied`` names something."""
    return setting is not None and setting is not False
