"""Rules that trade a probability which the bars carry as a column, such as a forecast."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ._rule import Rule, TwoSidedRule, option

if TYPE_CHECKING:
    import pandas as pd

    from strategies._inputs import Floats


@dataclass(frozen=True)
class ForecastRule(Rule):
    """It is flat while there is no forecast."""

    verb: ClassVar[str]

    column: str

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(name=f"{self.verb}:{self.column}", needs=(self.column,))

    def _why_not_without(self, columns: list[str]) -> str:
        return (
            f"The rule {self.name} needs a forecast or a series called {self.column!r}. Declare it."
        )

    def _chances(self, prices: pd.DataFrame, low: float, high: float) -> Floats:
        if low > high:
            raise ValueError(f"low ({low:g}) must not be above high ({high:g}).")
        chances = prices[self.column].to_numpy(np.float64, na_value=np.nan)
        if ((chances < 0) | (chances > 1)).any():
            raise ValueError(f"{self.name} trades a probability, and {self.column} is not one.")
        return chances


@dataclass(frozen=True)
class FollowForecast(ForecastRule, TwoSidedRule):
    """Be long while the probability is above ``high``, and short while it is under ``low``."""

    verb = "follow"

    low: float | None = option(None, "Go short under this probability.", most=1.0)
    high: float | None = option(None, "Go long over this probability.", most=1.0)

    def sides(self, prices: pd.DataFrame) -> Floats:
        high = max(0.5, self.low or 0.0) if self.high is None else self.high
        low = min(0.5, high) if self.low is None else self.low
        chances = self._chances(prices, low, high)
        return 1.0 * (chances > high) - (chances < low)


@dataclass(frozen=True)
class AvoidForecast(ForecastRule):
    """Hold all under ``low``, nothing from ``high``, and less and less between them.

    With one of the two it steps aside there. With neither it holds one minus the probability.
    """

    verb = "avoid"

    low: float | None = option(None, "Be fully long under this probability.", most=1.0)
    high: float | None = option(None, "Be flat from this probability.", most=1.0)

    def sides(self, prices: pd.DataFrame) -> Floats:
        given = [level for level in (self.low, self.high) if level is not None] or [0.0, 1.0]
        low, high = given[0], given[-1]
        chances = self._chances(prices, low, high)
        if low == high:
            return np.where(chances < high, 1.0, 0.0)
        return np.nan_to_num((high - chances) / (high - low)).clip(0, 1).astype(np.float64)


BY_VERB = {kind.verb: kind for kind in (FollowForecast, AvoidForecast)}
