"""A results document as strict JSON and CSV files."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.csv_text import csv_parts
from _regimes_base.writing import check_outputs, write_together
from regimes.research._document import Document, Row
from regimes.research.sections._all import TABLES

SCHEMA = 1

STUDY_FILES = (*(f"{name}.csv" for name in TABLES), "results.json", "report.html")


def save_study(
    document: Document, page: Callable[[], str], folder: Path, inputs: Iterable[Path]
) -> None:
    """Write the page, ``results.json`` and each table as CSV. The page may still be drawing."""
    files = _csv_files(document, "{}.csv")
    check_outputs((folder / name for name in files), inputs)
    texts = {"results.json": json_text(document), "report.html": page()}
    write_together({folder / name: text for name, text in (files | texts).items()})


def backtest_files(tables: Iterable[str]) -> list[str]:
    """The names that `save_backtest` writes for these tables."""
    return ["backtest.json", *(f"backtest_{name}.csv" for name in tables)]


def save_backtest(document: Document, folder: Path) -> None:
    """Write each table as CSV, and all but the daily one in ``backtest.json``."""
    files = _csv_files(document, "backtest_{}.csv")
    hashes = {name: _digest(parts) for name, parts in files.items()}
    content = {name: part for name, part in _content(document).items() if name != "daily"}
    texts = {"backtest.json": to_json({**content, "files": hashes})}
    outdated = [path for path in _last_backtests_files(folder) if path.name not in files]
    write_together({folder / name: text for name, text in (files | texts).items()})
    for path in outdated:  # an earlier rule's table would pass for this one's
        path.unlink(missing_ok=True)


def _digest(parts: Iterable[bytes]) -> str:
    digest = sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _last_backtests_files(folder: Path) -> list[Path]:
    """Those that still hold exactly what we wrote."""
    try:
        hashes = dict(json.loads((folder / "backtest.json").read_bytes())["files"])
        return [
            path
            for path in folder.glob("backtest_*.csv")
            if path.name in hashes and _file_digest(path) == hashes[path.name]
        ]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, sha256).hexdigest()


def _csv_files(document: Document, pattern: str) -> dict[str, list[bytes]]:
    inputs = document.provenance["inputs"]
    return {pattern.format(name): csv(table, inputs) for name, table in document.tables.items()}


def with_staleness(table: pd.DataFrame, inputs: Iterable[Row]) -> pd.DataFrame:
    """``table`` and, if any data is stale, a column that says how old: a file travels alone."""
    ages = {entry["symbol"]: " ".join(entry["notices"]) for entry in inputs if entry["stale"]}
    if not ages:
        return table
    if "symbol" not in table:
        return table.assign(stale_data=" ".join(f"{name}: {age}" for name, age in ages.items()))
    return table.assign(stale_data=table["symbol"].map(ages))


def csv(table: pd.DataFrame, inputs: Iterable[Row]) -> list[bytes]:
    """``table`` as CSV, with each list or mapping in a cell written out as text."""
    table = with_staleness(table, inputs)

    def flat(cell: Any) -> Any:
        if isinstance(cell, dict):
            return "; ".join(f"{name}: {value}" for name, value in cell.items())
        return " ".join(cell) if isinstance(cell, list) else cell

    nested = [name for name in table if table[name].dtype == object]
    return csv_parts(table.assign(**{name: table[name].map(flat) for name in nested}))


def json_text(document: Document) -> str:
    """The text of ``results.json``."""
    return to_json(_content(document))


def _content(document: Document) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "conclusion": document.conclusion,
        "settings": document.settings,
        "provenance": document.provenance,
        "failures": document.failures,
        **document.tables,
    }


def to_json(document: Mapping[str, Any]) -> str:
    """Strict JSON: a table is a list of rows, and what is unknown or infinite is null."""
    return json.dumps(_plain(document), indent=1, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    match value:
        case float():
            return float(value) if math.isfinite(value) else None
        case str() | int() | None:
            return value
        case np.generic():
            return _plain(value.item())
        case pd.DataFrame():
            names, columns = [*map(str, value)], (_cells(column) for _, column in value.items())
            return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        case pd.Series():
            return f"the series {value.name or 'given'}"
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case pd.Timestamp():
            return f"{value:%Y-%m-%d}"
    return None if pd.isna(value) is True else str(value)


def _cells(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M" and not column.hasnans:
        return np.datetime_as_string(column.to_numpy(), "D").tolist()  # far quicker than one by one
    return [_plain(cell) for cell in column.tolist()]
