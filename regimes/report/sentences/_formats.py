"""Numbers, names and lists as sentences and tables show them."""

import re

import numpy as np

from _regimes_base import wording
from _regimes_base.figures import with_interval, written
from _regimes_base.plain_text import on_one_line as on_one_line
from _regimes_base.plain_text import printable as printable
from _regimes_base.wording import VERDICTS as VERDICTS
from _regimes_base.wording import capitalised as capitalised
from _regimes_base.wording import listed as listed
from regimes.research._document import Row

# The name and the format of each figure of a user's own returns.
RETURN_FIGURES = {
    "mean_bps": ("Mean, bp", ".1f"),
    "volatility": ("Volatility a year", ".1%"),
    "sharpe": ("Sharpe ratio", ".2f"),
    "max_drawdown": ("Worst drawdown", ".0%"),
    "beta": ("Beta", ".2f"),
}


count = wording.counted


def number(value: float | None, style: str) -> str:
    """``value`` in a format specification, or "n/a" where it is not known."""
    return written(value, style)


def estimate(row: Row, name: str, style: str) -> str:
    """The figure in the column ``name``, with its interval."""
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], style)


def signed(value: float | None, style: str = ".1f") -> str:
    """:func:`number` with its sign always shown."""
    return written(value, f"+{style}")


def p_value(p: float) -> str:
    """A p-value, which is never quite zero."""
    return written(p, "p")


def span(row: Row, name: str, style: str) -> str:
    """The interval in the columns ``name_low`` and ``name_high``."""
    low, high = (number(row[f"{name}_{end}"], style) for end in ("low", "high"))
    return "no interval" if "n/a" in (low, high) else f"{low} to {high}"


def price(value: float) -> str:
    """A price to the cent, or to five figures if it is small."""
    if value >= 10:
        return f"{value:,.2f}"
    return np.format_float_positional(value, 5, fractional=False, trim="-")


def rule_name(rule: str | None) -> str:
    """A rule's name as prose has it."""
    return wording.rule_name(rule) if isinstance(rule, str) else "n/a"


def in_bars(name: str, bar: str) -> str:
    """A row's stored name, such as "one more day of delay", as it reads for these bars."""
    return re.sub(r"(?<=^one more )day|(?<=^all )day(?=s$)", bar, name)


def label(name: str, bar: str) -> str:
    """:func:`in_bars` as a heading."""
    return capitalised(in_bars(name, bar))


def rounded(probability: float) -> str:
    """To a whole percent. Never seen is not impossible."""
    return written(probability, "chance")


def rounded_span(low: float, high: float) -> str:
    """The interval of a probability; "" if it is not known, or rounds to one figure."""
    is_shown = low < high and rounded(low) != rounded(high)
    return f"{rounded(low)} to {rounded(high)}" if is_shown else ""
