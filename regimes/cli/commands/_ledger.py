"""``regimes ledger``: the live record beside the backtest's."""

from itertools import groupby

from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import say, table
from regimes.daily._ledger import Ledger
from regimes.report import _files as files
from regimes.report.sentences import _live as live
from regimes.report.sentences._formats import count, number, on_one_line, span
from regimes.research._document import Row
from regimes.research._method import SettingsError

_INTERVAL = "95% interval"


def run(settings: Settings, sources: str | None, json: bool) -> Status:
    if not (path := sources or settings.ledger):
        raise SettingsError("Name a ledger: regimes ledger FILE.")
    ledger = Ledger(path)
    records, corrections = ledger.against_backtest(), ledger.corrections()
    if json:
        tables = {"live": records, "ledger": ledger.record(), "corrections": corrections}
        tables["orders"] = ledger.orders()
        print(files.to_json({"schema": files.SCHEMA, **tables}), end="")
        return Status.DONE
    rows = live.as_shown(records.to_dict("records"))
    say(live.standing(rows), "bold")
    for warning in filter(None, map(live.outside, rows)):
        say(warning, "yellow")
    say("")
    for symbol, own in groupby(rows, lambda row: row["symbol"]):
        say(on_one_line(symbol), "bold")
        _print_symbol(list(own))
    say(live.RECORD_NOTE, "dim")
    if len(corrections):
        say(f"Corrected prices have superseded {count(len(corrections), 'outcome')}.")
    return Status.DONE


def _print_symbol(rows: list[Row]) -> None:
    """A number leads from a row to its settings, where a symbol has several."""
    named = [*dict.fromkeys(row["settings"] for row in rows if row["settings"])]
    marks = {name: f" [{n}]" for n, name in enumerate(named, 1)} if len(named) > 1 else {}
    for name in named:
        say(on_one_line(f"{marks.get(name, '')} {name}.".lstrip()), "dim", indent=2)
    lines = (
        {
            "What is scored": live.claim(row) + marks.get(row["settings"], ""),
            "Since": f"{row['first']:%Y-%m-%d}",
            **{name.capitalize(): f"{row[name]:,}" for name in ("scored", "waiting", "late")},
            "Live": number(row["live"], live.style_of(row)),
            _INTERVAL: span(row, "live", live.style_of(row)),
            "Backtest": number(row["backtest"], live.style_of(row)),
            "Allowed": live.allowed(row),
        }
        for row in rows
    )
    table(lines, minor=("Since", _INTERVAL))
    for row in rows:
        if row["kind"] == "position" and row["judged"]:
            say(f"{marks.get(row['settings'], '')} {live.paper_trades(row)}\n".lstrip(), indent=2)
