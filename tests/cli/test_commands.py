import json
from pathlib import Path

import pandas as pd
import pytest

import regimes
import strategies


@pytest.mark.slow
def test_report_prints_the_verdicts_and_writes_its_files(cli):
    result = cli("report planted.csv noise.csv --out here --seed 7 --paths 100")
    assert (result.exit_code, result.stderr) == (0, "")
    assert (
        "Mean reversion has paid, but is unproven, in the high regime of planted" in result.stdout
    )
    assert "<0.001" in result.stdout
    results = json.loads(Path("here/results.json").read_text())
    expected = regimes.study(["planted.csv", "noise.csv"]).edges
    assert [row["t"] for row in results["edges"]] == expected["t"].tolist()
    assert pd.read_csv("here/edges.csv")["verdict"].tolist() == expected["verdict"].tolist()
    assert results["provenance"]["seed"] == 7
    assert Path("here/report.html").exists()


@pytest.mark.slow
def test_a_missing_file_costs_only_its_own_row(cli):
    result = cli("report noise.csv absent.csv --paths 100")
    assert result.exit_code == 3
    assert "absent.csv" in result.stderr
    assert "absent.csv" in Path("regimes-output/report.html").read_text(encoding="utf-8")


def test_a_file_of_several_symbols_studies_them_all(cli):
    closes = {
        name: regimes.synthetic_prices(400, random_state=n).close for n, name in enumerate("AB")
    }
    pd.DataFrame(closes).to_csv("wide.csv")
    assert [r["symbol"] for r in json.loads(cli("today wide.csv --json").stdout)["today"]] == [
        *"AB"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("report absent.csv", 1, "absent.csv"),
        ("report noise.csv --start 2001", 1, "at least 273"),
        ("report noise.csv --out noise.csv", 1, "noise.csv is a file, where a folder"),
        ("today noise.csv --ledger noise.csv", 1, "not a database"),
        ("report noise.csv --sample", 2, "not both"),
        ("report noise.csv --start yesterday", 2, "must be a date like"),
        ("report noise.csv --config absent.toml", 2, "absent.toml"),
        ("report noise.csv --paths 99999999999", 2, "1000000"),
        ("today noise.csv --detector hnm", 2, "Did you mean 'hmm'"),
        ("backtest noise.csv --rule carry", 2, "follow_through"),
        ("backtest noise.csv --regime hihg", 2, "Did you mean 'high'"),
        ("backtest noise.csv --rule buy-and-hold --lookback 3", 2, "lookback"),
    ],
)
def test_bad_input_gets_one_line(cli, line, status, message):
    result = cli(line)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_an_old_file_is_stale_only_for_today(cli):
    result = cli("today noise.csv")
    assert result.exit_code == 3
    assert "The data is stale" in result.stdout
    assert cli("today noise.csv --end 2001-06-01").exit_code == 0


@pytest.mark.slow
def test_the_daily_job_through_an_outage(cli, yahoo):
    prices = regimes.synthetic_prices(800, start="2021-01-04")
    Path("job.toml").write_text("sources = ['EURX']\nledger = 'ledger.db'")

    def job():
        result = cli("today --config job.toml --json")
        found = json.loads(result.stdout)
        counts = [found["ledger"][0][name] for name in ("scored", "waiting", "late")]
        return result.exit_code, found["today"][0]["stale"], counts

    yahoo.serve("EURX", prices.iloc[:-1])
    assert job() == job() == (0, False, [0, 1, 0])
    yahoo.serve("EURX", prices)
    assert job() == (0, False, [1, 1, 0])
    assert "Live record" in cli("today --config job.toml").stdout

    yahoo.now, yahoo.failure = yahoo.now + pd.Timedelta(days=9), 503
    assert job() == (3, True, [1, 1, 0])
    for command in ("report --paths 100", "backtest --paths 100", "classic", "sweep", "fetch"):
        result = cli(f"{command} EURX")
        assert result.exit_code == 3
        assert "9 days" in result.stdout
        assert "9 days" in result.stderr
    for name in (
        "report.html",
        "results.json",
        "edges.csv",
        "classic.csv",
        "sweep.csv",
        "backtest_daily.csv",
    ):
        assert "9 days" in Path("regimes-output", name).read_text(encoding="utf-8")


