"""What the HAR forecast reads: a symbol's own bars, its market and the implied volatilities."""

import math
from functools import cached_property

import numpy as np

from regimes.models._har import smooth

from ._context import IMPLIED, MARKET, Reading
from ._history import HALF_LIVES, LONG_RUN, History
from ._season import Season

Columns = dict[str, np.ndarray]

_FURTHEST = 3.0  # in log variance, or in standard deviations
_BETA_HALF_LIFE = 126.0
_CLOSE_TERMS = "gap", "implied 16"


class Regressors:
    """The terms of one symbol. Those that no horizon changes are computed once."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._contexts: dict[tuple[str, ...], Columns] = {}

    @cached_property
    def parts(self) -> Columns:
        """The variance at each speed and in the long run, over the usual variance."""
        history = self.history
        parts = {f"last {each}": history.average(each) / history.level for each in HALF_LIVES}
        return parts | {"long run": np.ones(len(history))}

    def tilts(self, horizon: int, readings: list[Reading]) -> Columns:
        """All that scales the parts. It is NaN on a day without the market, or with no implied."""
        with np.errstate(divide="ignore", invalid="ignore"):
            tilts = self._signs | self._volume | self._season.ahead(horizon)
            if readings:
                tilts |= self._in_context(readings)
        return tilts

    def _in_context(self, readings: list[Reading]) -> Columns:
        key = tuple(each.what for each in readings)
        if key not in self._contexts:
            average = self.history.average
            tilts = {f"own {each}": self._over_outlook(average(each)) for each in (4, 16, 64, 256)}
            for reading in readings:
                if reading.kind == MARKET:
                    tilts |= self._of_market(reading.columns)
            if implied := [each for each in readings if each.kind == IMPLIED]:
                tilts |= self._of_implied(implied)
            self._contexts[key] = tilts
        return self._contexts[key]

    @cached_property
    def _signs(self) -> Columns:
        """A fall brings more volatility than a rise, and a long run either way brings some."""
        history = self.history
        tilts: Columns = {}
        shocks = history.tamed / np.sqrt(history.average(16) + 0.01 * history.level)
        for half_life in (4, 16):
            trend = math.sqrt(half_life) * smooth(shocks, float(half_life))
            trend = trend.clip(-_FURTHEST, _FURTHEST)
            tilts |= {f"trend {half_life}": trend, f"fall {half_life}": np.minimum(trend, 0.0)}
        return tilts

    @cached_property
    def _log_volume(self) -> np.ndarray:
        volume = self.history.column("volume")
        if volume is None:
            return np.full(len(self.history), np.nan)
        return np.log(np.where((volume > 0) & (volume < np.inf), volume, np.nan))

    @cached_property
    def _volume(self) -> Columns:
        """Recent volume against the quarter's; zero on a day without any."""
        excess = (self._log_volume - smooth(self._log_volume, 64.0)).clip(-2, 2)
        excess = np.where(np.isnan(excess), 0.0, excess)
        return {f"volume {each}": smooth(excess, float(each)) for each in (1, 4)}

    @cached_property
    def _season(self) -> Season:
        return Season(self.history, self._log_volume)

    def _of_market(self, market: Columns) -> Columns:
        """The market's course, as far as the symbol follows it, and the variance by its beta."""
        moves = np.diff(market["price"], prepend=np.nan)
        beta, closeness = self._response(moves)
        by_market = beta**2 * smooth(moves**2, 64.0) * market["outlook"]
        by_beta = by_market + smooth((self.history.tamed - beta * moves) ** 2, 64.0)
        tilts = {name: closeness * each for name, each in market.items() if name.startswith(MARKET)}
        return tilts | {"beta": _or_zero(self._over_outlook(by_beta))}

    def _of_implied(self, series: list[Reading]) -> Columns:
        """The terms of the slowest series that is fresh, and the slope from it to the others.

        The series need no labels: the nearer its date, the more an implied volatility moves.
        """
        each = [self._of_one_implied(reading.columns) for reading in series]
        if len(series) == 1:
            return each[0]
        logs = 2 * np.log([reading.columns["volatility"] for reading in series])
        for tilts, own in zip(each, logs, strict=True):
            slopes = [_or_zero(above - smooth(above, LONG_RUN)) for above in logs - own]
            tilts["slope"] = np.sum(slopes, axis=0) / (len(series) - 1)
        speeds = [np.where(one.is_fresh, one.columns["speed"], np.inf) for one in series]
        slowest = np.argmin(speeds, axis=0)
        return {name: slowest.choose([tilts[name] for tilts in each]) for name in each[0]}

    def _of_one_implied(self, implied: Columns) -> Columns:
        """It counts for more where the symbol moves closely with it, as an index with its own."""
        volatility = implied["volatility"]
        tilts = {name: each for name, each in implied.items() if name.startswith(IMPLIED)}
        tilts["gap"] = self._over_outlook(self.history.rescaled(volatility**2, LONG_RUN))
        closeness = self._response(np.diff(np.log(volatility), prepend=np.nan))[1]
        return tilts | {f"close {name}": closeness**2 * tilts[name] for name in _CLOSE_TERMS}

    def _response(self, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The symbol's beta to ``moves``, and the size of their correlation."""
        own = np.where(np.isnan(moves), np.nan, self.history.tamed)
        shared = smooth(own * moves, _BETA_HALF_LIFE)
        beta = _or_zero(shared / smooth(moves**2, _BETA_HALF_LIFE))
        return beta, np.sqrt(_or_zero(beta * shared / smooth(own**2, _BETA_HALF_LIFE)))

    def _over_outlook(self, variance: np.ndarray) -> np.ndarray:
        return np.log(variance / self.history.outlook).clip(-_FURTHEST, _FURTHEST)


def _or_zero(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0.0)
