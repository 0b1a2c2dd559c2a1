"""A rule for each regime."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.causality import weakest
from _regimes_base.checks import unknown
from _regimes_base.declared import DeclaredSeries, with_series
from _regimes_base.frames import dated_like
from _regimes_base.series import closes
from strategies._inputs import Positions, Prices, labels_on

from ._decisions import DecidedPositions, decide


def per_regime(
    close: Prices,
    labels: pd.Series,
    rules: Mapping[Hashable, Positions | str],
    *,
    series: DeclaredSeries | None = None,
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
    series : mapping, optional
        As for :func:`backtest`.
    hindsight : bool
        Allow a function that looks ahead.

    See Also
    --------
    allocate : The same for several symbols.
    regimes.QuantileDetector : Makes the labels.

    Examples
    --------
    >>> close = pd.Series([100.0, 101.0, 102.0, 101.0])
    >>> labels = pd.Series(["low", "low", "high", "high"])
    >>> per_regime(close, labels, {"low": 0.5, "high": "mean_reversion"}).tolist()
    [0.5, 0.5, -1.0, 1.0]
    """
    rules, labels = dated_like(close, dict(rules)), dated_like(close, labels)
    return decide_by_regime(with_series(close, series), rules, labels, hindsight).positions


def decide_by_regime(
    prices: Prices,
    rules: Mapping[Any, Positions | DecidedPositions | str],
    labels: pd.Series,
    hindsight: bool = False,
    volatility: pd.Series | None = None,
) -> DecidedPositions:
    """What :func:`decide` makes of each regime's rule on its days; flat on the others.

    The causality is that of the rules, as nothing here can see how ``labels`` were made.
    """
    close = closes(prices)
    dates, regimes = close.index, labels_on(close, dated_like(prices, labels))
    positions, causalities = np.zeros(len(dates)), []
    for regime, rule in rules.items():
        if regime not in regimes.categories:
            raise ValueError(unknown("regime", regime, regimes.categories[:20]))
        own = decide(prices, rule, hindsight, volatility)
        positions = np.where(regimes == regime, own.of_one_rule(), positions)
        causalities.append(own.causality)
    return DecidedPositions(
        pd.Series(positions, dates, name="per_regime"), weakest("built in", *causalities)
    )
