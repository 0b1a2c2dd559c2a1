"""Which rows of a table are whose, and which are not rows of prices at all."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from _regimes_base.reading.errors import DataError, quoted
from _regimes_base.reading.layout import Layout
from _regimes_base.reading.names import meaning
from _regimes_base.reading.numbers import Column, is_blank, matches
from _regimes_base.reading.tables import Table, as_text
from _regimes_base.wording import counted
from regimes.data._bars import Fault

from ._blocks import Block

_DATE_BEGINS = r"^\d+[-/.]\d|^\d{5}|^\S+ \d\d?,? \d{4}|^\d\d?[-. ]+\S+[- ]\d"
_FOOTER = re.compile(r"[#*©]? ?[^\W\d]{2}\D*\d{0,3}\D*$")  # such as "Average", but no date


def rows_by_symbol(layout: Layout, days: np.ndarray) -> dict[str, np.ndarray]:
    """The dated rows of each symbol; the key is empty if no column names any."""
    table, rows = layout.table, np.flatnonzero(~np.isnat(days))
    if not layout.symbol_columns or not len(rows):
        return {"": rows}
    (codes, symbols), *tickers = (_symbols(table.columns[p], rows) for p in layout.symbol_columns)
    for ticker_codes, names in tickers:
        # A security goes by its ticker only if it has had no other, and no other has had that one.
        pairs = pd.DataFrame({"code": codes, "ticker": ticker_codes}).drop_duplicates()
        pairs = pairs[np.array(names, bool)[pairs["ticker"]]]
        shared = pairs["code"].duplicated(keep=False) | pairs["ticker"].duplicated(keep=False)
        for code, ticker in pairs[~shared].to_numpy():
            symbols[code] = symbols[code] and names[ticker]
    if len({*symbols} - {""}) <= 1:
        return {max(symbols): rows}
    if "" in symbols:
        row = rows[(codes == symbols.index("")).argmax()]
        raise DataError(f"{table.where(row)} has no symbol. Fill it in, or delete the row.")
    grouped = rows[np.argsort(codes, kind="stable")]
    return dict(zip(symbols, np.split(grouped, np.bincount(codes).cumsum()[:-1]), strict=True))


def _symbols(column: Column, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A code for each row, and each code's symbol in its commonest spelling."""
    encoded = pa.array(column).take(rows).dictionary_encode()
    written = [as_text(symbol) for symbol in encoded.dictionary.to_pylist()]
    keys = [unicodedata.normalize("NFKC", symbol).upper().rstrip(".") for symbol in written]
    spellings = encoded.indices.to_numpy()
    merged, distinct = pd.factorize(np.array(keys, object))
    symbols = [""] * len(distinct)
    for at in np.argsort(-np.bincount(spellings), kind="stable")[::-1]:
        symbols[merged[at]] = written[at]  # the commonest comes last, and stays
    return merged[spellings], symbols


def check_undated(
    layout: Layout, block: Block, days: np.ndarray, priced: np.ndarray, symbols: Collection[str]
) -> list[str]:
    """A row with no date may be empty, a remark or a footer, but never a price."""
    table, undated = layout.table, np.isnat(days)
    rows = np.flatnonzero(undated)
    if not len(rows):
        return []
    written = table.columns[block.date]
    suspect = priced[rows]
    # A line with another separator is all in its first cell.
    for column in [written] if layout.kind(0) == "date" else [written, table.columns[0]]:
        if not isinstance(column, np.ndarray):
            suspect |= matches(column.take(rows), _DATE_BEGINS)
    if table.names and not isinstance(written, np.ndarray):
        again = matches(written.take(rows), f"(?i)^{re.escape(table.names[block.date])}$")
        _check_repeated_headers(table, block, rows[again])

    last_dated = np.flatnonzero(~undated).max(initial=-1)
    for row in rows[suspect].tolist():
        cell = table.cell(row, block.date)
        label = cell or table.cell(row, 0)
        label = "" if label in symbols else label
        if not (0 <= last_dated < row and _FOOTER.match(label) and not is_blank(label)):
            problem = f"{quoted(cell)} is not a date" if cell else "a price has no date"
            raise DataError(
                f"{table.where(row)}: {problem}. Write it as 2024-01-31, or delete the row."
            )
    if not suspect.any():
        return []
    first = table.where(rows[suspect][0])
    return [f"Took {counted(int(suspect.sum()), 'undated row')} from {first} on for a footer."]


def _check_repeated_headers(table: Table, block: Block, rows: np.ndarray) -> None:
    """Files joined end to end must have their columns in one order."""
    for row in rows.tolist():
        for place in block.fields.values():
            name, first_name = table.cell(row, place), table.names[place]
            same = meaning(name)[:2] == meaning(first_name)[:2] and meaning(name).role
            if name and name != first_name and not same:
                raise DataError(
                    f"{table.where(row)} starts a second table, with {quoted(name)} under "
                    f"{quoted(first_name)}. Give each table a file of its own."
                )


def ragged_rows(table: Table, block: Block, values: dict[str, np.ndarray]) -> list[Fault]:
    """Rows whose cells may have slipped, unless their high and low vouch for their close."""
    surplus = table.surplus
    if surplus is None:
        return []
    low, close, high = (values.get(role, np.nan) for role in ("low", "close", "high"))
    has_numbers = ~np.isnan(list(values.values())).all(axis=0)
    doubtful = has_numbers & np.logical_not((low <= close) & (close <= high))
    if "volume" in values:
        values["volume"] = np.where(surplus > 0, np.nan, values["volume"])
    short = len(table.columns) + surplus <= max(block.fields.values())
    too_few = "it has too few cells, so the close is in doubt. Complete the line, or delete it."
    too_many = (
        "it has more cells than the header or the other lines. If its numbers hold the "
        "separator, as 1,234.5 does, put them in quotes."
    )
    return [
        Fault(doubtful & short, lambda row: too_few),
        Fault(doubtful & (surplus > 0), lambda row: too_many),
    ]
