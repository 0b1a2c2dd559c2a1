"""The statistical jump model: clustering that pays a penalty for each change of state."""

import logging
import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import number, whole_number
from _regimes_base.frames import dated, dated_like

from . import _jump_kernels as kernels
from ._samples import MAX_STATES, finite_table

logger = logging.getLogger("regimes.detectors")

_MOST_WEIGHINGS = 30


class _Descent(NamedTuple):
    objective: float
    labels: np.ndarray
    centres: np.ndarray
    n_iter: int
    converged: bool


class JumpModel:
    """Minimises ``sum(|x[t] - centre[s[t]]|**2) / 2 + penalty * switches`` over centres and states.

    It alternates between the best path for the centres and the best centres for the path.

    Use it to cluster features of your own into lasting states. They are used as given, so scale
    them first. ``labels_`` uses all the days: for labels that never see the future, use
    :class:`JumpDetector`.

    Parameters
    ----------
    n_states : int
    penalty : float
        The cost of a switch. Zero gives k-means.
    max_features : float, optional
        Weigh the features by how well they tell the states apart, which is the sparse jump model.
        The weight then goes to about this many features at most, and the rest get none.
    n_init : int
        Starts, of which the best fit is kept. The first three are not random.
    patience : int
        The best fit is then restarted from nudged centres until this many in a row gain nothing.
    max_iter : int
        Rounds allowed for each start.
    random_state : int

    Attributes
    ----------
    labels_ : Series or ndarray
        Each day's state; a Series if the features have an index.
    centers_ : ndarray
        A row a state. A state that the penalty leaves with no days comes last, as NaN.
    weights_ : Series or ndarray
        What each feature's squared distance is multiplied by. Their squares have a mean of 1, and
        without ``max_features`` each is 1.
    objective_ : float
    converged_ : bool
    n_iter_ : int

    See Also
    --------
    JumpDetector : Labels from this model that never see the future.
    jump_features : The features that the detector uses.

    References
    ----------
    Bemporad, Breschi, Piga and Boyd (2018), "Fitting jump models".
    Nystrup, Kolm and Lindström (2021), "Feature selection in jump models".

    Examples
    --------
    >>> JumpModel(n_states=2, penalty=8.0).fit([0, 0, 4, 0, 0, 4, 4, 4, 4]).labels_
    array([0, 0, 0, 0, 0, 1, 1, 1, 1])
    """

    def __init__(
        self,
        n_states: int = 2,
        penalty: float = 50.0,
        *,
        max_features: float | None = None,
        n_init: int = 10,
        patience: int = 30,
        max_iter: int = 1000,
        random_state: int = 0,
    ) -> None:
        self.n_states = whole_number("n_states", n_states, 1, MAX_STATES)
        self.penalty = number("penalty", penalty)
        self.max_features = None if max_features is None else number("max_features", max_features)
        if self.max_features is not None and self.max_features < 1:
            raise ValueError(f"max_features must be 1 or more; got {max_features:g}.")
        self.n_init = whole_number("n_init", n_init, 1, 1000)
        self.patience = whole_number("patience", patience, 0, 1000)
        self.max_iter = whole_number("max_iter", max_iter, 1)
        self.random_state = whole_number("random_state", random_state, 0)

    def fit(self, features: ArrayLike, *, order_by: ArrayLike | None = None) -> Self:
        """Fit to a table with a row a day; log a warning if not converged.

        States are numbered by their mean of ``order_by``, one value a day such as the squared
        return. The default is the first feature, so put a measure of volatility there.
        """
        features, order_by = dated(features, "features"), dated_like(features, order_by)
        order_by = dated(order_by, "order_by")
        columns = _by_feature(features)
        ranking = columns[0] if order_by is None else finite_table(order_by, "order_by").ravel()
        if len(ranking) != columns.shape[1]:
            raise ValueError(f"order_by needs a value for each of the {columns.shape[1]} rows.")
        self._fit(columns, ranking)
        self.labels_: pd.Series | np.ndarray = _like(features, self._labels)
        self._names = list(features.columns) if isinstance(features, pd.DataFrame) else None
        self.weights_ = (
            self._weights if self._names is None else pd.Series(self._weights, self._names)
        )
        if not self.converged_:
            logger.warning("The jump model has not converged; raise max_iter.")
        return self

    def predict(self, features: ArrayLike, *, hindsight: bool = False) -> pd.Series | np.ndarray:
        """Each day's state on the best path up to that day or, in hindsight, through all days."""
        if not hasattr(self, "labels_"):
            raise ValueError("This JumpModel has no centres yet. Call fit first.")
        features = dated(features, "features")
        if isinstance(features, pd.DataFrame) and self._names not in (None, list(features.columns)):
            raise ValueError(f"The features must be those of the fit, in order: {self._names}.")
        columns = _by_feature(features)
        if len(columns) != self.centers_.shape[1]:
            raise ValueError(f"The fit had {self.centers_.shape[1]} features; got {len(columns)}.")
        if hindsight:
            return _like(features, self._best_path(self._fitted_costs(columns))[1])
        return _like(features, self._online(columns))

    def __repr__(self) -> str:
        settings = f"JumpModel(n_states={self.n_states}, penalty={self.penalty:g})"
        if not hasattr(self, "labels_"):
            return settings
        return (
            f"{settings}: objective {self.objective_:.2f}, "
            f"{np.count_nonzero(np.diff(self._labels))} switches, "
            f"{'converged' if self.converged_ else 'not converged'}"
        )

    def _fit(self, columns: np.ndarray, ranking: np.ndarray) -> None:
        k, n_days = self.n_states, columns.shape[1]
        if n_days < k:
            raise ValueError(f"A jump model of {k} states needs at least {k} rows; got {n_days}.")
        origin = columns.mean(axis=1)
        centred = columns - origin[:, None]  # so that running totals lose no digits
        best, self._weights = self._search(centred), np.ones(len(columns))
        if self.max_features is not None:
            best, self._weights = self._weigh(centred, best, self.max_features)
        days = np.bincount(best.labels, minlength=k)
        means = np.bincount(best.labels, ranking, minlength=k) / np.where(days, days, np.nan)
        order = np.argsort(means, kind="stable")
        self._labels, self._centres = order.argsort()[best.labels], best.centres[order] + origin
        self.centers_ = np.where(np.isfinite(self._centres), self._centres, np.nan)
        self.objective_, self.converged_, self.n_iter_ = best.objective, best.converged, best.n_iter

    def _weigh(
        self, columns: np.ndarray, best: _Descent, max_features: float
    ) -> tuple[_Descent, np.ndarray]:
        """Alternate between the best weights for the path and the best path for the weights."""
        totals, weights = _running_totals(columns), np.ones(len(columns))
        centres = best.centres.copy()
        for _ in range(_MOST_WEIGHINGS):
            days = np.bincount(best.labels, minlength=self.n_states)
            if np.count_nonzero(days) < 2:
                break
            explained = np.einsum("k,kf->f", days[days > 0], centres[days > 0] ** 2)
            better = _sparse_weights(explained, max_features)
            if np.abs(better - weights).sum() < 1e-4 * weights.sum():
                break
            weights, roots = better, np.sqrt(better)
            start = _stretched(centres, roots)
            best = self._search(columns * roots[:, None], start)
            kernels.recentre(totals, best.labels, centres)
        return best._replace(centres=centres), weights

    def _search(self, columns: np.ndarray, *known: np.ndarray) -> _Descent:
        """The best descent from the ``known`` centres and the starts, improved by nudging it."""
        totals, rng = _running_totals(columns), np.random.default_rng(self.random_state)
        seen: set[bytes] = set()
        starts = chain(known, islice(self._starts(columns, rng), self.n_init))
        descents = (self._descend(columns, totals, start, seen) for start in starts)
        best = min(filter(None, descents), key=lambda descent: descent.objective)
        # Neighbouring optima differ by a spell or two, and fresh starts seldom tell them apart.
        spread, failures = columns.std(axis=1), 0
        while failures < self.patience:
            nudge = rng.normal(0, rng.uniform(0.1, 0.5), best.centres.shape) * spread
            found = self._descend(columns, totals, best.centres + nudge, seen)
            if found and found.objective < best.objective * (1 - 1e-12):
                best, failures = found, 0
            else:
                failures += 1
        return best

    def _starts(self, columns: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Three splits along the features' main axis, then days drawn as in k-means++."""
        k, n_days = self.n_states, columns.shape[1]
        axis = np.linalg.eigh(np.einsum("it,jt->ij", columns, columns))[1][:, -1]
        scores = np.einsum("i,it->t", axis, columns)
        sign = 1.0 if np.einsum("t,t,t", scores, scores, scores) >= 0 else -1.0
        # The best fit often gives a state to the long tail alone, such as one crisis.
        even, steps = (np.arange(k) + 0.5) / k, np.linspace(0, 1, k)
        ordered = np.sort(sign * scores)
        for shares in (even, 1 - 0.6 * 0.1**steps, 1 - 0.6 * 0.015**steps):
            yield np.outer(ordered[(shares * n_days).astype(np.int64)], sign * axis)
        distances = np.empty(n_days)
        while True:
            draws = rng.random(k)
            centres, nearest = np.empty((k, len(columns))), np.full(n_days, np.inf)
            centres[0] = columns[:, int(draws[0] * n_days)]
            for j in range(1, k):
                kernels.half_distances(columns, centres[j - 1], distances)
                weights = np.minimum(nearest, distances, out=nearest).cumsum()
                centres[j] = columns[:, weights.searchsorted(draws[j] * weights[-1])]
            yield centres

    def _descend(
        self, columns: np.ndarray, totals: np.ndarray, centres: np.ndarray, seen: set[bytes]
    ) -> _Descent | None:
        """Improve ``centres`` until they settle; None if they join an earlier start's course."""
        for n_iter in range(1, self.max_iter + 1):
            objective, labels = self._best_path(self._costs(columns, centres))
            moved = np.empty_like(centres)
            kernels.recentre(totals, labels, moved)
            converged = moved.tobytes() == centres.tobytes()
            if converged or n_iter == self.max_iter:
                break
            # Sorted, because the states' numbers are arbitrary until the end.
            course = b"".join(sorted(centre.tobytes() for centre in moved))
            if course in seen:
                return None
            seen.add(course)
            centres = moved
        return _Descent(objective, labels, centres, n_iter, converged)

    def _online(self, columns: np.ndarray, skip: int = 0) -> np.ndarray:
        return self._fitted_costs(columns)[:, skip:].argmin(axis=0)

    def _fitted_costs(self, columns: np.ndarray) -> np.ndarray:
        roots = np.sqrt(self._weights)
        return self._costs(columns * roots[:, None], _stretched(self._centres, roots))

    def _costs(self, columns: np.ndarray, centres: np.ndarray) -> np.ndarray:
        costs = np.empty((self.n_states, columns.shape[1]))
        kernels.accumulate(columns, centres, self.penalty, tuple(range(self.n_states)), costs)
        return costs

    def _best_path(self, costs: np.ndarray) -> tuple[float, np.ndarray]:
        labels = np.empty(costs.shape[1], dtype=np.int64)
        return kernels.trace_back(costs, self.penalty, tuple(range(self.n_states)), labels), labels


def _running_totals(columns: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(columns), columns.shape[1] + 1))
    np.cumsum(columns, axis=1, out=totals[:, 1:])
    return totals


