"""The daily job after ten years of ledger, and how often it warns that a rule has failed.

``python -m benchmarks.daily`` prints those rates.
"""

import json
import shutil
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import regimes
import strategies
from benchmarks.commands import against_a_tear_sheet, three_indices
from benchmarks.markets import index_files
from benchmarks.processes import output_of, regimes_command, scratch
from benchmarks.race import Entrants, Race
from benchmarks.tables import header, row
from regimes.daily._statements import ENTRIES, statements_of
from regimes.daily.ledger._database import writing
from regimes.daily.ledger._keeping import keep
from regimes.daily.ledger._record import ROW, against_backtest
from regimes.daily.ledger._statements import Expectation

TEN_YEARS = 2520


@cache
def ledger_of(n_evenings: int) -> Path:
    """A ledger of three indices up to the day before their last, with one day's figures on all."""
    study = regimes.study(index_files(), "1999-01-01")
    statements, path = (
        statements_of(study, study.document("today", ENTRIES)),
        scratch() / f"{n_evenings} evenings.db",
    )
    days = min((market.prices.index for market in study.markets.values()), key=lambda d: d[-1])
    with writing(path) as database:
        for day in days[-n_evenings - 1 : -1]:
            markets = {
                name: replace(market, prices=market.prices.loc[:day])
                for name, market in study.markets.items()
            }
            keep(database, markets, statements, pd.Timestamp(f"{day.date()} 23:00", tz="UTC"))
    return path


def _next_evening(n_evenings: int) -> str:
    copy = shutil.copy(ledger_of(n_evenings), scratch() / "ledger.db")
    return output_of(regimes_command("today", *three_indices(), "--json", "--ledger", copy))


def _scored_ten_years(printed: str, _: object = None) -> bool:
    scored = [row["scored"] for row in json.loads(printed)["ledger"]]
    return len(scored) == 3 and min(scored) > 0.99 * TEN_YEARS  # a vendor's file lacks a few days


def _against_a_new_ledger() -> Entrants:
    return Entrants(partial(_next_evening, TEN_YEARS), partial(_next_evening, 2), _scored_ten_years)


_WORK = "`regimes today`, three indices, ten years of ledger"
RACES = [
    against_a_tear_sheet(_WORK, 4, partial(_next_evening, TEN_YEARS), _scored_ten_years),
    Race(_WORK, "the same, two evenings of ledger", 0.95, _against_a_new_ledger),
]


def is_flagged(seed: int, edge_after: float, n_days: int) -> bool:
    """Whether mean reversion that earned 15 bp a day is called worse in ``n_days`` of looks."""
    prices = regimes.synthetic_prices(5000 + n_days, edge_bps=15, random_state=seed)
    net = strategies.backtest(prices, strategies.mean_reversion).returns.to_numpy(copy=True)
    held = strategies.mean_reversion(prices).to_numpy()[-n_days - 1 : -1]
    entries = np.zeros(n_days, ROW)
    entries["live"], entries["value"] = 1, held
    entries["outcome"] = net[-n_days:] + (edge_after - 15) / 1e4
    for name, figure in Expectation.of(1e4 * net[:-n_days])._asdict().items():
        entries[name] = figure
    looks = range(30, n_days + 1)
    return any(against_backtest("position", entries[:n])["outside"] == "worse" for n in looks)


def run_rates(n_markets: int = 400) -> None:
    """Print the rates, on simulated markets with drift, fat tails and volatility that clusters."""
    header("An edge of 15 bp a day becomes", "Called worse within a year")
    for edge_after in (15, 0, -15):
        share = np.mean([is_flagged(seed, edge_after, 252) for seed in range(n_markets)])
        row(f"{edge_after} bp", f"{share:.1%}")


if __name__ == "__main__":
    run_rates()
