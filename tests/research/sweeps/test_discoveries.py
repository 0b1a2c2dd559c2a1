"""A sweep finds what is there, and nothing else."""

import numpy as np
import pandas as pd
import pytest

import strategies
from regimes import sweep, synthetic_prices


@pytest.mark.slow
def test_markets_without_an_edge_give_a_discovery_at_most_one_time_in_twenty():
    grid = {
        "rule": ["mean_reversion", "follow_through", "buy_and_hold"],
        "lookback": [1, 5, 20],
        "long_only": [False, True],
        "cost_bps": 0,
    }
    results = [
        sweep(
            {
                "early": synthetic_prices(1500, random_state=2 * seed, drift=0.15),
                "late": synthetic_prices(1000, random_state=2 * seed + 1, start="2004-01-05"),
            },
            grid,
            n_jobs=1,
            n_resamples=199,
            random_state=seed,
        )
        for seed in range(200)
    ]
    assert np.mean([result.table["t"].max() > 1.645 for result in results]) > 0.5
    assert np.mean([len(result.discoveries) > 0 for result in results]) <= 0.05


@pytest.mark.slow
def test_a_planted_edge_is_found_where_it_was_planted(markets, grid):
    result = sweep(markets, grid)
    best = result.best[["symbol", "regime", "rule", "lookback", "delay"]].tolist()
    assert best == ["edge", "high", "mean_reversion", 1, 0]
    planted = "symbol == 'edge' and regime == 'high' and rule == 'mean_reversion' and lookback == 1"
    assert (result.table.query(f"{planted} and delay == 0")["p_adjusted"] < 0.05).all()
    assert result.best["deflated_sharpe"] > 0.95
    assert result.overfitting_probability < 0.1
    assert f"{len(result.discoveries)} have an edge" in result.conclusion


def test_costs_that_eat_the_edge_leave_no_discovery(markets):
    assert sweep(markets, {"cost_bps": 50}).conclusion.startswith("No edge")


def test_collecting_the_drift_is_not_an_edge():
    boom = synthetic_prices(5000, drift=0.4)
    rules = {"rule": ["buy_and_hold", "follow_through"], "long_only": True, "lookback": [1, 50]}
    result = sweep({"boom": boom}, rules | {"regime": ["all", "low", "high"]})
    assert strategies.spa_test(strategies.backtest(boom, 1.0).returns).p_value < 0.01
    assert result.table["sharpe_low"].max() > 1
    # Under a steady drift, holding only while it is calm truly has alpha. Only that counts.
    found = result.discoveries
    assert (found["passes_by"] == "alpha").all() and "high" not in set(found["regime"])
    assert (found["expected_bps"] < 0.6 * found["net_bps"]).all()
    assert (
        result.table.query("rule == 'buy_and_hold' and regime == 'all'")["verdict"] == "none"
    ).all()
    steady = pd.Series(
        np.exp(np.random.default_rng(0).normal(0.0016, 0.01, 5000).cumsum()), boom.index
    )
    assert sweep({"steady": steady}, rules | {"regime": ["all", "low", "high"]}).discoveries.empty


def test_good_timing_that_still_loses_money_is_not_an_edge():
    prices = synthetic_prices(5000, edge_bps=30, drift=1.0)

    def mostly_short(close):
        return 0.2 * strategies.mean_reversion(close) - 0.8

    result = sweep({"boom": prices}, {"rule": [mostly_short, "mean_reversion"], "regime": "high"})
    assert result.discoveries["rule"].tolist() == ["mean_reversion"]


def test_a_ruined_variant_is_not_an_edge():
    moves = np.r_[np.tile([0.02, -0.02], 500), 0.02, 1.5, 0.01]
    close = pd.Series(100 * np.cumprod(1 + moves), pd.bdate_range("2015", periods=len(moves)))
    row = sweep({"squeeze": close}, {"rule": "mean_reversion", "regime": "all"}).table.iloc[0]
    assert (row["total_return"], row["p_adjusted"]) == (-1, 1)
    assert row["excess_bps"] > 0


def test_other_symbols_raise_the_bar_unless_they_are_copies():
    modest = synthetic_prices(2000, edge_bps=8, random_state=1)
    noise = {f"N{n}": synthetic_prices(2000, random_state=100 + n) for n in range(10)}

    def p_value(others):
        table = sweep({"modest": modest, **others}).table
        return table.loc[table["symbol"] == "modest", "p_adjusted"].min()

    assert p_value({"copy": modest}) == p_value({}) < p_value(noise) / 3
