"""The front door of the risk forecast: check what was given, and check it for look-ahead."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import pandas as pd

from _regimes_base.alignment import Day, first_row
from _regimes_base.clock import known
from _regimes_base.frames import dated, dated_like
from _regimes_base.series import periods_per_year, price_table

from ._context import IMPLIED, Context, Implied, positive_series
from ._forecast import RiskForecast
from ._forecasters import RIVALS, Forecaster, checked_horizon
from ._history import History
from ._horizon import MIX
from ._models import BUILT_IN, Forecasters, Models

if TYPE_CHECKING:
    from strategies.portfolios import GivenWeights

_MOST_FORECASTERS = 20


def forecast_risk(
    prices: pd.DataFrame | pd.Series | Mapping[Any, pd.DataFrame | pd.Series],
    horizons: int | Iterable[int] = (1, 5, 21),
    implied: Implied | None = None,
    realized: pd.Series | None = None,
    *,
    market: pd.Series | pd.DataFrame | None = None,
    weights: GivenWeights | None = None,
    forecasters: Mapping[str, Forecaster] | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    at_the_close: bool = False,
) -> RiskForecast:
    """Forecast volatility, value at risk and expected shortfall at every close, with their record.

    Use it to size a position or to set a limit. The forecast mixes :class:`HARForecaster` and
    :class:`GARCHForecaster` by how they have done so far. It starts from what many markets have in
    common, so a new listing has one from its 16th close.

    Parameters
    ----------
    prices : DataFrame or Series
        Closes. Real highs, lows and volumes make the forecast better. With ``weights``, each
        symbol's prices by name, or a column of closes for each.
    horizons : int or several
        In bars.
    implied : Series, or a list or dict of up to four, optional
        Implied volatilities in any unit, such as the VIX and VIX9D. On a day when one has no new
        value, the forecast is the one without it.
    realized : Series, optional
        Each bar's variance from the returns within it, in any unit.
    market : DataFrame or Series, optional
        The prices of the market that the symbol moves with, such as the S&P 500 for a US stock.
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
    at_the_close : bool
        Use only what is known at the close itself, to size an order that fills there. By default a
        forecast is made in the evening, when the VIX has settled too.

    See Also
    --------
    forecast_covariance : The covariance of several symbols, for choosing weights.
    forecast_regime : The odds of each regime.
    realized_volatility : The volatility of the recent past.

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
    bars, own = _checked_horizons(horizons), _checked_forecasters(forecasters or {})
    context = Context.of(market, implied, like=prices if weights is None else None)
    if at_the_close:
        context = context.for_orders()
    if weights is not None:
        from ._portfolio import portfolio_risk  # it loads the strategies

        if realized is not None:
            raise ValueError("With weights, give each symbol's bars their own column 'realized'.")
        each = partial(risk_of_member, horizons=bars, context=context, own=own, hindsight=hindsight)
        return portfolio_risk(prices, weights, each, bars, evaluate_from, market)
    if isinstance(prices, Mapping):
        raise ValueError("The risk of several symbols needs weights, such as weights={'SPY': 0.6}.")
    table = price_table(prices)
    if realized is not None:
        table["realized"] = _realized(dated_like(prices, realized), table)
    context.require_overlap(table.index)
    return risk_in_context(table, bars, context, evaluate_from, own, hindsight)


def risk_in_context(
    table: pd.DataFrame,
    horizons: tuple[int, ...],
    context: Context,
    evaluate_from: Day | None = None,
    own: Mapping[str, Forecaster] | None = None,
    hindsight: bool = False,
) -> RiskForecast:
    """:func:`forecast_risk` from parts that are already checked."""
    history = History(table, first_row(table.index, evaluate_from))
    context = context.with_column_of(table)
    readings, notices = context.read(history)
    context.announce(notices)
    if own and (implied := [each.columns for each in readings if each.kind == IMPLIED]):
        history.prices = table.assign(implied=history.padded(implied[0]["volatility"]))
    forecasters = Forecasters(history, own or {}, hindsight)
    for horizon in horizons:
        forecasters.check(horizon)
    knows = compress(context.names, (each.is_fresh[-1] for each in readings))
    return RiskForecast(horizons, Models(forecasters, readings), tuple(notices), tuple(knows))


def risk_of_member(symbol: Hashable, table: pd.DataFrame, **options: Any) -> RiskForecast:
    """The forecast of one of a portfolio's symbols, where all have the same context."""
    return risk_in_context(table, **options)


def _checked_horizons(horizons: int | Iterable[int]) -> tuple[int, ...]:
    if isinstance(horizons, str) or not isinstance(horizons, Iterable):
        horizons = [horizons]
    if not (bars := tuple(dict.fromkeys(map(checked_horizon, horizons)))):
        raise ValueError("Give at least one horizon, such as horizons=(1, 5, 21).")
    return bars


def _realized(given: pd.Series | pd.DataFrame, prices: pd.DataFrame) -> pd.Series:
    """Each bar's own value: yesterday's variance says nothing of today."""
    what = "realized variances"
    given = dated(given, what)
    if isinstance(given, pd.DataFrame) and given.shape[1] > 1:
        raise ValueError(f"The {what} must be one series. Pick a column: {list(given)[:8]}.")
    values = positive_series(given, what, prices)
    if periods_per_year(values.index) > 2 * periods_per_year(prices.index):
        raise ValueError(f"The {what} are more frequent than the prices. Sum them for each bar.")
    found = known(values, prices, what, lifetime=0, untimed="together", settled=True).values
    if found.isna().all():
        raise ValueError(f"None of the {what} falls on a day of the prices. Check their dates.")
    return found


def _checked_forecasters(forecasters: Mapping[str, Forecaster]) -> Mapping[str, Forecaster]:
    if not isinstance(forecasters, Mapping) or not all(map(callable, forecasters.values())):
        raise ValueError("forecasters maps each name to a function of prices and a horizon.")
    if len(forecasters) > _MOST_FORECASTERS:
        raise ValueError(f"Give at most {_MOST_FORECASTERS} forecasters; got {len(forecasters)}.")
    if taken := {MIX, "outcome", *BUILT_IN, *RIVALS}.intersection(forecasters):
        raise ValueError(f"The name '{min(taken)}' is taken. Call your forecaster something else.")
    return forecasters
