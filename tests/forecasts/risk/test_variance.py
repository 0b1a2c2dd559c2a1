import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regimes
from _regimes_base.causality import LookAheadError
from regimes import GARCHForecaster, HARForecaster, forecast_risk


def everything(risk):
    parts = [risk.variance]
    for horizon in risk.horizons:
        parts += [risk.forecasts(horizon).drop(columns="outcome"), risk.weights(horizon)]
        parts += [risk.volatility_interval(horizon)]
        for tail in (0.001, 0.05, 0.25):
            parts += [risk.value_at_risk(horizon, tail), risk.expected_shortfall(horizon, tail)]
    return pd.concat(parts, axis=1)


def qlike(risk, horizon, model="mix"):
    return risk.score(horizon, model)["qlike"]


@pytest.mark.slow
def test_a_day_has_the_same_bits_as_the_last_row_or_an_earlier_one(prices):
    rng, bars = np.random.default_rng(0), prices.copy()
    bars.loc[bars.index[:400], ["high", "low"]] = np.nan
    bars.loc[bars.index[900:1000], "high"] = bars["low"]
    squares = regimes.log_returns(prices) ** 2
    implied = np.sqrt(squares.ewm(span=10).mean())[100:1200] * rng.lognormal(0, 0.1, 1100)
    realized = squares[:1100] * rng.lognormal(0, 0.5, 1100)
    whole = everything(forecast_risk(bars, implied=implied, realized=realized))
    assert whole["mix"].iloc[252:].notna().all(axis=None)
    for days in (253, 254, 267, 268, 316, 401, 504, 505, 506, 905, 1009, 1203, 1599):
        last = bars.index[days - 1]
        cut = forecast_risk(bars[:days], implied=implied[:last], realized=realized[:last])
        pd.testing.assert_frame_equal(everything(cut), whole[:days], check_exact=True)


def test_todays_figures_are_the_last_row(risk):
    latest = risk.latest(5, 0.025)
    assert list(latest["volatility"]) == risk.volatility_interval(5).iloc[-1].tolist()
    for name in ("value_at_risk", "expected_shortfall"):
        assert latest[name].value == getattr(risk, name)(5, 0.025).iloc[-1]
        assert latest[name].low < latest[name].value < latest[name].high


def test_outcomes_and_rivals_are_what_they_say(prices, risk):
    squares = np.log(prices["close"]).diff() ** 2
    expected = {
        "outcome": squares.rolling(5).sum().shift(-5),
        "last 21": 5 * squares.rolling(21).mean(),
        "ewma": 5 * squares.ewm(alpha=0.06).mean(),
    }
    table = risk.forecasts(5)
    pd.testing.assert_frame_equal(table[list(expected)][1:], pd.DataFrame(expected)[1:], atol=0)
    assert np.allclose(
        (risk.weights(5) * table[["har", "garch"]]).sum(axis=1, min_count=1),
        table["mix"],
        atol=0,
        equal_nan=True,
    )
    assert table["har"].equals(HARForecaster()(prices, 5))
    assert np.allclose(risk.volatility[5][252:] ** 2 * 5 / 252, risk.variance[5][252:], atol=0)


def test_it_finds_the_true_variance_and_beats_its_rivals(known):
    close, volatility = known
    risk = forecast_risk(close)
    assert np.log(risk.variance[1] / volatility**2)[2000:].abs().mean() < 0.08
    rivals = risk.scores.query("role == 'rival'")
    assert (rivals["mix_ratio"] < 1).all()
    assert (rivals["t"] > 2).all()


def test_real_ranges_help(indices):
    bars = indices["SPX"].loc["1999":]
    assert qlike(forecast_risk(bars, 5), 5) < 0.97 * qlike(forecast_risk(bars["close"], 5), 5)


def test_ranges_measure_a_day_better_than_its_return():
    rng = np.random.default_rng(0)
    volatility = 0.01 * np.exp(pd.Series(rng.normal(0, 2, 3000)).ewm(alpha=0.1).mean().clip(-1, 1))
    steps = rng.normal(size=(3000, 25)) * volatility.to_numpy()[:, None] / 5
    paths = 100 * np.exp(steps.cumsum().reshape(steps.shape))
    bars = pd.DataFrame(
        {"high": paths.max(axis=1), "low": paths.min(axis=1), "close": paths[:, -1]}
    )
    assert qlike(forecast_risk(bars, 5), 5) < 0.97 * qlike(forecast_risk(bars["close"], 5), 5)


