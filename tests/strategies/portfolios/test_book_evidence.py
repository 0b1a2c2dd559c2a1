import numpy as np
import pandas as pd
import pytest

from strategies import LookAheadError, allocate, backtest, portfolio


def winners(prices, ahead=0, days=20):
    ranks = prices.pct_change(days).shift(-ahead).rank(axis=1)
    return (ranks == 1).astype(float)


def month_ends(table):
    return table.groupby(table.index.to_period("M")).tail(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [
        winners,
        lambda prices: month_ends(winners(prices)),
        lambda prices: winners(prices).resample("ME").last(),
        lambda prices: allocate(prices, weighting="equal_risk"),
        lambda prices: {"A": 0.5},
    ],
)
def test_a_causal_function_is_checked(prices, function):
    book = portfolio(prices, function)
    assert book.causality == "checked"
    assert book.returns.equals(portfolio(prices, function(prices)).returns)


@pytest.mark.parametrize(
    "function",
    [
        lambda prices: winners(prices, ahead=1),
        lambda prices: winners(prices, ahead=1, days=1).iloc[::21],
        lambda prices: winners(prices).resample("MS").last(),
        lambda prices: 0.002 / prices.pct_change().std(),
    ],
)
def test_a_function_that_peeks_is_refused(prices, function):
    with pytest.raises(LookAheadError, match="looks ahead"):
        portfolio(prices, function)
    assert "hindsight" in portfolio(prices, function, hindsight=True).scrutinize().title


def test_a_function_of_bars_is_checked_too(make_bars):
    def gaps(bars, ahead=0):
        each = {name: (own["close"] > own["open"]).shift(-ahead) for name, own in bars.items()}
        return pd.DataFrame(each).astype(float).fillna(0) / 3

    bars = make_bars(gaps=True)
    assert portfolio(bars, gaps).causality == "checked"
    with pytest.raises(LookAheadError):
        portfolio(bars, lambda bars: gaps(bars, 1))


def test_weights_from_outside_the_argument_are_unchecked(prices):
    made = winners(prices, ahead=1)
    assert portfolio(prices, lambda _: made).causality == "unchecked"
    assert portfolio(prices, made).causality == "unchecked"


def test_drift_is_no_edge(make_bars):
    rising = make_bars(1500, drift=3e-3)
    test = portfolio(rising, allocate(rising), rebalance="monthly").edge_test()
    assert test.t > 5 and test.verdict() == "none"


def test_a_planted_edge_is_found_and_needs_the_close():
    noise = np.random.default_rng(0).normal(0, 0.01, (4001, 4))
    prices = pd.DataFrame(100 * np.exp((noise[1:] - 0.12 * noise[:-1]).cumsum(axis=0)))
    scrutiny = portfolio(prices, allocate(prices, "mean_reversion")).scrutinize()
    assert scrutiny.edge.verdict() == "edge"
    assert scrutiny.checks.index[scrutiny.checks["net_bps_low"] <= 0].tolist() == [
        "one more day of delay"
    ]


def test_an_edge_that_rests_on_ticks_is_unproven(make_bars):
    prices = pd.DataFrame({name: own["close"] for name, own in make_bars(600).items()})
    prices["penny"] = np.random.default_rng(0).choice([0.20, 0.21], 600)
    test = portfolio(prices, allocate(prices, "mean_reversion")).edge_test()
    assert test.verdict() == "unproven" and test.reason().startswith("penny: ")


def test_the_drift_of_sound_symbols_does_not_vouch_for_ticks(make_bars):
    prices = pd.DataFrame({"A": make_bars(600, drift=4e-3)["A"]["close"]})
    prices["penny"] = np.random.default_rng(0).choice([0.20, 0.21], 600)
    weights = allocate(prices, "mean_reversion").assign(A=0.5)
    assert portfolio(prices, weights).edge_test().reason().startswith("penny: ")


def test_bounce_that_shows_only_in_the_whole_book_is_unproven():
    random, dates = np.random.default_rng(0), pd.bdate_range("2015-01-01", periods=600)
    true = 100 * np.exp(random.normal(0, [0.006, 0.012], (40, 600, 2)).reshape(40, -1).cumsum(1))
    quoted = (true * (1 + random.choice([-0.003, 0.003], true.shape))).reshape(40, 600, 2)
    bars = {name: pd.DataFrame(own, dates, ["open", "close"]) for name, own in enumerate(quoted)}
    weights = allocate(bars, "mean_reversion")
    test = portfolio(bars, weights).edge_test()
    assert test.verdict() == "unproven" and test.reason().startswith("It is earned between")
    closes = {name: own["close"] for name, own in bars.items()}
    assert portfolio(closes, weights).edge_test().spread_bps == pytest.approx(60, rel=0.2)


def two_zones(seed, n_days=750, drift=0.0):
    """Tokyo closes first, so it takes in most of New York's move on the next date."""
    late, own = np.random.default_rng(seed).standard_t(4, (2, n_days)) / 140
    moves = {"Tokyo": 0.4 * np.roll(late, 1) + 0.1 * late + own, "New York": late}
    dates = pd.bdate_range("2015-01-01", periods=n_days)
    return 100 * np.exp((pd.DataFrame(moves, dates) + drift).cumsum())


