"""What a rule earns apart from the market's drift: by its timing, or as alpha."""

import math

import numpy as np

from _regimes_base.kernels import kernel
from strategies._inputs import Floats
from strategies.engine._pricing import Pricing, frozen

_SIZING_MATTERS = 0.5  # from this many standard errors


def timing_and_alpha(positions: Floats, outcomes: Floats) -> Floats:
    """Two rows, with what each day made by its timing, and as alpha over holding the market.

    Timing is the position less its mean so far, times the outcome less the mean from then on.
    Whole-sample means would flatter slow mean reversion, whose later positions answer to the very
    returns in that mean (Stambaugh's bias). Here one factor is known at the close and the other
    holds only later returns, so without skill their product has a mean of zero.

    Alpha is the result less that of holding the market at the rule's beta: its mean position, with
    each day weighted by its squared surprise. That is a regression's slope, but for a term that
    would turn bad timing into alpha where the drift dwarfs the noise, as in a cash fund. Each day
    also bears its pull on the beta, so the error of the mean allows for that being estimated.
    """
    found = np.zeros((2, len(outcomes)))
    if len(outcomes):
        _timing_and_alpha(frozen(positions), frozen(outcomes), *found)
    return found


@kernel
def _timing_and_alpha(positions: Floats, outcomes: Floats, timing: Floats, alpha: Floats) -> None:
    n, to_come = len(outcomes), 0.0
    for day in range(n - 1, -1, -1):
        to_come += outcomes[day]
        timing[day] = outcomes[day] - to_come / (n - day)
    drift, held, squares, at_risk = to_come / n, 0.0, 0.0, 0.0
    for day in range(n):
        square = (outcomes[day] - drift) ** 2
        held += positions[day]
        squares += square
        at_risk += positions[day] * square
        timing[day] *= positions[day] - held / (day + 1)
    if squares > 1e-20 * n * drift * drift:  # more than the rounding error of a constant
        beta, pull = at_risk / squares, n * drift / squares
        for day in range(n):
            square = (outcomes[day] - drift) ** 2
            alpha[day] = (positions[day] - beta) * (outcomes[day] - pull * square)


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
    """Take the drift out of each row of ``net`` that has gained from it, in place.

    That leaves its timing; or its alpha, if it holds so much less when risk is high that the two
    differ. The choice does not look at which did better, so each row is still one test.
    """
    outcomes = pricing.excess
    squares = (outcomes - outcomes.mean()) ** 2
    to_beta = squares / max(squares.sum(), 1e-300)
    for results, decided in zip(net, positions, strict=True):
        held = pricing.held(decided)
        timing, alpha = timing_and_alpha(held, outcomes)
        # einsum, not BLAS, whose sums depend on its number of threads.
        by_sizing = (held.mean() - np.einsum("i,i", held, to_beta)) * outcomes.sum()
        is_sized = by_sizing > _SIZING_MATTERS * math.sqrt(np.einsum("i,i", alpha, alpha))
        drift = held * outcomes - (alpha if is_sized else timing)
        if drift.sum() > 0:
            results -= drift
    return net
