"""From settings to what a command works on: markets, a detector, and outputs that are safe."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from _regimes_base.checks import true_or_false, unknown
from _regimes_base.writing import check_outputs
from regimes import data, detectors
from regimes.daily._freshness import without_running_bar
from regimes.data._options import read_outside
from regimes.data._returns import read_rates
from regimes.data._sources import source_name
from regimes.forecasts.questions import Question, as_questions
from regimes.research._context import NO_FORECAST_TO_TELL, in_context, is_given
from regimes.research._inputs import Inputs, files_among, outside_markets, timed_series
from regimes.research._method import SettingsError, Terms, TermsOptions, as_settings_error
from regimes.research._policies import NOTHING_TO_LIMIT, policy_for
from regimes.research._portfolio_options import PortfolioPlan
from regimes.research._questions import with_answers
from regimes.research._rules import checked_rule, named_rules
from regimes.research._strategy import Strategy

from ._own_code import resolved
from ._settings import DEFAULT_SOURCES, WATCHED, Settings

_RANKING = {"lookback", "skip"}
_SIZING = {"target_volatility", "max_leverage"}


def load(settings: Settings) -> Inputs:
    """The markets that the settings name, without any last bar that is still running."""
    questions = chosen_questions(settings)
    sources = _sample(settings.symbol) if settings.sample else settings.sources or DEFAULT_SOURCES
    inputs = Inputs.load(list(sources), settings.start, settings.end, **settings.reading)
    times = settings.closes_at
    markets, failures = inputs.each(without_running_bar)
    inputs = inputs._replace(markets=markets, failures=failures)
    inputs = inputs._replace(outside=_outside(settings, inputs)).closing_at(times)
    files = (Path(file).stem for file in settings.files if file)
    inputs.refuse_other_times(times, [*settings.series, *files])
    inputs = inputs.with_series(settings.series, times, settings.reading)
    if not questions:
        return inputs
    detector = chosen_detector(settings)
    return with_answers(inputs, questions, detector, settings.method, settings.workers)


def with_context(settings: Settings, inputs: Inputs, only_to_size: bool = False) -> Inputs:
    """With the market and the implied volatilities that each symbol's forecasts know.

    A command that forecasts ``only_to_size`` its positions reads them only if it does.
    """
    if not only_to_size or settings.size_by == "forecast":
        times, reading = settings.closes_at, settings.reading
        return in_context(inputs, settings.market, settings.implied, times, reading)
    if any(is_given(getattr(settings, name)) for name in settings.typed & {"market", "implied"}):
        raise SettingsError(NO_FORECAST_TO_TELL)
    return inputs


def check_out(settings: Settings, *names: str) -> None:
    """Refuse to write these files to ``settings.out``, if that would fail or replace an input."""
    check_outputs((settings.out / name for name in names), files_among(settings.files))


def chosen_questions(settings: Settings) -> dict[str, Question]:
    """The tables ``[forecasts.NAME]``, with the user's functions in place of their names."""

    def with_code(value: object) -> object:
        return list(map(resolved, value)) if isinstance(value, list) else resolved(value)

    with as_settings_error():
        return as_questions(
            {
                name: {key: with_code(value) for key, value in table.items()}
                for name, table in settings.forecasts.items()
            }
        )


def detector_options(settings: Settings) -> dict[str, Any]:
    """The ``[detector]`` table, with the markets and series that it watches loaded."""

    def loaded(name: str, source: object) -> pd.Series | str:
        if not isinstance(source, str):
            raise SettingsError(f"detector: {name} must be a file, a ticker or a declared series.")
        if source in settings.series:
            return source
        return timed_series(source, name, settings.closes_at, settings.reading).rename(name)

    options = dict(settings.detector)
    for key in options.keys() & set(WATCHED):
        if key == "series" and isinstance(source := options[key], str):
            options[key] = loaded(Path(source).stem, source)
        elif isinstance(given := options[key], dict):
            options[key] = {name: loaded(name, source) for name, source in given.items()}
        else:
            sources = given if isinstance(given, list) else [given]
            options[key] = {
                source_name(str(each)): loaded(source_name(str(each)), each) for each in sources
            }
    return options


def chosen_detector(settings: Settings) -> detectors.Detector:
    """The detector that the settings name."""
    options = detector_options(settings)
    chosen = resolved(options.pop("name", "quantile"))
    with as_settings_error():
        if isinstance(chosen, str):
            return detectors.make_detector(chosen, **options)
        hindsight = true_or_false("hindsight", options.pop("hindsight", False))
        if options:
            raise ValueError(f"A detector of your own takes no option {min(options)}. Drop it.")
        return detectors.as_detector(chosen, hindsight=hindsight or settings.hindsight)