@pytest.mark.parametrize("closes_at", [None, {"New York": "21:00"}])
@pytest.mark.parametrize("seed", range(4))
def test_a_later_close_gives_no_edge_when_the_times_are_unknown(seed, closes_at):
    prices = two_zones(seed, drift=2e-3)
    follow = (prices[["New York"]].diff() > 0).set_axis(["Tokyo"], axis=1)
    timed = portfolio(prices, follow, closes_at={"Tokyo": "XTKS", "New York": "XNYS"})
    found = portfolio(prices, follow, closes_at=closes_at)
    assert found.returns.equals(timed.returns) and found.edge_test().verdict() != "edge"
    together = dict.fromkeys(prices, "21:00")
    assert portfolio(prices, follow, closes_at=together).edge_test().t > 5


def hours_apart(seed, hours, own, n_days=4000):
    """One walk that two markets sample at different hours, each with moves of its ``own`` too."""
    rng = np.random.default_rng(seed)
    walk = rng.normal(0, 0.01 / 24**0.5, 24 * (n_days + 1)).cumsum()
    logs = [walk[24 - early :: 24][:n_days] for early in (hours, 0)]
    logs += own * rng.normal(0, 0.01, (2, n_days)).cumsum(axis=1)
    prices = pd.DataFrame(100 * np.exp(logs.T), pd.bdate_range("2005", periods=n_days), [*"AB"])
    behind = np.sign(prices.pct_change().eval("B - A")).fillna(0.0) / 2
    return portfolio(prices, pd.DataFrame({"A": behind, "B": -behind}))


def test_a_gap_of_three_hours_that_nobody_gave_is_no_edge():
    tests = [hours_apart(seed, 3, own=0.7).edge_test() for seed in range(10)]
    assert np.median([test.t for test in tests]) > 4
    assert not any(test.verdict() == "edge" for test in tests)


def test_a_short_gap_shows_sooner_between_markets_that_move_closely_together():
    accounts = [hours_apart(seed, 3, own=0.0) for seed in range(10)]
    assert abs(np.mean([account.returns["2013":].mean() for account in accounts])) < 2e-4
    assert all(hours_apart(seed, 0, own=0.1).notices == () for seed in range(10))


def test_an_edge_that_needs_no_later_close_stands():
    prices = two_zones(0, 4000)
    prices["New York"] *= np.exp(np.random.default_rng(1).normal(0, 0.005, len(prices)))
    assert portfolio(prices, allocate(prices, "mean_reversion")).edge_test().verdict() == "edge"


def test_the_benchmark_is_the_same_symbols_at_the_same_risk(prices):
    book = portfolio(prices, {"A": 0.3}, cash_rate=0.02)
    found = book.against(n_paths=200)
    equal = portfolio(prices, allocate(prices), cash_rate=0.02, rebalance="monthly")
    assert found.table.loc["sharpe", "benchmark"] == pytest.approx(equal.metrics["sharpe"])
    assert found.table.loc["volatility", "difference"] == 0
    assert found.leverage == pytest.approx(book.metrics["volatility"] / equal.metrics["volatility"])
    assert not equal.against(n_paths=200).table.filter(like="difference").any(axis=None)


def test_other_benchmarks(prices):
    book, held = portfolio(prices, {"A": 1}), backtest(prices["B"], 1.0, cost_bps=0)
    for benchmark in ("B", prices["B"], held):
        table = book.against(benchmark, same_risk=False, n_paths=100).table
        assert np.allclose(table["benchmark"], held.metrics[table.index])
    with pytest.raises(ValueError, match="no price on 2015-01-01"):
        book.against(prices["B"][10:])


def test_a_clear_gain_is_called_one(prices):
    book = portfolio(prices, {"A": 0})
    assert book.against(n_paths=100).conclusion.startswith("No clear")
    tomorrow = np.sign(prices.diff().shift(-1)).fillna(0) / 3
    assert portfolio(prices, tomorrow).against().conclusion.startswith("A higher")
    assert portfolio(prices, -tomorrow).against().conclusion.startswith("A lower")


@pytest.mark.slow
def test_skfolios_weights_come_in_and_agree_with_its_own_returns(prices):
    optimization = pytest.importorskip("skfolio.optimization")

    def risk_parity(closes):
        returns = closes.pct_change().dropna()
        days = returns.index[252::252]
        fits = [optimization.RiskBudgeting().fit(returns.loc[:day].tail(252)) for day in days]
        return pd.DataFrame([fit.weights_ for fit in fits], days, closes.columns)

    book = portfolio(prices, risk_parity, 0, rebalance="daily")
    returns = prices.pct_change().dropna()
    peer = optimization.RiskBudgeting().fit(returns[1:253]).predict(returns[253:])
    assert book.causality == "checked" and np.allclose(book.returns, peer.returns)
