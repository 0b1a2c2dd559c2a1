"""Forecasts corrected by how the same model's earlier ones turned out."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classifiers._tables import MISSING
from classifiers._timeline import Plan
from classifiers.logistic._laplace import Cases, Prior
from classifiers.logistic._walk import walk

from ._given import matched

_LARGE_LOG_ODDS = 5.0
_LEAST = 1e-300


def recalibrate(
    probabilities: ArrayLike,
    y: ArrayLike,
    *,
    min_train: int = 252,
    window: int | None = None,
    horizon: int | None = None,
    classes: ArrayLike | None = None,
) -> pd.DataFrame:
    """Any classifier's walk-forward forecasts, made as sure as their own past warrants.

    Use it for a model that ranks well and is too sure of itself, as naive Bayes is on features
    that overlap. It is Platt's scaling walked forward: a :class:`BayesianLogistic` from the
    forecast's log-odds to the outcome, fitted only on forecasts whose outcomes were known.

    Parameters
    ----------
    probabilities, y, horizon, classes
        As in :func:`score_forecasts`, in time order.
    min_train : int
        This many first forecasts are only learnt from.
    window : int, optional
        Learn from this many latest forecasts, and not from all.

    Returns
    -------
    DataFrame
        A column a class, as from :func:`walk_forward`.

    See Also
    --------
    score_forecasts : Shows whether forecasts are too sure of themselves.

    References
    ----------
    Platt (1999), "Probabilistic outputs for support vector machines".

    Examples
    --------
    A model that says 99% and is right three times in four:

    >>> sure, y = [0.99, 0.01] * 400, [1, 0, 1, 0, 1, 0, 0, 1] * 100
    >>> recalibrate(sure, y)[1].tail(2).round(2).tolist()
    [0.75, 0.25]
    """
    given = matched(probabilities, y, classes, horizon)
    forecasts = given.forecasts
    is_missing = forecasts.isna().any(axis=1).to_numpy()
    outcomes = np.where(is_missing, MISSING, given.outcomes)
    plan = Plan.thinning(outcomes, min_train, window, given.horizon)
    if not len(plan.rows):
        raise ValueError(
            f"There are {len(forecasts):,} forecasts, so min_train={min_train} leaves none to "
            "recalibrate. Give a longer history or a smaller min_train."
        )
    features = _log_odds(forecasts.to_numpy().T)
    cases = Cases(features, np.ones(len(features), dtype=bool), forecasts.shape[1])
    corrected = walk(cases, outcomes, plan, Prior()).logits.probabilities()
    corrected[is_missing[plan.rows]] = np.nan
    result = pd.DataFrame(corrected, forecasts.index[plan.rows], forecasts.columns)
    result.attrs["horizon"] = given.horizon
    return result


def _log_odds(forecasts: np.ndarray) -> np.ndarray:
    """Each class's against the rest, in order but with the extremes drawn in, lest they rule."""
    own = np.maximum(forecasts, _LEAST)
    rest = np.array([np.delete(own, c, axis=0).sum(axis=0) for c in range(len(own))])
    log_odds = (np.log(own) - np.log(rest))[1 if len(own) == 2 else 0 :]
    return np.ascontiguousarray(np.arcsinh(log_odds / _LARGE_LOG_ODDS))
