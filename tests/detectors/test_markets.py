"""Regimes of several markets together."""

import pickle

import numpy as np
import pandas as pd
import pytest

import regimes
from benchmarks.questions import accuracy, hidden_stress
from regimes import HMMDetector, JumpDetector
from regimes.detectors import detector_name

both = pytest.mark.parametrize("kind", [HMMDetector, JumpDetector])


@both
def test_stress_in_other_markets_is_found_where_the_own_market_cannot(kind):
    worlds = [hidden_stress(seed) for seed in range(4)]
    joint = [accuracy(kind(markets=others).detect(own), truth) for own, others, truth in worlds]
    alone = [accuracy(kind().detect(own), truth) for own, _, truth in worlds]
    assert min(joint) > 0.85
    assert np.mean(alone) < 0.7


@both
def test_the_future_of_no_input_changes_an_earlier_label(kind):
    own, others, _ = hidden_stress(0, 1400)
    others["gold"] = others["gold"].iloc[100:].drop(own.index[700:702])
    spread = np.log(others["bonds"] / 100).rename("spread") + np.sin(np.arange(len(own)))
    whole = kind(markets=others, series=spread).detect(own)
    for day in own.index[[650, 700, 701, 856, 857, 876, 877, 1200]]:
        altered = {name: s.where(s.index <= day, s**1.1) for name, s in others.items()}
        cut = {name: s[:day] for name, s in others.items()}
        for markets, prices in ((altered, own), (cut, own[:day])):
            detector = kind(markets=markets, series=spread[: prices.index[-1]])
            assert detector.detect(prices).labels[:day].equals(whole.labels[:day])
        assert detector.last_label(prices).equals(whole.labels[day:day])


@both
def test_columns_of_the_bars_are_the_same_as_given_prices(kind):
    own, others, _ = hidden_stress(0, 1200)
    bars = pd.DataFrame({"close": own, **others})
    by_name = kind(markets=["bonds", "gold"]).detect(bars)
    assert by_name.labels.equals(kind(markets=others).detect(own).labels)
    assert by_name.title.startswith(f"Volatility regimes by {by_name.name}, with bonds, gold")


@both
def test_the_traded_market_among_the_others_counts_once(kind):
    own, others, _ = hidden_stress(0, 1200)
    found = kind(markets={"itself": (3 * own).round(4), **others}).detect(own)
    assert found.others == ["bonds", "gold"]
    assert found.labels.equals(kind(markets=others).detect(own).labels)


@both
def test_one_bad_tick_does_not_take_a_state(kind):
    own, others, stress = hidden_stress(0)
    others["gold"] = others["gold"].mask(own.index == own.index[400], 1.0)
    assert accuracy(kind(markets=others).detect(own), stress) > 0.85


def test_a_market_that_closes_later_is_read_a_day_late():
    own, others, _ = hidden_stress(0, 800)
    tokyo = regimes.closing_at(own, "15:30 Asia/Tokyo")
    york = regimes.closing_at(others["bonds"], "16:00 America/New_York")
    moves = HMMDetector(markets={"bonds": york}).detect(tokyo).moves
    expected = np.log(york).diff().shift().dropna()
    np.testing.assert_allclose(moves["bonds"], expected, atol=1e-12)


def test_the_weekends_of_a_coin_do_not_become_a_state():
    _, others, stress = hidden_stress(0, 2000)
    days = pd.date_range(*others["gold"].index[[0, -1]])
    coin = pd.Series(np.exp(np.random.default_rng(1).normal(0, 0.03, len(days)).cumsum()), days)
    coin = regimes.closing_at(coin, "23:59")
    labels = HMMDetector(markets=others).detect(coin).labels[others["gold"].index]
    assert (labels.array.codes == stress)[labels.notna()].mean() > 0.9


@both
def test_labels_wait_for_a_late_market_and_stop_with_a_stale_one(kind, caplog):
    own, others, _ = hidden_stress(0, 1500)
    labels = kind(markets={"gold": others["gold"].iloc[300:1400]}).detect(own).labels
    assert labels.iloc[:804].isna().all()
    assert labels.iloc[830:1400].notna().all()
    assert labels.iloc[1406:].isna().all()
    assert "up to date" in caplog.text


def test_the_states_are_described_by_the_bars_after_their_labels():
    own, others, _ = hidden_stress(0)
    found = HMMDetector(markets=others).detect(own)
    after = np.log(pd.DataFrame({"own": own, **others})).diff()[found.labels.shift() == "high"]
    row = found.states.loc["high", "gold"]
    assert row["volatility"] == pytest.approx(np.sqrt(252 * (after["gold"] ** 2).mean()))
    assert row["return"] == pytest.approx(252 * after["gold"].mean())
    assert row["correlation"] == pytest.approx(after["gold"].corr(after["own"]))
    steady = found.states.loc["high", "this market"]
    assert steady["volatility_low"] < 0.01 * 252**0.5 < steady["volatility_high"]
    pair = found.correlations.loc["high", "bonds", "gold"]
    assert pair["correlation"] == pytest.approx(after["gold"].corr(after["bonds"]))
    reach = 1.96 / len(after) ** 0.5
    assert pair["correlation_high"] - pair["correlation"] == pytest.approx(reach, rel=0.3)


