"""Future bars of a market, from today's variance and regime.

This is filtered historical simulation (Barone-Adesi, Giannopoulos and Vosper 1999). Each bar is a
past one, rescaled from the volatility of its own day to that of the path. Its move updates the
path's variance, as in GJR-GARCH, and the new variance sets the odds of the next regime.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.bars import false_opens, on_any, require_real_opens
from _regimes_base.garch import fitting as garch
from _regimes_base.kernels import kernel
from _regimes_base.threads import chunks
from strategies._inputs import Floats

Codes = NDArray[np.int64]

_FITTED_BARS, _DRAWN_BARS = 2520, 5040  # the latest
_FEWEST_BARS, _FEWEST_REAL_OPENS = 10, 100
_LEVELS = 10  # of variance, each with a chain of regimes
_CEILING = 4  # times the highest variance so far, or a very long path could explode
_ABREAST = 8  # paths that take turns, as each step must wait for its own path's last
_BARS_AT_ONCE = 100_000
_KNOTS = 500  # quantiles of a forecast, between which the others lie on a line
_MOST_SCALING = 30  # of the variance; more is a mistake of units


class HorizonForecast(Protocol):
    """A forecast of the market for one horizon, as ``regimes.RiskForecast.at`` gives it."""

    @property
    def variance(self) -> Floats:
        """At each close, the expected sum of the horizon's squared log returns."""

    def return_quantiles(self, chances: Floats) -> Floats:
        """The quantiles of the log return from the last close."""


class MarketModel(NamedTuple):
    """The next variance is ``floor + decay * variance + weight * move ** 2``.

    The weight is ``after_fall`` or ``after_rise`` (Glosten, Jagannathan and Runkle 1993).
    """

    floor: float
    decay: float
    after_fall: float
    after_rise: float
    variance: float  # of tomorrow's return
    ceiling: float
    regime: int
    edges: Floats  # between the levels of variance
    regime_chances: Floats  # cumulative: (level of the new variance, from, to)
    shocks: Floats  # past log returns over their volatility
    shapes: Floats  # rows of those bars' gaps at the open, and highs and lows against the close

    @classmethod
    def fit(cls, prices: pd.DataFrame, regimes: pd.Categorical, fill: str) -> Self:
        """From checked prices, and the regime at each close."""
        returns = np.diff(np.log(prices["close"].to_numpy()))
        shapes, is_drawn = _shapes(prices), _drawn(prices, fill)
        if len(returns) < _FEWEST_BARS:
            raise ValueError(f"A forward simulation needs at least {_FEWEST_BARS + 1} closes.")
        if not ((returns[is_drawn] < 0).any() and (returns[is_drawn] >= 0).any()):
            raise ValueError("A forward simulation needs a history with both rises and falls.")
        recent = returns[-_FITTED_BARS:]
        fit, opening = garch.fit_to_forecast(recent if recent.any() else returns)
        variances = garch.run_filter(returns, fit.point, opening).variances[:, 0]
        omega, alpha, gamma, beta, _ = garch.unpack(fit.point)[0][0].tolist()
        # The first bar had no forecast.
        volatility = np.sqrt(np.append(np.mean(returns**2), variances[:-1]))
        days = np.flatnonzero(is_drawn)[-_DRAWN_BARS:]
        edges = np.quantile(variances, np.arange(1, _LEVELS) / _LEVELS)
        return cls(
            floor=omega,
            decay=beta,
            after_fall=alpha + gamma,
            after_rise=alpha,
            variance=float(variances[-1]),
            ceiling=_CEILING * float(variances.max()),
            regime=int(regimes.codes[-1]),
            edges=edges,
            regime_chances=_regime_chances(np.searchsorted(edges, variances), regimes),
            shocks=(returns / volatility)[days],
            shapes=np.ascontiguousarray((shapes / volatility)[:, days]),
        )


@dataclass(frozen=True, repr=False, eq=False)
class FutureBars:
    """Some paths. Each table has a row for a path and a column for each bar after today."""

    model: MarketModel
    moves: Floats  # log returns
    volatilities: Floats
    days: Codes  # that were drawn
    regimes: Codes  # at each bar's close
    spare_bits: NDArray[np.uint64]  # a draw for each path, for what else is uncertain

    @cached_property
    def closes(self) -> Floats:
        """Over today's close."""
        return np.exp(self.moves.cumsum(axis=1))

    def prices(self, column: str) -> Floats:
        """The "open", "high", "low" or "close", over today's close."""
        if column == "close":
            return self.closes
        shape = self.model.shapes[("open", "high", "low").index(column)][self.days]
        logs = self.volatilities * shape - (self.moves if column == "open" else 0.0)
        return self.closes * np.exp(logs)


