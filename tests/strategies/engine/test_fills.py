"""The four fills, and the terms that reach every reading of a book."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import regimes
from strategies import FILLS, backtest, edge_test, ibs, mean_reversion, pick_from_past, scrutinize


@pytest.fixture(scope="module")
def bars():
    return regimes.synthetic_prices(800, edge_bps=30)


def account(bars, weights, fill):
    """Equity at each close, from shares and cash."""
    cash, shares, values = 1.0, 0.0, [1.0]

    def trade(weight, price):
        nonlocal cash, shares
        equity = cash + shares * price
        shares, cash = weight * equity / price, (1 - weight) * equity

    for day, weight in enumerate(weights[:-1]):
        before, opened, closed = bars["close"].iloc[day], *bars[["open", "close"]].iloc[day + 1]
        trade(weight, before if fill in ("close", "overnight") else opened)
        if fill in ("overnight", "intraday"):
            trade(0.0, opened if fill == "overnight" else closed)
        values.append(cash + shares * closed)
    return values


@pytest.mark.slow
@given(weights=st.lists(st.floats(-3, 3), min_size=3, max_size=25), fill=st.sampled_from(FILLS))
def test_equity_is_that_of_an_account_of_shares_and_cash(bars, weights, fill):
    bars = bars.head(len(weights))
    assert_allclose(
        backtest(bars, weights, 0, fill=fill, cash_rate=0).equity, account(bars, weights, fill)
    )


@pytest.mark.slow
def test_the_next_open_account_is_vectorbts(bars):
    vectorbt = pytest.importorskip("vectorbt")
    positions = mean_reversion(bars, long_only=True)
    orders = positions.shift().where(positions.diff().shift() != 0)
    for cost_bps, tolerance in ((0, 1e-9), (5, 2e-3)):  # it takes its fee from the order's value
        theirs = vectorbt.Portfolio.from_orders(
            bars["close"],
            orders,
            size_type="targetpercent",
            price=bars["open"],
            fees=cost_bps / 1e4,
        )
        ours = backtest(bars, positions, cost_bps, fill="next_open")
        assert_allclose(ours.equity, theirs.value() / 100, rtol=tolerance)


@pytest.mark.parametrize("fill", ["overnight", "intraday"])
def test_a_round_trip_pays_twice_every_day(bars, fill):
    free, costly = (backtest(bars, -0.5, cost, fill=fill).returns for cost in (0, 3))
    assert_allclose(free - costly, 3e-4)


@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize("fill", FILLS)
def test_the_edge_test_reads_the_backtests_book(bars, fill, delay):
    terms = {"cost_bps": 4, "delay": delay, "fill": fill, "borrow_rate": 0.1}
    positions = mean_reversion(bars, where=bars.index < bars.index[-6])
    test, run = edge_test(bars, positions, **terms), backtest(bars, positions, **terms)
    assert (1 + test.returns).prod() == pytest.approx(run.equity.iloc[-1])


def test_results_are_counted_over_cash(bars):
    test, run = (judge(bars, mean_reversion, cash_rate=0.05) for judge in (edge_test, backtest))
    assert_allclose(
        test.returns, run.returns - backtest(bars, 0, cash_rate=0.05).returns, atol=1e-15
    )
    assert test.break_even_bps == pytest.approx(run.metrics["break_even_bps"])


@pytest.mark.slow
@pytest.mark.parametrize("fill", FILLS)
def test_cutting_off_the_future_changes_nothing(bars, fill):
    labels = pd.Series("any", bars.index)

    def results(bars):
        picked = pick_from_past(bars, labels, fill=fill, min_days=20, min_t=1)
        return picked, backtest(bars, picked, fill=fill).equity

    whole = results(bars)
    assert whole[0].any()
    for cut in range(100, 800, 37):
        for part, full in zip(results(bars.head(cut)), whole, strict=True):
            assert part.tolist() == full.head(cut).tolist()


def test_evaluate_from_warms_up_on_the_days_before(bars):
    slow, day = mean_reversion.with_options(lookback=50), bars.index[400]
    positions = slow(bars).loc[day:]
    warm = backtest(bars, slow, evaluate_from=f"{day:%Y-%m-%d}")
    assert warm.equity.tolist() == backtest(bars.loc[day:], positions).equity.tolist()
    checks = scrutinize(bars, slow, evaluate_from=day).checks
    pd.testing.assert_frame_equal(checks, scrutinize(bars.loc[day:], positions).checks)
    assert backtest(bars, slow, evaluate_from=2001).close.index[0] == pd.Timestamp("2001-01-01")
    for bad in ("2050", "soon"):
        with pytest.raises(ValueError, match="evaluate_from"):
            edge_test(bars, slow, evaluate_from=bad)


def test_stale_opens_are_refused_by_period_and_left_out_of_the_checks(bars):
    before = bars["close"].shift().bfill()
    early = bars.index.year < 2002
    stale = bars.assign(open=bars["open"].mask(early, before * (bars["close"] / before) ** 0.1))
    for judge in (backtest, edge_test):
        with pytest.raises(ValueError, match=r"stale.* from 2000-01-04 to 2001-12-31"):
            judge(stale, mean_reversion, fill="next_open")
        with pytest.raises(ValueError, match="needs opens"):
            judge(bars["close"], mean_reversion, fill="intraday")
    real = edge_test(stale, mean_reversion, fill="next_open", evaluate_from="2001-12-31")
    check = scrutinize(stale, mean_reversion).checks.loc["next open"]
    assert (check["days"], check["net_bps"]) == (real.days, pytest.approx(real.net_bps))
    assert check["period"].startswith("2001-12-31")
    at_the_close = edge_test(stale, mean_reversion).returns[real.returns.index]
    assert check["as_tested_bps"] == pytest.approx(1e4 * at_the_close.mean())
    assert "next open" not in scrutinize(bars["close"], mean_reversion).checks.index


def test_the_small_gaps_of_a_market_that_never_shuts_are_real(bars):
    ticks = np.exp(np.random.default_rng(0).normal(0, 1e-4, len(bars)))
    currency = bars.assign(open=bars["close"].shift().bfill() * ticks)
    at_open, at_close = (
        edge_test(currency, mean_reversion, fill=f) for f in ("next_open", "close")
    )
    assert at_open.gross_bps == pytest.approx(at_close.gross_bps, abs=0.5)


@pytest.mark.parametrize("rate", [0.9, 4, pd.Series(0.9, pd.to_datetime(["1999-01-01"]))])
def test_a_cash_rate_in_percent_is_refused(bars, rate):
    with pytest.raises(ValueError, match=r"If you mean [\d.]+%, pass 0\.0"):
        backtest(bars, 1, cash_rate=rate)


def test_the_fills_of_spy(reference_dir):
    spy = regimes.load_prices(reference_dir / "data/funds/SPY.csv", start=1999, end="2026-02-20")
    high = regimes.QuantileDetector().detect(spy).labels == "high"
    found = [
        [round(edge_test(spy, rule, where=high, fill=fill).gross_bps, 2) for fill in FILLS]
        for rule in (mean_reversion, ibs)
    ]
    assert found == [[8.14, 7.25, 3.30, 4.81], [6.59, 6.10, 2.31, 4.25]]
