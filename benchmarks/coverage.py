"""How often 95% intervals hold the truth: ``python -m benchmarks.coverage [TABLE...]``.

The tables are fans, chains, metrics and forward. They measure no time, so ``python -m benchmarks``
leaves them out.
"""

import sys
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd

import regimes
import strategies
from benchmarks.markets import FUNDS, HAS_DATA, INDICES, real_closes, real_index
from benchmarks.tables import header, mentions, row

DAILY_VOLATILITY, DAILY_MEAN = 0.01, 3e-4
_BURN_IN = 1000
_WARM_UP = 272  # returns before the default detector's first label


class Market(NamedTuple):
    """GJR-GARCH with t errors, whose true mean and volatility are known."""

    name: str
    alpha: float
    gamma: float
    beta: float
    degrees_of_freedom: float

    def returns(self, n_days: int, seed: int) -> np.ndarray:
        """Simple returns."""
        nu = self.degrees_of_freedom
        shocks = np.random.default_rng(seed).standard_t(nu, _BURN_IN + n_days) * np.sqrt(1 - 2 / nu)
        floor = 1 - self.alpha - self.gamma / 2 - self.beta
        growth = (self.alpha + self.gamma * (shocks < 0)) * shocks**2 + self.beta
        variances = list(accumulate(growth[:-1].tolist(), lambda h, g: floor + g * h, initial=1.0))
        moves = DAILY_VOLATILITY * (np.sqrt(variances) * shocks)[_BURN_IN:]
        return np.maximum(DAILY_MEAN + moves, -0.9)

    def close(self, n_days: int, seed: int) -> pd.Series:
        """The closes around ``n_days`` returns."""
        return pd.Series(100 * np.cumprod(np.append(1.0, 1 + self.returns(n_days, seed))))


INDEPENDENT = Market("Independent", 0, 0, 0, 7)
MILD = Market("GARCH 0.95", 0.05, 0, 0.9, 8)
INDEX = Market("GJR 0.985", 0.02, 0.12, 0.905, 7)
SLOW = Market("GARCH 0.995", 0.05, 0, 0.945, 8)
MARKETS = (INDEPENDENT, MILD, INDEX, SLOW)


def fan_coverage(market: Market, n_days: int, horizon: int, runs: int, **options: bool) -> float:
    """The share of futures that end inside the fan of their past."""
    held = 0
    for seed in range(runs):
        past, future = np.split(market.returns(n_days + horizon, seed), [n_days])
        fan = strategies.bootstrap(
            past, n_paths=1000, horizon=horizon, random_state=seed, **options
        )
        held += fan.risk["low"] <= np.prod(1 + future) - 1 <= fan.risk["high"]
    return held / runs


def chain_coverage(market: Market, n_days: int, runs: int, long_run: int = 2_000_000) -> pd.Series:
    """For the default detector's labels: the two regimes' durations, and the share of time."""
    volatility = pd.Series(np.log1p(market.returns(long_run, runs)) ** 2).rolling(21).mean()
    duration = 1 / np.diff(volatility >= volatility.median()).mean()  # the same for both regimes
    truth, held = pd.Series({"low": duration, "high": duration, "share": 0.5}), []
    for seed in range(runs):
        labels = regimes.QuantileDetector().detect(market.close(_WARM_UP + n_days, seed)).labels
        chain = regimes.MarkovChain.fit(labels)
        shares = chain.stationary_interval().loc[["high"]].set_axis(["share"])
        held.append(_holds(pd.concat([chain.durations_interval(), shares]), truth))
    return pd.DataFrame(held).mean()


def metric_coverage(market: Market, n_days: int, runs: int, in_high: bool = False) -> pd.Series:
    """For buy and hold, or mean reversion in the high regime, the coverage of each metric.

    The truth is the median of all the histories, but for the volatility and the Sharpe ratio,
    which are those of all their days together, or the market's own for buy and hold.
    """
    tables, days = [], []
    for seed in range(runs):
        close = market.close(_WARM_UP + n_days, seed)
        positions = strategies.buy_and_hold(close)
        if in_high:
            labels = regimes.QuantileDetector().detect(close).labels
            positions = strategies.mean_reversion(close, where=labels == "high")
        run = strategies.backtest(close.iloc[_WARM_UP:], positions)
        tables.append(run.intervals(n_paths=1000, random_state=seed, n_jobs=1, progress=False))
        days.append(run.returns)
    truth = pd.DataFrame([table["estimate"] for table in tables]).median()
    mean, spread = (np.mean(days), np.std(days)) if in_high else (DAILY_MEAN, DAILY_VOLATILITY)
    truth["volatility"], truth["sharpe"] = spread * 252**0.5, mean / spread * 252**0.5
    return pd.DataFrame([_holds(table, truth) for table in tables]).mean()


