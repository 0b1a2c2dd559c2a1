"""Continuous features: a normal model in each class, with a normal-inverse-chi-squared prior.

Arrays end in the axes (class, feature).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from _regimes_base.kernels import kernel
from _regimes_base.threads import chunks, map_threads, run_threads
from classifiers._timeline import Plan

from ._categorical import ROWS_A_TASK

_ROUNDING = 1e-13  # a spread below this share of the mean is no spread
_SMALLEST_VARIANCE = 1e-100
_LARGEST_PRODUCT = 1e4  # leaves room for the largest factor without overflow


class ClassMoments(NamedTuple):
    """The total weight, the mean, and the sum of squares about the mean."""

    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray

    def merged(self, other: "ClassMoments") -> "ClassMoments":
        """The moments of both samples together (Chan, Golub and LeVeque's update)."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.where(weight > 0, weight, 1)
        squares = self.squares + other.squares + gap**2 * self.weight * share
        return ClassMoments(weight, self.mean + gap * share, squares)

    def aged(self, factor: np.ndarray | float) -> "ClassMoments":
        """With every row's weight multiplied by ``factor``."""
        return ClassMoments(self.weight * factor, self.mean, self.squares * factor)

    def at(self, index: Any) -> "ClassMoments":
        """Part of each array."""
        return ClassMoments(*(part[index] for part in self))

    def updated(
        self,
        numbers: np.ndarray,
        outcomes: np.ndarray,
        weights: np.ndarray,
        carry: np.ndarray,
        n_jobs: int | None,
    ) -> "ClassMoments":
        """These moments carried over by ``carry`` (old classes by new ones), plus the rows."""
        moments = ClassMoments(
            carry.T @ self.weight, (carry.T > 0) @ self.mean, carry.T @ self.squares
        )

        def measure(rows: slice) -> ClassMoments:
            marks = np.array([rows.stop - rows.start])
            return _running(numbers[rows], outcomes[rows], weights[rows], carry.shape[1], marks)

        for part in map_threads(measure, chunks(len(numbers), ROWS_A_TASK), n_jobs):
            moments = moments.merged(part.at(0))
        return moments


class StudentPosterior(NamedTuple):
    """variance ~ strength * scale / chi2(strength), mean ~ N(location, variance / strength)."""

    strength: np.ndarray
    location: np.ndarray
    scale: np.ndarray
    varies: np.ndarray  # false for a constant feature, which is left out

    @classmethod
    def of(cls, moments: ClassMoments, prior_strength: float) -> "StudentPosterior":
        """From a prior worth ``prior_strength`` rows with the mean and variance of all classes."""
        pooled = moments.at(np.s_[..., :1, :])
        for c in range(1, moments.weight.shape[-2]):
            pooled = pooled.merged(moments.at(np.s_[..., c : c + 1, :]))
        variance = pooled.squares / np.where(pooled.weight > 0, pooled.weight, 1)
        varies = variance > (_ROUNDING * pooled.mean) ** 2 + _SMALLEST_VARIANCE
        strength = np.full_like(variance, prior_strength)
        prior = ClassMoments(strength, pooled.mean, strength * np.where(varies, variance, 1))
        weight, mean, squares = prior.merged(moments)
        return cls(weight, mean, squares / weight, np.broadcast_to(varies, weight.shape))

    def add_log_likelihood(
        self, numbers: np.ndarray, log_joint: np.ndarray, n_jobs: int | None
    ) -> None:
        """Add the Student-t log densities to ``log_joint``, which has a row a class.

        There is one posterior for all rows, or one for each.
        """
        power = (self.strength + 1) / 2
        spread = self.scale * (self.strength + 1)  # the degrees of freedom times the t's scale
        peak = gammaln(power) - gammaln(self.strength / 2) - np.log(np.pi * spread) / 2
        terms = np.stack([self.location, 1 / spread, peak * self.varies, power * self.varies], -1)
        terms = np.ascontiguousarray(terms if terms.ndim == 4 else terms[None])
        run_threads(
            lambda rows: _add_student_t(numbers, terms, rows.start, rows.stop, log_joint),
            chunks(len(numbers), ROWS_A_TASK),
            n_jobs,
        )

    def diluted(self, overlap: int) -> "StudentPosterior":
        """With the same centre, if it takes ``overlap`` rows to learn what one should teach."""
        return self._replace(strength=self.strength / overlap)

    def feature(self, column: int) -> "StudentPosterior":
        """The posterior of one feature."""
        return StudentPosterior(*(part[..., column : column + 1] for part in self))

    def draw(self, rng: np.random.Generator, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
        """Draws of one feature's mean and variance, a row a class."""
        shape = (len(self.strength), n_draws)
        chi2 = np.maximum(rng.chisquare(self.strength, shape), _SMALLEST_VARIANCE)
        variance = self.strength * self.scale / chi2
        return rng.normal(self.location, np.sqrt(variance / self.strength)), variance


def running_moments(
    numbers: np.ndarray, outcomes: np.ndarray, n_classes: int, plan: Plan, decay: float
) -> ClassMoments:
    """The moments of each forecast's training rows, along a first axis.

    Taking a row back out of a variance loses precision, badly so after an outlier. So each window
    is split at an anchor, and the rows after and before it are each summed away from it.
    """
    numbers, outcomes = numbers[plan.training], outcomes[plan.training]
    starts, stops = plan.starts, plan.stops
    parts, first = [], 0
    while first < len(starts):
        anchor = stops[first]
        end = int(np.searchsorted(starts, anchor, side="right"))
        n_before, n_after = anchor - starts[first:end], stops[first:end] - anchor
        rows = np.arange(anchor - 1, starts[first] - 1, -1)
        weights = decay ** np.arange(len(rows), dtype=np.float64)
        before = _running(numbers[rows], outcomes[rows], weights, n_classes, n_before[::-1].copy())
        rows = np.arange(anchor, stops[end - 1])
        weights = np.ones(len(rows))
        after = _running(numbers[rows], outcomes[rows], weights, n_classes, n_after, decay)
        parts.append(before.at(np.s_[::-1]).aged(decay ** n_after[:, None, None]).merged(after))
        first = end
    return ClassMoments(*np.concatenate(parts, axis=1))


def _running(
    numbers: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    marks: np.ndarray,
    decay: float = 1.0,
) -> ClassMoments:
    """The moments of the first ``marks[i]`` rows, for each of the ascending marks."""
    current = np.zeros((3, n_classes, numbers.shape[1]))
    marked = np.empty((3, len(marks), *current.shape[1:]))
    _welford(numbers, outcomes, weights, decay, marks, current, marked)
    return ClassMoments(*marked)


@kernel
def _welford(
    numbers: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    decay: float,
    marks: np.ndarray,
    current: np.ndarray,
    marked: np.ndarray,
) -> None:
    weight, mean, squares = current[0], current[1], current[2]
    n_classes, n_features = weight.shape
    for mark in range(len(marks)):
        for row in range(marks[mark - 1] if mark else 0, marks[mark]):
            if decay != 1.0:
                for c in range(n_classes):
                    for j in range(n_features):
                        weight[c, j] *= decay
                        squares[c, j] *= decay
            c, own = outcomes[row], weights[row]
            for j in range(n_features):
                gap = numbers[row, j] - mean[c, j]
                if own > 0 and not np.isnan(gap):
                    share = own / (weight[c, j] + own)
                    mean[c, j] += gap * share
                    squares[c, j] += gap * gap * weight[c, j] * share
                    weight[c, j] += own
        for part in range(3):
            for c in range(n_classes):
                for j in range(n_features):
                    marked[part, mark, c, j] = current[part, c, j]


@kernel
def _add_student_t(
    numbers: np.ndarray, terms: np.ndarray, first: int, end: int, log_joint: np.ndarray
) -> None:
    for row in range(first, end):
        own = min(row, len(terms) - 1)
        for c in range(len(log_joint)):
            total, power, product = 0.0, 0.0, 1.0
            for j in range(numbers.shape[1]):
                gap = numbers[row, j] - terms[own, c, j, 0]
                if np.isnan(gap):
                    continue
                # Features with as many training values have one power, and can share one log.
                if terms[own, c, j, 3] != power or product > _LARGEST_PRODUCT:
                    if product > 1:
                        total -= power * np.log(product)
                    power, product = terms[own, c, j, 3], 1.0
                total += terms[own, c, j, 2]
                product *= 1 + gap * gap * terms[own, c, j, 1]
            log_joint[c, row] += total - power * np.log(product)
