"""A backtest of many symbols bootstraps only the strongest, and changes no other figure."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.universe import correlated_markets
from regimes.cli._application import application
from regimes.research import _backtest

INTERVALS = {"metrics": ["low", "high"], "benchmark": ["difference_low", "difference_high"]}


@pytest.mark.slow
def test_only_the_intervals_of_the_weaker_symbols_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(_backtest, "ALL_IN_DETAIL_UP_TO", 10)
    closes = pd.DataFrame(correlated_markets(11, 400, 0, correlation=0.2)).rename_axis("date")
    closes.to_csv(tmp_path / "wide.csv")

    def run(out, *flags):
        line = ["backtest", str(tmp_path / "wide.csv"), "--out", str(tmp_path / out), *flags]
        printed = CliRunner().invoke(application(line), [*line, "--jobs", "1"]).stdout
        files = (tmp_path / out).glob("backtest_*.csv")
        tables = {path.stem.removeprefix("backtest_"): pd.read_csv(path) for path in files}
        return " ".join(printed.split()), tables

    (said, brief), (said_in_full, full) = run("brief"), run("full", "--full")
    assert "intervals are computed only for the 5 strongest. Add --full" in said
    assert "--full" not in said_in_full
    assert brief.keys() == full.keys() >= {"daily", "by_year", "checks", *INTERVALS}
    verdicts = full["verdict"].sort_values(["p_adjusted", "t"], ascending=[True, False])
    for name, table in full.items():
        if name in INTERVALS:
            weaker = table["symbol"].isin(verdicts["symbol"][5:])
            assert table[INTERVALS[name]].notna().all(axis=None)
            table.loc[weaker, INTERVALS[name]] = None
            if name == "benchmark":
                table.loc[weaker, "conclusion"] = "Not tested against " + table["name"]
        pd.testing.assert_frame_equal(brief[name], table, check_exact=True)
