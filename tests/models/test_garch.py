import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from _regimes_base.garch import fitting
from regimes import GARCHDetector, SwitchingGARCH, log_returns
from regimes.models._garch import smoothed

TWO = [[0.01, 0.01, 0.12, 0.90, 7], [0.06, 0.01, 0.22, 0.86, 9]], [[0.995, 0.005], [0.01, 0.99]]
APART = [[0.02, 0.03, 0.08, 0.85, 8], [0.6, 0.05, 0.1, 0.75, 6]], [[0.99, 0.01], [0.02, 0.98]]


def random_model(seed, k):
    rng = np.random.default_rng(seed)
    rows = rng.uniform([0.01, 0.05, -0.04, 0.4, 5], [0.5, 0.15, 0.2, 0.7, 20], (k, 5))
    return SwitchingGARCH.from_parameters(rows, rng.dirichlet(np.full(k, 3), k))


@pytest.fixture(scope="module")
def spx(indices):
    return 100 * log_returns(indices["SPX"].loc["1999":"2026-02-20"])


def test_spx_at_given_parameters(spx):
    model = SwitchingGARCH.from_parameters(*TWO)
    assert model.score(spx) == pytest.approx(-9208.8046, abs=1e-4)
    assert model.predict_proba(spx).iloc[-1, 0] == pytest.approx(0.877651, abs=1e-6)
    assert math.sqrt(model.forecast(spx).iloc[-1, 0]) == pytest.approx(0.749497, abs=1e-6)


def test_spx_fit_is_no_worse_than_msgarch_in_any_unit(spx):
    assert SwitchingGARCH().fit(spx).log_likelihood_ >= -9135.727
    assert SwitchingGARCH().fit(spx / 100).log_likelihood_ >= 22285.35


@given(st.integers(0, 1000), st.integers(1, 3))
def test_the_filter_is_a_sum_over_all_paths(seed, k):
    model, returns = random_model(seed, k), np.random.default_rng(seed).normal(size=5)
    omega, alpha, gamma, beta, nu = model.parameters_.to_numpy().T
    moves = model.transition_matrix_
    h, densities = omega / (1 - alpha - gamma / 2 - beta), []
    for before, today in itertools.pairwise(returns):
        h = omega + (alpha + gamma * (before < 0)) * before**2 + beta * h
        densities.append(stats.t.pdf(today, nu, scale=np.sqrt(h * (nu - 2) / nu)))
    shares, by_day = np.linalg.matrix_power(moves, 2000)[0], np.zeros((4, k))
    for path in itertools.product(range(k), repeat=4):
        weight = shares[path[0]] * math.prod(moves[step] for step in itertools.pairwise(path))
        by_day[range(4), path] += weight * np.array(densities)[range(4), path].prod()
    total = by_day[-1].sum()
    assert model.score(returns) == pytest.approx(math.log(total))
    assert model.predict_proba(returns).iloc[-1].to_numpy() == pytest.approx(by_day[-1] / total)
    assert smoothed(model._filter(returns)[0])[1:] == pytest.approx(by_day / total)


