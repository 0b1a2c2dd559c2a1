"""When a portfolio opens, when it trades, and what it knows by then."""

import logging

import numpy as np
import pandas as pd
import pytest

import regimes
from strategies import allocate, backtest, portfolio

MIX = {"A": 0.6, "B": 0.4}


def test_fixed_weights_are_one_portfolio_in_every_form(prices):
    prices = prices[list(MIX)]
    expected = prices.pct_change().iloc[1:] @ pd.Series(MIX)
    for form in (MIX, pd.Series(MIX), [0.6, 0.4], lambda _: MIX, allocate(prices, weighting=MIX)):
        held = portfolio(prices, form, 0)
        assert np.allclose(held.returns, expected) and "rebalanced at every close" in held.title


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rebalance": "never"}, "bought once"),
        ({"rebalance": "Monthly"}, "rebalanced monthly"),
        ({"band": 0.05}, "rebalanced when a weight is 5 points off"),
    ],
)
def test_the_title_says_how_it_is_rebalanced(prices, options, words):
    assert f"symbols, {words}, 2015" in portfolio(prices, MIX, **options).title


@pytest.mark.parametrize("rebalance", [None, "never"])
def test_a_symbol_that_lists_later_is_bought(prices, rebalance):
    prices.iloc[:100, 1] = np.nan
    weights = portfolio(prices, MIX, rebalance=rebalance).weights
    assert not weights["B"].iloc[:100].any()
    assert weights.iloc[100].tolist() == [0.6, 0.4, 0]


def test_it_opens_with_its_first_order(prices):
    def later(closes):
        return pd.DataFrame(MIX, closes.index[closes.index >= "2016"])

    expected = portfolio(prices["2016":], MIX, cash_rate=0.03).metrics
    for weights in (later, later(prices), later(prices).reindex(prices.index)):
        assert np.allclose(portfolio(prices, weights, cash_rate=0.03).metrics, expected)


@pytest.mark.parametrize("written", ["%Y-%m", "%Y%m", "%b %Y", "%m/%Y"])
def test_a_month_written_as_text_is_known_at_its_end(prices, written):
    moves = prices.groupby(prices.index.to_period("M")).last().pct_change().iloc[1:]
    weights = (moves > 0) / 3
    as_text = weights.set_axis(weights.index.strftime(written))
    expected = portfolio(prices, weights).returns
    assert portfolio(prices, as_text).returns.equals(expected)
    assert portfolio(prices, as_text.rename_axis("date").reset_index()).returns.equals(expected)


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(("first", "last"), [("MS", "BME"), ("W-MON", "W-FRI")])
def test_a_slow_series_is_known_at_its_periods_end(make_bars, first, last, as_table):
    daily = make_bars(1000, "A")["A"]["close"][:"2018-08-31"]
    at_end = daily.resample(last).last()
    unit = "M" if first == "MS" else "W"
    at_start = at_end.set_axis(at_end.index.to_period(unit).start_time)

    def follow(slow):
        prices = {"daily": daily, "slow": slow}
        prices = pd.concat(prices, axis=1, sort=True) if as_table else prices
        return portfolio(prices, allocate(prices, "follow_through"))

    early, late = follow(at_start), follow(at_end)
    assert np.allclose(early.returns, late.returns)
    assert (late.weights["slow"]["2015-03":] != 0).all()
    assert np.allclose(late.weights["daily"]["2015-03":].abs(), 0.5, atol=0.1)


def test_a_weight_does_not_depend_on_when_the_data_end(make_bars):
    stock = make_bars(1500, "A")["A"]["close"]
    days = pd.date_range("2017-01-01", stock.index[-1])
    coin = pd.Series(np.exp(np.random.default_rng(0).normal(0, 0.03, len(days)).cumsum()), days)

    def weights(end):
        both = {"A": stock[:end], "coin": coin[:end]}
        return allocate(both, weighting="equal_risk", target_volatility=0.1)[:"2017-03"]

    pd.testing.assert_frame_equal(weights("2017-03"), weights("2021"))


def test_a_purchase_waits_for_a_halted_sale():
    prices = pd.DataFrame({"A": [100, 100, np.nan, np.nan, 50, 50], "B": [9.0, 9, 9, 18, 18, 27]})
    switch = portfolio(prices, pd.DataFrame({"A": [1.0, 0], "B": [0, 1.0]}, [0, 2]), 0)
    assert switch.weights.to_numpy().tolist() == [[1, 0]] * 4 + [[0, 1]] * 2
    assert switch.equity.tolist() == [1, 1, 1, 1, 0.5, 0.75]
    with_cash = portfolio(prices, pd.DataFrame({"A": [0.4, 0], "B": [0, 1.0]}, [0, 2]), 0)
    assert with_cash.weights.iloc[2].tolist() == pytest.approx([0.4, 0.6])


def test_an_order_that_waits_for_its_market_is_told_once_when_it_is_decided(prices):
    times = {"A": "XTKS", "B": "XNYS", "C": "XNYS"}
    orders = pd.DataFrame({"A": [0.2, 0.7]}, prices.index[[0, 300]])

    def order(last):
        return portfolio(prices[: last + 1], orders, closes_at=times).next_order.loc["A"]

    assert order(300)["target"] == 0.7 and order(300)["trade"] > 0.4
    assert order(301)["trade"] == 0
    prices.iloc[301:303, 0] = np.nan
    assert order(302)[["target", "trade"]].tolist() == [0.7, 0]


def test_the_prices_own_clocks_make_the_early_market_wait(bars):
    times = {"A": "XTKS", "B": "XNYS", "C": "XNYS"}
    timed = {symbol: regimes.closing_at(own, times[symbol]) for symbol, own in bars.items()}
    weights = allocate(bars, "mean_reversion")
    waiting = portfolio(timed, weights)
    assert waiting.returns.equals(portfolio(bars, weights, closes_at=times).returns)
    assert not waiting.returns.equals(portfolio(bars, weights).returns) and not waiting.notices


def test_regimes_that_are_set_after_the_last_close_are_used_a_day_late(bars, labels):
    asia = {"A": regimes.closing_at(bars["A"], "XTKS"), "B": regimes.closing_at(bars["B"], "XHKG")}
    labels = labels.dropna()
    weights = allocate(asia, {"high": 1}, labels=regimes.closing_at(labels, "XNYS"))
    assert (weights["A"] > 0).equals((labels.shift() == "high")[weights.index].rename("A"))


def test_a_cash_rate_that_ends_early_is_announced(prices, caplog):
    rates = pd.Series(0.02, prices.index[:100])
    for run in (
        lambda: backtest(prices["A"], 1, cash_rate=rates),
        lambda: portfolio(prices, MIX, cash_rate=rates),
    ):
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            run()
        assert (
            len(caplog.messages) == 1 and "cash_rate" in caplog.text and "2015-05-20" in caplog.text
        )


@pytest.mark.parametrize("days_after", [0, 3, 30])
@pytest.mark.parametrize("as_table", [False, True])
def test_a_last_price_of_zero_is_a_total_loss(as_table, days_after):
    prices = {"A": pd.Series(50.0, range(3 + days_after)), "B": pd.Series([10.0, 10, 0])}
    held = portfolio(pd.DataFrame(prices) if as_table else prices, {"A": 0.5, "B": 0.5}, 0)
    assert held.equity.iloc[-1] == pytest.approx(0.5)
    assert not held.weights["B"].iloc[2:].any() and not held.next_order.loc["B"].any()
    assert allocate(prices).iloc[-1].tolist() == [1, 0]
