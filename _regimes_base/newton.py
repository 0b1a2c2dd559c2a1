"""Newton's method within bounds, for likelihoods that know their slope and curvature.

scipy.optimize takes longer to import than a whole walk-forward of these models takes to run.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from _regimes_base.kernels import kernel

# A log-likelihood at a point, its gradient, and its information (minus its curvature).
Surface = tuple[float, np.ndarray, np.ndarray]

REFIT_TOL = 0.5  # a step that promises this much is one standard error long
_LEAST_DAMPING, _MOST_DAMPING = 1e-9, 1e9


class Maximum(NamedTuple):
    """Where a climb ended, and the height that it had last measured."""

    point: np.ndarray
    height: float
    n_iter: int
    converged: bool


def climb(
    measure: Callable[[np.ndarray], Surface],
    start: np.ndarray,
    bounds: np.ndarray,
    tol: float,
    max_iter: int = 200,
) -> Maximum:
    """Maximise by Levenberg-Marquardt steps, between the two rows of ``bounds``.

    The climb ends with a step that promises less than ``tol``. If that step is also short beside
    the room within the bounds, it is taken on trust, so a refit from the last fit often reads its
    data once. A long one is measured: along a flat ridge it can lead off a cliff.
    """
    point = np.minimum(np.maximum(start, bounds[0]), bounds[1])
    height, gradient, information = measure(point)
    damping = _LEAST_DAMPING
    for n_iter in range(1, max_iter + 1):
        trial = point.copy()
        promised = step(trial, gradient, information, bounds, damping)
        last = promised < tol and damping == _LEAST_DAMPING
        if last and _is_short(point, trial, bounds):
            return Maximum(trial, height, n_iter, True)
        surface = measure(trial)
        gained = surface[0] - height
        if gained > 0:
            point, (height, gradient, information) = trial, surface
        if last or 0 < gained < 1e-3 * tol:
            return Maximum(point, height, n_iter, True)
        if gained > 0.25 * promised:
            damping = damping / 5 if damping > 1e-4 else _LEAST_DAMPING
        elif damping > _MOST_DAMPING:  # no step, however short, leads uphill
            return Maximum(point, height, n_iter, math.isfinite(height))
        else:
            damping = max(4 * damping, 1e-3)
    return Maximum(point, height, max_iter, False)


def jacobian(
    function: Callable[[np.ndarray], np.ndarray], point: np.ndarray, nudges: np.ndarray
) -> np.ndarray:
    """Central differences, with a column for each coordinate whose nudge is not zero."""
    moves = np.diag(nudges)[nudges > 0]
    columns = [
        (function(point + move) - function(point - move)) / (2 * move.sum()) for move in moves
    ]
    return np.column_stack(columns)


@kernel(fastmath={"reassoc", "contract"})
def moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each row, and ``rows @ rows.T``, which BLAS rounds by its number of threads."""
    sums, products = np.empty(len(rows)), np.empty((len(rows), len(rows)))
    for i in range(len(rows)):
        total = 0.0
        for t in range(rows.shape[1]):
            total += rows[i, t]
        sums[i] = total
        for j in range(i + 1):
            total = 0.0
            for t in range(rows.shape[1]):
                total += rows[i, t] * rows[j, t]
            products[i, j] = products[j, i] = total
    return sums, products


@kernel
def _is_short(point: np.ndarray, trial: np.ndarray, bounds: np.ndarray) -> bool:
    for i in range(len(point)):
        if abs(trial[i] - point[i]) > min(point[i] - bounds[0, i], bounds[1, i] - point[i]) / 3:
            return False
    return True


@kernel
def step(
    point: np.ndarray,
    gradient: np.ndarray,
    information: np.ndarray,
    bounds: np.ndarray,
    damping: float,
) -> float:
    """Move ``point`` to the top of the quadratic within the bounds; return the gain promised."""
    n = len(point)
    move, held, system = np.empty(n), np.empty(n), np.empty((n, n + 1))
    for i in range(n):
        move[i] = 0.0
        blocked = point[i] <= bounds[0, i] if gradient[i] < 0 else point[i] >= bounds[1, i]
        held[i] = 1.0 if blocked or not information[i, i] > 0 else 0.0
    for _ in range(n):
        for i in range(n):
            for j in range(n):
                system[i, j] = 0.0 if held[i] else information[i, j]
            system[i, i] = 1.0 if held[i] else information[i, i] * (1 + damping)
            system[i, n] = move[i] if held[i] else gradient[i]
        for i in range(n):  # Gauss-Jordan; a positive definite matrix needs no pivoting
            for row in range(n):
                if row != i:
                    factor = system[row, i] / system[i, i]
                    for j in range(i, n + 1):
                        system[row, j] -= factor * system[i, j]
        # Go towards that solution as far as the first bound, hold that parameter, and solve again.
        reach, first = 1.0, -1
        for i in range(n):
            system[i, n] = system[i, n] / system[i, i] - move[i]
            room = bounds[0 if system[i, n] < 0 else 1, i] - point[i] - move[i]
            if not held[i] and abs(room) < reach * abs(system[i, n]):
                reach, first = abs(room / system[i, n]), i
        for i in range(n):
            move[i] += reach * system[i, n]
        if first < 0:
            break
        held[first] = 1.0
    promised = 0.0
    for i in range(n):
        promised += gradient[i] * move[i]
        for j in range(n):
            promised -= 0.5 * move[i] * information[i, j] * move[j]
        point[i] = min(max(point[i] + move[i], bounds[0, i]), bounds[1, i])
    return promised
