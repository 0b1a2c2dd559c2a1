"""From settings to what a command works on: markets, a detector, and outputs that are safe."""

from pathlib import Path
from typing import Any

import pandas as pd

from _regimes_base.checks import true_or_false, unknown
from _regimes_base.writing import check_outputs
from regimes import data, detectors
from regimes.daily._freshness import without_running_bar
from regimes.data._rates import read_rates
from regimes.research._inputs import Inputs, files_among
from regimes.research._method import SettingsError
from regimes.research._rule_options import rule_options
from regimes.research._rule_run import RuleRun
from regimes.research._rules import checked_rule

from ._own_code import resolved
from ._settings import DEFAULT_SOURCES, Settings

_RULE_KEYS = {"rule", "regime", "borrow_rate", *rule_options()}


def load(settings: Settings) -> Inputs:
    """The markets that the settings name, without any last bar that is still running."""
    sources = _sample(settings.symbol) if settings.sample else settings.sources or DEFAULT_SOURCES
    reading = settings.model_dump(include={"symbol", "date_order", "decimal", "offline"})
    inputs = Inputs.load(list(sources), settings.start, settings.end, **reading)
    markets, failures = inputs.each(without_running_bar)
    return inputs._replace(markets=markets, failures=failures)


def check_out(settings: Settings, *names: str) -> None:
    """Refuse to write these files to ``settings.out``, if that would fail or replace an input."""
    check_outputs((settings.out / name for name in names), files_among(settings.files))


def detector_options(settings: Settings) -> dict[str, Any]:
    """The ``[detector]`` table, with its outside series loaded."""
    options = dict(settings.detector)
    if "series" in options:
        outside = data.load_prices(options["series"], offline=settings.offline)
        options["series"] = outside["close"].rename(Path(options["series"]).stem)
    return options


def chosen_detector(settings: Settings) -> detectors.Detector:
    """The detector that the settings name."""
    options = detector_options(settings)
    chosen = resolved(options.pop("name", "quantile"))
    try:
        if isinstance(chosen, str):
            return detectors.make_detector(chosen, **options)
        hindsight = true_or_false("hindsight", options.pop("hindsight", False))
        if options:
            raise ValueError(f"A detector of your own takes no option {min(options)}. Drop it.")
        return detectors.as_detector(chosen, hindsight=hindsight or settings.hindsight)
    except ValueError as error:
        raise SettingsError(str(error)) from error


def chosen_rules(settings: Settings) -> list[Any] | None:
    """The rules that a study or a sweep is to test, if not the usual two."""

    def chosen(given: str | dict[str, Any]) -> Any:
        options = dict(given) if isinstance(given, dict) else {"name": given}
        if "name" not in options:
            raise SettingsError('rules: a table needs a name, as in { name = "rsi", window = 3 }.')
        return checked_rule(resolved(options.pop("name")), settings.hindsight, **options)

    return [chosen(given) for given in settings.rules] or None


def rule_run(settings: Settings, detector: detectors.Detector) -> RuleRun:
    """The rule of the ``[backtest]`` table."""
    wanted = settings.backtest.model_dump(include=_RULE_KEYS, exclude_none=True)
    rule = wanted.pop("rule")
    own = (
        {name: resolved(each) for name, each in rule.items()}
        if isinstance(rule, dict)
        else resolved(rule)
    )
    wanted["cash_rate"] = cash_rate(settings)
    return RuleRun(own, detector, settings.method, by_regime=bool(settings.detector), **wanted)


def cash_rate(settings: Settings) -> float | pd.Series:
    """What cash earns a year, as a fraction: one rate, or those of a file or a ticker."""
    rate, unit = settings.backtest.cash_rate, settings.backtest.cash_rate_unit
    if isinstance(rate, str):
        return read_rates(rate, str(unit), offline=settings.offline)
    return rate / 100 if unit == "percent" else rate


def stored_settings(settings: Settings) -> dict[str, Any]:
    """Those that a backtest's results depend on."""
    return settings.model_dump(
        include={*settings.method.judging, "size_by", "backtest", "detector"}
    )


def _sample(symbol: str | None) -> list[data.Market]:
    markets = data.sample_markets()
    picked = [m for m in markets if symbol is None or m.name.lower() == symbol.lower()]
    if not picked:
        raise SettingsError(unknown("symbol", symbol, (market.name for market in markets)))
    return picked
