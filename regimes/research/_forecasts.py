"""The forecasts that every study makes of a market, each as a `Forecast`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

import classifiers
from _regimes_base.inference import UNKNOWN, Estimate
from _regimes_base.wording import listed
from regimes.forecasts import Forecast, Scoring
from regimes.forecasts.odds import RegimeForecast
from regimes.forecasts.risk import Context, RiskForecast

_RISK_MODEL = "volatility mix"


def of_direction(found: classifiers.DirectionForecast, close: pd.Series, lags: int) -> Forecast:
    """The chance that the next bar rises, against the share of rises so far."""

    def at_each_close(recorded: pd.Series, last: float) -> pd.Series:
        values = np.append(np.full(len(close) - len(recorded), np.nan), recorded.to_numpy())
        values[-1] = last
        return pd.Series(values, close.index, name=recorded.name)

    latest = Estimate(found.p_up, found.p_up_low, found.p_up_high)
    history = (
        at_each_close(found.probabilities, found.p_up),
        at_each_close(found.base_rate, base_rate(found, close)),
        next_returns(close),
    )
    model = f"average, {lags} lags"
    return Forecast(
        "direction", Scoring.DIRECTION, 1, latest, *history, model=model, uses_regimes=True
    )


def next_returns(close: pd.Series) -> pd.Series:
    """The simple return that followed each close."""
    values = close.to_numpy()
    return pd.Series(np.append(values[1:] / values[:-1] - 1, np.nan), close.index)


def base_rate(found: classifiers.DirectionForecast, close: pd.Series) -> float:
    """The share of up bars so far, which P(up) has to beat."""
    running = found.base_rate
    return float(running.iloc[-1] if len(running) else (np.diff(close) >= 0).mean())


def of_regimes(odds: Mapping[int, RegimeForecast], first_scored: int) -> Iterator[Forecast]:
    """The chance of each regime at each horizon, against a Markov chain's."""
    for horizon, found in odds.items():
        outcomes, chain, names = found.outcomes, found.chain, list(found.latest)
        codes = outcomes.array.codes
        for name in names[1:] if len(names) == 2 else names:  # of two, one says it all
            happened = np.where(codes < 0, np.nan, codes == names.index(name))
            yield Forecast(
                f"{name} regime",
                Scoring.REGIME,
                horizon,
                found.latest[name],
                found.probabilities[name],
                chain[name],
                pd.Series(happened, outcomes.index),
                model="regime odds",
                subject=str(name),
                first_scored=first_scored,
                uses_regimes=True,
            )


def of_variance(risk: RiskForecast, horizon: int, first_scored: int = 0) -> Forecast:
    """The variance over ``horizon`` bars, against that of the last 21."""
    at = risk.at(horizon)
    columns = at.variance, at.variance_by("last 21"), at.outcomes
    history = [at.history.series(each, "variance") for each in columns]
    latest = UNKNOWN._replace(value=float(history[0].iloc[-1]))
    return Forecast(
        "variance",
        Scoring.VARIANCE,
        horizon,
        latest,
        *history,
        model=_RISK_MODEL,
        first_scored=first_scored,
    )


def of_loss(limits: pd.Series, followed: pd.Series, tail: float, first_scored: int = 0) -> Forecast:
    """The next bar's value at risk of a market or a portfolio, and the returns that followed."""
    return Forecast(
        "value at risk",
        Scoring.LOSS,
        1,
        UNKNOWN._replace(value=float(limits.iloc[-1])),
        limits,
        pd.Series(np.nan, limits.index),
        followed,
        model=f"{_RISK_MODEL}, tail {tail:g}",
        subject=f"{tail:g}",
        first_scored=first_scored,
    )


def informed_by(context: Context, forecast: Forecast) -> Forecast:
    """With the outside series in its model's name, so that a ledger keeps its record apart."""
    if not context.names:
        return forecast
    return replace(forecast, model=f"{forecast.model}, with {listed(context.names)}")
