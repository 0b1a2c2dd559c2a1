"""What to hold, and why."""

import math
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from regimes.research._document import Row

from ._formats import VERDICTS, count, listed, price, rule_name, signed

AT_A_CLOSE = ("close", "overnight")  # the fills that have passed by the evening

_KEPT = (
    "The default strategy took this rule up when its edge was clear, and keeps it until the edge "
    "has clearly weakened."
)


def is_same(position: float, other: float) -> bool:
    """Whether there is nothing to trade between two positions, however small they are."""
    return math.isclose(position, other, rel_tol=1e-4, abs_tol=1e-9)


def side(position: float) -> str:
    """Either "long", "short" or "flat"."""
    if position > 0:
        return "long"
    return "short" if position < 0 else "flat"


def holding(position: float) -> str:
    """Such as "long 100%", "short 33.33%" or "flat"."""
    return f"{side(position)} {100 * abs(position):.4g}%" if position else "flat"


def position(today: Row, is_chosen: bool) -> str:
    """What to hold for the next bar, and why. A rule that ``is_chosen`` needs no edge."""
    what = f"{holding(today['position']).capitalize()} for the next {today['bar']}"
    if "target" in today and not is_same(today["position"], today["target"]):
        return f"{what}, as no order could be given. The strategy's is {holding(today['target'])}."
    if pd.notna(today["position_rule"]):
        said = f"{what}, by {rule_name(today['position_rule'])}."
        return said if is_chosen or today["position_verdict"] == "edge" else f"{said} {_KEPT}"
    if today["position_verdict"] == "edge":
        return (
            f"{what}. This regime has an edge, but the default strategy has not taken it up: it "
            "looks at the evidence again and again, so it asks for more than one verdict does."
        )
    return f"{what}, as no rule has an edge in this regime."


def decided_ahead(today: Sequence[Row], delay: int) -> str:
    """What a ``delay`` has yet to trade at a close, in time for an order to reach that close."""
    each = [
        f"{row['symbol']} {holding(row['decided'])}"
        for row in today
        if row["fill"] in AT_A_CLOSE and (delay > 1 or not is_same(row["decided"], row["target"]))
    ]
    if not (delay and each):
        return ""
    when = "the next close" if delay == 1 else f"the close {count(delay, today[0]['bar'])} from now"
    return (
        f"Because of the delay, it is already decided what to hold from {when}: {listed(each)}. "
        "To get that price, trade at that close. Its evening's order repeats the trade, so do not "
        "place both."
    )


def record(account: Row, bar: str) -> str:
    """What a strategy's own account made, from its row of the ``strategy`` table."""
    return (
        f"After costs it made {signed(account['total_return'], ',.0%')} in all, with a position on "
        f"{count(account['days_held'], bar)} since {account['first_held']:%Y-%m-%d}. Its worst "
        f"fall from a peak was {-account['max_drawdown']:.0%}."
    )


def flips(today: Row) -> str:
    """What each next close would make of the position."""
    zones: Sequence[Row] = today["position_flips"]
    if not zones:
        return ""
    condition = ", if the regime holds" if today["flips_assume_regime"] else ""
    return f"At the next close{condition}: {'; '.join(map(_zone, zones))}."


def _zone(zone: Row) -> str:
    low, high = zone["from_close"], zone["to_close"]
    held = holding(zone["position"]) if zone["position"] is not None else zone["side"]
    if low is None:
        return f"{held} below {price(high)}"
    if high is None:
        return f"{held} above {price(low)}"
    return f"{held} from {price(low)} to {price(high)}"


def tally(today: Sequence[Row]) -> str:
    """A line on many symbols."""
    sides = Counter(side(row["position"]) for row in today)
    each = [f"{sides[name]:,} {name}" for name in ("long", "short", "flat")]
    return f"{count(len(today), 'symbol')}: {listed(each)}."


def whose_verdicts(today: Sequence[Row]) -> str:
    """A line on the rule that the user chose for many symbols."""
    tallied = Counter(row["position_verdict"] for row in today)
    each = [
        f"{name} on {count(tallied[key], 'symbol')}"
        for key, name in VERDICTS.items()
        if tallied[key]
    ]
    return f"The rule is {rule_name(today[0]['position_rule'])}. Its verdict is {listed(each)}."
