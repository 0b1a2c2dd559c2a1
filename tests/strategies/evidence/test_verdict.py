"""The verdict, and the ways of being fooled that it must withstand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import regimes
import strategies
from _regimes_base.currencies import in_currency
from benchmarks import verdict_rates as simulated
from strategies import (
    Terms,
    buy_and_hold,
    edge_test,
    follow_through,
    mean_reversion,
    portfolio,
    price_doubt,
    trade_edges,
)


def test_it_is_the_first_line_that_applies():
    strong = edge_test(regimes.synthetic_prices(5000, edge_bps=40), mean_reversion)
    assert strong.verdict() == "edge"
    assert strong.verdict(0.05) == strong.verdict(np.nan) == "none"
    for changes, verdict, reason in [
        ({"doubt": "Bounce."}, "unproven", "Bounce."),
        ({"p_now": 0.899}, "unproven", "89%, short of 90%"),
        ({"p_now": 0.499, "doubt": "Bounce."}, "faded", "49%"),
        ({"p_now": 0.1, "net_bps_low": 0.0}, "costly", "before costs"),
        ({"passes_by": "alpha"}, "edge", "by its alpha"),
        ({"passes_by": "alpha", "alpha_bps": 0.5}, "costly", "beats holding the market before"),
        ({"passes_by": ""}, "none", "drift"),
        ({"days": 99}, "none", "needs 100"),
        ({"gross_bps": -9.0, "t": -3.0}, "none", "does not win"),
    ]:
        test = replace(strong, **changes)
        assert test.verdict() == test.verdict(0.001) == verdict
        assert reason in test.reason()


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
    assert f"bid-ask spread of {tests[0].spread_bps:.0f} bp" in tests[0].caveat
    assert edge_test(bouncing(0), mean_reversion, fill="next_open").verdict() == "none"


@pytest.mark.parametrize("seed", range(5))
def test_true_reversion_is_not_taken_for_bounce(seed):
    prices = regimes.synthetic_prices(5000, edge_bps=30, random_state=seed)
    assert edge_test(prices, mean_reversion).doubt == price_doubt(prices) == ""


def test_a_penny_stock_is_unproven():
    random = np.random.default_rng(0)
    close = (0.1 + random.normal(0, 0.004, 3000) + np.arange(3000) / 10_000).round(2)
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


def lagging(seed, share=0.2):
    """Bars of a random walk whose closes still lack a ``share`` of the day's move."""
    prices = regimes.synthetic_prices(4000, random_state=seed)[["open", "close"]]
    moves = np.log(prices["close"]).diff().fillna(0)
    return prices.assign(close=prices["close"] * np.exp(-share * moves))


@pytest.mark.parametrize("seed", range(5))
def test_a_result_made_by_the_next_open_is_unproven_whichever_way_it_leans(seed):
    prices = lagging(seed)
    test = edge_test(prices, follow_through)
    assert np.isnan(test.spread_bps)
    assert (test.verdict(), "the next open" in test.reason()) == ("unproven", True)
    assert "the next open" in price_doubt(prices)


def test_closes_alone_say_that_they_cannot_tell():
    test = edge_test(lagging(0, 0.12)["close"], follow_through)
    assert test.verdict() == "edge" and "Closes alone cannot tell" in test.reason()
    assert not edge_test(regimes.synthetic_prices(5000, edge_bps=30), mean_reversion).caveat


def test_a_result_too_good_to_be_true_is_unproven():
    close = regimes.synthetic_prices(3000)["close"]
    peeking = np.sign(close.diff().shift(-1)).fillna(0)
    for test in (
        edge_test(close, peeking),
        portfolio({"A": close}, peeking.to_frame("A")).edge_test(),
    ):
        assert (test.verdict(), "too good to be true" in test.reason()) == ("unproven", True)
    # It is the Sharpe ratio of the whole account that counts, not that of a few good days.
    assert edge_test(close, peeking, where=np.arange(3000) % 25 == 0).doubt == ""


def pegged(seed, n_days=3000):
    """Closes that drift back to 1, too slowly for a Sharpe ratio that is too good."""
    return pd.Series(
        1 + lfilter([1], [1, -0.85], np.random.default_rng(seed).normal(0, 2e-3, n_days))
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_pegged_price_is_unproven_even_if_it_floats_later(seed):
    peg = pegged(seed)
    floating = np.exp(np.random.default_rng(seed).normal(0, 0.002, 3500).cumsum())
    for close in (peg, pd.concat([peg, pd.Series(floating)], ignore_index=True)):
        test = edge_test(close, mean_reversion(close, lookback=5), cost_bps=0)
        assert (test.verdict() != "edge", "pegged" in test.doubt) == (True, True)
    assert "pegged" in price_doubt(peg)
    assert price_doubt(regimes.synthetic_prices(5000, volatility=0.06, drift=0)) == ""


@pytest.mark.parametrize("seed", range(3))
def test_what_is_in_doubt_is_never_traded(seed):
    too_good = pd.Series(100 * np.exp(np.random.default_rng(seed).normal(0, 0.02, 3000)))
    for prices in (bouncing(seed), lagging(seed), pegged(seed), too_good):
        run = trade_edges(prices, pd.Series("all", prices.index), terms=Terms(cost_bps=0))
        assert not run.positions.any()


@pytest.mark.slow
def test_a_pegged_coin_is_no_edge(reference_dir):
    prices = regimes.load_prices(reference_dir / "data/world/USDTUSD.csv")
    labels = regimes.QuantileDetector().detect(prices).labels
    for bars in (prices, prices["close"]):
        assert "pegged" in edge_test(bars, mean_reversion).reason()
        assert not trade_edges(bars, labels, terms=Terms(cost_bps=0)).positions.any()


def test_closes_converted_at_an_old_rate_are_unproven():
    close = lagging(0, 0.12)[["close"]]
    test = edge_test(in_currency(close, "JPY", converted_from="USD"), follow_through)
    assert (test.verdict(), "exchange rate" in test.reason()) == ("unproven", True)
    assert repr(test).splitlines()[1].startswith("If it is real, which is in doubt, expect")


def test_so_is_a_portfolio_of_them_in_one_table():
    closes = pd.DataFrame({seed: lagging(seed, 0.12)["close"] for seed in range(2)})
    weights = strategies.allocate(closes, follow_through)
    converted = in_currency(closes, "JPY", converted_from="USD")
    assert strategies.portfolio(closes, weights).edge_test().verdict() == "edge"
    assert "exchange rate" in strategies.portfolio(converted, weights).edge_test().reason()
