import numpy as np
import pandas as pd
import pytest

import strategies
from strategies import FILLS, backtest, portfolio

EVEN = {"A": 0.4, "B": 0.3, "C": 0.3}


def in_shares_and_cash(bars, orders, fill, cost, cash_rate, borrow_rate, delay):
    """The account as a broker keeps it: each close's equity, and the money paid in costs."""
    close, opens = (
        pd.concat({name: own[column] for name, own in bars.items()}, axis=1, sort=True)
        for column in ("close", "open")
    )
    years = np.diff(close.index) / pd.Timedelta(days=365.25)
    cash_rate, borrow_rate = ((1 + rate) ** years - 1 for rate in (cash_rate, borrow_rate))
    priced, marks = close.notna().to_numpy(), close.ffill().fillna(1.0).to_numpy()
    listed = (close.ffill().notna() & close.bfill().notna()).to_numpy()
    at_open = fill == "next_open"
    fills = opens.fillna(close.ffill()).fillna(1.0).to_numpy()[1:] if at_open else marks
    orders = orders.reindex(close.index).shift(delay).to_numpy()
    shares, waiting = np.zeros(len(bars)), np.full(len(bars), np.nan)
    cash, owed, equity = 1.0, 0.0, [1.0]
    for day in range(len(close) - 1):
        price, worth = fills[day], cash + shares @ fills[day]
        shares, cash = (each * (worth - owed) / worth for each in (shares, cash))
        worth -= owed
        waiting = np.where(np.isnan(orders[day]), waiting, orders[day])
        gone = ~(listed[day] & listed[day + at_open])
        trading = priced[day + at_open] & ~np.isnan(waiting) & ~gone
        wanted = np.where(trading, waiting * worth / price, shares * ~gone)
        # Purchases are cut by what the sales that are held up would have had to raise.
        size, held_up = np.abs(shares * price), ~trading & ~gone & ~np.isnan(waiting)
        unsold = np.where(held_up, size - np.abs(waiting) * worth, 0).clip(0).sum()
        more = (trading * (np.abs(wanted * price) - size)).clip(0)
        lacking = min(unsold, np.abs(wanted) @ price - worth, more.sum())
        if lacking > 0:
            wanted = wanted - np.sign(wanted) * more / price * lacking / more.sum()
        filled = trading & ~((lacking > 0) & (more > 0))
        owed = cost * np.abs(wanted - shares) @ (price * trading)
        cash -= (wanted - shares) @ price
        shares, waiting = wanted, np.where(filled | gone, np.nan, waiting)
        cash += cash * cash_rate[day] - borrow_rate[day] * np.maximum(-shares, 0) @ price
        equity.append(cash + shares @ marks[day + 1] - owed)
    return equity


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_money_is_conserved(make_bars, seed):
    random = np.random.default_rng(seed)
    bars = make_bars(150, "ABCD", seed, gaps=seed % 3 > 0)
    dates = bars["A"].index[np.r_[True, random.random(149) < random.uniform(0.05, 1)]]
    orders = pd.DataFrame(random.normal(0.2, 0.5, (len(dates), 4)), dates, list(bars))
    terms = {"fill": FILLS[seed % 2], "delay": int(random.integers(3))}
    terms |= {"cash_rate": random.uniform(0, 0.1), "borrow_rate": random.uniform(0, 0.1)}
    book = portfolio(bars, orders, cost_bps=25, **terms)
    assert np.allclose(
        book.equity, in_shares_and_cash(bars, orders, cost=0.0025, **terms), 1e-12, 0
    )
    assert np.allclose(book.contributions.sum(axis=1) + book.interest, book.returns, 0, 1e-14)
    interest = book.interest @ book.equity.to_numpy()[:-1]
    assert book.by_symbol()["profit"].sum() + interest == pytest.approx(book.equity.iloc[-1] - 1)
    assert book.turnover.iloc[:-1].mean() * 252 == pytest.approx(book.metrics["turnover"])


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize("fill", FILLS)
def test_one_symbol_long_or_flat_is_its_backtest(bars, fill, delay):
    own = bars["A"]
    positions = strategies.mean_reversion(own, long_only=True)
    terms = {"cost_bps": 10, "fill": fill, "delay": delay, "cash_rate": 0.03}
    run = backtest(own, positions, **terms)
    for orders in (positions, positions[positions.diff() != 0]):
        book = portfolio({"A": own}, orders.to_frame("A"), **terms)
        assert np.allclose(book.returns, run.returns, 0, 1e-14)
        assert np.allclose(book.metrics, run.metrics) and book.metrics.index.equals(
            run.metrics.index
        )
        assert np.allclose(book.weights["A"], run.positions)
    assert np.allclose(book.by_year(), run.by_year(), equal_nan=True)
    alone, found = strategies.scrutinize(own, positions, **terms), book.scrutinize()
    pd.testing.assert_frame_equal(found.checks, alone.checks)
    figures = ["days", "t", "t_timing", "p_now", "break_even_bps"]
    assert np.allclose(found.edge.summary()[figures], alone.edge.summary()[figures])


