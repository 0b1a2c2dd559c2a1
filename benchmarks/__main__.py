"""Run every measurement, or those named. The status is 1 if a target is missed."""

import argparse
import contextlib
import platform
import sys
from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import psutil

from _regimes_base.threads import thread_count
from benchmarks import (
    commands,
    daily,
    growth,
    naive_bayes,
    portfolio,
    portfolio_risk,
    race,
    reading,
    regime_models,
    risk,
    selection_bias,
    simulation,
    sweeps,
    universe,
)
from benchmarks.tables import mentions

_RACING = {
    "commands": (commands, daily),
    "universe": (universe,),
    "accounts": (simulation, portfolio, portfolio_risk, sweeps),
    "models": (naive_bayes, regime_models, risk, selection_bias),
    "reading": (reading,),
}
_LIBRARIES = (
    "regimes", "numpy", "pandas", "numba", "scipy", "scikit-learn", "matplotlib",
    "arch", "tsbootstrap", "hmmlearn", "jumpmodels", "vectorbt", "quantstats", "bt", "skfolio",
)  # fmt: skip


def sections(slow: bool = False, only: tuple[str, ...] = ()) -> dict[str, Callable[[], bool]]:
    """Each section by name. It prints its figures, and says whether they meet their targets."""

    def races(modules: Iterable[ModuleType]) -> bool:
        every = [each for module in modules for each in module.RACES]
        return race.run(
            [each for each in every if mentions(f"{each.work} {each.peer}", only)], slow
        )

    return {
        **{name: partial(races, modules) for name, modules in _RACING.items()},
        "first-report": commands.first_and_later_runs,
        "million-paths": simulation.million_paths,
        "limit": simulation.distance_from_limit,
        "portfolio-memory": portfolio_risk.memory,
        "sweep-scale": sweeps.run_scale,
        "universe-scale": universe.run_growth,
        "reading-scale": reading.run_scale,
        "mixture-scale": selection_bias.run_scale,
        "call-growth": partial(growth.calls_by_history, only),
        "command-growth": partial(growth.commands_by_history, only),
        "symbol-growth": partial(growth.by_symbols, only),
    }


def machine() -> str:
    """The hardware and the versions that the figures belong to."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):  # only Linux has it, and not on every processor
        processor = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0]
        processor = processor.partition(": ")[2]
    return (
        f"{processor}, {thread_count(None)} cores, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}\n"
        f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    )


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SECTION", help=", ".join(sections()))
    parser.add_argument("--slow", action="store_true", help="also race arch's SPA: four minutes")
    parser.add_argument(
        "--only",
        nargs="+",
        default=(),
        metavar="WORD",
        help="of the races and the growth, the rows that mention one of these",
    )
    options = parser.parse_args()
    known = sections(options.slow, tuple(options.only))
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no section {min(unknown)!r}; choose from {', '.join(known)}")
    print(machine())
    missed = []
    for name in options.names or known:
        print(f"\n## {name}\n", flush=True)
        if not known[name]():
            missed.append(name)
    print(f"\nMissed in: {', '.join(missed)}." if missed else "\nEvery target was met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
