import collections
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from regimes import MarkovChain, QuantileDetector, directions, log_returns, regime_chains

STICKY = MarkovChain([[0.8, 0.2], [0.4, 0.6]], ["down", "up"])
COIN = MarkovChain(np.full((2, 2), 0.5), ["down", "up"])


@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "c", None]), st.booleans()), max_size=40),
    st.integers(1, 3),
)
def test_counts_equal_a_plain_loop(days, order):
    states, where = [state for state, _ in days], [chosen for _, chosen in days]
    runs = (
        tuple(states[t + 1 - order : t + 2]) for t in range(order - 1, len(days) - 1) if where[t]
    )
    expected = collections.Counter(run for run in runs if None not in run)
    counts = MarkovChain.fit(states, where, order=order, categories=["a", "b", "c"]).counts.stack()
    assert counts[counts > 0].to_dict() == expected


def test_where_is_matched_by_date_and_tomorrow_may_be_in_any_regime():
    days = pd.bdate_range("2024-01-01", periods=5)
    states = pd.Series(["up", "down", "down", "up"], days[1:])
    where = pd.Series([True, True, False, True], days[:4])
    assert MarkovChain.fit(states, where).counts.to_numpy().tolist() == [[0, 1], [1, 0]]


def test_a_state_seen_only_on_the_last_day_has_the_prior_as_its_row():
    chain = MarkovChain.fit(["a", "b", "a", "c"])
    assert chain.matrix.loc["c"].tolist() == pytest.approx([1 / 3] * 3)
    assert chain.matrix.loc["a"].tolist() == pytest.approx([1 / 5, 2 / 5, 2 / 5])


@pytest.mark.parametrize("states", [[True, False], [-1, 1], [0.5, 2.5], [(0, 1), (1, 0)], [1, "a"]])
def test_any_states(states):
    chain = MarkovChain.fit(states * 5)
    assert set(chain.states) == set(states)
    assert chain.forecast(states[0]).to_dict()[states[1]] == pytest.approx(6 / 7)
    assert chain.simulate(3).isin(states).all()


def test_intervals_are_beta_quantiles():
    chain = MarkovChain.fit(STICKY.simulate(300), prior=0.5)
    stay, leave = chain.counts.loc["down"] + 0.5
    exact = np.array(stats.beta(stay, leave).interval(0.9))
    assert chain.interval(0.9).loc[0, ["low", "high"]].tolist() == pytest.approx(exact)
    durations = chain.durations_interval(0.9).loc["down", ["low", "high"]]
    assert durations.tolist() == pytest.approx(1 / (1 - exact), rel=0.02)
    switch = chain.switch_probability("down", 5, 0.9)[1:]
    assert switch == pytest.approx(1 - exact[::-1] ** 5, rel=0.02)


@pytest.mark.slow
def test_ninety_percent_intervals_cover_ninety_percent_of_the_time():
    rng, covered = np.random.default_rng(0), []
    for seed in range(120):
        true = MarkovChain(rng.dirichlet([1, 1], 2))
        fitted = MarkovChain.fit(true.simulate(80, 0, random_state=seed))
        pairs = [
            (true.stationary()[0], fitted.stationary_interval(0.9).iloc[0]),
            (true.forecast(1, 3)[0], fitted.forecast_interval(1, 3, 0.9).iloc[0]),
            (true.first_passage().loc[0, 1], fitted.first_passage_interval(0.9).iloc[1]),
        ]
        covered.append([row["low"] <= truth <= row["high"] for truth, row in pairs])
    assert np.mean(covered, axis=0) == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize("prior", [0, 1e-6, [[5, 0], [1, 5]]])
def test_other_priors(prior):
    chain = MarkovChain.fit([1, 1, 0, 0, 0], prior=prior)
    posterior = np.array([[2, 0], [1, 1]]) + np.array(prior)
    assert np.allclose(chain.matrix, posterior / posterior.sum(axis=1, keepdims=True))
    for table in (chain.interval(), chain.stationary_interval(), chain.first_passage_interval()):
        assert (table["low"] <= table["high"]).all()


