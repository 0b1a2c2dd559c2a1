"""The one pool of local processes, and independent tasks run on it."""

import gc
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar

from _regimes_base.processes import follow_parent, may_fork

Outcome = TypeVar("Outcome", covariant=True)

_QUEUED_EACH = 3


class Task(Protocol[Outcome]):
    """Work that carries all that it needs, so that it can be sent to another machine."""

    def run(self) -> Outcome: ...


_inherited: list[Task[Any]] = []  # filled only in a fork


@contextmanager
def process_pool(n_processes: int, tasks: Sequence[Task[Any]] = ()) -> Iterator[futures.Executor]:
    """Forks where that is safe, and otherwise new interpreters. None outlives the block.

    A fork inherits the ``tasks``, the imports and the loaded kernels, which saves seconds.
    """
    others = multiprocessing.active_children()
    if forks := may_fork():
        gc.freeze()  # or each would copy every page that its collector walks
        context = multiprocessing.get_context("fork")
        pool = futures.ProcessPoolExecutor(n_processes, context, _set_up, (os.getpid(), tasks))
    else:
        # Not joblib.Parallel, whose idle workers linger for minutes and hold up a child's exit.
        from joblib.externals import loky

        pool = loky.ProcessPoolExecutor(
            n_processes, initializer=_set_up, initargs=(os.getpid(), ())
        )
    try:
        yield pool
    except futures.BrokenExecutor as error:
        raise OSError(
            "A worker process died, perhaps for lack of memory. Try fewer cores (n_jobs, "
            "--jobs); a sweep with a checkpoint resumes."
        ) from error
    except BaseException:  # Ctrl-C must not wait for the tasks that are running
        for process in set(multiprocessing.active_children()) - set(others):
            process.terminate()
        raise
    finally:
        pool.shutdown()
        if forks:
            gc.unfreeze()


def on_processes(tasks: Sequence[Task[Outcome]], n_processes: int) -> Iterator[tuple[int, Outcome]]:
    """Each task's place with its outcome. Few are queued, so outcomes cannot pile up unread."""
    are_inherited, waiting = may_fork(), iter(range(len(tasks)))
    queued: dict[futures.Future[Outcome], int] = {}
    with process_pool(n_processes, tasks) as pool:
        while True:
            for place in islice(waiting, _QUEUED_EACH * n_processes - len(queued)):
                run = partial(_run_inherited, place) if are_inherited else tasks[place].run
                queued[pool.submit(run)] = place
            if not queued:
                return
            for future in futures.wait(queued, return_when=futures.FIRST_COMPLETED).done:
                yield queued.pop(future), future.result()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Our own threads or processes already fill the cores."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _set_up(parent: int, tasks: Sequence[Task[Any]]) -> None:
    one_blas_thread()
    follow_parent(parent)
    gc.set_threshold(20_000)  # only the collector frees a figure
    _inherited.extend(tasks)


def _run_inherited(place: int) -> Any:
    return _inherited[place].run()
