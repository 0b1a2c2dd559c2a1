"""The market, implied volatilities, the season, and priors that a new listing starts from."""

import pickle

import numpy as np
import pandas as pd
import pytest

import regimes
from regimes import forecast_risk

DATES = pd.bdate_range("2005", periods=2600)
SPEEDS = (3.0, 0.02), (1.2, 0.15)


def figures(risk, horizon=5):
    limits = [risk.value_at_risk(horizon, 0.01), risk.expected_shortfall(horizon, 0.05)]
    return pd.concat([risk.volatility_interval(horizon), *limits], axis=1)


def qlike(risk, horizon=5):
    return risk.score(horizon, "mix")["qlike"]


def closes_of(returns):
    return pd.Series(100 * np.exp(np.cumsum(returns)), DATES[: len(returns)])


@pytest.fixture(scope="module")
def world():
    """A market whose volatility wanders, its two implied volatilities, and a stock that follows."""
    rng = np.random.default_rng(0)
    slow, fast = (pd.Series(rng.normal(0, s, 2600), DATES).ewm(alpha=a).mean() for s, a in SPEEDS)
    volatility = 0.01 * np.exp((slow + fast).clip(-1.2, 1.2))
    market = volatility.shift(fill_value=0.01).to_numpy() * rng.normal(size=2600)
    ranges = np.exp(volatility.shift(fill_value=0.01) * rng.lognormal(-0.3, 0.2, 2600))
    close = closes_of(market)
    return {
        "stock": closes_of(market + rng.normal(0, 0.008, 2600)),
        "market": pd.DataFrame({"high": close * ranges, "low": close / ranges, "close": close}),
        "month": 16 * np.exp((slow + fast / 3).clip(-1.2, 1.2)),
        "week": 1600 * volatility,
    }


def test_each_input_lowers_the_error(world):
    stock, market, month, week = world.values()
    alone, by_month = qlike(forecast_risk(stock, 5)), qlike(forecast_risk(stock, 5, month))
    assert qlike(forecast_risk(stock, 5, market=market)) < 0.98 * alone
    assert qlike(forecast_risk(stock, 5, [month, week])) < 0.99 * by_month < 0.97 * alone


def test_several_series_come_in_any_form_and_order(world):
    stock, _, month, week = world.values()
    expected = forecast_risk(stock, 5, [month, week]).variance
    named = {"VIX9D": week, "VIX": month}
    for given in (week, month.to_frame("Close")), named, pd.DataFrame(named):
        pd.testing.assert_frame_equal(forecast_risk(stock, 5, given).variance, expected, atol=0)


@pytest.mark.parametrize("stale", ["market", "month", "week"])
@pytest.mark.parametrize("days", [1, 4, 300])
def test_a_series_that_is_too_old_leaves_exactly_the_forecast_without_it(
    world, stale, days, caplog
):
    def forecast(given):
        implied = [given[name] for name in ("month", "week") if name in given]
        return forecast_risk(given["stock"], 5, implied, market=given.get("market"))

    found = forecast(world | {stale: world[stale][:-days]})
    without = forecast({name: each for name, each in world.items() if name != stale})
    pd.testing.assert_frame_equal(
        figures(found)[-days:], figures(without)[-days:], check_exact=True
    )
    assert found.latest(5) == without.latest(5)
    assert found.at(1).last_limits(0.01)[-1] == without.value_at_risk(1, 0.01).iloc[-1]
    assert figures(found)[:-days].equals(figures(forecast(world))[:-days])
    (notice,) = found.notices
    assert f"{DATES[-days - 1]:%Y-%m-%d}" in notice and caplog.messages == [notice]
    assert not without.notices


def test_the_weights_make_the_mix_on_days_that_fall_back(world):
    month = world["month"].drop(DATES[100::7])
    risk = forecast_risk(world["stock"], 5, month, market=world["market"].drop(DATES[100::11]))
    weights, forecasts = risk.weights(5)[20:], risk.forecasts(5)[20:]
    assert list(weights) == ["har", "garch", "market", "implied"]
    assert (weights.max() > 0).all()
    assert np.allclose((weights * forecasts[list(weights)]).sum(axis=1), forecasts["mix"], atol=0)
    assert forecasts["har"].equals(forecast_risk(world["stock"]).forecasts(5)["har"][20:])
    assert pickle.loads(pickle.dumps(risk)).value_at_risk(10).equals(risk.value_at_risk(10))


