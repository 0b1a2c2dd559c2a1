"""The results of ``regimes backtest``: the same tables for one symbol's account or a portfolio."""

import logging
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import strategies
from _regimes_base.causality import Causality, LookAheadError, weakest
from regimes.data import Market
from strategies.accounts import Account
from strategies.portfolios import plot_weights

from ._document import Document, provenance
from ._inputs import Inputs, attempt_each
from ._method import Method
from ._portfolio import TradedPortfolio, labels_known_to_all, leading_market, leading_regimes
from ._strategy import Strategy
from ._verdicts import (
    ALL_IN_DETAIL_UP_TO,
    STRONGEST_IN_DETAIL,
    account_row,
    adjusted_p_values,
    brief,
    portfolio_test,
    strongest,
)
from ._workers import Workers
from .sections._section import Charts

_OF_ANY_ACCOUNT = ("daily", "metrics", "verdict", "checks", "by_year", "by_regime", "benchmark")
TABLES = (*_OF_ANY_ACCOUNT, "next_order")
PORTFOLIO_TABLES = (*_OF_ANY_ACCOUNT, "symbols", "correlations")

_ROWS_IN_A_CHART = 10
_MOST_PAIRED = 25  # symbols whose every pair is listed

logger = logging.getLogger("regimes.research")


class _SymbolResults(NamedTuple):
    tables: dict[str, pd.DataFrame]
    test: strategies.EdgeTest
    label_causality: Causality
    rule_causality: Causality


def backtest_document(
    strategy: Strategy,
    inputs: Inputs,
    settings: dict[str, Any],
    workers: Workers,
    by_regime: bool,
    full: bool,
) -> Document:
    """The strategy's results on each market alone. ``settings`` are stored with them.

    Unless ``full``, only the strongest of many markets are bootstrapped, and the settings say so.
    """
    full = full or len(inputs.markets) <= ALL_IN_DETAIL_UP_TO
    work = partial(_symbol_results, strategy, by_regime)
    shared = workers if strategy.is_built_in else None
    found, failures = inputs.each(partial(work, full), shared)
    tests = [each.test for each in found.values()]
    adjusted = adjusted_p_values(tests, strategy.n_markets - len(tests))
    verdicts = pd.DataFrame(
        {"symbol": symbol, **account_row(test, p, strategy.about)}
        for symbol, test, p in zip(found, tests, adjusted, strict=True)
    )
    if not full:
        shown = strongest(verdicts)["symbol"].head(STRONGEST_IN_DETAIL).tolist()
        markets = {symbol: inputs.markets[symbol] for symbol in shown}
        found |= attempt_each(markets, partial(work, True), shared)[0]
        settings = settings | {"in_detail": shown, "left_out": ["intervals"]}
    tables = {}
    for name in TABLES:
        if name == "verdict":
            tables[name] = verdicts
        elif parts := {s: each.tables[name] for s, each in found.items() if name in each.tables}:
            stacked = pd.concat(parts, names=["symbol"])
            tables[name] = stacked.reset_index("symbol").reset_index(drop=True)
    origin = provenance(inputs.markets, strategy.method.seed)
    return Document(settings, origin, failures, tables).marked(
        labels=weakest(*(each.label_causality for each in found.values())),
        rules=weakest(*(each.rule_causality for each in found.values())),
    )


