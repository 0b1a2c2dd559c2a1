"""What ``regimes backtest`` prints: the verdict, the record beside a benchmark, and the checks."""

import textwrap

import pandas as pd

from _regimes_base.figures import FIGURES, heading, with_interval, written
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _setup as setup
from regimes.report.sentences._formats import estimate
from regimes.report.sentences._universe import left_out
from regimes.research._document import Document, Row

from . import _verdict_text as verdicts
from ._own_code import file_of
from ._terminal import say, table

_MOST_IN_DETAIL, _MOST_HOLDINGS = 10, 25
_SAME_RISK = "At the\nsame risk"
_KEY_TO_CHECKS = (
    "Results are after costs, and a bp is a hundredth of a percent. The volatility's interval "
    "allows for storms that the record lacks. An era is a third of the record. Timing alone, or "
    "alpha alone, leaves out what the market's drift gave."
)


def print_backtest(document: Document) -> None:
    """A portfolio, a few symbols in detail, or a line for each of many."""
    bar = setup.common_bar(document.inputs.values())
    if "symbols" in document.tables:
        _print_portfolio(document, bar)
        say("The verdict counts no other portfolio, rule or setting that you tried.", "dim")
    else:
        if len(document.tables["verdict"]) > _MOST_IN_DETAIL:
            _print_a_line_each(document, bar)
        else:
            _print_each(document)
        say(
            "The verdict counts these symbols, but no other rule or setting that you tried. "
            "`regimes sweep` counts them all.",
            "dim",
        )
    if _borrows_at_the_usual_rate(document):
        say("With no --cash-rate, these returns pay 5% a year on what they borrow.", "dim")
    if caveat := findings.look_ahead(document.settings):
        say(caveat, "yellow")


def _print_portfolio(document: Document, bar: str) -> None:
    (verdict,), symbols = document.rows("verdict"), document.tables["symbols"]
    say(
        f"A portfolio of {formats.count(len(symbols), 'symbol')}. {verdict['description']} "
        f"{findings.terms(document.settings, bar)}",
        "bold",
    )
    _print_verdict(verdict, bar)
    largest = symbols["contribution"].abs().nlargest(_MOST_HOLDINGS).index.sort_values()
    table(
        {
            "Symbol": row["symbol"],
            "Next\nweight": written(row["target"], ".1%"),
            "Next\ntrade": written(row["trade"], "+.1%"),
            "Mean\nweight": written(row["weight"], ".1%"),
            "Added to the\nreturn a year": written(row["contribution"], "+.2%"),
            "Share of the\npast risk": written(row["risk_share"], ".0%"),
        }
        for row in symbols.loc[largest].to_dict("records")
    )
    if verdict["interest"]:
        say(f"Interest on cash and leverage adds {verdict['interest']:+.2%} a year.\n", "dim")
    if len(largest) < len(symbols):
        say(f"Those are the {len(largest)} that made or lost most; the files have all.\n", "dim")
    if "correlations" in document.tables:
        row = document.rows("correlations")[0]
        say(f"Correlations, by the regimes of {row['regime_of']}: {row['conclusion']}.\n")
    dates = document.tables["daily"]["date"]
    _print_record(document.rows("metrics"), document.rows("benchmark"), dates, bar)
    _print_checks(document.rows("checks"), bar)
    say(f"{_KEY_TO_CHECKS} {setup.rules(_rules(document))}".strip(), "dim")


def _print_each(document: Document) -> None:
    dates = document.tables["daily"].groupby("symbol")["date"]
    for verdict in document.rows("verdict"):
        symbol = verdict["symbol"]
        metrics, against, checks = (
            [row for row in document.rows(name) if row["symbol"] == symbol]
            for name in ("metrics", "benchmark", "checks")
        )
        bar, warnings = (document.inputs[symbol][name] for name in ("bar", "warnings"))
        terms = findings.terms(document.settings, bar)
        say(f"{symbol}: {_rule(document)}. {terms}", "bold")
        _print_verdict(verdict | {"reason": findings.without(verdict["reason"], warnings)}, bar)
        _print_record(metrics, against, dates.get_group(symbol), bar)
        _print_checks(checks, bar)
    say(f"{_KEY_TO_CHECKS} {setup.rules(_rules(document))}".strip(), "dim")