@dataclass(frozen=True, repr=False, eq=False)
class Futures:
    """An endless list of paths, of which any part can be made again."""

    model: MarketModel
    horizon: int
    seed: int
    scale: float = 1.0  # of the moves that the prices make
    totals: Floats | None = None  # the log return at which each path is to end

    def bars(self, paths: slice) -> FutureBars:
        """Paths come in multiples of 8."""
        shape = paths.stop - paths.start, self.horizon
        # Skipping to these paths' part of one stream makes each independent of the chunking.
        stream = np.random.PCG64(self.seed)
        stream.advance(paths.start * (self.horizon + 1))
        bits = stream.random_raw((shape[0], self.horizon + 1))
        volatilities, (days, regimes) = np.empty(shape), np.empty((2, *shape), np.int64)
        _walk(self.model, bits, np.empty(_ABREAST), volatilities, days, regimes)
        volatilities *= self.scale
        moves = volatilities * self.model.shocks[days]
        if self.totals is not None:
            moves += ((self.totals[paths] - moves.sum(axis=1)) / self.horizon)[:, None]
        return FutureBars(self.model, moves, volatilities, days, regimes, bits[:, -1])

    def with_variance(self, variance: float, n_paths: int) -> Self:
        """Scaled so that the squared moves of the first paths add up to ``variance`` on average."""
        own = self._sums(n_paths)[1].mean()
        if variance > _MOST_SCALING * own:
            raise ValueError(
                f"variance is {variance:g}, but these prices suggest about {own:.2g}. Pass the sum "
                f"of {self.horizon:,} squared log returns as fractions, not a volatility or a "
                "percentage."
            )
        return replace(self, scale=float(np.sqrt(variance / own)))

    def following(self, outlook: HorizonForecast, n_paths: int) -> Self:
        """The first paths, made to end as ``outlook`` forecasts.

        The path with the k-th lowest total gets the forecast's k-th quantile, by the same small
        change to each of its moves. So the paths' value at risk is the forecast's.
        """
        totals, squares = self._sums(n_paths)
        odds = np.arange(0.5, n_paths) / np.arange(0.5, n_paths)[::-1]
        knots = np.geomspace(odds[0], odds[-1], _KNOTS)
        quantiles = outlook.return_quantiles(knots / (1 + knots))
        totals[totals.argsort()] = np.interp(np.log(odds), np.log(knots), quantiles)
        scale = float(np.sqrt(outlook.variance[-1] / squares.mean()))
        return replace(self, scale=scale, totals=totals)

    def _sums(self, n_paths: int) -> Floats:
        """Of each path's moves, and of their squares."""
        sums = np.empty((2, n_paths))
        for paths in chunks(n_paths, _ABREAST * (1 + _BARS_AT_ONCE // (_ABREAST * self.horizon))):
            moves = self.bars(paths).moves
            sums[:, paths] = moves.sum(axis=1), np.einsum("ij,ij->i", moves, moves)
        return sums


def _drawn(prices: pd.DataFrame, fill: str) -> NDArray[np.bool_]:
    """The bars after the first that may be drawn: with real opens, if the fill needs those."""
    if fill == "close":
        return np.ones(len(prices) - 1, dtype=bool)
    real = ~on_any(false_opens(prices), len(prices))
    if real.sum() < _FEWEST_REAL_OPENS:
        require_real_opens(prices, fill)
    return real[1:]


def _shapes(prices: pd.DataFrame) -> Floats:
    """A bar that lacks an open has no gap, and one that lacks a high or a low has no range."""
    close = prices["close"].to_numpy()
    bars = prices.reindex(columns=["open", "high", "low"]).to_numpy(np.float64, na_value=np.nan)
    ratios = bars[1:].T / np.array([close[:-1], close[1:], close[1:]])
    return np.log(np.where(ratios > 0, ratios, 1.0))


def _regime_chances(levels: Codes, regimes: pd.Categorical) -> Floats:
    """From the transitions at each level, and one more that leads to the regimes usual there."""
    before, after, n_regimes = regimes.codes[:-1], regimes.codes[1:], len(regimes.categories)
    counts, known = np.zeros((_LEVELS, n_regimes, n_regimes)), (before >= 0) & (after >= 0)
    np.add.at(counts, (levels[known], before[known], after[known]), 1)
    usual = counts.sum(axis=1, keepdims=True) + 1 / n_regimes
    sums = (counts + usual / usual.sum(axis=2, keepdims=True)).cumsum(axis=2)
    return sums / sums[:, :, -1:]


@kernel
def _walk(
    model: MarketModel,
    bits: NDArray[np.uint64],
    variances: Floats,
    volatilities: Floats,
    days: Codes,
    regimes: Codes,
) -> None:
    """Fill the last three. A draw's 64 bits are cut in two: for the day and for the next regime."""
    edges, chances, shocks = model.edges, model.regime_chances, model.shocks
    half, index = 1 << 32, np.uint64  # unsigned indices need no test for negative ones
    for first in range(0, len(bits), _ABREAST):
        for step in range(days.shape[1]):
            for lane in range(_ABREAST):
                path = index(first + lane)
                draw = np.int64(bits[path, step])
                day = (draw & (half - 1)) * len(shocks) >> 32
                variance = variances[lane] if step else model.variance
                days[path, step], volatilities[path, step] = day, np.sqrt(variance)
                shock = shocks[index(day)]
                weight = model.after_fall if shock < 0 else model.after_rise
                variance = model.floor + (model.decay + weight * shock * shock) * variance
                variances[lane] = min(variance, model.ceiling)

                level = regime = 0
                for edge in range(_LEVELS - 1):
                    level += edges[edge] < variance
                before = regimes[path, step - 1] if step else model.regime
                coin = ((draw >> 32) & (half - 1)) / half
                for other in range(chances.shape[2] - 1):
                    regime += coin >= chances[index(level), index(before), other]
                regimes[path, step] = regime
