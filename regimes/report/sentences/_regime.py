"""How firm today's regime is, and what comes next."""

import pandas as pd

from regimes.research._document import Row

from ._formats import listed, number, price, rounded_span, signed, span

_LEVELS = ("signal", "threshold")


def in_full(today: Row) -> list[str]:
    """All that is known about how firm today's regime is."""
    parts = (level, switch, _odds_with_record, flip, agreement)
    return [text for say in parts if (text := say(today))]


def level(today: Row) -> str:
    """Volatility, or whatever else the detector watches, against its threshold."""
    volatility = f"Volatility {number(today['volatility'], '.1%')}"
    if pd.isna(today["threshold"]):
        return f"{volatility}."
    if today["signal"] == today["volatility"]:
        is_near = f"{today['signal']:.1%}" == f"{today['threshold']:.1%}"
        level, limit = (number(today[n], ".2%" if is_near else ".1%") for n in _LEVELS)
        return f"Volatility {level} against a threshold of {limit}."
    signal, threshold = (number(today[name], ".3g") for name in _LEVELS)
    return f"{volatility}. The detector's signal is {signal}, against a threshold of {threshold}."


def switch(today: Row) -> str:
    """The chance that the regime ends soon."""
    if pd.isna(today["p_switch"]):
        return ""
    within = "week" if today["week_bars"] > 1 else today["bar"]
    return f"Chance of a switch within a {within}: {_percent(today, 'p_switch')}."


def odds(today: Row) -> str:
    """The likeliest other regime in a week and in a month."""
    each = [
        f"{today[f'{ahead}_regime']} in a {ahead} {_percent(today, f'p_{ahead}')}"
        for ahead in _forecast_spans(today)
    ]
    return f"Odds of {listed(each)}." if each else ""


def _odds_with_record(today: Row) -> str:
    skills, said = [f"p_{ahead}_skill" for ahead in _forecast_spans(today)], odds(today)[:-1]
    if not skills:
        return ""
    if any(pd.isna(today[f"{name}_low"]) for name in skills):
        return f"{said}, with no proven record."
    record = [f"{signed(today[name], '.2f')} ({span(today, name, '.2f')})" for name in skills]
    return f"{said}; skill over a Markov chain {listed(record)}."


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
    return f"What makes the log-odds of a change in {ahead}: {', '.join(parts)}."


def flip(today: Row) -> str:
    """The next close that would change the regime."""
    when, regime = today["flip_when"], today["flip_regime"]
    if when not in ("inside", "outside"):
        return "No single close can flip it." if when == "never" else ""
    low, high = today["flip_close_low"], today["flip_close_high"]
    if when == "inside":
        return f"A close between {price(low)} and {price(high)} flips it to {regime}."
    if low == high:
        return f"Any next close flips it to {regime}."
    return f"A close below {price(low)} or above {price(high)} flips it to {regime}."


def agreement(today: Row) -> str:
    """What the other detectors say. Only those with the same regimes can agree or not."""
    others, compared = today["other_detectors"], today["detectors_compared"]
    if not others:
        return "Too little history for the other detectors."
    alike, unlike = (
        ", ".join(f"{name} {last}" for name, last in others.items() if (name in compared) == wanted)
        for wanted in (True, False)
    )
    if not alike:
        return f"Other detectors, whose regimes are not comparable: {unlike}."
    agreeing = sum(others[name] == today["regime"] for name in compared)
    finding = {len(compared): "agree", 0: "disagree"}.get(agreeing, "are split")
    said = f"Other detectors {finding}: {alike}."
    return f"{said} Not comparable: {unlike}." if unlike else said
