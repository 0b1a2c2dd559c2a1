"""A portfolio's risk: one market's figures, and what drives them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.alignment import Day, first_row
from _regimes_base.inference import Estimate
from _regimes_base.series import day_name
from _regimes_base.wording import listed
from strategies.portfolios import GivenWeights, ManyPrices, Panel, standing_weights

from ._forecast import RiskForecast, checked_tail
from ._forecasters import checked_horizon
from ._members import Members, OneMarket
from ._portfolio_history import PortfolioHistory, PortfolioModel
from ._replay import Replay, replay

_NOTHING = Estimate(0.0, 0.0, 0.0)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PortfolioRisk(RiskForecast):
    """The result of :func:`forecast_risk` with ``weights``: that of holding each close's weights.

    It has all that a :class:`RiskForecast` has, as fractions of the account. What the weights leave
    over is cash, which has no risk.

    Examples
    --------
    >>> import regimes
    >>> prices = regimes.sample_prices()
    >>> risk = regimes.forecast_risk(prices, weights={"S&P 500": 0.6, "Nasdaq Composite": 0.4})
    >>> risk.contributions(5).round(1).tolist()
    [0.6, 0.4]
    >>> round(risk.replay("2008-09-12", "2008-11-20").total_return, 2)
    -0.41
    """

    _history: PortfolioHistory
    _asked: np.ndarray  # the last weights, with those of symbols that have no price of late
    _market: pd.Series | pd.DataFrame | None

    @classmethod
    def of(
        cls,
        members: Members,
        weights: GivenWeights,
        horizons: tuple[int, ...],
        evaluate_from: Day | None = None,
        market: pd.Series | pd.DataFrame | None = None,
    ) -> PortfolioRisk:
        """A symbol is not held before it lists, or long after its last price."""
        table, first_held = standing_weights(weights, members.panel)
        held = table[members.rows]
        held[-1] = table[-1]  # weights that are set on a weekend are not lost
        first_held = min(int(members.rows[:first_held].sum()), len(held) - 1)
        held *= members.holdable
        if not held.any():
            raise ValueError("The weights hold nothing that has prices, so there is no risk.")
        judged = first_row(members.dates, evaluate_from)
        history = PortfolioHistory(members, held, first_held, judged)
        model = PortfolioModel(history)
        return cls(horizons, model, _history=history, _asked=table[-1], _market=market)

    @cached_property
    def holdings(self) -> pd.Series:
        """The weights at the last close."""
        return self._by_symbol(self._history.weights[-1], "weight")

    @cached_property
    def returns(self) -> pd.Series:
        """The simple return of the account up to each close, before costs."""
        return pd.Series(self._history.earned, self._history.members.dates, name="return")

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """What the last close's figures leave out or assume."""
        members, is_held = self._history.members, self._asked != 0
        is_stale = members.holdable[-1] & ~members.trading[-1]
        is_new = members.closes.count().to_numpy() <= self._history.year
        is_new &= np.isnan(members.variances(self.horizons[0])[-1]) & members.trading[-1]
        remarks = {
            "The risk leaves out {}, for want of a price in the last quarter.": ~members.holdable[
                -1
            ],
            "Out of date: the prices of {}. The risk takes a cautious guess.": is_stale,
            "Too short a history for a forecast: {}. The risk takes a cautious guess.": is_new,
        }
        return tuple(
            remark.format(listed(list(map(str, members.symbols[found & is_held]))))
            for remark, found in remarks.items()
            if (found & is_held).any()
        )

    def contributions(self, horizon: int = 5) -> pd.Series:
        """Each holding's part of the last close's variance. They add up to 1.

        A part is the holding's weight times its covariance with the portfolio, over the portfolio's
        variance, so a hedge's is negative. All are zero if nothing is held.
        """
        members, horizon = self._history.members, checked_horizon(horizon)
        exposures = members.exposures(self._history.weights, horizon)[-1]
        model, last = members.correlations(horizon), len(members.dates) - 1
        parts = model.contributions(exposures, members.trading[-1], last)
        return self._by_symbol(parts / (parts.sum() or 1.0) + 0.0, "share")

    def correlations(self, horizon: int = 5) -> pd.DataFrame:
        """For each pair of holdings, the "correlation" expected now and the "usual" one.

        "effect" is what the difference adds to the portfolio's variance, as a fraction of that
        variance. The pairs with the largest effect, either way, come first.
        """
        members, horizon = self._history.members, checked_horizon(horizon)
        model, last = members.correlations(horizon), len(members.dates) - 1
        exposures = members.exposures(self._history.weights, horizon)[-1]
        held = np.flatnonzero((exposures != 0) & model.known[last] & members.trading[-1])
        one, other = (held[each] for each in np.triu_indices(len(held), 1))
        now, usual = model.matrix(last)[one, other], model.usual(last)[one, other]
        variance = model.contributions(exposures, members.trading[-1], last).sum() ** 2
        effect = 2 * exposures[one] * exposures[other] * (now - usual) / variance
        pairs = pd.MultiIndex.from_arrays(
            [members.symbols[one], members.symbols[other]], names=["symbol", "other"]
        )
        table = pd.DataFrame({"correlation": now, "usual": usual, "effect": effect}, pairs)
        return table.iloc[np.argsort(-np.abs(effect), kind="stable")]

    def replay(
        self, start: Day, end: Day, *, market: pd.Series | pd.DataFrame | None = None
    ) -> Replay:
        """Buy the last weights at the close of ``start``, and hold them to that of ``end``.

        A holding that has no prices then moves with the ``market`` by its beta, and is named in the
        result's ``estimated``. The market is by default the forecast's. If that has no prices then
        either, it is the symbol, or the mean of the symbols, that the holding is most like.
        """
        market = self._market if market is None else market
        weights = self._by_symbol(self._asked, "weight")
        return replay(self._history.members.panel.close, weights, start, end, market)

    def latest_volatility(self, horizon: int = 5) -> Estimate:
        found = super().latest_volatility(horizon)
        return _NOTHING if self._history.is_flat[-1] else found

    def latest_losses(self, horizon: int = 1, tail: float = 0.01) -> dict[str, Estimate]:
        found = super().latest_losses(horizon, checked_tail(tail))
        return dict.fromkeys(found, _NOTHING) if self._history.is_flat[-1] else found

    @property
    def title(self) -> str:
        day = day_name(self._history.dates[-1])
        return "\n".join([f"The portfolio's risk after the close of {day}", *self.notices])

    def _by_symbol(self, values: np.ndarray, name: str) -> pd.Series:
        return pd.Series(values, self._history.members.symbols.rename("symbol"), name=name)


def portfolio_risk(
    prices: ManyPrices,
    weights: GivenWeights,
    forecast: OneMarket,
    horizons: tuple[int, ...],
    evaluate_from: Day | None,
    market: pd.Series | pd.DataFrame | None = None,
    known: Mapping[Any, pd.DataFrame] | None = None,
) -> PortfolioRisk:
    """The risk of ``weights``, with each symbol's variance from ``forecast`` unless ``known``."""
    members = Members(Panel.of(prices), forecast, horizons, known)
    risk = PortfolioRisk.of(members, weights, horizons, evaluate_from, market)
    members.variances(horizons[0])  # so that a symbol's bad input is refused now
    return risk
