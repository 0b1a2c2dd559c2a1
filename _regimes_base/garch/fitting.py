"""Fit a switching GJR-GARCH-t model, once or on a schedule. The kernels describe its ``point``."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from _regimes_base.newton import REFIT_TOL, Maximum, Surface, climb, jacobian, moments
from _regimes_base.schedule import Refit, Schedule

from . import kernels
from .kernels import DOWN, MEMORY, OMEGA, TAIL, UP, WIDTH

MAX_STATES = 3
FEWEST_MOVES = 20  # non-zero returns for each state

_ONE_STATE = np.ones((1, 2, 1))
_ROUGH = 0.05  # of log-likelihood: enough to tell a good start from a bad one
_SHORTEST_SPELL = 21  # days that a lasting state lasts on average, at least
_OPENING = 63  # returns whose mean square starts the variance of a walk
_LEAST_NU = 3  # of a walk; unchanged closes pull nu to 2, where the variance is any size at all
_SETTLED = 1000  # returns, after which the last fit is a safe start for the next


class Filtered(NamedTuple):
    """A model and, at each close, its states' next variances and probabilities."""

    point: np.ndarray
    variances: np.ndarray
    beliefs: np.ndarray

    def expected_squares(self, horizon: int) -> np.ndarray:
        """The expected sum of the next ``horizon`` squared returns, at each close."""
        chain = chain_of(self.point)
        return kernels.expected_squares(self.point, chain, self.variances, self.beliefs, horizon)

    def volatilities(self, returns: np.ndarray) -> np.ndarray:
        """The root mean square of each state's days. Its long-run variance may be far from that."""
        beliefs = self.beliefs[: len(returns)]
        return np.sqrt(np.einsum("tk,t->k", beliefs, returns**2) / beliefs.sum(axis=0))


def count_states(point: np.ndarray) -> int:
    """k states have 5k parameters, and their chain k(k - 1)."""
    return math.isqrt(len(point) + 4) - 2


def chain_of(point: np.ndarray) -> np.ndarray:
    """The transitions and stationary shares, and their derivatives by a complex step.

    A state has a chance of being left and, if there are three, the share of that which goes to
    the next state round.
    """
    k = count_states(point)
    if k == 1:
        return _ONE_STATE
    free = point[WIDTH * k :]
    nudged = (free + 1e-30j * np.eye(len(free))).reshape(-1, k, k - 1)
    leave, rows = nudged[..., 0], np.arange(k)
    onward = nudged[..., 1] if k == 3 else 1.0
    moves = np.zeros((len(free), k, k), complex)
    moves[:, rows, rows] = 1 - leave
    moves[:, rows, (rows + 1) % k] += leave * onward
    moves[:, rows, rows - 1] += leave * (1 - onward)
    shares = np.linalg.inv(np.eye(k) - moves + 1).sum(axis=1, keepdims=True)
    chain = np.concatenate([moves, shares], axis=1)
    return np.concatenate([chain[:1].real, chain.imag * 1e30])


