import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regimes
from regimes import forecast_covariance, forecast_risk

WEIGHTS = {"A": 0.5, "B": 0.4, "C": -0.2}


@pytest.fixture(scope="module")
def closes():
    market, *own = (
        regimes.synthetic_prices(900, random_state=seed)["close"].pct_change().fillna(0.0)
        for seed in range(4)
    )
    moves = {name: market + each / 2 for name, each in zip(WEIGHTS, own, strict=True)}
    return 100 * (1 + pd.DataFrame(moves)).cumprod()


@pytest.fixture(scope="module")
def risk(closes):
    return forecast_risk(closes, weights=WEIGHTS)


@pytest.fixture
def ragged(closes):
    closes = closes.copy()
    closes.iloc[:400, 1] = closes.iloc[::37, 2] = closes.iloc[780:, 2] = np.nan
    return closes


@pytest.fixture
def changing(closes):
    return pd.DataFrame(
        np.random.default_rng(0).uniform(-1, 1, (90, 3)), closes.index[::10], [*"ABC"]
    )


def test_one_holding_has_the_risk_of_its_market():
    bars = regimes.synthetic_prices(900)
    alone, held = forecast_risk(bars), forecast_risk({"A": bars}, weights={"A": 1})
    assert_allclose(held.variance, alone.variance, rtol=1e-6)
    assert_allclose(held.value_at_risk(5, 0.01), alone.value_at_risk(5, 0.01), rtol=0.01)
    assert_allclose(
        held.forecasts(5)[["last 21", "ewma"]][300:],
        alone.forecasts(5)[["last 21", "ewma"]][300:],
        rtol=1e-5,
    )


def test_the_variance_and_its_parts_are_the_weights_on_the_covariance(closes, risk):
    week, weights = forecast_covariance(closes, horizon=5), pd.Series(WEIGHTS)
    for day in closes.index[[700, 300, 899]]:
        matrix = week.on(day)
        assert risk.variance.loc[day, 5] == pytest.approx(weights @ matrix @ weights)
        assert matrix.loc["B", "B"] == pytest.approx(
            forecast_risk(closes["B"]).variance.loc[day, 5]
        )
    parts = weights * (matrix @ weights)
    assert_allclose(risk.contributions(5), parts / parts.sum())
    assert risk.contributions(5)["C"] < 0
    pair = risk.correlations(5).loc["A", "B"]
    assert pair["correlation"] == pytest.approx(week.correlation().loc["A", "B"])
    assert pair["usual"] == pytest.approx(closes.pct_change().corr().loc["A", "B"], abs=0.1)


