"""One call that asks any question of one market."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

import strategies
from _regimes_base.alignment import Day, first_row
from _regimes_base.checks import whole_number
from _regimes_base.declared import DeclaredSeries, with_series
from _regimes_base.series import price_table
from regimes.detectors import as_detector
from regimes.forecasts.questions import Answer, Asking, OwnFunction, Question


def forecast(
    prices: pd.DataFrame | pd.Series,
    target: str | OwnFunction | Question = "direction",
    *,
    features: str | OwnFunction | Sequence[str | OwnFunction] | None = None,
    model: Any = None,
    horizon: int | None = None,
    depth: float | None = None,
    regime: str | None = None,
    lags: int | None = None,
    series: DeclaredSeries | None = None,
    detector: Any = "quantile",
    name: str | None = None,
    min_train: int = 504,
    evaluate_from: Day | None = None,
    n_tests: int = 1,
    random_state: int = 0,
) -> Answer:
    """The chance of an event at every close, from features and a model of your choice.

    Use it to find out whether an idea forecasts anything. Each forecast learns only from outcomes
    that were known at its close, and your own functions are refused if they look ahead. The record
    is scored against the base rate and against volatility alone, so that a feature gets credit
    only for what it adds.

    Parameters
    ----------
    prices : DataFrame or Series
    target, features, model, horizon, depth, regime, lags
        As for :class:`Question`. ``target`` may also be a whole question.
    series : mapping of name to Series, optional
        Outside values, such as the VIX. Each becomes a column of the bars as it was known at each
        close, and its name a feature: its level, and its change over ``horizon`` bars.
    detector
        Anything that :func:`as_detector` takes, for the target or the feature "regime".
    name : str, optional
    min_train : int
        The bars to learn from before the first forecast of the record.
    evaluate_from : date, optional
        Score only the forecasts from then on.
    n_tests : int
        How many questions you have tried, for the claim of skill to allow for. A study counts its
        own.

    See Also
    --------
    study : Runs several questions on several markets, for the page and the daily job.
    forecast_regime : A sharper forecast of the regime, which knows the detector's own arithmetic.

    Examples
    --------
    >>> import regimes
    >>> prices = regimes.sample_prices()["S&P 500"]
    >>> forecast(prices, "drawdown", features=["volatility", "calendar"]).has_skill
    False
    """
    settings = {"features": features, "model": model, "horizon": horizon, "depth": depth}
    settings |= {"regime": regime, "lags": lags}
    given = {setting: value for setting, value in settings.items() if value is not None}
    if isinstance(target, Question) and given:
        raise ValueError(f"A Question has its own settings. Give {min(given)} to it.")
    question = target if isinstance(target, Question) else Question(target, **given)
    bars = price_table(with_series(prices, series))
    detection = cache(lambda: as_detector(detector).detect(bars))
    first = first_row(bars.index, evaluate_from)
    return Asking(question, bars, detection, min_train=min_train, random_state=random_state).answer(
        name or question.name,
        first_scored=first,
        n_tests=whole_number("n_tests", n_tests),
        doubt=strategies.price_doubt(bars.iloc[first:]),
    )
