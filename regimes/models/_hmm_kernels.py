"""The forward and backward passes of a Gaussian hidden Markov model.

A model is one table with a row a state: its chance at the start, its transitions, its mean of each
series, and their covariances row by row. ``x`` has a row a day and a column a series. ``states``
and ``series`` are tuples of their positions, whose lengths numba knows when it compiles, so that
it unrolls the loops over them.
"""

import math

import numpy as np

from _regimes_base.kernels import kernel

START, TRANSITIONS = 0, 1

Positions = tuple[int, ...]


def smoothed(beliefs: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Each state's probability given all days, from the filtered ``beliefs`` of any such chain."""
    (n, k), beliefs = beliefs.shape, beliefs.copy()
    model, sums = np.column_stack([np.zeros(k), transitions]), np.zeros((k, TRANSITIONS + k + 3))
    backward(np.zeros((n, 1)), model, tuple(range(k)), (0,), beliefs, sums)
    return beliefs


@kernel
def factorise(covariances: np.ndarray, root: np.ndarray) -> None:
    """Fill ``root`` with Cholesky's factor, holding each series' own variance above zero."""
    d = len(root)
    for a in range(d):
        for b in range(a + 1):
            rest = covariances[a * d + b]
            for c in range(b):
                rest -= root[a, c] * root[b, c]
            if b < a:
                root[a, b] = rest / root[b, b]
            else:
                root[a, a] = math.sqrt(rest if rest > 1e-6 else 1e-6)


@kernel
def densities(
    x: np.ndarray, model: np.ndarray, states: Positions, series: Positions, belief: np.ndarray
) -> float:
    """Fill ``belief`` with each day's densities in a unit of its own; return the units' log."""
    k, d = len(states), len(series)
    means = TRANSITIONS + k
    roots, heights, logs, scores = np.empty((k, d, d)), np.empty(k), np.empty(k), np.empty(d)
    for j in range(k):
        factorise(model[j, means + d :], roots[j])
        heights[j] = -0.5 * d * math.log(2 * math.pi)
        for a in range(d):
            roots[j, a, a] = 1 / roots[j, a, a]
            heights[j] += math.log(roots[j, a, a])
    log_units = 0.0
    for t in range(len(x)):
        best = -math.inf
        for j in range(k):
            height = heights[j]
            for a in range(d):
                gap = x[t, a] - model[j, means + a]
                for b in range(a):
                    gap -= roots[j, a, b] * scores[b]
                scores[a] = gap * roots[j, a, a]
                height -= 0.5 * scores[a] * scores[a]
            logs[j] = height
            best = height if height > best else best
        # Densities relative to the last state's save an exp; the best's keep an outlier in range.
        unit = logs[k - 1] if best - logs[k - 1] < 100 else best
        log_units += unit
        for j in range(k):
            belief[t, j] = 1.0 if logs[j] == unit else math.exp(logs[j] - unit)
    return log_units


@kernel
def forward(model: np.ndarray, states: Positions, belief: np.ndarray) -> float:
    """Turn densities into filtered weights, unscaled; return the log-likelihood in their units."""
    k, total, log_likelihood = len(states), 1.0, 0.0
    for t in range(len(belief)):
        total = 0.0
        for j in range(k):
            predicted = model[j, START]
            if t:
                predicted = belief[t - 1, 0] * model[0, TRANSITIONS + j]
                for i in range(1, k):
                    predicted += belief[t - 1, i] * model[i, TRANSITIONS + j]
            belief[t, j] *= predicted
            total += belief[t, j]
        # Dividing on every day would double the time: each day has to wait for the last.
        if not 1e-100 < total < 1e100:
            for j in range(k):
                belief[t, j] /= total
            log_likelihood += math.log(total)
            total = 1.0
    return log_likelihood + math.log(total)


@kernel
def backward(
    x: np.ndarray,
    model: np.ndarray,
    states: Positions,
    series: Positions,
    belief: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Turn filtered weights into smoothed probabilities, and add up what the M step needs.

    ``sums`` is laid out as the model. It gets each state's probability on the first day, its
    expected transitions, its weighted sums of ``x`` and of their products and, last, its days.
    """
    k, d, last = len(states), len(series), len(x) - 1
    means = TRANSITIONS + k
    ratios = np.empty(k)
    total = 0.0
    for j in range(k):
        total += belief[last, j]
    for t in range(last, -1, -1):
        if t < last:
            for j in range(k):
                predicted = 0.0
                for i in range(k):
                    predicted += belief[t, i] * model[i, TRANSITIONS + j]
                ratios[j] = belief[t + 1, j] * (1.0 / predicted)
        for i in range(k):
            if t < last:
                chance = 0.0
                for j in range(k):
                    passage = belief[t, i] * model[i, TRANSITIONS + j] * ratios[j]
                    sums[i, TRANSITIONS + j] += passage
                    chance += passage
            else:
                chance = belief[t, i] / total
            belief[t, i] = chance
            for a in range(d):
                weighted = chance * x[t, a]
                sums[i, means + a] += weighted
                for b in range(a + 1):
                    sums[i, means + d + a * d + b] += weighted * x[t, b]
            sums[i, means + d + d * d] += chance
    for i in range(k):
        sums[i, START] = belief[0, i]


@kernel
def keep_valid(model: np.ndarray, d: int) -> None:
    """Make covariances positive definite, and probabilities positive with a sum of one."""
    k = len(model)
    starts, root = 0.0, np.empty((d, d))
    for i in range(k):
        covariances = model[i, TRANSITIONS + k + d :]
        factorise(covariances, root)
        for a in range(d):
            for b in range(a + 1):
                product = 0.0
                for c in range(b + 1):
                    product += root[a, c] * root[b, c]
                covariances[a * d + b] = covariances[b * d + a] = product
        leaving = 0.0
        for column in range(START, TRANSITIONS + k):
            if not model[i, column] > 1e-12:
                model[i, column] = 1e-12
            leaving += model[i, column] * (column >= TRANSITIONS)
        for j in range(k):
            model[i, TRANSITIONS + j] /= leaving
        starts += model[i, START]
    for i in range(k):
        model[i, START] /= starts


@kernel
def maximise(sums: np.ndarray, model: np.ndarray, d: int) -> None:
    """The M step: fill ``model`` with the parameters that :func:`backward`'s sums imply."""
    k = len(model)
    means = TRANSITIONS + k
    for i in range(k):
        days = sums[i, -1] + 1e-300
        for column in range(model.shape[1]):
            model[i, column] = sums[i, column] / (1.0 if column < means else days)
        mean, covariances = model[i, means:], model[i, means + d :]
        for a in range(d):
            for b in range(a + 1):
                covariances[a * d + b] -= mean[a] * mean[b]
            # A state fitted to one crash has no spread, and would pass for the calmest. So a state
            # of under five days for each series is kept about as wide as it is far from the centre.
            least = mean[a] * mean[a] * (1 - days / (5 * d))
            if not covariances[a * d + a] > least:
                covariances[a * d + a] = least
    keep_valid(model, d)