@given(st.integers(0, 1000), st.integers(1, 3))
def test_the_gradient_is_the_slope_of_the_likelihood(seed, k):
    point, returns = random_model(seed, k)._point, np.random.default_rng(seed).normal(size=60)
    slopes = [
        (fitting.measure(returns, point + step)[0] - fitting.measure(returns, point - step)[0])
        for step in 1e-6 * np.eye(len(point))
    ]
    assert fitting.measure(returns, point)[1] == pytest.approx(np.array(slopes) / 2e-6, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("k", [1, 2, 3])
def test_forecasts_are_the_mean_of_simulated_paths(k):
    model, returns = random_model(k, k), np.array([0.3, -0.2, -2.5])
    paths = model.simulate(10, n_paths=100_000, after=returns)
    simulated = (paths["return"] ** 2).mean(axis=1).cumsum()[[0, 2, 9]]
    exact = model.forecast(returns, (1, 3, 10)).iloc[-1]
    assert simulated.to_numpy() == pytest.approx(exact.to_numpy(), rel=0.03)


@pytest.mark.slow
def test_one_state_agrees_with_arch():
    from arch import arch_model

    returns = SwitchingGARCH.from_parameters([0.03, 0.04, 0.1, 0.88, 7]).simulate(8000)["return"]
    ours = SwitchingGARCH(1).fit(returns)
    peer = arch_model(returns, mean="Zero", o=1, dist="t").fit(disp="off")
    theirs = SwitchingGARCH.from_parameters(peer.params)
    assert ours.log_likelihood_ >= theirs.score(returns)
    assert ours.parameters_.iloc[0].tolist() == pytest.approx(peer.params.tolist(), rel=0.02)
    assert ours.summary()["error"].tolist() == pytest.approx(peer.std_err.tolist(), rel=0.05)
    month = peer.forecast(horizon=21).variance.iloc[-1].sum()
    assert theirs.forecast(returns, 21).iloc[-1, 0] == pytest.approx(month)


@pytest.mark.slow
def test_recovers_known_parameters_and_states():
    drawn = SwitchingGARCH.from_parameters(*APART).simulate(20_000)
    model = SwitchingGARCH().fit(drawn["return"])
    found, truth = model.summary(), np.column_stack([APART[0], np.diag(APART[1])]).ravel()
    assert (abs(found["value"] - truth) < 3 * found["error"]).all()
    assert (found["error"] < 0.5 * truth).all()
    knowing = SwitchingGARCH.from_parameters(*APART)
    right = [(each.predict(drawn["return"]) == drawn["state"]).mean() for each in (model, knowing)]
    assert right[0] == pytest.approx(right[1], abs=0.005)
    assert model.bic_ < SwitchingGARCH(1).fit(drawn["return"]).bic_


def test_the_detector_recovers_the_states():
    drawn = SwitchingGARCH.from_parameters(*APART).simulate(2500)
    codes = GARCHDetector().detect(np.exp(drawn["return"].cumsum() / 100)).labels.cat.codes
    assert (codes == drawn["state"])[codes >= 0].mean() > 0.85


def test_a_parameter_on_its_bound_has_no_error(spx):
    errors = SwitchingGARCH(1).fit(spx).standard_errors_.iloc[0]
    assert errors.isna()[["alpha", "gamma", "omega"]].tolist() == [True, False, False]


@pytest.mark.parametrize("k", [1, 2, 3])
def test_fifty_sigmas_are_finite(k):
    returns = np.append(np.random.default_rng(0).normal(size=500), -50)
    model = SwitchingGARCH(k).fit(returns)
    assert math.isfinite(model.log_likelihood_)
    assert model.predict_proba(returns).sum(axis=1).to_numpy() == pytest.approx(1)


def test_cutting_off_the_future_changes_nothing(close):
    returns = log_returns(close)
    model = pickle.loads(pickle.dumps(SwitchingGARCH().fit(returns[:500])))
    for use in model.predict_proba, lambda returns: model.forecast(returns, (1, 21)):
        pd.testing.assert_frame_equal(use(returns[:700]), use(returns)[:700], check_exact=True)


def test_the_iteration_limit_is_reported(close, caplog):
    assert "not converged" in repr(SwitchingGARCH(max_iter=1).fit(log_returns(close)))
    assert "not converged" in caplog.text


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: SwitchingGARCH(4), "from 1 to 3"),
        (lambda: SwitchingGARCH().fit(np.zeros(500)), "40 returns that are not zero; got 0"),
        (lambda: SwitchingGARCH().fit(np.arange(100.0, 200)), "look like prices"),
        (lambda: SwitchingGARCH().forecast([0.1, -0.1]), "Call fit first"),
        (lambda: SwitchingGARCH.from_parameters([0.1, 0.2, 0.2, 0.8, 5]), "below 1"),
        (lambda: SwitchingGARCH.from_parameters(TWO[0]), "transition matrix"),
        (lambda: SwitchingGARCH.from_parameters(TWO[0], np.eye(2)), "chance of leaving"),
        (lambda: SwitchingGARCH.from_parameters(*TWO).summary(), "no standard errors"),
        (lambda: SwitchingGARCH.from_parameters(*TWO).simulate(10**6, n_paths=10**6), "n_paths"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises(ValueError, match=message):
        use()
