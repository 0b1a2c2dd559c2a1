"""The settings ``market`` and ``implied``, from the command line to each figure."""

import json

import pytest

import regimes
import strategies

DAYS = regimes.sample_prices()["S&P 500"].index[-1050:]
SPX = regimes.synthetic_prices(len(DAYS), random_state=1).set_axis(DAYS)
OWN = regimes.synthetic_prices(len(DAYS), random_state=2)["close"].set_axis(DAYS)
STOCK = (SPX["close"] * OWN / 100).rename("close")
VIX = (100 * regimes.realized_volatility(SPX, 10, "ewma").bfill()).rename("close")
GIVEN = "--market SPX.csv --implied VIX.csv"

pytestmark = pytest.mark.slow


@pytest.fixture
def files(folder):
    """The stock, its market and the VIX as files, and as they are read."""
    for name, prices in {"ACME": STOCK, "SPX": SPX, "VIX": VIX}.items():
        prices.rename_axis("date").to_csv(f"{name}.csv")
    return [regimes.load_prices(f"{name}.csv") for name in ("ACME", "SPX", "VIX")]


@pytest.fixture
def listings(yahoo):
    yahoo.serve("7203.T", STOCK, zone="Asia/Tokyo", instrument="EQUITY", hours=("09:00", "15:00"))
    yahoo.serve("ACME", STOCK, instrument="EQUITY")
    yahoo.serve("^GSPC", SPX)
    yahoo.serve("^VIX", VIX, zone="America/Chicago", hours=("08:30", "15:15"))
    return yahoo


def today(cli, line):
    return json.loads(cli(f"today {line} --json").stdout)["today"][0]


def test_python_a_study_and_the_commands_give_one_forecast(cli, files, folder):
    stock, spx, vix = files
    week = regimes.forecast_risk(stock, implied=vix, market=spx).volatility[5].iloc[-1]
    odds = regimes.forecast_regime(stock, market=spx, implied=vix)
    assert week != regimes.forecast_risk(stock).volatility[5].iloc[-1]

    (folder / "jobs").mkdir()
    (folder / "jobs/a.toml").write_text('market = "../SPX.csv"\nimplied = "../VIX.csv"')
    study = regimes.study("ACME.csv", market=spx, implied="VIX.csv")
    rows = today(cli, f"ACME.csv {GIVEN}"), today(cli, "ACME.csv --config jobs/a.toml")
    for row in (*rows, study.today.iloc[0]):
        assert (row["week_volatility"], row["p_switch"]) == (week, odds.switch.value)
    risk = json.loads(cli(f"risk ACME.csv {GIVEN} --json").stdout)["risk"]
    assert risk[1]["volatility"] == week


@pytest.mark.parametrize("flags", ["--implied VIX.csv", "--market SPX.csv"])
def test_they_need_not_be_written_as_the_sources_are(cli, files, flags):
    STOCK.rename_axis("date").to_csv("German.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    for name, prices in {"SPX": SPX, "VIX": VIX}.items():
        prices.rename_axis("date").to_csv(f"{name}.csv", date_format="%m/%d/%Y")
    german = today(cli, f"German.csv --decimal , --date-order dmy {flags}")
    assert german["week_volatility"] == today(cli, f"ACME.csv {flags}")["week_volatility"]
    assert german["week_volatility"] != today(cli, "ACME.csv")["week_volatility"]


def test_a_symbol_has_the_same_figures_alone_and_among_others(files):
    others = {f"S{seed}": STOCK[seed * 100 :] * OWN**seed for seed in (1, 2)}
    alone, among = (
        regimes.study({"ACME": STOCK} | more, market="SPX.csv", implied=[VIX, VIX**1.2])[
            "ACME"
        ].risk
        for more in ({}, others)
    )
    assert alone.variance.equals(among.variance)


def test_sizing_knows_them_but_not_tonights_vix(cli, files, folder):
    stock, spx, vix = files
    risk = regimes.forecast_risk(stock, 5, vix, market=spx, at_the_close=True)
    sized = strategies.buy_and_hold(stock, target_volatility=0.05, volatility=risk.volatility[5])
    line = "ACME.csv --rule buy-and-hold --target-volatility 0.05 --size-by forecast"
    assert today(cli, f"{line} {GIVEN}")["position"] == sized.iloc[-1]
    assert today(cli, line)["position"] != sized.iloc[-1]
    VIX.mask(VIX.index == DAYS[-1], 2 * VIX).rename_axis("date").to_csv("VIX.csv")
    assert today(cli, f"{line} {GIVEN}")["position"] == sized.iloc[-1]


def test_a_sweeps_checkpoint_knows_its_context(files):
    grid = {"rule": "mean_reversion", "target_volatility": 0.05}
    runs = [
        regimes.sweep("ACME.csv", grid, size_by="forecast", checkpoint="kept", market=market)
        for market in (None, "SPX.csv", "SPX.csv")
    ]
    assert [bool(run.resumed) for run in runs] == [False, False, True]
    assert not runs[0].table.equals(runs[1].table)


def test_the_ledger_keeps_the_informed_forecasts_apart(cli, files):
    cli(f"today ACME.csv {GIVEN} --ledger live.db")
    assert "volatility mix, with SPX and VIX" in cli("ledger live.db --json").stdout


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("backtest ACME.csv --market SPX.csv", 2, "without size_by forecast"),
        ("risk ACME.csv --market typo.csv", 1, "typo.csv"),
        ("risk ACME.csv" + " --implied VIX.csv" * 5, 2, "at most 4"),
    ],
)
def test_what_cannot_be_used_is_refused(cli, files, line, status, message):
    result = cli(line)
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1)
    assert message in result.stderr


def test_a_vix_that_is_behind_is_named_and_not_used(cli, files):
    VIX[:-4].rename_axis("date").to_csv("VIX.csv")
    result = cli("risk ACME.csv --implied VIX.csv --json")
    found, without = json.loads(result.stdout), json.loads(cli("risk ACME.csv --json").stdout)
    assert found["risk"][1]["value_at_risk"] == without["risk"][1]["value_at_risk"]
    assert result.stderr.count("too old") == 1
    assert "too old" in found["provenance"]["inputs"][0]["notices"][0]


def test_us_listings_from_yahoo_know_spx_and_the_vix(cli, listings):
    stock, spx, vix = map(regimes.load_prices, ("ACME", "SPX", "VIX"))
    for flags, given in {
        "": {"market": spx, "implied": vix},
        "--implied none": {"market": spx},
        "--market none --implied none": {},
    }.items():
        expected = regimes.forecast_risk(stock, **given).volatility[5].iloc[-1]
        assert today(cli, f"ACME {flags}")["week_volatility"] == expected


def test_other_markets_and_backtests_ask_for_neither(cli, listings, files):
    cli("risk 7203.T ACME.csv"), cli("backtest ACME")
    assert set(listings.downloads) == {"7203.T", "ACME"}


def test_a_default_that_cannot_be_read_leaves_a_notice(listings, caplog):
    listings.failure, listings.failing = 503, {"^VIX"}
    part = regimes.study("ACME")["ACME"]
    without = regimes.study("ACME", implied=False)["ACME"]
    assert part.risk.variance.equals(without.risk.variance)
    assert "market" in part.risk.weights(5)
    assert "The forecasts are made without VIX." in part.market.notices[-1]
    assert caplog.text.count("without VIX") == 1