def _print_a_line_each(document: Document, bar: str) -> None:
    """The strongest evidence first."""
    sharpe = {row["symbol"]: row for row in document.rows("benchmark") if row["metric"] == "sharpe"}
    drawdown = {
        row["symbol"]: row["estimate"]
        for row in document.rows("metrics")
        if row["metric"] == "max_drawdown"
    }
    rows = findings.strongest(document.tables["verdict"]).to_dict("records")
    terms = findings.terms(document.settings, bar)
    say(f"{formats.count(len(rows), 'symbol')}: {_rule(document)}. {terms}", "bold")
    lines = (
        {
            "Symbol": row["symbol"],
            **verdicts.expectation_cells(row, bar),
            "Worst\ndrawdown": written(drawdown[row["symbol"]], ".0%"),
            "Sharpe\nratio": written(sharpe[row["symbol"]]["book"], ".2f"),
            "Sharpe of\nholding": written(sharpe[row["symbol"]]["benchmark"], ".2f"),
            **({"Bar": document.bars[row["symbol"]]} if bar == "bar" else {}),
            **verdicts.verdict_cells(row),
        }
        for row in rows
    )
    table(lines, minor=(verdicts.IN_A_YEAR, "Worst\ndrawdown", verdicts.CHANCE_OF_A_GAIN))
    in_files = left_out(document.settings, "the metrics' intervals")
    in_files = in_files or "The files have every interval and check."
    say(f"{verdicts.key(bar, _rules(document))} {in_files}", "dim")


def _print_verdict(verdict: Row, bar: str) -> None:
    name, p = formats.VERDICTS[verdict["verdict"]], verdict["p_adjusted"]
    tested = f" (adjusted p {formats.p_value(p)})" if pd.notna(p) else ""
    say(f"Verdict: {name}{tested}. {findings.expected_and_why(verdict, bar)}\n")


def _print_record(metrics: list[Row], against: list[Row], dates: pd.Series, bar: str) -> None:
    """The metrics, and for the main ones the benchmark's on the same days."""
    benchmark = textwrap.fill(formats.capitalised(against[0]["name"]), 9, break_long_words=False)
    period = f"From {dates.min():%Y-%m-%d}\nto {dates.max():%Y-%m-%d}"
    compared = {row["metric"]: row for row in against}

    def cells(row: Row) -> dict[str, str]:
        name, style = row["metric"], FIGURES[row["metric"]].style
        own = {
            period: heading(name, bar),
            "Strategy (95%)": with_interval(row["estimate"], row["low"], row["high"], style),
        }
        if other := compared.get(name):
            own[benchmark] = written(other["unscaled"], style)
        if other and name != "volatility":
            own[_SAME_RISK] = written(other["benchmark"], style)
            own["Difference at the\nsame risk (95%)"] = estimate(other, "difference", style)
        return own

    table(map(cells, metrics), minor=(_SAME_RISK, benchmark))
    say(
        f"{against[0]['conclusion']}, which has the same risk at {against[0]['leverage']:.2f} "
        "times its size.\n"
    )


def _print_checks(checks: list[Row], bar: str) -> None:
    """A fill that has real opens on fewer days stands beside the tested result of those days."""
    fewer = 0.99 * checks[0]["days"]

    def cells(row: Row) -> dict[str, str]:
        own = {
            "Check": formats.in_bars(row["check"], bar),
            f"{bar.capitalize()}s": f"{row['days']:,}",
            f"Past, bp\na {bar} (95%)": estimate(row, "net_bps", "+.1f"),
            "Period": row["period"],
        }
        if row["check"] in findings.FILL_CHECKS and row["days"] < fewer:
            own[f"As tested, on\nthe same {bar}s"] = written(row["as_tested_bps"], "+.1f")
        return own

    table(map(cells, checks))


def _borrows_at_the_usual_rate(document: Document) -> bool:
    invested = document.tables["daily"].filter(regex="^(position$|weight_)").sum(axis="columns")
    return document.settings["backtest"]["cash_rate"] is None and invested.max() > 1 + 1e-9


def _rules(document: Document) -> list[str]:
    rule = document.settings["backtest"]["rule"]
    return list(map(str, rule.values() if isinstance(rule, dict) else [rule]))


def _rule(document: Document) -> str:
    wanted = document.settings["backtest"]
    rule = "a rule for each regime" if isinstance(wanted["rule"], dict) else str(wanted["rule"])
    rule = rule if file_of(rule) else formats.rule_name(rule)
    return f"{rule} in the {wanted['regime']} regime" if wanted["regime"] else rule
