"""Pete Werner's 2014 study, "Trading in a low vol world", with the t statistics that it lacked."""

import math
from typing import Any

import numpy as np
import pandas as pd

import strategies
from _regimes_base.alignment import Day
from _regimes_base.inference import newey_west, tails
from regimes.detectors import QuantileDetector
from regimes.returns import log_returns

from ._inputs import Inputs, Sources

_FEWEST_DAYS = 20


def classic_study(
    sources: Sources | Inputs,
    start: Day | None = None,
    end: Day | None = None,
    *,
    n_paths: int = 1_000,
    random_state: int = 0,
    **reading: Any,
) -> pd.DataFrame:
    """Mean reversion and follow-through above and below the whole sample's median volatility.

    Use it to reproduce the original study, which ran from 1999-01-01 to 2014-06-20. That median is
    hindsight, and there are no costs: :func:`study` is the one to trade on.

    Parameters
    ----------
    sources, start, end, **reading
        As for :func:`study`.
    n_paths : int
        The paths drawn for each regime.
    random_state : int

    Returns
    -------
    DataFrame
        A row for each symbol and regime. Each path draws half of the regime's ``days`` with
        replacement. ``mr`` and ``ft`` are the two rules' mean summed log return on a path;
        ``mr_expected`` is what endless paths would give, and 95% of them end from ``mr_path_low``
        to ``mr_path_high``. ``long`` is the sum over all of them, and ``t`` tests mean
        reversion's mean. ``attrs["failures"]`` says why any source was left out.

    See Also
    --------
    study : The same question with costs, and without hindsight.

    References
    ----------
    Werner (2014), "Trading in a low vol world".

    Examples
    --------
    >>> import regimes
    >>> table = classic_study(regimes.sample_prices(), end="2014-06-20")
    >>> table.loc[:1, ["symbol", "regime", "days", "long", "t"]].round(2)
        symbol regime  days  long     t
    0  S&P 500    low  1934  0.27  1.21
    1  S&P 500   high  1935  0.17  2.63
    """
    inputs = Inputs.load(sources, start, end, **reading)
    detections, failures = inputs.each(lambda m: QuantileDetector(hindsight=True).detect(m.prices))
    rows = []
    for symbol, detection in detections.items():
        # Shift first and select afterwards, so that tomorrow is always the very next day.
        tomorrow = log_returns(detection.close).shift(-1).iloc[:-1]
        reversion = tomorrow * strategies.mean_reversion(detection.close).iloc[1:-1]
        for regime in detection.labels.cat.categories:
            inside = detection.labels.iloc[1:-1] == regime
            mean, low, high = _paths(reversion[inside], n_paths, random_state)
            days, daily = int(inside.sum()), newey_west(reversion[inside], lags=0)
            rows.append(
                {
                    "symbol": symbol,
                    "regime": regime,
                    "days": days,
                    "mr": mean,
                    "ft": -mean,
                    "long": tomorrow[inside].sum(),
                    "mr_expected": daily.value * (days // 2),
                    "mr_path_low": low,
                    "mr_path_high": high,
                    "t": daily.t if days >= _FEWEST_DAYS else math.nan,
                    "hindsight": True,
                }
            )
    table = pd.DataFrame(rows)
    table.attrs["failures"] = failures
    return table


def _paths(results: pd.Series, n_paths: int, random_state: int) -> tuple[float, ...]:
    """The mean and the 95% range of the summed log return of half as many days, drawn at random."""
    if len(results) < _FEWEST_DAYS:
        return (math.nan,) * 3
    paths = strategies.bootstrap(
        np.expm1(results), "iid", None, n_paths, len(results) // 2, random_state, known_mean=True
    )
    sums = np.log1p(paths.outcomes["total_return"])
    return sums.mean(), *sums.quantile(tails(0.95))
