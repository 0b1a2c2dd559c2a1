"""How far the true variance may be from a sample's: a posterior over a grid of GARCH models.

With ``x`` the squared returns over their mean, each model forecasts tomorrow's ``x`` as
``1 - share + share * m``, where ``m`` is an exponential average of ``x`` that moves at ``rate``.
That is GARCH(1,1) with ``alpha = share * rate`` and ``beta = 1 - rate`` (Bollerslev 1986).
"""

import numpy as np

from _regimes_base.kernels import kernel
from strategies._inputs import Floats

_RATES = np.geomspace(0.01, 0.5, 12)
_SHARES = np.append(0.0, 1 / (1 + np.exp(-np.linspace(-2, 5, 23))))  # 0, then 0.12 to 0.993
_BARS_A_LOGARITHM = 48  # so many forecasts multiply without overflow, and logarithms are slow


def long_run_variances(returns: Floats, n_draws: int, random: np.random.Generator) -> Floats:
    """Draws from the posterior of the true variance, as multiples of the sample's.

    Turbulence is rare and lasts, so most samples hold less than their share of it, and no
    resampling can supply what is not there. The way in which the variance answers each day's
    move does show how much there can be.

    The prior gives even odds that the variance is constant; otherwise ``share / (1 - share)`` has
    a flat logarithm for large values, as has the rate. Each model has a free scale, which sets
    its long-run variance. The likelihood is normal, tempered by the kurtosis that is left.
    The draws are NaN if the variance seems to grow without end.
    """
    n, squares = len(returns), (returns - returns.mean()) ** 2
    squares /= squares.mean()
    logs, ratios, squared_ratios = _score(squares)
    scales = (ratios / n).ravel()
    deviance = n * np.log(scales) + logs.ravel()
    best = deviance.argmin()
    noise = max(squared_ratios.flat[best] / n / scales[best] ** 2 - 1, 1e-6)  # 2 if normal

    shares = np.tile(_SHARES, len(_RATES))
    prior = np.where(shares > 0, shares / shares.sum(), 1 / len(_RATES))
    posterior = prior * np.exp((deviance[best] - deviance) / noise)
    models = random.choice(len(posterior), 4 * n_draws, p=posterior / posterior.sum())
    scale = scales[models] * (n / noise) / random.gamma(n / noise, size=len(models))
    share = shares[models]
    pull = 1 - scale * share  # without any, the variance never settles, and none is the true one
    if not (pull > 0).any():
        return np.full(n_draws, np.nan)
    return np.resize((scale * (1 - share))[pull > 0] / pull[pull > 0], n_draws)


def _score(squares: Floats) -> Floats:
    """For each rate and share, the sums of ``log(forecast)``, ``x / forecast`` and its square."""
    sums = np.zeros((3, len(_RATES), len(_SHARES)))
    for row, rate in enumerate(_RATES):
        _score_shares(squares, rate, _SHARES, np.ones(len(_SHARES)), *sums[:, row])
    return sums


@kernel
def _score_shares(
    squares: Floats,
    rate: float,
    shares: Floats,
    products: Floats,
    logs: Floats,
    ratios: Floats,
    squared_ratios: Floats,
) -> None:
    average = 1.0
    for bar in range(len(squares)):
        square = squares[bar]
        for model in range(len(shares)):
            forecast = 1.0 + shares[model] * (average - 1.0)
            ratio = square / forecast
            products[model] *= forecast
            ratios[model] += ratio
            squared_ratios[model] += ratio * ratio
        average += rate * (square - average)
        if (len(squares) - 1 - bar) % _BARS_A_LOGARITHM == 0:
            for model in range(len(shares)):
                logs[model] += np.log(products[model])
                products[model] = 1.0
