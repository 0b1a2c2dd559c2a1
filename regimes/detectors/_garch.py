"""Regimes as the states of a switching GARCH model."""

import math
from dataclasses import dataclass

import numpy as np

from _regimes_base.checks import whole_number

from ._refitted import HiddenStateDetector, StateFit

_TOL = 0.01  # of log-likelihood; a closer fit changes no probability that matters


@dataclass(frozen=True, repr=False, eq=False)
class GARCHDetector(HiddenStateDetector):
    """The likeliest state of a :class:`SwitchingGARCH`, by its filtered probabilities.

    The states differ in omega alone, the level that volatility returns to, and last a month or
    more on average. Volatility moves within each, so use this to find eras, and
    :class:`HMMDetector` to follow the volatility of the day.

    Parameters
    ----------
    n_states : int
        2 or 3.
    min_history, lookback, refit_every, max_iter, hindsight
        As for :class:`HMMDetector`.

    See Also
    --------
    SwitchingGARCH : The model, fitted once to a whole sample.
    HMMDetector : Follows the volatility of the day.

    References
    ----------
    Haas, Mittnik and Paolella (2004), "A new approach to Markov-switching GARCH models".

    Examples
    --------
    >>> import pandas as pd
    >>> returns = np.random.default_rng(0).normal(0, np.repeat([0.01, 0.03] * 3, 200))
    >>> GARCHDetector().detect(pd.Series(np.exp(returns.cumsum()))).labels.iloc[-1]
    'high'
    """

    _name = "garch"
    _most_states = 3

    def _check_model(self) -> None:
        self._settle(max_iter=whole_number("max_iter", self.max_iter, 1))

    @property
    def _fewest_days(self) -> int:
        return 20 * self.n_states

    def _fit_and_filter(self, moves: np.ndarray, known: int) -> StateFit:
        from _regimes_base.garch import fitting as garch  # it loads numba
        from regimes.models._garch import smoothed

        past = moves[:known].flatten()
        fit = garch.fit_levels(past, self.n_states, _TOL, self.max_iter)
        filtered = garch.run_filter(moves.flatten(), fit.point)
        probabilities = smoothed(filtered) if self.hindsight else filtered.beliefs
        n_parameters = self.n_states**2 + 4
        bic = n_parameters * math.log(known - 1) - 2 * fit.height
        return StateFit(probabilities, filtered.volatilities(past), bic, fit.converged)
