"""Trial runs on one symbol, which refuse a faulty grid before the long work starts."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from _regimes_base.causality import Causality, LookAheadError
from _regimes_base.checks import unknown
from regimes.detectors import Detector, as_detector
from strategies.rules import decide

from ._variants import EVERY_REGIME, Grid, SweptRule


def check_regimes(grid: Grid, prices: pd.DataFrame) -> None:
    """Refuse a misspelt regime. Only running a detector tells which regimes it has."""
    known = [EVERY_REGIME]
    for labeller in grid.labellers:
        if set(grid.regimes) <= set(known):
            return
        try:
            labels = labeller.detect(prices).labels
        except ValueError:
            return  # its batch will report that
        known += [name for name in map(str, labels.cat.categories) if name not in known]
    for regime in grid.regimes:
        if regime not in known:
            raise ValueError(unknown("regime", regime, known))


def check_own_code(grid: Grid, prices: pd.DataFrame) -> tuple[Causality, list[str]]:
    """Refuse a user's function that looks ahead, and give a notice for each that cannot be told."""
    notices, checks = [], list(_own_code(grid))
    for name, check in checks:
        try:
            if check(prices) == "unchecked":
                notices.append(f"{name} is unchecked for look-ahead.")
        except LookAheadError:
            raise
        except ValueError as error:
            notices.append(f"{name} could not be checked for look-ahead: {error}")
    return "unchecked" if notices else "checked" if checks else "built in", list(
        dict.fromkeys(notices)
    )


def _own_code(grid: Grid) -> Iterator[tuple[str, Callable[[pd.DataFrame], Causality]]]:
    """Each of the user's rules and detectors at each of its settings, with a way to check it."""
    for swept in {id(each): each for each, _ in grid.trades if each.is_own}.values():
        yield f"The rule '{swept.settings['rule']}'", partial(_check_rule, swept)
    for settings, detector in (each for each in grid.labellers if not each.is_built_in):
        yield f"The detector '{settings['detector']}'", partial(_check_detector, detector)


def _check_rule(swept: SweptRule, prices: pd.DataFrame) -> Causality:
    return decide(prices, swept.rule).causality


def _check_detector(detector: Detector, prices: pd.DataFrame) -> Causality:
    return as_detector(detector).detect(prices).causality
