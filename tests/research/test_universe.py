"""Many symbols: the same bits wherever they are studied, and no more work than is shown."""

import json
import subprocess
import sys
import threading
from dataclasses import replace

import pandas as pd
import pytest

import regimes
from _regimes_base.threads import thread_count
from benchmarks.universe import correlated_markets
from regimes.report.page import _rendering
from regimes.research import _workers
from regimes.research._workers import Workers

NOT_ADJUSTED = ["symbol", "regime", "days", "mr_bps", "t", "net_bps", "net_bps_low", "p_now"]


@pytest.fixture(scope="module")
def prices():
    markets = correlated_markets(12, 800, 0, edge_bps=30).items()
    return {name: close[7 * place :] for place, (name, close) in enumerate(markets)}


def figures(prices, **where):
    return regimes.study(prices, **where).document("today", "breadth", full=False).tables


def assert_same_bits(tables, expected):
    assert list(tables) == list(expected)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(tables[name], table, check_exact=True)


@pytest.mark.slow
def test_the_same_bits_on_one_core_and_on_two(prices, monkeypatch):
    monkeypatch.setattr(_workers, "_WORTH_A_START", 0.0)
    lock = threading.Lock()  # which cannot be sent to another process

    def own(bars):
        with lock:
            return regimes.QuantileDetector().detect(bars).labels

    two, one = (figures(prices, detector=own, n_jobs=n_jobs) for n_jobs in (2, 1))
    assert_same_bits(two, one)


@pytest.mark.slow
def test_the_same_bits_on_dask(prices, cluster, monkeypatch):
    prices = {**prices, "short": prices["S0"][:50]}
    here = figures(prices, n_jobs=1)
    monkeypatch.delattr(regimes.SymbolStudy, "tester")  # so only the cluster can do the work
    study = regimes.study(prices, scheduler=cluster[0])
    assert_same_bits(study.document("today", "breadth", full=False).tables, here)
    assert list(study.failures) == ["short"]


@pytest.mark.slow
def test_the_command_gives_the_same_text_from_its_forks(prices, tmp_path):
    eager = "from regimes.research import _workers as w; w._WORTH_A_FORK = 0.0\n"
    program = eager + "from regimes.cli import main; main()"

    def printed(jobs):
        command = [sys.executable, "-c", program, "today", "wide.csv", "--json", "--jobs", jobs]
        (folder := tmp_path / jobs).mkdir()  # a folder's second run has no news
        pd.DataFrame(prices).rename_axis("date").to_csv(folder / "wide.csv")
        results = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
        del results["provenance"]["created_at"]
        return results

    one = printed("1")
    assert printed("2") == one
    assert one["settings"]["left_out"] == ["second opinions"]
    assert one["conclusion"].startswith("Pooled over 12 symbols")
    assert sum(row["symbols"] for row in one["breadth_today"]) == 12


@pytest.mark.slow
def test_a_symbols_figures_are_the_same_alone_and_in_a_universe(prices):
    alone, study = regimes.study({"S5": prices["S5"]}), regimes.study(prices)
    own = study.edges[study.edges["symbol"] == "S5"].reset_index(drop=True)
    pd.testing.assert_frame_equal(own[NOT_ADJUSTED], alone.edges[NOT_ADJUSTED], check_exact=True)
    forecasts = ["regime", "week_volatility", "value_at_risk", "p_week", "p_week_low"]
    for without, columns in (([], [*forecasts, "p_up", "p_month"]), (["records"], forecasts)):
        row = study.document("today", full=False, without=without).tables["today"].iloc[5]
        assert row[columns].notna().all()
        assert row[columns].tolist() == alone.today.loc[0, columns].tolist()


@pytest.mark.slow
def test_a_report_says_what_it_leaves_out_and_the_study_still_gives_it(
    prices, tmp_path, monkeypatch
):
    monkeypatch.setattr(_rendering, "ALL_IN_DETAIL_UP_TO", 3)
    monkeypatch.setattr(_rendering, "STRONGEST_IN_DETAIL", 3)
    study = regimes.study(dict(list(prices.items())[:4]), n_paths=100)
    study.save(tmp_path, full=False)
    results = json.loads((tmp_path / "results.json").read_text())
    shown = results["settings"]["in_detail"]
    assert len(shown) == 3
    assert {row["symbol"] for row in results["bootstrap"]} == set(shown)
    assert [row["symbol"] for row in results["today"] if row["other_detectors"]] == shown
    assert "bootstrap" in results["settings"]["left_out"]
    assert set(study.tables["bootstrap"]["symbol"]) == set(study)
    assert study.today["other_detectors"].map(len).all()
    assert study.document().settings["in_detail"] is None


@pytest.mark.slow
@pytest.mark.parametrize("fill", ["close", "next_open", "overnight"])
@pytest.mark.parametrize("delay", [0, 2])
def test_the_verdicts_of_the_bar_before_are_those_of_a_shorter_history(fill, delay):
    bars = regimes.synthetic_prices(700, edge_bps=40)
    switch = len(bars) - regimes.QuantileDetector().detect(bars).spells["days"].iloc[-2:].sum()
    for end in range(switch, switch + 5):
        now, then = (
            regimes.study({"x": bars[:stop]}, fill=fill, delay=delay)["x"]
            for stop in (end + 1, end)
        )
        for quick, whole in zip(now.tester.a_bar_before(), then.regime_tests, strict=True):
            tests = (replace(each.test, spread_bps=0.0).summary() for each in (quick, whole))
            pd.testing.assert_frame_equal(*tests, check_exact=True)
            assert (quick.rule, quick.test.doubt) == (whole.rule, whole.test.doubt)


def test_the_last_two_limits_across_a_refit(prices):
    for end in range(314, 319):
        day = regimes.forecast_risk(prices["S0"][:end], 1).at(1)
        assert day.last_limits(0.01).tolist() == day.value_at_risk(0.01)[-2:].tolist()


def test_one_core_means_one_thread_inside_the_work_too():
    assert list(Workers(1).map(thread_count, [None] * 5, "")) == [1] * 5


def test_a_bad_number_of_cores_is_refused_before_any_prices_are_read():
    with pytest.raises(ValueError, match="n_jobs must be at least 1"):
        regimes.study("absent.csv", n_jobs=0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_fork_that_dies_is_one_clear_error():
    program = """
import os, time
from _regimes_base.processes import allow_forks
from regimes.research._workers import Workers
allow_forks()
list(Workers(2).map(lambda n: os._exit(1) if n == 50 else time.sleep(0.01), range(99), ""))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("OSError: A worker process died")
