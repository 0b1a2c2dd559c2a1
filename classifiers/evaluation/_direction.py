"""The odds of the next move, or of any outcome that is yes or no, and their record."""

import math
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import number, positive_number, whole_number
from _regimes_base.inference import UNKNOWN, Estimate, tails
from _regimes_base.results import Result
from classifiers._design import looks_continuous
from classifiers._tables import MISSING

from . import _charts
from ._metrics import Scorer, with_intervals
from ._naming import Model, row_count
from ._scores import RECENT_YEARS, ForecastScores, recent_rows, scored_rows
from ._training_rows import TrainingRows
from ._yes_or_no import YesOrNoModels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class DirectionForecast(Result):
    """The latest forecast of a market's direction, from :func:`forecast_direction`.

    ``p_up`` is worth acting on only if the earlier forecasts had skill, and the title says whether
    they had. Markets drift, so a P(up) above one half is usual and no signal. In the summary,
    ``accuracy`` must clear ``always_up``, and ``brier_skill`` zero; ``recent_skill`` is the same
    for the latest five years, as a long record can rest on a pattern that has died.

    Attributes
    ----------
    p_up, p_up_low, p_up_high : float
        The last bar's forecast and its credible interval. NaN with fewer than 30 outcomes.
    probabilities, base_rate : Series
        Each bar's P(up), and the share of up bars until then, from ``min_train`` on.
    """

    p_up: float
    p_up_low: float
    p_up_high: float
    probabilities: pd.Series
    base_rate: pd.Series
    level: float
    _history: TrainingRows = field(kw_only=True)
    _weights: dict[str, np.ndarray] = field(kw_only=True)
    _effects: np.ndarray = field(kw_only=True)

    @property
    def effects(self) -> pd.Series:
        """What each feature adds to the log-odds of the last forecast."""
        return pd.Series(self._effects, self._history.features.columns, name="effect")

    @cached_property
    def outcomes(self) -> pd.Series:
        """What followed each of those bars; missing where it is not known yet."""
        return self._history.named_outcomes(len(self._history.outcomes) - len(self.probabilities))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each model's share of each bar's forecast."""
        return pd.DataFrame(self._weights, index=self.probabilities.index)

    @cached_property
    def record(self) -> ForecastScores:
        """The forecasts scored, with their calibration, confusion matrix and charts."""
        forecasts, base_rates, outcomes = self._arrays
        table = pd.DataFrame(forecasts, self.probabilities.index, self._history.classes)
        horizon = self._history.horizon
        return scored_rows(table, base_rates, outcomes, outcomes != MISSING, self.level, horizon)

    def estimate(self, name: str, *, recent: bool = False) -> Estimate:
        """One score of :attr:`record` or of :attr:`recent`, without the work of their tables."""
        return self._scorers[recent].estimate(name)

    @property
    def days(self) -> int:
        """The number of forecasts in the record."""
        return len(self._scored)

    @property
    def scores(self) -> pd.Series:
        """The track record's scores; NaN where there are too few forecasts."""
        return self.record.scores

    @cached_property
    def recent(self) -> ForecastScores:
        """The record of the latest five years."""
        return self.record.latest()

    @property
    def title(self) -> str:
        if math.isnan(self.p_up):
            return "Too little history for a forecast"
        history = self._history
        ahead, scored = (row_count(n, history.features.index) for n in (history.horizon, self.days))
        odds = f"P({history.classes[1]}) is {self.p_up:.1%}, {ahead} ahead"
        if math.isnan(self.estimate("brier").low):
            return f"{odds}, with too short a record to judge it"
        ever, lately = (scorer.p_value < tails(self.level)[0] for scorer in self._scorers)
        if not ever:
            return f"{odds}, from a model that does not beat the base rate over {scored}"
        but = "" if lately else f", but not in the latest {RECENT_YEARS} years"
        return f"{odds}, from a model that beats the base rate over {scored}{but}"

    def summary(self) -> pd.DataFrame:
        table = with_intervals(self.scores)
        table.loc["p_up"] = [self.p_up, self.p_up_low, self.p_up_high]
        table.loc["recent_skill"] = list(self.estimate("brier_skill", recent=True))
        rival = "always_up" if "always_up" in table.index else "base_accuracy"
        return table.loc[["p_up", "accuracy", rival, "brier_skill", "recent_skill"]]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The share of up moves that followed each level of forecast."""
        return self.record.plot_calibration(ax)

    def plot_weights(self, ax: "Axes | None" = None) -> "Axes":
        """Each model's weight over time."""
        return _charts.weights(self.weights, ax)

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The forecasts and base rates with a column a class, and the outcomes."""
        p_up, base_rate = self.probabilities.to_numpy(), self.base_rate.to_numpy()
        outcomes = self._history.outcomes[len(self._history.outcomes) - len(p_up) :]
        return np.array([1 - p_up, p_up]).T, np.array([1 - base_rate, base_rate]).T, outcomes

    @cached_property
    def _scored(self) -> np.ndarray:
        _, base_rates, outcomes = self._arrays
        return np.flatnonzero((outcomes != MISSING) & ~np.isnan(base_rates[:, 0]))

    @cached_property
    def _scorers(self) -> list[Scorer]:
        """Of the whole record, and of its latest years."""
        (forecasts, base_rates, outcomes), history = self._arrays, self._history
        settings = (history.classes.tolist(), self.level, history.horizon)
        return [
            Scorer(forecasts.take(rows, 0), base_rates.take(rows, 0), outcomes[rows], *settings)
            for rows in (self._scored, self._scored[-recent_rows(self.probabilities.index) :])
        ]


def forecast_direction(
    X: ArrayLike,
    y: ArrayLike,
    *,
    model: Model = "naive_bayes",
    continuous: Collection[Hashable] | None = None,
    alpha: float = 1.0,
    class_alpha: float = 1.0,
    min_train: int = 504,
    level: float = 0.95,
    horizon: int | None = None,
    random_state: int | None = 0,
) -> DirectionForecast:
    """The odds of the next move, by default from an average of naive Bayes and the base rate.

    Use it for a ready-made P(up), and read its skill first: on most markets it has none.

    Markets change, and nobody knows how fast. So the naive Bayes models read the latest direction,
    one other feature, those two, or every feature, with a half-life of 252 rows, of 1,008 or
    none. They are weighted as in :func:`average_forecasts`. Rows before the first complete one are
    dropped.

    Parameters
    ----------
    X, y
        As :func:`direction_features` and :func:`next_direction` give them, or any other features
        and an outcome that is 0 or 1.
    model : "naive_bayes", "logistic", "mixture", "average" or a classifier
        The second is :class:`BayesianLogistic`, the third :class:`BayesianMixture`, and the fourth
        weighs those three. The mixture and scikit-learn's classifiers are refitted every 63 rows
        at first, and then whenever the rows have grown by about 15%.
    continuous : names of columns, optional
        Those that are measurements, by default judged by the first ``min_train`` rows. Naive Bayes
        reads each such value as the fifth of the values so far in which it falls.
    alpha, class_alpha : float
        The prior count of each category in each class, and of each class.
    min_train : int
        The rows to learn from before forecasts are scored. A shorter history has no track
        record, but still a forecast for its last row, with a wide interval.
    horizon : int, optional
        The rows that an outcome takes to be known, if ``y`` is not from :func:`next_direction`.

    See Also
    --------
    regimes.forecast : The same from prices, for any event.
    average_forecasts : How the models are weighted.

    References
    ----------
    Raftery, Karny and Ettler (2010), "Online prediction under model uncertainty via dynamic model
    averaging".

    Examples
    --------
    >>> from classifiers import direction_features, next_direction
    >>> returns = pd.Series([0.01, -0.01] * 300)
    >>> forecast = forecast_direction(direction_features(returns, 1), next_direction(returns))
    >>> round(forecast.p_up, 2), float(forecast.scores["accuracy"])
    (1.0, 1.0)
    """
    tails(level)
    history = TrainingRows.of(X, y, horizon)
    if not history.is_yes_or_no:
        raise ValueError(
            f'y must be "down" or "up" (or 0 or 1), but it holds {history.classes[:6].tolist()}. '
            "For other classes use compare_models, or walk_forward and score_forecasts."
        )
    priors = positive_number("alpha", alpha), number("class_alpha", class_alpha)
    min_train = whole_number("min_train", min_train)
    features = history.features
    if continuous is None:
        measured = looks_continuous(features.iloc[:min_train])
    else:
        measured = features.columns.isin(continuous)
    first = max(min(min_train, len(features) - 1), 1)
    models = YesOrNoModels(history, measured, first, level, priors, random_state)
    walked, latest = models.walk(model), UNKNOWN
    if models.can_learn and 0 < walked.base_rates[-1] < 1 and not np.isnan(walked.chances[-1]):
        p_up = float(walked.chances[-1])
        latest = Estimate(p_up, min(float(walked.low), p_up), max(float(walked.high), p_up))

    index, recorded = features.index[min_train:], slice(max(min_train - first, 0), None)
    return DirectionForecast(
        *latest,
        probabilities=pd.Series(walked.chances[recorded], index=index, name="p_up"),
        base_rate=pd.Series(walked.base_rates[recorded], index=index, name="base_rate"),
        level=level,
        _history=history,
        _weights={name: own[recorded] for name, own in walked.weights.items()},
        _effects=walked.effects,
    )
