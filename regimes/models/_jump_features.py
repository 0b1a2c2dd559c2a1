"""What the jump detector clusters, and how it is scaled without seeing the future."""

import numpy as np
import pandas as pd

from _regimes_base.checks import known_name
from _regimes_base.series import checked_returns

WARM_UP = 20


def jump_features(returns: pd.Series, kind: str = "volatility") -> pd.DataFrame:
    """Exponentially weighted features for a :class:`JumpModel`, not scaled, from the 21st day.

    Use them to fit the model yourself; :class:`JumpDetector` does so walking forward.

    Parameters
    ----------
    returns : Series
    kind : str
        "volatility" is the root mean square return at half-lives of 5, 10 and 20 days.
        "downside" is the downside deviation at 10 days and the Sortino ratio at 20 and 60, after
        Shu, Yu and Mulvey (2024); it separates falling markets more than volatile ones.

    References
    ----------
    Shu, Yu and Mulvey (2024), "Downside risk reduction using regime-switching signals".

    Examples
    --------
    >>> jump_features(pd.Series([0.01, -0.01] * 20), "downside").columns.tolist()
    ['downside_deviation_10', 'sortino_20', 'sortino_60']
    """
    returns = checked_returns(returns, scale_free=True, missing=True)
    features = KINDS[known_name("kind of features", kind, KINDS)](returns.to_numpy(np.float64))
    return pd.DataFrame(features, index=returns.index).iloc[WARM_UP:]


def scaled(columns: np.ndarray, known: int) -> np.ndarray:
    """Each row clipped at three standard deviations and standardised, by its first days alone."""

    def standardised(values: np.ndarray) -> np.ndarray:
        centred = values - values[:, :known].mean(axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("ft,ft->f", centred[:, :known], centred[:, :known]) / known)
        return centred / np.where(spread > 1e-9 * np.abs(values[:, 0]), spread, np.inf)[:, None]

    return standardised(standardised(columns).clip(-3, 3))


def _volatility(returns: np.ndarray, pace: int = 1) -> dict[str, np.ndarray]:
    half_lives = (5 // pace, 10 // pace, 20 // pace)
    return {f"volatility_{days}": np.sqrt(_smoothed(returns**2, days)) for days in half_lives}


def _downside(returns: np.ndarray, pace: int = 1) -> dict[str, np.ndarray]:
    losses = np.minimum(returns, 0) ** 2
    features = {f"downside_deviation_{10 // pace}": np.sqrt(_smoothed(losses, 10 // pace))}
    for days in (20 // pace, 60 // pace):
        # The floor keeps the ratio finite through a run with no down day.
        risk = np.sqrt(np.maximum(_smoothed(losses, days), _smoothed(returns**2, days) / 100))
        features[f"sortino_{days}"] = _smoothed(returns, days) / np.where(risk > 0, risk, 1.0)
    return features


def _smoothed(values: np.ndarray, half_life: int) -> np.ndarray:
    return pd.Series(values).ewm(halflife=half_life).mean().to_numpy()


KINDS = {"volatility": _volatility, "downside": _downside}
