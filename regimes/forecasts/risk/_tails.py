"""What followed past forecasts, in units of each forecast: the quantiles behind risk and intervals.

This is filtered historical simulation, with a Pareto tail as in McNeil and Frey (2000).
A market's own outcomes are shrunk towards those of many markets, which rule while they are few.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial.laguerre import laggauss

from _regimes_base.schedule import Schedule
from regimes.forecasts._priors import LOG_RATIOS, LOSSES, usual_quantiles

from ._history import LONGEST_WINDOW, History

_INDEPENDENT_OUTCOMES = 1000  # in a window
_PARETO_SHARE = 10  # the worst tenth
# The prior of the tail's shape for one bar and for 21, and the losses that it is worth. Over many
# bars a fall feeds the volatility that deepens it, and few histories have the crashes to show it.
_USUAL_SHAPES, _SHAPE_EVIDENCE = (0.1, 0.35), 150
_SHAPES = 0.01, 0.5  # no loss is impossible, and the variance is finite
_POOLED_EVIDENCE = 50  # other markets are worth this many of a market's own outcomes
_FEWEST_OUTCOMES = 40
_DEPTHS, _WEIGHTS = laggauss(8)


class PastOutcomes:
    """At each quarter's start, the standardised outcomes known by then, from the highest down.

    With ``latest`` only the last quarter is kept, which is all that today's figures need.
    """

    def __init__(self, values: np.ndarray, history: History, horizon: int, latest: bool) -> None:
        window = min(_INDEPENDENT_OUTCOMES * horizon, LONGEST_WINDOW)
        first, quarter = history.first, history.year // 4
        if latest:
            first += (len(values) - 1 - first) // quarter * quarter
        refits = list(Schedule(len(values), first, quarter, window, horizon + 1).refits())
        known = np.isfinite(values)
        values, before = values[known], np.append(0, np.cumsum(known))
        self._samples = [
            np.sort(values[before[past.start] : before[past.stop]])[::-1] for past, _ in refits
        ]
        self.rows, self._horizon = slice(first, None), horizon
        self._days = [served.stop - served.start for _, served in refits]
        self._counts = np.array([len(sample) for sample in self._samples])
        # Overlapping outcomes reach their extremes in runs of about this many.
        self._run = (horizon + 1) / 2

    def central(self, tail: float) -> np.ndarray:
        """For each of ``rows``, the two ratios that are each passed with a chance of ``tail``.

        They lie either side of 1, however lopsided the past has been.
        """
        usual = np.exp(usual_quantiles(LOG_RATIOS, self._horizon, np.array([tail, 1 - tail])))
        ends = np.tile(usual, (len(self._samples), 1))
        for row, sample in enumerate(self._samples):
            if len(sample) >= max(_FEWEST_OUTCOMES, 5 * self._horizon):
                rank = max(tail * (len(sample) + self._run) - self._run + 1, 1.0)
                ends[row] = _at_ranks(sample, np.array([len(sample) + 1 - rank, rank]))
        usual, ends = (np.clip(each, (0, 1), (1, np.inf)) for each in (usual, ends))
        return self._shrunk(ends, usual)

    def independent_outcomes(self) -> float:
        """What the last quarter's sample and the prior are worth, in their tail."""
        return float(self._counts[-1] / self._run + _POOLED_EVIDENCE)

    def exceeded(self, tails: np.ndarray) -> np.ndarray:
        """For each of ``rows``, the losses that are exceeded with each of these chances."""
        usual = usual_quantiles(LOSSES, self._horizon, 1 - tails)
        own = np.tile(usual, (len(self._samples), 1))
        enough = np.flatnonzero(self._counts >= _FEWEST_OUTCOMES)
        if len(enough):
            threshold, chance, scale, shape = self._paretos[..., None]
            own[enough] = threshold + scale / shape * np.expm1(shape * np.log(chance / tails))
            for place in np.flatnonzero(chance < tails.max()):
                sample, body = self._samples[enough[place]], tails > chance[place]
                own[enough[place], body] = _at_ranks(sample, tails[body] * (len(sample) + 1))
        return self._shrunk(own, usual)

    def _shrunk(self, own: np.ndarray, usual: np.ndarray) -> np.ndarray:
        evidence = self._counts[:, None] / self._horizon
        shrunk = usual + evidence / (evidence + _POOLED_EVIDENCE) * (own - usual)
        return shrunk.repeat(self._days, axis=0)

    @cached_property
    def _paretos(self) -> np.ndarray:
        """Rows of thresholds, chances of passing them, and scales and shapes by L-moments."""
        samples = [sample for sample in self._samples if len(sample) >= _FEWEST_OUTCOMES]
        n = self._counts[self._counts >= _FEWEST_OUTCOMES]
        m, each = n // _PARETO_SHARE, np.arange(len(n))
        worst = np.zeros((len(n), m.max() + 1))
        for row, sample in zip(worst, samples, strict=True):
            row[: len(sample)] = sample[: len(row)]
        threshold = worst[each, m]
        running = (worst - threshold[:, None]).cumsum(axis=1)
        mean = running[each, m - 1] / m
        spread = (2 * running.cumsum(axis=1)[each, m - 1] / m - (m + 1) * mean) / (m - 1)
        own, evidence = np.where(mean > 0, 2 - mean / np.maximum(spread, 1e-9), 0.0), m / self._run
        usual = np.interp(np.log(self._horizon), np.log([1, 21]), _USUAL_SHAPES)
        shape = (evidence * own + _SHAPE_EVIDENCE * usual) / (evidence + _SHAPE_EVIDENCE)
        shape = np.clip(shape, *_SHAPES)
        # Doubt about the scale of an exponential tail makes it a Pareto tail of this shape.
        doubt = 1 / (evidence + _POOLED_EVIDENCE / _PARETO_SHARE)
        return np.array([threshold, (m + 1) / (n + 1), mean * (1 - shape), shape + doubt])


def value_at_risk(losses: PastOutcomes, units: np.ndarray, tail: float) -> np.ndarray:
    """The simple loss that is exceeded with a chance of ``tail``, on the rows of ``losses``."""
    return -np.expm1(-units[losses.rows] * losses.exceeded(np.array([tail]))[:, 0])


def expected_shortfall(losses: PastOutcomes, units: np.ndarray, tail: float) -> np.ndarray:
    """The mean of the value at risk over all smaller tails, by Gauss-Laguerre quadrature."""
    quantiles = losses.exceeded(tail * np.exp(-_DEPTHS))
    return -(np.expm1(-units[losses.rows, None] * quantiles) * _WEIGHTS).sum(axis=1)


def _at_ranks(sample: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    below = np.minimum(ranks.astype(np.intp), len(sample) - 1)
    return sample[below - 1] + (ranks - below) * (sample[below] - sample[below - 1])
