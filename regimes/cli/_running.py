"""How a command runs: flags become settings, errors become one line and an exit status."""

from __future__ import annotations

import gc
import inspect
import logging
import sys
from collections.abc import Callable
from enum import IntEnum
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import typer

from _regimes_base.plain_text import on_one_line

from . import _flags as flags

if TYPE_CHECKING:
    from regimes.research._document import Document

_PACKAGES = ("regimes", "classifiers", "strategies")

logged: set[str] = set()  # what this command has written to standard error


class Status(IntEnum):
    """Exit statuses."""

    DONE = 0
    FAILED = 1
    BAD_USAGE = 2
    INCOMPLETE = 3  # done, but some data was stale or missing
    INTERRUPTED = 130

    @classmethod
    def of(cls, document: Document) -> Status:
        """That of a command that ended with these results."""
        stale = any(entry["stale"] for entry in document.inputs.values())
        return cls.INCOMPLETE if stale or document.failures else cls.DONE


class Command(NamedTuple):
    """A command, whose work is ``run`` in ``commands/_<name>.py``.

    ``run`` is given the settings, and by name each flag that is not a setting, such as ``json``.
    If it fails, the module's ``after_failure`` is given the message, the settings and those flags.
    """

    name: str
    help: str
    groups: tuple[flags.Group | Callable[[], flags.Group], ...]

    def add_to(self, app: typer.Typer, with_flags: bool) -> None:
        own = [group() if callable(group) else group for group in self.groups if with_flags]
        groups = (flags.GENERAL, *own)
        declared = {name: kind for group in groups for name, kind in group.items()}

        def parsed(**given: Any) -> None:
            raise typer.Exit(_run(self.name, given))

        parameters = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in declared.items()
        ]
        parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parsed.__annotations__ = declared
        app.command(self.name, help=self.help)(parsed)


def _run(command: str, given: dict[str, Any]) -> Status:
    verbose = given.pop("verbose")
    _log_to_stderr(verbose)
    usage_errors: tuple[type[Exception], ...] = ()
    module, settings, own = None, None, {}
    try:
        from regimes.research._method import SettingsError

        from ._settings_file import read_settings

        usage_errors = (SettingsError,)
        module = import_module(f"{__package__}.commands._{command}")
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        own = {name: given.pop(name) for name in list(inspect.signature(module.run).parameters)[1:]}
        settings = read_settings(given.pop("config"), **given)
        return module.run(settings, **own)
    except KeyboardInterrupt:
        print("regimes: interrupted", file=sys.stderr)
        return Status.INTERRUPTED
    except Exception as error:
        expected = isinstance(error, ValueError | OSError | ImportError | MemoryError)
        own_fault = _in_own_code(error)
        message = " ".join((own_fault or _one_line(error) or type(error).__name__).split())
        if after_failure := getattr(module, "after_failure", None):
            after_failure(message, settings, own)
        if not own_fault and not expected:
            raise
        if verbose:
            logging.getLogger("regimes").exception("Stopped by:")
        print(f"regimes: {on_one_line(message)}", file=sys.stderr)
        return Status.BAD_USAGE if isinstance(error, usage_errors) else Status.FAILED


class _PlainFormatter(logging.Formatter):
    """A message may quote a name from a file, which must not steer the terminal."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"regimes: {on_one_line(record.message)}"


def _is_new(record: logging.LogRecord) -> bool:
    """Many symbols, or many steps of one, can give the very same notice."""
    message = record.getMessage()
    is_new = message not in logged
    logged.add(message)
    return is_new


def _in_own_code(error: Exception) -> str | None:
    own_code = sys.modules.get(f"{__package__}._own_code")  # absent if our own imports failed
    return own_code.blamed(error) if own_code else None


def _one_line(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Ask for fewer paths, bars or symbols, or raise the memory limit."
    if isinstance(error, FileExistsError):
        return f"{error.filename} is a file, where a folder is needed. Name another folder."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _log_to_stderr(verbose: bool) -> None:
    # Other libraries' warnings, such as on a page that Yahoo sent, would pass for ours.
    others = logging.WARNING if verbose else logging.ERROR
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    handler.addFilter(_is_new)
    logged.clear()
    logging.basicConfig(handlers=[handler], level=others, force=True)
    for name in _PACKAGES:
        logging.getLogger(name).setLevel(logging.INFO if verbose else logging.WARNING)
