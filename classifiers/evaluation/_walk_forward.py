"""Forecast each row from earlier rows only."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from _regimes_base.checks import whole_number
from _regimes_base.progress import track
from classifiers._horizon import horizon_of
from classifiers._tables import Table, encode_outcomes
from classifiers._timeline import Plan, in_time_order
from classifiers.logistic._estimator import BayesianLogistic
from classifiers.naive_bayes._estimators import DirichletNB, MixedNB

from ._learner import Learner, one_blas_thread


def walk_forward(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    min_train: int = 504,
    refit_every: int = 1,
    *,
    window: int | None = None,
    horizon: int | None = None,
    random_state: int | None = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Class probabilities for each row from ``min_train`` on, fitted on earlier rows only.

    Use it in place of cross-validation on a time series, where shuffled folds learn from the
    future.

    :class:`DirichletNB` and :class:`MixedNB` take one pass over running totals, with the same
    result as refitting from nothing, and :class:`BayesianLogistic` starts each fit from the last,
    with each row weighing 1 / ``horizon``. Any other classifier is cloned and refitted.

    Parameters
    ----------
    estimator : classifier
        If it refuses text, it gets indicator columns. If it refuses missing values, it learns
        from complete rows, and an incomplete row's forecast is missing. If it has no
        ``predict_proba``, its probabilities are 0 or 1.
    X, y
        Features and outcomes in time order. A row with no outcome is forecast but not learnt from.
    min_train : int
        The position of the first row to forecast.
    refit_every : int
        The number of rows that each fit serves.
    window : int, optional
        Learn from this many latest rows (rolling), and not from all (expanding).
    horizon : int, optional
        The number of rows until an outcome is known; the rows still open are purged from
        training. Our targets bring their own. A dated one of yours whose outcomes repeat each
        other is refused without it.
    random_state : int, optional
        Given to each part of the estimator that has none, so that runs repeat.

    Returns
    -------
    DataFrame
        A column a class. A class that has not occurred yet has probability 0.

    See Also
    --------
    score_forecasts : Scores the result.
    compare_models : Walks several models forward and scores them.
    regimes.forecast : Does all of this for a question about a market.

    Notes
    -----
    Dates must ascend, since features made on newest-first rows may hold the future. A dated target
    whose outcomes repeat and whose horizon is unknown is refused; without dates there is only a
    warning. Refitting on the whole past at a fixed spacing takes time as the square of the history,
    so set ``window`` for a slow model.

    Examples
    --------
    >>> X, y = [["a"], ["b"], ["a"], ["b"]], [0, 1, 0, 1]
    >>> walk_forward(DirichletNB(), X, y, min_train=2).round(2)
          0     1
    2  0.67  0.33
    3  0.43  0.57
    """
    table, target = in_time_order(X, y)
    horizon = horizon_of(y, horizon, target.index, walked=True)
    min_train = whole_number("min_train", min_train)
    if min_train >= len(table):
        raise ValueError(
            f"There are {len(table):,} rows, so min_train={min_train} leaves none to forecast. "
            "Give a longer history or a smaller min_train."
        )
    outcomes, classes = encode_outcomes(target, declared=True)
    if not len(classes):
        raise ValueError("Every outcome in y is missing, so there is nothing to learn from.")
    plan = Plan.of(outcomes, min_train, refit_every, window, horizon)
    forecasts = walk(estimator, table, outcomes, classes, plan, random_state, progress)
    result = pd.DataFrame(forecasts, index=target.index[min_train:], columns=classes)
    result.attrs["horizon"] = horizon
    return result


def walk(
    estimator: BaseEstimator,
    table: Table,
    outcomes: np.ndarray,
    classes: np.ndarray,
    plan: Plan,
    random_state: int | None,
    progress: bool,
) -> np.ndarray:
    """The forecasts of a plan, a column a class."""
    if _walks_itself(estimator):
        return estimator._walk(table, outcomes, len(classes), plan)
    learner = Learner(estimator, table, outcomes, classes, random_state, plan.horizon)
    forecasts, refits = np.empty((len(plan.rows), len(classes))), plan.refits()
    with one_blas_thread():
        for past, served in track(refits, len(refits), "Refitting", progress):
            forecasts[served] = learner.forecast(plan.training[past], plan.rows[served])
    return forecasts


def walks_in_one_pass(estimator: BaseEstimator) -> bool:
    """Whether refitting costs nothing."""
    return _walks_itself(estimator) and not isinstance(estimator, BayesianLogistic)


def _walks_itself(estimator: BaseEstimator) -> bool:
    """A subclass is refitted from nothing, as it may fit in its own way."""
    ours = (DirichletNB, MixedNB, BayesianLogistic)
    return type(estimator) in ours and estimator._walks_itself()