def forward_record(close: pd.Series, step: int = 63, horizon: int = 21) -> pd.DataFrame:
    """Whether each rule ended inside its band: every ``step`` days, and each fifth wild one.

    A day is wild if the last 21 days' volatility is over 40%. Only the past is simulated from.
    """
    labels = regimes.QuantileDetector().detect(close).labels
    wild = (np.log(close).diff() ** 2).rolling(21).mean().to_numpy() * 252 > 0.4**2
    names, rows = ("buy_and_hold", "mean_reversion"), []
    positions = pd.DataFrame({name: strategies.RULES[name](close) for name in names})
    for day in range(756, len(close) - horizon):
        regular, chosen = day % step == 0, wild[day] and day % 5 == 0
        if regular or chosen:
            past = close.iloc[: day + 1]
            forward = strategies.simulate_forward(
                past,
                labels,
                risk=regimes.forecast_risk(past, horizon),
                horizon=horizon,
                n_paths=2000,
                random_state=day,
            )
            made = strategies.backtest(close.iloc[day : day + horizon + 1], positions).metrics
            held = _holds(forward.summary().loc[list(names)], made["total_return"])
            rows.append({"regular": regular, "wild": chosen, **held})
    return pd.DataFrame(rows)


def _holds(intervals: pd.DataFrame, truth: pd.Series) -> pd.Series:
    return (intervals["low"] <= truth + 1e-12) & (truth - 1e-12 <= intervals["high"])


def _percent(shares: pd.Series | list[float]) -> list[str]:
    return [f"{share:.1%}" for share in shares]


def fans(runs: int = 500) -> None:
    """Print the coverage of a bootstrap with a horizon."""
    sizes = [(252, 252), (1000, 1000), (1000, 252), (1000, 21)]
    header("Market", *(f"{horizon:,} days from {n_days:,}" for n_days, horizon in sizes))
    for market in MARKETS:
        row(market.name, *_percent([fan_coverage(market, *size, runs) for size in sizes]))


def chains(runs: int = 300) -> None:
    """Print the coverage of a chain on regime labels."""
    header("Market", "Days", "Duration of low", "Duration of high", "Share")
    for market in MARKETS:
        for n_days in (1000, 2500, 6500):
            row(market.name, f"{n_days:,}", *_percent(chain_coverage(market, n_days, runs)))


def metrics(runs: int = 200) -> None:
    """Print the coverage of ``Backtest.intervals``."""
    names = strategies.backtest(INDEPENDENT.close(9, 0), 1).metrics.index
    header("Rule", "Market", "Days", *names)
    for in_high, rule in enumerate(["Buy and hold", "Mean reversion in high"]):
        for market in (INDEPENDENT, INDEX) if in_high else MARKETS:
            for n_days in (500, 1250, 5000):
                held = metric_coverage(market, n_days, runs, bool(in_high))
                row(rule, market.name, f"{n_days:,}", *_percent(held))


def forward() -> None:
    """Print the coverage of the 21-day band of ``simulate_forward``, walked forward."""
    header("Markets", "Starts", "Buy and hold", "Mean reversion", "Over 40%: starts", "B&H", "MR")
    for name, closes in _forward_markets():
        record = pd.concat([forward_record(close) for close in closes])
        cells: list[object] = []
        for days in (record[record["regular"]], record[record["wild"]]):
            cells += [f"{len(days):,}", *_percent(days[["buy_and_hold", "mean_reversion"]].mean())]
        row(name, *cells)


def _forward_markets() -> Iterator[tuple[str, list[pd.Series]]]:
    yield "Simulated", [regimes.synthetic_prices(5000, random_state=n)["close"] for n in range(8)]
    if HAS_DATA:
        yield "SPX, NDX, RUT", [real_index(name, "1999")["close"] for name in INDICES]
        funds = real_closes(FUNDS).iloc[:, :8]
        yield f"{funds.shape[1]} funds", [close.dropna() for _, close in funds.items()]


if __name__ == "__main__":
    for table in (fans, chains, metrics, forward):
        if mentions(table.__name__, sys.argv[1:]):
            table()
            print()
