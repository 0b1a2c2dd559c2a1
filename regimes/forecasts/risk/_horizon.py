"""Everything that is forecast for one horizon, as arrays on the rows of the history."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from _regimes_base.causality import Causality
from _regimes_base.inference import Estimate, tails, wilson
from _regimes_base.wording import bar_count

from . import _record as record
from ._charts import LossChart, VolatilityChart
from ._forecasters import RIVALS
from ._history import History
from ._mix import mix
from ._models import BUILT_IN
from ._tails import PastOutcomes, expected_shortfall, value_at_risk

MIX = "mix"
_SHOCK_SHARE = 0.1
_YOUTH = 4.0  # a variance from n returns leaves that of the next too low by about this over n


class VarianceModels(Protocol):
    """The models that are mixed, of one market or of a portfolio."""

    @property
    def history(self) -> History: ...

    @property
    def causality(self) -> Causality: ...

    @property
    def trust(self) -> Mapping[str, float]:
        """Each model's weight before it has a record."""

    def variances(self, horizon: int) -> dict[str, np.ndarray]:
        """Each model's forecasts; NaN on a day for which it has none."""

    def rivals(self, horizon: int) -> dict[str, np.ndarray]:
        """The same for the simple forecasts that they have to beat."""

    def fallbacks(self) -> Sequence[tuple[np.ndarray, VarianceModels]]:
        """Models that know less, each with the days on which they take over."""