@pytest.mark.parametrize("cash_rate", [None, 0.03])
@pytest.mark.parametrize("fill", FILLS)
def test_any_positions_in_one_symbol_are_their_backtest(bars, fill, cash_rate):
    own, random = bars["A"], np.random.default_rng(0)
    positions = pd.Series(random.choice([-2, -1, -0.5, 0, 0.3, 1, 2], 100).repeat(4), own.index)
    terms = strategies.Terms(10, 1, fill, borrow_rate=0.02, cash_rate=cash_rate)
    run = backtest(own, positions, terms=terms)
    held = portfolio({"A": own}, positions.to_frame("A"), terms=terms)
    assert np.allclose(held.returns, run.returns, 0, 1e-14)
    assert np.allclose(held.metrics, run.metrics)


def test_intervals_are_a_backtests(prices):
    book, run = portfolio(prices[["A"]], {"A": 1}), backtest(prices["A"], 1.0)
    exact = ["cagr", "sharpe", "max_drawdown"]
    found, expected = (each.intervals(n_paths=200).loc[exact] for each in (book, run))
    assert np.allclose(found, expected)


def test_the_eight_funds(funds):
    equal = dict.fromkeys(funds, 1 / 8)
    free = portfolio(funds, equal, 0, rebalance="monthly").metrics
    assert free["total_return"] == pytest.approx(5.31478, abs=5e-6)
    assert free["sharpe"] == pytest.approx(0.7444, abs=5e-5)
    assert free["max_drawdown"] == pytest.approx(-0.36254, abs=5e-6)
    costly = portfolio(funds, equal, 10, rebalance="monthly")
    assert costly.metrics["total_return"] == pytest.approx(5.264, abs=5e-4)
    assert costly.edge_test().verdict() == "none"


@pytest.mark.slow
def test_agrees_with_bt(prices):
    bt = pytest.importorskip("bt")
    algos = [bt.algos.RunMonthly(), bt.algos.WeighSpecified(**EVEN), bt.algos.Rebalance()]
    for cost, margin in ((0, 1e-10), (10, 1e-4)):
        test = bt.Backtest(
            bt.Strategy("even", algos),
            prices,
            integer_positions=False,
            commissions=lambda shares, price, cost=cost: abs(shares) * price * cost / 1e4,
        )
        test.run()
        book = portfolio(prices, EVEN, cost, rebalance="monthly")
        assert test.strategy.prices.iloc[-1] / 100 == pytest.approx(book.equity.iloc[-1], margin)


@pytest.mark.slow
def test_agrees_with_vectorbt_on_longs_and_shorts(prices):
    vbt = pytest.importorskip("vectorbt")
    random = np.random.default_rng(0)
    orders = pd.DataFrame(random.uniform(-0.15, 0.3, prices.shape), prices.index, prices.columns)
    orders.iloc[1::2] = np.nan
    shared = {"group_by": True, "cash_sharing": True, "call_seq": "auto"}
    for cost, margin in ((0, 1e-10), (10, 1e-4)):
        peer = vbt.Portfolio.from_orders(
            prices, orders, size_type="targetpercent", fees=cost / 1e4, **shared
        )
        book = portfolio(prices, orders, cost)
        assert book.equity.iloc[-1] == pytest.approx(peer.final_value() / 100, margin)


def test_holdings_drift_without_orders(prices):
    book = portfolio(prices, EVEN, 0, rebalance="never")
    values = prices / prices.iloc[0] * pd.Series(EVEN)
    assert np.allclose(book.equity, values.sum(axis=1))
    assert np.allclose(book.weights, values.div(book.equity, axis=0))
    assert (book.turnover.iloc[1:] == 0).all()


@pytest.mark.parametrize("fill", FILLS)
def test_nothing_trades_without_a_price(make_bars, fill):
    bars = make_bars(gaps=True)
    book = portfolio(bars, EVEN, fill=fill, rebalance="daily")
    priced = book.close.notna()
    if fill in ("next_open", "intraday"):
        priced = priced.shift(-1, fill_value=True)
    assert (book.trades.to_numpy()[~priced] == 0).all()
    assert (book.weights["B"].loc[: bars["B"].index[0]].iloc[:-1] == 0).all()
    assert (book.weights["C"].loc[bars["C"].index[-1] :].iloc[1:] == 0).all()


