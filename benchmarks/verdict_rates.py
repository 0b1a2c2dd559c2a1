"""How often the verdict is right on simulated markets: ``python -m benchmarks.verdict_rates``.

It measures no time, so ``python -m benchmarks`` leaves it out. The status is 1 if a target is
missed. An argument sets the number of seeds.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import regimes
import strategies
from benchmarks.markets import spx_prices
from benchmarks.tables import header, row

N_DAYS, YEAR = 7000, 252
# The edge in basis points, the share of the days that it lasts, and the edge after them.
HISTORIES = {
    "No edge": (0, 1.0, 0),
    "Steady 8 bp": (8, 1.0, 0),
    "Steady 15 bp": (15, 1.0, 0),
    "20 bp, died half way": (20, 0.5, 0),
    "12 bp, died at 3/4": (12, 0.75, 0),
    "20 bp, died at 3/4": (20, 0.75, 0),
    "20 bp, died at 90%": (20, 0.9, 0),
    "20 bp, reversed at 90%": (20, 0.9, -20),
}
TARGETED = strategies.buy_and_hold.with_options(target_volatility=0.15)


class RateCase(NamedTuple):
    """A question about one seed's market, and the share of seeds that should answer yes."""

    market: str
    question: str
    answer: Callable[[int], bool]
    least: float = 0.0
    most: float = 1.0

    @property
    def target(self) -> str:
        if self.least:
            return f"at least {self.least:.0%}"
        return f"at most {self.most:.0%}" if self.most < 1 else ""


def market(seed: int, early_bps: float, lasting: float, late_bps: float) -> pd.Series:
    """Closes whose high regime reverts by ``early_bps`` a day, and later by ``late_bps``."""
    early, late = (
        np.log(regimes.synthetic_prices(N_DAYS, edge_bps=bps, random_state=seed)["close"]).diff()
        for bps in (early_bps, late_bps)
    )
    return 100 * np.exp(early.where(np.arange(N_DAYS) < lasting * N_DAYS, late).fillna(0).cumsum())


def has_edge(close: pd.Series) -> bool:
    """Whether a default study of this one market calls any regime an edge."""
    return bool((regimes.study({"market": close}).edges["verdict"] == "edge").any())


def coin_flips(close: pd.Series, seed: int) -> str:
    """The verdict on being long or flat at random."""
    return strategies.edge_test(
        close, np.random.default_rng(seed).random(len(close)) < 0.5
    ).verdict()


def bill_fund(seed: int) -> str:
    """The verdict on following a fund that earns a basis point a day."""
    close = np.exp(np.random.default_rng(seed).normal(1e-4, 1e-4, 2500).cumsum())
    return strategies.edge_test(close, strategies.follow_through, cost_bps=0).verdict()


def short_noise(seed: int) -> str:
    """The verdict on twenty days of a random walk."""
    close = np.exp(np.random.default_rng(seed).normal(0, 0.01, 21).cumsum())
    return strategies.edge_test(close, strategies.mean_reversion).verdict()


def is_traded(close: pd.Series, last_days: int) -> bool:
    """Whether the default strategy has a rule in force at any of the ``last_days``."""
    run = strategies.trade_edges(close, regimes.QuantileDetector().detect(close).labels)
    return bool((run.summary()["last"] >= close.index[-last_days]).any())


def noise_is_traded(seed: int, years_before: int) -> bool:
    """Whether a market with no edge is ever traded in ten years."""
    close = regimes.synthetic_prices((years_before + 10) * YEAR, random_state=seed)["close"]
    return is_traded(close, 10 * YEAR)


def calm_regime(seed: int) -> strategies.EdgeTest:
    """The test of holding in the low regime, which makes 15 bp a day where the high loses 15."""
    close = regimes.synthetic_prices(5000, drift=0.0, random_state=seed)["close"]
    labels = regimes.QuantileDetector().detect(close).labels
    planted = 15e-4 * ((labels == "low") * 1.0 - (labels == "high")).shift(fill_value=0.0)
    close = close * np.exp(planted.cumsum())
    is_low = regimes.QuantileDetector().detect(close).labels == "low"
    return strategies.edge_test(close, strategies.buy_and_hold, where=is_low)


