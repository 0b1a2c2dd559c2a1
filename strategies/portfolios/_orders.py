"""Whatever a user passes as weights becomes orders on the dates of the prices."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.alignment import how_to_match
from _regimes_base.checks import known_name, number, unknown
from _regimes_base.frames import as_pandas, dated, has_dates
from _regimes_base.series import day_name, require_order
from strategies._inputs import Floats, Mask
from strategies.engine._many_symbols import WeightOrders
from strategies.engine._pricing import read_only

from ._panel import Panel

CALENDARS = ("daily", "weekly", "monthly", "quarterly", "yearly", "never")

GivenWeights: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, Any] | np.ndarray

_MOST_WEIGHT = 20.0  # of one symbol, or of all together
_IN_PERCENT = "Weights are fractions of the equity: 0.6 is 60%."
_MONTHS = ("%Y-%m", "%Y%m", "%Y/%m", "%YM%m", "%m/%Y", "%m-%Y", "%b %Y", "%b-%Y", "%B %Y")


class Rebalancing(NamedTuple):
    """When the latest weights are ordered. Without a ``calendar``, each row is on its own date."""

    calendar: str | None
    band: float

    @classmethod
    def of(cls, rebalance: str | None, band: float, is_fixed: bool = False) -> Self:
        """Fixed weights are restored at every close, unless something else is asked for."""
        band = number("band (0.05 is five points)", band, 0.0, 1.0)
        if rebalance is None:
            return cls("daily" if is_fixed or band else None, band)
        calendar = known_name("rebalance", rebalance, CALENDARS)
        if calendar == "never" and band:
            raise ValueError('A band rebalances, and rebalance="never" does not. Drop one of them.')
        return cls(calendar, band)

    def due(self, dates: pd.Index) -> Mask:
        """The first close of each period: unlike the last, it is known when it comes."""
        if self.calendar in ("daily", "never", None):
            return np.full(len(dates), self.calendar == "daily")
        if not isinstance(dates, pd.DatetimeIndex):
            raise ValueError(f"To rebalance {self.calendar}, the prices need dates as their index.")
        periods = dates.tz_localize(None).to_period(self.calendar[0].upper()).asi8
        return np.append(True, periods[1:] != periods[:-1])

    def words(self, orders: WeightOrders) -> str:
        """What it makes of those ``orders``, such as "rebalanced monthly"."""
        ordered = orders.rows[np.argmax(orders.rows >= 0) :] >= 0
        if self.calendar == "never" or (self.calendar is None and ordered.sum() == 1):
            return "bought once"
        if self.band:
            looking = "" if self.calendar == "daily" else f", checked {self.calendar}"
            return f"rebalanced when a weight is {100 * self.band:g} points off{looking}"
        if ordered.all():
            return "rebalanced at every close"
        return f"rebalanced {self.calendar or 'on the dates of its weights'}"


def fixed_weights(weights: Any, panel: Panel) -> pd.Series | None:
    """``weights`` by symbol, if they are one number for each and have no dates."""
    weights = as_pandas(weights)
    if isinstance(weights, Mapping):
        return pd.Series(weights) if all(map(np.isscalar, weights.values())) else None
    if isinstance(weights, pd.Series):
        labels = _with_dates(weights).index
        is_named = labels.inferred_type == "string" or labels.isin(panel.symbols).all()
        return weights if is_named else None
    if isinstance(weights, pd.DataFrame) or np.shape(weights) != (len(panel.symbols),):
        return None
    return pd.Series(np.asarray(weights), panel.symbols)


def weight_table(weights: Any, panel: Panel) -> pd.DataFrame:
    """``weights`` as floats, with a column for each symbol and their own dates."""
    table = _as_table(as_pandas(weights), panel)
    if not len(table.columns):
        raise ValueError(
            f"The weights name no symbol. Give at least one, such as {{{panel.symbols[0]!r}: 1}}."
        )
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
    table: pd.DataFrame, panel: Panel, first: int, rebalancing: Rebalancing
) -> WeightOrders:
    """The orders of an account that opens at row ``first``."""
    dates, days = panel.dates, closes_of(table, panel.dates)
    weights, given = table.to_numpy(), days < len(dates)
    largest = max(-weights.min(initial=0.0), weights.max(initial=0.0))
    if not largest <= _MOST_WEIGHT:
        given &= ~np.isnan(weights).all(axis=1)
        weights = _with_gaps(weights, given, days, panel)
    if not given.any():
        raise ValueError(
            f"The weights have no row on or before the last close, {day_name(dates[-1])}."
        )
    if not largest * weights.shape[1] <= _MOST_WEIGHT:
        _refuse_percentages(np.abs(weights).sum(axis=1) * given, days, dates)
    rows = np.full(len(dates), -1)
    np.maximum.at(rows, days[given], np.flatnonzero(given))
    standing = np.maximum.accumulate(rows)[first:]
    due = rebalancing.due(dates[first:]) if rebalancing.calendar else rows[first:] >= 0
    due[opening := np.argmax(standing >= 0)] = True
    if rebalancing.calendar == "never":
        standing = standing.clip(max=standing[opening])
        if panel.priced is not None:  # a symbol that lists later is bought when it does
            listings = panel.priced.argmax(axis=0)[weights[standing[opening]] != 0] - first
            due[listings[listings > 0]] = True
    return WeightOrders(read_only(weights), np.where(due, standing, -1), rebalancing.band)


def _refuse_percentages(exposure: Floats, days: NDArray[np.intp], dates: pd.Index) -> None:
    if exposure[row := exposure.argmax()] > _MOST_WEIGHT:
        raise ValueError(
            f"The weights of {day_name(dates[days[row]])} add up to {exposure[row]:g} times the "
            f"equity. {_IN_PERCENT}"
        )


def standing_weights(weights: GivenWeights, panel: Panel) -> tuple[Floats, int]:
    """The latest of ``weights`` at each close, and the row of the first, which also fills those
    before it."""
    table, rows, _ = orders_of(weight_table(weights, panel), panel, 0, Rebalancing("daily", 0.0))
    first = int((rows >= 0).argmax())
    return table[np.where(rows >= 0, rows, rows[first])], first


def _as_table(weights: Any, panel: Panel) -> pd.DataFrame:
    if (fixed := fixed_weights(weights, panel)) is not None:
        return fixed.to_frame(panel.dates[0]).T
    if isinstance(weights, Mapping):
        weights = pd.DataFrame(weights)
    if isinstance(weights, pd.Series):
        if len(panel.symbols) > 1:
            raise ValueError("The weights need a column for each symbol, and these have one.")
        weights = weights.to_frame(panel.symbols[0])
    if isinstance(weights, pd.DataFrame):
        return pd.DataFrame(_with_dates(weights))
    array = np.array(weights)
    if array.shape != panel.close.shape:
        raise ValueError(
            f"Weights without names need the shape {panel.close.shape}, oldest first, or one for "
            f"each symbol; got {array.shape}. Pass a table with dates and symbols."
        )
    return pd.DataFrame(array, panel.dates, panel.symbols)


def _with_dates(weights: pd.Series | pd.DataFrame) -> Any:
    """`dated`, but a label such as "2021-02" is the whole month and not its first day."""
    if not has_dates(weights.index):
        if weights.ndim == 2 and len(text := weights.select_dtypes(exclude="number").columns) == 1:
            if (periods := _periods(pd.Index(weights[text[0]]))) is not None:
                weights = weights.drop(columns=text).set_axis(periods)
        elif (periods := _periods(weights.index)) is not None:
            weights = weights.set_axis(periods)
    return dated(weights, "weights")


def _periods(labels: pd.Index) -> pd.PeriodIndex | None:
    text = labels.astype(str).str.strip()
    if len(text) and text.str.fullmatch(r"\d{4}-?Q[1-4]").all():
        return pd.PeriodIndex(text, freq="Q")
    for form in _MONTHS if len(text) and len(text[0]) >= len("202102") else ():
        if not (months := pd.to_datetime(text, format=form, errors="coerce")).hasnans:
            return months.to_period("M")
    return None


def _with_gaps(weights: Floats, given: Mask, days: NDArray[np.intp], panel: Panel) -> Floats:
    """A missing weight is zero before a symbol's first, and as before where it has no price."""
    missing = np.isnan(weights)
    shut = np.zeros_like(missing)
    if panel.priced is not None:
        shut = ~panel.priced[np.minimum(days, len(panel.dates) - 1)]
    unclear = missing & ~shut & np.logical_or.accumulate(~missing, axis=0)
    for faulty, remedy in (
        (np.abs(weights) > _MOST_WEIGHT, _IN_PERCENT),
        (unclear, "Use .fillna(0) to hold none of it on such dates, or .ffill() to hold on."),
    ):
        if (faulty := faulty & given[:, None]).any():
            row, column = np.argwhere(faulty)[0]
            raise ValueError(
                f"The weight of {panel.symbols[column]} on {day_name(panel.dates[days[row]])} is "
                f"{weights[row, column]:g}. {remedy}"
            )
    return pd.DataFrame(weights).ffill().fillna(0.0).to_numpy()
