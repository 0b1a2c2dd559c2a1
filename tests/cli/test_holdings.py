"""A broker's file, a currency and an encoding on the command line."""

import json
from pathlib import Path

import pandas as pd
import pytest

import regimes

pytestmark = pytest.mark.slow


def last_close(name):
    return regimes.load_prices(f"{name}.csv")["close"].iloc[-1]


def test_risk_takes_the_holdings_from_files_and_from_yahoo(cli, yahoo):
    fund = regimes.synthetic_prices(1000, random_state=2)
    yahoo.serve("BRK-B", fund, instrument="EQUITY")
    Path("held.csv").write_text("Symbol,Shares\nplanted,10\nBRK.B,-2\nNOPE,1\nCash,500\n")
    result = cli("risk planted.csv --holdings held.csv --market none --implied none --json")
    document = json.loads(result.stdout)
    equity = 500 + 10 * last_close("planted") - 2 * fund["close"].iloc[-1]
    row = document["portfolio"][0]
    assert row["value_at_risk_amount"] == pytest.approx(equity * row["value_at_risk"])
    assert {each["symbol"] for each in document["contributions"]} == {"planted", "BRK-B"}
    assert result.exit_code == 3 and "NOPE" in " ".join(row["notices"])


def test_the_settings_convert_by_files_beside_them_at_the_times_given(cli, folder):
    (folder / "job").mkdir()
    prices = regimes.load_prices("planted.csv")["close"]
    rates = regimes.synthetic_prices(1000, random_state=3)["close"] / 1000
    prices.rename("Закрытие").to_csv("job/mine.csv", encoding="cp1251")
    rates.to_csv("job/EURUSD.csv")
    Path("job/settings.toml").write_text(
        'sources = ["mine.csv"]\nencoding = "cp1251"\ncurrency = "USD"\n'
        'currencies = { mine = "EUR" }\nexchange_rates = ["EURUSD.csv"]\n'
        'closes_at = { mine = "XETR", EURUSD = "14:15 Europe/Berlin" }\n'
    )
    result = cli("backtest --config job/settings.toml --rule buy-and-hold --cost-bps 0 --paths 100")
    assert result.exit_code == 0
    (daily,) = Path().rglob("backtest_daily.csv")
    growth = (1 + pd.read_csv(daily)["return"]).prod()
    assert growth == pytest.approx((prices * rates).iloc[-1] / (prices * rates).iloc[0])


def test_an_outside_file_is_read_by_itself_and_else_as_the_sources_are(cli):
    prices = regimes.load_prices("planted.csv")
    prices.to_csv("mine.csv", sep=";", decimal=",")
    Path("points.csv").write_text("Date,Rate\n1999-12-01,4.25\n2005-01-03,4.5\n")
    Path("commas.csv").write_text("Date;Rate\n1999-12-01;4,250\n2005-01-03;4,500\n")
    usual = "backtest mine.csv --decimal , --paths 100 --cash-rate-unit percent --cash-rate"
    results = []
    for file in ("points.csv", "commas.csv"):
        assert cli(f"{usual} {file}").exit_code == 0
        results.append(next(Path().rglob("backtest_daily.csv")).read_text())
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--min-trade 5", "--holdings"),
        ("--fractions", "--holdings"),
        ("--exchange-rates EURUSD.csv", "--currency"),
        ("--currency dollars", "three letters"),
        ("--encoding klingon", "cp1250"),
    ],
)
def test_what_cannot_apply_is_refused(cli, flags, words):
    result = cli(f"today planted.csv {flags}")
    assert result.exit_code == 2 and words in result.stderr
