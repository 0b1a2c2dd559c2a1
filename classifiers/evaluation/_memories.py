"""Naive Bayes at several memories, and the base rate, averaged by how each has done."""

import math
import re
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from _regimes_base.inference import tails
from classifiers._tables import encode
from classifiers._timeline import Plan
from classifiers.naive_bayes._dirichlet import N_DRAWS, Tally
from classifiers.naive_bayes._running import RunningCounts

from ._training_rows import TrainingRows
from ._weights import HALF_LIFE, averaged

_HALF_LIVES = {"short": 252, "medium": 1008, "long": math.inf}
_RESCALE_EVERY = 16  # features, so that a product of probabilities cannot underflow


@dataclass(frozen=True)
class Memories:
    """The average's forecasts of every row but the first, and what went into them.

    Attributes
    ----------
    weights : ndarray
        A row for each of ``names``.
    last, variances : ndarray
        Each model's latest forecast, and the posterior variance of its log-odds.
    effects : ndarray
        What each feature adds to the latest log-odds of the second class.
    """

    names: list[str]
    forecasts: np.ndarray
    weights: np.ndarray
    base_rates: np.ndarray
    last: np.ndarray
    variances: np.ndarray
    effects: np.ndarray

    @classmethod
    def of(
        cls,
        history: TrainingRows,
        features: pd.DataFrame,
        alpha: float,
        class_alpha: float,
        window: int | None = None,
    ) -> "Memories":
        """At each memory, a model for each set of columns that :func:`_readings` gives."""
        outcomes, horizon, n_classes = history.outcomes, history.horizon, len(history.classes)
        plan, coded = Plan.of(outcomes, 1, 1, window, horizon), encode(features)
        columns = list(features.columns)
        if (measured := coded.first_measurement()) is not None:
            raise ValueError(
                f"Column {columns[measured]!r} is continuous, and this model reads categories. "
                "Cut it into bins, or use compare_models or BayesianLogistic."
            )

        whole = RunningCounts(outcomes, n_classes, plan)
        counts = whole.class_weights()
        base_rates, joints = _shares(counts), {"base rate": counts + class_alpha * (counts > 0)}
        variances = [_class_variance(joints["base rate"], horizon)]
        effects, readings = [np.zeros(len(columns))], _readings(columns)
        for memory, half_life in _HALF_LIVES.items():
            running = RunningCounts(outcomes, n_classes, plan, 0.5 ** (1 / half_life))
            prior, tallies = running.class_weights(class_alpha), list(running.tallies(coded))
            # Overlapping outcomes repeat each other, so the prior must weigh as much more. Shared
            # out evenly, that much would make a rare class unlike the others in every feature.
            more = alpha * (horizon - 1)
            likelihoods = [tally.drawn_together(more).predictive(alpha) for tally in tallies]
            spreads = np.array([_feature_variance(tally, alpha, horizon) for tally in tallies])
            ratios = np.array([np.log(own[-1:, 1] / own[-1:, 0]).sum() for own in likelihoods])
            for name, read in readings.items():
                joints[f"{name}, {memory} memory"] = _posterior(
                    prior, [likelihoods[c] for c in read]
                )
                variances.append(_class_variance(prior, horizon) + spreads[read].sum())
                effects.append(np.bincount(read, ratios[read], len(columns)).astype(np.float64))
        joints["base rate"] = _shares(joints["base rate"])

        models = np.stack(list(joints.values()))
        forecasts, weights = averaged(models, outcomes[1:], horizon, HALF_LIFE)
        latest = models[:, -1:].reshape(-1, n_classes)
        lasts = latest, np.array(variances), weights[:, -1:].sum(axis=1) @ np.array(effects)
        return cls(list(joints), forecasts, weights, base_rates, *lasts)

    def last_interval(self, level: float, rng: np.random.Generator) -> list[float]:
        """For the second of two classes: draw a model by its weight, then its log-odds."""
        counts = rng.multinomial(N_DRAWS, self.weights[:, -1])
        with np.errstate(divide="ignore"):
            centres = np.log(self.last[:, 1] / self.last[:, 0]).repeat(counts)
        draws = centres + np.sqrt(self.variances).repeat(counts) * rng.standard_normal(N_DRAWS)
        return np.quantile((1 + np.tanh(draws / 2)) / 2, tails(level)).tolist()


def _readings(columns: list) -> dict[str, list[int]]:
    """The first column or "lag_1"; each other that may be news, alone and with it; and all.

    Among many features that overlap or say nothing, one that matters would otherwise be lost.
    """
    if not columns:
        return {}
    lead = columns.index("lag_1") if "lag_1" in columns else 0
    others = [column for column in range(len(columns)) if column != lead]
    news = [
        column for column in others if not re.fullmatch(r"lag_\d+|regime", str(columns[column]))
    ]
    readings = {str(columns[lead]): [lead]} if others else {}
    readings |= {str(columns[column]): [column] for column in news}
    if len(others) > 1:
        readings |= {f"{columns[lead]} and {columns[column]}": [lead, column] for column in news}
    return readings | {"all features": [lead, *others]}


def _posterior(joint: np.ndarray, likelihoods: list[np.ndarray]) -> np.ndarray:
    for count, likelihood in enumerate(likelihoods, 1):
        joint = joint * likelihood
        if count == len(likelihoods) or not count % _RESCALE_EVERY:
            joint = _shares(joint)
    return joint


def _shares(weights: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return weights / reduce(np.add, weights.T)[:, None]


# The log of a Gamma(a) variable has a variance near 1 / a, and that of a Beta(a, b) one near
# 1 / a - 1 / (a + b). Overlapping outcomes repeat each other: about one in `horizon` is news.
def _class_variance(weights: np.ndarray, horizon: int) -> float:
    return sum(horizon / weight for weight in weights[-1:].ravel().tolist() if weight > 0)


def _feature_variance(tally: Tally, alpha: float, horizon: int) -> float:
    hits, totals, sizes = (np.asarray(part)[-1:].ravel().tolist() for part in tally)
    return sum(
        1 / (hit / horizon + alpha) - 1 / (total / horizon + size * alpha)
        for hit, total, size in zip(hits, totals, sizes, strict=True)
    )
