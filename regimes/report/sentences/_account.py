"""Sentences on what the whole account could lose."""

import math
from collections.abc import Sequence

from regimes.research._document import Row

from ._formats import listed, number
from ._risk import breaches, next_bars, tail

_MOST_DRIVERS = 3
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


def week(outlooks: Sequence[Row]) -> Row | None:
    """The outlook over the next week, or over one bar if that is longer."""
    if not outlooks:
        return None
    return outlooks[-1] if outlooks[0]["bar"] == "day" else outlooks[0]


def heading(row: Row) -> str:
    """Which account a row of its outlook is about, and when."""
    worth = "" if math.isnan(row["equity"]) else f" of {row['equity']:,.0f} {row['currency'] or ''}"
    return f"The portfolio{worth.rstrip()}, after the close of {row['as_of']:%Y-%m-%d}"


def answer(row: Row, whose: str = "portfolio") -> str:
    """The value at risk and the shortfall, from a row of the account's outlook."""
    if row["value_at_risk"] == 0:
        return f"The {whose} is all in cash, so it has nothing at risk."
    if math.isnan(row["value_at_risk"]):
        return f"The {whose}'s prices are too short for a forecast of its risk."
    ahead = next_bars(row["horizon"], row["bar"])
    return (
        f"Over the {ahead}, the {whose} has a {tail(row['tail'])} chance of losing more than "
        f"{loss(row, 'value_at_risk')}. Such a loss averages {loss(row, 'expected_shortfall')}."
    )


def with_record(row: Row) -> str:
    """:func:`answer`, and how often that limit has been passed."""
    return f"{answer(row)} {breaches(row)}" if row["value_at_risk"] > 0 else answer(row)


def drivers(contributions: Sequence[Row]) -> str:
    """The holdings that make most of the risk; "" if there is only one."""
    each = [f"{row['symbol']} makes {row['share']:z.0%}" for row in contributions[:_MOST_DRIVERS]]
    return f"Of next week's risk, {listed(each)}." if len(each) > 1 else ""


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
        f"{first['correlation']:+z.2f} now, against {first['usual']:+z.2f}."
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
        f"{text} There were no prices then for {listed(estimated)}, so that part is estimated "
        "from the market's move."
        if estimated
        else text
    )


def stand_ins(row: Row) -> str:
    """What a replay's row needs said: why it is missing, or which holdings are estimated."""
    if row["reason"] or not row["estimated"]:
        return "no prices then" if row["reason"] else ""
    return f"{listed(row['estimated'])} estimated from the market"


def holdings(contributions: Sequence[Row], cash_weight: float, most: int) -> list[Row]:
    """The rows of a table of holdings: at ``most`` so many, the others as one, and the cash."""
    rows = list(contributions)
    if len(rest := rows[most - 1 :]) > 1:
        sums = {name: sum(row[name] for row in rest) for name in ("weight", "share")}
        rows[most - 1 :] = [{"symbol": f"{len(rest):,} others", **sums}]
    return [*rows, {"symbol": "Cash", "weight": cash_weight, "share": 0.0}]
