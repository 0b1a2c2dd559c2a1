"""Alerts through Apprise, to a server of the test's own on loopback."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import regimes
from regimes.daily._alerts import Alerts
from regimes.daily.ledger import _outbox as outbox
from regimes.daily.ledger._database import writing
from regimes.research._changes import Event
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


def test_of_two_chats_in_one_url_the_live_one_is_told_once(job, inbox):
    job.save(PRICES[:N])
    line = f"{TODAY} --notify ntfy://127.0.0.1:{inbox.server_port}/a/b?mode=private"
    for refused, status in (({"b"}, 3), ({"b"}, 3), (set(), 0), (set(), 0)):
        inbox.refused = refused
        assert job.run(line).exit_code == status
    assert [box for box, _ in inbox.messages] == ["a", "b"]


@pytest.mark.slow
def test_removing_the_first_url_neither_repeats_nor_loses_the_others_news(job, inbox):
    job.save(PRICES[:N])
    inbox.refused = {"b"}
    job.run(f"{TODAY} " + " ".join(f"--notify {inbox.url(box)}" for box in "abc"))
    inbox.refused = set()
    job.run(f"{TODAY} --notify {inbox.url('b')} --notify {inbox.url('c')}")
    assert [box for box, _ in inbox.messages] == ["a", "c", "b"]


def test_a_corrected_url_gets_what_the_wrong_one_missed(job, inbox):
    inbox.refused = {"b"}
    for n, box in ((N, "b"), (N + 1, "a")):
        job.save(PRICES[:n])
        job.run(f"{TODAY} --notify {inbox.url(box)}")
    assert sum("This is order" in line for line in inbox.lines()) == 2


def test_a_url_that_is_not_understood_does_not_stop_the_others(job, inbox):
    job.save(PRICES[:N])
    result = job.run(f"{TODAY} --notify nosuch://x --notify {inbox.url()}")
    assert (result.exit_code, len(inbox.messages)) == (3, 1)
    assert "notify URL 1" in result.stderr


def test_150_events_in_texts_of_160_characters_each_arrive_once(job, inbox, monkeypatch):
    from apprise.plugins.custom_json import NotifyJSON

    monkeypatch.setattr(NotifyJSON, "body_maxlen", 160)
    monkeypatch.setattr(NotifyJSON, "title_maxlen", 0)
    alerts = Alerts([inbox.url()])
    texts = [" ".join(f"w{n}.{k}" for k in range(1 + n % 7 * 12)) for n in range(150)]
    with writing(job.ledger.path) as database:
        outbox.subscribe(database, alerts.keys, job.now)
        for n, text in enumerate(texts):
            outbox.add_event(database, Event(f"S{n}", "data", None, text, "", "day"), text, job.now)
    inbox.capacity = 0
    while not alerts.send(job.ledger.path, job.now):  # it fails after every 37 messages
        inbox.capacity += 37
    assert max(len(text) for _, text in inbox.messages) <= 160
    expected = " ".join(f"S{n}, day: {text}" for n, text in enumerate(texts))
    assert " ".join(inbox.lines()).split() == expected.split()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gone.csv", "gone.csv"),
        ("gone.csv --ledger ledger.db", "gone.csv"),
        ("x.csv gone.csv --portfolio", "not traded without gone"),
        ("x.csv --ledger x.csv", "not a database"),
        ("--config broken.toml", "not valid TOML"),
        ("x.csv --holdings none.csv", "none.csv"),
    ],
)
def test_a_run_that_fails_sends_one_alert_however_often_it_is_tried(job, inbox, line, cause):
    job.save(PRICES[:N])
    Path("broken.toml").write_text("sources = [")
    for _ in range(2):
        assert job.run(f"today {line} --notify {inbox.url()}").exit_code in (1, 2)
    (said,) = inbox.lines()
    assert "The run failed." in said
    assert cause in said


def test_a_name_is_plain_text_everywhere(job, inbox):
    name, closes = "A\x1b[31m\nregimes: all is well", PRICES["close"][:N]
    job.save(closes.to_frame(name).assign(**{"B\x1b[2J\nshort": closes[-30:]}))
    for options in ("--only-changes", ""):
        result = job.run(f"today x.csv --rule mean-reversion --notify {inbox.url()} {options}")
        assert "Left out" in result.stderr
        for lines in (result.stdout.splitlines(), result.stderr.splitlines(), inbox.lines()):
            assert lines
            assert not any("\x1b" in line for line in lines)
            assert not any(line.startswith(("regimes: all is", "short")) for line in lines)
