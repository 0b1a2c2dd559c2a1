"""Features known at a bar's close, for forecasting the direction of the next."""

import itertools
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from _regimes_base.checks import positive_number, whole_number
from _regimes_base.frames import dated, dated_like
from _regimes_base.series import checked_returns, closes

from ._outside import closing_in_time, labels_on, latest_known, named_markets
from ._tables import MISSING

DIRECTIONS = pd.CategoricalDtype(["down", "up"], ordered=True)

_THREE_STATES = pd.CategoricalDtype(["down", "flat", "up"], ordered=True)
_STREAKS = ["down 3+", "down 2", "down 1", "up 1", "up 2", "up 3+"]
_STREAK_EDGES = (-2, -1, 0, 2, 3)
_SIZES = ["small", "medium", "large"]
_SIZE_EDGES = (0.5, 1.5)
_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def direction_features(
    returns: pd.Series,
    lags: int = 5,
    *,
    regime: pd.Series | None = None,
    states: int = 2,
    flat: float = 0.25,
    streak: bool = False,
    move_size: bool = False,
    weekday: bool = False,
    others: Mapping[str, pd.Series] | pd.DataFrame | None = None,
    vix: pd.Series | None = None,
    vix_levels: Sequence[float] = (15, 20, 30),
    same_day: bool | Collection[str] = False,
    volatility_window: int = 21,
    continuous: bool = False,
) -> pd.DataFrame:
    """What is known at each close, as categorical columns, missing in warm-up.

    Use them with :func:`next_direction` to forecast the next bar's direction.

    Parameters
    ----------
    returns : Series
        Log returns.
    lags : int
        How many bars' directions to give. ``lag_1`` is the bar itself, the last one before the
        bar to be forecast.
    regime : Series, optional
        Each bar's regime.
    states : {2, 3}
        Down and up, or down, flat and up.
    flat : float
        With three states, a move of less than this many volatilities is flat.
    streak : bool
        Add the run of up or down bars, from "down 3+" to "up 3+".
    move_size : bool
        Add the bar's move in volatilities: "small" under 0.5, "large" from 1.5, else "medium".
    weekday : bool
        Add the day of the week.
    others : mapping of name to Series, or DataFrame, optional
        Log returns of other markets, whose latest directions are added.
    vix : Series, optional
        Closes of a volatility index, cut at ``vix_levels``.
    same_day : bool or collection of names
        Which of ``others`` and "vix" close no later than this market. The rest are taken from the
        date before, since a date does not say which market closed first.
    volatility_window : int
        Volatility is the root mean square of this many returns before the bar.
    continuous : bool
        Give streak, move size and VIX as numbers, for :class:`MixedNB`.

    See Also
    --------
    next_direction : The target that goes with them.
    volatility_features : Features for a regime or a fall.

    Examples
    --------
    >>> direction_features(pd.Series([0.01, -0.02, 0.0]), lags=2)
      lag_1 lag_2
    0    up   NaN
    1  down    up
    2    up  down
    """
    regime = dated_like(returns, regime)
    returns = one_series(returns, "returns")
    values, index = returns.to_numpy(), returns.index
    window = whole_number("volatility_window", volatility_window)
    if states not in (2, 3):
        raise ValueError(f"states must be 2 (down, up) or 3 (down, flat, up); got {states!r}.")
    lags = whole_number("lags", lags, least=0)
    if lags > max(len(values), 1000):
        raise ValueError(f"lags={lags} reaches back further than the {len(values):,} returns.")

    def direction(moves: np.ndarray) -> pd.Categorical:
        if states == 2:
            return directions(moves)
        sizes = _in_volatilities(moves, window)
        codes = np.where(sizes < positive_number("flat", flat), 1, 2 * (moves >= 0))
        codes[np.isnan(sizes)] = MISSING
        return pd.Categorical.from_codes(codes, dtype=_THREE_STATES)

    def binned(
        numbers: np.ndarray, edges: Sequence[float], names: list[str]
    ) -> np.ndarray | pd.Categorical:
        if continuous:
            return numbers
        codes = np.where(np.isnan(numbers), MISSING, np.digitize(numbers, edges))
        return pd.Categorical.from_codes(codes, names, ordered=True)

    own = direction(values)
    columns = {f"lag_{lag + 1}": own.shift(min(lag, len(own))) for lag in range(lags)}
    if regime is not None:
        columns["regime"] = labels_on(regime, index).array
    if streak:
        columns["streak"] = binned(_streaks(values), _STREAK_EDGES, _STREAKS)
    if move_size:
        columns["move_size"] = binned(_in_volatilities(values, window), _SIZE_EDGES, _SIZES)
    if weekday:
        if not isinstance(index, pd.DatetimeIndex):
            raise ValueError("returns must be indexed by dates to use weekday.")
        columns["weekday"] = pd.Categorical.from_codes(index.day_of_week, _WEEKDAYS, ordered=True)

    markets = named_markets(others)
    in_time = closing_in_time(same_day, [*markets, *(["vix"] if vix is not None else [])])
    for name, series in markets.items():
        other = one_series(series, f"returns of {name}")
        moves = direction(other.to_numpy())
        codes = latest_known(pd.Series(moves.codes, other.index), index, name, name in in_time)
        codes = np.nan_to_num(codes, nan=MISSING).astype(np.int8)
        columns[f"{name}_direction"] = pd.Categorical.from_codes(codes, dtype=moves.dtype)
    if vix is not None:
        level = latest_known(closes(dated(vix, "vix").dropna()), index, "vix", "vix" in in_time)
        columns["vix"] = binned(level, vix_levels, _level_names(vix_levels))
    return pd.DataFrame(columns, index=index)


def one_series(returns: ArrayLike, name: str) -> pd.Series:
    """One market's returns as floats, oldest first."""
    checked = checked_returns(returns, name, scale_free=True, missing=True)
    if checked.ndim != 1:
        raise ValueError(f"The {name} must be one Series, not a table. Pick its column.")
    return checked


def directions(moves: np.ndarray) -> pd.Categorical:
    """Down, or up for a move of zero or more."""
    codes = np.where(np.isnan(moves), MISSING, moves >= 0)
    return pd.Categorical.from_codes(codes, dtype=DIRECTIONS)


def _in_volatilities(moves: np.ndarray, window: int) -> np.ndarray:
    """The size of each move over the volatility before it; missing where that is zero."""
    volatility = np.full(len(moves), np.nan)
    if len(moves) > window:
        volatility[window:] = np.sqrt(sliding_window_view(moves[:-1] ** 2, window).mean(axis=1))
    return np.abs(moves) / np.where(volatility > 0, volatility, np.nan)


def _streaks(moves: np.ndarray) -> np.ndarray:
    """The length of the current run, negative for falls."""
    signs = np.where(np.isnan(moves), np.nan, np.where(moves >= 0, 1.0, -1.0))
    rows = np.arange(len(moves))
    began = np.maximum.accumulate(np.where(np.diff(signs, prepend=np.nan) != 0, rows, 0))
    return signs * (rows - began + 1)


def _level_names(levels: Sequence[float]) -> list[str]:
    if not len(levels) or not (np.diff(levels) > 0).all():
        raise ValueError(f"vix_levels must ascend, such as (15, 20, 30); got {levels!r}.")
    between = [f"{low:g} to {high:g}" for low, high in itertools.pairwise(levels)]
    return [f"under {levels[0]:g}", *between, f"{levels[-1]:g} or more"]
