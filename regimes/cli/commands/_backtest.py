"""``regimes backtest``: one rule or a portfolio, with intervals and checks."""

from dataclasses import replace

import pandas as pd

from regimes.cli._backtest_text import print_backtest
from regimes.cli._inputs import check_out, chosen_strategy, load, stored_settings, with_context
from regimes.cli._own_returns import print_returns, split_returns
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import say, warn, wrote
from regimes.report import _files as files
from regimes.report.sentences._conclusions import worded
from regimes.research._backtest import (
    PORTFOLIO_TABLES,
    TABLES,
    backtest_document,
    portfolio_document,
)
from regimes.research._document import Document, provenance
from regimes.research._inputs import Inputs
from regimes.research._method import TermsOptions
from regimes.research._own_returns import RETURNS_TABLES
from regimes.research._portfolio import trade_portfolio
from regimes.research._strategy import Strategy


def run(settings: Settings, portfolio: bool) -> Status:
    strategy = chosen_strategy(settings, "mean_reversion", portfolio)
    names = TABLES if strategy.portfolio is None else PORTFOLIO_TABLES
    check_out(
        settings, *files.backtest_files([*names, *(RETURNS_TABLES if settings.returns else ())])
    )
    inputs = with_context(settings, load(settings), only_to_size=True)
    strategy = replace(strategy, n_markets=inputs.n_sources)
    document = worded(_document(settings, strategy, inputs))
    own, failures = split_returns(settings, strategy, inputs)
    document = replace(
        document, tables=document.tables | own, failures=failures | document.failures
    )
    files.save_backtest(document, settings.out)

    if "verdict" in document.tables:
        print_backtest(document)
    print_returns(own)
    if isinstance(rates := strategy.terms.cash_rate, pd.Series):
        last = f"{rates.iloc[-1]:.2%} a year on {rates.index[-1]:%Y-%m-%d}"
        say(f"Cash earns the rates of {rates.name}, the last of which is {last}.", "dim")
    warn(document.inputs.values())
    wrote(settings.out / "backtest*")
    return Status.of(document)


def _document(settings: Settings, strategy: Strategy, inputs: Inputs) -> Document:
    stored = stored_settings(settings)
    if (plan := strategy.portfolio) is not None:
        options = plan.model_dump() | {"weights": settings.portfolio.weights}
        stored |= {"size_by": options.pop("size_by"), "portfolio": options}
        if "rule" not in settings.backtest.model_fields_set:
            stored["backtest"]["rule"] = "buy_and_hold"
        traded = trade_portfolio(strategy, plan, inputs, settings.workers)
        return portfolio_document(strategy, traded, stored)[0]
    if settings.returns and not settings.backtest.is_given:
        if (
            settings.model_fields_set & TermsOptions.model_fields.keys()
            or strategy.terms.borrow_rate
        ):
            say("Costs, delay and fill are a rule's. Your returns are taken as they are.", "dim")
        return Document(stored, provenance(inputs.markets, settings.seed), {}, {})
    by_regime = bool(settings.detector)
    return backtest_document(strategy, inputs, stored, settings.workers, by_regime, settings.full)
