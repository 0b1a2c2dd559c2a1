"""Checks of the data that the regime models are fitted to."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.series import check_ascending, checked_returns, day_name

MAX_STATES = 20
MAX_SERIES = 30


def finite_table(data: Any, name: str) -> np.ndarray:
    """``data`` as floats with a row a day, checked to be in order and to have no gap."""
    try:
        table = pd.DataFrame(data)
        values = table.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers, with a row for each day.") from error
    if not values.size:
        raise ValueError(f"No {name} were given.")
    check_ascending(table.index, name)
    if not np.isfinite(values).all():
        row = table.index[np.isfinite(values).all(axis=1).argmin()]
        raise ValueError(f"{name} has a missing or infinite value at {day_name(row)}. Drop it.")
    return values


def returns_table(returns: ArrayLike) -> tuple[np.ndarray, pd.Index]:
    """Checked returns, oldest first and with a column a series, and their dates."""
    checked = checked_returns(returns, scale_free=True)
    if not checked.size:
        raise ValueError("No returns were given.")
    return checked.to_numpy().reshape(len(checked), -1), checked.index


def one_series(returns: ArrayLike, model: str) -> tuple[np.ndarray, pd.Index]:
    """The same for a model of one series."""
    table, index = returns_table(returns)
    if table.shape[1] > 1:
        raise ValueError(f"The {model} takes one series of returns; got {table.shape[1]} columns.")
    # A writable copy, or numba would compile its kernels again for a read-only one.
    return table.flatten(), index


def varies(returns: np.ndarray) -> bool:
    """Whether the returns differ by more than rounding."""
    low, high = returns.min(), returns.max()
    return bool(high - low > 1e-9 * max(-low, high))
