"""The user's own forecasts, and the regimes of several markets, in words."""

import math
from collections.abc import Sequence

from _regimes_base.figures import written
from regimes.research._document import Row

from ._formats import capitalised, count, listed, number

_MOST_DRIVERS = 3
_LEAST_EFFECT = 0.0005  # which would be shown as 0.0 points


def percent(probability: float) -> str:
    """To a tenth of a percent, which is never rounded to a certainty."""
    return written(probability, "probability")


def with_interval(row: Row) -> str:
    """Such as "14.3% (10.3% to 19.2%)"."""
    if math.isnan(row["probability"]):
        return "n/a"
    return f"{percent(row['probability'])} ({percent(row['low'])} to {percent(row['high'])})"


def chance(row: Row) -> str:
    """The last probability beside the base rate."""
    if math.isnan(row["probability"]):
        return f"Too little is known to forecast {row['event']}."
    return (
        f"The chance of {row['event']} is {with_interval(row)}, against a base rate of "
        f"{percent(row['base_rate'])}."
    )


def record(row: Row) -> str:
    """The verdict's reason, and how much it rests on."""
    if row["verdict"] == "too early":
        return str(row["reason"])
    return (
        f"{row['reason']} The record has {count(row['days'], 'forecast')} and "
        f"{count(row['events'], 'separate case')}."
    )


def drivers(row: Row) -> str:
    """What moves the last probability most."""
    moving = [each for each in row["drivers"].items() if abs(each[1]) >= _LEAST_EFFECT]
    parts = [
        f"{name} {'adds' if effect > 0 else 'takes off'} {100 * abs(effect):.1f} points"
        for name, effect in moving[:_MOST_DRIVERS]
    ]
    if not parts:
        return "No feature moves it today." if row["drivers"] else ""
    return f"Today {listed(parts)}."


def states(rows: Sequence[Row]) -> str:
    """How each market's volatility differs between the calmest regime and the last."""
    first, last = rows[0]["regime"], rows[-1]["regime"]
    calm = {row["market"]: row["volatility"] for row in rows if row["regime"] == first}
    parts = [
        f"{number(calm[row['market']], '.0%')} to {row['volatility']:.0%} in {row['market']}"
        for row in rows
        if row["regime"] == last and not math.isnan(row["volatility"])
    ]
    if not parts:
        return f"There has been no {last} regime yet."
    return f"From the {first} regime to the {last}, volatility goes from {listed(parts)}."


def weights(rows: Sequence[Row]) -> str:
    """Which markets mattered to the latest fit; "" for a model that does not weigh them."""
    found = {row["market"]: row["weight"] for row in rows if "weight" in row}
    ranked = sorted(found, key=found.__getitem__, reverse=True)
    parts = [f"{found[market]:.0%} to {market}" for market in ranked]
    return capitalised(f"the latest fit gives its weight {listed(parts)}.") if parts else ""
