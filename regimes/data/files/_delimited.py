"""The table in a CSV file or any other delimited text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from _regimes_base.reading.errors import DataError, listing
from _regimes_base.reading.names import meaning
from _regimes_base.reading.numbers import matches
from _regimes_base.reading.tables import PADDING, Cells, Row, Table, check_size, trimmed

from ._headers import ENOUGH_ROWS, MAX_TITLE_ROWS, Header, Top, find_header, read_top

# In order of preference: the library's own order goes by the look of prose, which a table lacks.
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_PREFERENCE = {name: place for place, name in enumerate(_ENCODINGS)}
NAME_ENCODING = (
    "name its encoding with encoding= (--encoding), such as cp1250, cp1251, gbk or cp932, or save "
    "it as UTF-8."
)
# In order of trust. Runs of spaces are patterns, and are turned into tabs.
_SEPARATORS = ("\t", ";", "|", ",", "[ \t]{2,}|\t", "[ \t]+")
_TOP_BYTES = 4_000_000
_BLOCK_BYTES = 1 << 23


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, bool]:
    """Text as UTF-8 with plain line ends, and whether a code page had to be assumed for it."""
    readings = from_bytes(content, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1)
    decoded = min(readings, key=lambda found: _PREFERENCE.get(found.encoding, 0), default=None)
    if decoded is None:
        what = f"text in {encoding}" if encoding else "UTF-8 text, a workbook or Parquet"
        raise DataError(f"it is not {what}. If it is text, {NAME_ENCODING}")
    if decoded.encoding != "utf_8" or decoded.bom:
        content = str(decoded).encode(errors="replace")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, not encoding and decoded.encoding == "cp1252"


@contextmanager
def doubting_encoding(assumed: bool) -> Iterator[None]:
    """Add to the errors raised within that the text may be garbled, if its encoding was assumed."""
    try:
        yield
    except DataError as error:
        if not assumed:
            raise
        raise type(error)(
            f"{error} It was read as Windows-1252; if that is wrong, {NAME_ENCODING}"
        ) from error


def table_from_text(content: bytes, encoding: str | None) -> Table:
    """Find the separator and header of a text, and split the rest into columns."""
    content, assumed = _as_utf8(content, encoding)
    with _splitting(content, assumed):
        table = _split(content)
    unknown = [name for name in table.names if not name.isascii() and not meaning(name).role]
    doubt = f"It was read as Windows-1252. If {listing(unknown, 2)} is garbled, {NAME_ENCODING}"
    return replace(table, in_code_page=assumed, notices=[doubt] if assumed and unknown else [])


def cells_from_text(
    content: bytes, encoding: str | None, merit: Callable[[list[Row]], int]
) -> Cells:
    """Every row of a small text, split by the first separator whose rows have most ``merit``."""
    if len(content) > _TOP_BYTES:
        raise DataError(f"it holds more than the limit of {_TOP_BYTES // 10**6} MB.")
    content, assumed = _as_utf8(content, encoding)
    trials = []
    with _splitting(content, assumed):
        for separator in _SEPARATORS:
            ends: list[int] = []
            rows = list(_rows(_regular(content, separator), _delimiter(separator), ends))
            trials.append(Cells(rows, [end + 1 for end in [0, *ends]], separator != ";", assumed))
    cells = max(trials, key=lambda cells: merit(cells.rows))
    if content.count(b'"') % 2:
        for row, line in zip(cells.rows, cells.lines, strict=False):
            if any("\n" in cell for cell in row):
                raise _open_quote(line)
    return cells


@contextmanager
def _splitting(content: bytes, assumed_encoding: bool) -> Iterator[None]:
    """Refuse what is not delimited text, at once or when it fails to split."""
    if re.match(
        rb'(?i)(\s|\xef\xbb\xbf)*(<!doctype|<html|<\?xml|<table|\[?\s*\{\s*")', content[:200]
    ):
        raise DataError(
            "it is a web page, XML or JSON, not a table. Download it as CSV or, if a "
            "spreadsheet opens it, save it as xlsx or CSV."
        )
    try:
        with doubting_encoding(assumed_encoding):
            yield
    except (csv.Error, pa.ArrowInvalid) as error:
        reason = str(error).partition("\n")[0][:80]
        raise DataError(f"it cannot be split into cells ({reason}). Save it as CSV.") from error


def _split(content: bytes) -> Table:
    top_lines = content[:_TOP_BYTES].split(b"\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    separator, top, line_ends = _find_separator(b"\n".join(top_lines))
    header = find_header(top)
    names = _aligned_names(header, top)
    skipped = line_ends[header.body - 1] if header.body else 0
    # The text is large, so the body is a place in it and not a copy.
    content, start = _regular(content, separator), 0
    for _ in range(skipped):
        start = content.index(b"\n", start) + 1
    width = max(len(names), header.width)
    line_count = content.count(b"\n", start) + (not content.endswith(b"\n"))
    check_size(line_count, width)

    body = pa.py_buffer(content).slice(start)
    columns, odd_rows = _read_columns(body, _delimiter(separator), header.width)
    count = len(columns[0]) + len(odd_rows)
    lines = np.arange(count) + skipped + 1
    columns += [pa.repeat("", len(columns[0]))] * (width - header.width)
    if odd_rows:
        columns = _with_odd_rows(columns, odd_rows)
    if count < line_count:
        _refuse_open_quote(columns, odd_rows, lines, _delimiter(separator))
    if any(content.find(mark.encode()[0], start) >= 0 for mark in {*PADDING} - {"\n", separator}):
        for place, column in enumerate(columns):
            columns[place] = trimmed(column)
    return Table(
        names=names + [""] * (width - len(names)) if names else [],
        around=header.around,
        columns=columns,
        lines=lines,
        unit="line",
        usual_point=separator != ";" and not re.search(rb'"[\d.]+"', content[start : start + 1000]),
        surplus=_surplus(columns, odd_rows, header.width, len(names) or width),
    )


def _find_separator(beginning: bytes) -> tuple[str, Top, list[int]]:
    """The separator that gives the most rows of data, those rows, and the line each ends on."""
    trials = []
    for separator in _SEPARATORS:
        if separator == "," or len(separator) > 1 or separator.encode() in beginning:
            line_ends: list[int] = []
            top = read_top(_rows(_regular(beginning, separator), _delimiter(separator), line_ends))
            trials.append((separator, top, line_ends))
            if len(top.dated) == ENOUGH_ROWS:
                break
    return max(trials, key=lambda trial: len(trial[1].dated))


def _delimiter(separator: str) -> str:
    return separator if len(separator) == 1 else "\t"


def _regular(text: bytes, separator: str) -> bytes:
    """``text`` with one character between cells, and none between that and an opening quote."""
    mark = separator.encode()
    if len(mark) > 1:
        lines = b"\n".join(line.strip(b" \t") for line in text.split(b"\n"))
        return re.sub(b'("[^"\n]*")|%b' % mark, lambda found: found[1] or b"\t", lines)
    if b'"' in text and b' "' in text:
        return re.sub(b'(?m)(^|%b) +"(?=[^\n%b])' % (re.escape(mark), mark), rb'\1"', text)
    return text


def _rows(text: bytes, delimiter: str, line_ends: list[int]) -> Iterator[Row]:
    lines = (line.decode(errors="replace") for line in io.BytesIO(text))
    reader = csv.reader(lines, delimiter=delimiter)
    for row in reader:
        check_size(1, len(row))
        line_ends.append(reader.line_num)
        yield [cell.strip(PADDING) for cell in row]


def _aligned_names(header: Header, top: Top) -> Row:
    """R and pandas' printed tables leave out the name of the first column."""
    names = header.names
    lacks_date = not any(meaning(name).role == "date" for name in names)
    data = (top.rows[n] for n in top.dated if len(top.rows[n]) == header.width)
    one_short = len(names) == header.width - 1 and any(row[-1] for row in data)
    numbered = all(top.rows[n][0].isdigit() and place == 1 for n, place in top.dated.items())
    # Only a name that no date could have shows that the names have slipped.
    slipped = names and (numbered if not lacks_date else meaning(names[0]).role is not None)
    return ["", *names] if one_short and slipped else names


