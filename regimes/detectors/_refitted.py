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

from _regimes_base.checks import true_or_false, whole_number
from _regimes_base.schedule import Refit, Schedule
from _regimes_base.series import day_name, periods_per_year
from _regimes_base.wording import bar_count
from regimes.models._samples import MAX_STATES, varies

from ._detection import Detection, Detector
from ._labels import label_series, require_bars, volatility_names
from ._markets import Joined, Watched, checked_watched, steps_together

# The models load numba, which a run with another detector should not wait for.
if TYPE_CHECKING:
    from regimes.models._hmm import GaussianHMM

logger = logging.getLogger("regimes.detectors")


@dataclass(frozen=True, repr=False, eq=False)
class RefittedDetector(Detector):
    """The schedule, the checks and the result that all such detectors share."""

    n_states: int = 2
    _: KW_ONLY
    min_history: int = 504
    lookback: int | None = 3000
    refit_every: int = 252
    max_iter: int = 1000
    hindsight: bool = False

    _name: ClassVar[str]
    _most_states: ClassVar[int] = MAX_STATES
    _warm_up: ClassVar[int] = 0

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
    def _detect(self, joined: Joined, which: slice) -> Detection:
        """Make these fits of the schedule; each starts afresh. Other days get no label."""

    def detect(self, prices: pd.DataFrame | pd.Series) -> Detection:
        found = self._detect(self._joined(prices), slice(None))
        if found.fits is not None and not found.converged:
            failed = found.fits.index[~found.fits["converged"]]
            logger.warning(
                "The %s detector has not converged in %d of %d fits, last on %s; raise max_iter.",
                *(self._name, len(failed), len(found.fits), day_name(failed[-1])),
            )
        return dataclasses.replace(found, prices=prices, detector=self)

    def last_label(self, prices: pd.DataFrame | pd.Series) -> pd.Series:
        return self._detect(self._joined(prices), slice(-1, None)).labels.iloc[-1:]

    def hindsight_labels(self, prices: pd.DataFrame | pd.Series) -> pd.Series:
        return dataclasses.replace(self, hindsight=True).detect(prices).labels

    @property
    def _fewest_days(self) -> int:
        """A few more for each state than it has parameters."""
        return self.n_states * (self.n_states + 8)

    def _settle_watched(self, markets: object, series: object) -> None:
        self._settle_if_given(
            markets=checked_watched(markets, "markets"), series=checked_watched(series, "series")
        )

    def _settle_if_given(self, **settings: object) -> None:
        """Checkpoints and ledgers know a detector by what it stores, so None is not stored."""
        self._settle(**settings)
        for name in [name for name, value in settings.items() if value is None]:
            del vars(self)[name]

    def _joined(self, prices: pd.DataFrame | pd.Series) -> Joined:
        needed, watched = self._warm_up + self.min_history, vars(self)
        joined = Joined.of(prices, watched.get("markets", {}), watched.get("series", {}), needed)
        require_bars(joined.close, 1 + needed, self._name, "lower min_history")
        if len(joined.rows) < needed:
            bars = bar_count(needed, periods_per_year(joined.close.index))
            raise ValueError(
                f"The {self._name} detector needs at least {bars} on which all of its markets and "
                f"series are known, but there are {len(joined.rows)}. Give longer histories, or "
                "lower min_history."
            )
        return joined

    def _refits(self, returns: np.ndarray) -> Iterator[Refit]:
        """Those of the schedule that have enough moves to learn from."""
        n = len(returns)
        schedule = Schedule(n, self.min_history - 1, self.refit_every, self.lookback)
        for refit in [Refit(slice(0, n), slice(0, n))] if self.hindsight else schedule.refits():
            window = returns[refit.past]
            moves = window[(window != 0).all(axis=1)]
            if len(moves) >= self._fewest_days * moves.shape[1] and all(map(varies, moves.T)):
                yield refit

    def _detection(
        self, joined: Joined, codes: np.ndarray, fits: dict[int, dict[str, Any]], **evidence: Any
    ) -> Detection:
        """``codes`` has one for each close, and ``fits`` is keyed by the last row of each fit."""
        close, is_joint = joined.close, joined.moves.shape[1] > 1
        if not fits:
            cause = (
                "Its markets and series seldom all move" if is_joint else "The returns hardly vary"
            )
            raise ValueError(f"{cause}, so the {self._name} detector has no regimes to find.")
        return Detection(
            label_series(codes, volatility_names(self.n_states), close.index),
            close,
            self._name,
            fits=pd.DataFrame(list(fits.values()), index=close.index[list(fits)]),
            hindsight=self.hindsight,
            moves=joined.moves if is_joint else None,
            levels=joined.levels if is_joint else None,
            **evidence,
        )


