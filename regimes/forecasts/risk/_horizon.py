"""Everything that is forecast for one horizon, as arrays on the rows of the history."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Protocol, TypeGuard

import numpy as np

from _regimes_base.causality import Causality, refuse_look_ahead, weakest
from _regimes_base.inference import Estimate, tails, wilson
from _regimes_base.wording import bar_count

from . import _record as record
from ._charts import LossChart, VolatilityChart
from ._forecasters import (
    RIVALS,
    BuiltInForecaster,
    Forecaster,
    GARCHForecaster,
    Walk,
    own_variances,
)
from ._har import HARForecaster
from ._history import History
from ._mix import mix
from ._tails import PastOutcomes, expected_shortfall, value_at_risk

MIX = "mix"
_SHOCK_SHARE = 0.1
DEFAULT_MODELS = {
    "har": HARForecaster(),
    "garch": GARCHForecaster(),
    "implied": HARForecaster(implied=True),
}
# Weights before any record. The model with options knows what the others do, and more.
_TRUST = {"har": 1.0, "garch": 1.0, "implied": 18.0}


class VarianceModels(Protocol):
    """What a forecast of risk is made from: one market's models, or a portfolio's."""

    @property
    def history(self) -> History: ...

    @property
    def causality(self) -> Causality: ...

    @property
    def trust(self) -> Mapping[str, float]:
        """Each model's weight before it has a record."""

    def variances(self, horizon: int) -> dict[str, np.ndarray]:
        """Each model's forecasts, on the rows of the history."""

    def rivals(self, horizon: int) -> dict[str, np.ndarray]:
        """The same for the simple forecasts that they have to beat."""


class Models:
    """The forecasters of one market, each walked forward when it is first needed."""

    def __init__(
        self, history: History, forecasters: Mapping[str, Forecaster], hindsight: bool
    ) -> None:
        self.history, self.trust = history, _TRUST
        self._forecasters: dict[str, Forecaster] = {**DEFAULT_MODELS, **forecasters}
        if "implied" not in history.prices.columns:
            del self._forecasters["implied"]
        self.causality: Causality = "hindsight" if hindsight and forecasters else "built in"
        self._checked: set[int] = set()
        self._walks: dict[str, Walk] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_walks": {}}  # closures cannot be pickled

    def check(self, horizon: int) -> None:
        """Refuse a user's forecaster that looks ahead at this horizon."""
        if self.causality == "hindsight" or horizon in self._checked:
            return
        for name, forecaster in self._forecasters.items():
            if not _is_built_in(forecaster):
                run = partial(own_variances, forecaster, name, horizon=horizon)
                found = refuse_look_ahead(
                    run, self.history.prices, f"The forecaster '{name}'", written=forecaster
                )
                self.causality = weakest(self.causality, found)
        self._checked.add(horizon)

    def variances(self, horizon: int) -> dict[str, np.ndarray]:
        self.check(horizon)
        return {name: self._variances(name, horizon) for name in self._forecasters}

    def rivals(self, horizon: int) -> dict[str, np.ndarray]:
        return {name: rival(self.history)(horizon) for name, rival in RIVALS.items()}

    def _variances(self, name: str, horizon: int) -> np.ndarray:
        forecaster, history = self._forecasters[name], self.history
        if not _is_built_in(forecaster):
            own = own_variances(forecaster, name, history.prices, horizon)
            return own.to_numpy()[history.skipped :]
        if name not in self._walks:
            self._walks[name] = forecaster.walk(history)
        return self._walks[name](horizon)


def _is_built_in(forecaster: Forecaster) -> TypeGuard[BuiltInForecaster]:
    """A user's subclass is not: it may have changed anything."""
    return type(forecaster) in (HARForecaster, GARCHForecaster)


