"""What a portfolio holds for the next bar: the last row of its weights."""

from collections.abc import Mapping
from functools import partial

import strategies
from regimes.report.sentences._formats import listed
from regimes.report.sentences._positions import holding, is_same
from regimes.research._analysis import Analysis
from regimes.research._book_results import book_verdict
from regimes.research._book_run import BookRun
from regimes.research._document import Row, detector_name
from regimes.research._inputs import Inputs

from ._holdings import Holding, Holdings, described
from ._recipes import model_of
from .ledger._scores import BPS
from .ledger._statements import Entry, Expectation, Model, Statement

_MOST_NAMED = 25  # the members of a larger universe come and go


class Book:
    """The symbols traded as one portfolio, whatever its verdict."""

    def __init__(self, study: Analysis, run: BookRun, inputs: Inputs) -> None:
        self._study, self.run = study, run
        self.traded = run.trade(inputs, study.workers)  # with any that are too short to study

    def holdings(self, today: Mapping[str, Row], with_flips: bool) -> Holdings:
        """It has no flip prices, as each weight depends on every symbol's close."""
        run, traded = self.run, self.traded
        book, model = traded.book, self._model()
        in_market = book.weights.any(axis=1).to_numpy()[:-1]
        expectation = Expectation.of(BPS * book.returns.to_numpy()[in_market])

        found, failures = {}, traded.failures | self._study.failures
        for symbol, market in traded.markets.items():
            day, outputs = market.prices.index[-1], book.weights[symbol]
            position = float(outputs[day])
            if symbol not in self._study.subjects:
                failures[symbol] += f" The portfolio is {holding(position)} in it."
                continue
            before = 0.0 if book.terms.round_trip else position - float(book.trades[symbol][day])
            terms = book.terms.for_one_trade(market.prices.index[-250:])
            statement = Statement(
                model._replace(outputs=outputs) if model.recipe else model,
                [Entry("position", position, baseline=before, expectation=expectation)],
                terms={**terms, "share_of_cash": 1 / len(traded.markets)},
            )
            drifted = partial(_drifted, book, symbol, before)
            found[symbol] = Holding(position, before, "the portfolio", statement, drifted=drifted)
        verdict = book_verdict(run, traded, book.edge_test())
        verdicts = verdict.loc[[0] * len(found)].assign(symbol=list(found))
        return Holdings(found, failures, book.terms, verdicts.reset_index(drop=True))

    def _model(self) -> Model:
        """Its label has all that sets the weights; the ledger tells larger universes apart."""
        run, options, symbols = self.run, self.run.options, sorted(self.traded.markets)
        detector = self._study.detector if run.rule.needs_regimes else None
        parts = [run.description.removesuffix(".")]
        if isinstance(options.weights, Mapping):
            parts += [f"{symbol} {share:g}" for symbol, share in options.weights.items()]
        elif len(symbols) <= _MOST_NAMED:
            parts.append(f"of {listed(symbols, _MOST_NAMED)}")
        if options.target_volatility:
            parts.append(f"leverage up to {options.max_leverage:g}")
        if run.size_by == "recent":
            parts.append("sized by recent volatility")
        parts.append(described(self.traded.book.terms))
        if detector:
            parts.append(detector_name(detector))
        model = model_of(", ".join(parts), options.weights, run.rule.rules, detector)
        return model._replace(role="book")


def _drifted(
    book: strategies.Portfolio, symbol: str, before: float, day: str, position: float
) -> float:
    """What a weight taken on ``day`` has become; ``before``, if no order has been missed."""
    weights, trades = book.weights[symbol].loc[day:], book.trades[symbol].loc[day:]
    if is_same(weights.iloc[0], position) and not trades.iloc[1:-1].any():
        return before
    growth = (book.close[symbol].ffill() / book.equity).loc[day:]
    return position * float(growth.iloc[-1] / growth.iloc[0])
