import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from arch.data import nasdaq, sp500

import regimes
from strategies import (
    Terms,
    backtest,
    buy_and_hold,
    edge_test,
    follow_through,
    mean_reversion,
    scrutinize,
)


def assert_study(closes, label_regimes, expected):
    from statsmodels.stats.multitest import multipletests

    tests = [
        edge_test(close, mean_reversion, where=label_regimes(close) == regime)
        for close in closes
        for regime in ("low", "high")
    ]
    adjusted = multipletests([test.p_edge for test in tests], method="holm")[1]
    assert [
        (test.days, round(test.gross_bps, 2), round(test.t, 2), test.verdict(p_value))
        for test, p_value in zip(tests, adjusted, strict=True)
    ] == expected


@pytest.mark.slow
def test_the_default_study(indices, label_regimes):
    closes = [indices[name].loc["1999":"2026-02-20", "close"] for name in ("SPX", "NDX", "RUT")]
    expected = [
        (4067, 1.85, 1.60, "none"),
        (2485, 11.55, 3.62, "edge"),
        (4503, 1.06, 0.65, "none"),
        (2049, 15.67, 3.28, "edge"),
        (3263, 1.65, 0.93, "none"),
        (3289, 5.49, 1.62, "none"),
    ]
    assert_study(closes, label_regimes, expected)


@pytest.mark.slow
def test_the_default_study_of_the_sample(label_regimes):
    expected = [
        (3084, 2.88, 2.15, "none"),
        (1674, 11.21, 2.92, "unproven"),
        (3546, 1.79, 1.08, "none"),
        (1212, 0.02, 0.00, "none"),
    ]
    assert_study([index.load()["Adj Close"] for index in (sp500, nasdaq)], label_regimes, expected)


@pytest.mark.parametrize("delay", [0, 2])
def test_a_regimes_days_add_up_to_its_backtest(close, labels, delay):
    where = (labels == "high") & (close.index < close.index[-10])
    test = edge_test(close, mean_reversion, where=where, cost_bps=5, delay=delay)
    run = backtest(close, mean_reversion(close, where=where), 5, delay)
    assert test.days == where.sum()
    assert test.net_bps * test.days == pytest.approx(1e4 * run.returns.sum())
    assert test.break_even_bps == pytest.approx(run.metrics["break_even_bps"])


@pytest.mark.slow
def test_noise_passes_about_one_time_in_twenty():
    moves = np.random.default_rng(0).standard_t(4, (400, 1000)) * 0.007
    tests = [edge_test(pd.Series(np.exp(row.cumsum())), follow_through) for row in moves]
    assert 0.025 < np.mean([test.p_value < 0.05 for test in tests]) < 0.08


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("days", [0, 1, 2])
def test_too_few_days_are_no_edge(close, days):
    scrutiny = scrutinize(close, 0, where=np.arange(1000) < days)
    assert (scrutiny.edge.days, scrutiny.edge.verdict()) == (days, "none")
    assert "no edge" in repr(scrutiny)


def test_each_check_is_the_edge_test_of_its_days(close, labels):
    high = labels == "high"
    scrutiny = scrutinize(close, mean_reversion, where=high, cost_bps=0)
    checks = scrutiny.summary()

    def assert_check(name, **options):
        test = edge_test(close, mean_reversion, cost_bps=0, **options)
        expected = [test.days, test.net_bps, test.net_bps_low, test.net_bps_high]
        assert checks.loc[
            name, ["days", "net_bps", "net_bps_low", "net_bps_high"]
        ].tolist() == pytest.approx(expected)

    assert_check("as tested", where=high)
    assert_check("one more day of delay", where=high, delay=1)
    daily = (mean_reversion(close) * close.pct_change().shift(-1))[high]
    best = daily.groupby(daily.index.year).sum().idxmax()
    assert_check("without the best year", where=high & (close.index.year != best))
    assert checks.loc["without the best year", "period"] == f"all but {best}"
    eras = checks.loc[["first era", "middle era", "latest era"]]
    for name, period in eras["period"].items():
        assert_check(name, where=high & close.index.to_series().between(*period.split(" to ")))
    assert eras["days"].sum() == scrutiny.edge.days
    assert eras["net_bps"].iloc[-1] == pytest.approx(scrutiny.edge.recent_bps)


def test_a_rising_market_is_not_timing():
    close = pd.Series(np.exp(np.random.default_rng(0).normal(0.002, 0.01, 2000).cumsum()))
    for positions in (buy_and_hold, np.random.default_rng(1).random(2000) < 0.8):
        checks = scrutinize(close, positions).checks
        assert (
            checks.loc["as tested", "net_bps_low"] > 0 > checks.loc["timing alone", "net_bps_low"]
        )


@pytest.mark.slow
def test_judging_a_rule_loads_neither_matplotlib_nor_scipy_stats():
    code = (
        "import sys, strategies as s; s.scrutinize([1.0, 2.0, 1.5], s.mean_reversion);"
        "print({'matplotlib', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_timing_alone_averages_zero_over_every_history_of_a_biased_coin():
    # Whole-sample means would credit this slow rule with skill.
    def timing(moves):
        close = pd.Series(np.cumprod([1.0, *(1 + np.array(moves))]))
        checks = scrutinize(close, mean_reversion(close, lookback=3), cost_bps=0).checks
        return checks.loc["timing alone", "net_bps"]

    results = [timing(moves) for moves in product([-0.01, 0.02], repeat=7)]
    assert np.std(results) > 10
    assert np.mean(results) == pytest.approx(0, abs=1e-9)


def test_the_fill_that_was_tested_is_one_check():
    prices = regimes.synthetic_prices(2000, edge_bps=30)
    scrutiny = scrutinize(prices, mean_reversion, terms=Terms(fill="next_open"))
    assert scrutiny.checks.index[-3:].tolist() == ["timing alone", "overnight", "intraday"]
    assert "of 8 checks" in scrutiny.plot().get_title("left")


@pytest.mark.parametrize("call", [edge_test, scrutinize])
def test_terms_are_passed_whole_or_one_by_one(close, call):
    whole = call(close, mean_reversion, terms=Terms(cost_bps=9, delay=1), cost_bps=4)
    assert repr(whole) == repr(call(close, mean_reversion, cost_bps=4, delay=1))
