"""How ``regimes today`` prints its results: the account first, and then each symbol."""

from collections.abc import Iterable

import pandas as pd

from regimes.daily._orders import Order
from regimes.daily._results import MOST_SYMBOLS_IN_DETAIL
from regimes.report.sentences import _direction as direction
from regimes.report.sentences import _evening as evening
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _live as live
from regimes.report.sentences import _news as news
from regimes.report.sentences import _orders as orders
from regimes.report.sentences import _positions as positions
from regimes.report.sentences import _regime as regime
from regimes.report.sentences import _risk as risk
from regimes.report.sentences import _universe as universe
from regimes.report.sentences._account import with_record
from regimes.report.sentences._setup import common_bar
from regimes.research._changes import Event
from regimes.research._document import Document, Row

from ._forecast_text import print_forecasts
from ._terminal import say, table

_COLUMNS = (
    "Vol. ahead is the volatility forecast for the next week, as a yearly rate. VaR is the value "
    "at risk of a long position over the next bar. In a week is the chance of that regime. For the "
    "intervals and each forecast's record, add --json or give up to "
    f"{MOST_SYMBOLS_IN_DETAIL} symbols."
)
_EACH_ALONE = "Each symbol is traded alone, so its equity is what you set aside for it."
_NO_BAND = "To skip its small trades, set --band or --rebalance."


def print_news(document: Document) -> None:
    """A line for each new order, and then one for each symbol that has other events."""
    for fields in document.tables["orders"][list(Order._fields)].itertuples(index=False):
        order = Order(*fields)
        _say_plainly(f"{order.symbol}, {order.as_of}: {order.news}")
    for symbol, events in _events(document).items():
        _say_plainly(f"{symbol}, {events[0].as_of}: {' '.join(map(news.news, events))}")


def print_all(document: Document) -> None:
    """What to do, what changed and what can be lost; a table; and the evidence behind it."""
    account, rows = document.rows("account")[0], document.rows("today")
    is_many, events = len(rows) > MOST_SYMBOLS_IN_DETAIL, _events(document)
    _print_orders(document, account)
    _section("What changed", _changes(account, rows, events))
    _section("What it can lose", _losses(document, rows))
    if is_many:
        _print_many(document, rows, events)
    else:
        table(_cells(row, document) for row in rows)
    forecasts = document.rows("forecasts")
    print_forecasts([row for row in forecasts if row["has_skill"] or not is_many], explained=False)
    if account["is_portfolio"]:
        _print_portfolio(document, account, rows)
    elif not is_many:
        for row in rows:
            _print_symbol(document, row)
    terms = [findings.terms(document.settings, common_bar(document.inputs.values()))]
    if not account["is_portfolio"] and len(rows) > 1 and any(row["position"] for row in rows):
        terms.append(_EACH_ALONE)
    say(" ".join(terms), "dim")
    if caveat := findings.look_ahead(document.settings):
        say(caveat, "yellow")
    if papers := [row["paper_trades"] for row in rows if row.get("paper_trades")]:
        say(live.live_record(papers))


def _say_plainly(text: str, style: str = "", indent: int = 0) -> None:
    """A symbol's name may hold a line break, which would pass for another line of ours."""
    say(formats.on_one_line(text), style, indent)


def _section(heading: str, paragraphs: Iterable[str]) -> None:
    _say_plainly(heading, "bold")
    for text in filter(None, paragraphs):
        _say_plainly(text, indent=2)
    say("")


def _print_orders(document: Document, account: Row) -> None:
    new, earlier = document.rows("orders"), document.rows("earlier_orders")
    say("What to do", "bold")
    _list_orders(new)
    if not new:
        if account["cash_after"] is None or account["equity"]:  # or else a notice says why
            say("There are no new orders." if earlier else "There are no orders.", indent=2)
    elif new[0]["shares"] is None and (account["is_first_run"] or account["has_new_settings"]):
        say(orders.FIRST_RUN if account["is_first_run"] else orders.NEW_SETTINGS, indent=2)
    obstacles = account["no_order"]
    for text in [orders.halt(obstacles)] if account["is_halted"] else orders.no_orders(obstacles):
        _say_plainly(text, "yellow", indent=2)
    if account["equity"]:
        say(orders.in_money(account), indent=2)
    for notice in account["notices"]:
        _say_plainly(notice, "yellow", indent=2)
    if earlier:
        say(orders.NOT_NEW, indent=2)
        _list_orders(earlier, "dim")
    say("")


def _list_orders(rows: list[Row], style: str = "") -> None:
    if len(rows) <= MOST_SYMBOLS_IN_DETAIL:
        for row in rows:
            _say_plainly(f"{row['symbol']}: {row['text']}", style, indent=2)
        return
    has_amendments = any(row["amends"] for row in rows)
    table(
        {
            "Symbol": row["symbol"],
            "Order": row["number"],
            "Trade": orders.amount(row),
            "When": orders.when(row),
            "Then": positions.holding(row["target"]),
            **({"Amends": row["amends"] or ""} if has_amendments else {}),
        }
        for row in rows
    )