def stormy_market(seed: int, is_steady: bool) -> pd.Series:
    """Closes whose volatility wanders about 15%, and which make 12% a year on average.

    Under a steady drift a volatility target raises the Sharpe ratio by about 0.3. Under one that
    grows with the variance, it does not.
    """
    news, noise = np.random.default_rng(seed).standard_normal((2, N_DAYS))
    variance = 0.15**2 / YEAR * np.exp(1.6 * lfilter([np.sqrt(1 - 0.99**2)], [1, -0.99], news))
    drift = 0.12 / YEAR * (1.0 if is_steady else variance / variance.mean())
    return pd.Series(100 * np.cumprod(1 + drift + np.sqrt(variance) * noise))


def target_passes(seed: int, is_steady: bool) -> bool:
    """Whether a volatility target is found to be more than noise and drift."""
    return strategies.edge_test(stormy_market(seed, is_steady), TARGETED).verdict() != "none"


def target_is_edge(seed: int, cash_rate: float | None) -> bool:
    """Whether a volatility target under a steady drift is called an edge."""
    test = strategies.edge_test(stormy_market(seed, True), TARGETED, cash_rate=cash_rate)
    return test.verdict() == "edge"


def cases() -> list[RateCase]:
    """Every row of the table."""
    spx, called, passes = spx_prices()["close"], "Called an edge", "Any verdict but `none`"

    def history(name: str, question: str = called, **target: float) -> RateCase:
        is_so = {
            called: has_edge,
            "Traded in the last ten years": partial(is_traded, last_days=10 * YEAR),
            "Traded at the end": partial(is_traded, last_days=1),
        }[question]
        return RateCase(
            name, question, lambda seed: is_so(market(seed, *HISTORIES[name])), **target
        )

    def never(name: str, question: str, answer: Callable[[int], bool]) -> RateCase:
        return RateCase(name, question, answer, most=0.05)

    ever = "Ever traded in ten years"
    return [
        history("No edge", most=0.05),
        never("No edge, after 5 years", ever, partial(noise_is_traded, years_before=5)),
        never("No edge, after 18 years", ever, partial(noise_is_traded, years_before=18)),
        history("Steady 8 bp"),
        history("Steady 15 bp", least=0.9),
        history("Steady 15 bp", "Traded in the last ten years", least=0.9),
        history("Steady 15 bp", "Traded at the end", least=0.9),
        history("20 bp, died half way"),
        history("12 bp, died at 3/4", most=0.15),
        history("12 bp, died at 3/4", "Traded at the end"),
        history("20 bp, died at 3/4", most=0.15),
        history("20 bp, died at 3/4", "Traded at the end"),
        history("20 bp, died at 90%"),
        history("20 bp, reversed at 90%"),
        RateCase(
            "Holding in a calm regime that pays",
            called,
            lambda seed: calm_regime(seed).verdict() == "edge",
            least=0.8,
        ),
        RateCase(
            "A volatility target under a steady drift",
            passes,
            partial(target_passes, is_steady=True),
            least=0.8,
        ),
        RateCase(
            "A volatility target under a steady drift",
            called,
            partial(target_is_edge, cash_rate=None),
        ),
        RateCase("The same with free leverage", called, partial(target_is_edge, cash_rate=0.0)),
        never(
            "A target where the drift grows with the variance",
            passes,
            partial(target_passes, is_steady=False),
        ),
        never(
            "Long or flat on SPX by a coin", passes, lambda seed: coin_flips(spx, seed) != "none"
        ),
        never("Following a bill fund", passes, lambda seed: bill_fund(seed) != "none"),
        never("Twenty days of noise", passes, lambda seed: short_noise(seed) != "none"),
    ]


def run_rates(n_seeds: int = 500) -> bool:
    """Print each case's share of the seeds, and say whether all meet their targets."""
    header("Market", "Question", "Share", "Target")
    are_met = []
    for case in cases():
        share = np.mean([case.answer(seed) for seed in range(n_seeds)])
        are_met.append(case.least <= share <= case.most)
        row(
            case.market, case.question, f"{share:.1%}", case.target + ", missed" * (not are_met[-1])
        )
    return all(are_met)


if __name__ == "__main__":
    sys.exit(not run_rates(*map(int, sys.argv[1:])))
