"""Write files whole or not at all, and never over an input."""

import os
import shutil
import stat
import uuid
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path to write to; it takes the place of ``path`` only if the block succeeds."""
    with _drafts([Path(path)]) as (draft,), _blaming(Path(path)):
        yield draft


def write_together(texts: Mapping[Path, str | Iterable[bytes]]) -> None:
    """Write each text as UTF-8, or its pieces. No file is replaced until all are on disk."""
    with _drafts(list(texts)) as drafts:
        for draft, (path, text) in zip(drafts, texts.items(), strict=True):
            with _blaming(path), draft.open("wb") as file:
                file.writelines([encoded(text)] if isinstance(text, str) else text)


def encoded(text: str) -> bytes:
    """``text`` as UTF-8. A file name that is not Unicode can reach it as a lone surrogate."""
    return text.encode("utf-8", errors="replace")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace an input."""
    taken = {_identity(path): f"the input {path}" for path in inputs}
    for path in outputs:
        _check_writable(path)
        if (file := _identity(path)) in taken:
            raise ValueError(f"Writing {path} would replace {taken[file]}. Write somewhere else.")
        taken[file] = f"the output {path}"


def _identity(path: Path) -> Hashable:
    """The same for every name of one file: links, and other cases on a disk that ignores case."""
    try:
        found = path.stat()
    except OSError:
        return os.path.realpath(path)
    return found.st_dev, found.st_ino


def _check_writable(path: Path) -> None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # also raises for a loop of links
            raise OSError(f"{path} is a folder or a device. Name a file to write.")
    except (FileNotFoundError, NotADirectoryError):
        pass
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir():
        raise OSError(f"{folder} is a file, where a folder is needed. Name another folder.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(f"The folder {folder} is read-only. Name another folder.")


@contextmanager
def _drafts(paths: list[Path]) -> Iterator[list[Path]]:
    check_outputs(paths)
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    targets = [path.resolve() for path in paths]  # a link stays a link
    drafts = [target.with_name(f".{uuid.uuid4().hex}.tmp") for target in targets]
    try:
        yield drafts
        for draft, target, path in zip(drafts, targets, paths, strict=True):
            with _blaming(path), draft.open("rb+") as written:
                os.fsync(written.fileno())
            with suppress(OSError):  # there is no old file, or this disk keeps no permissions
                shutil.copymode(target, draft)
        _replace_all(drafts, targets, paths)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
            draft.with_suffix(".old").unlink(missing_ok=True)


def _replace_all(drafts: list[Path], targets: list[Path], paths: list[Path]) -> None:
    """If one file cannot be replaced, as when a spreadsheet holds it, put the others back."""
    with ExitStack() as undo:
        for draft, target, path in zip(drafts, targets, paths, strict=True):
            old = draft.with_suffix(".old")
            with _blaming(path):
                if len(targets) > 1 and target.exists():
                    _keep_copy(target, old)
                draft.replace(target)
            undo.callback(partial(old.replace, target) if old.exists() else target.unlink)
        undo.pop_all()


def _keep_copy(file: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(file)
    except OSError:  # not every disk has hard links
        shutil.copy2(file, copy)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the user's file in an error, and not our hidden draft of it."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
