"""The tables of positions in an export, among its titles, summaries and lists of trades."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from _regimes_base.currencies import CODES, currency_in
from _regimes_base.reading.errors import DataError, quoted
from _regimes_base.reading.numbers import is_blank, is_number, parse_numbers, shown_mark
from _regimes_base.reading.tables import Cells, Row

from ._columns import CURRENT, LOOSELY, headings

LABELS = ("symbol", "code", "name")
FIGURES = ("shares", "price", "value", "multiplier")

_TRADE = re.compile(
    r"(?i)((market|limit|stop|you) )?(buy|sell|bought|sold|kauf|verkauf|achat|vente)$"
)
_MONEY_SIGN = re.compile(
    rf"\b(?:{'|'.join(sorted(CODES))}|GB[pX])\b|[A-Z]{{0,2}}[$€£¥₹₩円]|(?<=\d)p$"
)
_SIDE = re.compile(r"(?i)long|short|buy|sell|[lbs]")
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f]")
_DAY = re.compile(r"\d+[-/.]\d+[-/.]\d+")


@dataclass
class ExportSection:
    """A header and the rows under it, each with its line in the file."""

    names: Row
    line: int
    rows: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    @cached_property
    def places(self) -> dict[str, int]:
        """The column of each role. A value in the account's currency beats one in the stock's."""
        claims = [
            (
                heading.role != "value" or not currency_in(name.upper()),
                heading.rank,
                place,
                heading.role,
            )
            for place, name in enumerate(self.names)
            for heading in headings(name)
            if self._suits(place, heading.role)
        ]
        ranks = [rank for _, rank, _, role in claims if role == "shares"]
        if len(ranks) > 1 and min(ranks) == LOOSELY:  # such as "Long Qty" beside "Short Qty"
            claims = [claim for claim in claims if claim[-1] != "shares"]
        places: dict[str, int] = {}
        for *_, place, role in sorted(claims):
            if role not in places and place not in places.values():
                places[role] = place
        # An amount is one of shares beside nothing but a symbol, or beside a price and a value.
        for place in (at for at, name in enumerate(self.names) if name.lower() == "amount"):
            if places.keys() == {"symbol", "value"} and place == places["value"]:
                return {"symbol": places["symbol"], "shares": place}
            if places.keys() >= {"price", "value"} and place != places["value"]:
                places.setdefault("shares", place)
        return places

    @property
    def lists_events(self) -> bool:
        """Whether the rows are trades and payments, which would count the positions again."""
        if any(map(CURRENT.match, self.names)):
            return False
        dated = any(_DAY.match(cell) for row in self.rows[:1] for cell in row)
        trades = sum(any(map(_TRADE.match, row)) for row in self.rows)
        return "event" in self.places or (dated and trades > 0 and "value" not in self.places)

    @property
    def lists_positions(self) -> bool:
        """Whether each row says how much of something is held."""
        named = any(role in self.places for role in LABELS)
        return named and "shares" in self.places and not self.lists_events

    @property
    def may_hold_securities(self) -> bool:
        """Whether it has rows with shares, or with a code and a value, as one of bonds has."""
        roles = self.places.keys()
        return bool(self.rows) and ("shares" in roles or roles >= {"code", "value"})

    def column(self, role: str) -> list[str]:
        """The cells that have ``role``, empty where they hold a dash or the like."""
        return self._cells(self.places[role]) if role in self.places else [""] * len(self.rows)

    def name_of(self, role: str) -> str:
        """The name of the column that has ``role``, if any has."""
        return self.names[self.places[role]] if role in self.places else ""

    def _cells(self, place: int) -> list[str]:
        cells = [row[place] if place < len(row) else "" for row in self.rows]
        # NA, NAN and NULL are tickers too.
        return ["" if is_blank(c) and not (c.isalpha() and c.isupper()) else c for c in cells]

    def _suits(self, place: int, role: str) -> bool:
        """A name of several meanings has the one that fits its cells."""
        roles = {heading.role for heading in headings(self.names[place])}
        cells = [cell for cell in self._cells(place) if cell]
        if len(roles) == 1 or not cells:
            return True
        figures = 2 * sum(is_number(cell) or is_figure(cell) for cell in cells) > len(cells)
        if role == "currency":
            return any(map(currency_in, cells))
        if "side" in roles and all(map(_SIDE.fullmatch, cells)):
            return role == "side"
        return role != "side" and figures == (role in FIGURES)


@dataclass(frozen=True)
class Export:
    """A file taken apart: its tables of positions, and every row that is in none of them."""

    sections: list[ExportSection]
    around: list[Row]
    passed_over: list[ExportSection]  # other tables that may hold securities
    usual_point: bool

    def figures(self, cells: list[str], decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
        """``cells`` as numbers, and which are unreadable. Columns can differ in their mark."""
        text = _without_currency(cells)
        mark = shown_mark([text]) or decimal or self._shown_mark
        if mark is None and not self.usual_point:
            point, comma = (parse_numbers(text, mark)[0] for mark in ".,")
            for at in np.flatnonzero(np.abs(point - comma) > 0)[:1]:
                raise DataError(
                    f"{quoted(cells[at])} could be {point[at]:g} or {comma[at]:g}, and no other "
                    "number settles it. Name the decimal mark: decimal='.' or ',' (--decimal)."
                )
        return parse_numbers(text, mark or ".")

    @cached_property
    def _shown_mark(self) -> str | None:
        cells = [cell for section in self.sections for row in section.rows for cell in row]
        return shown_mark([_without_currency(cells)])


def is_figure(cell: str) -> bool:
    """Whether ``cell`` is a number or an amount of money."""
    return is_number(_MONEY_SIGN.sub("", cell).strip())


def merit(rows: list[Row]) -> int:
    """How well a text was split: best into a header with shares, and worst into nothing known."""
    headers = [_roles(row) for row in rows if _is_header(row)]
    if headers:
        return 2 + any("shares" in roles for roles in headers)
    return all(_is_plain_position(row) for row in rows if any(row))


def take_apart(sheets: list[Cells]) -> Export:
    """The export in a file's ``sheets``."""
    found, around = [], []
    sheets = [
        replace(sheet, rows=[[*map(_plain_text, row)] for row in sheet.rows]) for sheet in sheets
    ]
    for sheet in sheets:
        sections, loose = _sections(sheet)
        found += sections
        around += loose
    listed = [section for section in found if section.lists_positions]
    if not found:
        listed = [section for sheet in sheets if (section := _without_header(sheet))]
        around = [] if listed else around
    if not listed:
        raise DataError(_why_no_positions(found))
    best = max(listed, key=lambda section: len(section.places.keys() & {"symbol", *FIGURES}))
    sections = [section for section in listed if _is_like(section, best)]
    others = [section for section in found if all(section is not kept for kept in sections)]
    point = all(headings(name)[0].writes_point for name in best.names if headings(name))
    return Export(
        sections,
        around + [row for section in others if not section.lists_events for row in section.rows],
        [section for section in others if section.may_hold_securities],
        point and all(sheet.usual_point for sheet in sheets),
    )


