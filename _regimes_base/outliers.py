"""Returns that a model can learn from: no single one is large enough to decide a fit."""

import math
from typing import NamedTuple

import numpy as np

from _regimes_base.kernels import kernel

FEWEST_RETURNS = 15  # that show how large a usual one is

_LIMIT = 12.0  # standard deviations; the crash of 1987 was eight
_LEFT_OF_A_TICK = 0.25  # the most of a bad tick's move that the next close leaves standing
_FAST, _SLOW = 0.5 ** (1 / 4), 0.5 ** (1 / 252)
_MEDIANS = 1.5  # in a standard deviation


class Tamed(NamedTuple):
    """Log returns held within their limits.

    Attributes
    ----------
    limits : ndarray
        The largest size that each return could keep.
    ticks : ndarray of bool
        The returns into and out of a bad tick. The first of each pair is known a row late.
    """

    returns: np.ndarray
    limits: np.ndarray
    ticks: np.ndarray


def tame(returns: np.ndarray) -> Tamed:
    """Cap each log return at twelve standard deviations of the last week or year of moves.

    If the next close takes a capped move back, that was a bad tick, and the second return is
    measured from the close before it. Only the first `FEWEST_RETURNS` are judged by each other;
    a later one is judged by earlier ones alone.

    Examples
    --------
    >>> tamed = tame(np.array([0.01, -0.01] * 10 + [4.6, -4.59]))
    >>> tamed.returns[-2:].round(2).tolist()
    [0.15, 0.01]
    """
    sizes = np.abs(np.trim_zeros(returns, "f")[:FEWEST_RETURNS])
    opening = _MEDIANS * float(np.median(sizes[sizes > 0])) if len(sizes) else 0.0
    tamed = Tamed(np.empty(len(returns)), np.empty(len(returns)), np.zeros(len(returns), bool))
    _tame(np.array(returns, np.float64), opening**2, *tamed)
    return tamed


@kernel
def _tame(
    returns: np.ndarray, opening: float, tamed: np.ndarray, limits: np.ndarray, ticks: np.ndarray
) -> None:
    fast, slow, weight, capped = opening, opening, 1.0 * FEWEST_RETURNS, 0.0
    for t in range(len(returns)):
        move, limit = returns[t], _LIMIT * math.sqrt(max(fast, slow))
        if abs(capped + move) < _LEFT_OF_A_TICK * abs(capped):
            move, ticks[t - 1], ticks[t] = capped + move, True, True
        capped = move if abs(move) > limit else 0.0
        tamed[t], limits[t] = min(max(move, -limit), limit), limit
        if move:  # a halt does not make the next move an outlier
            weight = _SLOW * weight + 1
            fast += (1 - _FAST) * (tamed[t] ** 2 - fast)
            slow += (tamed[t] ** 2 - slow) / weight
