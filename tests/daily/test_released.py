"""What release 0.2.0 stored: its JSON keys all stay, and its ledger opens whole and goes on."""

import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

RELEASED = Path(__file__).parent / "released" / "0.2.0"
KEYS = json.loads((RELEASED / "keys.json").read_text())
LAST_EVENING = "2024-06-11"

pytestmark = pytest.mark.slow


def keys_of(content, path=""):
    """The way to every key, such as "today.paper_trades.scored"."""
    if isinstance(content, list):
        return {key for item in content for key in keys_of(item, path)}
    if not isinstance(content, dict):
        return set()
    return {
        key
        for name, part in content.items()
        for key in (path + name, *keys_of(part, f"{path}{name}."))
    }


def evening(job, day):
    for name in ("ALPHA.csv", "BETA.csv"):
        job.save(pd.read_csv(RELEASED / name, index_col=0, parse_dates=True)[:day], name)


@pytest.fixture
def released(job):
    for name in ("ledger.db", "rule.toml", "book.toml"):
        shutil.copy(RELEASED / name, name)
    evening(job, LAST_EVENING)
    return job


@pytest.mark.parametrize("name", KEYS)
def test_every_key_and_column_stays(released, name):
    command, _, settings = name.replace("results", "report").partition("_")
    line = f"{command} --config {settings}.toml" if settings else "risk ALPHA.csv BETA.csv"
    if command in ("today", "risk"):
        evening(released, "2024-06-14")  # which has news
        found = released.json(line)
    else:
        assert released.run(line).exit_code == 0
        found = json.loads(Path("regimes-output", f"{name.split('_')[0]}.json").read_bytes())
    assert set(KEYS[name].split(", ")) - keys_of(found) == set()


def test_the_ledger_opens_whole_before_and_after_a_run(released):
    stored = gzip.decompress((RELEASED / "ledger_entries.csv.gz").read_bytes()).decode()
    columns = stored.partition("\n")[0].split(",")

    def entries():
        return released.ledger.entries()[columns][:496].to_csv(index=False, lineterminator="\n")

    assert entries() == stored
    assert released.ledger.path.read_bytes() == (RELEASED / "ledger.db").read_bytes()
    for name in ("rule", "book"):
        assert released.json(f"today --config {name}.toml")["today"][0]["as_of"] == LAST_EVENING
    assert entries() == stored


def test_both_jobs_go_on_with_their_own_models_and_positions(released):
    stored, held, weights = released.ledger.entries(), [-1, 1], [0.1854, 0.1792]
    for day in ("2024-06-12", "2024-06-13", "2024-06-14"):
        evening(released, day)
        rule, book = (released.json(f"today --config {n}.toml")["today"] for n in ("rule", "book"))
        assert [row["position"] - row["trade"] for row in rule] == held
        held = [row["position"] for row in rule]
        drifted = [row["position"] - row["trade"] for row in book]
        assert drifted == pytest.approx(weights, rel=0.02)
        weights = [row["position"] for row in book]
    entries = released.ledger.entries().query("symbol != 'portfolio'")  # whose risk is new
    assert set(entries["model"]) == set(stored["model"])
    assert set(entries["symbol"]) == {"ALPHA", "BETA"}
    assert len(entries) == len(stored) * 34 // 31
    papers = released.ledger.against_backtest().query("kind == 'position'")
    assert papers["scored"].tolist() == [33, 33, 33]


def test_the_ledger_is_printed_in_plain_words(released):
    said = released.run("ledger ledger.db").stdout
    assert "IBS in high, 2 bp a trade, next-open fill, quantile regimes." in said
    assert "in weights of equal risk" in said and "Forecast of the high regime in 5 days" in said
    assert not [word for word in ("Detector", "volatility mix", "shares", "bars") if word in said]


def test_alerts_that_were_not_delivered_go_out_once(released, inbox):
    for name in ("book", "rule", "book"):
        assert released.run(f"today --config {name}.toml --notify {inbox.url()}").exit_code == 0
    lines = "\n".join(message for _, message in inbox.messages).splitlines()
    assert sorted(
        line.partition(":")[0] for line in lines if "The position went" in line and "100%" in line
    ) == [
        "ALPHA, 2024-06-10",
        "ALPHA, 2024-06-11",
        "BETA, 2024-06-07",
        "BETA, 2024-06-10",
        "BETA, 2024-06-11",
    ]