class Horizon:
    """The mixed forecast for ``bars`` ahead, and what follows from it."""

    def __init__(self, models: VarianceModels, bars: int) -> None:
        self.history, self.bars = models.history, bars
        self.outcomes = self.history.outcomes(bars)
        self._models, self._rivals = models.variances(bars), models.rivals
        self._span = bar_count(bars, self.history.periods)
        if models.causality == "hindsight":
            self._span += " (hindsight)"
        trust = np.array([models.trust.get(name, 0.0) for name in self._models])
        forecasts, schedule = np.array(list(self._models.values())), self.history.schedule(bars)
        self.variance, weights = mix(forecasts, trust, self.outcomes, schedule)
        self.weights = dict(zip(self._models, weights, strict=True))

    @cached_property
    def contenders(self) -> dict[str, np.ndarray]:
        """The variance by the mix, each model and each rival."""
        return {MIX: self.variance, **self._models, **self._rivals(self.bars)}

    def annualised(self, variance: np.ndarray) -> np.ndarray:
        return np.sqrt(variance * (self.history.periods / self.bars))

    @cached_property
    def volatility(self) -> np.ndarray:
        return self.annualised(self.variance)

    def interval(self, tail: float) -> np.ndarray:
        """The low and the high that the realised volatility passes with a chance of ``tail``."""
        return self._from_first_forecast(self._ends(tail, latest=False)).T

    def value_at_risk(self, tail: float) -> np.ndarray:
        return self._from_first_forecast(value_at_risk(self._past_losses, self._loss_unit, tail))

    def expected_shortfall(self, tail: float) -> np.ndarray:
        found = expected_shortfall(self._past_losses, self._loss_unit, tail)
        return self._from_first_forecast(found)

    def latest_volatility(self) -> Estimate:
        ends = self._ends(tails(0.95)[0], latest=True)[-1]
        return Estimate(float(self.volatility[-1]), *ends.tolist())

    def last_limits(self, tail: float) -> np.ndarray:
        """The last two rows of `value_at_risk`, without the work of the others."""
        past = self._standard_losses(latest=True)
        if past.rows.start == len(self.history) - 1:  # the row before is of the last quarter
            return self.value_at_risk(tail)[-2:]
        return value_at_risk(past, self._loss_unit, tail)[-2:]

    def latest_losses(self, tail: float) -> dict[str, Estimate]:
        """Their intervals are the losses at the tails that ``tail`` could be mistaken for."""
        past = self._standard_losses(latest=True)
        _, rarer, commoner = wilson(tail, past.independent_outcomes())
        chances = tail, min(commoner, 0.5), rarer
        return {
            loss.__name__: Estimate(*(float(loss(past, self._loss_unit, p)[-1]) for p in chances))
            for loss in (value_at_risk, expected_shortfall)
        }

    @cached_property
    def losses(self) -> np.ndarray:
        """Minus the simple return that followed each close."""
        return -np.expm1(-self.history.losses(self.bars))

    @cached_property
    def scored(self) -> np.ndarray:
        """The days with a forecast and an outcome, from the first that is judged."""
        judged = np.arange(len(self.history)) >= self.history.first_judged
        return judged & ~np.isnan(self.variance + self.outcomes)

    @cached_property
    def wildest(self) -> np.ndarray:
        if not self.scored.any():
            return self.scored
        return self.scored & (self.variance >= np.quantile(self.variance[self.scored], 0.9))

    def score(self, name: str) -> dict[str, float]:
        losses, mixed = (
            record.qlike(self.outcomes[self.scored], self.contenders[each][self.scored])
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
        lines = self.volatility, *self.interval(tails(0.95)[0]), self.annualised(self.outcomes)
        return VolatilityChart(self.history.dates[rows], span, *(line[rows] for line in lines))

    def loss_chart(self, tail: float) -> LossChart:
        rows, limits = self._drawn, self.value_at_risk(tail)
        return LossChart(
            self.history.dates[rows], self._span, tail, limits[rows], self.losses[rows]
        )

    @property
    def _drawn(self) -> slice:
        return slice(max(self.history.first_judged, self.history.year - 1), None)

    @cached_property
    def _loss_unit(self) -> np.ndarray:
        """A shock can come however calm it is, so part of a tail ignores the forecast."""
        usual = self.bars * self.history.level
        return np.sqrt(self.variance + _SHOCK_SHARE * (usual - self.variance))

    def _standard_losses(self, latest: bool) -> PastOutcomes:
        standardised = self.history.losses(self.bars) / self._loss_unit
        return PastOutcomes(standardised, self.history, self.bars, latest)

    @cached_property
    def _past_losses(self) -> PastOutcomes:
        return self._standard_losses(latest=False)

    def _ends(self, tail: float, latest: bool) -> np.ndarray:
        past = PastOutcomes(np.sqrt(self.outcomes / self.variance), self.history, self.bars, latest)
        return self.volatility[past.rows, None] * past.central(tail)

    def _from_first_forecast(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([np.full((self.history.year - 1, *values.shape[1:]), np.nan), values])
