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
from regimes.report.sentences import _setup as setup
from regimes.report.sentences import _universe as universe
from regimes.report.sentences._account import answer, drivers, with_record
from regimes.research._changes import Event
from regimes.research._document import Document, Row

from ._forecast_text import print_forecasts
from ._symbol_text import print_symbols
from ._terminal import once_each, say, table, warn

_KEY_TO_MANY = (
    "Other regime is the likeliest one after today's, with the chance of being in it a week from "
    f"now. For intervals and records, add --json or give up to {MOST_SYMBOLS_IN_DETAIL} symbols."
)
_EACH_ALONE = "Each symbol is traded alone, so its equity is what you set aside for it."
_NO_BAND = "To skip its small trades, set --band or --rebalance."


def print_news(document: Document) -> None:
    """A line for each new order, and then one for each symbol that has other events."""
    currency = document.rows("account")[0]["currency"]
    for fields in document.tables["orders"][list(Order._fields)].itertuples(index=False):
        order = Order(*fields)
        _say_plainly(f"{order.symbol}, {order.as_of}: {order.news(currency)}")
    for symbol, events in _events(document).items():
        _say_plainly(f"{symbol}, {events[0].as_of}: {' '.join(map(news.news, events))}")


def print_all(document: Document) -> None:
    """What to do, what changed and what can be lost; a table; and the evidence behind it."""
    account, rows = document.rows("account")[0], document.rows("today")
    is_many, events = len(rows) > MOST_SYMBOLS_IN_DETAIL, _events(document)
    _print_orders(document, account, rows)
    _section("What changed", _changes(account, rows, events))
    _section("What it can lose", _losses(document, account, rows))
    if is_many:
        _print_many(document, rows, events)
    elif len(rows) > 1 or account["is_portfolio"]:
        print_symbols(document, rows, _judged(document))
        say("")
    forecasts = document.rows("forecasts")
    print_forecasts([row for row in forecasts if row["has_skill"] or not is_many], explained=False)
    if account["is_portfolio"]:
        _print_portfolio(document, account, rows)
    elif not is_many:
        for row in rows:
            _print_symbol(document, row)
    bar = setup.common_bar(document.inputs.values())
    terms = [findings.terms(document.settings, bar), "A bp is a hundredth of a percent."]
    if len(rows) == 1 and not account["is_portfolio"]:  # or else the table's key has said so
        terms.insert(0, setup.detector(document.settings, bar))
    rules = (row["position_rule"] or row["rule"] for row in rows)
    terms.append(setup.rules(rule for rule in rules if isinstance(rule, str)))
    if not account["is_portfolio"] and len(rows) > 1 and any(row["position"] for row in rows):
        terms.append(_EACH_ALONE)
    say(" ".join(filter(None, terms)), "dim")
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


def _print_orders(document: Document, account: Row, rows: list[Row]) -> None:
    new, earlier = document.rows("orders"), document.rows("earlier_orders")
    say("What to do", "bold")
    _list_orders(new, account["currency"])
    delay = document.settings["delay"]
    if not delay and any(map(orders.is_past, new)):
        say(orders.CLOSE_IS_PAST, indent=2)
    if not new:
        if account["cash_after"] is None or account["equity"]:  # or else a notice says why
            say("There are no new orders." if earlier else "There are no orders.", indent=2)
    elif new[0]["shares"] is None and (account["is_first_run"] or account["has_new_settings"]):
        say(orders.FIRST_RUN if account["is_first_run"] else orders.NEW_SETTINGS, indent=2)
    obstacles = account["no_order"]
    for text in [orders.halt(obstacles)] if account["is_halted"] else orders.no_orders(obstacles):
        _say_plainly(text, "yellow", indent=2)
    if account["equity"]:
        say(orders.in_money(account, bool(new or earlier)), indent=2)
    for notice in account["notices"]:
        _say_plainly(notice, "yellow", indent=2)
    if earlier:
        say(orders.NOT_NEW, indent=2)
        _list_orders(earlier, account["currency"], "dim")
    free = [row for row in rows if row["symbol"] not in obstacles]
    if not account["is_halted"] and (ahead := positions.decided_ahead(free, delay)):
        _say_plainly(ahead, indent=2)
    say("")


