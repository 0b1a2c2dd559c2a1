"""Several models' forecasts as one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import positive_number
from _regimes_base.frames import dated
from _regimes_base.inference import tails
from _regimes_base.results import Result

from . import _charts
from ._given import matched
from ._scores import ForecastScores, score_forecasts
from ._weights import HALF_LIFE, averaged

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class ForecastAverage(Result):
    """A weighted average of several models' forecasts, from :func:`average_forecasts`.

    The title says whether the average has beaten the base rate, and ``record`` has its scores. The
    summary gives each model's weight now and over the whole record. A weight says that a model did
    better than the others lately, not that it has skill: give the base rate as one of the models,
    and it takes the weight when none has.

    Attributes
    ----------
    probabilities : DataFrame
        A column a class.
    weights : DataFrame
        A column a model: its share of each row's forecast.
    outcomes : Series
        The target as it was given.
    """

    probabilities: pd.DataFrame
    weights: pd.DataFrame
    outcomes: ArrayLike
    level: float

    @cached_property
    def record(self) -> ForecastScores:
        """The average scored, with its calibration and charts."""
        return score_forecasts(self.probabilities, self.outcomes, level=self.level)

    @property
    def scores(self) -> pd.Series:
        """The record's scores."""
        return self.record.scores

    @property
    def title(self) -> str:
        return f"An average of {self.weights.shape[1]} models: {self.record.title}"

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame({"weight": self.weights.iloc[-1], "mean_weight": self.weights.mean()})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each model's weight over time."""
        return _charts.weights(self.weights, ax)


def average_forecasts(
    probabilities: pd.DataFrame | Mapping[Any, Any],
    y: ArrayLike,
    *,
    half_life: float | None = HALF_LIFE,
    horizon: int | None = None,
    level: float = 0.95,
) -> ForecastAverage:
    """Bayesian model averaging: weigh each model by the likelihood of its past forecasts.

    Use it in place of picking the best model afterwards, which flatters the pick. The weights start
    equal, and a row's use only the outcomes known by then. A model with no forecast on a row has no
    weight there.

    Parameters
    ----------
    probabilities : DataFrame or mapping
        As ``compare_models(...).probabilities``: a column a model, for two classes, or a column for
        each (model, class). Or a mapping from name to what :func:`walk_forward` gives.
    y : Series or array
        The outcomes, as in :func:`score_forecasts`.
    half_life : float or None
        A forecast's evidence halves with each this many later rows, so that a model that has
        stopped working loses its weight. None forgets nothing.
    horizon : int, optional
        The rows that an outcome spans, if ``y`` is a target of your own.

    See Also
    --------
    compare_models : Gives the forecasts to average.
    forecast_direction : A ready-made average.

    References
    ----------
    Raftery, Karny and Ettler (2010), "Online prediction under model uncertainty via dynamic model
    averaging", Technometrics 52(1).

    Examples
    --------
    >>> models = pd.DataFrame({"bold": [0.8] * 3, "timid": [0.4] * 3})
    >>> average_forecasts(models, [1, 1, 0], half_life=None).weights["bold"].round(2).tolist()
    [0.5, 0.67, 0.8]
    """
    tails(level)
    y = dated(y, "y")
    half_life = np.inf if half_life is None else positive_number("half_life", half_life)
    models = {name: matched(own, y, None, horizon) for name, own in _by_model(probabilities, y)}
    if not models:
        raise ValueError("probabilities is empty. Give the forecasts of at least one model.")
    longest = max(models.values(), key=lambda model: len(model.forecasts))
    index, classes = longest.forecasts.index, longest.forecasts.columns
    for name, model in models.items():
        if set(model.forecasts) != set(classes) or not model.forecasts.index.isin(index).all():
            raise ValueError(f"The forecasts of {name!r} have other rows or classes.")
    horizon = max(model.horizon for model in models.values())
    stacked = np.stack([m.forecasts.reindex(index=index, columns=classes) for m in models.values()])
    average, weights = averaged(stacked, longest.outcomes, horizon, half_life)
    forecasts = pd.DataFrame(average, index, classes)
    forecasts.attrs["horizon"] = horizon
    return ForecastAverage(forecasts, pd.DataFrame(weights.T, index, list(models)), y, level)


def _by_model(probabilities: pd.DataFrame | Mapping, y: ArrayLike) -> list[tuple[Any, Any]]:
    if isinstance(probabilities, Mapping):
        return list(probabilities.items())
    table = pd.DataFrame(dated(probabilities, "probabilities"))
    if isinstance(table.columns, pd.MultiIndex):
        return [(name, table[name]) for name in table.columns.unique(0)]
    are_named = not isinstance(table.columns, pd.RangeIndex)
    if are_named and set(table.columns) == set(pd.Series(y).dropna().unique()):
        raise ValueError(
            "The columns of probabilities are the classes of one model. Give several, as in "
            '{"first": forecasts, "second": forecasts}.'
        )
    return [(name, column.rename(None)) for name, column in table.items()]
