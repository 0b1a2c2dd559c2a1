"""What a ledger knows a strategy by: all the settings that decide its positions.

A label is a stored key, though it is made of words. To change its spelling ends every record.
"""

from collections.abc import Iterator, Mapping

import pandas as pd

import strategies
from _regimes_base.plain_text import function_name
from _regimes_base.wording import capitalised, listed
from regimes.detectors import detector_name
from regimes.forecasts import Forecast
from regimes.report._study import Study
from regimes.research._portfolio import TradedPortfolio, leading_market
from regimes.research._strategy import Strategy

from ._recipes import model_of
from .ledger._statements import ModelIdentity

_MOST_NAMED = 25  # the members of a larger universe come and go


def strategy_model(study: Study) -> ModelIdentity:
    """The model behind the study's positions."""
    strategy, traded = study.strategy, study.traded_portfolio
    detector = strategy.detector if strategy.needs_regimes else None
    since = strategy.method.evaluate_from if strategy.is_default else None
    name = f"{strategy.name} since {since}" if since else strategy.name
    parts = [*(_portfolio(strategy, traded) if traded else [name]), *_terms(strategy.terms)]
    answers = _answers_read(study)
    if detector is None and any(answer.uses_regimes for answer in answers):
        detector = strategy.detector
    parts += [answer.model for answer in answers]
    label = ", ".join([*parts, *([detector_name(detector)] if detector else [])])
    code = [list(strategy.policy.rules), detector, *(answer.code for answer in answers)]
    if traded is None:
        return model_of(label, *code)._replace(role="rule")
    return model_of(label, traded.plan.weights, *code)._replace(role="book")


def _answers_read(study: Study) -> list[Forecast]:
    """The user's forecasts that the rules trade."""
    read = {name for rule in study.strategy.policy.rules for name in getattr(rule, "needs", ())}
    return [each for name, each in next(iter(study.parts.values())).answers.items() if name in read]


def _portfolio(strategy: Strategy, traded: TradedPortfolio) -> Iterator[str]:
    plan, symbols = traded.plan, sorted(traded.inputs.markets)
    if callable(plan.weights):
        yield f"The weights of {function_name(plan.weights)}"
    else:
        yield from _weighting(strategy, traded)
    if plan.target_volatility:
        yield f"aiming at a volatility of {100 * plan.target_volatility:g}%"
    if plan.band:
        looking = f", looking {plan.rebalance}" if plan.rebalance else ""
        yield f"traded when {100 * plan.band:g} points off{looking}"
    elif plan.rebalance or not callable(plan.weights):
        yield f"traded {plan.rebalance or 'at every close'}"
    if plan.weights_by_regime:
        for regime, table in plan.weights_by_regime.items():
            yield from (f"{symbol} {weight:g} in {regime}" for symbol, weight in table.items())
    elif isinstance(plan.weights, Mapping):
        yield from (f"{symbol} {weight:g}" for symbol, weight in plan.weights.items())
    elif len(symbols) <= _MOST_NAMED:
        yield f"of {listed(symbols, _MOST_NAMED)}"
    if plan.target_volatility:
        yield f"leverage up to {plan.max_leverage:g}"
    if plan.size_by == "recent":
        yield "sized by recent volatility"


def _weighting(strategy: Strategy, traded: TradedPortfolio) -> Iterator[str]:
    plan, inputs = traded.plan, traded.inputs
    yield capitalised(strategy.name.replace("_", " "))
    if strategy.needs_regimes:
        whose = plan.regime_of or "each symbol"
        if plan.regime_of in inputs.outside or (plan.weights_by_regime and not plan.regime_of):
            whose = leading_market(plan, inputs).name
        yield f"by the regimes of {whose}"
    if plan.top:
        yield f"in the strongest {plan.top} by {plan.ranking}"
    if plan.weights is not None:
        yield "in fixed shares"
    elif plan.weighting == "equal":
        yield "in equal shares"
    else:
        yield f"in shares of {plan.weighting.replace('_', ' ')}"


def _terms(terms: strategies.Terms) -> Iterator[str]:
    yield f"{terms.cost_bps:g} bp a trade, delay {terms.delay}"
    if terms.fill != "close":
        yield f"{terms.fill.replace('_', '-')} fill"
    if terms.borrow_rate:
        yield f"borrowing at {terms.borrow_rate:g}"
    if isinstance(terms.cash_rate, pd.Series):
        yield f"cash at {terms.cash_rate.name}"
    elif terms.cash_rate:
        yield f"cash at {terms.cash_rate:g}"
