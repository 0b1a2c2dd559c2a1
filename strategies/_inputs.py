"""Put masks and labels on the dates of the closes."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from _regimes_base.alignment import Day as Day
from _regimes_base.alignment import align
from _regimes_base.alignment import first_row as first_row
from _regimes_base.clock import clock_of, known

BPS = 1e4  # basis points in one

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Prices: TypeAlias = pd.Series | pd.DataFrame
Positions: TypeAlias = pd.Series | pd.DataFrame | np.ndarray | float | Callable[..., Any] | Mapping


def simple_returns(close: pd.Series) -> Floats:
    """``close[t+1] / close[t] - 1`` for each day t but the last."""
    values = close.to_numpy()
    return values[1:] / values[:-1] - 1


def mask_on(dates: pd.Index, where: ArrayLike | None) -> Mask:
    """``where`` as a boolean array on ``dates``: all true for None, false where it is missing."""
    if where is None:
        return np.ones(len(dates), dtype=bool)
    aligned = align(where, dates, "`where` values")
    if aligned.ndim != 1 or pd.api.types.infer_dtype(aligned) != "boolean":
        raise ValueError('where must be a Series of True and False, such as labels == "high".')
    if aligned.dtype != bool:
        aligned = aligned.astype("boolean").fillna(False)
    return aligned.to_numpy(dtype=bool)


def labels_on(prices: pd.Series | pd.DataFrame, labels: ArrayLike) -> pd.Categorical:
    """The regime known at each close of checked ``prices``; days without one have the code -1."""
    clocks = {clock_of(prices), clock_of(labels)}
    if len(clocks - {None}) == 2:  # they are another market's
        aligned = known(labels, prices, "labels").announced()
    else:
        aligned = align(labels, prices.index, "labels")
    if aligned.ndim != 1:
        raise ValueError("labels must be one Series of regimes, such as detect(prices).labels.")
    return pd.Categorical(aligned)
