"""The features of a question, as they were known at each close."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import classifiers
from _regimes_base.checks import unknown
from _regimes_base.reading.names import BARS

from ._question import Question

_SETS = ("direction", "volatility", "trend", "calendar", "regime")
_HALF_LIVES = (4, 16, 64)
_USUAL_CHANGE = 64  # the half-life of the size against which a series' change is measured
_WARM_UP = 21
_TURN_OF_MONTH = (27, 3)  # after the one day of a month, and up to the other of the next


def named_features(
    name: str,
    question: Question,
    bars: pd.DataFrame,
    returns: pd.Series,
    labels: Callable[[], pd.Series],
) -> pd.DataFrame:
    """A column of the bars with its change, or a built-in set. The first bar has none."""
    if name in bars.columns:
        return _of_series(bars[name], question.horizon)
    if name == "regime":
        return labels().iloc[1:].to_frame("regime")
    if name == "direction":
        return classifiers.direction_features(returns, question.lags)
    if name in ("volatility", "trend"):
        return classifiers.volatility_features(returns, _HALF_LIVES).filter(like=name)
    if name == "calendar":
        return _calendar(returns)
    require_features(question, list(bars.columns))
    return _of_series(bars[name.removesuffix("_change")], question.horizon).filter([name])


def require_features(question: Question, columns: list[str]) -> None:
    """Refuse a name that is no built-in set, none of ``columns`` and no change of one."""
    for name in (feature for feature in question.features if isinstance(feature, str)):
        if name not in (*_SETS, *columns) and name.removesuffix("_change") not in columns:
            choices = [*_SETS, *(column for column in columns if column not in BARS)]
            raise ValueError(
                f"{unknown('feature', name, choices)} A series must be declared first."
            )


def _calendar(returns: pd.Series) -> pd.DataFrame:
    if not isinstance(dates := returns.index, pd.DatetimeIndex):
        raise ValueError('The features "calendar" need prices that are indexed by dates.')
    return classifiers.direction_features(returns, 0, weekday=True).assign(
        month=pd.Categorical(dates.month, range(1, 13)),
        turn_of_month=(dates.day > _TURN_OF_MONTH[0]) | (dates.day <= _TURN_OF_MONTH[1]),
    )


def _of_series(values: pd.Series, horizon: int) -> pd.DataFrame:
    """Its level, and its change over the last ``horizon`` bars in units of its usual one."""
    if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        return values.iloc[1:].to_frame()
    values = values.astype(np.float64)
    squares = (values.diff() ** 2).ewm(halflife=_USUAL_CHANGE, min_periods=_WARM_UP).mean()
    change = values.diff(horizon) / np.sqrt(horizon * squares.mask(squares == 0, 1.0))
    return pd.DataFrame({values.name: values, f"{values.name}_change": change}).iloc[1:]
