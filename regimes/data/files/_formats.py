"""The tables in a file, whose format is told by its first bytes and not by its name."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa

from regimes.data._errors import DataError

from ._delimited import table_from_text
from ._tables import Table, check_size, table_from_pandas
from ._workbooks import sheets_in

MAX_BYTES = 500_000_000
_CHUNK_BYTES = 1 << 22


def tables_in(path: Path, encoding: str | None) -> dict[str, Callable[[], Table]]:
    """A way to make each table in the file: by sheet for a workbook, else the only one."""
    _check_bytes(path.stat().st_size)
    with path.open("rb") as file:
        content = _read_within_limit(file)
    try:
        if content.startswith(b"\x1f\x8b"):
            content = _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
        elif content.startswith(b"PK\x03\x04"):
            content = _unzipped_or_workbook(content)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return sheets_in(content)
    except DataError:
        raise
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise _damaged(error) from error
    if content.startswith(b"PAR1"):
        return {"": partial(_parquet, content)}
    return {"": partial(table_from_text, content, encoding)}


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"it holds more than the limit of {MAX_BYTES // 10**6} MB. Split it.")


def _read_within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        content.write(chunk)
        _check_bytes(content.tell())
    return content.getvalue()


def _damaged(error: BaseException) -> DataError:
    reason = " ".join(str(error).split())[:80]
    return DataError(f"it is damaged or locked by a password ({reason}). Export it again.")


def _unzipped_or_workbook(content: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_bytes(sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
    if len(names) == 1:
        return archive.read(names[0])
    if not {"[Content_Types].xml", "mimetype"} & {*names}:
        raise DataError(f"it is an archive of {len(names)} files. Unpack it, and pass those.")
    return content


def _parquet(content: bytes) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False)
    except DataError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise _damaged(error) from error
    return table_from_pandas(frame)
