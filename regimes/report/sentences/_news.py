"""What changed: each event as a sentence, or in a few words."""

from regimes.research._changes import Event

from ._formats import VERDICTS, rule_name
from ._positions import holding

OWN_RULE = "your rule"  # the subject of a verdict on a rule that the user chose
NO_NEWS = "Same regime and verdict."


def news(event: Event) -> str:
    """One event as a sentence."""
    _, kind, before, after, subject, _, rule = event
    match kind, subject:
        case "position", _ if _held(before) == _held(after):
            return f"The position was rebalanced to {_held(after)}."
        case "position", _:
            return f"The position went from {_held(before)} to {_held(after)}."
        case "regime", _:
            return f"The regime switched from {before or 'none'} to {after or 'none'}."
        case "verdict", _:
            where = f"on {subject}" if subject == OWN_RULE else f"in the {subject} regime"
            where = f"on {rule_name(rule)} {where}" if rule else where
            return f"The verdict {where} went from {_verdict(before)} to {_verdict(after)}."
        case "risk", "value at risk":
            return f"The market fell {after:.1%}, past its value at risk of {before:.1%}."
        case "risk", "account":
            return f"The account lost {after:.1%}, past its value at risk of {before:.1%}."
        case "risk", "volatility":
            return f"The volatility forecast went from {before:.1%} to {after:.1%}."
        case "risk", _ if after is None:
            return "The paper trades are back inside what the backtest allowed."
        case "risk", _:
            return f"The paper trades have done {after} than the backtest allowed."
        case "forecast", _:
            start = "" if before is None else f" from {before:.1%}"
            return f"The chance of {subject} rose{start} to {after:.1%}, past your alert level."
        case "data", "age":
            return "The data is stale." if after == "stale" else "The data is up to date again."
        case "data", "name":
            return f"These are the prices of {before}, so its position and record go on."
        case "data", _ if isinstance(before, float):
            return f"The move of {subject} was corrected from {before:+.2%} to {after:+.2%}."
        case "failure", _:
            return f"The run failed. {after}"
    return str(after)


def in_brief(event: Event) -> str:
    """One event in a few words, for a table."""
    _, kind, before, after, subject, _, rule = event
    match kind:
        case "position":
            return f"was {_held(before)}"
        case "regime":
            return f"regime was {before or 'none'}"
        case "verdict":
            subject = f"{rule_name(rule)} in {subject}" if rule else subject
            return f"{subject}: {_verdict(before)} to {_verdict(after)}"
        case "risk":
            words = {"value at risk": "VaR breached", "record": "live record"}
            return words.get(subject, "volatility")
        case "forecast":
            return f"{subject} {after:.0%}"
    return "corrected" if isinstance(before, float) else f"data {subject}"


def _held(position: str | float | None) -> str:
    return holding(float(position or 0))


def _verdict(name: str | float | None) -> str:
    return VERDICTS[str(name)]
