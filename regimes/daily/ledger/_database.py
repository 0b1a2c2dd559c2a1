"""One transaction on a ledger's file, and rows in and out of it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import _schema as schema

_WAIT_SECONDS = 300  # a job keeps its turn while it sends alerts


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """The only writer's turn: all of it is kept, or none. An older format is migrated in it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _connected(path) as database:
        database.execute("BEGIN IMMEDIATE")
        _bring_up_to_date(database, path)
        yield database


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One view of the ledger. An older format is migrated in memory, and the file left alone."""
    if not path.exists():
        raise FileNotFoundError(f"There is no ledger at {path}.")
    with _connected(path) as database:
        database.execute("BEGIN")
        if _format(database, path) == schema.FORMAT_VERSION:
            yield database
            return
    with copy_of(path) as copy:
        yield copy


@contextmanager
def copy_of(path: Path) -> Iterator[sqlite3.Connection]:
    """The ledger in memory, where it may be changed freely; an empty one if there is no file."""
    with (
        _connected(path if path.exists() else Path(":memory:")) as database,
        closing(sqlite3.connect(":memory:", isolation_level=None)) as copy,
    ):
        database.backup(copy)
        _bring_up_to_date(copy, path)
        yield copy


def insert(database: sqlite3.Connection, table: str, **row: object) -> int:
    """Add a row, and return its id."""
    marks = ", ".join("?" * len(row))
    cursor = database.execute(
        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()]
    )
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def latest_state(database: sqlite3.Connection, name: str) -> Any:
    """What was last stored under ``name``, or None."""
    query = "SELECT state FROM states WHERE job = ? ORDER BY id DESC LIMIT 1"
    row = database.execute(query, (name,)).fetchone()
    return row and json.loads(row[0])


def store_state(database: sqlite3.Connection, name: str, as_of: str, state: object) -> None:
    """Store ``state`` as JSON, unless that is what ``name`` has already."""
    text = json.dumps(state, separators=(",", ":"))
    if latest_state(database, name) != json.loads(text):
        insert(database, "states", job=name, as_of=as_of, state=text)


def frame(database: sqlite3.Connection, query: str, *values: object) -> pd.DataFrame:
    """The rows that a query selects."""
    cursor = database.execute(query, values)
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def days_of(index: pd.DatetimeIndex) -> np.ndarray:
    """Dates as whole days, whose text is what the ledger stores."""
    return index.tz_localize(None).to_numpy().astype("datetime64[D]")


def places_in(days: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of ``wanted`` is in the ascending ``days``, or -1."""
    if not len(days):
        return np.full(len(wanted), -1)
    at = np.searchsorted(days, wanted).clip(max=len(days) - 1)
    return np.where(days[at] == wanted, at, -1)


def stamp(now: pd.Timestamp) -> str:
    """A moment as the ledger stores it."""
    return now.tz_convert("UTC").isoformat(timespec="seconds")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
        with closing(connection) as database, database:
            yield database
    except sqlite3.Error as error:
        raise OSError(f"Cannot use the ledger {path}: {error}. It was left as it was.") from error


def _format(database: sqlite3.Connection, path: Path) -> int:
    """The file's format, or 0 if it is empty."""
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if not application and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        return 0
    if application != schema.APPLICATION_ID:
        raise ValueError(f"{path} is another program's database. Name a new ledger file.")
    if version > schema.FORMAT_VERSION:
        raise ValueError(
            f"The ledger {path} has format {version}, and this release reads up to "
            f"{schema.FORMAT_VERSION}. Upgrade regimes."
        )
    return version


def _bring_up_to_date(database: sqlite3.Connection, path: Path) -> None:
    version = _format(database, path)
    if version == 0:
        schema.create(database)
    elif version < schema.FORMAT_VERSION:
        schema.migrate(database, version)
