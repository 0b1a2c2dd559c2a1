"""Where, in rows of cells, the titles end, the header stands and the data begins."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from _regimes_base.reading.dates import is_counted_date, is_written_date
from _regimes_base.reading.errors import NoPricesError, listing
from _regimes_base.reading.names import PRICE_ROLES, meaning
from _regimes_base.reading.numbers import is_blank, is_number
from _regimes_base.reading.tables import Row

MAX_TITLE_ROWS = 1000
ENOUGH_ROWS = 20  # of data, to know its shape


class Top(NamedTuple):
    """The first rows of a table; ``dated`` maps each row with a date and a number to its date."""

    rows: list[Row]
    dated: dict[int, int]


class Header(NamedTuple):
    """The names (none in a bare table), the rows around them, and the shape of what follows."""

    names: Row
    around: list[Row]  # nearest first; one of them may hold symbols
    body: int  # the first row after the header
    width: int  # the usual number of cells in a row of data


def read_top(rows: Iterable[Row]) -> Top:
    """Take rows until enough of them are data."""
    top = Top([], {})
    for number, row in enumerate(islice(rows, MAX_TITLE_ROWS)):
        top.rows.append(row)
        place = _date_place(row)
        if place is not None and any(is_number(cell) for cell in row[:place] + row[place + 1 :]):
            top.dated[number] = place
            if len(top.dated) == ENOUGH_ROWS:
                break
    return top


def find_header(top: Top) -> Header:
    """The header of the table that starts with ``top``."""
    rows = top.rows
    if not top.dated:
        last = max(
            filter(any, reversed(rows)), key=lambda row: any(map(is_number, row)), default=None
        )
        if last is None:
            raise NoPricesError("it is empty. Export the prices again.")
        raise NoPricesError(
            f"found no row with both a date and a price; one has {listing(last, 4)}. It needs a "
            "column of whole dates, such as 2024-01-31, and a column of closes."
        )
    place = _most_common(top.dated.values())
    data = [number for number, at in top.dated.items() if at == place]
    filled = _most_common(_filled(rows[number]) for number in data)
    width = _most_common(len(rows[number]) for number in data)

    # A title can hold a date and a number too, but it has another shape and stands above the names.
    named = [n for n in range(data[-1]) if n not in data and _names_prices(rows[n], place)]
    start = next(n for n in data if _filled(rows[n]) == filled or not named or n > named[0])
    above = [n for n in range(start) if any(rows[n]) and not _is_date(_cell(rows[n], place))]
    at = _names_row(rows, above, place, filled)
    if at is None:
        return Header([], [], 0, width)
    body = at + 1
    while body < start and _continues_header(rows[body], place):
        body += 1
    around = sorted((n for n in above if n != at and n < body), key=lambda n: abs(n - at))
    return Header(rows[at], [rows[n] for n in around], body, width)


def _names_row(rows: list[Row], above: list[int], place: int, filled: int) -> int | None:
    def beside_date(number: int) -> int:
        return _filled(rows[number]) - bool(_cell(rows[number], place))

    def date_role(number: int) -> str | None:
        return meaning(_cell(rows[number], place)).role

    wordy = [
        n
        for n in above
        if 2 * beside_date(n) >= filled
        and not any(is_number(cell) and cell != "0" for cell in rows[n])  # pandas names a column 0
    ]
    with_prices = [n for n in above if _names_prices(rows[n], place)]
    with_date = [n for n in above if date_role(n) == "date" and beside_date(n)]
    named = with_prices[-1:] + with_date[-1:]
    if named:  # the fuller of the two, leaving the date's cell aside; else the one with prices
        at = max(named, key=beside_date)
        # Prose may speak of a month or a price, but a gap and the real names come after it.
        last = max(wordy, default=at)
        if not (last > at and not any(rows[last - 1]) and not _cell(rows[last], place)):
            return at
    of_symbols = [n for n in wordy if date_role(n) == "symbol"]
    return max(of_symbols or wordy, default=None)


def _names_prices(row: Row, place: int) -> bool:
    beside_date = row[:place] + row[place + 1 :]
    return any(meaning(cell).role in PRICE_ROLES for cell in beside_date if not is_number(cell))


def _continues_header(row: Row, place: int) -> bool:
    if meaning(_cell(row, place)).role in ("symbol", "date"):
        return True
    values = [cell for cell in row if not is_blank(cell)]
    return not any(is_number(cell) or _is_date(cell) for cell in values)


def _date_place(row: Row) -> int | None:
    for looks_right in (is_written_date, is_counted_date):
        for place, cell in enumerate(row):
            if looks_right(cell):
                return place
    return None


def _is_date(cell: str) -> bool:
    return is_written_date(cell) or is_counted_date(cell)


def _cell(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _most_common(values: Iterable[int]) -> int:
    return Counter(values).most_common(1)[0][0]
