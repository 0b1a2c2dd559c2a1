"""The deflated Sharpe ratio."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ._moments import Floats, Moments, as_rows, describe


def deflated_sharpe(
    returns: pd.DataFrame | pd.Series | ArrayLike,
    *,
    benchmark: pd.Series | ArrayLike = 0.0,
    n_trials: int | None = None,
    independent: bool = False,
) -> pd.Series:
    """The confidence that each variant's Sharpe ratio is above what the luckiest would reach.

    Use it on the best of a search, whose ratio is flattered by having been picked.

    ``Phi((SR - SR0) * sqrt((T - 1) / (1 - skew * SR + (kurtosis - 1) / 4 * SR**2)))``, where
    ``SR0`` is the expected best of ``n_trials`` worthless variants whose Sharpe ratios are as
    spread out as these. Above 0.95 is evidence of skill.

    Parameters
    ----------
    returns : DataFrame, Series or array
        Returns after costs, a column for every variant tried.
    benchmark : float or Series, default 0
        The return to beat on each day.
    n_trials : int, optional
        How many variants were tried, if more than are given. The spread is then at least what
        luck alone gives, ``1 / sqrt(T - 1)``, because the variants kept understate it.
    independent : bool
        Take the spread to be just that. Use it when variants truly differ, as a rule and its
        opposite do: their spread grows with an edge, and would hide it.

    Returns
    -------
    Series
        A probability for each variant; NaN where the returns never vary.

    See Also
    --------
    overfitting_probability : Whether picking the best works at all.

    References
    ----------
    Bailey and Lopez de Prado (2014), "The deflated Sharpe ratio".

    Examples
    --------
    >>> returns = np.random.default_rng(1).normal(0.001, 0.01, 1000)
    >>> [round(deflated_sharpe(returns, n_trials=n).item(), 2) for n in (1, 100)]
    [0.93, 0.14]
    """
    rows, names = as_rows(returns, benchmark)
    if n_trials is not None and n_trials < len(rows):
        raise ValueError(f"n_trials is {n_trials}, but {len(rows)} variants are given.")
    moments = describe(rows)
    defined = moments.sharpe[~np.isnan(moments.sharpe)]
    spread: Floats | float = float(defined.std(ddof=1)) if len(defined) > 1 else 0.0
    if independent:
        spread = luck_spread(moments)
    elif n_trials is not None and n_trials > len(rows):
        spread = np.maximum(spread, luck_spread(moments))
    return pd.Series(deflate(moments, n_trials or len(rows), spread), names, name="deflated_sharpe")


def deflate(moments: Moments, n_trials: int, spread: Floats | float) -> Floats:
    """The deflated ratios, given the standard deviation of the trials' one-period ratios."""
    return ndtr((moments.sharpe - spread * expected_maximum(n_trials)) / moments.sharpe_error)


def luck_spread(moments: Moments) -> Floats:
    """The standard deviation of the one-period Sharpe ratios of independent, worthless trials."""
    return 1 / np.sqrt(moments.days - 1)


def expected_maximum(n: int) -> float:
    """The mean of the largest of ``n`` standard normal values, by Gumbel's approximation."""
    if n == 1:
        return 0.0
    return -(1 - np.euler_gamma) * ndtri(1 / n) - np.euler_gamma * ndtri(1 / (n * math.e))
