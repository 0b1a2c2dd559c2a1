"""Whether a question's forecasts have shown skill over the base rate and volatility alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality
from _regimes_base.inference import SIGNIFICANCE, UNKNOWN, Estimate
from classifiers import ForecastScores
from classifiers.evaluation import scored_rows

from ._question import Question

SkillVerdict = Literal["skill", "volatility alone", "no skill", "unproven", "too early"]

FEWEST_EVENTS = 10
# Brier skills over volatility that only a leak reaches: for a move of the price, and for anything.
_TOO_GOOD_FOR_PRICES, _TOO_GOOD = 0.5, 0.9
_UNSURE = {
    "unchecked": "a function or a series in it could not be checked for look-ahead",
    "hindsight": "its regimes use later days",
}


@dataclass(frozen=True)
class ForecastSkill:
    """The record of a question's forecasts against their two rivals, and what it shows.

    Attributes
    ----------
    record
        Every score against the base rate, with calibration and charts.
    skill, skill_over_volatility
        The share of each rival's squared error that the forecasts remove.
    p_value, p_over_volatility
        One-sided, and multiplied by the number of forecasts in the run.
    events
        The separate times that the event came, or that it did not if those are fewer.
    """

    record: ForecastScores
    skill: Estimate
    skill_over_volatility: Estimate
    p_value: float
    p_over_volatility: float
    events: int
    verdict: SkillVerdict
    reason: str

    @classmethod
    def of(
        cls,
        question: Question,
        values: pd.Series,
        base_rates: pd.Series,
        by_volatility: pd.Series,
        outcomes: pd.Series,
        n_tests: int,
        causality: Causality,
        doubt: str,
    ) -> ForecastSkill:
        """From the forecasts of each close, those of the two rivals, and what followed."""
        record, rival = (
            _scored(values, each, outcomes, question.horizon)
            for each in (base_rates, by_volatility)
        )
        events = separate_events(record.outcomes.cat.codes.to_numpy(), question.horizon)
        skill, added = record.estimate("brier_skill"), rival.estimate("brier_skill")
        if events < FEWEST_EVENTS or math.isnan(skill.low):
            skill, added = (UNKNOWN._replace(value=each.value) for each in (skill, added))
            reason = _too_early(len(record.outcomes), events)
            return cls(record, skill, added, math.nan, math.nan, events, "too early", reason)
        p_base, p_rival = (float(np.minimum(n_tests * each.p_value, 1)) for each in (record, rival))
        if question.target in ("drawdown", "regime"):
            doubt = ""  # closes that lag or bounce can fake a direction, but hardly these
        is_of_prices = question.target in ("direction", "drawdown")
        if added.low > (_TOO_GOOD_FOR_PRICES if is_of_prices else _TOO_GOOD):
            doubt = "it is too good to be true, so an input probably holds the outcome itself"
        verdict, reason = _judged(
            p_base,
            p_rival if set(question.features) - set(question.rival_features) else None,
            n_tests,
        )
        if verdict == "skill" and (doubt := _UNSURE.get(causality, doubt)):
            verdict, reason = "unproven", f"It beat the base rate, but {doubt.rstrip('.')}."
        return cls(record, skill, added, p_base, p_rival, events, verdict, reason)


def separate_events(outcomes: np.ndarray, horizon: int) -> int:
    """The cases of the rarer outcome that are ``horizon`` rows apart, and so no repeats."""
    count, free_from = 0, 0
    for row in np.flatnonzero(outcomes == (2 * outcomes.sum() < len(outcomes))).tolist():
        if row >= free_from:
            count, free_from = count + 1, row + horizon
    return count


def _scored(
    values: pd.Series, rival: pd.Series, outcomes: pd.Series, horizon: int
) -> ForecastScores:
    forecasts = pd.DataFrame({"no": 1 - values, "yes": values})
    codes, rows = outcomes.fillna(-1).astype(np.int64), values.notna() & outcomes.notna()
    rivals = np.column_stack([1 - rival, rival])
    return scored_rows(forecasts, rivals, codes.to_numpy(), rows.to_numpy(), 0.95, horizon)


def _too_early(n_forecasts: int, events: int) -> str:
    if n_forecasts and events < FEWEST_EVENTS:
        return (
            f"The record holds too few separate cases to judge it by: {events}, where "
            f"{FEWEST_EVENTS} are needed."
        )
    return f"The record holds too few forecasts to judge it by: {n_forecasts:,}."


def _judged(p_base: float, p_rival: float | None, n_tests: int) -> tuple[SkillVerdict, str]:
    """``p_rival`` is None for a question that reads no more than that rival does."""
    among = f", allowing for the {n_tests:,} forecasts of this run" if n_tests > 1 else ""
    if not p_base < SIGNIFICANCE / 2:
        return "no skill", f"It has not beaten the base rate by more than luck could{among}."
    if p_rival is None:
        return "skill", f"It has beaten the base rate{among}."
    if not p_rival < SIGNIFICANCE / 2:
        return "volatility alone", f"It has beaten the base rate, but not volatility alone{among}."
    return "skill", f"It has beaten both the base rate and volatility alone{among}."
