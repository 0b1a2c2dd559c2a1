"""Sentences on what the whole account could lose."""

import math
from collections.abc import Sequence

from regimes.research._document import Row

from ._formats import count, listed, number
from ._risk import breaches, tail

_ABOUT_USUAL = 0.05  # of the volatility


def money(amount: float, currency: str | None) -> str:
    """Such as "12,300 USD": a forecast is not known to more than three figures."""
    if not math.isfinite(amount):
        return "n/a"
    digits = 2 - math.floor(math.log10(abs(amount) or 1))
    text = f"{round(amount, min(digits, 0)):z,.0f}"
    return f"{text} {currency}" if isinstance(currency, str) else text


def loss(row: Row, name: str) -> str:
    """A loss as a fraction, and in money if the account's size is known."""
    fraction, amount = number(row[name], ".1%"), row[f"{name}_amount"]
    return fraction if math.isnan(amount) else f"{money(amount, row['currency'])} ({fraction})"


def answer(row: Row) -> str:
    """The value at risk and the shortfall, from a row of the account's outlook."""
    if row["value_at_risk"] == 0:
        return "The portfolio is all in cash, so it has nothing at risk."
    if math.isnan(row["value_at_risk"]):
        return "The portfolio's prices are too short for a forecast of its risk."
    span = row["bar"] if row["horizon"] == 1 else count(row["horizon"], row["bar"])
    return (
        f"Over the next {span}, the portfolio has a {tail(row['tail'])} chance of losing more than "
        f"{loss(row, 'value_at_risk')}, and then {loss(row, 'expected_shortfall')} on average."
    )


def with_record(row: Row) -> str:
    """:func:`answer`, and how often that limit has been passed."""
    return (
        f"{answer(row)} {breaches(row, 'That limit')}" if row["value_at_risk"] > 0 else answer(row)
    )


def correlations(pairs: Sequence[Row]) -> str:
    """What it does to the risk that the holdings move together more or less than usual."""
    if not pairs:
        return ""
    first, change = pairs[0], pairs[0]["volatility_ratio"] - 1
    effect = "about the same as"
    if abs(change) >= _ABOUT_USUAL:
        effect = f"{abs(change):.0%} {'higher' if change > 0 else 'lower'} than"
    return (
        f"With today's correlations the risk is {effect} with the usual ones. The difference that "
        f"counts most is between {first['symbol']} and {first['other']}: "
        f"{first['correlation']:+.2f} now, against {first['usual']:+.2f}."
    )


def replays(rows: Sequence[Row]) -> str:
    """What today's weights would have made in each period that has prices."""
    found = [row for row in rows if not row["reason"]]
    if not found:
        return ""
    each = [f"{row['total_return']:+.0%} in {row['name']}" for row in found]
    text = f"From top to bottom of past crises, today's weights would have made {listed(each)}."
    estimated = list(dict.fromkeys(symbol for row in found for symbol in row["estimated"]))
    return (
        f"{text} Estimated by beta, for want of prices: {listed(estimated)}." if estimated else text
    )


def stand_ins(row: Row) -> str:
    """What a replay's row needs said: why it is missing, or which holdings are estimated."""
    if row["reason"] or not row["estimated"]:
        return "no prices then" if row["reason"] else ""
    return f"{listed(row['estimated'])} estimated by beta"


def holdings(contributions: Sequence[Row], cash_weight: float, most: int) -> list[Row]:
    """The rows of a table of holdings: at ``most`` so many, the others as one, and the cash."""
    rows = list(contributions)
    if len(rest := rows[most - 1 :]) > 1:
        sums = {name: sum(row[name] for row in rest) for name in ("weight", "share")}
        rows[most - 1 :] = [{"symbol": f"{len(rest):,} others", **sums}]
    return [*rows, {"symbol": "Cash", "weight": cash_weight, "share": 0.0}]
