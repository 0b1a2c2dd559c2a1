"""Alerts through Apprise, to a server of the test's own on loopback."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import regimes
from regimes.daily._alerts import Alerts
from tests.daily.inbox import SECRET

pytest.importorskip("apprise")

PRICES = regimes.synthetic_prices(400, start="2020-01-06")
ROSE = PRICES["close"].diff() >= 0
# On this many bars, and on one more, mean reversion changes side.
N = next(n for n in range(350, 399) if ROSE[n - 2 : n + 1].tolist() == [True, False, True])
TODAY = "today x.csv --rule mean-reversion --only-changes"


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["--ledger ledger.db", ""])
def test_news_is_sent_once_and_again_after_a_failure(job, inbox, memory):
    line = f"{TODAY} {memory} --notify {inbox.url()}"
    job.save(PRICES[:N])
    inbox.refused = {"a"}
    result = job.run(line)
    assert (result.exit_code, inbox.messages) == (3, [])
    assert "will be sent again" in result.stderr

    inbox.refused = set()
    job.save(PRICES[: N + 1])
    assert [job.run(line).exit_code for _ in range(2)] == [0, 0]
    ((_, message),) = inbox.messages
    first, second = (f"{day.date()}" for day in PRICES.index[N - 1 : N + 1])
    assert f"x, {first}: The position went from flat to long 100%. Buy 100%" in message
    assert f"x, {second}: The position went from long 100% to short 100%." in message


@pytest.mark.slow
def test_each_url_has_its_own_outbox(job, inbox, monkeypatch):
    monkeypatch.setenv("REGIMES_NOTIFY", f"{inbox.url('a')} {inbox.url('b')}")
    job.save(PRICES[:N])
    for refused, status in (({"a"}, 3), (set(), 0), (set(), 0)):
        inbox.refused = refused
        assert job.run(f"{TODAY} --ledger ledger.db").exit_code == status
    assert [box for box, _ in inbox.messages] == ["b", "a"]


@pytest.mark.slow
def test_the_first_alert_has_this_evenings_news_and_none_older(job, inbox):
    job.evening(PRICES[:N], "--rule mean-reversion")
    job.evening(PRICES[: N + 1], "--rule mean-reversion")
    job.run(f"{TODAY} --ledger ledger.db --notify {inbox.url()}")
    ((_, message),) = inbox.messages
    assert message.count("The position went") == 1


def test_jobs_at_once_send_once(job, inbox):
    inbox.refused = {"a"}
    job.save(PRICES[:N])
    job.run(f"{TODAY} --ledger ledger.db --notify {inbox.url()}")
    inbox.refused, senders = set(), [Alerts([inbox.url()]) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda alerts: alerts.send(job.ledger.path, job.now), senders))
    assert len(inbox.messages) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "status"), [("good", 0), ("refused", 3), ("unknown", 2)])
def test_the_secret_is_in_no_output_log_or_file(job, inbox, kind, status):
    inbox.refused = {"a"} if kind == "refused" else set()
    url = inbox.url().replace("json", "nosuch") if kind == "unknown" else inbox.url()
    job.save(PRICES[:N])
    result = job.run(f"{TODAY} --ledger ledger.db --json --verbose --notify {url}")
    assert result.exit_code == status
    assert SECRET not in result.output
    assert not any(SECRET.encode() in file.read_bytes() for file in Path().iterdir())


def test_without_apprise_the_extra_is_named_before_any_work(job, inbox, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    job.save(PRICES[:N])
    result = job.run(f"{TODAY} --ledger ledger.db --notify {inbox.url()}")
    assert (result.exit_code, job.ledger.path.exists()) == (1, False)
    assert "regimes[alerts]" in result.stderr
