"""Error against the amount of training data, after Ng and Jordan."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from _regimes_base.checks import whole_number
from _regimes_base.inference import Mean, lags_for, newey_west, tails
from _regimes_base.progress import track
from _regimes_base.results import Result
from _regimes_base.series import is_dates
from _regimes_base.wording import capitalised
from classifiers._design import looks_continuous
from classifiers._horizon import horizon_of, marked_horizon
from classifiers._tables import MISSING, Table, encode_outcomes
from classifiers._timeline import in_time_order
from classifiers.naive_bayes._estimators import MixedNB

from . import _charts
from ._learner import Learner, one_blas_thread
from ._naming import Model, Models, named_models

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SMALLEST, _N_SIZES = 10, 8


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurves(Result):
    """Each model's test error at each size of training set, from :func:`learning_curves`.

    Find the size of your own data, and take the model that ``leaders`` names there. A curve that
    still falls at its end would gain from more rows; one that has levelled off needs other features
    or another model. Two intervals can overlap while one model leads, since both are tested on the
    same rows.

    Attributes
    ----------
    table : DataFrame
        A row a (model, size): error, low and high.
    leaders : Series
        At each size, the model with the least error; missing where its lead is within noise.
    """

    table: pd.DataFrame
    leaders: pd.Series

    @property
    def title(self) -> str:
        if len(self.table) == len(self.leaders):
            (_, size), error = self.table.index[-1], self.table["error"].iloc[-1]
            return f"The test error is {error:.1%} with {size:,} training rows"
        ahead = self.leaders.dropna()
        if ahead.empty:
            return "No model is clearly ahead at any size"
        last = ahead.iloc[-1]
        name, behind = capitalised(str(last)), ahead.index[ahead != last]
        if len(behind):
            return f"{name} overtakes by {ahead.index[ahead.index > behind[-1]][0]:,} rows"
        return f"{name} leads at {len(ahead)} of {len(self.leaders)} sizes"

    def summary(self) -> pd.DataFrame:
        return self.table

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The curves with their intervals."""
        return _charts.learning(self.table, self.title, ax)


def learning_curves(
    X: ArrayLike,
    y: ArrayLike,
    *,
    models: "Models | None" = None,
    sizes: Sequence[int] | None = None,
    test_share: float = 0.3,
    n_repeats: int = 30,
    level: float = 0.95,
    horizon: int | None = None,
    random_state: int | None = 0,
    progress: bool = True,
) -> LearningCurves:
    """Test error on held-out rows, for random training sets of growing size.

    Use it to ask which model suits the amount of data that you have.

    Every model gets the same sets. The test rows are drawn afresh in each repeat, except in a
    time series, where they are the last rows and the training rows all come before them. The
    intervals allow both for the draws and for the finite number of test rows.

    Parameters
    ----------
    models : sequence or mapping, optional
        scikit-learn classifiers. By default naive Bayes and regularised logistic regression.
    sizes : sequence of int, optional
        By default eight, from 10 rows to all that are not held out.
    test_share, n_repeats : float, int
        The share of the rows that is held out, and how many training sets are drawn of each size.
    horizon, random_state, progress
        As in :func:`walk_forward`.

    See Also
    --------
    compare_models : Compares models by walking them forward.

    References
    ----------
    Ng and Jordan (2001), "On discriminative vs. generative classifiers".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> curves = learning_curves(*load_iris(return_X_y=True), sizes=[10, 100], n_repeats=5)
    >>> bool(curves.table.loc[("naive Bayes", 100), "error"] < 0.1)
    True
    """
    tails(level)
    table, target = in_time_order(X, y)
    horizon = horizon_of(y, horizon, target.index)
    outcomes, classes = encode_outcomes(target)
    rows, n_repeats = np.flatnonzero(outcomes != MISSING), whole_number("n_repeats", n_repeats, 2)
    if not 0 < test_share < 1:
        raise ValueError(f"test_share must be between 0 and 1; got {test_share}.")
    in_order = horizon > 1 or is_dates(target.index) or marked_horizon(target) is not None
    n_test = math.ceil(test_share * len(rows))
    sizes = _sizes(sizes, len(rows) - n_test - (horizon - 1))
    named = named_models(_rivals(table) if models is None else models)
    learners = [Learner(model, table, outcomes, classes, random_state) for model in named.values()]

    by_repeat = np.empty((len(learners), len(sizes), n_repeats))
    by_row, tested = np.zeros((len(learners), len(sizes), len(table))), np.zeros(len(table))
    splits = _splits(rows, n_test, horizon if in_order else None, n_repeats, random_state)
    with one_blas_thread():
        for repeat, (pool, test) in enumerate(track(splits, n_repeats, "Learning", progress)):
            tested[test] += 1
            for m, s in np.ndindex(by_row.shape[:2]):
                forecasts = learners[m].forecast(np.sort(pool[: sizes[s]]), test)
                wrong = (forecasts.argmax(axis=1) != outcomes[test]) | np.isnan(forecasts[:, 0])
                by_repeat[m, s, repeat] = wrong.mean()
                by_row[m, s, test] += wrong
    by_row = by_row[..., tested > 0] / tested[tested > 0]
    lags = lags_for(horizon) if in_order else 0
    return _curves(by_repeat, by_row, list(named), sizes, lags, level)


