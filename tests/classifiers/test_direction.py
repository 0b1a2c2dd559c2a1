"""The daily forecast: an average of the estimator's numbers, without its import."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regimes
from classifiers import (
    BayesianLogistic,
    DirichletNB,
    average_forecasts,
    compare_models,
    direction_features,
    forecast_direction,
    next_direction,
    score_forecasts,
    walk_forward,
)


def forecast(returns, horizon=1, **options):
    return forecast_direction(
        direction_features(returns), next_direction(returns, horizon), **options
    )


@pytest.mark.parametrize(
    ("symbol", "accuracy", "always_up", "skill"),
    [("SPX", 0.532, 0.543, 0.001), ("NDX", 0.542, 0.550, -0.002), ("RUT", 0.520, 0.529, -0.002)],
)
def test_real_indices_are_close_to_unpredictable(indices, symbol, accuracy, always_up, skill):
    returns = np.log(indices[symbol]["close"]["1999":"2026-02-20"]).diff().dropna()
    volatility = np.sqrt((returns**2).rolling(21).mean())
    median = volatility.expanding(252).median()
    X = direction_features(returns, regime=(volatility >= median).where(median.notna()))
    scores = compare_models(X, next_direction(returns), models="naive Bayes").scores.iloc[0]
    figures = scores[["accuracy", "always_up", "brier_skill"]].round(3).tolist()
    assert figures == [accuracy, always_up, skill]
    assert scores["p_value"] > 0.05


@pytest.mark.parametrize("start", [None, "1999"])
@pytest.mark.parametrize("symbol", ["SPX", "NDX", "RUT"])
def test_since_2002_it_is_no_worse_than_the_base_rate(indices, symbol, start):
    close = indices[symbol]["close"][start:]
    returns, labels = regimes.log_returns(close), regimes.QuantileDetector().detect(close).labels
    y = next_direction(returns)
    result = forecast_direction(direction_features(returns, regime=labels), y)
    scores = score_forecasts(result.probabilities["2002":], y, base_rate=result.base_rate)
    assert -0.002 < scores["brier_skill"] < 0.01


def test_equals_an_average_of_the_estimators_without_the_warm_up(reverting, regime):
    X, y = direction_features(reverting, regime=regime), next_direction(reverting)
    result, (X, y) = forecast_direction(X, y), (X[30:], y[30:])
    models = {"base rate": walk_forward(DirichletNB(class_alpha=1), X.assign(a=0)[["a"]], y, 1)}
    for half_life in (252, 1008, None):
        model = DirichletNB(class_alpha=1, half_life=half_life)
        for table in (X[["lag_1"]], X):
            models[half_life, table.shape] = walk_forward(model, table, y, 1)
    average = average_forecasts(models, y)
    assert result.probabilities.index.equals(reverting.index[534:])
    assert np.allclose(result.probabilities, average.probabilities["up"][503:])
    assert np.allclose(result.weights, average.weights[503:])
    assert np.allclose(result.scores, score_forecasts(average.probabilities[503:], y).scores)


def test_it_lets_go_of_a_pattern_that_died_and_the_latest_years_show_it():
    rng = np.random.default_rng(0)
    flips = rng.random(6000) < np.where(np.arange(6000) < 3000, 0.3, 0.5)
    result = forecast(pd.Series(np.where(np.cumsum(flips) % 2, 0.01, -0.01)))
    assert result.scores["brier_skill_low"] > 0.03
    assert result.title.endswith("rows, but not in the latest 5 years")
    assert len(result.recent.outcomes) == 1260
    assert result.estimate("accuracy") == result.record.estimate("accuracy")
    assert result.estimate("brier_skill", recent=True) == result.recent.estimate("brier_skill")
    assert abs(result.summary().loc["recent_skill", "estimate"]) < 0.005


def test_with_no_features_the_interval_is_the_base_rates(noise):
    y = next_direction(noise)
    result = forecast_direction(direction_features(noise, 0), y, level=0.9)
    exact = stats.beta((y == "up").sum() + 1, (y == "down").sum() + 1).interval(0.9)
    assert (result.p_up_low, result.p_up_high) == pytest.approx(exact, abs=0.002)


@pytest.mark.parametrize("horizon", [1, 5])
def test_cutting_off_the_future_changes_nothing(noise, horizon):
    whole, early = forecast(noise, horizon), forecast(noise[:700], horizon)
    assert early.p_up == whole.probabilities[noise.index[699]]
    assert early.probabilities.equals(whole.probabilities[: noise.index[699]])
    assert early.base_rate.equals(whole.base_rate[: noise.index[699]])


def test_a_planted_pattern_is_found(reverting):
    result = forecast(reverting)
    assert result.scores["brier_skill_low"] > 0
    assert (result.p_up_high < 0.5) if reverting.iloc[-1] >= 0 else (result.p_up_low > 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [1, 10])
def test_noise_rarely_beats_the_base_rate(horizon):
    rng = np.random.default_rng(0)
    markets = (pd.Series(rng.standard_t(4, 1500) + 0.05) for _ in range(100))
    assert np.mean([forecast(r, horizon).scores["p_value"] < 0.05 for r in markets]) <= 0.05


@pytest.mark.parametrize("n_days", [0, 1, 5, 20, 200, 508, 509, 515])
@pytest.mark.filterwarnings("error")
def test_a_short_history_has_odds_before_it_has_a_record(noise, n_days):
    result = forecast(noise[:n_days])
    assert np.isnan(result.p_up) == (n_days <= 20)
    assert len(result.probabilities) == max(n_days - 508, 0)
    assert np.isnan(result.scores[["accuracy_low", "brier_skill_high", "p_value"]]).all()
    assert "Right by always saying up" in repr(result)


def test_the_title_names_the_bars_and_judges_the_record(noise, reverting):
    months = pd.date_range("1950", periods=900, freq="ME")
    title = forecast(noise.set_axis(months), horizon=3).title
    assert title.endswith(
        "3 months ahead, from a model that does not beat the base rate over 389 months"
    )
    title = forecast(noise.set_axis(months)[:240]).title
    assert title.endswith("1 month ahead, with too short a record to judge it")
    assert forecast(reverting).title.endswith("that beats the base rate over 391 days")


def test_a_continuous_column_is_cut_into_fifths_of_its_own_past(noise):
    X, y = noise.abs().to_frame("size"), next_direction(noise)
    values = X["size"].to_numpy()
    fifths = [int(5 * ((values[:row] < x).sum() + 0.5) / (row + 1)) for row, x in enumerate(values)]
    by_hand = forecast_direction(X.assign(size=pd.Categorical(fifths, range(5))), y)
    assert forecast_direction(X, y).probabilities.equals(by_hand.probabilities)


def test_the_logistic_model_is_the_estimator_walked_forward(reverting):
    X, y = reverting.to_frame("last"), next_direction(reverting)
    result = forecast_direction(X, y, model="logistic")
    expected = walk_forward(BayesianLogistic(), X, y, refit_every=21)["up"]
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-5)
    assert result.effects["last"] * (X["last"].iloc[-1] - X["last"].mean()) < 0


def test_other_spellings_of_up_and_down(noise):
    X, y = direction_features(noise), next_direction(noise)
    for up, down in [(1, 0), (True, False), (1.0, -1.0)]:
        spelt = y.astype(object).map({"up": up, "down": down})
        assert forecast_direction(X, spelt).p_up == forecast_direction(X, y).p_up
    with pytest.raises(ValueError, match="walk_forward"):
        forecast_direction(X, y.cat.rename_categories(["bear", "bull"]))


@pytest.mark.slow
def test_the_reports_models_need_no_heavy_import():
    script = """
import sys, numpy, pandas, classifiers
returns = pandas.Series(numpy.random.default_rng(0).normal(size=700))
X, y = classifiers.direction_features(returns), classifiers.next_direction(returns)
repr(classifiers.forecast_direction(X, y))
names = ["base rate", "Markov chain", "naive Bayes", "logistic regression"]
repr(classifiers.compare_models(X, y, models=names))
print([name for name in ("sklearn", "scipy.stats", "matplotlib") if name in sys.modules])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"
