"""The filter of a switching GJR-GARCH-t model, with its exact scores, and its forecasts.

``point`` has five numbers for each state, named by the constants below. Each is free within its
own bounds, and every such point is stationary:

    alpha = UP,  gamma = DOWN - UP,  beta = MEMORY * (1 - (UP + DOWN) / 2),  nu = 1 / TAIL

``chain[0]`` is the transition matrix, with the stationary shares as a last row, and ``chain[1:]``
its derivatives by the parameters that follow those of the states. ``states`` is
``tuple(range(n_states))``, whose length numba knows when it compiles.
"""

import math

import numpy as np

from _regimes_base.kernels import kernel

OMEGA, UP, DOWN, MEMORY, TAIL = range(5)
WIDTH = 5


@kernel(fastmath={"contract"})
def run_filter(
    returns: np.ndarray,
    point: np.ndarray,
    chain: np.ndarray,
    states: tuple[int, ...],
    opening: float,
    variances: np.ndarray,
    beliefs: np.ndarray,
    scores: np.ndarray,
) -> float:
    """Fill in each state's next variance and filtered probability at each close.

    If ``scores`` has rows, fill each with a parameter's derivatives of the days' log densities,
    and return the log-likelihood. The first return only moves the variances, which start at
    ``opening`` or, if that is zero, at their long-run values.
    """
    k, n_scores = len(states), len(scores)
    beta, nu, height, height_slope = np.empty(k), np.empty(k), np.empty(k), np.empty(k)
    h, logs, weights, ahead = np.empty(k), np.empty(k), np.empty(k), np.empty(k)
    dh, own = np.empty((k, TAIL)), np.empty((k, WIDTH))
    d_belief, d_joint = np.empty((k, n_scores)), np.empty((k, n_scores))
    for j in range(k):
        at = WIDTH * j
        calm, forgetting = 1 - (point[at + UP] + point[at + DOWN]) / 2, 1 - point[at + MEMORY]
        beta[j], nu[j] = point[at + MEMORY] * calm, 1 / point[at + TAIL]
        dh[j, OMEGA] = 0.0 if opening else 1 / (calm * forgetting)
        long_run = point[at + OMEGA] * dh[j, OMEGA]
        h[j], dh[j, MEMORY] = opening + long_run, long_run / forgetting
        dh[j, UP] = dh[j, DOWN] = long_run / (2 * calm)
        height[j], nudge = _t_height(nu[j]), 1e-4 * (nu[j] - 2)
        height_slope[j] = (_t_height(nu[j] + nudge) - _t_height(nu[j] - nudge)) / (2 * nudge)
        beliefs[0, j] = chain[0, k, j]
        for p in range(n_scores):
            d_belief[j, p] = chain[1 + p - WIDTH * k, k, j] if p >= WIDTH * k else 0.0
            scores[p, 0] = 0.0

    log_likelihood, product = 0.0, 1.0
    for t in range(len(returns)):
        square = returns[t] * returns[t]
        if k == 1 and not n_scores:
            beliefs[t, 0] = 1.0
        elif t:
            best, total = -math.inf, 0.0
            for j in range(k):
                precision, inverse = 1 / h[j], 1 / (nu[j] - 2)
                distance = square * precision * inverse
                log_distance = math.log(1 + distance)
                pull = (nu[j] + 1) * distance / (1 + distance)
                logs[j] = height[j] - (nu[j] + 1) / 2 * log_distance
                best, weights[j] = max(best, logs[j]), math.sqrt(precision)
                for p in range(TAIL):
                    own[j, p] = (pull - 1) / 2 * precision * dh[j, p]
                own[j, TAIL] = (log_distance - pull * inverse) / 2 - height_slope[j]
                own[j, TAIL] *= nu[j] * nu[j]
            for j in range(k):
                if k > 1 and logs[j] < best:  # relative to the best, so that a crash stays in range
                    weights[j] *= math.exp(logs[j] - best)
                ahead[j] = 0.0 if k > 1 else 1.0
                for i in range(k if k > 1 else 0):
                    ahead[j] += beliefs[t - 1, i] * chain[0, i, j]
                total += ahead[j] * weights[j]
            for j in range(k):
                beliefs[t, j] = ahead[j] * weights[j] / total if k > 1 else 1.0
            log_likelihood, product = log_likelihood + best, product * total
            if not 1e-100 < product < 1e100:  # a logarithm on every day would be slow
                log_likelihood, product = log_likelihood + math.log(product), 1.0

            if k == 1:
                for p in range(WIDTH):
                    scores[p, t] = own[0, p]
            elif n_scores:
                for j in range(k):
                    share = weights[j] / total
                    for p in range(n_scores):
                        slope = 0.0
                        for i in range(k):
                            slope += d_belief[i, p] * chain[0, i, j]
                            if p >= WIDTH * k:
                                slope += beliefs[t - 1, i] * chain[1 + p - WIDTH * k, i, j]
                        d_joint[j, p] = share * slope
                    for p in range(WIDTH):
                        d_joint[j, WIDTH * j + p] += beliefs[t, j] * own[j, p]
                for p in range(n_scores):
                    score = 0.0
                    for j in range(k):
                        score += d_joint[j, p]
                    for j in range(k):
                        d_belief[j, p] = d_joint[j, p] - beliefs[t, j] * score
                    scores[p, t] = score

        fall = square * (returns[t] < 0)
        for j in range(k):
            at = WIDTH * j
            up, down = point[at + UP], point[at + DOWN]
            if n_scores:
                crowded_out = point[at + MEMORY] * h[j] / 2
                dh[j, OMEGA] = 1 + beta[j] * dh[j, OMEGA]
                dh[j, UP] = square - fall - crowded_out + beta[j] * dh[j, UP]
                dh[j, DOWN] = fall - crowded_out + beta[j] * dh[j, DOWN]
                dh[j, MEMORY] = (1 - (up + down) / 2) * h[j] + beta[j] * dh[j, MEMORY]
            h[j] = point[at + OMEGA] + up * (square - fall) + down * fall + beta[j] * h[j]
            variances[t, j] = h[j]
    return log_likelihood + math.log(product)


