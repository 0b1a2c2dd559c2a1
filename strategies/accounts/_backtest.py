"""Backtests with costs, delay, borrowing, a cash rate and ruin."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from _regimes_base.checks import whole_number
from _regimes_base.declared import DeclaredSeries
from _regimes_base.frames import dated_like
from _regimes_base.inference import DEFAULT_LAGS
from _regimes_base.series import price_table
from strategies._inputs import (
    Day,
    Floats,
    Mask,
    Positions,
    Prices,
    first_row,
    mask_on,
    simple_returns,
)
from strategies.engine._metrics import Sums, metrics_from
from strategies.engine._one_symbol import DailyRecord, run_rules
from strategies.engine._pricing import Pricing, frozen
from strategies.engine._terms import Terms
from strategies.engine._years import Timeline
from strategies.evidence._edge import RuleOnMarket
from strategies.evidence._scrutiny import Scrutiny, scrutinized
from strategies.evidence._verdict import EdgeTest
from strategies.rules._decisions import DecidedPositions, decide
from strategies.rules._sizing import recent_volatility

from ._account import Account, order_table


@dataclass(frozen=True, repr=False, eq=False)
class Backtest(Account):
    """The result of :func:`backtest`. Series become DataFrames if the positions were one.

    Attributes
    ----------
    metrics : Series
        total_return, cagr, volatility, sharpe, sortino, max_drawdown, longest_drawdown,
        turnover, exposure, hit_rate and break_even_bps; a row for each of several rules.
    close : Series
    terms : Terms
    periods_per_year : float
    causality : str
        What is known of the positions' look-ahead: "built in", "checked", "unchecked" (as bare
        positions are) or "hindsight".
    """

    _decided: pd.Series | pd.DataFrame
    _prices: pd.DataFrame  # with the history before the account opens
    _where: Mask
    _given_periods: float | None
    _pricing: Pricing
    _n_jobs: int | None

    @cached_property
    def returns(self) -> pd.Series | pd.DataFrame:
        """Simple returns after costs, from the second close on. Many rules' fill much memory."""
        rows, dates = _rows(self._decided), self.close.index[1:]
        net = np.empty((len(rows), len(dates)))
        run_rules(rows, self._pricing, self._n_jobs, net)
        if self._decided.ndim == 1:
            return pd.Series(net[0], dates, name=self.metrics.name, copy=False)
        return pd.DataFrame(net.T, dates, self._decided.columns, copy=False)

    @cached_property
    def positions(self) -> pd.Series | pd.DataFrame:
        """The position ordered at each close: after the delay, and nothing after ruin."""
        return self._decided.shift(self.delay, fill_value=0.0).where(self.equity > 0, 0.0)

    @cached_property
    def next_order(self) -> pd.DataFrame:
        """The order that is now due, in a row for the symbol or for each of several rules.

        ``trade`` takes the position from ``held`` to ``target``. With a ``delay`` that is the
        decision of an earlier close, and ``decided`` is that of the last.
        """
        held, target = _rows(self.positions.iloc[-2:]).T
        alive = _rows(self.equity)[:, -1] > 0
        names = self._decided.columns if self._decided.ndim == 2 else pd.Index([self.close.name])
        held = held * (alive & (not self.terms.round_trip))
        return order_table(held, target, _rows(self._decided)[:, -1] * alive, names)

    def edge_test(self, lags: int = DEFAULT_LAGS) -> EdgeTest:
        """The test and verdict of :func:`strategies.edge_test`, on the days of ``where``."""
        return self._rule.bets(self.terms, self._pricing).test(lags)

    def scrutinize(self, lags: int = DEFAULT_LAGS) -> Scrutiny:
        """The checks of :func:`strategies.scrutinize`, on the days of ``where``."""
        return scrutinized(self._rule, self.terms, lags)

    @property
    def _rule(self) -> RuleOnMarket:
        self._require_one_rule()
        first = len(self._prices) - len(self.close)
        positions = np.append(np.zeros(first), self._decided)
        return RuleOnMarket(
            self._prices, positions, self._where, first, self.causality, self._given_periods
        )

    @cached_property
    def _market(self) -> tuple[str, DailyRecord]:
        pricing = self._pricing
        if self.terms.round_trip:
            pricing = pricing._replace(moves=frozen(simple_returns(self.close)), round_trip=False)
        return "buy and hold", DailyRecord.of(np.ones(len(self.close)), pricing)

    @property
    def _closes(self) -> pd.DataFrame:
        return self._prices["close"].to_frame(self.close.name)

    @property
    def _kind(self) -> str:
        return "Backtest"

    @property
    def _most_invested(self) -> float:
        return self._decided.to_numpy().max()

    def _records(self) -> Iterator[DailyRecord]:
        return (DailyRecord.of(positions, self._pricing) for positions in _rows(self._decided))


