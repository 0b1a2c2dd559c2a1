"""An order is the target less what is held, in each way that a real job's evenings go wrong."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies

BARS = {
    name: regimes.synthetic_prices(360, random_state=seed, start="2020-01-06")
    for seed, name in enumerate("ABC")
}
DATES = BARS["A"].index
REVERTING = "[backtest]\nrule = 'mean_reversion'"
with_and_without_a_ledger = pytest.mark.parametrize("memory", ["ledger = 'ledger.db'\n", ""])


def evening(job, n, settings, names="A", file="job.toml", **own):
    """A run on the evening of the ``n``-th bar. ``own`` replaces a symbol's prices."""
    for name in names:
        own.get(name, BARS.get(name, BARS["A"])[:n]).to_csv(f"{name}.csv")
    job.now = DATES[n - 1].tz_localize("UTC") + pd.Timedelta(hours=23)
    Path(file).write_text(f"sources = {[f'{name}.csv' for name in names]}\n{settings}")
    return json.loads(job.run(f"today --config {file} --json").stdout)


def trades(found):
    return {order["symbol"]: order["trade"] for order in found["orders"]}


def moved(n, *factors):
    """A's first ``n`` bars, whose last closes are these multiples of the one before."""
    close = BARS["A"]["close"][:n].copy()
    close.iloc[-len(factors) :] = close.iloc[-len(factors) - 1] * np.cumprod(factors)
    return close


@with_and_without_a_ledger
def test_a_correction_orders_the_difference_and_names_what_it_amends(job, memory):
    settings = memory + REVERTING
    assert trades(evening(job, 340, settings, A=moved(340, 0.99))) == {"A": 1}
    assert trades(evening(job, 341, settings, A=moved(341, 0.99, 1.01))) == {"A": -2}
    (order,) = evening(job, 341, settings, A=moved(341, 0.99, 0.99))["orders"]
    assert (order["trade"], order["number"], order["amends"]) == (2, 3, 2)
    assert "amends order 2" in order["text"]
    again = evening(job, 341, settings, A=moved(341, 0.99, 0.99))
    assert (again["orders"], len(again["earlier_orders"])) == ([], 2)


@with_and_without_a_ledger
def test_new_weights_and_symbols_are_ordered_from_what_is_held(job, memory):
    def mix(**weights):
        table = ", ".join(f"{name} = {weight}" for name, weight in weights.items())
        return trades(evening(job, 340, f"{memory}[portfolio]\nweights = {{ {table} }}", weights))

    assert mix(A=0.8, B=0.2) == pytest.approx({"A": 0.8, "B": 0.2})
    assert mix(A=0.2, B=0.8) == pytest.approx({"A": -0.6, "B": 0.6})
    assert mix(A=0.2, C=0.8) == pytest.approx({"B": -0.8, "C": 0.8})


def test_a_renamed_price_file_or_settings_file_orders_nothing(job):
    assert trades(evening(job, 340, REVERTING))
    assert not trades(evening(job, 340, REVERTING, "Z"))
    Path("job.toml").unlink()
    assert not trades(evening(job, 340, f"cost_bps = 3\n{REVERTING}", "Z", "new.toml"))


def test_two_jobs_in_one_ledger_keep_their_own_accounts(job):
    for file, size in (("one.toml", 1), ("two.toml", 0.5), ("one.toml", -1), ("two.toml", 0.25)):
        evening(job, 340, f"ledger = 'ledger.db'\n[backtest]\nrule = {size}", file=file)
    orders = job.ledger.orders()
    assert orders["account"].tolist() == [1, 2, 1, 2]
    assert orders["trade"].tolist() == [1, 0.5, -2, -0.25]


@pytest.mark.slow
def test_a_portfolio_is_not_traded_while_a_members_file_has_stopped(job):
    settings = "[portfolio]\nweighting = 'equal'"
    evening(job, 320, settings, "ABC")
    for n in (321, 322, 326, 331, 345):
        found = evening(job, n, settings, "ABC", C=BARS["C"][:320])
        assert (found["orders"], found["account"][0]["is_halted"]) == ([], True)
        assert sum(row["position"] for row in found["today"]) == pytest.approx(1)
        assert any(event["subject"] == "halt" for event in found["events"])
    grown = pd.Series(
        {name: bars["close"].iloc[345] / bars["close"].iloc[319] for name, bars in BARS.items()}
    )
    expected = (1 / 3 - grown / grown.sum()).to_dict()
    assert trades(evening(job, 346, settings, "ABC")) == pytest.approx(expected)