@pytest.mark.parametrize("fault", ["flat", "missing", "zero", "unadjusted", "bad tick"])
def test_false_bars_fall_back_to_closes(prices, fault):
    close = prices["close"]
    high, low = {
        "flat": (close, close),
        "missing": (np.nan, np.nan),
        "zero": (prices["high"], 0.0),
        "unadjusted": (2 * prices["high"], 2 * prices["low"]),
        "bad tick": (prices["high"], prices["low"] / 100),
    }[fault]
    found = forecast_risk(prices.assign(high=high, low=low), 5).variance
    assert found.equals(forecast_risk(prices[["close", "volume"]], 5).variance)


@pytest.fixture(scope="module")
def hidden():
    """A market whose volatility moves by itself, so that returns show it only dimly."""
    rng, dates = np.random.default_rng(0), pd.bdate_range("2000", periods=3000)
    logs = pd.Series(rng.normal(0, 2, 3000), dates).ewm(alpha=0.1).mean()
    volatility = 0.01 * np.exp(logs - logs.mean()).clip(0.2, 5)
    return np.exp((volatility * rng.normal(size=3000)).cumsum()), volatility


def test_implied_and_realized_help_in_any_unit(hidden):
    close, volatility = hidden
    alone = qlike(forecast_risk(close, 5), 5)
    for name, series in ("implied", volatility.shift(-1)), ("realized", volatility**2):
        helped = forecast_risk(close, 5, **{name: series})
        assert qlike(helped, 5) < 0.95 * alone
        scaled = forecast_risk(close, 5, **{name: 100 * series})
        pd.testing.assert_frame_equal(scaled.variance, helped.variance, atol=0)


def test_an_implied_volatility_that_stops_is_left_out(hidden):
    close, volatility = hidden
    weights = forecast_risk(close, 5, implied=volatility[:2000]).weights(5)
    assert weights["implied"].iloc[1999] > 0.5
    assert (weights["implied"].iloc[2010:] == 0).all()


def test_a_quiet_weekend_is_foreseen():
    dates = pd.date_range("2018", periods=1500)
    returns = np.random.default_rng(0).normal(0, np.where(dates.day_of_week >= 5, 0.01, 0.03))
    tomorrow = forecast_risk(pd.Series(np.exp(returns.cumsum()), dates), 1).variance[1][-350:]
    by_day = tomorrow.groupby(tomorrow.index.day_of_week).mean()
    assert by_day[[4, 5]].max() < 0.5 * by_day[[6, 0, 1, 2, 3]].min()


@pytest.mark.parametrize(("freq", "bars"), [("B", 756), ("D", 1095), ("W", 156), ("ME", 120)])
def test_short_histories_of_any_spacing(freq, bars):
    dates, periods = (
        pd.date_range("2010", periods=bars, freq=freq),
        {"B": 252, "D": 365, "W": 52, "ME": 12}[freq],
    )
    returns = np.random.default_rng(0).normal(0, 0.2 / np.sqrt(periods), bars)
    risk = forecast_risk(pd.Series(100 * np.exp(returns.cumsum()), dates))
    today = risk.summary()
    assert today["volatility"].between(0.14, 0.27).all()
    assert (today["value_at_risk"] < today["expected_shortfall"]).all()
    assert risk.breaches(21).loc["all days", "days"] == risk.scores.loc[(21, "mix"), "days"] > 0


@given(st.integers(0, 1000), st.sampled_from([0.0, 0.5, 0.9]), st.sampled_from([1, 50]))
def test_stale_and_wild_prices_give_finite_risk(seed, stale, jump):
    rng = np.random.default_rng(seed)
    returns = 0.01 * rng.standard_t(3, 700) * (rng.random(700) >= stale)
    returns[rng.integers(700)] = -0.01 * jump
    risk = forecast_risk(pd.Series(100 * np.exp(returns.cumsum())), 5)
    assert (risk.variance[5][400:] > 0).all()
    assert risk.value_at_risk(5)[400:].between(0, 1).all()
    assert np.allclose(risk.weights(5)[400:].sum(axis=1), 1)


@pytest.mark.parametrize(("unchanged", "most"), [(0.0, 1.4), (0.3, 2.0)])
def test_garch_stays_level_where_volatility_does_not_cluster(unchanged, most):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        returns = rng.normal(0, 0.01, 500) * (rng.random(500) >= unchanged)
        forecast = GARCHForecaster()(pd.Series(100 * np.exp(returns.cumsum())), 21)
        assert 1 / most < np.sqrt(forecast.median() / 21) / returns.std() < most


