"""Catch a function of prices that uses the future, by taking the future away and by changing it."""

import logging
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.alignment import align
from _regimes_base.outside_data import reaches_outside, years_later
from _regimes_base.progress import track
from _regimes_base.series import closes, day_name

logger = logging.getLogger("regimes.causality")

# How far an answer is known to use no later day.
Causality = Literal["built in", "checked", "unchecked", "hindsight"]
Prices: TypeAlias = pd.DataFrame | pd.Series
# From an answer, and the dates that it was asked for, to numbers for each of them.
Reader: TypeAlias = Callable[[Any, pd.Index], np.ndarray]

CAVEATS = {
    "hindsight": " (hindsight: uses later days)",
    "unchecked": " (unchecked for look-ahead)",
}

_USUAL_CUTS = 10  # enough for the usual leaks: a shift the wrong way, a whole-sample statistic
_SHOCK = 1.5  # an altered future jumps by this factor, up or down, and then mirrors the real one
_RANDOM = "gives another answer each time it runs. Seed its randomness."
OUTSIDE = (
    "uses data or dates from outside its argument, which cannot be checked. Declare other data "
    "with series= or under [series], and read it from the bars."
)
_FAILS = "fails on any prices but these, so it cannot be checked."


class LookAheadError(ValueError):
    """A rule, detector or forecaster whose answer for a day depends on later prices."""


class Peek(NamedTuple):
    """The row whose answer changed, and what had been done to the later prices."""

    row: int
    cause: str


class Search:
    """Reruns ``function``, which gives numbers for each day, on other futures of ``prices``.

    An answer of another kind, such as labels, needs its own ``read``. Where ``function`` only
    wraps the user's own, that is ``written``.

    Attributes
    ----------
    peek : Peek or None
        The earliest found so far.
    obstacle : str
        Why finding none proves nothing, if it does not.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        prices: Prices,
        read: Reader | None = None,
        written: object = None,
    ) -> None:
        self._function, self._prices, self._close = function, prices, closes(prices).to_numpy()
        self._read = read or self._numbers
        self.peek: Peek | None = None
        self.obstacle = ""
        self.tried: set[int] = set()
        self._real = self._answer(prices)
        if _first_difference(self._real, self._answer(prices)) is not None:
            self.obstacle = _RANDOM
        elif reaches_outside(written or function, len(prices)) or self._depends_on_the_year():
            self.obstacle = OUTSIDE

    def sample(self, n_cuts: int | None, progress: bool = False) -> None:
        """Cut at the first and last days, the eves of the largest moves, and at random."""
        if self.obstacle == _RANDOM:
            return
        cuts = _cuts(self._close, n_cuts)
        for cut in track(cuts, len(cuts), "Cutting off the future", progress):
            self._try(cut)
            if self.peek:
                return
        if not self.tried:
            self.obstacle = _FAILS

    def find_first(self, progress: bool = False) -> None:
        """Cut at every day before the peek that was found."""
        cuts = [cut for cut in range(self.peek.row if self.peek else 0) if cut not in self.tried]
        for cut in track(cuts, len(cuts), "Cutting off the future", progress):
            if self.peek and cut < self.peek.row:
                self._try(cut)

    def _depends_on_the_year(self) -> bool:
        if (dates := years_later(self._prices.index)) is None:
            return False
        prices = self._prices
        self._prices = prices.set_axis(dates)
        try:
            return _first_difference(self._real, self._answer(self._prices)) is not None
        except Exception:  # as when it looks up a date that its own data lack
            return True
        finally:
            self._prices = prices

    def _try(self, cut: int) -> None:
        for change, prices in self._other_futures(cut):
            try:
                other = self._answer(prices)
            except Exception:  # as with too little history; the other futures still test the day
                continue
            self.tried.add(cut)
            row = _first_difference(self._real[: cut + 1], other[: cut + 1])
            if row is not None and (self.peek is None or row < self.peek.row):
                after = day_name(self._prices.index[cut])
                self.peek = Peek(row, f"changes when the prices after {after} are {change}")

    def _other_futures(self, cut: int) -> Iterator[tuple[str, Prices]]:
        prices = self._prices
        yield "cut off", prices.iloc[: cut + 1]
        mirror = (self._close[cut] / self._close[cut + 1 :]) ** 2
        for shock in (_SHOCK, 1 / _SHOCK):
            yield "altered", _scaled(prices, np.append(np.ones(cut + 1), shock * mirror))

    def _answer(self, prices: Prices) -> np.ndarray:
        answer, dates = self._function(prices.copy()), prices.index
        if np.ndim(answer) == 0:
            answer = np.full(len(dates), answer)
        if len(answer) > len(dates):
            self.obstacle = self.obstacle or OUTSIDE
        return self._read(answer, dates).reshape(len(dates), -1)

    def _numbers(self, answer: Any, dates: pd.Index) -> np.ndarray:
        if (
            isinstance(answer, pd.Series | pd.DataFrame)
            and answer.index.isin(self._prices.index).all()
        ):
            answer = answer.reindex(dates)  # a day that it drops is a day without an answer
        values = align(answer, dates, "answers").to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where(np.isnan(values), 0.0, values)


def refuse_look_ahead(
    function: Callable[[Any], Any],
    prices: Prices,
    name: str,
    read: Reader | None = None,
    *,
    written: object = None,
) -> Causality:
    """Put a user's function through a quick :class:`Search`, and say whether that was possible."""
    search = Search(function, prices, read, written)
    search.sample(_USUAL_CUTS)
    if search.peek:
        raise LookAheadError(
            f"{name} looks ahead: its answer for {day_name(prices.index[search.peek.row])} "
            f"{search.peek.cause}. Use nothing after each day's close, or allow it with "
            "hindsight=True (--hindsight)."
        )
    if search.obstacle == OUTSIDE:
        logger.warning("%s %s", name, OUTSIDE)
    return "unchecked" if search.obstacle else "checked"


def weakest(*causalities: Causality) -> Causality:
    """What can be said of an answer that is made from all these."""
    return max(causalities, key=("built in", "checked", "unchecked", "hindsight").index)


def _scaled(prices: Prices, factors: np.ndarray) -> Prices:
    """Each row's numbers times its factor."""
    if isinstance(prices, pd.Series):
        return prices * factors
    scaled = prices.select_dtypes("number").mul(factors, axis=0)
    if scaled.shape == prices.shape:  # setting columns takes longer than most rules do
        return scaled
    altered = prices.copy()
    altered[scaled.columns] = scaled
    return altered


def _cuts(close: np.ndarray, n_cuts: int | None) -> list[int]:
    n_days = len(close) - 1
    if n_cuts is None or n_cuts >= n_days:
        return list(range(n_days))
    tenth, sizes = n_cuts // 10, np.abs(close[1:] / close[:-1] - 1)
    telling = [*range(tenth), *range(n_days - tenth, n_days), *np.argsort(-sizes)[:tenth]]
    shuffled = np.random.default_rng(0).permutation(n_days)
    return sorted(pd.unique(np.append(telling, shuffled).astype(int))[:n_cuts].tolist())


def _first_difference(one: np.ndarray, other: np.ndarray) -> int | None:
    if np.array_equal(one, other):
        return None
    differs = ~np.isclose(one, other, rtol=1e-9, atol=1e-12).all(axis=1)
    return int(differs.argmax()) if differs.any() else None
