"""A digest of the user's own code in a detector or rule, alike in every process."""

import contextlib
import functools
import hashlib
import inspect
import types
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from .ledger._statements import ModelIdentity

_OUR_PACKAGES = ("regimes", "strategies", "classifiers")
_DEEPEST = 12
_LONGEST = 200  # a longer collection is data


def model_of(label: str, *parts: object) -> ModelIdentity:
    """The model made of ``parts``: of their code, and the values and code that it refers to."""
    reader = _Reader()
    text = "\n".join(reader.words(parts, 0))
    if not (reader.has_code or reader.has_data):
        return ModelIdentity(label)
    return ModelIdentity(
        label, hashlib.sha256(text.encode(errors="replace")).hexdigest(), reader.has_data
    )


class _Reader:
    def __init__(self) -> None:
        self.has_code = self.has_data = False
        self._seen: dict[int, object] = {}

    def words(self, thing: object, depth: int) -> Iterator[str]:
        if thing is None or isinstance(thing, str | bytes | int | float | np.generic):
            yield repr(thing)
        elif _is_data(thing):
            self.has_data = True
        elif depth < _DEEPEST and id(thing) not in self._seen:
            self._seen[id(thing)] = thing  # kept, so that its id is not used again
            yield type(thing).__name__
            for part in self._parts(thing):
                yield from self.words(part, depth + 1)

    def _parts(self, thing: object) -> list[object]:
        match thing:
            case types.ModuleType():
                return [thing.__name__]
            case types.CodeType():
                return [thing.co_code, thing.co_names, *thing.co_consts]
            case types.FunctionType() if not _is_ours(thing):
                self.has_code = True
                return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *_used_by(thing)]
            case types.MethodType():
                return [thing.__func__, thing.__self__]
            case functools.partial():
                return [thing.func, thing.args, thing.keywords]
            case Mapping():
                return [part for pair in thing.items() for part in pair]
            case list() | tuple():
                return list(thing)
            case set() | frozenset():
                return [*sorted(map(repr, thing))]
            case type() if not _is_ours(thing):
                return [thing.__name__, *(v for k, v in vars(thing).items() if _is_setting(k, v))]
            case type():
                return [thing.__name__]
        if callable(thing) and not _is_ours(thing):
            self.has_code = True
        fields = getattr(thing, "__dict__", {})
        settings = {name: value for name, value in fields.items() if _is_setting(name, value)}
        return [getattr(thing, "__name__", None), type(thing), settings]


def _is_data(thing: object) -> bool:
    if isinstance(thing, list | tuple | set | dict):
        return len(thing) > _LONGEST
    return isinstance(thing, pd.Series | pd.DataFrame | pd.Index | np.ndarray)


def _is_ours(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).partition(".")[0] in _OUR_PACKAGES


def _is_setting(name: str, value: object) -> bool:
    """By scikit-learn's convention, what was fitted ends with an underscore."""
    return inspect.isfunction(value) or not name.endswith("_")


def _used_by(function: types.FunctionType) -> list[object]:
    """What it closes over, and its globals. Another module's functions are only named."""
    used = [function.__globals__.get(name) for name in _names(function.__code__)]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not yet assigned
            used.append(cell.cell_contents)
    return [
        value.__qualname__
        if isinstance(value, type | types.FunctionType)
        and value.__module__ != function.__module__
        and not _is_local(value)
        else value
        for value in used
    ]


def _is_local(value: type | types.FunctionType) -> bool:
    return "<" in value.__qualname__


def _names(code: types.CodeType) -> list[str]:
    inner = [name for part in code.co_consts if inspect.iscode(part) for name in _names(part)]
    return [*code.co_names, *inner]
