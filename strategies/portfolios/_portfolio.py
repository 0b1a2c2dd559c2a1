"""A backtest of several symbols as one portfolio."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality
from _regimes_base.checks import whole_number
from _regimes_base.declared import DeclaredSeries
from _regimes_base.frames import dated_like
from _regimes_base.inference import DEFAULT_LAGS
from _regimes_base.series import week_and_month
from _regimes_base.wording import counted
from strategies._inputs import Day, Floats, first_row
from strategies.accounts._account import Account, order_table
from strategies.engine._many_symbols import PortfolioRecord, WeightOrders
from strategies.engine._metrics import metrics_table
from strategies.engine._one_symbol import DailyRecord
from strategies.engine._quotes import UNLISTED
from strategies.engine._terms import Terms
from strategies.evidence._scrutiny import Scrutiny
from strategies.evidence._verdict import EdgeTest
from strategies.rules._decisions import DecidedPositions

from ._broker import Broker
from ._charts import plot_weights
from ._closing import Closing, ClosingTimes
from ._evidence import PortfolioBets
from ._look_ahead import own_weights
from ._orders import GivenWeights, Rebalancing, fixed_weights, orders_of, weight_table
from ._panel import ManyPrices, Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

logger = logging.getLogger("regimes.portfolio")

Weights: TypeAlias = GivenWeights | Callable[..., Any]


@dataclass(frozen=True, repr=False, eq=False)
class Portfolio(Account):
    """The result of :func:`portfolio`. Its ``close`` has a column for each symbol.

    Its ``metrics``, ``returns``, ``equity``, ``drawdown``, ``intervals``, ``by_year`` and
    ``by_regime`` are a :class:`Backtest`'s. Exposure counts longs and shorts alike.

    Attributes
    ----------
    rebalancing : str
        When it trades, in words: "bought once", "rebalanced monthly" and so on.
    """

    rebalancing: str
    _given: pd.DataFrame  # kept so that pandas copies the user's weights before it changes them
    _broker: Broker
    _orders: WeightOrders
    _daily: DailyRecord

    @cached_property
    def returns(self) -> pd.Series:
        """Simple returns after costs, from the second close on."""
        return pd.Series(self._daily.net, self.close.index[1:], name=self.metrics.name)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each symbol's weight after the fill that belongs to each close."""
        return self._by_symbol(self._detailed.weights)

    @property
    def positions(self) -> pd.DataFrame:
        """The ``weights``, by a backtest's name for them."""
        return self.weights

    @cached_property
    def trades(self) -> pd.DataFrame:
        """The weight bought at each fill, negative if sold; a round trip counts twice."""
        return self._by_symbol(self._detailed.trades)

    @cached_property
    def turnover(self) -> pd.Series:
        """The weight traded at each fill, purchases and sales together."""
        return self.trades.abs().sum(axis=1).rename("turnover")

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """Each symbol's part of each return, after its costs. With ``interest`` they add up."""
        return self._by_symbol(self._detailed.earned)

    @cached_property
    def interest(self) -> pd.Series:
        """The part of each return that cash earned, or leverage paid."""
        return pd.Series(self._detailed.interest, self.returns.index, name="interest")

    @cached_property
    def next_order(self) -> pd.DataFrame:
        """The order that is now due in each symbol; see :attr:`Backtest.next_order`.

        ``held`` is the weight once earlier orders are filled. Without an order, it is the target.
        """
        weights, rows = self._orders.weights, self._detailed.rows
        due = len(rows) - 1 - self.delay
        if self.terms.round_trip:
            held, order = np.zeros(self.close.shape[1]), rows[: due + 1].max()
        else:
            before = np.where(np.arange(len(rows)) < due, rows, -1)
            earlier = self._broker.trade(WeightOrders(weights, before, 0.0), tables=True)
            held = np.where(np.isnan(earlier.pending), earlier.weights[-1], earlier.pending)
            order = rows[due]
        target = weights[order] if order >= 0 else held
        decided = weights[latest] if (latest := rows[due:].max()) >= 0 else target
        live = (self._broker.quotes.states[-1] != UNLISTED) & (self.equity.iloc[-1] > 0)
        return order_table(held * live, target * live, decided * live, self.close.columns)

    @cached_property
    def closes_early(self) -> pd.Series:
        """By symbol, whether an order that is made from the last closes comes after its own."""
        early = self._broker.closing.early
        return pd.Series(False if early is None else early[-1], self.close.columns, dtype=bool)

    @property
    def notices(self) -> tuple[str, ...]:
        """Which symbols wait for want of a closing time, and whether currencies are mixed."""
        return self._broker.notices

    def by_symbol(self) -> pd.DataFrame:
        """Each symbol's mean weight, yearly turnover, and share of the return and of the risk.

        ``contribution`` is its part of the mean return a year, ``profit`` its part of the total
        return, and ``risk_share`` its part of the variance.
        """
        earned, year = self._detailed.earned, self.periods_per_year
        centred = self._daily.net - self._daily.net.mean()
        variance = np.einsum("i,i", centred, centred) or np.nan
        table = {
            "weight": self._detailed.weights[:-1].mean(axis=0),
            "turnover": np.abs(self._detailed.trades[:-1]).mean(axis=0) * year,
            "contribution": earned.mean(axis=0) * year,
            "profit": np.einsum("i,ij->j", self.equity.to_numpy()[:-1], earned),
            "risk_share": np.einsum("i,ij->j", centred, earned) / variance,
        }
        return pd.DataFrame(table, self.close.columns.rename("symbol"))

    def edge_test(self, lags: int = DEFAULT_LAGS) -> EdgeTest:
        """The test and verdict of :func:`strategies.edge_test`, from the first order on.

        Timing and alpha are each symbol's own, summed: holding what rose is no edge.
        """
        return self._bets.test(lags)

    def scrutinize(self, lags: int = DEFAULT_LAGS) -> Scrutiny:
        """The checks of :func:`strategies.scrutinize`."""
        return self._bets.scrutinized(lags)

    def plot_weights(self, ax: Axes | None = None) -> Axes:
        """Draw what was held: longs stacked above zero, and shorts below."""
        return plot_weights(self.weights, ax)

    @property
    def panel(self) -> Panel:
        """The checked prices, with the days before the first order."""
        return self._broker.panel

    @property
    def _closes(self) -> pd.DataFrame:
        return self._broker.panel.close

    @property
    def _kind(self) -> str:
        return f"Portfolio of {counted(self.close.shape[1], 'symbol')}, {self.rebalancing}"

    @property
    def _most_invested(self) -> float:
        return self._orders.weights.sum(axis=1).max()

    @cached_property
    def _detailed(self) -> PortfolioRecord:
        return self._broker.trade(self._orders, tables=True)

    @cached_property
    def _bets(self) -> PortfolioBets:
        return PortfolioBets(self._broker, self._orders, self._detailed, self.causality)

    def _records(self) -> Iterator[DailyRecord]:
        yield self._daily

    def _by_symbol(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.close.index[-len(values) :], self.close.columns)

    @cached_property
    def _market(self) -> tuple[str, DailyRecord]:
        """The symbols in equal weights, set each month from the day of the first order."""
        broker = self._broker
        if self.terms.round_trip:
            broker = broker.on(replace(self.terms, fill="close"))
        panel, start = broker.panel, broker.first + int(np.argmax(self._orders.rows >= 0))
        trading = panel.trading()[start:]
        equal = pd.DataFrame(trading / trading.sum(axis=1, keepdims=True), panel.dates[start:])
        if isinstance(panel.dates, pd.DatetimeIndex):
            orders = orders_of(equal, panel, broker.first, Rebalancing("monthly", 0.0))
        else:
            _, month = week_and_month(panel.periods_per_year)
            orders = orders_of(equal.iloc[::month], panel, broker.first, Rebalancing(None, 0.0))
        name = "equal weights" if self.close.shape[1] > 1 else "buy and hold"
        return name, broker.trade(orders).daily


