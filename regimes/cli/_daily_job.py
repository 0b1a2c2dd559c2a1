"""From the settings to the daily job's memory and broker's file, for the job and for the page."""

from regimes.daily._account import OrderRules
from regimes.daily._broker_file import BrokerFile
from regimes.daily._memory import JobMemory
from regimes.data import Holdings
from regimes.research._inputs import Inputs

from ._settings import Settings


def job_memory(settings: Settings) -> JobMemory:
    """Where the job of these settings remembers its orders."""
    in_the_file = not settings.typed & {"sources", "sample", "symbol"}
    return JobMemory.of(
        settings.ledger, settings.file, settings.sources, names_the_symbols=in_the_file
    )


def broker_file(settings: Settings, holdings: Holdings, inputs: Inputs) -> BrokerFile:
    """The ``holdings``, with how orders for them are sized."""
    rules = OrderRules(settings.min_trade, settings.fractions, settings.cost_bps)
    return BrokerFile(holdings, rules, inputs.markets, list(inputs.failures), inputs.n_sources)
