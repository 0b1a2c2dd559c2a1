"""Annualised volatility, each bar's from that bar and earlier ones only."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

from _regimes_base import series
from _regimes_base.bars import real_bars
from _regimes_base.checks import known_name, whole_number
from _regimes_base.schedule import Schedule

from .returns import log_returns

logger = logging.getLogger("regimes.volatility")

GARCH_MIN_HISTORY, GARCH_REFIT_EVERY, GARCH_LOOKBACK = 504, 252, 2520


def realized_volatility(
    prices: pd.DataFrame | pd.Series,
    window: int = 21,
    estimator: str = "close",
    *,
    periods_per_year: float | None = None,
) -> pd.Series:
    """Annualised volatility at each close, missing in the warm-up.

    Use it to measure the recent past, and :func:`forecast_risk` for what is to come.

    The default is ``sqrt(periods_per_year * mean(r**2))`` over the last ``window`` log returns.

    Parameters
    ----------
    prices : DataFrame or Series
        Closes, with open, high and low for the estimators that use them.
    window : int
        Bars averaged; the span for "ewma". "garch" has none.
    estimator : str
        "close", "ewma", "parkinson", "garman_klass", "rogers_satchell", "yang_zhang" or "garch".
        The four range estimators refuse a period whose opens or ranges are not real.
    periods_per_year : float, optional
        Taken from the dates unless given.

    See Also
    --------
    forecast_risk : The volatility to come.
    QuantileDetector : Regimes from this volatility.

    Notes
    -----
    An open or a range is not real if it is missing or zero, if the high equals the low on most days
    of a month, if the open is copied from a close on most days of a year, or if it holds almost
    none of the night's move. The error names a day to start after.

    References
    ----------
    Parkinson (1980), Garman and Klass (1980), Rogers and Satchell (1991), and Yang and Zhang
    (2000), for the estimators of those names.

    Examples
    --------
    >>> close = pd.Series([100.0, 101.0, 100.0, 102.0])
    >>> realized_volatility(close, window=2).round(3).tolist()
    [nan, nan, 0.158, 0.249]
    """
    estimator = known_name("volatility estimator", estimator, ESTIMATORS)
    window = whole_number("window", window, 2 if estimator == "yang_zhang" else 1)
    prices = series.price_table(prices)
    periods = series.periods_per_year(prices.index, periods_per_year)
    variance = ESTIMATORS[estimator](prices, window)
    volatility = np.full(len(prices), np.nan)
    volatility[len(prices) - len(variance) :] = np.sqrt(periods * np.maximum(variance, 0.0))
    return pd.Series(volatility, index=prices.index, name="volatility")


def warm_up(window: int, estimator: str) -> int:
    """The number of bars at the start on which ``estimator`` has no value."""
    if estimator == "garch":
        return GARCH_MIN_HISTORY
    return window if estimator in ("close", "ewma", "yang_zhang") else window - 1


def rolling_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each full window, in time that does not depend on its length.

    A window is the tail of one block plus the head of the next. Nothing is ever subtracted, so
    a crash leaves no rounding error behind it, as it does in a running sum.
    """
    n = len(values)
    if n < window:
        return np.empty(0)
    blocks = np.zeros((-(-n // window), window))
    blocks.ravel()[:n] = values
    heads = blocks.cumsum(axis=1).ravel()
    tails = blocks[:, ::-1].cumsum(axis=1)[:, ::-1].copy()
    tails[:, 0] = 0.0  # a window that is one whole block is all head
    return (tails.ravel()[: n - window + 1] + heads[window - 1 : n]) / window


# Each estimator returns the variances of one bar that it has, the last being the last bar's.


def _close_to_close(prices: pd.DataFrame, window: int) -> np.ndarray:
    close = prices["close"].to_numpy()
    return rolling_mean(np.log(close[1:] / close[:-1]) ** 2, window)


def _ewma(prices: pd.DataFrame, window: int) -> np.ndarray:
    squares = log_returns(prices).to_numpy() ** 2
    seeded = np.concatenate([rolling_mean(squares[:window], window), squares[window:]])
    return pd.Series(seeded).ewm(span=window, adjust=False).mean().to_numpy()


def _parkinson(prices: pd.DataFrame, window: int) -> np.ndarray:
    bars = real_bars(prices, "parkinson", with_open=False)
    return rolling_mean(np.log(bars.high / bars.low) ** 2, window) / (4 * np.log(2))


def _garman_klass(prices: pd.DataFrame, window: int) -> np.ndarray:
    bars = real_bars(prices, "garman_klass")
    spread, move = np.log(bars.high / bars.low), np.log(bars.close / bars.open)
    return rolling_mean(spread**2 / 2 - (2 * np.log(2) - 1) * move**2, window)


def _rogers_satchell(
    prices: pd.DataFrame, window: int, name: str = "rogers_satchell"
) -> np.ndarray:
    bars = real_bars(prices, name)
    above = np.log(bars.high / bars.close) * np.log(bars.high / bars.open)
    below = np.log(bars.low / bars.close) * np.log(bars.low / bars.open)
    return rolling_mean(above + below, window)


def _yang_zhang(prices: pd.DataFrame, window: int) -> np.ndarray:
    def sample_variance(values: np.ndarray) -> np.ndarray:
        spread = rolling_mean(values**2, window) - rolling_mean(values, window) ** 2
        return spread * window / (window - 1)

    intraday = _rogers_satchell(prices, window, "yang_zhang")[1:]
    opens, close = (prices[name].to_numpy(dtype=np.float64) for name in ("open", "close"))
    overnight = sample_variance(np.log(opens[1:] / close[:-1]))
    open_to_close = sample_variance(np.log(close[1:] / opens[1:]))
    weight = 0.34 / (1.34 + (window + 1) / (window - 1))
    return overnight + weight * open_to_close + (1 - weight) * intraday


def _garch(prices: pd.DataFrame, window: int) -> np.ndarray:
    """The next bar's variance by GJR-GARCH-t, refitted as it goes on earlier bars alone."""
    from _regimes_base.garch.fitting import walk  # it loads numba
    from _regimes_base.outliers import tame

    returns = tame(log_returns(prices).to_numpy()).returns
    schedule = Schedule(len(returns), GARCH_MIN_HISTORY - 1, GARCH_REFIT_EVERY, GARCH_LOOKBACK)
    variances = np.full(len(returns), np.nan)
    for refit, fit, filtered in walk(returns, 1, schedule):
        variances[refit.served] = filtered.variances[:, 0]
        if not fit.converged:
            day = series.day_name(prices.index[refit.past.stop])
            logger.warning("GARCH has not converged on %s; its best fit is used.", day)
    return variances[schedule.first :]


ESTIMATORS: dict[str, Callable[[pd.DataFrame, int], np.ndarray]] = {
    "close": _close_to_close,
    "ewma": _ewma,
    "parkinson": _parkinson,
    "garman_klass": _garman_klass,
    "rogers_satchell": _rogers_satchell,
    "yang_zhang": _yang_zhang,
    "garch": _garch,
}