@pytest.mark.slow
def test_with_no_source_it_fetches_the_three_indices_and_never_the_sample(cli, yahoo):
    yahoo.failure = 503
    assert cli("report").exit_code == 1
    assert not Path("regimes-output/report.html").exists()
    yahoo.failure = None
    for ticker in ("^GSPC", "^NDX", "^RUT"):
        yahoo.serve(ticker, regimes.synthetic_prices(400))
    assert cli("fetch").exit_code == 0
    yahoo.requests.clear()
    found = json.loads(cli("today --offline --json").stdout)
    assert [row["symbol"] for row in found["today"]] == ["SPX", "NDX", "RUT"]
    assert yahoo.requests == []


@pytest.mark.slow
def test_backtest_from_flags_equals_the_library(cli):
    flags = "--rule follow-through --regime high --lookback 2 --delay 1 --cost-bps 3 --paths 100"
    assert cli(f"backtest planted.csv {flags} --borrow-rate 0.02").exit_code == 0
    close = regimes.load_prices("planted.csv")["close"]
    high = regimes.QuantileDetector().detect(close).labels == "high"
    positions = strategies.follow_through(close, lookback=2, where=high)
    run = strategies.backtest(close, positions, 3, 1, borrow_rate=0.02)
    daily = pd.read_csv("regimes-output/backtest_daily.csv")
    metrics = pd.read_csv("regimes-output/backtest_metrics.csv", index_col="metric")
    assert daily["equity"].tolist() == pytest.approx(run.equity.tolist())
    assert metrics.loc["sharpe", "estimate"] == pytest.approx(run.metrics["sharpe"])


@pytest.mark.slow
def test_a_backtest_of_many_symbols_prints_a_line_each_and_says_what_leverage_pays(cli):
    closes = {f"S{n}": regimes.synthetic_prices(300, random_state=n).close for n in range(11)}
    pd.DataFrame(closes).to_csv("wide.csv")
    said = cli("backtest wide.csv --rule 1.5 --paths 100").stdout
    assert sorted(line.split()[0] for line in said.splitlines()[4:15]) == sorted(closes)
    assert "pay 5% a year on what they borrow" in said
    assert "borrow" not in cli("backtest noise.csv --rule 1.5 --cash-rate 0.02").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "rule", ["'pick-from-past'", "{low = 'buy_and_hold', high = 'mean_reversion'}"]
)
def test_backtest_from_a_settings_file(cli, rule):
    Path("job.toml").write_text(f"n_paths = 100\n[backtest]\nrule = {rule}\nlookback = 1")
    assert cli("backtest planted.csv --config job.toml").exit_code == 0
    by_regime = pd.read_csv("regimes-output/backtest_by_regime.csv", index_col="regime")
    assert by_regime.loc["high", "net_bps_low"] > 0


def test_an_outside_series_can_set_the_regime(cli):
    Path("job.toml").write_text("[detector]\nseries = 'planted.csv'\nlevels = 1e9")
    row = json.loads(cli("today noise.csv --config job.toml --json").stdout)["today"][0]
    assert (row["regime"], row["threshold"]) == ("low", 1e9)


def test_classic_says_that_it_uses_hindsight(cli):
    result = cli("classic --sample --end 2014-06-20")
    assert result.exit_code == 0
    assert "hindsight" in result.stdout
    assert pd.read_csv("regimes-output/classic.csv")["days"].tolist() == [1934, 1935] * 2


@pytest.mark.slow
def test_sweep_equals_the_library(cli):
    Path("grid.toml").write_text("cost_bps = 2\n[grid]\nwindow = [10, 21]\ndelay = [0, 1]")
    assert cli("sweep planted.csv absent.csv --config grid.toml --format parquet").exit_code == 3
    grid = {"cost_bps": 2, "window": [10, 21], "delay": [0, 1]}
    expected = regimes.sweep(["planted.csv"], grid).table
    pd.testing.assert_frame_equal(pd.read_parquet("regimes-output/sweep.parquet"), expected)
    assert Path("regimes-output/sweep.png").stat().st_size > 10_000


