import numpy as np
import pandas as pd
import pytest

from regimes import HMMDetector, JumpDetector, regime_timing

SHORT = {"lookback": 500, "validation": 250, "penalties": (5, 50)}


@pytest.fixture(scope="module")
def close():
    """Calm rises and turbulent falls in turn, so that timing must pay."""
    turbulent = np.resize(np.repeat([False, True], [200, 100]), 2400)
    mean, spread = np.where(turbulent, -0.005, 0.001), np.where(turbulent, 0.025, 0.006)
    returns = np.random.default_rng(0).normal(mean, spread)
    return pd.Series(100 * np.exp(returns.cumsum()), pd.bdate_range("2000-01-03", periods=2400))


@pytest.fixture(scope="module")
def timing(close):
    return regime_timing(close, **SHORT)


def net_returns(close, detector):
    held = (detector.detect(close).labels == "low").astype(float).shift(1)
    return held.shift() * close.pct_change() - 0.001 * held.diff().abs().shift()


@pytest.mark.slow
def test_a_planted_gain_is_found(timing):
    assert timing.conclusion == "Timing by hmm and jump beat buy and hold"
    assert timing.plot().get_title("left") == timing.conclusion
    assert (timing.table["sharpe_low"] < timing.table["sharpe"]).all()


def test_the_books_are_the_backtest_and_get_a_verdict(timing):
    for name, portfolio in timing.books.items():
        assert np.allclose(portfolio.returns, timing.backtest.returns[name], 0, 1e-14)
    assert timing.books["buy and hold"].edge_test().verdict() == "none"
    assert timing.books["hmm"].edge_test().passes_by == "timing"


def test_a_random_walk_shows_no_gain(close):
    walk = pd.Series(np.exp(np.random.default_rng(1).normal(0, 0.01, 2400).cumsum()), close.index)
    assert (regime_timing(walk, **SHORT).table["sharpe_gain_low"] <= 0).all()


def test_returns_are_the_calm_states_a_day_late_after_costs(close, timing):
    detector = HMMDetector(min_history=500, lookback=500, refit_every=126)
    found = timing.backtest.returns["hmm"].iloc[2:]
    assert np.allclose(found, net_returns(close, detector).loc[found.index])


def test_the_penalty_is_the_best_of_the_validation_days(close, timing):
    options = {"features": "downside", "n_init": 10, "min_history": 500, "lookback": 500}
    detectors = {p: JumpDetector(2, p, refit_every=126, **options) for p in SHORT["penalties"]}
    past = pd.DataFrame({p: net_returns(close, each) for p, each in detectors.items()}).rolling(250)
    monthly = timing.penalties.iloc[21::21]
    assert monthly.nunique() == 2
    assert monthly.tolist() == (past.mean() / past.std()).loc[monthly.index].idxmax(axis=1).tolist()


@pytest.mark.slow
def test_cutting_off_the_future_changes_no_position(close, timing):
    for end in close.index[[1402, 1913]]:
        cut = regime_timing(close, end=end, **SHORT).backtest.positions
        assert cut.equals(timing.backtest.positions.loc[:end])


def test_too_little_history(close):
    with pytest.raises(ValueError, match="needs 5,036 days"):
        regime_timing(close)
    with pytest.raises(ValueError, match="needs 5,036 weeks"):
        regime_timing(close[::5])


def test_dates_are_taken_as_a_study_takes_them(close):
    timing = regime_timing(close, 2004, "2005-06", lookback=500, validation=250, penalties=50)
    assert timing.title.endswith("2004-01-01 to 2005-06-30")
    with pytest.raises(ValueError, match="must be a date"):
        regime_timing(close, "last year")
