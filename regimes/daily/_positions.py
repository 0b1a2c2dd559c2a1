"""A study's decisions as the daily job keeps them: each with its entry in the ledger."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import strategies
from regimes.detectors import detector_name
from regimes.report._study import Study
from regimes.report.sentences._formats import listed
from regimes.report.sentences._positions import is_same
from regimes.research._decisions import Decision
from regimes.research._portfolio import TradedPortfolio
from regimes.research._strategy import Strategy

from ._flips import Flips, flips
from ._recipes import model_of
from .ledger._scores import BPS
from .ledger._statements import Entry, Expectation, Model, Statement

_MOST_NAMED = 25  # the members of a larger universe come and go
_RUINED = "The backtest of this rule lost everything, so it holds nothing."


class Position(NamedTuple):
    """One symbol's decision, with what the job adds to it.

    ``drifted`` is given an earlier day and the weight taken on it, and says what that has become.
    """

    decision: Decision
    statement: Statement
    flips: Flips = Flips([])
    drifted: Callable[[str, float], float] | None = None

    @property
    def warning(self) -> str:
        return _RUINED if self.decision.is_ruined else ""


def positions(study: Study, with_flips: bool) -> dict[str, Position]:
    """Those of the symbols that were studied."""
    decisions = {symbol: own for symbol, own in study.decisions.items() if symbol in study.parts}
    if traded := study.traded_portfolio:
        model = _portfolio_model(study.strategy, traded)
        return {s: _in_portfolio(traded, model, s, own) for s, own in decisions.items()}
    model = _model(study.strategy)
    return {s: _alone(study, model, s, own, with_flips) for s, own in decisions.items()}


def _alone(study: Study, model: Model, symbol: str, own: Decision, with_flips: bool) -> Position:
    part, held = study[symbol], own.positions.to_numpy()
    in_market = (held != 0) | (np.r_[0.0, held[:-1]] != 0)
    expectation = Expectation.of(BPS * own.returns.to_numpy()[in_market[:-1]])
    entry = Entry("position", own.target, baseline=own.before, expectation=expectation)
    terms = part.terms.for_one_trade(part.market.prices.index[-250:])
    if terms["fill"] == "next_open":  # the night that ends a position depends on what it cost
        terms["held_earlier"] = float(held[-3:][0])
    if model.recipe:
        model = model._replace(outputs=own.positions)
    position = Position(own, Statement(model, [entry], terms=terms))
    if with_flips and not own.is_ruined:
        return position._replace(flips=flips(part, own.in_force))
    return position


def _in_portfolio(traded: TradedPortfolio, model: Model, symbol: str, own: Decision) -> Position:
    """It has no flip prices, as each weight depends on every symbol's close."""
    account, markets = traded.account, traded.inputs.markets
    in_market = account.weights.to_numpy()[:-1].any(axis=1)
    expectation = Expectation.of(BPS * own.returns.to_numpy()[in_market])
    terms = account.terms.for_one_trade(markets[symbol].prices.index[-250:])
    statement = Statement(
        model._replace(outputs=own.positions) if model.recipe else model,
        [Entry("position", own.target, baseline=own.held, expectation=expectation)],
        terms={**terms, "share_of_cash": 1 / len(markets)},
    )
    return Position(own, statement, drifted=partial(_drifted, account, symbol, own.held))


def _model(strategy: Strategy) -> Model:
    detector = strategy.detector if strategy.needs_regimes else None
    since = strategy.method.evaluate_from if strategy.is_default else None
    name = f"{strategy.name} since {since}" if since else strategy.name
    named = [name, _described(strategy.terms), *([detector_name(detector)] if detector else [])]
    return model_of(", ".join(named), _rules(strategy), detector)._replace(role="rule")


def _portfolio_model(strategy: Strategy, traded: TradedPortfolio) -> Model:
    """Its label has all that sets the weights; the ledger tells larger universes apart."""
    plan, symbols = traded.plan, sorted(traded.inputs.markets)
    detector = strategy.detector if strategy.needs_regimes else None
    parts = [traded.description.removesuffix(".")]
    if isinstance(plan.weights, Mapping):
        parts += [f"{symbol} {weight:g}" for symbol, weight in plan.weights.items()]
    elif len(symbols) <= _MOST_NAMED:
        parts.append(f"of {listed(symbols, _MOST_NAMED)}")
    if plan.target_volatility:
        parts.append(f"leverage up to {plan.max_leverage:g}")
    if plan.size_by == "recent":
        parts.append("sized by recent volatility")
    parts.append(_described(strategy.terms))
    if detector:
        parts.append(detector_name(detector))
    return model_of(", ".join(parts), plan.weights, _rules(strategy), detector)._replace(
        role="book"
    )


def _rules(strategy: Strategy) -> object:
    return getattr(strategy.policy, "by_regime", None) or getattr(strategy.policy, "tested", {})


def _described(terms: strategies.Terms) -> str:
    """With the rates, as they tell one model from another."""
    parts = [str(terms), *([f"borrowing at {terms.borrow_rate:g}"] if terms.borrow_rate else [])]
    if isinstance(terms.cash_rate, pd.Series):
        parts.append(f"cash at {terms.cash_rate.name}")
    elif terms.cash_rate:
        parts.append(f"cash at {terms.cash_rate:g}")
    return ", ".join(parts)


def _drifted(
    account: strategies.Portfolio, symbol: str, before: float, day: str, position: float
) -> float:
    """What a weight taken on ``day`` has become; ``before``, if no order has been missed."""
    weights, trades = account.weights[symbol].loc[day:], account.trades[symbol].loc[day:]
    if is_same(weights.iloc[0], position) and not trades.iloc[1:-1].any():
        return before
    growth = (account.close[symbol].ffill() / account.equity).loc[day:]
    return position * float(growth.iloc[-1] / growth.iloc[0])
