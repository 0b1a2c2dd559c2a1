"""Where a job remembers its orders and news: in its ledger, or else in the cache."""

from __future__ import annotations

import atexit
import hashlib
import logging
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from _regimes_base.cache import cache_dir

from .ledger._database import writing

logger = logging.getLogger("regimes.daily")

_MOVES_KEPT = 100  # of each market: enough to know it by, and to notice a correction
_FORGETTING = (
    "DROP TRIGGER IF EXISTS keep_states_from_delete",
    "DROP TRIGGER IF EXISTS keep_moves_from_delete",
    "DELETE FROM states WHERE id NOT IN (SELECT max(id) FROM states GROUP BY job)",
    f"""DELETE FROM moves WHERE id IN (SELECT moves.id FROM markets CROSS JOIN moves
        ON market = markets.id AND moves.id < (SELECT id FROM moves WHERE market = markets.id
            ORDER BY id DESC LIMIT 1 OFFSET {_MOVES_KEPT}))""",
)


class JobMemory(NamedTuple):
    """A file in a ledger's format. One that is no ledger keeps no forecasts, and forgets the past.

    ``settings_file`` tells a job from others that share the file. Unless it ``names_the_symbols``,
    it may serve several.
    """

    path: Path
    is_ledger: bool
    settings_file: str | None = None
    names_the_symbols: bool = False

    @classmethod
    def of(
        cls,
        ledger: Path | None,
        settings_file: Path | None,
        sources: Sequence[str],
        *,
        names_the_symbols: bool,
    ) -> JobMemory:
        """With no ``ledger``, the jobs of one folder share a file in the cache."""
        path = ledger or _in_the_cache([settings_file] if settings_file else sources)
        if settings_file is None:
            return cls(path, ledger is not None)
        file, folder = settings_file.resolve(), path.resolve().parent
        # A ledger may be moved together with its settings, as by a checkout.
        is_near = ledger is not None and file.anchor == folder.anchor
        name = os.path.relpath(file, folder) if is_near else str(file)
        return cls(path, ledger is not None, name, names_the_symbols)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        with writing(self.path) as database:
            yield database
            for statement in () if self.is_ledger else _FORGETTING:
                database.execute(statement)


def _in_the_cache(files: Sequence[str | Path]) -> Path:
    """That of the folder of any of these files, or of the current one for tickers."""
    folders = [
        Path(each).resolve().parent if Path(each).is_file() else Path.cwd() for each in files
    ]
    digests = (hashlib.sha256(os.fsencode(each)) for each in dict.fromkeys(folders or [Path.cwd()]))
    folder = _writable(cache_dir() / "jobs")
    paths = [folder / f"{digest.hexdigest()[:16]}.db" for digest in digests]
    return next(filter(Path.exists, paths), paths[0])


def _writable(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        logger.warning(
            "Tonight's orders will not be remembered, as the cache cannot be written (%s). "
            "Name a ledger with --ledger.",
            error.strerror,
        )
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
