"""What a backtest and a portfolio share."""

import numpy as np
import pandas as pd
import pytest

import strategies
from strategies import Terms, backtest, portfolio
from strategies.portfolios import weigh
from strategies.rules import decide, decide_by_regime


def test_terms_go_whole_and_a_keyword_replaces_one(close):
    terms, rule = Terms(7.0, 2, borrow_rate=0.03, cash_rate=0.02), strategies.mean_reversion
    weights = rule(close).to_frame("A")
    for run in (
        lambda **given: backtest(close, rule, **given),
        lambda **given: portfolio({"A": close}, weights, **given),
    ):
        assert run(terms=terms).returns.equals(run(**vars(terms)).returns)
        assert vars(run(terms=terms, delay=0).terms) == vars(terms) | {"delay": 0}
        with pytest.raises(ValueError, match="terms must be a Terms"):
            run(terms={"cost_bps": 7})


@pytest.mark.parametrize("options", [{}, {"delay": 2, "cost_bps": 5}, {"evaluate_from": "2016"}])
def test_a_backtest_is_judged_as_its_rule_is(close, labels, options):
    for given in (options, options | {"where": labels == "high"}):
        run = backtest(close, strategies.rsi, **given)
        expected = strategies.scrutinize(close, strategies.rsi, **given)
        assert run.edge_test().summary().equals(expected.edge.summary())
        assert run.scrutinize().checks.equals(expected.checks)
        assert run.edge_test().causality == "built in"


def test_a_backtest_is_flat_outside_where(close, labels):
    high = labels == "high"
    run = backtest(close, strategies.mean_reversion, where=high)
    assert run.returns.equals(backtest(close, strategies.mean_reversion(close, where=high)).returns)


def test_several_rules_have_orders_but_no_one_verdict(close):
    run = backtest(close, {"long": 1, "short": -1})
    assert run.next_order["target"].to_dict() == {"long": 1, "short": -1}
    for method in (run.edge_test, run.scrutinize, run.against):
        with pytest.raises(ValueError, match="has 2 rules"):
            method()


@pytest.mark.parametrize("delay", [0, 1, 2])
def test_long_or_flat_is_the_same_account_in_both(close, delay):
    positions = strategies.mean_reversion(close, long_only=True)
    for end in range(990, 1000):
        run = backtest(close[:end].rename("A"), positions, delay=delay)
        held = portfolio({"A": close[:end]}, positions.to_frame("A"), delay=delay)
        pd.testing.assert_frame_equal(run.next_order, held.next_order)
        assert run.next_order.loc["A", "target"] == positions.iloc[end - 1 - delay]
        assert run.next_order.loc["A", "decided"] == positions.iloc[end - 1]
    assert np.allclose(run.against(n_paths=200).table, held.against(n_paths=200).table)


def test_decided_positions_keep_their_causality(close, labels):
    rules = {"low": 1, "high": lambda close: close.diff() < 0}
    decided = decide_by_regime(close, rules, labels)
    assert decided.causality == backtest(close, decided).causality == "checked"
    assert backtest(close, decided).edge_test().causality == "checked"
    prices = {"A": close, "B": close * 2}
    weights = weigh(prices, {"A": decided, "B": decide(close, 1)})
    assert weights.positions["A"].equals(decided.positions / 2)
    assert portfolio(prices, weights).causality == "checked"


def test_holding_the_market_stands_beside_every_account(close):
    run, market = backtest(close, strategies.trend), backtest(close, 1).metrics
    table = run.summary()
    assert list(table) == ["trend", "buy and hold, at equal risk", "buy and hold"]
    assert np.allclose(table["buy and hold"], market)
    assert table.loc["volatility"].iloc[1] == pytest.approx(run.metrics["volatility"])
    assert table.loc["sharpe"].iloc[1] == pytest.approx(market["sharpe"])
    fall = f"drawdown {-market['max_drawdown']:.0%}"
    unscaled = run.against(n_paths=100).summary()["unscaled"]
    assert np.allclose(unscaled, market[unscaled.index])
    assert fall in backtest(close, {"a": 1, "b": -1}).title
    assert (
        "equal weights"
        in portfolio({"A": close, "B": close[::-1].set_axis(close.index)}, {"A": 1}).summary()
    )


@pytest.mark.parametrize("rule", ["rsi", strategies.rsi.with_options(target_volatility=0.1)])
def test_a_given_year_counts_as_one_that_the_dates_imply(close, rule):
    weekly = close.set_axis(pd.date_range("1980-01-04", periods=len(close), freq="W-FRI"))
    bare = weekly.reset_index(drop=True)
    dated = backtest(weekly, rule, cash_rate=0.04)
    given = backtest(bare, rule, cash_rate=0.04, periods_per_year=52)
    assert np.allclose(given.returns, dated.returns)
    assert np.allclose(
        backtest(bare, {"a": rule}, periods_per_year=52).positions["a"], dated.positions
    )
    pd.testing.assert_frame_equal(given.edge_test().summary(), dated.edge_test().summary())
    later = (run.scrutinize().checks["net_bps"].iloc[1] for run in (given, dated))
    assert np.isclose(*later)
    options = {"rules": {"a": rule}, "n_paths": 64, "cash_rate": 0.04}
    futures = (
        strategies.simulate_forward(own, np.zeros(len(own)), periods_per_year=year, **options)
        for own, year in ((weekly, None), (bare, 52))
    )
    assert np.allclose(*(each["a"].outcomes["total_return"] for each in futures))


def test_a_portfolio_expects_the_bars_of_its_own_years():
    days = pd.date_range("2015-01-01", "2021-12-31")
    walks = pd.DataFrame(
        np.exp(np.random.default_rng(0).normal(0, 0.01, (len(days), 2)).cumsum(0)), days
    )
    prices = {"fund": walks[0][days.day_of_week < 5] * 100, "coin": walks[1]["2018":] * 100}
    test = portfolio(prices, {"fund": 0.5, "coin": 0.5}, evaluate_from="2019").edge_test()
    assert test.expected_yearly == pytest.approx(test.expected_bps * 365 / 1e4, rel=0.002)
