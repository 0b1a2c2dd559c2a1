"""Your own forecasts and regimes of several markets, from the settings file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from benchmarks.questions import hidden_stress, world

pytestmark = pytest.mark.slow

QUESTIONS = """
sources = ["a.csv"]
[series]
x = "x.csv"
[forecasts.Up]
features = ["x"]
model = "logistic"
[forecasts.fall]
target = "drawdown"
depth = 0.04
horizon = 10
features = ["volatility", "mine.py:gap"]
model = "mine.py:tree"
"""
MINE = """
def gap(bars):
    return bars["close"] / bars["close"].rolling(20).mean()

def peek(bars):
    return bars["close"].shift(-1)

def tree():
    from sklearn.tree import DecisionTreeClassifier
    return DecisionTreeClassifier(max_depth=2, min_samples_leaf=100)

def rule(bars):
    return bars["Up"] > 0.55
"""
MARKETS = """
sources = ["own.csv", "gold.csv"]
n_paths = 100
[detector]
name = "hmm"
markets = ["bonds.csv", "gold.csv"]
"""


def write(name, values):
    values.rename("close").rename_axis("date").to_csv(name)


@pytest.fixture
def planted(folder):
    close, x = (each.iloc[:1500] for each in world(0, memory=0.9, pull=0.35))
    write("a.csv", close)
    write("x.csv", x)
    Path("mine.py").write_text(MINE)
    Path("job.toml").write_text(QUESTIONS)
    return regimes.forecast(close, features="x", model="logistic", series={"x": x}, n_tests=2)


@pytest.fixture
def joint(folder):
    own, others, _ = hidden_stress(0, 1200)
    for name, close in {"own": own, **others}.items():
        write(f"{name}.csv", close)
    Path("job.toml").write_text(MARKETS)
    return regimes.HMMDetector(markets=others).detect(own)


def test_the_command_gives_python_s_answer(cli, planted):
    up, fall = json.loads(cli("forecast --config job.toml --json").stdout)["forecasts"]
    assert (up["symbol"], up["name"], up["verdict"]) == ("a", "Up", "skill")
    assert [up["probability"], up["low"], up["high"]] == pytest.approx(list(planted.latest))
    assert (up["base_rate"], up["skill"]) == pytest.approx((planted.base_rate, planted.skill.value))
    assert up["p_adjusted"] == pytest.approx(planted.evidence.p_value)
    assert set(fall["drivers"]) == {"volatility", "gap"}
    text = cli("forecast --config job.toml").stdout
    assert f"The chance of a rise over 1 day is {planted.probability:.1%}" in text
    assert "a fall of 4% within 10 days" in text


def test_without_a_question_it_gives_the_study_s_p_up(cli):
    (row,) = json.loads(cli("forecast planted.csv --json").stdout)["forecasts"]
    assert row["probability"] == regimes.study("planted.csv")["planted"].forecast.p_up
    asked = cli("forecast planted.csv --target drawdown --depth 0.03 --model naive-bayes --json")
    expected = regimes.forecast(
        regimes.load_prices("planted.csv"), "drawdown", depth=0.03, model="naive_bayes"
    )
    assert json.loads(asked.stdout)["forecasts"][0]["probability"] == expected.probability


@pytest.mark.parametrize(
    ("flags", "by_hand"),
    [
        ("follow:Up", lambda p: np.sign(p - 0.5)),
        ("follow:Up --low 0.4 --high 0.6", lambda p: 1.0 * (p > 0.6) - (p < 0.4)),
        ("avoid:Up", lambda p: 1 - p),
        ("avoid:Up --high 0.6", lambda p: p < 0.6),
        ("avoid:Up --low 0.4 --high 0.6", lambda p: ((0.6 - p) / 0.2).clip(0, 1)),
        ("mine.py:rule", lambda p: p > 0.55),
    ],
)
def test_a_rule_trades_a_forecast(cli, planted, flags, by_hand):
    Path("job.toml").write_text(QUESTIONS.partition("[forecasts.fall]")[0])
    assert cli(f"backtest --config job.toml --paths 100 --rule {flags}").exit_code == 0
    held = pd.read_csv("regimes-output/backtest_daily.csv")["position"]
    expected = by_hand(planted.values).astype(float).fillna(0)
    np.testing.assert_allclose(held, expected.iloc[-len(held) :], atol=1e-9)


def test_the_page_and_the_results_have_the_forecasts(cli, planted):
    Path("job.toml").write_text(QUESTIONS.replace("forecasts.fall", 'forecasts."<b>fall"'))
    assert cli("report --config job.toml --paths 100").exit_code == 0
    page = Path("regimes-output/report.html").read_text()
    assert "Your forecast: &lt;b&gt;fall" in page
    assert "<b>fall" not in page
    table = pd.read_csv("regimes-output/forecasts.csv")
    assert table["probability"].iloc[0] == pytest.approx(planted.probability)


def test_a_study_counts_every_forecast_and_hands_them_to_its_rules(planted):
    questions = {"Up": {"features": "x", "model": "logistic"}, "fall": regimes.Question("drawdown")}
    found = regimes.study(
        ["a.csv", "missing.csv"], series={"x": "x.csv"}, forecasts=questions, rules="follow:Up"
    )
    assert found.forecasts["p_adjusted"].iloc[0] == pytest.approx(2 * planted.evidence.p_value)
    np.testing.assert_allclose(found["a"].answers["Up"].values, planted.values)
    assert set(found.edges["rule"]) == {"follow:Up"}
    assert (found.edges["net_bps"] > 0).all()


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ('["x"]', '["y"]', 2, "'Up': Unknown feature 'y'"),
        ("depth =", "dept =", 2, "Did you mean 'depth'"),
        ("depth = 0.04", "cost_bps = 2", 2, "belongs at the top"),
        ("[forecasts.Up]", "[forecasts]", 2, "such as [forecasts.fall]"),
        ("forecasts.Up", "forecasts.x", 2, "the name of a series"),
        ("py:gap", "py:peek", 1, "feature 'peek' looks ahead"),
    ],
)
def test_bad_questions(cli, planted, old, new, status, message):
    Path("job.toml").write_text(QUESTIONS.replace(old, new))
    result = cli("forecast --config job.toml")
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr


@pytest.mark.parametrize(
    "markets",
    [
        '["bonds.csv", "gold.csv"]',
        '{ bonds = "bonds.csv", gold = "gold.csv" }',
        '["bonds", "gold"]\n[series]\nbonds = "bonds.csv"\ngold = "gold.csv"',
    ],
)
def test_the_detector_s_markets_come_from_files_or_declared_series(
    cli, joint, markets, monkeypatch
):
    Path("job.toml").write_text(MARKETS.replace('["bonds.csv", "gold.csv"]', markets))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("backtest ../own.csv --config ../job.toml --rule 1 --regime high").exit_code == 0
    held = pd.read_csv("regimes-output/backtest_daily.csv")["position"]
    np.testing.assert_array_equal(held, (joint.labels == "high").iloc[-len(held) :])


def test_the_report_describes_the_states(cli, joint):
    assert cli("report --config job.toml").exit_code == 0
    results = json.loads(Path("regimes-output/results.json").read_text())
    states = pd.DataFrame(results["states"]).query("symbol == 'own'")
    assert states["market"].tolist() == ["own", "bonds", "gold"] * 2
    np.testing.assert_allclose(states["volatility"], joint.states["volatility"])
    assert results["odds"]
    assert results["bootstrap"]
    assert results["regime_transitions"]
    assert "together with bonds and gold" in Path("regimes-output/report.html").read_text()


def test_a_market_that_is_behind_is_named(joint):
    gold = regimes.load_prices("gold.csv").iloc[:-2]
    part = regimes.study("own.csv", detector=regimes.JumpDetector(markets={"gold": gold}))["own"]
    assert part.series_is_behind
    assert "The detector's market gold ends before" in part.warnings[-1]


def test_a_sweep_s_checkpoints_know_the_markets(cli, joint):
    Path("job.toml").write_text(MARKETS + "[grid]\nrefit_every = [126, 252]\n")

    def sweep():
        assert cli("sweep --config job.toml").exit_code == 0
        files = set(Path("regimes-output/sweep-checkpoint").iterdir())
        return pd.read_csv("regimes-output/sweep.csv"), files

    (table, files), (again, same_files) = sweep(), sweep()
    assert again.equals(table)
    assert same_files == files
    days = table.query("symbol == 'own' and refit_every == 252 and regime == 'high'")["days"]
    assert (days == (joint.labels.iloc[:-1] == "high").sum()).all()
    write("bonds.csv", hidden_stress(1, 1200)[1]["bonds"])
    assert sweep()[1] > files


def test_a_portfolio_has_weights_for_each_regime(cli, joint):
    tables = "[portfolio.weights]\nLOW = { own = 0.4, gold = 0.6 }\nhigh = { own = 0.9 }\n"
    Path("job.toml").write_text(MARKETS + tables)
    assert cli("backtest --config job.toml").exit_code == 0
    by_regime = pd.DataFrame({"own": [0.4, 0.9], "gold": [0.6, 0.0]}, ["low", "high"])
    labels = joint.labels.dropna()
    prices = {name: regimes.load_prices(f"{name}.csv") for name in by_regime}
    expected = strategies.portfolio(prices, by_regime.loc[labels].set_axis(labels.index))
    equity = pd.read_csv("regimes-output/backtest_daily.csv")["equity"]
    assert equity.iloc[-1] == pytest.approx(expected.equity.iloc[-1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("hihg = { own = 1 }", "Did you mean 'high'"),
        ("high = { onw = 1 }", "Did you mean 'own'"),
        ("high = { own = 1 }\ngold = 0.5", "mixes numbers and tables"),
        ("high = { own = 1 }\nHIGH = { own = 0.5 }", "a regime twice"),
        ("high = {}", "weights is empty"),
    ],
)
def test_bad_weights_by_regime(cli, joint, weights, message):
    Path("job.toml").write_text(f"{MARKETS}[portfolio.weights]\n{weights}\n")
    result = cli("backtest --config job.toml")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_the_evening_job_keeps_scores_and_tells_of_a_forecast(cli, planted):
    values = planted.values
    rows = np.flatnonzero((values > 0.6) & (values.shift() <= 0.6) & (values.shift(-1) > 0.6))
    days = [f"{day:%Y-%m-%d}" for day in values.index[rows[-3] - 1 :][:3]]
    Path("job.toml").write_text(QUESTIONS.replace('["x"]', '["x"]\nalert_above = 0.6'))
    line = "today --config job.toml --ledger l.db --rule follow:Up --json --end"
    evenings = [json.loads(cli(f"{line} {day}").stdout) for day in days]
    for day, evening in zip(days, evenings, strict=True):
        assert evening["forecasts"][0]["probability"] == pytest.approx(values[day])
    told = [[e for e in evening["events"] if e["subject"] == "Up"] for evening in evenings]
    assert [len(events) for events in told[1:]] == [1, 0]
    record = regimes.Ledger("l.db").against_backtest()
    assert record["model"].str.startswith("Up: direction, 1 ahead").sum() == 1
    assert record["model"].str.match("follow:Up.*by logistic on x").sum() == 1
    assert "Forecast of Up in 1 day" in cli("ledger l.db").stdout
    assert "volatility alone" in cli("today --config job.toml --end 2010").stdout


def test_the_evening_job_trades_weights_by_regime(cli, joint):
    tables = "[portfolio.weights]\nlow = { own = 0.4, gold = 0.6 }\nhigh = { own = 0.9 }\n"
    Path("job.toml").write_text(MARKETS + tables)
    day = joint.spells.query("regime == 'high'")["start"].iloc[-1]
    line = f"today --config job.toml --ledger l.db --json --end {day:%Y-%m-%d}"
    evening = json.loads(cli(line).stdout)
    assert {row["symbol"]: row["target"] for row in evening["today"]} == {"own": 0.9, "gold": 0.0}
    assert any("HMMDetector(markets=[bonds, gold])" in row["model"] for row in evening["ledger"])
