"""The one-line answers that head a symbol's folded evidence."""

import re
from collections.abc import Sequence

import pandas as pd

from regimes.report.sentences._findings import side_of_zero
from regimes.report.sentences._formats import (
    capitalised,
    count,
    listed,
    rounded,
    rule_name,
)
from regimes.report.sentences._risk import calibration, record, tail
from regimes.research._document import Row

_STANDINGS = {
    "edge": "has an edge",
    "unproven": "is unproven",
    "faded": "has faded",
    "costly": "is too costly",
}


def risk(today: Row) -> str:
    """The records of next week's volatility and of the next bar's value at risk."""
    if pd.isna(today["breach_rate"]):
        return record(today)
    limit = f"The {tail(today['tail'])} value at risk for one {today['bar']}"
    exceeded = f"was exceeded {today['breach_rate']:.1%} of the time"
    return f"{record(today)} {limit} {exceeded}{calibration(today, 'breach_rate')}."


def odds(rows: Sequence[Row], bar: str) -> str:
    """The record of the nearest odds against a Markov chain."""
    row = min(rows, key=lambda row: row["horizon"])
    if pd.isna(row["skill_over_chain_low"]):
        return "The odds have no proven record."
    finding = "have not clearly beaten"
    if row["skill_over_chain_low"] > 0:
        finding = "have beaten"
    elif row["skill_over_chain_high"] < 0:
        finding = "have done worse than"
    return (
        f"Looking {count(row['horizon'], bar)} ahead, the odds {finding} a simple count of what "
        "followed each regime."
    )


def rules(edges: Sequence[Row]) -> str:
    """Each verdict that is more than "none"."""
    found = [
        f"{rule_name(edge['rule'])} in the {edge['regime']} regime {_STANDINGS[edge['verdict']]}"
        for edge in edges
        if edge["verdict"] != "none"
    ]
    return f"{capitalised(listed(found))}." if found else "No rule has an edge in any regime."


def survival(edges: Sequence[Row], checks: Sequence[Row]) -> str:
    """How the rule with the best evidence comes through its checks."""
    best = min(edges, key=lambda edge: (edge["verdict"] == "none", -edge["net_bps_low"]))
    own = [row for row in checks if (row["regime"], row["rule"]) == (best["regime"], best["rule"])]
    name = f"{capitalised(rule_name(best['rule']))} in the {best['regime']} regime"
    return f"{name} shows {checks_passed(own)}"


def checks_passed(checks: Sequence[Row]) -> str:
    """How many intervals are wholly above zero, and how many below. The result is no check."""
    sides = [side_of_zero(check) for check in checks if check["check"] != "as tested"]
    losses = f", and a clear loss in {sides.count('loss')}" if "loss" in sides else ""
    gains = sides.count("gain") or "none"
    return f"a clear gain in {gains} of {count(len(sides), 'check')}{losses}."


def forward(rows: Sequence[Row]) -> str:
    """Each rule's chance of a loss."""
    each = [f"{rounded(row['loss_probability'])} for {rule_name(row['rule'])}" for row in rows]
    return f"The chance of a loss is {listed(each)}."


def rises_after(cells: Sequence[Row], bar: str) -> str:
    """How often a rise has followed a fall, and a rise, in each regime."""
    rises = {(c["regime"], c["from"]): c["probability"] for c in cells if c["to"] == "up"}
    seen = dict.fromkeys(cell["regime"] for cell in cells if cell["count"])
    each = [
        f"{rises[regime, 'down']:.0%} of falls and {rises[regime, 'up']:.0%} of rises in the "
        f"{regime} regime"
        for regime in seen
    ]
    return f"An up {bar} followed {', and '.join(each)}."


def years(period: str) -> str:
    """A period without its months and days."""
    ends = re.sub(r"(?<=\d{4})-\d\d-\d\d", "", period).split(" to ")
    return " to ".join(dict.fromkeys(ends))
