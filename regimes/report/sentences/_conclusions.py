"""Add to a document the sentences that it stores beside its figures."""

from dataclasses import replace

import pandas as pd

from regimes.research._changes import Event, Snapshot, changes
from regimes.research._document import Document, Row

from . import _findings as findings
from . import _formats as formats
from . import _news as news
from . import _universe as universe
from ._setup import common_bar


def worded(document: Document) -> Document:
    """``document`` with the reason and conclusion of every verdict, and a study's own answer."""
    tables = dict(document.tables)
    for name in tables.keys() & {"edges", "pooled", "strategy", "verdict"}:
        tables[name] = worded_verdicts(tables[name], document)
    if "today" in tables:
        edges = {_key(row): row for row in tables["edges"].to_dict("records")}
        today = document.rows("today")
        applying = [edges.get(_key(row), {**row, "conclusion": row["reason"]}) for row in today]
        tables["today"] = tables["today"].assign(
            reason=[row["reason"] for row in applying],
            conclusion=[row["conclusion"] for row in applying],
            changes=[_changes(row) for row in today],
        )
    document = replace(document, tables=tables)
    if "positions" in tables:
        tables["positions"] = _with_their_verdicts(document)
    if "edges" not in tables:
        return document
    conclusion = " ".join([*headlines(document), findings.look_ahead(document.settings)])
    return replace(document, conclusion=conclusion.strip())


def _with_their_verdicts(document: Document) -> pd.DataFrame:
    """Beside a position stands the verdict on the user's choice, or else on today's regime."""
    judged = document.rows("strategy" if document.settings["strategy"] else "today")
    said = {row["symbol"]: (row["verdict"], row["conclusion"]) for row in judged}
    table = document.tables["positions"]
    both = [said.get(symbol) or ("none", document.failures[symbol]) for symbol in table["symbol"]]
    verdicts, conclusions = zip(*both, strict=True)
    return table.assign(position_verdict=verdicts, position_conclusion=conclusions)


def headlines(document: Document, with_reasons: bool = True) -> list[str]:
    """The study's answer; with many symbols, first what they show together."""
    tables, rules = document.tables, document.settings["rules"]
    alone = findings.headline(tables["edges"], rules, common_bar(document.inputs.values()))
    if "pooled" in tables and findings.is_many(document.inputs):
        together = universe.pooled_headline(tables["pooled"], rules, with_reasons)
        edges = tables["edges"]
        if (edges["verdict"] == "none").all() and edges["late_rule"].isna().all():
            return [together, "Taken one at a time, no symbol shows an edge."]
        return [together, f"Symbol by symbol: {alone}"]
    return [alone]


def worded_verdicts(table: pd.DataFrame, document: Document) -> pd.DataFrame:
    """A ``table`` of verdicts with each one's whole ``reason``, and a ``conclusion``."""
    bars: dict[str | None, str] = {
        symbol: entry["bar"] for symbol, entry in document.inputs.items()
    }
    bars[None] = next(iter(bars.values()))  # a portfolio's row has no symbol
    rows = [row | {"reason": findings.reason(row)} for row in table.to_dict("records")]
    return table.assign(
        reason=[row["reason"] for row in rows],
        conclusion=[
            findings.verdict(row, row.get("bar") or bars.get(row.get("symbol"), bars[None]))
            for row in rows
        ],
    )


def _key(row: Row) -> tuple[object, ...]:
    return row["symbol"], row["regime"], formats.rule_name(row["rule"])


def events_of(today: Row) -> list[Event]:
    """What changed at the last close."""
    return changes(Snapshot.of(today, "_before"), Snapshot.of(today))


def _changes(today: Row) -> list[str]:
    return [*(list(map(news.news, events_of(today))) or [news.NO_NEWS]), *moves(today)]


def moves(today: Row) -> list[str]:
    """How the figures moved over the last bar."""
    changes = [f"Close {formats.signed(today['close'] / today['close_before'] - 1, '.2%')}."]
    for name, column in (("Volatility", "volatility"), ("P(up)", "p_up")):
        old, new = today.get(f"{column}_before"), today.get(column)
        if pd.notna(old) and pd.notna(new):
            changes.append(f"{name} {old:.1%} to {new:.1%}.")
    return changes
