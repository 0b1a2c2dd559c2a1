"""From target weights to orders in shares and money, for what a real account holds."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.csv_text import csv_text
from regimes.data.holdings._valuation import AccountValue
from strategies.engine import BPS

_FRACTION = 1e-6  # of a share: the finest that brokers trade
_LEAST_AMOUNT = 0.01
_ROUNDING = 1e-9
_HALVINGS = 40


@dataclass(frozen=True)
class OrderRules:
    """What the account's broker allows and charges."""

    min_trade: float = 0.0  # in the account's currency
    fractions: bool = False
    cost_bps: float = 0.0

    def cost(self, amount: float) -> float:
        """Of buying or selling for that much."""
        return abs(amount) * self.cost_bps / BPS


class ShareOrder(NamedTuple):
    """One order. ``shares`` and ``amount`` are negative for a sale."""

    symbol: str
    broker_symbol: str
    held: float
    shares: float
    price: float  # the last close, in the account's currency
    amount: float


class AccountOrders(NamedTuple):
    """The orders, sales first; the cash that they leave after costs; and what was not ordered."""

    orders: tuple[ShareOrder, ...]
    cash_after: float
    notices: tuple[str, ...] = ()


def account_orders(
    account: AccountValue,
    targets: Mapping[str, float],
    rules: OrderRules,
    given: Mapping[str, float] = {},
) -> AccountOrders:
    """The orders that bring ``account`` to ``targets``, which are weights of its equity.

    A symbol with no target is not traded. Cash is borrowed, and the positions add up to more than
    the equity, only as far as the targets themselves ask for that. The shares that were ``given``
    as orders already, and that ``account`` does not hold, are taken off the orders.
    """
    notices = [f"No order for {s}: {why}." for s, why in account.doubtful.items() if s in targets]
    equity = account.equity
    if equity is None or equity <= 0:
        return AccountOrders((), account.cash, (*notices, _why_none(account)))
    symbols = [s for s in account.prices if s in targets and s not in account.doubtful]
    sizer = _Sizer(account, symbols, targets, rules, equity)
    before = np.array([given.get(symbol, 0.0) for symbol in symbols])
    trades = sizer.worth_placing(sizer.largest_affordable() - before)
    orders = [
        ShareOrder(s, account.broker_names.get(s, s), held, count, price, count * price)
        for s, held, count, price in zip(
            symbols,
            (sizer.held + before).tolist(),
            trades.tolist(),
            sizer.prices.tolist(),
            strict=True,
        )
        if count
    ]
    orders.sort(key=lambda order: (order.amount > 0, -abs(order.amount), order.symbol))
    return AccountOrders(tuple(orders), sizer.cash_after(before + trades), tuple(notices))


def orders_csv(orders: Iterable[ShareOrder], currency: str | None, **more: Sequence[object]) -> str:
    """The text of orders.csv, with ``more`` columns. A sale's shares and amount are negative."""
    table = pd.DataFrame(orders, columns=ShareOrder._fields).astype({"shares": float})
    table.insert(2, "side", np.where(table["shares"] < 0, "sell", "buy"))
    for name, digits in (("held", 6), ("shares", 6), ("price", 8), ("amount", 2)):
        figures = table[name].astype(float).round(digits) + 0.0  # no -0.0
        table[name] = figures.astype(np.int64) if (figures % 1 == 0).all() else figures
    return csv_text(table.assign(currency=currency or "", **more))


def _why_none(account: AccountValue) -> str:
    if account.unvalued:
        return (
            f"There are no orders, as the equity is unknown: {', '.join(account.unvalued[:8])} "
            "cannot be valued in the account's currency."
        )
    return (
        "There are no orders, as the cash and the strategy's symbols in the file are worth "
        f"{account.equity:,.2f}. Check that it has a row for the cash."
    )


class _Sizer:
    """Shrinks positions first, and then lets the others grow as far as the limits allow."""

    def __init__(
        self,
        account: AccountValue,
        symbols: list[str],
        targets: Mapping[str, float],
        rules: OrderRules,
        equity: float,
    ) -> None:
        self.rules, self.cash = rules, account.cash
        self.step = _FRACTION if rules.fractions else 1.0
        self.held = np.array([account.shares.get(symbol, 0.0) for symbol in symbols])
        self.prices = np.array([account.prices[symbol] for symbol in symbols])
        wanted = np.array([targets[symbol] for symbol in symbols]) * equity / self.prices

        # A position shrinks by the nearest number of steps, so that no share is sold today and
        # bought back tomorrow, but it never overshoots zero.
        kept = np.clip(wanted, np.minimum(self.held, 0), np.maximum(self.held, 0))
        steps = np.minimum(np.round(np.abs(kept - self.held) / self.step), self._steps(self.held))
        self.shrinking = -np.sign(self.held) * steps * self.step
        grows = np.abs(wanted) > np.abs(kept)
        self.growth = np.where(grows, wanted - self.held - self.shrinking, 0.0)

        self.least_cash = min(0.0, 1 - math.fsum(targets.values())) * equity
        self.leverage = max(1.0, math.fsum(map(abs, targets.values())))
        self.equity = equity
        values = account.values
        self.untraded = math.fsum(abs(values[symbol]) for symbol in values.keys() - {*symbols})

    def largest_affordable(self) -> np.ndarray:
        """The shares to trade. If the limits bind, every position grows by the same part less."""
        if self._is_affordable(trades := self._trades(1.0)):
            return trades
        enough, too_much = 0.0, 1.0
        for _ in range(_HALVINGS):
            part = (enough + too_much) / 2
            if self._is_affordable(self._trades(part)):
                enough = part
            else:
                too_much = part
        return self._trades(enough)

    def worth_placing(self, trades: np.ndarray) -> np.ndarray:
        trades, least = np.round(trades, 6), max(self.rules.min_trade, _LEAST_AMOUNT)
        return np.where(np.abs(trades) * self.prices >= least, trades, 0.0)

    def cash_after(self, trades: np.ndarray) -> float:
        return self.cash - math.fsum(trades * self.prices) - self._costs(trades)

    def _costs(self, trades: np.ndarray) -> float:
        return self.rules.cost(math.fsum(np.abs(trades) * self.prices))

    def _steps(self, shares: np.ndarray) -> np.ndarray:
        return np.floor(np.abs(shares) / self.step + _ROUNDING)

    def _trades(self, part: float) -> np.ndarray:
        growing = np.sign(self.growth) * self._steps(part * self.growth) * self.step
        return self.worth_placing(self.shrinking + growing)

    def _is_affordable(self, trades: np.ndarray) -> bool:
        invested = self.untraded + math.fsum(np.abs(self.held + trades) * self.prices)
        slack = 1e-12 * self.equity
        within_leverage = invested <= self.leverage * (self.equity - self._costs(trades)) + slack
        return within_leverage and self.cash_after(trades) >= self.least_cash - slack
