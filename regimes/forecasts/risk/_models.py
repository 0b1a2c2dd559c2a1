"""The forecasters of one market, and those that stand in when an outside series has no news."""

from collections.abc import Mapping
from functools import partial
from typing import TypeGuard

import numpy as np

from _regimes_base.causality import Causality, refuse_look_ahead, weakest

from ._context import IMPLIED, MARKET, Reading
from ._forecasters import (
    RIVALS,
    BuiltInForecaster,
    Forecaster,
    GARCHForecaster,
    Walk,
    own_variances,
)
from ._har import HARForecaster, har_variance
from ._history import History
from ._regressors import Regressors

HAR, GARCH = "har", "garch"
BUILT_IN = (HAR, GARCH, MARKET, IMPLIED)
# The weight of GARCH before any record. It knows less, the more that the HAR model is told.
_GARCH_TRUST = {HAR: 0.25, MARKET: 0.15, IMPLIED: 0.1}


class Forecasters:
    """Those that read only the prices. Each is walked forward when it is first needed."""

    def __init__(self, history: History, own: Mapping[str, Forecaster], hindsight: bool) -> None:
        self.history, self.regressors = history, Regressors(history)
        self.named: dict[str, Forecaster] = {GARCH: GARCHForecaster(), **own}
        self.causality: Causality = "hindsight" if hindsight and own else "built in"
        self._checked: set[int] = set()
        self._walks: dict[str, Walk] = {}
        self._variances: dict[int, dict[str, np.ndarray]] = {}

    def __getstate__(self) -> dict[str, object]:
        # Closures cannot be pickled, and the regressors are quicker to compute than to send.
        return vars(self) | {"_walks": {}, "regressors": Regressors(self.history)}

    def check(self, horizon: int) -> None:
        """Refuse a user's forecaster that looks ahead at this horizon."""
        if self.causality == "hindsight" or horizon in self._checked:
            return
        for name, forecaster in self.named.items():
            if not _is_built_in(forecaster):
                run = partial(own_variances, forecaster, name, horizon=horizon)
                found = refuse_look_ahead(
                    run, self.history.prices, f"The forecaster '{name}'", written=forecaster
                )
                self.causality = weakest(self.causality, found)
        self._checked.add(horizon)

    def variances(self, horizon: int) -> dict[str, np.ndarray]:
        if horizon not in self._variances:
            self.check(horizon)
            self._variances[horizon] = {name: self._variance(name, horizon) for name in self.named}
        return self._variances[horizon]

    def _variance(self, name: str, horizon: int) -> np.ndarray:
        forecaster, history = self.named[name], self.history
        if not _is_built_in(forecaster):
            own = own_variances(forecaster, name, history.prices, horizon)
            return own.to_numpy()[history.skipped :]
        if name not in self._walks:
            self._walks[name] = forecaster.walk(history)
        return self._walks[name](horizon)


class Models:
    """What is mixed: the forecasters, and the HAR model that is told all of ``readings``.

    That model is named after the last kind of thing that it knows: "har", "market" or "implied".

    Attributes
    ----------
    trust : dict
        Each model's weight before it has a record.
    """

    def __init__(self, forecasters: Forecasters, readings: list[Reading]) -> None:
        self.history, self._forecasters, self._readings = forecasters.history, forecasters, readings
        self._name = readings[-1].kind if readings else HAR
        garch = _GARCH_TRUST[self._name]
        self.trust = {self._name: 1 - garch, **dict.fromkeys(forecasters.named, 0.0), GARCH: garch}
        self._variances: dict[int, np.ndarray] = {}
        self._fallbacks: list[tuple[np.ndarray, Models]] | None = None

    @property
    def causality(self) -> Causality:
        return self._forecasters.causality

    def variances(self, horizon: int) -> dict[str, np.ndarray]:
        """Each model's forecasts, in the order of ``trust``."""
        if horizon not in self._variances:
            regressors = self._forecasters.regressors
            self._variances[horizon] = har_variance(regressors, self._readings, horizon)
        return {self._name: self._variances[horizon], **self._forecasters.variances(horizon)}

    def rivals(self, horizon: int) -> dict[str, np.ndarray]:
        return {name: rival(self.history)(horizon) for name, rival in RIVALS.items()}

    def fallbacks(self) -> list[tuple[np.ndarray, "Models"]]:
        """The models without some of the readings, each with the days that have just its own.

        Those with none and with the market alone are always listed, to be scored beside this one.
        """
        if self._fallbacks is None:
            fresh = np.zeros(len(self.history), np.intp)  # a bit for each reading
            for place, reading in enumerate(self._readings):
                fresh |= reading.is_fresh << place
            whole = 2 ** len(self._readings) - 1
            fresh[: self.history.first] = whole
            listed = {0, *(1 for each in self._readings[:1] if each.kind == MARKET)}
            listed.update(np.flatnonzero(np.bincount(fresh)).tolist())
            self._fallbacks = [
                (fresh == bits, self._with(bits)) for bits in sorted(listed - {whole})
            ]
        return self._fallbacks

    def _with(self, bits: int) -> "Models":
        kept = [each for place, each in enumerate(self._readings) if bits >> place & 1]
        return Models(self._forecasters, kept)


def _is_built_in(forecaster: Forecaster) -> TypeGuard[BuiltInForecaster]:
    """A user's subclass is not: it may have changed anything."""
    return type(forecaster) in (HARForecaster, GARCHForecaster)
