"""Detectors that refit a model on a schedule, each time on past days only."""

from __future__ import annotations

import dataclasses
import logging
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.checks import known_name, true_or_false, whole_number
from _regimes_base.schedule import Refit, Schedule
from _regimes_base.series import closes, day_name, periods_per_year
from regimes.models._jump_features import KINDS, WARM_UP, jump_features, scaled
from regimes.models._samples import MAX_STATES, varies
from regimes.returns import log_returns

from ._base import Detector, label_series, require_bars, volatility_names
from ._detection import Detection

# The models load numba, which a run with another detector should not wait for.
if TYPE_CHECKING:
    from regimes.models._hmm import GaussianHMM
    from regimes.models._jump import JumpModel

logger = logging.getLogger("regimes.detectors")


@dataclass(frozen=True, repr=False, eq=False)
class _RefittedDetector(Detector):
    n_states: int = 2
    _: KW_ONLY
    min_history: int = 504
    lookback: int | None = 3000
    refit_every: int = 252
    max_iter: int = 1000
    hindsight: bool = False

    _name: ClassVar[str]
    _most_states: ClassVar[int] = MAX_STATES

    def __post_init__(self) -> None:
        self._settle(n_states=whole_number("n_states", self.n_states, 2, self._most_states))
        self._settle(
            hindsight=true_or_false("hindsight", self.hindsight),
            min_history=whole_number("min_history", self.min_history, self._fewest_days),
            refit_every=whole_number("refit_every", self.refit_every, 1),
        )
        if self.lookback is not None:
            self._settle(lookback=whole_number("lookback", self.lookback, self._fewest_days))
        self._check_model()

    @abstractmethod
    def _check_model(self) -> None:
        """Refuse wrong settings of the model itself."""

    @abstractmethod
    def _detect(self, close: pd.Series, which: slice) -> Detection:
        """Make these fits of the schedule; each starts afresh. Other days get no label."""

    def detect(self, prices: pd.DataFrame | pd.Series) -> Detection:
        found = self._detect(closes(prices), slice(None))
        if found.fits is not None and not found.converged:
            failed = found.fits.index[~found.fits["converged"]]
            logger.warning(
                "The %s detector has not converged in %d of %d fits, last on %s; raise max_iter.",
                *(self._name, len(failed), len(found.fits), day_name(failed[-1])),
            )
        return found

    def last_label(self, prices: pd.DataFrame | pd.Series) -> pd.Series:
        return self._detect(closes(prices), slice(-1, None)).labels.iloc[-1:]

    def hindsight_labels(self, prices: pd.DataFrame | pd.Series) -> pd.Series:
        return dataclasses.replace(self, hindsight=True).detect(prices).labels

    @property
    def _fewest_days(self) -> int:
        """A few more for each state than it has parameters."""
        return self.n_states * (self.n_states + 8)

    def _returns(self, close: pd.Series, warm_up: int = 0) -> pd.Series:
        require_bars(close, 1 + warm_up + self.min_history, self._name, "lower min_history")
        return log_returns(close)

    def _refits(self, returns: np.ndarray) -> Iterator[Refit]:
        """Those of the schedule that have enough moves to learn from."""
        n = len(returns)
        schedule = Schedule(n, self.min_history - 1, self.refit_every, self.lookback)
        for refit in [Refit(slice(0, n), slice(0, n))] if self.hindsight else schedule.refits():
            window = returns[refit.past]
            moves = window[window != 0]
            if len(moves) >= self._fewest_days and varies(moves):
                yield refit

    def _detection(
        self, close: pd.Series, codes: np.ndarray, fits: dict[int, dict[str, Any]], **evidence: Any
    ) -> Detection:
        """``codes`` are those of the last days; ``fits`` is keyed by the number of rows known."""
        if not fits:
            raise ValueError(
                f"The returns hardly vary, so the {self._name} detector has no regimes to find."
            )
        days = close.index[len(close) - len(codes) - 1 + np.array(list(fits))]
        table = pd.DataFrame(list(fits.values()), index=days)
        labels = label_series(codes, volatility_names(self.n_states), close.index)
        return Detection(
            labels, close, self._name, fits=table, hindsight=self.hindsight, **evidence
        )


class StateFit(NamedTuple):
    """One fit of a model of hidden states, the calmest first."""

    probabilities: np.ndarray
    volatilities: np.ndarray
    bic: float
    converged: bool


@dataclass(frozen=True, repr=False, eq=False)
class HiddenStateDetector(_RefittedDetector):
    """The likeliest state of a model of returns, by its filtered probabilities."""

    @abstractmethod
    def _fit_and_filter(self, moves: np.ndarray, known: int) -> StateFit:
        """Fit the first ``known`` moves, and give the probabilities after each of them all."""

    def _detect(self, close: pd.Series, which: slice) -> Detection:
        returns = self._returns(close).to_numpy()
        names, fits = volatility_names(self.n_states), {}
        per_year = np.sqrt(periods_per_year(close.index))
        probabilities = np.full((len(close), self.n_states), np.nan)
        for past, served in list(self._refits(returns))[which]:
            # Unchanged closes are skipped: given many, a state would shrink onto them alone.
            seen = returns[past.start : served.stop]
            n_moves = np.cumsum(seen != 0)
            fit = self._fit_and_filter(seen[seen != 0], n_moves[past.stop - past.start - 1])
            rows = np.maximum(n_moves[served.start - past.start :] - 1, 0)
            probabilities[1:][served] = fit.probabilities[rows]
            fits[past.stop] = {"converged": fit.converged, "bic": fit.bic} | {
                f"{name}_volatility": per_year * volatility
                for name, volatility in zip(names, fit.volatilities, strict=True)
            }
        codes = np.where(np.isnan(probabilities[1:, 0]), -1, probabilities[1:].argmax(axis=1))
        table = pd.DataFrame(probabilities, index=close.index, columns=list(names))
        return self._detection(close, codes, fits, probabilities=table)


