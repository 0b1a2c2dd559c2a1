"""Labels and other markets' series, as they were known at each of this market's closes."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.alignment import align
from _regimes_base.clock import known
from _regimes_base.frames import dated

from ._tables import as_series


def labels_on(labels: Any, dates: pd.Index) -> pd.Series:
    """Each bar's regime. As wherever labels are taken, a date that they skip is an error."""
    labels = dated(labels, "regime labels")
    if not len(dates):
        return as_series(labels).iloc[:0].set_axis(dates)
    if isinstance(labels, pd.Categorical) and len(labels) == len(dates):
        return pd.Series(labels, index=dates)
    return as_series(align(labels, dates, "regime labels"))


def latest_known(values: pd.Series, dates: pd.Index, name: str, same_day: bool) -> np.ndarray:
    """Another market's latest value at each close; unless ``same_day``, from an earlier date."""
    if not (isinstance(dates, pd.DatetimeIndex) and isinstance(values.index, pd.DatetimeIndex)):
        raise ValueError(f"This market and {name} must both be indexed by dates.")
    found = known(values, dates, f"values of {name}", untimed="together" if same_day else "late")
    return found.announced().to_numpy(np.float64)


def named_markets(others: Any) -> dict[str, pd.Series]:
    """The ``others`` setting, each market without its missing values."""
    if others is None:
        return {}
    if not isinstance(others, Mapping | pd.DataFrame):
        raise ValueError('others must name each market, as in others={"NDX": returns}.')
    return {name: as_series(dated(series, name)).dropna() for name, series in others.items()}


def closing_in_time(same_day: bool | Collection[str], names: list[str]) -> set[str]:
    """The ``same_day`` setting: the markets that close no later than this one."""
    if isinstance(same_day, bool | np.bool_):
        return set(names) if same_day else set()
    chosen = {same_day} if isinstance(same_day, str) else set(same_day)
    if unknown := chosen.difference(names):
        raise ValueError(f"same_day names {sorted(unknown)}, but the other markets are {names}.")
    return chosen
