"""A user's features and target, read and checked for look-ahead."""

import logging
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.alignment import by_row
from _regimes_base.causality import Causality, LookAheadError, Search
from _regimes_base.clock import known
from _regimes_base.frames import dated
from _regimes_base.plain_text import function_name
from _regimes_base.series import day_name

from ._question import OwnFunction

_CUTS = 20
_MOST_FEATURES = 200

logger = logging.getLogger("regimes.forecasts")


class CheckedValues(NamedTuple):
    """What a user's function gave, on the dates of the bars."""

    values: pd.Series | pd.DataFrame
    causality: Causality


def own_features(function: OwnFunction, bars: pd.DataFrame) -> CheckedValues:
    """A table of them, refused if a bar's depend on later ones."""
    name = function_name(function)
    table = _table(function(bars.copy()), bars.index, name)
    if table.shape[1] > _MOST_FEATURES:
        raise ValueError(f"{name} gives {table.shape[1]} features; the limit is {_MOST_FEATURES}.")
    codes: dict[object, float] = {}

    def numbered(given: Any, dates: pd.Index) -> np.ndarray:
        found = _table(given, dates, name).reindex(columns=table.columns)
        for column in table.columns.difference(table.select_dtypes(["number", "bool"]).columns):
            places, values = pd.factorize(found[column])
            numbers = [codes.setdefault(value, len(codes) + 1.0) for value in values]
            found[column] = np.array([*numbers, np.nan])[places]
        return found.astype(np.float64).fillna(0.0).to_numpy()

    search = _searched(Search(function, bars, numbered), f"The feature '{name}'")
    if search.peek:
        raise LookAheadError(
            f"The feature '{name}' looks ahead: its value for "
            f"{day_name(bars.index[search.peek.row])} {search.peek.cause}. Use nothing after each "
            "day's close."
        )
    return CheckedValues(table, "unchecked" if search.obstacle else "checked")


def own_outcomes(function: OwnFunction, bars: pd.DataFrame, horizon: int) -> CheckedValues:
    """1, 0 or NaN for each bar, refused if it is not settled ``horizon`` bars later."""
    name = function_name(function)

    def when_settled(given: Any, dates: pd.Index) -> np.ndarray:
        return _events(given, dates, name).shift(horizon).fillna(-1.0).to_numpy()

    outcomes = _events(function(bars.copy()), bars.index, name)
    outcomes.iloc[-horizon:] = np.nan  # a comparison with a missing price would say "no"
    search = _searched(Search(function, bars, when_settled), f"The target '{name}'")
    if search.peek:
        raise LookAheadError(
            f"The target '{name}' looks further ahead than its horizon of {horizon}: its outcome "
            f"for {day_name(bars.index[search.peek.row - horizon])} {search.peek.cause}. Set "
            "horizon to the bars that it takes to be known."
        )
    return CheckedValues(outcomes, "unchecked" if search.obstacle else "checked")


def _searched(search: Search, subject: str) -> Search:
    search.sample(_CUTS)
    if search.obstacle and not search.peek:
        logger.warning("%s %s", subject, search.obstacle)
    return search


def _table(given: Any, dates: pd.Index, name: str) -> pd.DataFrame:
    what = f"values of {name}"
    given = dated(pd.DataFrame(given) if isinstance(given, dict) else given, what)
    if not isinstance(given, pd.Series | pd.DataFrame):
        given = by_row(given, dates, what)
    elif given.index.is_unique and given.index.isin(dates).all():
        given = given.reindex(dates)  # a day that it drops is a day without a value
    else:
        given = known(given, dates, what).values
    table = given.to_frame(name) if isinstance(given, pd.Series) else given.rename(columns=str)
    if not table.columns.is_unique:
        raise ValueError(f"{name} gives two columns of one name. Name each differently.")
    numbers = table.select_dtypes("number").astype(np.float64)
    return table.assign(**numbers.where(np.isfinite(numbers)))


def _events(given: Any, dates: pd.Index, name: str) -> pd.Series:
    """Of two categories, as ``classifiers.next_drawdown`` gives them, the second is the event."""
    table = _table(given, dates, name)
    values = table.iloc[:, 0] if table.shape[1] == 1 else None
    if values is not None and isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes
        values = codes.where(codes >= 0) if len(values.cat.categories) == 2 else None
    if values is None or not values.dropna().isin([0, 1, False, True]).all():
        raise ValueError(
            f"The target '{name}' must give one Series of True and False, as in "
            "close.shift(-5) > 1.02 * close."
        )
    return values.astype(np.float64)
