"""Knowing a model by what it is: its settings, its code, and what it says of past days."""

import json
import re
import sqlite3
import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from ._database import days_of, insert, places_in
from ._markets import unused_name
from ._statements import ModelIdentity

# With the same code, this share of past outputs may differ, as prices are revised.
_REVISED = 0.01
_RELATIVE_NOISE = 1e-3
_HOLIDAYS = np.timedelta64(10, "D")  # a market with no entry for longer has left its portfolio


class KnownModel(NamedTuple):
    """A model of one market in the ledger."""

    id: int
    name: str
    notice: str = ""


def identify(database: sqlite3.Connection, market: int, model: ModelIdentity) -> KnownModel:
    """The model in the ledger, which is added if it is new."""
    rows = database.execute(
        "SELECT id, name, label, recipe, outputs FROM models WHERE market = ?", (market,)
    ).fetchall()
    matches = []
    for key, name, label, recipe, outputs in rows:
        if label != model.label:
            continue
        if model.outputs is None:
            return KnownModel(key, name)
        # Other code that has always said the same, as after an upgrade, is the same model.
        past = _unpacked(outputs) if outputs else {}
        if recipe != model.recipe:
            past |= _said(database, key)
        different = _share_different(past, model.outputs)
        if different == 0 or (recipe == model.recipe and _is_revision(model, different)):
            matches.append((recipe != model.recipe, different, KnownModel(key, name)))
    if matches:
        return min(matches)[-1]
    name, notice = unused_name(model.label, {row[1] for row in rows}), ""
    if name != model.label:
        notice = f"The ledger's {model.label!r} is another model, so this one is kept as {name!r}."
    key = insert(
        database,
        "models",
        market=market,
        name=name,
        label=model.label,
        recipe=model.recipe,
        outputs=None if model.outputs is None else _packed(model.outputs),
        role=model.role,
    )
    return KnownModel(key, name, notice)


def portfolio_label(database: sqlite3.Connection, label: str, members: set[int]) -> str:
    """``label``, with a number if the ledger has it for a portfolio of mostly other markets."""
    query = """SELECT label, market, (SELECT max(as_of) FROM runs WHERE model = models.id)
        FROM models WHERE role = 'book'"""
    last_days: dict[str, dict[int, np.datetime64]] = defaultdict(dict)
    for known, market, as_of in database.execute(query):
        if re.fullmatch(rf"{re.escape(label)}( \(\d+\))?", known):
            last_days[known][market] = np.datetime64(as_of, "D")

    def share_in_common(known: str) -> float:
        latest = max(last_days[known].values())
        held = {market for market, day in last_days[known].items() if day >= latest - _HOLIDAYS}
        return len(held & members) / len(held | members)

    nearest = max(last_days, key=share_in_common, default=None)
    if nearest is not None and share_in_common(nearest) > 0.5:
        return nearest
    return unused_name(label, set(last_days))


def _is_revision(model: ModelIdentity, different: float) -> bool:
    """Code is all there is to a model without data, whatever a shorter history makes it say."""
    return not model.holds_data or not different > _REVISED


def _said(database: sqlite3.Connection, model: int) -> dict[str, str | float]:
    """The position, or else the regime, of each day on which the model was run."""
    query = """SELECT as_of, CASE kind WHEN 'position' THEN value ELSE regime END FROM standing
        WHERE model_id = ? AND outcome IS NOT NULL"""
    return {day: said for day, said in database.execute(query, (model,)) if said is not None}


def _share_different(past: dict[str, str | float], outputs: pd.Series) -> float:
    """Of the days that both have; NaN if there are none."""
    outputs = outputs.dropna()
    places = places_in(days_of(outputs.index), np.array(list(past), "datetime64[D]"))
    then, now = np.array(list(past.values()))[places >= 0], _plain(outputs)[places[places >= 0]]
    if not len(then):
        return np.nan
    if then.dtype.kind == now.dtype.kind == "f":
        return float(np.mean(~np.isclose(then, now, rtol=_RELATIVE_NOISE)))
    return float(np.mean(then.astype(str) != now.astype(str)))


def _plain(outputs: pd.Series) -> np.ndarray:
    if isinstance(outputs.dtype, pd.CategoricalDtype):
        return np.array([str(name) for name in outputs.cat.categories])[outputs.cat.codes]
    return outputs.to_numpy(np.float64).round(6)


def _packed(outputs: pd.Series) -> bytes:
    outputs = outputs.iloc[:-1].dropna()  # the last bar may yet be corrected
    steps = np.diff(days_of(outputs.index).astype(int), prepend=0)
    return zlib.compress(json.dumps([steps.tolist(), _plain(outputs).tolist()]).encode())


def _unpacked(outputs: bytes) -> dict[str, str | float]:
    steps, values = json.loads(zlib.decompress(outputs))
    days = np.cumsum(steps, dtype=int).astype("datetime64[D]").astype(str)
    return dict(zip(days.tolist(), values, strict=True))
