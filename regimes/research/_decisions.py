"""What a strategy holds in each symbol, and the order that is now due."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pandas as pd

import strategies
from _regimes_base.causality import Causality, weakest

from ._document import Row
from ._inputs import attempt_each
from ._portfolio import TradedPortfolio
from ._strategy import Strategy
from ._symbol_study import SymbolStudy
from ._verdicts import adjusted_p_values, brief, portfolio_test
from ._workers import Workers


@dataclass(frozen=True, eq=False)
class Decision:
    """One symbol's part in a strategy's account.

    Attributes
    ----------
    positions
        What was held from each close, after the delay. In a portfolio, the symbol's weights.
    held, target, decided
        The order that is now due, and the last close's decision, as in ``next_order``.
    rule
        The rule behind that order; None if the default strategy has no edge to trade.
    returns
        The account's, after costs.
    test, p_adjusted
        The account's edge test, and its p-value among those of all the accounts. There is no test
        if the default strategy never traded.
    in_force
        The rule that the default strategy trades in each regime, at the last close.
    """

    positions: pd.Series
    held: float
    target: float
    decided: float
    rule: str | None
    returns: pd.Series
    rule_causality: Causality
    test: strategies.EdgeTest | None = None
    p_adjusted: float = math.nan
    in_force: Mapping[Hashable, str] = field(default_factory=dict)

    @property
    def trade(self) -> float:
        return self.target - self.held

    @property
    def before(self) -> float:
        """The position of the bar before, even under a fill that has closed it since."""
        return self.held or float(self.positions.iloc[-2])

    @property
    def verdict(self) -> str:
        """On the account as a whole."""
        return "none" if self.test is None else self.test.verdict(self.p_adjusted)

    @property
    def is_ruined(self) -> bool:
        """Whether the account lost everything, and so holds nothing."""
        return bool((self.returns.to_numpy() <= -1).any())


class Decisions(NamedTuple):
    """Each symbol's decision, and why the strategy could not be run on any other.

    ``about`` has the columns that say, beside a verdict, what was traded.
    """

    by_symbol: dict[str, Decision]
    failures: dict[str, str]
    about: Row

    @property
    def causality(self) -> Causality:
        """What is known of the look-ahead of the rules that are traded."""
        return weakest("built in", *(each.rule_causality for each in self.by_symbol.values()))


def decide_each(
    strategy: Strategy, parts: Mapping[str, SymbolStudy], workers: Workers
) -> Decisions:
    """Each symbol traded alone."""
    here = not strategy.is_built_in
    found, failures = attempt_each(parts, _decide_one, None if here else workers, "Trading")
    tests = {symbol: each.test for symbol, each in found.items() if each.test is not None}
    adjusted = adjusted_p_values(list(tests.values()), strategy.n_markets - len(tests))
    for symbol, p_adjusted in zip(tests, adjusted, strict=True):
        found[symbol] = replace(found[symbol], p_adjusted=p_adjusted)
    return Decisions(found, failures, strategy.about)


def decide_together(strategy: Strategy, traded: TradedPortfolio) -> Decisions:
    """Each symbol's part in a portfolio."""
    account = traded.account
    test = portfolio_test(account.edge_test(), account, traded.inputs.markets)
    found = {
        symbol: Decision(
            account.weights[symbol],
            order.held,
            order.target,
            order.decided,
            "the portfolio",
            account.returns,
            traded.rule_causality,
            test,
            test.p_edge,
        )
        for symbol, order in zip(account.weights, account.next_order.itertuples(), strict=True)
    }
    return Decisions(found, traded.inputs.failures, strategy.about | traded.about)


def _decide_one(part: SymbolStudy) -> Decision:
    part = replace(part)  # a universe cannot afford to keep each symbol's account
    signals = part.signals
    causality = signals.rule_causality
    if part.strategy.is_default and not signals.positions.to_numpy().any():  # as most are
        flat = signals.positions.iloc[part.first :]
        return Decision(
            flat, 0.0, 0.0, 0.0, signals.rule, flat.iloc[1:], causality, in_force=signals.in_force
        )
    account = part.backtest
    order = account.next_order.iloc[0]
    return Decision(
        account.positions,
        float(order["held"]),
        float(order["target"]),
        float(order["decided"]),
        signals.rule,
        account.returns,
        causality,
        brief(account.edge_test(), part.market, account.causality),
        in_force=signals.in_force,
    )
