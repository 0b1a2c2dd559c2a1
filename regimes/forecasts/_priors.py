"""What many markets had in common, from which each market's own history starts.

``python -m benchmarks.priors`` fits the numbers in priors.json, for a few horizons. Any other
horizon lies between those, by its logarithm.
"""

import json
from functools import cache
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

FILE = Path(__file__).with_name("priors.json")
HORIZONS = (1, 5, 21, 63)
SCORES = (-3.0, -2.5, -2.0, -1.5, -1.0, 0.0, 1.0, 1.5, 2.0, 2.5, 3.0)  # of the quantiles kept
LOSSES, LOG_RATIOS = "losses", "log_ratios"  # over a forecast's unit; of volatility to its forecast

_NO_TILT = 1260  # the horizon by which nothing of today tilts a forecast


@cache
def coefficients(model: str, horizon: int) -> dict[str, tuple[float, float]]:
    """The mean and the standard deviation of each term's coefficient.

    That of a part is the log of its weight over the one that rough volatility gives it.
    """
    return {
        name: (_at(horizon, [*term["mean"], 0.0]), _at(horizon, term["spread"]))
        for name, term in fitted()["coefficients"][model].items()
    }


def hidden_state_weights(horizon: int) -> dict[str, float]:
    """What each piece of evidence adds to the log-odds of an HMM's state."""
    return {name: _at(horizon, [*each, 0.0]) for name, each in fitted()["hidden_states"].items()}


def usual_quantiles(outcome: str, horizon: int, chances: np.ndarray) -> np.ndarray:
    """The quantiles, across markets, of an ``outcome`` in the units of its forecast."""
    known, normal = _quantiles(outcome, horizon), NormalDist()
    scores = np.array([normal.inv_cdf(chance) for chance in chances.clip(1e-16, 1 - 1e-16)])
    slopes = np.diff(known)[[0, -1]] / np.diff(SCORES)[[0, -1]]
    beyond = scores - scores.clip(SCORES[0], SCORES[-1])
    # A tail is exponential at least, and its quantiles then grow with the square of the score.
    beyond *= (np.abs(scores) + SCORES[-1]) / (2 * SCORES[-1])
    return np.interp(scores, SCORES, known) + beyond * np.where(beyond < 0, *slopes)


@cache
def _quantiles(outcome: str, horizon: int) -> list[float]:
    return [_at(horizon, by_horizon) for by_horizon in zip(*fitted()[outcome], strict=True)]


@cache
def fitted() -> dict[str, Any]:
    """The contents of the file."""
    return json.loads(FILE.read_text())


def _at(horizon: int, values: list[float] | tuple[float, ...]) -> float:
    nodes = (*HORIZONS, _NO_TILT)[: len(values)]
    return float(np.interp(np.log(horizon), np.log(nodes), values))
