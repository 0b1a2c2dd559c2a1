"""What a study tells a ledger: each forecast, and each symbol's position."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from regimes.data import Market
from regimes.detectors import detector_name
from regimes.forecasts import Forecast
from regimes.report._study import Study
from regimes.research._decisions import Decision
from regimes.research._document import Document, Row
from regimes.research._symbol_study import SymbolStudy
from regimes.research.sections._section import Section
from strategies.engine import BPS

from ._labels import strategy_model
from ._recipes import model_of
from .ledger._statements import POSITION, Entry, Expectation, ModelIdentity, Statement

_BARS_FOR_RATES = 250


class _ForecastEntry(NamedTuple):
    """A `Forecast` without the history that a ledger does not need, to come from a worker."""

    entry: Entry
    model: ModelIdentity
    uses_regimes: bool

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        model = model_of(forecast.model, *forecast.code)
        if model.recipe:
            model = model._replace(outputs=forecast.values)
        return cls(Entry.of(forecast), model, forecast.uses_regimes)


def _entries(part: SymbolStudy) -> list[Row]:
    return [{"forecasts": [_ForecastEntry.of(each) for each in part.forecasts]}]


ENTRIES = Section("entries", _entries)


def traded_markets(study: Study) -> dict[str, Market]:
    """Those that were studied, and any others of a portfolio that are too short for that."""
    others = study.traded_portfolio.inputs.markets if study.traded_portfolio else {}
    return {**study.markets, **others}


def statements_of(study: Study, document: Document) -> dict[str, list[Statement]]:
    """For each symbol, what its forecasters say, and last its position if it has one."""
    today, entries = map(document.by_symbol, ("today", ENTRIES.name))
    detector = model_of(detector_name(study.strategy.detector), study.strategy.detector)
    said = {
        symbol: list(_forecasts(part, today[symbol], entries[symbol]["forecasts"], detector))
        for symbol, part in study.parts.items()
    }
    for symbol, statement in _positions(study):
        said.setdefault(symbol, []).append(statement)
    return said


def _forecasts(
    part: SymbolStudy, today: Row, forecasts: list[_ForecastEntry], detector: ModelIdentity
) -> Iterator[Statement]:
    for _, group in groupby(forecasts, lambda each: each.model.label):
        own = list(group)
        model, entries = own[0].model, [each.entry for each in own]
        if not own[0].uses_regimes:
            yield Statement(model, entries)
            continue
        model = ModelIdentity(
            f"{model.label}, {detector.label}",
            model.recipe + detector.recipe,
            model.holds_data or detector.holds_data,
            part.labels if detector.recipe and not model.recipe else model.outputs,
        )
        regime = None if part.regime is None else str(part.regime)
        yield Statement(model, entries, regime, today["verdict"])


def _positions(study: Study) -> Iterator[tuple[str, Statement]]:
    model, terms, markets = strategy_model(study), study.strategy.terms, traded_markets(study)

    @cache
    def of_the_portfolio() -> Expectation:
        assert study.portfolio is not None
        in_market = study.portfolio.weights.to_numpy()[:-1].any(axis=1)
        return Expectation.of(BPS * study.portfolio.returns.to_numpy()[in_market])

    invested = sum(own.target for own in study.decisions.values())
    for symbol, own in study.decisions.items():
        paper = terms.for_one_trade(markets[symbol].prices.index[-_BARS_FOR_RATES:])
        if study.portfolio is not None:
            entry = Entry(POSITION, own.target, baseline=own.held, expectation=of_the_portfolio())
            paper["share_of_cash"] = 1 / len(study.decisions)
            if terms.cash_rate is None:  # it is the whole that borrows, and no one symbol
                paper["cash_rate"] = terms.margin if invested > 1 else 0.0
        else:
            entry = Entry(POSITION, own.target, baseline=own.before, expectation=_expected(own))
            if terms.fill == "next_open":  # the night that ends a position depends on its cost
                paper["held_earlier"] = float(own.positions.iloc[-3:].iloc[0])
        maker = model._replace(outputs=own.positions) if model.recipe else model
        yield symbol, Statement(maker, [entry], terms=paper)


def _expected(decision: Decision) -> Expectation:
    """From the bars on which the strategy's backtest held a position, or left one."""
    held = decision.positions.to_numpy()
    in_market = (held != 0) | (np.r_[0.0, held[:-1]] != 0)
    return Expectation.of(BPS * decision.returns.to_numpy()[in_market[:-1]])
