"""Backtests of many rules on plain arrays."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from strategies._inputs import Floats

from ._metrics import Sums, metrics_from
from ._one_symbol import run_rules
from ._pricing import Pricing
from ._terms import Terms


def backtest_arrays(
    market: Floats,
    positions: Floats,
    cost_bps: float = Terms.cost_bps,
    delay: int = 0,
    *,
    borrow: float = 0.0,
    cash: ArrayLike | None = None,
    periods_per_year: float = 252,
    n_jobs: int | None = 1,
) -> tuple[Floats, dict[str, Floats]]:
    """:func:`strategies.backtest` of many rules without pandas. Values must be finite.

    Use it inside a search of your own, where labelling the results would cost more than trading.

    Parameters
    ----------
    market : ndarray of shape (n_closes - 1,)
        Simple returns; ``market[t]`` is earned from close t to close t+1.
    positions : ndarray of shape (n_rules, n_closes)
        A row for each rule.
    borrow, cash : float
        Rates for one period, not for a year; ``cash`` may have a value for each return.
        Without ``cash``, leverage pays 5% a year.

    Returns
    -------
    returns : ndarray of shape (n_rules, n_closes - 1)
        After costs.
    metrics : dict
        For each metric, an array with a value for each rule.

    See Also
    --------
    backtest : The same on labelled data, with a verdict and charts.

    Examples
    --------
    >>> market, positions = np.array([0.01, -0.02]), np.array([[1.0, -1.0, 0.0]])
    >>> returns, metrics = backtest_arrays(market, positions, cost_bps=0)
    >>> returns.tolist(), metrics["total_return"].round(4).tolist()
    ([[0.01, 0.02]], [0.0302])
    """
    n_days = len(market)
    if not n_days:
        raise ValueError("A backtest needs at least one return.")
    if positions.ndim != 2 or positions.shape[1] != n_days + 1:
        raise ValueError(f"Positions need the shape (rules, {n_days + 1}), not {positions.shape}.")
    terms = Terms(cost_bps, delay)
    rates = terms.usual_rates(pd.RangeIndex(1), periods_per_year)._replace(
        borrow=np.array([borrow])
    )
    if cash is not None:
        rates = rates._replace(cash=np.asarray(cash), margin=np.zeros(1))
    net = np.empty((len(positions), n_days))
    pricing = Pricing.from_arrays(market, np.empty(0), rates, terms)
    sums = run_rules(positions, pricing, n_jobs, net)
    return net, metrics_from(Sums(*sums.T), cost_bps, periods_per_year)
