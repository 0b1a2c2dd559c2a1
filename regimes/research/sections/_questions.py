"""The user's own forecasts, and what each regime of several markets is like."""

from dataclasses import replace

from regimes.forecasts.questions import Answer
from regimes.research._document import Row, rows_of
from regimes.research._symbol_study import SymbolStudy

from ._section import Charts, Section


def forecast_row(answer: Answer) -> Row:
    """The last probability, its record and its drivers."""
    evidence = answer.evidence
    return {
        "name": answer.name,
        "date": answer.values.index[-1],
        "event": answer.event,
        "horizon": answer.horizon,
        "probability": answer.probability,
        "low": answer.latest.low,
        "high": answer.latest.high,
        "base_rate": answer.base_rate,
        **evidence.skill.columns("skill"),
        **evidence.skill_over_volatility.columns("skill_over_volatility"),
        "p_adjusted": evidence.p_value,
        "p_over_volatility": evidence.p_over_volatility,
        "days": len(evidence.record.outcomes),
        "events": evidence.events,
        "has_skill": answer.has_skill,
        "verdict": evidence.verdict,
        "reason": evidence.reason,
        "drivers": answer.drivers.dropna().to_dict(),
        "alert_above": answer.alert_above,
        "model": answer.model,
    }


def _forecast_rows(part: SymbolStudy) -> list[Row]:
    return [forecast_row(answer) for answer in part.answers.values()]


def _forecast_charts(part: SymbolStudy) -> Charts:
    drawn = (answer for answer in part.answers.values() if answer.values.count() > 1)
    # Without the user's code, which the process that draws may lack.
    return {("forecast", answer.name): replace(answer, code=()).plot for answer in drawn}


def _state_rows(part: SymbolStudy) -> list[Row]:
    found = part.detection
    if not found.others:
        return []
    states = found.states.reset_index()
    if found.market_weights is not None:
        states["weight"] = states["market"].map(found.market_weights)
    states["market"] = states["market"].replace({states["market"].iloc[0]: part.market.name})
    return rows_of(states)


FORECASTS = Section("forecasts", _forecast_rows, charts=_forecast_charts)
STATES = Section("states", _state_rows, is_costly=True)