def test_the_size_of_the_returns_does_not_matter(prices):
    close = prices["close"] / prices["close"].iloc[0]
    found = forecast_risk(close**0.01 * 100).variance * 1e4
    pd.testing.assert_frame_equal(found, forecast_risk(close).variance, rtol=1e-6, atol=0)


def test_a_good_forecaster_earns_a_place_and_a_bad_one_does_not(hidden):
    close, volatility = hidden
    prices = pd.DataFrame({"close": close, "coming": volatility.shift(-1) / close})

    def informed(prices, horizon):
        return horizon * (prices["coming"] * prices["close"]) ** 2

    def in_percent(prices, horizon):
        return horizon * (100 * np.log(prices["close"]).diff()).rolling(50).var()

    risk = forecast_risk(prices, 1, forecasters={"informed": informed, "percent": in_percent})
    weights = risk.weights(1)
    assert risk.causality == "checked"
    assert weights["informed"].iloc[-2] > 0.5
    assert weights["percent"].max() == 0
    assert qlike(risk, 1) < qlike(forecast_risk(close, 1), 1)


def test_a_forecaster_that_looks_ahead_is_refused_at_any_horizon(prices):
    def peeking(prices, horizon):
        return (np.log(prices["close"]).diff() ** 2).rolling(21).mean().shift(1 - horizon)

    with pytest.raises(LookAheadError, match="'mine' looks ahead"):
        forecast_risk(prices, forecasters={"mine": peeking})
    with pytest.raises(LookAheadError):
        forecast_risk(prices, 1, forecasters={"mine": peeking}).value_at_risk(10)
    assert "hindsight" in repr(forecast_risk(prices, forecasters={"mine": peeking}, hindsight=True))


@pytest.mark.slow
def test_switching_garch_can_be_offered(prices):
    offered = {"switching": GARCHForecaster(2)}
    whole, cut = (forecast_risk(prices[:n], 5, forecasters=offered) for n in (800, 600))
    assert whole.scores.loc[(5, "switching"), "mix_ratio"] == pytest.approx(1, abs=0.3)
    assert cut.forecasts(5)["switching"].equals(whole.forecasts(5)["switching"][:600])


def test_it_can_be_pickled_and_drawn(risk):
    risk.summary()
    copy = pickle.loads(pickle.dumps(risk))
    assert copy.value_at_risk(10).equals(risk.value_at_risk(10))
    assert "21 days" in copy.plot().get_title("left")
    losses, record = copy.plot_losses(), risk.breaches().loc["all days"]
    assert len(losses.lines[-1].get_xdata()) == record["breaches"]
    assert f"{record['rate']:.1%}" in losses.get_title("left")
    losses.figure.canvas.draw()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p: forecast_risk(p[:15]), "at least 16 closes"),
        (lambda p: forecast_risk(p["close"] * 0 + 5), "at least 16 closes"),
        (lambda p: forecast_risk(p, ()), "at least one horizon"),
        (lambda p: forecast_risk(p, (1, 0)), "horizon must be"),
        (lambda p: forecast_risk(p).value_at_risk(1, 0.99), "give 0.01"),
        (lambda p: forecast_risk(p).value_at_risk(1, 5), "tail must be"),
        (lambda p: forecast_risk(p).score(1, "garhc"), "Did you mean 'garch'"),
        (lambda p: forecast_risk(p, implied=-p["close"]), "must be positive"),
        (lambda p: forecast_risk(p[:300], implied=p["close"][400:]), "Check their dates"),
        (lambda p: forecast_risk(p, implied=[p["close"]] * 5), "at most 4"),
        (lambda p: forecast_risk(p, market=p[:10]), "market needs"),
        (
            lambda p: forecast_risk(p.set_axis(pd.date_range("2020", periods=len(p), freq="h"))),
            "daily",
        ),
        (lambda p: forecast_risk(p, realized=p), "Pick a column"),
        (lambda p: forecast_risk(p.resample("W").last(), realized=p["volume"]), "more frequent"),
        (lambda p: forecast_risk(p, forecasters={"har": len}), "is taken"),
        (lambda p: forecast_risk(p, forecasters={"x": lambda p, h: -p["close"]}), "be variances"),
    ],
)
def test_bad_input(prices, use, message):
    with pytest.raises(ValueError, match=message):
        use(prices)
