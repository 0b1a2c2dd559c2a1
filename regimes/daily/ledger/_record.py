"""The live record of a ledger's entries, beside what their backtests led one to expect."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import NormalDist, median
from typing import NamedTuple

import numpy as np
import pandas as pd

import classifiers
from _regimes_base.inference import UNKNOWN, Estimate, tails
from _regimes_base.wording import bar_name
from regimes.forecasts import Scoring
from regimes.forecasts._forecast import FEWEST_SCORES, mean_score
from regimes.research._document import Row
from regimes.returns import directions
from strategies.engine import BPS

from ._account_risk import PORTFOLIO, models_holding
from ._schema import DAILY_KINDS
from ._statements import POSITION

# The record is looked at every day, so a 95% band would often be left by chance.
ALLOWED = 0.999

_COUNTS = ["scored", "waiting", "late"]
_DIRECTION_COLUMNS = [
    "symbol", "model", *_COUNTS, "accuracy", "accuracy_low", "accuracy_high", "always_up",
    "brier_skill", "brier_skill_low", "brier_skill_high",
]  # fmt: skip
_COLUMNS = [
    "symbol", "model", "kind", "horizon", "subject", *_COUNTS, "judged", "live", "live_low",
    "live_high", "backtest", "allowed_low", "allowed_high", "outside", "total_return", "first",
    "last", "bar",
]  # fmt: skip

# The daily job reads every past entry of two kinds, so it asks only for the columns it needs.
_SAID = ("live", "outcome", "value", "baseline")
_JUDGED = (*_SAID, "expected", "spread", "error", "day")
ROW = np.dtype([(name, float) for name in _JUDGED])

# The view "standing" would read whole rows, where this reads only indexes.
_ENTRIES = """
    SELECT {columns} FROM (
        SELECT *, julianday(as_of) - julianday('1970-01-01') AS day,
            (SELECT outcome FROM results WHERE entry = entries.id ORDER BY id DESC) AS outcome
        FROM runs CROSS JOIN entries ON run = runs.id
        WHERE model IN ({models}) AND kind = :kind {daily}
            AND runs.id NOT IN (SELECT replaces FROM runs WHERE replaces IS NOT NULL))
    {grouped} ORDER BY as_of"""
_OF_A_PORTFOLIO = """min(live), CASE WHEN count(outcome) = count(*) THEN sum(outcome) END,
    sum(abs(value)), sum(abs(baseline)), max(expected), max(spread), max(error), day"""
_MODELS = "SELECT id, market FROM models"
# An account has no prices of its own, so it goes by the market that was seen last.
_DAYS_IN_A_MOVE = """
    SELECT julianday(date) - julianday(start) FROM moves WHERE market = coalesce(
        (SELECT market FROM moves WHERE market = (SELECT market FROM models WHERE id = ?)),
        (SELECT market FROM moves ORDER BY id DESC))
    ORDER BY id DESC LIMIT 9"""


class _Track(NamedTuple):
    about: Row
    entries: np.ndarray
    models: list[int]


def direction_record(database: sqlite3.Connection) -> pd.DataFrame:
    """A row for each symbol and model that has forecast direction."""
    rows = []
    for about, entries, _ in _tracks(database, ["direction"], _SAID):
        scored, scores = entries[_is_scored(entries)], dict[str, float]()
        if len(scored):
            p_up, base_rate = pd.Series(scored["value"]), pd.Series(scored["baseline"])
            moves = directions(pd.Series(scored["outcome"]))
            found = classifiers.score_forecasts(p_up, moves, base_rate=base_rate, horizon=1)
            for name in ("accuracy", "always_up", "brier_skill"):
                scores |= found.estimate(name).columns(name)
        rows.append({**scores, **about, **_counts(entries)})
    return pd.DataFrame(rows, columns=_DIRECTION_COLUMNS)


def comparison(database: sqlite3.Connection, markets: Collection[int] | None) -> pd.DataFrame:
    """A row for each thing that a model has said of these markets, or of any, day after day."""
    only = None if markets is None else _models_of(database, markets)
    tracks = _tracks(database, [POSITION, *Scoring], only=only)
    return pd.DataFrame([_compared(database, *track) for track in tracks], columns=_COLUMNS)


def _models_of(database: sqlite3.Connection, markets: Collection[int]) -> set[int]:
    """With the models of the risk of each account that has held one of them."""
    found = {key for key, market in database.execute(_MODELS) if market in markets}
    return found | models_holding(database, markets)


def paper_records(database: sqlite3.Connection, models: Sequence[int]) -> dict[int, Row]:
    """The row of `comparison` for each of these models that hold positions."""
    found: dict[int, Row] = {}
    for track in _tracks(database, [POSITION], only=set(models)):
        found |= dict.fromkeys(track.models, _compared(database, *track))
    return found


def _compared(
    database: sqlite3.Connection, about: Row, entries: np.ndarray, models: list[int]
) -> Row:
    judged = against_backtest(about["kind"], entries, about["horizon"], about["subject"])
    first, last = (pd.Timestamp(day, unit="D") for day in entries["day"][[0, -1]])
    lengths = [days for (days,) in database.execute(_DAYS_IN_A_MOVE, models[:1])]
    bar = bar_name(365.25 / median(lengths)) if lengths else "bar"
    return {**about, **_counts(entries), **judged, "first": first, "last": last, "bar": bar}


def _tracks(
    database: sqlite3.Connection,
    kinds: Sequence[str],
    columns: Sequence[str] = _JUDGED,
    only: set[int] | None = None,
) -> Iterator[_Track]:
    """The entries of each model and subject."""
    models = database.execute(
        f"""SELECT group_concat(models.id),
            CASE role WHEN 'book' THEN '{PORTFOLIO}' ELSE markets.name END, models.name, role
        FROM models JOIN markets ON markets.id = market GROUP BY 2, 3, 4 ORDER BY 2, 3"""
    ).fetchall()
    for kind in kinds:
        for keys, symbol, model, role in models:
            ids = [*map(int, keys.split(","))]
            is_asked = only is None or not only.isdisjoint(ids)
            if not is_asked or (role == "forecasts") == (kind == POSITION):
                continue
            found = _entries(database, keys, kind, columns, is_portfolio=role == "book")
            for (horizon, subject), entries in sorted(found.items()):
                about = {"kind": str(kind), "horizon": horizon, "subject": subject}
                yield _Track({"symbol": symbol, "model": model, **about}, entries, ids)


def _entries(
    database: sqlite3.Connection, models: str, kind: str, columns: Sequence[str], is_portfolio: bool
) -> dict[tuple[int, str], np.ndarray]:
    """Oldest first, by their horizon and subject. The symbols of a portfolio are summed by day."""
    is_daily, selected = (
        kind in DAILY_KINDS,
        _OF_A_PORTFOLIO if is_portfolio else ", ".join(columns),
    )
    query = _ENTRIES.format(
        columns=selected if is_daily else f"horizon, subject, {selected}",
        models=models,
        daily=f"AND kind IN {DAILY_KINDS}" if is_daily else "",  # so that their index is used
        grouped="GROUP BY as_of" if is_portfolio else "",
    )
    rows = database.execute(query, {"kind": kind}).fetchall()
    groups = {(1, ""): rows}
    if not is_daily:
        groups = defaultdict(list)
        for row in rows:
            groups[row[:2]].append(row[2:])
    row_type = [(name, float) for name in columns]
    return {about: np.array(own, row_type) for about, own in groups.items() if own}


def _is_scored(entries: np.ndarray) -> np.ndarray:
    return (entries["live"] == 1) & ~np.isnan(entries["outcome"])


def _counts(entries: np.ndarray) -> dict[str, int]:
    live, scored = int(entries["live"].sum()), int(_is_scored(entries).sum())
    return {"scored": scored, "waiting": live - scored, "late": len(entries) - live}


def against_backtest(kind: str, entries: np.ndarray, horizon: int = 1, subject: str = "") -> Row:
    """The live figure of one kind of entry, and the range that its backtest allowed."""
    scored = entries[_is_scored(entries)]
    total, is_rate = math.nan, kind == Scoring.LOSS
    if kind == POSITION:  # days out of the market say nothing of a rule
        total = np.prod(1 + scored["outcome"]) - 1 if len(scored) else math.nan
        scores, judged = BPS * scored["outcome"], (scored["value"] != 0) | (scored["baseline"] != 0)
    else:
        scores = Scoring(kind).scores(scored["value"], scored["baseline"], scored["outcome"])
        judged = np.isfinite(scores)
    scored, scores = scored[judged], scores[judged]
    live, enough = mean_score(scores, horizon, is_rate), len(scores) >= FEWEST_SCORES * horizon
    # Results swing more in a storm than in the backtest, which is no change in their mean.
    spread = float(scores.std()) if enough and not is_rate else 0.0
    allowed, outside = _allowed(scored if len(scored) else entries[-1:], spread), None
    if not enough:
        allowed = UNKNOWN._replace(value=allowed.value)
    elif is_rate and math.isfinite(allowed.value):
        most = _most_breaches(len(scores), max(allowed.value, float(subject))) / len(scores)
        allowed = Estimate(allowed.value, max(allowed.low, 0.0), max(allowed.high, most))
    if live.value < allowed.low or live.value > allowed.high:
        is_worse = (live.value > allowed.high) == is_rate
        outside = "worse" if is_worse else "better"
    return {
        "judged": len(scores),
        **live.columns("live"),
        "backtest": allowed.value,
        "allowed_low": allowed.low,
        "allowed_high": allowed.high,
        "outside": outside,
        "total_return": total,
    }


def _allowed(entries: np.ndarray, least_spread: float) -> Estimate:
    """Where the mean score should lie, by what the backtest said as each entry was made."""
    known = entries[~np.isnan(entries["expected"])]
    if not len(known):
        return UNKNOWN
    chance = max(np.mean(known["spread"] ** 2), least_spread**2) / len(entries)
    reach = NormalDist().inv_cdf(tails(ALLOWED)[1]) * math.sqrt(chance + known["error"].mean() ** 2)
    expected = float(known["expected"].mean())
    return Estimate(expected, expected - reach, expected + reach)


def _most_breaches(n_bars: int, rate: float) -> int:
    """The binomial's limit. A count of rare events has a longer tail than the normal curve."""
    from scipy.special import bdtr

    return int(np.searchsorted(bdtr(np.arange(n_bars + 1), n_bars, rate), tails(ALLOWED)[1]))
