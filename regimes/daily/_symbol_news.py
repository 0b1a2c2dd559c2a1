"""A symbol's news tonight: against the job's last run, or else against the bar before."""

import math
from typing import NamedTuple

import numpy as np

from regimes.data import Market
from regimes.report.sentences._news import OWN_RULE, news
from regimes.research._changes import Event, Snapshot, changes
from regimes.research._document import Row
from regimes.research._symbol_study import SymbolStudy
from regimes.research.sections._section import Section

from .ledger._accounts import ToldNews
from .ledger._keeping import RecordedMarket

_LEAST_CORRECTION = 1e-3  # smaller ones are kept, but are no news
_MOST_CORRECTIONS = 3


class Watched(NamedTuple):
    """What the job watches for news that a row of ``study.today`` does not have."""

    volatility_before: float | None
    value_at_risk_before: float | None
    thresholds: dict[str, float]
    chances: dict[str, float]
    chances_before: dict[str, float]


class SymbolNews(NamedTuple):
    """The new ``events``, and what the job has now ``told`` of this bar in all."""

    events: list[Event]
    told: ToldNews


def _watched(part: SymbolStudy) -> list[Row]:
    volatility = limit = math.nan
    if part.risk is not None:
        volatility = part.risk.at(part.week).volatility[-2]
        limit = part.risk.at(1).last_limits(part.method.tail)[-2]
    alerting = [each for each in part.answers.values() if each.alert_above is not None]
    watched = Watched(
        None if math.isnan(volatility) else float(volatility),
        None if math.isnan(limit) else float(limit),
        {each.name: each.alert_above for each in alerting if each.alert_above is not None},
        *(
            {each.name: v for each in alerting if math.isfinite(v := float(each.values.iloc[row]))}
            for row in (-1, -2)
        ),
    )
    return [{"watched": watched}]


WATCHED = Section("watched", _watched)


def snapshots(
    today: Row, watched: Watched, market: Market, own_verdict: str | None, record: str | None
) -> tuple[Snapshot, Snapshot]:
    """Of the bar before and of the last one. ``own_verdict`` is on a rule that the user chose."""
    before = Snapshot.of(today, "_before")._replace(
        volatility=watched.volatility_before,
        value_at_risk=watched.value_at_risk_before,
        chances=watched.chances_before,
    )
    now = Snapshot.of(today)
    return before, now._replace(
        verdicts={**now.verdicts, **({OWN_RULE: own_verdict} if own_verdict else {})},
        chances=watched.chances,
        stale=bool(today["stale"] or today["series_is_behind"]),
        faults={
            f"{found.kind} {found.last_day}".strip(): found.message
            for found in market.quality
            if found.warning
        },
        record=record,
    )


def symbol_news(
    last: ToldNews, now: Snapshot, watched: Watched, recorded: RecordedMarket
) -> SymbolNews:
    """From ``last`` to ``now``."""
    before, events = last.snapshot, list[Event]()
    if before.as_of <= now.as_of:  # what changed in older data is no news
        events += changes(before, now, _next_loss(before, now, recorded), watched.thresholds)
    events += _of_the_ledger(recorded, now)
    said = [news(event) for event in events]
    if before.as_of == now.as_of:
        return SymbolNews(events, ToldNews(now, last.since, [*last.said, *said]))
    return SymbolNews(events, ToldNews(now, before.as_of, said))


def _next_loss(before: Snapshot, now: Snapshot, recorded: RecordedMarket) -> float | None:
    closes, (at,) = recorded.bars.close, recorded.bars.places([before.as_of])
    if before.as_of == now.as_of or at < 0:
        return None
    following = np.append(closes, recorded.run.close)[at + 1]  # the last bar may be unfinished
    return float(1 - following / closes[at])


def _of_the_ledger(recorded: RecordedMarket, now: Snapshot) -> list[Event]:
    corrections = [
        each for each in recorded.corrections if abs(each.after - each.before) >= _LEAST_CORRECTION
    ]
    return [
        *(Event(now.symbol, "data", None, text, "clash", now.as_of) for text in recorded.notices),
        *(
            Event(now.symbol, "data", old, new, day, now.as_of)
            for day, old, new in corrections[-_MOST_CORRECTIONS:]
        ),
    ]
