"""One forecast of any kind, as the daily job, the ledger, alerts and the page take it."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from _regimes_base.inference import UNKNOWN, Estimate, lags_for, newey_west, proportion
from _regimes_base.results import Result
from _regimes_base.series import periods_per_year
from _regimes_base.wording import bar_count

from ._scoring import Scoring

FEWEST_SCORES = 30  # for each bar of the horizon; below it, a normal interval says nothing


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """What a model says at every close about the next ``horizon`` bars, and what followed.

    Use it to read any of ``study[symbol].forecasts`` in the same way.

    Attributes
    ----------
    name
        What is forecast, such as "direction", or the name that you gave your own forecast.
    latest
        The last close's value, with its 95% interval where it has one.
    values, baselines, outcomes
        At each close: the forecast, the simplest rival's, and what followed, as ``scoring`` says.
        They share their dates, which end at the last close, and are NaN where not known.
    model
        The model and its settings in words. A ledger starts a new record when they change.
    subject
        What tells it from the model's other forecasts in a ledger: a regime, a tail or its name.
    first_scored
        The row from which it is scored.
    alert_above
        The daily job has news when the value rises past this.
    uses_regimes
        Whether it depends on the study's detector, which a ledger then counts as part of it.
    code
        The user's own functions and data in it, by which a ledger tells it from a namesake.

    Examples
    --------
    >>> import regimes
    >>> forecasts = regimes.study(regimes.sample_prices())["S&P 500"].forecasts
    >>> [(each.name, each.horizon) for each in forecasts[:3]]
    [('direction', 1), ('high regime', 5), ('high regime', 21)]
    """

    name: str
    scoring: Scoring
    horizon: int
    latest: Estimate
    values: pd.Series
    baselines: pd.Series
    outcomes: pd.Series
    _: KW_ONLY
    model: str
    subject: str = ""
    first_scored: int = 0
    alert_above: float | None = None
    uses_regimes: bool = False
    code: tuple[object, ...] = ()

    @cached_property
    def scores(self) -> pd.Series:
        """The score at each close that has one; see :meth:`Scoring.scores`."""
        history = (self.values, self.baselines, self.outcomes)
        scores = self.scoring.scores(*(each.to_numpy(np.float64) for each in history))
        scores[: self.first_scored] = np.nan
        rows = np.flatnonzero(np.isfinite(scores))
        return pd.Series(scores[rows], self.values.index.take(rows), name="score", copy=False)

    @property
    def score(self) -> Estimate:
        """The mean gain over the baseline, or the rate of breaches, with its 95% interval."""
        return mean_score(self.scores.to_numpy(), self.horizon, self.scoring is Scoring.LOSS)

    @property
    def title(self) -> str:
        ahead = bar_count(self.horizon, periods_per_year(self.values.index))
        return f"The forecast of {self.name}, {ahead} ahead, by {self.model}"

    def summary(self) -> pd.DataFrame:
        """The latest value and the mean score, each with its interval."""
        return pd.DataFrame([self.latest, self.score], ["latest", "score"])

    def _printed(self) -> pd.DataFrame:
        is_loss = self.scoring == Scoring.LOSS
        score = "Share of breaches" if is_loss else "Mean gain in score over the simplest rival"
        return self.summary().rename({"latest": "Latest forecast", "score": score})


def mean_score(scores: np.ndarray, horizon: int, is_rate: bool) -> Estimate:
    """With an interval that allows for overlapping horizons, once there are enough for one."""
    lags = lags_for(horizon)
    mean = proportion(scores, 0.95, lags) if is_rate else newey_west(scores, lags).estimate()
    return mean if len(scores) >= FEWEST_SCORES * horizon else UNKNOWN._replace(value=mean.value)
