"""The tables in a file, whose format is told by its first bytes and not by its name."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from _regimes_base.reading.errors import DataError
from _regimes_base.reading.tables import Cells, Row, Table, check_size, table_from_pandas

from ._delimited import cells_from_text, table_from_text
from ._workbooks import Workbook

MAX_BYTES = 500_000_000
_CHUNK_BYTES = 1 << 22
_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
_WORKBOOKS = (_ZIP, b"\xd0\xcf\x11\xe0")
_FAILURES = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    KeyError,
    TypeError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
)


def tables_in(path: Path, encoding: str | None) -> dict[str, Callable[[], Table]]:
    """A way to make each table of dated rows: by sheet for a workbook, else the only one."""
    content = _unpacked(path)
    if content.startswith(_WORKBOOKS):
        with _if_sound():
            workbook = Workbook(content)
        return {name: partial(workbook.table, name) for name in workbook.sheets}
    if content.startswith(_PARQUET):
        return {"": lambda: table_from_pandas(_parquet(content))}
    return {"": partial(table_from_text, content, encoding)}


def cells_in(path: Path, encoding: str | None, merit: Callable[[list[Row]], int]) -> list[Cells]:
    """Every row of a small file as text, by sheet. Text is split in the way of most ``merit``."""
    content = _unpacked(path)
    if content.startswith(_WORKBOOKS):
        with _if_sound():
            workbook = Workbook(content)
        return [Cells.of(workbook.rows(name)) for name in workbook.sheets]
    if content.startswith(_PARQUET):
        return [Cells.of_frame(_parquet(content))]
    return [cells_from_text(content, encoding, merit)]


def _unpacked(path: Path) -> bytes:
    _check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        content = _read_within_limit(file)
    with _if_sound():
        if content.startswith(b"\x1f\x8b"):
            return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
        return _unzipped_or_workbook(content) if content.startswith(_ZIP) else content


@contextmanager
def _if_sound() -> Iterator[None]:
    """Call a file damaged if the library that opens it fails."""
    try:
        yield
    except DataError:
        raise
    except _FAILURES as error:
        reason = " ".join(str(error).split())[:80]
        raise DataError(
            f"it is damaged or locked by a password ({reason}). Export it again."
        ) from error


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"it holds more than the limit of {MAX_BYTES // 10**6} MB. Split it.")


def _read_within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        content.write(chunk)
        _check_bytes(content.tell())
    return content.getvalue()


def _unzipped_or_workbook(content: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_bytes(sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
    if len(names) == 1:
        return archive.read(names[0])
    if not {"[Content_Types].xml", "mimetype"} & {*names}:
        raise DataError(f"it is an archive of {len(names)} files. Unpack it, and pass those.")
    return content


def _parquet(content: bytes) -> pd.DataFrame:
    from pyarrow import parquet

    with _if_sound():
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        return file.read().to_pandas(date_as_object=False)
