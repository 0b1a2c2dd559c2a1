"""A Markov chain of any order, and what can be asked of it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import whole_number
from _regimes_base.inference import Estimate
from _regimes_base.results import Result

from . import _algebra, _plots, _tables
from ._posterior import Quantity, cell_bounds, drawn_bounds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_STEPS = 10**12
MAX_SIMULATED = 50_000_000


@dataclass(frozen=True, init=False, repr=False, eq=False)
class MarkovChain(Result):
    """A Markov chain, from its transition matrix or, by :meth:`fit`, from data.

    Use it to ask how long a state lasts, and what tends to follow it. For the odds of the next
    volatility regime, :func:`forecast_regime` does better.

    Parameters
    ----------
    matrix : array or DataFrame
        A row for each state left and a column for each state entered. Rows sum to one.
    states : sequence, optional
        The states' names; by default the DataFrame's, or 0, 1, 2...
    order : int
        Above one, a row is a history of that many states, oldest first, and methods take such a
        tuple in place of a state.

    Attributes
    ----------
    matrix : DataFrame
        The probabilities; their posterior mean if fitted.
    counts, prior : DataFrame or None
        The transitions seen and the Dirichlet prior's pseudo-counts, if fitted.
    dispersion : float
        Intervals take this many transitions for one. It is 1 unless the stays are clearly more
        uneven than a chain's, as those of regime labels are.

    See Also
    --------
    regime_chains : A chain of directions in each regime.
    forecast_regime : Better odds of the next regime.

    References
    ----------
    Strelioff, Crutchfield and Huebler (2007), "Inferring Markov chains".

    Examples
    --------
    >>> rows = [[0.9, 0.075, 0.025], [0.15, 0.8, 0.05], [0.25, 0.25, 0.5]]
    >>> market = MarkovChain(rows, ["bull", "bear", "stagnant"])
    >>> market.stationary().round(4).tolist()
    [0.625, 0.3125, 0.0625]
    >>> market.forecast("bear", steps=3).round(5).tolist()
    [0.3575, 0.56825, 0.07425]
    """

    matrix: pd.DataFrame
    order: int
    counts: pd.DataFrame | None = None
    prior: pd.DataFrame | None = None
    dispersion: float = 1.0

    def __init__(
        self, matrix: ArrayLike, states: Sequence[Hashable] | None = None, *, order: int = 1
    ) -> None:
        order = whole_number("order", order, 1, _tables.MAX_ORDER)
        vars(self).update(matrix=_tables.probabilities(matrix, states, order), order=order)

    @classmethod
    def fit(
        cls,
        states: ArrayLike,
        where: ArrayLike | None = None,
        *,
        order: int = 1,
        prior: ArrayLike = 1.0,
        categories: Sequence[Hashable] | None = None,
    ) -> MarkovChain:
        """Count the transitions in ``states``. Row i's posterior is Dirichlet(counts_i + prior).

        Parameters
        ----------
        states : Series or sequence
            Any values, in time order. Nothing is counted across a missing one.
        where : boolean Series or sequence, optional
            Count only the transitions that start on these days, wherever they end.
        order : int
            How many past states the next one depends on.
        prior : float or matrix
            Pseudo-counts for each cell: 1 is Laplace's rule, 0 gives the plain frequencies.
        categories : sequence, optional
            All possible states, in order; by default a categorical's own, or those seen.

        Examples
        --------
        >>> MarkovChain.fit(["up", "up", "down", "up"]).matrix.round(2)
        to    down    up
        from
        down  0.33  0.67
        up    0.50  0.50
        """
        order = whole_number("order", order, 1, _tables.MAX_ORDER)
        counts, dispersion = _tables.transitions(states, where, order, categories)
        pseudo_counts = _tables.pseudo_counts(prior, counts)
        posterior = counts.to_numpy() + pseudo_counts
        chain = object.__new__(cls)
        mean, pseudo_counts = (
            pd.DataFrame(values, index=counts.index, columns=counts.columns)
            for values in (posterior / posterior.sum(axis=1, keepdims=True), pseudo_counts)
        )
        vars(chain).update(
            matrix=mean, order=order, counts=counts, prior=pseudo_counts, dispersion=dispersion
        )
        return chain

    @property
    def states(self) -> list[Hashable]:
        """The states' names, in the order of the matrix's columns."""
        return self.matrix.columns.tolist()

    @property
    def closed_classes(self) -> list[list[Hashable]]:
        """The smallest groups of states that are never left; one of all, if irreducible."""
        classes = _algebra.closed_classes(self._stack[0])
        return [self.matrix.index[members].tolist() for members in classes]

    @property
    def period(self) -> int:
        """The steps in which forecasts come round again in the long run; 1 if they settle."""
        square = self._stack[0]
        return math.lcm(*(_algebra.period(square, m) for m in _algebra.closed_classes(square)))

    def interval(self, level: float = 0.95) -> pd.DataFrame:
        """A row a transition: from, to, count, probability, and its credible interval."""
        (low, high), mean = cell_bounds(self._posterior, level), self.matrix.to_numpy()
        return self._pairs(count=self._data("A count")[0], probability=mean, low=low, high=high)

    def n_step(self, steps: int) -> pd.DataFrame:
        """The probability of each state ``steps`` after each state: the matrix to that power."""
        power = np.linalg.matrix_power(self._stack[0], whole_number("steps", steps, 0, MAX_STEPS))
        return self._like_matrix(_algebra.by_latest_state(power, len(self.states)))

    def forecast(self, state: Any, steps: int = 1) -> pd.Series:
        """Each state's probability ``steps`` after ``state``, or after ``{state: probability}``."""
        return self._estimate(self._forecast(state, steps), self._by_state, "probability")

    def forecast_interval(self, state: Any, steps: int = 1, level: float = 0.95) -> pd.DataFrame:
        """:meth:`forecast` with its credible interval."""
        return self._bounded(self._forecast(state, steps), self._by_state, "probability", level)

    def stationary(self, *, start: Any = None) -> pd.Series:
        """The long-run share of time in each state: the ``pi`` with ``pi P = pi``.

        Where there are several closed classes, it depends on the state to ``start`` from.
        """
        return self._estimate(self._stationary(start), self._by_state, "share")

    def stationary_interval(self, level: float = 0.95, *, start: Any = None) -> pd.DataFrame:
        """:meth:`stationary` with its credible interval."""
        return self._bounded(self._stationary(start), self._by_state, "share", level)

    def durations(self) -> pd.Series:
        """The expected steps until each state is left: ``1 / (1 - P_ii)`` at order one."""
        return self._estimate(self._durations, self.matrix.index, "duration")

    def durations_interval(self, level: float = 0.95) -> pd.DataFrame:
        """:meth:`durations` with its credible interval."""
        return self._bounded(self._durations, self.matrix.index, "duration", level)

    def first_passage(self) -> pd.DataFrame:
        """The expected steps from each row's state to each column's; infinite if it may never be.

        From a state to itself, it is the mean time between visits.
        """
        return self._like_matrix(self._first_passage(self._stack)[0])

    def first_passage_interval(self, level: float = 0.95) -> pd.DataFrame:
        """:meth:`first_passage` with a row a pair: from, to, steps, low, high."""
        low, high = drawn_bounds(self._posterior, self._first_passage, level)
        return self._pairs(steps=self.first_passage().to_numpy(), low=low, high=high)

    def switch_probability(self, state: Any, steps: int, level: float = 0.95) -> Estimate:
        """The chance of leaving ``state`` within ``steps``, ``1 - P_ii**steps``, and its interval.

        The bounds are NaN for a chain that was not fitted.
        """
        row, steps = self._row(state), whole_number("steps", steps, 0, MAX_STEPS)
        latest = _algebra.latest_states(len(self.matrix), len(self.states))
        same = latest == latest[row]

        def leaves(stack: np.ndarray) -> np.ndarray:
            return 1 - np.linalg.matrix_power(stack * same, steps)[:, row].sum(axis=1)

        chance = float(leaves(self._stack)[0])
        if self.counts is None:
            return Estimate(chance, math.nan, math.nan)
        return Estimate(chance, *drawn_bounds(self._posterior, leaves, level).tolist())

    def log_bayes_factor(self) -> float:
        """The evidence for this order against one less; at order one, that yesterday matters.

        A natural logarithm: above 3 is strong evidence for, and below -3 strong evidence against.
        """
        counts, prior = self._data("A Bayes factor")
        oldest_first = (len(self.states), -1, len(self.states))
        shorter = counts.reshape(oldest_first).sum(axis=0), prior.reshape(oldest_first).mean(axis=0)
        return _tables.log_evidence(counts, prior) - _tables.log_evidence(*shorter)

    def simulate(
        self, steps: int, start: Any = None, *, n_paths: int | None = None, random_state: int = 0
    ) -> pd.Series | pd.DataFrame:
        """The ``steps`` states that follow ``start``, by default drawn from the long-run shares.

        A Series or, given ``n_paths``, a DataFrame with a column a path.
        """
        from ._simulation import paths

        width = 1 if n_paths is None else whole_number("n_paths", n_paths, 1, MAX_SIMULATED)
        steps = whole_number("steps", steps, 1, MAX_SIMULATED // width)
        weights = self._start(start)
        if start is None:
            weights = _algebra.long_run(self._stack, weights)[0]
        codes = paths(self.matrix.to_numpy(), weights, (width, steps), random_state)
        index = pd.RangeIndex(1, steps + 1, name="step")
        if n_paths is None:
            path = pd.Categorical.from_codes(codes[0], self.matrix.columns.rename(None))
            return pd.Series(path, index=index, name="state")
        names = self.matrix.columns.to_numpy()
        return pd.DataFrame(names[codes.T], index=index, dtype=names.dtype)

    @property
    def title(self) -> str:
        title = f"Markov chain of order {self.order} on {len(self.states)} states"
        if self.counts is None:
            return title
        return f"{title}, from {self.counts.to_numpy().sum():,} transitions"

    def summary(self) -> pd.DataFrame:
        """The matrix or, if fitted, each transition with its count and 95% credible interval."""
        return self.matrix if self.counts is None else self.interval().set_index(["from", "to"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The transition matrix as a heat map, with the credible intervals if fitted."""
        intervals = None if self.counts is None else self.interval()
        return _plots.plot_matrix(self.matrix, intervals, self.durations().to_numpy(), ax)

    @property
    def _stack(self) -> np.ndarray:
        return _algebra.over_histories(self.matrix.to_numpy()[None])

    @property
    def _posterior(self) -> np.ndarray:
        return np.add(*self._data("A credible interval")) / self.dispersion

    @property
    def _by_state(self) -> pd.Index:
        return self.matrix.columns.rename("state")

    @property
    def _durations(self) -> Quantity:
        return partial(_algebra.durations, n_states=len(self.states))

    @property
    def _first_passage(self) -> Quantity:
        return partial(_algebra.first_passages, n_states=len(self.states))

    def _like_matrix(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, index=self.matrix.index, columns=self.matrix.columns)

    def _pairs(self, **tables: np.ndarray) -> pd.DataFrame:
        rows, states = self.matrix.index.tolist(), self.states
        pairs = {"from": [row for row in rows for _ in states], "to": states * len(rows)}
        return pd.DataFrame(pairs | {name: table.ravel() for name, table in tables.items()})

    def _row(self, state: Any) -> int:
        rows = self.matrix.index.tolist()
        wanted = tuple(state) if isinstance(state, list | np.ndarray) else state
        if wanted not in rows:
            raise ValueError(
                f"The chain has no {'state' if self.order == 1 else 'history'} {state!r}. It has "
                f"{', '.join(map(repr, rows[:8]))}{', ...' if len(rows) > 8 else ''}."
            )
        return rows.index(wanted)

    def _start(self, start: Any) -> np.ndarray:
        """The rows' probabilities at the start. Without one, any will do if all end alike."""
        if start is None:
            classes = self.closed_classes
            if len(classes) > 1:
                raise ValueError(
                    f"The chain is reducible: it never leaves {classes[0]} or {classes[1]} once "
                    "there, so the long run depends on the first state. Give it as start=."
                )
            start = classes[0][0]
        weights = np.zeros(len(self.matrix))
        mixed = isinstance(start, Mapping | pd.Series)
        for state, weight in start.items() if mixed else [(start, 1.0)]:
            weights[self._row(state)] = weight
        if not ((weights >= 0).all() and math.isclose(weights.sum(), 1, abs_tol=1e-6)):
            raise ValueError("The probabilities of the first state must sum to 1.")
        return weights

    def _forecast(self, state: Any, steps: int) -> Quantity:
        start, steps = self._start(state), whole_number("steps", steps, 0, MAX_STEPS)
        return lambda stack: _algebra.by_latest_state(
            start @ np.linalg.matrix_power(stack, steps), len(self.states)
        )

    def _stationary(self, start: Any) -> Quantity:
        weights = self._start(start)
        return lambda stack: _algebra.by_latest_state(
            _algebra.long_run(stack, weights), len(self.states)
        )

    def _estimate(self, quantity: Quantity, index: pd.Index, name: str) -> pd.Series:
        return pd.Series(quantity(self._stack)[0], index=index, name=name)

    def _bounded(
        self, quantity: Quantity, index: pd.Index, name: str, level: float
    ) -> pd.DataFrame:
        low, high = drawn_bounds(self._posterior, quantity, level)
        return self._estimate(quantity, index, name).to_frame().assign(low=low, high=high)

    def _data(self, purpose: str) -> tuple[np.ndarray, np.ndarray]:
        if self.counts is None or self.prior is None:
            raise ValueError(f"{purpose} needs data. Make the chain with MarkovChain.fit.")
        return self.counts.to_numpy(), self.prior.to_numpy()
