"""How often skill is claimed, and stress found: ``python -m benchmarks.questions``.

It measures no time, so ``python -m benchmarks`` leaves it out.
"""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

import regimes
from benchmarks.tables import header, row

N_DAYS = 3000
N_STRESSED = 20  # simulated markets for the detectors

World = tuple[pd.Series, pd.Series]


def world(seed: int, memory: float = 0.0, pull: float = 0.0, n_days: int = N_DAYS) -> World:
    """GARCH closes, and a signal that moves the next day's mean by ``pull`` sigmas."""
    rng = np.random.default_rng(seed)
    signal = pd.Series(rng.normal(size=n_days)).ewm(alpha=1 - memory, adjust=False).mean()
    signal *= np.sqrt((1 + memory) / (1 - memory))
    signal[:200] = signal[:200].clip(-3, 3)
    shocks, variance, returns = rng.standard_t(6, n_days) / 1.5**0.5, 1e-4, np.zeros(n_days)
    for day, before in enumerate(signal[:-1], 1):
        returns[day] = variance**0.5 * (shocks[day] + pull * before) + 3e-4
        variance = 2e-6 + variance * (0.9 + 0.08 * shocks[day] ** 2)
    dates = pd.bdate_range("2005-01-03", periods=n_days)
    return pd.Series(100 * np.exp(returns.cumsum()), dates), signal.set_axis(dates)


def planted_direction(seed: int) -> World:
    return world(seed, pull=0.2)


def planted_slow_direction(seed: int) -> World:
    return world(seed, memory=0.9, pull=0.2)


def planted_fall(seed: int) -> World:
    return world(seed, memory=0.95, pull=0.25)


def planted_fall_in_twice_the_days(seed: int) -> World:
    return world(seed, memory=0.95, pull=0.25, n_days=2 * N_DAYS)


def noise(seed: int) -> World:
    return world(seed)


def slow_noise(seed: int) -> World:
    """It names the era, so a model that learned unfinished outcomes would seem to have skill."""
    return world(seed, memory=0.995)


def more_volatility(seed: int) -> World:
    """It does forecast a fall, but says nothing that volatility does not."""
    close, _ = world(seed)
    return close, regimes.realized_volatility(close, 21).dropna()


def set_after_the_close(seed: int) -> World:
    """Tokyo's closes, and a series of New York that holds a third of Tokyo's next move."""
    close, signal = world(seed, pull=0.3)
    return regimes.closing_at(close, "XTKS"), regimes.closing_at(signal, "XNYS")


def tomorrow_itself(seed: int) -> World:
    close, _ = world(seed)
    return close, np.log(close).diff().shift(-1).dropna()


CASES: list[tuple[Callable[[int], World], str, bool]] = [
    (planted_direction, "direction", True),
    (planted_slow_direction, "direction", True),
    (planted_fall, "drawdown", True),
    (planted_fall_in_twice_the_days, "drawdown", True),
    (noise, "direction", False),
    (noise, "drawdown", False),
    (slow_noise, "drawdown", False),
    (more_volatility, "drawdown", False),
    (set_after_the_close, "direction", False),
    (tomorrow_itself, "direction", False),
]


def claims(make: Callable[[int], World], target: str, model: str, seeds: range) -> float:
    """The share of seeds in which volatility and the world's series are said to have skill."""
    settings = {"features": ["volatility", "x"], "model": model}
    answers = (
        regimes.forecast(close, target, series={"x": x}, **settings)
        for close, x in map(make, seeds)
    )
    return float(np.mean([answer.has_skill for answer in answers]))


def hidden_stress(seed: int, n_days: int = N_DAYS) -> tuple[pd.Series, dict, np.ndarray]:
    """The closes of a traded market that shows no stress and of two that do, and the truth."""
    rng = np.random.default_rng(seed)
    stress = np.repeat(np.arange(100) % 2, rng.geometric(np.tile([1 / 160, 1 / 80], 50)))[:n_days]
    returns = rng.normal(0, 0.01, (n_days, 3))
    returns[:, 1:] *= np.where(stress, 2.5, 1)[:, None]
    dates = pd.bdate_range("2005-01-03", periods=n_days)
    closes = pd.DataFrame(100 * np.exp(returns.cumsum(axis=0)), dates, ["own", "bonds", "gold"])
    return closes["own"], {name: closes[name] for name in ("bonds", "gold")}, stress


def accuracy(found: regimes.Detection, stress: np.ndarray) -> float:
    """The share of labelled days that are labelled rightly."""
    codes = found.labels.array.codes
    return float((codes == stress)[codes >= 0].mean())


def run_rates(n_seeds: int = 200) -> None:
    """Print both tables."""
    logging.disable(logging.WARNING)
    header("Series", "Target", "Logistic", "Naive Bayes", "Wanted")
    for make, target, is_real in CASES:
        rates = [
            claims(make, target, model, range(n_seeds)) for model in ("logistic", "naive_bayes")
        ]
        wanted = "90% or more" if is_real else "5% or less"
        row(make.__name__.replace("_", " "), target, *(f"{rate:.1%}" for rate in rates), wanted)
    print()
    header("Detector", "Days right with the other markets", "Worst seed", "Alone")
    worlds = [hidden_stress(seed) for seed in range(N_STRESSED)]
    for kind in (regimes.HMMDetector, regimes.JumpDetector):
        joint = [accuracy(kind(markets=others).detect(own), truth) for own, others, truth in worlds]
        alone = [accuracy(kind().detect(own), truth) for own, _, truth in worlds]
        row(kind.__name__, *(f"{x:.1%}" for x in (np.mean(joint), min(joint), np.mean(alone))))


if __name__ == "__main__":
    run_rates()
