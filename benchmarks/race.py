"""Time our code and a peer's in one run, and check that their answers agree."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchmarks.tables import header, row

_MOST_TURNS, _RACE_SECONDS = 5, 12  # after a first run, and one turn at least
_TURN_SECONDS, _MOST_RUNS_A_TURN = 0.4, 5  # a quick call is run again and again


@dataclass(frozen=True)
class Entrants:
    """Two calls that do the same work; ``peer`` is a stated time where it cannot be run."""

    ours: Callable[[], Any]
    peer: Callable[[], Any] | float
    agree: Callable[[Any, Any], bool]  # given both answers; None stands for a stated peer's


@dataclass(frozen=True)
class Race:
    """A row of the speed table. ``prepare`` builds the inputs and is not timed."""

    work: str
    peer: str
    target: float
    prepare: Callable[[], Entrants]
    slow: bool = False  # the peer takes minutes, so it runs once and only on request


class Timed(NamedTuple):
    seconds: float
    answer: Any


def timed(call: Callable[[], Any]) -> Timed:
    """One run."""
    started = time.perf_counter()
    answer = call()
    return Timed(time.perf_counter() - started, answer)


def best_times(*calls: Callable[[], Any]) -> list[Timed]:
    """The fastest run of each. They take turns, as a machine's speed drifts."""
    enough = time.perf_counter() + _RACE_SECONDS
    first = [timed(call) for call in calls]
    turns = [[each.seconds for each in first], [_turn(call) for call in calls]]
    while len(turns) <= _MOST_TURNS and time.perf_counter() < enough:
        turns.append([_turn(call) for call in calls])
    return [Timed(min(times), each.answer) for each, *times in zip(first, *turns, strict=True)]


def _turn(call: Callable[[], Any]) -> float:
    times: list[float] = []
    while sum(times) < _TURN_SECONDS and len(times) < _MOST_RUNS_A_TURN:
        times.append(timed(call).seconds)
    return min(times)


def run(races: Sequence[Race], slow: bool = False) -> bool:
    """Print a row for each race; say whether all agreed and met their targets."""
    header("Work", "Peer", "Peer's time", "Ours", "Ratio", "Target", "Answers")
    passed = [_run_one(race) for race in races if slow or not race.slow]
    return all(passed)


def _run_one(race: Race) -> bool:
    entrants = race.prepare()
    if not callable(entrants.peer):
        ours, theirs = *best_times(entrants.ours), Timed(entrants.peer, None)
    elif race.slow:
        ours, theirs = *best_times(entrants.ours), timed(entrants.peer)
    else:
        ours, theirs = best_times(entrants.ours, entrants.peer)
    agree, ratio = bool(entrants.agree(ours.answer, theirs.answer)), theirs.seconds / ours.seconds
    reached = f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 2 else 2}f}x"
    if ratio < race.target:
        reached += " (missed)"
    figures = f"{theirs.seconds:.3g} s", f"{ours.seconds:.3g} s", reached, f"{race.target:,.4g}x"
    row(race.work, race.peer, *figures, "agree" if agree else "DIFFER")
    return agree and ratio >= race.target
