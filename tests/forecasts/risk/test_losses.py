import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from regimes import forecast_risk
from regimes.forecasts.risk._record import breach_record


@pytest.fixture(scope="module")
def long_risk(known):
    return forecast_risk(known[0])


@pytest.mark.slow
@pytest.mark.parametrize("tail", [0.002, 0.01, 0.05, 0.25])
def test_losses_are_those_of_the_true_distribution(tail):
    shocks, volatility = stats.t(6, scale=np.sqrt(4 / 6)), 0.01
    risk = forecast_risk(pd.Series(100 * np.exp(volatility * shocks.rvs(20_000, 0).cumsum())))
    depths = shocks.ppf(tail * (np.arange(200) + 0.5) / 200)
    truths = {
        "value_at_risk": -np.expm1(volatility * shocks.ppf(tail)),
        "expected_shortfall": -np.expm1(volatility * depths).mean(),
    }
    for name, truth in truths.items():
        found = getattr(risk, name)(1, tail)[2000:]
        assert (found / truth).mean() == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(("horizon", "tail"), [(1, 0.01), (1, 0.05), (5, 0.05), (21, 0.05)])
def test_breaches_are_as_rare_as_promised(known, long_risk, horizon, tail):
    losses = 1 - known[0].shift(-horizon) / known[0]
    record = long_risk.breaches(horizon, tail)
    overall = record.loc["all days"]
    assert overall["breaches"] == (losses > long_risk.value_at_risk(horizon, tail)).sum()
    assert overall["rate_low"] < tail < overall["rate_high"]
    assert overall["shortfall_ratio"] == pytest.approx(1, abs=0.1)
    assert record.loc["wildest tenth", "days"] == pytest.approx(overall["days"] / 10, abs=1)
    assert list(record.index[1:3]) == ["regime low", "regime high"]


@pytest.mark.parametrize("horizon", [2, 5, 21])
def test_the_interval_holds_the_realised_volatility(long_risk, horizon):
    band = long_risk.volatility_interval(horizon).dropna()
    realised = np.sqrt(long_risk.forecasts(horizon)["outcome"] * 252 / horizon)[band.index].dropna()
    held = realised.between(band["low"][realised.index], band["high"][realised.index])
    assert held.mean() == pytest.approx(0.95, abs=0.015)


def test_a_rarer_loss_is_larger(risk):
    tails = np.geomspace(1e-5, 0.5, 40)
    limits = pd.concat([risk.value_at_risk(5, float(tail)) for tail in tails], axis=1).dropna()
    assert (np.diff(limits, axis=1) < 0).all()


def test_diebold_mariano_is_a_hac_regression(risk):
    table = risk.forecasts(5).drop(columns="garch").dropna(subset=["mix", "outcome"])
    ratios = table[["mix", "ewma"]].rdiv(table["outcome"], axis=0)
    losses = ratios - np.log(ratios) - 1
    gains = losses["ewma"] - losses["mix"]
    peer = sm.OLS(gains, np.ones(len(gains))).fit(cov_type="HAC", cov_kwds={"maxlags": 22})
    row = risk.scores.loc[5, "ewma"]
    expected = (
        losses["ewma"].mean(),
        losses["mix"].mean() / losses["ewma"].mean(),
        peer.tvalues.iloc[0],
    )
    assert row[["qlike", "mix_ratio", "t"]].tolist() == pytest.approx(expected)


def record_of(losses, limit, shortfall, horizon, tail):
    everywhere = np.ones(len(losses))
    return breach_record(
        losses, limit * everywhere, shortfall * everywhere, everywhere > 0, horizon, tail
    )


def test_kupiec_and_christoffersen_are_likelihood_ratios():
    events = np.random.default_rng(0).random(1000) < 0.06
    events[100:106] = True
    found = record_of(events.astype(float), 0.5, 1.0, 1, 0.05)
    counts = [events.sum(), (~events).sum()]
    rate = stats.power_divergence(counts, [50, 950], lambda_="log-likelihood")
    pairs = pd.crosstab(events[:-1], events[1:])
    order = stats.chi2_contingency(pairs, correction=False, lambda_="log-likelihood")
    assert [found["kupiec_p"], found["christoffersen_p"]] == pytest.approx(
        [rate.pvalue, order.pvalue]
    )


@pytest.mark.slow
@pytest.mark.parametrize("horizon", [1, 21])
def test_the_tests_hold_their_size_and_catch_a_wrong_limit(horizon):
    rng, limit = np.random.default_rng(0), stats.norm.isf(0.05)
    shortfall = stats.norm.pdf(limit) / 0.05
    right, wrong = [], []
    for _ in range(200):
        losses = np.convolve(rng.normal(size=4000), np.ones(horizon), "valid") / np.sqrt(horizon)
        right.append(record_of(losses, limit, shortfall, horizon, 0.05))
        wrong.append(record_of(1.5 * losses, limit, shortfall, horizon, 0.05))
    right, wrong = pd.DataFrame(right), pd.DataFrame(wrong)
    assert ((right[["kupiec_p", "christoffersen_p", "shortfall_p"]] < 0.05).mean() <= 0.1).all()
    assert ((right["rate_low"] < 0.05) & (right["rate_high"] > 0.05)).mean() >= 0.9
    assert ((wrong[["kupiec_p", "shortfall_p"]] < 0.05).mean() > 0.8).all()


def test_evaluate_from_moves_the_record_and_not_the_forecast(prices, risk):
    later = forecast_risk(prices, evaluate_from=prices.index[1000])
    assert later.variance.equals(risk.variance)
    assert later.scores.loc[(5, "mix"), "days"] == later.breaches(5).loc["all days", "days"] == 595


def test_a_horizon_with_no_outcome_yet_has_an_empty_record(prices):
    young = forecast_risk(prices[:30], 21)
    assert young.value_at_risk(21).iloc[-1] > 0
    assert young.scores["qlike"].isna().all()
    assert young.breaches(21)["rate"].isna().all()
    young.plot(), young.plot_losses(horizon=21)


def test_risk_follows_the_state_of_spx(indices):
    risk = forecast_risk(indices["SPX"].loc["1999":])
    month = risk.value_at_risk(21, 0.05)
    assert month["2020-03-16"] > 2 * month["2022-02-01"]
    assert 0.007 < risk.breach_rate(1, 0.01).value < 0.013
    assert 0.04 < risk.breach_rate(1, 0.05).value < 0.06
