"""Studies of many symbols: their speed, their growth, and how often a pooled edge is false.

``python -m benchmarks.universe`` prints those rates.
"""

import json
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import regimes
from _regimes_base.inference import SIGNIFICANCE, holm, newey_west
from benchmarks.commands import against_a_tear_sheet, results_of_report
from benchmarks.markets import HAS_DATA, STOCKS
from benchmarks.processes import measure, output_of, regimes_command, scratch
from benchmarks.race import Race
from benchmarks.tables import header, row

MOST_MEGABYTES = 4_000
MOST_GROWTH = 1.25  # of the time for each symbol, from the middle size to the largest

_TWENTY_YEARS = 5_040


def correlated_markets(
    n_symbols: int, n_days: int, seed: int, correlation: float = 0.7, edge_bps: float = 0.0
) -> dict[str, pd.Series]:
    """Closes that share a market with drift, fat tails and clustered volatility.

    Each one's own noise swells with the market's, so their regimes come and go together too.
    """
    market = regimes.synthetic_prices(n_days, edge_bps=edge_bps, random_state=seed)["close"]
    common = market.pct_change().fillna(0.0)
    scale = common.pow(2).ewm(halflife=10).mean().shift().pow(0.5).fillna(0.01).to_numpy()
    rng, own_share = np.random.default_rng([seed, 1]), np.sqrt(1 / correlation - 1)

    def close() -> pd.Series:
        returns = common + own_share * scale * rng.standard_t(5, n_days) * 0.6**0.5
        return 100 * (1 + returns.clip(-0.5, 0.5)).cumprod()

    return {f"S{number}": close() for number in range(n_symbols)}


class Discoveries(NamedTuple):
    """Whether any regime passed: pooled by date, then as an edge, and with all days stacked."""

    by_date: bool
    edge: bool
    stacked: bool


def pooled_discoveries(prices: dict[str, pd.Series]) -> Discoveries:
    """At no cost, which would hide false discoveries. Stacking is the usual, wrong, test."""
    study = regimes.study(prices, cost_bps=0, n_jobs=1)
    by_regime = zip(*(part.regime_tests for part in study.parts.values()), strict=True)
    stacked = [newey_west(np.concatenate([c.bets.gross for c in own])).p_value for own in by_regime]
    verdicts = study.pooled["verdict"]
    return Discoveries(
        (verdicts != "none").any(), (verdicts == "edge").any(), holm(stacked).min() < SIGNIFICANCE
    )


def run_rates(n_universes: int = 300) -> None:
    """Print the share of simulated universes with no edge in which a regime passes."""
    header("Symbols", "Days", "Correlation", "Passes", "Called an edge", "Passes if stacked")
    for place, (n_symbols, n_days, correlation) in enumerate([(10, 2500, 0.7), (20, 1250, 0.3)]):
        seeds = range(place * n_universes, (place + 1) * n_universes)
        universes = (correlated_markets(n_symbols, n_days, seed, correlation) for seed in seeds)
        rates = np.mean([pooled_discoveries(prices) for prices in universes], axis=0)
        row(n_symbols, f"{n_days:,}", correlation, *(f"{rate:.1%}" for rate in rates))


@cache
def simulated_panel(n_symbols: int) -> Path:
    """A wide table of twenty years of closes."""
    path = scratch() / f"panel-{n_symbols}.parquet"
    closes = pd.DataFrame(correlated_markets(n_symbols, _TWENTY_YEARS, 0, correlation=0.4))
    closes.rename_axis("date").to_parquet(path)
    return path


def _stocks() -> Path:
    return STOCKS if HAS_DATA else simulated_panel(495)


def _today(*flags: object) -> str:
    return output_of(regimes_command("today", _stocks(), *flags))


def _has_each_risk(results: str) -> bool:
    return sum(row["value_at_risk"] is not None for row in json.loads(results)["today"]) > 490


def _today_with_a_ledger() -> str:
    (ledger := scratch() / "stocks.db").unlink(missing_ok=True)
    return _today("--ledger", ledger)


def _has_each_line(printed: str) -> bool:
    return printed.count("\n") > 490


def _command(
    work: str,
    sheets: int,
    ours: Callable[[], str],
    is_right: Callable[[str], bool] = _has_each_line,
) -> Race:
    return against_a_tear_sheet(f"`regimes {work}`, 495 stocks", 1 / sheets, ours, is_right)


RACES = [
    _command("today", 2, _today),
    _command("today --json", 2, partial(_today, "--json"), _has_each_risk),
    _command("today --ledger FILE", 2, _today_with_a_ledger),
    _command("today --portfolio", 2, partial(_today, "--portfolio")),
    _command("report", 3, lambda: results_of_report(_stocks()), _has_each_risk),
    _command("backtest", 3, lambda: output_of(regimes_command("backtest", _stocks()))),
]


def run_growth(sizes: tuple[int, ...] = (50, 500, 5_000), command: str = "report") -> bool:
    """Print the time and memory of a command on simulated universes; whether both are in bounds."""
    header("Symbols of 20 years", "Seconds", "Processor ms for each", "Megabytes, all processes")
    each, most = [], 0.0
    for size in sizes:
        arguments, before = regimes_command(command, simulated_panel(size)), sum(os.times()[2:4])
        seconds, megabytes, _ = measure(arguments, every=0.25)  # gigabytes are slow to count
        each.append(1e3 * (sum(os.times()[2:4]) - before) / size)
        most = max(most, megabytes)
        row(f"{size:,}", f"{seconds:.1f}", f"{each[-1]:.1f}", f"{megabytes:,.0f}")
    return most < MOST_MEGABYTES and each[-1] < MOST_GROWTH * each[-2]


if __name__ == "__main__":
    run_rates()
