"""Features known at a bar's close, for forecasting regimes and drawdowns."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from _regimes_base.checks import positive_number
from _regimes_base.frames import dated
from _regimes_base.series import closes, periods_per_year

from ._features import one_series
from ._outside import closing_in_time, latest_known, named_markets

_WARM_UP = 21
_USUAL_HALF_LIFE = 16
_FLOOR = 0.01  # of the variance so far, so that a few unchanged closes have a finite log


def volatility_features(
    returns: pd.Series,
    half_lives: Sequence[float] = (1, 4, 16, 64),
    *,
    others: Mapping[str, pd.Series] | pd.DataFrame | None = None,
    vix: pd.Series | None = None,
    same_day: bool | Collection[str] = False,
) -> pd.DataFrame:
    """Volatility at several speeds, as numbers known at each close; missing for 20 rows.

    Use them with :func:`next_regime` or :func:`next_drawdown`. They overlap, which suits
    :class:`BayesianLogistic` and makes naive Bayes too sure of itself.

    Parameters
    ----------
    returns : Series
        Log returns.
    half_lives : sequence of float
        For each, "volatility_N" is the log of the annualised volatility with that half-life, and
        "trend_N" the mean return with that half-life, in usual volatilities of a bar.
    others : mapping of name to Series, or DataFrame, optional
        Log returns of other markets. Each adds its volatility at a half-life of 16.
    vix : Series, optional
        Closes of a volatility index. "vix" is their log, and "vix_change" its distance from its
        own recent mean.
    same_day : bool or collection of names
        As in :func:`direction_features`.

    See Also
    --------
    next_regime, next_drawdown : The targets that go with them.
    direction_features : Features for the direction.

    References
    ----------
    Corsi (2009), "A simple approximate long-memory model of realized volatility".

    Examples
    --------
    >>> X = volatility_features(pd.Series([0.01, -0.01] * 20), half_lives=[4])
    >>> list(X), round(float(np.exp(X["volatility_4"].iloc[-1])), 2)
    (['volatility_4', 'trend_4'], 0.16)
    """
    returns = one_series(returns, "returns")
    half_lives = [positive_number("Each of half_lives", each) for each in np.ravel(half_lives)]
    index, usual = returns.index, _volatility(returns, _USUAL_HALF_LIFE)
    columns = {f"volatility_{each:g}": _log_volatility(returns, each) for each in half_lives}
    for each in half_lives:
        columns[f"trend_{each:g}"] = (returns.ewm(halflife=each).mean() / usual).to_numpy()

    markets = named_markets(others)
    in_time = closing_in_time(same_day, [*markets, *(["vix"] if vix is not None else [])])
    for name, series in markets.items():
        other = one_series(series, f"returns of {name}")
        known = pd.Series(_log_volatility(other, _USUAL_HALF_LIFE), other.index)
        columns[f"{name}_volatility"] = latest_known(known, index, name, name in in_time)
    if vix is not None:
        level = np.log(closes(dated(vix, "vix").dropna()))
        change = level - level.ewm(halflife=_USUAL_HALF_LIFE).mean()
        for name, known in (("vix", level), ("vix_change", change)):
            columns[name] = latest_known(known, index, "vix", "vix" in in_time)
    return pd.DataFrame(columns, index=index)


def _volatility(returns: pd.Series, half_life: float) -> pd.Series:
    squares = returns**2
    floor = _FLOOR * squares.expanding(_WARM_UP).mean()
    return np.sqrt(np.maximum(squares.ewm(halflife=half_life).mean(), floor.where(floor > 0)))


def _log_volatility(returns: pd.Series, half_life: float) -> np.ndarray:
    per_year = np.sqrt(periods_per_year(returns.index))
    return np.log(per_year * _volatility(returns, half_life).to_numpy())
