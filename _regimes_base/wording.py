"""Words that the titles and messages of every package share."""

import math
import re
from collections.abc import Iterable

VERDICTS = {"none": "no edge"} | {name: name for name in ("costly", "faded", "unproven", "edge")}

_BARS = {52: "week", 12: "month", 4: "quarter", 1: "year"}
_RULES = {
    "trade_edges": "default strategy",
    "follow_through": "follow-through",
    "ibs": "IBS",
    "rsi": "RSI",
}


def bar_name(periods_per_year: float) -> str:
    """What one bar is called: "day", "week", "month", "quarter", "year", or else "bar"."""
    if 200 <= periods_per_year <= 366:
        return "day"
    near = (
        name for usual, name in _BARS.items() if math.isclose(periods_per_year, usual, rel_tol=0.1)
    )
    return next(near, "bar")


def shared_bar(names: Iterable[str]) -> str:
    """What one bar of several markets is called; "bar" if they differ."""
    distinct = set(names)
    return distinct.pop() if len(distinct) == 1 else "bar"


def counted(amount: float, noun: str) -> str:
    """Such as "1 day" and "1,200 days"."""
    return f"{amount:,.0f} {noun}{'' if amount == 1 else 's'}"


def bar_count(count: int, periods_per_year: float) -> str:
    """Such as "1 day" or "1,040 weeks"."""
    return counted(count, bar_name(periods_per_year))


def rule_name(rule: object) -> str:
    """A rule's name as prose has it.

    Examples
    --------
    >>> rule_name("rsi(target_volatility=0.1) in high")
    'RSI (target volatility=0.1) in high'
    """
    spelt = re.sub(r"\w+", lambda word: _RULES.get(word[0], word[0]), str(rule))
    return re.sub(r"\b\(", " (", spelt).replace("_", " ")


def capitalised(text: str) -> str:
    """``text`` at the start of a sentence."""
    return text[:1].upper() + text[1:]


def never_certain(share: float) -> str:
    """A percentage that is never rounded to a certainty."""
    if share >= 0.995:
        return "over 99%"
    return "under 1%" if share <= 0.005 else f"{share:.0%}"


def rounded_down(chance: float, least: str = "under 1%") -> str:
    """A percentage such that 89.7% does not read as the 90% that an edge needs."""
    return f"{min(math.floor(100 * chance), 99)}%" if chance >= 0.01 else least


def expectation(
    expected_bps: tuple[float, float, float],
    yearly: float,
    p_gain: float,
    past_bps: float,
    *,
    bar: str,
    is_alpha: bool,
    is_doubted: bool,
) -> str:
    """What to expect of a rule: a mean with its interval, and the past mean beside it."""
    mean, low, high = expected_bps
    opening = "If it is real, which is in doubt, expect" if is_doubted else "Expect"
    over = " beyond its part of the market's drift" if is_alpha else ""
    return (
        f"{opening} {mean:+z.1f} bp a {bar} after costs ({low:+z.1f} to {high:+z.1f}){over}, where "
        f"the past made {past_bps:+z.1f}{' in all' if is_alpha else ''}. A year of such {bar}s "
        f"comes to {yearly:+z.1%}, and has a chance of {never_certain(p_gain)} of being a gain."
    )


def listed(names: list[str], most: int = 6) -> str:
    """Such as "A, B and 5 others"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
