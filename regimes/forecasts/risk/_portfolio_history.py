"""A portfolio's past, as what followed from holding the weights of each close."""

from functools import cached_property

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality
from _regimes_base.threads import chunks

from ._history import LONG_RUN, History
from ._members import Members

HOLDINGS = "holdings"
_RIVALS = {"last 21": lambda ages: ages < 21, "ewma": lambda ages: 0.94**ages}
_RIVALS_MEMORY = 256  # bars
_RUIN = -1 + 1e-9  # the worst return, as a logarithm needs something left


class PortfolioHistory(History):
    """Its prices are the worth of an account that takes on each close's ``weights``.

    The rows before ``first_held`` have the weights of that row. They teach the forecast its tails,
    and are not shown.
    """

    def __init__(
        self, members: Members, weights: np.ndarray, first_held: int, first_judged: int
    ) -> None:
        self.members, self.weights, self._first_held = members, weights, first_held
        self.is_flat = ~weights.any(axis=1)
        worth = np.exp(np.append(0.0, _logs(self._earned(1)).cumsum()))
        super().__init__(
            pd.DataFrame({"close": worth}, members.dates), max(first_held, first_judged)
        )
        self._followed: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def padded(self, values: np.ndarray) -> np.ndarray:
        values = np.where(self.is_flat, 0.0, super().padded(values))
        values[: max(self._first_held, int(self.is_flat.argmin()))] = np.nan
        return values

    def outcomes(self, horizon: int) -> np.ndarray:
        """The sum of the next ``horizon`` squared returns, each at this close's weights."""
        return self._follow(horizon)[0]

    def losses(self, horizon: int) -> np.ndarray:
        """Minus the log return of buying this close's weights and holding for ``horizon`` rows."""
        return self._follow(horizon)[1]

    def tamed_outcomes(self, horizon: int) -> np.ndarray:
        """Across a bad tick or a crash they are the account's own, which are capped."""
        tamed = super().tamed_outcomes(horizon)
        return np.where(tamed == super().outcomes(horizon), self.outcomes(horizon), tamed)

    def tamed_losses(self, horizon: int) -> np.ndarray:
        tamed = super().tamed_losses(horizon)
        return np.where(tamed == super().losses(horizon), self.losses(horizon), tamed)

    @cached_property
    def level(self) -> np.ndarray:
        """The usual squared return, for a portfolio with today's size and kinds of holding."""
        squares = pd.DataFrame(self.members.returns**2).where(self.members.trading)
        usual = np.nan_to_num(np.sqrt(squares.ewm(halflife=LONG_RUN).mean().to_numpy()))
        with np.errstate(divide="ignore", invalid="ignore"):
            size = ((np.abs(self.weights) * usual).sum(axis=1) / usual.sum(axis=1)) ** 2
        # The size that earned each return, so that days in cash do not pass for calm ones.
        earning = np.nan_to_num(size[self.skipped - 1 : -1])
        sums = pd.DataFrame({"squares": self.squares, "size": earning}).ewm(halflife=LONG_RUN).sum()
        return (size[self.skipped :] * sums["squares"] / sums["size"]).to_numpy()

    def _earned(self, ahead: int) -> np.ndarray:
        """What each close's weights make of the returns so many rows later."""
        return np.einsum("ij,ij->i", self.weights[:-ahead], self.members.returns[ahead:])

    def _follow(self, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        if horizon not in self._followed:
            outcomes, losses = np.full((2, len(self.weights)), np.nan)
            if (n := len(outcomes) - horizon) > 0:
                days = range(1, horizon + 1)
                outcomes[:n] = sum(_logs(self._earned(ahead)[:n]) ** 2 for ahead in days)
                closes = self.members.closes.ffill().to_numpy()
                gains = np.nan_to_num(closes[horizon:] / closes[:n] - 1)
                losses[:n] = -_logs(np.einsum("ij,ij->i", self.weights[:n], gains))
            self._followed[horizon] = outcomes[self.skipped :], losses[self.skipped :]
        return self._followed[horizon]


class PortfolioModel:
    """The one forecaster of a portfolio: its weights on the covariance of its holdings."""

    def __init__(self, history: PortfolioHistory) -> None:
        self.history, self.trust = history, {HOLDINGS: 1.0}

    @property
    def causality(self) -> Causality:
        return self.history.members.causality

    def variances(self, horizon: int) -> dict[str, np.ndarray]:
        members = self.history.members
        exposures = members.exposures(self.history.weights, horizon)
        variances = members.correlations(horizon).volatilities(exposures, members.trading) ** 2
        return {HOLDINGS: variances[self.history.skipped :]}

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


def _logs(returns: np.ndarray) -> np.ndarray:
    return np.log1p(np.maximum(returns, _RUIN))
