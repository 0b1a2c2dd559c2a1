"""``regimes today``: the daily job."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from _regimes_base.writing import write_together
from regimes.cli._daily_job import broker_file, job_memory
from regimes.cli._holdings import chosen_holdings
from regimes.cli._inputs import check_out, chosen_strategy, load, with_context
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.daily._account import orders_csv
from regimes.daily._alerts import Alerts
from regimes.daily._broker_file import open_orders
from regimes.daily._freshness import marked_if_behind, on_finished_bars, refuse_future_bar
from regimes.daily._job import note_failure, run_job
from regimes.daily._ledger import Ledger
from regimes.daily._results import EveningResult
from regimes.data import DataError, Market
from regimes.data import _calendars as calendars
from regimes.report._files import json_text
from regimes.report._study import Study
from regimes.report.sentences._orders import when
from regimes.research._document import Document
from regimes.research._method import SettingsError
from regimes.research._policies import DEFAULT_STRATEGY

NOTIFY_VARIABLE = "REGIMES_NOTIFY"
ORDERS_FILE = "orders.csv"

logger = logging.getLogger("regimes.daily")


def run(
    settings: Settings, json: bool, portfolio: bool, only_changes: bool, notify: list[str] | None
) -> Status:
    alerts, holdings = _alerts(notify), chosen_holdings(settings)
    if holdings is not None:
        if not (settings.sources or settings.sample):
            raise SettingsError(
                "Name the symbols that this account is to trade, as in `regimes today SPY IEF "
                "--portfolio --holdings FILE`. For its risk alone, run `regimes risk`."
            )
        check_out(settings, ORDERS_FILE)
    study, memory, now = _study(settings, portfolio), job_memory(settings), calendars.utc_now()
    document, result = run_job(
        study,
        memory,
        now,
        destinations=alerts.keys,
        broker=None if holdings is None else broker_file(settings, holdings, study.inputs),
        full=settings.full,
        one_line=not json,
    )
    _write_orders(settings.out / ORDERS_FILE, result)
    if json and settings.ledger:
        record = Ledger(settings.ledger).record()
        document = replace(document, tables=document.tables | {"ledger": record})
    if not (only_changes and document.tables["events"].empty):
        _print(document, json, only_changes)
    all_sent, today = alerts.send(memory.path, now), document.tables["today"]
    if not all_sent or today["series_is_behind"].any() or result.followed.is_halted:
        return Status.INCOMPLETE
    return Status.of(document)


def after_failure(message: str, settings: Settings | None, flags: Mapping[str, Any]) -> None:
    """Send an alert, by way of the cache if the settings or the ledger are what failed."""
    try:
        alerts, now = _alerts(flags["notify"]), calendars.utc_now()
    except (ValueError, ImportError):  # which is the failure itself
        return
    if not alerts.keys:
        return
    settings = settings or Settings()
    for each in (settings, settings.model_copy(update={"ledger": None})):
        try:
            note_failure(memory := job_memory(each), message, now, alerts.keys)
            alerts.send(memory.path, now)
        except (ValueError, OSError):
            continue
        return
    logger.warning("The alert about this failure could not be sent.")


def _alerts(notify: list[str] | None) -> Alerts:
    return Alerts(notify or os.environ.get(NOTIFY_VARIABLE, "").split())


def _study(settings: Settings, as_portfolio: bool) -> Study:
    def checked(market: Market) -> Market:
        refuse_future_bar(market, calendars.utc_now())
        return marked_if_behind(market, settings.end)

    strategy = chosen_strategy(settings, DEFAULT_STRATEGY, as_portfolio)
    inputs = with_context(settings, load(settings))
    markets, failures = inputs.each(checked)
    if strategy.portfolio is not None:
        # One evening's failed download would otherwise sell that symbol, and buy more of the rest.
        if failures:
            raise DataError(
                f"The portfolio is not traded without {min(failures)}, as its weights would "
                "change. Run again when that can be read, or drop it from the sources."
            )
        markets = on_finished_bars(markets)
    return Study.of(inputs._replace(markets=markets, failures=failures), strategy, settings.workers)


def _write_orders(path: Path, result: EveningResult) -> None:
    if (plan := result.followed.shares) is None:
        return
    found = list(open_orders(plan, result.earlier_orders, result.followed.orders))
    text = orders_csv(
        [in_shares for _, in_shares in found],
        plan.account.currency,
        order=[order.number for order, _ in found],
        amends=[order.amends or "" for order, _ in found],
        when=[when(order._asdict()) for order, _ in found],
    )
    write_together({path: text})


def _print(document: Document, json: bool, only_changes: bool) -> None:
    if json:
        print(json_text(document), end="")
        return
    from regimes.cli import _evening as evening  # JSON needs no rich

    if only_changes:
        evening.print_news(document)
    else:
        evening.print_all(document)
