"""A market is known by its prices, and a model by what it is."""

from functools import partial

import pandas as pd
import pytest

import regimes
from regimes.daily._recipes import model_of
from regimes.daily.ledger._statements import ModelIdentity
from tests.daily.plain import PRICES, show

OTHER = regimes.synthetic_prices(400, start="2020-01-06", random_state=1)


@pytest.mark.slow
def test_two_markets_of_one_name_keep_their_own_records(job):
    for n in (350, 351, 352):
        job.evening(PRICES[:n], file="us/close.csv")
        found = job.evening(OTHER[:n], file="small/close.csv")
        clashes = [event["text"] for event in found["events"] if event["subject"] == "clash"]
        assert len(clashes) == (n == 350)
        assert all("kept apart, as close (2)" in text for text in clashes)
    kept = job.ledger.forecasts().dropna(subset="outcome_return")
    for name, prices in (("close", PRICES), ("close (2)", OTHER)):
        expected = prices["close"].pct_change().iloc[350:352].tolist()
        assert kept[kept["symbol"] == name]["outcome_return"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("factor", [1, 0.5, 0.9871, 1 / 350, 20])
def test_an_adjustment_does_not_make_a_stranger(ledger, factor):
    show(ledger, PRICES[:300].round(2))
    adjusted = PRICES[:302].copy()
    adjusted.iloc[:290] *= 0.99  # a dividend that was not adjusted for at first
    assert show(ledger, (adjusted * factor).round(2)).name == "x"


def test_a_fund_is_not_its_index(ledger, reference_dir, indices):
    fund = regimes.load_prices(next((reference_dir / "data" / "funds").glob("SPY*")))
    show(ledger, indices["SPX"][:"2025-03-03"])
    assert show(ledger, fund[:"2025-03-03"]).name == "x (2)"


def test_a_stranger_is_known_though_its_file_ends_earlier(ledger):
    show(ledger, PRICES)
    assert show(ledger, OTHER[:200]).name == "x (2)"
    assert show(ledger, PRICES[:200]).name == "x"


def test_weekly_bars_are_not_the_daily_market(ledger):
    show(ledger, PRICES[:300])
    assert show(ledger, PRICES[:305].resample("W-FRI").last()).name == "x (2)"


@pytest.mark.slow
def test_a_renamed_file_continues_its_record(job):
    job.evening(PRICES[:350], file="old.csv")
    found = job.evening(PRICES[:351] / 2, file="new.csv")
    assert [(row["symbol"], row["scored"]) for row in found["ledger"]] == [("old", 1)]
    assert "These are the prices of old" in found["events"][-1]["text"]


def above(window):
    def calm(prices):
        return prices["close"] > prices["close"].rolling(window).mean()

    return calm


def rising(prices, days):
    return prices["close"].diff(days) > 0


class Above:
    def __init__(self, window):
        self.window, self.calls = window, 0

    def detect(self, prices):
        self.calls += 1
        return above(self.window)(prices)


STATEFUL = Above(10), Above(20)
PAIRS = {
    "lambdas": lambda _: (lambda p: p["close"].diff() > 0, lambda p: p["close"].diff() < 0),
    "functions": lambda _: (above(10), above(20)),
    "partials": lambda _: (partial(rising, days=2), partial(rising, days=3)),
    "objects that change as they run": lambda _: STATEFUL,
    "labels": lambda prices: (above(10)(prices), above(20)(prices)),
    "outside series": lambda prices: tuple(
        regimes.QuantileDetector(series=each["close"][: len(prices)], min_history=50)
        for each in (PRICES, OTHER)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("pair", PAIRS)
def test_two_detectors_of_one_name_keep_their_own_records(ledger, caplog, pair):
    for n in (300, 301):
        now = pd.Timestamp(f"{PRICES.index[n - 1].date()} 23:00", tz="UTC")
        for detector in PAIRS[pair](PRICES[:n]):
            study = regimes.study({"x": PRICES[:n]}, detector=detector)
            assert ledger.update(study, now=now) == 1
    assert ledger.record()[["scored", "waiting"]].to_numpy().tolist() == [[1, 1], [1, 1]]
    assert "is another model" in caplog.text


@pytest.mark.slow
def test_an_edited_rule_is_a_new_model_but_a_comment_is_no_edit(job, tmp_path):
    rule = "def dip(prices):\n    return (prices['close'].diff(DAYS) < 0) * 1.0\n"
    for n, header in ((300, "DAYS = 1"), (301, "# mine\nDAYS = 1"), (302, "DAYS = 2")):
        (tmp_path / "mine.py").write_text(f"{header}\n{rule}")
        job.evening(PRICES[:n], "--rule mine.py:dip")
    models = job.ledger.entries().query("kind == 'position'")["model"]
    assert models.str.removeprefix("dip, 1 bp a trade, delay 0").tolist() == ["", "", " (2)"]


def test_a_built_in_model_is_known_by_its_label_alone():
    assert model_of("x", regimes.QuantileDetector(window=5)) == ModelIdentity("x")
