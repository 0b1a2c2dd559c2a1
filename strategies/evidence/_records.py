"""What the SPA and Romano-Wolf tests keep of a batch of variants, in a form that merges.

The tests only ask for the largest resampled t among the variants up to some rank. Going up the
ranks of a batch, that maximum rises a few times in each resample; those records are all that is
kept. A family of any size can so be tested in batches, in any order, on any machine.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from _regimes_base.kernels import kernel

from ._moments import Floats, Moments
from ._weights import Weights


class LuckRecords(NamedTuple):
    """Each variant's t, and how large luck made it in each resample."""

    t: Floats
    maxima: Floats  # (3, resample): Hansen's lower, consistent and upper null distributions
    record_t: Floats  # the t of the variant that set a record
    record_resample: NDArray[np.int32]
    record_value: Floats

    def spa_p_values(self) -> Floats:
        """The lower, consistent and upper p-values of "no variant has a positive mean"."""
        best = np.fmax.reduce(self.t, initial=0.0)
        return self._p_value(np.count_nonzero(self.maxima >= best, axis=1))

    def adjusted_p_values(self) -> Floats:
        """Each variant's step-down p-value; 1 where its mean is not measurably positive."""
        candidates = np.flatnonzero(self.t > 0)
        ascending = candidates[np.argsort(self.t[candidates])]
        order = np.argsort(self.record_t)
        records = self.record_t[order], self.record_resample[order], self.record_value[order]
        as_lucky = np.zeros(len(ascending), np.int64)
        _count_as_lucky(self.t[ascending], *records, self.maxima.shape[1], as_lucky)
        adjusted = np.ones(len(self.t))
        adjusted[ascending[::-1]] = np.maximum.accumulate(self._p_value(as_lucky[::-1]))
        return adjusted

    def _p_value(self, as_lucky: NDArray[np.int64]) -> Floats:
        # The sample counts as one of the resamples, so no p-value is zero.
        return (as_lucky + 1) / (self.maxima.shape[1] + 1)


def gather(rows: Floats, moments: Moments, weights: Weights, days: NDArray[np.intp]) -> LuckRecords:
    """The evidence on ``rows``, whose values fall on ``days`` of the weights' calendar."""
    t = moments.t
    ascending = np.argsort(t)[: np.count_nonzero(~np.isnan(t))]  # NaN sorts last
    ranked = t[ascending, None]
    luck = weights.resampled_t(rows, moments, days)[ascending]
    # Hansen's recentring: a clear loser is resampled as a loser, and does not raise the bar.
    hopeless = ranked < -math.sqrt(2 * math.log(math.log(len(days))))
    nulls = luck + np.minimum(ranked, 0.0), luck + np.where(hopeless, ranked, 0.0), luck
    # The step-down does without it: a lucky rule makes its opposite look a clear loser, which
    # would lower the bar just when it matters.
    running = np.maximum.accumulate(np.maximum(luck, 0.0))
    # A record below its own variant's t is below that of every later rank too.
    rank, resample = np.nonzero((np.diff(running, axis=0, prepend=0.0) > 0) & (running >= ranked))
    return LuckRecords(
        t,
        np.array([null.max(axis=0, initial=0.0) for null in nulls]),
        ranked[rank, 0],
        resample.astype(np.int32),
        running[rank, resample],
    )


def merge(batches: Sequence[LuckRecords]) -> LuckRecords:
    """The evidence on all the batches' variants, in their order."""
    t, maxima, *records = zip(*batches, strict=True)
    return LuckRecords(np.concatenate(t), np.max(maxima, axis=0), *map(np.concatenate, records))


@kernel
def _count_as_lucky(
    t: Floats,
    record_t: Floats,
    record_resample: NDArray[np.int32],
    record_value: Floats,
    n_resamples: int,
    as_lucky: NDArray[np.int64],
) -> None:
    """For each ascending ``t``, the resamples in which a variant ranked no higher reached it."""
    reached = np.zeros(n_resamples)
    record = 0
    for variant in range(len(t)):
        bar = t[variant]
        while record < len(record_t) and record_t[record] <= bar:
            resample = record_resample[record]
            reached[resample] = max(reached[resample], record_value[record])
            record += 1
        count = 0
        for resample in range(n_resamples):
            count += reached[resample] >= bar
        as_lucky[variant] = count
