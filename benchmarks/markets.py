"""The real markets where REGIMES_REFERENCE_DIR has them, and otherwise simulated ones as long."""

import os
from functools import cache
from pathlib import Path

import pandas as pd

import regimes
from benchmarks.processes import scratch

SPX_DAYS = 6825  # closes from 1999-01-04 to 2026-02-20
INDICES = ("SPX", "NDX", "RUT")

DATA = Path(os.environ.get("REGIMES_REFERENCE_DIR", ".")).resolve() / "data"
HAS_DATA = (DATA / "indices").exists()
FUNDS = DATA / "funds" / "adj_close.csv.gz"
STOCKS = DATA / "panel" / "sp500_adj_close.csv.gz"
# Of the stocks with bars and of the funds: those that the priors are fitted on, and the others.
FITTED, HELD_OUT = slice(0, None, 2), slice(1, None, 2)


def real_index(name: str, start: str | None = None, end: str | None = None) -> pd.DataFrame:
    """The bars of SPX, NDX, RUT or VIX."""
    return regimes.load_prices(DATA / "indices" / f"{name}.csv", start=start, end=end)


def real_closes(path: Path) -> pd.DataFrame:
    """`FUNDS` or `STOCKS`, with a column for each symbol."""
    return pd.read_csv(path, index_col=0, parse_dates=True)


def fund_closes(symbols: list[str]) -> pd.DataFrame:
    """Those funds on the days that all have, or their stand-ins."""
    if HAS_DATA:
        return real_closes(FUNDS)[symbols].dropna()
    each = [regimes.synthetic_prices(5400, random_state=seed) for seed in range(len(symbols))]
    return pd.DataFrame({name: bars["close"] for name, bars in zip(symbols, each, strict=True)})


def spx_prices(start: str | None = "1999") -> pd.DataFrame:
    """SPX, or its stand-in."""
    if HAS_DATA:
        return real_index("SPX", start)
    return regimes.synthetic_prices(SPX_DAYS if start else 24_650)


@cache
def index_files() -> list[str]:
    """The files of the three indices, or of their stand-ins."""
    folder = DATA / "indices" if HAS_DATA else scratch()
    if not HAS_DATA:
        for seed, name in enumerate(INDICES):
            prices = regimes.synthetic_prices(SPX_DAYS, random_state=seed, start="1999-01-04")
            prices.to_csv(folder / f"{name}.csv")
    return [str(folder / f"{name}.csv") for name in INDICES]


@cache
def stock_bars() -> dict[str, pd.DataFrame]:
    """The bars and volume of 50 stocks, by symbol."""
    markets = regimes.load_markets(DATA / "stocks" / "bars.csv.gz", progress=False)[0]
    return {name: markets[name].prices for name in sorted(markets)}
