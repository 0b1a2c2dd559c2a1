"""The command as a real process, on the machines and in the accidents that users have."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import regimes

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.slow

PROJECT = Path(__file__).resolve().parents[2]
REGIMES = [sys.executable, "-m", "regimes"]


def run(line, env=(), limits=(), command=REGIMES):
    def set_limits():
        for limit, value in dict(limits).items():
            resource.setrlimit(limit, (value, value))

    return subprocess.run(
        [*command, *line.split()],
        env={**os.environ, **dict(env)},
        preexec_fn=set_limits,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def started(line):
    return psutil.Popen(
        [*REGIMES, *line.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def results(folder="regimes-output"):
    document = json.loads(Path(folder, "results.json").read_text())
    del document["provenance"]["created_at"]
    return document


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numpy pandas numba"),
        ("backtest --help", "pandas numba"),
        ("today planted.csv", "matplotlib sklearn scipy.stats arch statsmodels yfinance jinja2"),
        ("report planted.csv", "sklearn scipy.stats arch statsmodels yfinance"),
    ],
)
def test_a_command_imports_only_what_it_needs(folder, line, unwanted):
    done = run(line, {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert done.returncode == (3 if line.startswith("today") else 0)  # the file is old
    assert "typer" in imported
    assert not imported & set(unwanted.split())


def test_an_ascii_locale_another_time_zone_no_display_and_one_core_change_nothing(folder):
    Path("planted.csv").rename("café.csv")
    regimes.study(["café.csv"], n_paths=100).save("expected")
    awkward = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "DISPLAY": ""}
    awkward |= {"TZ": "Pacific/Kiritimati", "MPLBACKEND": "TkAgg"}
    one_core = (
        ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if shutil.which("taskset") else []
    )
    done = run("report café.csv --paths 100", awkward, command=[*one_core, *REGIMES])
    assert (done.returncode, done.stderr) == (0, "")
    assert results() == results("expected")
    assert "\N{MINUS SIGN}" in Path("regimes-output/report.html").read_bytes().decode("utf-8")


def test_charts_drawn_in_other_processes_are_the_same(folder):
    here = regimes.study(["planted.csv"], n_paths=100).to_html("here.html")  # and compiles
    assert run("report planted.csv --paths 100").returncode == 0
    there, here = (
        re.findall("<svg.*?</svg>", Path(page).read_text(encoding="utf-8"))
        for page in ("regimes-output/report.html", here)
    )
    assert len(here) == 10
    assert there == here


def test_with_nowhere_to_cache(folder):
    """Files stand where the folders would be, which stops even root from writing."""
    for package in ("regimes", "classifiers", "strategies", "_regimes_base"):
        shutil.copytree(PROJECT / package, package, ignore=shutil.ignore_patterns("__pycache__"))
        for parent, _, _ in list(os.walk(package)):
            Path(parent, "__pycache__").touch()
    Path("planted.csv").rename("SPX.csv")
    homes = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "REGIMES_CACHE_DIR", "NUMBA_CACHE_DIR")
    done = run("report SPX.csv --paths 100", dict.fromkeys(homes, str(folder / "noise.csv" / "x")))
    assert done.returncode == 0, done.stderr
    regimes.study(["SPX.csv"], n_paths=100).save("expected")
    assert results()["edges"] == results("expected")["edges"]


def test_a_damaged_numba_cache(folder):
    env = {"NUMBA_CACHE_DIR": str(folder / "numba")}
    expected = run("backtest noise.csv --paths 100", env).stdout
    cached = list(Path("numba").rglob("*.nb?"))
    for path in cached:
        path.write_bytes(path.read_bytes()[:100])
    done = run("backtest noise.csv --paths 100", env)
    assert cached
    assert (done.returncode, done.stdout, done.stderr) == (0, expected, "")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_a_long_simulation_leaves_the_old_report_and_no_process(folder, stop):
    regimes.study(["noise.csv"], n_paths=100).save("regimes-output")
    before = contents("regimes-output")
    job = started("report planted.csv --paths 1000000 --horizon 330")
    wait_until(lambda: job.cpu_times().user > 5)
    children = job.children()
    # A terminal sends Ctrl-C to the whole group; a kill reaches the one process.
    (os.killpg if stop == signal.SIGINT else os.kill)(job.pid, stop)
    _, said = job.communicate(timeout=30)  # ends only when every child has closed the pipes
    if stop == signal.SIGINT:
        assert (job.returncode, said) == (130, "regimes: interrupted\n")
        assert not any(child.is_running() for child in children)
    assert contents("regimes-output") == before


def test_a_full_disk_loses_neither_the_report_nor_the_ledger(folder):
    assert run("report planted.csv --paths 100").returncode == 0
    assert run("today planted.csv --ledger kept/ledger.db").returncode == 3
    before = contents("regimes-output"), contents("kept")
    for line, room in (
        ("report noise.csv", 25_000),
        ("today noise.csv --ledger kept/ledger.db", 600),
    ):
        done = run(line, {"PYTHONDONTWRITEBYTECODE": "1"}, {resource.RLIMIT_FSIZE: room})
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert (contents("regimes-output"), contents("kept")) == before


def test_eight_jobs_at_once_on_one_cache_and_ledger(folder, yahoo):
    yahoo.serve("ABC", regimes.synthetic_prices(400, start="2022-01-03"))
    command = yahoo.command(folder, "today", "ABC", "--json", "--ledger", "ledger.db")
    jobs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(8)]
    printed = [json.loads(job.communicate(timeout=600)[0]) for job in jobs]
    assert [job.returncode for job in jobs] == [0] * 8
    assert all(found["today"] == printed[0]["today"] for found in printed)
    with closing(sqlite3.connect("ledger.db")) as database:
        assert database.execute("SELECT count(*), sum(live) FROM forecasts").fetchone() == (1, 1)


def test_a_users_own_strategies_file(folder):
    Path("strategies.py").write_text("raise SystemExit('mine')")
    done = run("today noise.csv")  # python -m puts the working folder first on the path
    assert done.returncode == 1
    assert re.fullmatch(r"regimes: .*strategies\.py hides .* Rename it.*\n", done.stderr)
    installed = [sys.executable, "-P", "-m", "regimes"]  # as the `regimes` script runs
    assert run("today noise.csv --end 2001-06", command=installed).returncode == 0


@pytest.mark.parametrize(
    "flags", ["--paths 10000000000", "--horizon 10000000000", "--paths 1000000 --horizon 33000"]
)
def test_absurd_sizes_are_refused_under_a_memory_cap(folder, flags):
    done = run(
        f"report noise.csv {flags}", {"OPENBLAS_NUM_THREADS": "1"}, {resource.RLIMIT_AS: 3 << 30}
    )
    assert done.returncode == 2
    assert re.fullmatch(r"regimes: (n_paths|horizon): .* less than or equal to .*\n", done.stderr)
