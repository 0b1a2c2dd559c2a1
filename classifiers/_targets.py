"""What follows each bar. A target carries its horizon, so that no model learns it too soon."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from _regimes_base.checks import positive_number, whole_number
from _regimes_base.frames import dated
from _regimes_base.series import check_ascending, closes

from ._features import directions, one_series
from ._horizon import mark_horizon
from ._tables import MISSING

_DRAWDOWNS = pd.CategoricalDtype(["clear", "drawdown"], ordered=True)
_ROUNDING = 1e-14


def next_direction(returns: pd.Series, horizon: int = 1) -> pd.Series:
    """Whether the next ``horizon`` log returns sum to zero or more; missing where not yet known.

    Use it as the target of :func:`direction_features`. The Series remembers its horizon, so that
    :func:`walk_forward` purges the overlap.

    Examples
    --------
    >>> next_direction(pd.Series([0.01, -0.02, 0.0])).tolist()
    ['down', 'up', nan]
    """
    returns = one_series(returns, "returns")
    ahead = np.full(len(returns), np.nan)
    horizon = whole_number("horizon", horizon)
    if len(returns) > horizon:
        ahead[:-horizon] = sliding_window_view(returns.to_numpy()[1:], horizon).sum(axis=1)
    if horizon > 1:
        ahead[np.abs(ahead) < _ROUNDING] = 0.0  # a price that comes back exactly is "up"
    return mark_horizon(pd.Series(directions(ahead), index=returns.index), "direction", horizon)


def next_regime(labels: pd.Series, horizon: int = 5) -> pd.Series:
    """The label ``horizon`` rows later; missing where it is not yet known.

    Use it to try your own features and models on the regimes. ``regimes.forecast_regime`` is the
    ready-made forecast of this target.

    Examples
    --------
    >>> next_regime(pd.Series(["low", "low", "high"]), horizon=2).tolist()
    ['high', nan, nan]
    """
    labels = dated(labels, "labels")
    if np.ndim(labels) != 1:
        raise ValueError("labels must be one Series, such as a Detection's labels.")
    labels, horizon = pd.Series(labels).astype("category"), whole_number("horizon", horizon)
    check_ascending(labels.index, "labels")
    return mark_horizon(labels.shift(-min(horizon, len(labels))), "regime", horizon)


def next_drawdown(
    close: pd.Series | pd.DataFrame, depth: float = 0.05, horizon: int = 21
) -> pd.Series:
    """Whether any of the next ``horizon`` closes is ``depth`` or more below the bar's own.

    Use it as a target for :func:`volatility_features`.

    The classes are "clear" and "drawdown". The last ``horizon`` rows are missing even if the fall
    has come, since knowing only the falls among them would overstate how often they happen.

    Examples
    --------
    >>> next_drawdown(pd.Series([100.0, 97.0, 95.0, 99.0]), depth=0.05, horizon=2).tolist()
    ['drawdown', 'clear', nan, nan]
    """
    close, horizon = closes(close), whole_number("horizon", horizon)
    if positive_number("depth", depth) >= 1:
        raise ValueError(f"depth is a fraction, such as 0.05 for a fall of 5%; got {depth:g}.")
    codes = np.full(len(close), MISSING)
    if len(close) > horizon:
        lowest = close.rolling(horizon).min().to_numpy()[horizon:]
        codes[:-horizon] = lowest / close.to_numpy()[:-horizon] <= 1 - depth + _ROUNDING
    target = pd.Series(pd.Categorical.from_codes(codes, dtype=_DRAWDOWNS), index=close.index)
    return mark_horizon(target, "drawdown", horizon)