@pytest.mark.slow
def test_a_sweep_sizes_by_the_forecast_and_takes_the_rates_of_the_backtest(cli):
    Path("grid.toml").write_text("[backtest]\ncash_rate = 0.02\n[grid]\ntarget_volatility = 0.1")
    assert cli("sweep planted.csv --config grid.toml").exit_code == 0
    assert set(pd.read_csv("regimes-output/sweep.csv")["cash_rate"]) == {0.02}
    Path("grid.toml").write_text("size_by = 'forecast'\n[grid]\ntarget_volatility = 0.1")
    assert cli("sweep planted.csv --config grid.toml").exit_code == 0
    expected = regimes.sweep(["planted.csv"], {"target_volatility": 0.1}, size_by="forecast").table
    assert pd.read_csv("regimes-output/sweep.csv")["t"].tolist() == pytest.approx([*expected["t"]])


def test_a_tilde_that_the_shell_left_means_home(cli, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder / "home"))
    assert cli("classic noise.csv --out=~/here").exit_code == 0
    assert (folder / "home" / "here" / "classic.csv").exists()


@pytest.mark.slow
def test_a_backtest_leaves_no_table_of_an_earlier_rule(cli):
    table = Path("regimes-output/backtest_by_regime.csv")
    cli("backtest noise.csv --regime high --paths 100")
    assert table.exists()
    cli("backtest noise.csv --paths 100")
    assert not table.exists()


def test_symbol_picks_from_the_sample(cli):
    Path("one.toml").write_text("sample = true\nsymbol = 's&p 500'")
    cli("classic --config one.toml")
    assert set(pd.read_csv("regimes-output/classic.csv")["symbol"]) == {"S&P 500"}
    assert "Nasdaq Composite" in cli("classic --sample --symbol RUT").stderr


@pytest.mark.slow
def test_a_file_saved_before_the_close_does_not_reach_the_ledger(cli, yahoo):
    prices = regimes.synthetic_prices(400)
    prices.set_axis(pd.bdate_range(end="2024-03-08", periods=400)).to_csv("SPX.csv")
    for clock, as_of in (("16:00", "2024-03-07"), ("22:00", "2024-03-08")):
        yahoo.now = pd.Timestamp(f"2024-03-08 {clock}", tz="UTC")
        assert cli("today SPX.csv --ledger l.db").exit_code == 0
        last = regimes.Ledger("l.db").forecasts().iloc[-1]
        assert (last["as_of"], last["live"]) == (pd.Timestamp(as_of), True)


@pytest.mark.slow
def test_a_detectors_series_that_is_behind_is_stale_data(cli):
    pd.read_csv("planted.csv").iloc[:-5].to_csv("vix.csv", index=False)
    Path("job.toml").write_text("end = 2003-10-31\n[detector]\nseries = 'vix.csv'")
    assert cli("today planted.csv --end 2003-10-31").exit_code == 0
    result = cli("today planted.csv --config job.toml")
    assert result.exit_code == 3
    assert "series ends before the prices" in result.stdout


def test_a_rate_limit_is_the_only_line_on_standard_error(cli, yahoo):
    yahoo.failure = 429
    (line,) = cli("fetch SPX").stderr.splitlines()
    assert "rate limit" in line


@pytest.mark.slow
def test_a_sweep_walks_forward(cli):
    done = cli("sweep planted.csv --walk-forward")
    assert done.exit_code == 0 and "hindsight" in done.stdout
    walk = regimes.sweep("planted.csv").walk_forward()
    verdict, choices, daily = (
        pd.read_csv(f"regimes-output/walk_forward{name}.csv") for name in ("", "_choices", "_daily")
    )
    assert verdict["verdict"].tolist() == [walk.edge_test().verdict()]
    assert choices["rule"].tolist() == walk.choices["rule"].tolist()
    assert daily["equity"].tolist() == pytest.approx(walk.equity.tolist())
