"""What the report's first screen shows beside ``today``: the position, and the next open."""

import math
from collections.abc import Hashable

import pandas as pd

from _regimes_base.inference import UNKNOWN, Estimate
from regimes.research._document import Row, rows_of
from regimes.research._symbol_study import SymbolStudy
from strategies.evidence import at_next_open

from ._section import Section, Tables

_Order = tuple[Hashable, dict[str | None, float]]  # a bar's regime, and each rule's position on it


def _rows(part: SymbolStudy) -> list[Row]:
    close, risk, delay = part.close.to_numpy(), part.risk, part.method.delay
    losses = {} if risk is None else risk.latest_losses(part.week, part.method.tail)
    year = round(part.periods_per_year)
    return [
        {
            "year_return": close[-1] / close[-1 - year] - 1 if len(close) > year else math.nan,
            **losses.get("value_at_risk", UNKNOWN).columns("week_value_at_risk"),
            "has_opens": "open" in part.market.prices,
            "next_open": _at_next_open(part),
            "orders": [_order(part, len(close) - back - delay) for back in (2, 1)],
        }
    ]


def _at_next_open(part: SymbolStudy) -> dict[str | None, Row]:
    """Each rule's result in today's regime."""
    return {
        each.rule: _next_open_columns(*at_next_open(each.trial, part.terms))
        for each in part.contests
        if each.regime == part.regime
    }


def _next_open_columns(estimate: Estimate, period: str) -> Row:
    return {**estimate.columns("next_open_bps"), "next_open_period": period}


def _order(part: SymbolStudy, row: int) -> _Order:
    if row < 0:
        return None, {}
    regime = part.labels.iloc[row]
    return regime, {c.rule: c.trial.positions[row] for c in part.contests if c.regime == regime}


def _join(rows: list[Row], tables: Tables) -> pd.DataFrame:
    """The verdicts choose the rule, and they count every market."""
    joined = []
    for row, today in zip(rows, rows_of(tables["today"]), strict=True):
        before, now = row["orders"]
        joined.append(
            {name: value for name, value in row.items() if name not in ("next_open", "orders")}
            | row["next_open"].get(today["rule"], _next_open_columns(UNKNOWN, ""))
            | {
                "position": _held(now, today["verdicts"], today["winners"]),
                "position_before": _held(before, today["verdicts_before"], today["winners_before"]),
            }
        )
    return pd.DataFrame(joined)


def _held(order: _Order, verdicts: dict[Hashable, str], winners: dict[Hashable, str]) -> float:
    regime, positions = order
    return float(positions.get(winners[regime], 0)) if verdicts.get(regime) == "edge" else 0.0


# In brief it leaves nothing out, but must be joined after the brief "today".
SECTION = Section("overview", _rows, _join, needs=("today",), brief=_rows)
