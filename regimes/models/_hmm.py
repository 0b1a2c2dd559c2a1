"""A hidden Markov model with Gaussian returns of one market or several, fitted by EM."""

import logging
import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import number, whole_number

from . import _hmm_kernels as kernels
from ._hmm_kernels import START, TRANSITIONS
from ._samples import MAX_SERIES, MAX_STATES, returns_table, varies

logger = logging.getLogger("regimes.detectors")

_FIRST_DAYS = 500  # later ones say next to nothing about the first


class _Climb(NamedTuple):
    log_likelihood: float
    model: np.ndarray
    n_iter: int
    converged: bool


class GaussianHMM:
    """Returns that are normal, with a mean and volatility set by a hidden Markov state.

    Given a table with a column a market, each state has its own means and full covariance matrix.
    States are numbered by their variances, each relative to its market's usual one, so 0 is the
    calmest. The fit does not depend on the returns' units.

    Use it to describe a sample. Its parameters come from all the returns given: for labels that
    never see the future, use :class:`HMMDetector`.

    Parameters
    ----------
    n_states : int
    n_init : int, optional
        Starts, of which the best fit is kept: by default ten for three or more states of one
        series, which are hard to tell apart, and otherwise one. The first is not random.
    max_iter : int
        EM steps allowed for each start.
    tol : float
        EM has converged when a step changes the log-likelihood by less than this.
    random_state : int

    Attributes
    ----------
    means_, volatilities_ : ndarray
        Each state's mean and standard deviation for one period, in the returns' units. With
        several markets they have a row a state and a column a market.
    covariances_ : ndarray
        Each state's covariance matrix.
    transition_matrix_, start_probabilities_ : ndarray
    log_likelihood_, bic_ : float
        The number of states with the lowest BIC is the best supported.
    converged_ : bool
    n_iter_ : int

    See Also
    --------
    HMMDetector : Labels from this model that never see the future.

    References
    ----------
    Hamilton (1989), "A new approach to the economic analysis of nonstationary time series and the
    business cycle".

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> returns = rng.normal(0, np.repeat([0.01, 0.03, 0.01], 500))
    >>> GaussianHMM(n_states=2).fit(returns).volatilities_.round(2)
    array([0.01, 0.03])
    """

    def __init__(
        self,
        n_states: int = 2,
        *,
        n_init: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: int = 0,
    ) -> None:
        self.n_states = whole_number("n_states", n_states, 1, MAX_STATES)
        self.n_init = None if n_init is None else whole_number("n_init", n_init, 1, 1000)
        self.max_iter = whole_number("max_iter", max_iter, 1)
        self.tol = number("tol", tol)
        self.random_state = whole_number("random_state", random_state, 0)

    def fit(self, returns: ArrayLike) -> Self:
        """Estimate the parameters by maximum likelihood; log a warning if not converged."""
        self._fit(returns_table(returns)[0])
        if not self.converged_:
            logger.warning("The HMM has not converged in %d steps; raise max_iter.", self.n_iter_)
        return self

    def predict_proba(self, returns: ArrayLike, *, hindsight: bool = False) -> pd.DataFrame:
        """Each state's probability given the returns up to each day or, in hindsight, all."""
        values, index = returns_table(returns)
        probabilities = self._probabilities(values, hindsight)
        name = "state (hindsight)" if hindsight else "state"
        return pd.DataFrame(probabilities, index=index).rename_axis(columns=name)

    def predict(self, returns: ArrayLike, *, hindsight: bool = False) -> pd.Series:
        """Each day's likeliest state by :meth:`predict_proba`."""
        probabilities = self.predict_proba(returns, hindsight=hindsight)
        return probabilities.idxmax(axis=1).rename(probabilities.columns.name)

    def score(self, returns: ArrayLike) -> float:
        """The log-likelihood of these returns under the fitted parameters."""
        x = self._standardised(returns_table(returns)[0])
        return _filter(x, self._model)[0] - len(x) * self._log_scale

    def __repr__(self) -> str:
        settings = f"GaussianHMM(n_states={self.n_states})"
        if not hasattr(self, "_model"):
            return settings
        columns = {"mean": self.means_, "volatility": self.volatilities_}
        states = pd.DataFrame(
            {
                name if values.ndim == 1 else f"{name} {market}": column
                for name, values in columns.items()
                for market, column in enumerate(np.atleast_2d(values.T))
            }
        ).assign(stay=self.transition_matrix_.diagonal())
        return (
            f"{settings}: log-likelihood {self.log_likelihood_:.2f}, BIC {self.bic_:.2f}, "
            f"{'converged' if self.converged_ else 'not converged'} after {self.n_iter_} steps\n"
            f"{states.to_string(float_format='{:.4g}'.format)}"
        )

    def _fit(self, returns: np.ndarray) -> None:
        k, d = self.n_states, returns.shape[1]
        if d > MAX_SERIES:
            raise ValueError(f"An HMM takes at most {MAX_SERIES} series of returns; got {d}.")
        n_parameters = k * k - 1 + k * d * (d + 3) // 2
        if returns.size <= n_parameters:
            raise ValueError(
                f"An HMM of {k} states needs more than {n_parameters // d} returns; "
                f"got {len(returns)}."
            )
        columns = np.ascontiguousarray(returns.T)
        if not all(map(varies, columns)):
            raise ValueError("The returns never vary, so there are no volatility states to find.")
        self._centre, self._scale = columns.mean(axis=1), columns.std(axis=1)
        self._log_scale = float(np.log(self._scale).sum())
        x = np.ascontiguousarray((returns - self._centre) / self._scale)
        starts = list(self._starts(x))
        if len(starts) > 1:
            # Most steps go on the last hundredths, so only the best start takes those.
            rough = [_climb(x, start, self.max_iter, max(self.tol, 0.01)) for start in starts]
            starts = [max(rough, key=lambda climb: climb.log_likelihood).model]
        best = _climb(x, starts[0], self.max_iter, self.tol)
        if (restarted := _with_better_start(x, best.model)) is not None:
            best = _climb(x, restarted, self.max_iter, self.tol)
        order = np.argsort(_moments(best.model, d)[1].trace(axis1=1, axis2=2), kind="stable")
        self._model = model = best.model[order]
        self.transition_matrix_ = model[:, TRANSITIONS + order]
        model[:, TRANSITIONS : TRANSITIONS + k] = self.transition_matrix_
        means, covariances = _moments(model, d)
        shape = (k, d) if d > 1 else (k,)
        self.means_ = (self._centre + self._scale * means).reshape(shape)
        self.covariances_ = covariances * np.outer(self._scale, self._scale)
        self.volatilities_ = np.sqrt(self.covariances_.diagonal(axis1=1, axis2=2)).reshape(shape)
        self.start_probabilities_ = model[:, START].copy()
        self.log_likelihood_ = best.log_likelihood - len(x) * self._log_scale
        self.bic_ = n_parameters * math.log(len(x)) - 2 * self.log_likelihood_
        self.converged_, self.n_iter_ = best.converged, best.n_iter

    def _starts(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Lasting states that differ in volatility or, if that fits better, in mean; then any."""
        k, d = self.n_states, x.shape[1]
        ranks = (np.arange(k)[:, None] + 0.5) / k - 0.5
        correlations = np.einsum("ta,tb->ab", x, x) / len(x)
        by_volatility = _guess(0.0, np.exp(3.6 * ranks), correlations, 0.97)
        by_mean = _guess(3 * ranks * correlations[0], np.full((k, d), 0.4), correlations, 0.8)
        yield max(by_volatility, by_mean, key=lambda model: _filter(x, model)[0])
        if n_random := (self.n_init or (10 if k > 2 and d == 1 else 1)) - 1:
            rng = np.random.default_rng(self.random_state)
            for _ in range(n_random):
                means = rng.normal(0, rng.choice([0.1, 1.0]), (k, d))
                variances = rng.lognormal(-0.3, 1.0, (k, d))
                yield _guess(means, variances, correlations, rng.uniform(0.6, 0.99))

    def _standardised(self, returns: np.ndarray) -> np.ndarray:
        if not hasattr(self, "_model"):
            raise ValueError("This GaussianHMM has no parameters yet. Call fit first.")
        if returns.shape[1] != len(self._scale):
            raise ValueError(f"The fit had {len(self._scale)} series; got {returns.shape[1]}.")
        return np.ascontiguousarray((returns - self._centre) / self._scale)

    def _probabilities(self, returns: np.ndarray, hindsight: bool, pace: float = 1.0) -> np.ndarray:
        """A return may be NaN. A row lasts ``pace`` times as long as one of the fit."""
        x, model, k = self._standardised(returns), self._model.copy(), self.n_states
        chain = model[:, TRANSITIONS : TRANSITIONS + k]
        chain[:] = pace * chain + (1 - pace) * np.eye(k)
        belief = _densities_of_known(x, model)
        kernels.forward(model, tuple(range(k)), belief)
        if hindsight:
            belief = kernels.smoothed(belief, chain)
        return belief / belief.sum(axis=1, keepdims=True)


def _guess(
    means: ArrayLike, variances: np.ndarray, correlations: np.ndarray, stay: float
) -> np.ndarray:
    """A model whose states, a row each of ``variances``, share their correlations."""
    k, d = len(variances), len(correlations)
    spreads = np.broadcast_to(np.sqrt(variances), (k, d))
    covariances = spreads[:, :, None] * correlations * spreads[:, None, :]
    chain = np.column_stack([np.full(k, 1 / k), (1 - stay) / k + stay * np.eye(k)])
    return np.hstack([chain, np.broadcast_to(means, (k, d)), covariances.reshape(k, -1)])


def _moments(model: np.ndarray, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Each state's means and covariance matrix, as views."""
    moments = model[:, TRANSITIONS + len(model) :]
    return moments[:, :d], moments[:, d:].reshape(-1, d, d)


def _positions(x: np.ndarray, model: np.ndarray) -> tuple[kernels.Positions, kernels.Positions]:
    return tuple(range(len(model))), tuple(range(x.shape[1]))


def _filter(x: np.ndarray, model: np.ndarray) -> tuple[float, np.ndarray]:
    belief, (states, series) = np.empty((len(x), len(model))), _positions(x, model)
    log_units = kernels.densities(x, model, states, series, belief)
    return log_units + kernels.forward(model, states, belief), belief


def _densities_of_known(x: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Each state's density of a day's known values: the others are made alike in every state."""
    d, densities = x.shape[1], np.empty((len(x), len(model)))
    patterns = np.einsum("td,d->t", np.isnan(x), 2 ** np.arange(d))
    for pattern in np.unique(patterns):
        rows, marginal = np.flatnonzero(patterns == pattern), model.copy()
        is_known, (means, covariances) = ~np.isnan(x[rows[0]]), _moments(marginal, d)
        means *= is_known
        covariances[:] = np.where(np.outer(is_known, is_known), covariances, np.eye(d))
        found = np.empty((len(rows), len(model)))
        kernels.densities(np.where(is_known, x[rows], 0.0), marginal, *_positions(x, model), found)
        densities[rows] = found
    return densities


def _smooth(x: np.ndarray, model: np.ndarray, belief: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(model), model.shape[1] + 1))
    kernels.backward(x, model, *_positions(x, model), belief, sums)
    return sums


def _step(x: np.ndarray, model: np.ndarray) -> tuple[float, np.ndarray]:
    """The log-likelihood of ``model``, and the model after one EM step."""
    log_likelihood, belief = _filter(x, model)
    better = np.empty_like(model)
    kernels.maximise(_smooth(x, model, belief), better, x.shape[1])
    return log_likelihood, better


def _with_better_start(x: np.ndarray, model: np.ndarray) -> np.ndarray | None:
    """EM settles early on the first day's state, and cannot leave it; None if it chose the best."""
    undecided = model.copy()
    undecided[:, START] = 1 / len(model)
    first_days = x[:_FIRST_DAYS]
    chances = _smooth(first_days, undecided, _filter(first_days, undecided)[1])[:, START]
    if chances.argmax() == model[:, START].argmax():
        return None
    undecided[:, START] = chances == chances.max()
    kernels.keep_valid(undecided, x.shape[1])
    return undecided


def _climb(x: np.ndarray, model: np.ndarray, max_iter: int, tol: float) -> _Climb:
    """EM that, after every two steps, leaps along their path if that is no worse (SQUAREM)."""
    height, first = _step(x, model)
    n_iter, longest = 1, 4.0
    while True:
        first_height, second = _step(x, first)
        converged = abs(first_height - height) < tol
        if converged or n_iter + 2 > max_iter:
            return _Climb(first_height, first, n_iter, converged)
        stride, bend = first - model, second - 2 * first + model
        length = math.sqrt((stride * stride).sum() / ((bend * bend).sum() + 1e-300))
        length = min(max(length, 1.0), longest)
        model = model + 2 * length * stride + length**2 * bend
        kernels.keep_valid(model, x.shape[1])
        height, first = _step(x, model)
        if height >= first_height:
            longest *= 2 if length == longest else 1
        else:
            model, longest = second, max(length / 4, 1.0)
            height, first = _step(x, model)
        n_iter += 2
