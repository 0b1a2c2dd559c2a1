"""A backtest of several symbols as one book."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.alignment import align
from _regimes_base.causality import Causality
from _regimes_base.checks import number, unknown, whole_number
from _regimes_base.frames import dated_like
from _regimes_base.inference import DEFAULT_LAGS
from _regimes_base.series import closes, day_name
from strategies._inputs import Day, Floats, Prices, first_row
from strategies.engine._account import Account
from strategies.engine._book import Book
from strategies.engine._holdings import Holdings, Orders
from strategies.engine._metrics import metrics_table
from strategies.engine._terms import Terms
from strategies.evidence._edge import EdgeTest
from strategies.evidence._scrutiny import Scrutiny

from ._benchmark import Benchmarked, at_the_risk_of, differences, equally_weighted
from ._charts import plot_book, plot_weights
from ._closing import Closing, ClosingTimes
from ._desk import Desk
from ._evidence import BookBets
from ._look_ahead import own_weights
from ._orders import orders_of, weight_table
from ._panel import ManyPrices, Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Weights: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, Any] | np.ndarray | Callable[..., Any]
Benchmark: TypeAlias = Account | Prices | Hashable | None


@dataclass(frozen=True, repr=False, eq=False)
class Portfolio(Account):
    """The result of :func:`portfolio`. Its ``close`` has a column for each symbol.

    Its ``metrics``, ``returns``, ``equity``, ``drawdown``, ``intervals``, ``by_year`` and
    ``by_regime`` are a :class:`Backtest`'s. Exposure counts longs and shorts alike.
    """

    _given: pd.DataFrame  # kept so that pandas copies the user's weights before it changes them
    _desk: Desk
    _orders: Orders
    _book: Book

    @cached_property
    def returns(self) -> pd.Series:
        """Simple returns after costs, from the second close on."""
        return pd.Series(self._book.net, self.close.index[1:], name=self.metrics.name)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each symbol's share of equity after the fill that belongs to each close."""
        return self._by_symbol(self._holdings.weights)

    @property
    def positions(self) -> pd.DataFrame:
        """The ``weights``, by a backtest's name for them."""
        return self.weights

    @cached_property
    def trades(self) -> pd.DataFrame:
        """The share of equity bought at each fill, negative if sold; a round trip counts twice."""
        return self._by_symbol(self._holdings.trades)

    @cached_property
    def turnover(self) -> pd.Series:
        """The share of equity traded at each fill, purchases and sales together."""
        return self.trades.abs().sum(axis=1).rename("turnover")

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """Each symbol's part of each return, after its costs. With ``interest`` they add up."""
        return self._by_symbol(self._holdings.earned)

    @cached_property
    def interest(self) -> pd.Series:
        """The part of each return that cash earned, or leverage paid."""
        return pd.Series(self._holdings.interest, self.returns.index, name="interest")

    @cached_property
    def next_order(self) -> pd.DataFrame:
        """What the last close decided, for each symbol: held, target and trade.

        ``held`` is the weight once earlier orders are filled. Without an order, it is the target.
        """
        orders, rows = self._orders, self._holdings.rows
        if self.terms.round_trip:
            held, order = np.zeros(self.close.shape[1]), rows.max()
        else:
            earlier = Orders(orders.weights, np.append(rows[:-1], -1), 0.0)
            held, order = self._desk.trade(earlier, tables=True).weights[-1], rows[-1]
            if (on_its_way := earlier.rows[len(rows) - 1 - self.delay :].max()) >= 0:
                held = orders.weights[on_its_way]
        target = orders.weights[order] if order >= 0 else held
        live = self._desk.panel.listed()[-1] & (self.equity.iloc[-1] > 0)
        table = pd.DataFrame({"held": held * live, "target": target * live}, self.close.columns)
        return table.assign(trade=table["target"] - table["held"]).rename_axis("symbol") + 0.0

    def by_symbol(self) -> pd.DataFrame:
        """Each symbol's mean weight, yearly turnover, and share of the return and of the risk.

        ``contribution`` is its part of the mean return a year, ``profit`` its part of the total
        return, and ``risk_share`` its part of the variance.
        """
        earned, year = self._holdings.earned, self.periods_per_year
        centred = self._book.net - self._book.net.mean()
        variance = np.einsum("i,i", centred, centred) or np.nan
        table = {
            "weight": self._holdings.weights[:-1].mean(axis=0),
            "turnover": np.abs(self._holdings.trades[:-1]).mean(axis=0) * year,
            "contribution": earned.mean(axis=0) * year,
            "profit": np.einsum("i,ij->j", self.equity.to_numpy()[:-1], earned),
            "risk_share": np.einsum("i,ij->j", centred, earned) / variance,
        }
        return pd.DataFrame(table, self.close.columns.rename("symbol"))

    def edge_test(self, lags: int = DEFAULT_LAGS) -> EdgeTest:
        """The test and verdict of :func:`strategies.edge_test`, from the first order on.

        Timing is each symbol's own, summed: holding what rose is no edge.
        """
        return replace(self._bets.judged(lags), causality=self.causality)

    def scrutinize(self, lags: int = DEFAULT_LAGS) -> Scrutiny:
        """The checks of :func:`strategies.scrutinize`."""
        return self._bets.scrutinized(self.edge_test(lags), lags)

    def against(
        self,
        benchmark: Benchmark = None,
        level: float = 0.95,
        *,
        same_risk: bool = True,
        n_paths: int = 2000,
        random_state: int = 0,
    ) -> Benchmarked:
        """Hold the book against a benchmark, with an interval on each difference.

        Parameters
        ----------
        benchmark : optional
            One of the symbols, other prices, or another backtest or portfolio. By default the
            same symbols in equal shares, set each month, on the same terms.
        level : float
            Of the intervals, from a stationary bootstrap of both on the same days.
        same_risk : bool
            Mix the benchmark with cash, or lever it, to the book's volatility.
        """
        name, other, leverage = self._benchmark(benchmark, same_risk)
        options = self.periods_per_year, level, n_paths, random_state
        table = differences(self._book, other, self._metrics, *options)
        returns = pd.DataFrame({"book": self.returns, "benchmark": other.net})
        return Benchmarked(table, name, leverage, returns)

    def plot(self, ax: Axes | None = None, benchmark: Benchmark = None) -> Axes:
        """Draw the equity beside that of a benchmark at the same risk; see :meth:`against`."""
        name, other, _ = self._benchmark(benchmark, same_risk=True)
        return plot_book(self.equity, self.metrics, other.net, name, ax)

    def plot_weights(self, ax: Axes | None = None) -> Axes:
        """Draw what was held: longs stacked above zero, and shorts below."""
        return plot_weights(self.weights, ax)

    @property
    def _kind(self) -> str:
        n_symbols = self.close.shape[1]
        return f"Portfolio of {n_symbols:,} symbol{'s' if n_symbols > 1 else ''}"

    @property
    def _most_invested(self) -> float:
        return self._orders.weights.sum(axis=1).max()

    @cached_property
    def _holdings(self) -> Holdings:
        return self._desk.trade(self._orders, tables=True)

    @cached_property
    def _bets(self) -> BookBets:
        return BookBets(self._desk, self._orders, self._holdings)

    def _books(self) -> Iterator[Book]:
        yield self._book

    def _by_symbol(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.close.index[-len(values) :], self.close.columns)

    def _benchmark(self, benchmark: Benchmark, same_risk: bool) -> tuple[str, Book, float]:
        if benchmark is None:
            name = "equal weights" if self.close.shape[1] > 1 else "buy and hold"
            other = equally_weighted(self._desk, self._orders)
        else:
            name, value = self._value_of(benchmark)
            value = align(value, self.close.index, "benchmark's prices", "outside")
            if value.isna().any():
                raise ValueError(
                    f"The benchmark has no price on {day_name(value.index[value.isna()][0])}. "
                    "Choose one that covers the book's dates, or shorten those."
                )
            other = self._book._replace(net=value.pct_change().fillna(0.0).to_numpy()[1:].copy())
        return (name, *at_the_risk_of(self._book, other)) if same_risk else (name, other, 1.0)

    def _value_of(self, benchmark: Benchmark) -> tuple[str, pd.Series]:
        if isinstance(benchmark, Account):
            if benchmark.equity.ndim != 1:
                raise ValueError("A benchmark is one rule, and this backtest has several.")
            return "the benchmark", benchmark.equity
        if isinstance(benchmark, Hashable):
            if benchmark not in self.close.columns:
                raise ValueError(unknown("benchmark", benchmark, self.close.columns[:20]))
            return str(benchmark), self._desk.panel.close[benchmark]
        close = closes(benchmark)
        return "the benchmark" if close.name in (None, "close") else str(close.name), close


