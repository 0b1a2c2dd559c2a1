"""Volatility and losses over the next bar, week and month, each with its record."""

import math

from _regimes_base.inference import UNKNOWN
from _regimes_base.wording import listed
from regimes.forecasts.risk import RiskForecast
from regimes.research._document import Row, rows_of
from regimes.research._symbol_study import SymbolStudy

from ._section import Charts, Section

_RIVAL = "last 21"


def outlook(risk: RiskForecast, horizon: int, tail: float) -> Row:
    """The last close's figures for one horizon, with the short form of their record."""
    latest = risk.latest(horizon, tail)
    return {
        "horizon": horizon,
        "tail": tail,
        **{key: value for name in latest for key, value in latest[name].columns(name).items()},
        **_skill(risk, horizon),
        **risk.breach_rate(horizon, tail).columns("breach_rate"),
        "knows": listed(list(risk.knows)) if risk.knows else None,
    }


def today_columns(part: SymbolStudy) -> Row:
    """What a row of ``study.today`` says of risk. It is missing in the first 15 bars of prices."""
    risk, tail = part.risk, part.method.tail
    columns: Row = {}
    for name, horizon in (("week", part.week), ("month", part.month)):
        forecast = UNKNOWN if risk is None else risk.latest_volatility(horizon)
        skill = {} if risk is None else _skill(risk, horizon)
        columns |= {
            f"{name}_bars": horizon,
            **forecast.columns(f"{name}_volatility"),
            **{
                f"{name}_volatility_{key}": skill.get(key, math.nan)
                for key in ("skill", "skill_p_value")
            },
        }
    latest = {} if risk is None else risk.latest_losses(1, tail)
    return {
        **columns,
        "tail": tail,
        **latest.get("value_at_risk", UNKNOWN).columns("value_at_risk"),
        **latest.get("expected_shortfall", UNKNOWN).columns("expected_shortfall"),
        **(UNKNOWN if risk is None else risk.breach_rate(1, tail)).columns("breach_rate"),
    }


def week_risk(part: SymbolStudy) -> Row:
    """Of `today_columns`, the week's volatility and the value at risk alone."""
    risk, tail = part.risk, part.method.tail
    return {
        "week_volatility": risk.at(part.week).volatility[-1] if risk else math.nan,
        "tail": tail,
        "value_at_risk": risk.at(1).last_limits(tail)[-1] if risk else math.nan,
    }


def _skill(risk: RiskForecast, horizon: int) -> Row:
    """The share of the simplest rival's QLIKE that the forecast saves."""
    score = risk.score(horizon, _RIVAL)
    return {
        "days": score["days"],
        "skill": 1 - score["mix_ratio"],
        "skill_p_value": score["p_value"],
    }


def _outlooks(part: SymbolStudy) -> list[Row]:
    if part.risk is None:
        return []
    return [outlook(part.risk, horizon, part.method.tail) for horizon in part.risk.horizons]


def _breaches(part: SymbolStudy) -> list[Row]:
    if part.risk is None:
        return []
    record = part.risk.breaches(1, part.method.tail, part.labels)
    return rows_of(record.rename_axis("when").reset_index(), horizon=1, tail=part.method.tail)


def _charts(part: SymbolStudy) -> Charts:
    if part.risk is None:
        return {}
    return {("volatility",): part.risk.at(part.month).chart().plot}


RISK = Section("risk", _outlooks, charts=_charts, is_costly=True)
BREACHES = Section("breaches", _breaches, is_costly=True)


def _variances(part: SymbolStudy) -> list[Row]:
    ahead = [part.risk.at(bars) for bars in (1, part.week)] if part.risk else []
    return [{"by_horizon": {at.bars: at.history.padded(at.variance) for at in ahead}}]


# Not for output: it hands the account the forecasts that each market has already made.
VARIANCES = Section("variances", _variances)
