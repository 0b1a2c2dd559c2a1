"""The rules that a user asks for: checked and named before any prices are read, and sized."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

import strategies
from _regimes_base.series import periods_per_year, price_table, week_and_month
from regimes.forecasts.risk import Context, risk_in_context

from ._method import SettingsError, as_settings_error

Rules = Mapping[str, strategies.Rule | pd.Series]

SIZINGS = ("recent", "forecast")
NOTHING_TO_SIZE = "size_by needs a rule with a target_volatility. Give one, or drop size_by."


def checked_rule(thing: Any, hindsight: bool = False, **options: Any) -> strategies.Rule:
    """A rule from its name, a constant or a function, with these options."""
    with as_settings_error():
        return strategies.as_rule(thing, hindsight=hindsight).with_options(**options)


def named_rules(given: Any, hindsight: bool) -> Rules:
    """One rule, a list or ``{name: rule}``, each under a name of its own; empty for None."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        pairs = [(str(name), thing) for name, thing in given.items()]
    else:
        pairs = [("", thing) for thing in (given if isinstance(given, list | tuple) else [given])]
    if not pairs:
        raise SettingsError("rules is empty. Name at least one rule, or leave it out.")
    rules = [
        thing if isinstance(thing, pd.Series) else checked_rule(thing, hindsight)
        for _, thing in pairs
    ]
    names = (name or _name(rule) for (name, _), rule in zip(pairs, rules, strict=True))
    return dict(zip(distinct(names), rules, strict=True))


def distinct(names: Iterable[str]) -> Iterator[str]:
    """``names``, with a number after each that is taken."""
    taken = set()
    for wanted in names:
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted} {number}"
        taken.add(name)
        yield name


def has_target(rule: object) -> bool:
    """Whether it aims at a volatility; bare positions do not."""
    return getattr(rule, "target_volatility", None) is not None


def require_target(size_by: str, rules: Iterable[object]) -> None:
    """Refuse a forecast that would size nothing."""
    if size_by != "recent" and not any(map(has_target, rules)):
        raise SettingsError(NOTHING_TO_SIZE)


def sizing_volatility(
    prices: pd.DataFrame, context: Context, size_by: str, rules: Iterable[object]
) -> pd.Series | None:
    """What a volatility target divides by; None leaves a rule to its own last 21 bars."""
    if size_by == "recent" or not any(map(has_target, rules)):
        return None
    return forecast_volatility(prices, context)


def forecast_volatility(prices: pd.DataFrame, context: Context) -> pd.Series:
    """Next week's forecast: it follows the market, and trades less than tomorrow's would."""
    week = week_and_month(periods_per_year(prices.index))[0]
    return risk_in_context(price_table(prices), (week,), context.for_orders()).volatility[week]


def _name(rule: strategies.Rule | pd.Series) -> str:
    if isinstance(rule, pd.Series):
        return "own positions" if rule.name in (None, "close") else str(rule.name)
    return str(rule)
