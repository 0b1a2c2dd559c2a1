"""What ``regimes risk`` prints: the answer first, and the tests behind it on request."""

import math
from collections.abc import Sequence

from _regimes_base.inference import SIGNIFICANCE
from regimes.report.sentences import _account as account
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _risk as wording
from regimes.report.sentences._formats import count, estimate, in_bars, number, p_value, signed
from regimes.research._account_risk import CRISES
from regimes.research._document import Document, Row

from ._terminal import say, table, warn

_MOST_HOLDINGS, _MOST_IN_DETAIL = 15, 10
_KEY_TO_TESTS = (
    "QLIKE is the error of a forecast of variance, so lower is better. The mix is our forecast, "
    "last 21 is the volatility of the last 21 bars, ewma a moving average of it, and the others "
    "are the models in the mix; * marks one that clearly differs from the mix. A p under 0.05 says "
    "that the rate of breaches is not {tail}, that they come in clusters, or that their mean size "
    "is not the one forecast."
)


def print_risk(document: Document, with_tests: bool) -> None:
    """The account's risk if there is one, and otherwise each market's."""
    if "portfolio" in document.tables:
        _print_account(document, with_tests)
    elif len(document.inputs) > _MOST_IN_DETAIL and not with_tests:
        _print_a_line_each(document)
    else:
        _print_markets(document, with_tests)
    tail = wording.tail(document.settings["tail"])
    say(
        f"The value at risk (VaR) is the loss that has a {tail} chance of being exceeded. Brackets "
        "hold 95% intervals." + ("" if with_tests else " Add --tests for the forecast's record."),
        "dim",
    )
    if with_tests:
        say(_KEY_TO_TESTS.format(tail=tail), "dim")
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
        _warn_of_records(others, bar)
        if with_tests:
            _print_tests(scores, breaches, bar)


def _print_a_line_each(document: Document) -> None:
    """The riskiest first."""
    lines: dict[str, dict[str, str]] = {}
    for row in sorted(document.rows("risk"), key=_nearest_and_riskiest):
        entry = document.inputs[row["symbol"]]
        line = lines.setdefault(row["symbol"], {"Symbol": row["symbol"]})
        line.setdefault("As of", f"{entry['last']:%Y-%m-%d}")
        line.setdefault("Volatility\na year", number(row["volatility"], ".1%"))
        line.setdefault("VaR exceeded\nin the past", estimate(row, "breach_rate", ".1%"))
        ahead = wording.next_bars(row["horizon"], entry["bar"])
        line[f"{wording.tail(row['tail'])} VaR\n{ahead}"] = number(row["value_at_risk"], ".1%")
    record = "VaR exceeded\nin the past"
    table({name: line[name] for name in sorted(line, key=record.__eq__)} for line in lines.values())
    say("The volatility and the past rate are those of the nearest horizon.", "dim")


def _nearest_and_riskiest(row: Row) -> tuple[int, float]:
    loss = row["value_at_risk"]
    return row["horizon"], 0.0 if math.isnan(loss) else -loss


def _warn_of_records(outlooks: Sequence[Row], bar: str) -> None:
    for row in outlooks:
        if wording.calibration(row, "breach_rate"):
            limit = f"The value at risk over {count(row['horizon'], bar)}"
            say(wording.breaches(row, limit) + "\n", "yellow")


def _print_account(document: Document, with_tests: bool) -> None:
    outlooks = document.rows("portfolio")
    first = outlooks[0]
    bar, currency, has_money = first["bar"], first["currency"], not math.isnan(first["equity"])
    print_answer(first)

    def in_money(heading: str, amount: float) -> dict[str, str]:
        return {heading: account.money(amount, currency)} if has_money else {}

    table(
        _outlook(row, bar)
        | in_money("VaR\nin money", row["value_at_risk_amount"])
        | in_money("Mean loss\nin money", row["expected_shortfall_amount"])
        for row in outlooks
    )
    _warn_of_records(outlooks[1:], bar)
    print_holdings(document.rows("contributions"), first["cash_weight"])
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
        if not (row["reason"] and row["name"] in (crisis.name for crisis in CRISES))
    )
    if with_tests:
        _print_tests(document.rows("portfolio_scores"), document.rows("portfolio_breaches"), bar)
    if not has_money:
        say("For these losses in money, give the account's size with --equity.", "dim")


def _outlook(row: Row, bar: str) -> dict[str, str]:
    return {
        "Next": count(row["horizon"], bar),
        "Volatility\na year": estimate(row, "volatility", ".1%"),
        f"{wording.tail(row['tail'])} VaR": estimate(row, "value_at_risk", ".1%"),
        "Mean loss\nbeyond it": number(row["expected_shortfall"], ".1%"),
    }


def print_answer(outlook: Row) -> None:
    """What an account could lose, and what that leaves out."""
    say(account.heading(outlook), "bold")
    say(account.with_record(outlook))
    for notice in outlook["notices"]:
        say(notice, "yellow")
    say("")


def print_holdings(rows: Sequence[Row], cash: float) -> None:
    """The largest holdings by their part of the risk, and the cash."""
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
        cells = by_horizon.setdefault(row["horizon"], {"Error (QLIKE)": count(row["horizon"], bar)})
        mark = "*" if row["p_value"] < SIGNIFICANCE else " "
        cells[row["model"]] = number(row["qlike"], ".3f") + mark
    table(by_horizon.values())
    table(
        {
            "Breaches of the VaR": f"{count(row['horizon'], bar)}, {in_bars(row['when'], bar)}",
            f"{bar.capitalize()}s": f"{row['days']:,}",
            "Rate": estimate(row, "rate", ".1%"),
            "p of the\nrate": p_value(row["kupiec_p"]),
            "p of\nclusters": p_value(row["christoffersen_p"]),
            "p of the\nsize": p_value(row["shortfall_p"]),
        }
        for row in breaches
    )