class StateFit(NamedTuple):
    """One fit of a model of hidden states, the calmest first. Volatilities are the prices' own."""

    probabilities: np.ndarray
    volatilities: np.ndarray
    bic: float
    converged: bool


@dataclass(frozen=True, repr=False, eq=False)
class HiddenStateDetector(RefittedDetector):
    """The likeliest state of a model of returns, by its filtered probabilities."""

    @abstractmethod
    def _fit_and_filter(self, moves: np.ndarray, known: int) -> StateFit:
        """Fit the first ``known`` rows, and give the probabilities after each of them all."""

    def _detect(self, joined: Joined, which: slice) -> Detection:
        close, returns = joined.close, joined.tamed().moves.to_numpy()
        names, fits = volatility_names(self.n_states), {}
        per_year = np.sqrt(periods_per_year(close.index))
        probabilities = np.full((len(close), self.n_states), np.nan)
        for past, served in list(self._refits(returns))[which]:
            rows = past.start + np.flatnonzero(returns[past.start : served.stop].any(axis=1))
            fit = self._fit_and_filter(returns[rows], int(rows.searchsorted(past.stop)))
            latest = rows.searchsorted(np.arange(served.start, served.stop), side="right") - 1
            probabilities[joined.rows[served]] = fit.probabilities[np.maximum(latest, 0)]
            fits[joined.rows[past.stop - 1]] = {"converged": fit.converged, "bic": fit.bic} | {
                f"{name}_volatility": per_year * volatility
                for name, volatility in zip(names, fit.volatilities, strict=True)
            }
        codes = np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))
        table = pd.DataFrame(probabilities, index=close.index, columns=list(names))
        return self._detection(joined, codes, fits, probabilities=table)


@dataclass(frozen=True, repr=False, eq=False)
class HMMDetector(HiddenStateDetector):
    """The likeliest state of a :class:`GaussianHMM`, by its filtered probabilities.

    Use it to notice a change within days, at the price of more false alarms.

    An unchanged close, such as that of a holiday, says nothing. The day is judged by the markets
    and series that did move, and if none did it keeps the last day's probabilities.

    Parameters
    ----------
    n_states : int
    markets : mapping of name to prices, optional
        Other markets, whose returns are modelled together with this one's. Each counts from when
        its close was known, and labels start once all have ``min_history``. A name in place of
        prices, or a list of names, stands for a column of the bars, such as a declared series.
    series : optional
        The same for values that are not prices, such as a credit spread, whose changes are taken.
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

    See Also
    --------
    GaussianHMM : The model, fitted once to a whole sample.
    JumpDetector : Switches far less often.
    QuantileDetector : The default, which fits nothing.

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
    markets: Watched | None = None
    series: Watched | pd.Series | None = None

    _name = "hmm"

    def _check_model(self) -> None:
        self._settle_watched(self.markets, self.series)
        self._model()

    def _fit_and_filter(self, moves: np.ndarray, known: int) -> StateFit:
        model, steps = self._model(), steps_together(moves[:known])
        model._fit(steps)
        moved = np.where(moves != 0, moves, np.nan)
        probabilities = model._probabilities(moved, self.hindsight, pace=len(steps) / known)
        own = np.sqrt(model.covariances_[:, 0, 0])
        return StateFit(probabilities, own, model.bic_, model.converged_)

    def _model(self) -> GaussianHMM:
        from regimes.models._hmm import GaussianHMM

        return GaussianHMM(
            self.n_states,
            n_init=self.n_init,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
