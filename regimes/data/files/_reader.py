"""Every symbol's prices in a file or a pandas object."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from _regimes_base.reading.dates import parse_dates
from _regimes_base.reading.errors import DataError, NoPricesError, quoted
from _regimes_base.reading.fields import at_the_middle
from _regimes_base.reading.layout import Layout
from _regimes_base.reading.names import BAR, CLOSES, CRSP_RETURNS, NOT_NEEDED, plain
from _regimes_base.reading.numbers import Column, decimal_mark, parse_numbers
from _regimes_base.reading.tables import Table, table_from_pandas
from _regimes_base.wording import counted
from regimes.data._bars import Cleaned, Fault, Rows, clean_figures, clean_prices, date_index
from regimes.data._options import ReadOptions

from ._behaviour import (
    RECENT_ROWS,
    confirmed_bars,
    find_averages,
    find_volumes,
    refuse_bars,
    refuse_returns,
)
from ._blocks import Block, column_blocks, price_blocks, unread_columns
from ._delimited import doubting_encoding
from ._formats import tables_in
from ._rows import check_undated, ragged_rows, rows_by_symbol
from ._workbooks import RECALCULATE

# Reads one symbol, given its calendar if that is known. Each can fail without the others.
Reading = Callable[[str | None], Cleaned]

_MIDPOINT = "a minus marks the price as the midpoint of bid and ask; it is read as a plus."
_UNADJUSTED = "the adjusted close is empty, so the close stands in for it."
_UNCALCULATED = f"there is no adjusted close. {RECALCULATE}"


def readings_in(
    source: Path | pd.DataFrame | pd.Series, options: ReadOptions
) -> dict[str, Reading]:
    """A reading for each symbol in ``source``; the key is empty if it names none."""
    if not isinstance(source, Path):
        return _TableReader(table_from_pandas(source), options).readings()
    tables = tables_in(source, options.encoding)
    if len(tables) == 1:
        table = tables.popitem()[1]()
        with doubting_encoding(table.in_code_page):
            return _TableReader(table, options).readings()

    sheets: dict[str, dict[str, Reading]] = {}
    reasons: dict[str, str] = {}
    for sheet, make_table in tables.items():
        try:
            table = make_table()
            if len(table.lines) > 1:
                sheets[sheet] = _TableReader(table, options).readings()
        except NoPricesError as error:
            reasons[sheet] = str(error)
        except DataError as error:
            sheets[sheet] = {"": partial(_fail, error)}
    if not sheets:
        told = [f"In {quoted(sheet)}: {reason}" for sheet, reason in reasons.items()]
        most_telling = max(told, key=lambda reason: len(re.findall(r"'\d", reason)), default="")
        raise NoPricesError(f"no sheet has both dates and closes. {most_telling or 'Add them.'}")
    if len(sheets) == 1:
        return sheets.popitem()[1]
    return {
        sheet if len(readings) == 1 else f"{sheet} {symbol}": reading
        for sheet, readings in sheets.items()
        for symbol, reading in readings.items()
    }


def _fail(error: DataError, calendar: str | None) -> Cleaned:
    raise error


class _TableReader:
    """Parses each column once, however many symbols share it."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options, self.layout = table, options, Layout(table)
        if not len(table.lines):
            raise NoPricesError("it has no rows. Supply a history of prices.")
        self.blocks = column_blocks(self.layout) if options.unit else price_blocks(self.layout)
        if not self.blocks:
            raise NoPricesError("it has no column of numbers beside its dates. Add one.")
        self.days = {
            place: parse_dates(table.columns[place], options.date_order, table.where, table.epoch)
            for place in {block.date for block in self.blocks}
        }
        self.rows = {at: rows_by_symbol(self.layout, days) for at, days in self.days.items()}
        self.indexes = {at: date_index(self.days[at]) for at in self.days if len(self.blocks) > 1}
        self.decimal = options.decimal or self._decimal()
        self.notices = [*table.notices]  # about the whole table, for the first symbol that is read
        if not options.unit:
            self._settle_columns()

    def readings(self) -> dict[str, Reading]:
        readings: dict[str, Reading] = {}
        for block in self.blocks:
            parsed: Callable[[], tuple[Rows, list[str]]] = partial(self._parse, block)
            if self.layout.symbol_columns:
                parsed = cache(parsed)
                parsed()  # a fault of the whole table is then reported once, not for each symbol
            for symbol, rows in self.rows[block.date].items():
                several = symbol and len(self.blocks) > 1
                name = f"{symbol} {block.symbol}" if several else symbol or block.symbol
                readings[name] = partial(self._read, parsed, rows)
        return readings

    def _read(
        self, parsed: Callable[[], tuple[Rows, list[str]]], rows: np.ndarray, calendar: str | None
    ) -> Cleaned:
        with doubting_encoding(self.table.in_code_page):
            source, notices = parsed()
            if self.options.unit:
                cleaned = clean_figures(source, rows, self.options.window)
            else:
                cleaned = clean_prices(source, rows, self.options.window, calendar)
        notices, self.notices = self.notices + notices, []
        return cleaned._replace(notices=notices + cleaned.notices)

    def _settle_columns(self) -> None:
        """Keep of the bare columns those that behave as markets, and name all that are left."""
        bare = [block for block in self.blocks if block.bare]
        wanted = (self.options.symbol or "").casefold()
        if bare and wanted:  # the caller's word outweighs a column's name and its behaviour
            named = [p for p in self.layout.numbers if self.layout.names[p].casefold() == wanted]
            if len(named) == 1 and (date := self.layout.date_beside(named[0])) in self.days:
                others = [b for b in self.blocks if b.symbol.casefold() != wanted]
                self.blocks = [
                    *others,
                    Block(self.layout.names[named[0]], date, {"close": named[0]}),
                ]
                return
        unread = unread_columns(self.layout, self.blocks)
        for date, days in self.days.items():
            beside = [block for block in bare if block.date == date]
            rows = max(self.rows[date].values(), key=len)
            if len(beside) < 2 or len(rows) < 2:
                continue
            rows = rows[np.argsort(days[rows], kind="stable")][-RECENT_ROWS:]
            recent = self._recent([block.fields["close"] for block in beside], rows)
            names = np.array([block.symbol for block in beside], object)
            volumes = find_volumes(recent, max(np.median(np.diff(days[rows]).astype(int)), 1))
            aside = volumes | find_averages(recent)
            refuse_bars([*names[~aside]], recent[~aside], beside_volume=volumes.mean() > 0.05)
            refuse_returns([*names], recent)
            left_out = [*names[aside & ~(recent < 0).any(axis=1)]]  # those fail by themselves
            unread += left_out
            self.blocks = [block for block in self.blocks if block.symbol not in left_out]
        if unread:
            self.notices.append(
                f"Left out {counted(len(unread), 'column')} of numbers: "
                f"{', '.join(map(repr, unread))}. To read one as closes, pass it by itself."
            )

    def _recent(self, places: list[int], rows: np.ndarray) -> np.ndarray:
        """The numbers in ``rows``, with a row for each of the columns at ``places``."""
        recent, wanted = np.empty((len(places), len(rows))), pa.array(rows)
        texts = {}
        for at, column in enumerate(self.table.columns[place] for place in places):
            if isinstance(column, np.ndarray):
                recent[at] = parse_numbers(column[rows], self.decimal)[0]
            else:
                texts[at] = column.take(wanted)
        if texts:
            numbers = parse_numbers(pa.concat_arrays([*texts.values()]), self.decimal)[0]
            recent[[*texts]] = numbers.reshape(len(texts), -1)
        return recent

    def _decimal(self) -> str:
        columns, layout = self.table.columns, self.layout
        places = [p for b in self.blocks for role, p in b.fields.items() if role != "volume"]
        if all(isinstance(columns[place], np.ndarray) for place in places):
            return "."
        taken = {*places, *self.days, *layout.symbol_columns}
        others = [p for p in range(len(columns)) if p not in taken and layout.kind(p) == "number"]
        middle = self.table.cell(len(self.table.lines) // 2, self.blocks[0].date)
        usual_point = (
            self.table.usual_point
            and all(found.english for found in layout.meanings)
            and not re.match(r"\d\d?\.\d\d?\.", middle)
        )
        return decimal_mark(
            [self._column(p) for p in places], [columns[p] for p in others], usual_point
        )

    def _column(self, place: int) -> Column:
        column = self.table.columns[place]
        if self.options.unit == "percent" and not isinstance(column, np.ndarray):
            return pc.replace_substring_regex(column, r"[\s\pZ]*%$", "")
        return column

    def _parse(self, block: Block) -> tuple[Rows, list[str]]:
        table, days = self.table, self.days[block.date]
        values, unreadable = {}, {}
        for role, place in block.fields.items():
            values[role], unreadable[role] = parse_numbers(
                self._column(place), self.decimal, scaled=role == "volume"
            )
        closes = [role for role in (*CLOSES, "ask close") if role in values]
        priced = np.any([~np.isnan(values[role]) for role in closes], axis=0)
        notices = check_undated(self.layout, block, days, priced, self.rows[block.date])

        if not table.names and "open" in values:
            values = confirmed_bars(values, days)
        faults = ragged_rows(table, block, values) + [
            # Beside no close, the other cells may hold a remark, such as a dividend.
            Fault(
                unreadable[role] & (priced | (role in closes)), partial(self._no_number, role, at)
            )
            for role, at in block.fields.items()
            if role not in NOT_NEEDED and role != "sixth"
        ]
        values = at_the_middle(values)
        remarks = []
        if self._is_from_crsp(block):
            remarks.append(Fault(values["close"] < 0, lambda row: _MIDPOINT))
            for role in values.keys() & {*BAR}:  # and a zero marks no price at all
                values[role] = np.where(values[role] == 0, np.nan, np.abs(values[role]))
        if {*CLOSES} <= values.keys():
            lacking = priced & np.isnan(values["adjusted close"])
            remarks.append(Fault(lacking, lambda row: _UNADJUSTED))
            if table.blank_formulas:
                faults.append(Fault(lacking, lambda row: _UNCALCULATED))
        time, index = partial(self._time, block), self.indexes.get(block.date)
        return Rows(days, values, table.where, faults, remarks, time, index), notices

    def _is_from_crsp(self, block: Block) -> bool:
        if block.bare or self.options.unit or "close" not in block.fields:
            return False
        return plain(self.layout.names[block.fields["close"]]) in CRSP_RETURNS

    def _no_number(self, role: str, place: int, row: int) -> str:
        cell = self.table.cell(row, place)
        if self.options.unit and cell.endswith("%"):
            return f"{quoted(cell)} is a percentage. Pass unit='percent'."
        return (
            f"the {'value' if self.options.unit else role} {quoted(cell)} is not a number with "
            f"{self.decimal!r} as its decimal mark. Correct it, or empty the cell."
        )

    def _time(self, block: Block, row: int) -> str:
        written, place = self.table.cell(row, block.date), self.layout.time_column
        clock = re.search(r"\d+:\d\d[:\d]*|\b\d{6}$|^-?[\d.,]{5,}$", written)
        time = (clock[0] if clock else "") + ("" if place is None else self.table.cell(row, place))
        return time.strip("0:")
