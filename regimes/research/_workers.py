"""Where studies, sweeps and charts run: on as many cores or machines as repay their start."""

import multiprocessing
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from _regimes_base.kernels import is_first_run
from _regimes_base.processes import may_fork
from _regimes_base.progress import track
from _regimes_base.threads import chunks, map_threads, thread_count, threads_at_most

from ._cluster import Scheduler, on_cluster
from ._processes import Task, on_processes, one_blas_thread, process_pool

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_TRIED_HERE = 3  # the first also loads the kernels, which a fork then inherits
_WORTH_A_FORK, _WORTH_A_START = 0.25, 5.0  # seconds of work
_BATCH_SECONDS = 0.1
_BATCHES_ON_A_CLUSTER, _LARGEST_BATCH = 64, 16
_SYMBOLS_A_DRAWER = 5  # whose charts repay one more import of matplotlib
_MOST_DRAWERS = 3  # more would wait for the study


@dataclass(frozen=True)
class _Batch(Generic[Item, Outcome]):
    work: Callable[[Item], Outcome]
    items: Sequence[Item]

    def run(self) -> list[Outcome]:
        with threads_at_most(1):  # the other batches have the other cores
            return [self.work(item) for item in self.items]


@dataclass(frozen=True)
class Workers:
    """Where work runs: on ``n_jobs`` local cores, or on a Dask ``scheduler``."""

    n_jobs: int | None = None
    scheduler: Scheduler = None

    def __post_init__(self) -> None:
        thread_count(self.n_jobs)

    def map(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], description: str
    ) -> Iterator[Outcome]:
        """``work(item)`` for each item, in order. It must not depend on where it runs."""
        return track(self._outcomes(work, items), len(items), description)

    def run(
        self, tasks: Sequence[Task[Outcome]], *, long: bool
    ) -> Generator[tuple[int, Outcome], None, None]:
        """Yield each task's place with its outcome, in any order.

        ``long`` says that there are several seconds of work, which repays the start of processes.
        Threads start at once, but only kernels run side by side in them.
        """
        if not tasks:
            return
        n_cores = min(thread_count(self.n_jobs), len(tasks))
        if self.scheduler is not None:
            yield from on_cluster(tasks, self.scheduler)
        elif n_cores > 1 and long and not multiprocessing.current_process().daemon:
            yield from on_processes(tasks, n_cores)
        else:
            with one_blas_thread():
                yield from enumerate(map_threads(lambda task: task.run(), tasks, n_cores))

    @contextmanager
    def drawing(self, n_symbols: int, prepare: Callable[[], object]) -> Iterator[Executor | None]:
        """Processes that ``prepare``, and then draw while this one computes; None if none pays.

        matplotlib holds the GIL, so threads cannot share its work, and only a fork starts quickly.
        A first run draws for itself: compiling takes its time, and the memory that a process would.
        """
        if (n_cores := thread_count(self.n_jobs)) == 1 or not may_fork() or is_first_run():
            yield None
            return
        n_processes = min(-(-n_symbols // _SYMBOLS_A_DRAWER), n_cores, _MOST_DRAWERS)
        with process_pool(n_processes) as pool:
            for _ in range(n_processes):
                pool.submit(prepare)
            yield pool

    def _outcomes(
        self, work: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome]:
        if self.scheduler is not None:
            yield from self._in_batches(work, items, len(items) // _BATCHES_ON_A_CLUSTER)
            return
        worth_it, each = _WORTH_A_FORK if may_fork() else _WORTH_A_START, []
        for done, item in enumerate(items, start=1):
            started = time.perf_counter()
            with threads_at_most(self.n_jobs):
                outcome = work(item)
            each.append(time.perf_counter() - started)
            yield outcome
            seconds, left = min(each[1 - _TRIED_HERE :]), len(items) - done
            is_known = done >= _TRIED_HERE and left > 1
            if is_known and seconds * left > worth_it and thread_count(self.n_jobs) > 1:
                yield from self._in_batches(work, items[done:], int(_BATCH_SECONDS / seconds))
                return

    def _in_batches(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], size: int
    ) -> Iterator[Outcome]:
        size = min(max(size, 1), _LARGEST_BATCH)
        batches = [_Batch(work, items[rows]) for rows in chunks(len(items), size)]
        early: dict[int, list[Outcome]] = {}
        due = 0
        with closing(self.run(batches, long=True)) as finished:
            for place, outcomes in finished:
                early[place] = outcomes
                while due in early:
                    yield from early.pop(due)
                    due += 1
