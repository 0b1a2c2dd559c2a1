"""The correlations that are expected at each close, from the shocks up to it.

    R[i, j] = b[i] b[j] + sqrt(1 - b[i]**2) sqrt(1 - b[j]**2) P[i, j]

``b`` is each symbol's correlation with the common move, the sum of all the shocks. It changes
quickly and is well measured, so it is a mean over short and long memories. ``P`` holds the
correlations of what is left. They are many and noisy, so they take only the long memories.
Every ``P`` is positive definite, and so every ``R`` is.

The walk goes a block of bars at a time and keeps only running sums, so its memory does not grow
with the dates times the pairs.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from ._shocks import Shocks

FEWEST_RETURNS = 20  # of a symbol, before it has correlations

_HALF_LIVES = np.array([4.0, 16.0, 64.0, 1024.0])
_LONG = slice(2, None)
_DECAYS = 0.5 ** (1 / _HALF_LIVES)
_BLOCK = 64
_AGES = np.arange(_BLOCK)[:, None] - np.arange(_BLOCK)
_FADED = np.tril(_DECAYS[:, None, None] ** np.abs(_AGES))  # by memory, day and earlier day
_BACKFILLS = FEWEST_RETURNS * 4 ** np.arange(4)  # a symbol's returns when its past is filled in
_LONGEST_SAMPLE = 2 * _HALF_LIVES[-1] / np.log(2)  # the bars that the longest memory is worth
_TINY = 1e-9
_LEAN_SPREAD = 0.3  # of the prior, at zero, for the answer of correlations to a common fall


class CorrelationWalk:
    """The forecast for the next ``horizon`` bars. No row depends on a later one.

    It shares the running sums of any walk ``beside`` it that has the same shocks.

    Attributes
    ----------
    known : ndarray
        For each close and symbol, whether it has had enough returns.
    """

    def __init__(
        self, shocks: Shocks, horizon: int, beside: Iterable["CorrelationWalk"] = ()
    ) -> None:
        values = shocks.over(horizon)
        alike = (walk._past for walk in beside if walk._past.shocks is values)
        self._past: _RunningSums = next(alike, None) or _RunningSums(values, shocks.seen)
        self.known = self._past.known
        self._lean = _lean(values * self.known, self.known, horizon)
        self._lasting = _HALF_LIVES / (_HALF_LIVES + horizon)  # a short memory fades within it

    def volatilities(self, exposures: np.ndarray, trading: np.ndarray | bool = True) -> np.ndarray:
        """At each close, that of a sum whose parts have the signed volatilities ``exposures``.

        A symbol whose correlations are not known, or that is not ``trading``, moves with the sum.
        """
        return self.in_step({self: exposures}, trading)[0]

    @staticmethod
    def in_step(
        exposures: Mapping["CorrelationWalk", np.ndarray], trading: np.ndarray | bool
    ) -> np.ndarray:
        """The :meth:`volatilities` of several horizons, a row each, in one pass over the dates."""
        first = next(iter(exposures))
        is_known = first.known & trading
        found = np.empty((len(exposures), len(is_known)))
        for start in first._past.starts:
            for volatilities, (walk, own) in zip(found, exposures.items(), strict=True):
                block = walk._past.block_at(start)
                whole = own[block.rows]
                known = whole * is_known[block.rows]
                variances = block.variances(known, walk._lasting, walk._lean).clip(0.0)
                volatilities[block.rows] = np.sqrt(variances) + np.abs(whole - known).sum(axis=1)
        return found

    def matrix(self, row: int) -> np.ndarray:
        """At one close, with zeros for a symbol that is not known. Rising rows are the quickest."""
        block = self._past.block_at(row)
        return block.matrix(row - block.rows.start, self._lasting, self._lean)

    def usual(self, row: int) -> np.ndarray:
        """The plain correlations of the last several years, at one close."""
        block = self._past.block_at(row)
        sums = block.sums(-1, row - block.rows.start)
        sizes = np.sqrt(np.maximum(sums.diagonal(), _TINY))
        return sums / np.outer(sizes, sizes)

    def contributions(self, exposures: np.ndarray, trading: np.ndarray, row: int) -> np.ndarray:
        """Each part's share of one close's :meth:`volatilities`, to which they add up."""
        known = exposures * (self.known[row] & trading)
        parts = known * (self.matrix(row) @ known)
        return parts / (np.sqrt(parts.sum()) or 1.0) + np.abs(exposures - known)


class _RunningSums:
    """The faded sums of each pair's products, up to the block of bars that was last asked for."""

    def __init__(self, shocks: np.ndarray, seen: np.ndarray) -> None:
        self.shocks, counts = shocks, seen.cumsum(axis=0)
        self.known = counts >= FEWEST_RETURNS
        rows, self._firsts = np.arange(len(counts)), seen.argmax(axis=0)
        # A block starts when a symbol becomes known, so that its columns never change.
        is_start = (rows % _BLOCK == 0) | (seen & (counts == FEWEST_RETURNS)).any(axis=1)
        self.starts = rows[is_start]
        stages = np.searchsorted(_BACKFILLS, counts[is_start], side="right")
        self._is_due = np.diff(stages, axis=0, prepend=0) > 0
        self._is_due &= (stages == 1) | (self._firsts > _BLOCK)
        self._restart()

    def _restart(self) -> None:
        n_symbols = self.shocks.shape[1]
        self._filled = np.zeros_like(self.shocks)
        self._sums = np.zeros((len(_DECAYS), n_symbols, n_symbols))
        self._block: _Block | None = None
        self._place = -1

    def block_at(self, row: int) -> "_Block":
        place = int(np.searchsorted(self.starts, row, side="right")) - 1
        if place < self._place:
            self._restart()
        while self._block is None or self._place < place:
            self._block = self._next_block()
        return self._block

    def _next_block(self) -> "_Block":
        if self._block is not None:
            passed = self._block.shocks
            for sums, decay, faded in zip(self._sums, _DECAYS, _FADED, strict=True):
                weighted = passed * np.sqrt(faded[len(passed) - 1, : len(passed), None])
                sums *= decay ** len(passed)
                sums += weighted.T @ weighted
        self._place += 1
        start, *later = self.starts[self._place : self._place + 2].tolist()
        rows = slice(start, later[0] if later else len(self.shocks))
        if (is_due := self._is_due[self._place]).any():
            self._backfill(np.flatnonzero(is_due), start)
        self._filled[rows] = self.shocks[rows] * self.known[start]
        crowding = self.known[start].sum() / np.minimum(np.r_[rows] + 1, _LONGEST_SAMPLE)
        doubt = np.maximum(crowding**2 / (1 + crowding**2), _TINY**0.5)
        return _Block(rows, self._filled[rows], self._sums, doubt)

    def _backfill(self, columns: np.ndarray, now: int) -> None:
        """Give these symbols a past before they listed, from how they have since followed others.

        Zeros there would make a new listing look unrelated to everything for years.
        """
        past, firsts = self._filled[:now], self._firsts
        past[:, columns] = self.shocks[:now, columns]
        for column in columns:
            first = firsts[column]
            if len(elders := np.flatnonzero(self.known[now] & (firsts < first - FEWEST_RETURNS))):
                past[:first, column] = _likely_past(past, first, column, elders)
        faded = np.exp(np.log(_DECAYS)[:, None] * np.arange(now)[::-1])
        for sums, weights in zip(self._sums, faded, strict=True):
            rows = slice(int((weights > _TINY).argmax()), None)
            sums[columns] = (past[rows, columns].T * weights[rows]) @ past[rows]
            sums[:, columns] = sums[columns].T


