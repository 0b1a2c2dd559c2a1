"""One run of the daily job: its orders and news, worked out and remembered in one transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from regimes.data import Market
from regimes.detectors import detector_name
from regimes.report._study import Study
from regimes.report.sentences import _news as news
from regimes.report.sentences import _orders as worded
from regimes.research._changes import Event
from regimes.research._document import Document, Row

from ._broker_file import BrokerFile, LastOrder
from ._following import Followed, Tonight, follow
from ._labels import strategy_model
from ._losses import keep_risk, risk_after
from ._memory import JobMemory
from ._orders import Order
from ._results import MOST_SYMBOLS_IN_DETAIL, EveningResult, evening_document
from ._statements import ENTRIES, statements_of, traded_markets
from ._symbol_news import WATCHED, SymbolNews, snapshots, symbol_news
from ._targets import targets_of
from .ledger import _accounts as accounts
from .ledger import _outbox as outbox
from .ledger._account_risk import PORTFOLIO
from .ledger._accounts import JobAccount, JobRun, ToldNews
from .ledger._database import copy_of
from .ledger._keeping import RecordedMarket, keep
from .ledger._record import paper_records

_UNSTUDIED = "It is traded with the portfolio, but has no regime or forecast of its own."


def run_job(
    study: Study,
    memory: JobMemory,
    now: pd.Timestamp,
    *,
    destinations: Sequence[int] = (),
    broker: BrokerFile | None = None,
    full: bool = False,
    one_line: bool = False,
) -> tuple[Document, EveningResult]:
    """The study's "today" with positions, and the "orders" and "events" that are new.

    Unless ``full``, many symbols get brief rows: with ``one_line``, just what a line shows.
    """
    full = full or len(study.parts) <= MOST_SYMBOLS_IN_DETAIL
    own = [WATCHED, ENTRIES] if memory.is_ledger else [WATCHED]
    without = ["records"] if one_line and not full else []
    tables = ("positions", "breadth_today", "forecasts")
    document = study.document(*tables, *own, full=full, without=without)
    run = _Run(study, traded_markets(study), memory, now, broker)
    said = statements_of(study, document) if memory.is_ledger else {}
    with memory.writing() as database:
        outbox.subscribe(database, destinations, now)
        result = run.continue_account(database, keep(database, run.markets, said, now), document)
    return evening_document(study, document, result), result


def try_orders(
    study: Study,
    markets: Mapping[str, Market],
    memory: JobMemory,
    now: pd.Timestamp,
    broker: BrokerFile,
) -> tuple[Followed, list[Order]]:
    """The orders of a run on a copy of ``memory``, and those that were given for the same bars."""
    run = _Run(study, markets, memory, now, broker)
    with copy_of(memory.path) as database:
        _, followed, earlier = run.give_orders(database, keep(database, markets, {}, now))
    return followed, earlier


def note_failure(
    memory: JobMemory, message: str, now: pd.Timestamp, destinations: Sequence[int]
) -> None:
    """Make an event of a run that failed, once a day however often it is tried again."""
    event = Event("regimes", "failure", None, message, "", f"{now:%Y-%m-%d}")
    with memory.writing() as database:
        outbox.subscribe(database, destinations, now)
        outbox.add_event(database, event, news.news(event), now)


@dataclass(frozen=True)
class _Run:
    study: Study
    markets: Mapping[str, Market]
    memory: JobMemory
    now: pd.Timestamp
    broker: BrokerFile | None

    def give_orders(
        self, database: sqlite3.Connection, recorded: Mapping[str, RecordedMarket]
    ) -> tuple[JobAccount, Followed, list[Order]]:
        """The account as it was, tonight's orders, and those of earlier runs for the same bars."""
        by_market = {each.id: self._position_model(s, each) for s, each in recorded.items()}
        run = JobRun(
            self.memory.settings_file,
            self.memory.names_the_symbols,
            self._strategy,
            self._is_portfolio,
            by_market,
        )
        account = accounts.recall(database, self.memory.path.parent, run)
        tonight = self._tonight(account, recorded, accounts.last_order(database, account.number))
        first_day = min(target.as_of for target in tonight.targets.values())
        earlier = accounts.orders_since(database, account.number, first_day)
        if self.broker is not None:  # its file takes the place of all up to the last in percent
            last = max((order.number for order in earlier if order.shares is None), default=0)
            earlier = [order for order in earlier if order.number > last]
        days = {target.symbol: target.as_of for target in tonight.targets.values()}
        earlier = [o for o in earlier if o.as_of >= days.get(o.symbol, tonight.as_of)]
        return account, follow(account, tonight, earlier, accounts.order_numbers(database)), earlier

    def continue_account(
        self,
        database: sqlite3.Connection,
        recorded: Mapping[str, RecordedMarket],
        document: Document,
    ) -> EveningResult:
        """Give the orders, find the news, and store both."""
        account, followed, earlier = self.give_orders(database, recorded)
        accounts.add_orders(database, account.number, followed.orders, self.now)

        models = {symbol: self._position_model(symbol, each) for symbol, each in recorded.items()}
        by_model = paper_records(database, [model for model in models.values() if model])
        papers = {symbol: by_model[model] for symbol, model in models.items() if model in by_model}
        found = self._news(document, account, recorded, papers)
        events = self._store_events(database, found, followed, has_earlier=bool(earlier))
        risk = risk_after(self.study, followed, recorded)
        if risk is not None and not followed.is_halted:
            for breach in keep_risk(database, account.number, risk, recorded):
                outbox.add_event(database, breach, news.news(breach), self.now)
                events.append(breach)
        accounts.remember(database, self._continued(account, followed, found, recorded), self.now)
        return EveningResult(
            {symbol: each.id for symbol, each in recorded.items()},
            followed,
            earlier,
            events,
            {symbol: each.told for symbol, each in found.items()},
            papers,
            risk,
            is_first=not account.positions,
            is_changed=bool(account.strategy) and account.strategy != self._strategy,
        )

    @cached_property
    def _strategy(self) -> str:
        model = strategy_model(self.study)
        return f"{model.label} {model.recipe}".strip()

    @property
    def _failures(self) -> dict[str, str]:
        return self.study.failures | self.study.decided.failures

    @property
    def _detector(self) -> str:
        return detector_name(self.study.strategy.detector)

    @property
    def _is_portfolio(self) -> bool:
        return self.study.portfolio is not None

    def _position_model(self, symbol: str, recorded: RecordedMarket) -> int | None:
        has_one = recorded.models and symbol in self.study.decisions
        return recorded.models[-1].id if has_one else None

    def _tonight(
        self, account: JobAccount, recorded: Mapping[str, RecordedMarket], last: LastOrder | None
    ) -> Tonight:
        by_symbol = targets_of(self.study, self.markets, self.now)
        targets = {recorded[symbol].id: each for symbol, each in by_symbol.items()}
        return Tonight(
            targets,
            {each.id: each.bars for each in recorded.values()},
            frozenset(self._failures.keys() - self.study.decisions.keys()),
            self.study.strategy.terms,
            self._is_portfolio,
            account.strategy == self._strategy and account.positions.keys() <= targets.keys(),
            self.broker,
            last,
        )

    def _news(
        self,
        document: Document,
        account: JobAccount,
        recorded: Mapping[str, RecordedMarket],
        papers: Mapping[str, Row],
    ) -> dict[str, SymbolNews]:
        watched, standing = map(document.by_symbol, (WATCHED.name, "positions"))
        found = {}
        for symbol, today in document.by_symbol("today").items():
            own, market = watched[symbol]["watched"], recorded[symbol]
            verdict = (
                None if self.study.strategy.is_default else standing[symbol]["position_verdict"]
            )
            record = papers.get(symbol, {}).get("outside")
            before, now = snapshots(today, own, self.study[symbol].market, verdict, record)
            last = account.news.get(market.id) or ToldNews(before, before.as_of, [])
            if account.detector not in ("", self._detector):  # its regimes are not these
                alike = now if last.snapshot.as_of == now.as_of else before
                seen = last.snapshot._replace(regime=alike.regime, verdicts=alike.verdicts)
                last = last._replace(snapshot=seen)
            found[symbol] = symbol_news(last, now, own, market)
        return found

    def _store_events(
        self,
        database: sqlite3.Connection,
        found: Mapping[str, SymbolNews],
        followed: Followed,
        *,
        has_earlier: bool,
    ) -> list[Event]:
        """Each order is an event. What lasts for days, as a failed source does, is one each day."""
        told = [(order.event, order.news(followed.currency)) for order in followed.orders]
        told += [(event, news.news(event)) for each in found.values() for event in each.events]
        for event, text in told:
            outbox.add_event(database, event, text, self.now)
        events = [event for event, _ in told]
        day = f"{self.now:%Y-%m-%d}"
        daily = [
            Event(source, "data", None, f"{fate} {message}", "left out", day)
            for source, message in self._failures.items()
            for fate in [_UNSTUDIED if source in self.study.decisions else "Left out."]
        ]
        if followed.is_halted:
            daily.append(
                Event(PORTFOLIO, "data", None, worded.halt(followed.obstacles), "halt", day)
            )
        if followed.shares and followed.shares.is_old and not has_earlier:
            text = worded.old_file(followed.shares.unfiled)
            daily.append(Event("holdings", "data", None, text, "holdings", day))
        return events + [e for e in daily if outbox.add_event(database, e, news.news(e), self.now)]

    def _continued(
        self,
        account: JobAccount,
        followed: Followed,
        found: Mapping[str, SymbolNews],
        recorded: Mapping[str, RecordedMarket],
    ) -> JobAccount:
        told = {key: each for key, each in account.news.items() if key in followed.positions}
        for symbol, each in found.items():
            last = account.news.get(recorded[symbol].id, each.told)
            told[recorded[symbol].id] = max(each.told, last, key=lambda news: news.snapshot.as_of)
        account = replace(account, detector=self._detector, news=told)
        if followed.is_halted:
            return account
        return replace(
            account,
            strategy=self._strategy,
            drifts=self._is_portfolio,
            positions=followed.positions,
            file_saved_at=self.broker.saved_at if self.broker else None,
        )
