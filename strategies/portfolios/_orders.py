"""Whatever a user passes as weights becomes orders on the dates of the prices."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.alignment import how_to_match
from _regimes_base.checks import known_name, unknown
from _regimes_base.frames import as_pandas, dated
from _regimes_base.series import day_name, require_order
from strategies._inputs import Floats, Mask
from strategies.engine._many_symbols import WeightOrders
from strategies.engine._pricing import read_only

from ._panel import Panel

CALENDARS = {"daily": "D", "weekly": "W", "monthly": "M", "quarterly": "Q", "yearly": "Y"}

GivenWeights: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, Any] | np.ndarray

_MOST_WEIGHT = 20.0


def weight_table(weights: Any, panel: Panel) -> pd.DataFrame:
    """``weights`` as floats, with a column for each symbol and their own dates."""
    table = _as_table(as_pandas(weights), panel)
    if not table.columns.equals(panel.symbols):
        if not table.columns.is_unique:
            twice = table.columns[table.columns.duplicated()][0]
            raise ValueError(f"The weights have {twice} twice. Keep one column for each symbol.")
        for symbol in table.columns.difference(panel.symbols, sort=False):
            raise ValueError(f"In the weights: {unknown('symbol', symbol, panel.symbols[:20])}")
        table = table.reindex(columns=panel.symbols)
    require_order(table.index, "the weights")
    try:
        return table.astype(np.float64) if set(table.dtypes) != {np.dtype(float)} else table
    except (TypeError, ValueError) as error:
        raise ValueError(f"Weights must be numbers, such as 0.6 for 60% ({error}).") from None


def closes_of(table: pd.DataFrame, dates: pd.Index) -> NDArray[np.intp]:
    """For each row of weights, the first close that is not before it; ``len(dates)`` if none."""
    own = table.index
    if own.equals(dates):
        return np.arange(len(dates))
    if isinstance(own, pd.PeriodIndex) and isinstance(dates, pd.DatetimeIndex):
        own = own.end_time.normalize()  # what is made of a period is known when it ends
    if isinstance(own, pd.DatetimeIndex) and isinstance(dates, pd.DatetimeIndex):
        return np.searchsorted(dates.tz_localize(None).to_numpy(), own.tz_localize(None).to_numpy())
    if own.dtype.kind != dates.dtype.kind:
        raise ValueError(f"The weights share no date with the prices. {how_to_match(own, dates)}")
    return np.asarray(dates.searchsorted(own))


def orders_of(
    table: pd.DataFrame, panel: Panel, first: int, rebalance: str | None, band: float
) -> WeightOrders:
    """The orders of an account that opens at row ``first``."""
    dates, days = panel.dates, closes_of(table, panel.dates)
    weights, given = table.to_numpy(), days < len(dates)
    if weights.size and not -_MOST_WEIGHT <= weights.min() <= weights.max() <= _MOST_WEIGHT:
        given &= ~np.isnan(weights).all(axis=1)
        weights = _with_gaps(weights, given, days, panel)
    if not given.any():
        raise ValueError(
            f"The weights have no row on or before the last close, {day_name(dates[-1])}."
        )
    rows = np.full(len(dates), -1)
    np.maximum.at(rows, days[given], np.flatnonzero(given))
    standing = np.maximum.accumulate(rows)[first:]
    if rebalance is not None:
        due = _period_starts(dates[first:], known_name("rebalance", rebalance, CALENDARS))
    else:
        due = (rows[first:] >= 0) | (band > 0)
    due[np.argmax(standing >= 0)] = True
    return WeightOrders(read_only(weights), np.where(due, standing, -1), band)


def standing_weights(weights: GivenWeights, panel: Panel) -> tuple[Floats, int]:
    """The latest of ``weights`` at each close, and the row of the first, which also fills those
    before it."""
    table, rows, _ = orders_of(weight_table(weights, panel), panel, 0, "daily", 0.0)
    first = int((rows >= 0).argmax())
    return table[np.where(rows >= 0, rows, rows[first])], first


def _as_table(weights: Any, panel: Panel) -> pd.DataFrame:
    if isinstance(weights, Mapping):
        constant = all(np.isscalar(each) for each in weights.values())
        weights = pd.Series(weights) if constant else pd.DataFrame(weights)
    if isinstance(weights, pd.Series):
        if len(panel.symbols) == 1 and not weights.index.isin(panel.symbols).any():
            return dated(weights, "weights").to_frame(panel.symbols[0])
        if isinstance(weights.index, pd.DatetimeIndex):
            raise ValueError("The weights need a column for each symbol, and these have one.")
        return weights.to_frame(panel.dates[0]).T
    if isinstance(weights, pd.DataFrame):
        return pd.DataFrame(dated(weights, "weights"))
    array = np.array(weights)
    if array.shape == (len(panel.symbols),):
        return pd.DataFrame(array[None], panel.dates[:1], panel.symbols)
    if array.shape != panel.close.shape:
        raise ValueError(
            f"Weights without names need the shape {panel.close.shape}, oldest first, or one for "
            f"each symbol; got {array.shape}. Pass a table with dates and symbols."
        )
    return pd.DataFrame(array, panel.dates, panel.symbols)


def _with_gaps(weights: Floats, given: Mask, days: NDArray[np.intp], panel: Panel) -> Floats:
    """A missing weight is zero before a symbol's first, and as before where it has no price."""
    missing = np.isnan(weights)
    shut = np.zeros_like(missing)
    if panel.priced is not None:
        shut = ~panel.priced[np.minimum(days, len(panel.dates) - 1)]
    unclear = missing & ~shut & np.logical_or.accumulate(~missing, axis=0)
    for faulty, remedy in (
        (np.abs(weights) > _MOST_WEIGHT, "Weights are shares of equity: 0.6 is 60%."),
        (unclear, "Use .fillna(0) to hold none of it on such dates, or .ffill() to hold on."),
    ):
        if (faulty := faulty & given[:, None]).any():
            row, column = np.argwhere(faulty)[0]
            raise ValueError(
                f"The weight of {panel.symbols[column]} on {day_name(panel.dates[days[row]])} is "
                f"{weights[row, column]:g}. {remedy}"
            )
    return pd.DataFrame(weights).ffill().fillna(0.0).to_numpy()


def _period_starts(dates: pd.Index, calendar: str) -> Mask:
    """The first close of each period: unlike the last, it is known when it comes."""
    if calendar == "daily":
        return np.ones(len(dates), dtype=bool)
    if not isinstance(dates, pd.DatetimeIndex):
        raise ValueError(f"To rebalance {calendar}, the prices need dates as their index.")
    periods = dates.tz_localize(None).to_period(CALENDARS[calendar]).asi8
    return np.append(True, periods[1:] != periods[:-1])
