"""Three months of evenings through the command, from a broker's file to alerts and the page."""

import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest

import regimes
import strategies
from regimes.data import _calendars as calendars

pytestmark = pytest.mark.slow

SESSIONS = pd.DatetimeIndex(calendars.sessions("XNYS").days)
DAYS = SESSIONS[SESSIONS <= "2024-03-28"][-360:]
BARS = {
    name: regimes.synthetic_prices(len(DAYS), random_state=seed).set_axis(DAYS)
    for seed, name in enumerate(("AAA", "BBB"))
}
CLOSES = pd.DataFrame({name: bars["close"] for name, bars in BARS.items()})
WEIGHTS = pd.Series({"AAA": 0.6, "BBB": 0.4})
SETTINGS = """sources = ["AAA", "BBB"]
ledger = "ledger.db"
holdings = "positions.csv"
market = "none"
implied = "none"
n_paths = 100
min_trade = 500
[portfolio]
weights = { AAA = 0.6, BBB = 0.4 }
rebalance = "weekly"
"""
AWAY = pd.date_range("2024-02-05", "2024-02-09")  # the machine is off
OUTAGE = pd.date_range("2024-02-26", "2024-02-27")  # Yahoo fails
FORGOTTEN = pd.date_range("2024-03-05", "2024-03-13")  # nobody exports the holdings


def test_a_quarter(job, inbox, yahoo, monkeypatch):
    monkeypatch.setenv("REGIMES_NOTIFY", inbox.url())
    Path("job.toml").write_text(SETTINGS)
    for name, bars in BARS.items():
        yahoo.serve_live(name, bars, instrument="ETF", meta={"exchangeName": "NYQ"})
    shares, cash, numbers, traded_on = pd.Series(0.0, WEIGHTS.index), 2_000_000.0, [], []
    for day in pd.bdate_range("2024-01-02", DAYS[-1]).difference(AWAY):  # holidays too
        yahoo.now = day.tz_localize("UTC") + pd.Timedelta("22:30:00")
        yahoo.failure = 503 if day in OUTAGE else None
        if day not in FORGOTTEN:
            Path("positions.csv").write_text(
                f"Symbol,Shares\n{shares.to_csv(header=False)}Cash,{cash}"
            )
            os.utime("positions.csv", (yahoo.now.timestamp() - 60,) * 2)
        result = job.run("today --config job.toml --json")
        assert result.exit_code == (3 if day in OUTAGE else 0), result.stderr
        found = json.loads(result.stdout)
        if day in OUTAGE or day not in DAYS:
            assert found["orders"] == []
            continue
        for order in found["orders"]:
            shares[order["symbol"]] += order["shares"]
            cash -= order["shares"] * CLOSES.loc[day, order["symbol"]]
            numbers.append(order["number"])
        values = shares * CLOSES.loc[day]
        held = values / (cash + values.sum())
        assert cash >= 0
        assert held.tolist() == pytest.approx([row["target"] for row in found["today"]], abs=0.002)
        assert found["account"][0]["equity"] == pytest.approx(cash + values.sum())
        cash -= 1e-4 * sum(abs(order["amount"]) for order in found["orders"])  # the default cost
        assert 0 <= cash == pytest.approx(found["account"][0]["cash_after"], abs=0.01)
        traded_on.append(day)

    alerts = "\n".join(inbox.lines())
    assert list(map(int, re.findall(r"This is order (\d+)", alerts))) == numbers
    assert numbers == job.ledger.orders()["number"].tolist()
    assert 15 < len(numbers) < 45  # about two a week
    assert alerts.count("The data is stale.") == alerts.count("up to date again") == 2
    assert "The holdings file is older than the last order" in alerts

    assert job.run("report --config job.toml").exit_code == 0
    live = pd.read_csv("regimes-output/live.csv").query("symbol == 'portfolio'").set_index("kind")
    returns = strategies.portfolio(CLOSES, WEIGHTS.to_dict(), rebalance="weekly").returns.shift(-1)
    made = (1 + returns[traded_on[:-1]]).prod() - 1
    assert live["scored"].tolist() == [len(traded_on) - 1] * 2
    assert live.loc["position", "total_return"] == pytest.approx(made, abs=1e-5)
    page = (
        Path("regimes-output/report.html")
        .read_text(encoding="utf-8")
        .replace("\N{MINUS SIGN}", "-")
    )
    assert f"The paper trades (2024-01-02 to 2024-03-28) have made {made:+.1%} after costs." in page
