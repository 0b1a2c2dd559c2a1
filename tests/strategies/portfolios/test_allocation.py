import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from strategies import LookAheadError, allocate, portfolio

RULES = {"low": 0.5, "high": "mean_reversion"}


def test_each_symbol_by_its_own_regime_or_by_one_markets(prices, label_regimes):
    own = pd.DataFrame({name: label_regimes(close, 40) for name, close in prices.items()})
    for labels, of in ((own, lambda name: own[name]), (own["A"], lambda _: own["A"])):
        weights = allocate(prices, RULES, labels=labels)
        assert weights.index[0] == own["A"].first_valid_index()
        for name in prices:
            alone = strategies.per_regime(prices[name], of(name), RULES)
            assert np.allclose(weights[name], alone[weights.index] / 3)


def test_shares_are_among_the_symbols_that_trade(make_bars):
    bars = make_bars(gaps=True)
    weights = allocate(bars)
    assert np.allclose(weights.sum(axis=1), 1)
    assert weights.iloc[[0, 200, -1]].gt(0).to_numpy().tolist() == [[1, 0, 1], [1, 1, 1], [1, 1, 0]]


def test_equal_risk_is_inverse_volatility(prices):
    inverse = (np.log(prices).diff() ** 2).rolling(21).mean().dropna() ** -0.5
    weights = allocate(prices, weighting="equal_risk")
    assert np.allclose(weights, inverse.div(inverse.sum(axis=1), axis=0))


def test_a_stale_price_does_not_pass_for_a_safe_one(prices):
    prices.iloc[100:200, 2] = prices.iloc[100, 2] + 0.01 * (np.arange(100) // 15)
    assert (allocate(prices, weighting="equal_risk")["C"][prices.index[115:200]] == 0).all()


def test_one_symbols_target_is_its_rules(prices):
    options = {"target_volatility": 0.2, "max_leverage": 2.2}
    weights = allocate(prices[["A"]], "mean_reversion", **options)["A"]
    assert np.allclose(weights, strategies.mean_reversion(prices["A"], **options)[weights.index])


@pytest.mark.parametrize("rule", ["buy_and_hold", "mean_reversion"])
def test_the_book_reaches_its_target(make_bars, rule):
    bars = make_bars(2000, "ABCDE")
    weights = allocate(bars, rule, target_volatility=0.08, max_leverage=5)
    assert portfolio(bars, weights).metrics["volatility"] == pytest.approx(0.08, rel=0.08)
    capped = allocate(bars, rule, target_volatility=0.5, max_leverage=1.5)
    assert capped.abs().sum(axis=1).max() == pytest.approx(1.5)


def test_a_target_does_not_borrow_unless_it_is_allowed_to(prices):
    weights = allocate(prices, target_volatility=0.5)
    assert weights.sum(axis=1).max() == pytest.approx(1)
    assert "leverage" not in portfolio(prices, weights).title
    assert "leverage paying 5%" in portfolio(prices, 2 * weights).title


def test_the_target_uses_the_volatility_given_and_keeps_half_sizes(prices):
    options = {"target_volatility": 0.05, "max_leverage": 9}
    calm, wild = (allocate(prices, volatility=0 * prices + v, **options) for v in (0.1, 0.2))
    assert np.allclose(calm, 2 * wild, rtol=0.01)
    assert np.allclose(allocate(prices, 0.5, **options), allocate(prices, **options) / 2)


def test_cutting_off_the_future_changes_no_weight(make_bars):
    bars, options = make_bars(gaps=True), {"weighting": "equal_risk", "target_volatility": 0.1}
    whole = allocate(bars, "mean_reversion", **options)
    for end in whole.index[[90, 201, 275, 285]]:
        cut = allocate({name: own[:end] for name, own in bars.items()}, "mean_reversion", **options)
        assert np.allclose(cut, whole[:end], 0, 1e-14)


def test_a_rule_that_peeks_is_refused_by_symbol(prices):
    with pytest.raises(LookAheadError, match=r"^A: "):
        allocate(prices, lambda close: np.sign(close.diff().shift(-1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": RULES}, "labels go with"),
        ({"rule": {"hihg": 1}, "labels": ["high"] * 400}, "Did you mean 'high'"),
        ({"rule": RULES, "labels": {"A": ["low"] * 400}}, "nothing for B"),
        ({"target_volatility": 10}, "0.1 is 10%"),
        ({"volatility": {}}, "used only by"),
        ({"weighting": "optimal"}, "Unknown weighting"),
    ],
)
def test_bad_input(prices, options, message):
    with pytest.raises(ValueError, match=message):
        allocate(prices, **options)


def test_a_target_uses_the_forecast_of_the_covariance(make_bars):
    bars = make_bars(700)
    own = {name: regimes.forecast_risk(each, 5).volatility[5] for name, each in bars.items()}
    weights = allocate(bars, target_volatility=0.1, max_leverage=9, volatility=own).iloc[-1]
    week = regimes.forecast_covariance(bars, horizon=5).on()
    assert weights @ week @ weights * 252 / 5 == pytest.approx(0.1**2)


def test_risk_parity_gives_each_symbol_the_same_part_of_the_risk(make_bars):
    bars = make_bars(21 * 30 + 1, "ABCD")
    bars["D"] = bars["A"] * bars["D"] ** 0.2  # nearly a twin, so each of the two gets less
    own = {name: regimes.forecast_risk(each, 5).volatility[5] for name, each in bars.items()}
    weights = allocate(bars, weighting="risk_parity", volatility=own)
    assert np.allclose(weights.sum(axis=1), 1)
    assert np.allclose(regimes.forecast_risk(bars, weights=weights).contributions(5), 0.25)
    cut = {name: each[:500] for name, each in bars.items()}
    earlier = allocate(cut, weighting="risk_parity", volatility=own)
    assert np.allclose(earlier, weights[: len(earlier)], 0, 1e-12)


def test_top_holds_the_strongest_of_those_with_enough_history(make_bars):
    closes = pd.DataFrame({name: own["close"] for name, own in make_bars(300, "ABCDE").items()})
    closes.iloc[:100, 4] = np.nan
    weights = allocate(closes, top=2, lookback=60, skip=5)
    assert weights.index[0] == closes.index[60]
    for row in range(60, 300):
        strongest = (closes.iloc[row - 5] / closes.iloc[row - 60]).nlargest(2).index
        assert weights.iloc[row - 60].tolist() == (0.5 * closes.columns.isin(strongest)).tolist()
    assert allocate(closes[:200], top=2, lookback=60, skip=5).equals(weights[:140])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 4}, "top"),
        ({"top": 1, "weighting": {"A": 1}}, "fixed weights"),
        ({"lookback": 60}, "only with top"),
    ],
)
def test_a_ranking_that_cannot_choose_is_refused(prices, options, message):
    with pytest.raises(ValueError, match=message):
        allocate(prices, **options)


def test_a_rule_gets_the_declared_series(prices):
    fear = pd.Series(np.arange(400) % 7, prices.index)
    weights = allocate(prices, lambda bars: bars["fear"] > 3, series={"fear": fear})
    assert (weights["B"] > 0).tolist() == (fear > 3).tolist()

    def calm(each):
        return pd.DataFrame({"A": each["A"]["fear"] <= 3})

    held = portfolio(prices, calm, series={"fear": fear})
    assert held.causality == "checked" and (held.weights["A"] > 0).tolist() == (fear <= 3).tolist()
