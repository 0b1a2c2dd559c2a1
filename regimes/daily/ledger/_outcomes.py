"""What happened after each entry, once its bars have finished; and again if they are corrected."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import strategies
from regimes.daily._held import ROUND_TRIPS
from regimes.data._calendars import missing_bars
from regimes.forecasts import Scoring
from strategies.engine import BPS

from ._database import places_in
from ._markets import PriceArrays
from ._statements import POSITION

_BARS_TO_JUDGE_OPENS = 260
_ENTRIES_SINCE = """
    SELECT id, model_id, kind, horizon, subject, as_of, outcome_date, outcome, value, baseline,
        terms
    FROM standing WHERE market_id = ? AND as_of >= ?"""
_LONGEST_HORIZON = """
    SELECT max(horizon) FROM models CROSS JOIN entries ON run IN (
        SELECT id FROM runs WHERE model = models.id ORDER BY as_of DESC LIMIT 2)
    WHERE market = ?"""
_LAST_TWO_RUNS = "SELECT as_of FROM runs WHERE model = ? ORDER BY id DESC LIMIT 2"


class FinishedBars(NamedTuple):
    """A market's finished bars, and the places of those that are new or corrected.

    ``own_outcomes`` are those that today's models give, by the model, horizon and subject.
    """

    prices: pd.DataFrame
    bars: PriceArrays
    calendar: str | None
    changed: np.ndarray
    own_outcomes: Mapping[tuple[int, int, str], pd.Series]


class _StoredEntry(NamedTuple):
    id: int
    model: int
    kind: str
    horizon: int
    subject: str
    as_of: str
    outcome_date: str | None
    outcome: float | None
    value: float
    baseline: float | None
    terms: str | None

    @property
    def question(self) -> tuple[int, int, str]:
        return self.model, self.horizon, self.subject


_Due = tuple[_StoredEntry, int, int]  # with the places of the bars at which it starts and ends


def settle(
    database: sqlite3.Connection, market: int, finished: FinishedBars, scored_at: str
) -> None:
    """Add each outcome that is now known, or that is no longer what was stored."""
    if not (due := _due(database, market, finished)):
        return
    first = min(start for _, start, _ in due)
    gaps = first + np.flatnonzero(missing_bars(finished.prices.index, finished.calendar, first))
    profits = _profits(due, finished.prices)
    for row, start, end in due:
        # A position is held through a gap, but a forecast was about the days that are missing.
        if ((start <= gaps) & (gaps < end)).any() and (row.kind != POSITION or row.outcome_date):
            continue
        if row.kind == POSITION:
            outcome = profits.get(row.id, np.nan)
        else:
            outcome = _outcome(row, start, end, finished)
        date = str(finished.bars.days[end])
        is_same = row.outcome_date == date and abs(outcome - (row.outcome or 0)) < 1e-12
        if not (is_same or np.isnan(outcome)):
            database.execute(
                "INSERT INTO results VALUES (NULL, ?, ?, ?, ?)", (row.id, date, outcome, scored_at)
            )


def _due(database: sqlite3.Connection, market: int, finished: FinishedBars) -> list[_Due]:
    """The entries whose horizon has passed, and that lack an outcome or may have a new one."""
    bars, changed = finished.bars, finished.changed
    since = _earliest_affected(database, market, finished)
    rows = [_StoredEntry(*row) for row in database.execute(_ENTRIES_SINCE, (market, since))]
    starts = places_in(bars.days, np.array([row.as_of for row in rows], "datetime64[D]"))
    ends = starts + np.array([row.horizon for row in rows], int)
    touched = np.searchsorted(changed, ends, "right") > np.searchsorted(changed, starts, "right")
    return [
        (row, start, end)
        for row, start, end, is_touched in zip(rows, starts, ends, touched, strict=True)
        if start >= 0 and end < len(bars.days)
        # A model's own outcome, such as a regime, may depend on earlier closes too.
        if row.outcome is None
        or is_touched
        or (row.question in finished.own_outcomes and (changed < end).any())
    ]


def _earliest_affected(database: sqlite3.Connection, market: int, finished: FinishedBars) -> str:
    """The first day whose entries may have an outcome that is new, so that no run reads them all.

    That takes a changed bar, a model that is back, or an entry made behind the bars.
    """
    days = finished.bars.days
    (reach,) = database.execute(_LONGEST_HORIZON, (market,)).fetchone()
    earliest = [
        np.searchsorted(days, np.datetime64(day))
        for model in {model for model, _, _ in finished.own_outcomes}
        for (day,) in database.execute(_LAST_TWO_RUNS, (model,))
    ]
    first = min([len(days) - 1, *earliest, *finished.changed[:1]])
    return str(days[max(first - (reach or 1), 0)])


def _outcome(row: _StoredEntry, start: int, end: int, finished: FinishedBars) -> float:
    if (scoring := Scoring(row.kind)).is_settled_by_prices:
        return scoring.outcome(finished.bars.close[start : end + 1])
    if (outcomes := finished.own_outcomes.get(row.question)) is None:
        return np.nan
    return float(outcomes.get(finished.prices.index[start], np.nan))


def _profits(due: Sequence[_Due], prices: pd.DataFrame) -> dict[int, float]:
    """Those of the positions, by their ids. All that share their terms are traded at once."""
    by_terms: dict[str, dict[_StoredEntry, int]] = {}
    for row, start, _ in due:
        if row.terms:
            by_terms.setdefault(row.terms, {})[row] = start
    profits: dict[int, float] = {}
    for terms, trades in by_terms.items():
        profits |= _paper_trades(trades, prices, json.loads(terms))
    return profits


def _paper_trades(
    trades: Mapping[_StoredEntry, int], prices: pd.DataFrame, terms: dict[str, Any]
) -> dict[int, float]:
    """The engine's return on the bar after each entry, whose place is in ``trades``."""
    is_flat = not any(row.value or row.baseline for row in trades)
    if is_flat and not (terms.get("held_earlier") or terms.get("cash_rate")):
        return {row.id: 0.0 for row in trades}  # as most of a universe is, on most evenings
    places, columns = np.array(list(trades.values())), np.arange(len(trades))
    first = max(places.min() - 2, 0)
    start, stop = max(first - _BARS_TO_JUDGE_OPENS, 0), places.max() + 2
    positions = np.zeros((stop - start, len(trades) + 1))  # the last column holds only cash
    positions[places - start - 2, columns] = terms.pop("held_earlier", 0.0)
    positions[places - start - 1, columns] = [row.baseline for row in trades]
    positions[places - start, columns] = [row.value for row in trades]
    costs = np.zeros(len(trades))
    if "share_of_cash" in terms and terms["fill"] not in ROUND_TRIPS:
        # A portfolio's weight before has drifted already, and the engine would drift it again.
        costs = (
            np.abs([row.value - (row.baseline or 0) for row in trades]) * terms["cost_bps"] / BPS
        )
        terms["cost_bps"] = 0
    share, prices = terms.pop("share_of_cash", 1.0), prices.iloc[start:stop]
    table, opening = pd.DataFrame(positions, prices.index), prices.index[first - start]
    try:
        net = strategies.backtest(prices, table, evaluate_from=opening, **terms).returns.to_numpy()
    except ValueError:  # the fill needs opens that these prices lack, so the trades wait
        return {}
    # The symbols of a portfolio have one account between them.
    profits = net[places - first, columns] - (1 - share) * net[places - first, -1] - costs
    return {row.id: float(profit) for row, profit in zip(trades, profits, strict=True)}
