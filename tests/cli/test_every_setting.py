"""Each setting changes exactly the tables that should depend on it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import regimes
import strategies
from regimes.cli._settings import RuleSettings
from regimes.research._method import Method

TRADED = {"edges", "today", "robustness", "bootstrap", "models"}
CHAINS = {"direction_transitions", "regime_transitions"}

RECORDS = {"odds", "risk", "breaches"}
STUDY = TRADED | CHAINS | RECORDS | {"forward", "quality"}
STUDY_SETTINGS = {
    "cost_bps": (5, TRADED | {"forward"}),
    "delay": (1, TRADED | {"forward"}),
    "fill": ("intraday", TRADED | {"forward"}),
    "borrow_rate": (0.05, TRADED | {"forward"}),
    "cash_rate": (0.05, TRADED | {"forward"}),
    "evaluate_from": ("2003-06", TRADED | CHAINS | RECORDS | {"forward"}),
    "lags": (2, {"today", "models"}),
    "min_train": (700, {"today", "models", "odds"}),
    "n_paths": (150, {"bootstrap", "forward"}),
    "horizon": (5, {"forward"}),
    "tail": (0.05, {"today", "risk", "breaches"}),
    "random_state": (1, {"today", "bootstrap", "forward"}),
    "detector": ("trend", STUDY - {"risk", "quality"}),
    "rules": (["rsi"], TRADED - {"models"} | {"forward"}),
}
BACKTEST = {"daily", "metrics", "verdict", "checks", "by_year", "by_regime"}
BACKTEST_FLAGS = {
    **dict.fromkeys(
        [
            "--cost-bps 5",
            "--delay 1",
            "--fill next_open",
            "--evaluate-from 2002",
            "--rule follow-through",
            "--regime low",
            "--lookback 2",
            "--threshold 0.005",
            "--long-only",
            "--target-volatility 0.1",
            "--borrow-rate 0.05",
            "--cash-rate 0.05",
        ],
        BACKTEST,
    ),
    "--seed 1": {"metrics"},
    "--paths 150": {"metrics"},
}


def changed(before, after, names):
    return {name for name in names if not before[name].equals(after[name])}


def study_tables(**settings):
    prices = regimes.synthetic_prices(1200, edge_bps=40)
    return regimes.study({"x": prices}, **{"n_paths": 100, **settings}).tables


@pytest.fixture(scope="module")
def usual():
    return study_tables()


def test_no_setting_is_left_out():
    assert set(Method.model_fields) - set(STUDY_SETTINGS) == {"seed", "hindsight", "size_by"}


@pytest.mark.slow
def test_the_sizing_of_a_studys_rules():
    rules = [strategies.rsi.with_options(target_volatility=0.1)]
    recent, forecast = (study_tables(rules=rules, size_by=by) for by in ("recent", "forecast"))
    assert changed(recent, forecast, STUDY) == TRADED - {"models"}


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDY_SETTINGS)
def test_a_studys_setting(usual, name):
    value, dependent = STUDY_SETTINGS[name]
    assert changed(usual, study_tables(**{name: value}), STUDY) == dependent


@pytest.mark.slow
@pytest.mark.parametrize("flag", BACKTEST_FLAGS)
def test_a_backtests_flag(cli, flag):
    def tables(more=""):
        assert cli(f"backtest planted.csv --regime high --paths 100 {more}").exit_code == 0
        return {name: pd.read_csv(f"regimes-output/backtest_{name}.csv") for name in BACKTEST}

    assert changed(tables(), tables(flag), BACKTEST) == BACKTEST_FLAGS[flag]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["today --json", "sweep"])
@pytest.mark.parametrize("flag", ["--fill overnight", "--evaluate-from 2002", "--delay 1"])
def test_the_terms_reach_the_other_commands(cli, command, flag):
    def figures(more=""):
        printed = cli(f"{command} planted.csv {more}").stdout
        return printed if command == "sweep" else json.loads(printed)["edges"]

    assert figures() != figures(flag)


@pytest.mark.slow
def test_each_option_of_a_rule_is_a_flag_and_a_setting(cli):
    options = {name for rule in strategies.ALL_RULES.values() for name in rule.options()}
    assert options <= set(RuleSettings.model_fields)
    shown = cli("backtest --help").stdout
    assert [name for name in options if f"--{name.replace('_', '-')}" not in shown] == []
    assert cli("backtest noise.csv --rule rsi --window 3 --low 30 --paths 100").exit_code == 0
    expected = strategies.rsi(regimes.load_prices("noise.csv"), window=3, low=30)
    assert (
        pd.read_csv("regimes-output/backtest_daily.csv")["position"].tolist() == expected.tolist()
    )


def assert_holds(new, old, place):
    """Every key, and every row, of what the release wrote."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for key in old:
            assert_holds(new[key], old[key], (*place, key))
    elif isinstance(old, list) and old and isinstance(old[0], dict):
        assert_holds(new[0], old[0], place)


@pytest.mark.slow
def test_the_released_settings_give_every_released_key_and_figure(cli, reference_dir):
    released = reference_dir / "released"
    for name in ("settings.toml", "prices.csv"):
        shutil.copy(released / name, name)
    for command in ("report", "backtest", "sweep"):
        assert cli(f"{command} --config settings.toml").exit_code == 0
    # Its cash rate now counts in the study too, and accrues by the calendar.
    for name, table, column in (
        ("results", "edges", "days"),
        ("results", "today", "volatility"),
        ("backtest", "by_regime", "turnover"),
    ):
        new, old = (
            json.loads((folder / f"{name}.json").read_text())
            for folder in (Path("regimes-output"), released / "output")
        )
        assert_holds(new, old, (name,))
        assert [row[column] for row in new[table]] == pytest.approx([r[column] for r in old[table]])