def _read_columns(
    body: pa.Buffer, delimiter: str, width: int
) -> tuple[list[pa.Array], dict[int, Row]]:
    """The rows of the usual width as columns, and the other rows by their place."""
    odd_texts: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd_texts[row.number - 1] = row.text
        return "skip"

    names = [str(place) for place in range(width)]
    columns = arrow_csv.read_csv(
        body,
        # Arrow numbers the rows only on one thread.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ).columns
    for place, chunks in enumerate(columns):  # in place, so that the table is never held twice
        columns[place] = chunks.combine_chunks()
    odd_rows = {
        row: next(csv.reader(io.StringIO(text), delimiter=delimiter), [])
        for row, text in odd_texts.items()
    }
    return columns, odd_rows


def _with_odd_rows(columns: list[pa.Array], odd_rows: dict[int, Row]) -> list[pa.Array]:
    is_odd = np.zeros(len(columns[0]) + len(odd_rows), bool)
    is_odd[list(odd_rows)] = True
    order = np.where(is_odd, len(columns[0]) + is_odd.cumsum(), (~is_odd).cumsum()) - 1
    merged = []
    for place, column in enumerate(columns):
        extra = [cells[place] if place < len(cells) else "" for cells in odd_rows.values()]
        merged.append(pa.concat_arrays([column, pa.array(extra, pa.string())]).take(order))
    return merged


def _refuse_open_quote(
    columns: list[pa.Array], odd_rows: dict[int, Row], lines: np.ndarray, delimiter: str
) -> None:
    """A quote that is never closed takes the following rows into its cell."""
    row_inside = rf"\n.*\d\"? *{re.escape(delimiter)}[ \"$]*\d"
    swallowed = np.any([matches(column, row_inside) for column in columns], axis=0)
    for row, cells in odd_rows.items():
        swallowed[row] |= any("\n" in cell for cell in cells[len(columns) :])
    if swallowed.any():
        raise _open_quote(lines[swallowed.argmax()])


def _open_quote(line: int) -> DataError:
    return DataError(f'line {line}: a quote (") opens and is not closed. Remove it.')


def _surplus(
    columns: list[pa.Array], odd_rows: dict[int, Row], usual: int, named: int
) -> np.ndarray | None:
    """By how many cells each row is short, or 1 if it has a number beyond the last name."""
    if usual == named and not odd_rows:
        return None
    surplus = np.full(len(columns[0]), min(usual - named, 0))
    for row, cells in odd_rows.items():
        beyond = any(re.match(r"\s*\d", cell) for cell in cells[named:])
        surplus[row] = 1 if beyond else min(len(cells) - named, 0)
    for column in columns[named:]:
        surplus[matches(column, r"^\d")] = 1
    return surplus
