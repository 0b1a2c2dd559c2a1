"""The volatility by which positions are sized."""

import numpy as np
import pandas as pd

from _regimes_base.clock import known
from _regimes_base.series import periods_per_year

VOLATILITY_WINDOW = 21


def recent_volatility(close: pd.Series, periods: float) -> pd.Series:
    """That of the last 21 bars, for a year of so many ``periods``."""
    variance = (np.log(close).diff() ** 2).rolling(VOLATILITY_WINDOW).mean()
    return np.sqrt(variance * periods)


def sizing_volatility(close: pd.Series, given: pd.Series | None) -> pd.Series:
    """The annual volatility known at each close: that ``given``, or that of the last 21 bars."""
    if given is None:
        return recent_volatility(close, periods_per_year(close.index))
    is_own = isinstance(given, pd.Series) and given.index.isin(close.index).all()
    found = known(given, close, "volatilities", untimed="together" if is_own else "presumed")
    risk = found.announced().astype(np.float64)
    if (risk < 0).any() or (risk > 3).mean() > 0.5:
        raise ValueError("volatility must be annual and a fraction: 0.2 for 20% a year.")
    return risk