@pytest.mark.parametrize("fill", FILLS[:2])
def test_a_symbol_that_lists_after_the_last_date_is_never_held(bars, fill):
    later, options = {**bars, "D": np.nan * bars["A"]}, {"target_volatility": 0.1}
    book = portfolio(later, strategies.allocate(later, **options).assign(D=0.1), fill=fill)
    without = portfolio(bars, strategies.allocate(bars, **options), fill=fill)
    assert np.allclose(book.returns, without.returns) and not book.weights["D"].any()
    assert np.allclose(book.scrutinize().checks["net_bps"], without.scrutinize().checks["net_bps"])


def test_an_order_waits_out_a_holiday():
    prices = pd.DataFrame({"A": [100.0, 100, 100, 100], "B": [100, np.nan, 150, 300]})
    book = portfolio(prices, pd.DataFrame({"B": [1.0]}, index=[1]), 0)
    assert book.returns.tolist() == [0, 1]


def test_a_halt_does_not_escape_the_fall():
    halted = np.r_[100, 100, np.full(30, np.nan), 40, 40]
    book = portfolio(pd.DataFrame({"A": 100.0, "B": halted}), {"B": 1}, 0)
    assert book.metrics["total_return"] == pytest.approx(-0.6)


def test_an_early_market_cannot_act_on_a_later_close():
    dates = pd.bdate_range("2015-01-01", periods=800)
    late, noise = np.random.default_rng(0).normal(0, 0.01, (2, 800))
    moves = pd.DataFrame({"Tokyo": np.roll(late, 1) + noise, "New York": late}, dates)
    prices, times = 100 * np.exp(moves.cumsum()), {"Tokyo": "15:00+09:00", "New York": "21:00"}
    follow = np.sign(moves[["New York"]]).set_axis(["Tokyo"], axis=1)
    assert portfolio(prices, follow, closes_at=dict.fromkeys(prices, 21)).edge_test().t > 10
    assert portfolio(prices, follow, closes_at=times).edge_test().verdict() == "none"

    def tokyo_money(prices, **terms):
        book = portfolio(prices, {"Tokyo": 0.5, "New York": 0.5}, 0, closes_at=times, **terms)
        return book.weights["Tokyo"].iloc[400] * book.equity.iloc[400]

    jumped = prices.copy()
    jumped.iloc[400:, 1] *= 1.3
    for terms in ({"rebalance": "daily"}, {"rebalance": "daily", "delay": 1}, {"band": 0.01}):
        assert tokyo_money(jumped, **terms) == pytest.approx(tokyo_money(prices, **terms))


@pytest.mark.parametrize("terms", [{"band": 0.01, "delay": 1}, {"rebalance": "weekly"}])
@pytest.mark.parametrize("fill", FILLS[:2])
def test_cutting_off_the_future_changes_no_return(make_bars, fill, terms):
    bars = make_bars(gaps=True)
    whole = portfolio(bars, EVEN, 10, fill, **terms).returns
    for end in whole.index[[170, 221, 290, 380]]:
        cut = portfolio({name: own[:end] for name, own in bars.items()}, EVEN, 10, fill, **terms)
        assert np.allclose(cut.returns, whole[:end], 0, 1e-15)


def test_a_calendar_trades_on_each_periods_first_close(prices):
    traded = portfolio(prices, EVEN, rebalance="quarterly").turnover
    firsts = prices.groupby(prices.index.to_period("Q")).head(1).index
    assert traded.index[traded > 0].equals(firsts)


def test_a_band_trades_only_once_it_is_left(prices):
    book = portfolio(prices, EVEN, band=0.02)
    drifted = (book.weights - book.trades - pd.Series(EVEN)).abs().max(axis=1)
    assert (book.turnover > 0).equals(drifted > 0.02)
    assert 2 < (book.turnover > 0).sum() < 40
    late = portfolio(prices, EVEN, band=0.02, delay=1).turnover.to_numpy() > 0
    assert not (late[1:] & late[:-1]).any()


def test_an_order_between_closes_is_decided_at_the_next(prices):
    book = portfolio(prices, pd.DataFrame(EVEN, pd.to_datetime(["2015-01-31"])))
    assert book.turnover.idxmax() == pd.Timestamp("2015-02-02")


def test_evaluate_from_opens_with_the_standing_order(prices):
    later = portfolio(prices, EVEN, evaluate_from="2015-06-10")
    assert later.returns.equals(portfolio(prices["2015-06-10":], EVEN).returns)


@pytest.mark.parametrize("fill", FILLS[:2])
def test_ruin(bars, fill):
    bars["A"].iloc[200:] *= 4
    book = portfolio(bars, {"A": -1, "B": 0.5}, fill=fill, rebalance="daily")
    assert (book.equity.iloc[200:] == 0).all() and "ruined on" in book.title
    assert np.allclose(book.contributions.sum(axis=1) + book.interest, book.returns)
    assert not book.weights.iloc[200:].any(axis=None) and not book.next_order.any(axis=None)
    assert book.edge_test().verdict() == "none"


