"""The verdict, and the ways of being fooled that it must withstand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import regimes
from benchmarks import verdict_rates as simulated
from strategies import (
    EdgeTest,
    buy_and_hold,
    edge_test,
    follow_through,
    mean_reversion,
    portfolio,
    price_doubt,
)
from strategies.evidence._verdict import chance_now


def test_it_is_the_first_line_that_applies():
    strong = EdgeTest(900, 9.0, 3.0, 0.003, 7.0, 1.0, 13.0, 8.0, 4.0, pd.Series(), 3.0, 0.9)
    assert strong.verdict() == "edge"
    assert strong.verdict(0.05) == strong.verdict(np.nan) == "none"
    for changes, verdict, reason in [
        ({"doubt": "Bounce."}, "unproven", "Bounce."),
        ({"p_now": 0.899}, "unproven", "89%, short of 90%"),
        ({"p_now": 0.499, "doubt": "Bounce."}, "faded", "49%"),
        ({"p_now": 0.1, "net_bps_low": 0.0}, "costly", "before costs"),
        ({"t_timing": 1.9}, "none", "drift"),
        ({"t_timing": -5.0}, "none", "drift"),
        ({"days": 99}, "none", "needs 100"),
        ({"gross_bps": -9.0, "t": -3.0}, "none", "does not win"),
    ]:
        test = replace(strong, **changes)
        assert test.verdict() == test.verdict(0.001) == verdict
        assert reason in test.reason()


@pytest.mark.slow
@given(seed=st.integers(0, 99), n=st.integers(50, 70), late=st.floats(-1, 1))
def test_p_now_equals_conditioning_a_joint_normal(seed, n, late):
    results = np.random.default_rng(seed).normal(np.where(np.arange(n) < n // 2, 0.5, late))
    variance, breaks = 1.3, range(int(np.ceil(0.02 * n)), int(0.98 * n) + 1)
    weights, chances = [], []
    for day, prior in [(0, 0.5), *((day, 0.5 / len(breaks)) for day in breaks)]:
        is_late = np.arange(n) >= day
        joint = variance * (np.eye(n) + np.equal.outer(is_late, is_late) / 100)
        with_mean = variance * is_late / 100
        gain = np.linalg.solve(joint, with_mean)
        weights.append(prior * stats.multivariate_normal(cov=joint).pdf(results))
        chances.append(stats.norm.cdf(gain @ results / np.sqrt(variance / 100 - gain @ with_mean)))
    expected = np.average(chances, weights=weights)
    assert chance_now(results, np.sqrt(variance / n)) == pytest.approx(expected)


def test_p_now_survives_overwhelming_evidence():
    assert chance_now(np.r_[np.full(5000, 9.0), np.full(500, -9.0)], 0.01) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("history", "least", "most"),
    [("No edge", 0, 3), ("Steady 15 bp", 33, 40), ("20 bp, died at 3/4", 0, 9)],
)
def test_simulated_markets_are_called_an_edge_as_often_as_they_should_be(history, least, most):
    markets = (simulated.market(seed, *simulated.HISTORIES[history]) for seed in range(40))
    assert least <= sum(map(simulated.has_edge, markets)) <= most


@pytest.mark.slow
def test_drift_and_short_runs_are_no_edge():
    boom = regimes.synthetic_prices(5000, drift=0.5)["close"]
    held = edge_test(boom, buy_and_hold)
    assert (held.t > 5, held.verdict()) == (True, "none")
    assert edge_test(boom, 0.3).verdict() == "none"
    assert sum(simulated.coin_flips(boom, seed) == "edge" for seed in range(100)) <= 6
    assert sum(simulated.bill_fund(seed) == "edge" for seed in range(100)) <= 6
    assert {simulated.short_noise(seed) for seed in range(100)} == {"none"}


def test_borrowing_counts():
    prices = regimes.synthetic_prices(7000, edge_bps=15)
    high = regimes.QuantileDetector().detect(prices).labels == "high"
    assert edge_test(prices, mean_reversion, where=high).verdict() == "edge"
    assert edge_test(prices, mean_reversion, where=high, borrow_rate=0.9).verdict() == "costly"


@pytest.mark.parametrize(("swing", "unpriced"), [(1e-4, "costly"), (1e-3, "edge")])
def test_leverage_is_not_free_without_a_cash_rate(swing, unpriced):
    random = np.random.default_rng(0)
    good = random.random(1001) < 0.5
    moves = np.where(good, swing, -swing) + random.normal(0, swing, 1001)
    close, positions = pd.Series(100 * np.cumprod([1, *(1 + moves[:-1])])), 4.0 * good
    book = portfolio(close.to_frame("A"), positions[:, None], cost_bps=0)
    for test in (edge_test(close, positions, cost_bps=0), book.edge_test()):
        assert test.verdict() == unpriced
    assert edge_test(close, positions / 4, cost_bps=0).verdict() == "edge"
    assert edge_test(close, positions, cost_bps=0, cash_rate=0.001).verdict() == "edge"


def bouncing(seed, spread=0.01):
    """Bars of a random walk, whose trades are at the bid or the ask."""
    prices, random = regimes.synthetic_prices(4000, random_state=seed), np.random.default_rng(seed)
    sides = {name: random.choice([-1, 1], len(prices)) for name in ("open", "close")}
    for name, side in (sides | {"high": 1, "low": -1}).items():
        prices[name] *= 1 + side * spread / 2
    return prices


@pytest.mark.parametrize("columns", ["open high low close", "high low close", "open close"])
@pytest.mark.parametrize("seed", range(5))
def test_bars_show_bid_ask_bounce(seed, columns):
    prices = bouncing(seed)[columns.split()]
    test = edge_test(prices, mean_reversion)
    assert (test.t > 5, test.verdict()) == (True, "unproven")
    assert "bid-ask" in test.reason()
    assert "bid-ask" in price_doubt(prices)


def test_closes_alone_say_what_spread_would_explain_the_result():
    tests = [edge_test(bouncing(seed)["close"], mean_reversion) for seed in range(10)]
    assert np.mean([test.spread_bps for test in tests]) == pytest.approx(100, rel=0.15)
    assert f"spread of {tests[0].spread_bps:.0f} bp would explain it" in repr(tests[0])
    assert edge_test(bouncing(0), mean_reversion, fill="next_open").verdict() == "none"


@pytest.mark.parametrize("seed", range(5))
def test_true_reversion_is_not_taken_for_bounce(seed):
    prices = regimes.synthetic_prices(5000, edge_bps=30, random_state=seed)
    assert edge_test(prices, mean_reversion).doubt == price_doubt(prices) == ""


def test_a_penny_stock_is_unproven():
    random = np.random.default_rng(0)
    close = (0.1 + random.normal(0, 0.004, 3000)).round(2)
    test = edge_test(close, mean_reversion)
    assert (test.verdict(), "unchanged" in test.reason()) == ("unproven", True)


def test_a_stock_that_was_filled_forward_is_named():
    close = regimes.synthetic_prices(5000, edge_bps=40)["close"]
    close.iloc[-60:] = close.iloc[-61]
    test = edge_test(close, mean_reversion)
    assert test.verdict() == "unproven"
    assert f"not changed since {close.index[-61]:%Y-%m-%d}" in test.reason()
    halted = close.iloc[:-60].mask(close.index[:-60].year == 2005).ffill()
    assert "long unchanged runs" in price_doubt(halted)


def test_monthly_averages_are_unproven_and_monthly_closes_are_not_doubted():
    months = regimes.synthetic_prices(25_000)["close"].resample("MS")
    test = edge_test(months.mean(), follow_through)
    assert (test.verdict(), "averages" in test.reason()) == ("unproven", True)
    assert price_doubt(months.last()) == ""
