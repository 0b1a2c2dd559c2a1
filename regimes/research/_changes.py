"""What has changed for a symbol between two closes, or between two runs of the daily job."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import pandas as pd

from ._document import Row

Value = str | float | None
EventKind = Literal["position", "regime", "verdict", "risk", "forecast", "data", "failure"]
_Changes = Iterator[tuple[str, Value, Value]]

_VOLATILITY_JUMP = 1.5  # by this factor, up or down


class Event(NamedTuple):
    """One piece of news. ``subject`` says which verdict, risk, forecast or fault of the data."""

    symbol: str
    kind: EventKind
    before: Value
    after: Value
    subject: str
    as_of: str
    rule: str | None = None  # that a verdict is on


class Snapshot(NamedTuple):
    """What was seen of one symbol at one close. None is for what was not known.

    Attributes
    ----------
    chances
        The value of each forecast that has a threshold for alerts.
    faults
        The warnings about the prices, by a key that stays the same while the fault does.
    record
        "worse" or "better" while the paper trades are outside what the backtest allowed.
    winners
        The rule behind the verdict in each regime.
    """

    symbol: str
    as_of: str
    regime: str | None
    verdicts: Mapping[str, str]
    volatility: float | None = None
    value_at_risk: float | None = None
    chances: Mapping[str, float] = {}
    stale: bool = False
    faults: Mapping[str, str] | None = None
    record: str | None = None
    winners: Mapping[str, str] = {}

    @classmethod
    def of(cls, today: Row, when: Literal["", "_before"] = "") -> Snapshot:
        """From a row of ``study.today``: its last close, or the one before."""

        def known(column: str) -> float | None:
            value = today.get(column + when)
            return None if value is None or pd.isna(value) else float(value)

        regime = today[f"regime{when}"]
        return cls(
            today["symbol"],
            f"{today[f'as_of{when}']:%Y-%m-%d}",
            None if pd.isna(regime) else str(regime),
            {str(name): verdict for name, verdict in today[f"verdicts{when}"].items()},
            known("week_volatility"),
            known("value_at_risk"),
            winners={str(n): r for n, r in today[f"winners{when}"].items() if isinstance(r, str)},
        )


def changes(
    before: Snapshot,
    after: Snapshot,
    next_loss: float | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> list[Event]:
    """The events from one snapshot of a symbol to another.

    ``next_loss`` is that of the bar after ``before``, and ``thresholds`` are for the ``chances``.
    """
    found: tuple[tuple[EventKind, _Changes], ...] = (
        ("regime", _regime(before, after)),
        ("verdict", _verdicts(before, after)),
        ("risk", _risks(before, after, next_loss)),
        ("forecast", _crossings(before, after, thresholds or {})),
        ("data", _data(before, after)),
    )
    rules = {("verdict", regime): rule for regime, rule in after.winners.items()}
    return [
        Event(after.symbol, kind, old, new, subject, after.as_of, rules.get((kind, subject)))
        for kind, each in found
        for subject, old, new in each
    ]


def _regime(before: Snapshot, after: Snapshot) -> _Changes:
    if before.regime != after.regime:
        yield "", before.regime, after.regime


def _verdicts(before: Snapshot, after: Snapshot) -> _Changes:
    for regime, verdict in after.verdicts.items():
        if before.verdicts.get(regime, verdict) != verdict:
            yield regime, before.verdicts[regime], verdict


def _risks(before: Snapshot, after: Snapshot, next_loss: float | None) -> _Changes:
    if next_loss and before.value_at_risk is not None and next_loss > before.value_at_risk:
        yield "value at risk", before.value_at_risk, next_loss
    if before.volatility and after.volatility:
        ratio = after.volatility / before.volatility
        if max(ratio, 1 / ratio) >= _VOLATILITY_JUMP:
            yield "volatility", before.volatility, after.volatility
    if before.record != after.record:
        yield "record", before.record, after.record


def _crossings(before: Snapshot, after: Snapshot, thresholds: Mapping[str, float]) -> _Changes:
    for name, chance in after.chances.items():
        earlier = before.chances.get(name)
        if chance > thresholds[name] and not (earlier is not None and earlier > thresholds[name]):
            yield name, earlier, chance


def _data(before: Snapshot, after: Snapshot) -> _Changes:
    if before.stale != after.stale:
        yield "age", *(("stale", "current") if before.stale else ("current", "stale"))
    if before.symbol != after.symbol:
        yield "name", before.symbol, after.symbol
    if before.faults is not None:
        for key, message in (after.faults or {}).items():
            if key not in before.faults:
                yield "fault", None, message
