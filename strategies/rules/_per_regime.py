"""A rule for each regime."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from _regimes_base.checks import unknown
from _regimes_base.frames import dated_like
from _regimes_base.series import price_table
from strategies._inputs import Positions, Prices, labels_on

from ._decisions import decide


def per_regime(
    close: Prices,
    labels: pd.Series,
    rules: Mapping[Hashable, Positions | str],
    *,
    hindsight: bool = False,
) -> pd.Series:
    """Trade each regime by its own rule, and be flat in the others.

    Use it for a different rule or size in each regime. For one rule in one regime, its ``where`` is
    enough.

    Parameters
    ----------
    close : Series or DataFrame
    labels : Series
        The regime known at each close.
    rules : mapping
        For a regime: a name in ``RULES``, a rule, a function of prices, positions, or a constant.
    hindsight : bool
        Allow a function that looks ahead.

    Examples
    --------
    >>> close = pd.Series([100.0, 101.0, 102.0, 101.0])
    >>> labels = pd.Series(["low", "low", "high", "high"])
    >>> per_regime(close, labels, {"low": 0.5, "high": "mean_reversion"}).tolist()
    [0.5, 0.5, -1.0, 1.0]
    """
    dates = price_table(close).index
    regimes = labels_on(dates, dated_like(close, labels))
    positions = np.zeros(len(dates))
    for regime, rule in rules.items():
        if regime not in regimes.categories:
            raise ValueError(unknown("regime", regime, regimes.categories[:20]))
        own = decide(close, rule, hindsight).of_one_rule()
        positions = np.where(regimes == regime, own, positions)
    return pd.Series(positions, index=dates, name="per_regime")
