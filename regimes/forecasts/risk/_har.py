"""The HAR forecaster: its regressors, under the priors that many markets share."""

from dataclasses import dataclass

import numpy as np

from regimes.forecasts import _priors as priors
from regimes.models import _har as har
from regimes.models._har import Term

from ._context import IMPLIED, Context, Reading
from ._forecasters import BuiltInForecaster, Walk
from ._history import History, rough_weights
from ._regressors import Regressors

_UNPOOLED = 0.0, 0.5  # the prior of a term that too few markets have: the weekend


@dataclass(frozen=True)
class HARForecaster(BuiltInForecaster):
    """A regression of the coming variance on its averages over the last days, weeks and months.

    It measures a day by its true range where the bar is real, and else by its return. It also
    uses the trend, the volume, the quarterly season that shows when a stock reports, the weekend
    in a market that has none off, and a column "realized" if the prices have one. It starts from
    coefficients that were fitted on many markets, and moves them once a year by its own errors.

    Parameters
    ----------
    implied : bool
        Also use the column "implied", a volatility. A day without one gets no forecast.

    References
    ----------
    Corsi (2009), "A simple approximate long-memory model of realized volatility".

    Examples
    --------
    >>> import regimes
    >>> int(HARForecaster()(regimes.synthetic_prices(1000), horizon=5).count())
    985
    """

    implied: bool = False

    def walk(self, history: History) -> Walk:
        readings: list[Reading] = []
        if self.implied:
            if IMPLIED not in history.prices.columns:
                raise ValueError("The prices have no column 'implied'. Add one, such as the VIX.")
            readings = Context().with_column_of(history.prices).read(history)[0]
        regressors = Regressors(history)
        return lambda horizon: har_variance(regressors, readings, horizon)


def har_variance(regressors: Regressors, readings: list[Reading], horizon: int) -> np.ndarray:
    """The forecast at each close on which ``readings`` are fresh."""
    history, prior = regressors.history, priors.coefficients(model_name(readings), horizon)
    weighted = zip(regressors.parts.items(), np.log(rough_weights(horizon)), strict=True)
    parts = [
        Term(part, weight + prior[name][0], prior[name][1]) for (name, part), weight in weighted
    ]
    tilts = [
        Term(tilt, *prior.get(name, _UNPOOLED))
        for name, tilt in regressors.tilts(horizon, readings).items()
    ]
    unit = horizon * history.level
    outcomes = history.tamed_outcomes(horizon) / unit
    outcomes[: history.first] = np.nan  # their regressors rest on a few days
    return unit * har.walk(parts, tilts, outcomes, noise(horizon), history.schedule(horizon))


def model_name(readings: list[Reading]) -> str:
    """The key of the priors that go with these readings."""
    kinds = [each.kind for each in readings]
    name = " and ".join(dict.fromkeys(kinds)) or "own"
    return f"{name}, several" if kinds.count(IMPLIED) > 1 else name


def noise(horizon: int) -> float:
    """The rows that are worth one outcome: squared returns are noisy, and horizons overlap."""
    return 1 + 2.5 * horizon
