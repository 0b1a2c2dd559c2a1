"""The first step of every job: load each source, and carry on without those that fail."""

import io
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import pandas as pd

from _regimes_base.alignment import Day
from _regimes_base.causality import LookAheadError
from _regimes_base.checks import unknown
from _regimes_base.clock import ClockLike, closing_at
from _regimes_base.declared import checked_series
from regimes.data import DataError, Market, load_markets, load_series
from regimes.data._errors import YahooError
from regimes.data._market import time_of, timed_markets
from regimes.data._options import read_outside
from regimes.data._series import with_columns
from regimes.data._sources import Source, Sources, is_ticker, source_name

from ._method import SettingsError
from ._workers import Workers

if TYPE_CHECKING:
    from regimes.forecasts.questions import Answer

logger = logging.getLogger("regimes.research")

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_FAILURES_QUOTED = 3


class Inputs(NamedTuple):
    """The markets that a job has, and why each other source was left out."""

    markets: dict[str, Market]
    failures: dict[str, str]
    files: tuple[Path, ...] = ()  # those that were read, which no output may replace
    outside: Mapping[str, Market] = {}  # those that a setting names, and that are not traded
    answers: Mapping[str, Mapping[str, "Answer"]] = {}  # the user's forecasts, by symbol and name

    @classmethod
    def load(
        cls,
        sources: Sources | Self,
        start: Day | None = None,
        end: Day | None = None,
        **reading: Any,
    ) -> Self:
        """Read ``sources``; inputs that were already loaded pass through."""
        if isinstance(sources, cls):
            return sources
        sources = listed(sources)
        markets, failures = load_markets(sources, start, end, **reading)
        _announce(failures, any_left=bool(markets))
        for market in markets.values():
            if market.stale:
                logger.warning("%s: %s", market.name, " ".join(market.notices))
        return cls(markets, failures, files_among(sources))

    def closing_at(self, times: Mapping[str, ClockLike]) -> Self:
        """With the closing times that the user gave, for those of them that name a market."""
        markets, outside = (timed_markets(each, times) for each in (self.markets, self.outside))
        return self._replace(markets=markets, outside=outside)

    def with_series(
        self,
        series: Mapping[str, Source],
        times: Mapping[str, ClockLike],
        reading: Mapping[str, Any],
    ) -> Self:
        """With each declared series as a column of every market's bars."""
        if not isinstance(series, Mapping):
            raise SettingsError('series must name each one, as in series={"vix": "VIX.csv"}.')
        if not series:
            return self
        loaded = {
            name: timed_series(source, name, times, reading) for name, source in series.items()
        }
        join = partial(with_columns, series=checked_series(loaded))
        markets, failures = self.each(join)
        outside = {name: join(market) for name, market in self.outside.items()}
        files = (*self.files, *files_among(series))
        return self._replace(markets=markets, failures=failures, files=files, outside=outside)

    def declaring(
        self,
        series: Mapping[str, Source] | None,
        closes_at: Mapping[str, ClockLike] | None,
        reading: Mapping[str, Any],
    ) -> Self:
        """With the arguments ``series`` and ``closes_at`` of a study or a sweep."""
        series, times = {} if series is None else series, closes_at or {}
        inputs = self.closing_at(times).with_series(series, times, reading)
        inputs.refuse_other_times(times, series)
        return inputs

    def refuse_other_times(self, times: Mapping[str, ClockLike], others: Iterable[str]) -> None:
        """Refuse a closing time for a name that is no source and none of ``others``."""
        outside = (market.name for market in self.outside.values())
        names = [*self.markets, *self.failures, *self.outside, *outside, *others]
        for name in times:
            if str(name).lower() not in map(str.lower, names):
                raise SettingsError(f"closes_at: {unknown('symbol or series', name, names[:20])}")

    @property
    def n_sources(self) -> int:
        """Counting those that failed, so that a failure changes no other market's verdict."""
        return len(self.markets) + len(self.failures)

    def market(self, name: str) -> Market:
        """The market that a setting names."""
        spelt = {symbol.lower(): market for symbol, market in self.markets.items()}
        if found := self.outside.get(name) or self.markets.get(name) or spelt.get(name.lower()):
            return found
        raise SettingsError(unknown("symbol", name, list(self.markets)[:20]))

    def each(
        self, work: Callable[[Market], Outcome], workers: Workers | None = None
    ) -> tuple[dict[str, Outcome], dict[str, str]]:
        """`attempt_each` on the markets, with all the failures so far."""
        done, refused = attempt_each(self.markets, work, workers)
        return done, self.failures | refused


def outside_markets(
    source: Source, reading: Mapping[str, Any], **options: Any
) -> dict[str, Market]:
    """Those of a source that a setting names, and that is not traded. It is read as a series is."""

    def read(**how: Any) -> dict[str, Market]:
        markets, failures = load_markets([source], progress=False, **options, **how)
        if not markets:
            error = YahooError if isinstance(source, str) and is_ticker(source) else DataError
            raise error(" ".join(failures.values()))
        return markets

    return read_outside(read, reading)


def timed_series(
    source: Source, name: str, times: Mapping[str, ClockLike], reading: Mapping[str, Any]
) -> pd.Series:
    """The series called ``name``, with the closing time given for that name or for its file's."""
    try:
        values = read_outside(partial(load_series, source), reading)
    except (ValueError, OSError) as error:
        raise DataError(f"The series {name} cannot be read. {error}") from error
    time = time_of(times, str(name), source_name(source))
    return values if time is None else closing_at(values, time)


def attempt_each(
    items: Mapping[str, Item],
    work: Callable[[Item], Outcome],
    workers: Workers | None = None,
    description: str = "Working",
) -> tuple[dict[str, Outcome], dict[str, str]]:
    """``work`` done on each symbol's item that it accepts, and why it refused the others.

    With ``workers`` it may be done in other processes.
    """
    attempt, given = partial(_attempt, work), list(items.values())
    outcomes = workers.map(attempt, given, description) if workers else map(attempt, given)
    done, refused = {}, {}
    for name, outcome in zip(items, outcomes, strict=True):
        if isinstance(outcome, _Refusal):
            refused[name] = f"{name}: {outcome.reason}"
        else:
            done[name] = outcome
    _announce(refused, any_left=bool(done))
    return done, refused


class _Refusal(NamedTuple):
    reason: str


def _attempt(work: Callable[[Item], Outcome], item: Item) -> Outcome | _Refusal:
    try:
        return work(item)
    except (SettingsError, LookAheadError):  # no fault of this market
        raise
    except ValueError as error:
        return _Refusal(str(error))


def listed(sources: Sources) -> Sources:
    """``sources`` in a form that can be read twice, as the result of a glob cannot."""
    if isinstance(sources, Iterator) and not isinstance(sources, io.IOBase):
        return list(sources)
    return sources


def files_among(sources: Any) -> tuple[Path, ...]:
    """The files that ``sources`` name, whether or not they can be read."""
    if isinstance(sources, Mapping):
        sources = sources.values()
    are_several = isinstance(sources, Sequence | Set | ValuesView) and not isinstance(sources, str)
    return tuple(
        Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (Path's raises for ~typo)
        for name in (sources if are_several else [sources])
        if isinstance(name, str | os.PathLike)
    )


def _announce(failures: dict[str, str], any_left: bool) -> None:
    messages = list(dict.fromkeys(failures.values()))
    if not any_left:
        raise DataError(" ".join(messages[:_MOST_FAILURES_QUOTED]) or "Give at least one source.")
    for message in messages:
        logger.warning("Left out. %s", message)
