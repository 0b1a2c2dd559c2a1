"""The tables in a workbook, and what its cells alone do not tell."""

import io
import re
import zipfile
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from _regimes_base.reading.dates import EXCEL_1900, EXCEL_1904
from _regimes_base.reading.errors import DataError
from _regimes_base.reading.tables import Table, as_text, check_size, column_of
from _regimes_base.wording import counted

from ._headers import find_header, read_top

RECALCULATE = "Open the workbook in a spreadsheet and save it, which stores its formulas' values."

_SETTINGS = ("xl/workbook.xml", "content.xml")
# As xlsx, ods and xls say it.
_FROM_1904 = re.compile(
    rb"date1904=.(1|true)|<table:null-date[^>]*1904-01-01|\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00"
)
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(
    rb'<(\w+:|)c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)><\1[fvi][^<]*(?:<(?!/?\1c[ >])[^<]*)*</\1c>'
)
_BLANK_FORMULA = re.compile(
    rb'<c (?![^>]*t="str")[^>]*><f[^>]*(/>|>[^<]*</f>)(<v ?/>|<v></v>)?</c>'
)
_FEW_CELLS = 1_000_000
_GAP = 100  # empty rows or columns, beyond which a cell is no part of the table
_MOST_STRAYS = 8


@dataclass
class _Inspected:
    """A workbook without its stray cells, and what the library that reads it does not tell."""

    content: bytes
    from_1904: bool = False
    blank_formulas: bool = False  # some formula has no stored value
    strays: list[str] = field(default_factory=list)


class Workbook:
    """The visible sheets of an xlsx, xls or ods file."""

    def __init__(self, content: bytes) -> None:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        self._found, self._size = _inspect(content), len(content)
        try:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(self._found.content))
            shown = [
                s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible
            ]
            self.sheets = {n: workbook.get_sheet_by_name(n, load_merged_cells=False) for n in shown}
        except CalamineError as error:
            raise DataError(
                f"it is a workbook that cannot be opened ({' '.join(str(error).split())[:80]}). "
                "Open it in a spreadsheet, and save it as xlsx or CSV with no password."
            ) from error

    def rows(self, name: str) -> list[list[Any]]:
        """The cells of a sheet, in rows of one length."""
        from python_calamine import CellError

        last_row, last_column = self.sheets[name].end or (0, 0)
        check_size(last_row + 1, last_column + 1)
        if (last_row + 1) * (last_column + 1) > _FEW_CELLS + 20 * self._size:
            raise _nearly_empty(last_row + 1, last_column + 1)
        # A failed formula, such as #REF!, must not pass for an empty cell.
        rows = self.sheets[name].to_python(skip_empty_area=False, preserve_errors=True)
        return [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]

    def table(self, name: str) -> Table:
        """The table of dated rows in a sheet."""
        found, rows = self._found, self.rows(name)
        try:
            made = _table_of(rows)
        except DataError as error:
            if found.blank_formulas:
                raise type(error)(f"{error} {RECALCULATE}") from None
            raise
        strays = f"{counted(len(found.strays), 'stray cell')} of the workbook"
        notices = [f"Left out {strays}: {', '.join(found.strays)}."] if found.strays else []
        epoch = EXCEL_1904 if found.from_1904 else EXCEL_1900
        return replace(made, epoch=epoch, blank_formulas=found.blank_formulas, notices=notices)


def _table_of(rows: list[list[Any]]) -> Table:
    header = find_header(read_top([as_text(cell) for cell in row] for row in rows))
    columns = [column_of(cells) for cells in zip(*rows[header.body :], strict=True)]
    return Table(header.names, header.around, columns, np.arange(header.body, len(rows)) + 1)


def _inspect(content: bytes) -> _Inspected:
    if not content.startswith(b"PK"):
        return _Inspected(content, from_1904=bool(_FROM_1904.search(content)))
    archive, found = zipfile.ZipFile(io.BytesIO(content)), _Inspected(content)
    trimmed: dict[str, bytes] = {}
    for name in archive.namelist():
        if name in _SETTINGS:
            found.from_1904 = bool(_FROM_1904.search(archive.read(name)))
        elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            sheet = archive.read(name)
            found.blank_formulas |= b"<f" in sheet and bool(_BLANK_FORMULA.search(sheet))
            for cell in reversed(_stretched_by(sheet)):
                trimmed[name] = sheet = sheet[: cell.start()] + sheet[cell.end() :]
                found.strays.insert(0, (cell[2] + cell[3]).decode())
    if trimmed:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
            for name in {*archive.namelist()}:
                copy.writestr(name, trimmed.get(name) or archive.read(name))
        found.content = buffer.getvalue()
    return found


def _stretched_by(sheet: bytes) -> list[re.Match[bytes]]:
    """The few stray cells that make a sheet vast, as it is laid out up to its farthest one."""
    most = _FEW_CELLS + len(sheet)
    declared = _DIMENSION.search(sheet, 0, 4096)
    if declared and _column_number(declared[1]) * int(declared[2]) <= most:
        return []
    # The declared size counts cells that are only formatted.
    places = ((_column_number(cell[2]), int(cell[3])) for cell in _FILLED_CELL.finditer(sheet))
    columns, rows = np.fromiter(places, np.dtype((np.int64, 2))).T
    if columns.max(initial=0) * rows.max(initial=0) <= most:
        return []
    stray = _beyond_a_gap(columns) | _beyond_a_gap(rows)
    if (
        stray.sum() > _MOST_STRAYS
        or columns[~stray].max(initial=0) * rows[~stray].max(initial=0) > most
    ):
        raise _nearly_empty(rows.max(), columns.max())
    return list(compress(_FILLED_CELL.finditer(sheet), stray))


def _beyond_a_gap(places: np.ndarray) -> np.ndarray:
    used = np.unique(places)
    return places > used[np.diff(used, append=np.inf) > _GAP][0]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def _nearly_empty(row: int, column: int) -> DataError:
    return DataError(
        f"a sheet reaches to row {row:,} and column {column:,}, though nearly all of it is "
        "empty. Delete the stray cells beyond the table (Ctrl+End goes there), or save it as CSV."
    )
