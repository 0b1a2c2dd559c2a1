"""Check that a rule does not use the future."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from _regimes_base.causality import LookAheadError as LookAheadError
from _regimes_base.causality import Search
from _regimes_base.checks import whole_number
from _regimes_base.declared import DeclaredSeries, with_series
from _regimes_base.results import Result
from _regimes_base.series import day_name
from strategies._inputs import Prices

from ._own import argument_for, naming_missing_columns, of_the_closes


@dataclass(frozen=True, repr=False, eq=False)
class CausalCheck(Result):
    """The result of :func:`check_causal`. It is true if the rule passed.

    Attributes
    ----------
    first_peek : date or None
        The first day whose position was seen to depend on later prices.
    evidence : str
        What changed on that day.
    days_checked, days : int
        On how many days the history was cut, out of how many.
    """

    first_peek: Hashable | None
    evidence: str
    days_checked: int
    days: int

    @property
    def passed(self) -> bool:
        return self.first_peek is None

    def __bool__(self) -> bool:
        return self.passed

    @property
    def title(self) -> str:
        if self.passed:
            return f"No look-ahead found at {self.days_checked:,} of {self.days:,} possible cuts."
        return f"The rule first peeks on {day_name(self.first_peek)}: {self.evidence}."

    def summary(self) -> pd.DataFrame:
        row = {"passed": self.passed, "first_peek": self.first_peek, "cuts": self.days_checked}
        return pd.DataFrame([row], index=[""])


def check_causal(
    rule: Callable[[Any], Any],
    close: Prices,
    *,
    series: DeclaredSeries | None = None,
    n_cuts: int | None = 300,
    progress: bool = True,
) -> CausalCheck:
    """Check that a rule's positions do not depend on later prices.

    Use it once on every rule that you write.

    At each cut the rule runs on the history up to that day, and on two histories with other
    futures. Its positions up to that day must not change. Once one does, every earlier day is
    checked too, to find the first. Backtests and studies make a quicker check of their own, at
    ten cuts.

    Parameters
    ----------
    rule : callable
        From ``close`` to positions. It must compute everything from its argument: one that is
        seen to use other data is refused, and parameters that were fitted outside it are out of
        this check's sight.
    close : Series or DataFrame
        Closes, or prices with a "close" column.
    series : mapping, optional
        As for :func:`backtest`. They are cut and altered with the prices.
    n_cuts : int or None
        How many days to cut at: the first and last days, the eves of the largest moves, and
        others at random. None is every day, which also finds a rule that peeks only once.
    progress : bool
        Show a bar during a long check, if a person is watching.

    See Also
    --------
    as_rule : Makes a rule that is checked whenever it runs.
    edge_test : Whether a rule that passes has an edge.

    Examples
    --------
    >>> import numpy as np
    >>> close = pd.Series([100.0, 101.0, 99.0, 102.0], pd.bdate_range("2024-01-01", periods=4))
    >>> check_causal(lambda close: np.sign(close.diff()), close).passed
    True
    >>> check_causal(lambda close: close > close.mean(), close).first_peek
    Timestamp('2024-01-01 00:00:00')
    """
    if not callable(rule):
        raise ValueError("check_causal needs the rule itself, a function of the closes, to rerun.")
    close = with_series(close, series)
    prices = argument_for(rule, close)
    if len(prices) < 2:
        raise ValueError(f"check_causal needs at least two closes; got {len(prices)}.")
    with naming_missing_columns(close):
        search = Search(lambda given: of_the_closes(rule(given), given), prices, written=rule)
    search.sample(None if n_cuts is None else whole_number("n_cuts", n_cuts), progress)
    search.find_first(progress)
    counts = len(search.tried), len(prices) - 1
    if search.peek:
        row, cause = search.peek
        return CausalCheck(prices.index[row], f"its position {cause}", *counts)
    if search.obstacle:
        raise ValueError(f"The rule {search.obstacle}")
    return CausalCheck(None, "", *counts)
