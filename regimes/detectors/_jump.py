"""Regimes as the states of a statistical jump model, of one market or several."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.checks import known_name
from _regimes_base.series import periods_per_year
from regimes.models._jump_features import KINDS, WARM_UP, scaled

from ._detection import Detection
from ._markets import Joined, Watched
from ._refitted import RefittedDetector

# The model loads numba, which a run with another detector should not wait for.
if TYPE_CHECKING:
    from regimes.models._jump import JumpModel

# Several markets give more evidence a day, so their features can forget this many times as fast.
_JOINT_PACE = 4
_CLEARLY_AGAINST = -0.15  # a correlation


@dataclass(frozen=True, repr=False, eq=False)
class JumpDetector(RefittedDetector):
    """The online state of a :class:`JumpModel` on :func:`jump_features`.

    Use it for few, long regimes, where each switch is costly. With a crisis among the days that it
    was fitted on, only another crisis may count as high.

    Each fit clips the features at three standard deviations and scales them, by its own days
    alone. States are named by the mean squared return of their days, with each market's taken
    relative to its usual one, and by the levels of any series.

    Parameters
    ----------
    n_states : int
    penalty : float
        The cost of a switch: the higher, the fewer and later the switches.
    features : "volatility" or "downside"
        See :func:`jump_features`. Those of the paper are "downside".
    markets, series
        As for :class:`HMMDetector`. Each market has the same features, at a quarter of their
        usual half-lives, and a series is a feature as it stands.
    max_features : float, optional
        As for :class:`JumpModel`. With other markets or series the features are always weighed,
        and this only limits how many count. The detection's ``feature_weights`` say which did.
    min_history, lookback, refit_every
        As for :class:`HMMDetector`.
    n_init, max_iter, random_state
        As for :class:`JumpModel`, whose ``patience`` is ``n_init`` here.
    hindsight : bool
        One fit to all days, and the best path through them. Such labels cannot be traded.

    See Also
    --------
    JumpModel : The model, for features of your own.
    HMMDetector : Notices a change sooner.
    regime_timing : Trades both against buy and hold.

    References
    ----------
    Shu, Yu and Mulvey (2024), "Downside risk reduction using regime-switching signals".
    Nystrup, Kolm and Lindström (2021), "Feature selection in jump models".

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
    markets: Watched | None = None
    series: Watched | pd.Series | None = None
    max_features: float | None = None

    _name = "jump"
    _warm_up = WARM_UP

    def _check_model(self) -> None:
        self._settle_watched(self.markets, self.series)
        self._settle_if_given(max_features=self._model(self.max_features).max_features)
        self._settle(
            penalty=float(self.penalty),
            features=known_name("kind of features", self.features, KINDS),
        )

    def _detect(self, joined: Joined, which: slice) -> Detection:
        tamed = joined.tamed()
        features = _features(tamed, self.features)
        columns = np.array(list(features.values()))[:, WARM_UP:]
        returns, rows = tamed.markets.to_numpy()[WARM_UP:], joined.rows[WARM_UP:]
        is_joint = joined.moves.shape[1] > 1
        model = self._model(self.max_features or (len(columns) if is_joint else None))
        first = slice(self.min_history)
        signs = _signs(joined.levels.to_numpy()[WARM_UP:][first], _turbulence(returns[first]))
        codes, fits, weights = np.full(len(joined.close), -1), {}, []
        for past, served in list(self._refits(returns[:, :1]))[which]:
            known = past.stop - past.start
            window = scaled(columns[:, past.start : served.stop], known)
            levels = window[len(window) - len(signs) :, :known]
            model._fit(window[:, :known].copy(), _turbulence(returns[past]) + signs @ levels)
            codes[rows[served]] = (
                model._labels
                if self.hindsight
                else model._online(window, served.start - past.start)
            )
            fits[rows[past.stop - 1]] = {
                "converged": model.converged_,
                "objective": model.objective_,
                "states_used": int(model._labels.max()) + 1,
            }
            weights.append(model._weights / model._weights.sum())
        table = None
        if model.max_features and fits:
            names = pd.MultiIndex.from_tuples(features, names=["market", "feature"])
            table = pd.DataFrame(weights, joined.close.index[list(fits)], names)
        signal = _signal(joined, features)
        return self._detection(joined, codes, fits, signal=signal, feature_weights=table)

    def _model(self, max_features: float | None) -> JumpModel:
        from regimes.models._jump import JumpModel

        return JumpModel(
            self.n_states,
            self.penalty,
            max_features=max_features,
            n_init=self.n_init,
            patience=self.n_init,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )


def _features(joined: Joined, kind: str) -> dict[tuple[str, str], np.ndarray]:
    """By market and feature, with the warm-up still in them."""
    pace = _JOINT_PACE if joined.moves.shape[1] > 1 else 1
    of_markets = {
        (str(market), name): values
        for market, returns in joined.markets.items()
        for name, values in KINDS[kind](returns.to_numpy(), pace).items()
    }
    return of_markets | {
        (str(name), "level"): own.to_numpy() for name, own in joined.levels.items()
    }


def _turbulence(returns: np.ndarray) -> np.ndarray:
    """Each day's squared returns, in units of each market's usual one, added up."""
    squares = returns**2
    return (squares / np.maximum(squares.mean(axis=0), np.finfo(float).tiny)).sum(axis=1)


def _signs(levels: np.ndarray, turbulence: np.ndarray) -> np.ndarray:
    """A high level means a high regime, unless the series clearly falls in turbulent times.

    It is settled once, so that the states do not swap names from one fit to the next.
    """
    if not levels.size:
        return np.zeros(0)
    scores = scaled(np.vstack([turbulence, levels.T]), len(levels))
    return np.where((scores[0] * scores[1:]).mean(axis=1) < _CLEARLY_AGAINST, -1.0, 1.0)


def _signal(joined: Joined, features: dict[tuple[str, str], np.ndarray]) -> pd.Series:
    """The mean over the markets of their first feature, which is a kind of volatility."""
    first = next(iter(features))[1]
    mean = np.mean([features[market, first] for market in joined.markets], axis=0)
    signal = np.full(len(joined.close), np.nan)
    signal[joined.rows[WARM_UP:]] = mean[WARM_UP:] * np.sqrt(periods_per_year(joined.close.index))
    return pd.Series(signal, joined.close.index, name=first.rpartition("_")[0])
