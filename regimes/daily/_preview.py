"""The orders in shares that the daily job would give now, as tables for the page."""

import datetime
from collections.abc import Sequence

import pandas as pd

from regimes.report._study import Study
from regimes.report.sentences import _orders as worded
from regimes.research._account_risk import HeldWeights

from ._account import ShareOrder
from ._broker_file import BrokerFile, SharesPlan, open_orders
from ._freshness import marked_if_behind
from ._job import try_orders
from ._losses import risk_after
from ._memory import JobMemory
from ._orders import Order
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
    held = _before_the_bar(study, followed.shares, earlier)
    tables = _tables(orders, account, is_in_cash=held is None)
    if held is not None and held is not study.holdings and (risk := study.risk_of(held)):
        tables |= risk.tables(in_full=True)
    if orders and (risk := risk_after(study, followed, {})) is not None:
        tables["account_risk_after"] = risk.outlooks()
    return tables


def without_orders(study: Study, reason: str) -> dict[str, pd.DataFrame]:
    """The same tables, where no order can be given."""
    return _tables([], in_money(None) | {"notices": [reason]}, is_in_cash=study.holdings is None)


def _before_the_bar(study: Study, plan: SharesPlan, earlier: Sequence[Order]) -> HeldWeights | None:
    """All the holdings, with the orders of earlier bars that the file lacks counted as filled."""
    account, filed = plan.account, study.holdings
    shares = dict(account.shares)
    for _, order in open_orders(plan, earlier, ()):
        shares[order.symbol] -= order.shares
    is_as_filed = all(abs(n - account.shares_in_file.get(s, 0.0)) < 1e-6 for s, n in shares.items())
    if is_as_filed or not plan.weights or account.equity is None:
        return filed
    markets = traded_markets(study)
    values = {s: n * account.prices[s] for s, n in shares.items() if s in markets and abs(n) > 1e-6}
    equity = account.equity
    if filed is not None:
        others = (filed.weights * filed.equity).drop(list(markets), errors="ignore")
        values, equity = values | others.to_dict(), equity + others.sum()
        markets = {**filed.markets, **markets}
    if not values:
        return None
    weights, notices = pd.Series(values) / equity, filed.notices if filed else ()
    return HeldWeights({s: markets[s] for s in values}, weights, equity, account.currency, notices)


def _tables(
    orders: Sequence[tuple[object, ...]], account: dict[str, object], *, is_in_cash: bool
) -> dict[str, pd.DataFrame]:
    return {
        "account": pd.DataFrame([account | {"is_in_cash": is_in_cash}]),
        "account_orders": pd.DataFrame(orders, columns=[*ShareOrder._fields, "when", "was_given"]),
    }
