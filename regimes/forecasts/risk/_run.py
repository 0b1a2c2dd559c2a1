"""The front door of the risk forecast: check what was given, and check it for look-ahead."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _regimes_base.alignment import Day, align, first_row
from _regimes_base.frames import dated, dated_like
from _regimes_base.series import closes, day_name, periods_per_year, price_table

from ._forecast import RiskForecast
from ._forecasters import RIVALS, Forecaster, checked_horizon
from ._history import History
from ._horizon import DEFAULT_MODELS, MIX, Models

if TYPE_CHECKING:
    from strategies.portfolios import GivenWeights

_MOST_FORECASTERS = 20


def forecast_risk(
    prices: pd.DataFrame | pd.Series | Mapping[Any, pd.DataFrame | pd.Series],
    horizons: int | Iterable[int] = (1, 5, 21),
    implied: pd.Series | pd.DataFrame | None = None,
    realized: pd.Series | None = None,
    *,
    weights: GivenWeights | None = None,
    forecasters: Mapping[str, Forecaster] | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
) -> RiskForecast:
    """Forecast volatility, value at risk and expected shortfall at every close, with their record.

    Use it to size a position or to set a limit. The forecast mixes :class:`HARForecaster` and
    :class:`GARCHForecaster` by how they have done so far, and starts after a year of prices.

    Parameters
    ----------
    prices : DataFrame or Series
        Closes. Real highs and lows make the forecast better. With ``weights``, each symbol's
        prices by name, or a column of closes for each.
    horizons : int or several
        In bars.
    implied : Series, optional
        An implied volatility as known at each close, such as the VIX, in any unit.
    realized : Series, optional
        Each bar's variance from the returns within it, in any unit.
    weights : mapping or DataFrame, optional
        Each symbol's fraction of an account, fixed or by date. The result is then a
        :class:`PortfolioRisk`, for holding the weights of each close.
    forecasters : dict, optional
        More models by name. Each is a function of the prices and a horizon h, and gives the sum of
        the next h squared log returns that it expects at each close. It starts with no weight.
    evaluate_from : date, optional
        Learn from all the history, but keep the record from this day.
    hindsight : bool
        Do not check your forecasters for look-ahead. The result says so.

    References
    ----------
    McNeil and Frey (2000), "Estimation of tail-related risk measures for heteroscedastic financial
    time series".

    Examples
    --------
    >>> import regimes
    >>> risk = forecast_risk(regimes.synthetic_prices(2000))
    >>> list(risk.variance.columns)
    [1, 5, 21]
    >>> bool(0 < risk.value_at_risk(1, 0.01).iloc[-1] < risk.expected_shortfall(1, 0.01).iloc[-1])
    True
    >>> bool(risk.scores.loc[(5, "last 21"), "mix_ratio"] < 1)
    True
    """
    if isinstance(horizons, str) or not isinstance(horizons, Iterable):
        horizons = [horizons]
    bars = tuple(dict.fromkeys(map(checked_horizon, horizons)))
    if not bars:
        raise ValueError("Give at least one horizon, such as horizons=(1, 5, 21).")
    if weights is not None:
        from ._portfolio import portfolio_risk  # it loads the strategies

        if realized is not None:
            raise ValueError("With weights, give each symbol's bars their own column 'realized'.")
        each = partial(
            forecast_risk,
            horizons=bars,
            implied=implied,
            forecasters=forecasters,
            hindsight=hindsight,
        )
        return portfolio_risk(prices, weights, each, bars, evaluate_from)
    if isinstance(prices, Mapping):
        raise ValueError("The risk of several symbols needs weights, such as weights={'SPY': 0.6}.")
    implied, realized = dated_like(prices, implied), dated_like(prices, realized)
    table = price_table(prices)
    for name, given in (("implied", implied), ("realized", realized)):
        if given is not None:
            table = table.assign(**{name: _companion(given, table.index, name)})
    history = History(table, first_row(table.index, evaluate_from))
    models = Models(history, _checked_forecasters(forecasters or {}), hindsight)
    for horizon in bars:
        models.check(horizon)
    return RiskForecast(bars, models)


def _companion(given: pd.Series | pd.DataFrame, dates: pd.Index, name: str) -> pd.Series:
    what = "implied volatilities" if name == "implied" else "realized variances"
    given = dated(given, what)
    if isinstance(given, pd.DataFrame):
        if given.shape[1] > 1 and name == "realized":
            raise ValueError(f"The {what} must be one series. Pick a column: {list(given)[:8]}.")
        given = given.iloc[:, 0] if given.shape[1] == 1 else closes(given)
    values = align(given, dates, what, "outside").astype(np.float64)
    if name == "realized" and isinstance(given, pd.Series):
        if periods_per_year(given.index) > 2 * periods_per_year(dates):
            raise ValueError(
                f"The {what} are more frequent than the prices. Sum them for each bar."
            )
        values = values.mask(values.diff() == 0)  # yesterday's variance says nothing of today
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise ValueError(
            f"The {what} must be positive, but that of {day_name(wrong.idxmax())} is "
            f"{values[wrong].iloc[0]:g}. Correct or drop that day."
        )
    if not (values > 0).any():
        raise ValueError(f"None of the {what} falls on a day of the prices. Check their dates.")
    return values.where(values > 0)


def _checked_forecasters(forecasters: Mapping[str, Forecaster]) -> Mapping[str, Forecaster]:
    if not isinstance(forecasters, Mapping) or not all(map(callable, forecasters.values())):
        raise ValueError("forecasters maps each name to a function of prices and a horizon.")
    if len(forecasters) > _MOST_FORECASTERS:
        raise ValueError(f"Give at most {_MOST_FORECASTERS} forecasters; got {len(forecasters)}.")
    if taken := {MIX, "outcome", *DEFAULT_MODELS, *RIVALS}.intersection(forecasters):
        raise ValueError(f"The name '{min(taken)}' is taken. Call your forecaster something else.")
    return forecasters
