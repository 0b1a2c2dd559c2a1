"""Several models' forecasts of one target, scored on the same rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import unknown, whole_number
from _regimes_base.inference import holm, tails
from _regimes_base.results import Result
from _regimes_base.wording import capitalised
from classifiers._tables import MISSING

from . import _charts
from ._models import BUILT_IN, Forecaster, default_models
from ._naming import Model, Models, named_models, row_count
from ._scores import ForecastScores, scored_rows
from ._training_rows import TrainingRows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BASE_RATE = "base rate"


@dataclass(frozen=True, repr=False, eq=False)
class ModelComparison(Result):
    """Walk-forward forecasts of several models, from :func:`compare_models`.

    Read ``winners`` first: the models that beat the base rate, allowing for how many were tried.
    On markets it is usually empty. In the summary, ``brier_skill`` is the share of the base rate's
    squared error that a model removes, so 0 is no skill. ``accuracy`` means nothing until it is
    set against the column beside it, which needs no model. A model that leads the table but is no
    winner may lead by luck. ``comparison[name]`` is one model's :class:`ForecastScores`.

    Attributes
    ----------
    probabilities : DataFrame
        Up to the last row. For down and up, False and True or 0 and 1, a column a model with the
        probability of the second. For any other classes, a column for each (model, class).
    base_rate : Series or DataFrame
        The same for the base rate.
    outcomes, regime : Series
        On the same rows. ``regime`` is None if there is none.
    """

    probabilities: pd.DataFrame
    base_rate: pd.Series | pd.DataFrame
    outcomes: pd.Series
    regime: pd.Series | None
    level: float
    horizon: int

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row a model. ``p_adjusted`` allows for the number of models tested."""
        return _adjusted({name: self[name].scores for name in self._names}, ["model"])

    @cached_property
    def by_regime(self) -> pd.DataFrame:
        """:attr:`scores` with a row a (regime, model), adjusted over all its rows."""
        if self.regime is None:
            index = pd.MultiIndex.from_tuples([], names=["regime", "model"])
            return pd.DataFrame(index=index, columns=self.scores.columns, dtype=np.float64)
        regime = pd.Categorical(self.regime)
        rows = {
            (label, name): self._scored(name, regime.codes == code).scores
            for code, label in enumerate(regime.categories)
            for name in self._names
        }
        return _adjusted(rows, ["regime", "model"])

    @property
    def winners(self) -> list[str]:
        """The models that beat the base rate, allowing for how many were tried; best first."""
        ahead = self.scores[self.scores["p_adjusted"] < tails(self.level)[0]]
        return ahead.sort_values("brier_skill", ascending=False).index.tolist()

    @property
    def title(self) -> str:
        scored, winners = int(self.scores["days"].iloc[0]), self.winners
        if self.scores["brier_low"].isna().all():
            return f"Rows after min_train: {scored:,}, too few to compare models"
        if not winners and (self.scores["brier_skill_low"] > 0).any():
            return f"No model beats the base rate, given that {len(self._rivals)} were tried"
        span = row_count(scored, self.outcomes.index)
        if len(winners) > 1:
            return f"{len(winners)} models beat the base rate over {span}"
        who = capitalised(str(winners[0])) if winners else "No model"
        return f"{who} beats the base rate over {span}"

    def summary(self) -> pd.DataFrame:
        skill = ["brier_skill", "brier_skill_low", "brier_skill_high"]
        rival = "always_up" if "always_up" in self.scores else "base_accuracy"
        return self.scores[["accuracy", rival, "auc", *skill, "p_adjusted"]]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each model's Brier skill, with its interval."""
        return _charts.skill(self.scores.loc[self._rivals], self.title, self.level, ax)

    def plot_calibration(self, ax: "Axes | None" = None, *, of: Hashable = None) -> "Axes":
        """How often class ``of`` followed each level of each model's forecast."""
        models = {name: self[name].calibration for name in self._rivals}
        return _charts.calibration(models, list(self.outcomes.cat.categories), of, ax)

    def plot_roc(self, ax: "Axes | None" = None, *, of: Hashable = None) -> "Axes":
        """Each model's ROC curve for class ``of`` against the rest; by default the last class."""
        of = self.outcomes.cat.categories[-1] if of is None else of
        events = {name: self[name].against_the_rest(of) for name in self._rivals}
        best = max(events.values(), key=lambda event: np.nan_to_num(event["auc"]))
        curves = {name: event.roc() for name, event in events.items()}
        lead = "Best " if of == "up" else f"P({of}): best "
        return _charts.roc(curves, best.scores, lead, ax)

    def __getitem__(self, name: str) -> ForecastScores:
        if name not in self._names:
            raise KeyError(unknown("model", name, self._names))
        return self._models[name]

    @cached_property
    def _models(self) -> dict[str, ForecastScores]:
        return {name: self._scored(name, True) for name in self._names}

    @property
    def _names(self) -> list[str]:
        return list(self.probabilities.columns.unique(0))

    @property
    def _rivals(self) -> list[str]:
        return [name for name in self._names if name != _BASE_RATE] or [_BASE_RATE]

    def _scored(self, name: str, where: np.ndarray | bool) -> ForecastScores:
        outcomes = self.outcomes.array.codes
        rows = where & (outcomes != MISSING) & ~np.isnan(self.probabilities.to_numpy()).any(axis=1)
        index, classes = self.probabilities.index, self.outcomes.cat.categories
        forecasts = pd.DataFrame(_by_class(self.probabilities[name]), index, classes)
        base_rates = _by_class(self.base_rate)
        return scored_rows(forecasts, base_rates, outcomes, rows, self.level, self.horizon)