class Horizon:
    """The mixed forecast for ``bars`` ahead, and what follows from it.

    On a day when an outside series has no news, every figure is that of the forecast without it.
    """

    def __init__(self, models: VarianceModels, bars: int) -> None:
        self.history, self.bars, self._models = models.history, bars, models
        forecasts = models.variances(bars)
        self._span = bar_count(bars, self.history.periods)
        if models.causality == "hindsight":
            self._span += " (hindsight)"
        self._fallbacks = [
            (days, Horizon(simpler, bars)) for days, simpler in models.fallbacks() if days.any()
        ]
        self._lessons = self.history.tamed_outcomes(bars)
        trust = np.array([models.trust[name] for name in forecasts])
        variance, weights = mix(
            np.array(list(forecasts.values())), trust, self._lessons, self.history.schedule(bars)
        )
        self._weights = dict(zip(forecasts, weights, strict=True))
        self.variance = self._or_fallback(variance, lambda other: other.variance)

    @cached_property
    def outcomes(self) -> np.ndarray:
        return self.history.outcomes(self.bars)

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        """Each model's share of each day's forecast."""
        unused = np.where(np.isnan(self.variance), np.nan, 0.0)
        weights = {name: self._weights.get(name, unused).copy() for name in self._sources}
        for days, other in self._fallbacks:
            for name, weight in weights.items():
                weight[days] = other.weights.get(name, unused)[days]
        return weights

    @property
    def contenders(self) -> list[str]:
        """The names of the mix, each model and each rival."""
        return [MIX, *self._sources, *RIVALS]

    def variance_by(self, name: str) -> np.ndarray:
        """The forecasts of one of `contenders`."""
        if name == MIX:
            return self.variance
        if name in RIVALS:
            return self._rivals[name]
        variance = self._sources[name].variances(self.bars)[name].copy()
        for days, other in self._fallbacks:
            if name in other.contenders:
                variance[days] = other.variance_by(name)[days]
        return variance

    def annualised(self, variance: np.ndarray) -> np.ndarray:
        return np.sqrt(variance * (self.history.periods / self.bars))

    @cached_property
    def volatility(self) -> np.ndarray:
        return self.annualised(self.variance)

    def interval(self, tail: float) -> np.ndarray:
        """The low and the high that the realised volatility passes with a chance of ``tail``.

        One bar's volatility is the size of one move, which can be anything from zero: it has none.
        """
        ends = self._from_first_forecast(self._ends(tail, latest=False))
        return self._or_fallback(ends, lambda other: other.interval(tail).T).T

    def value_at_risk(self, tail: float) -> np.ndarray:
        own = self._from_first_forecast(value_at_risk(self._past_losses, self._loss_unit, tail))
        return self._or_fallback(own, lambda other: other.value_at_risk(tail))

    def expected_shortfall(self, tail: float) -> np.ndarray:
        own = expected_shortfall(self._past_losses, self._loss_unit, tail)
        return self._or_fallback(
            self._from_first_forecast(own), lambda other: other.expected_shortfall(tail)
        )

    def latest_volatility(self) -> Estimate:
        ends = self._today._ends(tails(0.95)[0], latest=True)[-1]
        return Estimate(float(self.volatility[-1]), *ends.tolist())

    def last_limits(self, tail: float) -> np.ndarray:
        """The last two rows of `value_at_risk`, without the work of the others."""
        past = self._latest_losses
        starts_a_quarter = past.rows.start == len(self.history) - 1
        if starts_a_quarter or any(days[-2:].any() for days, _ in self._fallbacks):
            return self.value_at_risk(tail)[-2:]
        return value_at_risk(past, self._loss_unit, tail)[-2:]

    def latest_losses(self, tail: float) -> dict[str, Estimate]:
        """Their intervals are the losses at the tails that ``tail`` could be mistaken for."""
        past, unit = self._today._latest_losses, self._today._loss_unit
        _, rarer, commoner = wilson(tail, past.independent_outcomes())
        chances = tail, min(commoner, 0.5), rarer
        return {
            loss.__name__: Estimate(*(float(loss(past, unit, p)[-1]) for p in chances))
            for loss in (value_at_risk, expected_shortfall)
        }

    def return_quantiles(self, chances: np.ndarray) -> np.ndarray:
        """Those of the log return from the last close, as `value_at_risk` has them."""
        return -self._today._loss_unit[-1] * self._today._latest_losses.exceeded(chances)[-1]

    @cached_property
    def losses(self) -> np.ndarray:
        """Minus the simple return that followed each close."""
        return -np.expm1(-self.history.losses(self.bars))

    @cached_property
    def scored(self) -> np.ndarray:
        """The days with a forecast and an outcome, from the first that is judged.

        An outcome with a bad tick in it never happened, so it is left out.
        """
        judged = np.arange(len(self.history)) >= self.history.first_judged
        return judged & ~np.isnan(self.variance + self.outcomes + self._lessons)

    @cached_property
    def wildest(self) -> np.ndarray:
        if not self.scored.any():
            return self.scored
        return self.scored & (self.variance >= np.quantile(self.variance[self.scored], 0.9))

    def score(self, name: str) -> dict[str, float]:
        losses, mixed = (
            record.qlike(self.outcomes[self.scored], self.variance_by(each)[self.scored])
            for each in (name, MIX)
        )
        return record.score(losses, mixed, self.bars)

    def breach_rate(self, tail: float) -> Estimate:
        return record.breach_rate((self.losses > self.value_at_risk(tail))[self.scored], self.bars)

    def breach_records(self, tail: float, groups: list[np.ndarray]) -> list[dict[str, float]]:
        """The record on each of these sets of days."""
        limits, shortfalls = self.value_at_risk(tail), self.expected_shortfall(tail)
        return [
            record.breach_record(
                self.losses, limits, shortfalls, days & self.scored, self.bars, tail
            )
            for days in groups
        ]

    def chart(self) -> VolatilityChart:
        rows, span = self._drawn, self._span
        realised = self.annualised(np.where(np.isnan(self._lessons), np.nan, self.outcomes))
        lines = self.volatility, *self.interval(tails(0.95)[0]), realised
        return VolatilityChart(self.history.dates[rows], span, *(line[rows] for line in lines))

    def loss_chart(self, tail: float) -> LossChart:
        rows, limits = self._drawn, self.value_at_risk(tail)
        return LossChart(
            self.history.dates[rows], self._span, tail, limits[rows], self.losses[rows]
        )

    @property
    def _drawn(self) -> slice:
        return slice(max(self.history.first_judged, self.history.first), None)

    @cached_property
    def _sources(self) -> dict[str, VarianceModels]:
        """The set that has each model. Ours come first, from the one that knows least."""
        sets = [*(simpler for _, simpler in self._models.fallbacks()), self._models]
        found = {name: models for models in sets for name in models.trust}
        return {name: found[name] for name in (*BUILT_IN, *found) if name in found}

    @cached_property
    def _rivals(self) -> dict[str, np.ndarray]:
        return self._models.rivals(self.bars)

    @property
    def _today(self) -> Horizon:
        """The forecast that is in force at the last close."""
        return next((other for days, other in self._fallbacks if days[-1]), self)

    def _or_fallback(self, own: np.ndarray, of: Callable[[Horizon], np.ndarray]) -> np.ndarray:
        for days, other in self._fallbacks:
            own[days] = of(other)[days]
        return own

    @cached_property
    def _loss_unit(self) -> np.ndarray:
        """A shock can come however calm it is, so part of a tail ignores the forecast."""
        usual = self.bars * self.history.level
        return np.sqrt((self.variance + _SHOCK_SHARE * (usual - self.variance)) * self._doubt)

    @property
    def _doubt(self) -> np.ndarray:
        """What a variance may be out by, because it rests on few returns."""
        return 1 + _YOUTH / np.arange(1, len(self.history) + 1)

    def standard_losses(self) -> np.ndarray:
        """Each loss in the unit that was known before it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.history.tamed_losses(self.bars) / self._loss_unit

    def volatility_ratios(self) -> np.ndarray:
        """Each realised volatility over its forecast."""
        return np.sqrt(self._lessons / self.variance)

    @cached_property
    def _past_losses(self) -> PastOutcomes:
        return PastOutcomes(self.standard_losses(), self.history, self.bars, latest=False)

    @cached_property
    def _latest_losses(self) -> PastOutcomes:
        return PastOutcomes(self.standard_losses(), self.history, self.bars, latest=True)

    def _ends(self, tail: float, latest: bool) -> np.ndarray:
        past = PastOutcomes(self.volatility_ratios(), self.history, self.bars, latest)
        if self.bars == 1:
            return np.full((len(self.history) - past.rows.start, 2), np.nan)
        doubt = self._doubt[past.rows]
        widened = past.central(tail) * np.column_stack([1 / doubt, doubt])
        return self.volatility[past.rows, None] * widened

    def _from_first_forecast(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([np.full((self.history.first, *values.shape[1:]), np.nan), values])
