"""Someone who follows every order holds what the job says, and is told each order once, in time.

Hypothesis plays the evenings: reruns, corrections, outages, changed settings, renamed files, and
symbols that come and go. The broker below knows nothing but the orders and the true prices.
"""

import json
import re
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import regimes
import strategies

pytestmark = pytest.mark.slow

MARKETS = "abc"
EVENINGS = 120
ROUND_TRIPS = ("overnight", "intraday")
# Market "c" closes first, and so waits for its next close when it is in a portfolio.
CLOSES_AT = {"a": "21:00", "b": "21:00", "c": "06:00"}
any_market = st.sampled_from(MARKETS)


class Broker:
    """Adds up orders. In a portfolio it holds units, bought at the true price of the fill."""

    def __init__(self, closes, drifts):
        self.closes, self.drifts = closes, drifts
        self.units, self.cash = dict.fromkeys(MARKETS, 0.0), 1.0
        self.waiting, self.round_trips = [], {}

    def price(self, market, row):
        return self.closes[market].iloc[row] if self.drifts else 1.0

    def move_to(self, row):
        for market, amount, due in self.waiting:
            if due <= row:
                self.units[market] += amount / self.price(market, due)
        self.waiting = [order for order in self.waiting if order[2] > row]

    def value(self, market, row):
        ordered = sum(amount for name, amount, _ in self.waiting if name == market)
        return self.units[market] * self.price(market, row) + ordered

    def equity(self, row):
        return self.cash + sum(self.value(market, row) for market in MARKETS)

    def place(self, market, order, row):
        if order["fill"] in ROUND_TRIPS:
            key = market, order["as_of"]
            self.round_trips[key] = self.round_trips.get(key, 0) + order["trade"]
            return
        amount = order["trade"] * self.equity(row)
        self.cash -= amount
        self.waiting.append((market, amount, row + order["waits"]))
        self.move_to(row)

    def weight(self, market, day, row):
        return self.value(market, row) / self.equity(row) + self.round_trips.get((market, day), 0)


class Evenings(RuleBasedStateMachine):
    """A subclass gives the ``prices``, and the ``choices`` of settings."""

    is_portfolio, tolerance = False, 1e-9

    @initialize(has_ledger=st.booleans(), choice=st.integers(0, 99))
    def start(self, has_ledger, choice):
        self.folder = Path(tempfile.mkdtemp(dir="."))
        self.has_ledger, self.choice = has_ledger, self.choices[choice % len(self.choices)]
        self.dates = self.prices["a"].index
        self.row = len(self.dates) - EVENINGS
        self.names, self.members = {market: market.upper() for market in MARKETS}, {"a", "c"}
        self.market_of = {name: market for market, name in self.names.items()}
        self.stopped, self.unreadable, self.wrong = {}, set(), {}
        self.broker = Broker(
            {m: bars["close"] for m, bars in self.prices.items()}, self.is_portfolio
        )
        self.numbers = []
        self.inbox.messages.clear()
        self.run()

    @precondition(lambda self: self.row < len(self.dates) - 8)
    @rule(
        days=st.sampled_from([1, 1, 1, 2, 6]),
        tick=st.sampled_from([1, 1, 0.97, 1.03]),
        market=any_market,
    )
    def next_evening(self, days, tick, market):
        self.row, self.wrong = self.row + days, {market: tick}
        self.broker.move_to(self.row)
        self.run()

    @rule()
    def rerun(self):
        assert self.run() == []

    @rule()
    def correct_the_close(self):
        self.wrong = {}
        self.run()

    @rule(choice=st.integers(0, 99))
    def change_the_settings(self, choice):
        self.choice = self.choices[choice % len(self.choices)]
        self.run()

    @rule(market=any_market)
    def rename_a_file(self, market):
        if market not in self.unreadable:  # or nothing could tell whose file it is
            self.names[market] += "X"
            self.market_of[self.names[market]] = market
            assert self.run() == []

    @rule(market=any_market)
    def add_or_drop(self, market):
        self.members = (self.members ^ {market}) or self.members
        self.run()

    @rule(market=any_market, is_unreadable=st.booleans())
    def fail_or_recover(self, market, is_unreadable):
        if market in self.stopped or market in self.unreadable:
            self.stopped.pop(market, None)
            self.unreadable.discard(market)
        elif is_unreadable:
            self.unreadable.add(market)
        else:
            self.stopped[market] = self.shown(market)
        self.run()

    def shown(self, market):
        if market in self.stopped:
            return self.stopped[market]
        bars = self.prices[market].iloc[: self.row + 1].copy()
        bars.iloc[-1] *= self.wrong.get(market, 1)
        return bars

    def write_files(self):
        members = sorted(self.members)
        for market in members:
            text = "<html>" if market in self.unreadable else self.shown(market).to_csv()
            (self.folder / f"{self.names[market]}.csv").write_text(text)
        lines = [f"sources = {[f'{self.names[market]}.csv' for market in members]}"]
        lines += ["ledger = 'ledger.db'"] * self.has_ledger + [self.choice[0], "[closes_at]"]
        lines += [f"{self.names[market]} = '{CLOSES_AT[market]}'" for market in members]
        (self.folder / "job.toml").write_text("\n".join(lines))

    def run(self):
        self.write_files()
        self.job.now = self.dates[self.row].tz_localize("UTC") + pd.Timedelta(hours=23)
        result = self.job.run(
            f"today --config {self.folder}/job.toml --json --notify {self.inbox.url()}"
        )
        if result.exit_code == 1:
            assert self.unreadable >= self.members or (self.is_portfolio and self.unreadable)
            assert "The run failed" in "".join(text for _, text in self.inbox.messages)
            return []
        found = json.loads(result.stdout)
        for order in found["orders"]:
            self.follow(order)
        self.check(found)
        return found["orders"]

    def follow(self, order):
        market = self.market_of[order["symbol"]]
        if market in self.members:
            assert market not in self.unreadable
            assert self.shown(market).index[-1] >= self.dates[self.row - 3]
            assert order["as_of"] == f"{self.latest_day(market).date()}"
        if self.is_portfolio and market == "c" and self.members > {"c"} and not self.stopped:
            assert order["waits"]
        self.broker.place(market, order, self.dates.get_loc(order["as_of"]))
        self.numbers.append(order["number"])
        self.orders_seen.append(order)

    def latest_day(self, market):
        return max(
            self.shown(each).index[-1] for each in (self.members if self.is_portfolio else market)
        )

    def check(self, found):
        alerted = re.findall(r"This is order (\d+)", "".join(t for _, t in self.inbox.messages))
        assert list(map(int, alerted)) == self.numbers == sorted(set(self.numbers))
        account, given = (
            found["account"][0],
            {self.market_of[o] for o in found["account"][0]["no_order"]},
        )
        if account["is_halted"]:
            assert found["orders"] == []
            return
        for row in found["today"]:
            market = self.market_of[row["symbol"]]
            held = self.broker.weight(market, row["as_of"], self.dates.get_loc(row["as_of"]))
            if market not in given:
                assert held == pytest.approx(row["position"], abs=self.tolerance)
                assert held == pytest.approx(
                    self.target(market, row), rel=self.slack, abs=self.tolerance
                )
        if not self.unreadable & self.members:
            for market in set(MARKETS) - self.members - given:
                assert self.broker.weight(market, "", self.row) == pytest.approx(
                    0, abs=self.tolerance
                )


