"""From holdings and weights to orders in shares."""

import io
import math
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regimes import load_markets, read_holdings
from regimes.daily._account import OrderRules, ShareOrder, account_orders, orders_csv
from regimes.data.holdings._valuation import AccountValue, value_account

DAYS = pd.bdate_range("2024-03-04", periods=5)


def markets(options=None, **closes):
    sources = {name: pd.Series(float(close), DAYS) for name, close in closes.items()}
    return load_markets(sources, **(options or {}))[0]


def holdings(text, **options):
    return read_holdings(pd.read_csv(io.StringIO(text)), **options)


def ordered(account, targets, **rules):
    plan = account_orders(account, targets, OrderRules(**rules))
    return [(order.symbol, order.shares) for order in plan.orders]


def test_sales_come_first_and_other_holdings_are_left_alone():
    held = holdings("symbol,shares\nA,100\nOTHER,7\ncash,1000")
    account = value_account(held, markets(A=90, B=30))
    assert account.equity == 10_000 and "OTHER" in account.notices[0]
    assert ordered(account, {"B": 0.5, "A": 0.5}) == [("A", -44), ("B", 165)]
    fine = ordered(account, {"B": 0.5, "A": 0.5}, fractions=True)
    assert dict(fine) == pytest.approx({"A": -44.444444, "B": 166.666666}, abs=1e-5)
    assert ordered(account, {"B": 0.1, "A": 0.85}, min_trade=600) == [("B", 33)]


def test_costs_are_paid_from_the_cash():
    account = value_account(holdings("symbol,shares\ncash,10000"), markets(A=100))
    assert ordered(account, {"A": 1}) == [("A", 100)]
    assert ordered(account, {"A": 1}, cost_bps=1) == [("A", 99)]
    assert ordered(account, {"A": 2}) == [("A", 200)]
    assert ordered(account, {"A": -1}) == [("A", -100)]


def test_a_short_sale_that_cannot_be_made_pays_for_no_purchase():
    account = value_account(holdings("symbol,shares\ncash,10000"), markets(A=100, B=6000))
    assert ordered(account, {"A": 1.5, "B": -0.5}) == [("A", 100)]


def test_orders_that_the_file_does_not_show_yet_are_not_given_twice():
    account = value_account(holdings("symbol,shares\ncash,1000"), markets(A=10), given={"A": 100})
    assert (account.cash, account.shares_in_file, ordered(account, {"A": 1})) == (0, {}, [])


@pytest.mark.parametrize(
    ("theirs", "ours"), [("BRK/B", "BRK-B"), ("brk b", "BRK-B"), ("BP.", "BP.L"), ("SPX", "^GSPC")]
)
def test_a_brokers_spelling_is_matched(theirs, ours):
    account = value_account(holdings(f"symbol,shares\n{theirs},10\ncash,0"), markets(**{ours: 5}))
    (order,) = account_orders(account, {ours: 0}, OrderRules()).orders
    assert order == ShareOrder(ours, theirs, 10, -10, 5, -50)


def test_a_price_that_differs_stops_only_that_symbols_order():
    text = "symbol,shares,price\nA,10,200\nB,0,\ncash,2000,"
    account = value_account(holdings(text), markets(A=100, B=10))
    plan = account_orders(account, {"A": 0.5, "B": 0.5}, OrderRules())
    assert [(order.symbol, order.shares) for order in plan.orders] == [("B", 200)]
    assert "price of A is 200 and ours 100" in plan.notices[0]
    assert not value_account(holdings(text), markets(A=205)).doubtful


@pytest.mark.parametrize("price", [450, 4.5])
def test_pence_are_counted_in_pounds(price):
    held = holdings(f"symbol,shares,price,currency\nBP,200,{price},GBP\ncash,100,,GBP")
    account = value_account(held, markets({"currencies": {"BP.L": "GBp"}}, **{"BP.L": 450}))
    assert (account.currency, account.equity, account.doubtful) == ("GBP", 1000, {})


def test_amounts_in_different_currencies_are_never_added():
    two = {"SPY": 100, "7203.T": 3000}
    targets = dict.fromkeys(two, 0.5)
    unheld = value_account(holdings("symbol,shares\nSPY,1\ncash,900"), markets(**two))
    assert ordered(unheld, targets) == [("SPY", 4)] and "unconverted" in unheld.doubtful["7203.T"]

    text = "symbol,shares,price,currency\n7203,10,3000,JPY\ncash,700,,USD"
    unconverted = value_account(holdings(text), markets(**two))
    assert unconverted.equity is None and ordered(unconverted, targets) == []
    rates = {"currency": "USD", "exchange_rates": {"JPYUSD": pd.Series(0.01, DAYS)}}
    converted = value_account(holdings(text, **rates), markets(rates, **two))
    assert converted.equity == 1000 and ordered(converted, targets) == [("SPY", 5), ("7203.T", 6)]
    split = value_account(holdings(text.replace("3000", "6000"), **rates), markets(rates, **two))
    assert split.equity == 1300 and list(split.doubtful) == ["7203.T"]


