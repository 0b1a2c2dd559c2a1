"""``regimes classic``: the 2014 study."""

from _regimes_base.writing import write_together
from regimes.cli._inputs import check_out, load
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import say, table, warn, wrote
from regimes.report import _files as files
from regimes.report.sentences._findings import HINDSIGHT
from regimes.report.sentences._formats import number, signed, span
from regimes.report.sentences._setup import common_bar
from regimes.research._classic import classic_study
from regimes.research._document import Document, provenance
from regimes.research._method import TermsOptions


def run(settings: Settings) -> Status:
    check_out(settings, "classic.csv")
    inputs, path = load(settings), settings.out / "classic.csv"
    found = classic_study(inputs, random_state=settings.seed)
    origin = provenance(inputs.markets, settings.seed)
    document = Document({}, origin, found.attrs["failures"], {"classic": found})
    write_together({path: files.csv(found, origin["inputs"])})
    _print(document)
    if unused := sorted(
        settings.model_fields_set
        & {*TermsOptions.model_fields, "evaluate_from", "detector", "rules"}
    ):
        say(f"This repeats a fixed study, so these settings do not apply: {', '.join(unused)}.")
    warn(origin["inputs"])
    wrote(path)
    return Status.of(document)


def _print(document: Document) -> None:
    bar = common_bar(document.inputs.values())
    table(
        {
            "Symbol": row["symbol"],
            "Regime": row["regime"],
            f"{bar.capitalize()}s": f"{row['days']:,}",
            "Mean\nreversion": signed(row["mr"], ".3f"),
            "95% of its\nsimulated paths": span(row, "mr_path", ".2f"),
            "Follow-\nthrough": signed(row["ft"], ".3f"),
            "Buy and\nhold": signed(row["long"], ".3f"),
            "t of mean\nreversion": number(row["t"], ".2f"),
        }
        for row in document.rows("classic")
    )
    periods = {
        f"{entry['first']:%Y-%m-%d} to {entry['last']:%Y-%m-%d}": None
        for entry in document.inputs.values()
    }
    say(f"From {'; '.join(periods)}.")
    say(
        "The results are sums of log returns before costs, in regimes of low and high volatility. "
        f"A t between -2 and 2 cannot be told from noise. {HINDSIGHT}"
    )
