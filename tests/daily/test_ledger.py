import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import regimes

PRICES = regimes.synthetic_prices(900, start="2020-01-06")


def run(ledger, n_days, prices=PRICES, days_late=0, name="x", **options):
    """The daily job on the evening of the ``n_days``-th close."""
    evening = prices.index[n_days - 1].tz_localize("UTC") + pd.Timedelta(days=days_late, hours=23)
    study = regimes.study(
        {name: prices.iloc[:n_days]}, detector=options.pop("detector", "quantile")
    )
    return ledger.update(study, now=evening)


@pytest.mark.slow
def test_the_live_record_equals_scores_by_hand(ledger):
    for n_days in range(860, 900):
        assert run(ledger, n_days) == 1
    kept = ledger.forecasts().iloc[:-1]
    up = (PRICES["close"].pct_change().iloc[860:899] >= 0).to_numpy()
    errors = [np.mean((kept[name] - up) ** 2) for name in ("p_up", "base_rate")]
    record = ledger.record().iloc[0]
    assert record[["scored", "waiting", "late"]].tolist() == [39, 1, 0]
    assert record["accuracy"] == pytest.approx(np.mean((kept["p_up"] > 0.5) == up))
    assert record["brier_skill"] == pytest.approx(1 - errors[0] / errors[1])
    assert record["accuracy_low"] < record["accuracy"] < record["accuracy_high"]


@pytest.mark.slow
def test_a_rerun_changes_nothing_even_with_revised_prices(ledger):
    run(ledger, 800)
    before, entries = ledger.path.read_bytes(), ledger.entries()
    assert run(ledger, 800) == 0
    assert ledger.path.read_bytes() == before
    revised = PRICES.copy()
    revised.iloc[799] *= 0.9
    assert run(ledger, 800, revised) == 0
    assert ledger.entries().equals(entries)


@pytest.mark.slow
def test_a_forecast_made_after_its_outcome_is_not_live(ledger):
    run(ledger, 800, days_late=5)
    run(ledger, 810)
    run(ledger, 805)  # the clock says that it is in time, but the ledger has seen later closes
    assert ledger.forecasts()["live"].tolist() == [False, True, False]
    assert ledger.record().iloc[0][["scored", "waiting", "late"]].tolist() == [0, 1, 2]


def test_a_split_between_runs_is_not_a_fall(ledger):
    run(ledger, 800)
    run(ledger, 803, PRICES / 2)
    outcome = ledger.forecasts().iloc[0]
    assert outcome["outcome_date"] == PRICES.index[800]
    assert outcome["outcome_return"] == pytest.approx(PRICES["close"].pct_change().iloc[800])


def test_a_forecast_waits_while_its_day_is_missing(ledger):
    run(ledger, 801, name="SPX")
    run(ledger, 803, PRICES.drop(PRICES.index[801]), name="SPX")
    assert ledger.forecasts()["outcome_date"].isna().all()


def test_each_model_has_its_own_record(ledger):
    run(ledger, 800)
    run(ledger, 800, detector=regimes.QuantileDetector(window=10))
    assert ledger.record()["model"].tolist() == [
        "average, 5 lags, QuantileDetector()",
        "average, 5 lags, QuantileDetector(window=10)",
    ]


def test_a_symbol_stays_text_and_rows_cannot_be_rewritten(ledger):
    name = "x'); DROP TABLE forecasts; --"
    run(ledger, 800, name=name)
    with closing(sqlite3.connect(ledger.path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)
        with pytest.raises(sqlite3.IntegrityError, match="never rewritten"):
            database.execute("UPDATE forecasts SET p_up = 1")
    assert ledger.forecasts()["symbol"].tolist() == [name]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE theirs (x)", "another program's database"),
        ("PRAGMA application_id = 1380404563; PRAGMA user_version = 4", "Upgrade regimes"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_our_ledger_is_left_alone(tmp_path, script, message):
    path = tmp_path / "other.db"
    if script:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    else:
        path.write_text("date,close\n" * 100)
    before = path.read_bytes()
    with pytest.raises((ValueError, OSError), match=message):
        run(regimes.Ledger(path), 800)
    assert path.read_bytes() == before