def portfolio(
    prices: ManyPrices,
    weights: Weights | DecidedPositions,
    cost_bps: float | None = None,
    fill: str | None = None,
    *,
    delay: int | None = None,
    borrow_rate: float | None = None,
    cash_rate: float | pd.Series | None = None,
    terms: Terms | None = None,
    rebalance: str | None = None,
    band: float = 0.0,
    closes_at: ClosingTimes | None = None,
    series: DeclaredSeries | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    periods_per_year: float | None = None,
) -> Portfolio:
    """Trade several symbols as one portfolio, and value it at each close.

    Use it for an allocation, or for a rule on many markets; :func:`allocate` makes weights from
    rules. A day is counted as in :func:`backtest`, but holdings drift between orders, and costs
    are on the value traded.

    The account opens with its first order. Nothing trades on a day without a price: an order
    waits out a symbol's holiday or halt, and so does a purchase that needs the money of that sale.
    It lapses if the symbol is not listed. A holding whose prices end becomes cash at the last.

    Parameters
    ----------
    prices : DataFrame or mapping
        A column of closes for each symbol, or ``{symbol: bars}``, which the other fills need.
    weights : DataFrame, mapping or callable
        Fractions of the equity, negative for short; the rest is cash. Each row of a table is an
        order to trade to them, decided at that date's close. ``{symbol: weight}`` is restored at
        every close. A function of the prices may give either, and is checked for look-ahead.
    cost_bps, fill, delay, borrow_rate, cash_rate, terms
        The :class:`Terms`, one by one or whole.
    rebalance : {"daily", "weekly", "monthly", "quarterly", "yearly", "never"}, optional
        Order the latest weights at the first close of each period, and at no other. "never"
        orders the first weights once, and again only when one of their symbols lists.
    band : float
        Order them only once some weight is further than this from its target (0.05 is five
        points), or is to be opened, closed or reversed. Without ``rebalance``, look every day.
    closes_at : mapping, optional
        When symbols close: an exchange's code such as "XTKS", a time such as "15:30 Asia/Tokyo"
        or "06:00" in UTC, or a Series of hours by date. By default, as their prices say. One that
        closes before another cannot know that close, so its orders wait for its next.
    series : mapping, optional
        Outside series by name. A function then gets ``{symbol: bars}``, with a column for each.
    evaluate_from, hindsight, periods_per_year
        As for :func:`backtest`.

    See Also
    --------
    allocate : Weights from rules.
    backtest : One symbol.
    regimes.forecast_risk : With ``weights``, what a portfolio could lose.

    Notes
    -----
    A row of weights on a day without a close is decided at the next close, and one for a whole
    month, such as "2021-02", when that month ends. A symbol that the weights leave out is not held.
    A missing weight is refused where it could mean either "none" or "as before". A symbol with no
    price for over two weeks has ended, and one whose last price is 0 is a total loss. Weekly or
    monthly bars among faster ones count from the end of their period.

    Examples
    --------
    >>> prices = pd.DataFrame({"stocks": [100.0, 150.0, 75.0], "bonds": [100.0, 100.0, 100.0]})
    >>> held = portfolio(prices, {"stocks": 0.5, "bonds": 0.5}, cost_bps=0, rebalance="never")
    >>> held.equity.round(3).tolist(), held.weights["stocks"].round(2).tolist()
    ([1.0, 1.25, 0.875], [0.5, 0.6, 0.43])
    """
    terms = Terms.of(terms, cost_bps, delay, fill, borrow_rate, cash_rate)
    panel = Panel.of(prices, periods_per_year, series)
    first = first_row(panel.dates, evaluate_from)
    whole_number("delay", terms.delay, 0, len(panel.dates) - first - 1)
    given, causality = _decided(weights, prices, panel, hindsight)
    rebalancing = Rebalancing.of(rebalance, band, fixed_weights(given, panel) is not None)
    if rebalancing.band and terms.round_trip:
        raise ValueError(f"The {terms.fill} fill holds nothing that could drift. Drop the band.")
    table = weight_table(given, panel)
    orders = orders_of(table, panel, first, rebalancing)
    idle = min(int(np.argmax(orders.rows >= 0)), len(orders.rows) - 1 - max(terms.delay, 1))
    first, orders = first + idle, orders._replace(rows=orders.rows[idle:])
    broker = Broker.of(panel, first, Closing.of(panel, closes_at, table), terms)
    for notice in broker.notices:
        logger.warning("%s", notice)
    daily, timeline = broker.trade(orders).daily, panel.timeline.since(first)
    metrics = metrics_table(daily.sums(), terms.cost_bps, *timeline.year()).iloc[0]
    return Portfolio(
        metrics=metrics.rename("portfolio"),
        close=panel.close.iloc[first:],
        terms=terms,
        causality=causality,
        _timeline=timeline,
        rebalancing=rebalancing.words(orders),
        _given=table,
        _broker=broker,
        _orders=orders,
        _daily=daily,
    )


def _decided(
    weights: Weights | DecidedPositions, prices: ManyPrices, panel: Panel, hindsight: bool
) -> tuple[Any, Causality]:
    """The weights as numbers, and what is known of their look-ahead."""
    if isinstance(weights, DecidedPositions):
        return weights
    if callable(weights):
        return own_weights(weights, panel, hindsight)
    by_date = not isinstance(weights, Mapping) and np.ndim(weights) == 2
    given = dated_like(prices, weights) if by_date else weights
    if hindsight:
        return given, "hindsight"
    is_one_order = len(given) == 1 if by_date else fixed_weights(given, panel) is not None
    return given, "built in" if is_one_order else "unchecked"