@dataclass(frozen=True, repr=False, eq=False)
class HMMDetector(HiddenStateDetector):
    """The likeliest state of a :class:`GaussianHMM`, by its filtered probabilities.

    Use it to notice a change within days, at the price of more false alarms.

    A day whose close is unchanged, such as a filled holiday, keeps the last day's probabilities.

    Parameters
    ----------
    n_states : int
    min_history : int
        Returns needed for the first fit.
    lookback : int or None
        Each fit uses at most this many latest returns. With None it uses all, and the time
        grows with the square of the history.
    refit_every : int
        Bars between fits.
    n_init, max_iter, random_state
        As for :class:`GaussianHMM`.
    hindsight : bool
        One fit to all days, and smoothed probabilities. Such labels cannot be traded.

    References
    ----------
    Hamilton (1989), "A new approach to the economic analysis of nonstationary time series and the
    business cycle".

    Examples
    --------
    >>> returns = np.random.default_rng(0).normal(0, np.repeat([0.01, 0.03] * 3, 200))
    >>> HMMDetector().detect(pd.Series(np.exp(returns.cumsum()))).labels.iloc[-1]
    'high'
    """

    _: KW_ONLY
    n_init: int | None = None
    random_state: int = 0

    _name = "hmm"

    def _check_model(self) -> None:
        self._model()

    def _fit_and_filter(self, moves: np.ndarray, known: int) -> StateFit:
        model = self._model()
        model._fit(moves[:known, None])
        probabilities = model._probabilities(moves[:, None], self.hindsight)
        return StateFit(probabilities, model.volatilities_, model.bic_, model.converged_)

    def _model(self) -> GaussianHMM:
        from regimes.models._hmm import GaussianHMM

        return GaussianHMM(
            self.n_states,
            n_init=self.n_init,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )


@dataclass(frozen=True, repr=False, eq=False)
class JumpDetector(_RefittedDetector):
    """The online state of a :class:`JumpModel` on :func:`jump_features`.

    Use it for few, long regimes, where each switch is costly. With a crisis among the days that it
    was fitted on, only another crisis may count as high.

    Each fit clips the features at three standard deviations and scales them, by its own days
    alone. States are named by the mean squared return of their days.

    Parameters
    ----------
    n_states : int
    penalty : float
        The cost of a switch: the higher, the fewer and later the switches.
    features : "volatility" or "downside"
        See :func:`jump_features`. Those of the paper are "downside".
    min_history, lookback, refit_every
        As for :class:`HMMDetector`.
    n_init, max_iter, random_state
        As for :class:`JumpModel`, whose ``patience`` is ``n_init`` here.
    hindsight : bool
        One fit to all days, and the best path through them. Such labels cannot be traded.

    References
    ----------
    Shu, Yu and Mulvey (2024), "Downside risk reduction using regime-switching signals".

    Examples
    --------
    >>> returns = np.random.default_rng(0).normal(0, np.repeat([0.01, 0.03] * 3, 200))
    >>> JumpDetector().detect(pd.Series(np.exp(returns.cumsum()))).labels.iloc[-1]
    'high'
    """

    penalty: float = 50.0
    _: KW_ONLY
    features: str = "volatility"
    n_init: int = 3
    random_state: int = 0

    _name = "jump"

    def _check_model(self) -> None:
        self._model()
        self._settle(
            penalty=float(self.penalty),
            features=known_name("kind of features", self.features, KINDS),
        )

    def _detect(self, close: pd.Series, which: slice) -> Detection:
        all_returns = self._returns(close, WARM_UP)
        features = jump_features(all_returns, self.features)
        columns, returns = features.to_numpy().T.copy(), all_returns.to_numpy()[WARM_UP:]
        model, codes, fits = self._model(), np.full(len(returns), -1), {}
        for past, served in list(self._refits(returns))[which]:
            known = past.stop - past.start
            window = scaled(columns[:, past.start : served.stop], known)
            model._fit(window[:, :known].copy(), returns[past] ** 2)
            if self.hindsight:
                codes = model._labels
            else:
                codes[served] = model._online(window, skip=served.start - past.start)
            fits[past.stop] = {
                "converged": model.converged_,
                "objective": model.objective_,
                "states_used": int(model._labels.max()) + 1,
            }
        signal = features.iloc[:, 0] * np.sqrt(periods_per_year(close.index))
        signal = signal.reindex(close.index).rename(signal.name.rpartition("_")[0])
        return self._detection(close, codes, fits, signal=signal)

    def _model(self) -> JumpModel:
        from regimes.models._jump import JumpModel

        return JumpModel(
            self.n_states,
            self.penalty,
            n_init=self.n_init,
            patience=self.n_init,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
