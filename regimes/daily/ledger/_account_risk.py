"""The value at risk of a whole account, which is settled by the weights that it was given for."""

import json
import sqlite3
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from . import _models
from ._database import insert
from ._keeping import Run, add_statement
from ._markets import PriceArrays
from ._statements import Entry, ModelIdentity, Statement

PORTFOLIO = "portfolio"  # what the ledger calls a whole account

_MARKET = f"SELECT id FROM markets WHERE name = '{PORTFOLIO}' AND symbol = ''"
_LATEST_ENTRIES = """
    SELECT entries.id, as_of, value, terms,
        (SELECT outcome FROM results WHERE entry = entries.id ORDER BY id DESC)
    FROM runs CROSS JOIN entries ON run = runs.id WHERE model = ? ORDER BY as_of DESC LIMIT 5"""
_LATEST_WEIGHTS = f"""
    SELECT id, (SELECT terms FROM runs WHERE model = models.id ORDER BY as_of DESC)
    FROM models WHERE market IN ({_MARKET})"""


class Breach(NamedTuple):
    """A bar on which the account lost more than its value at risk."""

    limit: float
    loss: float


def keep_account_risk(
    database: sqlite3.Connection,
    model: ModelIdentity,
    run: Run,
    entry: Entry,
    weights: Mapping[int, float],
    prices: Mapping[int, PriceArrays],
) -> list[Breach]:
    """Add tonight's ``entry``, settle the latest earlier ones, and return the new breaches."""
    known = database.execute(_MARKET).fetchone()
    market = known[0] if known else insert(database, "markets", name=PORTFOLIO, symbol="")
    key = _models.identify(database, market, model).id
    add_statement(database, key, run, Statement(model, [entry], terms={"weights": weights}))
    breaches = []
    for number, day, limit, terms, before in database.execute(_LATEST_ENTRIES, (key,)).fetchall():
        if not (found := _next_return(_weights(terms), day, prices)):
            continue
        date, outcome = found
        if before is None or abs(outcome - before) > 1e-6:
            result = {"date": date, "outcome": outcome, "scored_at": run.made_at}
            insert(database, "results", entry=number, **result)
            if outcome < -limit <= (before or 0.0):
                breaches.append(Breach(limit, -outcome))
    return breaches


def models_holding(database: sqlite3.Connection, markets: Collection[int]) -> set[int]:
    """The models of an account's risk whose latest weights have any of these markets."""
    latest = database.execute(_LATEST_WEIGHTS)
    return {
        key for key, terms in latest if terms and not _weights(terms).keys().isdisjoint(markets)
    }


def _weights(terms: str) -> dict[int, float]:
    return {int(market): weight for market, weight in json.loads(terms)["weights"].items()}


def _next_return(
    weights: Mapping[int, float], day: str, prices: Mapping[int, PriceArrays]
) -> tuple[str, float] | None:
    """The first date after ``day`` on which any holding closed, and the return to it."""
    if not weights.keys() <= prices.keys():
        return None
    held = [(weight, prices[market]) for market, weight in weights.items()]
    moves = [
        (bars.days[at], weight * (bars.close[at] / bars.close[at - 1] - 1))
        for weight, bars in held
        if 0 < (at := np.searchsorted(bars.days, np.datetime64(day), "right")) < len(bars.days)
    ]
    if not moves:
        return None
    date = min(date for date, _ in moves)
    return str(date), float(sum(gain for closed, gain in moves if closed == date))
