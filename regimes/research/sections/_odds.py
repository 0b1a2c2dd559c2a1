"""The odds of each regime in a week and in a month, with their record."""

import math

from _regimes_base.inference import UNKNOWN
from regimes.forecasts.odds import RegimeForecast
from regimes.research._document import Row, rows_of
from regimes.research._symbol_study import SymbolStudy

from ._section import Charts, Section


def _rows(part: SymbolStudy) -> list[Row]:
    rows = []
    for horizon, odds in part.odds.items():
        record = {name: math.nan if part.doubt else each for name, each in odds.scores.items()}
        shared = {**record, "days": int(odds.scores["days"]), "drivers": odds.drivers.to_dict()}
        for row in rows_of(odds.summary().reset_index()):
            rows.append({"horizon": horizon, **row, **shared})
    return rows


def today_columns(part: SymbolStudy) -> Row:
    """For ``today``: a switch, and the likeliest other regime in a week and in a month."""
    week, month = (part.odds_horizons.get(span) for span in ("week", "month"))
    soonest = part.odds.get(week or 1)
    switch = soonest.switch if soonest else UNKNOWN
    return {
        **switch.columns("p_switch"),
        **_ahead(part, "week", part.odds.get(week or 0)),
        **_ahead(part, "month", part.odds.get(month or 0)),
    }


def week_odds(part: SymbolStudy) -> Row:
    """Of `today_columns`, the likeliest other regime in a week and its chance alone."""
    week = part.odds_horizons.get("week")
    return _rival(part, "week", part.odds_at(week) if week else None)


def _rival(part: SymbolStudy, span: str, odds: RegimeForecast | None) -> Row:
    if odds is None or part.regime is None or odds.rival == part.regime:
        return {f"{span}_regime": None, **UNKNOWN.columns(f"p_{span}")}
    return {f"{span}_regime": odds.rival, **odds.latest[odds.rival].columns(f"p_{span}")}


def _ahead(part: SymbolStudy, span: str, odds: RegimeForecast | None) -> Row:
    row = _rival(part, span, odds)
    is_scored = row[f"{span}_regime"] is not None and not part.doubt
    return row | (odds.skill if odds and is_scored else UNKNOWN).columns(f"p_{span}_skill")


def _charts(part: SymbolStudy) -> Charts:
    if not part.odds:
        return {}
    return {("odds",): part.odds[min(part.odds)].plot}


ODDS = Section("odds", _rows, charts=_charts, is_costly=True)
