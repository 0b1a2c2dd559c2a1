import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, minimize

from _regimes_base.newton import climb
from _regimes_base.schedule import Schedule
from regimes.models._har import Term, fit, smooth, walk


@given(st.lists(st.floats(-1e3, 1e3) | st.just(np.nan), min_size=1), st.floats(0.5, 100))
def test_smooth_is_the_exponential_average_of_pandas(values, half_life):
    expected = pd.Series(values).ewm(halflife=half_life).mean().to_numpy()
    assert smooth(np.array(values), half_life) == pytest.approx(expected, nan_ok=True, abs=1e-9)


@given(st.integers(0, 1000))
def test_climb_finds_the_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(12, 5)) + rng.normal(size=(12, 1)), 3 * rng.normal(size=12)

    def measure(b):
        return -((y - x @ b) ** 2).sum() / 2, x.T @ (y - x @ b), x.T @ x

    found = climb(measure, np.zeros(5), np.outer([0.0, 1.0], np.ones(5)), 1e-12)
    assert found.converged
    assert found.point == pytest.approx(lsq_linear(x, y, (0, 1), "bvls").x, abs=1e-5)


def test_a_fit_is_the_least_qlike_under_its_prior():
    rng = np.random.default_rng(0)
    fast, slow, sign = rng.lognormal(size=4000), rng.lognormal(size=4000), rng.normal(size=4000)
    truth = (0.7 * fast + 0.2 * slow) * np.exp(-0.3 * sign)
    outcomes = truth * rng.chisquare(5, 4000) / 5

    def model(b):
        return (np.exp(b[0]) * fast + np.exp(b[1]) * slow) * np.exp(b[2] * sign)

    def loss(b):
        return (outcomes / model(b) + np.log(model(b)))[:3000].sum() + (b**2).sum() / 2

    parts, tilts = [Term(fast, 0, 1), Term(slow, 0, 1)], [Term(sign, 0, 1)]
    learnt = np.where(np.arange(4000) < 3000, outcomes, np.nan)
    assert fit(parts, tilts, learnt, 1.0) == pytest.approx(minimize(loss, np.zeros(3)).x, abs=0.005)
    parts = [Term(fast, -0.7, 1), Term(slow, -0.7, 1)]
    found = walk(parts, tilts, outcomes, 1.0, Schedule(4000, 100, 100, horizon=1))
    assert np.isnan(found[:100]).all()
    assert found[3000:] == pytest.approx(truth[3000:], rel=0.1)


def test_without_outcomes_the_prior_rules_and_gaps_stay_gaps():
    part = np.array([1.0, 2.0, np.nan, 4.0])
    found = walk([Term(part, np.log(0.5), 1)], [], part, 1.0, Schedule(4, 0, 10, horizon=5))
    assert found == pytest.approx(part / 2, nan_ok=True)
