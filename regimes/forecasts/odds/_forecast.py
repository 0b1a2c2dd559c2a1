"""The odds of each regime, as users get them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.alignment import Day, first_row
from _regimes_base.causality import CAVEATS, Causality
from _regimes_base.checks import whole_number
from _regimes_base.inference import UNKNOWN, Estimate
from _regimes_base.results import Result
from _regimes_base.series import day_name, periods_per_year
from _regimes_base.wording import bar_count
from classifiers import ForecastScores
from classifiers.evaluation import Scorer, scored_rows
from regimes.detectors import Detection

from . import _charts as charts
from . import _counting as counting
from ._model import OddsModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class RegimeForecast(Result):
    """The result of :func:`forecast_regime`. Every row uses nothing after that day's close.

    Tables have a row for each close and a column for each regime, and are NaN in the warm-up.

    Attributes
    ----------
    horizon : int
    detection : Detection
        The regimes that are forecast.
    causality : str
        How far it is known that neither the detector nor the forecast of risk looks ahead.
    """

    horizon: int
    detection: Detection
    level: float
    causality: Causality
    _model: OddsModel
    _first_scored: int = 0

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """The probability of each regime ``horizon`` bars later."""
        return self._table(self._model.probabilities)

    @property
    def low(self) -> pd.DataFrame:
        """The low end of each probability's credible interval."""
        return self._table(self._bounds[0])

    @property
    def high(self) -> pd.DataFrame:
        """The high end of each probability's credible interval."""
        return self._table(self._bounds[1])

    @property
    def chain(self) -> pd.DataFrame:
        """The first rival: a Markov chain fitted to the labels so far."""
        return self._table(self._chain)

    @property
    def base_rate(self) -> pd.DataFrame:
        """The second rival: each regime's share of the days so far."""
        return self._table(self._base_rate)

    @property
    def outcomes(self) -> pd.Series:
        """The regime that followed; missing where it is not known yet."""
        labels = self.detection.labels
        outcomes = pd.Categorical.from_codes(self._model.outcomes, dtype=labels.dtype)
        return pd.Series(outcomes, labels.index, name="outcome")

    @cached_property
    def latest(self) -> dict[Hashable, Estimate]:
        """The last close's probability of each regime, with its interval."""
        low, high = self._model.bounds(self.level, slice(-1, None))
        rows = np.column_stack([self._model.probabilities[-1], low[-1], high[-1]]).tolist()
        return {name: Estimate(*row) for name, row in zip(self._names, rows, strict=True)}

    @cached_property
    def switch(self) -> Estimate:
        """The chance that the last close's regime ends within the horizon, if only for a day."""
        code = self._model.codes[-1]
        if code < 0:
            return UNKNOWN
        trips = self._model.return_trips(slice(-1, None))
        chance, (low, high) = trips.probabilities(), trips.bounds(self.level)
        stays = self.latest[self._names[code]]
        pairs = (stays.value, chance), (stays.high, low), (stays.low, high)
        return Estimate(*(float(1 - same * (1 - trip[0, 1])) for same, trip in pairs))

    @cached_property
    def switches(self) -> pd.DataFrame:
        """Each close's "probability" of a switch, the "chain"'s, and whether one "happened"."""
        model = self._model
        trips = model.padded(model.return_trips(slice(None)).probabilities()[:, 1])
        stays_a_day = model.of_own_regime(counting.chain(model.codes, len(self._names), 1))
        columns = {
            "probability": 1 - model.of_own_regime(model.probabilities) * (1 - trips),
            "chain": 1 - stays_a_day**self.horizon,
            "happened": np.where(model.has_switched < 0, np.nan, model.has_switched),
        }
        return pd.DataFrame(columns, self.detection.labels.index)

    @property
    def rival(self) -> Hashable:
        """The likeliest regime at the horizon, other than that of the last close."""
        return self._names[self._model.rival]

    @property
    def drivers(self) -> pd.Series:
        """What makes the last close's odds, largest first.

        Each figure is a share of the log-odds of :attr:`rival` against the present regime, so a
        positive one speaks for a switch.
        """
        effects = sorted(self._model.drivers().items(), key=lambda effect: -abs(effect[1]))
        return pd.Series(dict(effects), dtype=np.float64, name="log_odds")

    @cached_property
    def scores(self) -> pd.Series:
        """The record: "days", and the Brier skill over each rival with its interval and p-value."""
        figures = {"days": float(self._scored.sum())}
        for name, scorer in (
            ("chain", self._against_chain),
            ("base_rate", self._against(self._base_rate)),
        ):
            figures |= scorer.estimate("brier_skill").columns(f"skill_over_{name}")
            figures[f"p_value_over_{name}"] = scorer.p_value
        return pd.Series(figures)

    @property
    def skill(self) -> Estimate:
        """The share of the Markov chain's squared error that these forecasts have removed."""
        return self._against_chain.estimate("brier_skill")

    @cached_property
    def record(self) -> ForecastScores:
        """Every score against the base rate, with the calibration, confusion matrix and charts."""
        given = (self.probabilities, self._base_rate, self._model.outcomes, self._scored)
        return scored_rows(*given, self.level, self.horizon)

    def since(self, day: Day) -> RegimeForecast:
        """The same forecasts, with their record kept from ``day``, as by ``evaluate_from``."""
        return self.scored_from(first_row(self.detection.labels.index, day))

    def scored_from(self, row: int) -> RegimeForecast:
        """:meth:`since`, by the position of the close."""
        return replace(self, _first_scored=row)

    @property
    def title(self) -> str:
        found, (skill, low, high) = self.detection, self.skill
        today = "no label" if pd.isna(found.labels.iloc[-1]) else found.labels.iloc[-1]
        heading = (
            f"The {found.name} regime {self.ahead} after {day_name(found.labels.index[-1])} "
            f"({today} now){CAVEATS.get(self.causality, '')}"
        )
        if np.isnan(low):
            return f"{heading}\nToo few forecasts to judge"
        finding = "Beats" if low > 0 else "Does not beat"
        return (
            f"{heading}\n{finding} a Markov chain: Brier skill {skill:.2f} ({low:.2f} to "
            f"{high:.2f}) over {self._scored.sum():,} forecasts"
        )

    @property
    def ahead(self) -> str:
        """The horizon in words, such as "5 days"."""
        return bar_count(self.horizon, periods_per_year(self.detection.labels.index))

    def summary(self) -> pd.DataFrame:
        """The last close's odds with their interval, beside those of the rivals."""
        columns = ["probability", "probability_low", "probability_high"]
        table = pd.DataFrame(list(self.latest.values()), columns=columns)
        table = table.assign(chain=self._chain[-1], base_rate=self._base_rate[-1])
        return table.set_axis(pd.Index(self._names, name="regime"))

    def plot(self, ax: Axes | None = None, *, of: Hashable = None, bars: int = 504) -> Axes:
        """The last ``bars`` forecasts of regime ``of``, by default the last, and what followed."""
        name = self._names[-1 if of is None else self.record.position(of)]
        tables = (self.probabilities, self.low, self.high, self.chain)
        shown = pd.concat([table[name] for table in tables], axis=1, keys=charts.LINES)
        shown["followed"] = self.outcomes == name
        ahead = f"{self.ahead}, with hindsight" if self.causality == "hindsight" else self.ahead
        return charts.odds(shown.dropna().tail(whole_number("bars", bars)), name, ahead, ax)

    def plot_calibration(self, ax: Axes | None = None, *, of: Hashable = None) -> Axes:
        """How often regime ``of``, by default the last, followed each level of forecast."""
        return self.record.plot_calibration(ax, of=self._names[-1] if of is None else of)

    def plot_drivers(self, ax: Axes | None = None) -> Axes:
        """:attr:`drivers` as bars."""
        return charts.drivers(self.drivers, self.rival, self.detection.labels.iloc[-1], ax)

    @cached_property
    def _names(self) -> list[Hashable]:
        return self.detection.labels.array.categories.tolist()

    @cached_property
    def _chain(self) -> np.ndarray:
        return counting.chain(self._model.codes, len(self._names), self.horizon)

    @cached_property
    def _base_rate(self) -> np.ndarray:
        return counting.base_rate(self._model.codes, len(self._names))

    @cached_property
    def _bounds(self) -> list[np.ndarray]:
        return self._model.bounds(self.level, slice(None))

    @cached_property
    def _scored(self) -> np.ndarray:
        rows = (self._model.outcomes >= 0) & ~np.isnan(self._model.probabilities[:, 0])
        rows[: self._first_scored] = False
        return rows

    @cached_property
    def _against_chain(self) -> Scorer:
        return self._against(self._chain)

    def _against(self, rival: np.ndarray) -> Scorer:
        model, rows = self._model, np.flatnonzero(self._scored)
        forecasts, rivals = (each.take(rows, axis=0) for each in (model.probabilities, rival))
        return Scorer(
            forecasts, rivals, model.outcomes[rows], self._names, self.level, self.horizon
        )

    def _table(self, values: np.ndarray) -> pd.DataFrame:
        labels = self.detection.labels
        table = pd.DataFrame(values, labels.index, labels.array.categories)
        table.attrs["horizon"] = self.horizon
        return table
