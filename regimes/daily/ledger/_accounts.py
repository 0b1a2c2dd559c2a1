"""What each job that uses a ledger has ordered and said, and which of them a run continues."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from regimes.daily._broker_file import LastOrder
from regimes.daily._held import HeldPosition
from regimes.daily._orders import Order
from regimes.research._changes import Snapshot

from ._database import insert, latest_state, stamp, store_state

_FORMAT_2_STATES = """
    SELECT models.id, market, role, state,
        (SELECT terms FROM runs WHERE model = models.id ORDER BY as_of DESC)
    FROM states JOIN models ON models.id = substr(job, instr(job, ' ') + 1)
    WHERE states.id IN (SELECT max(id) FROM states WHERE job GLOB '[0-9]*' GROUP BY job)
    ORDER BY as_of, states.id"""


class ToldNews(NamedTuple):
    """A symbol as it was last seen, with its news from the day ``since``, for a rerun to repeat."""

    snapshot: Snapshot
    since: str
    said: Sequence[str]


@dataclass(frozen=True)
class JobAccount:
    """The account of someone who follows one job. Symbols are known by their market's id.

    Attributes
    ----------
    settings_file
        The way to it from the ledger's folder; None for a job of flags alone.
    strategy, detector
        What the last run traded, and the regimes that it told of.
    drifts
        Whether the positions are a portfolio's weights, which drift between orders.
    file_saved_at
        When the broker's file that the last run read was saved, in seconds.
    inherited
        The models of format 2 whose positions it took over.
    """

    number: int
    settings_file: str | None = None
    strategy: str = ""
    detector: str = ""
    drifts: bool = False
    positions: Mapping[int, HeldPosition] = field(default_factory=dict)
    news: Mapping[int, ToldNews] = field(default_factory=dict)
    file_saved_at: float | None = None
    inherited: Sequence[int] = ()

    @property
    def markets(self) -> set[int]:
        return {*self.positions, *self.news}


class JobRun(NamedTuple):
    """What tells one job from another. ``models`` has the strategy's model for each market."""

    settings_file: str | None
    file_names_the_symbols: bool
    strategy: str
    is_portfolio: bool
    models: Mapping[int, int | None]


def recall(database: sqlite3.Connection, folder: Path, run: JobRun) -> JobAccount:
    """The account that ``run`` continues, or a new one. ``folder`` is the ledger's."""
    accounts = list(_stored_accounts(database))
    account = _same_job(accounts, folder, run)
    if account is None or not account.markets >= run.models.keys():
        taken = {model for each in accounts for model in each.inherited}
        older = [each for each in _format_2(database) if each.model not in taken]
        if account is None and all(each.model != run.models.get(each.market) for each in older):
            account = _changed_job(accounts, folder, run)
        account = _with_inherited(account or JobAccount(len(accounts) + 1), older, run)
    if run.settings_file is not None and _has_no_file(account, folder):
        return replace(account, settings_file=run.settings_file)
    return account


def remember(database: sqlite3.Connection, account: JobAccount, now: pd.Timestamp) -> None:
    """Store ``account``, unless it is as it was."""
    state = {each.name: getattr(account, each.name) for each in fields(account)}
    state["positions"] = {key: _given(each) for key, each in account.positions.items()}
    state["news"] = {key: [_given(each[0]), *each[1:]] for key, each in account.news.items()}
    store_state(database, _name(account.number), f"{now:%Y-%m-%d}", state)


def order_numbers(database: sqlite3.Connection) -> Iterator[int]:
    """Those that the next orders get."""
    return count(*database.execute("SELECT coalesce(max(id), 0) + 1 FROM orders").fetchone())


def add_orders(
    database: sqlite3.Connection, account: int, orders: Sequence[Order], now: pd.Timestamp
) -> None:
    """Keep ``orders`` under their own numbers."""
    for order in orders:
        row = order._asdict()
        insert(
            database, "orders", id=row.pop("number"), account=account, **row, given_at=stamp(now)
        )


def last_order(database: sqlite3.Connection, account: int) -> LastOrder | None:
    """When an account's latest order was given."""
    query = "SELECT as_of, given_at FROM orders WHERE account = ? ORDER BY as_of DESC, id DESC"
    row = database.execute(query, (account,)).fetchone()
    return row and LastOrder(row[0], pd.Timestamp(row[1]))


