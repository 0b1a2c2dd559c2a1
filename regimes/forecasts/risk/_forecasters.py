"""The interface of a forecaster of variance, the GARCH one, the two rivals, and a user's own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.alignment import align
from _regimes_base.checks import whole_number
from _regimes_base.garch import fitting as garch
from _regimes_base.schedule import Schedule
from _regimes_base.series import day_name, price_table
from regimes.models._har import smooth
from regimes.volatility import rolling_mean

from ._history import LONGEST_WINDOW, History

# From prices and a horizon h to the sum of the next h squared log returns expected at each close.
Forecaster: TypeAlias = Callable[[pd.DataFrame, int], pd.Series]
# The same for one market, on the rows of its history.
Walk: TypeAlias = Callable[[int], np.ndarray]

LONGEST_HORIZON = LONGEST_WINDOW // 4

_RECENT = 21
_RISKMETRICS_HALF_LIFE = float(np.log(0.5) / np.log(0.94))


class BuiltInForecaster(ABC):
    """A forecaster that never looks ahead, and shares its work between horizons."""

    @abstractmethod
    def walk(self, history: History) -> Walk:
        """Do what all horizons need, and return the rest."""

    def __call__(self, prices: pd.DataFrame | pd.Series, horizon: int = 1) -> pd.Series:
        history = History(price_table(prices))
        return history.series(self.walk(history)(checked_horizon(horizon)), "variance")


@dataclass(frozen=True)
class GARCHForecaster(BuiltInForecaster):
    """The forecasts of a :class:`SwitchingGARCH` that is refitted once a year on its past.

    One state is part of the default mix. Offer more to :func:`forecast_risk` to see whether
    switching earns a place in your market.

    References
    ----------
    Glosten, Jagannathan and Runkle (1993), "On the relation between the expected value and the
    volatility of the nominal excess return on stocks".

    Examples
    --------
    >>> import regimes
    >>> int(GARCHForecaster()(regimes.synthetic_prices(1000), horizon=5).count())
    748
    """

    n_states: int = 1

    def __post_init__(self) -> None:
        checked = whole_number("n_states", self.n_states, 1, garch.MAX_STATES)
        object.__setattr__(self, "n_states", checked)

    def walk(self, history: History) -> Walk:
        yearly = Schedule(len(history), history.year - 1, history.year, LONGEST_WINDOW)
        fits = list(garch.walk(history.tamed, self.n_states, yearly))

        def forecast(horizon: int) -> np.ndarray:
            variances = np.full(len(history), np.nan)
            for refit, _, filtered in fits:
                variances[refit.served] = filtered.expected_squares(horizon)
            return variances

        return forecast


def recent_variance(history: History) -> Walk:
    """The last 21 days go on."""
    daily = np.full(len(history), np.nan)
    daily[_RECENT - 1 :] = rolling_mean(history.returns**2, _RECENT)
    return lambda horizon: horizon * daily


def ewma_variance(history: History) -> Walk:
    """RiskMetrics: an exponential average that decays by 0.94 a day goes on."""
    daily = smooth(history.returns**2, _RISKMETRICS_HALF_LIFE)
    return lambda horizon: horizon * daily


RIVALS = {"last 21": recent_variance, "ewma": ewma_variance}


def own_variances(
    forecaster: Forecaster, name: str, prices: pd.DataFrame, horizon: int
) -> pd.Series:
    """A user's forecasts on the dates of ``prices``, checked to be variances."""
    what = f"forecasts of '{name}'"
    answer = forecaster(prices.copy(), horizon)
    if np.ndim(answer) != 1:
        raise ValueError(f"The {what} must be a Series with a variance for each close.")
    variances = align(answer, prices.index, what).astype(np.float64)
    if (wrong := (variances < 0) | np.isinf(variances)).any():
        raise ValueError(
            f"The {what} must be variances, but that of {day_name(wrong.idxmax())} is "
            f"{variances[wrong].iloc[0]:g}. Leave a day without a forecast as NaN."
        )
    return variances


def checked_horizon(horizon: object) -> int:
    return whole_number("horizon", horizon, 1, LONGEST_HORIZON)
