"""What was run, in plain words: the markets, their bars and the detector."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from _regimes_base.wording import shared_bar
from regimes.research._document import Row

from ._formats import count, listed

_ADJECTIVES = {"day": "daily", "bar": "other bars"}
_MODELS = {
    "hmm": "a hidden Markov model of returns",
    "garch": "a switching GARCH model of returns",
    "jump": "a jump model, which groups {bar}s by their {features} and resists switching",
}
_RULES = {
    "mean_reversion": "Mean reversion is short after a rise and long after a fall.",
    "follow_through": "Follow-through is long after a rise and short after a fall.",
    "ibs": (
        "IBS (internal bar strength) is long after a close near the bar's low, and short after one "
        "near its high."
    ),
    "rsi": (
        "RSI (the relative strength index) is long when the latest moves were mostly falls, and "
        "short when they were mostly rises."
    ),
    "streak": "Streak is long after several falls in a row, and short after several rises.",
    "trend": "Trend is long while the close is above its moving average.",
    "momentum": "Momentum is long after a lasting rise in the price.",
}


def common_bar(inputs: Iterable[Row]) -> str:
    """What one bar of these markets is called; "bar" if they differ."""
    return shared_bar(entry["bar"] for entry in inputs)


def bars(bar: str) -> str:
    """Such as "weekly"."""
    return _ADJECTIVES.get(bar, f"{bar}ly")


def history(entry: Row) -> str:
    """Such as "1,200 weekly closes, 2001-01-05 to 2023-12-29"."""
    return f"{entry['rows']:,} {_closes([entry])}, {_period([entry])}"


def markets(inputs: Mapping[str, Row]) -> str:
    """How many, with what bars, and over which dates."""
    entries = list(inputs.values())
    return (
        f"This is a study of the {_closes(entries)} of {count(len(entries), 'symbol')}, from "
        f"{_period(entries)}."
    )


def rules(names: Iterable[str]) -> str:
    """What each built-in rule does, of those that these ``names`` mention."""
    words = dict.fromkeys(re.findall(r"[\w.:]+", " ".join(names)))
    return " ".join(_RULES[word] for word in words if word in _RULES)


def detector(settings: Mapping[str, Any], bar: str) -> str:
    """Where the regimes come from."""
    own, name = settings["detector"], settings["detector"]["name"]
    if name == "quantile" and "window" in own:  # a user's own detector has a name alone
        return f"The regime measures {_watched(own, bar)} against {_thresholds(own, bar)}."
    if name == "trend" and "window" in own:
        bound = f"{own['threshold']:g} standard deviations"
        if own["move"] is not None:
            bound = f"{100 * own['move']:g}%"
        window = count(own["window"], "week" if own["by"] == "week" else bar)
        return f"The regime is bull or bear when the return over {window} is beyond {bound}."
    if name in _MODELS and "n_states" in own:
        features = "downside risk" if own.get("features") == "downside" else "volatility"
        model = _MODELS[name].format(bar=bar, features=features)
        others = [*own.get("markets", ()), *own.get("series", ())]
        together = f", for each symbol together with {listed(others)}" if others else ""
        return (
            f"The regimes are the {own['n_states']} states of {model}{together}. They are named "
            "by their volatility, from low to high."
        )
    return f"The regimes are your own, from {settings['detector_name']}."


def first_guess(settings: Mapping[str, Any], bar: str) -> str:
    """What the odds of a regime start from, with this detector."""
    own = settings["detector"]
    if own["name"] not in ("quantile", "trend") or "window" not in own:
        return f"what followed the same regime on past {bar}s"
    if own.get("series") is not None:
        return "the series' last value and its recent moves"
    return "what is already known of the detector's signal, and the forecast of variance"


def _watched(quantile: Mapping[str, Any], bar: str) -> str:
    if (series := quantile["series"]) is not None:
        return f"the series {getattr(series, 'name', series) or 'that you gave'}"
    return f"the volatility of the last {count(quantile['window'], bar)}"


def _thresholds(quantile: Mapping[str, Any], bar: str) -> str:
    if quantile["levels"] is not None:
        in_own_units = quantile["series"] is not None
        return listed([f"{x:g}" if in_own_units else f"{100 * x:g}%" for x in quantile["levels"]])
    cuts = list(quantile["quantiles"])
    which = "median"
    if cuts != [0.5]:
        shares = listed([f"{100 * cut:.3g}%" for cut in cuts])
        which = f"{shares} quantile{'s' if len(cuts) > 1 else ''}"
    if quantile["hindsight"]:
        return f"its {which} over the whole history"
    if quantile["lookback"]:
        return f"its {which} over {count(quantile['lookback'], bar)}"
    return f"its {which} so far"


def _closes(entries: list[Row]) -> str:
    sizes = list(dict.fromkeys(entry["bar"] for entry in entries))
    if sizes == ["bar"]:
        return "closes"
    return f"{listed(['other' if bar == 'bar' else bars(bar) for bar in sizes])} closes"


def _period(entries: list[Row]) -> str:
    first, last = min(e["first"] for e in entries), max(e["last"] for e in entries)
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"
