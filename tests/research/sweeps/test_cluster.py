"""A real scheduler and worker processes, which listen on 127.0.0.1 alone."""

import socket
import sys

import pandas as pd
import pytest

from regimes import sweep
from regimes.research.sweeps._checkpoints import Checkpoint

distributed = pytest.importorskip("distributed")


@pytest.mark.slow
def test_the_same_bits_on_dask_though_a_worker_is_killed(
    cluster, markets, grid, tmp_path, monkeypatch
):
    address, workers = cluster
    grid = grid | {"long_only": [False, True], "move_threshold": [0, 0.005, 0.01]}
    local = sweep(markets, grid, n_jobs=1)
    lost = []

    def save_then_kill(self, *arguments, save=Checkpoint.save):
        save(self, *arguments)
        if not lost:
            names = client.run(lambda dask_worker: dask_worker.name)
            lost.extend(keys for at, keys in client.processing().items() if names[at] == "w0")
            workers[0].kill()

    with distributed.Client(address, set_as_default=False) as client:
        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "save", save_then_kill)
            remote = sweep(markets, grid, scheduler=address, checkpoint=tmp_path / "kept")
        assert lost[0], "The worker had no work in hand when it was killed."
        assert len(client.nthreads()) == 1
        pd.testing.assert_frame_equal(remote.table, local.table, check_exact=True)
        assert remote.overfitting_probability == local.overfitting_probability

        # The user's own client, a function that only this process knows, and a bad symbol.
        call = markets | {"short": markets["edge"].head(99)}, {"rule": lambda x: x.diff() > 0}
        remote, local = sweep(*call, scheduler=client), sweep(*call)
        pd.testing.assert_frame_equal(remote.table, local.table, check_exact=True)
        assert remote.failures == local.failures != {}
        assert client.status == "running"


@pytest.mark.slow
def test_a_scheduler_that_does_not_answer_is_named(markets, monkeypatch):
    monkeypatch.setattr("regimes.research._cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound, so that nothing else can answer on this port
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(OSError, match=f"No Dask scheduler answers at '{address}'"):
            sweep(markets, scheduler=address)


def test_without_dask_the_extra_is_named(markets, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"cluster extra.*dask\[distributed\]"):
        sweep(markets, scheduler="unused")


@pytest.mark.slow
def test_losing_every_worker_is_said_and_ends_the_wait(cluster, markets, grid, monkeypatch, caplog):
    address, workers = cluster
    monkeypatch.setattr("regimes.research._cluster._PATIENCE_SECONDS", 1)
    submit = distributed.Client.submit

    def kill_then_submit(*arguments, **options):
        for worker in workers:
            worker.kill()
        return submit(*arguments, **options)

    monkeypatch.setattr(distributed.Client, "submit", kill_then_submit)
    with pytest.raises(OSError, match="still has no workers"):
        sweep(markets, grid, scheduler=address)
    assert "has no workers. Waiting" in caplog.text
