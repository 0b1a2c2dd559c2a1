"""``regimes fetch``: bring the cache of Yahoo prices up to date."""

from regimes.cli._inputs import load, with_context
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import table, warn
from regimes.research._document import Document, provenance


def run(settings: Settings) -> Status:
    inputs = with_context(settings, load(settings))
    document = Document({}, provenance(inputs.markets, settings.seed), inputs.failures, {})
    table(
        {
            "Symbol": entry["symbol"],
            "Source": entry["source"],
            "From": f"{entry['first']:%Y-%m-%d}",
            "To": f"{entry['last']:%Y-%m-%d}",
            "Rows": f"{entry['rows']:,}",
        }
        for entry in document.inputs.values()
    )
    warn(document.inputs.values())
    return Status.of(document)
