"""A regression of the coming variance on its own past at several speeds, fitted by QLIKE.

    forecast = sum(exp(a[i]) * parts[i]) * exp(sum(b[j] * tilts[j]))

The sum is Corsi's (2009) HAR model with weights that cannot be negative. The tilts carry what
scales a variance up or down, such as the sign of recent returns. ``a`` and ``b`` have independent
normal priors, which rule while the history is short.
"""

import math
from typing import NamedTuple

import numpy as np

from _regimes_base.kernels import kernel
from _regimes_base.newton import Surface, climb, moments, step
from _regimes_base.schedule import Schedule

_MEMORY = 2520.0  # the half-life, in rows, of what a walk has learnt
WORST_ERROR = 25.0  # times the forecast; a worse miss teaches a walk no more
_FURTHEST_TILT = 3.0  # in log variance, beyond which the tilts are only extrapolating


class Term(NamedTuple):
    """A regressor, and its coefficient's prior mean and standard deviation."""

    values: np.ndarray
    mean: float
    spread: float


def fit(parts: list[Term], tilts: list[Term], outcomes: np.ndarray, noise: float) -> np.ndarray:
    """The likeliest ``a`` and ``b`` given all the rows, of which ``noise`` count as one."""
    values, means, precisions = _stacked(parts + tilts, noise)

    def posterior(point: np.ndarray) -> Surface:
        rows = _linearised(point, len(parts), values, outcomes, 0, len(outcomes))
        forecasts = np.empty(len(outcomes))
        _predict(point, len(parts), values, 0, forecasts, np.empty(len(outcomes)))
        products, pull = moments(rows)[1], precisions * (point - means)
        loss = np.nansum(outcomes / forecasts + np.log(forecasts)) + pull @ (point - means) / 2
        return -loss, products[-1, :-1] - pull, products[:-1, :-1] + np.diag(precisions)

    return climb(posterior, means, _no_bounds(len(means)), 1e-4 * noise).point


def walk(
    parts: list[Term], tilts: list[Term], outcomes: np.ndarray, noise: float, schedule: Schedule
) -> np.ndarray:
    """Forecast ``outcomes``, each time from earlier rows. ``noise`` rows count as one.

    Each refit adds the rows that are new, linearised where the last one ended, so every row is
    read once. A row with a missing regressor gets no forecast, and is not learned from.
    """
    values, means, precisions = _stacked(parts + tilts, noise)
    refits = [(past.stop, served.start, served.stop) for past, served in schedule.refits()]
    forecasts, free = np.full(len(outcomes), np.nan), _no_bounds(len(means))
    if refits:
        _walk(len(parts), values, outcomes, means, precisions, free, np.array(refits), forecasts)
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


def _stacked(terms: list[Term], noise: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The regressors, a row each, and the means and precisions of their priors."""
    values, means, spreads = (np.array(field, np.float64) for field in zip(*terms, strict=True))
    return values, means, noise / spreads**2


def _no_bounds(n_terms: int) -> np.ndarray:
    return np.outer([-np.inf, np.inf], np.ones(n_terms))


@kernel
def _walk(
    n_parts: int,
    values: np.ndarray,
    outcomes: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    free: np.ndarray,
    refits: np.ndarray,
    forecasts: np.ndarray,
) -> None:
    """``refits`` has a row for each: where its past stops, and the rows that it serves."""
    n, learnt = len(means), 0
    point, gradient, information = means.copy(), np.zeros(n), np.zeros((n, n))
    for refit in range(len(refits)):
        known, start, stop = refits[refit, 0], refits[refit, 1], refits[refit, 2]
        rows = _linearised(point, n_parts, values, outcomes, learnt, known)
        for t in range(known - learnt):
            rows[n, t] = min(rows[n, t], WORST_ERROR)
        products, kept = moments(rows)[1], 0.5 ** ((known - learnt) / _MEMORY)
        for i in range(n):  # the data's gradient is kept at the prior's mean
            gradient[i] = kept * gradient[i] + products[n, i]
            for j in range(n):
                gradient[i] += products[i, j] * (point[j] - means[j])
                information[i, j] = kept * information[i, j] + products[i, j]
        point, with_prior, learnt = means.copy(), information.copy(), known
        for i in range(n):
            with_prior[i, i] += precisions[i]
        step(point, gradient, with_prior, free, 0.0)
        _predict(point, n_parts, values, start, forecasts[start:stop], np.empty(stop - start))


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
        tilt = forecasts[t]
        if abs(tilt) > _FURTHEST_TILT:
            tilt = math.copysign(_FURTHEST_TILT, tilt)
        forecasts[t] = sums[t] * math.exp(tilt)


@kernel
def _linearised(
    point: np.ndarray, n_parts: int, values: np.ndarray, outcomes: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """The log forecast's derivatives and, last, its errors. Both are zero on an unusable row."""
    rows = np.empty((len(point) + 1, stop - start))
    errors, sums = rows[-1], np.empty(stop - start)
    _predict(point, n_parts, values, start, errors, sums)
    for t in range(len(sums)):
        errors[t], sums[t] = outcomes[start + t] / errors[t] - 1, 1 / sums[t]
    for i in range(len(point)):
        row, weight = values[i, start:], math.exp(point[i])
        for t in range(len(sums)):
            rows[i, t] = weight * row[t] * sums[t] if i < n_parts else row[t]
    for t in range(len(sums)):
        if not math.isfinite(errors[t]):
            for i in range(len(rows)):
                rows[i, t] = 0.0
    return rows