def backtest(
    close: Prices,
    positions: Positions | DecidedPositions | str,
    cost_bps: float | None = None,
    delay: int | None = None,
    *,
    fill: str | None = None,
    borrow_rate: float | None = None,
    cash_rate: float | pd.Series | None = None,
    terms: Terms | None = None,
    where: pd.Series | None = None,
    series: DeclaredSeries | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    periods_per_year: float | None = None,
    n_jobs: int | None = None,
) -> Backtest:
    """Trade ``positions``, and value the account at each close.

    Use it for a rule's equity curve and metrics; its ``edge_test()`` says whether they are luck.

    With ``w`` the position after the delay and ``R`` the market's simple return while it is
    held, day t+1 earns ::

        w[t] * R[t+1] - cost * |w[t] - v[t]| + (1 - w[t]) * cash - max(-w[t], 0) * borrow

    where ``v[t]`` is what the last day's move has made of ``w[t-1]``, so keeping a part or a
    leveraged position at its weight pays for the trades that it takes. A weight of 1 or -1 stays.

    A day that loses everything is ruin: it returns -100%, and the equity stays at zero.

    Parameters
    ----------
    close : Series or DataFrame
        Closes, or whole bars, which every fill but "close" needs.
    positions : Series, DataFrame or callable
        The weight to hold from each close, negative for short; a column for each of
        several rules; or a rule, or a function of the prices that gives either. Flat
        before its first value.
    cost_bps, delay, fill, borrow_rate, cash_rate, terms
        The :class:`Terms`, one by one or whole. ``cash_rate`` is also the ratios' risk-free rate.
    where : Series of bool, optional
        Be flat on other days. The result's ``edge_test`` is then of these days alone.
    series : mapping, optional
        Outside series by name, such as ``{"vix": vix}``. Each is a column of the bars that a
        function gets, as it was known at each close.
    evaluate_from : date, optional
        Let the rule see all the history, and open the account at the first close from this date.
    hindsight : bool
        Allow a function that looks ahead, which is otherwise refused.
    periods_per_year : float, optional
        The bars in a year, for the metrics, the verdict and a rule's ``target_volatility``. By
        default, what the dates imply.
    n_jobs : int, optional
        Threads for many rules; by default every core.

    See Also
    --------
    edge_test : Whether the result is more than luck, and what to expect.
    portfolio : Several symbols as one account.
    regimes.sweep : Many variants, with every one counted.

    Notes
    -----
    Positions that start late are flat until then, and those days count in the metrics. Positions
    beyond the closes are cut, and the last date may be missing. A gap, a date given twice and a
    date without a close are errors. An array needs a row for each close.

    Examples
    --------
    >>> run = backtest(pd.Series([100.0, 90.0, 94.5]), [1, 1, 1], cost_bps=0)
    >>> run.equity.round(3).tolist(), round(float(run.metrics["max_drawdown"]), 3)
    ([1.0, 0.9, 0.945], -0.1)
    """
    terms = Terms.of(terms, cost_bps, delay, fill, borrow_rate, cash_rate)
    prices = price_table(close)
    if len(prices) < 2:
        raise ValueError(f"A backtest needs at least two closes; got {len(prices)}.")
    first = first_row(prices.index, evaluate_from)
    whole_number("delay", terms.delay, 0, len(prices) - first - 1)
    timeline = Timeline.of(prices.index, periods_per_year).since(first)
    pricing = Pricing.of(prices, terms, first, periods_per_year)
    sizing = recent_volatility(prices["close"], periods_per_year) if periods_per_year else None
    decided, causality = decide(close, positions, hindsight, sizing, series=series)
    inside = mask_on(prices.index, dated_like(close, where))
    if where is not None:
        decided = decided.mul(inside, axis=0) + 0.0  # no -0.0
    decided = decided.iloc[first:]
    if not decided.size:
        raise ValueError("The positions have no columns.")
    sums = run_rules(_rows(decided), pricing, n_jobs)
    metrics = metrics_from(Sums(*sums.T), terms.cost_bps, *timeline.year())
    if decided.ndim == 1:
        name: Hashable = "strategy" if decided.name is None else decided.name
        table = pd.Series({metric: values[0] for metric, values in metrics.items()}, name=name)
    else:
        table = pd.DataFrame(metrics, index=decided.columns)
    symbol = close.name if isinstance(close, pd.Series) else "close"
    kept = prices["close"].iloc[first:].rename(symbol).copy()
    return Backtest(
        table,
        kept,
        terms,
        causality,
        timeline,
        decided,
        prices,
        inside,
        periods_per_year,
        pricing,
        n_jobs,
    )


def _rows(positions: pd.Series | pd.DataFrame) -> Floats:
    return np.atleast_2d(positions.to_numpy().T)
