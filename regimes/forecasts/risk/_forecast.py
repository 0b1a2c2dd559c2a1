"""The forecast of risk as users get it. Each figure is computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from _regimes_base.alignment import align
from _regimes_base.causality import CAVEATS, Causality
from _regimes_base.checks import number, unknown
from _regimes_base.inference import Estimate, tails
from _regimes_base.results import Result
from _regimes_base.series import day_name
from _regimes_base.wording import bar_name, listed
from regimes.detectors import QuantileDetector

from ._forecasters import RIVALS, checked_horizon
from ._horizon import Horizon, VarianceModels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALL_DAYS, WILDEST = "all days", "wildest tenth"
_TAILS = 1e-6, 0.5

Key = TypeVar("Key", int, str)


@dataclass(frozen=True, repr=False, eq=False)
class RiskForecast(Result):
    """The result of :func:`forecast_risk`. Every row uses nothing after that day's close.

    Methods take any horizon, in bars, whether it is one of ``horizons`` or not.

    Attributes
    ----------
    horizons : tuple of int
    knows : tuple of str
        The market and the implied volatilities that the last close's forecast used.
    """

    horizons: tuple[int, ...]
    _models: VarianceModels
    _notices: tuple[str, ...] = ()
    knows: tuple[str, ...] = ()
    _known: dict[int, Horizon] = field(default_factory=dict)

    @property
    def notices(self) -> tuple[str, ...]:
        """What the last close's figures leave out or assume, such as a VIX that is too old."""
        return self._notices

    @property
    def causality(self) -> Causality:
        """How far it is known that no forecaster looks ahead: "built in" if none is your own."""
        return self._models.causality

    @property
    def as_of(self) -> Hashable:
        """The last close."""
        return self._models.history.dates[-1]

    @cached_property
    def variance(self) -> pd.DataFrame:
        """Dates by horizons: the expected sum of the next h squared log returns."""
        return self._table({h: self.at(h).variance for h in self.horizons}, "horizon")

    @cached_property
    def volatility(self) -> pd.DataFrame:
        """``variance`` as an annualised volatility."""
        return self._table({h: self.at(h).volatility for h in self.horizons}, "horizon")

    def volatility_interval(self, horizon: int = 5, level: float = 0.95) -> pd.DataFrame:
        """The forecast "volatility", and the "low" and "high" that should hold the realised one.

        They are quantiles of past outcomes over their forecasts, in this market and in many others.
        A horizon of one bar has none, as the size of one move can be anything from zero.
        """
        at = self.at(horizon)
        low, high = at.interval(tails(level)[0])
        return self._table({"volatility": at.volatility, "low": low, "high": high})

    def value_at_risk(self, horizon: int = 1, tail: float = 0.01) -> pd.Series:
        """The loss from each close to ``horizon`` bars later that has a chance ``tail`` of being
        exceeded. A loss is a positive simple return of a long position."""
        values = self.at(horizon).value_at_risk(checked_tail(tail))
        return self._models.history.series(values, "value_at_risk")

    def expected_shortfall(self, horizon: int = 1, tail: float = 0.01) -> pd.Series:
        """The mean loss if the value at risk is exceeded."""
        values = self.at(horizon).expected_shortfall(checked_tail(tail))
        return self._models.history.series(values, "expected_shortfall")

    def forecasts(self, horizon: int = 5) -> pd.DataFrame:
        """The variance by the mix, each model and each rival, and the "outcome" that followed."""
        at = self.at(horizon)
        variances = {name: at.variance_by(name) for name in at.contenders}
        return self._table({**variances, "outcome": at.outcomes})

    def weights(self, horizon: int = 5) -> pd.DataFrame:
        """Each model's weight in each day's forecast."""
        return self._table(self.at(horizon).weights, "model")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The record of the mix, each model and each rival, by horizon.

        "qlike" is the mean loss, with its 95% interval; lower is better. "mix_ratio" is the mix's
        loss over this one's. "t" and "p_value" are Diebold and Mariano's test of the difference,
        and t is positive if the mix did better. "weight" is the model's weight today.
        """
        rows = {}
        for horizon in self.horizons:
            at = self.at(horizon)
            latest = {name: weights[-1] for name, weights in at.weights.items()}
            for name in at.contenders:
                role = "rival" if name in RIVALS else "model" if name in latest else "forecast"
                weight = latest.get(name, np.nan)
                rows[horizon, name] = {"role": role, **at.score(name), "weight": weight}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["horizon", "model"])

    def score(self, horizon: int = 5, model: str = "last 21") -> dict[str, float]:
        """The figures of one row of ``scores``, without the work of the others."""
        at = self.at(horizon)
        if model not in at.contenders:
            raise ValueError(unknown("model", model, at.contenders))
        return at.score(model)

    def breach_rate(self, horizon: int = 1, tail: float = 0.01) -> Estimate:
        """How often the value at risk was exceeded, with a 95% interval."""
        return self.at(horizon).breach_rate(checked_tail(tail))

    def breaches(
        self, horizon: int = 1, tail: float = 0.01, labels: pd.Series | None = None
    ) -> pd.DataFrame:
        """The record of the value at risk: on all days, by regime, and on the wildest tenth.

        The wildest days are those with the highest forecast. Regimes are ``labels``, or else the
        default detector's. A small "kupiec_p" says that the rate is not ``tail``, and a small
        "christoffersen_p" that breaches come in clusters. "shortfall_ratio" is the mean loss on
        a breach over its expected shortfall, and "shortfall_p" tests that against one.
        """
        at, tail = self.at(horizon), checked_tail(tail)
        groups = {ALL_DAYS: at.scored, **self._regimes(labels), WILDEST: at.wildest}
        return pd.DataFrame(at.breach_records(tail, list(groups.values())), list(groups))

    def latest_volatility(self, horizon: int = 5) -> Estimate:
        """The last row of :meth:`volatility_interval`, without the work of the others."""
        return self.at(horizon).latest_volatility()

    def latest_losses(self, horizon: int = 1, tail: float = 0.01) -> dict[str, Estimate]:
        """The last close's "value_at_risk" and "expected_shortfall".

        Their 95% intervals show how well the past has fixed the size of so rare a loss.
        """
        return self.at(horizon).latest_losses(checked_tail(tail))

    def latest(self, horizon: int = 1, tail: float = 0.01) -> dict[str, Estimate]:
        """The last close's "volatility", "value_at_risk" and "expected_shortfall"."""
        return {"volatility": self.latest_volatility(horizon), **self.latest_losses(horizon, tail)}

    @property
    def title(self) -> str:
        history = self._models.history
        title = f"Risk after the close of {day_name(history.dates[-1])}"
        if self._bar != "day":
            title += f", with horizons in {self._bar}s"
        if self.knows:
            title += f", knowing {listed(list(self.knows))}"
        return title + CAVEATS.get(self.causality, "")

    def summary(self, tail: float = 0.01) -> pd.DataFrame:
        """The last close's annualised volatility with its interval, and its losses at ``tail``."""
        rows = []
        for horizon in self.horizons:
            latest = self.latest(horizon, tail)
            row = latest.pop("volatility").columns("volatility") | {"tail": tail}
            rows.append(row | {name: loss.value for name, loss in latest.items()})
        return pd.DataFrame(rows, pd.Index(self.horizons, name="horizon"))

    @property
    def _bar(self) -> str:
        return bar_name(self._models.history.periods)

    def _printed(self) -> pd.DataFrame:
        return by_horizon(self.summary(), self._bar)

    def plot(self, ax: Axes | None = None, *, horizon: int | None = None) -> Axes:
        """Forecast volatility against what followed; by default at the longest horizon."""
        return self.at(max(self.horizons) if horizon is None else horizon).chart().plot(ax)

    def plot_losses(self, ax: Axes | None = None, *, horizon: int = 1, tail: float = 0.01) -> Axes:
        """Losses against the value at risk, with the breaches marked."""
        return self.at(horizon).loss_chart(checked_tail(tail)).plot(ax)

    def at(self, horizon: int) -> Horizon:
        """The bare arrays behind one horizon's tables, which the odds and the daily job read."""
        horizon = checked_horizon(horizon)
        if horizon not in self._known:
            self._known[horizon] = Horizon(self._models, horizon)
        return self._known[horizon]

    def _table(self, columns: dict[Key, np.ndarray], name: str | None = None) -> pd.DataFrame:
        history = self._models.history
        values = np.column_stack([history.padded(column) for column in columns.values()])
        return pd.DataFrame(values, history.prices.index, pd.Index(list(columns), name=name))

    def _regimes(self, labels: pd.Series | None) -> dict[str, np.ndarray]:
        history = self._models.history
        if labels is None:
            detector = QuantileDetector()
            if len(history.prices) < detector.window + detector.min_history:
                return {}
            labels = detector.detect(history.prices).labels
        found = pd.Categorical(align(labels, history.prices.index, "labels"))[history.skipped :]
        return {f"regime {name}": found.codes == code for code, name in enumerate(found.categories)}


def checked_tail(tail: float) -> float:
    if isinstance(tail, float) and _TAILS[1] < tail < 1:
        raise ValueError(f"tail is the chance of a worse loss: give {1 - tail:.4g}, not {tail:g}.")
    return number("tail", tail, *_TAILS)


def by_horizon(summary: pd.DataFrame, bar: str) -> pd.DataFrame:
    """A summary of risk as it is printed, with each row named by the span that it covers."""
    return summary.rename(lambda bars: f"next {bar}" if bars == 1 else f"next {bars:,} {bar}s")