@pytest.mark.parametrize(
    ("terms", "held", "target"),
    [
        ({}, [1, 0, 0], [0.25, -0.5, 0]),
        ({"fill": "next_open"}, [1, 0, 0], [0.25, -0.5, 0]),
        ({"delay": 1}, [0, 0, 0], [1, 0, 0]),
        ({"delay": 3}, [0, 0, 0], [0, 0, 0]),
    ],
)
def test_the_next_order_is_the_one_that_is_due(bars, prices, terms, held, target):
    orders = pd.DataFrame({"A": [0, 1.0, 0.25], "B": [0, 0.0, -0.5]}, prices.index[[0, -2, -1]])
    order = portfolio(bars, orders, **terms).next_order
    assert list(order) == ["held", "target", "trade", "decided"]
    assert np.allclose(order.T, [held, target, np.subtract(target, held), [0.25, -0.5, 0]])
    assert (portfolio(bars, EVEN, rebalance="never", **terms).next_order["trade"] == 0).all()


def test_prices_in_other_forms(bars, prices):
    expected = portfolio(prices, EVEN).returns
    downloaded = pd.concat(bars, axis=1).swaplevel(axis=1).rename(columns=str.title, level=0)
    for form in (bars, downloaded, prices[::-1], prices.reset_index(), dict(prices.items())):
        assert np.array_equal(portfolio(form, EVEN).returns, expected)


def test_a_coin_that_is_never_held_changes_nothing(make_bars):
    stock = make_bars(1500, "A")["A"]["close"]
    days = pd.date_range("2018-01-01", stock.index[-1])
    both = {"A": stock, "coin": pd.Series(100.0 + np.arange(len(days)), days)}
    idle = portfolio(both, {"A": 0}, cash_rate=0.05)
    assert np.allclose(idle.by_year()["cagr"], 0.05)
    alone, beside = (portfolio(each, {"A": 0.5}, cash_rate=0.05) for each in ({"A": stock}, both))
    assert np.allclose(beside.equity[stock.index], alone.equity, rtol=1e-6)
    assert beside.metrics["cagr"] == pytest.approx(alone.metrics["cagr"], rel=1e-5)
    assert np.allclose(beside.by_year().loc[:2017], alone.by_year().loc[:2017], equal_nan=True)
    for metric in ("volatility", "sharpe"):
        assert np.allclose(beside.by_year()[metric], alone.by_year()[metric], rtol=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: portfolio(p, {"A": 60, "B": 40}), "0.6 is 60%"),
        (lambda p: portfolio(p, [8, 8, 8]), "add up to 24 times the equity.*0.6 is 60%"),
        (lambda p: portfolio(p, {}), "name no symbol"),
        (lambda p: portfolio(p[["A"]], {"B": 0.4}), "Unknown symbol 'B'"),
        (lambda p: strategies.allocate(p[["A"]], weighting={"B": 0.4}), "Unknown symbol 'B'"),
        (lambda p: portfolio(p, EVEN, rebalance="never", band=0.1), "Drop one of them"),
        (lambda p: portfolio(p, {"AA": 1}), "Unknown symbol 'AA'"),
        (lambda p: portfolio(p, (0 * p).mask(p > 105)), r"fillna\(0\)"),
        (lambda p: portfolio(p, (0 * p).reset_index(drop=True)[:9]), "share no date"),
        (lambda p: portfolio(p[:100], 0 * p[100:]), "no row on or before"),
        (lambda p: portfolio(p, p["A"] * 0), "a column for each symbol"),
        (lambda p: portfolio(p.pct_change(), EVEN), "A: The close on"),
        (lambda p: portfolio(p.set_axis(["open", "high", "close"], axis=1), [1, 0, 0]), "bars"),
        (lambda p: portfolio(p, EVEN, fill="next_open"), "A: The next_open fill needs opens"),
        (lambda p: portfolio(p, EVEN, rebalance="montly"), "monthly"),
        (lambda p: portfolio(p, EVEN, band=5), "five points"),
        (lambda p: portfolio(p, EVEN, closes_at={"A": "noon"}), "a time in UTC"),
    ],
)
def test_bad_input(prices, call, message):
    with pytest.raises(ValueError, match=message):
        call(prices)


def test_charts(prices):
    book = portfolio(prices, {"A": 1, "B": -0.5}, rebalance="daily")
    assert book.plot_weights().get_title("left") == "On average 100% long and 50% short"
    assert book.plot().lines[1].get_ydata()[-1] == book.equity.iloc[-1]
