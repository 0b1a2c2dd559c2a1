"""The default strategy: causal, slow to enter and slower to leave."""

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from _regimes_base.inference import newey_west, running_t
from benchmarks import verdict_rates as simulated
from strategies import Terms, trade_edges

TERMS = [Terms(), Terms(cost_bps=3, cash_rate=0.03, borrow_rate=0.02), Terms(fill="next_open")]


def labels_of(prices):
    return regimes.QuantileDetector().detect(prices).labels


@pytest.fixture(scope="module")
def prices():
    return regimes.synthetic_prices(4000, edge_bps=30, random_state=1)


def test_the_running_t_is_that_of_each_prefix():
    values, counts = np.random.default_rng(0).normal(0.1, 1, 300), np.array([0, 1, 5, 5, 90, 300])
    expected = [0, 0, *(newey_west(values[:count]).t for count in counts[2:])]
    assert running_t(values, counts) == pytest.approx(expected)


@pytest.mark.parametrize("terms", TERMS)
def test_later_bars_change_no_earlier_row(prices, terms):
    labels = labels_of(prices)
    whole = trade_edges(prices, labels, terms=terms)
    entry = prices.index.get_loc(whole.summary()["first"].iloc[0])
    for n_bars in (entry, entry + 1, entry + 2, entry + 300, 3999):
        altered = prices.copy()
        altered.iloc[n_bars:] = prices.iloc[n_bars:].to_numpy()[::-1]
        for other in (prices[:n_bars], altered):
            found = trade_edges(other, labels_of(other), terms=terms)
            assert found.positions[:n_bars].equals(whole.positions[:n_bars])
            assert found.rules[:n_bars].equals(whole.rules[:n_bars])


def test_it_holds_the_rule_in_force_in_each_closes_regime(prices):
    labels = labels_of(prices)
    run = trade_edges(prices, labels)
    in_force = run.rules["high"] == "mean_reversion"
    assert in_force.iloc[-1] and run.rules["low"].isna().all()
    expected = strategies.mean_reversion(prices, where=in_force & (labels == "high"))
    assert run.positions.tolist() == expected.tolist()
    entry = int(in_force.argmax())
    found = [run.rule_at(row, "high") for row in (entry - 1, entry, -1)]
    assert found == [None, "mean_reversion", "mean_reversion"]


def test_it_enters_on_that_days_verdict_and_leaves_on_that_days_figures():
    close = simulated.market(3, 25, 0.5, -5)
    labels = labels_of(close)
    spell = trade_edges(close, labels).summary().iloc[0]

    def test_at(day):
        return strategies.edge_test(close[:day], spell["rule"], where=labels[:day] == "high")

    entry, gone = test_at(spell["first"]), close.index[close.index.get_loc(spell["last"]) + 1]
    assert entry.verdict() == "edge" and min(entry.t, entry.t_timing) > 3
    assert not spell["in_force"] and gone.month != spell["last"].month
    assert test_at(gone).p_now < 0.7 <= test_at(close[f"{spell['last']:%Y-%m}"].index[0]).p_now


def test_a_lone_test_must_still_be_three_standard_errors_clear():
    # A weak, steady edge, which meets every other condition more than a year earlier.
    prices = regimes.synthetic_prices(6000, edge_bps=12, random_state=2)
    labels = labels_of(prices)
    regime, rule, day, *_ = trade_edges(prices, labels, n_tests=1).summary().iloc[0]
    entry = strategies.edge_test(prices[:day], rule, where=labels[:day] == regime)
    assert entry.t > 3 and entry.p_edge < 0.0027


def test_the_users_rules_take_the_place_of_the_usual_two(prices):
    labels, reverting = labels_of(prices), strategies.mean_reversion(prices)
    named = trade_edges(prices, labels, {"hold": 1.0, "mine": reverting})
    assert named.positions.equals(trade_edges(prices, labels).positions)
    assert (named.rule_at(-1, "high"), named.causality) == ("mine", "unchecked")
    assert not trade_edges(prices, labels, ["follow_through", "buy_and_hold"]).positions.any()
    with pytest.raises(strategies.LookAheadError):
        trade_edges(prices, labels, [lambda bars: bars["close"].diff(-1) < 0])
    for rules, message in [
        ({}, "empty"),
        ([reverting], "needs a name"),
        (["rsi", "rsi"], "its own"),
    ]:
        with pytest.raises(ValueError, match=message):
            trade_edges(prices, labels, rules)


def test_every_setting_changes_something(prices):
    def days_traded(**settings):
        return np.count_nonzero(trade_edges(prices, labels_of(prices), **settings).positions)

    assert 0 < days_traded(n_tests=10**9) < days_traded()
    assert 0 < days_traded(evaluate_from="2006") < days_traded()
    assert days_traded(terms=Terms(cost_bps=30)) == 0
    assert days_traded(terms=Terms(delay=1)) < days_traded()


def test_rules_get_the_declared_series(prices):
    def told(bars):
        return bars["tip"]

    reverting, labels = strategies.mean_reversion(prices), labels_of(prices)
    series = {"tip": reverting}
    found = trade_edges(prices, labels, [told], series=series)
    assert found.positions.equals(trade_edges(prices, labels).positions)
    scrutiny = strategies.scrutinize(prices, told, series=series)
    assert scrutiny.edge.t == strategies.edge_test(prices, reverting).t


@pytest.mark.slow
def test_noise_is_rarely_traded_and_a_steady_edge_nearly_always():
    assert sum(simulated.noise_is_traded(seed, 5) for seed in range(60)) <= 3
    steady = (simulated.market(seed, 15, 1.0, 0) for seed in range(20))
    assert sum(simulated.is_traded(close, 1) for close in steady) >= 18


def test_a_few_bars_or_no_regime_are_never_traded():
    close = pd.Series([100.0, 101.0, 100.0])
    for labels in (["a", "a", "b"], [None] * 3):
        run = trade_edges(close, pd.Series(labels))
        assert not run.positions.any() and "No rule" in repr(run)


def test_its_account_is_named_in_plain_words(prices):
    run = strategies.backtest(prices, trade_edges(prices, labels_of(prices)).positions)
    assert "default strategy" in str(run)
    assert "default strategy" in run.plot().get_legend_handles_labels()[1]
