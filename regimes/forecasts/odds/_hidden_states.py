"""The chance of each state of an HMM, from where it stands and the variance that is expected.

Each refit moves the states: what is high for one fit is low for the next. Counts of what followed
a label would be sure of what no longer holds, so the forecast is set against the fit in force.
"""

import numpy as np

from _regimes_base.series import periods_per_year
from regimes.detectors import Detection
from regimes.forecasts import _priors as priors

_FURTHEST = 3.0  # in log variance


def is_of_volatility(found: Detection) -> bool:
    """Whether these are the states of an HMM that watches its own market alone."""
    return found.name == "hmm" and found.causality == "built in" and found.moves is None


def borders(found: Detection) -> np.ndarray:
    """The log variance of a bar between each two states, by the latest fit (border, day)."""
    assert found.fits is not None
    dates = found.labels.index
    states = found.fits.filter(regex="_volatility$").reindex(dates, method="ffill").to_numpy().T
    return np.log(states[1:] * states[:-1] / periods_per_year(dates))


def evidence(found: Detection, variance: np.ndarray) -> dict[str, np.ndarray]:
    """What speaks for each state (state, day). Its log-odds are a weighted sum of these."""
    assert found.probabilities is not None
    above = (np.log(variance) - borders(found)).clip(-_FURTHEST, _FURTHEST)
    steps = {"higher": np.ones_like(above), "forecast above the border": above}
    ladders = {name: np.cumsum([np.zeros(len(variance)), *each], 0) for name, each in steps.items()}
    return ladders | {"probability today": found.probabilities.to_numpy().T}


def by_hidden_states(found: Detection, variance: np.ndarray, horizon: int) -> np.ndarray:
    """Each day's probabilities (state, day), by the weights that many markets share."""
    weights = priors.hidden_state_weights(horizon)
    terms = [weights[name] * each for name, each in evidence(found, variance).items()]
    odds = np.exp(np.sum(terms, axis=0))
    return odds / odds.sum(axis=0)
