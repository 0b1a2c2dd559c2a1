"""One bad tick, one crash or a wild youth does not set today's forecast."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regimes
from _regimes_base.outliers import tame
from regimes import forecast_risk

LEVELS = ["volatility", "value_at_risk", "expected_shortfall"]


@pytest.mark.parametrize("day", [3, 40, 251, 700])
@pytest.mark.parametrize("factor", [0.01, 0.5, 100])
@pytest.mark.parametrize("lasts", ["tick", "for good"])
def test_a_wild_move_years_ago_hardly_changes_today(prices, risk, day, factor, lasts):
    changed = prices.copy()
    rows = changed.index[day : day + 1 if lasts == "tick" else None]
    changed.loc[rows, ["open", "high", "low", "close"]] *= factor
    ratios = forecast_risk(changed).summary()[LEVELS] / risk.summary()[LEVELS]
    assert ratios["volatility"].between(0.9, 1.1).all()
    assert ratios.stack().between(0.85, 1.25).all()  # a real crash does say something of the tail


def test_a_bad_tick_is_no_part_of_the_record(prices, risk):
    close = prices["close"].copy()
    close.iloc[900] *= 100
    found, clean = forecast_risk(close), forecast_risk(prices["close"])
    assert found.score(5, "mix")["qlike"] < 1.1 * clean.score(5, "mix")["qlike"]
    assert found.breaches(1).loc["all days", "shortfall_ratio"] < 1.2
    assert found.volatility[5].iloc[901:].max() < 10 * clean.volatility[5].iloc[900]


def test_a_crash_raises_that_evenings_forecast(prices):
    close = prices["close"].copy()
    close.iloc[-1] *= 0.5
    week = forecast_risk(close, 5).volatility[5]
    assert week.iloc[-1] > 3 * week.iloc[-2]


def test_a_bad_print_of_the_vix_is_not_used(prices):
    vix = (regimes.realized_volatility(prices) * 100).dropna()
    wrong = vix.copy()
    wrong.iloc[[600, -1]] *= 100
    found = forecast_risk(prices, 5, wrong).variance[5]
    assert found.iloc[-1] == forecast_risk(prices, 5).variance[5].iloc[-1]
    assert found.iloc[-2] == pytest.approx(forecast_risk(prices, 5, vix).variance[5].iloc[-2], 0.02)


def test_the_garch_estimator_forgets_a_bad_tick(prices):
    close = prices["close"].copy()
    close.iloc[300] *= 100
    found, clean = (regimes.realized_volatility(p, estimator="garch") for p in (close, prices))
    assert found[-250:].mean() == pytest.approx(clean[-250:].mean(), rel=0.1)


def test_a_price_that_has_settled_to_a_peg_is_not_expected_to_run_wild_again():
    noise = np.random.default_rng(0).normal(0, np.repeat([0.01, 0.0001], [500, 1000]))
    close = pd.Series(np.exp(noise), pd.date_range("2018", periods=1500))
    lately = np.sqrt(365 * (np.diff(noise[-250:]) ** 2).mean())
    assert forecast_risk(close).volatility.iloc[-1].between(lately / 2, 3 * lately).all()


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.8]), st.sampled_from([0.01, 1, 100]))
def test_a_forecast_lies_inside_its_own_interval(seed, stale, change):
    rng = np.random.default_rng(seed)
    returns = 0.001 * rng.standard_t(3, 600) * (rng.random(600) >= stale)
    returns[rng.integers(600) :] *= change
    risk = forecast_risk(pd.Series(100 * np.exp(returns.cumsum())))
    for horizon in (5, 21):
        band = risk.volatility_interval(horizon).dropna(subset="volatility")
        assert ((band["low"] < band["volatility"]) & (band["volatility"] < band["high"])).all()
    assert risk.volatility_interval(1)[["low", "high"]].isna().all(axis=None)


@given(st.integers(0, 1000), st.integers(15, 300))
def test_taming_reads_no_later_return_and_leaves_usual_ones_alone(seed, days):
    returns = np.random.default_rng(seed).normal(0, 0.01, 300)
    assert np.array_equal(tame(returns).returns, returns)
    returns[[days - 1, 200, 201]] = 3, -2, 2
    assert np.array_equal(tame(returns[:days]).returns, tame(returns).returns[:days])
    assert np.abs(tame(returns).returns[days - 1]) < 1


@pytest.mark.parametrize("name", ["N225", "BTCUSD", "EURUSD", "JPYUSD", "JPYNZD", "USDTUSD"])
def test_the_world_with_its_faults_left_in(reference_dir, name):
    bars = pd.read_csv(reference_dir / f"data/world/{name}.csv", index_col=0, parse_dates=True)
    risk = forecast_risk(bars)
    month = risk.forecasts(21)[-750:].dropna()
    # The peg grew ten times calmer in these years, and every forecast lags behind that.
    assert (
        (0.25 if name == "USDTUSD" else 0.7) < np.sqrt(month["outcome"] / month["mix"]).mean() < 1.2
    )
    assert 0.003 < risk.breach_rate(1, 0.01).value < 0.015
    if name == "JPYNZD":
        assert risk.volatility.iloc[-1].tolist() == pytest.approx([0.19] * 3, abs=0.03)
