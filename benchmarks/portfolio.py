"""A portfolio of 397 stocks with costs: daily against vectorbt, and monthly against bt."""

import math
from typing import Any

import numpy as np
import pandas as pd

import strategies
from benchmarks.markets import HAS_DATA, STOCKS, real_closes
from benchmarks.race import Entrants, Race

N_STOCKS, N_DAYS = 397, 4863
COST_BPS = 10


def stocks() -> pd.DataFrame:
    """Real stocks where REGIMES_REFERENCE_DIR has them, else as many simulated ones."""
    if HAS_DATA:
        return real_closes(STOCKS).dropna(axis=1).copy()
    moves = np.random.default_rng(0).normal(3e-4, 0.02, (N_DAYS, N_STOCKS))
    dates = pd.bdate_range("2007-01-01", periods=N_DAYS)
    return pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), dates).add_prefix("S")


def _agree(ours: Any, theirs: float) -> bool:
    # The peers pay a day's costs from the last symbols bought, or from cash; we, in proportion.
    return math.isclose(1 + ours.metrics["total_return"], theirs, rel_tol=2e-3)


def daily_entrants() -> Entrants:
    """An order for every stock on every day."""
    import vectorbt

    prices = stocks()
    weights = 0 * prices + 1 / prices.shape[1]

    def peer() -> float:
        shared = {"group_by": True, "cash_sharing": True, "call_seq": "auto"}
        account = vectorbt.Portfolio.from_orders(
            prices, weights, size_type="targetpercent", fees=COST_BPS / 1e4, **shared
        )
        return float(1 + account.total_return())

    return Entrants(lambda: strategies.portfolio(prices, weights, COST_BPS), peer, _agree)


def monthly_entrants() -> Entrants:
    """Equal weights at each month's first close."""
    import bt

    prices = stocks()
    equal = dict.fromkeys(prices, 1 / prices.shape[1])

    def peer() -> float:
        algos = bt.algos
        steps = [algos.RunMonthly(), algos.SelectAll(), algos.WeighEqually(), algos.Rebalance()]
        test = bt.Backtest(
            bt.Strategy("equal", steps),
            prices,
            integer_positions=False,
            commissions=lambda shares, price: abs(shares) * price * COST_BPS / 1e4,
        )
        test.run()
        return float(test.strategy.prices.iloc[-1] / 100)

    def ours() -> strategies.Portfolio:
        return strategies.portfolio(prices, equal, COST_BPS, rebalance="monthly")

    return Entrants(ours, peer, _agree)


RACES = [
    Race("397 stocks, rebalanced daily with costs", "vectorbt `from_orders`", 50, daily_entrants),
    Race("397 stocks, rebalanced monthly with costs", "bt", 200, monthly_entrants),
]
