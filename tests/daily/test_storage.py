"""The file: append-only, migrated whole, and safe from kills, full disks and crowds."""

import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import regimes
from regimes.daily.ledger import _database
from tests.daily.plain import PRICES, show

RELEASED = Path(__file__).parent / "released"
ALPHA = regimes.load_prices(RELEASED / "prices.csv", symbol="ALPHA")
# format-2.db has three evenings of a book and of these jobs, on 850 to 852 of these closes.
STORED_PRICES = regimes.load_prices(RELEASED / "prices.csv", symbol="BETA")
STORED_JOBS = [
    "",
    "--rule rsi --regime high --target-volatility 0.1 --delay 1 --cash-rate 0.02",
]

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture
def released(tmp_path):
    return regimes.Ledger(shutil.copy(RELEASED / "ledger.db", tmp_path))


def query(ledger, sql):
    with closing(sqlite3.connect(ledger.path)) as database, database:
        return database.execute(sql).fetchall()


def as_released(ledger):
    text = ledger.forecasts()[:80].to_csv(index=False, lineterminator="\n")
    return text == (RELEASED / "ledger_forecasts.csv").read_text()


@pytest.mark.slow
def test_no_statement_rewrites_a_row(job):
    for n in (350, 351):
        job.evening(PRICES[:n], "--rule mean-reversion")
    job.evening(PRICES[:352], "--rule follow-through")
    query(job.ledger, "INSERT INTO deliveries VALUES (1, 0, 0, '', 0)")
    before = job.ledger.path.read_bytes()
    for (name,) in query(
        job.ledger, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    ):
        for sql in (
            f"REPLACE INTO {name} SELECT * FROM {name}",
            f"INSERT OR REPLACE INTO {name} SELECT * FROM {name} LIMIT 1",
            f"UPDATE OR REPLACE {name} SET id = 1",
            f"DELETE FROM {name}",
        ):
            with pytest.raises(sqlite3.IntegrityError, match="never rewritten"):
                query(job.ledger, sql)
    assert job.ledger.path.read_bytes() == before


def test_format_1_is_read_whole_and_left_alone(released):
    assert as_released(released)
    assert released.record()["scored"].tolist() == [37, 2, 37]
    assert released.path.read_bytes() == (RELEASED / "ledger.db").read_bytes()


def test_format_1_migrates_whole_and_its_queries_still_work(released):
    tables = [f"SELECT * FROM {name} ORDER BY id" for name in ("forecasts", "outcomes")]
    before = [query(released, sql) for sql in tables]
    with _database.writing(released.path):
        pass
    assert query(released, "PRAGMA user_version") == [(3,)]
    assert [query(released, sql) for sql in tables] == before
    assert as_released(released)


def test_a_migrated_ledger_carries_on_after_a_split(job, released):
    found = job.evening(
        regimes.load_prices(RELEASED / "prices.csv", symbol="ALPHA") / 3, file="ALPHA.csv"
    )
    assert not [event for event in found["events"] if event["kind"] == "data"]
    old = released.forecasts().query("symbol == 'ALPHA'")[:-1]
    assert old["outcome_return"].tolist() == pytest.approx(
        ALPHA["close"].pct_change()[old["outcome_date"]].tolist()
    )
    assert released.corrections().empty
    assert (
        show(released, regimes.synthetic_prices(900, start="2021-01-04"), name="BETA").name
        != "BETA"
    )


def test_a_future_date_in_format_1_no_longer_makes_forecasts_late(released):
    query(
        released,
        """INSERT INTO forecasts SELECT 81, symbol, '2042-06-03', model, made_at, live, close,
        regime, p_up, p_up_low, p_up_high, base_rate, verdict, data_sha256 FROM forecasts
        WHERE id = 79""",
    )
    show(released, ALPHA, name="ALPHA")
    assert released.forecasts()["live"].iloc[-1]


