"""What the whole account could lose: a portfolio's weights, or a broker's holdings, in money."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import pandas as pd

from _regimes_base.results import Result
from _regimes_base.series import periods_per_year, usual_horizons, week_and_month
from _regimes_base.wording import bar_name
from regimes.data import Market
from regimes.forecasts import Forecast
from regimes.forecasts.risk import (
    Context,
    NotReplayedError,
    PortfolioRisk,
    RiskForecast,
    risk_in_context,
)
from regimes.forecasts.risk._forecast import by_horizon
from regimes.forecasts.risk._portfolio import portfolio_risk
from strategies.portfolios import Panel

from ._context import context_of
from ._document import Row
from ._forecasts import of_loss
from ._method import Method
from ._portfolio import TradedPortfolio

_MOST_PAIRS = 10


class ReplayedPeriod(NamedTuple):
    """From the close of one day to that of another."""

    name: str
    start: str
    end: str


# Each runs from the S&P 500's highest close to its lowest.
CRISES = (
    ReplayedPeriod("2008", "2007-10-09", "2009-03-09"),
    ReplayedPeriod("March 2020", "2020-02-19", "2020-03-23"),
    ReplayedPeriod("2022", "2022-01-03", "2022-10-12"),
)


class HeldWeights(NamedTuple):
    """What an account holds, fixed or by date, with the markets of that.

    Attributes
    ----------
    equity
        What the account is worth, in its ``currency``; NaN if that is not known.
    notices
        What of the account the weights leave out.
    panel
        The markets' prices on common dates, if they have been joined already.
    """

    markets: Mapping[str, Market]
    weights: pd.DataFrame | pd.Series
    equity: float = math.nan
    currency: str | None = None
    notices: tuple[str, ...] = ()
    panel: Panel | None = None

    @classmethod
    def of_portfolio(cls, traded: TradedPortfolio) -> Self:
        """Each close's weights, and at the last what the order that is due will make them."""
        weights, order = traded.account.weights.copy(), traded.account.next_order
        weights.iloc[-1] = order["target"]
        return cls(
            traded.inputs.markets,
            weights,
            traded.plan.equity or math.nan,
            panel=traded.account.panel,
        )


