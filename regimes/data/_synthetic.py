"""Simulated markets whose truth is known: no edge at all, or one planted on purpose."""

from itertools import accumulate

import numpy as np
import pandas as pd

from _regimes_base.checks import number, whole_number
from _regimes_base.series import TRADING_DAYS

from ._bars import date_index

# GJR-GARCH(1,1) weights of the size usually fitted to a stock index.
_ALPHA, _GAMMA, _BETA = 0.02, 0.12, 0.905
_OVERNIGHT_SHARE = 0.15  # of a day's variance
_VOLATILITY_WINDOW = 21
_MAX_DAYS = 500_000


def synthetic_prices(
    n_days: int = 5000,
    *,
    edge_bps: float = 0.0,
    random_state: int | np.random.Generator | None = 0,
    drift: float = 0.07,
    volatility: float = 0.18,
    degrees_of_freedom: float = 7.0,
    start: object = None,
) -> pd.DataFrame:
    """A simulated index with drift, fat tails and volatility that clusters.

    Use it to check a method where the truth is known: it should find nothing, unless ``edge_bps``
    plants an edge.

    Log returns are ``drift / 252 + e[t]``, where ``e[t] = sqrt(h[t]) z[t]``, ``z`` is Student's t
    with unit variance, and ``h[t+1] = w + (0.02 + 0.12 (e[t] < 0)) e[t]^2 + 0.905 h[t]``.

    Parameters
    ----------
    n_days
        The number of closes.
    edge_bps
        Added to the next return against today's direction, on days when the 21-day volatility is
        at or above its running median. Positive plants mean reversion, negative follow-through.
    drift, volatility
        The annual mean and long-run standard deviation of log returns.
    start
        The first weekday. By default 2000-01-03, or early enough for the market to end in 2025.

    See Also
    --------
    sample_prices : Two real indices, also offline.

    References
    ----------
    Glosten, Jagannathan and Runkle (1993), "On the relation between the expected value and the
    volatility of the nominal excess return on stocks".

    Examples
    --------
    >>> prices = synthetic_prices(1000)
    >>> list(prices.columns), len(prices)
    (['open', 'high', 'low', 'close', 'volume'], 1000)
    """
    n_days = whole_number("n_days", n_days, 2, _MAX_DAYS)
    edge_bps, drift = number("edge_bps", edge_bps, -1e4, 1e4), number("drift", drift, -10, 10)
    if not (volatility > 0 and degrees_of_freedom > 2):
        raise ValueError("volatility must be above 0, and degrees_of_freedom above 2.")
    # A stream for each ingredient, so that a longer market begins with the shorter one.
    for_shocks, for_bars, for_ranges = np.random.default_rng(random_state).spawn(3)
    z = for_shocks.standard_t(degrees_of_freedom, n_days) * np.sqrt(1 - 2 / degrees_of_freedom)
    variance = _variances(z, volatility**2 / TRADING_DAYS)
    returns = drift / TRADING_DAYS + np.sqrt(variance) * z
    if edge_bps:
        returns = _plant_edge(returns, edge_bps / 1e4)

    # Within a day the log price is a Brownian bridge, whose extremes have a closed form.
    gap_noise, volume_noise = for_bars.standard_normal((n_days, 2)).T
    share = _OVERNIGHT_SHARE
    session = (1 - share) * returns - np.sqrt(share * (1 - share) * variance) * gap_noise
    draws = for_ranges.standard_exponential((n_days, 2)).T
    up, down = np.sqrt(session**2 + 2 * (1 - share) * variance * draws)
    close = np.log(1000.0) + np.cumsum(returns)
    open_ = close - session
    bars = {
        "open": np.exp(open_),
        "high": np.exp(open_ + (session + up) / 2),
        "low": np.exp(open_ + (session - down) / 2),
        "close": np.exp(close),
        "volume": np.round(1e8 * np.sqrt(variance) * np.exp(0.2 * volume_noise)),
    }
    return pd.DataFrame(bars, index=_weekdays(n_days, start))


def _variances(z: np.ndarray, long_run: float) -> np.ndarray:
    floor = long_run * (1 - _ALPHA - _GAMMA / 2 - _BETA)
    growth = (_ALPHA + _GAMMA * (z < 0)) * z**2 + _BETA
    steps = accumulate(growth[:-1].tolist(), lambda h, g: floor + g * h, initial=long_run)
    return np.fromiter(steps, np.float64, len(z))


def _plant_edge(returns: np.ndarray, edge: float) -> np.ndarray:
    recent = pd.Series(returns**2).rolling(_VOLATILITY_WINDOW).mean()
    high = (recent >= recent.expanding().median()).to_numpy()
    planted = returns.tolist()
    for day in np.flatnonzero(high[:-1]).tolist():
        planted[day + 1] += -edge if planted[day] >= 0 else edge
    return np.array(planted)


def _weekdays(n_days: int, start: object) -> pd.DatetimeIndex:
    if start is None:
        to_end_in_2025 = np.busday_offset(np.datetime64("2025-12-31"), 1 - n_days)
        first = min(np.datetime64("2000-01-03"), to_end_in_2025)
    else:
        first = np.datetime64(pd.Timestamp(start).date())
    return date_index(np.busday_offset(first, np.arange(n_days), roll="forward"))
