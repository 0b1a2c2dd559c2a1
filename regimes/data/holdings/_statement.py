"""What an export says outside its tables of positions: its date, its currency and its cash."""

import re
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from _regimes_base.currencies import CODES, currency_in
from _regimes_base.reading.dates import is_written_date, parse_dates
from _regimes_base.reading.errors import DataError
from _regimes_base.reading.tables import Row

from ._lines import CASH, Kind, Position
from ._sections import Export, is_figure

_DATED = re.compile(
    r"(?i)\b(as of|as at|period|created|generated|downloaded|exported|date|stand|stichtag|datum"
    r"|erstellt|vom|per|au|fecha)\b"
)
_DATE = re.compile(
    r"\b(\d{1,4}[-/.]\w{1,9}[-/.]\d{2,4}|[^\W\d]{3,9}[ -]\d\d?[, -]+\d{4}"
    r"|\d\d?\.? [^\W\d]{3,9} \d{4})"
)
_BASE_CURRENCY = re.compile(r"(?i)(base|account) currency:?$")
# Of a statement's many lines about cash, those that give its balance; the first kind wins.
_BALANCES = (
    re.compile(r"(?i)((ending|closing|total) cash( balance)?|cash total):?$"),
    re.compile(rf"(?i)(?:{CASH.pattern.removeprefix('(?i)')})( (balance|& .*|and .*))?:?$"),
    re.compile(r"(?i)available cash|cash available"),
)


def stated_currency(export: Export) -> str | None:
    """The account's own currency, if a line names it."""
    rows = (row for row in export.around if any(map(_BASE_CURRENCY.match, row)))
    return next((cell for row in rows for cell in row if cell in CODES), None)


def stated_cash(export: Export, positions: list[Position], decimal: str | None) -> list[Position]:
    """The cash outside the ``positions``. Lines by currency come before one that adds them up."""
    held = {position.line for position in positions if abs(position.shares) > 0}
    rows = export.around + [
        row
        for section in export.sections
        for row, line in zip(section.rows, section.lines, strict=True)
        if line not in held
    ]
    for balance in _BALANCES:
        found = [cash for row in rows if (cash := _cash_line(export, row, balance, decimal))]
        if found:
            return [cash for cash in found if cash.currency] or found
    return []


def _cash_line(
    export: Export, row: Row, balance: re.Pattern[str], decimal: str | None
) -> Position | None:
    for place, label in enumerate(row):
        rest = row[place + 1 :]
        if balance.match(label) and (amount := next(filter(is_figure, rest), None)):
            value = float(export.figures([amount], decimal)[0][0])
            currency = currency_in(" ".join(rest[: rest.index(amount) + 2]))
            nan = float("nan")
            return Position(0, "", label, nan, nan, value, None, currency, Kind.CASH)
    return None


def stated_date(export: Export, order: str | None, in_dollars: bool) -> pd.Timestamp | None:
    """The day of the positions: from a column of it, or from a title or a footer."""
    cells = {cell for section in export.sections for cell in section.column("date")}
    column = {*filter(is_written_date, cells)}
    if len(column) == 1:  # several would be the days of purchase
        return _last_day(column, order, in_dollars)
    remarks = [row for s in export.sections for row in s.rows if sum(map(bool, row)) <= 2]
    for text in map(", ".join, export.around + remarks):
        if _DATED.search(text) and (day := _last_day(_DATE.findall(text), order, in_dollars)):
            return day
    return None


def _last_day(texts: Iterable[str], order: str | None, in_dollars: bool) -> pd.Timestamp | None:
    """A date that could be two is month first in a file of dollars, and else unknown."""
    for text in [*filter(is_written_date, texts)][-1:]:
        for tried in (None, order, "dmy" if "." in text else "mdy" if in_dollars else None):
            try:
                day = parse_dates(pa.array([text]), tried, str)[0]
            except DataError:
                continue
            return None if pd.isna(day) else pd.Timestamp(day)
    return None