class _Block:
    """The forecasts at some closes in a row, from their shocks and the sums before them.

    A horizon has its own weight for each memory, ``lasting``, and its `_lean` at every close.
    """

    def __init__(
        self, rows: slice, shocks: np.ndarray, sums: np.ndarray, doubt: np.ndarray
    ) -> None:
        self.rows, self.shocks, self._sums, self._doubt = rows, shocks, sums, doubt
        self._faded = _FADED[:, : len(shocks), : len(shocks)]
        self._carried = self._faded[:, :, :1] * _DECAYS[:, None, None]

    def variances(self, exposures: np.ndarray, lasting: np.ndarray, lean: np.ndarray) -> np.ndarray:
        """``a' R a`` for each row ``a``, without making any ``R``."""
        common, rest = self._loadings(lasting, lean)
        apart = exposures * rest
        scaled = apart * self._rest_scales
        before = _dots(scaled @ self._sums[_LONG], scaled) * self._carried[_LONG, :, 0]
        within = _dots((scaled @ self.shocks.T) ** 2, self._faded[_LONG])
        explained = _dots(scaled, self._shared[_LONG]) ** 2
        partial = _shares(lasting[_LONG]) @ (before + within - explained)
        alone = _dots(apart, apart)
        return _dots(exposures, common) ** 2 + partial + self._doubt * (alone - partial)

    def matrix(self, day: int, lasting: np.ndarray, lean: np.ndarray) -> np.ndarray:
        """``R`` on one of the block's days."""
        common, rest = (each[day] for each in self._loadings(lasting, lean))
        found = np.outer(common, common)
        weights = (1 - self._doubt[day]) * _shares(lasting[_LONG])
        memories = range(len(_DECAYS))[_LONG]
        for memory, weight, scales in zip(memories, weights, self._rest_scales, strict=True):
            sums = self.sums(memory, day)
            sums -= np.outer(self._shared[memory, day], self._shared[memory, day])
            found += weight * sums * np.outer(rest * scales[day], rest * scales[day])
        found = (found + found.T) / 2
        np.fill_diagonal(found, 1.0)
        return found

    def sums(self, memory: int, day: int) -> np.ndarray:
        """The faded sums of the products of each pair's shocks, up to one of the block's days."""
        within = (self.shocks.T * self._faded[memory, day]) @ self.shocks
        return self._carried[memory, day] * self._sums[memory] + within

    @cached_property
    def _squares(self) -> np.ndarray:
        """Each symbol's sum of squares, by memory and day."""
        before = self._sums.diagonal(axis1=1, axis2=2)[:, None]
        return self._carried * before + self._faded @ self.shocks**2 + _TINY**4

    @cached_property
    def _shared(self) -> np.ndarray:
        """The signed root of the part of those squares that the common move explains."""
        products = self._faded @ (self.shocks * self.shocks.sum(axis=1, keepdims=True))
        products += self._carried * self._sums.sum(axis=2)[:, None]
        floor = _TINY * self._squares.sum(axis=2, keepdims=True)  # the shocks may cancel out
        return products / np.sqrt(np.maximum(products.sum(axis=2, keepdims=True), floor))

    @cached_property
    def _rest_scales(self) -> np.ndarray:
        squares = self._squares[_LONG]
        return 1 / np.sqrt(np.maximum(squares - self._shared[_LONG] ** 2, _TINY * squares))

    @cached_property
    def _with_the_common_move(self) -> np.ndarray:
        return self._shared / np.sqrt(self._squares)

    def _loadings(self, lasting: np.ndarray, lean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``b`` and ``sqrt(1 - b**2)``."""
        common = np.tensordot(_shares(lasting), self._with_the_common_move, 1)
        rest = np.maximum(1 - common**2, _TINY)
        common *= np.sqrt(lean[self.rows])[:, None]
        whole = common**2 + rest
        return common / np.sqrt(whole), np.sqrt(rest / whole)


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()


def _dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", one, other)


def _likely_past(shocks: np.ndarray, first: int, column: int, elders: np.ndarray) -> np.ndarray:
    """A symbol's shocks before row ``first``: its fit on its elders, plus its errors over again.

    It is fitted on the elders' mean and on the one that it is most like.
    """
    own, since = shocks[first:, column].copy(), shocks[first:]
    likeness = (np.abs(own @ since) / np.sqrt(_dots(since.T, since.T) + _TINY))[elders]
    mean = np.bincount(elders, minlength=shocks.shape[1]) / len(elders)
    guides = np.column_stack([shocks @ mean, shocks[:, elders[likeness.argmax()]]])
    slopes = np.linalg.lstsq(guides[first:], own, rcond=1e-3)[0]
    return guides[:first] @ slopes + np.resize(own - guides[first:] @ slopes, first)


def _lean(shocks: np.ndarray, known: np.ndarray, horizon: int) -> np.ndarray:
    """By what the common move's variance is multiplied, for the way that it has just gone.

    Stocks move together more after they have fallen together (Ang and Chen 2002). Other markets
    need not, so the strength of that is learned from these symbols' past, by scoring from zero.
    """
    n_known = np.maximum(known.sum(axis=1), 1)
    common, size = pd.Series(shocks.sum(axis=1) / n_known), _dots(shocks, shocks) / n_known
    usual = (common**2).ewm(halflife=_HALF_LIVES[2]).mean() + _TINY
    share = usual / (pd.Series(size).ewm(halflife=_HALF_LIVES[2]).mean() + _TINY)
    fall = -2 * (common / np.sqrt(usual)).ewm(halflife=_HALF_LIVES[0]).mean()
    # The common move's variance over the horizon, beyond its usual share of the symbols' own.
    past = pd.DataFrame({"common": common**2, "size": size}).rolling(horizon).mean()
    surprise = (past["common"] - share.shift(horizon) * past["size"]) / usual.shift(horizon)
    signal = (fall * (1 - share)).shift(horizon).fillna(0.0)
    noise = 2.0 + horizon  # squares are noisy, and a horizon's outcomes overlap
    gains = (signal * surprise.fillna(0.0).clip(-10, 10)).cumsum()
    strength = gains / ((signal**2).cumsum() + noise / _LEAN_SPREAD**2)
    return np.exp((strength.clip(-1, 1) * fall).to_numpy())
