"""Features and outcomes in time order, with the warm-up left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.frames import dated
from classifiers._features import DIRECTIONS
from classifiers._horizon import horizon_of
from classifiers._outside import labels_on
from classifiers._tables import MISSING, encode_outcomes
from classifiers._timeline import in_time_order, warm_up

_NO_AND_YES = (list(DIRECTIONS.categories), [0, 1], [-1, 1])


@dataclass(frozen=True)
class TrainingRows:
    """What forecasts learn from. An outcome is a position in ``classes``, or ``MISSING``."""

    features: pd.DataFrame
    outcomes: np.ndarray
    horizon: int
    classes: np.ndarray  # sorted
    regime: pd.Series | None

    @classmethod
    def of(
        cls, X: ArrayLike, y: ArrayLike, horizon: int | None, regime: pd.Series | None = None
    ) -> "TrainingRows":
        """From the first row of ``X`` that has every feature; the regime is by default its own."""
        table, target = in_time_order(X, y)
        horizon = horizon_of(y, horizon, target.index, walked=True)
        codes, classes = encode_outcomes(target, declared=True)
        if len(classes) < 2:
            both = _no_and_yes(classes)
            if both is None:
                raise ValueError(f"y holds only {classes.tolist()}; it needs two classes or more.")
            codes = np.array([*map(both.index, classes), MISSING])[codes]
            classes = np.array(both)
        first, features = warm_up(table), pd.DataFrame(table, index=target.index)
        regime = dated(regime, "regime labels")
        if isinstance(regime, pd.Series) and (among := regime.index.isin(features.index)).any():
            regime = regime[among]  # X may have dropped incomplete rows
        regime = features.get("regime") if regime is None else labels_on(regime, features.index)
        regime = None if regime is None else regime.iloc[first:]
        return cls(features.iloc[first:], codes[first:], horizon, classes, regime)

    @property
    def is_yes_or_no(self) -> bool:
        """Whether one probability needs no name: that of "up", of True or of 1."""
        return _no_and_yes(self.classes) is not None

    def named_outcomes(self, first: int) -> pd.Series:
        """The outcomes from row ``first`` on."""
        outcomes = pd.Categorical.from_codes(self.outcomes[first:], self.classes, ordered=True)
        return pd.Series(outcomes, index=self.features.index[first:], name="outcome")


def _no_and_yes(classes: np.ndarray) -> list | None:
    return next((pair for pair in _NO_AND_YES if set(classes.tolist()) <= set(pair)), None)
