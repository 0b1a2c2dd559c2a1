"""From one settings file, the report holds what the daily job holds, with the same verdict."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes

pytestmark = pytest.mark.slow


def reverting(lag):
    """Each move is partly undone ``lag`` bars later, and the last two moves differ."""
    moves = np.random.default_rng(0).normal(0, 0.01, 3000)
    for day in range(lag, len(moves)):
        moves[day] -= 0.17 * moves[day - lag]
    moves[-2:] = 0.01, -0.01
    return pd.DataFrame(
        {"close": 100 * np.exp(moves.cumsum())}, pd.bdate_range("2010", periods=3000)
    )


PLANTED = reverting(1)
ALWAYS_HIGH = "[detector]\nlevels = 0.001\n"


def both(job, settings):
    """The first symbol's row of the job, and of the report."""
    Path("job.toml").write_text(f"sources = 'x.csv'\nn_paths = 100\n{settings}")
    today = job.json("today --config job.toml")["today"][0]
    assert job.run("report --config job.toml").exit_code == 0
    results = json.loads(Path("regimes-output/results.json").read_bytes())
    return today, results.get("positions", results["overview"])[0]


def page():
    return Path("regimes-output/report.html").read_text(encoding="utf-8")


def test_a_chosen_rule_has_its_own_verdict_on_the_page(job):
    job.save(PLANTED)
    today, shown = both(job, f"{ALWAYS_HIGH}[backtest]\nrule = 'follow_through'")
    assert (today["verdict"], today["position_verdict"]) == ("edge", "none")
    assert shown["position_conclusion"] == today["position_conclusion"]
    assert "your rule: no edge" in page()


def test_a_late_portfolio_holds_the_order_that_is_due(job):
    turned = PLANTED["close"].diff().ge(0).astype(int).diff() != 0
    job.save(PLANTED[: turned.index[turned][-1]])
    today, shown = both(
        job, "delay = 1\n[portfolio]\nweighting = 'equal'\n[backtest]\nrule = 'mean_reversion'"
    )
    assert shown["position"] == today["position"] != 0


def test_the_page_knows_that_an_earlier_market_waits_for_its_next_close(job):
    job.save(PLANTED[-600:])
    PLANTED[:600].set_axis(PLANTED.index[-600:]).rename_axis("date").to_csv("y.csv")
    Path("job.toml").write_text(
        "sources = ['x.csv', 'y.csv']\nn_paths = 100\n[closes_at]\nx = '21:00'\ny = '06:00'\n"
        "[portfolio]\nweights = { x = 0.5, y = 0.5 }"
    )
    waits = {row["symbol"]: row["waits"] for row in job.json("today --config job.toml")["orders"]}
    assert waits == {"x": False, "y": True}
    assert job.run("report --config job.toml").exit_code == 0
    assert "Make 1 trade as soon as you can" in page()
    assert "Trade y at its first close after" in page()


def test_an_edge_that_borrowing_eats_is_not_traded(job):
    job.save(PLANTED)
    today, shown = both(job, f"{ALWAYS_HIGH}[backtest]\nborrow_rate = 0.01")
    assert shown["position"] == today["position"] != 0
    today, shown = both(job, f"cost_bps = 6\n{ALWAYS_HIGH}[backtest]\nborrow_rate = 1")
    assert (today["verdict"], today["position_verdict"]) == ("costly", "costly")
    assert shown["position"] == today["position"] == 0


def test_a_part_week_is_left_out_of_both(job):
    days = regimes.synthetic_prices(2003, start="2010-01-04")["close"]
    weeks = pd.concat([days[4::5], days[-1:]])
    weeks.iloc[-1] = weeks.iloc[-3]  # so that it would turn the position
    job.save(weeks)
    today, shown = both(job, "[backtest]\nrule = 'mean_reversion'")
    assert shown["position"] == today["position"]
    assert "as the period is not over yet" in page()


@pytest.mark.parametrize("rule", ["", "[backtest]\nrule = 'mean_reversion'"])
def test_the_position_on_the_page_obeys_the_delay(job, rule):
    job.save(reverting(2))
    today, shown = both(job, f"delay = 1\n{ALWAYS_HIGH}{rule}")
    assert shown["position"] == today["position"] == -1


def test_the_live_record_is_of_the_reports_symbols_and_says_when_all_is_late(job):
    job.evening(regimes.synthetic_prices(400), file="other.csv")
    job.save(PLANTED[:400])
    job.now += pd.Timedelta(days=30)
    job.run("today x.csv --ledger ledger.db")
    Path("x.csv").rename("renamed.csv")
    job.run("report renamed.csv --ledger ledger.db --paths 100")
    assert set(pd.read_csv("regimes-output/live.csv")["symbol"]) == {"x"}
    assert f"Every entry ({PLANTED.index[399].date()}) is late" in page()
