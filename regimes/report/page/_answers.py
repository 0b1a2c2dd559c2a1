"""The one-line answers that head a symbol's folded evidence."""

import re
from collections.abc import Sequence

import pandas as pd

from regimes.report.sentences._findings import side_of_zero
from regimes.report.sentences._formats import (
    VERDICTS,
    capitalised,
    count,
    listed,
    rounded,
    rule_name,
    signed,
)
from regimes.report.sentences._risk import calibration, record, tail
from regimes.research._document import Row


def risk(today: Row) -> str:
    """The records of next week's volatility and of the next bar's value at risk."""
    if pd.isna(today["breach_rate"]):
        return record(today)
    breached = f"VaR was breached {today['breach_rate']:.1%} of the time"
    return (
        f"{record(today)} The {tail(today['tail'])} {breached}{calibration(today, 'breach_rate')}."
    )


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
        f"At {count(row['horizon'], bar)} the odds {finding} a Markov chain's "
        f"(skill {signed(row['skill_over_chain'], '.2f')})."
    )


def rules(edges: Sequence[Row]) -> str:
    """Each verdict that is more than "none"."""
    found = [
        f"{rule_name(edge['rule'])} in the {edge['regime']} regime: {VERDICTS[edge['verdict']]}"
        for edge in edges
        if edge["verdict"] != "none"
    ]
    return f"{capitalised('; '.join(found))}." if found else "No edge in any regime."


def survival(edges: Sequence[Row], checks: Sequence[Row]) -> str:
    """How the rule with the best evidence comes through its checks."""
    best = min(edges, key=lambda edge: (edge["verdict"] == "none", -edge["net_bps_low"]))
    own = [row for row in checks if (row["regime"], row["rule"]) == (best["regime"], best["rule"])]
    name = f"{capitalised(rule_name(best['rule']))} in the {best['regime']} regime"
    return f"{name}: {checks_passed(own)}"


def checks_passed(checks: Sequence[Row]) -> str:
    """How many intervals are wholly above zero, and how many below. The result is no check."""
    sides = [side_of_zero(check) for check in checks if check["check"] != "as tested"]
    losses = f", and a clear loss in {sides.count('loss')}" if "loss" in sides else ""
    gains = sides.count("gain") or "none"
    return f"a clear gain in {gains} of {count(len(sides), 'check')}{losses}."


def forward(rows: Sequence[Row]) -> str:
    """Each rule's chance of a loss."""
    each = [f"{rule_name(row['rule'])} {rounded(row['loss_probability'])}" for row in rows]
    return f"Chance of a loss: {listed(each)}."


def years(period: str) -> str:
    """A period without its months and days."""
    return re.sub(r"(?<=\d{4})-\d\d-\d\d", "", period)
