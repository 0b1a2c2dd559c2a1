"""What a source is, a ticker, a file or a table, and what it is called."""

import difflib
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.frames import as_pandas
from _regimes_base.reading.errors import DataError
from _regimes_base.reading.names import meaning

from ._instruments import ALIASES
from ._market import Market

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series | Market
Sources: TypeAlias = Source | Iterable[Source] | Mapping[str, Source]

_TICKER = re.compile(r"\^?[A-Z0-9][A-Z0-9&=.-]{0,23}")
# Yahoo's exchange suffixes have one or two letters, but for these; longer ones are files'.
_FILE_SUFFIX = re.compile(r"\.(GZ|PQ|XZ|7Z|CS|SV|(?!(TWO|NYB|NYM|CME|CBT|CMX|SAU|REGA)$)\w{3,})$")


def named_sources(sources: Any) -> list[tuple[str | None, Source]]:
    """Each of one source, a list or a mapping, with the name that the caller gave it, if any."""
    sources = as_pandas(sources)
    if isinstance(sources, Mapping):
        return [(str(name), as_pandas(source)) for name, source in sources.items()]
    is_one = isinstance(sources, str | pd.DataFrame | pd.Series | io.IOBase)
    if is_one or not isinstance(sources, Iterable):
        return [(None, sources)]
    listed = list(sources)
    if listed and isinstance(listed[0], Real | np.ndarray):  # bare prices: one mistake, not many
        listed = [sources]
    # A source given twice would count twice among the tests that a study corrects for.
    return [(None, as_pandas(source)) for source in {_identity(s): s for s in listed}.values()]


def _identity(source: Source) -> object:
    if isinstance(source, str) and is_ticker(source):
        return ALIASES.get(source_name(source), source_name(source))
    return Path(source).absolute() if isinstance(source, str | os.PathLike) else id(source)


def is_ticker(text: str) -> bool:
    """Anything that could be a file's name is one, so that a typing error never reaches Yahoo."""
    ticker = text.strip().upper()
    shaped = _TICKER.fullmatch(ticker) and not _FILE_SUFFIX.search(ticker)
    return bool(shaped) and not Path(text).is_file()


def existing_file(source: str | os.PathLike[str]) -> Path:
    """The path that ``source`` names, or an error that suggests a file with a similar name."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises for an unknown ~user)
    if "\0" in str(path) or not str(source).strip():
        raise FileNotFoundError("no such file or ticker. Check the name.")
    if path.is_dir():
        raise IsADirectoryError("it is a folder. Pass the files in it.")
    if not path.exists():
        beside = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        near = difflib.get_close_matches(path.name, beside, 1, cutoff=0.8)
        advice = f"Did you mean {near[0]}?" if near else "Check the name and the folder."
        raise FileNotFoundError(f"no such file. {advice}")
    return path


def file_name(path: str | os.PathLike[str]) -> str:
    """The same text under any locale; an ASCII one leaves the bytes of "é" undecoded."""
    return os.fsencode(Path(path).name).decode(errors="replace")


def describe(source: Source) -> str:
    """What an error calls ``source``."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)[-200:] or "''"
    return f"The {type(source).__name__}"


def source_name(source: Source) -> str:
    """What a market is called after its source."""
    if isinstance(source, str) and is_ticker(source):
        return source.strip().upper()
    if isinstance(source, str | os.PathLike):
        return Path(re.sub(r"(?i)\.(gz|zip)$", "", file_name(source))).stem or "prices"
    own = source.name if isinstance(source, pd.Series) else None
    return own if own and isinstance(own, str) and meaning(own).role is None else "prices"


@contextmanager
def blaming(label: str) -> Iterator[None]:
    """Put ``label`` in front of the errors raised within."""
    label = " ".join(label.splitlines())
    try:
        yield
    except DataError as error:
        raise type(error)(f"{label}: {error}") from error.__cause__
    except OSError as error:
        reason = f"{error.strerror}. Check the file and its permissions." if error.errno else error
        raise type(error)(f"{label}: {reason}") from None
