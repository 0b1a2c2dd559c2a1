"""The answer to a question: a `Forecast`, with its skill and what drives it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _regimes_base import charts
from _regimes_base.inference import UNKNOWN, Estimate
from _regimes_base.series import day_name
from classifiers import ForecastScores
from regimes.forecasts._forecast import Forecast

from ._skill import ForecastSkill, SkillVerdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 1500
_PLOTTED = 0.9  # of the chart's height, below its legend


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answer(Forecast):
    """The chance of an event at every close, from :func:`forecast` or a study's ``forecasts``.

    Use the probability only if ``has_skill``, or at least if the verdict is "volatility alone".
    ``values`` has each close's probability as it was known then, so a rule may trade it.

    Attributes
    ----------
    event : str
        What is forecast, in words.
    evidence : ForecastSkill
        The p-values and the count of separate events behind the verdict.
    drivers : Series
        For each feature, how much higher the last probability is than it would be if that feature
        were as usual. They say what the model leans on, not that it is right to.

    Examples
    --------
    >>> import regimes
    >>> answer = regimes.forecast(regimes.sample_prices()["S&P 500"], "drawdown")
    >>> answer.event, answer.probability > answer.base_rate
    ('a fall of 5% within 21 days', True)
    """

    event: str
    evidence: ForecastSkill
    drivers: pd.Series

    @property
    def probability(self) -> float:
        """At the last close; ``latest`` has its interval too."""
        return self.latest.value

    @property
    def base_rate(self) -> float:
        """How often the event has happened so far."""
        return float(self.baselines.iloc[-1])

    @property
    def skill(self) -> Estimate:
        """The share of the base rate's squared error that the forecasts have removed."""
        return self.evidence.skill

    @property
    def skill_over_volatility(self) -> Estimate:
        """The same against a logistic regression on volatility alone."""
        return self.evidence.skill_over_volatility

    @property
    def verdict(self) -> SkillVerdict:
        """One of "skill", "volatility alone", "no skill", "unproven" and "too early"."""
        return self.evidence.verdict

    @property
    def has_skill(self) -> bool:
        """Whether the verdict is "skill"."""
        return self.verdict == "skill"

    @property
    def record(self) -> ForecastScores:
        """Every score against the base rate, with calibration and charts."""
        return self.evidence.record

    @property
    def title(self) -> str:
        day = day_name(self.values.index[-1])
        if math.isnan(self.probability):
            return f"There is no forecast of {self.event} on {day}: too little is known."
        chance = f"The chance of {self.event} is {self.probability:.1%} on {day}."
        return f"{chance}\n{self.evidence.reason}"

    def summary(self) -> pd.DataFrame:
        """The probability, the base rate and both skills, with their intervals."""
        rows = {
            "probability": self.latest,
            "base_rate": UNKNOWN._replace(value=self.base_rate),
            "skill": self.skill,
            "skill_over_volatility": self.skill_over_volatility,
        }
        return pd.DataFrame(rows.values(), list(rows))

    def _printed(self) -> pd.DataFrame:
        is_that_model = self.skill_over_volatility.value == 0
        return self.summary().drop(["skill_over_volatility"] if is_that_model else [])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The probability at each close against the base rate, shaded where the event followed."""
        from matplotlib.ticker import PercentFormatter

        ax, made = charts.axes(ax), self.values.notna()
        values, base_rates = self.values[made].to_numpy(), self.baselines[made].to_numpy()
        dates = charts.time_axis(ax, self.values.index)[made]
        if self.horizon > 1:  # single bars would shade half of the chart
            followed = (self.outcomes[made] == 1).to_numpy()
            edges = np.flatnonzero(np.diff(followed, prepend=False))
            shade: dict[str, Any] = {
                "color": charts.INK,
                "alpha": 0.12,
                "linewidth": 0,
                "label": "it followed",
            }
            heights = _PLOTTED * followed[edges]
            ax.fill_between(
                dates[edges], heights, step="post", transform=ax.get_xaxis_transform(), **shade
            )
        shown = charts.extremes(values, _MOST_POINTS)
        ax.plot(dates[shown], values[shown], color=charts.BLUE, linewidth=0.8, label="forecast")
        ax.plot(dates[shown], base_rates[shown], color=charts.INK, linewidth=1.2, label="base rate")
        ax.set_ylim(0, ax.get_ylim()[1] / _PLOTTED)
        ax.legend(loc="upper left", ncols=3, fontsize=8, frameon=False, borderaxespad=0.1)
        ax.yaxis.set_major_formatter(PercentFormatter(1.0, decimals=0))
        title = f"The chance of {self.event} (verdict: {self.verdict})"
        return charts.finish(ax, title, charts.time_label(self.values.index), "Probability")
