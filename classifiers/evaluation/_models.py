"""The models that a comparison knows by name. Each gives a column a class for the rows of a plan.

scikit-learn is imported only by those that need it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import classifiers
from classifiers._design import Design, looks_continuous
from classifiers._tables import MISSING, encode, take_columns
from classifiers._timeline import Plan
from classifiers.logistic._laplace import Cases, Prior
from classifiers.logistic._walk import walk as walk_logistic
from classifiers.naive_bayes._dirichlet import normalise
from classifiers.naive_bayes._running import RunningCounts

from ._memories import Memories
from ._naming import Model
from ._training_rows import TrainingRows


@dataclass(frozen=True)
class Forecaster:
    """Walks each model of a comparison over the same rows, with the same settings."""

    history: TrainingRows
    min_train: int
    refit_every: int | None
    window: int | None
    random_state: int | None
    progress: bool

    @cached_property
    def continuous(self) -> np.ndarray:
        """Judged on the first training rows, so that the future cannot change a column's type."""
        return looks_continuous(self.history.features.iloc[: self.min_train])

    @property
    def all_continuous(self) -> bool:
        """Whether there are features, and none that a model of categories could read."""
        return bool(self.continuous.any() and self.continuous.all())

    def base_rate(self) -> np.ndarray:
        """The share of each class in the whole past: a window would make it easier to beat."""
        return self._counts(None).base_rates()

    def markov_chain(self) -> np.ndarray:
        """The posterior mean of P(class | today's state, regime), under a flat prior.

        The state is today's direction for a direction, and otherwise the latest known outcome.
        """
        features, horizon = self.history.features, self.history.horizon
        if self.history.is_yes_or_no and "lag_1" in features.columns[~self.continuous]:
            today = pd.factorize(features["lag_1"])[0]
        else:
            today = np.append(np.full(horizon, MISSING), self.history.outcomes)[: len(features)]
        regime = 0 if self.history.regime is None else pd.factorize(self.history.regime)[0] + 1
        states, found = pd.factorize(regime * (today.max() + 2) + today + 1)
        hits = self._counts(self.window).tally(states, np.zeros(len(found), dtype=bool), 0).hits
        return (hits + 1) / (np.einsum("ic->i", hits) + hits.shape[1])[:, None]

    def naive_bayes(self) -> np.ndarray:
        """``DirichletNB(class_alpha=1)`` on the categorical columns."""
        counts = self._counts(self.window)
        coded = encode(self._categorical_features())
        return normalise(counts.log_joint(counts.tallies(coded), 1.0, 1.0))

    def averaged_naive_bayes(self) -> np.ndarray:
        """The model of :func:`forecast_direction`, on the categorical columns."""
        memories = Memories.of(self.history, self._categorical_features(), 1.0, 1.0, self.window)
        return memories.forecasts[self.min_train - 1 :]

    def mixed_naive_bayes(self) -> np.ndarray:
        """``MixedNB(class_alpha=1)`` on every column."""
        return self.estimator(classifiers.MixedNB(categorical=~self.continuous, class_alpha=1.0))

    def corrected_naive_bayes(self) -> np.ndarray:
        """``SelectionCorrectedNB()``."""
        return self.estimator(classifiers.SelectionCorrectedNB(), by_code=True)

    def bayesian_mixture(self) -> np.ndarray:
        """``BayesianMixture()``. The one progress bar counts its refits."""
        mixture = classifiers.BayesianMixture(random_state=self.random_state, progress=False)
        return self.estimator(mixture, by_code=True)

    def logistic_regression(self) -> np.ndarray:
        """``BayesianLogistic()``, without importing scikit-learn."""
        history = self.history
        cases = Cases.of(Design.of(history.features, self.continuous), len(history.classes))
        return walk_logistic(cases, history.outcomes, self._refits, Prior()).logits.probabilities()

    def estimator(self, estimator: Model, by_code: bool = False) -> np.ndarray:
        """Any scikit-learn classifier. Codes for the classes save reading text at every refit."""
        from ._walk_forward import walk, walks_in_one_pass

        plan = self._plan(1, self.window) if walks_in_one_pass(estimator) else self._refits
        classes = np.arange(len(self.history.classes)) if by_code else self.history.classes
        data = (self.history.features, self.history.outcomes, classes)
        return walk(estimator, *data, plan, self.random_state, self.progress)

    @cached_property
    def _refits(self) -> Plan:
        if self.refit_every is not None:
            return self._plan(self.refit_every, self.window)
        history = self.history
        return Plan.thinning(history.outcomes, self.min_train, self.window, history.horizon)

    def _categorical_features(self) -> pd.DataFrame:
        if self.all_continuous:
            raise ValueError(
                "Naive Bayes reads only categorical columns, and every column of X is continuous. "
                'Use "mixed naive Bayes" or "logistic regression".'
            )
        return take_columns(self.history.features, ~self.continuous)

    def _plan(self, refit_every: int, window: int | None) -> Plan:
        outcomes, horizon = self.history.outcomes, self.history.horizon
        return Plan.of(outcomes, self.min_train, refit_every, window, horizon)

    def _counts(self, window: int | None) -> RunningCounts:
        return RunningCounts(
            self.history.outcomes, len(self.history.classes), self._plan(1, window)
        )


BUILT_IN: dict[str, Callable[[Forecaster], np.ndarray]] = {
    "base rate": Forecaster.base_rate,
    "Markov chain": Forecaster.markov_chain,
    "naive Bayes": Forecaster.naive_bayes,
    "averaged naive Bayes": Forecaster.averaged_naive_bayes,
    "mixed naive Bayes": Forecaster.mixed_naive_bayes,
    "corrected naive Bayes": Forecaster.corrected_naive_bayes,
    "logistic regression": Forecaster.logistic_regression,
    "Bayesian mixture": Forecaster.bayesian_mixture,
}


def default_models(forecaster: Forecaster) -> list[str]:
    """All that suit the data, but the average, and the mixture, which samples at each refit."""
    left_out = {"averaged naive Bayes", "Bayesian mixture"}
    if not forecaster.continuous.any():
        left_out.add("mixed naive Bayes")
    if forecaster.all_continuous:
        left_out.add("naive Bayes")
    if len(forecaster.history.classes) > 2:
        left_out.add("corrected naive Bayes")
    return [name for name in BUILT_IN if name not in left_out]
