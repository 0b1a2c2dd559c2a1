"""Whether any route finds an edge in a random world: ``python -m benchmarks.leak_rates``.

It measures no time, so ``python -m benchmarks`` leaves it out. The status is 1 if a target is
missed. An argument sets the number of seeds, of which every other goes through a fake Yahoo.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from benchmarks.tables import header, row
from tests import random_world as world
from tests.data.fake_yahoo import FakeYahoo

MOST_EDGES = 0.05


def outcomes(seed: int) -> list[world.Outcome]:
    """Every route's outcome in one world."""
    markets, yahoo = world.sampled_world(seed), FakeYahoo()
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        yahoo.install(patch)
        patch.setenv("REGIMES_CACHE_DIR", name)
        yahoo.now = world.evening_of(markets)
        sources = (
            world.on_yahoo(markets, folder, yahoo) if seed % 2 else world.as_files(markets, folder)
        )
        return [route(sources) for route in world.ROUTES.values()]


def run_rates(n_seeds: int = 200) -> bool:
    """Print each route's share of edges and mean Sharpe ratio, and say whether all are noise."""
    logging.disable(logging.WARNING)
    edges, sharpes = np.array([outcomes(seed) for seed in range(n_seeds)]).T
    # The intervals hold for all the routes at once.
    width = stats.t.ppf(1 - 0.025 / len(world.ROUTES), n_seeds - 1) / np.sqrt(n_seeds)
    header("Route", "Called an edge", "Mean Sharpe ratio", "")
    are_met = []
    for name, called, ratios in zip(world.ROUTES, edges, sharpes, strict=True):
        mean, margin = ratios.mean(), width * ratios.std(ddof=1)
        are_met.append(called.mean() <= MOST_EDGES and abs(mean) <= margin)
        row(
            name, f"{called.mean():.1%}", f"{mean:.2f} ± {margin:.2f}", "missed" * (not are_met[-1])
        )
    return all(are_met)


if __name__ == "__main__":
    sys.exit(not run_rates(*map(int, sys.argv[1:])))
