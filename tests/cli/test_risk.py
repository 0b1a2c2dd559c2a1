import json
from pathlib import Path

import pandas as pd
import pytest

import regimes
import strategies


@pytest.fixture
def prices(folder):
    return regimes.load_prices("planted.csv")


def test_the_json_is_the_librarys_forecast(cli, prices):
    result = cli("risk planted.csv --horizon 10 --horizon 2 --tail 0.05 --json")
    assert (result.exit_code, result.stderr) == (0, "")
    found, risk = json.loads(result.stdout), regimes.forecast_risk(prices, (10, 2))
    assert [row["horizon"] for row in found["risk"]] == [10, 2]
    assert found["risk"][0]["value_at_risk"] == risk.value_at_risk(10, 0.05).iloc[-1]
    assert [row["qlike"] for row in found["scores"]] == risk.scores["qlike"].tolist()
    assert [row["rate"] for row in found["breaches"][:4]] == risk.breaches(10, 0.05)[
        "rate"
    ].tolist()


def test_the_table_and_a_market_that_is_too_short(cli, prices):
    prices[:10].to_csv("young.csv")
    result = cli("risk planted.csv young.csv")
    assert result.exit_code == 3
    assert "young: A forecast of risk needs at least 16 closes" in result.stderr
    assert f"{regimes.forecast_risk(prices).volatility[21].iloc[-1]:.1%}" in result.stdout
    assert "has been exceeded" in result.stdout.splitlines()[1]
    assert "wildest tenth" not in result.stdout
    assert "21 days, wildest tenth" in cli("risk planted.csv --tests").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "changed"),
    [
        ("--implied vix.csv", {"risk", "scores", "breaches"}),
        ("--evaluate-from 2002", {"risk", "scores", "breaches"}),
        ("--tail 0.05", {"risk", "breaches"}),
        ("--detector trend", {"breaches"}),
    ],
)
def test_each_flag_reaches_its_tables(cli, prices, flag, changed):
    (100 * regimes.realized_volatility(prices).dropna()).rename("close").to_csv("vix.csv")
    usual, other = (json.loads(cli(f"risk planted.csv --json {f}").stdout) for f in ("", flag))
    assert {
        name for name in ("risk", "scores", "breaches") if usual[name] != other[name]
    } == changed


@pytest.mark.parametrize(
    "line", ["risk --horizon 0", "risk --tail 0.99", "backtest --size-by forecast"]
)
def test_bad_usage(cli, line):
    result = cli(f"{line} planted.csv")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)


@pytest.mark.slow
def test_today_gives_the_forecast_with_its_record(cli, prices):
    risk, row = (
        regimes.forecast_risk(prices),
        json.loads(cli("today planted.csv --json").stdout)["today"][0],
    )
    assert row["month_volatility"] == risk.volatility[21].iloc[-1]
    assert row["week_volatility_skill"] == 1 - risk.scores.loc[(5, "last 21"), "mix_ratio"]
    assert row["breach_rate"] == risk.breaches().loc["all days", "rate"]
    assert (
        f"losing more than {risk.value_at_risk().iloc[-1]:.1%}" in cli("today planted.csv").stdout
    )


@pytest.mark.slow
def test_a_target_is_sized_by_the_forecast(cli, prices):
    forecast = regimes.forecast_risk(prices).volatility[5]
    expected = strategies.mean_reversion(prices, target_volatility=0.1, volatility=forecast)
    cli("backtest planted.csv --target-volatility 0.1 --size-by forecast --paths 100")
    found = pd.read_csv("regimes-output/backtest_daily.csv")["position"]
    assert found.tolist() == pytest.approx(expected.tolist())
    rule = strategies.mean_reversion.with_options(target_volatility=0.1)
    sized = regimes.study({"x": prices}, rules={"a": rule}, size_by="forecast").edges
    given = regimes.study({"x": prices}, rules={"a": expected}).edges
    assert sized["net_bps"].equals(given["net_bps"])
    with pytest.raises(ValueError, match="needs a rule with a target_volatility"):
        regimes.study({"x": prices}, size_by="forecast")


@pytest.fixture
def pair(folder):
    closes = {"A": regimes.load_prices("planted.csv")["close"]}
    closes["B"] = (
        closes["A"] ** 0.5
        * regimes.synthetic_prices(len(closes["A"]), random_state=9)["close"].to_numpy()
    )
    closes["B"] = closes["B"][300:]
    for name, close in closes.items():
        close.rename("close").to_csv(f"{name}.csv")
    Path("pair.toml").write_text(
        'sources = ["A.csv", "B.csv"]\n[portfolio]\nweights = { A = 0.6, B = 0.3 }\nequity = 50000'
    )
    return {name: regimes.load_prices(f"{name}.csv") for name in closes}


def test_a_portfolios_json_is_the_librarys_forecast_in_money(cli, pair):
    start, end = (f"{day:%Y-%m-%d}" for day in pair["A"].index[[100, 150]])
    found = json.loads(cli(f"risk --config pair.toml --json --replay {start}:{end}").stdout)
    risk = regimes.forecast_risk(pair, weights={"A": 0.6, "B": 0.3})
    assert [row["horizon"] for row in found["portfolio"]] == [1, 5, 21]
    for row in found["portfolio"]:
        limit = risk.value_at_risk(row["horizon"], 0.01).iloc[-1]
        assert row["value_at_risk"] == pytest.approx(limit, rel=0.01)
        assert row["value_at_risk_amount"] == pytest.approx(50_000 * row["value_at_risk"])
    shares = {row["symbol"]: row["share"] for row in found["contributions"]}
    assert shares == pytest.approx(risk.contributions(5).to_dict())
    asked, *crises = found["replays"]
    assert asked["total_return"] == pytest.approx(risk.replay(start, end).total_return)
    assert asked["estimated"] == ["B"]
    assert [row["name"] for row in crises] == ["2008", "March 2020", "2022"]


def test_a_portfolios_text_leads_with_the_money(cli, pair):
    lines = cli("risk --config pair.toml").stdout.splitlines()
    assert lines[0].startswith("The portfolio of 50,000")
    assert lines[1].startswith("Over the next day, the portfolio has a 1% chance of losing more")
    assert ["Cash", "10.0%", "0%"] in [line.split() for line in lines]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("A.csv --replay 2001", "needs an account"),
        ("--config pair.toml --replay 1950", "no prices for all of 1950"),
        ("--config pair.toml --replay soon:later", "takes dates"),
    ],
)
def test_a_replay_that_cannot_be_made_is_refused(cli, pair, flags, message):
    result = cli(f"risk {flags}")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--config pair.toml", "A.csv B.csv --holdings held.csv"])
def test_the_page_leads_with_the_same_risk(cli, pair, flags):
    Path("held.csv").write_text("Symbol,Quantity\nA,100\nB,20\nCash,5000\n")
    alone = json.loads(cli(f"risk {flags} --json").stdout)
    assert "the portfolio has a 1% chance" in cli(f"report {flags} --out page").stdout
    results = json.loads(Path("page/results.json").read_text())
    assert results["portfolio_risk"] == alone["portfolio"][:2]
    assert results["portfolio_contributions"] == alone["contributions"]
    first_screen = Path("page/report.html").read_text().partition("</header>")[0]
    assert all(text in first_screen for text in (">Cash<", "Part of the risk", "chance of losing"))