def orders_since(database: sqlite3.Connection, account: int, day: str) -> list[Order]:
    """An account's orders for the bars from ``day`` on, oldest first."""
    columns = ", ".join(Order._fields[1:])
    query = f"SELECT id, {columns} FROM orders WHERE account = ? AND as_of >= ? ORDER BY id"
    orders = (Order(*row) for row in database.execute(query, (account, day)))
    return [order._replace(waits=bool(order.waits)) for order in orders]


def _name(number: int) -> str:
    return f"account {number}"


def _given(values: HeldPosition | Snapshot) -> dict[str, Any]:
    """Without its defaults, as a universe stores hundreds each evening."""
    usual = values._field_defaults
    return {k: v for k, v in values._asdict().items() if k not in usual or v != usual[k]}


def _stored_accounts(database: sqlite3.Connection) -> Iterator[JobAccount]:
    for number in count(1):
        if (state := latest_state(database, _name(number))) is None:
            return
        positions = {int(key): HeldPosition(**each) for key, each in state["positions"].items()}
        news = {
            int(key): ToldNews(Snapshot(**seen), since, said)
            for key, (seen, since, said) in state["news"].items()
        }
        yield JobAccount(**state | {"positions": positions, "news": news})


def _same_job(accounts: Sequence[JobAccount], folder: Path, run: JobRun) -> JobAccount | None:
    """That of the same settings file, or else of the same strategy on the same markets."""
    own = [
        each for each in accounts if run.settings_file and each.settings_file == run.settings_file
    ]
    if nearest := _nearest(own, run) or (own[0] if own and run.file_names_the_symbols else None):
        return nearest
    alike = [each for each in accounts if each.strategy == run.strategy]
    twin = next((each for each in alike if each.markets == run.models.keys()), None)
    return twin or _changed_job(alike, folder, run)


def _changed_job(accounts: Sequence[JobAccount], folder: Path, run: JobRun) -> JobAccount | None:
    """The nearest of those that no other settings file speaks for."""
    return _nearest([each for each in accounts if _has_no_file(each, folder)], run)


def _nearest(accounts: Sequence[JobAccount], run: JobRun) -> JobAccount | None:
    """The one that has most of the run's markets, and then the latest; None if none has any."""

    def nearness(account: JobAccount) -> tuple[int, str]:
        last_day = max((each.snapshot.as_of for each in account.news.values()), default="")
        return len(account.markets & run.models.keys()), last_day

    return max((each for each in accounts if nearness(each)[0]), key=nearness, default=None)


def _has_no_file(account: JobAccount, folder: Path) -> bool:
    return account.settings_file is None or not (folder / account.settings_file).exists()


class _Inheritance(NamedTuple):
    """What format 2 last said of one model of one market."""

    model: int
    market: int
    is_portfolio: bool
    position: HeldPosition
    news: ToldNews


def _format_2(database: sqlite3.Connection) -> Iterator[_Inheritance]:
    """Oldest first."""
    for model, market, role, text, terms in database.execute(_FORMAT_2_STATES):
        state = json.loads(text)
        seen = Snapshot(**{name: state[name] for name in Snapshot._fields if name in state})
        weight, fill = state["position"], json.loads(terms)["fill"]
        position = HeldPosition(seen.symbol, seen.as_of, weight, fill)
        trade = weight if position.is_round_trip else weight - (state["held"] or 0.0)
        position = position._replace(ordered=trade, last_trade=trade)
        news = ToldNews(seen, state["since"], state["said"] or [])
        yield _Inheritance(model, market, role == "book", position, news)


def _with_inherited(
    account: JobAccount, older: Collection[_Inheritance], run: JobRun
) -> JobAccount:
    """A market takes over its own model's position, or else that of the earlier settings."""
    new = [each for each in older if each.market in run.models.keys() - account.markets]
    found = {each.market: each for each in new if each.model == run.models[each.market]}
    if not (found or account.markets):
        found = {each.market: each for each in new if each.is_portfolio == run.is_portfolio}
    if not found:
        return account
    return replace(
        account,
        drifts=account.drifts or run.is_portfolio,
        positions={**account.positions, **{key: each.position for key, each in found.items()}},
        news={**account.news, **{key: each.news for key, each in found.items()}},
        inherited=[*account.inherited, *(each.model for each in found.values())],
    )