def test_the_bayes_factor_is_a_ratio_of_running_forecasts():
    path = STICKY.simulate(60).tolist()
    pairs, singles, expected = collections.Counter(), collections.Counter(), 0.0
    for t, (today, tomorrow) in enumerate(itertools.pairwise(path)):
        seen = pairs[today, "up"] + pairs[today, "down"]
        expected += math.log((pairs[today, tomorrow] + 1) / (seen + 2))
        expected -= math.log((singles[tomorrow] + 1) / (t + 2))
        pairs[today, tomorrow] += 1
        singles[tomorrow] += 1
    assert MarkovChain.fit(path).log_bayes_factor() == pytest.approx(expected)


def test_bayes_factors_find_memory_and_differences_only_where_they_are():
    sticky, coin = STICKY.simulate(3000), COIN.simulate(3000, random_state=1)
    assert MarkovChain.fit(sticky, order=2).log_bayes_factor() < 0
    labels = pd.Series(["low"] * 3000 + ["high"] * 3000)
    chains = regime_chains(pd.concat([coin, sticky], ignore_index=True), labels)
    assert chains.yesterday_matters["low"] < 0 < 3 < chains.yesterday_matters["high"]
    assert chains.regimes_differ > 3
    assert chains.plot().get_title("left").startswith("Yesterday matters in the high regime;")
    assert regime_chains(STICKY.simulate(6000), labels).regimes_differ < 0


def test_a_regime_with_no_days_has_the_prior():
    labels = pd.Series(pd.Categorical(["low"] * 50, ["low", "high"]), range(1, 51))
    chains = regime_chains(STICKY.simulate(50), labels)
    assert (chains.direction["high"].matrix == 0.5).all(axis=None)
    assert chains.yesterday_matters["high"] == chains.regimes_differ == 0
    assert len(chains.summary()) == 8


@pytest.mark.parametrize(
    ("symbol", "low", "high"),
    [
        ("SPX", [794, 1057, 1059, 1157], [515, 661, 659, 650]),
        ("NDX", [886, 1130, 1132, 1355], [422, 537, 535, 555]),
        ("RUT", [699, 842, 839, 883], [722, 832, 836, 899]),
    ],
)
def test_the_default_study(indices, symbol, low, high):
    prices = indices[symbol].loc["1999":"2026-02-20"]
    labels = QuantileDetector().detect(prices).labels
    chains = regime_chains(directions(log_returns(prices)), labels)
    assert chains.summary()["count"].tolist() == low + high
    if symbol == "SPX":
        assert chains.regime.counts.to_numpy().tolist() == [[3991, 76], [77, 2408]]


@pytest.mark.parametrize(
    ("states", "options", "message"),
    [
        ([], {}, "at least one state"),
        (np.arange(5000) / 7, {}, "limit of 512 rows"),
        (np.eye(3), {}, "one sequence"),
        ([[0, 1], [1, 0]], {}, "one sequence"),
        ([0, 1], {"order": 0}, "order must be"),
        ([0, 1], {"prior": -1}, "prior must be"),
        ([0, 1], {"prior": 0}, "No transition starts from 1"),
        ([0, 1], {"where": [True]}, "where has 1 values"),
        ([0, 1], {"where": ["low", "high"]}, "true or false"),
        ([0, 1], {"categories": [0]}, "state 1 is not among"),
        (pd.Series([0, 1]), {"where": pd.Series([True], [9])}, "same days"),
    ],
)
def test_errors(states, options, message):
    with pytest.raises(ValueError, match=message):
        MarkovChain.fit(states, **options)


def test_newest_first_is_not_counted_backwards():
    states = pd.Series(list("abcabc"), pd.bdate_range("2024", periods=6))
    assert MarkovChain.fit(states[::-1]).counts.equals(MarkovChain.fit(states).counts)
    marked = MarkovChain.fit(states[::-1], where=(states[::-1] == "a").to_numpy())
    assert marked.counts.sum(axis=1).tolist() == [2, 0, 0]


def test_labels_without_dates_go_by_position_and_must_be_as_many():
    moves = pd.Series(["up", "down", "up", "up"], pd.bdate_range("2024", periods=4))
    labels = ["low", "low", "high", "high"]
    assert regime_chains(moves, labels).direction["high"].counts.loc["up", "up"] == 1
    with pytest.raises(ValueError, match="5 labels without dates for 4"):
        regime_chains(moves.reset_index(drop=True), ["low", *labels])


def test_an_order_may_be_a_whole_float():
    assert MarkovChain.fit(list("abab"), order=2.0).counts.loc[("a", "b"), "a"] == 1