def portfolio_document(
    strategy: Strategy, traded: TradedPortfolio, settings: dict[str, Any]
) -> tuple[Document, Charts]:
    """The results of a portfolio, and the charts that a page may draw."""
    account, inputs, benchmark = traded.account, traded.inputs, None
    if traded.plan.benchmark is not None:
        market = inputs.market(traded.plan.benchmark)
        benchmark = market.prices["close"].rename(market.name)
    whose, labels = _splitting_regimes(strategy, traded)
    tables, test = _account_tables(account, strategy.method, labels, benchmark)
    test = portfolio_test(test, account, inputs.markets)
    tables["verdict"] = pd.DataFrame(
        [account_row(test, test.p_edge, strategy.about | traded.about)]
    )
    order = account.next_order.assign(closes_early=account.closes_early)
    tables["symbols"] = account.by_symbol().join(order).reset_index()
    flows = pd.DataFrame({"turnover": account.turnover, "interest": account.interest})
    tables["daily"] = tables["daily"].join(
        flows.join(account.weights.add_prefix("weight_")), "date"
    )
    charts: Charts = {
        ("portfolio", "equity"): partial(account.plot, benchmark=benchmark),
        ("portfolio", "weights"): partial(plot_weights, account.weights),
    }
    if labels is not None:
        tables["by_regime"]["regime_of"] = whose
    if labels is not None and len(inputs.markets) > 1:
        returns = account.close.apply(lambda close: close.dropna().pct_change())
        together = strategies.correlations_by_regime(returns, labels)
        tables["correlations"] = _correlations(together).assign(regime_of=whose)
        charts["portfolio", "correlations"] = partial(together.plot, most_rows=_ROWS_IN_A_CHART)
    read = inputs.markets | {market.name: market for market in inputs.outside.values()}
    tables = {name: tables[name] for name in PORTFOLIO_TABLES if name in tables}
    document = Document(settings, provenance(read, strategy.method.seed), inputs.failures, tables)
    return document.marked(traded.label_causality, traded.rule_causality), charts


def _symbol_results(
    strategy: Strategy, by_regime: bool, with_intervals: bool, market: Market
) -> _SymbolResults:
    detection = strategy.regimes(market, to_split=by_regime)
    signals = strategy.signals(market, detection)
    account = strategy.backtest(market, signals)
    tables, test = _account_tables(account, strategy.method, signals.labels, None, with_intervals)
    daily = tables["daily"]
    daily.insert(1, "close", account.close.to_numpy())
    daily.insert(daily.columns.get_loc("return"), "position", account.positions.to_numpy())
    tables["next_order"] = account.next_order.reset_index(drop=True)
    of_labels = detection.causality if detection else "built in"
    test = brief(test, market, signals.decided.causality)
    return _SymbolResults(tables, test, of_labels, signals.rule_causality)


def _account_tables(
    account: Account,
    method: Method,
    labels: pd.Series | None,
    benchmark: pd.Series | None,
    with_intervals: bool = True,
) -> tuple[dict[str, pd.DataFrame], strategies.EdgeTest]:
    n_paths, seed = method.n_paths if with_intervals else None, method.seed
    scrutiny = account.scrutinize()
    against = account.against(benchmark, n_paths=n_paths, random_state=seed)
    metrics = account.intervals(n_paths=n_paths, random_state=seed)
    daily = pd.DataFrame(
        {
            "return": account.returns,
            "equity": account.equity,
            "benchmark_return": against.returns["benchmark"],
        }
    )
    tables = {
        "metrics": metrics.rename_axis("metric").reset_index(),
        "checks": scrutiny.checks.reset_index(),
        "by_year": account.by_year().reset_index(),
        "benchmark": against.table.assign(unscaled=against.unscaled)
        .reset_index()
        .assign(name=against.name, leverage=against.leverage, conclusion=against.conclusion),
    }
    if labels is not None:
        daily.insert(0, "regime", labels)
        tables["by_regime"] = account.by_regime(labels).reset_index()
    return tables | {"daily": daily.rename_axis("date").reset_index()}, scrutiny.edge


def _splitting_regimes(strategy: Strategy, traded: TradedPortfolio) -> tuple[str, pd.Series | None]:
    """The market by whose regimes the results are split, and its labels on the account's dates."""
    name = leading_market(traded.plan, traded.inputs).name
    try:
        detection = traded.leader or leading_regimes(strategy, traded.plan, traded.inputs)
    except ValueError as error:
        if isinstance(error, LookAheadError):
            raise
        logger.warning("The portfolio is not split by the regimes of %s. %s", name, error)
        return name, None
    labels = labels_known_to_all(detection, traded)
    return name, labels if labels.iloc[:-1].notna().any() else None


def _correlations(together: strategies.Correlations) -> pd.DataFrame:
    """All pairs together, with no symbol; then each pair or, of many, each symbol with the rest."""
    n_symbols = len(next(iter(together.matrices.values())))
    each = together.pairs() if n_symbols <= _MOST_PAIRED else together.by_symbol()
    pooled = together.table.assign(p_value=together.p_value, conclusion=together.conclusion)
    table = pd.concat([pooled.reset_index(), each.reset_index()], ignore_index=True)
    return table.reindex(columns=["symbol", "other", "regime", *pooled.columns])
