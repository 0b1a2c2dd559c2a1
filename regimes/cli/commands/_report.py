"""``regimes report``: the whole study."""

from contextlib import ExitStack

import pandas as pd

from regimes.cli._holdings import chosen_holdings, with_holdings
from regimes.cli._inputs import check_out, chosen_strategy
from regimes.cli._own_returns import print_returns, split_returns
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import estimate, expectation_cells, say, table, warn, wrote
from regimes.daily._ledger import Ledger
from regimes.data import _calendars as calendars
from regimes.report import _files as files
from regimes.report._study import Study
from regimes.report.charts._workers import drawing_workers
from regimes.report.sentences import _account as account
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _positions as positions
from regimes.report.sentences import _setup as setup
from regimes.report.sentences import _universe as universe
from regimes.report.sentences._formats import number, signed
from regimes.research._document import Document, Row
from regimes.research._method import SettingsError
from regimes.research._policies import DEFAULT_STRATEGY

_MOST_EXPLAINED, _MOST_PRINTED = 10, 30
_INITIALS = {"mean_reversion": "MR", "follow_through": "FT"}


def run(settings: Settings) -> Status:
    check_out(settings, *files.STUDY_FILES)
    strategy, ledger = chosen_strategy(settings, DEFAULT_STRATEGY), _ledger(settings)
    with ExitStack() as drawing:
        drawer = drawing.enter_context(drawing_workers(settings.jobs, 1))  # it starts as we read
        inputs, holdings = with_holdings(settings)
        if is_many := findings.is_many(inputs.markets):
            drawing.close()  # its threads would keep the study from forking
        study = Study.of(inputs, strategy, settings.workers, holdings)
        if is_many:
            study.document(full=settings.full)
            drawer = drawing.enter_context(drawing_workers(settings.jobs, len(study.parts)))
        more = split_returns(settings, strategy, inputs)[0] | _orders(settings, study)
        if ledger is not None:
            more["live"] = ledger.against_backtest(markets=inputs.markets.values())
        document = study.write(settings.out, settings.title, drawer, more, settings.full)

    _print(document)
    if strategy.portfolio is not None:
        verdict = document.rows("portfolio_verdict")[0]
        say(f"\nThe portfolio: {verdict['description']} {verdict['conclusion']}")
    elif not strategy.is_default:
        _print_positions(document.rows("positions"))
    if "portfolio_risk" in document.tables:
        say(account.with_record(document.rows("portfolio_risk")[0]))
    print_returns(more)
    wrote(settings.out / "report.html")
    return Status.of(document)


def _orders(settings: Settings, study: Study) -> dict[str, pd.DataFrame]:
    if (holdings := chosen_holdings(settings)) is None:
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


def _print_positions(rows: list[Row]) -> None:
    """The verdicts above are on other rules than the one that the daily job holds."""
    say("\nWhat the daily job holds by these settings:", "bold")
    rows.sort(key=lambda row: row["position"] == 0)
    table(
        {
            "Symbol": row["symbol"],
            "Hold": positions.holding(row["position"]),
            "By": formats.rule_name(row["position_rule"]) or "no rule",
            "Its verdict": formats.VERDICTS[row["position_verdict"]],
        }
        for row in rows[:_MOST_PRINTED]
    )
    if len(rows) > _MOST_PRINTED:
        say(f"The first {_MOST_PRINTED} of {len(rows):,}; positions.csv has them all.", "dim")


def _print(document: Document) -> None:
    settings, edges = document.settings, document.rows("edges")
    bars, bar = document.bars, setup.common_bar(document.inputs.values())
    ranked = findings.strongest(document.tables["edges"]).to_dict("records")
    pools = universe.pools(document.rows("pooled"))
    pooled = [row | {"symbol": _pool_name(row, document)} for row in pools]
    rows = [*edges, *pooled]
    if findings.is_many(document.inputs):
        rows = [*pooled, *ranked[:_MOST_PRINTED]]
    own_rules = settings["rules"] is not None
    cells = (_verdict_cells(row, own_rules, bar, bars.get(row["symbol"])) for row in rows)
    table(cells, minor=("Gross bp", "MR bp", "t"))
    if len(rows) < len(edges) + len(pooled):
        say(f"The {_MOST_PRINTED} strongest of {len(edges):,} rows; edges.csv has them all.", "dim")
    usual = "" if settings["rules"] else "MR is mean reversion and FT follow-through. "
    say(
        f"{usual}{findings.key_to_expectations(bar)} {findings.terms(settings, bar)}",
        "dim",
    )
    say(document.conclusion, "bold")
    for row in list(filter(_needs_its_reason, ranked))[:_MOST_EXPLAINED]:
        reason = findings.without(row["reason"], document.inputs[row["symbol"]]["warnings"])
        say(f"{row['symbol']} {row['regime']}, {_rule(row)}: {reason}", indent=2)
    for note in findings.footnotes(rows):
        names = [
            f"{r['symbol']} {r['regime']} ({_rule(r)})"
            for r in rows
            if findings.footnote(r) == note
        ]
        say(f"{formats.listed(list(dict.fromkeys(names)))}: {note}", indent=2)
    if findings.is_many(document.inputs):
        say(universe.shares(document.rows("breadth_today")))
    _print_fills(document, ranked[:_MOST_EXPLAINED])
    warn(document.rows("today"))
    if left_out := universe.left_out(settings):
        say(left_out, "dim")


def _needs_its_reason(row: Row) -> bool:
    return row["verdict"] != "none" or pd.notna(row["late_rule"])


def _pool_name(row: Row, document: Document) -> str:
    several_bars = document.tables["pooled"]["bar"].nunique() > 1
    return f"{row['symbols']:,} pooled" + (f", by {row['bar']}" if several_bars else "")


def _verdict_cells(row: Row, own_rules: bool, bar: str, own_bar: str | None) -> dict[str, object]:
    """Where the symbols' bars differ, each row names its own."""
    n_bars = f"{row['days']:,}"
    if bar == "bar":
        n_bars = formats.count(row["days"], row.get("bar") or own_bar or bar)
    gross = {"Gross bp": row["gross_bps"]} if own_rules else {"MR bp": row["mr_bps"]}
    return {
        "Symbol": row["symbol"],
        "Regime": row["regime"],
        "Rule": _rule(row),
        **expectation_cells(row),
        f"{bar.capitalize()}s": n_bars,
        **{name: signed(value, ".2f") for name, value in gross.items()},
        "t": number(row["t"], ".2f"),
        "Adj. p": formats.p_value(row["p_adjusted"]),
        "Verdict": row["verdict"],
    }


def _print_fills(document: Document, edges: list[Row]) -> None:
    checks = {
        (row["symbol"], row["regime"], row["rule"], row["check"]): row
        for row in document.rows("robustness")
    }
    rows = []
    for edge in edges:
        key = edge["symbol"], edge["regime"], edge["rule"]
        fills = {
            name: checks[*key, name] for name in findings.FILL_CHECKS if (*key, name) in checks
        }
        if fills:  # the fill that was tested is not among them
            cells = {
                name.capitalize(): estimate(row, "net_bps", ".1f") for name, row in fills.items()
            }
            name, since = (
                f"{edge['symbol']} {edge['regime']}, {_rule(edge)}",
                min(row["period"] for row in fills.values()),
            )
            rows.append({"Past bp (95%)": name, "From": since.split()[0], **cells})
    if rows:
        say("\nThe strongest rows at other fills, where the opens are real:", "bold")
        table(rows)


def _rule(row: Row) -> str:
    return _INITIALS.get(row["rule"]) or formats.rule_name(row["rule"])
