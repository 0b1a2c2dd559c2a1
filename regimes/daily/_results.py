"""What an evening came to, as the tables that ``regimes today`` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from regimes.report._study import Study
from regimes.report.sentences import _news as news
from regimes.report.sentences import _orders as worded
from regimes.report.sentences._conclusions import moves
from regimes.research._account_risk import AccountRisk
from regimes.research._changes import Event
from regimes.research._document import Document, Row

from ._broker_file import SharesPlan
from ._flips import Flips, flips
from ._following import Followed
from ._held import HeldPosition
from ._orders import Order
from ._statements import ENTRIES
from ._symbol_news import WATCHED
from .ledger._accounts import ToldNews

MOST_SYMBOLS_IN_DETAIL = 10

_WORKING_TABLES = (ENTRIES.name, WATCHED.name, "breadth", "positions", "strategy")
_RUINED = "The backtest of this rule lost everything, so it holds nothing."


@dataclass(frozen=True)
class EveningResult:
    """All that a run has worked out and remembered.

    Attributes
    ----------
    markets
        The id by which ``followed`` knows each symbol.
    earlier_orders
        Those that earlier runs gave for the same bars.
    papers
        The live record of each symbol's position, if there is a ledger.
    is_first, is_changed
        Whether the job had never given a position, and whether its strategy is a new one.
    """

    markets: Mapping[str, int]
    followed: Followed
    earlier_orders: Sequence[Order]
    events: Sequence[Event]
    told: Mapping[str, ToldNews]
    papers: Mapping[str, Row]
    risk: AccountRisk | None
    is_first: bool
    is_changed: bool


def evening_document(study: Study, document: Document, result: EveningResult) -> Document:
    """The study's ``document`` with the positions, the orders and the events."""
    tables = {name: each for name, each in document.tables.items() if name not in _WORKING_TABLES}
    if not document.tables["strategy"].empty:
        tables["strategy" if study.strategy.is_default else "rule"] = document.tables["strategy"]
    standing, orders = document.by_symbol("positions"), dict[str, list[Order]]()
    for order in (*result.earlier_orders, *result.followed.orders):
        orders.setdefault(order.symbol, []).append(order)
    tables["today"] = pd.DataFrame(
        _today(study, row, standing[symbol], orders.get(symbol, ()), result)
        for symbol, row in document.by_symbol("today").items()
        if symbol in study.decisions
    )
    if result.risk is not None:
        tables |= result.risk.tables(in_full=False)
    tables["account"] = pd.DataFrame([_account(study, result)])
    tables["orders"] = _orders(result.followed.orders, result.followed.currency)
    tables["earlier_orders"] = _orders(result.earlier_orders, result.followed.currency)
    rows = [(*event, news.news(event)) for event in result.events]
    tables["events"] = pd.DataFrame(rows, columns=[*Event._fields, "text"], dtype=object)
    return replace(document, tables=tables)


def _orders(orders: Sequence[Order], currency: str | None) -> pd.DataFrame:
    rows = [(*order, order.text(currency)) for order in orders]
    return pd.DataFrame(rows, columns=[*Order._fields, "text"], dtype=object)


def _account(study: Study, result: EveningResult) -> Row:
    plan, followed = study.strategy.portfolio, result.followed
    return {
        "is_portfolio": plan is not None,
        "is_first_run": result.is_first,
        "has_new_settings": result.is_changed,
        "is_halted": followed.is_halted,
        "trades_daily": plan is not None
        and not (plan.band or plan.rebalance or callable(plan.weights)),
        "no_order": followed.obstacles,
        "news": {symbol: list(told.said) for symbol, told in result.told.items() if told.said},
        "invested": sum(followed.weights.values()) if plan else None,
        "risk_leaves_out": _without_risk(result),
        **in_money(followed.shares),
    }


def _without_risk(result: EveningResult) -> list[str]:
    """What is held, but has no forecast of risk tonight."""
    if (plan := result.followed.shares) is not None:
        return plan.unstudied
    priced, positions = set(result.markets.values()), result.followed.positions
    return [each.symbol for key, each in positions.items() if each.weight and key not in priced]


def in_money(plan: SharesPlan | None) -> Row:
    """What a broker's file adds."""
    if plan is None:
        return {"equity": None, "cash_after": None, "currency": None, "notices": []}
    return {
        "invested": sum(plan.weights.values()),
        "equity": plan.account.equity,
        "cash_after": plan.cash_after,
        "currency": plan.account.currency,
        "notices": [*([worded.old_file(plan.unfiled)] if plan.is_old else []), *plan.notices],
    }


def _today(
    study: Study, today: Row, standing: Row, orders: Sequence[Order], result: EveningResult
) -> Row:
    symbol, followed = today["symbol"], result.followed
    own, key, told = study.decisions[symbol], result.markets[symbol], result.told[symbol]
    position, trade = own.target, own.trade  # for a symbol that the job has never traded
    if key in followed.weights:
        kept = followed.positions.get(key) or HeldPosition(symbol)
        day = f"{own.positions.index[-1]:%Y-%m-%d}"
        position, trade = followed.weights[key], kept.on(day).last_trade
    moved = [news.news(order.event) for order in orders]
    next_close = Flips([])
    if len(study.parts) <= MOST_SYMBOLS_IN_DETAIL and study.portfolio is None and not own.is_ruined:
        next_close = flips(study[symbol], own.in_force)
    last_moves = moves(today)
    if told.since != f"{today['as_of_before']:%Y-%m-%d}":  # the news goes further back
        last_moves[0] = f"In the last {today['bar']}: {last_moves[0]}"
    return {
        **today,
        "position_verdict": standing["position_verdict"],
        "position_conclusion": standing["position_conclusion"],
        **({"paper_trades": result.papers.get(symbol)} if result.papers else {}),
        "position": position,
        "target": own.target,
        "decided": own.decided,
        "trade": trade,
        "fill": study.strategy.terms.fill,
        "position_rule": own.rule,
        "position_flips": next_close.zones,
        "flips_assume_regime": next_close.assume_regime,
        "warnings": [*today["warnings"], *([_RUINED] if own.is_ruined else [])],
        "changes_since": told.since,
        "changes": [*([*moved, *told.said] or [news.NO_NEWS]), *last_moves],
    }
