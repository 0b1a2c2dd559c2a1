"""Positions from a forecast of tomorrow's direction."""

import numpy as np
import pandas as pd

from _regimes_base.checks import number, true_or_false
from _regimes_base.frames import dated
from _regimes_base.series import day_name


def from_probabilities(
    p_up: pd.Series | pd.DataFrame,
    *,
    margin: float = 0.0,
    proportional: bool = False,
    long_only: bool = False,
) -> pd.Series:
    """Go long when tomorrow is more likely up than down, and short when it is less.

    Use it to backtest a classifier's walk-forward forecasts.

    Parameters
    ----------
    p_up : Series or DataFrame
        On day t, the probability that day t+1 is up; or class probabilities with a column
        named "up", True or 1. Days without a forecast are flat.
    margin : float
        Stay flat unless the probability is further than this from one half.
    proportional : bool
        Hold ``2 * p_up - 1`` instead of a whole unit.
    long_only : bool
        Be flat instead of short.

    See Also
    --------
    classifiers.walk_forward : Makes such forecasts from the past alone.
    regimes.trade_forecasts : Their mean profit, beside buy and hold.

    Examples
    --------
    >>> from_probabilities(pd.Series([0.6, 0.51, 0.3]), margin=0.02).tolist()
    [1.0, 0.0, -1.0]
    """
    p_up = dated(p_up, "probabilities")
    p_up = _up_column(pd.DataFrame(p_up)) if np.ndim(p_up) == 2 else pd.Series(p_up)
    chance = p_up.to_numpy(dtype=np.float64, na_value=np.nan)
    impossible = (chance < 0) | (chance > 1)
    if impossible.any():
        first = int(impossible.argmax())
        raise ValueError(
            f"The probability on {day_name(p_up.index[first])} is {chance[first]:g}; "
            "probabilities lie between 0 and 1."
        )
    margin, long_only = number("margin", margin, most=0.5), true_or_false("long_only", long_only)
    sizes = 2 * chance - 1 if true_or_false("proportional", proportional) else np.sign(chance - 0.5)
    trade = (chance > 0.5 + margin) | ((chance < 0.5 - margin) & (not long_only))
    return pd.Series(np.where(trade, sizes, 0.0), index=p_up.index, name="from_probabilities")


def _up_column(probabilities: pd.DataFrame) -> pd.Series:
    if (probabilities > 0).any().sum() > 2:
        raise ValueError(
            "With more than two classes, an unlikely rise does not make a fall likely. "
            "Pass one Series, such as up / (up + down)."
        )
    for name, column in probabilities.items():
        if name in ("up", 1):
            return column
    raise ValueError(
        f"None of the columns {list(probabilities.columns[:10])} is 'up', True or 1. "
        "Pass the column that holds the probability of a rise."
    )
