"""What each column of a table holds, by its name and a sample of its cells."""

import re
from collections.abc import Callable
from functools import cached_property

import numpy as np

from .dates import is_counted_date, is_written_date
from .errors import NoPricesError, quoted
from .names import CLOSES, FIELDS, PERMANENT_IDS, RANGE, Meaning, meanings_of, plain
from .numbers import is_blank, is_number, sample
from .tables import Table, as_text

TICKER = re.compile(r"\^?[A-Z][A-Z0-9]{0,4}([.=-][A-Z]{1,3})?")

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.*|0{4,6}")
_DECIMAL = re.compile(r"-?[\d.,]+[.,]\d+%?")
_SMALL_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,5})(?:\.\d+)?)?\|)*")
_NO_TICKERS = ("VOL", "RET", "RETX", "CHG", "YEAR")


class Layout:
    """The meaning and kind of each column, and which hold the dates and the symbols."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.names = table.names or [""] * len(table.columns)
        self.meanings = meanings_of(self.names)
        self._kinds: dict[int, str] = {}
        for place in self._tickers_in_disguise():
            self.meanings[place] = Meaning()

    def kind(self, place: int) -> str:
        """What most cells of a column are: "date", "time", "number", "text" or "empty"."""
        if place not in self._kinds:
            self._kinds[place] = self._find_kind(place)
        return self._kinds[place]

    def with_role(self, role: str) -> list[int]:
        """The columns whose names give them ``role``, the plainest first."""
        places = [place for place, found in enumerate(self.meanings) if found.role == role]
        return sorted(places, key=lambda p: (bool(self.meanings[p].of), self.meanings[p].rank))

    def could_be_closes(self, place: int) -> bool:
        """An empty column under a ticker is a failed download, which must be reported."""
        kind = self.kind(place)
        return kind == "number" or (kind == "empty" and bool(TICKER.fullmatch(self.names[place])))

    @cached_property
    def numbers(self) -> list[int]:
        """The columns of figures: all but dates, symbols, text and the rows' own numbers."""
        return [
            place
            for place, name in enumerate(self.names)
            if place not in (self.date, *self.symbol_columns, self.time_column)
            and (place > self.date or not re.fullmatch(r"|Unnamed: 0|index", name))
            and self.could_be_closes(place)
        ]

    @cached_property
    def symbol_columns(self) -> list[int]:
        """The column that names each row's symbol, if any; before it, that of a permanent one."""
        if not self.table.names:
            return [0] if self.kind(0) == "text" else []
        places = [place for place in self.with_role("symbol") if self._holds_symbols(place)]
        permanent = [place for place in places if plain(self.names[place]) in PERMANENT_IDS]
        return permanent[:1] + places[:1] if permanent[:1] != places[:1] else places[:1]

    @cached_property
    def time_column(self) -> int | None:
        """The column with each row's time of day, if there is one."""
        named = [p for p in self.with_role("date") if plain(self.names[p]) == "time"]
        beside = [p for p in [self.date + 1] if p < len(self.names) and self.kind(p) == "time"]
        return next((place for place in named + beside if place != self.date), None)

    @cached_property
    def column_of_dates(self) -> int | None:
        """The best named column of dates, or else the least repetitive: an expiry repeats."""
        for place in self.with_role("date"):
            if self.kind(place) == "date":
                return place
        unnamed = [place for place in range(len(self.names)) if self.kind(place) == "date"]
        return max(unnamed, key=lambda place: len({*self._cells(place)}), default=None)

    @cached_property
    def date(self) -> int:
        """The column of dates, for a table that must have one."""
        if self.column_of_dates is not None:
            return self.column_of_dates
        named = self.with_role("date")
        if named and self.kind(named[0]) == "text":
            return named[0]  # so that the error can show a cell
        if named and (cells := self._cells(named[0])):
            raise NoPricesError(
                f"found no column of dates: {quoted(self.names[named[0]])} holds the likes of "
                f"{quoted(cells[0])}. Write dates as 2024-01-31."
            )
        raise NoPricesError(
            "found no column of dates. Add one named 'Date', or put the dates in the index."
        )

    def date_beside(self, place: int) -> int:
        """Tables pasted side by side each bring their own dates."""
        return max((p for p in self._date_columns if p < place), default=self.date)

    @cached_property
    def _date_columns(self) -> list[int]:
        dated = {place for place in range(len(self.names)) if self.kind(place) == "date"}
        return [p for p in dated if p == self.date or (p > self.date and p - 1 not in dated)]

    def _holds_symbols(self, place: int) -> bool:
        """A column named "Fund" or "Stock" may hold prices."""
        if self.kind(place) != "number":
            return self.kind(place) == "text"
        if _most(self._cells(place), _DECIMAL.fullmatch):
            return False
        # Symbols either stay the same from row to row, or share their dates.
        top = range(min(len(self.table.lines), 100))
        days, codes = ({self.table.cell(row, at) for row in top} for at in (self.date, place))
        return len(days) < len(top) or len(codes) <= 1 + len(top) // 20

    def _tickers_in_disguise(self) -> list[int]:
        """Among tickers, and with no plain close, LOW, PRC and BAS.DE are companies too."""
        shaped = [place for place, name in enumerate(self.names) if TICKER.fullmatch(name)]
        doubtful = [place for place in shaped if self.meanings[place].role]
        plain_close = any(
            not found.of and (name in ("CLOSE", "PRICE", "LAST") or not TICKER.fullmatch(name))
            for name, found in zip(self.names, self.meanings, strict=True)
            if found.role in CLOSES and "index" not in name.lower()
        )
        if plain_close or {*RANGE} <= {name.lower() for name in self.names}:
            return []
        if any(
            self.kind(p) == "text" or plain(self.names[p]) in PERMANENT_IDS
            for p in self.with_role("symbol")
        ):
            return []
        sure = (p for p in shaped if not self.meanings[p].role or "." in self.names[p])
        if not any(map(self.could_be_closes, sure)):
            return []
        return [p for p in doubtful if self.could_be_closes(p) and self.names[p] not in _NO_TICKERS]

    def _cells(self, place: int) -> list[str]:
        """A sample of the cells that hold something."""
        column = self.table.columns[place]
        if isinstance(column, np.ndarray):
            return [as_text(cell) for cell in sample(column[~np.isnan(column)]).tolist()]
        cells = [cell for cell in sample(column).to_pylist() if not is_blank(cell)]
        if len(cells) < 8:
            cells = [c for c in sample(column.unique()).to_pylist() if not is_blank(c)]
        return cells

    def _find_kind(self, place: int) -> str:
        column, role = self.table.columns[place], self.meanings[place].role
        if isinstance(column, np.ndarray) and column.dtype.kind == "M":
            return "date"
        could_count_days = role == "date" or self._leads_unnamed(place)
        if not could_count_days and self._holds_small_numbers(place):
            return "number"
        cells = self._cells(place)
        if not cells:
            return "empty"
        # A volume can look like 20240131, and yfinance writes "Price" above its dates.
        if _most(cells, is_written_date) and not (role in FIELDS and _most(cells, is_number)):
            return "date"
        counts_days = could_count_days and _most(cells, is_counted_date)
        plainly_named = role == "date" and (place == 0 or not self.meanings[place].of)
        if counts_days and (plainly_named or _runs_like_days(cells, len(column), place)):
            return "date"
        if _most(cells, _TIME_OF_DAY.fullmatch):
            return "time"
        # Words, such as "not listed", may fill most of a column of prices.
        some_prices = role is None and any(map(_DECIMAL.fullmatch, cells))
        return "number" if some_prices or _most(cells, is_number) else "text"

    def _leads_unnamed(self, place: int) -> bool:
        """Whether a column with no name comes first or, with no header, first after the words."""
        if self.table.names:
            return place == 0 and plain(self.names[0]) in ("", "index")
        return all(self.kind(before) == "text" for before in range(place))

    def _holds_small_numbers(self, place: int) -> bool:
        """The usual column of a wide table, which is quick to tell."""
        column = self.table.columns[place]
        if isinstance(column, np.ndarray):
            return bool((np.abs(column) < 1e6).any())
        last = column[-16:].to_pylist()
        return any(last) and bool(_SMALL_NUMBERS.fullmatch("|".join(last) + "|"))


def _most(cells: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _runs_like_days(cells: list[str], rows: int, place: int) -> bool:
    """Unnamed numbers are dates if they run one way, and do not merely count the rows."""
    counts = np.array([float(cell.replace(",", ".")) for cell in cells if is_counted_date(cell)])
    steps = np.diff(counts)
    counts_rows = place == 0 and np.ptp(counts) < rows
    return bool((steps >= 0).all() or (steps <= 0).all()) and not counts_rows
