"""One evening in the account of someone who follows every order."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import pandas as pd

import strategies

from ._broker_file import BrokerFile, LastOrder, SharesPlan
from ._held import HeldPosition, drifted, latest_closes
from ._orders import Order, OrderWriter
from ._targets import Target
from .ledger._accounts import JobAccount
from .ledger._markets import PriceArrays

_OLDER = "its prices end before those of an earlier run"
_UNREAD = "it could not be read"


@dataclass(frozen=True)
class Tonight:
    """What a run brings to an account. Symbols are known by their market's id.

    Attributes
    ----------
    failed
        The sources that could not be used.
    is_same_strategy
        Whether the account's last run had the same strategy, on the same symbols.
    broker
        The broker's file, which then says what is held.
    """

    targets: Mapping[int, Target]
    prices: Mapping[int, PriceArrays]
    failed: frozenset[str]
    terms: strategies.Terms
    is_portfolio: bool
    is_same_strategy: bool
    broker: BrokerFile | None = None
    last_order: LastOrder | None = None

    @property
    def as_of(self) -> str:
        return max(target.as_of for target in self.targets.values())


@dataclass
class Followed:
    """The orders of one run, and what the account holds after them.

    Attributes
    ----------
    positions
        As they are to be remembered.
    weights
        Of each position at the latest prices, which differs for one that could not be traded.
    obstacles
        Why a symbol got no order, as a clause.
    is_halted
        Whether a whole portfolio got none, as its weights depend on one of those symbols.
    """

    positions: dict[int, HeldPosition]
    weights: dict[int, float]
    obstacles: dict[str, str]
    is_halted: bool = False
    orders: list[Order] = field(default_factory=list)
    shares: SharesPlan | None = None

    @property
    def currency(self) -> str | None:
        """That of the orders' amounts."""
        return self.shares.account.currency if self.shares else None


def follow(
    account: JobAccount, tonight: Tonight, earlier: Sequence[Order], numbers: Iterator[int]
) -> Followed:
    """Order each target less what is held. Other runs gave ``earlier`` for the same bars."""
    held, writer, plan = _held_tonight(account, tonight), OrderWriter(numbers), None
    obstacles, dropped = _obstacles(account, tonight)
    reasons = {
        (tonight.targets.get(key) or held[key]).symbol: why for key, why in obstacles.items()
    }
    free = {key: target for key, target in tonight.targets.items() if key not in obstacles}
    if (broker := tonight.broker) is not None:  # and what the strategy does not name is left alone
        held = {key: each for key, each in held.items() if key not in dropped}
        broker = _with_the_unread(broker, held, tonight)
        held, plan = _as_filed(held, tonight, broker, account.file_saved_at)
    if tonight.is_portfolio and _is_held_up(held, tonight, obstacles):
        weights = _weights(held, tonight)
        return Followed(dict(account.positions), weights, reasons, is_halted=True, shares=plan)

    if broker is not None and plan is not None:
        named = {each.symbol: each for each in held.values()}
        plan = broker.order(named, list(free.values()), plan, earlier, writer)
        held = {key: named[each.symbol] for key, each in held.items()}
    else:
        for key in dropped:
            writer.close(held.pop(key), tonight.as_of)
        held |= _in_weights(account, held, free, tonight, writer)
        if writer.orders:  # nobody knows how many shares those come to
            held = {
                key: each._replace(filed_shares=None, ordered_shares=0.0, ordered_amount=0.0)
                for key, each in held.items()
            }
    positions = {key: _marked(each, key, tonight) for key, each in held.items()}
    return Followed(positions, _weights(held, tonight), reasons, False, writer.orders, plan)


def _in_weights(
    account: JobAccount,
    held: Mapping[int, HeldPosition],
    targets: Mapping[int, Target],
    tonight: Tonight,
    writer: OrderWriter,
) -> Iterator[tuple[int, HeldPosition]]:
    is_routine = tonight.is_same_strategy and all(
        each.correction(tonight.prices[key]) == 1
        for key, each in account.positions.items()
        if key in tonight.prices
    )
    for key, target in targets.items():
        position = held.get(key) or HeldPosition(target.symbol, fill=target.fill)
        if tonight.is_portfolio:
            position = writer.follow_portfolio(position, target, is_routine)
        else:
            position = writer.follow(position, target)
        if not account.positions:  # the trade of someone who follows the strategy already
            position = position._replace(last_trade=target.weight - target.held)
        yield key, position


