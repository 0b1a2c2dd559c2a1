"""``regimes report``: the whole study."""

from contextlib import ExitStack
from functools import partial

import pandas as pd

from regimes.cli._holdings import chosen_holdings, with_holdings
from regimes.cli._inputs import check_out, chosen_strategy
from regimes.cli._own_returns import print_returns, split_returns
from regimes.cli._report_text import print_report
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import say, wrote
from regimes.daily._ledger import Ledger
from regimes.data import Holdings
from regimes.data import _calendars as calendars
from regimes.report import _files as files
from regimes.report._study import Study
from regimes.report.charts._figures import load_matplotlib
from regimes.report.sentences import _findings as findings
from regimes.research._method import SettingsError
from regimes.research._policies import DEFAULT_STRATEGY


def run(settings: Settings) -> Status:
    check_out(settings, *files.STUDY_FILES)
    strategy, ledger = chosen_strategy(settings, DEFAULT_STRATEGY), _ledger(settings)
    with ExitStack() as drawing:
        drawers = partial(settings.workers.drawing, prepare=load_matplotlib)
        drawer = drawing.enter_context(drawers(1))  # it starts as we read
        holdings = chosen_holdings(settings)
        inputs, held = with_holdings(settings, holdings)
        if is_many := findings.is_many(inputs.markets):
            drawing.close()  # its threads would keep the study from forking
        study = Study.of(inputs, strategy, settings.workers, held)
        if is_many:
            study.document(full=settings.full)
            drawer = drawing.enter_context(drawers(len(study.parts)))
        more = split_returns(settings, strategy, inputs)[0] | _orders(settings, study, holdings)
        if ledger is not None:
            more["live"] = ledger.against_backtest(markets=inputs.markets.values())
        document = study.write(settings.out, settings.title, drawer, more, settings.full)

    print_report(document)
    print_returns(more)
    wrote(settings.out / "report.html")
    return Status.of(document)


def _orders(settings: Settings, study: Study, holdings: Holdings | None) -> dict[str, pd.DataFrame]:
    if holdings is None:
        return {}
    from regimes.cli._daily_job import broker_file, job_memory  # other reports start sooner
    from regimes.daily._preview import order_tables, without_orders

    if not (settings.sources or settings.sample):
        return without_orders(study, "No sources were given, so the holdings are not traded.")
    broker = broker_file(settings, holdings, study.inputs)
    return order_tables(study, job_memory(settings), broker, calendars.utc_now(), settings.end)


def _ledger(settings: Settings) -> Ledger | None:
    if (ledger := settings.ledger) is None:
        return None
    if ledger.exists():
        return Ledger(ledger)
    if "ledger" in settings.typed:
        raise SettingsError(f"There is no ledger at {ledger}. Check the name, or drop --ledger.")
    say(f"There is no live record yet: `regimes today` will start it in {ledger}.", "dim")
    return None
