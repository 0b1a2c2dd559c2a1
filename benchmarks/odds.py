"""The skill and calibration of the regime odds and of P(up): ``python -m benchmarks.odds``.

It measures no time, so ``python -m benchmarks`` leaves it out. The real markets need
REGIMES_REFERENCE_DIR.
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

import classifiers
import regimes
from benchmarks.markets import (
    HAS_DATA,
    HELD_OUT,
    INDICES,
    STOCKS,
    real_closes,
    real_index,
    stock_bars,
)
from benchmarks.tables import header, row

HORIZONS = 5, 21
FIRST_SCORED = 1000
Markets = dict[str, pd.DataFrame | pd.Series]
Group = tuple[Markets, dict[str, pd.DataFrame]]  # with the market and implied that they know


def regime_odds(groups: dict[str, Group], detector: str = "quantile") -> None:
    """Each group's mean skill over the chain, and its worst miss in five bins of probability."""
    figures = (f"{name}, {days} days" for days in HORIZONS for name in ("Skill", "Worst bin"))
    header(f"Markets, by the {detector} detector", *figures)
    for group, (markets, context) in groups.items():
        skills: dict[int, list[float]] = {days: [] for days in HORIZONS}
        misses: dict[int, list[pd.DataFrame]] = {days: [] for days in HORIZONS}
        for prices in markets.values():
            risk = regimes.forecast_risk(prices, HORIZONS, **context)
            for days in HORIZONS:
                odds = regimes.forecast_regime(prices, days, detector, risk=risk)
                odds = odds.scored_from(FIRST_SCORED)
                chance = odds.record.probabilities.iloc[:, -1]
                miss = chance - (odds.record.outcomes == chance.name)
                skills[days].append(odds.skill.value)
                misses[days].append(pd.DataFrame({"bin": (5 * chance).clip(0, 4) // 1, "by": miss}))
        cells = []
        for days in HORIZONS:
            worst = pd.concat(misses[days]).groupby("bin")["by"].mean().abs().max()
            cells += [f"{np.mean(skills[days]):.3f}", f"{worst:.3f}"]
        row(f"{group} ({len(markets)})", *cells)


def direction(indices: Markets) -> None:
    """P(up)'s Brier skill since 2002, after learning from the whole file or from 1999."""
    header("P(up) since 2002", *indices)
    for start in (None, "1999"):
        skills = []
        for prices in indices.values():
            labels = regimes.QuantileDetector().detect(prices[start:]).labels
            returns = regimes.log_returns(prices["close"][start:])
            y = classifiers.next_direction(returns)
            found = classifiers.forecast_direction(
                classifiers.direction_features(returns, regime=labels), y
            )
            since = found.probabilities["2002":]
            scores = classifiers.score_forecasts(since, y, base_rate=found.base_rate)
            skills.append(f"{scores['brier_skill']:.4f}")
        row("Whole file" if start is None else f"From {start}", *skills)


def false_findings(n_markets: int = 200) -> None:
    """The share of simulated markets in which skill is found though there is none."""
    rng, runs = np.random.default_rng(0), []
    for seed in range(n_markets):
        prices = regimes.synthetic_prices(5000, random_state=seed)
        returns, risk = regimes.log_returns(prices["close"]), regimes.forecast_risk(prices)
        X, found = classifiers.direction_features(returns), {}
        labels = pd.Series(np.cumsum(rng.random(len(prices)) < 0.025) % 2, prices.index)
        for days in HORIZONS:
            scores = regimes.forecast_regime(prices, days, labels, risk=risk).scores
            name = f"Odds at {days} days beat the chain, on labels that are one"
            found[name] = scores["p_value_over_chain"] < 0.025
        scores = classifiers.forecast_direction(X, classifiers.next_direction(returns)).scores
        found["P(up) beats the base rate"] = scores["p_value"] < 0.025
        month = classifiers.next_direction(returns, 21)
        walked = classifiers.walk_forward(classifiers.DirichletNB(), X, month)
        scores = classifiers.score_forecasts(walked, month).scores
        found["Naive Bayes's AUC at 21 days is below 0.5"] = scores["auc_high"] < 0.5
        runs.append(found)
    header(f"False finding, in {n_markets} markets; 2.5% is nominal", "Share")
    for name, share in pd.DataFrame(runs).mean().items():
        row(name, f"{share:.1%}")


def _columns(path: Path, every: int) -> Markets:
    table = real_closes(path).iloc[:, ::every]
    return {name: close.dropna() for name, close in table.items() if close.count() > 3000}


def main() -> None:
    logging.disable(logging.WARNING)  # of series that end before the prices
    if HAS_DATA:
        whole: Markets = {name: real_index(name) for name in INDICES}
        indices = {name: each["1999":"2026-02-20"] for name, each in whole.items()}
        stocks: Markets = dict(list(stock_bars().items())[HELD_OUT])
        market = {"market": whole["SPX"]}
        both = market | {"implied": real_index("VIX")}
        groups: dict[str, Group] = {
            "Indices from 1999": (indices, {}),
            "The same, with SPX and the VIX": (indices, both),
            "Stocks": (stocks, {}),
            "The same, with SPX": (stocks, market),
            "The same, with both": (stocks, both),
            "Other stocks, closes only": (_columns(STOCKS, 20), {}),
            "Those, with SPX and the VIX": (_columns(STOCKS, 20), both),
        }
        regime_odds(groups)
        for detector in ("trend", "hmm", "jump"):
            print()
            regime_odds({name: groups[name] for name in ("Indices from 1999", "Stocks")}, detector)
        print()
        direction(whole)
        print()
    false_findings()


if __name__ == "__main__":
    main()
