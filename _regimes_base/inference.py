"""Means and frequencies of serially dependent series, and p-values adjusted for many tests."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _regimes_base.kernels import kernel

DEFAULT_LAGS = 10
SIGNIFICANCE = 0.05


class Estimate(NamedTuple):
    """A value, and the ends of its interval."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """As a table holds it: under ``name``, ``name_low`` and ``name_high``."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class Mean(NamedTuple):
    """A sample mean and its standard error."""

    value: float
    error: float

    @property
    def t(self) -> float:
        """The mean in standard errors; NaN where there is no variation to measure it against."""
        return self.value / self.error if self.error > 1e-12 * abs(self.value) else math.nan

    @property
    def p_value(self) -> float:
        """Two-sided, against a mean of zero."""
        return math.erfc(abs(self.t) / math.sqrt(2))

    def estimate(self, level: float = 0.95) -> Estimate:
        """The mean with its normal confidence interval."""
        reach = NormalDist().inv_cdf(tails(level)[1]) * self.error
        return Estimate(self.value, self.value - reach, self.value + reach)


def tails(level: float) -> tuple[float, float]:
    """The two quantiles that bound a central interval."""
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95; got {level}.")
    return (1 - level) / 2, (1 + level) / 2


def lags_for(horizon: int) -> int:
    """Newey-West lags: Bartlett's weights fade, so they must reach well past an overlap."""
    return DEFAULT_LAGS + 3 * (horizon - 1)


def newey_west(values: ArrayLike, lags: int = DEFAULT_LAGS) -> Mean:
    """The mean of ``values`` with a Bartlett-kernel standard error.

    It equals statsmodels' HAC error, whose import alone takes longer than a whole study.
    """
    sample = np.asarray(values, dtype=np.float64)
    n = len(sample)
    if n < 2:
        return Mean(float(sample[0]) if n else math.nan, math.nan)
    mean, error = float(sample.mean()), np.empty(1)
    _running_errors(sample - mean, np.array([n]), int(lags), np.empty(1), error)
    return Mean(mean, float(error[0]))


def running_t(
    values: NDArray[np.float64], counts: NDArray[np.intp], lags: int = DEFAULT_LAGS
) -> NDArray[np.float64]:
    """:func:`newey_west`'s t of the first ``counts`` values, which ascend; 0 where it has none."""
    means, errors = np.zeros((2, len(counts)))
    _running_errors(np.array(values), counts, lags, means, errors)
    return np.divide(means, errors, out=np.zeros(len(counts)), where=errors > 1e-6 * np.abs(means))


@kernel
def _running_errors(
    values: NDArray[np.float64],
    counts: NDArray[np.intp],
    lags: int,
    means: NDArray[np.float64],
    errors: NDArray[np.float64],
) -> None:
    """Bartlett's weighted autocovariances add up to the squared sums of all runs of lags + 1
    values, less their mean. Only the runs that the end cuts short are summed for each count.
    """
    totals = np.zeros(len(values) + 1)
    squares = products = lengths = 0.0
    done = 0
    for place in range(len(counts)):
        n = counts[place]
        if n < 2:
            continue
        total = totals[done]
        for end in range(done + 1, n + 1):
            total += values[end - 1]
            totals[end], length = total, min(end, lags + 1)
            run = total - totals[end - length]
            squares += run * run
            products += run * length
            lengths += length * length
        done, mean = n, total / n
        spread = squares - 2 * mean * products + mean * mean * lengths
        for end in range(n + 1, n + lags + 1):
            start = max(end - lags - 1, 0)
            spread += (total - totals[start] - mean * (n - start)) ** 2
        means[place], errors[place] = mean, math.sqrt(abs(spread) / (lags + 1)) / n


def proportion(events: np.ndarray, level: float, lags: int) -> Estimate:
    """A frequency with Wilson's interval, on as many independent rows as these are worth."""
    if not len(events):
        return UNKNOWN
    share, error = newey_west(events, lags)
    n = min(len(events), share * (1 - share) / error**2) if error > 0 else len(events)
    return wilson(share, n, level)


def wilson(share: float, n: float, level: float = 0.95) -> Estimate:
    """A frequency among ``n`` independent rows, with Wilson's interval."""
    pull = NormalDist().inv_cdf(tails(level)[1]) ** 2 / n
    centre, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return Estimate(share, min(max(low, 0.0), share), max(min(high, 1.0), share))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values so that the chance of any false discovery is held, under any dependence.

    Use it on the ``p_edge`` of every rule that you tried.

    With the ``m`` p-values in ascending order, the i-th becomes
    ``min(1, max((m - j + 1) * p[j] for j <= i))``.

    Parameters
    ----------
    p_values : array-like
        One p-value for each test of the family. NaN stays NaN and is not counted.

    References
    ----------
    Holm (1979), "A simple sequentially rejective multiple test procedure".

    Examples
    --------
    >>> holm([0.01, 0.04, float("nan"), 0.03]).round(2).tolist()
    [0.03, 0.06, nan, 0.06]
    """
    raw = np.asarray(p_values, dtype=np.float64)
    flat = raw.ravel()
    outside = (flat < 0) | (flat > 1)
    if outside.any():
        raise ValueError(f"p-values must lie between 0 and 1; got {flat[outside][0]:g}.")
    n_tests = np.count_nonzero(~np.isnan(flat))
    ascending = np.argsort(flat)[:n_tests]  # NaN sorts last
    adjusted = np.full(flat.shape, np.nan)
    adjusted[ascending] = np.maximum.accumulate(flat[ascending] * np.arange(n_tests, 0, -1))
    return np.minimum(adjusted, 1.0).reshape(raw.shape)


def p_of_no_difference(figures: Sequence[Mean]) -> float:
    """Cochran's (1954) test that independent estimates share one value; NaN without two errors."""
    from scipy.special import chdtrc

    known = [figure for figure in figures if 0 < figure.error < math.inf]
    if len(known) < 2:
        return math.nan
    values, errors = np.array(known).T
    pooled = np.average(values, weights=errors**-2)
    return float(chdtrc(len(known) - 1, np.sum(((values - pooled) / errors) ** 2)))
