"""A user's grid of settings, checked and expanded into detectors and trades."""

import dataclasses
import inspect
import math
from collections.abc import Iterator, Mapping, Set
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.checks import as_identifier, known_name
from regimes.detectors import (
    DETECTORS,
    Detector,
    QuantileDetector,
    as_detector,
    detector_name,
)
from regimes.research._rules import distinct
from strategies import ALL_RULES, Rule, Terms, as_rule
from strategies.rules import OwnRule

from ._variants import USUAL_REGIMES, Grid, Labeller, Settings, SweptRule, Trade

MOST_VARIANTS = 2_000_000
TERMS = tuple(field.name for field in dataclasses.fields(Terms))

_LOWEST_THRESHOLD = 0.05
_DEFAULTS = {
    "detector": "quantile",
    "rule": ("mean_reversion", "follow_through"),
    "cost_bps": 1.0,
    "delay": 0,
}
_DETECTOR_KEYS = sorted(
    {name for detector in DETECTORS.values() for name in inspect.signature(detector).parameters}
    - {"quantiles", "lookback", "hindsight"}
)
# Where a detector has an option of the same name, the rule's takes another key.
_RENAMED = {name: f"rule_{name}" for name in _DETECTOR_KEYS} | {"threshold": "move_threshold"}
_RULE_OPTIONS = {
    name: option for rule in ALL_RULES.values() for name, option in rule.options().items()
}

Values = dict[str, list[Any]]


def read_grid(grid: Mapping[str, Any] | None, n_symbols: int, hindsight: bool = False) -> Grid:
    """Expand ``grid``; one that is too large is refused before anything is built."""
    values = _values(grid)
    detectors = [_detector(thing) for thing in values["detector"]]
    rules = [as_rule(rule) for rule in values["rule"]]
    detector_axes = _axes(values, _DETECTOR_KEYS, list(map(_detector_keys, detectors)), "detector")
    rule_keys = [
        key for key in values if key not in (*_DEFAULTS, "regime", *TERMS, *_DETECTOR_KEYS)
    ]
    rule_axes = _axes(values, rule_keys, list(map(_rule_keys, rules)), "rule")
    term_axes = {key: values[key] for key in TERMS if key in values}
    regimes = tuple(dict.fromkeys(map(str, values.get("regime", ()))))
    n_settings = _count(detector_axes) * _count(rule_axes) * _count([term_axes])
    check_size(n_settings * (len(regimes) or USUAL_REGIMES), n_symbols)

    detector_names = distinct(map(_detector_name, detectors, detector_axes))
    labellers = [
        _labeller(name, detector, chosen)
        for name, detector, axes in zip(detector_names, detectors, detector_axes, strict=True)
        for chosen in _combinations(axes)
    ]
    for settings, detector in labellers:
        if getattr(detector, "hindsight", False) and not hindsight:
            raise ValueError(uses_hindsight(settings))
    swept_rules = [
        _swept_rule(name, rule, chosen)
        for name, rule, axes in zip(distinct(map(str, rules)), rules, rule_axes, strict=True)
        for chosen in _combinations(axes)
    ]
    terms = [Terms(**chosen) for chosen in _combinations(term_axes)]
    trades = [Trade(*parts) for parts in product(swept_rules, terms)]
    return Grid(labellers, trades, regimes, tuple(term_axes))


def uses_hindsight(settings: Settings) -> str:
    """Why such a detector is refused."""
    return (
        f"The detector {settings['detector']} uses later prices, so a sweep of it would find edges "
        "that are not there. To sweep it all the same, pass hindsight=True."
    )


def check_size(n_settings: int, n_symbols: int) -> None:
    """Refuse a sweep that would not finish."""
    if n_settings * n_symbols > MOST_VARIANTS:
        raise ValueError(
            f"The grid makes {n_settings * n_symbols:,} variants ({n_settings:,} for each symbol), "
            f"and the limit is {MOST_VARIANTS:,}. Try fewer values or fewer symbols."
        )


def _values(grid: Mapping[str, Any] | None) -> Values:
    """Each key's distinct values as a list, with the defaults filled in."""
    if not isinstance(grid, Mapping | None):
        raise ValueError('grid must map settings to values, as {"window": [10, 21]} does.')
    given: Values = {}
    for spelt, value in (grid or {}).items():
        if (key := as_identifier(spelt)) in ("quantile", "quantiles"):
            raise ValueError(f"Unknown grid key {spelt!r}. Did you mean 'threshold'?")
        if key in given:
            raise ValueError(f"The grid has {key!r} twice. Give its values in one list.")
        given[key] = _listed(key, value)
    rules = [*ALL_RULES.values(), *map(as_rule, given.get("rule", ()))]
    rule_keys = [key for rule in rules for key in _rule_keys(rule)]
    keys = dict.fromkeys([*_DEFAULTS, "regime", *TERMS, *rule_keys, *_DETECTOR_KEYS])
    for key in given:
        known_name("grid key", key, keys)
    return {key: _listed(key, value) for key, value in _DEFAULTS.items()} | given


