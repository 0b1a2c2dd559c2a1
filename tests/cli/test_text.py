"""What the commands print can be read without the manual, on a terminal of 100 columns."""

import logging
import re
from pathlib import Path

import pandas as pd
import pytest

import regimes
from regimes.cli import _terminal as terminal
from regimes.cli._running import _log_to_stderr

PORTFOLIO = 'sources = ["planted.csv", "noise.csv"]\n[portfolio]\nrebalance = "monthly"\n'


@pytest.fixture(autouse=True)
def narrow(monkeypatch):
    monkeypatch.setattr(terminal, "_WIDTH_OF_A_LOG", 100)


def tables(text):
    """The lines of each table, from its last line of headings."""
    return [
        line
        for found in re.findall(r"^.*\n─+\n(?:.+\n)+", text, re.M)
        for line in found.split("\n")
    ]


@pytest.mark.parametrize(
    "line",
    [
        "backtest planted.csv --paths 100",
        "backtest planted.csv noise.csv --portfolio --paths 100",
        "risk planted.csv --tests",
        "forecast planted.csv --target drawdown",
        "today planted.csv noise.csv",
    ],
)
def test_tables_fit_and_hold_no_identifiers(cli, line):
    text = cli(line).stdout
    assert 0 < max(map(len, tables(text))) <= 100
    assert not re.search(r"[a-z]_[a-z]|\bnan\b|\bbook\b", text)


@pytest.mark.parametrize("command", ["report", "today", "risk", "backtest"])
def test_help_calls_a_portfolio_a_portfolio(cli, command):
    assert not re.search(r"\bbook\b|\bshared\b", cli(f"{command} --help").stdout)


def test_abbreviations_and_regimes_are_explained(cli):
    assert "internal bar strength" in cli("backtest planted.csv --rule ibs --paths 100").stdout
    text = cli("today planted.csv --rule ibs --detector hmm").stdout
    assert "internal bar strength" in text and "named by their volatility" in text


def test_a_backtests_figures_stand_under_their_headings(cli):
    text = cli("backtest planted.csv --paths 100").stdout
    metrics = pd.read_csv("regimes-output/backtest_metrics.csv", index_col="metric")
    estimate, low, high = metrics.loc["max_drawdown", ["estimate", "low", "high"]]
    assert re.search(rf"^Worst drawdown +{estimate:.1%} \({low:.1%} to {high:.1%}\)", text, re.M)


def test_the_evening_of_a_portfolio_gives_next_weeks_loss_and_its_makers_first(cli):
    regimes.synthetic_prices(1000, random_state=1).to_csv("noise.csv")
    Path("job.toml").write_text(PORTFOLIO)
    last = regimes.load_prices("noise.csv").index[-1]
    text = cli(f"today --config job.toml --end {last:%Y-%m-%d}").stdout
    places = [
        text.index(words)
        for words in ("What to do", "Over the next 5 days", "Of next week's risk", "Each symbol")
    ]
    assert places == sorted(places)


def test_the_risk_of_many_symbols_is_a_line_each_with_the_riskiest_first(cli):
    closes = {f"S{n}": regimes.synthetic_prices(300, random_state=n)["close"] for n in range(11)}
    pd.DataFrame(closes).to_csv("many.csv")
    rows = [line.split() for line in tables(cli("risk many.csv").stdout) if re.match(r"S\d", line)]
    losses = [float(row[3].rstrip("%")) for row in rows]
    assert len(losses) == 11 and losses == sorted(losses, reverse=True)


def test_minor_columns_go_one_at_a_time(capsys):
    row = {"Name": "x", "First\nminor": "1" * 40, "Second": "2" * 40, "Major": "3" * 40}
    terminal.table([row], minor=("First\nminor", "Second"))
    assert capsys.readouterr().out.split("\n")[0].split() == ["Name", "Second", "Major"]


def test_what_holds_for_several_symbols_is_said_once():
    said = [("A", "Stale."), ("B", "A gap."), ("C", "Stale.")]
    assert terminal.once_each(said) == ["A and C: Stale.", "B: A gap."]


def test_equal_log_lines_are_printed_once(capsys):
    _log_to_stderr(verbose=False)
    for name in ("VIX", "SPX", "VIX"):
        logging.getLogger("regimes.data").warning("%s is old.", name)
    logging.getLogger().handlers.clear()
    assert capsys.readouterr().err == "regimes: VIX is old.\nregimes: SPX is old.\n"


@pytest.mark.slow
def test_a_position_that_outlasts_its_verdict_is_explained(cli):
    kept = "keeps it until the edge has clearly weakened"
    assert kept in cli("today --sample").stdout
    assert kept not in cli("today --sample --rule mean-reversion --regime high").stdout
