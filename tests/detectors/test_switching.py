import numpy as np
import pandas as pd
import pytest

import regimes


@pytest.mark.parametrize("detector", ["quantile", "trend", "hmm", lambda p: p["close"].diff(9) > 0])
def test_there_is_one_chance_of_a_switch(detector):
    prices = regimes.synthetic_prices(1200)
    found = regimes.as_detector(detector).detect(prices).switch_probability(5)
    assert found == regimes.forecast_regime(prices, 5, detector).switch
    assert found.low < found.value < found.high


def test_without_a_signal_it_is_about_the_share_of_the_regimes_days():
    close = regimes.synthetic_prices(4000)["close"]
    labels = pd.Series(np.cumsum(np.random.default_rng(0).random(4000) < 0.05) % 2, close.index)
    chance = regimes.CustomDetector(labels).detect(close).switch_probability(5)
    assert chance.low < 1 - 0.95**5 < chance.high


def test_far_from_the_threshold_a_switch_is_unlikely():
    found = regimes.QuantileDetector().detect(regimes.sample_prices()["S&P 500"])
    assert found.signal.iloc[-1] > 2 * found.thresholds["high"].iloc[-1]
    assert found.switch_probability(5)[2] < 0.05


def test_a_new_regime_has_no_record():
    found = regimes.QuantileDetector().detect(regimes.synthetic_prices(280))
    assert np.isnan(found.switch_probability(5)).all()
