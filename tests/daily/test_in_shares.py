"""With a broker's file the job orders shares, and nobody buys twice."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

import regimes

CLOSES = pd.DataFrame(
    {
        name: regimes.synthetic_prices(330, random_state=seed, start="2020-01-06")["close"] / 10
        for seed, name in enumerate(("AAA", "BBB"))
    }
)
SETTINGS = "sources = 'x.csv'\nholdings = 'held.csv'\nout = '.'\ncost_bps = 0\n"
MIX = "[portfolio]\nweights = { AAA = 0.6, BBB = 0.4 }\n"


def export(job, cash, **shares):
    rows = "".join(f"{symbol},{count}\n" for symbol, count in shares.items())
    Path("held.csv").write_text(f"Symbol,Shares\n{rows}Cash,{cash}\n")
    os.utime("held.csv", (job.now.timestamp(),) * 2)


def orders(job):
    found = json.loads(job.run("today --config job.toml --json").stdout)
    return {order["symbol"]: order["shares"] for order in found["orders"]}


@pytest.fixture
def account(job):
    Path("job.toml").write_text(SETTINGS + MIX)
    job.save(CLOSES[:320])
    export(job, 1000, BBB=500, OTHER=7)
    return job


def test_the_orders_are_the_targets_less_the_file_with_sales_first(account):
    price = CLOSES.iloc[319]
    equity = 1000 + 500 * price["BBB"]
    found = account.json("today --config job.toml")
    sale, purchase = found["orders"]
    assert (sale["symbol"], sale["shares"]) == ("BBB", round(0.4 * equity / price["BBB"] - 500))
    assert purchase["shares"] == pytest.approx(0.6 * equity / price["AAA"] - 1, abs=1)
    assert purchase["trade"] == pytest.approx(purchase["shares"] * price["AAA"] / equity)
    assert found["account"][0]["equity"] == pytest.approx(equity)
    assert 0 <= found["account"][0]["cash_after"] < price.sum()
    assert "OTHER" in " ".join(found["account"][0]["notices"])
    written = pd.read_csv("orders.csv")
    assert written["shares"].tolist() == [sale["shares"], purchase["shares"]]
    assert written["order"].tolist() == [1, 2]


def test_the_flag_names_the_folder_of_the_orders(account):
    assert account.run("today --config job.toml --out tonight").exit_code == 0
    assert pd.read_csv("tonight/orders.csv")["symbol"].tolist() == ["BBB", "AAA"]


def test_a_rerun_orders_nothing_and_keeps_the_file_of_orders(account):
    assert orders(account)
    written = Path("orders.csv").read_text()
    assert account.run("today --config job.toml --only-changes").stdout == ""
    assert "older than the last order" in account.run("today --config job.toml").stdout
    assert Path("orders.csv").read_text() == written


@pytest.mark.slow
def test_an_old_file_is_named_and_gives_the_orders_of_a_new_one(account):
    first, price = orders(account), CLOSES.iloc[319]
    account.save(CLOSES[:329])
    said = account.run("today --config job.toml --only-changes").stdout
    assert "older than the last order" in said
    from_the_old = pd.read_csv("orders.csv")

    cash = 1000 - sum(price[symbol] * shares for symbol, shares in first.items())
    export(account, cash, AAA=first["AAA"], BBB=500 + first["BBB"])
    assert "older" not in account.run("today --config job.toml --ledger new.db").stdout
    columns = ["symbol", "held", "shares"]
    assert len(from_the_old)
    assert pd.read_csv("orders.csv")[columns].equals(from_the_old[columns])


def test_orders_that_a_newer_file_shows_unfilled_are_given_again(account):
    first = orders(account)
    account.save(CLOSES[:321])
    export(account, 1000, BBB=500)
    assert orders(account) == pytest.approx(first, rel=0.05)


def test_a_corrected_close_orders_the_difference_in_shares(job):
    Path("job.toml").write_text(SETTINGS + "[backtest]\nrule = 'follow_through'\nlong_only = true")
    wrong = CLOSES[["AAA"]][:320].copy()
    wrong.iloc[-1] = wrong.iloc[-2] * 1.01
    job.save(
        wrong.assign(BBB=CLOSES["BBB"].iloc[0] - CLOSES["BBB"][:320].diff().abs().cumsum() / 99)
    )
    export(job, 10_000)
    bought = orders(job)
    assert bought == {"AAA": 5000 // wrong["AAA"].iloc[-1]}  # each has half of the equity
    prices = pd.read_csv("x.csv", index_col=0, parse_dates=True)
    prices.iloc[-1, 0] = prices.iloc[-2, 0] * 0.99
    job.save(prices)
    (order,) = job.json("today --config job.toml")["orders"]
    assert (order["shares"], order["amends"]) == (-bought["AAA"], 1)


def test_a_failed_source_leaves_the_others_part_as_it_was(job):
    job.save(CLOSES["AAA"][:320].rename("close"), "AAA.csv")
    export(job, 10_000)
    result = job.run("today AAA.csv BBB.csv --rule buy-and-hold --holdings held.csv --json")
    (order,) = json.loads(result.stdout)["orders"]
    assert (result.exit_code, order["shares"]) == (3, 5000 // CLOSES["AAA"].iloc[319])


def test_the_text_says_when_to_trade_in_which_currency_and_what_the_risk_leaves_out(account):
    Path("held.csv").write_text("Symbol,Shares,Currency\nBBB,500,USD\nOTHER,7,USD\nCash,1000,USD")
    said, day = account.run("today --config job.toml").stdout, CLOSES.index[319].date()
    assert f" USD) as soon as you can after the close of {day}. This is order 1." in said
    assert "but it has passed" in said and "This leaves out OTHER." in said


def test_an_order_for_the_next_open_is_not_called_past(job):
    job.save(regimes.synthetic_prices(330))
    said = job.run("today x.csv --rule buy-and-hold --fill next-open").stdout
    assert "at the first open after" in said and "has passed" not in said


def test_an_account_with_only_other_holdings_is_not_called_safe(account):
    export(account, 1000, OTHER=7)
    said = account.run("today x.csv --holdings held.csv").stdout
    assert "That is not worked out for OTHER" in said and "After the orders" not in said


def test_a_position_whose_prices_failed_is_not_called_safe(job):
    for name in CLOSES:
        job.save(CLOSES[name].rename("close"), f"{name}.csv")
    line = "today AAA.csv BBB.csv --rule buy-and-hold"
    assert "leaves out" not in job.run(line).stdout
    Path("BBB.csv").write_text("")
    assert "This leaves out BBB." in job.run(line).stdout


def test_holdings_are_not_traded_in_the_default_indices(account):
    result = account.run("today --holdings held.csv")
    assert result.exit_code == 2 and "Name the symbols" in result.stderr


@pytest.mark.parametrize("fill", ["overnight", "intraday"])
@pytest.mark.parametrize("position", [0, 1])
def test_a_round_trip_ends_with_nothing_though_the_file_had_shares(job, fill, position):
    bars = regimes.synthetic_prices(330)
    Path("job.toml").write_text(f"{SETTINGS}fill = '{fill}'\n[backtest]\nrule = {position}")
    job.save(bars[:320])
    export(job, 100_000, x=10)
    (first,) = job.json("today --config job.toml")["orders"]
    assert ("get out of the whole position" in first["text"]) == bool(position)
    for n in (321, 322):  # and nobody exports the file again
        job.save(bars[:n])
        close = bars["close"].iloc[n - 1]
        assert orders(job) == ({"x": 100_000 // close + 10} if position else {})
        assert orders(job) == {}


def test_a_member_too_short_to_study_is_not_called_left_out(job):
    job.save(CLOSES["AAA"].rename("close"), "AAA.csv")
    job.save(CLOSES["BBB"][-30:].rename("close"), "BBB.csv")
    said = job.run("today AAA.csv BBB.csv --portfolio").stdout
    assert "BBB: Buy 50% of equity" in said and "BBB: It is traded with the portfolio" in said


IN_PERCENT = "today x.csv --rule buy-and-hold"
IN_SHARES = f"{IN_PERCENT} --holdings held.csv --out ."


def given(job, line):
    """The symbols and shares of all the orders that a run leaves its reader to place."""
    found = job.json(line)
    return [(each["symbol"], each["shares"]) for each in found["earlier_orders"] + found["orders"]]


def test_the_first_file_takes_the_place_of_the_orders_in_percent(account):
    assert given(account, IN_PERCENT) == [("AAA", None), ("BBB", None)]
    said = account.run(IN_SHARES).stdout
    assert "take their place" in said and "amends" not in said and "% of equity as" not in said
    alone = given(account, f"{IN_SHARES} --ledger new.db")
    assert len(alone) == 2 and given(account, IN_SHARES) == alone


def test_a_run_that_forgets_the_file_does_not_double_its_orders(account):
    first = given(account, IN_SHARES)
    written = Path("orders.csv").read_text()
    assert given(account, IN_PERCENT) == given(account, IN_SHARES) == first
    assert Path("orders.csv").read_text() == written


def test_an_order_in_percent_between_two_files_leaves_one_set_of_orders(account):
    first = given(account, "today --config job.toml")
    Path("job.toml").write_text(
        "sources = 'x.csv'\n[portfolio]\nweights = { AAA = 0.1, BBB = 0.4 }"
    )
    assert account.json("today --config job.toml")["orders"]
    Path("job.toml").write_text(SETTINGS + MIX)
    for _ in range(2):
        assert given(account, "today --config job.toml") == first
        assert pd.read_csv("orders.csv")["shares"].tolist() == [shares for _, shares in first]


@pytest.mark.parametrize("fractions", ["true", "false"])
@pytest.mark.parametrize("weight", [0.6, 0.2])
def test_a_rerun_has_paid_the_costs_of_the_orders_that_it_counts(account, fractions, weight):
    settings = SETTINGS.replace("cost_bps = 0", f"cost_bps = 30\nfractions = {fractions}")
    Path("job.toml").write_text(settings + MIX.replace("0.6", str(weight)))
    export(account, 1_000_000, BBB=500)
    first, again = (account.json("today --config job.toml") for _ in range(2))
    assert len(first["orders"]) == 2 and again["orders"] == []
    assert again["account"][0]["cash_after"] == pytest.approx(first["account"][0]["cash_after"])


def test_an_order_that_the_file_shows_filled_is_not_written_again_with_its_amendment(account):
    first = orders(account)
    export(account, 20_000, AAA=first["AAA"], BBB=500 + first["BBB"])  # and some cash has come in
    more = orders(account)
    assert more.keys() == first.keys() and orders(account) == {}
    assert dict(pd.read_csv("orders.csv")[["symbol", "shares"]].to_numpy()) == more
    assert len(pd.read_csv("orders.csv")) == 2
