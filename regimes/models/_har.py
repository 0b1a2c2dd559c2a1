"""A regression of the coming variance on its own past at several speeds, fitted by QLIKE.

    forecast = sum(exp(a[i]) * parts[i]) * exp(sum(b[j] * tilts[j]))

The sum is Corsi's (2009) HAR model with weights that cannot be negative. The tilts carry what
scales a variance up or down, such as the sign of recent returns. ``a`` and ``b`` have independent
normal priors, which rule while the history is short.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from _regimes_base.kernels import kernel
from _regimes_base.newton import REFIT_TOL, Surface, climb, moments
from _regimes_base.schedule import Schedule


class Term(NamedTuple):
    """A regressor, and its coefficient's prior mean and standard deviation."""

    values: np.ndarray
    mean: float
    spread: float


def walk(
    parts: list[Term], tilts: list[Term], outcomes: np.ndarray, noise: float, schedule: Schedule
) -> np.ndarray:
    """Forecast ``outcomes``, each time from earlier rows. ``noise`` rows count as one.

    A row with a missing regressor gets no forecast, and is not learned from.
    """
    values, means, spreads = (np.array(field) for field in zip(*parts, *tilts, strict=True))
    usable = np.isfinite(values.sum(axis=0))
    values, outcomes = values.compress(usable, axis=1), outcomes[usable]
    before = np.append(0, np.cumsum(usable))
    free, precisions = np.outer([-np.inf, np.inf], np.ones(len(values))), noise / spreads**2

    def posterior(start: int, stop: int, point: np.ndarray) -> Surface:
        rows = np.empty((len(point) + 1, stop - start))
        height = _linearise(point, len(parts), values, outcomes, start, rows)
        return _with_prior(height, moments(rows)[1], point, means, precisions)

    point, found = means, np.full(len(outcomes), np.nan)
    for past, served in schedule.refits():
        known = partial(posterior, before[past.start], before[past.stop])
        point = climb(known, point, free, REFIT_TOL * noise).point
        start, stop = before[served.start], before[served.stop]
        _predict(point, len(parts), values, start, found[start:stop], np.empty(stop - start))
    forecasts = np.full(len(usable), np.nan)
    forecasts[usable] = found
    return forecasts


@kernel
def smooth(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponential average of the values up to each one. Missing values carry no weight."""
    decay, total, weight = 0.5 ** (1 / half_life), 0.0, 0.0
    averages = np.empty(len(values))
    for t in range(len(values)):
        total, weight = decay * total, decay * weight
        if not math.isnan(values[t]):
            total, weight = total + values[t], weight + 1
        averages[t] = total / weight
    return averages


@kernel
def _predict(
    point: np.ndarray,
    n_parts: int,
    values: np.ndarray,
    start: int,
    forecasts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in the forecasts of the rows from ``start``, and the sums of their parts."""
    for t in range(len(sums)):
        forecasts[t] = sums[t] = 0.0
    for i in range(len(point)):
        row = values[i, start:]
        total, weight = (sums, math.exp(point[i])) if i < n_parts else (forecasts, point[i])
        for t in range(len(sums)):
            total[t] += weight * row[t]
    for t in range(len(sums)):
        forecasts[t] = sums[t] * math.exp(forecasts[t])


@kernel
def _linearise(
    point: np.ndarray,
    n_parts: int,
    values: np.ndarray,
    outcomes: np.ndarray,
    start: int,
    rows: np.ndarray,
) -> float:
    """Fill ``rows`` with the log forecast's derivatives, then the errors; return minus QLIKE."""
    errors, sums, outcomes = rows[-1], np.empty(rows.shape[1]), outcomes[start:]
    _predict(point, n_parts, values, start, errors, sums)
    loss, product = 0.0, 1.0
    for t in range(len(sums)):
        product *= errors[t]
        if not 1e-100 < product < 1e100:  # a logarithm on every day would be slow
            loss, product = loss + math.log(product), 1.0
        errors[t], sums[t] = outcomes[t] / errors[t] - 1, 1 / sums[t]
        loss += errors[t]
    for i in range(len(point)):
        row, weight = values[i, start:], math.exp(point[i])
        for t in range(len(sums)):
            rows[i, t] = weight * row[t] * sums[t] if i < n_parts else row[t]
    return -loss - math.log(product)


@kernel
def _with_prior(
    height: float,
    products: np.ndarray,
    point: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
) -> Surface:
    n = len(point)
    gradient, information = np.empty(n), np.empty((n, n))
    for i in range(n):
        gap = point[i] - means[i]
        height -= precisions[i] * gap * gap / 2
        gradient[i] = products[n, i] - precisions[i] * gap
        for j in range(n):
            information[i, j] = products[i, j]
        information[i, i] += precisions[i]
    return height, gradient, information
