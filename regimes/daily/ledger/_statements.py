"""What a ledger is given: each model's forecasts or position at a market's last close."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from _regimes_base.inference import lags_for, newey_west
from regimes.forecasts import Forecast
from regimes.forecasts._forecast import FEWEST_SCORES

POSITION = "position"  # the kind of entry that is no forecast; the others are named by `Scoring`


class Expectation(NamedTuple):
    """An entry's score in the backtest: its mean, the spread of one, and the mean's error."""

    expected: float = math.nan
    spread: float = math.nan
    error: float = math.nan

    @classmethod
    def of(cls, scores: np.ndarray, horizon: int = 1) -> Self:
        """From the scores of past days. The spread allows for their dependence."""
        if len(scores) < FEWEST_SCORES * horizon:
            return cls()
        mean, error = newey_west(scores, lags_for(horizon))
        return cls(mean, error * math.sqrt(len(scores)), error)


class Entry(NamedTuple):
    """One forecast, or one position.

    Attributes
    ----------
    baseline
        The simplest rival's forecast; for a position, the one held before it.
    outcomes
        What followed each earlier close, if prices alone do not tell.
    """

    kind: str
    value: float
    horizon: int = 1
    subject: str = ""
    low: float = math.nan
    high: float = math.nan
    baseline: float = math.nan
    expectation: Expectation = Expectation()
    outcomes: pd.Series | None = None

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        """The latest value of ``forecast``, with how it fared when walked forward."""
        value, low, high = forecast.latest
        return cls(
            forecast.scoring.value,
            value,
            forecast.horizon,
            forecast.subject,
            low,
            high,
            float(forecast.baselines.iloc[-1]),
            Expectation.of(forecast.scores.to_numpy(), forecast.horizon),
            None if forecast.scoring.is_settled_by_prices else forecast.outcomes,
        )


class ModelIdentity(NamedTuple):
    """What a ledger knows a model by.

    Attributes
    ----------
    label
        Its name and settings, which say all there is to say of a built-in model.
    recipe
        A digest of the user's own code in it, if any.
    holds_data
        Whether it draws on a series or array, which grows each day and so is in no digest.
    outputs
        Its labels or values on every day, if it has code or data of the user's in it.
    role
        Whether it forecasts, or holds positions alone or in a portfolio, which is stored as "book".
    """

    label: str
    recipe: str = ""
    holds_data: bool = False
    outputs: pd.Series | None = None
    role: Literal["forecasts", "rule", "book"] = "forecasts"


class Statement(NamedTuple):
    """All that one model says of one market. ``terms`` are those of its paper trade."""

    model: ModelIdentity
    entries: Sequence[Entry]
    regime: str | None = None
    verdict: str | None = None
    terms: Mapping[str, object] | None = None
