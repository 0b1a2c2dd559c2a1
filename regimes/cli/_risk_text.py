"""What ``regimes risk`` prints: the answer first, and the tests behind it on request."""

import math
from collections.abc import Sequence

from _regimes_base.inference import SIGNIFICANCE
from regimes.report.sentences import _account as account
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _risk as wording
from regimes.report.sentences._formats import count, in_bars, number, p_value, signed
from regimes.research._document import Document, Row

from ._terminal import estimate, say, table, warn

_MOST_HOLDINGS = 15


def print_risk(document: Document, with_tests: bool) -> None:
    """The account's risk if there is one, and otherwise each market's."""
    if "portfolio" in document.tables:
        _print_account(document, with_tests)
    else:
        _print_markets(document, with_tests)
    tail = wording.tail(document.settings["tail"])
    tests = (
        "A lower QLIKE is better; * marks one that differs from the mix's at 5%. A small p says "
        f"that the rate is not {tail}, that breaches come in clusters, or that their size is not "
        "the shortfall."
    )
    say(
        f"Volatility is annualised. The value at risk (VaR) is the loss that has a {tail} chance "
        "of being exceeded, and shortfall is the mean loss then. Brackets hold 95% intervals. "
        + (tests if with_tests else "Add --tests for the forecast's full record."),
        "dim",
    )
    if caveat := findings.look_ahead(document.settings):
        say(caveat, "yellow")
    warn(document.inputs.values())


def _print_markets(document: Document, with_tests: bool) -> None:
    rows = {name: dict(list(each.groupby("symbol"))) for name, each in document.tables.items()}
    for symbol, entry in document.inputs.items():
        outlooks, scores, breaches = (
            rows[name][symbol].to_dict("records") for name in ("risk", "scores", "breaches")
        )
        bar, (first, *others) = entry["bar"], outlooks
        knowing = f", knowing {first['knows']}" if isinstance(first["knows"], str) else ""
        say(f"{symbol}, after the close of {entry['last']:%Y-%m-%d}{knowing}", "bold")
        say(wording.losses(first, first["horizon"], bar) + "\n")
        table(_outlook(row, bar) for row in outlooks)
        for row in others:
            if wording.calibration(row, "breach_rate"):
                say(wording.losses(row, row["horizon"], bar), "yellow")
        if with_tests:
            _print_tests(scores, breaches, bar)


def _print_account(document: Document, with_tests: bool) -> None:
    outlooks = document.rows("portfolio")
    first = outlooks[0]
    bar, currency, has_money = first["bar"], first["currency"], not math.isnan(first["equity"])
    worth = f" of {first['equity']:,.0f} {currency or ''}".rstrip() if has_money else ""
    say(f"The portfolio{worth}, after the close of {first['as_of']:%Y-%m-%d}", "bold")
    say(account.with_record(first) + "\n")
    for notice in first["notices"]:
        say(notice, "yellow")

    def in_money(heading: str, amount: float) -> dict[str, str]:
        return {heading: account.money(amount, currency)} if has_money else {}

    table(
        _outlook(row, bar)
        | in_money("VaR in money", row["value_at_risk_amount"])
        | in_money("Shortfall in money", row["expected_shortfall_amount"])
        for row in outlooks
    )
    for row in outlooks[1:]:
        if wording.calibration(row, "breach_rate"):
            say(account.with_record(row), "yellow")
    _print_holdings(document.rows("contributions"), first["cash_weight"])
    if pairs := document.rows("correlations"):
        say(account.correlations(pairs) + "\n")
    table(
        {
            "Today's weights in": row["name"],
            "From": row["start"],
            "To": row["end"],
            "Return": signed(row["total_return"], ".1%"),
            **in_money("In money", row["amount"]),
            "": account.stand_ins(row),
        }
        for row in document.rows("replays")
    )
    if with_tests:
        _print_tests(document.rows("portfolio_scores"), document.rows("portfolio_breaches"), bar)
    if not has_money:
        say("For these losses in money, give the account's size with --equity.", "dim")


def _outlook(row: Row, bar: str) -> dict[str, str]:
    return {
        "Next": count(row["horizon"], bar),
        "Volatility": estimate(row, "volatility", ".1%"),
        f"{wording.tail(row['tail'])} VaR": estimate(row, "value_at_risk", ".1%"),
        "Shortfall": number(row["expected_shortfall"], ".1%"),
    }


def _print_holdings(rows: Sequence[Row], cash: float) -> None:
    table(
        {
            "Holding": row["symbol"],
            "Weight": number(row["weight"], ".1%"),
            "Share of next week's risk": number(row["share"], ".0%"),
        }
        for row in account.holdings(rows, cash, _MOST_HOLDINGS)
    )


def _print_tests(scores: Sequence[Row], breaches: Sequence[Row], bar: str) -> None:
    by_horizon: dict[int, dict[str, str]] = {}
    for row in scores:
        cells = by_horizon.setdefault(row["horizon"], {"QLIKE": count(row["horizon"], bar)})
        mark = "*" if row["p_value"] < SIGNIFICANCE else " "
        cells[row["model"]] = number(row["qlike"], ".3f") + mark
    table(by_horizon.values())
    table(
        {
            "Breaches of the VaR": f"{count(row['horizon'], bar)}, {in_bars(row['when'], bar)}",
            "Of": f"{row['days']:,}",
            "Rate": estimate(row, "rate", ".1%"),
            "p: rate": p_value(row["kupiec_p"]),
            "clusters": p_value(row["christoffersen_p"]),
            "size": p_value(row["shortfall_p"]),
        }
        for row in breaches
    )
