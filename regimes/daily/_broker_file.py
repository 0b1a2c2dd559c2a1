"""Orders in shares: what is held is the broker's file, and the orders that it does not show yet."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from regimes.data import Holdings, Market
from regimes.data.holdings._valuation import AccountValue, value_account

from ._account import OrderRules, ShareOrder, account_orders
from ._held import HeldPosition
from ._orders import Order, OrderWriter
from ._targets import Target


class LastOrder(NamedTuple):
    """The bar of an account's latest order, and the moment at which it was given."""

    as_of: str
    given_at: pd.Timestamp


class SharesPlan(NamedTuple):
    """The ``account`` before tonight's orders, and what they leave.

    Attributes
    ----------
    weights
        Of the whole account, after the orders.
    unfiled
        By symbol, the shares that earlier runs ordered and the file does not show.
    is_old
        Whether the file is older than the last order.
    unstudied
        What the file calls all that it holds besides cash and the markets that have prices.
    """

    account: AccountValue
    cash_after: float
    weights: dict[str, float]
    unfiled: dict[str, float]
    is_old: bool
    unstudied: list[str]
    notices: tuple[str, ...]


@dataclass(frozen=True)
class BrokerFile:
    """An account's ``holdings``, and how orders for it are sized.

    Attributes
    ----------
    failed
        The strategy's symbols that have no prices tonight.
    n_parts
        Symbols that are traded alone each have one of so many equal parts of the equity.
    """

    holdings: Holdings
    rules: OrderRules
    markets: Mapping[str, Market]
    failed: Sequence[str]
    n_parts: int

    @property
    def saved_at(self) -> float | None:
        """In seconds."""
        return self.holdings.saved_at and self.holdings.saved_at.timestamp()

    def read_into(
        self,
        positions: Mapping[str, HeldPosition],
        last: LastOrder | None,
        last_saved_at: float | None,
        as_of: str,
    ) -> tuple[dict[str, HeldPosition], SharesPlan]:
        """The ``positions`` as the file has them, counting the orders since as filled.

        ``last_saved_at`` is that of the file which the last run read.
        """
        filed = value_account(self.holdings, self.markets, self.failed)
        cannot_show, may_not_show = self._age(last, last_saved_at, as_of)
        read = {
            symbol: _unfiled(each, filed, cannot_show, may_not_show)
            for symbol, each in positions.items()
        }
        account, unfiled = self._as_if_filled(read)
        weights = account.weights
        read = {s: p._replace(weight=self.n_parts * weights.get(s, 0.0)) for s, p in read.items()}
        is_old = bool(unfiled) or (
            may_not_show and all(p.filed_shares is None for p in positions.values())
        )
        shares, studied = self.holdings.shares, {*map(account.broker_names.get, self.markets)}
        others = [name for name in shares.index[shares != 0] if name not in studied]
        others += self.holdings.left_out["symbol"].tolist()
        return read, SharesPlan(
            account, account.cash, weights, unfiled, is_old, others, account.notices
        )

    def order(
        self,
        positions: dict[str, HeldPosition],
        targets: Sequence[Target],
        plan: SharesPlan,
        earlier: Sequence[Order],
        writer: OrderWriter,
    ) -> SharesPlan:
        """Write the orders that reach ``targets``, sales first, and move the positions on.

        They are sized as if the bar had no ``earlier`` orders, so a rerun finds the same ones.
        """
        account, by_symbol = plan.account, {target.symbol: target for target in targets}
        wanted = {symbol: target.weight / self.n_parts for symbol, target in by_symbol.items()}
        tradable = by_symbol.keys() - account.doubtful.keys()
        before, given = dict(positions), dict[str, float]()
        for order in _unfiled_orders(plan, [each for each in earlier if each.symbol in tradable]):
            symbol, shares, amount = order.symbol, order.shares or 0.0, order.amount or 0.0
            before[symbol] = before[symbol].with_shares(-shares, -amount - self.rules.cost(amount))
            given[symbol] = given.get(symbol, 0.0) + shares
        start = self._as_if_filled(before)[0] if given else account
        found, weights = account_orders(start, wanted, self.rules, given), dict(plan.weights)
        for symbol, _, _, shares, price, amount in found.orders:
            weights[symbol] += amount / (account.equity or math.nan)
            position = writer.order(
                positions[symbol]._replace(fill=by_symbol[symbol].fill),
                self.n_parts * weights[symbol],
                waits=by_symbol[symbol].waits,
                in_shares=(shares, price, amount),
            )
            positions[symbol] = position.with_shares(shares, amount + self.rules.cost(amount))
        for symbol in tradable if weights else ():
            # Whole shares come as near to the target as they can.
            positions[symbol] = positions[symbol]._replace(weight=by_symbol[symbol].weight)
        notices = *found.notices, *plan.notices
        return plan._replace(cash_after=found.cash_after, weights=weights, notices=notices)

    def _as_if_filled(
        self, positions: Mapping[str, HeldPosition]
    ) -> tuple[AccountValue, dict[str, float]]:
        """The account with the orders that the file does not show, and their shares."""
        unfiled = {symbol: p.ordered_shares for symbol, p in positions.items() if p.ordered_shares}
        account = value_account(self.holdings, self.markets, self.failed, unfiled)
        gains = (
            n * account.prices.get(s, math.nan) - positions[s].ordered_amount
            for s, n in unfiled.items()
            if not positions[s].is_round_trip
        )
        cash = account.cash + math.fsum(filter(math.isfinite, gains))
        return replace(account, cash=cash), unfiled

    def _age(
        self, last: LastOrder | None, last_saved_at: float | None, as_of: str
    ) -> tuple[bool, bool]:
        """Whether the file cannot show the last order, and whether it may not."""
        if last is None:
            return False, False
        day, saved_at = self.holdings.as_of, self.saved_at
        is_dated_before = day is not None and f"{day:%Y-%m-%d}" < last.as_of
        is_saved_before = saved_at is not None and saved_at < last.given_at.timestamp()
        is_not_new = (
            saved_at is not None and last_saved_at is not None and saved_at <= last_saved_at
        )
        cannot_show = is_dated_before or is_not_new
        return cannot_show, cannot_show or is_saved_before or last.as_of >= as_of