def pack(parameters: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """The point with these rows of omega, alpha, gamma, beta and nu, and these transitions."""
    omega, alpha, gamma, beta, nu = parameters.T
    states = np.column_stack([omega, alpha, alpha + gamma, beta / (1 - alpha - gamma / 2), 1 / nu])
    k, rows = len(states), np.arange(len(states))
    leave = 1 - transitions.diagonal()
    onward = transitions[rows, (rows + 1) % k] / np.maximum(leave, 1e-300)
    return np.append(states, np.column_stack([leave, onward])[:, : k - 1])


def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row of omega, alpha, gamma, beta and nu for each state, and the transition matrix."""
    k = count_states(point)
    omega, up, down, memory, tail = point[: WIDTH * k].reshape(k, WIDTH).T
    parameters = np.column_stack([omega, up, down - up, memory * (1 - (up + down) / 2), 1 / tail])
    return parameters, chain_of(point)[0, :k].copy()


def run_filter(returns: np.ndarray, point: np.ndarray, opening: float = 0.0) -> Filtered:
    """Run the model through ``returns``."""
    return _run(returns, point, opening, np.empty((0, 0)))[1]


def measure(returns: np.ndarray, point: np.ndarray, opening: float = 0.0) -> Surface:
    """The log-likelihood, its gradient, and the outer product of the days' scores."""
    scores = np.empty((len(point), len(returns)))
    height = _run(returns, point, opening, scores)[0]
    gradient, information = moments(scores)
    return height, gradient, information


def bounds(n_states: int, mean_square: float) -> np.ndarray:
    """The least and the greatest value of each parameter."""
    limits = _unit_bounds(n_states).copy()
    limits[:, OMEGA : WIDTH * n_states : WIDTH] *= mean_square
    return limits


def fit(returns: np.ndarray, n_states: int, tol: float, max_iter: int) -> Maximum:
    """The best of a few fixed starts, with the calmest state first."""
    mean_square = _mean_square(returns)
    limits = bounds(n_states, mean_square)

    def climb_from(start: np.ndarray, tol: float) -> Maximum:
        return climb(partial(measure, returns), start, limits, tol, max_iter)

    if n_states == 1:
        return climb_from(_usual(mean_square), tol)
    starts = _starts(fit(returns, 1, _ROUGH, max_iter).point, n_states)
    best = max((climb_from(start, _ROUGH) for start in starts), key=lambda found: found.height)
    maximum = climb_from(best.point, tol)
    order = np.argsort(run_filter(returns, maximum.point).volatilities(returns), kind="stable")
    return maximum._replace(point=_reordered(maximum.point, order))


def fit_levels(returns: np.ndarray, n_states: int, tol: float, max_iter: int) -> Maximum:
    """Fit lasting states that differ in omega alone, so that the first is the calmest every day.

    Free states differ mostly in speed, and which is the calmer changes from one fit to the next.
    """
    limits = bounds(n_states, _mean_square(returns))
    limits[1, WIDTH * n_states :: n_states - 1] = 1 / _SHORTEST_SPELL
    source = np.arange(limits.shape[1])  # the parameter that each one copies
    source[: WIDTH * n_states].reshape(n_states, WIDTH)[:, UP:] = np.arange(UP, WIDTH)
    free, spread = np.unique(source, return_inverse=True)
    copies = np.eye(len(free))[spread]

    def tied(point: np.ndarray) -> Surface:
        height, gradient, information = measure(returns, point[spread])
        return height, gradient @ copies, copies.T @ information @ copies

    start = next(_starts(fit(returns, 1, _ROUGH, max_iter).point, n_states))
    maximum = climb(tied, start[free], limits.take(free, axis=1), tol, max_iter)
    point = maximum.point[spread]
    order = np.argsort(point[OMEGA : WIDTH * n_states : WIDTH], kind="stable")
    return maximum._replace(point=_reordered(point, order))


def fit_to_forecast(
    returns: np.ndarray, start: np.ndarray | None = None, max_iter: int = 200
) -> tuple[Maximum, float]:
    """One state, fitted as closely as a forecast needs, and the variance that opens its filter.

    A long-run variance is a poor opening, as it has a pole where many stocks' fits lie.
    """
    mean_square = _mean_square(returns)
    opening = _mean_square(returns[:_OPENING]) or mean_square
    limits = bounds(1, mean_square)
    limits[1, TAIL] = 1 / _LEAST_NU
    surface = partial(measure, returns, opening=opening)
    start = _usual(mean_square) if start is None else start
    return climb(surface, start, limits, REFIT_TOL, max_iter), opening


def walk(
    returns: np.ndarray, n_states: int, schedule: Schedule, max_iter: int = 200
) -> Iterator[tuple[Refit, Maximum, Filtered]]:
    """Each refit, with its filter on the rows that it serves. One without moves is left out."""
    last, moves = None, np.append(0, np.cumsum(returns != 0))
    for refit in schedule.refits():
        first, known = refit.past.start, refit.past.stop
        if moves[known] - moves[first] < FEWEST_MOVES * n_states:
            continue
        past, opening = returns[refit.past], 0.0
        if n_states > 1:
            last = fit(past, n_states, _ROUGH, max_iter)
        else:
            start = last.point if last and len(past) >= _SETTLED else None
            last, opening = fit_to_forecast(past, start, max_iter)
        _, variances, beliefs = run_filter(returns[first : refit.served.stop], last.point, opening)
        skip = refit.served.start - first
        yield refit, last, Filtered(last.point, variances[skip:].copy(), beliefs[skip:].copy())


def covariance(returns: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A small step for each parameter, or zero if it is on a bound; the others' covariance."""
    limits = bounds(count_states(point), _mean_square(returns))
    room = np.minimum(point - limits[0], limits[1] - point)
    free = room > 1e-9 * (limits[1] - limits[0])
    nudges = np.where(free, 1e-4 * room, 0.0)
    spread = measure(returns, point)[2][np.ix_(free, free)]
    curvature = jacobian(lambda point: measure(returns, point)[1][free], point, nudges)
    units = np.outer(room[free], room[free])  # or the smallest omega would pass for no curvature
    inverse = np.linalg.pinv(curvature * units) * units
    return nudges, inverse @ spread @ inverse.T


def simulate(
    point: np.ndarray, last: Filtered | None, n_days: int, n_paths: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns, volatilities and states, as days by paths, after ``last`` or from the long run."""
    parameters, transitions = unpack(point)
    omega, alpha, gamma, beta, nu = parameters.T
    if last is None:
        variances, beliefs = omega / (1 - alpha - gamma / 2 - beta), chain_of(point)[0, -1]
    else:
        variances, beliefs = last.variances[-1], last.beliefs[-1]
    before = rng.choice(len(nu), n_paths, p=beliefs / beliefs.sum())
    states = kernels.wander(transitions.cumsum(axis=1), before, rng.random((n_days, n_paths)))
    shocks = rng.standard_t(nu[states]) * np.sqrt(1 - 2 / nu)[states]
    volatilities = kernels.scale_shocks(point, variances, states, shocks)
    return shocks * volatilities, volatilities, states


def _run(
    returns: np.ndarray, point: np.ndarray, opening: float, scores: np.ndarray
) -> tuple[float, Filtered]:
    k = count_states(point)
    variances, beliefs = np.empty((len(returns), k)), np.empty((len(returns), k))
    height = kernels.run_filter(
        returns, point, chain_of(point), tuple(range(k)), opening, variances, beliefs, scores
    )
    return height, Filtered(point, variances, beliefs)


def _mean_square(returns: np.ndarray) -> float:
    return float(np.einsum("i,i", returns, returns)) / len(returns)


@cache
def _unit_bounds(k: int) -> np.ndarray:
    state = np.empty((2, WIDTH))
    state[:, OMEGA], state[:, MEMORY], state[:, TAIL] = (1e-6, 100), (0, 0.99999), (0.002, 1 / 2.05)
    state[:, UP] = state[:, DOWN] = 0, 0.999
    leaving = np.array([[1e-5] * (k - 1), [1 - 1e-5] * (k - 1)])
    return np.hstack([np.tile(state, k), np.tile(leaving, k)])


def _usual(mean_square: float) -> np.ndarray:
    """One state, as a stock market has it."""
    return np.array([0.03 * mean_square, 0.04, 0.12, 0.968, 1 / 7])


def _starts(single: np.ndarray, k: int) -> Iterator[np.ndarray]:
    """The one-state fit, split by level or by speed into states that last or that flicker."""
    ranks = np.linspace(-1, 1, k)
    for level, speed, leave in ((1.0, 0.0, 0.005), (0.5, 0.7, 0.02), (0.7, 0.5, 0.4)):
        states = np.tile(single, (k, 1))
        states[:, OMEGA] *= np.exp((level + speed) * ranks)
        states[:, UP : DOWN + 1] *= np.exp(speed * ranks)[:, None]
        states[:, MEMORY] = 1 - (1 - states[:, MEMORY]) * np.exp(speed * ranks)
        yield np.append(states, np.tile([leave, 0.5][: k - 1], k))


def _reordered(point: np.ndarray, order: np.ndarray) -> np.ndarray:
    parameters, transitions = unpack(point)
    return pack(parameters[order], transitions[np.ix_(order, order)])
