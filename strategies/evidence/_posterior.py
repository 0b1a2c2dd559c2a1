"""What a rule's mean result is today, given its past: the one model behind every expectation."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from _regimes_base.inference import DEFAULT_LAGS, Estimate, newey_west, tails
from _regimes_base.kernels import kernel
from strategies._inputs import Floats

PRIOR_YEARS = 8  # a mean's prior is worth this many years of results of zero
# Breaks on neighbouring days say nearly the same of today, so each run of them is one normal.
_MOST_RUNS = 128


class MeanToday(NamedTuple):
    """The posterior of today's mean result after costs: a mixture of normal distributions.

    The results are taken as normal, with the variance that their mean's Newey-West error implies.
    At even odds they have one mean throughout, or one break, on any day from 2% to 98% of the
    way. Each mean before costs has a normal prior at zero that is worth eight years of bars, and
    the mean cost is taken off afterwards. So a short record is shrunk a lot, and one that has
    turned is judged by its late part.

    Attributes
    ----------
    weights, means, deviations : ndarray
        The parts of the mixture. Every figure is NaN if the results never vary.
    noise : float
        The standard deviation of one result.
    cost : float
        The mean cost. Add it to a figure for the same before costs.
    """

    weights: Floats
    means: Floats
    deviations: Floats
    noise: float
    cost: float

    @classmethod
    def of(
        cls, net: Floats, cost: float, periods_per_year: float, lags: int = DEFAULT_LAGS
    ) -> Self:
        """From the results after costs, oldest first, and their mean cost; in any one unit."""
        mean = newey_west(net, lags)
        if math.isnan(mean.t):
            return cls(np.ones(1), np.full(1, math.nan), np.full(1, math.nan), math.nan, cost)
        noise, parts = mean.error * math.sqrt(len(net)), np.zeros((3, 1 + _MOST_RUNS))
        _mix(np.cumsum(net + cost) / noise, float(PRIOR_YEARS * periods_per_year), parts)
        weights, sums, squares = parts[:, parts[0] > 1e-100]
        means = sums / weights
        deviations = np.sqrt(squares / weights - means**2)
        return cls(weights / weights.sum(), noise * means - cost, noise * deviations, noise, cost)

    @property
    def p_now(self) -> float:
        """The probability that the mean is positive."""
        return _below(self.weights, -self.means, self.deviations, 0.0)[0]

    def p_gain(self, n_results: float) -> float:
        """The probability that the next ``n_results`` add up to a gain."""
        deviations = np.sqrt(self.deviations**2 + self.noise**2 / n_results)
        return self._replace(deviations=deviations).p_now

    def estimate(self, level: float = 0.95) -> Estimate:
        """The expected result, with its interval."""
        low, high = self.quantiles(tails(level)).tolist()
        return Estimate(float((self.weights * self.means).sum()), low, high)

    def quantiles(self, chances: ArrayLike) -> Floats:
        """The mean's quantiles. Those of uniform ``chances`` are draws from the posterior."""
        found = np.array(chances, dtype=np.float64, ndmin=1)
        _invert(self.weights, self.means, self.deviations, found)
        return found


# These kernels avoid the methods max, min and sum, for which numba would import SciPy's BLAS.
@kernel
def _mix(sums: Floats, prior: float, parts: Floats) -> None:
    """Each part's weight, and its first two moments times that. The first has no break.

    ``sums`` are the running totals of the results before costs, in standard deviations. A
    stretch of k days with the total s has a mean of s / (k + prior), and the evidence
    ``exp(s^2 / 2 (k + prior)) * sqrt(prior / (k + prior))``.
    """
    n, total = len(sums), sums[-1]
    first, last = max(math.ceil(0.02 * n), 1), min(math.floor(0.98 * n), n - 1)
    n_breaks = last + 1 - first
    fits = np.empty(n_breaks)
    for place in range(n_breaks):
        day = first + place
        early, late = sums[day - 1], total - sums[day - 1]
        fits[place] = 0.5 * (early * early / (day + prior) + late * late / (n - day + prior))
    steady = 0.5 * total * total / (n + prior)
    highest = max(steady, max(fits))
    _add(parts, 0, math.exp(steady - highest) * math.sqrt(prior / (n + prior)), total, n + prior)
    a_run = -(-n_breaks // _MOST_RUNS)
    for start in range(0, n_breaks, a_run):
        part = 1 + start // a_run
        for place in range(start, min(start + a_run, n_breaks)):
            day = first + place
            late_days = n - day + prior
            weight = math.exp(fits[place] - highest) * prior / math.sqrt((day + prior) * late_days)
            _add(parts, part, weight / n_breaks, total - sums[day - 1], late_days)


@kernel(inline="always")
def _add(parts: Floats, part: int, weight: float, total: float, days: float) -> None:
    variance = 1.0 / days
    mean = total * variance
    parts[0, part] += weight
    parts[1, part] += weight * mean
    parts[2, part] += weight * (variance + mean * mean)


@kernel
def _below(weights: Floats, means: Floats, deviations: Floats, x: float) -> tuple[float, float]:
    """The mixture's probability under ``x``, and its density there."""
    chance = density = 0.0
    for part in range(len(weights)):
        z = (x - means[part]) / deviations[part]
        chance += weights[part] * 0.5 * math.erfc(-z / math.sqrt(2.0))
        density += weights[part] * math.exp(-0.5 * z * z) / deviations[part]
    return chance, density / math.sqrt(2.0 * math.pi)


@kernel
def _invert(weights: Floats, means: Floats, deviations: Floats, chances: Floats) -> None:
    """Turn ``chances`` into quantiles, by Newton's steps inside a bracket."""
    reach, centre = 9 * max(deviations), 0.0
    for part in range(len(weights)):
        centre += weights[part] * means[part]
    for place in range(len(chances)):
        low, high, x = min(means) - reach, max(means) + reach, centre
        for _ in range(100):
            chance, density = _below(weights, means, deviations, x)
            miss = chance - chances[place]
            if not abs(miss) > 1e-11:
                break
            low, high = (low, x) if miss > 0 else (x, high)
            x -= miss / density
            if not low < x < high:
                x = 0.5 * (low + high)
        chances[place] = x
