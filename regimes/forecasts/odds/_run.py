"""The front door of the regime odds."""

from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.causality import weakest
from _regimes_base.frames import dated_like
from _regimes_base.inference import UNKNOWN, Estimate, tails
from _regimes_base.series import price_table
from regimes.detectors import Detection, Detector, as_detector
from regimes.forecasts.risk import RiskForecast, forecast_risk
from regimes.forecasts.risk._context import Implied
from regimes.forecasts.risk._forecasters import checked_horizon
from regimes.forecasts.risk._history import TooShortError

from ._features import Variances
from ._forecast import RegimeForecast
from ._model import OddsModel, bars_needed
from ._outlook import outlook


def forecast_regime(
    prices: pd.DataFrame | pd.Series,
    horizon: int = 5,
    detector: Any = "quantile",
    *,
    market: pd.Series | pd.DataFrame | None = None,
    implied: Implied | None = None,
    risk: RiskForecast | None = None,
    level: float = 0.95,
    hindsight: bool = False,
) -> RegimeForecast:
    """The probability of each regime ``horizon`` bars after each close, with its record.

    Use it to see a change of regime coming. Much of a rolling window's future is already known,
    and :func:`forecast_risk` gives the size of the rest; a Bayesian logistic regression corrects
    the odds that follow. Its rivals are a Markov chain on the labels and the base rate.

    Parameters
    ----------
    prices : DataFrame or Series
        Closes. Real highs and lows make the forecast better.
    horizon : int
        In bars: 5 is a week of trading days, and 21 a month.
    detector
        A name, a detector, a function of prices or a Series of labels, as for :func:`study`.
    market, implied : optional
        As for :func:`forecast_risk`.
    risk : RiskForecast, optional
        In place of those two, a forecast for these prices that you already have.
    level : float
        Of the credible intervals.
    hindsight : bool
        Do not check your detector for look-ahead. The result says so.

    See Also
    --------
    forecast_risk : The forecast of variance that these odds build on.
    forecast : The chance of any event, from features of your own.

    Examples
    --------
    >>> import regimes
    >>> odds = forecast_regime(regimes.synthetic_prices(3000), horizon=5)
    >>> list(odds.probabilities.columns)
    ['low', 'high']
    >>> bool(odds.scores["skill_over_chain_low"] > 0)
    True
    """
    horizon = checked_horizon(horizon)
    tails(level)  # a wrong level is refused now, and not when an interval is first read
    chosen = as_detector(dated_like(prices, detector), hindsight=hindsight)
    table = price_table(prices)
    found = chosen.detect(table)
    if risk is None:
        risk = forecast_risk(prices, horizon, implied, market=market)
    elif market is not None or implied is not None:
        raise ValueError("Give market and implied to the forecast_risk that made risk, not here.")
    elif not _is_of(risk, table, horizon):
        raise ValueError("risk must be what forecast_risk gave for these same prices.")
    if (odds := regime_odds(chosen, found, table, risk, horizon, level)) is None:
        raise TooShortError(
            f"The odds of a regime need up to {bars_needed(horizon):,} closes that have a regime. "
            "Give a longer history."
        )
    return odds


def regime_odds(
    detector: Detector,
    found: Detection,
    prices: pd.DataFrame,
    risk: RiskForecast,
    horizon: int,
    level: float = 0.95,
) -> RegimeForecast | None:
    """:func:`forecast_regime` from parts already made; None if the history is too short."""
    coming = risk.at(horizon)
    history, variance = coming.history, coming.variance / horizon
    market = Variances(*map(history.padded, (history.returns, variance, history.level)))
    model = OddsModel.of(found, outlook(detector, found, prices, horizon), market, horizon)
    if model.is_too_short:
        return None
    return RegimeForecast(horizon, found, level, weakest(found.causality, risk.causality), model)


def _is_of(risk: object, prices: pd.DataFrame, horizon: int) -> bool:
    return isinstance(risk, RiskForecast) and np.array_equal(
        risk.at(horizon).history.prices["close"], prices["close"]
    )


def chance_of_a_switch(
    detector: Any, prices: pd.DataFrame | pd.Series, steps: int, level: float
) -> Estimate:
    """`RegimeForecast.switch`, or nothing if the history is too short."""
    try:
        return forecast_regime(prices, steps, detector, level=level).switch
    except TooShortError:
        return UNKNOWN
