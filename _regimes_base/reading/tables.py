"""A table of cells, and how to make one from a pandas object."""

import datetime
import decimal
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .clocks import local_times
from .dates import EXCEL_1900
from .errors import DataError
from .names import PRICE_ROLES, meaning
from .numbers import Column

Row = list[str]

NO_ROW_NUMBER = 10**7  # 20240131 is a date; 45322 is a row
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
# Spaces of all kinds, marks that editors leave, and the '1 and ="1" that keep a cell as text.
PADDING = " \t\n\u00a0\u202f\u200b\u200e\u200f\ufeff\x00\x1a'\"="


@dataclass(frozen=True)
class Table:
    """Columns of cells under their names, before anything is known of what they mean."""

    names: Row  # empty if there is no header
    around: list[Row]  # the other rows of the header, nearest first
    columns: list[Column]
    lines: np.ndarray  # each row's number in the source
    unit: str = "row"
    usual_point: bool = True  # nothing in the punctuation suggests a country with decimal commas
    surplus: np.ndarray | None = None  # for ragged text: each row's cells, less the header's
    epoch: np.datetime64 = EXCEL_1900  # the day from which serials count
    blank_formulas: bool = False  # an empty cell may be a formula that was never worked out
    in_code_page: bool = False  # not Unicode, so its letters may be those of another script
    notices: Sequence[str] = ()

    def where(self, row: int) -> str:
        """A row as a message should name it."""
        return f"{self.unit} {self.lines[row]}"

    def cell(self, row: int, place: int) -> str:
        """One cell as text."""
        return as_text(self.columns[place][row])


@dataclass(frozen=True)
class Cells:
    """Every row of a sheet or a text, for what has no dates to tell its table by."""

    rows: list[Row]
    lines: Sequence[int]  # each row's number in the source
    usual_point: bool = True
    in_code_page: bool = False

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]]) -> "Cells":
        """Typed cells as text."""
        text = [[_without_decimal_mark(cell) for cell in row] for row in rows]
        return cls(text, range(1, len(text) + 1))

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Cells":
        """A DataFrame's names and rows, with its index unless that only numbers them."""
        if frame.index.dtype.kind not in "iu" or frame.index.name:
            names = [name or "symbol" for name in frame.index.names]
            frame = frame.reset_index(names=names, allow_duplicates=True)
        return cls.of([frame.columns.tolist(), *frame.astype(object).to_numpy().tolist()])


def check_size(rows: int, columns: int) -> None:
    """Refuse a table past the limits before memory is spent on it."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise DataError(
            f"{rows:,} rows of {columns:,} columns are past the limit of {MAX_CELLS:,} cells and "
            f"{MAX_COLUMNS:,} columns. Split it, or delete what is not prices."
        )


def as_text(cell: object) -> str:
    """A typed cell as a text file would have it."""
    if cell is None or cell is pd.NaT or cell is pd.NA:
        return ""
    if isinstance(cell, float | np.datetime64):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return str(cell).strip(PADDING)


def trimmed(text: pa.Array) -> pa.Array:
    """Text cells without their padding."""
    return pc.utf8_trim(text, PADDING)


def table_from_pandas(data: pd.DataFrame | pd.Series) -> Table:
    """The table in a DataFrame or a Series of closes, the index included."""
    frame = data.to_frame("close") if isinstance(data, pd.Series) else data
    check_size(*frame.shape)
    index = frame.index
    levels = [index.get_level_values(n) for n in range(index.nlevels)]
    numbered = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    if numbered and not (len(index) and index.max() > NO_ROW_NUMBER):
        levels = []
    rows = [
        [as_text(name) for name in frame.columns.get_level_values(n).tolist()]
        for n in range(frame.columns.nlevels)
    ]
    names = max(rows, key=lambda row: len({meaning(name).role for name in row} & {*PRICE_ROLES}))
    unnamed = "symbol" if len(levels) > 1 else ""
    return Table(
        names=[as_text(level.name) or unnamed for level in levels] + names,
        around=[["symbol"] * len(levels) + row for row in rows if row is not names],
        columns=[_from_pandas(values) for values in (*levels, *(c for _, c in frame.items()))],
        lines=np.arange(1, len(frame) + 1),
    )


def _from_pandas(values: pd.Series | pd.Index) -> Column:
    if values.dtype.kind in "iuf":
        return values.to_numpy(np.float64, na_value=np.nan)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    if values.dtype.kind == "M":
        return local_times(pd.DatetimeIndex(values))
    if isinstance(values.dtype, pd.StringDtype):
        text = pa.chunked_array([pa.array(values.array)]).cast(pa.string()).combine_chunks()
        return trimmed(text.fill_null(""))
    return column_of(values.tolist())


def column_of(cells: Sequence[Any]) -> Column:
    """Cells of any types as floats, if they all are numbers, or else as text."""
    if {*map(type, cells)} <= {float, int}:
        return np.array(cells, np.float64)
    if all(type(cell) in (float, int) or (type(cell) is str and not cell) for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], np.float64)
    return pa.array([_without_decimal_mark(cell) for cell in cells], pa.string())


def _without_decimal_mark(cell: object) -> str:
    """A true number among text is written like 12345e-2, which reads the same under either mark."""
    text = as_text(cell)
    if isinstance(cell, float | np.floating | decimal.Decimal) and "." in text:
        sign, digits, exponent = decimal.Decimal(text).as_tuple()
        return f"{'-' if sign else ''}{''.join(map(str, digits))}e{exponent}"
    return cell.isoformat() if text and isinstance(cell, datetime.date) else text