def chosen_rules(settings: Settings) -> list[Any] | None:
    """The rules that a study or a sweep is to test, if not the usual two."""

    def chosen(given: str | dict[str, Any]) -> Any:
        options = dict(given) if isinstance(given, dict) else {"name": given}
        if "name" not in options:
            raise SettingsError('rules: a table needs a name, as in { name = "rsi", window = 3 }.')
        return checked_rule(resolved(options.pop("name")), settings.hindsight, **options)

    return [chosen(given) for given in settings.rules] or None


def chosen_strategy(settings: Settings, usual_rule: str, as_portfolio: bool = False) -> Strategy:
    """The strategy that the settings describe, checked before any prices are read.

    With no rule, a portfolio is held long, and a symbol alone is traded by the ``usual_rule``.
    """
    wanted, method = settings.backtest, settings.method
    options, plan = wanted.options, None
    if as_portfolio or settings.portfolio.is_given:
        has_rule = "rule" in wanted.model_fields_set
        shared = _SIZING | (_RANKING if settings.portfolio.top and not has_rule else set())
        sizing = {name: options.pop(name) for name in shared & options.keys()}
        plan, usual_rule = _portfolio_plan(settings, sizing), "buy_and_hold"
    given = wanted.rule if "rule" in wanted.model_fields_set else usual_rule
    rule = (
        {k: resolved(v) for k, v in given.items()} if isinstance(given, dict) else resolved(given)
    )
    tested = named_rules(chosen_rules(settings), method.hindsight)
    policy = policy_for(rule, options, tested, method.hindsight)
    detector = chosen_detector(settings)
    return Strategy(chosen_terms(settings), method, detector, policy, tested, wanted.regime, plan)


def chosen_terms(settings: Settings) -> Terms:
    """With the rates of ``[backtest]``. Those of a file or a ticker are read here."""
    wanted = settings.backtest
    rate, unit = wanted.cash_rate, wanted.cash_rate_unit
    if isinstance(rate, str):
        return settings.terms_at(
            wanted.borrow_rate, read_outside(partial(read_rates, rate, str(unit)), settings.reading)
        )
    return settings.terms_at(wanted.borrow_rate, rate / 100 if rate and unit == "percent" else rate)


def stored_settings(settings: Settings) -> dict[str, Any]:
    """Those that a backtest's results depend on."""
    names = {*TermsOptions.model_fields, "evaluate_from", "size_by", "backtest", "detector"}
    names |= settings.model_fields_set & {"series", "closes_at", "forecasts"}
    return settings.model_dump(include=names)


def _portfolio_plan(settings: Settings, sizing: dict[str, Any]) -> PortfolioPlan:
    """The ``[portfolio]`` table. A volatility target in ``[backtest]`` is the portfolio's, and so
    are ``lookback`` and ``skip`` where only ``top`` can use them."""
    given = settings.portfolio.model_dump(exclude_unset=True) | sizing
    if "weights" in given:
        given["weights"] = resolved(given["weights"])
        unused = {"weighting", "top"} & given.keys()
        if callable(given["weights"]):
            unused |= _SIZING & given.keys() | ({"a rule"} if settings.backtest.is_given else set())
        if unused:
            raise SettingsError(f"portfolio.weights leaves no use for {min(unused)}. Drop one.")
    if "top" not in given and (unused := _RANKING & given.keys()):
        raise SettingsError(f"portfolio.{min(unused)} ranks the symbols only with top. Set top.")
    if "max_leverage" in given and "target_volatility" not in given:
        raise SettingsError(NOTHING_TO_LIMIT)
    return PortfolioPlan.checked(
        given | settings.model_dump(include={"size_by"}, exclude_unset=True)
    )


def _outside(settings: Settings, inputs: Inputs) -> dict[str, data.Market]:
    """What ``regime_of`` and ``benchmark`` name that is not among the sources."""
    held, markets = {symbol.lower() for symbol in inputs.markets}, {}
    for name in filter(None, (settings.portfolio.regime_of, settings.portfolio.benchmark)):
        if name.lower() in held:
            continue
        if name in settings.sources and Path(name).stem in inputs.markets:
            markets[name] = inputs.markets[Path(name).stem]
            continue
        options = settings.model_dump(include={"start", "end"})
        if name == settings.portfolio.benchmark:
            options |= settings.model_dump(include={"currency", "exchange_rates"})
        refusal = f"{name} is not in the portfolio, and cannot be loaded."
        try:
            markets[name], *others = outside_markets(name, settings.reading, **options).values()
        except data.DataError as error:
            raise SettingsError(f"{refusal} {error}") from error
        if others:
            raise SettingsError(f"{refusal} It holds several symbols.")
    return markets


def _sample(symbol: str | None) -> list[data.Market]:
    markets = data.sample_markets()
    picked = [m for m in markets if symbol is None or m.name.lower() == symbol.lower()]
    if not picked:
        raise SettingsError(unknown("symbol", symbol, (market.name for market in markets)))
    return picked