def test_a_source_that_fails_keeps_its_position_and_one_that_is_dropped_is_sold(job):
    holding = "[backtest]\nrule = 'buy_and_hold'"
    evening(job, 340, holding, "AB")
    assert not trades(evening(job, 341, holding, "AB", B=pd.DataFrame()))
    assert not trades(evening(job, 342, holding, "AB"))
    assert trades(evening(job, 343, holding, "A")) == {"B": -1}


@pytest.mark.parametrize("fault", ["stale", "running", "repeated"])
def test_there_is_no_order_on_a_doubtful_price(job, fault):
    evening(job, 340, REVERTING, A=moved(340, 0.99))
    job.save(moved(341, 0.99, 1 if fault == "repeated" else 1.01), "A.csv")
    job.now += pd.Timedelta(hours={"stale": 240, "running": -7, "repeated": 0}[fault])
    found = json.loads(job.run("today --config job.toml --json").stdout)
    assert (found["orders"], list(found["account"][0]["no_order"])) == ([], ["A"])
    assert [found["today"][0][name] for name in ("position", "target", "trade")] == [1, -1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("fill", ["intraday", "overnight"])
def test_every_round_trip_is_told_once(job, fill):
    settings, told = f"fill = '{fill}'\n{REVERTING}", []
    for n in (340, 341, 341, 342, 343, 344):
        told += trades(evening(job, n, settings)).values()
    assert told == strategies.mean_reversion(BARS["A"])[339:344].tolist()


def test_an_early_markets_order_is_told_when_it_is_decided(job):
    settings = "[portfolio]\nrebalance = 'weekly'\n[closes_at]\nA = '21:00'\nB = '06:00'"
    evening(job, 340, settings, "AB")
    assert DATES[340].day_name() == "Monday"
    orders = evening(job, 341, settings, "AB")["orders"]
    assert [(order["symbol"], order["waits"]) for order in orders] == [("A", False), ("B", True)]
    assert not trades(evening(job, 342, settings, "AB"))


@pytest.mark.slow
@pytest.mark.parametrize("has_the_running_bar", [False, True])
def test_a_fund_and_a_coin_in_a_band_are_left_alone(job, has_the_running_bar):
    days = pd.date_range(DATES[0], DATES[-1])
    coin = regimes.synthetic_prices(len(days), random_state=7)["close"].set_axis(days)
    told = []
    for n in range(340, 352):
        shown = coin[: DATES[n - 1]].iloc[: None if has_the_running_bar else -1]
        told.append(len(evening(job, n, "[portfolio]\nband = 0.2", "AX", X=shown)["orders"]))
    assert told == [2] + [0] * 11


def test_a_run_on_older_prices_orders_nothing_and_changes_nothing(job):
    evening(job, 340, REVERTING, A=moved(340, 1.01, 0.99))
    assert not trades(job.json(f"today --config job.toml --end {DATES[338].date()}"))
    assert not trades(job.json("today --config job.toml"))


def test_a_loss_past_the_portfolios_value_at_risk_is_news_and_is_scored(job):
    settings = "ledger = 'ledger.db'\n[portfolio]\nweights = { A = 0.6, B = 0.4 }"
    limit = evening(job, 340, settings, "AB")["portfolio_risk"][0]["value_at_risk"]
    fallen = BARS["A"][:341].copy()
    fallen.iloc[-1] = fallen.iloc[-2] * 0.9
    loss = 0.6 * 0.1 - 0.4 * BARS["B"]["close"].pct_change().iloc[340]
    for expected in ([pytest.approx((limit, loss))], []):
        events = evening(job, 341, settings, "AB", A=fallen)["events"]
        assert [(e["before"], e["after"]) for e in events if e["subject"] == "account"] == expected
    record = job.ledger.against_backtest().query("symbol == 'portfolio' and kind != 'position'")
    assert record[["kind", "scored", "live"]].to_numpy().tolist() == [["value_at_risk", 1, 1]]


def test_the_text_starts_with_the_account_and_sums_a_portfolio_up_once(job):
    evening(job, 340, "[portfolio]\nweighting = 'equal'", "ABC")
    lines = job.run("today --config job.toml").stdout.splitlines()
    headings = [line for line in lines if line and not line.startswith(" ")]
    assert headings[:3] == ["What to do", "What changed", "What it can lose"]
    assert ("The portfolio" in headings, "A" in headings) == (True, False)