def histories(n_bars, **options):
    return {
        market: regimes.synthetic_prices(n_bars, random_state=seed, start="2012-01-02", **options)
        for seed, market in enumerate(MARKETS, 1)
    }


class SingleRules(Evenings):
    prices, slack = histories(420), 2e-4
    choices = (
        *(
            (f"fill = '{fill}'\n[backtest]\nrule = 'mean_reversion'", strategies.mean_reversion, 0)
            for fill in strategies.FILLS
        ),
        ("delay = 1\n[backtest]\nrule = 'follow_through'", strategies.follow_through, 1),
        (
            "cost_bps = 3\n[backtest]\nrule = 'mean_reversion'\ntarget_volatility = 0.1",
            strategies.mean_reversion.with_options(target_volatility=0.1),
            0,
        ),
    )

    def target(self, market, row):
        _, chosen, delay = self.choice
        return chosen(self.shown(market)).iloc[-1 - delay]


class DefaultStrategy(Evenings):
    prices, slack = histories(1175, edge_bps=35), 2e-4
    choices = (("cost_bps = 1", 1), ("cost_bps = 3", 3), ("cost_bps = 90", 90))

    def target(self, market, row):
        study = regimes.study({"x": self.shown(market)}, cost_bps=self.choice[1])
        return study["x"].positions.iloc[-1]


class WorldPortfolio(Evenings):
    # A symbol that is dropped has no price, so its last move is not known.
    prices, is_portfolio, tolerance, slack = histories(420), True, 0.02, 0.1
    choices = (
        ("[portfolio]\nweighting = 'equal'",),
        ("[portfolio]\nband = 0.01",),
        ("cost_bps = 3\n[portfolio]\nweighting = 'equal_risk'\nrebalance = 'weekly'",),
        ("[backtest]\nrule = 'mean_reversion'\n[portfolio]\nweighting = 'equal'",),
    )

    def target(self, market, row):
        return row["target"]


@pytest.mark.parametrize(
    ("machine", "n_examples"), [(SingleRules, 5), (DefaultStrategy, 2), (WorldPortfolio, 5)]
)
def test_orders_add_up(job, inbox, machine, n_examples):
    played = type(machine.__name__, (machine,), {"job": job, "inbox": inbox, "orders_seen": []})
    run_state_machine_as_test(
        played,
        settings=settings(
            max_examples=n_examples,
            stateful_step_count=15,
            phases=[Phase.generate],  # each step is a run of the command, too slow to shrink
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert played.orders_seen
