"""What is known of the next up or down move."""

import pandas as pd

from classifiers.evaluation import RECENT_YEARS
from regimes.research._document import Row

from ._formats import signed, span

TOO_SHORT = "There is too little history for a forecast of direction."

_STRONG_EVIDENCE = 3  # a log Bayes factor


def p_up(today: Row) -> str:
    """The chance of a rise, and whether that forecast is worth anything."""
    if today["base_rate"] in (0, 1):
        return skill_in_brief(today)
    if pd.isna(today["p_up"]):
        return TOO_SHORT
    doubt = "" if today["doubt"] in ("", *today["warnings"]) else f" {today['doubt']}"
    return (
        f"The chance of a rise at the next close is {today['p_up']:.1%} "
        f"({span(today, 'p_up', '.1%')}), where {today['base_rate']:.1%} of past closes rose. "
        f"{skill_in_brief(today)}{doubt}"
    )


def has_skill(today: Row) -> bool:
    """Whether P(up) beats the base rate over its whole record, and lately too."""
    is_long = today["record_years"] > RECENT_YEARS
    return today["brier_skill_low"] > 0 and (not is_long or today["recent_skill_low"] > 0)


def skill_in_brief(today: Row) -> str:
    """Whether P(up) is worth anything."""
    if today["base_rate"] in (0, 1):
        return "Every move so far has gone one way, so there is nothing to forecast."
    if today["doubt"]:
        return "No skill is claimed, as the prices themselves could fake it."
    if pd.isna(today["brier_skill_low"]):
        return "There is too little history to know whether this forecast has any skill."
    if has_skill(today):
        return "This forecast has beaten the base rate."
    if today["brier_skill_low"] > 0:
        return "This forecast has beaten the base rate over its whole record, but not lately."
    if today["brier_skill_high"] < 0:
        return "This forecast has done worse than the base rate."
    return "This forecast has no proven skill."


def skill(today: Row) -> str:
    """The forecast's record on bars that it had not seen."""
    if today["base_rate"] in (0, 1) or today["doubt"] or pd.isna(today["brier_skill_low"]):
        return skill_in_brief(today)
    latest = ""
    if today["record_years"] > RECENT_YEARS:
        skill, interval = signed(today["recent_skill"], ".3f"), span(today, "recent_skill", ".3f")
        latest = f" In the latest {RECENT_YEARS} years its skill was {skill} ({interval})."
    return (
        f"It was right {today['accuracy']:.1%} of the time, and always saying up was right "
        f"{today['always_up']:.1%} of the time. Its Brier skill is "
        f"{signed(today['brier_skill'], '.3f')} ({span(today, 'brier_skill', '.3f')}), where 0 is "
        f"no better than the base rate.{latest}"
    )


def regimes_differ(log_bayes_factor: float) -> str:
    """The evidence that ups and downs follow each other differently in each regime."""
    finding = "It is not clear whether these chances differ from one regime to another"
    if log_bayes_factor > _STRONG_EVIDENCE:
        finding = "There is strong evidence that these chances differ from one regime to another"
    elif log_bayes_factor < -_STRONG_EVIDENCE:
        finding = "The differences between the regimes are small enough to be noise"
    return f"{finding} (the log Bayes factor is {signed(log_bayes_factor)})."