def _unfiled(
    position: HeldPosition, filed: AccountValue, cannot_show: bool, may_not_show: bool
) -> HeldPosition:
    """With the shares in the file, and those that were ordered but are not in it."""
    shares, was = filed.shares_in_file.get(position.symbol, 0.0), position.filed_shares
    if was is None:  # the file takes the place of any order in percent
        position = position.without_orders()
    if was is None or not (cannot_show or (may_not_show and shares == was)):
        return position._replace(filed_shares=shares, ordered_shares=0.0, ordered_amount=0.0)
    price = filed.prices.get(position.symbol, 0.0)
    return position._replace(filed_shares=shares).with_shares(was - shares, (was - shares) * price)


def _unfiled_orders(plan: SharesPlan, orders: Sequence[Order]) -> Iterator[Order]:
    """The latest of ``orders``, as far back as the file does not show them."""
    left = dict(plan.unfiled)
    for order in reversed(orders):
        if order.shares and left.get(order.symbol):
            left[order.symbol] = round(left[order.symbol] - order.shares, 6)
            yield order


def open_orders(
    plan: SharesPlan, earlier: Sequence[Order], new: Sequence[Order]
) -> Iterator[tuple[Order, ShareOrder]]:
    """This bar's orders that the file does not show, sales first, as orders.csv has them."""
    account = plan.account
    unfiled = list(_unfiled_orders(plan, earlier))
    held = dict(account.shares)
    for order in unfiled:
        held[order.symbol] -= order.shares or 0.0
    for order in sorted([*unfiled, *new], key=lambda order: (order.trade > 0, order.number)):
        symbol, shares = order.symbol, order.shares or 0.0
        name, before = account.broker_names.get(symbol, symbol), held.get(symbol, 0.0)
        yield (
            order,
            ShareOrder(symbol, name, before, shares, order.price or 0.0, order.amount or 0.0),
        )
        held[symbol] = before + shares
