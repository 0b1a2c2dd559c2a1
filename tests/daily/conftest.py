import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import regimes
from regimes.cli._application import application
from regimes.data import _calendars
from tests.daily.inbox import inbox  # noqa: F401


class Job:
    """The command in this process, in an empty folder, under a clock that the test sets."""

    def __init__(self):
        self.now = pd.Timestamp("2030-01-01", tz="UTC")
        self.ledger = regimes.Ledger("ledger.db")
        self._app = application()

    def save(self, prices, file="x.csv", at="23:00"):
        """Write the prices, and set the clock to that hour of their last day."""
        Path(file).parent.mkdir(exist_ok=True)
        prices.to_csv(file)
        self.now = pd.Timestamp(f"{prices.index[-1].date()} {at}", tz="UTC")

    def run(self, line):
        return CliRunner().invoke(self._app, line.split(), catch_exceptions=False)

    def json(self, line):
        result = self.run(f"{line} --json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def evening(self, prices, options="", file="x.csv", at="23:00"):
        self.save(prices, file, at)
        return self.json(f"today {file} --ledger ledger.db {options}")


@pytest.fixture
def job(tmp_path, tmp_path_factory, monkeypatch):
    job = Job()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGIMES_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("REGIMES_NOTIFY", raising=False)
    monkeypatch.setattr(_calendars, "utc_now", lambda: job.now)
    return job


@pytest.fixture
def ledger(tmp_path):
    return regimes.Ledger(tmp_path / "folder" / "ledger.db")