def _with_the_unread(
    broker: BrokerFile, held: Mapping[int, HeldPosition], tonight: Tonight
) -> BrokerFile:
    """A symbol whose file failed keeps its value and its part, so that no other's order changes."""
    unread = [each.symbol for key, each in held.items() if key not in tonight.targets]
    n_parts = 1 if tonight.is_portfolio else max(broker.n_parts, len(tonight.targets) + len(unread))
    return replace(broker, failed=[*broker.failed, *unread], n_parts=n_parts)


def _as_filed(
    held: Mapping[int, HeldPosition], tonight: Tonight, broker: BrokerFile, saved_at: float | None
) -> tuple[dict[int, HeldPosition], SharesPlan]:
    """Each position at tonight's bar, as the broker's file has it."""
    positions = dict(held)
    for key, target in tonight.targets.items():
        position = positions.get(key) or HeldPosition(target.symbol, fill=target.fill)
        positions[key] = position.on(max(target.as_of, position.as_of))._replace(
            symbol=target.symbol
        )
    named = {each.symbol: each for each in positions.values()}
    named, plan = broker.read_into(named, tonight.last_order, saved_at, tonight.as_of)
    return {key: named[each.symbol] for key, each in positions.items()}, plan


def _held_tonight(account: JobAccount, tonight: Tonight) -> dict[int, HeldPosition]:
    """A symbol that is traded alone keeps its position, as in its backtest. Weights drift."""
    positions, terms = account.positions, tonight.terms
    if not (account.drifts and positions):
        return dict(positions)
    days = pd.DatetimeIndex([max(each.as_of for each in positions.values()), tonight.as_of])
    kept = [each.weight for each in positions.values() if not each.is_round_trip]
    cash_rate = float(terms.for_one_trade(days.sort_values().unique())["cash_rate"] or 0.0)
    yearly = (1 - sum(kept)) * cash_rate + sum(min(each, 0) for each in kept) * terms.borrow_rate
    return drifted(positions, tonight.prices, yearly * max((days[1] - days[0]).days, 0) / 365)


def _obstacles(account: JobAccount, tonight: Tonight) -> tuple[dict[int, str], list[int]]:
    """Why each symbol that cannot be traded cannot, and the symbols that have been dropped."""
    positions, obstacles, dropped = account.positions, {}, []
    for key, target in tonight.targets.items():
        is_older = key in positions and target.as_of < positions[key].as_of
        if obstacle := _OLDER if is_older else target.obstacle:
            obstacles[key] = obstacle
    # A file of several symbols fails under its own name, so any of them may be in it.
    is_unclear = bool(tonight.failed - {each.symbol for each in positions.values()})
    for key in sorted(positions.keys() - tonight.targets.keys()):
        if is_unclear or positions[key].symbol in tonight.failed:
            obstacles[key] = _UNREAD
        elif positions[key].as_of > tonight.as_of:
            obstacles[key] = _OLDER
        else:
            dropped.append(key)
    return obstacles, dropped


def _is_held_up(
    held: Mapping[int, HeldPosition], tonight: Tonight, obstacles: Collection[int]
) -> bool:
    """Whether a portfolio's orders would rest on the price of a symbol that cannot be traded."""
    has_weight = False
    for key in obstacles:
        position, target = held.get(key, HeldPosition("")), tonight.targets.get(key)
        if target is None:
            if position.weight:
                return True
        elif target.has_left or position.as_of > target.as_of:
            return True
        else:
            has_weight |= bool(position.weight or target.weight)
    if not has_weight:
        return False
    trial = OrderWriter(count())
    for key, target in tonight.targets.items():
        trial.follow_portfolio(held.get(key, HeldPosition("")), target, tonight.is_same_strategy)
    return bool(trial.orders) or not held.keys() <= tonight.targets.keys()


def _weights(held: Mapping[int, HeldPosition], tonight: Tonight) -> dict[int, float]:
    """Without those of a later bar than tonight's, as in a run on older prices."""
    days = {key: target.as_of for key, target in tonight.targets.items()}
    return {
        key: each.on(day).weight
        for key, each in held.items()
        if (day := days.get(key, each.as_of)) >= each.as_of
    }


def _marked(position: HeldPosition, key: int, tonight: Tonight) -> HeldPosition:
    """With the closes from which a portfolio's weight will drift."""
    if not (tonight.is_portfolio and key in tonight.prices):
        return position
    return position._replace(closes=latest_closes(tonight.prices[key]))
