import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import regimes
import strategies
from benchmarks.coverage import INDEX, forward_record
from strategies import FILLS, Terms, backtest, edge_test, simulate_forward
from strategies.simulation._futures import Futures, MarketModel


def fitted(close, labels):
    return MarketModel.fit(close.to_frame("close"), pd.Categorical(labels), "close")


def breakout(bars):
    return bars["close"] >= bars["high"].shift().rolling(30).max()


def test_paths_are_distributed_as_in_a_plain_loop(close, labels):
    model, random = fitted(close, labels), np.random.default_rng(0)
    variances, regimes_now = np.full(4000, model.variance), np.full(4000, model.regime)
    totals = np.zeros(4000)
    for _ in range(30):
        moves = np.sqrt(variances) * random.choice(model.shocks, 4000)
        weights = np.where(moves < 0, model.after_fall, model.after_rise)
        variances = np.minimum(
            model.floor + model.decay * variances + weights * moves**2, model.ceiling
        )
        stays = model.regime_chances[np.searchsorted(model.edges, variances), regimes_now, 0]
        regimes_now, totals = 1 * (random.random(4000) > stays), totals + moves
    ours = Futures(model, 30, seed=0).bars(slice(0, 4000))
    assert stats.ks_2samp(ours.moves.sum(axis=1), totals).pvalue > 0.001
    assert ours.regimes[:, -1].mean() == pytest.approx(regimes_now.mean(), abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("delay", [0, 2, 9])
def test_each_rule_earns_its_backtest_on_that_future_and_its_drawn_edge(fill, delay):
    bars = regimes.synthetic_prices(600).drop(columns="volume")
    labels = regimes.QuantileDetector().detect(bars).labels
    terms = Terms(cost_bps=20, delay=delay, fill=fill, borrow_rate=0.3, cash_rate=0.1)
    rules = {name: strategies.as_rule(name) for name in ("mean_reversion", "ibs", "rsi", "streak")}
    rules |= {"own": breakout, "mixed": {"low": "follow_through", "high": -1}}
    forward = simulate_forward(bars, labels, rules=rules, horizon=9, n_paths=4, terms=terms)
    paths = forward["buy_and_hold"]._paths
    future = paths._futures.bars(slice(0, 8))
    paths._returns.clear()
    paths._rules = [each._replace(edges=None) for each in paths._rules]
    for path in range(4):
        ahead = pd.DataFrame({name: future.prices(name)[path] for name in bars})
        whole = pd.concat([bars, bars["close"].iloc[-1] * ahead], ignore_index=True)
        coming = labels.cat.remove_unused_categories().cat.categories[future.regimes[path]]
        for name, rule in (rules | {"buy_and_hold": 1}).items():
            by_regime = rule if isinstance(rule, dict) else {"low": rule, "high": rule}
            positions = strategies.per_regime(whole, pd.Series([*labels, *coming]), by_regime)
            returns = backtest(whole, positions.where(whole.index >= 599, 0.0), terms=terms).returns
            equity = forward[name].sample_paths(4)[path].iloc[1:]
            assert_allclose(equity, (1 + returns.iloc[-9:]).cumprod())


@pytest.mark.parametrize("delay", [0, 1])
@pytest.mark.parametrize("rule", ["mean_reversion", "ibs", breakout])
def test_a_rules_mean_is_what_its_verdict_expects(rule, delay):
    bars, terms = regimes.synthetic_prices(4000, edge_bps=30), Terms(cost_bps=0, delay=delay)
    test = edge_test(bars, rule, terms=terms)
    forward = simulate_forward(bars, ["all"] * 4000, rules={"x": rule}, horizon=63, terms=terms)
    daily = forward["x"].sample_paths(2000).pct_change().iloc[1 + delay :]
    in_past = (backtest(bars, rule).positions != 0).mean()
    assert daily[daily != 0].stack().mean() * 1e4 == pytest.approx(
        test.expected_bps / in_past, abs=1.5
    )


def test_a_faded_rule_is_not_favoured_and_only_the_judged_days_count():
    early, late = (
        np.log(regimes.synthetic_prices(3000, edge_bps=edge, random_state=1)["close"]).diff()[1:]
        for edge in (60, 0)
    )
    close = pd.Series(100 * np.exp(np.append(early, late).cumsum()))

    def yearly(close, **options):
        forward = simulate_forward(
            close, ["all"] * len(close), horizon=252, n_paths=2000, cost_bps=0, **options
        )
        return forward["mean_reversion"].outcomes["total_return"].mean()

    assert backtest(close, "mean_reversion", cost_bps=0).returns.mean() * 252 > 0.25
    assert abs(yearly(close)) < 0.08
    assert yearly(close[:3100]) > 0.2
    assert abs(yearly(close[:3100], evaluate_from=3000)) < 0.08


@pytest.mark.parametrize(
    ("end", "horizon"),
    [("2008-10-31", 21), ("2017-06-30", 21), ("2011-08-08", 1), ("2000-06-30", 63)],
)
def test_the_market_ends_as_its_risk_forecast_says(end, horizon):
    prices = regimes.sample_prices()["S&P 500"][:end]
    risk = regimes.forecast_risk(prices)
    for tail in (0.05, 0.01):
        options = {"horizon": horizon, "cost_bps": 0, "level": 1 - tail}
        forward = simulate_forward(prices, ["all"] * len(prices), rules=[], risk=risk, **options)
        for name, loss in risk.latest_losses(horizon, tail).items():
            assert forward["buy_and_hold"].risk[name] == pytest.approx(loss.value, rel=0.005)
    with pytest.raises(ValueError, match="the same prices"):
        simulate_forward(prices[:-1], ["all"] * (len(prices) - 1), risk=risk)


def test_a_rule_that_a_future_cannot_feed_is_named():
    bars = regimes.synthetic_prices(1500)
    rules = {
        "mondays": lambda bars: pd.Series(bars.index.day_of_week == 0, bars.index),
        "busy": lambda bars: bars["volume"].diff() > 0,
        "ever": lambda bars: bars["close"] > bars["close"].expanding().mean(),
        "past": strategies.mean_reversion(bars),
        "buy_and_hold": strategies.buy_and_hold.with_options(target_volatility=0.05),
    }
    forward = simulate_forward(bars, ["all"] * 1500, rules=rules, n_paths=500)
    assert list(forward.left_out) == ["mondays", "busy", "ever", "past"]
    assert "ever is left out: it depends on" in forward.title
    sized, market = forward.summary()["value_at_risk"]
    assert sized < market


def test_a_bounce_in_the_closes_is_not_earned_from_the_open():
    bars = regimes.synthetic_prices(3000, volatility=0.05)[["open", "close"]]
    bars["close"] *= 1 + np.random.default_rng(1).choice([-0.005, 0.005], 3000)
    at_close, by_day = (
        simulate_forward(bars, ["all"] * 3000, fill=fill)["mean_reversion"].risk["median"]
        for fill in ("close", "intraday")
    )
    expected = edge_test(bars, "mean_reversion").expected_bps
    assert expected > 10
    assert at_close == pytest.approx(21 * expected / 1e4, abs=0.004)
    assert abs(by_day) < 0.015


def test_false_opens_are_never_drawn():
    bars = regimes.synthetic_prices(1200)
    bars.loc[bars.index[:600], "open"] = bars["close"].shift().iloc[:600]
    forward = simulate_forward(bars, ["all"] * 1200, horizon=1, fill="overnight", cost_bps=0)
    assert (forward["buy_and_hold"].outcomes["total_return"].abs() > 1e-12).all()
    with pytest.raises(ValueError, match="needs real opens"):
        simulate_forward(bars.iloc[:600], ["all"] * 600, fill="overnight")
    with pytest.raises(ValueError, match="needs opens"):
        simulate_forward(bars["close"], ["all"] * 1200, fill="next_open")


def test_the_variance_process_is_recovered():
    close = INDEX.close(2520, seed=0)
    process = fitted(close, np.zeros(len(close)))
    assert process.decay == pytest.approx(INDEX.beta, abs=0.05)
    assert process.after_fall == pytest.approx(INDEX.alpha + INDEX.gamma, abs=0.05)
    assert process.after_rise == pytest.approx(INDEX.alpha, abs=0.03)


def test_a_large_move_widens_what_follows_and_changes_the_regime():
    close = regimes.synthetic_prices(5000)["close"]
    labels = regimes.QuantileDetector().detect(close).labels
    calm = labels.index[labels.eq("low").rolling(10).sum() == 10][-1]
    future = Futures(fitted(close[:calm], labels[:calm]), 20, seed=0).bars(slice(0, 20_000))
    early = future.moves[:, :10].min(axis=1)
    shaken, quiet = early < np.quantile(early, 0.05), early > np.median(early)
    assert future.moves[shaken, 10:].std() > 1.25 * future.moves[quiet, 10:].std()
    assert future.regimes[shaken, -1].mean() > future.regimes[quiet, -1].mean() + 0.1


def test_a_forecast_sets_the_variance(close, labels):
    forward = simulate_forward(close, labels, variance=0.01, cost_bps=0)
    moves = np.log(forward["buy_and_hold"].sample_paths(10_000)).diff()
    assert (moves**2).sum().mean() == pytest.approx(0.01, rel=0.05)
    with pytest.raises(ValueError, match="not a volatility"):
        simulate_forward(close, labels, variance=18)


def test_the_crash_of_2020_is_not_an_ordinary_high_regime(indices):
    close = indices["SPX"].loc["1999":, "close"]
    labels = regimes.QuantileDetector().detect(close).labels
    crash, ordinary = (
        simulate_forward(close[:day], labels) for day in ("2020-03-16", "2022-02-01")
    )
    assert crash.regime == ordinary.regime == "high"
    assert (crash.summary()["value_at_risk"] > 4 * ordinary.summary()["value_at_risk"]).all()


@pytest.mark.slow
def test_the_band_holds_in_wild_markets():
    record = forward_record(regimes.synthetic_prices(2500, volatility=0.45)["close"])
    assert record["wild"].sum() > 50
    assert (record.loc[record["wild"], ["buy_and_hold", "mean_reversion"]].mean() >= 0.92).all()


def test_the_future_starts_from_todays_regime(close):
    labels = pd.Series(np.where(np.arange(1, 1001) // 63 % 2, "high", "low"), close.index)
    calm, wild = (simulate_forward(close.iloc[:end], labels, horizon=5) for end in (900, 990))
    assert (calm.regime, wild.regime, wild.as_of) == ("low", "high", close.index[989])
    assert (wild.summary()["value_at_risk"] > 1.5 * calm.summary()["value_at_risk"]).all()
    assert (wild.summary()["expected_shortfall"] > wild.summary()["value_at_risk"]).all()


def test_a_path_is_the_same_on_any_threads_and_among_any_others(close, labels):
    one, two, few = (
        simulate_forward(close, labels, horizon=252, n_paths=n_paths, n_jobs=n_jobs).outcomes
        for n_paths, n_jobs in [(9000, 1), (9000, 2), (50, 1)]
    )
    assert one.equals(two)
    assert one.iloc[:50].equals(few)
    assert one["buy_and_hold", "total_return"].is_unique


def test_a_regime_that_never_occurred_changes_nothing(close, labels):
    wider = labels.astype(pd.CategoricalDtype(["high", "panic", "low"]))
    assert simulate_forward(close, wider).outcomes.equals(simulate_forward(close, labels).outcomes)


def test_a_regime_first_seen_today_is_simulated(close, labels):
    labels.iloc[-1] = "panic"
    forward = simulate_forward(close, labels, horizon=1, cost_bps=0)
    falls = (close.diff() < 0).mean()
    assert forward["buy_and_hold"].loss_probability == pytest.approx(falls, abs=0.02)


def test_what_cannot_be_simulated_is_named(close, labels):
    with pytest.raises(ValueError, match="has no regime"):
        simulate_forward(close, labels.iloc[:-1])
    with pytest.raises(ValueError, match="not the signal"):
        simulate_forward(close, close)
    with pytest.raises(ValueError, match="rises and falls"):
        simulate_forward(close.cummax(), labels)
    with pytest.raises(ValueError, match="25,200"):
        simulate_forward(close, labels, horizon=10**9)
    with pytest.raises(ValueError, match="n_paths"):
        simulate_forward(close, labels, n_paths=10**9)
    with pytest.raises(ValueError, match="10,000 paths are usually enough"):
        simulate_forward(close, labels, n_paths=10**6, horizon=10**4)
