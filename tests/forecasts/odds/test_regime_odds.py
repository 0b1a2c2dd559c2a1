"""The regime odds: causal, calibrated, better than their rivals, and without skill on noise."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import classifiers
import regimes
from regimes import QuantileDetector, TrendDetector, forecast_regime


@pytest.fixture(scope="module")
def prices():
    return regimes.synthetic_prices(2500, random_state=3)


@pytest.fixture(scope="module")
def odds(prices):
    return forecast_regime(prices)


def in_drawdown(prices):
    return prices["close"] < 0.95 * prices["close"].rolling(100, min_periods=1).max()


def with_a_late_regime(prices):
    labels = in_drawdown(prices).map({False: "high", True: "low"})
    return labels.where(np.arange(len(prices)) < 2000, "a crisis")


OUTSIDE = 20 * np.exp(regimes.log_returns(regimes.synthetic_prices(2501)).rolling(60).sum())
DETECTORS = {
    "quantile": "quantile",
    "three": QuantileDetector(10, (0.3, 0.8), hysteresis=0.05, lookback=500),
    "ewma": QuantileDetector(estimator="ewma"),
    "range": QuantileDetector(estimator="parkinson"),
    "outside": QuantileDetector(series=OUTSIDE),
    "trend": "trend",
    "weekly": TrendDetector(by="week"),
    "move": TrendDetector(21, move=0.03),
    "hmm": "hmm",
    "jump": "jump",
    "own": in_drawdown,
    "late": with_a_late_regime,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.filterwarnings("error")
def test_cutting_off_the_future_changes_nothing(prices, name):
    whole, early = (forecast_regime(prices[:end], 5, DETECTORS[name]) for end in (None, 1403))
    assert early.probabilities.iloc[-300:].notna().all(axis=None)
    for table in ("probabilities", "low", "high", "chain", "base_rate"):
        cut = getattr(early, table)
        assert np.allclose(cut, getattr(whole, table).reindex_like(cut), 0, 1e-12, equal_nan=True)
    assert early.switch.value == pytest.approx(whole.switches["probability"].iloc[1402], abs=1e-12)
    assert np.allclose(whole.probabilities.dropna().sum(axis=1), 1)
    inside = (whole.low <= whole.probabilities) & (whole.probabilities <= whole.high)
    assert inside.iloc[1000:].all(axis=None)


@pytest.mark.parametrize("name", ["quantile", "three", "ewma", "range", "trend", "weekly", "move"])
def test_it_beats_the_chain_where_part_of_the_future_is_known(prices, name):
    assert forecast_regime(prices, 5, DETECTORS[name]).skill.low > 0


def test_the_rivals_are_the_chain_and_the_shares_of_the_labels_so_far(odds):
    labels = odds.detection.labels.iloc[:1500]
    matrix = np.linalg.matrix_power(regimes.MarkovChain.fit(labels).matrix.to_numpy(), 5)
    assert np.allclose(odds.chain.iloc[1499], matrix[labels.cat.codes.iloc[-1]])
    assert np.allclose(odds.base_rate.iloc[1499], labels.value_counts(normalize=True, sort=False))


def test_the_record_is_that_of_score_forecasts(odds):
    y = classifiers.next_regime(odds.detection.labels, 5)
    assert odds.outcomes.equals(y)
    for name, rival in (("chain", odds.chain), ("base_rate", odds.base_rate)):
        scores = classifiers.score_forecasts(odds.probabilities, y, base_rate=rival)
        assert odds.scores[f"skill_over_{name}_low"] == pytest.approx(scores["brier_skill_low"])
    day = odds.probabilities.index[2000]
    assert odds.since(day).scores["days"] == 495
    assert odds.since(day.year).scores.equals(odds.since(f"{day.year}-01-01").scores)


def test_a_window_that_holds_a_crash_cannot_be_calm_next_week(prices):
    close = prices["close"].copy()
    close.iloc[-2:] *= 0.8
    result = forecast_regime(close)
    assert result.latest["high"].low > 0.99
    assert result.switch.high < 0.02
    assert result.drivers.index[0] == "distance to the threshold"
    assert result.drivers.iloc[0] < 0


@pytest.mark.parametrize("detector", ["quantile", "trend", "hmm"])
def test_the_drivers_sum_to_the_log_odds(prices, detector):
    result = forecast_regime(prices, 21, detector)
    latest, today = result.probabilities.iloc[-1], result.detection.labels.iloc[-1]
    log_odds = np.log(latest[result.rival] / latest[today])
    # Averaging over the posterior draws the log-odds in a little.
    assert result.drivers.sum() == pytest.approx(log_odds, rel=0.1, abs=0.02)


def test_a_switch_is_forecast_better_than_by_the_chain(odds):
    table = odds.switches.dropna()
    errors = table[["probability", "chain"]].sub(table["happened"], axis=0).pow(2).mean()
    assert errors["probability"] < 0.7 * errors["chain"]
    assert table["probability"].mean() == pytest.approx(table["happened"].mean(), abs=0.03)
    assert odds.switch.value == odds.switches["probability"].iloc[-1]
    labels = odds.detection.labels
    left = [(labels.iloc[day + 1 : day + 6] != labels.iloc[day]).any() for day in range(900, 1100)]
    assert odds.switches["happened"].iloc[900:1100].tolist() == left
    assert odds.switch.value >= 1 - odds.latest[labels.iloc[-1]].value


def test_in_one_day_a_switch_is_the_other_regime(prices):
    result = forecast_regime(prices, 1)
    assert result.switch == pytest.approx(result.latest[result.rival])


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [5, 21])
def test_labels_that_are_a_markov_chain_leave_no_skill(prices, horizon):
    rng, risk = np.random.default_rng(0), regimes.forecast_risk(prices)
    p_values = []
    for _ in range(40):
        labels = pd.Series(np.cumsum(rng.random(len(prices)) < 0.03) % 2, prices.index)
        p_values.append(forecast_regime(prices, horizon, labels, risk=risk).scores)
    assert (pd.DataFrame(p_values)["p_value_over_chain"] < 0.05).mean() <= 0.05


@pytest.mark.parametrize(("horizon", "least"), [(5, 0.47), (21, 0.22)])
def test_skill_and_calibration_on_the_three_indices(indices, horizon, least):
    skills, pooled = [], []
    for symbol in ("SPX", "NDX", "RUT"):
        prices = indices[symbol]["1999":"2026-02-20"]
        record = (result := forecast_regime(prices, horizon).since(prices.index[1000])).record
        skills.append(result.skill.value)
        pooled.append(record.probabilities.assign(happened=record.outcomes == "high"))
    pooled = pd.concat(pooled)
    bins = pooled.groupby(pd.cut(pooled["high"], np.linspace(0, 1, 6)), observed=False).mean()
    assert np.mean(skills) >= least
    assert (bins["high"] - bins["happened"]).abs().max() < 0.05


def test_a_risk_forecast_can_be_handed_over(prices, odds):
    handed = forecast_regime(prices, risk=regimes.forecast_risk(prices))
    assert handed.probabilities.equals(odds.probabilities)
    with pytest.raises(ValueError, match="same prices"):
        forecast_regime(prices, risk=regimes.forecast_risk(prices[:-1]))


def test_a_risk_forecast_made_with_hindsight_is_named(prices):
    def peeks(prices, horizon):
        return (regimes.log_returns(prices) ** 2).rolling(horizon).sum().shift(-horizon)

    risk = regimes.forecast_risk(prices, 5, forecasters={"peeks": peeks}, hindsight=True)
    odds = forecast_regime(prices, risk=risk)
    assert "hindsight" in odds.title
    for plot in (odds.plot, risk.plot, risk.plot_losses):
        assert "hindsight" in plot(Figure().subplots()).get_title("left")


def test_a_detector_that_peeks_is_refused_or_named(prices):
    def peeks(prices):
        return prices["close"].shift(-3) > prices["close"]

    with pytest.raises(ValueError, match="hindsight"):
        forecast_regime(prices, detector=peeks)
    assert "hindsight" in forecast_regime(prices, detector=peeks, hindsight=True).title


@pytest.mark.filterwarnings("error")
def test_a_last_day_without_a_regime_or_a_lone_regime(prices):
    labels = in_drawdown(prices).astype(object)
    labels.iloc[-1] = np.nan
    unknown = forecast_regime(prices, detector=labels)
    assert np.isnan(unknown.switch).all() and unknown.drivers.empty
    assert unknown.summary().iloc[:, :4].isna().all(axis=None)
    lone = forecast_regime(prices, detector=pd.Series("calm", prices.index))
    assert lone.latest == {"calm": (1, 1, 1)}
    assert lone.switch.value == 0
    assert "Too few" in repr(lone)


@pytest.mark.parametrize(
    ("days", "options", "message"),
    [
        (400, {}, "longer history"),
        (2500, {"horizon": 0}, "horizon"),
        (2500, {"level": 95}, "level"),
    ],
)
def test_bad_input_is_named(prices, days, options, message):
    with pytest.raises(ValueError, match=message):
        forecast_regime(prices[:days], **options)


def test_it_draws_prints_and_pickles(odds):
    for plot in (odds.plot, odds.plot_calibration, odds.plot_drivers):
        ax = Figure().subplots()
        assert plot(ax) is ax
        ax.figure.savefig(io.BytesIO(), format="svg")
    title = odds.plot(Figure().subplots(), of="low").get_title("left")
    assert title == "The chance of low in 5 days is under 1%" and odds.latest["low"].value < 0.005
    assert "Beats a Markov chain" in repr(pickle.loads(pickle.dumps(odds)))


@pytest.mark.slow
def test_a_study_shows_the_same_odds(prices, odds):
    study = regimes.study({"x": prices}, n_paths=100)
    today, table = study.today.iloc[0], study.tables["odds"].set_index(["horizon", "regime"])
    assert today[["p_switch", "p_switch_low", "p_switch_high"]].tolist() == list(odds.switch)
    assert today["p_week"] == odds.latest[today["week_regime"]].value
    assert today["p_month"] == table.loc[(21, today["month_regime"]), "probability"]
    assert today["p_week_skill"] == table.loc[(5, "low"), "skill_over_chain"] > 0.2


@pytest.mark.slow
def test_it_needs_no_heavy_import():
    script = """
