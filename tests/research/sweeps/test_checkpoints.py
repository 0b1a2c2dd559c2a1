import signal
import subprocess
import sys

import pandas as pd
import pytest

import regimes
import strategies
from regimes import sweep
from regimes.research.sweeps import _checkpoints as checkpoints

KILLED_AFTER_TWO_BATCHES = """
import os, pickle, signal, sys
from regimes import sweep
from regimes.research.sweeps import _run as workers
from regimes.research.sweeps._checkpoints import Checkpoint

def save_then_die(self, *arguments, save=Checkpoint.save):
    save(self, *arguments)
    if len(list(self.folder.glob("*.npz"))) == 2:
        os.kill(os.getpid(), signal.SIGKILL)

Checkpoint.save = save_then_die
workers._CELLS_FOR_PROCESSES = 0
sweep(*pickle.load(open(sys.argv[1], "rb")), n_jobs=2, checkpoint=sys.argv[2])
"""


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.table, other.table, check_exact=True)
    assert one.overfitting_probability == other.overfitting_probability


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_sweep_resumes(markets, grid, tmp_path):
    pd.to_pickle((markets, grid), tmp_path / "inputs")
    arguments = [KILLED_AFTER_TWO_BATCHES, tmp_path / "inputs", tmp_path / "kept"]
    # The output ends only when the worker processes, which share it, have gone too.
    killed = subprocess.run([sys.executable, "-c", *arguments], capture_output=True, timeout=120)
    assert killed.returncode == -signal.SIGKILL
    resumed = sweep(markets, grid, checkpoint=tmp_path / "kept")
    assert 0 < resumed.resumed < len(resumed.table)
    assert_same(resumed, sweep(markets, grid))
    again = sweep(markets, grid, checkpoint=tmp_path / "kept")
    assert again.resumed == len(again.table)
    assert_same(again, resumed)


def nudged(prices, column):
    changed = prices.copy()
    changed.loc[changed.index[700], column] *= 1.0001
    return changed


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        lambda call: call | {"sources": {"A": nudged(call["sources"]["A"], "close")}},
        lambda call: call | {"sources": {"A": nudged(call["sources"]["A"], "high")}},
        lambda call: call | {"sources": call["sources"] | {"B": regimes.synthetic_prices(400)}},
        lambda call: call | {"end": "2012-01-01"},
        lambda call: call | {"random_state": 1},
        lambda call: call | {"evaluate_from": "2011"},
        lambda call: call | {"n_resamples": 500},
        *(
            lambda call, setting=setting: call | {"grid": call["grid"] | setting}
            for setting in [
                {"window": 22},
                {"threshold": 0.6},
                {"cost_bps": 2},
                {"delay": 1},
                {"fill": "next_open"},
                {"borrow_rate": 0.01},
                {"cash_rate": 0.01},
                {"rule": strategies.mean_reversion.with_options(lookback=2)},
                {"lookback": 2},
                {"regime": "high"},
                {"rule": ["follow_through", "mean_reversion"]},
                {"detector": regimes.QuantileDetector(hysteresis=0.1)},
            ]
        ),
    ],
)
def test_other_data_or_settings_reuse_nothing(markets, tmp_path, change):
    call = {"sources": {"A": markets["late"]}, "grid": {"estimator": "parkinson"}}
    sweep(**call, checkpoint=tmp_path)
    changed = sweep(**change(call), checkpoint=tmp_path)
    assert changed.resumed == 0
    assert_same(changed, sweep(**change(call)))


@pytest.mark.slow
def test_another_format_or_version_reuses_nothing(markets, tmp_path, monkeypatch):
    sweep(markets, {"rule": "rsi"}, checkpoint=tmp_path)
    for name, value in [("FORMAT", 0), ("ARITHMETIC", "99")]:
        monkeypatch.setattr(checkpoints, name, value)
        assert sweep(markets, {"rule": "rsi"}, checkpoint=tmp_path).resumed == 0


def test_outside_series_and_labels_are_told_apart_by_their_values(markets, tmp_path):
    close = markets["late"]["close"]

    def resumed(signal):
        detectors = [[regimes.QuantileDetector(series=signal)], [signal > signal.iloc[700]]]
        runs = [sweep({"A": close}, {"detector": each}, checkpoint=tmp_path) for each in detectors]
        return [run.resumed for run in runs]

    assert resumed(close) == [0, 0]
    assert resumed(close.copy()) == [4, 4]
    assert resumed(close.mask(close.index == close.index[700], 1.0)) == [0, 0]


def test_a_users_function_is_never_trusted_to_be_unchanged(markets, tmp_path):
    size = 1.0

    def own(close):
        return size

    first = sweep(markets, {"rule": own}, checkpoint=tmp_path)
    size = 0.5
    second = sweep(markets, {"rule": own}, checkpoint=tmp_path)
    assert second.table["exposure"].tolist() == (first.table["exposure"] / 2).tolist()
    assert any("not kept in the checkpoint" in notice for notice in second.notices)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"?!" + b[9002:]]
)
def test_a_damaged_file_is_computed_again(markets, tmp_path, damage):
    first = sweep(markets, checkpoint=tmp_path)
    victim = min(tmp_path.iterdir())
    victim.write_bytes(damage(victim.read_bytes()))
    second = sweep(markets, checkpoint=tmp_path)
    assert second.resumed == 8
    assert_same(first, second)


def test_a_failure_is_reported_again_on_resuming(markets, tmp_path):
    call = {"short": markets["edge"].head(290)}, {"window": [10, 63]}
    first = sweep(*call, checkpoint=tmp_path)
    assert sweep(*call, checkpoint=tmp_path).failures == first.failures != {}
