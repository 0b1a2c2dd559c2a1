"""Whether a user's function was written for the bars or for the closes, told without running it."""

import dis
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.series import closes, price_table
from strategies._inputs import Prices

_BAR_COLUMNS = {"open", "high", "low", "volume"}
_TABLE_WORDS = {"close", "columns", "axis"}
_ARITHMETIC = {
    "builtins",
    "math",
    "numpy",
    "pandas",
}  # what these are given, they keep the shape of


def argument_for(function: Callable[[Any], Any], prices: Prices) -> Prices:
    """The table of bars or the Series of closes, whichever ``function`` was written for.

    The annotation or the name of its argument says which. Failing that, one that names a column
    gets the table, one that only does arithmetic gets the closes, and others get what was passed.
    """
    bars, is_table = price_table(prices), np.ndim(prices) == 2
    wants_table = _declares_table(function)
    if wants_table is None:
        mentioned = list(_mentioned(function, set()))
        words = {each for each in mentioned if isinstance(each, str)}
        if is_table:
            names_column = not words.isdisjoint([*_TABLE_WORDS, *_BAR_COLUMNS, *bars.columns])
            wants_table = names_column or any(map(_may_read_bars, mentioned))
        else:
            wants_table = "close" in words
    return bars if wants_table else closes(prices)


def of_the_closes(answer: Any, given: Prices) -> Any:
    """``answer``, or its part for the closes if the function ran on the volume and all."""
    if (
        given.ndim == 2
        and isinstance(answer, pd.DataFrame)
        and answer.columns.equals(given.columns)
    ):
        return answer["close"]
    if given.ndim == 2 and isinstance(answer, np.ndarray) and answer.shape == given.shape:
        return answer[:, given.columns.get_loc("close")]
    return answer


@contextmanager
def naming_missing_columns(prices: Prices) -> Iterator[None]:
    """Say that the market lacks a column, where a function asks for one in vain."""
    try:
        yield
    except KeyError as error:
        if str(error).strip("'") not in _BAR_COLUMNS - set(price_table(prices).columns):
            raise
        raise ValueError(f"The rule needs whole bars, and this market has no {error}.") from error


def _declares_table(function: Callable[[Any], Any]) -> bool | None:
    try:
        argument = next(iter(inspect.signature(function).parameters.values()))
    except (StopIteration, TypeError, ValueError):  # compiled functions may have no signature
        return None
    table, series = (kind in str(argument.annotation) for kind in ("DataFrame", "Series"))
    if table != series:
        return table
    return {"bars": True, "close": False, "closes": False}.get(argument.name)


def _mentioned(function: Any, seen: set[FunctionType]) -> Iterator[object]:
    """The words and objects in a function's code, and in that of its helpers in the same file."""
    yield from getattr(function, "keywords", {}).values()  # those of a partial function
    function = inspect.unwrap(getattr(function, "func", function))
    if not isinstance(function, FunctionType):
        yield function
        function = getattr(function, "__func__", type(function).__call__)
    if not isinstance(function, FunctionType):
        return
    seen.add(function)
    outside = inspect.getclosurevars(function).nonlocals
    words = list(_words(function.__code__))
    yield from words
    steps = dis.get_instructions(function)
    yield from (ModuleType(step.argval) for step in steps if step.opname == "IMPORT_NAME")
    named = [function.__globals__[word] for word in words if word in function.__globals__]
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for each in (*named, *outside.values(), *defaults):
        if not (isinstance(each, FunctionType) and each.__globals__ is function.__globals__):
            yield each
        elif each not in seen:
            yield from _mentioned(each, seen)


def _words(part: object) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, CodeType):
        yield from _words((part.co_names, part.co_consts))
    elif isinstance(part, tuple | frozenset):
        for each in part:
            yield from _words(each)


def _may_read_bars(thing: object) -> bool:
    """Whether it is code, or an object with code, of which nothing is known."""
    home = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return (home or type(thing).__module__).partition(".")[0] not in _ARITHMETIC
