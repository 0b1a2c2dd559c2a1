import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

from strategies import backtest, backtest_arrays, buy_and_hold, follow_through, mean_reversion


def holding(returns, freq="B", **options):
    dates = pd.date_range("2020-01-03", periods=len(returns) + 1, freq=freq)
    close = pd.Series(100 * np.cumprod([1, *(1 + np.array(returns))]), dates)
    return backtest(close, buy_and_hold, cost_bps=0, **options)


@given(
    weights=st.lists(st.floats(-2, 2) | st.sampled_from([-1.0, 0.0, 1.0]), min_size=5, max_size=40),
    cost_bps=st.floats(0, 50),
    delay=st.integers(0, 3),
)
def test_returns_follow_the_formula(weights, cost_bps, delay):
    close = pd.Series(np.exp(np.random.default_rng(0).normal(0, 0.02, len(weights)).cumsum()))
    held = pd.Series(weights).shift(delay, fill_value=0.0)
    move = close.pct_change().shift(-1)
    gross = held * move - (1.05 ** (1 / 252) - 1) * (held - 1).clip(lower=0)
    drifted = (held * (1 + move) / (1 + gross)).mask(held == -1, -1.0)
    expected = (gross - cost_bps / 1e4 * (held - drifted.shift(fill_value=0.0)).abs()).shift()
    run = backtest(close, weights, cost_bps, delay)
    assert_allclose(run.returns, expected.iloc[1:], atol=1e-15)
    assert run.positions.tolist() == held.tolist()
    assert run.equity.iloc[0] == 1


def test_a_position_earns_the_next_day():
    run = backtest(pd.Series([100.0, 110.0, 132.0, 66.0]), [0, 1, 0, 0], cost_bps=0)
    assert run.returns.to_dict() == pytest.approx({1: 0, 2: 0.2, 3: 0})


def test_metrics_equal_their_definitions(close):
    positions = mean_reversion(close, threshold=0.005)
    run = backtest(close, positions, cost_bps=2)
    net, held, equity = run.returns, positions.iloc[:-1].to_numpy(), run.equity
    under = equity < equity.cummax()
    expected = {
        "total_return": equity.iloc[-1] - 1,
        "cagr": equity.iloc[-1] ** (365.25 / (close.index[-1] - close.index[0]).days) - 1,
        "volatility": net.std() * 252**0.5,
        "sharpe": net.mean() / net.std() * 252**0.5,
        "sortino": net.mean() / (net.clip(upper=0) ** 2).mean() ** 0.5 * 252**0.5,
        "max_drawdown": run.drawdown.min(),
        "longest_drawdown": under.groupby((~under).cumsum()).sum().max(),
        "turnover": np.abs(np.diff(held, prepend=0)).mean() * 252,
        "exposure": np.abs(held).mean(),
        "hit_rate": (net[held != 0] > 0).mean(),
    }
    assert run.metrics.drop("break_even_bps").to_dict() == pytest.approx(expected)


def test_nothing_is_left_at_the_break_even_cost(close):
    foresight = np.sign(close.shift(-1) - close)
    cost = backtest(close, foresight, cost_bps=3).metrics["break_even_bps"]
    assert backtest(close, foresight, cost).returns.mean() == pytest.approx(0, abs=1e-15)


@pytest.mark.slow
def test_equity_equals_vectorbts_at_zero_cost(close):
    vectorbt = pytest.importorskip("vectorbt")
    positions = mean_reversion(close, threshold=0.003, target_volatility=0.05, max_leverage=1)
    theirs = vectorbt.Portfolio.from_orders(
        close, positions, size_type="targetpercent", init_cash=1e6
    )
    assert_allclose(backtest(close, positions, cost_bps=0).equity, theirs.value() / 1e6, rtol=1e-9)


def test_quantstats_takes_the_returns_and_agrees(close):
    stats = pytest.importorskip("quantstats").stats
    run = backtest(close, mean_reversion)
    for name in ("sharpe", "sortino", "volatility", "max_drawdown"):
        assert run.metrics[name] == pytest.approx(getattr(stats, name)(run.returns))


def test_a_first_day_loss_is_a_drawdown():
    assert holding([-0.10, 0.05]).metrics["max_drawdown"] == pytest.approx(-0.10)


def test_weekly_returns_are_annualised_as_weeks():
    assert holding([0.006] * 26, freq="W").metrics["cagr"] == pytest.approx(0.3649, abs=5e-5)


def test_constant_returns_have_no_sharpe_ratio():
    metrics = holding([0.001] * 250).metrics
    assert metrics[["sharpe", "sortino"]].isna().all()
    assert metrics["volatility"] == 0


def test_rates_are_yearly(close):
    idle = backtest(close, 0, cash_rate=0.01)
    days = close.index.to_series().diff().dt.days[1:]
    assert_allclose(idle.returns, 1.01 ** (days / 365.25) - 1)
    by_bars = backtest(close, 0, cash_rate=0.01, periods_per_year=252)
    assert_allclose(by_bars.returns, 0.00004, rtol=0.02)
    assert idle.metrics["cagr"] == pytest.approx(0.01)
    assert np.isnan(idle.metrics["sharpe"])
    fee = backtest(close, -0.5, 0).returns - backtest(close, -0.5, 0, borrow_rate=0.02).returns
    assert_allclose(fee, 0.5 * (1.02 ** (days / 365.25) - 1))
    assert backtest(close, 1, borrow_rate=0.02).returns.equals(backtest(close, 1).returns)


