"""Knowing a market by its prices, and noticing when they are corrected.

The ledger keeps moves, each from one close to the next. A split or a dividend rescales both ends
of a past move and leaves its size alone, so the sizes tell which market it is.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ._database import days_of, insert, places_in

_MOVES_COMPARED = 60
_FEWEST_DIFFERENCES = 3  # fewer may be wrong ticks
_FEWEST_TO_RENAME = 20
_ADJUSTMENT_NOISE = 1e-5  # vendors work out adjusted closes in single precision
_MOVE = np.dtype(
    [
        ("start", "datetime64[D]"),
        ("date", "datetime64[D]"),
        *((name, float) for name in ("start_close", "open", "close", "tick")),
    ]
)
_SELECT_MOVES = f"SELECT {', '.join(_MOVE.names or ())} FROM moves WHERE market = ?"


class PriceArrays(NamedTuple):
    """A market's finished bars, as arrays."""

    days: np.ndarray
    open: np.ndarray
    close: np.ndarray

    @classmethod
    def of(cls, prices: pd.DataFrame) -> PriceArrays:
        close = prices["close"].to_numpy(np.float64)
        opens = prices["open"].to_numpy(np.float64) if "open" in prices else close * np.nan
        return cls(days_of(prices.index), opens, close)

    def places(self, days: Sequence[str]) -> np.ndarray:
        """Where each of ``days`` is, or -1."""
        return places_in(self.days, np.array(days, "datetime64[D]"))

    @property
    def tick(self) -> float:
        """What the latest closes are rounded to."""
        latest = self.close[-_MOVES_COMPARED:]
        return next((10.0**-n for n in range(7) if (latest.round(n) == latest).all()), 0.0)


class KnownMarket(NamedTuple):
    """A market of the ledger. ``moves`` is the latest word on each day, oldest first."""

    id: int
    name: str
    moves: np.ndarray
    notice: str = ""


class Correction(NamedTuple):
    """A day whose move is not what the ledger was first shown."""

    date: str
    before: float
    after: float


def identify(
    database: sqlite3.Connection, markets: Mapping[str, PriceArrays]
) -> dict[str, KnownMarket]:
    """Each symbol's market in the ledger, which is added if it is new."""
    found = recognise(database, markets)
    names = {name for (name,) in database.execute("SELECT name FROM markets")}
    for symbol in markets:
        if symbol not in found:
            name, notice = unused_name(symbol, names), ""
            if name != symbol:
                notice = (
                    f"The ledger's {symbol} has other prices, so these are kept apart, as {name}."
                )
            names.add(name)
            key = insert(database, "markets", name=name, symbol=symbol)
            found[symbol] = KnownMarket(key, name, np.empty(0, _MOVE), notice)
    return {symbol: found[symbol] for symbol in markets}


def recognise(
    database: sqlite3.Connection, markets: Mapping[str, PriceArrays]
) -> dict[str, KnownMarket]:
    """The ledger's market for each symbol that it has, under this name or another."""
    rows = database.execute("SELECT id, name, symbol FROM markets ORDER BY id").fetchall()
    unclaimed = {key: name for key, name, _ in rows}
    namesakes: dict[str, list[int]] = {}
    for key, _, symbol in rows:
        namesakes.setdefault(symbol, []).append(key)

    found = {}
    for symbol, bars in markets.items():
        candidates = {key: _stored_moves(database, key) for key in namesakes.get(symbol, ())}
        counts = {key: _compare(moves, bars) for key, moves in candidates.items()}
        possible = [key for key, (same, other) in counts.items() if _may_match(same, other)]
        if possible:
            key = max(possible, key=lambda key: counts[key][0])
            found[symbol] = KnownMarket(key, unclaimed.pop(key), candidates[key])

    strangers = [symbol for symbol in markets if symbol not in found]
    latest = _latest_moves(database, list(unclaimed) if strangers else [])
    for symbol in strangers if unclaimed else ():
        if renamed := _renamed(database, markets[symbol], unclaimed, *latest):
            found[symbol] = renamed
            del unclaimed[renamed.id]
    return found


def unused_name(name: str, taken: set[str]) -> str:
    """``name``, or else the first of "name (2)", "name (3)" and so on that is free."""
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
    return next(each for each in (name, *numbered) if each not in taken) if name in taken else name


