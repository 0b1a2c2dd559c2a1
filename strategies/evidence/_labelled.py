"""Returns on their own calendar, each with the regime that was known before it was earned."""

from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.alignment import align
from _regimes_base.checks import known_name
from _regimes_base.frames import dated, dated_like
from _regimes_base.series import checked_returns, is_slower_than_daily

_UNITS = {"fraction": 1.0, "percent": 100.0}


class Labelled(Protocol):
    """Such as a detection."""

    @property
    def labels(self) -> pd.Series: ...


Labels: TypeAlias = pd.Series | ArrayLike | Labelled


def as_fractions(returns: ArrayLike, unit: str) -> pd.Series | pd.DataFrame:
    """A Series or table of returns in ``unit``, checked; some may be missing."""
    per_one = _UNITS[known_name("unit", unit, _UNITS)]
    if per_one != 1:
        returns = checked_returns(returns, scale_free=True, missing=True) / per_one
    return checked_returns(returns, missing=True)


def regimes_before(returns: ArrayLike, dates: pd.Index, given: Labels) -> pd.Categorical:
    """For each of the ``dates`` of ``returns``, the label at the close from which it was earned."""
    labels = dated(dated_like(returns, getattr(given, "labels", given)), "labels")
    if not isinstance(labels, pd.Series):
        labels = align(labels, dates, "labels")
    if labels.ndim != 1:
        raise ValueError("labels must be one Series of regimes, such as a detection's labels.")
    regimes = pd.Categorical(labels)
    codes = before_and_on(pd.Series(regimes.codes, labels.index), dates, "labels")[:-1]
    if not (codes >= 0).any():
        raise ValueError(
            "No return has a regime: the labels cover other dates. Pass both for one period."
        )
    return pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), dtype=regimes.dtype)


def before_and_on(values: pd.Series, dates: pd.Index, what: str) -> np.ndarray:
    """``values`` at the close before the first of ``dates``, if known, and then at each of them."""
    on_dates = align(values, dates, what, "outside").to_numpy(dtype=np.float64)
    if isinstance(dates, pd.DatetimeIndex) and not is_slower_than_daily(dates):
        eve = dates[:1] - pd.Timedelta(days=1)
    elif pd.api.types.is_integer_dtype(dates):
        eve = dates[:1] - 1
    else:
        return np.append(np.nan, on_dates)
    return np.append(align(values, eve, what, "outside").to_numpy(dtype=np.float64), on_dates)
