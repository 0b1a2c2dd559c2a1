"""Sizing by how the symbols will move together."""

from functools import cached_property

import numpy as np
import pandas as pd

from _regimes_base.correlation import CorrelationWalk, Shocks, shared_days
from _regimes_base.kernels import kernel
from _regimes_base.series import week_and_month
from strategies._inputs import Floats, Mask

from ._panel import Panel

_MOST_SWEEPS, _SETTLED = 1000, 1e-10


class JointRisk:
    """A panel's correlations for the coming week, as ``regimes.forecast_covariance`` has them."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._week, self._month = week_and_month(panel.periods_per_year)

    def volatility(self, exposures: Floats) -> Floats:
        """The portfolio's at each close, from its weights times the symbols' own volatilities.

        A weekend that some of the symbols take off keeps Friday's gain from diversifying.
        """
        gross, diversified = np.abs(exposures).sum(axis=1), np.full(len(exposures), np.nan)
        with np.errstate(invalid="ignore"):
            together = self._correlations.volatilities(exposures[self._rows])
            diversified[self._rows] = together / gross[self._rows]
        return gross * pd.Series(diversified).ffill().fillna(1.0).to_numpy()

    def equal_contributions(self, ready: Mask) -> Floats:
        """Weights times volatilities at which each ``ready`` symbol adds as much risk as any other.

        They are found again each month, and when other symbols are ready. While one's correlations
        are not known, it gets the mean of the others.
        """
        places = np.maximum(np.cumsum(self._rows) - 1, 0)
        solved = ready & self._correlations.known[places]
        is_due = np.arange(len(ready)) % self._month == 0
        is_due[1:] |= (solved[1:] != solved[:-1]).any(axis=1)
        found = np.ones((is_due.sum(), ready.shape[1]))
        for exposures, row in zip(found, np.flatnonzero(is_due), strict=True):
            if (chosen := solved[row]).any():
                matrix = self._correlations.matrix(places[row])[np.ix_(chosen, chosen)]
                balanced = _balanced(np.ascontiguousarray(matrix))
                exposures[chosen] = balanced / balanced.mean()
        return found[np.cumsum(is_due) - 1]

    @cached_property
    def _rows(self) -> Mask:
        return shared_days(self._panel.close)

    @cached_property
    def _correlations(self) -> CorrelationWalk:
        shocks = Shocks(self._panel.close[self._rows], self._panel.clocks())
        return CorrelationWalk(shocks, self._week)


@kernel(fastmath={"reassoc"})
def _balanced(correlations: Floats) -> Floats:
    """The positive x with every ``x[i] * (correlations @ x)[i]`` at 1.

    Each x in turn solves its own quadratic (Griveau-Billion, Richard and Roncalli 2013).
    """
    n = len(correlations)
    x = np.full(n, np.sqrt(n / correlations.sum()))
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for i in range(n):
            others = -x[i]
            for j in range(n):
                others += correlations[i, j] * x[j]
            root = (np.sqrt(others * others + 4) - others) / 2
            largest, x[i] = max(largest, abs(root / x[i] - 1)), root
        if largest < _SETTLED:
            break
    return x