import sys, regimes
repr(regimes.forecast_regime(regimes.synthetic_prices(800)))
print([name for name in ("sklearn", "scipy.stats", "scipy.optimize") if name in sys.modules])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"


def test_a_regime_that_has_not_come_yet_is_not_impossible(prices):
    calming = np.log(prices["close"]).diff().fillna(0) * np.linspace(1, 0.05, len(prices)) ** 4
    odds = forecast_regime(100 * np.exp(calming.cumsum()), 5, "jump")
    assert set(odds.detection.labels.dropna()) == {"low"}
    weeks = odds.detection.labels.count() / 5
    assert odds.latest["high"] == pytest.approx((0, 0, 3.8415 / (weeks + 3.8415)), rel=1e-4)
    assert odds.switch == pytest.approx(odds.latest["high"])
    assert odds.high["high"].iloc[-1] == odds.latest["high"].high


def test_months_as_periods_are_named_and_drawn(prices):
    close = prices["close"][:900].set_axis(pd.period_range("1950", periods=900, freq="M"))
    odds = forecast_regime(close, 3)
    assert "in 3 months" in odds.plot(Figure().subplots()).get_title("left")
    assert "counted in months" in odds.detection.title
    assert "horizons in months" in regimes.forecast_risk(close).title
    assert odds.since("2020").scores["days"] == 57


