"""The models of an outcome that is yes or no, each walked forward to the last row.

scikit-learn is imported only by those that need it.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import classifiers
from _regimes_base.checks import known_name
from _regimes_base.inference import lags_for, proportion, wilson
from classifiers._design import Coding
from classifiers._tables import MISSING
from classifiers._timeline import Plan
from classifiers.logistic._laplace import Cases, Prior
from classifiers.logistic._walk import walk as walk_logistic
from classifiers.naive_bayes._running import RunningCounts

from ._memories import Memories
from ._metrics import FEWEST_ROWS
from ._naming import Model
from ._training_rows import TrainingRows
from ._weights import HALF_LIFE, averaged

_N_BINS = 5
_SLOW_REFITS, _SLOW_GROWTH = 63, 0.15  # about twenty fits in twenty years
_SHARE_ALIKE = 0.2  # of the record, whose forecasts were nearest to the last
_LEAST = 1e-6


class ModelWalk(NamedTuple):
    """One model's chances of yes, and the share of yes so far, from the first row forecast.

    Attributes
    ----------
    low, high : float
        The interval of the last chance.
    effects : ndarray
        What each feature adds to the last log-odds.
    weights : dict
        For an average, each member's share of every forecast.
    """

    chances: np.ndarray
    base_rates: np.ndarray
    low: float
    high: float
    effects: np.ndarray
    weights: dict[str, np.ndarray]


@dataclass(frozen=True)
class YesOrNoModels:
    """Walks any model over the rows from ``first`` on."""

    rows: TrainingRows
    continuous: np.ndarray
    first: int
    level: float
    priors: tuple[float, float]
    random_state: int | None

    def walk(self, model: Model) -> ModelWalk:
        """A model by name, or a scikit-learn classifier."""
        if isinstance(model, str):
            model = known_name("model", model, MODELS)
        if not self.can_learn:  # counting needs no least number of rows
            return self.naive_bayes()
        return MODELS[model](self) if isinstance(model, str) else self.estimator(model)

    @property
    def can_learn(self) -> bool:
        """Whether the last row has enough outcomes behind it for a forecast."""
        known = self.rows.outcomes[: -self.rows.horizon]
        return int(np.count_nonzero(known != MISSING)) >= FEWEST_ROWS

    def naive_bayes(self) -> ModelWalk:
        """The average of :class:`Memories`, with continuous features in bins."""
        features = binned_from_the_past(self.rows.features, self.continuous)
        memories, recorded = (
            Memories.of(self.rows, features, *self.priors),
            slice(self.first - 1, None),
        )
        low = high = np.nan
        if self.can_learn and memories.base_rates[-1].all():
            low, high = memories.last_interval(self.level, np.random.default_rng(self.random_state))
        weights = dict(zip(memories.names, memories.weights[:, recorded], strict=True))
        chances, base_rates = memories.forecasts[recorded, 1], memories.base_rates[recorded, 1]
        return ModelWalk(chances, base_rates, low, high, memories.effects, weights)

    def logistic(self) -> ModelWalk:
        """``BayesianLogistic()``, without importing scikit-learn."""
        plan = Plan.thinning(self.rows.outcomes, self.first, None, self.rows.horizon)
        coding = Coding.of(self.rows.features, self.continuous)
        design = coding.design(self.rows.features)
        is_left_out = coding.sources == np.arange(len(self.continuous))[:, None]
        variants = np.where(is_left_out, np.nan, design.values[-1])  # which it takes for the mean
        cases = Cases.of(replace(design, values=np.vstack([design.values, variants])), 2)
        logits = walk_logistic(cases, self.rows.outcomes, self._to_variants(plan), Prior()).logits
        walked = self._walked(logits.probabilities()[:, 1], plan)
        last = slice(len(plan.rows) - 1, len(plan.rows))
        low, high = (float(ends[0, 1]) for ends in logits.at(last).bounds(self.level))
        if self._saw_one_outcome(plan)[-1]:
            _, low, high = wilson(self._base_rates[-1], self._periods[-1], self.level)
        return walked._replace(low=low, high=high)

    def mixture(self) -> ModelWalk:
        """``BayesianMixture`` of the two best features, as its two groups can tell but one story.

        Short chains settle a forecast to about 0.005. Its correction for picking would take
        minutes on a market's history, where a pick among a few features has little to correct.
        """
        from sklearn.exceptions import ConvergenceWarning

        short: dict[str, Any] = {
            "n_chains": 2,
            "n_iter": 100,
            "burn_in": 50,
            "n_sweeps": 2,
            "correction": False,
        }
        model = classifiers.BayesianMixture(
            2, random_state=self.random_state, progress=False, **short
        )
        with warnings.catch_warnings():  # they disagree on the hidden groups, which nobody reads
            warnings.simplefilter("ignore", ConvergenceWarning)
            return self.estimator(model)

    def average(self) -> ModelWalk:
        """The other three, each weighed by the likelihood of its past forecasts."""
        members = {name: walk(self) for name, walk in MODELS.items() if name != "average"}
        chances = np.array([member.chances for member in members.values()])
        outcomes, horizon = self.rows.outcomes[self.first :], self.rows.horizon
        mixed, weights = averaged(np.dstack([1 - chances, chances]), outcomes, horizon, HALF_LIFE)
        lasts = np.array([[each.low, each.high, *each.effects] for each in members.values()])
        low, high, *effects = weights[:, -1] @ np.where(weights[:, -1:] > 0, lasts, 0)
        shares = dict(zip(members, weights, strict=True))
        return ModelWalk(mixed[:, 1], self._base_rates, low, high, np.array(effects), shares)

    def estimator(self, estimator: Model) -> ModelWalk:
        """Any classifier. Its interval is of how often yes followed its most similar forecasts."""
        from ._walk_forward import walk

        outcomes, horizon = self.rows.outcomes, self.rows.horizon
        plan = Plan.of(outcomes, self.first, _SLOW_REFITS, None, horizon, _SLOW_GROWTH)
        table = self._with_variants()
        padded = np.append(outcomes, np.full(len(table) - len(outcomes), MISSING))
        data = (table, padded, np.arange(2), self._to_variants(plan))
        walked = self._walked(walk(estimator, *data, self.random_state, progress=False)[:, 1], plan)
        distances = np.abs(
            np.append(np.full(self.first, np.nan), walked.chances - walked.chances[-1])
        )
        known = outcomes != MISSING
        alike = known & np.isfinite(distances)
        if alike.sum() * _SHARE_ALIKE >= FEWEST_ROWS:
            known = alike & (distances <= np.quantile(distances[alike], _SHARE_ALIKE))
        _, low, high = proportion(outcomes[known] == 1, self.level, lags_for(horizon))
        return walked._replace(low=low, high=high)

    def _with_variants(self) -> pd.DataFrame:
        """The features, then for each one the last row again, with that one at its usual value."""
        features = self.rows.features
        n_rows, n_features = features.shape
        table = features.iloc[np.append(np.arange(n_rows), np.full(n_features, n_rows - 1))]
        table = table.reset_index(drop=True)
        for column, (_, values) in enumerate(features.items()):
            ordered = values.dropna().sort_values() if self.continuous[column] else values.mode()
            table.iloc[n_rows + column, column] = ordered.iloc[len(ordered) // 2]
        return table

    def _to_variants(self, plan: Plan) -> Plan:
        """``plan``, with its last model also serving a variant of the last row for each feature."""
        n_rows, n_features = self.rows.features.shape
        starts, stops = (
            np.pad(each, (0, n_features), "edge") for each in (plan.starts, plan.stops)
        )
        return replace(
            plan, rows=np.arange(self.first, n_rows + n_features), starts=starts, stops=stops
        )

    def _walked(self, with_variants: np.ndarray, plan: Plan) -> ModelWalk:
        """A fit that saw one outcome calls the other impossible, even once it has come about.

        Until the next fit, the forecast is the base rate, which is `never_impossible`.
        """
        n_forecasts = len(self._base_rates)
        last = with_variants[n_forecasts - 1 :].clip(_LEAST, 1 - _LEAST)
        log_odds = np.log(last / (1 - last))
        chances, effects = with_variants[:n_forecasts], log_odds[0] - log_odds[1:]
        hedged = never_impossible(self._base_rates, self._periods)
        chances = np.where(self._saw_one_outcome(plan), hedged, chances)
        return ModelWalk(chances, self._base_rates, np.nan, np.nan, effects, {})

    def _saw_one_outcome(self, plan: Plan) -> np.ndarray:
        """For each forecast, whether all the outcomes of its fit were alike."""
        yeses = np.append(0, self.rows.outcomes[plan.training].cumsum())[plan.stops]
        return (yeses == 0) | (yeses == plan.stops)

    @cached_property
    def _daily(self) -> Plan:
        return Plan.of(self.rows.outcomes, self.first, horizon=self.rows.horizon)

    @cached_property
    def _base_rates(self) -> np.ndarray:
        return RunningCounts(self.rows.outcomes, 2, self._daily).base_rates()[:, 1]

    @property
    def _periods(self) -> np.ndarray:
        """How many outcomes that do not overlap are known at each forecast."""
        return self._daily.stops / self.rows.horizon


MODELS: dict[str, Callable[[YesOrNoModels], ModelWalk]] = {
    "naive_bayes": YesOrNoModels.naive_bayes,
    "logistic": YesOrNoModels.logistic,
    "mixture": YesOrNoModels.mixture,
    "average": YesOrNoModels.average,
}


def never_impossible(shares: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """``shares`` of so many separate ``periods``, with at least half a case of each outcome."""
    least = 0.5 / (periods + 1)
    return shares.clip(least, 1 - least)


def binned_from_the_past(features: pd.DataFrame, continuous: np.ndarray) -> pd.DataFrame:
    """Each continuous value as the fifth of its own column's values so far in which it falls."""
    if not continuous.any():
        return features
    binned = features.copy()
    for column in np.flatnonzero(continuous).tolist():
        so_far = features.iloc[:, column].astype(np.float64).expanding()
        codes = np.floor(_N_BINS * (so_far.rank() - 0.5) / so_far.count()).fillna(MISSING)
        binned.isetitem(column, pd.Categorical.from_codes(codes.astype(int), range(_N_BINS)))
    return binned
