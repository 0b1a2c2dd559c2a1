"""The few steps that several detectors take to make their labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from _regimes_base.series import periods_per_year
from _regimes_base.wording import bar_name

OWN = "this market"  # among the others that a detector watches

# Values this close are one value that rounding has split, so they must share a label.
TIE = 1e-10

_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("low", "medium", "high", "extreme"),
}


def volatility_names(n_regimes: int) -> Sequence[str]:
    """The names of volatility regimes, calmest first."""
    between = (f"level {rank}" for rank in range(2, n_regimes))
    return _NAMES.get(n_regimes) or ("low", *between, "high")


def label_series(codes: np.ndarray, names: Sequence[str], index: pd.Index) -> pd.Series:
    """Ordered labels on ``index``; ``codes`` are those of its last days, with -1 for none."""
    padded = np.concatenate([np.full(len(index) - len(codes), -1), codes])
    labels = pd.Categorical.from_codes(padded, list(names), ordered=True)
    return pd.Series(labels, index=index, name="regime")


def require_bars(close: pd.Series, needed: int, name: str, remedy: str) -> None:
    """Refuse a history too short to give even one label."""
    if len(close) < needed:
        bar = bar_name(periods_per_year(close.index))
        raise ValueError(
            f"The {name} detector needs at least {needed} {bar}s of prices, but there are "
            f"{len(close)}. Give it a longer history, or {remedy}."
        )
