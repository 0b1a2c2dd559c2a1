"""The results of a portfolio, as plain tables."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import strategies
from _regimes_base.alignment import align
from _regimes_base.causality import LookAheadError
from strategies.accounts import plot_account
from strategies.portfolios import plot_weights

from ._book_run import BookRun, Traded
from ._document import Document, provenance
from ._verdicts import why_untradable
from .sections._section import Charts

BOOK_TABLES = (
    "daily",
    "metrics",
    "verdict",
    "checks",
    "by_year",
    "by_regime",
    "symbols",
    "benchmark",
    "correlations",
)

_ROWS_IN_A_CHART = 10
_MOST_PAIRED = 25  # symbols whose every pair is listed

logger = logging.getLogger("regimes.research")


class BookResults(NamedTuple):
    """The document of ``regimes backtest --portfolio``, and the charts that a page may draw."""

    document: Document
    charts: Charts


def book_results(traded: Traded, run: BookRun, settings: dict[str, Any]) -> BookResults:
    """The results of the book that ``run`` has traded. ``settings`` are stored with them."""
    book, method = traded.book, run.rule.method
    draws: dict[str, Any] = {"n_paths": method.n_paths, "random_state": method.seed}
    scrutiny, against = book.scrutinize(), book.against(_benchmark(run, traded), **draws)
    tables = {
        "daily": _daily(book, against),
        "metrics": book.intervals(**draws).rename_axis("metric").reset_index(),
        "verdict": book_verdict(run, traded, scrutiny.edge),
        "checks": scrutiny.checks.reset_index(),
        "by_year": book.by_year().reset_index(),
        "symbols": book.by_symbol().join(book.next_order).reset_index(),
        "benchmark": against.table.reset_index().assign(
            name=against.name, leverage=against.leverage, conclusion=against.conclusion
        ),
    }
    curves = book.equity, book.metrics, against.returns["benchmark"].to_numpy(), against.name
    charts: Charts = {
        ("book", "equity"): partial(plot_account, *curves),
        ("book", "weights"): partial(plot_weights, book.weights),
    }
    if found := _regimes(run, traded):
        whose, labels = found
        tables["by_regime"] = book.by_regime(labels).reset_index().assign(regime_of=whose)
        tables["daily"].insert(1, "regime", labels.array)
        if len(traded.markets) > 1:
            returns = book.close.apply(lambda close: close.dropna().pct_change())
            together = strategies.correlations_by_regime(returns, labels)
            tables["correlations"] = _correlations(together).assign(regime_of=whose)
            charts["book", "correlations"] = partial(together.plot, most_rows=_ROWS_IN_A_CHART)
    read = traded.markets | {market.name: market for market in run.outside.values()}
    document = Document(settings, provenance(read, method.seed), traded.failures, tables)
    return BookResults(document.marked(traded.label_causality, traded.rule_causality), charts)


def _benchmark(run: BookRun, traded: Traded) -> pd.Series | None:
    if run.options.benchmark is None:
        return None
    market = run.market(run.options.benchmark, traded.markets)
    return market.prices["close"].rename(market.name)


def _daily(book: strategies.Portfolio, against: strategies.Benchmarked) -> pd.DataFrame:
    columns = {
        "return": book.returns,
        "equity": book.equity,
        "benchmark_return": against.returns["benchmark"],
        "turnover": book.turnover,
        "interest": book.interest,
    }
    table = pd.DataFrame(columns).join(book.weights.add_prefix("weight_"))
    return table.rename_axis("date").reset_index()


def book_verdict(run: BookRun, traded: Traded, test: strategies.EdgeTest) -> pd.DataFrame:
    """One row: the verdict on a book's edge test, and what the book is."""
    held = traded.book.weights.any()
    doubts = (why_untradable(market) for symbol, market in traded.markets.items() if held[symbol])
    test = replace(test, doubt=next(filter(None, doubts), test.doubt))
    row = run.rule.verdict_table({"": test}).drop(columns="symbol")
    first, last = traded.book.close.index[[0, -1]]
    interest = traded.book.interest.mean() * traded.book.periods_per_year
    name = "your own weights" if callable(run.options.weights) else row["rule"]
    return row.assign(
        rule=name, description=run.description, first=first, last=last, interest=interest
    )


def _regimes(run: BookRun, traded: Traded) -> tuple[str, pd.Series] | None:
    """The market by whose regimes the results are split, and its labels on the book's dates."""
    market = run.leader(traded.markets)
    try:
        detection = traded.leader or run.regimes(traded.markets)
    except ValueError as error:
        if isinstance(error, LookAheadError):
            raise
        logger.warning("The book is not split by the regimes of %s. %s", market.name, error)
        return None
    labels = align(detection.labels, traded.book.close.index, "labels", "outside")
    return (market.name, labels) if labels.iloc[:-1].notna().any() else None


def _correlations(together: strategies.Correlations) -> pd.DataFrame:
    """All pairs together, with no symbol; then each pair or, of many, each symbol with the rest."""
    n_symbols = len(next(iter(together.matrices.values())))
    each = together.pairs() if n_symbols <= _MOST_PAIRED else together.by_symbol()
    pooled = together.table.assign(p_value=together.p_value, conclusion=together.conclusion)
    table = pd.concat([pooled.reset_index(), each.reset_index()], ignore_index=True)
    return table.reindex(columns=["symbol", "other", "regime", *pooled.columns])
