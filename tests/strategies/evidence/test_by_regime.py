import numpy as np
import pandas as pd
import pytest

from strategies import backtest, by_regime, correlations_by_regime

QUICK = {"n_paths": 200}


def test_the_figures_are_those_of_the_days_after_each_label(close, returns, labels):
    own = 0.5 * returns + np.random.default_rng(0).normal(0, 0.002, len(returns))
    table = by_regime(own, labels, market=close, **QUICK).table
    for regime, days in own.groupby(labels.shift()):
        equity = np.append(1, (1 + days).cumprod())
        expected = {
            "days": len(days),
            "mean_bps": 1e4 * days.mean(),
            "volatility": days.std() * 252**0.5,
            "sharpe": days.mean() / days.std() * 252**0.5,
            "max_drawdown": (equity / np.maximum.accumulate(equity)).min() - 1,
            "beta": np.polyfit(returns[days.index], days, 1)[0],
        }
        assert table.loc[regime, list(expected)].tolist() == pytest.approx(list(expected.values()))
        for name in list(expected)[1:]:
            assert (
                table.loc[regime, f"{name}_low"]
                < expected[name]
                < table.loc[regime, f"{name}_high"]
            )


def test_beta_has_statsmodels_error(close, returns):
    sm = pytest.importorskip("statsmodels.api")
    own = returns * np.random.default_rng(0).uniform(0, 2, len(returns))
    table = by_regime(own, pd.Series("all", close.index), market=close, **QUICK).table
    fit = sm.OLS(own, sm.add_constant(returns)).fit(cov_type="HAC", cov_kwds={"maxlags": 10})
    assert np.allclose(table[["beta_low", "beta_high"]], fit.conf_int().iloc[1])


def test_it_agrees_with_a_backtests_own_split(close, labels):
    run = backtest(close, "mean_reversion", cash_rate=0.03)
    found = by_regime(run.returns, labels, cash_rate=0.03, **QUICK).table
    shared = ["days", "volatility", "sharpe", "max_drawdown"]
    assert np.allclose(found[shared], run.by_regime(labels)[shared])


def test_a_days_own_label_says_nothing_of_its_return(returns):
    found = by_regime(returns, np.sign(returns), **QUICK)
    assert found.conclusion.startswith("The regimes do not differ")
    peeking = by_regime(returns, np.sign(returns).shift(-1), **QUICK)
    assert peeking.conclusion.startswith("The regimes differ in mean and Sharpe ratio")
    assert peeking.plot().get_title("left") == "The Sharpe ratio differs between the regimes"


def test_a_fund_with_other_holidays_takes_the_label_from_before_its_gap(close):
    labels = pd.Series("usual", close.index)
    labels.iloc[500] = "holiday"
    returns = close.drop(close.index[500]).pct_change()
    table = by_regime(returns, labels, market=close, **QUICK).table
    assert table.index.tolist() == ["usual"] and table["beta"].item() == pytest.approx(1)


def test_units(returns, labels):
    in_percent = by_regime(100 * returns, labels, unit="percent", **QUICK)
    assert np.allclose(in_percent.table, by_regime(returns, labels, **QUICK).table)
    assert "volatility" in repr(in_percent)
    with pytest.raises(ValueError, match="percentages"):
        by_regime(100 * returns, labels)


def test_few_days_get_no_interval_and_no_test(returns, labels):
    found = by_regime(returns[:150], labels, **QUICK)
    assert found.table["sharpe_low"].isna().all() and found.conclusion.startswith("Nothing")


def test_bad_input(close, returns, labels):
    with pytest.raises(ValueError, match="look like prices"):
        by_regime(close, labels)
    with pytest.raises(ValueError, match="cover other dates"):
        by_regime(returns[500:], labels[:400])
    with pytest.raises(ValueError, match="one column"):
        by_regime(pd.concat([returns, returns], axis=1), labels)


@pytest.fixture
def several(returns):
    own = np.random.default_rng(1).normal(0, 0.01, (len(returns), 4))
    return pd.DataFrame(own, returns.index, list("ABCD")).add(returns, axis=0)


