"""The daily job through the command: its events, what it refuses and what it prints."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes
from regimes.data import Market
from regimes.data._calendars import Hours

PRICES = regimes.synthetic_prices(700, start="2020-01-06")
LABELS = regimes.QuantileDetector().detect(PRICES).labels
# The number of bars on the day of a switch that then holds.
SWITCH = next(
    n for n in range(400, 700) if LABELS[n - 3 : n + 3].tolist() == ["low"] * 2 + ["high"] * 4
)


def events(found, kind):
    return [(each["before"], each["after"]) for each in found["events"] if each["kind"] == kind]


@pytest.mark.slow
def test_a_switch_between_two_runs_a_week_apart_is_news_once(job):
    job.evening(PRICES[: SWITCH - 2])
    found = job.evening(PRICES[: SWITCH + 3])
    assert events(found, "regime") == [("low", "high")]
    assert found["today"][0]["changes"][0] == "The regime switched from low to high."
    assert found["today"][0]["changes_since"] == f"{PRICES.index[SWITCH - 3].date()}"
    assert "In the last day: Close" in " ".join(found["today"][0]["changes"])
    rerun = job.evening(PRICES[: SWITCH + 3])
    assert (rerun["events"], rerun["today"]) == ([], found["today"])


def test_a_first_run_tells_the_changes_since_the_bar_before(job):
    job.save(PRICES[:SWITCH])
    assert "regime switched from low to high" in job.run("today x.csv --only-changes").stdout
    assert job.run("today x.csv --only-changes").stdout == ""
    assert "regime switched from low to high" in job.run("today x.csv").stdout


@pytest.mark.slow
def test_only_changes_prints_nothing_when_there_are_none(job):
    job.evening(PRICES[: SWITCH + 1])
    job.save(PRICES[: SWITCH + 2])
    for options in ("", "--json"):
        result = job.run(f"today x.csv --ledger ledger.db --only-changes {options}")
        assert (result.exit_code, result.output) == (0, "")


@pytest.mark.slow
def test_a_run_on_older_data_does_not_disturb_the_next(job):
    job.evening(PRICES[: SWITCH + 1])
    job.json(f"today x.csv --ledger ledger.db --end {PRICES.index[SWITCH - 3].date()}")
    assert events(job.evening(PRICES[: SWITCH + 2]), "regime") == []


@pytest.mark.slow
def test_a_verdict_that_changes_is_an_event(job):
    planted = regimes.synthetic_prices(1500, edge_bps=35, start="2012-01-02", random_state=1)
    job.evening(planted[:300])
    assert ("none", "edge") in events(job.evening(planted), "verdict")


@pytest.mark.slow
def test_a_wrong_tick_and_its_correction_are_both_news(job):
    job.evening(PRICES[:600])
    wrong = PRICES[:601].copy()
    wrong.iloc[-1] *= 10
    assert any("wrong price" in after for _, after in events(job.evening(wrong), "data"))
    ((before, after),) = events(job.evening(PRICES[:601], at="23:30"), "data")
    assert (before > 8, after) == (True, pytest.approx(PRICES["close"].pct_change().iloc[600]))
    assert "Corrected prices have superseded" in job.run("ledger ledger.db").stdout


@pytest.mark.slow
def test_stale_and_missing_data_are_news_but_not_on_a_rerun(job):
    job.evening(PRICES[:600])
    job.now += pd.Timedelta(days=9)
    line = "today x.csv gone.csv --ledger ledger.db --only-changes"
    result = job.run(line)
    assert result.exit_code == 3
    assert "The data is stale." in result.stdout
    assert "Left out." in result.stdout
    assert job.run(line).stdout == ""
    assert events(job.evening(PRICES[:607]), "data") == [("stale", "current")]


@pytest.mark.slow
def test_a_bar_dated_after_today_is_refused_and_harms_nothing(job):
    job.evening(PRICES[:600])
    PRICES[:601].rename({PRICES.index[600]: pd.Timestamp("2052-04-25")}).to_csv("x.csv")
    result = job.run("today x.csv --ledger ledger.db")
    assert result.exit_code == 1
    assert "The last bar is dated 2052-04-25" in result.stderr
    assert job.evening(PRICES[:601])["ledger"][0]["late"] == 0


@pytest.mark.slow
def test_a_part_week_is_left_out_and_weeks_are_called_weeks(job):
    days = regimes.synthetic_prices(2003, start="2010-01-04")["close"]
    job.save(pd.concat([days[4::5], days[-1:]]))
    said = job.run("today x.csv").stdout
    assert "as the period is not over yet" in said
    assert "for the next week" in said
    assert " day" not in said


@pytest.mark.slow
def test_the_third_evening_and_a_model_dropped_after_two(job):
    for n in range(600, 605):
        if n < 602:
            job.evening(PRICES[:n], "--detector trend")
        found = job.evening(PRICES[:n])
    assert [row["scored"] for row in found["ledger"]] == [4, 2]
    assert job.run("ledger ledger.db").exit_code == 0


@pytest.mark.slow
def test_many_symbols_get_a_line_each_with_the_changes_first(job):
    closes = {
        f"S{n}": regimes.synthetic_prices(700, random_state=n, start="2020-01-06")["close"]
        for n in range(11, -1, -1)
    }
    job.save(pd.DataFrame(closes)[:SWITCH])
    changed = {event["symbol"] for event in job.json("today x.csv --ledger own.db")["events"]}
    lines = job.run("today x.csv").stdout.splitlines()
    listed = [line.split()[0] for line in lines if line.split()[:1] and line.split()[0] in closes]
    assert "S0" in changed
    assert (len(listed), set(listed[: len(changed)])) == (12, changed)
    assert len(lines) < 12 + 20
    assert "The rule is RSI. Its" in job.run("today x.csv --rule rsi").stdout


@pytest.mark.slow
def test_a_rule_that_stops_working_is_flagged_everywhere(job):
    moves = pd.Series([0.01, -0.01] * 300 + [0.01] * 40, PRICES.index[:640])
    close = 100 * (1 + moves + PRICES["close"].pct_change().fillna(0)[:640] / 4).cumprod()
    Path("job.toml").write_text("ledger = 'ledger.db'\nsources = 'x.csv'")
    flagged = []
    for n in range(602, 636):
        found = job.evening(close[:n].rename("close"), "--rule mean-reversion")
        flagged += [each["after"] for each in found["events"] if each["subject"] == "record"]
    assert flagged == ["worse"]
    warning = "x: The paper trades did worse than the backtest allowed. Over 33 days, the mean in"
    assert warning in job.run("ledger --config job.toml").stdout
    assert job.run("report --config job.toml --paths 100").exit_code == 0
    assert warning in Path("regimes-output/report.html").read_text(encoding="utf-8")
    live = json.loads(Path("regimes-output/results.json").read_bytes())["live"]
    assert live == job.json("ledger ledger.db")["live"]


@pytest.mark.parametrize(("line", "status"), [("ledger", 2), ("ledger none.db", 1)])
def test_the_ledger_command_makes_no_file(job, line, status):
    result = job.run(line)
    assert (result.exit_code, result.stderr.count("\n"), [*Path().iterdir()]) == (status, 1, [])


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["--ledger ledger.db", ""])
def test_a_crash_is_news_of_risk(job, memory):
    calm = job.evening(PRICES[:600])["today"][0]
    crashed = PRICES[:601].copy()
    crashed.iloc[-1] = crashed.iloc[-2] * 0.8
    job.save(crashed)
    found = job.json(f"today x.csv {memory}")
    expected = [
        (calm["value_at_risk"], 0.2),
        (calm["week_volatility"], found["today"][0]["week_volatility"]),
    ]
    assert events(found, "risk") == [pytest.approx(pair) for pair in expected]


@pytest.mark.slow
def test_a_midday_file_with_no_calendar_gets_a_notice_and_gives_way(job):
    job.evening(PRICES[:600])
    found = job.evening(PRICES[:601] * np.r_[np.ones(600), 1.02][:, None], at="16:00")
    assert "may still be running" in found["today"][0]["warnings"][0]
    assert found["ledger"][0]["scored"] == 0
    assert job.evening(PRICES[:601])["ledger"][0]["scored"] == 1
    assert job.ledger.forecasts()["close"].tolist() == pytest.approx(
        PRICES["close"][599:601].tolist()
    )


def test_a_future_at_the_wrong_hour_is_told_so_on_standard_error(job, caplog):
    market = Market(
        "ES", PRICES, notices=("Run at six.",), hours=Hours("America/New_York", 12, 24.5)
    )
    job.ledger.update(regimes.study([market]), now=pd.Timestamp("2022-09-12 22:30", tz="UTC"))
    assert "ES: Today's entries are late. Run at six." in caplog.text


@pytest.mark.slow
def test_the_table_names_each_bar_where_they_differ(job):
    close = regimes.synthetic_prices(2000)["close"]
    job.save(close.resample("W-FRI").last()[:-1], "weekly.csv")
    job.save(close, "daily.csv")
    said = job.run("today daily.csv weekly.csv").stdout
    heading, _, daily, weekly, *_ = said[said.index("Symbol ") :].splitlines()
    assert [line.split()[1] for line in (heading, daily, weekly)] == ["Bar", "day", "week"]
    assert "Bar" not in job.run("today daily.csv").stdout.split()


@pytest.mark.parametrize("memory", ["--ledger ledger.db", ""])
@pytest.mark.parametrize(("share", "n_events"), [(0.99, 0), (1.01, 1)])
def test_a_loss_is_news_just_past_the_value_at_risk(job, memory, share, n_events):
    job.save(PRICES[:600])
    limit = job.json(f"today x.csv {memory}")["today"][0]["value_at_risk"]
    fallen = PRICES[:601].copy()
    fallen.iloc[-1] = fallen.iloc[-2] * (1 - share * limit)
    job.save(fallen)
    found = job.json(f"today x.csv {memory}")["events"]
    assert sum(event["subject"] == "value at risk" for event in found) == n_events
