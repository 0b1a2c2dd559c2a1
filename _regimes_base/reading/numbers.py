"""Numbers from text, with one decimal mark for the whole table."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .errors import DataError, quoted

# A column is text, or what a typed source already holds: floats or datetime64.
Column: TypeAlias = pa.Array | np.ndarray

# Yahoo's pages put dividends and splits in rows of their own, which hold no price.
NO_VALUE = (
    r"(?i)^(|[-–—.?]+|null|none|nil|nan|nat|<na>|\\n|#?n[./]?[advcb]\.?|#n/a .*|k\. ?a\.|b[./]d\.?"  # noqa: RUF001
    r"|s/d|missing|.*\d (dividende?|stock splits?))$"
)
_NO_VALUE = re.compile(NO_VALUE)
_CURRENCY = (
    r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|z[łl]|kr\.?|Kč|Fr\.|Rs\.?"
    r"|USD|EUR|GB[PpX]|CHF|JPY|CAD|AUD|BRL|PLN|INR|SEK|NOK|DKK|HKD|CNY|MXN)"
)
_SPACES = " \u00a0\u202f\u2009"
_GAPS = f"{_SPACES}'\u2019"  # between groups of thousands, whatever the decimal mark
_AROUND = f"^([-+]?){_CURRENCY}[{_SPACES}]*|[{_SPACES}]*{_CURRENCY}$"
_NUMBER_LIKE = re.compile(
    rf"[-+\u2212(]?{_CURRENCY}?\s?-?[.,]?\d[\d.,{_GAPS}]*([eE][-+]?\d+)?({_CURRENCY}|[KkMB%])?[-)]?"
)
_IN_ACCOUNTS = r"^\((\d[\d.,]*)\)$|^((?:\d[\d.,]*)?\d)-$"  # a loss; but 12,- is a round price
_THIRTY_SECONDS = r"^\d{2,3}'([0-2]\d|3[01])\d$"  # 112'160 is 112.5, not a Swiss 112,160
_SCALES = {"K": "e3", "k": "e3", "M": "e6", "B": "e9"}
_SAMPLE = 64
_LONG = 10_000


def is_number(cell: str) -> bool:
    """Whether ``cell`` looks like a number in any format."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_blank(cell: str) -> bool:
    """Whether ``cell`` is empty, or holds a dash, "n/a" or the like."""
    return _NO_VALUE.match(cell) is not None


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which of ``cells`` hold ``pattern``."""
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def sample(column: Column) -> Any:
    """A few cells from all over ``column``, as the same kind of array."""
    return column.take(np.arange(0, len(column), len(column) // _SAMPLE + 1))


def parse_numbers(
    column: Column, decimal: str, *, scaled: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The values, NaN where there is none, and which cells hold something unreadable.

    ``scaled`` allows the 8.73M that vendors write for volumes.
    """
    values = None
    if isinstance(column, np.ndarray):
        values = column if column.dtype == np.float64 else np.full(len(column), np.inf)
    else:
        with contextlib.suppress(pa.ArrowInvalid):
            if len(column) > _LONG:  # a failing cast is slow, so fail on a few cells
                _floats(sample(column), decimal)
            values = _floats(column, decimal)
    if values is None:
        text = _bare(column)
        for suffix, exponent in _SCALES.items() if scaled else ():
            text = pc.replace_substring(text, suffix, exponent)
        readable = matches(text, _grammar(decimal))
        text = pc.replace_substring_regex(text, f"[{_other(decimal)}{_GAPS}]|^\\+", "")
        values = _floats(pc.if_else(readable, text, "inf"), decimal).copy()
        others = np.flatnonzero(~readable)
        values[others[matches(_bare(column.take(others)), NO_VALUE)]] = np.nan
    unreadable = np.isinf(values)
    return (np.where(unreadable, np.nan, values) if unreadable.any() else values), unreadable


def decimal_mark(prices: Sequence[Column], others: Sequence[Column], usual_point: bool) -> str:
    """The decimal mark that the prices show, or else the other numbers beside them.

    ``usual_point`` says that nothing about the file suggests a country with decimal commas.
    """
    texts = [column for column in prices if not isinstance(column, np.ndarray)]
    beside = [column for column in others if not isinstance(column, np.ndarray)]
    if not texts:
        return "."
    if len(quotes := sample(texts[0])) >= 10 and matches(quotes, _THIRTY_SECONDS).all():
        raise DataError(
            f"prices such as {quoted(quotes[0])} look like a bond's, in 32nds of a point. "
            "Save them as decimals."
        )
    for columns in ([sample(column) for column in texts[:_SAMPLE]], texts, beside):
        if mark := shown_mark(columns):
            return mark

    # Every price is like 998 or 1.002. Only one reading keeps those two close together.
    cells = _joined(texts)
    point, comma = (parse_numbers(cells, mark)[0] for mark in ".,")
    both = (point > 0) & (comma > 0)
    differ = both & (point != comma)
    if not differ.any():
        return "."
    spread = np.ptp(np.log10(point[both])) - np.ptp(np.log10(comma[both]))
    if abs(spread) > 1.5:
        return "," if spread > 0 else "."
    first = int(differ.argmax())
    if usual_point and (point <= comma)[both].all():
        return "."
    raise DataError(
        f"the price {quoted(cells[first])} could be {point[first]:g} or {comma[first]:g}, and no "
        "other number settles it. Name the decimal mark: decimal='.' or ',' (--decimal)."
    )


def shown_mark(columns: Sequence[pa.Array]) -> str | None:
    """The decimal mark under which more cells are numbers, if there is one."""
    cells = pc.replace_substring_regex(_bare(_joined(columns)), "[KkMB%]$", "")
    point, comma = (matches(cells, _grammar(mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _joined(columns: Sequence[pa.Array]) -> pa.Array:
    return pa.concat_arrays([pa.array([], pa.string()), *columns])


def _floats(text: pa.Array, decimal: str) -> np.ndarray:
    """Numbers with no sign but their decimal mark; anything else raises."""
    if decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    filled = pc.binary_length(text).to_numpy() > 0
    if filled.all():
        return text.cast(pa.float64()).to_numpy()
    values = np.full(len(text), np.nan)
    values[filled] = text.filter(filled).cast(pa.float64()).to_numpy()
    return values


def _bare(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(pc.replace_substring(text, "\u2212", "-"), _AROUND, r"\1")
    return pc.replace_substring_regex(text, _IN_ACCOUNTS, r"-\1\2")


def _other(decimal: str) -> str:
    return "," if decimal == "." else "."


def _grammar(decimal: str) -> str:
    group = f"[{_other(decimal)}{_GAPS}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"  # or lakhs
    return rf"^[-+]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d{{1,3}})?$"
