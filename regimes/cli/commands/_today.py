"""``regimes today``: the daily job."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from _regimes_base.cache import cache_dir
from regimes.cli._inputs import chosen_strategy, load
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.daily._alerts import Alerts
from regimes.daily._freshness import marked_if_behind, refuse_future_bar
from regimes.daily._job import run_job
from regimes.daily._ledger import Ledger
from regimes.data import DataError, Market
from regimes.data import _calendars as calendars
from regimes.report._files import json_text
from regimes.report._study import Study
from regimes.research._document import Document
from regimes.research._inputs import Inputs
from regimes.research._policies import DEFAULT_STRATEGY

NOTIFY_VARIABLE = "REGIMES_NOTIFY"


def run(
    settings: Settings, json: bool, portfolio: bool, only_changes: bool, notify: list[str] | None
) -> Status:
    urls = notify or os.environ.get(NOTIFY_VARIABLE, "").split()
    alerts = Alerts(urls)
    study = _study(settings, portfolio)
    ledger, now = settings.ledger or (_outbox(settings) if urls else None), calendars.utc_now()
    document = run_job(
        study, ledger, now, n_urls=len(alerts), full=settings.full, one_line=not json
    )
    all_sent = ledger is None or alerts.send(ledger, now)
    if json and settings.ledger:
        record = Ledger(settings.ledger).record()
        document = replace(document, tables=document.tables | {"ledger": record})
    if not (only_changes and document.tables["events"].empty):
        _print(document, json, only_changes)
    if not all_sent or document.tables["today"]["series_is_behind"].any():
        return Status.INCOMPLETE
    return Status.of(document)


def _study(settings: Settings, as_portfolio: bool) -> Study:
    strategy, inputs = (
        chosen_strategy(settings, DEFAULT_STRATEGY, as_portfolio),
        _up_to_date(settings),
    )
    # One evening's failed download would otherwise sell that symbol, and buy more of the rest.
    if strategy.portfolio is not None and inputs.failures:
        raise DataError(
            f"The portfolio is not traded without {min(inputs.failures)}, as its weights would "
            "change. Run again when that can be read, or drop it from the sources."
        )
    return Study.of(inputs, strategy, settings.workers)


def _up_to_date(settings: Settings) -> Inputs:
    def checked(market: Market) -> Market:
        refuse_future_bar(market, calendars.utc_now())
        return marked_if_behind(market, settings.end)

    inputs = load(settings)
    markets, failures = inputs.each(checked)
    return inputs._replace(markets=markets, failures=failures)


def _outbox(settings: Settings) -> Path:
    """Alerts need a memory. A job with no ledger gets one of its own, in the cache."""
    sources = [
        str(Path(each).resolve()) if Path(each).exists() else each for each in settings.sources
    ]
    job = repr(
        [sources, settings.model_dump(exclude={"sources", "end", "jobs", "scheduler", "full"})]
    )
    return cache_dir() / "alerts" / f"{hashlib.sha256(ascii(job).encode()).hexdigest()[:16]}.db"


def _print(document: Document, json: bool, only_changes: bool) -> None:
    if json:
        print(json_text(document), end="")
        return
    from regimes.cli import _evening as evening  # JSON needs no rich

    if only_changes:
        evening.print_news(document)
    else:
        evening.print_all(document)
