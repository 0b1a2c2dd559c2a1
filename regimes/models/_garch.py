"""GJR-GARCH with Student's t errors, in one to three Markov states."""

import logging
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import positive_number, whole_number
from _regimes_base.garch import fitting
from _regimes_base.newton import jacobian

from . import _hmm_kernels as hmm
from ._samples import one_series

logger = logging.getLogger("regimes.models")

PARAMETERS = ["omega", "alpha", "gamma", "beta", "nu"]
_MOST_DAYS, _MOST_DRAWS = 1_000_000, 100_000_000


class SwitchingGARCH:
    """Volatility that clusters, rises more after falls, and switches between hidden states.

    Each state keeps its own variance, ``h' = omega + (alpha + gamma [r < 0]) r**2 + beta h``. The
    day's state says which of them scales a Student's t with ``nu`` degrees of freedom. Returns
    have a mean of zero, and any unit. State 0 is the calmest, and one state is plain GJR-GARCH-t.

    Use it to describe a sample or to simulate. Its parameters come from all the returns given:
    :func:`forecast_risk` and :class:`GARCHDetector` never see the future.

    Parameters
    ----------
    n_states : int
        1, 2 or 3.
    max_iter : int
        Steps allowed from each of the few fixed starts.
    tol : float
        The fit has converged when a step promises less log-likelihood than this.

    Attributes
    ----------
    parameters_ : DataFrame
        A row for each state: omega, alpha, gamma, beta and nu.
    transition_matrix_ : ndarray
    log_likelihood_, bic_ : float
        The variances start at their long-run values and the chain at its stationary shares. The
        first return only moves the variances, so its density is not counted.
    converged_ : bool
    n_iter_ : int

    See Also
    --------
    GARCHDetector : Labels from this model that never see the future.
    GARCHForecaster : Its forecasts, walked forward.

    References
    ----------
    Haas, Mittnik and Paolella (2004), "A new approach to Markov-switching GARCH models".

    Examples
    --------
    >>> truth = SwitchingGARCH.from_parameters([[0.02, 0.02, 0.12, 0.9, 7]])
    >>> returns = truth.simulate(20_000)["return"]
    >>> model = SwitchingGARCH(n_states=1).fit(returns)
    >>> model.parameters_[["gamma", "beta"]].round(1).to_numpy()
    array([[0.1, 0.9]])
    >>> model.forecast(returns, horizons=(1, 5)).shape
    (20000, 2)
    """

    def __init__(self, n_states: int = 2, *, max_iter: int = 500, tol: float = 1e-5) -> None:
        self.n_states = whole_number("n_states", n_states, 1, fitting.MAX_STATES)
        self.max_iter = whole_number("max_iter", max_iter, 1)
        self.tol = positive_number("tol", tol)

    @classmethod
    def from_parameters(
        cls, parameters: ArrayLike, transition_matrix: ArrayLike = ((1.0,),)
    ) -> Self:
        """A model with a given row of omega, alpha, gamma, beta and nu for each state."""
        if isinstance(parameters, pd.DataFrame) and set(parameters) == set(PARAMETERS):
            parameters = parameters[PARAMETERS]
        rows = np.atleast_2d(np.asarray(parameters, dtype=np.float64))
        moves = np.asarray(transition_matrix, dtype=np.float64)
        _check_parameters(rows, moves)
        model = cls(len(rows))
        model._adopt(fitting.pack(rows, moves))
        return model

    def fit(self, returns: ArrayLike) -> Self:
        """Estimate the parameters by maximum likelihood; log a warning if not converged."""
        x = _values(returns)
        fewest, moves = fitting.FEWEST_MOVES * self.n_states, np.count_nonzero(x)
        if moves < fewest:
            raise ValueError(
                f"This GARCH model needs at least {fewest} returns that are not zero; got {moves}."
            )
        maximum = fitting.fit(x, self.n_states, self.tol, self.max_iter)
        self._adopt(maximum.point)
        self._sample, self.converged_, self.n_iter_ = x, maximum.converged, maximum.n_iter
        self.log_likelihood_ = fitting.measure(x, maximum.point)[0]
        self.bic_ = len(maximum.point) * math.log(len(x) - 1) - 2 * self.log_likelihood_
        if not self.converged_:
            logger.warning("GARCH has not converged in %d steps; raise max_iter.", self.n_iter_)
        return self

    def score(self, returns: ArrayLike) -> float:
        """The log-likelihood of these returns under the model's parameters."""
        return fitting.measure(_values(returns), self._fitted())[0]

    def predict_proba(self, returns: ArrayLike) -> pd.DataFrame:
        """Each state's probability, given the returns up to each day."""
        filtered, index = self._filter(returns)
        return pd.DataFrame(filtered.beliefs, index).rename_axis(columns="state")

    def predict(self, returns: ArrayLike) -> pd.Series:
        """Each day's likeliest state by :meth:`predict_proba`."""
        return self.predict_proba(returns).idxmax(axis=1).rename("state")

    def forecast(self, returns: ArrayLike, horizons: int | Sequence[int] = 1) -> pd.DataFrame:
        """After each day, the expected sum of the next h squared returns. It is exact."""
        filtered, index = self._filter(returns)
        days = [whole_number("horizon", h, 1, _MOST_DAYS) for h in np.ravel(horizons).tolist()]
        table = pd.DataFrame({h: filtered.expected_squares(h) for h in days}, index)
        return table.rename_axis(columns="horizon")

    def simulate(
        self,
        n_days: int,
        *,
        n_paths: int = 1,
        after: ArrayLike | None = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> pd.DataFrame:
        """Each day's return, volatility and state; with several paths, a column of each a path.

        Paths start from where the returns ``after`` left the model, or else from its long run.
        """
        n_days = whole_number("n_days", n_days, 1, _MOST_DAYS)
        n_paths = whole_number("n_paths", n_paths, 1, _MOST_DRAWS // n_days)
        last = None if after is None else self._filter(after)[0]
        rng = np.random.default_rng(random_state)
        paths = fitting.simulate(self._fitted(), last, n_days, n_paths, rng)
        drawn = dict(zip(("return", "volatility", "state"), map(pd.DataFrame, paths), strict=True))
        table = pd.concat(drawn, axis=1, names=[None, "path"])
        return table.droplevel("path", axis=1) if n_paths == 1 else table

    @cached_property
    def standard_errors_(self) -> pd.DataFrame:
        """Of ``parameters_`` and of the chance of staying in each state.

        They are Bollerslev and Wooldridge's, which hold even if the errors are not Student's t.
        A parameter on a bound, as alpha often is for an index, has none.
        """
        point = self._fitted()
        if not hasattr(self, "_sample"):
            raise ValueError("Given parameters have no standard errors. Call fit first.")
        nudges, covariance = fitting.covariance(self._sample, point)
        slopes = jacobian(lambda point: _estimates(point).ravel(), point, nudges)
        errors = np.sqrt(np.einsum("ij,jk,ik->i", slopes, covariance, slopes))
        errors = np.where(errors > 0, errors, np.nan).reshape(self.n_states, -1)
        return pd.DataFrame(errors, self.parameters_.index, [*PARAMETERS, "stay"])

    def summary(self) -> pd.DataFrame:
        """Each parameter with its standard error and 95% interval."""
        errors = self.standard_errors_.rename_axis(columns="parameter").stack(future_stack=True)
        table = pd.DataFrame({"value": _estimates(self._point).ravel(), "error": errors})
        table["low"], table["high"] = table["value"] - 1.96 * errors, table["value"] + 1.96 * errors
        return table.drop("stay", level="parameter") if self.n_states == 1 else table

    def __repr__(self) -> str:
        title = f"SwitchingGARCH(n_states={self.n_states})"
        if not hasattr(self, "_point"):
            return title
        if hasattr(self, "_sample"):
            title += (
                f": log-likelihood {self.log_likelihood_:.2f}, BIC {self.bic_:.2f}, "
                f"{'converged' if self.converged_ else 'not converged'} after {self.n_iter_} steps"
            )
        states = self.parameters_.assign(stay=self.transition_matrix_.diagonal())
        return f"{title}\n{states.to_string(float_format='{:.4g}'.format)}"

    def _adopt(self, point: np.ndarray) -> None:
        vars(self).pop("standard_errors_", None)
        rows, self.transition_matrix_ = fitting.unpack(point)
        self.parameters_ = pd.DataFrame(rows, pd.RangeIndex(len(rows), name="state"), PARAMETERS)
        self._point = point

    def _fitted(self) -> np.ndarray:
        if not hasattr(self, "_point"):
            raise ValueError("This SwitchingGARCH has no parameters yet. Call fit first.")
        return self._point

    def _filter(self, returns: ArrayLike) -> tuple[fitting.Filtered, pd.Index]:
        values, index = one_series(returns, "GARCH model")
        return fitting.run_filter(values, self._fitted()), index


def _values(returns: ArrayLike) -> np.ndarray:
    return one_series(returns, "GARCH model")[0]


def _estimates(point: np.ndarray) -> np.ndarray:
    rows, transitions = fitting.unpack(point)
    return np.column_stack([rows, transitions.diagonal()])


def _check_parameters(rows: np.ndarray, moves: np.ndarray) -> None:
    k = len(rows)
    if rows.shape != (k, 5) or moves.shape != (k, k):
        raise ValueError(
            "Give a row of omega, alpha, gamma, beta and nu for each state, and a transition "
            f"matrix with a row and a column for each; got shapes {rows.shape} and {moves.shape}."
        )
    omega, alpha, gamma, beta, nu = rows.T
    positive = (omega > 0) & (alpha >= 0) & (alpha + gamma >= 0) & (beta >= 0) & (nu > 2)
    if not (np.isfinite(rows).all() and positive.all() and (alpha + gamma / 2 + beta < 1).all()):
        raise ValueError(
            "Each state needs omega above 0, nu above 2, none of alpha, alpha + gamma and beta "
            "below 0, and alpha + gamma / 2 + beta below 1."
        )
    stuck = k > 1 and (moves.diagonal() >= 1).any()
    if stuck or not ((moves >= 0).all() and np.allclose(moves.sum(axis=1), 1)):
        raise ValueError(
            "Each row of the transition matrix must be probabilities that sum to 1, with some "
            "chance of leaving the state."
        )


def smoothed(filtered: fitting.Filtered) -> np.ndarray:
    """Each state's probability given all the days.

    The variances do not depend on past states, so the backward pass is that of any HMM.
    """
    k = filtered.beliefs.shape[1]
    return hmm.smoothed(filtered.beliefs, fitting.chain_of(filtered.point)[0, :k])
