"""Tell whether a user's function draws on data that is not in its argument.

The check for look-ahead cuts and alters only the argument, so it proves nothing of such a function.
"""

import contextlib
import dis
import functools
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

_CALENDAR_CYCLE = pd.Timedelta(days=28 * 365 + 7)  # then dates fall on the same weekdays again
_FIRST_YEAR, _LAST_YEAR = 1901, 2099  # between which every fourth year is a leap year
_READERS = ("read_", "scan_", "load", "genfromtxt", "download")
_SHORTEST_HISTORY = 50


def years_later(dates: pd.Index) -> pd.Index | None:
    """The same days of the year and of the week in other years, if ``dates`` are dates.

    A function of prices and the calendar answers as before on them. One that looks anything up by
    its date does not.
    """
    if not isinstance(dates, pd.DatetimeIndex) or not len(dates) or dates[0].year < _FIRST_YEAR:
        return None
    if dates[-1].year + 28 > _LAST_YEAR:
        return None
    moved = dates.tz_localize(None) + _CALENDAR_CYCLE
    return moved.tz_localize(dates.tz, np.ones(len(dates), dtype=bool), "shift_forward")


def reaches_outside(function: Any, n_bars: int) -> bool:
    """Whether ``function``, or a helper in its file, reads files or holds a history."""
    shortest = max(n_bars // 2, _SHORTEST_HISTORY)
    waiting, seen = [function], set()
    home = getattr(getattr(function, "func", function), "__module__", None)
    while waiting:
        thing = waiting.pop()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, pd.Series | pd.DataFrame | np.ndarray):
            if thing.ndim and len(thing) >= shortest:
                return True
        elif isinstance(thing, functools.partial):
            waiting += [thing.func, *thing.args, *thing.keywords.values()]
        elif inspect.ismethod(thing):
            waiting += [thing.__func__, thing.__self__]
        elif getattr(thing, "__module__", None) != home or isinstance(thing, type):
            continue
        elif isinstance(thing := inspect.unwrap(thing), FunctionType):
            if any(_reads_files(code) for code in _codes(thing.__code__)):
                return True
            waiting += _referred_to(thing)
        else:  # an object of the user's own class
            waiting += [*getattr(thing, "__dict__", {}).values(), *vars(type(thing)).values()]
    return False


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _globals_of(code: CodeType) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}


def _reads_files(code: CodeType) -> bool:
    return "open" in _globals_of(code) or any(name.startswith(_READERS) for name in code.co_names)


def _referred_to(function: FunctionType) -> list[Any]:
    names = set().union(*map(_globals_of, _codes(function.__code__)))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    found += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # a name that has no value yet
            found.append(cell.cell_contents)
    return found
