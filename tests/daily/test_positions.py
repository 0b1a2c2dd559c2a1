"""What to hold is the last row of the same backtest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies

PLANTED = regimes.synthetic_prices(1500, edge_bps=35, start="2012-01-02", random_state=1)
NOISE = regimes.synthetic_prices(400, random_state=1, start="2020-01-06")
HIGH = regimes.QuantileDetector().detect(PLANTED).labels == "high"
IN_HIGH = PLANTED[: HIGH.index[HIGH & HIGH.shift(1, fill_value=False)][-1]]


def today(job, prices, options=""):
    job.save(prices)
    return job.json(f"today x.csv {options}")["today"][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        "--rule follow-through --lookback 3 --long-only",
        "--rule mean-reversion --delay 2 --target-volatility 0.1",
        "--rule ibs --fill next-open",
        "--rule mean-reversion --regime high",
        "--rule pick-from-past",
        "--rule mine.py:dip",
        "--config job.toml",
    ],
)
def test_the_position_and_trade_are_the_backtests(job, options):
    Path("mine.py").write_text("def dip(p):\n    return (p['close'].diff(2) < 0) - 0.25\n")
    Path("job.toml").write_text("[backtest]\nrule = { low = 0.5, high = 'follow_through' }")
    row = today(job, IN_HIGH, options)
    assert job.run(f"backtest x.csv --paths 100 {options}").exit_code == 0
    before, last = pd.read_csv("regimes-output/backtest_daily.csv")["position"][-2:]
    assert (row["position"], row["trade"]) == pytest.approx((last, last - before))


@pytest.mark.slow
def test_with_no_rule_only_an_edge_is_traded(job):
    row = today(job, IN_HIGH)
    rose = IN_HIGH["close"].diff().iloc[-1] >= 0
    assert (row["verdict"], row["position"]) == ("edge", -1 if rose else 1)


def test_a_delayed_trade_is_told_before_its_close(job):
    options = "--rule mean-reversion --delay 1"
    rose = NOISE["close"].diff() >= 0
    last = np.flatnonzero(rose != rose.shift())[-2]
    assert today(job, NOISE[: last + 1], options)["decided"] == (-1 if rose.iloc[last] else 1)
    side = "short" if rose.iloc[last] else "long"
    told = f"what to hold from the next close: x {side} 100%"
    assert told in " ".join(job.run(f"today x.csv {options}").stdout.split())
    assert today(job, NOISE[: last + 2], options)["position"] == (-1 if rose.iloc[last] else 1)
    assert "of the delay" not in job.run("today x.csv --rule mean-reversion").stdout


def test_with_no_rule_and_no_edge_nothing_is_traded(job):
    row = today(job, NOISE)
    assert (row["verdict"], row["position"], row["trade"]) == ("none", 0, 0)
    assert "Flat for the next day, as no rule has an edge" in job.run("today x.csv").stdout


@pytest.mark.slow
def test_the_verdict_beside_a_position_is_that_of_its_own_rule(job):
    row = today(job, IN_HIGH, "--rule buy-and-hold")
    assert (row["verdict"], row["position_verdict"]) == ("edge", "none")
    assert (
        "Long 100% for the next day, by buy and hold"
        in job.run("today x.csv --rule buy-and-hold").stdout
    )


def test_a_round_trip_is_traded_afresh_each_day(job):
    row = today(job, NOISE, "--rule buy-and-hold --fill intraday")
    assert (row["position"], row["trade"], row["position_flips"]) == (1, 1, [])
    said = job.run("today x.csv --rule buy-and-hold --fill intraday").stdout
    assert "Buy 100% of equity at the first open after 2021-07-16, and get out" in said


@pytest.mark.slow
def test_after_missed_days_the_trade_is_from_the_last_position_given(job):
    rose = NOISE["close"].diff() >= 0
    n = next(n for n in range(350, 400) if rose.iloc[n - 3 : n].tolist() == [True, False, False])
    job.evening(NOISE[: n - 2], "--rule mean-reversion")
    for _ in range(2):
        row = job.evening(NOISE[:n], "--rule mean-reversion")["today"][0]
        assert (row["position"], row["trade"]) == (1, 2)


SWITCHED = PLANTED[: HIGH.index[HIGH & ~HIGH.shift(1, fill_value=True)][-1]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prices", "options", "n_zones"),
    [
        (NOISE, "--rule mean-reversion --threshold 0.01", 3),
        (NOISE, "--rule rsi", 3),
        (SWITCHED[:-1], "--rule mean-reversion --regime high", 3),
        (SWITCHED[:-1], "", 3),
    ],
)
def test_a_close_on_each_side_of_a_flip_price_gives_what_was_promised(
    job, prices, options, n_zones
):
    prices = prices[["close"]]
    zones = today(job, prices, options)["position_flips"]
    assert len(zones) == n_zones
    for zone in zones:
        for end, nudge in (("from_close", 1 + 2e-6), ("to_close", 1 - 2e-6)):
            if zone[end] is not None:
                later = prices.copy()
                later.loc[prices.index[-1] + pd.offsets.BDay()] = zone[end] * nudge
                assert today(job, later, options)["position"] == zone["position"]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--rule ibs", "--rule rsi --delay 1", "--rule buy-and-hold"])
def test_no_flip_prices_where_the_next_close_does_not_decide(job, options):
    assert today(job, NOISE, options)["position_flips"] == []


@pytest.mark.slow
def test_flip_prices_say_when_they_take_the_regime_as_given(job):
    options = "--rule mean-reversion --detector trend"
    regime = today(job, NOISE, options)["regime"]
    said = job.run(f"today x.csv {options} --regime {regime}").stdout
    assert "At the next close, if the regime holds: long 100% below" in said


@pytest.mark.slow
@pytest.mark.parametrize("fill", strategies.FILLS)
def test_paper_trades_follow_the_fill_and_a_cash_rate_from_a_file(job, fill):
    rates = pd.Series(np.linspace(1, 5, len(NOISE)), NOISE.index, name="rate")
    rates.to_csv("bills.csv")
    options = f"--rule follow-through --fill {fill} --cash-rate bills.csv --cash-rate-unit percent"
    for n in (390, 391, 394):
        job.evening(NOISE[:n], options)
    run = strategies.backtest(NOISE, strategies.follow_through, fill=fill, cash_rate=rates / 100)
    kept = job.ledger.entries().query("kind == 'position'")[:-1]
    assert kept["outcome"].tolist() == pytest.approx(run.returns[kept["outcome_date"]].tolist())


def test_an_unproven_rule_is_never_traded(job):
    """Closes that bounce between the bid and the ask revert, and no order could earn that."""
    sides = np.random.default_rng(0).choice([-0.005, 0.005], 3000)
    mid = regimes.synthetic_prices(3000, volatility=0.12)
    bouncing = mid.assign(
        close=mid["close"] * (1 + sides), high=mid["high"] * 1.005, low=mid["low"] * 0.995
    )
    row = today(job, bouncing)
    assert (row["verdict"], row["position"], row["trade"]) == ("unproven", 0, 0)
