"""The HMM and the jump model on several markets, against hmmlearn and jumpmodels."""

import numpy as np
import pandas as pd
import pytest

from regimes import GaussianHMM, JumpModel


def three_markets(seed, n_states=2, n=1500):
    rng = np.random.default_rng(seed)
    states = np.repeat(np.arange(100) % n_states, rng.geometric(1 / 60, 100))[:n]
    mixing = (
        rng.normal(0, 0.5, (n_states, 3, 3)) + np.eye(3) * np.arange(1, n_states + 1)[:, None, None]
    )
    return np.einsum("tab,tb->ta", mixing[states], rng.normal(size=(n, 3))), states


@pytest.mark.slow
@pytest.mark.parametrize("n_states", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_hmm_fits_no_worse_than_hmmlearn_and_scores_as_it_does(seed, n_states):
    from hmmlearn import hmm

    returns, _ = three_markets(seed, n_states)
    ours = GaussianHMM(n_states).fit(returns)
    peer = hmm.GaussianHMM(n_states, "full", n_iter=500, tol=1e-4, random_state=0).fit(returns)
    assert ours.log_likelihood_ >= peer.score(returns) - 1e-3
    peer.startprob_, peer.transmat_ = ours.start_probabilities_, ours.transition_matrix_
    peer.means_, peer.covars_ = ours.means_, ours.covariances_
    assert ours.score(returns) == pytest.approx(peer.score(returns))
    smoothed = ours.predict_proba(returns, hindsight=True)
    np.testing.assert_allclose(smoothed, peer.predict_proba(returns), atol=1e-7)


def test_no_market_s_units_matter_to_the_hmm():
    returns, _ = three_markets(0)
    units = np.array([1, 0.01, 1e-4])
    one, other = GaussianHMM().fit(returns), GaussianHMM().fit(returns * units)
    np.testing.assert_allclose(other.volatilities_, one.volatilities_ * units, rtol=1e-6)
    assert "volatility" in repr(one)
    with pytest.raises(ValueError, match="The fit had 3 series"):
        one.predict(returns[:, 0])


def test_the_same_market_twice_does_not_break_the_hmm():
    returns, states = three_markets(0)
    doubled = returns[:, [0, 1, 2, 0]]
    assert (GaussianHMM().fit(doubled).predict(doubled) == states).mean() > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("max_features", [1.5, 3, 9])
def test_the_weights_are_those_of_jumpmodels(max_features):
    from jumpmodels.sparse_jump import SparseJumpModel

    _, states = three_markets(1, n=600)
    noise = np.random.default_rng(2).normal(size=(600, 9))
    features = pd.DataFrame(noise + np.outer(states, [2, 1.5, 1, 0.5, 0, 0, 0, 0, 0]))
    ours = JumpModel(2, 10.0, max_features=max_features).fit(features)
    peer = SparseJumpModel(2, max_features, jump_penalty=10.0, n_init_jm=2).fit(features)
    np.testing.assert_allclose(ours.weights_ / 3, peer.w, atol=1e-3)
    assert (ours.predict(features) == peer.predict_online(features)).mean() in (0, 1)
    assert ours.predict(features, hindsight=True).equals(ours.labels_)


def test_with_one_state_in_use_the_weights_stay_even():
    features = np.random.default_rng(0).normal(size=(200, 3))
    model = JumpModel(2, 1e4, max_features=1).fit(features)
    assert model.weights_.tolist() == [1, 1, 1]
    assert not model.predict(features).any()