def _plain_text(cell: str) -> str:
    """On one line, with no terminal's codes, and with full-width letters and digits as usual."""
    return " ".join(unicodedata.normalize("NFKC", _CONTROL.sub(" ", cell)).split())


def _without_currency(cells: list[str]) -> pa.Array:
    bare = (re.sub(r"^([-+(]?)\s+|\s+(\)?)$", r"\1\2", _MONEY_SIGN.sub("", c)) for c in cells)
    return pa.array(bare, pa.string())


def _roles(row: Row) -> set[str]:
    return {heading.role for cell in row for heading in headings(cell)}


def _is_header(row: Row) -> bool:
    if any(map(is_figure, row)) or sum(bool(headings(cell)) for cell in row) < 2:
        return False
    return bool(_roles(row) & {*LABELS, "event"} and _roles(row) & {*FIGURES, "event"})


def _sections(sheet: Cells) -> tuple[list[ExportSection], list[Row]]:
    """Each header with its rows, and the rows that are under none."""
    sections: list[ExportSection] = []
    loose: list[Row] = []
    current, after_gap = None, False
    for row, line in zip(sheet.rows, sheet.lines, strict=False):
        if not any(row):
            after_gap = True
            continue
        if _is_header(row):
            sections.append(current := ExportSection(row, line))
        elif current is None or _ends(current, row, after_gap):
            current = None
            loose.append(row)
        else:
            current.rows.append(row)
            current.lines.append(line)
        after_gap = False
    return sections, loose


def _ends(section: ExportSection, row: Row, after_gap: bool) -> bool:
    """Whether ``row`` begins a table of something else."""
    # A statement of many tables starts each line with the name of its table.
    if section.rows and section.rows[0][0] == section.names[0] != "":
        return row[0] != section.names[0]
    words = [cell for cell in row if cell and not is_figure(cell) and not is_blank(cell)]
    is_all_words = len(words) == sum(map(bool, row)) > 2
    return after_gap and is_all_words and any(map(headings, words))


def _is_like(section: ExportSection, best: ExportSection) -> bool:
    """Another account's table is; one of dividends or of transfers is not."""
    has_values = "value" in section.places or "value" not in best.places
    return has_values and ("date" in best.places or "date" not in section.places)


def _is_plain_position(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return len(cells) == 2 and not _DAY.match(cells[0]) and is_figure(cells[1])


def _without_header(sheet: Cells) -> ExportSection | None:
    """A table of nothing but symbols and their shares."""
    rows = {line: row for row, line in zip(sheet.rows, sheet.lines, strict=False) if any(row)}
    if not rows or not all(map(_is_plain_position, rows.values())):
        return None
    return ExportSection(
        ["symbol", "shares"], 0, [[*filter(None, row)] for row in rows.values()], [*rows]
    )


def _why_no_positions(sections: list[ExportSection]) -> str:
    """No cell is quoted, as it could be an account's number."""
    if any(section.lists_events for section in sections):
        return "it lists trades, not what is held. Export the account's positions."
    return (
        "found no table with a column of symbols and one of shares. Name them 'Symbol' and "
        "'Shares', and give the cash a row of its own, such as Cash,5000."
    )