def test_leverage_pays_the_cash_rate_and_leaves_sharpe_alone(close):
    once, twice = (backtest(close, size, 0, cash_rate=0.05).metrics["sharpe"] for size in (1, 2))
    assert once == pytest.approx(twice)
    assert once < backtest(close, 1, 0).metrics["sharpe"]


def test_without_a_cash_rate_leverage_pays_five_percent_and_says_so():
    flat = pd.Series(100.0, pd.date_range("2020-01-31", periods=13, freq="ME"))
    assert backtest(flat, 2, 0).metrics["total_return"] == pytest.approx(1 / 1.05 - 1, abs=3e-4)
    assert "leverage paying 5% a year" in backtest(flat, 2).title
    for free in (backtest(flat, 2, 0, cash_rate=0), backtest(flat, 1, 0), backtest(flat, -2, 0)):
        assert free.metrics["total_return"] == 0 and "leverage" not in free.title
    market, twice = np.zeros(12), np.full((1, 13), 2.0)
    assert_allclose(
        backtest_arrays(market, twice, 0, periods_per_year=12)[0][0], backtest(flat, 2, 0).returns
    )
    assert not backtest_arrays(market, twice, 0, cash=0.0)[0].any()


def test_a_changing_cash_rate_applies_from_the_next_return(close):
    rates = pd.Series([0.0, 0.05], pd.to_datetime(["2014-12-01", "2015-01-06"]))
    earning = backtest(close, 0, cash_rate=rates).returns > 0
    assert earning.idxmax() == pd.Timestamp("2015-01-07")
    with pytest.raises(ValueError, match="no value on or before 2015-01-01"):
        backtest(close, 0, cash_rate=rates.iloc[1:])
    with pytest.raises(ValueError, match=r"0\.01 is 1%"):
        backtest(close, 0, cash_rate=100 * rates)


def test_ruin_is_final():
    run = backtest(pd.Series([100.0, 90.0, 225.0, 600.0, 10.0]), -1, cash_rate=0.02)
    assert run.equity.iloc[2:].tolist() == [0, 0, 0]
    assert run.returns.iloc[1:].tolist() == [-1, 0, 0]
    assert run.positions.tolist() == [-1, -1, 0, 0, 0]
    assert run.metrics[["total_return", "cagr", "max_drawdown"]].tolist() == [-1, -1, -1]
    assert "ruined on 2" in repr(run)


@pytest.mark.parametrize("order", ["C", "F"])
def test_many_columns_equal_one_at_a_time_on_any_threads(close, order):
    weights = np.random.default_rng(0).normal(size=(1000, 600)).copy(order)
    positions = pd.DataFrame(weights, close.index, copy=False)
    run = backtest(close, positions, 2, 1, n_jobs=2)
    assert_frame_equal(
        run.metrics, backtest(close, positions, 2, 1, n_jobs=1).metrics, check_exact=True
    )
    for column in (0, 333, 599):
        alone = backtest(close, positions[column], 2, 1)
        assert_series_equal(run.metrics.loc[column], alone.metrics, check_exact=True)
        assert_series_equal(run.equity[column], alone.equity, check_exact=True)


def test_arrays_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match=r"\(rules, 4\)"):
        backtest_arrays(np.zeros(3), np.zeros((2, 3)))


def test_later_changes_to_the_inputs_do_not_reach_the_result(close):
    positions = mean_reversion(close)
    run, expected = backtest(close, positions), backtest(close.copy(), positions.copy()).by_year()
    positions.iloc[:] = 0.0
    close.iloc[:] = 1.0
    assert_frame_equal(run.by_year(), expected)


def test_results_by_year_and_by_regime(close, labels):
    run = backtest(close, mean_reversion)
    years = (1 + run.returns).groupby(run.returns.index.year).prod() - 1
    assert_allclose(run.by_year()["total_return"], years)
    grouped, table = run.returns.groupby(labels.shift()), run.by_regime(labels)
    assert table["days"].to_dict() == grouped.size().to_dict()
    assert_allclose(table["net_bps"], 1e4 * grouped.mean())
    assert_allclose(table["sharpe"], grouped.mean() / grouped.std() * 252**0.5)


def test_a_regime_without_days_has_an_empty_row(close, labels):
    labels = labels.astype(pd.CategoricalDtype(["low", "high", "panic"], ordered=True))
    both = pd.concat([mean_reversion(close), follow_through(close)], axis=1)
    table = backtest(close, both).by_regime(labels)
    assert table.loc["follow_through"].index.tolist() == ["low", "high", "panic"]
    assert table.loc[("mean_reversion", "panic"), "days"] == 0
    assert table.loc[("mean_reversion", "panic"), ["net_bps", "cagr", "sharpe"]].isna().all()


@pytest.mark.parametrize(
    "option",
    [{"cost_bps": -1}, {"cost_bps": np.nan}, {"delay": -1}, {"delay": 10**30}, {"cash_rate": 5}],
)
def test_bad_terms_are_named(close, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        backtest(close, 1, **option)
