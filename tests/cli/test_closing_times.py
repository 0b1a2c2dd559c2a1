from pathlib import Path

import pandas as pd
import pytest

import regimes

LEADER = regimes.synthetic_prices(600, random_state=3)


@pytest.mark.parametrize(
    ("traded", "leader", "times", "lag", "is_told"),
    [
        ("0700.HK", "NSEI", "", 1, False),
        ("RELIANCE.NS", "HSI", "", 0, False),
        ("SPY", "VIX", "", 1, False),
        ("SPY", "AUDJPY", "", 1, False),
        ("mine", "other", "", 1, True),
        ("mine", "other", "mine = 'XNYS'\nOTHER = '15:30 Asia/Tokyo'", 0, False),
    ],
)
def test_the_regimes_of_another_market_are_traded_once_known(
    cli, traded, leader, times, lag, is_told
):
    regimes.synthetic_prices(600, random_state=4).to_csv(f"{traded}.csv")
    LEADER.to_csv(f"{leader}.csv")
    Path("job.toml").write_text(
        f"sources = ['{traded}.csv']\nn_paths = 100\nbacktest.rule = {{ high = 1 }}\n"
        f"portfolio.regime_of = '{leader}.csv'\n[closes_at]\n{times}"
    )
    result = cli("backtest --config job.toml --out .")
    assert ("used a bar late" in result.output) == is_told
    daily = pd.read_csv("backtest_daily.csv", index_col="date", parse_dates=True)
    labels = regimes.QuantileDetector().detect(LEADER).labels.shift(lag)[daily.index]
    assert (daily["regime"] == labels).mean() > 0.995  # but for a half day
    assert ((daily[f"weight_{traded}"] > 0) == (labels == "high")).mean() > 0.995


def test_a_declared_series_is_found_beside_the_settings_and_named_on_the_page(cli):
    Path("job").mkdir()
    LEADER.to_csv("job/VIX.csv")
    Path("job/job.toml").write_text(
        "n_paths = 100\nseries.vix = 'VIX.csv'\ndetector.series = 'vix'"
    )
    assert cli("report noise.csv --config job/job.toml --out .").exit_code == 0
    assert "The regime measures the series vix against" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("closes_at.noyse = 'XTKS'", "Did you mean 'noise'?"),
        ("closes_at.noise = 'noon'", "closes_at needs a time in UTC"),
        ("closes_at = 'XTKS'", "closes_at is a table"),
        ("series.vix = 'none.csv'", "The series vix cannot be read"),
        ("series.close = 'planted.csv'", "cannot be called 'close'"),
    ],
)
def test_bad_series_and_times(cli, settings, message):
    Path("job.toml").write_text(settings)
    result = cli("backtest noise.csv --config job.toml")
    assert result.exit_code and message in result.output
