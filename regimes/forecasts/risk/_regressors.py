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
        """All that scales the parts. It is NaN on a day when one of ``readings`` is not fresh."""
        with np.errstate(divide="ignore", invalid="ignore"):
            tilts = self._signs | self._volume | self._season.ahead(horizon)
            if readings:
                tilts |= self._in_context(readings)
        return tilts

    def _in_context(self, readings: list[Reading]) -> Columns:
        key = tuple(each.what for each in readings)
        if key not in self._contexts:
            history, tilts = self.history, {}
            for half_life in (4, 16, 64, 256):
                tilts[f"own {half_life}"] = self._over_outlook(history.average(half_life))
            for reading in readings:
                if reading.kind == MARKET:
                    tilts |= self._of_market(reading.columns)
            if implied := [each.columns for each in readings if each.kind == IMPLIED]:
                tilts |= self._of_implied(implied)
            tilts["own 4"][~np.all([each.is_fresh for each in readings], axis=0)] = np.nan
            self._contexts[key] = tilts
        return self._contexts[key]

    @cached_property
    def _signs(self) -> Columns:
        """A fall brings more volatility than a rise, and a long run either way brings some."""
        history, tilts = self.history, {}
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

    def _of_implied(self, series: list[Columns]) -> Columns:
        """The mean of the series, and how far each but the first is from its usual place in it.

        They count for more where the symbol moves closely with them, as an index does with its own.
        """
        logs = [2 * np.log(each["volatility"]) for each in series]
        mean = np.mean(logs, axis=0)
        closeness = self._response(np.diff(mean, prepend=np.nan))[1]
        names = [name for name in series[0] if name.startswith(IMPLIED)]
        tilts = {name: np.mean([each[name] for each in series], axis=0) for name in names}
        tilts["gap"] = self._over_outlook(self.history.rescaled(np.exp(mean), LONG_RUN))
        tilts |= {f"close {name}": closeness**2 * tilts[name] for name in ("gap", "implied 16")}
        for place, own in enumerate(logs[1:], 2):
            tilts[f"spread {place}"] = own - mean - smooth(own - mean, LONG_RUN)
        return tilts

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