@dataclass(frozen=True, repr=False, eq=False)
class AccountRisk(Result):
    """The risk of a study's portfolio or holdings, as ``study.account_risk`` gives it.

    Attributes
    ----------
    risk : PortfolioRisk
        The forecast itself, in fractions of the account.
    tail : float
        The chance of a loss beyond the value at risk.
    """

    risk: PortfolioRisk
    tail: float
    held: HeldWeights

    @classmethod
    def of(
        cls,
        held: HeldWeights,
        method: Method,
        horizons: tuple[int, ...] = (),
        variances: Mapping[str, pd.DataFrame] | None = None,
    ) -> Self:
        """By default over a bar and a week. Symbols with ``variances`` are not forecast again."""
        panel = held.panel or Panel.of({name: each.prices for name, each in held.markets.items()})
        contexts = {symbol: context_of(market) for symbol, market in held.markets.items()}
        indices = (each.market for each in contexts.values() if each.market is not None)
        risk = portfolio_risk(
            panel,
            held.weights,
            partial(_in_own_context, contexts),
            horizons or usual_horizons(panel.periods_per_year)[:2],
            method.evaluate_from,
            next(indices, None),
            variances,
        )
        return cls(risk, method.tail, held)

    @cached_property
    def periods_per_year(self) -> float:
        return periods_per_year(self.risk.returns.index)

    @property
    def usual_horizons(self) -> tuple[int, ...]:
        """A bar, a week and a month."""
        return usual_horizons(self.periods_per_year)

    @property
    def notices(self) -> tuple[str, ...]:
        """What the figures leave out or assume."""
        return *self.held.notices, *self.risk.notices

    @cached_property
    def forecast(self) -> Forecast:
        """The next bar's value at risk, as the ledger keeps and scores it."""
        limits = self.risk.value_at_risk(1, self.tail)
        return of_loss(limits, self.risk.returns.shift(-1), self.tail)

    def outlook(self, horizon: int) -> Row:
        """The last close's volatility and losses over ``horizon`` bars, and the limit's record."""
        latest, equity = self.risk.latest(horizon, self.tail), self.held.equity
        row: Row = {"as_of": self.risk.as_of, "bar": bar_name(self.periods_per_year)}
        row |= {"horizon": horizon, "tail": self.tail}
        for name, estimate in latest.items():
            row |= estimate.columns(name)
        return row | {
            "value_at_risk_amount": equity * row["value_at_risk"],
            "expected_shortfall_amount": equity * row["expected_shortfall"],
            **self.risk.breach_rate(horizon, self.tail).columns("breach_rate"),
            "equity": equity,
            "currency": self.held.currency,
            "cash_weight": 1 - float(self.risk.holdings.sum()),
            "notices": list(self.notices),
        }

    def outlooks(self) -> pd.DataFrame:
        """The `outlook` over the two nearest of the usual horizons."""
        return pd.DataFrame(map(self.outlook, self.usual_horizons[:2]))

    def contributions(self) -> pd.DataFrame:
        """Each holding's weight, worth and "share" of next week's variance, the largest first."""
        weights, shares = self.risk.holdings, self.risk.contributions(self._week)
        table = pd.DataFrame(
            {"share": shares, "weight": weights, "amount": weights * self.held.equity}
        )
        return (
            table[weights != 0].sort_values("share", ascending=False, kind="stable").reset_index()
        )

    def correlations(self) -> pd.DataFrame:
        """The pairs that do most to next week's risk by moving together more or less than usual.

        "volatility_ratio" is the account's volatility over what it would be if all were as usual.
        """
        pairs = self.risk.correlations(self._week)
        ratio = max(1 - pairs["effect"].sum(), 1e-12) ** -0.5
        return pairs.head(_MOST_PAIRS).reset_index().assign(volatility_ratio=ratio)

    def replays(self, periods: Iterable[ReplayedPeriod] = CRISES) -> pd.DataFrame:
        """What today's weights would have made in each period, or a "reason" why none can say."""
        return pd.DataFrame(map(self._replayed, periods))

    def tables(self, *, in_full: bool) -> dict[str, pd.DataFrame]:
        """For a study's document: the losses and what makes them; ``in_full``, all of the page."""
        tables = {
            "portfolio_risk": self.outlooks(),
            "portfolio_contributions": self.contributions(),
        }
        if in_full:
            tables |= {"portfolio_pairs": self.correlations(), "portfolio_replays": self.replays()}
        return tables

    @property
    def title(self) -> str:
        return "\n".join([self.risk.title, *self.held.notices])

    def summary(self) -> pd.DataFrame:
        """The losses over a bar, a week and a month, as fractions and in money."""
        table = pd.DataFrame(map(self.outlook, self.usual_horizons)).set_index("horizon")
        losses = [
            name + unit
            for name in ("value_at_risk", "expected_shortfall")
            for unit in ("", "_amount")
        ]
        return table[["volatility", "tail", *losses]].dropna(axis="columns", how="all")

    def _printed(self) -> pd.DataFrame:
        return by_horizon(self.summary(), self.risk._bar)

    @property
    def _week(self) -> int:
        return week_and_month(self.periods_per_year)[0]

    def _replayed(self, period: ReplayedPeriod) -> Row:
        row: Row = period._asdict() | dict.fromkeys(
            ("total_return", "amount", "max_drawdown"), math.nan
        )
        try:
            found = self.risk.replay(period.start, period.end)
        except NotReplayedError as error:
            return row | {"estimated": [], "reason": str(error)}
        return row | {
            "total_return": found.total_return,
            "amount": found.total_return * self.held.equity,
            "max_drawdown": found.max_drawdown,
            "estimated": list(map(str, found.estimated)),
            "reason": "",
        }


def _in_own_context(
    contexts: Mapping[str, Context], symbol: Hashable, bars: pd.DataFrame
) -> RiskForecast:
    return risk_in_context(bars, (1,), contexts[str(symbol)])
