"""Each year's variant is chosen from earlier days alone."""

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from regimes import sweep

GRID = {"window": [10, 21], "lookback": [1, 5], "delay": [0, 1], "cost_bps": [1, 5]}
QUICK = {"n_resamples": 100, "n_jobs": 1}


@pytest.fixture(scope="module")
def prices():
    return regimes.synthetic_prices(2000, random_state=3)


@pytest.fixture(scope="module")
def swept(prices):
    return sweep({"A": prices}, GRID, **QUICK)


def positions_of(prices, variant):
    labels = regimes.QuantileDetector(window=variant["window"]).detect(prices).labels
    rule = strategies.RULES[variant["rule"]]
    decided = rule(prices, lookback=variant["lookback"], where=labels == variant["regime"])
    return decided.shift(variant["delay"], fill_value=0.0)


def test_it_is_the_best_earlier_backtest_of_each_year_joined(prices, swept):
    walk, variants = swept.walk_forward("A"), swept.table.query("cost_bps == 5")
    every = pd.DataFrame({row: positions_of(prices, own) for row, own in variants.iterrows()})
    assert walk.choices.index.year.tolist() == list(range(2002, 2008))
    assert len(walk.choices.drop(columns="past_sharpe").drop_duplicates()) > 1
    joined = pd.Series(0.0, prices.index)
    for day, choice in walk.choices.iterrows():
        sharpes = strategies.backtest(prices[prices.index < day], every, 5).metrics["sharpe"]
        assert choice["past_sharpe"] == pytest.approx(sharpes.max())
        assert choice[swept.settings[1:]].equals(variants.loc[sharpes.idxmax(), swept.settings[1:]])
        joined[day:] = every.loc[day:, sharpes.idxmax()]
    opening = {"evaluate_from": walk.choices.index[0]}
    assert np.allclose(walk.returns, strategies.backtest(prices, joined, 5, **opening).returns)
    best = strategies.backtest(prices, every, 5, **opening).metrics["sharpe"].max()
    assert walk.summary().loc["sharpe", "best in hindsight"] == pytest.approx(best)
    assert isinstance(walk, strategies.Backtest) and walk.causality == "built in"
    assert "Verdict: no edge" in walk.title and walk.next_order.index.tolist() == ["A"]


@pytest.mark.parametrize("end", ["2004-01-02", "2005-07-01"])
def test_cutting_off_the_future_changes_no_choice(prices, swept, end):
    whole, cut = swept.walk_forward(), sweep({"A": prices[:end]}, GRID, **QUICK).walk_forward()
    pd.testing.assert_frame_equal(cut.choices, whole.choices[:end])
    assert cut.positions.equals(whole.positions[:end])


def test_it_finds_a_planted_edge():
    planted = regimes.synthetic_prices(5000, edge_bps=30)
    walk = sweep({"A": planted}, {"lookback": [1, 5]}, **QUICK).walk_forward()
    last = walk.choices.iloc[-1]
    assert (last["rule"], last["regime"], last["lookback"]) == ("mean_reversion", "high", 1)
    assert walk.edge_test().verdict() == "edge"


def test_what_cannot_be_walked_is_refused(prices):
    both = sweep({"A": prices, "B": prices[:500]}, **QUICK)
    for symbol, message in ((None, "Name one"), ("C", "Unknown symbol"), ("B", "needs 2 years")):
        with pytest.raises(ValueError, match=message):
            both.walk_forward(symbol)


def test_it_owns_up_to_hindsight(prices):
    peeking = {"rule": lambda close: np.sign(close.diff(-1)).fillna(0)}
    assert (
        sweep({"A": prices}, peeking, hindsight=True, **QUICK).walk_forward().causality
        == "hindsight"
    )


def test_the_checks_keep_the_doubt_about_a_market_that_nobody_can_hold(prices):
    walk = sweep({"VIX": prices}, {"window": [10, 21]}, **QUICK).walk_forward()
    assert "volatility index" in walk.edge_test().doubt
    assert walk.scrutinize().edge.doubt == walk.edge_test().doubt
