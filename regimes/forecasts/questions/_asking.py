"""A question put to one market: its examples, its walk forward, and its answer."""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import classifiers
from _regimes_base.causality import Causality, weakest
from _regimes_base.checks import unknown
from _regimes_base.inference import UNKNOWN, Estimate, lags_for, proportion, wilson
from _regimes_base.plain_text import function_name
from _regimes_base.series import periods_per_year
from classifiers.evaluation import never_impossible
from regimes.detectors import Detection
from regimes.forecasts._scoring import Scoring
from regimes.returns import log_returns

from ._answer import Answer
from ._features import named_features
from ._own_code import CheckedValues, own_features, own_outcomes
from ._question import Question
from ._skill import ForecastSkill, separate_events

_FEWEST_OUTCOMES = 30
_RARE = 50  # separate events, under which a model's normal approximation is too narrow

logger = logging.getLogger("regimes.forecasts")


@dataclass(frozen=True, eq=False)
class Asking:
    """Each step is taken on first use.

    Attributes
    ----------
    detection
        Gives the market's regimes, if the question turns out to need them.
    min_train
        The examples to learn from before the first forecast of the record.
    """

    question: Question
    bars: pd.DataFrame
    detection: Callable[[], Detection]
    min_train: int = 504
    random_state: int = 0

    @cached_property
    def features(self) -> pd.DataFrame:
        """On every bar but the first. A name that several parts give has the part's before it."""
        tables, taken = [], set[Hashable]()
        for part, (table, _) in self._parts.items():
            if clashes := taken.intersection(table.columns):
                table = table.rename(columns={name: f"{part} {name}" for name in clashes})
            taken.update(table.columns)
            tables.append(table)
        return pd.concat(tables, axis=1)

    @property
    def outcomes(self) -> pd.Series:
        """What followed each of those bars, as two categories of which the second is the event."""
        return self._target.values

    @cached_property
    def walked(self) -> classifiers.DirectionForecast:
        """The model's forecasts, each from the outcomes that were known by then."""
        return self._walk(self.features, self.question.classifier())

    def answer(self, name: str, first_scored: int = 0, n_tests: int = 1, doubt: str = "") -> Answer:
        """The forecasts with their record, one of ``n_tests`` in the run.

        ``doubt`` says how the prices themselves could fake skill, if they could.
        """
        question, dates = self.question, self.bars.index
        if len(empty := self.features.columns[self.features.isna().all()]):
            logger.warning("The feature %r of the forecast %r never has a value.", empty[0], name)
        has_begun = self.features.notna().all(axis=1).cummax()
        codes = self.outcomes.cat.codes
        outcomes = codes.where(codes >= 0).astype(np.float64).reindex(dates)
        values, base_rates, latest = self._history(self.walked, outcomes.iloc[1:][has_begun])
        rival = values
        if (question.features, question.model) != (question.rival_features, "logistic"):
            rival = self._history(self._by_volatility_alone(), outcomes)[0]
        checks = (self._target, *self._parts.values())
        causality = weakest(*(each.causality for each in checks))
        own, base, alone, seen = (
            x.iloc[first_scored:] for x in (values, base_rates, rival, outcomes)
        )
        return Answer(
            name,
            Scoring.EVENT,
            question.horizon,
            latest,
            values.rename(name),
            base_rates.rename("base_rate"),
            outcomes.rename("outcome"),
            model=f"{name}: {question}",
            subject=name,
            first_scored=first_scored,
            alert_above=question.alert_above,
            uses_regimes=question.uses_regimes,
            code=question.own_code,
            event=question.event(periods_per_year(dates), self._regime),
            evidence=ForecastSkill.of(question, own, base, alone, seen, n_tests, causality, doubt),
            drivers=self._drivers(latest.value),
        )

    @cached_property
    def _returns(self) -> pd.Series:
        return log_returns(self.bars["close"])

    @cached_property
    def _parts(self) -> dict[str, CheckedValues]:
        """The table that each of the question's features gives."""
        parts: dict[str, CheckedValues] = {}
        for place, feature in enumerate(self.question.features, 1):
            name = function_name(feature)
            if isinstance(feature, str):
                table = named_features(
                    name, self.question, self.bars, self._returns, lambda: self.detection().labels
                )
                found = CheckedValues(table, self._causality_of(name))
            else:
                table, causality = own_features(feature, self.bars)
                found = CheckedValues(table.iloc[1:], causality)
            parts[f"{name} {place}" if name in parts else name] = found
        return parts

    @cached_property
    def _target(self) -> CheckedValues:
        target, horizon, close = self.question.target, self.question.horizon, self.bars["close"]
        if not isinstance(target, str):
            happened, causality = own_outcomes(target, self.bars, horizon)
            return CheckedValues(_as_categories(happened).iloc[1:], causality)
        if target == "direction":
            return CheckedValues(classifiers.next_direction(self._returns, horizon), "built in")
        if self.question.depth is not None:
            codes = classifiers.next_drawdown(close, self.question.depth, horizon).cat.codes
            happened = codes.where(codes >= 0)
        else:
            later = classifiers.next_regime(self.detection().labels, horizon)
            happened = (later == self._regime).astype(np.float64).where(later.notna())
        return CheckedValues(_as_categories(happened).iloc[1:], self._causality_of(target))

    @property
    def _regime(self) -> Hashable | None:
        """The one whose chance is asked for, if any."""
        if self.question.target != "regime":
            return None
        names = {str(name): name for name in self.detection().labels.cat.categories}
        if (wanted := self.question.regime or list(names)[-1]) not in names:
            raise ValueError(unknown("regime", wanted, names))
        return names[wanted]

    def _causality_of(self, name: str) -> Causality:
        return self.detection().causality if name == "regime" else "built in"

    def _by_volatility_alone(self) -> classifiers.DirectionForecast:
        closes = self.bars[["close"]]  # a declared series may be called "volatility" too
        tables = [
            named_features(
                name, self.question, closes, self._returns, lambda: self.detection().labels
            )
            for name in self.question.rival_features
        ]
        return self._walk(pd.concat(tables, axis=1), "logistic")

    def _walk(self, features: pd.DataFrame, model: object) -> classifiers.DirectionForecast:
        return classifiers.forecast_direction(
            features,
            self.outcomes,
            model=model,
            continuous=[name for name, kind in features.dtypes.items() if kind == np.float64],
            min_train=self.min_train,
            horizon=self.question.horizon,
            random_state=self.random_state,
        )

    def _history(
        self, walked: classifiers.DirectionForecast, outcomes: pd.Series
    ) -> tuple[pd.Series, pd.Series, Estimate]:
        """The forecasts and base rates at every close, and the last with its interval.

        ``outcomes`` are those that the model could learn from. Until half a case of each is known,
        there is nothing to learn from, and the forecast is the base rate.
        """
        horizon, dates = self.question.horizon, self.bars.index
        so_far = outcomes.shift(horizon).expanding(_FEWEST_OUTCOMES)
        shares, periods = so_far.mean().reindex(dates), so_far.count().reindex(dates) / horizon
        values = walked.probabilities.reindex(dates)
        values.iloc[-1] = walked.p_up
        is_made = dates.isin(walked.probabilities.index) | (dates == dates[-1])
        base_rates = pd.Series(never_impossible(shares.to_numpy(), periods.to_numpy()), dates)
        base_rates = base_rates.where(is_made)
        values = values.mask(base_rates.notna() & (base_rates != shares), base_rates)
        if np.isnan(value := float(values.iloc[-1])):
            return values, base_rates, UNKNOWN
        ends = [value, walked.p_up_low, walked.p_up_high]
        known = outcomes.dropna().to_numpy()
        if (n_events := separate_events(known, horizon)) < _RARE:
            # As few cases pin today's chance down no better than they do the base rate.
            share, low, high = proportion(known, 0.95, lags_for(horizon))
            if not n_events:
                share, low, high = base_rates.iloc[-1], *wilson(share, periods.iloc[-1])[1:]
            ends += [_shifted(value, share, end) for end in (low, high)]
        return values, base_rates, Estimate(value, float(np.nanmin(ends)), float(np.nanmax(ends)))

    def _drivers(self, chance: float) -> pd.Series:
        """How much higher the last chance is for each feature, the largest effect first."""
        names = [
            part if isinstance(feature, str) else column
            for feature, (part, found) in zip(
                self.question.features, self._parts.items(), strict=True
            )
            for column in found.values
        ]
        effects = self.walked.effects.groupby(names, sort=False).sum()
        drivers = chance - chance / (chance + (1 - chance) * np.exp(effects))
        return drivers.sort_values(key=np.abs, ascending=False, kind="stable").rename("effect")


def _as_categories(happened: pd.Series) -> pd.Series:
    codes = happened.fillna(-1).to_numpy().astype(np.int8)
    return pd.Series(pd.Categorical.from_codes(codes, [0, 1]), happened.index)


def _shifted(chance: float, share: float, end: float) -> float:
    """``chance``, with its odds multiplied as those of ``share`` are to reach ``end``."""
    for_it, against = chance * end * (1 - share), (1 - chance) * (1 - end) * share
    return for_it / (for_it + against) if for_it + against else end