def portfolio(
    prices: ManyPrices,
    weights: Weights,
    cost_bps: float = 1.0,
    fill: str = "close",
    *,
    delay: int = 0,
    borrow_rate: float = 0.0,
    cash_rate: float | pd.Series = 0.0,
    rebalance: str | None = None,
    band: float = 0.0,
    closes_at: ClosingTimes | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    periods_per_year: float | None = None,
) -> Portfolio:
    """Trade several symbols as one book, and value it at each close.

    Use it for an allocation, or for a rule on many markets; :func:`allocate` makes weights from
    rules. A day is counted as in :func:`backtest`, but holdings drift between orders, and costs
    are on the value traded.

    Nothing trades on a day without a price. An order waits out a symbol's holiday, and lapses if
    it is not listed. A holding whose prices end becomes cash at the last of them.

    Parameters
    ----------
    prices : DataFrame or mapping
        A column of closes for each symbol, or ``{symbol: bars}``, which the other fills need.
    weights : DataFrame, mapping or callable
        Shares of equity, negative for short; the rest is cash. Each row is an order to trade to
        them, decided at that date's close. ``{symbol: weight}`` is one order at the first close.
        A function of the prices may give either, and is checked for look-ahead.
    cost_bps, fill, delay, borrow_rate, cash_rate
        The :class:`Terms`.
    rebalance : {"daily", "weekly", "monthly", "quarterly", "yearly"}, optional
        Order the latest weights at the first close of each period, and at no other.
    band : float
        Order them only once some weight is further than this from its target (0.05 is five
        points), or is to be opened, closed or reversed. Without ``rebalance``, look every day.
    closes_at : mapping, optional
        When symbols close, as a time in UTC such as "06:00", or a Series of hours by date. One
        that closes before another cannot know that close, so its orders wait for its next.
        An edge that rests on a symbol without a time, which seems to close early, is "unproven".
    evaluate_from, hindsight, periods_per_year
        As for :func:`backtest`.

    Examples
    --------
    >>> prices = pd.DataFrame({"stocks": [100.0, 150.0, 75.0], "bonds": [100.0, 100.0, 100.0]})
    >>> book = portfolio(prices, {"stocks": 0.5, "bonds": 0.5}, cost_bps=0)
    >>> book.equity.round(3).tolist(), book.weights["stocks"].round(2).tolist()
    ([1.0, 1.25, 0.875], [0.5, 0.6, 0.43])
    """
    terms = Terms(cost_bps, delay, fill, borrow_rate, cash_rate)
    band = number("band (0.05 is five points)", band, 0.0, 1.0)
    if band and terms.round_trip:
        raise ValueError(f"The {terms.fill} fill holds nothing that could drift. Drop the band.")
    panel = Panel.of(prices, periods_per_year)
    first = first_row(panel.dates, evaluate_from)
    whole_number("delay", delay, 0, len(panel.dates) - first - 1)
    desk = Desk.of(panel, first, Closing.of(panel, closes_at), terms)
    causality: Causality = "hindsight" if hindsight else "unchecked"
    if callable(weights):
        table, causality = own_weights(weights, panel, hindsight)
    else:
        by_date = not isinstance(weights, Mapping) and np.ndim(weights) == 2
        table = weight_table(dated_like(prices, weights) if by_date else weights, panel)
        if len(table) == 1 and not hindsight:
            causality = "built in"
    orders = orders_of(table, panel, first, rebalance, band)
    book = desk.trade(orders).book
    metrics = metrics_table(book.sums(), terms.cost_bps, panel.periods_per_year).iloc[0]
    return Portfolio(
        metrics=metrics.rename("portfolio"),
        close=panel.close.iloc[first:],
        terms=terms,
        periods_per_year=panel.periods_per_year,
        causality=causality,
        _given=table,
        _desk=desk,
        _orders=orders,
        _book=book,
    )
