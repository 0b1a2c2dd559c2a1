"""The errors and the calibration of the risk forecast: ``python -m benchmarks.risk_record``.

It prints the tables of docs/risk.md, on markets that the priors were not fitted on. It measures no
time, so ``python -m benchmarks`` leaves it out. It needs REGIMES_REFERENCE_DIR.
"""

import logging
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

import regimes
from benchmarks.markets import DATA, FUNDS, HELD_OUT, STOCKS, real_closes, real_index, stock_bars
from benchmarks.risk import HORIZONS, arch_walk, over_arch
from benchmarks.tables import header, row

Prices = pd.DataFrame | pd.Series
TWO_YEARS = 525  # bars, with a month for the last outcome


class MarketGroup(NamedTuple):
    name: str
    markets: list[Prices]
    scored_from: str


def held_out() -> list[MarketGroup]:
    def read(*paths: str) -> list[Prices]:
        return [
            regimes.load_prices(DATA / f"{p}.csv", start="1999", end="2026-02-20") for p in paths
        ]

    def columns(table: pd.DataFrame) -> list[Prices]:
        return [close.dropna() for _, close in table["1999":"2026-02-20"].items()]

    funds = real_closes(FUNDS).drop(columns=["SPY", "QQQ", "IWM"]).iloc[:, HELD_OUT]
    others = real_closes(STOCKS).drop(columns=list(stock_bars()), errors="ignore").dropna(axis=1)
    indices = read("indices/SPX", "indices/NDX", "funds/SPY", "funds/QQQ")
    return [
        MarketGroup("stocks", list(stock_bars().values())[HELD_OUT], "2011"),
        MarketGroup("other stocks, closes only", columns(others.iloc[:, ::10]), "2011"),
        MarketGroup("indices and their funds", indices, "1999"),
        MarketGroup("other funds, closes only", columns(funds), "1999"),
    ]


def errors(groups: list[MarketGroup]) -> None:
    """The mean of the markets' QLIKE over that of arch, with more and more to go on."""
    spx, vix = real_index("SPX"), real_index("VIX")
    contexts = {
        "Own bars": {},
        "SPX": {"market": spx},
        "SPX, VIX": {"market": spx, "implied": vix},
        "SPX, VIX, VIX9D": {"market": spx, "implied": [vix, real_index("VIX9D")]},
    }
    header("Markets", "Knowing", "1 day", "5 days", "21 days")
    for name, markets, since in groups:
        peers = [arch_walk(prices)[since:] for prices in markets]
        for knowing, context in contexts.items():
            risks = (regimes.forecast_risk(prices, **context) for prices in markets)
            ratios = np.mean(list(map(over_arch, risks, peers)), axis=0)
            row(f"{len(markets)} {name}", knowing, *(f"{ratio:.3f}" for ratio in ratios))


def calibration(groups: list[MarketGroup]) -> None:
    """Over each market's whole history: the 1% value at risk, its shortfall, and the interval."""
    header("Markets", "Days", "1% VaR breached", "Loss over shortfall", "95% interval held")
    for name, markets, _ in groups:
        risks = [regimes.forecast_risk(prices) for prices in markets]
        for horizon in HORIZONS:
            record = pd.DataFrame(risk.breaches(horizon).loc["all days"] for risk in risks).mean()
            held = np.mean([_held(risk, horizon).mean() for risk in risks])
            cells = f"{record['rate']:.2%}", f"{record['shortfall_ratio']:.2f}"
            row(name, horizon, *cells, f"{held:.1%}" if horizon > 1 else "")


def new_listings(groups: list[MarketGroup]) -> None:
    """Each market is cut into pieces of two years, and each piece is forecast as if it were all."""
    pieces = [
        prices.iloc[start : start + TWO_YEARS]
        for group in groups
        for place, prices in enumerate(group.markets)
        for start in range(place * 37 % TWO_YEARS, len(prices) - TWO_YEARS, TWO_YEARS)
    ]
    held, breached = [], []
    for risk in map(regimes.forecast_risk, pieces):
        limits, losses = risk.value_at_risk(), risk.at(1).history.padded(risk.at(1).losses)
        held.append(_held(risk, 21).to_numpy())
        breached.append((losses > limits).astype(float).where(limits.notna()).to_numpy())
    header(f"Closes so far, in {len(pieces)} pieces", "21-day interval held", "1% VaR breached")
    for first, last in ((16, 30), (31, 63), (64, 252), (253, 504)):
        shares = (np.nanmean(np.array(each)[:, first - 1 : last]) for each in (held, breached))
        row(f"{first} to {last}", *(f"{share:.1%}" for share in shares))


def _held(risk: regimes.RiskForecast, horizon: int) -> pd.Series:
    band = risk.volatility_interval(horizon)
    realised = np.sqrt(risk.forecasts(horizon)["outcome"] * 252 / horizon)
    held = realised.between(band["low"], band["high"])
    return held.astype(float).where((realised + band["low"]).notna())


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # arch's, of fits that do not converge
    logging.disable(logging.WARNING)
    markets = held_out()
    for table in (errors, calibration, new_listings):
        table(markets)
        print()
