"""How often a sweep reports a discovery: ``python -m benchmarks.discovery_rates``.

With ``--walk-forward``, how often a walk-forward choice is an edge. It measures no
time, so ``python -m benchmarks`` leaves it out.
"""

import sys

import numpy as np

import regimes
from benchmarks.tables import header, row


def run_rates(n_sweeps: int = 200) -> None:
    """Print the share of sweeps with a discovery, on simulated markets with drift and no costs."""
    wide = {
        "window": [10, 63],
        "rule": ["mean_reversion", "follow_through", "buy_and_hold", "rsi", "streak"],
        "lookback": [1, 5, 60],
        "long_only": [False, True],
        "move_threshold": [0, 0.02],
    }
    slow = {"rule": "mean_reversion", "lookback": [126, 252], "long_only": True}
    header("Grid", "Symbols", "Days", "Planted edge", "Variants", "Sweeps with a discovery")
    for name, grid, n_symbols, n_days, edge_bps in [
        ("default", {}, 1, 5000, 0),
        ("wide", wide, 1, 2500, 0),
        ("default", {}, 5, 1250, 0),
        ("slow, long-only", slow, 1, 2500, 0),
        ("wide", wide, 1, 5000, 15),
    ]:
        found = 0
        for run_number in range(n_sweeps):
            seeds = range(run_number * n_symbols, (run_number + 1) * n_symbols)
            prices = {
                f"S{seed}": regimes.synthetic_prices(n_days, edge_bps=edge_bps, random_state=seed)
                for seed in seeds
            }
            result = regimes.sweep(prices, grid | {"cost_bps": 0}, 1, random_state=run_number)
            found += len(result.discoveries) > 0
        size = f"{n_days:,}", f"{edge_bps} bp", f"{len(result.table):,}"
        row(name, n_symbols, *size, f"{found / n_sweeps:.1%}")


def run_walks(n_sweeps: int = 400) -> None:
    """Print what choosing walk-forward makes, beside the best variant in hindsight."""
    grid = {"window": [10, 21, 63], "lookback": [1, 5, 20], "long_only": [False, True]}
    header("Planted edge", "Called an edge", "Sharpe, walk-forward", "Sharpe, in hindsight")
    for edge_bps, n_seeds in ((0, n_sweeps), (15, n_sweeps // 4)):
        found = []
        for seed in range(n_seeds):
            prices = {"S": regimes.synthetic_prices(5000, edge_bps=edge_bps, random_state=seed)}
            walk = regimes.sweep(prices, grid, 1, n_resamples=100).walk_forward()
            sharpes = (run.metrics["sharpe"] for run in (walk, walk.hindsight))
            found.append((walk.edge_test().verdict() == "edge", *sharpes))
        called, walked, best = np.mean(found, axis=0)
        row(f"{edge_bps} bp", f"{called:.1%}", f"{walked:.2f}", f"{best:.2f}")


if __name__ == "__main__":
    run_walks() if "--walk-forward" in sys.argv else run_rates()
