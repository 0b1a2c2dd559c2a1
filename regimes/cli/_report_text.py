"""What ``regimes report`` prints: the account, each symbol today, and then the verdicts."""

import pandas as pd

from regimes.report.page._account import AccountView
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _setup as setup
from regimes.report.sentences import _universe as universe
from regimes.research._document import Document, Row

from . import _verdict_text as verdicts
from ._risk_text import print_answer, print_holdings
from ._symbol_text import print_symbols
from ._terminal import say, table, warn

_MOST_EXPLAINED, _MOST_PRINTED = 10, 30
_OF_ACCOUNT = {"account", "portfolio_risk"}


def print_report(document: Document) -> None:
    """The page's first screen, as text."""
    _print_account(document)
    _print_today(document)
    _print_verdicts(document)
    warn(document.rows("today"))
    if left_out := universe.left_out(document.settings):
        say(left_out, "dim")


def _print_account(document: Document) -> None:
    view = AccountView.of(
        {name: document.rows(name) for name in _OF_ACCOUNT & document.tables.keys()}
    )
    if view and (outlook := view.week):
        print_answer(outlook)
        print_holdings(document.rows("portfolio_contributions"), outlook["cash_weight"])
    if n_orders := len(document.tables.get("account_orders", ())):
        due = formats.count(n_orders, "order")
        say(f"Your strategy has {due} for this account: see the page, or run `regimes today`.\n")
    if "portfolio_verdict" in document.tables:
        (verdict,) = document.rows("portfolio_verdict")
        say(f"The portfolio: {verdict['description']} {verdict['conclusion']}\n")


def _print_today(document: Document) -> None:
    standing = document.by_symbol("positions")
    rows = [
        row | standing[row["symbol"]] for row in document.rows("today") if row["symbol"] in standing
    ]
    judged = document.rows("strategy") if document.settings["strategy"] else rows
    if findings.is_many(document.inputs):
        say(universe.shares(document.rows("breadth_today")))
        rows = [row for row in rows if row["position"]][:_MOST_PRINTED]
        bar = setup.common_bar(document.inputs.values())
        meaning = "" if rows else setup.detector(document.settings, bar) + " "
        say(f"{meaning}today.csv and positions.csv have a line for each symbol.\n", "dim")
    if rows:
        print_symbols(document, rows, None if "portfolio_verdict" in document.tables else judged)
        say("")


def _print_verdicts(document: Document) -> None:
    settings, edges = document.settings, document.rows("edges")
    bar = setup.common_bar(document.inputs.values())
    ranked = findings.strongest(document.tables["edges"]).to_dict("records")
    pools = universe.pools(document.rows("pooled"))
    pooled = [row | {"symbol": _pool_name(row, document)} for row in pools]
    is_many = findings.is_many(document.inputs)
    rows = [*pooled, *ranked[:_MOST_PRINTED]] if is_many else [*edges, *pooled]

    say(document.conclusion + "\n", "bold")
    table(
        (_cells(row, bar, document.bars) for row in rows),
        minor=(verdicts.IN_A_YEAR, verdicts.CHANCE_OF_A_GAIN, verdicts.ADJUSTED_P),
    )
    if len(rows) < len(edges) + len(pooled):
        say(f"The {_MOST_PRINTED} strongest of {len(edges):,} rows; edges.csv has them all.", "dim")
    rules = [row["rule"] for row in rows if isinstance(row["rule"], str)]
    together = "A pooled row tests the symbols together. " if pooled else ""
    say(f"{together}{verdicts.key(bar, rules)} {findings.terms(settings, bar)}\n", "dim")

    reasons: dict[str, list[str]] = {}
    for row in list(filter(_needs_its_reason, ranked))[:_MOST_EXPLAINED]:
        reason = findings.without(row["reason"], document.inputs[row["symbol"]]["warnings"])
        reasons.setdefault(reason, []).append(_name(row))
    for row in filter(findings.footnote, rows):
        reasons.setdefault(findings.footnote(row), []).append(_name(row))
    for reason, names in reasons.items():
        say(f"{formats.listed(list(dict.fromkeys(names)))}: {reason}")
    if any(row["verdict"] != "none" for row in edges):
        for text in findings.survival(document):
            say(text)


def _needs_its_reason(row: Row) -> bool:
    return row["verdict"] != "none" or pd.notna(row["late_rule"])


def _name(row: Row) -> str:
    return f"{row['symbol']} ({formats.rule_name(row['rule'])}, {row['regime']} regime)"


def _pool_name(row: Row, document: Document) -> str:
    several_bars = document.tables["pooled"]["bar"].nunique() > 1
    return f"{row['symbols']:,} pooled" + (f", by {row['bar']}" if several_bars else "")


def _cells(row: Row, bar: str, bars: dict[str, str]) -> dict[str, object]:
    """Where the symbols' bars differ, each row names its own."""
    return {
        "Symbol": row["symbol"],
        "Regime": row["regime"],
        "Rule": formats.rule_name(row["rule"]),
        **verdicts.expectation_cells(row, bar),
        **({"Bar": row.get("bar") or bars[row["symbol"]]} if bar == "bar" else {}),
        **verdicts.verdict_cells(row),
    }
