"""``regimes sweep``: every variant of the grid. What the grid omits, the settings give."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from _regimes_base.writing import write_together
from regimes.cli import _verdict_text as verdicts
from regimes.cli._inputs import (
    check_out,
    chosen_rules,
    chosen_terms,
    detector_options,
    load,
    with_context,
)
from regimes.cli._own_code import resolved
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.cli._terminal import say, table, wrote
from regimes.report import _files as files
from regimes.report.charts._figures import save_png
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences._formats import number
from regimes.report.sentences._setup import common_bar
from regimes.research._document import Document, Row, provenance
from regimes.research._rules import has_target
from regimes.research.sweeps._result import Sweep
from regimes.research.sweeps._run import sweep
from regimes.research.sweeps._walk_forward import walk_forward_tables

_WALK_FILES = {
    "verdict": "walk_forward.csv",
    "choices": "walk_forward_choices.csv",
    "daily": "walk_forward_daily.csv",
}
_MOST_WALKS_PRINTED = 25
_OVERFITTING = (
    "The probability of overfitting is how often the variant that is best on half of the history "
    "is below the median on the rest."
)


def run(settings: Settings) -> Status:
    walked = _WALK_FILES.values() if settings.sweep.walk_forward else ()
    check_out(settings, f"sweep.{settings.sweep.format}", "sweep.png", *walked)
    grid, where = _grid(settings), settings.sweep
    inputs = with_context(settings, load(settings), only_to_size=True)
    is_sized = "target_volatility" in grid or any(map(has_target, _listed(grid.get("rule"))))
    result = sweep(
        list(inputs.markets.values()),
        grid,
        settings.jobs or where.jobs,
        settings.scheduler or where.scheduler,
        evaluate_from=settings.evaluate_from,
        hindsight=settings.hindsight,
        size_by=settings.size_by if is_sized else "recent",  # else it is for another table
        market=False,  # the markets have their context already
        implied=False,
        checkpoint=settings.out / "sweep-checkpoint",
        random_state=settings.seed,
        n_resamples=where.n_resamples,
    )
    origin = provenance(inputs.markets, settings.seed)
    marked = replace(result, table=files.with_staleness(result.table, origin["inputs"]))
    path = marked.save(settings.out / f"sweep.{where.format}")
    save_png(result.plot, settings.out / "sweep.png")
    bar = common_bar(origin["inputs"])
    _print(result, bar)
    wrote(path)
    failures = _walk_forward(result, origin["inputs"], settings.out) if walked else {}
    return Status.of(Document({}, origin, failures | inputs.failures | result.failures, {}))


def _walk_forward(result: Sweep, inputs: list[Row], folder: Path) -> dict[str, str]:
    """Write and print each symbol's walk, and return why any has none."""
    walks, failures = {}, {}
    for symbol in result.table["symbol"].unique():
        try:
            walks[symbol] = result.walk_forward(symbol)
        except ValueError as error:
            failures[symbol] = str(error)
            say(f"{symbol}: {error}", "yellow")
    if walks:
        tables = walk_forward_tables(walks)
        write_together(
            {folder / file: files.csv(tables[name], inputs) for name, file in _WALK_FILES.items()}
        )
        varied = [name for name in result.settings[1:] if name in result.summary()]
        _print_walks(tables["verdict"], tables["choices"], varied, common_bar(inputs))
        wrote(folder / "walk_forward*")
    return failures


def _grid(settings: Settings) -> dict[str, Any]:
    given = settings.model_fields_set | settings.backtest.model_fields_set
    shared = {name: value for name, value in vars(chosen_terms(settings)).items() if name in given}
    options = detector_options(settings)
    if "name" in options:
        shared["detector"] = options.pop("name")
    if rules := chosen_rules(settings):
        shared["rule"] = rules
    return {
        key: [resolved(each) for each in value] if isinstance(value, list) else resolved(value)
        for key, value in {**shared, **options, **settings.grid}.items()
    }


def _listed(values: object) -> list[object]:
    return values if isinstance(values, list) else [values]


def _print(result: Sweep, bar: str) -> None:
    """The conclusion, and the strongest variants."""
    strongest = result.summary()
    varied = [name for name in result.settings if name in strongest]
    say(result.title + "\n", "bold")
    lines = (
        {
            "Strongest variants": _named(row, varied),
            **verdicts.expectation_cells(row, bar),
            "Sharpe\nratio": number(row["sharpe"], ".2f"),
            **verdicts.verdict_cells(row),
        }
        for row in strongest.to_dict("records")
    )
    table(lines, minor=(verdicts.IN_A_YEAR, verdicts.CHANCE_OF_A_GAIN))
    say(verdicts.key(bar, strongest.get("rule", ())), "dim")
    if pd.notna(result.overfitting_probability):
        say(_OVERFITTING, "dim")
    for notice in result.notices:
        say(notice, "yellow")


def _print_walks(judged: pd.DataFrame, choices: pd.DataFrame, varied: list[str], bar: str) -> None:
    """Each symbol's joined result and verdict; for one symbol, also its choices."""
    say("\nWalk-forward: each year is traded by the variant that was best before it.", "bold")
    shown = findings.strongest(judged).head(_MOST_WALKS_PRINTED).to_dict("records")
    lines = (
        {
            "Symbol": row["symbol"],
            **verdicts.expectation_cells(row, bar),
            "Sharpe\nratio": number(row["sharpe"], ".2f"),
            "Best in\nhindsight": number(row["hindsight_sharpe"], ".2f"),
            "Buy and\nhold": number(row["market_sharpe"], ".2f"),
            "Verdict": formats.VERDICTS[row["verdict"]],
        }
        for row in shown
    )
    table(lines, minor=(verdicts.IN_A_YEAR, verdicts.CHANCE_OF_A_GAIN))
    say(
        "Beside its Sharpe ratio are two others, on the same days: that of the best variant, which "
        "nobody could have known, and that of holding the market.",
        "dim",
    )
    if len(judged) == 1:
        say(shown[0]["reason"] + "\n")
        table(_spells(choices.to_dict("records"), varied))
    elif len(shown) < len(judged):
        say(f"Those are the {len(shown)} with the strongest evidence; the files have all.", "dim")


def _spells(choices: list[Row], varied: list[str]) -> Iterator[dict[str, str]]:
    """A line for each run of years with the same choice."""
    for name, rows in groupby(choices, lambda row: _named(row, varied)):
        first, *later = (row["date"].year for row in rows)
        years = f"{first} to {later[-1]}" if later else str(first)
        yield {"Years": years, "Variant traded": name or "the only one"}


def _named(row: Row, settings: list[str]) -> str:
    def said(name: str) -> str:
        if name == "rule":
            return formats.rule_name(row[name])
        return row[name] if isinstance(row[name], str) else f"{name.replace('_', ' ')} {row[name]}"

    return ", ".join(said(name) for name in settings if pd.notna(row[name]))
