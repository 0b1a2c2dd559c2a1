"""Sentences about many symbols taken together."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from regimes.research._document import Row
from regimes.research._verdicts import FEWEST_DAYS

from . import _findings as findings
from ._formats import count, listed, number, rule_name
from ._setup import common_bar


def pooled_headline(pooled: pd.DataFrame, rules: list[str] | None, with_reasons: bool) -> str:
    """What the symbols show together: each verdict that is not "none", or that all are."""
    tested = findings.strongest(pooled[pooled["days"] >= FEWEST_DAYS])
    if tested.empty:
        bar = common_bar(pooled.to_dict("records"))
        return f"Pooled, no regime has the {FEWEST_DAYS} {bar}s that the test needs."
    several_bars = pooled["bar"].nunique() > 1

    def said(row: Row) -> str:
        bars = f" with a bar each {row['bar']}" if several_bars else ""
        needs_reason = with_reasons and row["verdict"] != "costly"
        return (
            f"Pooled over {count(row['symbols'], 'symbol')}{bars}, {rule_name(row['rule'])} "
            f"{findings.fate(row)} in the {row['regime']} regime. "
            f"{findings.expected(row, row['bar'])} {row['reason'] if needs_reason else ''}"
        ).strip()

    if found := tested[tested["verdict"] != "none"].to_dict("records"):
        return " ".join(map(said, found))
    tried = "any of the rules" if rules else "mean reversion or follow-through"
    return f"Pooled over the symbols, there is no edge: in no regime does {tried} clearly pay."


def pools(rows: list[Row]) -> list[Row]:
    """The rows of ``pooled`` that say more than one symbol's own rows do."""
    return [row for row in rows if row["symbols"] > 1]


def shares(rows: list[Row]) -> str:
    """The rows of ``breadth_today`` as a sentence; "" if no symbol has a regime."""
    if not rows:
        return ""
    each = [
        f"{row['share']:.0%} are in the {row['regime']} regime "
        f"({number(row['share_before'], '.0%')} a month before, "
        f"{row['usual_share']:.0%} on average)"
        for row in rows
    ]
    symbols = count(sum(row["symbols"] for row in rows), "symbol")
    return f"Of the {symbols} on {rows[0]['date']:%Y-%m-%d}, {listed(each)}."


def left_out(
    settings: Mapping[str, Any], what: str = "the checks, simulations and forecasts' records"
) -> str:
    """What was computed only for the symbols shown in detail; "" if nothing was left out."""
    if (shown := settings.get("in_detail")) is None:
        return ""
    whose = f"computed only for the {len(shown)} strongest" if shown else "left out"
    return (
        f"With this many symbols, {what} are {whose}. Add --full to compute them for every symbol."
    )