@kernel
def _t_height(nu: float) -> float:
    """The log density at zero of Student's t with unit variance."""
    return math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(math.pi * (nu - 2)) / 2


@kernel
def expected_squares(
    point: np.ndarray, chain: np.ndarray, variances: np.ndarray, beliefs: np.ndarray, horizon: int
) -> np.ndarray:
    """The exact expected sum of the next ``horizon`` squared returns at each close.

    If tomorrow's state is i, it is ``worth[i, k] + sum(worth[i, j] * h[j])``. The coefficients
    are built backwards, a day at a time.
    """
    k = variances.shape[1]
    worth, later = np.empty((k, k + 1)), np.empty((k, k + 1))
    for day in range(horizon):
        for i in range(k):
            for j in range(k + 1):
                later[i, j] = 0.0
                for following in range(k if day else 0):
                    later[i, j] += chain[0, i, following] * worth[following, j]
        for i in range(k):
            worth[i, k], from_shock = later[i, k], 1.0
            for j in range(k):
                reaction = (point[WIDTH * j + UP] + point[WIDTH * j + DOWN]) / 2
                worth[i, k] += later[i, j] * point[WIDTH * j + OMEGA]
                worth[i, j] = later[i, j] * point[WIDTH * j + MEMORY] * (1 - reaction)
                from_shock += later[i, j] * reaction
            worth[i, i] += from_shock
    sums = np.empty(len(variances))
    for t in range(len(variances)):
        sums[t] = 0.0
        for i in range(k):
            chance, expected = 0.0, worth[i, k]
            for j in range(k):
                chance += beliefs[t, j] * chain[0, j, i]
                expected += worth[i, j] * variances[t, j]
            sums[t] += chance * expected
    return sums


@kernel
def wander(cumulative: np.ndarray, before: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """The states of each day and path, by a transition matrix summed along its rows."""
    states = np.empty(uniforms.shape, np.int8)
    for day in range(len(states)):
        for path in range(len(before)):
            origin, state = states[day - 1, path] if day else before[path], 0
            while state < len(cumulative) - 1 and uniforms[day, path] >= cumulative[origin, state]:
                state += 1
            states[day, path] = state
    return states


@kernel
def scale_shocks(
    point: np.ndarray, start: np.ndarray, states: np.ndarray, shocks: np.ndarray
) -> np.ndarray:
    """The volatility of each day and path, as the shocks feed back into the variances."""
    volatilities, h = np.empty(shocks.shape), np.empty((shocks.shape[1], len(start)))
    for day in range(len(shocks)):
        for path in range(len(h)):
            for j in range(0 if day else len(start)):
                h[path, j] = start[j]
            variance, shock = h[path, states[day, path]], shocks[day, path]
            volatilities[day, path] = math.sqrt(variance)
            for j in range(len(start)):
                at = WIDTH * j
                beta = point[at + MEMORY] * (1 - (point[at + UP] + point[at + DOWN]) / 2)
                news = point[at + (DOWN if shock < 0 else UP)] * variance * shock * shock
                h[path, j] = point[at + OMEGA] + news + beta * h[path, j]
    return volatilities