def test_many_regimes_keep_the_regression_small(prices):
    labels = pd.Series(np.arange(len(prices)) // 7 % 20, prices.index)
    result = forecast_regime(prices, 5, labels)
    assert len(result._model.walked.posterior.classes) == 8
    assert result.skill.low > 0


def test_a_price_that_stopped_moving_stays_calm(prices):
    close = prices["close"].where(np.arange(len(prices)) < 2000).ffill()
    assert forecast_regime(close).latest["low"].value > 0.98


def test_a_garch_signal_has_no_window_that_could_rule_out_a_fall(prices):
    odds, other = (
        forecast_regime(prices, 5, QuantileDetector(window, estimator="garch"))
        for window in (21, 63)
    )
    assert odds.probabilities.equals(other.probabilities)
    assert odds.probabilities["low"][odds.outcomes == "low"].min() > 0.001


def test_the_market_and_an_implied_volatility_reach_the_odds(prices):
    given = {"market": regimes.synthetic_prices(len(prices), random_state=9), "implied": OUTSIDE}
    found = forecast_regime(prices, **given).probabilities
    risk = regimes.forecast_risk(prices, **given)
    assert found.equals(forecast_regime(prices, risk=risk).probabilities)
    assert not found.equals(forecast_regime(prices).probabilities)
    with pytest.raises(ValueError, match="not here"):
        forecast_regime(prices, risk=risk, **given)


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [5, 21])
def test_the_odds_of_an_hmm_come_true_as_often_as_they_say(indices, horizon):
    tables = []
    for name in ("SPX", "NDX"):
        odds = forecast_regime(indices[name]["1999":], horizon, "hmm")
        said = odds.probabilities["high"].where(odds.outcomes.notna())
        tables.append(pd.DataFrame({"said": said, "came": odds.outcomes == "high"}).dropna())
    table = pd.concat(tables)
    bins = table.groupby(pd.cut(table["said"], [0, 0.2, 0.6, 0.8, 0.93, 1])).mean()
    assert (bins["said"] - bins["came"]).abs().max() < 0.06
