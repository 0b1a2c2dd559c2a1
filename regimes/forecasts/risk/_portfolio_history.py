"""A portfolio's past, as what followed from holding the weights of each close."""

from functools import cached_property

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality
from _regimes_base.threads import chunks
from regimes.models._har import smooth

from ._history import LONG_RUN, History
from ._members import Members

HOLDINGS = "holdings"
_RIVALS = {"last 21": lambda ages: ages < 21, "ewma": lambda ages: 0.94**ages}
_RIVALS_MEMORY = 256  # bars
_RUIN = -1 + 1e-9  # the worst return, as a logarithm needs something left


class PortfolioHistory(History):
    """Its prices are the worth of an account that takes on each close's ``weights``.

    The symbols' bad ticks and crashes are capped in those prices, but not in the outcomes.

    The rows before ``first_held`` have the weights of that row. They teach the forecast its tails,
    and are not shown.
    """

    def __init__(
        self, members: Members, weights: np.ndarray, first_held: int, first_judged: int
    ) -> None:
        self.members, self.weights, self._first_held = members, weights, first_held
        self.is_flat: np.ndarray = np.count_nonzero(weights, axis=1) == 0
        self._tamed = np.expm1(np.nan_to_num(members.shocks.returns))
        worth = np.exp(np.append(0.0, _logs(_earned(weights, self._tamed, 1)).cumsum()))
        prices = pd.DataFrame({"close": worth}, members.dates)
        super().__init__(prices, max(first_held, first_judged))

    @property
    def earned(self) -> np.ndarray:
        """The account's simple return up to each close."""
        return np.append(np.nan, _earned(self.weights, self.members.returns, 1))

    def padded(self, values: np.ndarray) -> np.ndarray:
        values = np.where(self.is_flat, 0.0, super().padded(values))
        values[: max(self._first_held, int(self.is_flat.argmin()))] = np.nan
        return values

    def outcomes(self, horizon: int) -> np.ndarray:
        """The sum of the next ``horizon`` squared returns, each at this close's weights."""
        return _squares(self.weights, self.members.returns, horizon)[self.skipped :]

    def losses(self, horizon: int) -> np.ndarray:
        """Minus the log return of buying this close's weights and holding for ``horizon`` rows."""
        return _losses(self.weights, self.members.returns, horizon)[self.skipped :]

    def tamed_outcomes(self, horizon: int) -> np.ndarray:
        """Of the symbols' tamed returns. Across a crash of the account itself, they are its own."""
        own, held = super().tamed_outcomes(horizon), _squares(self.weights, self._tamed, horizon)
        return np.where(own == super().outcomes(horizon), held[self.skipped :], own)

    def tamed_losses(self, horizon: int) -> np.ndarray:
        own, held = super().tamed_losses(horizon), _losses(self.weights, self._tamed, horizon)
        return np.where(own == super().losses(horizon), held[self.skipped :], own)

    @cached_property
    def level(self) -> np.ndarray:
        """The usual squared return, for a portfolio with today's size and kinds of holding."""
        squares = pd.DataFrame(self.members.shocks.returns**2)
        usual = np.nan_to_num(np.sqrt(squares.ewm(halflife=LONG_RUN).mean().to_numpy()))
        with np.errstate(divide="ignore", invalid="ignore"):
            size = ((np.abs(self.weights) * usual).sum(axis=1) / usual.sum(axis=1)) ** 2
            # Against the size that earned each return, or days in cash would pass for calm ones.
            earning = smooth(np.append(size[self.skipped], size[self.skipped : -1]), LONG_RUN)
            return super().level * size[self.skipped :] / earning


class PortfolioModel:
    """The one forecaster of a portfolio: its weights on the covariance of its holdings."""

    def __init__(self, history: PortfolioHistory) -> None:
        self.history, self.trust = history, {HOLDINGS: 1.0}
        self._variances: dict[int, np.ndarray] = {}

    @property
    def causality(self) -> Causality:
        return self.history.members.causality

    def variances(self, horizon: int) -> dict[str, np.ndarray]:
        if horizon not in self._variances:
            members = self.history.members
            self._variances |= members.portfolio_variances(self.history.weights, horizon)
        return {HOLDINGS: self._variances[horizon][self.history.skipped :]}

    def fallbacks(self) -> tuple[()]:
        """Each holding's forecast has fallen back already."""
        return ()

    def rivals(self, horizon: int) -> dict[str, np.ndarray]:
        """One market's rivals, on what each close's weights would have made in the bars before."""
        weights, returns = self.history.weights, self.history.members.returns
        found = {name: np.empty(len(weights)) for name in _RIVALS}
        for rows in chunks(len(weights), _RIVALS_MEMORY):
            past = slice(max(rows.start - _RIVALS_MEMORY, self.history.skipped), rows.stop)
            squares, ages = _logs(weights[rows] @ returns[past].T) ** 2, np.c_[rows] - np.r_[past]
            for name, fade in _RIVALS.items():
                counts = (ages >= 0) * fade(np.abs(ages))
                found[name][rows] = (counts * squares).sum(axis=1) / counts.sum(axis=1).clip(1.0)
        return {name: horizon * each[self.history.skipped :] for name, each in found.items()}


def _earned(weights: np.ndarray, returns: np.ndarray, ahead: int) -> np.ndarray:
    """What each close's weights make of the returns so many rows later."""
    return np.einsum("ij,ij->i", weights[:-ahead], returns[ahead:])


def _squares(weights: np.ndarray, returns: np.ndarray, horizon: int) -> np.ndarray:
    sums, n = np.full(len(weights), np.nan), max(len(weights) - horizon, 0)
    sums[:n] = sum(_logs(_earned(weights, returns, 1 + day)[:n]) ** 2 for day in range(horizon))
    return sums


def _losses(weights: np.ndarray, returns: np.ndarray, horizon: int) -> np.ndarray:
    losses, growth = np.full(len(weights), np.nan), (1 + returns).cumprod(axis=0)
    gains = growth[horizon:] / growth[:-horizon] - 1
    losses[:-horizon] = -_logs(np.einsum("ij,ij->i", weights[:-horizon], gains))
    return losses


def _logs(returns: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(returns, _RUIN))
