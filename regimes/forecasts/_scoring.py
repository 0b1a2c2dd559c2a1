"""The ways in which a forecast is scored, alike in its walk forward and in a ledger."""

from __future__ import annotations

from enum import StrEnum

import numpy as np


class Scoring(StrEnum):
    """What a forecast's value and outcome are. A ledger stores it as an entry's ``kind``.

    Attributes
    ----------
    DIRECTION
        The probability of a rise. The outcome is the return, and no change counts as a rise.
    REGIME, EVENT
        The probability of a regime, or of any other event. The outcome is 1 or 0.
    VARIANCE
        The expected sum of squared log returns. The outcome is that sum.
    LOSS
        A limit of loss, as a positive fraction. The outcome is the return.
    """

    DIRECTION = "direction"
    REGIME = "regime"
    EVENT = "event"
    VARIANCE = "variance"
    LOSS = "value_at_risk"

    def scores(self, values: np.ndarray, baselines: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """For a limit of loss, 1 if it was breached. Otherwise the gain over the baseline.

        The gain is in Brier score for a probability, and in QLIKE for a variance.
        """
        if self is Scoring.LOSS:
            return np.where(np.isnan(values + outcomes), np.nan, outcomes < -values)
        if self is Scoring.VARIANCE:
            with np.errstate(divide="ignore", invalid="ignore"):
                return outcomes / baselines - outcomes / values + np.log(baselines / values)
        if self is Scoring.DIRECTION:
            outcomes = np.where(np.isnan(outcomes), np.nan, outcomes >= 0)
        return (baselines - outcomes) ** 2 - (values - outcomes) ** 2

    @property
    def is_settled_by_prices(self) -> bool:
        """Whether closes alone give the outcome, so that it is known without the model."""
        return self not in (Scoring.REGIME, Scoring.EVENT)

    def outcome(self, closes: np.ndarray) -> float:
        """Of a forecast that prices settle, from its own close to the last of its horizon."""
        if self is Scoring.VARIANCE:
            return float(np.sum(np.diff(np.log(closes)) ** 2))
        return float(closes[-1] / closes[0] - 1)