@pytest.mark.slow
@pytest.mark.parametrize("options", STORED_JOBS)
def test_a_stored_ledger_of_format_2_opens_whole_and_carries_on(job, options):
    shutil.copy(Path(__file__).parent / "format-2.db", "ledger.db")
    stored = job.ledger.entries()
    assert (len(stored), stored["outcome"].count()) == (27, 10)
    found = job.evening(STORED_PRICES[:853], options)
    assert found["today"][0]["changes_since"] == f"{STORED_PRICES.index[851].date()}"
    entries = job.ledger.entries()
    new = set(entries["model"]) - set(stored["model"])
    assert len(new) == (not options)  # the default strategy is another one now
    assert entries["value"][: len(stored)].equals(stored["value"])
    assert job.ledger.corrections().empty


@pytest.mark.parametrize(
    ("options", "stored"),
    [
        ("--rule follow-through", "Follow through, in equal shares, traded at every close"),
        (
            "--rule rsi --window 3 --band 0.05 --rebalance monthly",
            "Rsi(window=3), in equal shares, traded when 5 points off, looking monthly",
        ),
        (
            "--rule ibs --regime high --regime-of X --weighting equal-risk --rebalance weekly",
            "Ibs in high, by the regimes of X, in shares of equal risk, traded weekly",
        ),
    ],
)
def test_a_portfolio_keeps_its_released_label_however_it_is_described(
    job, monkeypatch, options, stored
):
    job.evening(PRICES[:350], f"--portfolio {options}")
    monkeypatch.setattr("regimes.research._portfolio._description", lambda *_: "In other words.")
    job.evening(PRICES[:351], f"--portfolio {options}")
    detector = ", QuantileDetector()" if "--regime" in options else ""
    label = f"{stored}, of x, 1 bp a trade, delay 0{detector}"
    assert query(job.ledger, "SELECT label FROM models WHERE role = 'book'") == [(label,)]


def in_processes(*works):
    jobs = [multiprocessing.get_context("fork").Process(target=work) for work in works]
    for each in jobs:
        each.start()
    for each in jobs:
        each.join(120)
    return [each.exitcode for each in jobs]


@needs_fork
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
class TestAccidents:
    """Each during the run that migrates."""

    def test_a_kill_at_any_step_of_the_command_leaves_the_ledger_as_it_was(self, job, released):
        def killed_after(steps):
            def connect(*arguments, **options):
                database, left = real(*arguments, **options), iter(range(steps))
                database.execute("PRAGMA cache_size = 1")  # so that changes reach the file
                database.set_trace_callback(
                    lambda _: next(left, None) is None and os.kill(os.getpid(), signal.SIGKILL)
                )
                return database

            real, sqlite3.connect = sqlite3.connect, connect
            assert job.run("today ALPHA.csv --ledger ledger.db").exit_code == 0

        job.save(ALPHA, "ALPHA.csv")
        job.run("today ALPHA.csv")  # so that no fork loads the kernels again
        steps, torn = 4, 0
        while in_processes(lambda steps=steps: killed_after(steps)) != [0]:
            torn += released.path.read_bytes() != (RELEASED / "ledger.db").read_bytes()
            assert as_released(released)
            assert query(released, "PRAGMA user_version") == [(1,)]
            steps += 1 + steps // 2
        assert torn > 3
        assert len(released.forecasts()) == 81

    @pytest.mark.parametrize("room", [600, 20_000, 60_000, 100_000])
    def test_a_full_disk(self, released, room):
        def short_of_room():
            import resource

            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            with pytest.raises(OSError, match="left as it was"):
                show(released, ALPHA, name="ALPHA")

        assert in_processes(short_of_room) == [0]
        assert as_released(released)
        assert show(released, ALPHA, name="ALPHA").added == [True]

    def test_eight_jobs_at_once(self, released):
        def work(seed):
            show(released, ALPHA, name="ALPHA")
            show(released, regimes.synthetic_prices(50, random_state=seed), name=f"own {seed}")

        assert in_processes(*(lambda seed=seed: work(seed) for seed in range(8))) == [0] * 8
        assert len(released.forecasts()) == 80 + 1 + 8
        assert query(released, "PRAGMA integrity_check") == [("ok",)]


def test_the_api_refuses_a_bar_from_the_future(ledger):
    study = regimes.study({"x": PRICES})
    with pytest.raises(
        ValueError, match="The last bar is dated 2021-07-16, and today is 2021-07-15"
    ):
        ledger.update(study, now=pd.Timestamp("2021-07-15 23:00", tz="UTC"))
