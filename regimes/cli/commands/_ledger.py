"""``regimes ledger``: the live record beside the backtest's."""

from itertools import groupby

from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import estimate, say, table
from regimes.daily._ledger import Ledger
from regimes.report import _files as files
from regimes.report.sentences import _live as live
from regimes.report.sentences._formats import count, number, on_one_line, span
from regimes.research._document import Row
from regimes.research._method import SettingsError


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
    rows = sorted(records.to_dict("records"), key=lambda row: row["symbol"])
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
    models = {name: place for place, name in enumerate(dict.fromkeys(r["model"] for r in rows), 1)}
    for name, place in models.items():
        say(f"[{place}] {name}", "dim", indent=2)
    lines = (
        {
            "What": f"[{models[row['model']]}] {live.claim(row)}",
            "Since": f"{row['first']:%Y-%m-%d}",
            "Scored": live.scored(row),
            **{name.capitalize(): f"{row[name]:,}" for name in ("waiting", "late")},
            "Live (95%)": estimate(row, "live", style),
            "Backtest": number(row["backtest"], style),
            "Allowed": span(row, "allowed", style).replace("no interval", "n/a"),
        }
        for row in rows
        for style in [live.style_of(row)]
    )
    table(lines, minor=("Since",))
    for row in rows:
        if row["kind"] == "position" and row["judged"]:
            say(f"[{models[row['model']]}] {live.paper_trades(row)}\n", indent=2)