def _stretched(centres: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """The centre of a state without days stays infinitely far off, even with a weight of zero."""
    return np.multiply(centres, roots, out=centres.copy(), where=np.isfinite(centres))


def _sparse_weights(explained: np.ndarray, max_features: float) -> np.ndarray:
    """The weights that explain most, given that ``sum(w)**2 <= max_features * sum(w**2)``.

    They are what each feature explains above a threshold (Witten and Tibshirani 2010).
    """

    def are_sparse(threshold: float) -> bool:
        excess = np.maximum(explained - threshold, 0)
        return bool(excess.sum() ** 2 <= max_features * (excess**2).sum())

    low, high = 0.0, 0.0 if are_sparse(0.0) else explained.max() * (1 - 1e-9)
    while high - low > 1e-9 * explained.max():
        middle = (low + high) / 2
        low, high = (low, middle) if are_sparse(middle) else (middle, high)
    weights = np.maximum(explained - high, 0)
    return weights / math.sqrt((weights**2).mean())


def _by_feature(features: ArrayLike) -> np.ndarray:
    return finite_table(features, "features").T.copy()


def _like(features: ArrayLike, labels: np.ndarray) -> pd.Series | np.ndarray:
    if isinstance(features, pd.Series | pd.DataFrame):
        return pd.Series(labels, index=features.index, name="state")
    return labels
