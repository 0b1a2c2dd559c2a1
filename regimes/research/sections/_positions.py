"""The strategy's decisions as tables: what it holds, its own verdict, and the first screen."""

import math

import numpy as np
import pandas as pd

from _regimes_base.inference import UNKNOWN
from regimes.research._decisions import Decision
from regimes.research._document import Row, rows_of, table_of
from regimes.research._symbol_study import SymbolStudy
from regimes.research._verdicts import account_row
from strategies.evidence import NextOpen, at_next_open

from ._section import Section, WholeStudy


def _positions(_: list[Row], study: WholeStudy) -> pd.DataFrame:
    """A symbol on which the strategy could not be run holds nothing."""
    decisions, rows = study.decisions().by_symbol, []
    for symbol in study.tables["today"]["symbol"]:
        own = decisions.get(symbol)
        rows.append(
            {
                "symbol": symbol,
                "position": own.target if own else 0.0,
                "position_before": own.before if own else 0.0,
                "trade": own.trade if own else 0.0,
                "position_rule": own and own.rule,
            }
        )
    return pd.DataFrame(rows)


def _strategy(_: list[Row], study: WholeStudy) -> pd.DataFrame:
    """A row for each symbol that was ever traded: the record of following the strategy."""
    decisions = study.decisions()
    return table_of(
        [
            {
                "symbol": symbol,
                **account_row(own.test, own.p_adjusted, decisions.about),
                **_made(own),
            }
            for symbol, own in decisions.by_symbol.items()
            if own.test is not None
        ]
    )


def _made(decision: Decision) -> Row:
    equity = np.append(1.0, 1 + decision.returns.to_numpy()).cumprod()
    held = decision.positions.to_numpy() != 0
    return {
        "total_return": equity[-1] - 1,
        "max_drawdown": (equity / np.maximum.accumulate(equity)).min() - 1,
        "days_held": int(held.sum()),
        "first_held": decision.positions.index[held.argmax()],
    }


def _overview_rows(part: SymbolStudy) -> list[Row]:
    close, risk, year = part.close.to_numpy(), part.risk, round(part.periods_per_year)
    losses = {} if risk is None else risk.latest_losses(part.week, part.method.tail)
    return [
        {
            "year_return": close[-1] / close[-1 - year] - 1 if len(close) > year else math.nan,
            **losses.get("value_at_risk", UNKNOWN).columns("week_value_at_risk"),
            "has_opens": "open" in part.market.prices,
            "next_open": {
                each.rule: _next_open_columns(at_next_open(each.trial, part.terms))
                for each in part.regime_tests
                if each.regime == part.regime
            },
        }
    ]


def _next_open_columns(check: NextOpen) -> Row:
    return {
        **check.net_bps.columns("next_open_bps"),
        "next_open_period": check.period,
        "next_open_days": check.days,
        "next_open_as_tested_bps": check.as_tested_bps,
    }


def _overview(rows: list[Row], study: WholeStudy) -> pd.DataFrame:
    """Which rule's result at the next open is shown depends on the verdicts of all the markets."""
    others = (rows_of(study.tables[name]) for name in ("today", "positions"))
    return pd.DataFrame(
        {name: value for name, value in row.items() if name != "next_open"}
        | row["next_open"].get(today["rule"], _next_open_columns(NextOpen()))
        | {name: held[name] for name in ("position", "position_before")}
        for row, today, held in zip(rows, *others, strict=True)
    )


POSITIONS = Section("positions", None, _positions, needs=("today", "strategy"))
STRATEGY = Section("strategy", None, _strategy)
OVERVIEW = Section("overview", _overview_rows, _overview, needs=("today", "positions"))
