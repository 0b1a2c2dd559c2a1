"""What a study must not call an edge, and what it must say about its own blind spots."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import regimes
import strategies

CLAIM = "uses nothing after that day"


@pytest.fixture(scope="module")
def prices():
    return regimes.synthetic_prices(700)


def page_of(study, tmp_path):
    return study.to_html(tmp_path / "report.html").read_text(encoding="utf-8")


def bouncing(spread=0.01):
    bars = regimes.synthetic_prices(3000, volatility=0.1)
    side = np.random.default_rng(1).choice([-0.5, 0.5], len(bars))
    return bars.assign(
        close=bars["close"] * (1 + spread * side),
        high=bars["high"] * (1 + spread / 2),
        low=bars["low"] * (1 - spread / 2),
    )


def peek(bars):
    return bars["close"].shift(-1) > bars["close"]


@pytest.mark.parametrize("own", [{"detector": peek}, {"rules": ["rsi", peek]}])
def test_peeking_is_refused_unless_allowed(prices, own):
    with pytest.raises(strategies.LookAheadError):
        regimes.study({"x": prices}, **own)
    study = regimes.study({"x": prices}, hindsight=True, **own)
    assert study.edges["hindsight"].all()
    assert "hindsight" in study.conclusion


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["built in", "checked", "unchecked"])
def test_the_page_claims_only_what_is_known_of_look_ahead(prices, tmp_path, kind):
    detector = {
        "built in": "quantile",
        "checked": lambda bars: bars["close"].diff(20) > 0,
        "unchecked": peek(prices),
    }[kind]
    study = regimes.study({"x": prices}, detector=detector, n_paths=100)
    page = page_of(study, tmp_path)
    assert set(study.edges["causality"]) == {kind}
    assert (CLAIM in page) == (kind == "built in")
    assert ("are unchecked" in page) == ("unchecked" in study.conclusion) == (kind == "unchecked")


def test_bare_positions_are_called_unchecked(prices):
    study = regimes.study({"x": prices}, rules={"mine": peek(prices), "theirs": "rsi"})
    assert study.edges["causality"].tolist() == ["unchecked", "built in"] * 2
    assert "A rule is unchecked" in study.conclusion


def test_bounce_in_the_bars_is_unproven_and_gives_no_skill():
    study = regimes.study({"x": bouncing()}, n_paths=100)
    today = study.today.iloc[0]
    assert set(study.edges["verdict"]) == {"unproven"}
    assert "bid-ask spread" in today["reason"]
    assert today[["accuracy", "brier_skill", "brier_skill_low"]].isna().all()
    assert study["x"].models is None


def test_from_closes_alone_the_sentence_names_the_spread():
    for row in regimes.study({"x": bouncing()["close"]}).edges.itertuples():
        assert row.spread_bps == pytest.approx(100, rel=0.15)
        assert f"spread of {row.spread_bps:.0f} bp" in row.conclusion


def test_what_cannot_be_bought_has_no_edge():
    prices = regimes.synthetic_prices(4000, edge_bps=40)
    found = regimes.study({"fund": prices, "VIX": prices}).edges.iloc[1::2]
    assert found["verdict"].tolist() == ["edge", "unproven"]
    assert "cannot be bought" in found["reason"].iloc[1]


def test_drift_is_no_edge():
    bills = 100 * np.exp(np.random.default_rng(0).normal(1e-4, 2e-5, 2000).cumsum())
    close = pd.Series(bills, pd.bdate_range("2001", periods=2000))
    assert set(regimes.study({"bills": close}).edges["verdict"]) == {"none"}


def test_early_years_that_hide_the_loser_are_named():
    rng, moves = np.random.default_rng(0), [0.01]
    for day in range(4000):
        moves.append(rng.normal(0, 0.01) + np.sign(moves[-1]) * (7e-4 if day < 3000 else -18e-4))
    close = pd.Series(np.exp(np.cumsum(moves)), pd.bdate_range("2001", periods=4001))
    row = regimes.study({"x": close}, detector=pd.Series("all", close.index)).edges.iloc[0]
    assert row[["rule", "verdict", "late_rule"]].tolist() == [
        "follow_through",
        "none",
        "mean_reversion",
    ]
    assert "the chance that mean reversion now pays" in row["conclusion"]


@pytest.mark.slow
def test_each_rule_counts_in_the_adjustment():
    prices = regimes.synthetic_prices(3000, edge_bps=30)
    rules = [strategies.streak, strategies.mean_reversion, strategies.ibs]
    study = regimes.study({"x": prices}, rules=rules)
    alone = [
        strategies.edge_test(prices, rule, where=study["x"].labels == regime)
        for regime in ("low", "high")
        for rule in rules
    ]
    holm = multipletests([test.p_edge for test in alone], method="holm")[1]
    assert study.edges["p_adjusted"].tolist() == pytest.approx(holm)
    assert study.edges["gross_bps"].tolist() == pytest.approx([test.gross_bps for test in alone])
    assert study.today.loc[0, "winners"]["high"] == "mean_reversion"


def test_evaluate_from_only_drops_the_earlier_results():
    prices = regimes.synthetic_prices(1500)
    day = prices.index[1000]
    whole, late = (regimes.study({"x": prices}, evaluate_from=d) for d in (None, day))
    assert late.edges["days"].sum() == 499
    pd.testing.assert_series_equal(
        late["x"].forecast.probabilities, whole["x"].forecast.probabilities[day:]
    )


def test_a_market_without_opens_is_left_out_of_a_fill_that_needs_them(prices):
    study = regimes.study({"bars": prices, "closes": prices["close"]}, fill="next_open")
    assert list(study) == ["bars"]
    assert "needs opens" in study.failures["closes"]


def test_a_forecast_is_traded_at_the_fill_and_from_the_day(prices):
    p_up = pd.Series(0.6, prices.index)
    terms = {"cost_bps": 0, "fill": "intraday", "evaluate_from": prices.index[499]}
    expected = 1e4 * (prices["close"] / prices["open"] - 1).iloc[500:].mean()
    assert regimes.trade_forecasts(prices, p_up, **terms)["net_bps"].iloc[0] == pytest.approx(
        expected
    )


def test_nothing_trades_at_opens_that_the_closes_disown(prices):
    closes_adjusted = prices.copy()
    closes_adjusted.loc[prices.index[400:500], "close"] *= 0.9
    sources = {"sound": prices, "adjusted": closes_adjusted}
    study = regimes.study(sources, fill="next_open")
    assert set(study.edges["symbol"]) == {"sound"}
    for failures in (study.failures, regimes.sweep(sources, {"fill": "next_open"}).failures):
        assert "needs real opens" in failures["adjusted"]


def test_a_chance_of_flat_is_not_a_chance_of_down(prices):
    odds = pd.DataFrame({"down": 0.3, "flat": 0.3, "up": 0.4}, prices.index)
    for forecast in (odds, np.full(len(prices), 0.6)):
        table = regimes.trade_forecasts(prices, forecast)
        assert table.loc["forecast"].equals(table.loc["buy and hold"])


def test_a_source_that_cannot_be_read_still_counts_among_the_tests(tmp_path):
    prices = regimes.sample_prices()["S&P 500"]
    edges = regimes.study({"A": prices, "B": tmp_path / "lost.csv"}).edges
    alone = regimes.study({"A": prices}).edges
    assert edges["p_adjusted"].min() == pytest.approx(2 * alone["p_adjusted"].min())
