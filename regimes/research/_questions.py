"""Any question put to one market, and a job's questions put to all of its markets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pandas as pd

import strategies
from _regimes_base.alignment import Day, first_row
from _regimes_base.checks import whole_number
from _regimes_base.declared import DeclaredSeries, with_declared, with_series
from _regimes_base.series import price_table
from regimes.data import Market
from regimes.detectors import Detector, as_detector
from regimes.detectors._registry import is_built_in
from regimes.forecasts.questions import Answer, Asking, OwnFunction, Question, require_features

from ._inputs import Inputs
from ._method import Method, SettingsError
from ._workers import Workers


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
    method = Method.checked({"min_train": min_train, "seed": random_state})
    bars, questions = price_table(with_series(prices, series)), {name or question.name: question}
    first, n_tests = first_row(bars.index, evaluate_from), whole_number("n_tests", n_tests)
    return _answers(questions, bars, as_detector(detector), method, first, n_tests).popitem()[1]


def with_answers(
    inputs: Inputs,
    questions: Mapping[str, Question],
    detector: Detector,
    method: Method,
    workers: Workers,
) -> Inputs:
    """With each market's answers, whose probabilities become columns of its bars for its rules."""
    if not questions:
        return inputs
    columns = {name: None for market in inputs.markets.values() for name in market.prices}
    for name, question in questions.items():
        if name in columns:
            raise SettingsError(f"The forecast {name!r} has the name of a series. Rename one.")
        try:
            require_features(question, list(columns))
        except ValueError as error:
            raise SettingsError(f"The forecast {name!r}: {error}") from error
    work = partial(_answers_of, questions, detector, method, inputs.n_sources * len(questions))
    is_own = any(question.own_code for question in questions.values())
    is_own |= not is_built_in(detector)
    answers, failures = inputs.each(work, None if is_own else workers)
    markets = {
        symbol: _with_columns(inputs.markets[symbol], own) for symbol, own in answers.items()
    }
    return inputs._replace(markets=markets, failures=failures, answers=answers)


def _answers_of(
    questions: Mapping[str, Question],
    detector: Detector,
    method: Method,
    n_tests: int,
    market: Market,
) -> dict[str, Answer]:
    first = first_row(market.prices.index, method.evaluate_from)
    return _answers(questions, price_table(market.prices), detector, method, first, n_tests)


def _answers(
    questions: Mapping[str, Question],
    bars: pd.DataFrame,
    detector: Detector,
    method: Method,
    first: int,
    n_tests: int,
) -> dict[str, Answer]:
    detection, doubt = (
        cache(partial(detector.detect, bars)),
        strategies.price_doubt(bars.iloc[first:]),
    )
    settings = (bars, detection, method.min_train, method.seed)
    return {
        name: Asking(question, *settings).answer(name, first, n_tests, doubt)
        for name, question in questions.items()
    }


def _with_columns(market: Market, answers: Mapping[str, Answer]) -> Market:
    columns = {name: answer.values.to_numpy() for name, answer in answers.items()}
    return replace(market, prices=with_declared(market.prices, columns))
