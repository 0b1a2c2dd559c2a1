"""The covariance that is expected of several symbols at each close, with its record."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from _regimes_base.alignment import Day
from _regimes_base.results import Result
from _regimes_base.series import day_name, periods_per_year
from _regimes_base.wording import bar_count
from strategies.portfolios import ManyPrices, Panel

from ._context import Context, Implied
from ._forecasters import RIVALS, checked_horizon
from ._horizon import MIX
from ._members import Members
from ._portfolio import PortfolioRisk
from ._run import risk_of_member


@dataclass(frozen=True, repr=False, eq=False)
class CovarianceForecast(Result):
    """The result of :func:`forecast_covariance`. A matrix is made when it is asked for.

    Attributes
    ----------
    horizon : int
    """

    horizon: int
    _members: Members
    _evaluate_from: Day | None

    @property
    def dates(self) -> pd.Index:
        """The closes that have a forecast."""
        return self._members.dates[self._is_forecast.any(axis=1)]

    def on(self, date: Day | None = None) -> pd.DataFrame:
        """The covariance of the log returns over the next ``horizon`` bars, as known at a close.

        That is the last close on or before ``date``, and by default the last of all. The matrix is
        positive definite. It leaves out a symbol that has no forecast yet, or no longer trades.
        """
        row = self._row(date)
        volatilities = np.sqrt(self._members.variances(self.horizon)[row, self._is_forecast[row]])
        return self.correlation(date) * np.outer(volatilities, volatilities)

    def correlation(self, date: Day | None = None) -> pd.DataFrame:
        """The correlations in :meth:`on`."""
        row = self._row(date)
        kept, matrix = self._is_forecast[row], self._members.correlations(self.horizon).matrix(row)
        symbols = self._members.symbols[kept]
        return pd.DataFrame(matrix[np.ix_(kept, kept)], symbols, symbols)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The record on two portfolios: "equal" weights, and "long-short" by turns.

        The rows of each are this "forecast" and two rivals, with the columns of
        :attr:`RiskForecast.scores`. For fixed weights, "ewma" is RiskMetrics' covariance.
        """
        n = len(self._members.symbols)
        rows = {}
        for name, signs in {"equal": [1.0], "long-short": [1.0, -1.0]}.items():
            weights = np.resize(signs, n) / n
            risk = PortfolioRisk.of(self._members, weights, (self.horizon,), self._evaluate_from)
            for model in (MIX, *RIVALS):
                rows[name, "forecast" if model == MIX else model] = risk.score(self.horizon, model)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["portfolio", "model"])

    @property
    def title(self) -> str:
        dates = self._members.dates
        span = bar_count(self.horizon, periods_per_year(dates))
        return f"Annual volatility and correlations for the {span} after {day_name(dates[-1])}"

    def summary(self) -> pd.DataFrame:
        """The last close's annualised volatilities, and its correlations."""
        yearly = periods_per_year(self._members.dates) / self.horizon
        table = self.correlation()
        volatility = np.sqrt(np.diag(self.on()) * yearly)
        table.insert(0, "volatility", volatility, allow_duplicates=True)
        return table

    def _printed(self) -> pd.DataFrame:
        table = self.summary()
        return pd.concat([table.iloc[:, :1], table.iloc[:, 1:].map("{:.2f}".format)], axis=1)

    @cached_property
    def _is_forecast(self) -> np.ndarray:
        known = self._members.correlations(self.horizon).known
        return known & self._members.trading & (self._members.variances(self.horizon) > 0)

    def _row(self, date: Day | None) -> int:
        dates = self._members.dates
        try:
            day = str(date) if type(date) is datetime.date else date
            row = int(dates.slice_locs(None, day)[1]) - 1
        except (TypeError, ValueError, KeyError):
            raise ValueError(f"Give a date like {day_name(dates[-1])}; got {date!r}.") from None
        if row < 0 or not self._is_forecast[row].any():
            first = f"The first is on {day_name(self.dates[0])}." if len(self.dates) else ""
            raise ValueError(
                f"There is no forecast on {day_name(dates[-1]) if date is None else date}. "
                + (first or "Give a longer history.")
            )
        return row


def forecast_covariance(
    prices: ManyPrices,
    horizon: int = 5,
    *,
    market: pd.Series | pd.DataFrame | None = None,
    implied: Implied | None = None,
    evaluate_from: Day | None = None,
) -> CovarianceForecast:
    """Forecast the covariance of several symbols at every close, from the prices up to it.

    Use it to choose weights, here or in an optimiser such as skfolio's. For the losses of weights
    that you have chosen, give them to :func:`forecast_risk`.

    Each symbol's variance is that of :func:`forecast_risk`. The correlations follow the last days
    for the move that all share, and the last years for the rest. Symbols may list late, keep their
    own holidays and close at different hours.

    Parameters
    ----------
    prices : mapping or DataFrame
        Each symbol's bars by name, or a column of closes for each.
    horizon : int
        In bars.
    market, implied : optional
        An index and its implied volatility, such as SPX and the VIX, as for :func:`forecast_risk`.
    evaluate_from : date, optional
        Learn from all the history, but keep the record from this day.

    See Also
    --------
    forecast_risk : With ``weights``, what a portfolio could lose.
    strategies.allocate : Sizes a portfolio by the same correlations.

    Notes
    -----
    A late listing joins the matrix after 20 returns, and until then a portfolio takes it to move
    with the rest. A symbol whose prices stop leaves the matrix after ten days. A portfolio that
    still holds it takes it to move with the rest for a quarter, and then leaves it out and says so.
    Over a holiday a symbol's forecast stands. Beside stocks, a coin's Monday spans its weekend.

    References
    ----------
    Engle (2002), "Dynamic conditional correlation", for the split into variances and correlations.

    Examples
    --------
    >>> import regimes
    >>> week = forecast_covariance(regimes.sample_prices(), horizon=5)
    >>> week.on("2008-10-31").shape
    (2, 2)
    >>> bool(week.correlation("2008-10-31").iloc[0, 1] > 0.9)
    True
    """
    horizon = checked_horizon(horizon)
    each = partial(risk_of_member, horizons=(horizon,), context=Context.of(market, implied))
    members = Members(Panel.of(prices), each, [horizon])
    return CovarianceForecast(horizon, members, evaluate_from)