def test_the_record_is_that_of_holding_each_closes_weights(closes, changing):
    risk = forecast_risk(closes, weights=changing)
    table, returns, breaches = risk.forecasts(5), closes.pct_change().to_numpy(), []
    limits = risk.value_at_risk(5, 0.05).to_numpy()
    for row in np.flatnonzero(~np.isnan(limits[:-5])):
        held = changing.iloc[row // 10].to_numpy()
        squares = np.log1p(returns @ held) ** 2
        assert table["outcome"].iloc[row] == pytest.approx(squares[row + 1 : row + 6].sum())
        recent = squares[max(row - 20, 1) : row + 1].mean()
        assert table["last 21"].iloc[row] == pytest.approx(5 * recent)
        breaches.append(held @ (1 - closes.iloc[row + 5] / closes.iloc[row]) > limits[row])
    assert risk.breach_rate(5, 0.05).value == pytest.approx(np.mean(breaches))


@pytest.mark.parametrize("rows", [410, 425, 660, 800, 880])
def test_cutting_off_the_future_changes_no_figure(ragged, changing, rows):
    whole, cut = (forecast_risk(each, 5, weights=changing) for each in (ragged, ragged[:rows]))
    assert_allclose(cut.variance, whole.variance[:rows], rtol=1e-9)
    assert_allclose(cut.value_at_risk(5), whole.value_at_risk(5)[:rows], rtol=1e-9)
    day = ragged.index[rows - 1]
    assert_allclose(forecast_covariance(ragged[:rows]).on(), forecast_covariance(ragged).on(day))


def test_the_covariance_has_the_symbols_that_trade_and_is_positive_definite(ragged):
    week = forecast_covariance({name: own.dropna() for name, own in ragged.items()})
    for row, symbols in {300: "AC", 740: "ABC", 899: "AB"}.items():
        matrix = week.on(ragged.index[row])
        assert list(matrix) == list(matrix.index) == list(symbols)
        assert np.linalg.eigvalsh(matrix)[0] > 0
    friday = next(day for day in ragged.index[500:] if day.day_of_week == 4)
    assert week.on((friday + pd.Timedelta(days=1)).date()).equals(week.on(friday))
    assert pickle.loads(pickle.dumps(week)).on().equals(week.on())
    assert week.scores.loc[("equal", "last 21"), "mix_ratio"] < 1
    with pytest.raises(ValueError, match="The first is on"):
        week.on("1980-01-01")
    with pytest.raises(ValueError, match="Give a date"):
        week.on("soon")


@pytest.mark.parametrize(
    ("rows", "notice"), [(slice(-6), "Too short"), (slice(-30, None), "Out of")]
)
def test_a_new_or_stale_holding_is_not_taken_for_cash(closes, rows, notice):
    prices, weights = closes.copy(), {"A": 0.5, "B": 0.5}
    prices.iloc[rows, 1] = np.nan
    risk, without = (
        forecast_risk(prices, weights=weights),
        forecast_risk(prices, weights={"A": 0.5}),
    )
    assert risk.variance[5].iloc[-1] > 2 * without.variance[5].iloc[-1]
    assert risk.notices[0].startswith(notice)
    assert risk.contributions().sum() == pytest.approx(1)


def test_cash_has_no_risk_and_no_weights_have_no_forecast(closes):
    weights = pd.DataFrame({"A": [1.0, 0.0]}, closes.index[[850, 890]])
    risk = forecast_risk(closes, weights=weights)
    limits = risk.value_at_risk()
    assert limits[:850].isna().all()
    assert_allclose(limits[850:890], forecast_risk(closes["A"]).value_at_risk()[850:890], rtol=0.1)
    assert (limits[890:] == 0).all()
    assert (risk.summary()["value_at_risk"] == 0).all()
    assert (risk.contributions() == 0).all()


def test_a_bad_tick_is_soon_forgotten(closes, risk):
    faulty = closes.copy()
    faulty.iloc[-150, 0] *= 10
    limit = forecast_risk(faulty, weights=WEIGHTS).value_at_risk(5).iloc[-1]
    assert limit == pytest.approx(risk.value_at_risk(5).iloc[-1], rel=0.1)


def test_a_coins_weekend_falls_on_the_stocks_monday(closes):
    days = pd.date_range(closes.index[0], closes.index[-1])
    coin = pd.Series(np.exp(np.random.default_rng(0).normal(0, 0.03, len(days)).cumsum()), days)
    risk = forecast_risk({"A": closes["A"], "coin": coin}, weights={"coin": 1.0})
    assert risk.variance.index.equals(closes.index)
    assert risk.forecasts(5)["outcome"].mean() == pytest.approx(7 * 0.03**2, rel=0.15)
    assert_allclose(risk.variance[5][30:], forecast_risk(coin[closes.index]).variance[5][30:])


def test_a_replay_buys_the_weights_and_holds_them(closes, risk):
    start, end = closes.index[[100, 160]]
    found = risk.replay(str(start.date()), str(end.date()))
    worth = 1 + (closes[start:end] / closes.loc[start] - 1) @ pd.Series(WEIGHTS)
    assert_allclose(found.equity, worth)
    assert found.total_return == pytest.approx(found.summary()["contribution"].sum())
    assert found.max_drawdown == pytest.approx((worth / worth.cummax()).min() - 1)
    assert not found.estimated
    assert found.plot().get_title("left") == found.title
    year = str(closes.index[400].year)
    assert risk.replay(year, year).equity.index[1:].equals(closes.loc[year].index)


@pytest.mark.parametrize("listed", [130, 500])
@pytest.mark.parametrize("has_market", [False, True])
def test_a_holding_without_prices_takes_its_beta_and_is_named(closes, listed, has_market):
    double = (1 + 2 * closes["A"].pct_change().fillna(0.0)).cumprod()
    prices = {"A": closes["A"], "B": closes["B"], "new": double[listed:]}
    risk = forecast_risk(prices, weights={"B": 0.5, "new": 0.5})
    start, end = closes.index[[100, 160]]
    found = risk.replay(start, end, market=closes["A"] if has_market else None)
    assert found.returns["new"] == pytest.approx(double[end] / double[start] - 1)
    assert found.estimated["new"] == ("the market" if has_market else "A", pytest.approx(2))
    assert "new (2.00 times" in found.title


def test_a_market_alone_can_carry_a_replay(closes):
    late = closes[400:].assign(early=closes["A"].shift())  # it takes in the news a day late
    found = forecast_risk(late, weights={"early": 1}).replay(
        *closes.index[[9, 99]], market=closes["A"]
    )
    assert found.estimated["early"].beta == pytest.approx(1, abs=0.02)


def test_bad_input_is_named(closes, risk):
    for call, message in [
        (lambda: forecast_risk(dict(closes.items())), "needs weights"),
        (lambda: forecast_risk(closes, weights={"Z": 1}), "Z"),
        (lambda: forecast_risk(closes, weights={"A": 60, "B": 40}), "0.6 is 60%"),
        (lambda: forecast_risk(closes, weights={"A": 0.0}), "hold nothing"),
        (lambda: forecast_covariance({"A": closes["A"], "B": closes["B"][::5]}), "of one size"),
        (lambda: risk.replay("1987-10-01", "1987-10-30"), "no prices for all of"),
        (lambda: risk.replay("2002", "2001"), "start before"),
        (lambda: risk.replay("01/02/2001", "2002"), "takes dates"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.slow
def test_the_limit_holds_across_time_zones(reference_dir, indices):
    tokyo = regimes.load_prices(reference_dir / "data" / "world" / "N225.csv", start="1999")
    prices = {"SPX": indices["SPX"]["1999" : tokyo.index[-1]], "N225": tokyo}
    risk = forecast_risk(prices, weights={"SPX": 0.5, "N225": 0.5})
    assert all(0.006 < risk.breach_rate(bars, 0.01).value < 0.015 for bars in (1, 5))
    week = risk.returns.rolling(5).sum().shift(-5)
    assert (week**2 / risk.variance[5]).mean() == pytest.approx(1, abs=0.1)