def test_correlations_are_pandas(several, labels):
    several.iloc[:300, 0] = several.iloc[::9, 1] = np.nan
    found = correlations_by_regime(several, labels)
    for regime, days in several.groupby(labels.shift()):
        expected = days.corr()
        assert np.allclose(found.matrices[regime], expected)
        assert found.table.loc[regime, "correlation"] == pytest.approx(
            (expected.sum().sum() - 4) / 12
        )
        assert found.pair("A", "C").loc[regime, "correlation"] == pytest.approx(
            expected.loc["A", "C"]
        )
        each = found.by_symbol().xs(regime, level="regime")["correlation"]
        assert np.allclose(each, (expected.sum() - 1) / 3)
    assert found.conclusion.startswith("The mean correlation rises") and len(found.pairs()) == 12


def test_a_pair_that_changes_is_named_though_the_mean_does_not():
    rng, labels = np.random.default_rng(0), pd.Series(np.tile(np.repeat(["low", "high"], 50), 40))
    noise, sign = rng.normal(0, 0.01, (4000, 3)), np.where(labels.shift() == "high", 1, -1)
    returns = pd.DataFrame(
        {
            "stocks": noise[:, 0],
            "bonds": noise[:, 1] - 0.5 * sign * noise[:, 0],
            "gold": noise[:, 2] + 0.3 * sign * noise[:, 0],
            "other": rng.normal(0, 0.01, 4000) + 0.12 * sign * noise[:, 0],
        }
    )
    found = correlations_by_regime(returns, labels)
    low, high = (found.matrices[name].loc["stocks", "bonds"] for name in ("low", "high"))
    assert found.p_value > 0.05
    assert found.conclusion.startswith(
        f"stocks and bonds change most, from {low:.2f} in low to {high:.2f} in high. The mean"
    )
    unrelated = (pd.DataFrame(rng.normal(0, 0.01, (4000, 3))) for _ in range(20))
    said = [correlations_by_regime(each, labels).conclusion for each in unrelated]
    assert sum("perhaps by chance" in each for each in said) >= 15  # 18 are expected


def test_a_correlations_error_is_near_that_of_normal_theory():
    pairs = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 20_000) / 100
    table = correlations_by_regime(pairs, np.arange(20_000) // 500).table
    errors = (table["correlation_high"] - table["correlation_low"]) / 3.92
    assert 1 < errors.mean() / ((1 - 0.6**2) / 500**0.5) < 1.15


def test_the_chart_shows_pairs_or_symbols(several, labels):
    found = correlations_by_regime(several, labels)
    ticks = [[t.get_text() for t in found.plot(most_rows=n).get_yticklabels()] for n in (6, 5)]
    assert ticks[0][:2] == ["all pairs", "A and B"] and ticks[1] == ["all pairs", *"ABCD"]


def restamped(table, rule, how):
    """Weekly or monthly figures on their last day, or on their first as many vendors have them."""
    by_end = table.resample({"W-MON": "W-FRI", "SUN": "W-FRI", "MS": "ME"}.get(rule, rule)).agg(how)
    if rule == "MS":
        return by_end.set_axis(by_end.index.to_period("M").start_time)
    return by_end.set_axis(by_end.index - pd.Timedelta(days={"W-MON": 4, "SUN": 5}.get(rule, 0)))


@pytest.mark.parametrize(("first_day", "last_day"), [("MS", "ME"), ("W-MON", "W-FRI")])
def test_returns_stamped_on_their_first_day_are_split_as_on_their_last(
    close, labels, first_day, last_day
):
    early, late = (
        by_regime(restamped(close, rule, "last").pct_change()[1:], labels, market=close, **QUICK)
        for rule in (first_day, last_day)
    )
    assert early.table.equals(late.table) and np.allclose(early.table["beta"], 1)


@pytest.mark.parametrize("rule", ["W-FRI", "W-MON", "W-SUN", "SUN", "MS", "ME"])
def test_daily_returns_have_a_beta_of_one_against_their_own_slower_bars(close, rule):
    close = close.drop(close.index[::17])  # holidays
    bars = restamped(close, rule, "last")
    found = by_regime(close.pct_change()[1:], pd.Series("all", close.index), market=bars, **QUICK)
    assert found.table["beta"].item() == pytest.approx(1)