def test_a_failed_source_is_valued_by_the_file_or_stops_all_orders():
    priced = holdings("symbol,shares,price\nA,10,50\ncash,500,")
    assert ordered(value_account(priced, markets(B=10), ["A"]), {"B": 0.5}) == [("B", 50)]
    unpriced = value_account(holdings("symbol,shares\nA,10\ncash,500"), markets(B=10), ["A"])
    plan = account_orders(unpriced, {"B": 0.5}, OrderRules())
    assert not plan.orders and "equity is unknown" in plan.notices[0]


def test_a_line_with_no_number_of_shares_is_not_bought_again():
    account = value_account(holdings("symbol,shares,value\nA,,900\ncash,,100"), markets(A=10, B=10))
    assert ordered(account, {"A": 0.5, "B": 0.5}) == [] and "A" in account.doubtful


def test_shares_are_valued_as_traded_and_not_as_adjusted():
    prices = pd.DataFrame({"Close": 100.0, "Adj Close": 80.0}, DAYS)
    account = value_account(
        holdings("symbol,shares,price\nA,1,100"), load_markets({"A": prices})[0]
    )
    assert account.prices == {"A": 100} and not account.doubtful


def test_the_file_of_orders_keeps_names_as_text():
    orders = [ShareOrder("=A()", "+A", 1.5, -1.0, 10.25, -10.25)]
    assert orders_csv(orders, "USD").splitlines() == [
        "symbol,broker_symbol,side,held,shares,price,amount,currency",
        "'=A(),'+A,sell,1.5,-1,10.25,-10.25,USD",
    ]
    assert len(orders_csv([], None).splitlines()) == 1


@st.composite
def accounts(draw):
    names, short = "ABCDE"[: draw(st.integers(1, 5))], draw(st.booleans())
    prices = {name: draw(st.integers(5, 200_000)) / 100 for name in names}
    shares = {name: draw(st.integers(-300 * short, 1000)) / 4 for name in names}
    worth = sum(shares[name] * prices[name] for name in names)
    cash = draw(st.integers(1, 200_000)) - (worth if draw(st.booleans()) else min(worth, 0))
    weights = {
        name: draw(st.integers(-10 * short, 10)) for name in names if draw(st.integers(0, 5))
    }
    scale = draw(st.sampled_from([0.5, 1, 1, 2])) / max(sum(map(abs, weights.values())), 1)
    rules = OrderRules(
        draw(st.sampled_from([0, 500])), draw(st.booleans()), draw(st.sampled_from([0, 1, 50]))
    )
    targets = {name: weight * scale for name, weight in weights.items()}
    return AccountValue("USD", cash, shares, prices), targets, rules


def filled(account, plan):
    trades = {order.symbol: order.shares for order in plan.orders}
    shares = {name: count + trades.get(name, 0) for name, count in account.shares.items()}
    return replace(account, shares=shares, cash=plan.cash_after)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(accounts())
def test_orders_keep_every_limit(case):
    account, targets, rules = case
    plan = account_orders(account, targets, rules)
    after, amounts = filled(account, plan), [order.amount for order in plan.orders]
    costs = sum(map(abs, amounts)) * rules.cost_bps / 1e4
    assert after.equity == pytest.approx(account.equity - costs, abs=1e-6)
    assert [amount > 0 for amount in amounts] == sorted(amount > 0 for amount in amounts)
    grown = False
    for order in plan.orders:
        assert order.symbol in targets and abs(order.amount) >= rules.min_trade
        assert rules.fractions or order.shares == round(order.shares)
        wanted, now = (
            targets[order.symbol] * account.equity / order.price,
            after.shares[order.symbol],
        )
        assert abs(now - wanted) <= abs(order.held - wanted) + 1e-6
        assert now * order.held >= 0 or now * wanted > 0  # no position that nobody asked for
        grown |= abs(now) > abs(order.held) or now * order.held < 0
    if grown:
        leverage = max(1, sum(map(abs, targets.values())))
        assert sum(map(abs, after.values.values())) <= leverage * after.equity + 1e-4
        assert after.cash >= min(0, 1 - sum(targets.values())) * account.equity - 1e-4


@settings(max_examples=150, derandomize=True, deadline=None)
@given(accounts())
def test_fractions_at_no_cost_reach_the_targets_and_then_order_nothing(case):
    account, targets, _ = case
    targets = dict.fromkeys(account.prices, 0.0) | targets
    after = filled(account, account_orders(account, targets, OrderRules(fractions=True)))
    for name, weight in targets.items():
        assert math.isclose(after.values[name], weight * account.equity, abs_tol=0.1)
    assert not account_orders(after, targets, OrderRules(min_trade=0.1, fractions=True)).orders
