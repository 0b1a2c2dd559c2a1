"""A portfolio in the daily job holds, trades and earns what its backtest does."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import regimes
import strategies

CLOSES = pd.DataFrame(
    {
        name: regimes.synthetic_prices(400, random_state=seed, start="2020-01-06")["close"]
        for seed, name in enumerate(("a", "b"))
    }
)
WEIGHTS = {"a": 0.9, "b": -0.4}
SETTINGS = """cost_bps = 10
[backtest]
cash_rate = 0.03
borrow_rate = 0.01
[portfolio]
weights = { a = 0.9, b = -0.4 }
rebalance = "weekly"
"""
BOOK = strategies.portfolio(
    CLOSES, WEIGHTS, 10, rebalance="weekly", cash_rate=0.03, borrow_rate=0.01
)


def evening(job, n):
    Path("job.toml").write_text(SETTINGS)
    return job.evening(CLOSES[:n], "--config job.toml")


@pytest.mark.slow
def test_weights_drift_without_a_trade_and_the_book_is_scored_as_one(job):
    for n in range(384, 388):  # Thursday to Tuesday
        found = evening(job, n)
        today, is_monday = pd.DataFrame(found["today"]), n == 386
        assert today["position"].tolist() == pytest.approx(BOOK.weights.iloc[n - 1].tolist())
        assert today["trade"].tolist() == pytest.approx(BOOK.trades.iloc[n - 1].tolist())
        assert any(event["kind"] == "position" for event in found["events"]) == (
            is_monday or n == 384
        )
    (record,) = job.ledger.against_backtest().query("kind == 'position'").to_dict("records")
    assert (record["symbol"], record["scored"]) == ("portfolio", 3)
    assert record["total_return"] == pytest.approx(
        BOOK.equity.iloc[386] / BOOK.equity.iloc[383] - 1
    )
    assert "The portfolio\n" in job.run("today x.csv --config job.toml --ledger ledger.db").stdout


@pytest.mark.slow
def test_a_missed_rebalancing_is_made_up_for(job):
    evening(job, 384)
    held = BOOK.weights.iloc[383].to_dict()
    drifted = strategies.portfolio(CLOSES[383:387], held, 0, rebalance="never").weights
    trades = [row["trade"] for row in evening(job, 387)["today"]]
    assert trades == pytest.approx((BOOK.weights.iloc[386] - drifted.iloc[-1]).tolist(), abs=3e-4)
    assert min(map(abs, trades)) > 1e-3


@pytest.mark.slow
def test_the_flag_is_that_of_the_backtest(job):
    job.save(CLOSES)
    today = job.json("today x.csv --portfolio --rule follow-through")["today"]
    job.run("backtest x.csv --portfolio --rule follow-through --paths 100")
    expected = pd.read_csv("regimes-output/backtest_symbols.csv")
    assert [row["position"] for row in today] == pytest.approx(expected["target"].tolist())
    assert [row["trade"] for row in today] == pytest.approx(expected["trade"].tolist())


@pytest.mark.slow
def test_a_small_trade_adds_up_and_is_not_given_twice(job):
    line = "today x.csv --portfolio --rule buy-and-hold --ledger ledger.db"
    job.save(CLOSES[:-1])
    job.run(line)
    job.save(CLOSES)
    said = job.run(f"{line} --only-changes").stdout
    before, after, trade = map(float, re.findall(r"([\d.]+)%", said)[:3])
    assert (after, abs(after - before)) == (50, pytest.approx(trade, abs=0.011))
    said = job.run(line).stdout
    assert (said.count("do not place them twice"), said.count("This is order")) == (1, 2)


def test_a_book_is_not_traded_without_one_of_its_sources(job):
    job.save(CLOSES)
    result = job.run("today x.csv gone.csv --portfolio")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "not traded without gone" in result.stderr


@pytest.mark.slow
def test_two_books_in_one_ledger_keep_their_own_records(job):
    others = CLOSES[::-1].set_axis(CLOSES.index).set_axis(["c", "d"], axis="columns")
    for n in (390, 391):
        for closes in (CLOSES, others):
            job.evening(closes[:n], "--portfolio --rule buy-and-hold --cost-bps 0")
    returns = job.ledger.against_backtest().query("kind == 'position'")["total_return"]
    expected = [closes.pct_change().iloc[390].mean() for closes in (CLOSES, others)]
    assert returns.tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_large_books_are_told_apart_by_their_members_who_may_change(job):
    closes = pd.DataFrame(
        {f"S{n}": regimes.synthetic_prices(300, random_state=n)["close"] for n in range(55)}
    )
    for n, first in ((290, 0), (291, 1)):
        for members in (slice(first, 27), slice(27, 54 + first)):
            job.evening(closes.iloc[:n, members], "--portfolio --rule buy-and-hold --cost-bps 0")
    records = job.ledger.against_backtest().query("kind == 'position'")
    moves = closes.pct_change().iloc[290]
    assert len(records) == 2
    assert records["total_return"].iloc[1] == pytest.approx(moves.iloc[27:54].mean())


@pytest.mark.slow
def test_a_symbol_too_new_to_study_keeps_its_place_in_the_book(job):
    closes = CLOSES[:390].assign(new=CLOSES.iloc[:390, 0][-100:] + 50)
    job.save(closes, "three.csv")
    result = job.run("today three.csv --portfolio --rule buy-and-hold --rebalance daily --json")
    results = json.loads(result.stdout)
    assert [row["position"] for row in results["today"]] == pytest.approx([1 / 3, 1 / 3])
    assert [order["trade"] for order in results["orders"]] == pytest.approx([1 / 3] * 3)
    assert results["failures"].keys() == {"new"}


@pytest.mark.parametrize(
    ("n_symbols", "n_unchanged", "n_days", "is_traded"),
    [(12, 2, 1, True), (12, 12, 1, False), (12, 1, 3, False), (3, 1, 1, False)],
    ids=["by chance", "a holiday", "a halt", "too few to tell"],
)
def test_an_unchanged_close_among_many_is_no_holiday(
    job, n_symbols, n_unchanged, n_days, is_traded
):
    each = (regimes.synthetic_prices(300, random_state=n)["close"] for n in range(n_symbols))
    closes = pd.DataFrame({f"S{n}": close for n, close in enumerate(each)})
    closes.iloc[-n_days:, :n_unchanged] = None
    job.save(closes.ffill())
    found = json.loads(job.run("today x.csv --portfolio --json").stdout)
    assert len(found["orders"]) == (n_symbols if is_traded else 0)
