"""What is known of the next up or down move."""

import pandas as pd

from classifiers.evaluation import RECENT_YEARS
from regimes.research._document import Row

from ._formats import signed, span


def p_up(today: Row) -> str:
    """P(up), and whether it is worth anything."""
    if today["base_rate"] in (0, 1):
        return skill_in_brief(today)
    if pd.isna(today["p_up"]):
        return "Too little history for a forecast of direction."
    doubt = "" if today["doubt"] in ("", *today["warnings"]) else f" {today['doubt']}"
    return (
        f"P(up) {today['p_up']:.1%} ({span(today, 'p_up', '.1%')}), base rate "
        f"{today['base_rate']:.1%}. {skill_in_brief(today)}{doubt}"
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
        return "Too little history to know whether the model has any skill."
    if has_skill(today):
        return "Better than the base rate."
    if today["brier_skill_low"] > 0:
        return "Better than the base rate over the whole record, but not proven lately."
    return "Worse than the base rate." if today["brier_skill_high"] < 0 else "No proven skill."


def skill(today: Row) -> str:
    """The forecast's record on bars that it had not seen."""
    finding = skill_in_brief(today)
    if today["base_rate"] in (0, 1) or today["doubt"] or pd.isna(today["brier_skill_low"]):
        return finding
    latest = ""
    if today["record_years"] > RECENT_YEARS:
        skill, interval = signed(today["recent_skill"], ".3f"), span(today, "recent_skill", ".3f")
        latest = f" In the latest {RECENT_YEARS} years: {skill} ({interval})."
    return (
        f"{finding[:-1]}: Brier skill {signed(today['brier_skill'], '.3f')} "
        f"({span(today, 'brier_skill', '.3f')}); right {today['accuracy']:.1%} of the time, "
        f"against {today['always_up']:.1%} for always up.{latest}"
    )


def regimes_differ(log_bayes_factor: float) -> str:
    """The evidence that ups and downs follow each other differently in each regime."""
    finding = "No strong evidence either way on whether direction behaves differently by regime"
    if abs(log_bayes_factor) > 3:
        how = "differently in each regime" if log_bayes_factor > 0 else "alike in every regime"
        finding = f"Strong evidence that direction behaves {how}"
    return f"{finding} (log Bayes factor {signed(log_bayes_factor)})."