def test_one_market_is_described_too():
    found = regimes.QuantileDetector().detect(hidden_stress(0)[1]["gold"])
    expected = found.summary()["next_day_volatility"]
    np.testing.assert_allclose(found.states["volatility"], expected)


def test_the_jump_detector_says_which_markets_mattered():
    own, others, _ = hidden_stress(0)
    found = JumpDetector(markets=others).detect(own)
    assert found.market_weights["this market"] < 0.02
    np.testing.assert_allclose(found.feature_weights.sum(axis=1), 1)
    few = JumpDetector(markets=others, max_features=2).detect(own).feature_weights.iloc[-1]
    assert 1 / (few**2).sum() == pytest.approx(2)
    assert JumpDetector().detect(own).feature_weights is None


def test_a_series_that_is_no_price_counts_by_its_level():
    own, _, stress = hidden_stress(0)
    spread = pd.Series(stress + np.random.default_rng(0).normal(-0.5, 0.1, len(own)), own.index)
    found = JumpDetector(series={"spread": spread}).detect(own)
    assert accuracy(found, stress) > 0.85
    assert found.states.xs("spread", level="market")["level"].abs().min() > 0.3


@both
def test_a_detector_is_known_by_its_markets(kind):
    _, others, _ = hidden_stress(0, 600)
    detector = kind(markets=others)
    assert pickle.loads(pickle.dumps(detector)) == detector
    assert detector != kind(markets=others | {"gold": others["gold"].iloc[:-1]})
    assert detector != kind(markets=others | {"gold": regimes.closing_at(others["gold"], "06:00")})
    assert detector_name(detector) == f"{kind.__name__}(markets=[bonds, gold])"
    assert "markets" not in repr(kind())  # as older checkpoints have it


@pytest.mark.parametrize(
    ("markets", "message"),
    [
        (lambda s: [s], "must name each one"),
        (lambda s: ["vix"], "Unknown column 'vix'"),
        (lambda s: {"gold": s - 100}, "gold, in markets"),
        (lambda s: {"gold": s.iloc[-100:]}, "all of its markets"),
        (lambda s: {"gold": s.shift(9000, "D")}, "no value on any date"),
        (lambda s: {"gold": s * 0 + 1}, "seldom all move"),
        (lambda s: dict.fromkeys(range(30), s), "at most 29"),
    ],
)
def test_bad_markets(markets, message):
    own, others, _ = hidden_stress(0, 800)
    with pytest.raises(ValueError, match=message):
        HMMDetector(markets=markets(others["gold"])).detect(own)


def test_a_rate_that_stands_still_does_not_freeze_the_labels():
    rng = np.random.default_rng(0)
    stress = np.arange(3000) // 150 % 2
    dates = pd.bdate_range("2005-01-03", periods=len(stress))
    close = pd.Series(np.exp(rng.normal(0, 0.01 + 0.02 * stress).cumsum()), dates)
    changes = rng.normal(0, 0.02, len(stress)) * (np.arange(len(stress)) < 1600)
    found = regimes.HMMDetector(series={"rate": pd.Series(changes.cumsum(), dates)}).detect(close)
    assert (found.labels.array.codes == stress)[1600:].mean() > 0.95


def test_a_day_on_which_a_market_is_shut_is_judged_by_the_others():
    from scipy.stats import multivariate_normal

    rng = np.random.default_rng(1)
    sizes = 0.01 + 0.01 * (np.arange(700) // 100 % 2)[:, None]
    moves = sizes * (rng.normal(size=(700, 3)) + rng.normal(size=(700, 1)))
    moves[505:][rng.random((195, 3)) < 0.3] = 0
    dates = pd.bdate_range("2005-01-03", periods=len(moves))
    closes = pd.DataFrame(np.exp(moves.cumsum(axis=0)), dates, ["own", "a", "b"])
    found = regimes.HMMDetector(markets=closes[["a", "b"]]).detect(closes["own"])
    model = regimes.GaussianHMM().fit(moves[1:505])
    belief = model.predict_proba(moves[1:505]).to_numpy()[-1]
    for day, own in zip(dates[505:], moves[505:], strict=True):
        if (is_open := own != 0).any():
            densities = [
                multivariate_normal.pdf(own[is_open], mean[is_open], spread[is_open][:, is_open])
                for mean, spread in zip(model.means_, model.covariances_, strict=True)
            ]
            belief = belief @ model.transition_matrix_ * densities
            belief /= belief.sum()
        np.testing.assert_allclose(found.probabilities.loc[day], belief, atol=1e-6)
