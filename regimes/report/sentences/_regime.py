"""How firm today's regime is, and what comes next."""

import pandas as pd

from regimes.research._document import Row

from ._formats import listed, number, price, rounded_span, signed

_LEVELS = ("signal", "threshold")


def in_full(today: Row) -> list[str]:
    """All that is known about how firm today's regime is."""
    parts = (level, switch, _odds_with_record, flip, agreement)
    return [text for say in parts if (text := say(today))]


def level(today: Row) -> str:
    """Volatility, or whatever else the detector watches, against its threshold."""
    volatility = f"Its recent volatility is {number(today['volatility'], '.1%')} a year"
    if pd.isna(today["threshold"]):
        return f"{volatility}."
    if today["signal"] == today["volatility"]:
        is_near = f"{today['signal']:.1%}" == f"{today['threshold']:.1%}"
        level, limit = (number(today[n], ".2%" if is_near else ".1%") for n in _LEVELS)
        return f"Its recent volatility is {level} a year, against a threshold of {limit}."
    signal, threshold = (number(today[name], ".3g") for name in _LEVELS)
    return f"{volatility}. The detector's signal is {signal}, against a threshold of {threshold}."


def switch(today: Row) -> str:
    """The chance that the regime ends soon."""
    if pd.isna(today["p_switch"]):
        return ""
    within = "week" if today["week_bars"] > 1 else today["bar"]
    return f"The chance of a switch within a {within} is {_percent(today, 'p_switch')}."


def odds(today: Row) -> str:
    """The likeliest other regime in a week and in a month."""
    chances: dict[str, list[str]] = {}
    for ahead in _forecast_spans(today):
        chance = f"{_percent(today, f'p_{ahead}')} in a {ahead}"
        chances.setdefault(today[f"{ahead}_regime"], []).append(chance)
    return " ".join(
        f"The chance of being in the {regime} regime is {listed(each)}."
        for regime, each in chances.items()
    )


def _odds_with_record(today: Row) -> str:
    if all(today[f"p_{ahead}_skill_low"] > 0 for ahead in _forecast_spans(today)):
        return odds(today)
    return f"{odds(today)} Such odds have not been shown to beat a count of past switches."


def _forecast_spans(today: Row) -> list[str]:
    return [ahead for ahead in ("week", "month") if pd.notna(today[f"p_{ahead}"])]


def _percent(today: Row, name: str) -> str:
    """A probability with its interval. Never seen is not impossible."""
    if today[name] < 0.005:
        return f"at most {max(today[f'{name}_high'], 0.01):.0%}"
    if today[name] > 0.995:
        return f"at least {min(today[f'{name}_low'], 0.99):.0%}"
    ends = rounded_span(today[f"{name}_low"], today[f"{name}_high"])
    return f"{today[name]:.0%} ({ends})" if ends else f"{today[name]:.0%}"


def drivers(effects: dict[str, float], ahead: str) -> str:
    """What makes the odds of another regime, largest first."""
    parts = [f"{name} {signed(effect)}" for name, effect in effects.items()]
    return (
        f"What drives the odds of a change in {ahead}, where a plus makes it likelier: "
        f"{', '.join(parts)}."
    )


def flip(today: Row) -> str:
    """The next close that would change the regime."""
    when, regime = today["flip_when"], today["flip_regime"]
    if when not in ("inside", "outside"):
        return "No single close can change the regime." if when == "never" else ""
    low, high = today["flip_close_low"], today["flip_close_high"]
    if when == "inside":
        return (
            f"A close between {price(low)} and {price(high)} would change the regime to {regime}."
        )
    if low == high:
        return f"Any next close would change the regime to {regime}."
    return f"A close below {price(low)} or above {price(high)} would change the regime to {regime}."


def agreement(today: Row) -> str:
    """What the other detectors say, of those that have the same regimes."""
    others, compared = today["other_detectors"], today["detectors_compared"]
    if not others:
        return "There is too little history for the other detectors."
    said = [f"{name} says {last}" for name, last in others.items() if name in compared]
    if not said:
        return ""
    agreeing = sum(others[name] == today["regime"] for name in compared)
    finding = {len(compared): "agree", 0: "disagree"}.get(agreeing, "are split")
    return f"Other detectors {finding}: {listed(said)}."
