"""Run independent tasks on a dask.distributed cluster."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from ._processes import Outcome, Task

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client | None"  # an address, or the caller's own connection

_CONNECT_SECONDS = 10
_LOOK_SECONDS = 2
_PATIENCE_SECONDS = 600  # long enough for a cluster to start new workers
_FEWEST_QUEUED = 64

logger = logging.getLogger("regimes.research")


def on_cluster(
    tasks: Sequence[Task[Outcome]], scheduler: Scheduler
) -> Iterator[tuple[int, Outcome]]:
    """Run on Dask.

    A task carries its own prices and nothing is scattered, so Dask can run a lost worker's tasks
    again elsewhere. Few are queued at a time, which bounds the scheduler's memory.
    """
    try:
        import distributed
    except ImportError:
        raise ValueError(
            'A scheduler needs the cluster extra: pip install "dask[distributed]".'
        ) from None

    with _connect(distributed.Client, scheduler) as client:
        waiting = enumerate(tasks)
        queued: dict[distributed.Future, int] = {}
        try:
            while True:
                room = max(_FEWEST_QUEUED, 2 * _wait_for_a_worker(client)) - len(queued)
                for place, task in islice(waiting, max(room, 0)):
                    queued[client.submit(task.run, pure=False)] = place
                if not queued:
                    return
                with suppress(TimeoutError), client.as_current():
                    distributed.wait(list(queued), _LOOK_SECONDS, "FIRST_COMPLETED")
                for future in [future for future in queued if future.done()]:
                    yield queued.pop(future), future.result()
        except (distributed.CancelledError, distributed.KilledWorker) as error:
            raise OSError(
                f"The cluster lost its scheduler or its workers ({type(error).__name__}). "
                "Run it again; a sweep with a checkpoint resumes."
            ) from error
        finally:
            for future in queued:
                future.release()


def _wait_for_a_worker(client: "Client") -> int:
    """The cluster's threads, once it has any."""
    if not (n_threads := sum(client.nthreads().values())):
        logger.warning(
            "The Dask scheduler has no workers. Waiting up to %g minutes for one.",
            _PATIENCE_SECONDS / 60,
        )
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not n_threads:
        if time.monotonic() > deadline:
            raise OSError(
                "The Dask scheduler still has no workers. Start one with `dask worker` and run it "
                "again; a sweep with a checkpoint resumes."
            )
        time.sleep(_LOOK_SECONDS)
        n_threads = sum(client.nthreads().values())
    return n_threads


def _connect(client_type: type, scheduler: Scheduler) -> AbstractContextManager[Any]:
    if isinstance(scheduler, client_type):
        return nullcontext(scheduler)  # the caller's to close
    try:
        return client_type(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise OSError(
            f"No Dask scheduler answers at {scheduler!r}. Start one with `dask scheduler` and give "
            "the address that it prints, such as tcp://host:8786."
        ) from error
