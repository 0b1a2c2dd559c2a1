"""Where downloaded prices, trading calendars and the like are kept, and in what form."""

import json
import logging
import os
from pathlib import Path
from typing import Any

import pyarrow as pa

from _regimes_base.writing import replacing

FORMAT_VERSION = 1
_KEY = b"regimes"

logger = logging.getLogger("regimes.data")


def cache_dir() -> Path:
    """The folder named by ``REGIMES_CACHE_DIR``, else the platform's cache folder."""
    if chosen := os.environ.get("REGIMES_CACHE_DIR"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("regimes", appauthor=False)


def write_cached(path: Path, table: pa.Table, facts: dict[str, Any]) -> None:
    """Replace ``path``, whole or not at all, with ``table`` and some facts about it."""
    from pyarrow import parquet

    described = {_KEY: json.dumps({"version": FORMAT_VERSION, **facts})}
    with replacing(path) as draft:
        parquet.write_table(
            table.replace_schema_metadata(described), draft, write_page_checksum=True
        )


def read_cached(path: Path, columns: list[str]) -> tuple[pa.Table, dict[str, Any]] | None:
    """What `write_cached` stored, or None if it is absent, damaged or of another version."""
    from pyarrow import parquet

    try:
        content = pa.BufferReader(path.read_bytes())
        table = parquet.ParquetFile(content, page_checksum_verification=True).read()
        facts = json.loads(table.schema.metadata[_KEY])
        if facts["version"] == FORMAT_VERSION and table.column_names == columns and len(table):
            return table, facts
    except FileNotFoundError:
        pass
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        logger.info("Ignoring the damaged cache file %s (%r)", path, error)
    return None
