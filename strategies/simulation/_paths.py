"""The simulation engine: compound drawn days into outcomes, a few paths at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numba
import numpy as np
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic
from numpy.typing import NDArray

from _regimes_base.kernels import kernel
from _regimes_base.progress import track
from _regimes_base.threads import chunks, map_threads, run_threads
from strategies._inputs import Floats
from strategies.engine._metrics import annual_ratio, deviation

from ._resampling import LANES, Days, groups_of

OUTCOMES = ("total_return", "sharpe", "max_drawdown")

_EQUITY, _TOTAL, _TROUGH, _SQUARES, _OF_PEAK = range(5)
_N_SUMS, _N_STATE = 4, 5
_STRIDE = 8  # days that a path's state spends in registers


class DrawnReturns(NamedTuple):
    """One rule's returns on some groups of paths."""

    table: Floats
    days: Days  # positions in the table, in the shape (groups, horizon, LANES)
    drift: Floats | None = None  # for each path, a growth factor that every bar has besides


class Paths(Protocol):
    """A source of several rules' returns on the same paths."""

    @property
    def n_paths(self) -> int: ...

    @property
    def horizon(self) -> int: ...

    @property
    def days_a_task(self) -> int:
        """The simulated days that fit in the processor's cache at once."""

    def batches(self, groups: slice, rules: Sequence[int]) -> Iterator[DrawnReturns]:
        """A batch for each of these rules; the same on each call."""


def outcomes_of(
    paths: Paths, n_rules: int, periods: float, n_jobs: int | None, progress: bool
) -> Floats:
    """The ``OUTCOMES`` of each rule, in the shape (rules, 3, paths)."""
    sums = _sums_of(paths, n_rules, n_jobs, progress)
    if not np.isfinite(sums[:, _EQUITY]).all():
        raise ValueError(
            "The simulated equity overflowed. Pass simple returns as fractions (0.01 is 1%), "
            "not prices, or shorten the horizon."
        )
    # Each sum becomes its outcome in place, since there may be millions.
    for some in chunks(paths.n_paths, 65_536):
        total = sums[:, _TOTAL, some]
        risk = deviation(total, sums[:, _SQUARES, some], paths.horizon)
        total[:] = annual_ratio(total, risk, paths.horizon, periods)
    sums[:, _EQUITY] -= 1
    sums[:, _TROUGH] -= 1
    return sums[:, : len(OUTCOMES), : paths.n_paths]


def mean_returns(paths: Paths, n_rules: int, n_jobs: int | None) -> Floats:
    """Each rule's mean return on each path, in the shape (rules, paths)."""
    return _sums_of(paths, n_rules, n_jobs, False)[:, _TOTAL, : paths.n_paths] / paths.horizon


def equity_of(
    paths: Paths, rule: int, n_paths: int, marks: NDArray[np.int64], n_jobs: int | None
) -> Floats:
    """A rule's equity on the first paths after each of ``marks`` days: (marks, paths)."""
    width = groups_of(n_paths) * LANES
    sums, equity = np.empty((_N_SUMS, width)), np.empty((len(marks), width))

    def run(groups: slice) -> None:
        for batch in paths.batches(groups, [rule]):
            _compound(*batch, marks, groups.start * LANES, sums, equity)

    run_threads(run, tasks(paths, n_paths), n_jobs)
    return equity[:, :n_paths]


def _sums_of(paths: Paths, n_rules: int, n_jobs: int | None, progress: bool) -> Floats:
    sums = np.empty((n_rules, _N_SUMS, groups_of(paths.n_paths) * LANES))
    no_marks = np.empty(0, dtype=np.int64)

    def run(groups: slice) -> None:
        for batch, own in zip(paths.batches(groups, range(n_rules)), sums, strict=True):
            _compound(*batch, no_marks, groups.start * LANES, own, np.empty((0, 0)))

    work = tasks(paths, paths.n_paths)
    for _ in track(map_threads(run, work, n_jobs), len(work), "Simulating", progress):
        pass
    return sums


def tasks(paths: Paths, n_paths: int) -> list[slice]:
    """The groups of the first ``n_paths`` that are worked on together."""
    return chunks(groups_of(n_paths), 1 + paths.days_a_task // (LANES * paths.horizon))


@intrinsic
def _state_on_stack(_: Any) -> Any:
    """Room for a group's state. On the heap it might overlap the returns, for all that the
    compiler knows, and the loop over paths would not vectorise. The bootstrap would then
    take 1.7 times as long, and miss its speed target."""

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        return alloca_once(builder, context.get_data_type(numba.float64), size=_N_STATE * LANES)

    return numba.types.CPointer(numba.float64)(), allocate


@kernel
def _compound(
    table: Floats,
    days: Days,
    drift: Floats | None,
    marks: NDArray[np.int64],
    first: int,
    sums: Floats,
    equity: Floats,
) -> None:
    """From column ``first`` on, write each path's sums, and its equity after ``marks`` days."""
    state = numba.carray(_state_on_stack(), (_N_STATE, LANES))  # type: ignore[call-arg]
    for group in range(len(days)):
        column = first + group * LANES
        for lane in range(LANES):
            state[_EQUITY, lane] = state[_OF_PEAK, lane] = state[_TROUGH, lane] = 1.0
            state[_TOTAL, lane] = state[_SQUARES, lane] = 0.0
        step = 0
        for mark in range(len(marks) + 1):
            stop = marks[mark] if mark < len(marks) else days.shape[1]
            while step < stop:
                left = min(stop - step, _STRIDE)
                drawn = days[group, step:]
                for lane in range(LANES):
                    growth, of_peak = state[_EQUITY, lane], state[_OF_PEAK, lane]
                    total, squares = state[_TOTAL, lane], state[_SQUARES, lane]
                    trough = state[_TROUGH, lane]
                    for ahead in range(_STRIDE):
                        earned = table[drawn[min(ahead, left - 1), lane]]
                        if drift is not None:  # numba compiles this away
                            factor = drift[group * LANES + lane]
                            earned = (1.0 + earned) * factor - 1.0
                        earned *= ahead < left  # a stride's days past the stop earn nothing
                        growth *= 1.0 + earned
                        of_peak *= 1.0 + earned
                        of_peak = of_peak if of_peak < 1.0 else 1.0
                        trough = trough if trough < of_peak else of_peak
                        total += earned
                        squares += earned * earned
                    state[_EQUITY, lane], state[_OF_PEAK, lane] = growth, of_peak
                    state[_TOTAL, lane], state[_SQUARES, lane] = total, squares
                    state[_TROUGH, lane] = trough
                step += left
            if mark < len(marks):
                for lane in range(LANES):
                    equity[mark, column + lane] = state[_EQUITY, lane]
        for row in range(_N_SUMS):
            for lane in range(LANES):
                sums[row, column + lane] = state[row, lane]
