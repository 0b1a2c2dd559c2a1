"""Each regime in plain figures: what the markets did on the bars that followed its labels."""

import itertools
import math

import numpy as np
import pandas as pd

from _regimes_base.inference import UNKNOWN, Estimate, newey_west
from _regimes_base.series import periods_per_year

from ._labels import OWN

_FEWEST_BARS = 30
_LAGS = 21  # volatility outlasts the usual ten


def describe_states(labels: pd.Series, moves: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """A row for each regime and column of ``moves``; a column of ``levels`` is not a market."""
    per_year, rows = periods_per_year(labels.index), {}
    for regime, after in _bars_after(labels, moves).items():
        for name, own in after.items():
            volatility = mean = level = UNKNOWN
            if name in levels:
                level = _mean(levels[name].loc[after.index].to_numpy())
            else:
                variance = _mean(per_year * own.to_numpy() ** 2)
                volatility = Estimate(*np.sqrt(np.maximum(variance, 0)).tolist())
                mean = _mean(per_year * own.to_numpy())
            correlation = UNKNOWN if name == OWN else _correlation(after[OWN], own)
            rows[regime, name] = (
                {"days": len(own)}
                | volatility.columns("volatility")
                | mean.columns("return")
                | (correlation.columns("correlation") if moves.shape[1] > 1 else {})
                | (level.columns("level") if levels.shape[1] else {})
            )
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["regime", "market"])


def state_correlations(labels: pd.Series, moves: pd.DataFrame) -> pd.DataFrame:
    """A row for each regime and pair of columns of ``moves``."""
    rows = [
        (regime, one, other, *_correlation(after[one], after[other]))
        for regime, after in _bars_after(labels, moves).items()
        for one, other in itertools.combinations(moves, 2)
    ]
    keys = ["regime", "market", "with"]
    return pd.DataFrame(rows, columns=[*keys, *UNKNOWN.columns("correlation")]).set_index(keys)


def _bars_after(labels: pd.Series, moves: pd.DataFrame) -> dict[object, pd.DataFrame]:
    """A bar's own move helps to set its label, so it would flatter the difference."""
    before = labels.shift().loc[moves.index]
    return {regime: moves[before == regime] for regime in labels.cat.categories}


def _mean(values: np.ndarray) -> Estimate:
    mean = newey_west(values, _LAGS)
    return mean.estimate() if len(values) >= _FEWEST_BARS else UNKNOWN._replace(value=mean.value)


def _correlation(one: pd.Series, other: pd.Series) -> Estimate:
    """The interval is of Fisher's z, from what each bar adds to the correlation."""
    if not (one.std() > 0 and other.std() > 0):
        return UNKNOWN
    x, y = (((own - own.mean()) / own.std(ddof=0)).to_numpy() for own in (one, other))
    r = float(np.clip((x * y).mean(), -1 + 1e-12, 1 - 1e-12))
    z = _mean(math.atanh(r) + (x * y - r * (x**2 + y**2) / 2) / (1 - r**2))
    return Estimate(*map(math.tanh, z))
