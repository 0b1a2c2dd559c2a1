"""A table as CSV text, in which users' text stays text."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .threads import chunks, map_threads
from .writing import encoded

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = re.compile('[,"\r\n]')
_ROWS_A_TASK = 100_000


def csv_text(table: pd.DataFrame) -> str:
    """``table`` without its index as CSV, in which a spreadsheet runs no cell as a formula.

    It is what ``to_csv`` writes, which takes ten times as long on a universe's daily results.
    """
    return b"".join(csv_parts(table)).decode()


def csv_parts(table: pd.DataFrame) -> list[bytes]:
    """`csv_text` as UTF-8 in pieces, so that a large file is in memory only once."""
    columns = [
        column.to_numpy() if column.dtype == np.float64 else _cells(column)
        for _, column in table.items()
    ]
    lines = map_threads(partial(_lines, columns), chunks(len(table), _ROWS_A_TASK))
    return [encoded(",".join(map(_cell, table.columns)) + "\n"), *lines]


def _lines(columns: list[np.ndarray | pa.Array], rows: slice) -> bytes:
    cells = (
        _numbers(each[rows]) if isinstance(each, np.ndarray) else each[rows].dictionary_decode()
        for each in columns
    )
    lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
    return text.as_buffer().to_pybytes() + b"\n"


def _numbers(values: np.ndarray) -> pa.Array:
    """As `repr` writes them. Arrow has the same digits, but no ".0" and other exponents."""
    text, size = pa.array(values, from_pandas=True).cast(pa.string()), np.abs(values)
    if (whole := values == np.trunc(values)).any():
        text = pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text)
    if (far := (size >= 1e10) | ((size > 0) & (size < 1e-4))).any():
        text = pc.replace_with_mask(text, far, pa.array(map(repr, values[far].tolist())))
    return text


def _cells(column: pd.Series) -> pa.Array:
    """Each distinct value is written once. Among mixed objects, 1 would pass for True."""
    if column.dtype == object:
        codes, values = np.where(column.isna(), -1, np.arange(len(column))), column
    else:
        codes, values = pd.factorize(column)
    if column.dtype.kind == "M":
        values = values.astype(str)  # without a time, if none has one
    texts = pa.array([encoded(_cell(each)) for each in values.tolist()], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)


def _cell(value: object) -> str:
    text = (
        f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else str(value)
    )
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