def _list_orders(rows: list[Row], currency: str | None, style: str = "") -> None:
    if len(rows) <= MOST_SYMBOLS_IN_DETAIL:
        for row in rows:
            then = f"It leaves you {positions.holding(row['target'])}."
            _say_plainly(f"{row['symbol']}: {row['text']} {then}", style, indent=2)
        return
    has_amendments, times = any(row["amends"] for row in rows), {*map(orders.when, rows)}
    if len(times) == 1:
        say(f"Trade each of these {min(times)}.", indent=2)
    table(
        {
            "Symbol": row["symbol"],
            "Order": row["number"],
            "Trade": orders.amount(row, currency),
            **({"When": orders.when(row)} if len(times) > 1 else {}),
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
        f"{name}: {' '.join(map(news.news, own)).replace(f'{name}: ', '')}"
        for name, own in events.items()
        if name not in symbols
        and own[0].subject not in ("halt", "holdings")  # which stand with the orders
    ]
    if len(rows) <= MOST_SYMBOLS_IN_DETAIL:
        said += once_each((symbol, " ".join(sentences)) for symbol, sentences in told.items())
    elif n_changed := len(symbols & events.keys()):
        said.append(f"There is news for {formats.count(n_changed, 'symbol')}, listed first below.")
    elif told:
        said.append("There is nothing new since the last run.")
    return said or [evening.no_news(rows)]


def _losses(document: Document, account: Row, rows: list[Row]) -> list[str]:
    left_out = account["risk_leaves_out"]
    if "portfolio_risk" not in document.tables:
        is_unvalued = account["cash_after"] is not None and account["equity"] is None
        return [evening.UNVALUED] if is_unvalued else evening.losses(rows, left_out)
    nearest, *later = document.rows("portfolio_risk")
    week = [answer(row) for row in later if row["value_at_risk"] > 0]
    why = drivers(document.rows("portfolio_contributions")) if nearest["value_at_risk"] > 0 else ""
    return [with_record(nearest), *week, why, evening.leaves_out(left_out), *nearest["notices"]]


def _print_many(document: Document, rows: list[Row], events: dict[str, list[Event]]) -> None:
    say(positions.tally(rows), "bold")
    if "rule" not in document.tables:
        say(document.conclusion)
    elif not document.rows("account")[0]["is_portfolio"]:
        say(positions.whose_verdicts(rows))
    say(universe.shares(document.rows("breadth_today")))

    def more(row: Row) -> dict[str, str]:
        said = [news.in_brief(event) for event in events.get(row["symbol"], [])]
        if row["warnings"]:
            said.append("stale" if row["stale"] else "check the data")
        return {"Other regime\nin a week": _week_odds(row), "News": "; ".join(said)}

    ordered = sorted(rows, key=lambda row: (row["symbol"] not in events, not row["position"]))
    print_symbols(document, ordered, _judged(document), more, _KEY_TO_MANY)


def _judged(document: Document) -> list[Row] | None:
    """The rows with each symbol's expected result. A portfolio has one for all."""
    if document.rows("account")[0]["is_portfolio"]:
        return None
    return document.rows("rule" if "rule" in document.tables else "today")


def _week_odds(row: Row) -> str:
    if pd.isna(row["week_regime"]):
        return "not known"
    return f"{row['week_regime']} ({formats.rounded(row['p_week'])})"


def _print_symbol(document: Document, row: Row) -> None:
    """Its regime, its risk and what to expect; then its position, and the evidence."""
    _say_plainly(row["symbol"], "bold")
    for warning in row["warnings"]:
        _say_plainly(warning, "yellow", indent=2)
    is_chosen = document.settings["strategy"] is not None
    record = "strategy" in document.tables and document.by_symbol("strategy").get(row["symbol"])
    for text in (
        " ".join([evening.standing(row), *regime.in_full(row)]),
        *risk.today(row),
        row["position_conclusion"],
        " ".join(filter(None, [positions.position(row, is_chosen), positions.flips(row)])),
        record and f"The strategy has traded it before. {positions.record(record, row['bar'])}",
        direction.has_skill(row) and direction.p_up(row),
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
    if len(rows) <= MOST_SYMBOLS_IN_DETAIL:
        warn(rows)
    say("")


def _print_paper_trades(row: Row) -> None:
    paper = row.get("paper_trades")
    if paper and paper["judged"]:
        say(live.paper_trades(paper), indent=2)
    if paper and paper["outside"]:
        _say_plainly(live.outside(paper), "yellow", indent=2)