def _events(document: Document) -> dict[str, list[Event]]:
    """Those that are not orders, by symbol."""
    by_symbol: dict[str, list[Event]] = {}
    for fields in document.tables["events"][list(Event._fields)].itertuples(index=False):
        if (event := Event(*fields)).kind != "position":
            by_symbol.setdefault(event.symbol, []).append(event)
    return by_symbol


def _changes(account: Row, rows: list[Row], events: dict[str, list[Event]]) -> list[str]:
    """All of this bar's news, also on a rerun. Of many symbols, the table has it."""
    told, symbols = account["news"], {row["symbol"] for row in rows}
    said = [
        f"{name}: {' '.join(map(news.news, own))}"
        for name, own in events.items()
        if name not in symbols
        and own[0].subject not in ("halt", "holdings")  # which stand with the orders
    ]
    if len(rows) <= MOST_SYMBOLS_IN_DETAIL:
        said += [f"{symbol}: {' '.join(sentences)}" for symbol, sentences in told.items()]
    elif n_changed := len(symbols & events.keys()):
        said.append(f"There is news for {formats.count(n_changed, 'symbol')}, listed first below.")
    elif told:
        said.append("There is nothing new since the last run.")
    return said or [evening.no_news(rows)]


def _losses(document: Document, rows: list[Row]) -> list[str]:
    if "portfolio_risk" not in document.tables:
        (account,) = document.rows("account")
        is_unvalued = account["cash_after"] is not None and account["equity"] is None
        return [evening.UNVALUED] if is_unvalued else evening.losses(rows)
    (whole,) = document.rows("portfolio_risk")
    return [with_record(whole), *whole["notices"]]


def _print_many(document: Document, rows: list[Row], events: dict[str, list[Event]]) -> None:
    say(positions.tally(rows), "bold")
    if "rule" not in document.tables:
        say(document.conclusion)
    elif not document.rows("account")[0]["is_portfolio"]:
        say(positions.whose_verdicts(rows))
    say(universe.shares(document.rows("breadth_today")))

    def in_brief(row: Row) -> str:
        said = map(news.in_brief, events.get(row["symbol"], []))
        return "; ".join([*said, *(["check the data"] if row["warnings"] else [])])

    table(
        _cells(row, document) | {"In a week": _week_odds(row), "News": in_brief(row)}
        for row in sorted(rows, key=lambda row: (row["symbol"] not in events, not row["position"]))
    )
    say(_COLUMNS, "dim")


def _cells(row: Row, document: Document) -> dict[str, object]:
    stale = ", stale" if row["stale"] else ""
    return {
        "Symbol": row["symbol"],
        **({"Bar": row["bar"]} if len(set(document.bars.values())) > 1 else {}),
        "As of": f"{row['as_of']:%Y-%m-%d}",
        "Hold": positions.holding(row["position"]),
        "Verdict": formats.VERDICTS[row["position_verdict"]] + stale,
        "Regime": row["regime"] if row["regime_age"] else "none",
        "Vol. ahead": formats.number(row["week_volatility"], ".1%"),
        f"{risk.tail(row['tail'])} VaR": formats.number(row["value_at_risk"], ".1%"),
    }


def _week_odds(row: Row) -> str:
    if pd.isna(row["week_regime"]):
        return "n/a"
    return f"{formats.rounded(row['p_week'])} {row['week_regime']}"


def _print_symbol(document: Document, row: Row) -> None:
    """Its regime, its risk and what to expect; then its position, and the evidence."""
    _say_plainly(row["symbol"], "bold")
    for warning in row["warnings"]:
        _say_plainly(warning, "yellow", indent=2)
    record = "strategy" in document.tables and document.by_symbol("strategy").get(row["symbol"])
    for text in (
        " ".join([evening.standing(row), *regime.in_full(row)]),
        *risk.today(row),
        row["position_conclusion"],
        " ".join(filter(None, [positions.position(row), positions.flips(row)])),
        record and f"The strategy has traded it before. {positions.record(record, row['bar'])}",
        direction.p_up(row),
    ):
        if text:
            _say_plainly(text, indent=2)
    _print_paper_trades(row)
    say("")


def _print_portfolio(document: Document, account: Row, rows: list[Row]) -> None:
    """Its verdict and paper trades are those of the whole, so they are told once."""
    verdict, first = document.rows("rule")[0], rows[0]
    say("The portfolio", "bold")
    for text in (
        " ".join([verdict["description"], *([_NO_BAND] if account["trades_daily"] else [])]),
        evening.invested(account["invested"]),
        first["position_conclusion"],
    ):
        if text:
            _say_plainly(text, indent=2)
    _print_paper_trades(first)
    for row in rows if len(rows) <= MOST_SYMBOLS_IN_DETAIL else ():
        for warning in row["warnings"]:
            _say_plainly(f"{row['symbol']}: {warning}", "yellow", indent=2)
    say("")


def _print_paper_trades(row: Row) -> None:
    paper = row.get("paper_trades")
    if paper and paper["judged"]:
        say(live.paper_trades(paper, row["bar"]), indent=2)
    if paper and paper["outside"]:
        _say_plainly(live.outside(paper, row["bar"]), "yellow", indent=2)
