import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from _regimes_base.correlation import CorrelationWalk, Shocks, shared_days


def closes_of(returns):
    dates = pd.bdate_range("2010-01-01", periods=len(returns))
    return pd.DataFrame(100 * np.exp(returns.cumsum(axis=0)), dates)


def correlated(n_days, loadings, seed=0):
    random, loadings = np.random.default_rng(seed), np.array(loadings)
    own = random.normal(size=(n_days, len(loadings))) * np.sqrt(1 - loadings**2)
    return closes_of(0.01 * (random.normal(size=(n_days, 1)) * loadings + own))


def ragged(seed):
    """Up to eight symbols that list late, take holidays, stop, and repeat one another."""
    random = np.random.default_rng(seed)
    n = random.integers(1, 9)
    closes = correlated(400, random.uniform(-0.99, 0.99, n), seed)
    rows = np.arange(400)[:, None]
    starts, ends = random.choice([0, 0, 5, 130, 290], n), random.choice([400, 400, 340], n)
    closes = closes.where((rows >= starts) & (rows < ends) & (random.random(closes.shape) > 0.03))
    return closes.assign(twin=closes[0]) if seed % 3 == 0 else closes


def test_a_matrix_is_what_its_formula_says():
    shocks = Shocks(correlated(300, [0.8, 0.5, -0.4, 0.1]))
    model, half_lives = CorrelationWalk(shocks, 5), np.array([4, 16, 64, 1024])
    for row in (20, 63, 64, 299, 100):
        past = shocks.values[: row + 1]
        past = np.column_stack([past, past.sum(axis=1)])
        loadings, partials = [], []
        for half_life in half_lives:
            sums = (past.T * 0.5 ** (np.arange(row + 1)[::-1] / half_life)) @ past
            plain = sums / np.sqrt(np.outer(sums.diagonal(), sums.diagonal()))
            b, rest = plain[-1, :-1], np.sqrt(1 - plain[-1, :-1] ** 2)
            loadings.append(b)
            partials.append((plain[:-1, :-1] - np.outer(b, b)) / np.outer(rest, rest))
        lasting = half_lives / (half_lives + 5)
        b, partial = np.average(loadings, 0, lasting), np.average(partials[2:], 0, lasting[2:])
        doubt = 1 / (1 + ((row + 1) / 4) ** 2)
        partial, rest = partial + doubt * (np.eye(4) - partial), np.sqrt(1 - b**2)
        leaned = model._lean[row] * np.outer(b, b) + np.outer(rest, rest) * partial
        sizes = np.sqrt(leaned.diagonal())
        assert_allclose(model.matrix(row), leaned / np.outer(sizes, sizes), atol=1e-8)
        assert_allclose(model.usual(row), plain[:-1, :-1])


@pytest.mark.parametrize("seed", range(9))
def test_matrices_are_positive_definite_and_give_the_walks_volatilities(seed):
    closes = ragged(seed)
    model = CorrelationWalk(Shocks(closes), 5)
    exposures = np.random.default_rng(seed).normal(size=closes.shape)
    volatilities = model.volatilities(exposures)
    for row in range(0, 400, 13):
        matrix, known = model.matrix(row), exposures[row] * model.known[row]
        assert np.linalg.eigvalsh(matrix)[0] > 0
        expected = np.sqrt(known @ matrix @ known) + np.abs(exposures[row] - known).sum()
        assert volatilities[row] == pytest.approx(expected, rel=1e-6)
        assert model.contributions(exposures[row], True, row).sum() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
def test_cutting_off_the_future_changes_no_correlation(seed):
    closes = ragged(seed)
    closes["early"] = closes[0].shift()
    whole = CorrelationWalk(Shocks(closes), 5)
    for row in (25, 127, 128, 152, 253, 311, 390):
        cut = CorrelationWalk(Shocks(closes.iloc[: row + 1]), 5)
        assert_allclose(cut.matrix(row), whole.matrix(row), atol=1e-9)


@pytest.mark.parametrize("age", [60, 250, 1000])
def test_late_listings_get_their_true_correlations(age):
    closes = correlated(4000, [0.95, 0.95, 0.95, 0.95, 0.0, -0.7], seed=age)
    closes.iloc[:-age, 2:] = np.nan
    matrix = CorrelationWalk(Shocks(closes), 21).matrix(3999)
    assert_allclose([matrix[0, 2], matrix[2, 3]], 0.9, atol=0.06)
    assert_allclose(matrix[0, 4:], [0.0, -0.665], atol=0.3 if age == 60 else 0.17)


def test_a_change_of_correlation_is_followed():
    calm, crisis = correlated(1000, [0.3] * 6), correlated(40, [0.95] * 6, seed=1)
    returns = pd.concat([np.log(each).diff().iloc[1:] for each in (calm, crisis)]).to_numpy()
    model = CorrelationWalk(Shocks(closes_of(returns)), 5)
    before, after = (model.matrix(row)[0, 1:].mean() for row in (998, 1037))
    assert before < 0.25 < 0.45 < after


def test_a_market_that_closes_early_counts_in_full_over_a_week():
    halves = np.random.default_rng(0).normal(0, 0.01, (3000, 2))  # one walk, read at two hours
    early = np.append(0, halves[:-1, 1]) + halves[:, 0]
    shocks = Shocks(closes_of(np.column_stack([early, halves.sum(axis=1)])))
    day, week = (
        CorrelationWalk(shocks, bars).volatilities(np.ones((3000, 2)))[1000:].mean()
        for bars in (1, 5)
    )
    # A day shares one half of two with the other market's, and a week nine of ten.
    assert day**2 / 2 - 1 == pytest.approx(0.5, abs=0.05)
    assert week**2 / 2 - 1 == pytest.approx(0.9, abs=0.05)


def test_weekends_count_until_a_symbol_takes_them_off():
    closes = pd.DataFrame(1.0, pd.date_range("2024-01-01", periods=21), ["coin", "stock"])
    closes.loc[(closes.index.day_of_week > 4) | (closes.index.day < 8), "stock"] = np.nan
    assert closes.index[~shared_days(closes)].day.tolist() == [13, 14, 20, 21]


@pytest.mark.parametrize("seed", range(5))
def test_horizons_that_are_walked_together_have_the_figures_of_each_alone(seed):
    closes = ragged(seed)
    if seed % 2:
        closes = closes.assign(early=closes[0].shift())
    shocks, exposures = Shocks(closes), np.random.default_rng(seed).normal(size=closes.shape)
    day = CorrelationWalk(shocks, 1)
    week = CorrelationWalk(shocks, 5, beside=[day])
    together = CorrelationWalk.in_step({day: exposures, week: 2 * exposures}, True)
    assert np.array_equal(together[0], CorrelationWalk(shocks, 1).volatilities(exposures))
    assert np.array_equal(together[1], CorrelationWalk(shocks, 5).volatilities(2 * exposures))
    assert np.array_equal(week.matrix(200), CorrelationWalk(shocks, 5).matrix(200))