def add_moves(
    database: sqlite3.Connection, market: KnownMarket, bars: PriceArrays, since: str, seen_at: str
) -> tuple[np.ndarray, list[Correction]]:
    """Keep the moves after ``since`` that are new or corrected; return their places in ``bars``."""
    stored = market.moves
    places, agrees = _agreement(stored, bars)
    with np.errstate(divide="ignore", invalid="ignore"):
        night = np.log(bars.open[places] / bars.close[places] / (stored["open"] / stored["close"]))
    unchanged = agrees & ~(np.abs(night) > _tolerance(stored, bars, places))
    wanted = bars.days > np.datetime64(since)
    if not len(stored):  # enough to know it by, in a file that ends earlier too
        wanted[-_MOVES_COMPARED // 2 :] = True
        wanted[:: 1 + len(wanted) // _MOVES_COMPARED] = True
    wanted[places[places > 0]] = ~unchanged[places > 0]
    changed, tick = np.flatnonzero(wanted[1:]) + 1, bars.tick
    days = np.datetime_as_string(bars.days[[changed - 1, changed]]).tolist()
    prices = np.array([bars.close[changed - 1], bars.open[changed], bars.close[changed]]).tolist()
    database.executemany(
        "INSERT INTO moves VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((market.id, *move, tick, seen_at) for move in zip(*days, *prices, strict=True)),
    )
    corrected = (places > 0) & ~agrees & (stored["date"] > np.datetime64(since))
    return changed, [
        Correction(
            str(move["date"]),
            float(move["close"] / move["start_close"] - 1),
            float(bars.close[at] / bars.close[at - 1] - 1),
        )
        for move, at in zip(stored[corrected], places[corrected], strict=True)
    ]


def _stored_moves(database: sqlite3.Connection, market: int) -> np.ndarray:
    newest_first = database.execute(f"{_SELECT_MOVES} ORDER BY id DESC", (market,)).fetchall()
    moves = np.array(newest_first, _MOVE)
    return moves[np.unique(moves["date"], return_index=True)[1]]


def _agreement(moves: np.ndarray, bars: PriceArrays) -> tuple[np.ndarray, np.ndarray]:
    """Where each move ends in ``bars``, if it starts a bar earlier, and if its size is the same."""
    places = places_in(bars.days, moves["date"])
    places[(places < 1) | (bars.days[places - 1] != moves["start"])] = -1
    sizes = bars.close[places] / bars.close[places - 1]
    difference = np.abs(np.log(sizes * moves["start_close"] / moves["close"]))
    return places, (places > 0) & (difference <= _tolerance(moves, bars, places))


def _tolerance(moves: np.ndarray, bars: PriceArrays, places: np.ndarray) -> np.ndarray:
    """Rounding can explain a difference only where the prices have been rescaled."""
    start, close = bars.close[places - 1], bars.close[places]
    rescaled = (start != moves["start_close"]) & (close != moves["close"])
    rounding = moves["tick"] / moves["close"] + bars.tick / close + _ADJUSTMENT_NOISE
    return np.where(rescaled, rounding, 1e-12)


def _compare(moves: np.ndarray, bars: PriceArrays) -> tuple[int, int]:
    """How many of the latest moves that both have are the same, and how many are not."""
    places, agrees = _agreement(moves, bars)
    if (places < 0).all():  # no days are shared, or a week's bars meet a day's
        return 0, int(((moves["start"] >= bars.days[0]) & (moves["date"] <= bars.days[-1])).sum())
    # Any two quiet markets agree on days that they move by no more than their rounding.
    sizes = np.abs(np.log(moves["close"] / moves["start_close"]))
    telling = (places > 0) & (~agrees | (sizes > 2 * _tolerance(moves, bars, places)))
    latest = agrees[telling][-_MOVES_COMPARED:]
    return int(latest.sum()), int((~latest).sum())


def _may_match(same: int, other: int) -> bool:
    return other < _FEWEST_DIFFERENCES or same > other


def _latest_moves(database: sqlite3.Connection, keys: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """A few moves of each of these markets, and whose each is."""
    query = f"{_SELECT_MOVES} ORDER BY id DESC LIMIT 5"
    rows = [(key, move) for key in keys for move in database.execute(query, (key,))]
    return np.array([move for _, move in rows], _MOVE), np.array([key for key, _ in rows], int)


def _renamed(
    database: sqlite3.Connection,
    bars: PriceArrays,
    unclaimed: Mapping[int, str],
    latest: np.ndarray,
    owners: np.ndarray,
) -> KnownMarket | None:
    """The market that has these prices under another name."""
    keys, hits = np.unique(owners[_agreement(latest, bars)[1]], return_counts=True)
    for key in unclaimed.keys() & keys[hits >= 3].tolist():
        moves = _stored_moves(database, key)
        same, other = _compare(moves, bars)
        if same >= max(_FEWEST_TO_RENAME, 9 * other):
            return KnownMarket(key, unclaimed[key], moves)
    return None
