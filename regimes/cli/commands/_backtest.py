"""``regimes backtest``: one rule or a portfolio, with intervals and checks."""

from dataclasses import replace

import pandas as pd

from regimes.cli import _accounts as accounts
from regimes.cli._inputs import check_out, chosen_strategy, load, stored_settings, with_context
from regimes.cli._own_code import file_of
from regimes.cli._own_returns import print_returns, split_returns
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import estimate, expectation_cells, say, table, warn, wrote
from regimes.report import _files as files
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences._conclusions import worded
from regimes.report.sentences._formats import number
from regimes.report.sentences._setup import common_bar
from regimes.research._backtest import (
    PORTFOLIO_TABLES,
    TABLES,
    backtest_document,
    portfolio_document,
)
from regimes.research._document import Document, Row, provenance
from regimes.research._inputs import Inputs
from regimes.research._method import TermsOptions
from regimes.research._own_returns import RETURNS_TABLES
from regimes.research._portfolio import trade_portfolio
from regimes.research._strategy import Strategy

_PERCENTAGES = ("total_return", "cagr", "volatility", "max_drawdown", "exposure", "hit_rate")
_STYLES = dict.fromkeys(_PERCENTAGES, ",.1%") | {"longest_drawdown": ",.0f"}
_MOST_IN_DETAIL = 10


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
        _print(document)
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
    return backtest_document(strategy, inputs, stored, settings.workers, bool(settings.detector))


def _print(document: Document) -> None:
    tables, bar = document.tables, common_bar(document.inputs.values())
    if "symbols" in tables:
        accounts.print_heading(document)
        _print_result(document.rows("verdict")[0], tables["metrics"], tables["checks"], bar)
        accounts.print_parts(document)
        say("The verdict counts no other portfolio, rule or setting that you tried.", "dim")
    else:
        if len(tables["verdict"]) > _MOST_IN_DETAIL:
            _print_a_line_each(document, bar)
        else:
            _print_each(document)
        say(
            "That counts these symbols, but no other rule or setting that you tried. "
            "`regimes sweep` counts them all.",
            "dim",
        )
    if _borrows_at_the_usual_rate(document):
        say("With no --cash-rate, these returns pay 5% a year on what they borrow.", "dim")
    if caveat := findings.look_ahead(document.settings):
        say(caveat, "yellow")


def _print_each(document: Document) -> None:
    for verdict in document.rows("verdict"):
        symbol, both = verdict["symbol"], (document.tables["metrics"], document.tables["checks"])
        metrics, checks = (each[each["symbol"] == symbol] for each in both)
        bar, warnings = (document.inputs[symbol][name] for name in ("bar", "warnings"))
        say(f"{symbol}: {_rule(document)}. {findings.terms(document.settings, bar)}", "bold")
        reason = findings.without(verdict["reason"], warnings)
        _print_result(verdict | {"reason": reason}, metrics, checks, bar)
        accounts.print_benchmark(
            [row for row in document.rows("benchmark") if row["symbol"] == symbol]
        )
        say("")


def _print_a_line_each(document: Document, bar: str) -> None:
    """The strongest evidence first."""
    metrics = {(row["symbol"], row["metric"]): row for row in document.rows("metrics")}
    held = {
        r["symbol"]: r["benchmark"] for r in document.rows("benchmark") if r["metric"] == "sharpe"
    }
    verdicts = findings.strongest(document.tables["verdict"]).to_dict("records")
    terms, bars = findings.terms(document.settings, bar), document.bars
    say(f"{formats.count(len(verdicts), 'symbol')}: {_rule(document)}. {terms}", "bold")
    lines = (
        {
            "Symbol": row["symbol"],
            **expectation_cells(row),
            "CAGR": number(metrics[row["symbol"], "cagr"]["estimate"], ",.1%"),
            "Sharpe": number(metrics[row["symbol"], "sharpe"]["estimate"], ".2f"),
            "Drawdown": number(metrics[row["symbol"], "max_drawdown"]["estimate"], ".0%"),
            "Sharpe, held": number(held[row["symbol"]], ".2f"),
            **({"Bar": bars[row["symbol"]]} if bar == "bar" else {}),
            "Adj. p": formats.p_value(row["p_adjusted"]),
            "Verdict": formats.VERDICTS[row["verdict"]],
        }
        for row in verdicts
    )
    table(lines, minor=("CAGR", "Drawdown", "Adj. p"))
    say(f"{findings.key_to_expectations(bar)} The files have every interval and check.", "dim")


def _borrows_at_the_usual_rate(document: Document) -> bool:
    invested = document.tables["daily"].filter(regex="^(position$|weight_)").sum(axis="columns")
    return document.settings["backtest"]["cash_rate"] is None and invested.max() > 1 + 1e-9


def _rule(document: Document) -> str:
    wanted = document.settings["backtest"]
    rule = "a rule for each regime" if isinstance(wanted["rule"], dict) else str(wanted["rule"])
    rule = rule if file_of(rule) else formats.rule_name(rule)
    return f"{rule} in the {wanted['regime']} regime" if wanted["regime"] else rule


def _print_result(verdict: Row, metrics: pd.DataFrame, checks: pd.DataFrame, bar: str) -> None:
    say(
        f"Verdict: {formats.VERDICTS[verdict['verdict']]} (adjusted p "
        f"{formats.p_value(verdict['p_adjusted'])}). {findings.expected_and_why(verdict, bar)}\n"
    )
    table(
        {
            "Metric": row["metric"],
            **{
                name: number(row[key], _STYLES.get(row["metric"], ",.2f"))
                for name, key in (("Value", "estimate"), ("95% from", "low"), ("to", "high"))
            },
        }
        for row in metrics.to_dict("records")
    )
    table(
        {
            "Check": formats.in_bars(row["check"], bar),
            f"{bar.capitalize()}s": f"{row['days']:,}",
            "Past bp (95%)": estimate(row, "net_bps", ".1f"),
            "Period": row["period"],
        }
        for row in checks.to_dict("records")
    )
