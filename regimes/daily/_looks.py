"""Today's look at one symbol, held against the bar before or against the ledger's last run."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from regimes.data import Market
from regimes.report.sentences import _news as news
from regimes.research._document import Row

from . import _events as events
from ._events import Event, State
from ._positions import Position
from .ledger import _memory as memory
from .ledger._keeping import Kept

_LEAST_CORRECTION = 1e-3  # smaller ones are kept, but are no news
_MOST_CORRECTIONS = 3


class Look(NamedTuple):
    """One symbol's row of ``study.today`` and its position, with the events from ``before``."""

    today: Row
    holding: Position
    market: Market
    before: State
    now: State
    events: Sequence[Event] = ()


def look(today: Row, risk: Row, holding: Position, market: Market, is_chosen: bool) -> Look:
    """Against the bar before, whose figures of ``risk`` are given."""
    row, days = today | risk, [f"{day:%Y-%m-%d}" for day in market.prices.index[-2:]]
    before = _state(row, "_before", days[0], holding.decision.before)
    now = _state(row, "", days[1], holding.decision.target)._replace(
        held=holding.decision.before,
        stale=bool(today["stale"] or today["series_is_behind"]),
        faults=events.faults(market),
    )
    if is_chosen:
        now = now._replace(verdicts={**now.verdicts, news.OWN_RULE: today["position_verdict"]})
    return _compared(Look(today, holding, market, before, now))


def since_last_run(database: sqlite3.Connection, seen: Look, kept: Kept, paper: Row) -> Look:
    """Against the last run of the same detector and strategy, which this run then replaces."""
    forecaster, trader = kept.models[0].id, kept.models[-1].id
    job, before = f"{forecaster} {trader}", seen.before
    last, now = memory.recall(database, job), seen.now._replace(record=paper["outside"])
    seen = seen._replace(today={**seen.today, "paper_trades": paper})
    of_data = _ledgers_news(kept, now)
    if last is None:
        before = before._replace(
            regime=memory.last_regime(database, forecaster, now.as_of) or before.regime
        )
    elif last.as_of > now.as_of:  # what changed in older data is no news
        return seen._replace(events=of_data)
    elif last.as_of == now.as_of:
        before, now = last, now._replace(held=last.held)
    else:
        drifted = seen.holding.drifted
        held = drifted(last.as_of, last.position) if drifted else last.position
        before, now = last._replace(position=held), now._replace(held=held)
    seen = _compared(seen._replace(before=before, now=now), of_data)
    memory.remember(database, job, seen.now)
    return seen


def _compared(seen: Look, more: Sequence[Event] = ()) -> Look:
    before, now = seen.before, seen.now
    found = [*events.between(before, now, seen.market.prices["close"]), *more]
    since, said = before.as_of, [news.news(event._asdict()) for event in found]
    if before.as_of == now.as_of:
        since, said = before.since, [*(before.said or ()), *said]
    return seen._replace(now=now._replace(since=since, said=said), events=found)


def _ledgers_news(kept: Kept, now: State) -> list[Event]:
    corrections = [
        each for each in kept.corrections if abs(each.after - each.before) >= _LEAST_CORRECTION
    ]
    return [
        *(Event(now.symbol, "data", None, text, "clash", now.as_of) for text in kept.notices),
        *(
            Event(now.symbol, "data", old, new, day, now.as_of)
            for day, old, new in corrections[-_MOST_CORRECTIONS:]
        ),
    ]


def _state(row: Row, when: str, day: str, position: float) -> State:
    def known(column: str) -> float | None:
        return None if pd.isna(row[column + when]) else float(row[column + when])

    return State(
        row["symbol"],
        day,
        None if pd.isna(row[f"regime{when}"]) else str(row[f"regime{when}"]),
        {str(regime): verdict for regime, verdict in row[f"verdicts{when}"].items()},
        position,
        volatility=known("week_volatility"),
        value_at_risk=known("value_at_risk"),
    )