def compare_models(
    X: ArrayLike,
    y: ArrayLike,
    *,
    regime: pd.Series | None = None,
    models: "Models | None" = None,
    min_train: int = 504,
    refit_every: int | None = None,
    window: int | None = None,
    horizon: int | None = None,
    level: float = 0.95,
    random_state: int | None = 0,
    progress: bool = True,
) -> ModelComparison:
    """Walk several models forward, and score them on the same rows, overall and in each regime.

    Use it to ask whether any model beats the base rate, allowing for how many were tried.

    Parameters
    ----------
    X, y
        Features, and a target with any classes, such as :func:`next_direction`,
        :func:`next_regime` or :func:`next_drawdown`. Rows before the first complete one go.
    regime : Series, optional
        Each row's regime, for the Markov chain and ``by_regime``. By default X's "regime" column.
    models : sequence or mapping, optional
        scikit-learn classifiers, or among "base rate", "Markov chain", "naive Bayes", "mixed
        naive Bayes", "corrected naive Bayes", "logistic regression", "averaged naive Bayes" and
        "Bayesian mixture". A mapping gives them names of your own. By default, all the named ones
        that suit the data but the last two.
    refit_every : int, optional
        For the models that must be refitted; those that only count learn from every row. By
        default 21 rows, or without a ``window`` as many times 21 as fit in a fiftieth of the past.
    min_train, window, horizon, random_state, progress
        As in :func:`walk_forward`.

    See Also
    --------
    average_forecasts : Weighs the models, in place of picking one.
    learning_curves : Which model suits how much data.

    References
    ----------
    Diebold and Mariano (1995), "Comparing predictive accuracy".
    Holm (1979), "A simple sequentially rejective multiple test procedure".

    Examples
    --------
    >>> from classifiers import direction_features, next_direction
    >>> returns = pd.Series(np.random.default_rng(0).normal(size=1500))
    >>> X, y = direction_features(returns), next_direction(returns)
    >>> compare_models(X, y, models=["Markov chain", "naive Bayes"]).title
    'No model beats the base rate over 991 rows'
    """
    tails(level)
    history = TrainingRows.of(X, y, horizon, regime)
    min_train = whole_number("min_train", min_train)
    refit_every = None if refit_every is None else whole_number("refit_every", refit_every)
    forecaster = Forecaster(history, min_train, refit_every, window, random_state, progress)
    named = named_models(default_models(forecaster) if models is None else models)
    by_lower_case = {name.lower(): model for name, model in BUILT_IN.items()}
    for model in named.values():
        if isinstance(model, str) and model.lower() not in by_lower_case:
            raise ValueError(unknown("model", model, BUILT_IN))

    def forecast(model: Model) -> np.ndarray:
        if len(history.outcomes) <= min_train:
            return np.empty((0, len(history.classes)))
        if isinstance(model, str):
            return by_lower_case[model.lower()](forecaster)
        return forecaster.estimator(model)

    index = history.features.index[min_train:]

    def table(forecasts: np.ndarray) -> pd.Series | pd.DataFrame:
        if history.is_yes_or_no:
            return pd.Series(forecasts[:, 1], index=index, name="base_rate")
        return pd.DataFrame(forecasts, index=index, columns=history.classes)

    return ModelComparison(
        pd.concat({name: table(forecast(model)) for name, model in named.items()}, axis=1),
        table(forecaster.base_rate()),
        history.named_outcomes(min_train),
        None if history.regime is None else history.regime.iloc[min_train:],
        level,
        history.horizon,
    )


def _by_class(forecasts: pd.Series | pd.DataFrame) -> np.ndarray:
    values = forecasts.to_numpy()
    return np.column_stack([1 - values, values]) if isinstance(forecasts, pd.Series) else values


def _adjusted(rows: Mapping, names: list[str]) -> pd.DataFrame:
    """The rows as a table, with Holm's adjustment over those that have a p-value."""
    table = pd.DataFrame(rows).T.rename_axis(index=names).astype({"days": np.int64})
    return table.assign(p_adjusted=holm(table["p_value"]))
