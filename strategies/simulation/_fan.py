"""The figures of a fan chart, which another process can draw without the rules behind them."""

from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd


class Fan(NamedTuple):
    """What is drawn of a simulation, under the names that it has there."""

    name: Hashable
    bands: pd.DataFrame
    realised: pd.Series | None
    risk: pd.Series
    loss_probability: float
    level: float
    n_paths: int
    horizon: int
    periods_per_year: float

    @classmethod
    def of(cls, simulation: object) -> "Fan":
        return cls(*(getattr(simulation, name) for name in cls._fields))