def _rivals(table: Table) -> dict[str, Model]:
    fill, scale = SimpleImputer(keep_empty_features=True), StandardScaler()
    return {
        "naive Bayes": MixedNB(categorical=~looks_continuous(table), class_alpha=1.0),
        "logistic regression": make_pipeline(fill, scale, LogisticRegression(max_iter=1000)),
    }


def _sizes(given: Sequence[int] | None, most: int) -> list[int]:
    if given is None:
        given = np.geomspace(_SMALLEST, max(most, _SMALLEST), _N_SIZES).round().astype(int).tolist()
    sizes = sorted({whole_number("Each of sizes", size) for size in given})
    if not sizes or sizes[-1] > most:
        raise ValueError(f"sizes are {sizes}, but {max(most, 0):,} rows are left to train on.")
    return sizes


def _splits(
    rows: np.ndarray, n_test: int, horizon: int | None, n_repeats: int, random_state: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Shuffled training rows, and test rows. With a horizon, these are the last, after a gap."""
    rng = np.random.default_rng(random_state)
    for _ in range(n_repeats):
        if horizon is None:
            shuffled = rng.permutation(rows)
            yield shuffled[n_test:], shuffled[:n_test]
        else:
            yield rng.permutation(rows[: len(rows) - n_test - (horizon - 1)]), rows[-n_test:]


def _curves(
    by_repeat: np.ndarray,
    by_row: np.ndarray,
    names: list[str],
    sizes: list[int],
    lags: int,
    level: float,
) -> LearningCurves:
    """From error rates shaped (model, size, repeat) and (model, size, test row)."""

    def mean(repeats: np.ndarray, rows: np.ndarray) -> Mean:
        draws = newey_west(repeats, 0)
        return Mean(draws.value, math.hypot(draws.error, newey_west(rows, lags).error))

    figures = {}
    for m, s in np.ndindex(by_repeat.shape[:2]):
        error = mean(by_repeat[m, s], by_row[m, s])
        figures[names[m], sizes[s]] = np.clip(error.estimate(level), 0, 1)
    table = pd.DataFrame(figures, index=["error", "low", "high"]).T.rename_axis(["model", "size"])

    leaders = []
    for repeats, rows in zip(by_repeat.swapaxes(0, 1), by_row.swapaxes(0, 1), strict=True):
        best, *others = repeats.mean(axis=1).argsort()
        leads = [mean(repeats[m] - repeats[best], rows[m] - rows[best]) for m in others]
        leaders.append(names[best] if all(lead.estimate(level).low > 0 for lead in leads) else None)
    return LearningCurves(table, pd.Series(leaders, index=pd.Index(sizes, name="size")))
