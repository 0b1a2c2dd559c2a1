"""One run's additions to a ledger: its statements, and the outcomes that its prices settle."""

import json
import logging
import math
import sqlite3
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import pandas as pd

from regimes.daily._freshness import refuse_future_bar
from regimes.data import Market

from . import _markets, _models
from ._database import insert, stamp
from ._markets import PriceArrays
from ._outcomes import FinishedBars, settle
from ._statements import Statement

logger = logging.getLogger("regimes.daily")

# A day that had not come when it was shown was a mistake in format 1, and proves nothing.
_A_LATER_RUN = """SELECT 1 FROM models CROSS JOIN runs ON runs.model = models.id
    WHERE market = ? AND as_of > ? AND as_of <= made_at"""


class Run(NamedTuple):
    """When a statement was made, and on which prices. It is ``provisional`` on a running bar."""

    as_of: str
    made_at: str
    live: bool
    provisional: bool
    close: float
    data_sha256: str


class RecordedMarket(NamedTuple):
    """What became of one symbol's statements; ``models`` and ``added`` have an item for each."""

    id: int
    name: str
    bars: PriceArrays
    run: Run
    models: list[_models.KnownModel]
    added: list[bool]
    corrections: list[_markets.Correction]
    notices: list[str]


def keep(
    database: sqlite3.Connection,
    markets: Mapping[str, Market],
    statements: Mapping[str, Sequence[Statement]],
    now: pd.Timestamp,
) -> dict[str, RecordedMarket]:
    """Add each symbol's statements, and settle whatever its finished bars can."""
    for market in markets.values():
        refuse_future_bar(market, now)
    finished = {
        symbol: market.prices.iloc[:-1] if now < market.last_bar.finished_at else market.prices
        for symbol, market in markets.items()
    }
    bars = {symbol: PriceArrays.of(prices) for symbol, prices in finished.items()}

    identities = _markets.identify(database, bars)
    members = {known.id for known in identities.values()}
    portfolio_label = cache(partial(_models.portfolio_label, database, members=members))

    recorded = {}
    for symbol, known in identities.items():
        market, said = markets[symbol], statements.get(symbol, ())
        run = _run(database, known.id, market, now, has_entries=bool(said))
        models, added, own_outcomes = [], [], {}
        for statement in said:
            maker = statement.model
            if maker.role == "book":
                maker = maker._replace(label=portfolio_label(maker.label))
            models.append(model := _models.identify(database, known.id, maker))
            added.append(add_statement(database, model.id, run, statement))
            for entry in statement.entries:
                if entry.outcomes is not None:
                    own_outcomes[model.id, entry.horizon, entry.subject] = entry.outcomes
        since = _first_day(database, known.id) or run.as_of
        changed, corrections = _markets.add_moves(database, known, bars[symbol], since, run.made_at)
        settled = FinishedBars(
            finished[symbol], bars[symbol], market.calendar, changed, own_outcomes
        )
        settle(database, known.id, settled, run.made_at)

        notices = [each for each in (known.notice, *(model.notice for model in models)) if each]
        for notice in notices:
            logger.warning("%s: %s", symbol, notice)
        if any(added) and not run.live and market.hours:  # a job at the wrong hour is always late
            logger.warning("%s: Today's entries are late. %s", symbol, " ".join(market.notices))
        recorded[symbol] = RecordedMarket(
            known.id, known.name, bars[symbol], run, models, added, corrections, notices
        )
    return recorded


def _first_day(database: sqlite3.Connection, market: int) -> str | None:
    """That of a market's first run. A minimum for each model is read from an index."""
    query = """SELECT min((SELECT min(as_of) FROM runs WHERE model = models.id)) FROM models
        WHERE market = ?"""
    return database.execute(query, (market,)).fetchone()[0]


def _run(
    database: sqlite3.Connection, key: int, market: Market, now: pd.Timestamp, *, has_entries: bool
) -> Run:
    """It is late if the next close could be known, or if the ledger was shown a later day."""
    bar, as_of = market.last_bar, f"{market.prices.index[-1]:%Y-%m-%d}"
    saw_later = database.execute(_A_LATER_RUN, (key, as_of)).fetchone()
    live = has_entries and now < market.next_close(bar.last_day) and not saw_later
    close = float(market.prices["close"].iloc[-1])
    return Run(as_of, stamp(now), bool(live), bool(now < bar.finished_at), close, market.digest)


def add_statement(database: sqlite3.Connection, model: int, run: Run, statement: Statement) -> bool:
    """The first statement of a day stands, unless its bar was still running and has moved on."""
    key, provisional, close = database.execute(
        "SELECT max(id), provisional, close FROM runs WHERE model = ? AND as_of = ?",
        (model, run.as_of),
    ).fetchone()
    is_new = key is None or (provisional and run.live and close != run.close)
    entries = [entry for entry in statement.entries if math.isfinite(entry.value)]
    if not (is_new and entries):
        return False
    about = {"replaces": key, "regime": statement.regime, "verdict": statement.verdict}
    about["terms"] = statement.terms and json.dumps(statement.terms)
    key = insert(database, "runs", model=model, **run._asdict(), **about)
    for entry in entries:
        fields = entry._asdict()
        del fields["outcomes"]
        insert(database, "entries", run=key, **fields.pop("expectation")._asdict(), **fields)
    return True
