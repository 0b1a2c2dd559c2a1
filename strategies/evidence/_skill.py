"""What a rule earns apart from the market's drift: by its timing, or as alpha."""

import math

import numpy as np

from strategies._inputs import Floats
from strategies.engine._pricing import Pricing


def timing(positions: Floats, outcomes: Floats) -> Floats:
    """Each position less its mean so far, times its outcome less the mean from then on.

    Whole-sample means would flatter slow mean reversion, whose later positions answer to the very
    returns in that mean (Stambaugh's bias). Here one factor is known at the close and the other
    holds only later returns, so without skill their product has a mean of zero.
    """
    return _less_mean_so_far(positions) * _less_mean_to_come(outcomes)


def alpha(positions: Floats, outcomes: Floats) -> Floats:
    """Each result less that of holding the market at the rule's beta.

    Their mean is the intercept of the results' regression on the outcomes. Each residual is
    weighted by its pull on that intercept, so their error allows for the beta being estimated.
    """
    if len(outcomes) < 2:
        return np.zeros(len(outcomes))
    results, drift = positions * outcomes, outcomes.mean()
    surprises = outcomes - drift
    if not (variance := (surprises * surprises).mean()) > 1e-20 * drift**2:
        return np.zeros(len(outcomes))
    unexplained = results - (results * surprises).mean() / variance * outcomes
    return unexplained - (unexplained - unexplained.mean()) * surprises * (drift / variance)


def p_of_the_better(t: float, correlation: float) -> float:
    """The two-sided p-value of a ``t`` that is the larger of two tests' with this correlation.

    It is twice that of one test where they are unrelated, and the same where they are one test.
    In between it is Hotelling's (1939) bound on the chance that the second passes alone.
    """
    if not t > 0:
        return 1.0
    alone = math.erfc(t / math.sqrt(2))
    second = math.acos(min(max(correlation, -1.0), 1.0)) / math.pi * math.exp(-t * t / 2)
    return min(alone + min(second, alone), 1.0)


def without_drift(net: Floats, positions: Floats, pricing: Pricing) -> Floats:
    """Take the drift out of each row of ``net`` that has gained from it, in place."""
    outcomes = pricing.excess
    surprises = _less_mean_to_come(outcomes)
    for results, decided in zip(net, positions, strict=True):
        held = pricing.held(decided)
        drift = held * outcomes - _less_mean_so_far(held) * surprises
        if drift.sum() > 0:
            results -= drift
    return net


def _less_mean_so_far(values: Floats) -> Floats:
    return values - values.cumsum() / np.arange(1.0, len(values) + 1)


def _less_mean_to_come(values: Floats) -> Floats:
    return np.ascontiguousarray(_less_mean_so_far(values[::-1])[::-1])
