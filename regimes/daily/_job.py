"""One run of the daily job: positions and events, and the ledger's part in them."""

import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

import strategies
from regimes.report._study import Study
from regimes.report.sentences import _news as news
from regimes.report.sentences._conclusions import moves
from regimes.research._document import Document, Row

from ._events import Event
from ._forecasts import ENTRIES, RISK_BEFORE, labeller_of, statements
from ._looks import Look, look, since_last_run
from ._positions import Position, positions
from .ledger import _memory as memory
from .ledger._database import writing
from .ledger._keeping import keep
from .ledger._record import paper_records
from .ledger._statements import Statement

MOST_SYMBOLS_IN_DETAIL = 10

_OWN_TABLES = (ENTRIES.name, RISK_BEFORE.name, "breadth", "positions", "strategy")


def run_job(
    study: Study,
    ledger: Path | None,
    now: pd.Timestamp,
    *,
    n_urls: int = 0,
    full: bool = False,
    one_line: bool = False,
) -> Document:
    """The study's "today" with positions, its "edges" and the "events"; a ``ledger`` keeps them.

    Unless ``full``, many symbols get brief rows: with ``one_line``, just what a line shows.
    """
    in_detail = len(study.parts) <= MOST_SYMBOLS_IN_DETAIL
    own = [RISK_BEFORE, ENTRIES] if ledger else [RISK_BEFORE]
    without = ["records"] if one_line and not (full or in_detail) else []
    document = study.document(
        "today", "positions", "breadth_today", *own, full=full or in_detail, without=without
    )
    today, risks = _by_symbol(document, "today"), _by_symbol(document, RISK_BEFORE.name)
    holdings, standings = positions(study, in_detail), _by_symbol(document, "positions")
    markets, looks, is_chosen = study.markets, {}, not study.strategy.is_default
    for symbol, holding in holdings.items():
        verdict = {
            name: standings[symbol][name] for name in ("position_verdict", "position_conclusion")
        }
        row = today[symbol] | verdict
        looks[symbol] = look(row, risks[symbol], holding, markets[symbol], is_chosen)
    left_out = [
        Event(source, "data", None, f"Left out. {message}", "left out", f"{now:%Y-%m-%d}")
        for source, message in document.failures.items()
    ]
    if ledger is not None:
        said = _statements(study, document, holdings)
        with writing(ledger) as database:
            memory.subscribe(database, n_urls, now)
            looks = _kept(database, looks, said, now)
            left_out = [event for event in left_out if not memory.is_known(database, event)]
            memory.add_events(database, _all_events(looks, left_out), now)

    tables = {name: table for name, table in document.tables.items() if name not in _OWN_TABLES}
    if is_chosen:
        tables["rule"] = document.tables["strategy"]
    tables["today"] = pd.DataFrame(_row(each, study.strategy.terms) for each in looks.values())
    tables["events"] = _events_table(_all_events(looks, left_out))
    return replace(document, tables=tables)


def statements_of(study: Study) -> dict[str, list[Statement]]:
    """What a study says of each symbol."""
    document = study.document("today", ENTRIES, full=False, without=["records"])
    return _statements(study, document, positions(study, with_flips=False))


def _by_symbol(document: Document, table: str) -> dict[str, Row]:
    return {row["symbol"]: row for row in document.rows(table)}


def _statements(
    study: Study, document: Document, holdings: Mapping[str, Position]
) -> dict[str, list[Statement]]:
    """For each symbol, what its forecasters say, and then its position."""
    today, entries = _by_symbol(document, "today"), _by_symbol(document, ENTRIES.name)
    labeller = labeller_of(study)
    return {
        symbol: [
            *statements(labeller, study.parts[symbol], today[symbol], entries[symbol]),
            holding.statement,
        ]
        for symbol, holding in holdings.items()
    }


def _kept(
    database: sqlite3.Connection,
    looks: Mapping[str, Look],
    said: Mapping[str, list[Statement]],
    now: pd.Timestamp,
) -> dict[str, Look]:
    """Add what was ``said`` to the ledger, and hold each look against its last run."""
    kept = keep(database, {symbol: each.market for symbol, each in looks.items()}, said, now)
    papers = paper_records(database, [each.models[-1].id for each in kept.values()])
    return {
        symbol: since_last_run(database, seen, kept[symbol], papers[kept[symbol].models[-1].id])
        for symbol, seen in looks.items()
    }


def _all_events(looks: Mapping[str, Look], left_out: list[Event]) -> list[Event]:
    return [*(event for each in looks.values() for event in each.events), *left_out]


def _events_table(found: list[Event]) -> pd.DataFrame:
    rows = [(*event, news.news(event._asdict())) for event in found]
    return pd.DataFrame(rows, columns=[*Event._fields, "text"], dtype=object)


def _row(seen: Look, terms: strategies.Terms) -> Row:
    today, holding, now = seen.today, seen.holding, seen.now
    held = 0.0 if terms.round_trip else now.held or 0.0
    last_moves = moves(today)
    if now.since != f"{seen.market.prices.index[-2]:%Y-%m-%d}":  # the news goes further back
        last_moves[0] = f"In the last {today['bar']}: {last_moves[0]}"
    return {
        **today,
        "position": holding.decision.target,
        "trade": holding.decision.target - held,
        "fill": terms.fill,
        "position_rule": holding.decision.rule,
        "position_flips": holding.flips.zones,
        "flips_assume_regime": holding.flips.assume_regime,
        "warnings": [*today["warnings"], *filter(None, [holding.warning])],
        "changes_since": now.since,
        "changes": [*(now.said or [news.NO_NEWS]), *last_moves],
    }
