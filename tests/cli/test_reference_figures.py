"""`regimes report` on real prices gives the figures that were computed without this project."""

import json
from pathlib import Path

import pandas as pd
import pytest

import regimes

pytestmark = pytest.mark.slow

# The winner, the FIGURES and the verdict. Other rows are "none".
FIGURES = ["net_bps", "expected_bps", "p_now", "p_gain"]
WHOLE = {
    ("SPX", "low"): ("follow_through", [5.86, -1.65, 0.08, 0.37], "faded"),
    ("RUT", "low"): ("follow_through", [3.85, -2.61, 0.06, 0.31], "faded"),
}
FROM_1999 = {
    ("SPX", "high"): ("mean_reversion", [10.45, 4.34, 0.91, 0.66], "edge"),
    ("NDX", "high"): ("mean_reversion", [14.59, 6.16, 0.94, 0.67], "edge"),
}
SAMPLE = {("S&P 500", "high"): ("mean_reversion", [10.09, 2.02, 0.72, 0.58], "unproven")}

FUNDS = ("SPY", "QQQ", "IWM")
# Gross basis points a day and t in the high regime, for each fund.
MEAN_REVERSION = {
    "close": [8.14, 2.68, 6.95, 1.50, 7.55, 2.09],
    "next_open": [7.25, 2.28, 8.85, 1.80, 4.88, 1.30],
    "overnight": [3.30, 1.77, -0.09, -0.03, 1.56, 0.78],
    "intraday": [4.81, 1.94, 7.14, 1.73, 6.09, 1.99],
}
IBS = {
    "close": [6.59, 2.13, 12.13, 3.01, 8.60, 3.19],
    "next_open": [6.10, 2.47, 13.71, 3.60, 6.89, 2.51],
    "overnight": [2.31, 1.12, 1.00, 0.39, 1.29, 0.80],
    "intraday": [4.25, 2.23, 11.14, 3.77, 7.36, 3.32],
}


@pytest.fixture
def report(cli):
    def report(files, flags=""):
        done = cli(f"report {' '.join(map(str, files))} --end 2026-02-20 --paths 100 {flags}")
        assert done.exit_code == 0, done.stderr
        results = json.loads(Path("regimes-output/results.json").read_text())
        return pd.DataFrame(results["edges"]).set_index(["symbol", "regime"]), done.stdout

    return report


@pytest.fixture
def fund_files(reference_dir):
    return [reference_dir / "data" / "funds" / f"{name}.csv" for name in FUNDS]


def assert_verdicts(edges, expected):
    for key, (rule, figures, verdict) in expected.items():
        row = edges.loc[key]
        assert (row["rule"], row["verdict"]) == (rule, verdict)
        assert row[FIGURES].tolist() == pytest.approx(figures, abs=0.0051)
    assert set(edges.drop(list(expected))["verdict"]) == {"none"}


def test_the_whole_files(report, index_files):
    edges, printed = report(index_files)
    # By its timing alone this row would be "none". Its alpha is clear of noise among the six.
    by_alpha = edges.loc["NDX", "low"]
    assert by_alpha["t_timing"] < 2.5 < by_alpha["t_alpha"]
    assert (round(by_alpha["t"], 2), by_alpha["verdict"]) == (-2.85, "unproven")
    assert_verdicts(edges.drop([("NDX", "low")]), WHOLE)
    hidden = edges.loc["NDX", "high"]
    assert hidden["t"] == pytest.approx(0.90, abs=0.0051)
    assert edges["late_rule"].dropna().to_dict() == {("NDX", "high"): "mean_reversion"}
    page = Path("regimes-output/report.html").read_text(encoding="utf-8")
    for text in (hidden["conclusion"], printed, page):
        assert "Its recent years are better than its whole record" in text


def test_from_1999(report, index_files):
    assert_verdicts(report(index_files, "--start 1999")[0], FROM_1999)


def test_the_sample(report):
    assert_verdicts(report([], "--sample")[0], SAMPLE)


def test_the_funds_at_the_next_open(report, fund_files):
    edges, printed = report(fund_files, "--start 1999 --fill next_open")
    high = edges.xs("high", level="regime")[["mr_bps", "t"]]
    assert high.to_numpy().ravel() == pytest.approx(MEAN_REVERSION["next_open"], abs=0.0051)
    assert "made at the next open" in printed


@pytest.mark.parametrize("fill", IBS)
def test_every_fill_on_the_funds(fund_files, fill):
    rules = ["mean_reversion", "ibs"]
    edges = regimes.study(fund_files, "1999", "2026-02-20", rules=rules, fill=fill).edges
    for rule, expected in zip(rules, (MEAN_REVERSION, IBS), strict=True):
        high = edges[(edges["regime"] == "high") & (edges["rule"] == rule)]
        # IWM ends in the high regime, and its last next-open trade is not over.
        assert high["days"].tolist() == [2450, 2027, 2683 if fill == "next_open" else 2684]
        found = high[["gross_bps", "t"]].to_numpy().ravel()
        assert found == pytest.approx(expected[fill], abs=0.0051)


def test_evaluate_from_keeps_the_threshold_that_start_restarts(index_files):
    warmed = regimes.study(index_files[1], "1999", "2026-02-20", evaluate_from="2014-06-21")
    restarted = regimes.study(index_files[1], "2014-06-21", "2026-02-20")
    found = [study.edges.loc[1, "net_bps"] for study in (warmed, restarted)]
    assert found == pytest.approx([16.5, 9.0], abs=0.051)


def test_stale_opens_are_refused_with_their_period(cli, index_files):
    done = cli(f"report {index_files[0]} --start 1999 --fill next_open")
    assert done.exit_code == 1
    assert "needs real opens" in done.stderr
    assert "1999-01" in done.stderr


def test_borrowing_counts_in_a_backtests_verdict(cli, index_files):
    for rate, verdict in (("0", "edge"), ("0.9", "costly")):
        cli(
            f"backtest {index_files[0]} --start 1999 --regime high --paths 100 --borrow-rate {rate}"
        )
        assert pd.read_csv("regimes-output/backtest_verdict.csv")["verdict"].tolist() == [verdict]


def test_the_vix_cannot_be_bought(report, reference_dir):
    edges, printed = report([reference_dir / "data" / "indices" / "VIX.csv"])
    assert "edge" not in set(edges["verdict"])
    assert "cannot be bought" in printed
    assert pd.read_csv("regimes-output/today.csv")["brier_skill"].isna().all()
