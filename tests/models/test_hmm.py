import itertools

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from regimes import GaussianHMM, HMMDetector, log_returns


@pytest.fixture(scope="module")
def returns(planted):
    return log_returns(planted[0])


def test_recovers_known_parameters_and_states(planted, returns):
    model = GaussianHMM().fit(returns)
    assert model.converged_
    assert model.volatilities_ == pytest.approx([0.007, 0.02], rel=0.04)
    assert model.means_ == pytest.approx([0.0006, -0.001], abs=0.001)
    assert model.transition_matrix_.diagonal() == pytest.approx([0.995, 0.99], abs=0.005)
    assert (model.predict(returns, hindsight=True) == planted[1].iloc[1:]).mean() > 0.98
    online = HMMDetector().detect(planted[0]).labels.dropna()
    assert (online.cat.codes == planted[1].loc[online.index]).mean() > 0.95


def test_recovers_states_that_differ_in_mean():
    means = np.repeat(np.tile([-2.0, 2.0], 20), 25)
    model = GaussianHMM().fit(np.random.default_rng(0).normal(means, 1.0))
    assert sorted(model.means_) == pytest.approx([-2, 2], abs=0.15)


@pytest.mark.slow
def test_bic_picks_the_true_number_of_states(returns):
    three = np.random.default_rng(0).normal(0, np.repeat(np.tile([1.0, 6, 2.5], 10), 100))
    for sample, truth in ((returns, 2), (three, 3)):
        assert min((1, 2, 3, 4), key=lambda k: GaussianHMM(k).fit(sample).bic_) == truth
    assert GaussianHMM(3).fit(three).volatilities_ == pytest.approx([1, 2.5, 6], rel=0.08)


def test_probabilities_equal_a_sum_over_all_paths(returns):
    model, x = GaussianHMM().fit(returns), np.array([0.001, -0.03, 0.004, 0.012, -0.002, 0.0])

    def joint(days):
        paths = np.array(list(itertools.product([0, 1], repeat=days)))
        weights = model.start_probabilities_[paths[:, 0]]
        weights = weights * model.transition_matrix_[paths[:, :-1], paths[:, 1:]].prod(axis=1)
        densities = norm.pdf(x[:days], model.means_[paths], model.volatilities_[paths])
        return paths, weights * densities.prod(axis=1)

    filtered = [np.average(paths[:, -1], weights=w) for paths, w in map(joint, range(1, 7))]
    paths, weights = joint(6)
    assert model.predict_proba(x)[1].tolist() == pytest.approx(filtered)
    smoothed = model.predict_proba(x, hindsight=True)[1]
    assert smoothed.tolist() == pytest.approx(np.average(paths, axis=0, weights=weights))
    assert model.score(x) == pytest.approx(np.log(weights.sum()))


def test_agrees_with_hmmlearn(returns):
    x = 100 * returns.to_numpy()[:, None]
    ours = GaussianHMM().fit(x)
    peer = hmm.GaussianHMM(2, n_iter=500, tol=1e-6, implementation="scaling", random_state=0).fit(x)
    assert ours.log_likelihood_ >= peer.score(x) - 1e-4
    peer.startprob_, peer.transmat_ = ours.start_probabilities_, ours.transition_matrix_
    peer.means_, peer.covars_ = ours.means_[:, None], ours.volatilities_[:, None] ** 2
    assert ours.log_likelihood_ == pytest.approx(peer.score(x), abs=1e-6)
    assert ours.bic_ == pytest.approx(peer.bic(x))
    assert np.allclose(ours.predict_proba(x, hindsight=True), peer.predict_proba(x))


def test_spx(indices):
    model = GaussianHMM().fit(log_returns(indices["SPX"].loc["1999":"2026-02-20"]))
    assert model.log_likelihood_ == pytest.approx(21733.92, abs=0.005)
    assert model.volatilities_ == pytest.approx([0.00702, 0.01896], abs=1e-5)
    assert model.transition_matrix_.diagonal() == pytest.approx([0.9880, 0.9735], abs=5e-5)


@given(st.integers(0, 1000), st.sampled_from([2, 3]))
def test_state_zero_is_the_calmest_under_any_seed(seed, n_states):
    x = np.random.default_rng(seed).standard_t(3, 200)
    model = GaussianHMM(n_states, n_init=3, random_state=seed).fit(x)
    assert (np.diff(model.volatilities_) >= 0).all()
    assert model.score(x) == pytest.approx(model.log_likelihood_)
    assert model.transition_matrix_.sum(axis=1) == pytest.approx(1)


def test_each_refit_is_a_fresh_fit_to_its_window(planted, returns):
    found = HMMDetector(lookback=1000).detect(planted[0])
    assert (found.fits["low_volatility"] < found.fits["high_volatility"]).all()
    day = found.fits.index[7]
    window = returns.loc[:day].iloc[-1000:]
    expected = GaussianHMM().fit(window).predict_proba(returns.loc[window.index[0] :])
    assert np.allclose(found.probabilities.loc[day:].iloc[:252], expected.loc[day:].iloc[:252])


def test_the_work_of_a_refit_does_not_grow_with_the_history():
    windows = [
        past.stop - past.start for past, _ in HMMDetector()._refits(np.arange(70_000.0)[:, None])
    ]
    assert max(windows) == 3000


@pytest.mark.parametrize("n_states", [2, 3])
@pytest.mark.parametrize("sigmas", [50, -50, 5000])
def test_an_outlier_is_finite_and_not_calm(n_states, sigmas):
    calm = np.random.default_rng(0).normal(0, 0.01, 500)
    x = np.append(calm, 0.01 * sigmas)
    for model in (GaussianHMM(n_states).fit(x), GaussianHMM(n_states).fit(calm)):
        assert np.isfinite([model.log_likelihood_, model.score(x)]).all()
        for hindsight in (False, True):
            assert np.allclose(model.predict_proba(x, hindsight=hindsight).sum(axis=1), 1)
        assert model.predict(x).iloc[-1] == n_states - 1


def test_the_iteration_limit_is_reported(close, returns, caplog):
    model = GaussianHMM(max_iter=2).fit(returns)
    assert not model.converged_
    assert "not converged" in repr(model)
    found = HMMDetector(max_iter=2).detect(close)
    assert not found.converged
    assert "not converged" in repr(found)
    assert caplog.text.count("not converged") == 2


@pytest.mark.parametrize("hindsight", [False, True])
def test_filled_weekends_are_not_a_regime(planted, hindsight):
    labels = HMMDetector(hindsight=hindsight).detect(planted[0].asfreq("D").ffill()).labels
    labels = labels.reindex(planted[1].index).dropna()
    assert (labels.cat.codes == planted[1].loc[labels.index]).mean() > 0.95


def test_prices_that_stand_still_get_no_label(close):
    with pytest.raises(ValueError, match="hardly vary"):
        HMMDetector().detect(pd.Series(5.0, close.index))
    late = close.where(np.arange(len(close)) > 600).bfill()
    assert HMMDetector().detect(late).labels.first_valid_index() == close.index[756]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([0.01, np.nan] * 20, "missing or infinite value at 1"),
        ([0.1, 0.2], "more than 7 returns"),
        ([0.01] * 50, "never vary"),
        (np.zeros((50, 31)), "at most 30 series"),
        (["a"] * 50, "must be numbers"),
        ([], "No returns"),
    ],
)
def test_bad_returns(x, message):
    with pytest.raises(ValueError, match=message):
        GaussianHMM().fit(x)
