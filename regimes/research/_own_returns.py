"""A user's own returns, split by the regimes of the markets in a job."""

from itertools import islice
from typing import Any

import pandas as pd

import strategies
from regimes.data import Market

from ._inputs import Inputs
from ._strategy import Strategy

RETURNS_TABLES = ("returns", "returns_tests")
MOST_MARKETS = 5


def returns_tables(
    returns: pd.Series, inputs: Inputs, strategy: Strategy
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """The figures and tests of `strategies.by_regime` for the first markets, and the failures."""
    method, cash_rate = strategy.method, strategy.terms.cash_rate
    if method.evaluate_from is not None:
        returns = returns[returns.index > pd.Timestamp(method.evaluate_from)]

    def split(market: Market) -> strategies.ByRegime:
        draws: dict[str, Any] = {"n_paths": method.n_paths, "random_state": method.seed}
        detection = strategy.detector.detect(market.prices)
        return strategies.by_regime(
            returns, detection, cash_rate=0.0 if cash_rate is None else cash_rate, **draws
        )

    first = inputs._replace(markets=dict(islice(inputs.markets.items(), MOST_MARKETS)))
    found, failures = first.each(split)
    figures = {
        symbol: own.table.assign(
            name=returns.name, period=own.period, causality=own.causality, conclusion=own.conclusion
        )
        for symbol, own in found.items()
    }
    tests = {symbol: own.tests for symbol, own in found.items()}
    stacked = (pd.concat(each, names=["symbol"]).reset_index() for each in (figures, tests))
    return dict(zip(RETURNS_TABLES, stacked, strict=True)), failures