def _listed(key: str, given: Any) -> list[Any]:
    is_dated = key in ("detector", "series", "cash_rate") and isinstance(given, pd.Series)
    if is_dated or isinstance(given, str | Mapping) or not np.iterable(given):
        given = [given]
    elif isinstance(given, Set):
        given = sorted(given, key=str)  # a set's own order changes from run to run
    items = list(islice(given, MOST_VARIANTS + 1))
    if not 0 < len(items) <= MOST_VARIANTS:
        raise ValueError(f"Give the grid's {key!r} from 1 to {MOST_VARIANTS:,} values.")
    plain = [item.tolist() if isinstance(item, np.generic | np.ndarray) else item for item in items]
    return list({_identity(value): value for value in plain}.values())


def _identity(value: Any) -> object:
    if isinstance(value, list):
        return repr(value)
    return value if isinstance(value, str | int | float | tuple) else ("object", id(value))


def _detector(thing: Any) -> Detector:
    """A user's subclass stays as it is, so that the grid can set its options."""
    thing = thing() if isinstance(thing, type) else thing
    return thing if isinstance(thing, Detector) else as_detector(thing)


def _detector_keys(detector: Detector) -> dict[str, str]:
    """For each key of a grid that it takes, what it calls that option."""
    keys = {name: name for name in inspect.signature(type(detector)).parameters}
    return keys | {"threshold": "quantiles"} if type(detector) is QuantileDetector else keys


def _rule_keys(rule: Rule) -> dict[str, str]:
    """The same for a rule. Those of a user's function are its arguments after the prices."""
    names = list(rule.options())
    if isinstance(rule, OwnRule):
        names = list(inspect.signature(rule.function).parameters)[1:]
    return {_RENAMED.get(name, name): name for name in names if name not in (*TERMS, "regime")}


def _axes(values: Values, keys: list[str], takers: list[dict[str, str]], kind: str) -> list[Values]:
    """For each of ``takers``, the values of those ``keys`` that it has an option for."""
    given = [key for key in values if key in keys]
    axes = [{key: values[key] for key in given if key in taken} for taken in takers]
    for key in given:
        if not any(key in taken for taken in axes):
            raise ValueError(f"No {kind} in the grid has a {key!r}. Drop it, or change {kind!r}.")
    return axes


def _count(all_axes: list[Values]) -> int:
    return sum(math.prod(map(len, axes.values())) for axes in all_axes)


def _combinations(axes: Values) -> Iterator[Settings]:
    return (dict(zip(axes, chosen, strict=True)) for chosen in product(*axes.values()))


def _labeller(name: str, base: Any, chosen: Settings) -> Labeller:
    options = {_detector_keys(base)[key]: value for key, value in chosen.items()}
    threshold = options.get("quantiles")
    if isinstance(threshold, int | float) and not _LOWEST_THRESHOLD <= threshold < 1:
        raise ValueError(
            "threshold is the quantile of volatility at which the high regime starts, from "
            f"{_LOWEST_THRESHOLD} to below 1; got {threshold}. For the smallest move that a rule "
            "trades on, use move_threshold."
        )
    detector = dataclasses.replace(base, **options) if options else base
    if isinstance(series := chosen.get("series"), pd.Series):
        chosen = {**chosen, "series": series.name}
    return Labeller({"detector": name, **chosen}, detector)


def _swept_rule(name: str, base: Rule, chosen: Settings) -> SweptRule:
    names = _rule_keys(base)
    offered = _RULE_OPTIONS if isinstance(base, OwnRule) else base.options()
    # Zero stands for an option that is off, because TOML has no None.
    off = {key for key in chosen if names[key] in offered and offered[names[key]].default is None}
    options = {
        names[key]: (value or None) if key in off else value for key, value in chosen.items()
    }
    if isinstance(base, OwnRule):
        function = partial(base.function, **options) if options else base.function
        rule: Rule = dataclasses.replace(base, function=function)
    else:
        rule = base.with_options(**options)
        options = {option: getattr(rule, option) for option in options}
    shown = {
        key: (options[names[key]] or 0.0) if key in off else options[names[key]] for key in chosen
    }
    if (shown.get("move_threshold") or 0) > 1:
        raise ValueError(
            f"move_threshold is a fraction, 0.01 for 1%; got {shown['move_threshold']}."
        )
    return SweptRule({"rule": name, **shown}, rule, options)


def _detector_name(detector: Detector, swept: Values) -> str:
    """Its short name, with the settings that are neither defaults nor columns of the table."""
    columns = {_detector_keys(detector)[key] for key in swept}
    return detector_name(detector, short=True, without=columns)