@pytest.mark.parametrize("days", [16, 17, 70, 267, 268, 1043, 2599])
def test_the_future_of_no_input_changes_the_past(world, days):
    rng = np.random.default_rng(1)
    stock = world["stock"].to_frame("close").assign(volume=rng.lognormal(10, 0.5, 2600))
    whole = world | {"stock": stock, "week": world["week"][5:].drop(DATES[500:520])}
    later = np.where(np.arange(2600) < days, 1.0, rng.lognormal(0, 0.3, 2600))
    altered = {
        name: each.mul(pd.Series(later, DATES), axis=0).dropna() for name, each in whole.items()
    }
    cut = {name: each[: DATES[days - 1]] for name, each in whole.items()}

    def forecast(stock, market, month, week):
        risk = forecast_risk(stock, implied=[month, week], market=market)
        return pd.concat([figures(risk, horizon) for horizon in (1, 21, 63)], axis=1)[:days]

    for other in (altered, cut):
        pd.testing.assert_frame_equal(forecast(**other), forecast(**whole), check_exact=True)


@pytest.mark.slow
def test_tokyo_reads_the_vix_of_the_evening_before(world):
    stock, vix = (
        regimes.closing_at(world["stock"], "XTKS"),
        regimes.closing_at(world["month"], "XCBF"),
    )
    tonight = vix.copy()
    tonight.iloc[-1] *= 2
    assert forecast_risk(stock, 5, tonight).variance.equals(forecast_risk(stock, 5, vix).variance)
    new_york = regimes.closing_at(world["stock"], "XNYS")
    raised, usual = (forecast_risk(new_york, 5, each).variance[5] for each in (tonight, vix))
    assert raised.iloc[-1] > 1.2 * usual.iloc[-1]


def test_the_week_of_the_next_report_is_foreseen_and_better_with_volume():
    rng = np.random.default_rng(0)
    reports = np.arange(30, 2600, 65) + rng.integers(-1, 2, 40)
    is_report = np.isin(np.arange(2600), reports)
    close = closes_of(np.where(is_report, 0.04, 0.01) * rng.normal(size=2600))
    volume = rng.lognormal(10, 0.2, 2600) * np.where(is_report, 4, 1)

    def rise(prices):
        week = forecast_risk(prices, 5).variance[5].to_numpy()
        return week[reports[8:] - 3].mean() / week[reports[8:] - 25].mean()

    assert 1.25 < rise(close) < rise(pd.DataFrame({"close": close, "volume": volume})) < 4


@pytest.mark.slow
def test_a_new_listing_has_an_honest_forecast_from_its_first_month():
    model = regimes.SwitchingGARCH.from_parameters([8e-6, 0.04, 0.08, 0.9, 5])
    held, breached = [], []
    for _, returns in model.simulate(400, n_paths=200)["return"][-45:].items():
        risk = forecast_risk(closes_of(returns.to_numpy()), 21)
        assert risk.variance[21].first_valid_index() == DATES[15]
        band, outcome = (
            risk.volatility_interval(21).iloc[20],
            risk.forecasts(21)["outcome"].iloc[20],
        )
        held.append(band["low"] < np.sqrt(12 * outcome) < band["high"])
        breached.append(risk.breach_rate(1, 0.05).value)
    assert np.mean(held) > 0.92
    assert 0.03 < np.mean(breached) < 0.06


def test_the_stale_vix_of_february_2020(indices):
    spx, vix = indices["SPX"]["1999":"2020-02-27"], indices["VIX"][:"2020-02-21"]
    found = forecast_risk(spx, implied=vix)
    assert found.volatility[5].iloc[-1] == pytest.approx(0.51, abs=0.02)
    assert found.summary().equals(forecast_risk(spx).summary())


@pytest.mark.slow
def test_the_market_and_the_vix_help_real_stocks(reference_dir, indices):
    stocks = regimes.load_markets(reference_dir / "data/stocks/bars.csv.gz", progress=False)[0]
    ratios = []
    for name in sorted(stocks)[1::10]:  # none of those that the priors were fitted on
        prices = stocks[name].prices
        risk = forecast_risk(prices, (5, 21), indices["VIX"], market=indices["SPX"])
        ratios.append([risk.score(horizon, "har")["mix_ratio"] for horizon in (5, 21)])
    assert (np.mean(ratios, axis=0) < 0.98).all()
