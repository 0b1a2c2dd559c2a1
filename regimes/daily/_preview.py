"""The orders in shares that the daily job would give now, as tables for the page."""

import datetime
from collections.abc import Sequence

import pandas as pd

from regimes.report._study import Study
from regimes.report.sentences import _orders as worded

from ._account import ShareOrder
from ._broker_file import BrokerFile, open_orders
from ._freshness import marked_if_behind
from ._job import try_orders
from ._losses import risk_after
from ._memory import JobMemory
from ._results import in_money
from ._statements import traded_markets


def order_tables(
    study: Study,
    memory: JobMemory,
    broker: BrokerFile,
    now: pd.Timestamp,
    end: datetime.date | None,
) -> dict[str, pd.DataFrame]:
    """The "account_orders" that the file does not show yet, and the "account" after them.

    Nothing is remembered, so the job still gives them. Prices are stale if they stop before ``end``
    or, without one, before ``now``.
    """
    if study.portfolio is not None and study.inputs.failures:
        return without_orders(
            study, worded.halt(dict.fromkeys(study.inputs.failures, "it has no prices"))
        )
    markets = {s: marked_if_behind(market, end) for s, market in traded_markets(study).items()}
    try:
        followed, earlier = try_orders(study, markets, memory, now, broker)
    except ValueError as error:
        return without_orders(study, f"There are no orders. {error}")
    assert followed.shares is not None
    if followed.is_halted:
        return without_orders(study, worded.halt(followed.obstacles))
    orders = [
        (*in_shares, worded.when(order._asdict()), order in earlier)
        for order, in_shares in open_orders(followed.shares, earlier, followed.orders)
    ]
    account = in_money(followed.shares)
    account["notices"] = [*worded.no_orders(followed.obstacles), *account["notices"]]
    tables = _tables(study, orders, account)
    if orders and (risk := risk_after(study, followed, {})) is not None:
        tables["account_risk_after"] = risk.outlooks()
    return tables


def without_orders(study: Study, reason: str) -> dict[str, pd.DataFrame]:
    """The same tables, where no order can be given."""
    return _tables(study, [], in_money(None) | {"notices": [reason]})


def _tables(
    study: Study, orders: Sequence[tuple[object, ...]], account: dict[str, object]
) -> dict[str, pd.DataFrame]:
    return {
        "account": pd.DataFrame([account | {"is_in_cash": study.holdings is None}]),
        "account_orders": pd.DataFrame(orders, columns=[*ShareOrder._fields, "when", "was_given"]),
    }
