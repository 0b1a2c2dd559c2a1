"""What changed: each event as a sentence, or in a few words."""

from regimes.research._document import Row

from ._formats import VERDICTS, rule_name
from ._positions import holding

OWN_RULE = "your rule"  # the subject of a verdict on a rule that the user chose
NO_NEWS = "Same regime and verdict."


def news(event: Row) -> str:
    """One event as a sentence."""
    before, after, subject = event["before"], event["after"], event["subject"]
    match event["kind"], subject:
        case "position", _ if holding(before) == holding(after):
            return f"The position was rebalanced to {holding(after)}."
        case "position", _:
            return f"The position went from {holding(before)} to {holding(after)}."
        case "regime", _:
            return f"The regime switched from {_named(before)} to {_named(after)}."
        case "verdict", _:
            where = f"on {subject}" if subject == OWN_RULE else f"in the {subject} regime"
            where = f"on {rule_name(event['rule'])} {where}" if event.get("rule") else where
            return f"The verdict {where} went from {VERDICTS[before]} to {VERDICTS[after]}."
        case "risk", "value at risk":
            return f"The market fell {after:.1%}, past its value at risk of {before:.1%}."
        case "risk", "volatility":
            return f"The volatility forecast went from {before:.1%} to {after:.1%}."
        case "risk", _ if after is None:
            return "The paper trades are back inside what the backtest allowed."
        case "risk", _:
            return f"The paper trades have done {after} than the backtest allowed."
        case "data", "age":
            return "The data is stale." if after == "stale" else "The data is up to date again."
        case "data", "name":
            return f"These are the prices of {before}, so the ledger continues that record."
        case "data", _ if isinstance(before, float):
            return f"The move of {subject} was corrected from {before:+.2%} to {after:+.2%}."
    return str(after)


def in_brief(event: Row) -> str:
    """One event in a few words, for a table."""
    before, subject = event["before"], event["subject"]
    match event["kind"]:
        case "position":
            return f"was {holding(before)}"
        case "regime":
            return f"regime was {_named(before)}"
        case "verdict":
            subject = f"{rule_name(event['rule'])} in {subject}" if event.get("rule") else subject
            return f"{subject}: {VERDICTS[before]} to {VERDICTS[event['after']]}"
        case "risk":
            words = {"value at risk": "VaR breached", "record": "live record"}
            return words.get(subject, "volatility")
    return "corrected" if isinstance(before, float) else f"data {subject}"


def _named(regime: object) -> object:
    return "none" if regime is None else regime
