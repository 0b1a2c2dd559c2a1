"""The metrics of a run of daily returns, from the sums that the kernels keep."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from strategies._inputs import BPS, Floats


class Sums(NamedTuple):
    """What one pass over a run's days collects; each field has a value for each run."""

    days: Floats
    growth: Floats  # of one unit of equity
    trough: Floats  # the lowest equity, as a share of its peak until then
    longest_drawdown: Floats
    excess: Floats  # returns over the cash rate
    excess_squared: Floats
    shortfall_squared: Floats
    traded: Floats
    exposure: Floats
    days_invested: Floats
    days_won: Floats


def deviation(total: Floats, squares: Floats, days: Floats | int) -> Floats:
    """The sample standard deviation; exactly zero where only rounding errors vary."""
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (squares - total * total / days) / (days - 1)
        return np.sqrt(np.where(variance <= 1e-9 * squares / days + 1e-28, 0.0, variance))


def annual_ratio(
    total: Floats, risk: Floats, days: Floats | int, periods: Floats | float
) -> Floats:
    """The mean return over its risk, annualised; undefined where there was no risk."""
    return _share(total * np.sqrt(periods), days * np.where(risk > 1e-14, risk, 0.0))


def metrics_from(
    sums: Sums,
    cost_bps: Floats | float,
    periods: Floats | float,
    pace: Floats | float | None = None,
) -> dict[str, Floats]:
    """Every metric of :func:`strategies.backtest`, by name. The last two are a :class:`Year`."""
    days, pace = np.where(sums.days > 0, sums.days, np.nan), periods if pace is None else pace
    spread = deviation(sums.excess, sums.excess_squared, days)
    downside = np.sqrt(sums.shortfall_squared / days)
    with np.errstate(over="ignore"):
        cagr = np.where(sums.days > 0, sums.growth ** (pace / days) - 1, np.nan)
    return {
        "total_return": sums.growth - 1,
        "cagr": cagr,
        "volatility": spread * np.sqrt(periods),
        "sharpe": annual_ratio(sums.excess, spread, days, periods),
        "sortino": annual_ratio(sums.excess, downside, days, periods),
        "max_drawdown": sums.trough - 1,
        "longest_drawdown": sums.longest_drawdown,
        "turnover": sums.traded / days * periods,
        "exposure": sums.exposure / days,
        "hit_rate": _share(sums.days_won, sums.days_invested),
        "break_even_bps": cost_bps + BPS * _share(sums.excess, sums.traded),
    }


def metrics_table(
    sums: Floats, cost_bps: float, periods: float, pace: float | None = None
) -> pd.DataFrame:
    """A row of metrics for each row of :class:`Sums`."""
    metrics = metrics_from(Sums(*sums.T), cost_bps, periods, pace)
    return pd.DataFrame(np.column_stack(list(metrics.values())), columns=list(metrics))


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)
