"""How a ledger's live record stands against its backtest."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from regimes.forecasts import Scoring
from regimes.forecasts._forecast import FEWEST_SCORES
from regimes.research._document import Row
from regimes.research._policies import DEFAULT_STRATEGY

from ._formats import capitalised, count, number, rule_name, signed, span
from ._risk import tail

RECORD_NOTE = (
    "A forecast's lead is how far its error is below that of its simplest rival, so above zero is "
    "skill. The mean of paper trades is after costs, in hundredths of a percent (bp), and counts "
    "only the time in the market. An entry waits until its outcome is known. A late one was made "
    "after that, and is not scored. If the backtest held, the live figure would be in the allowed "
    f"range 999 times in 1,000. That range needs {FEWEST_SCORES} scored entries for each bar that "
    "a forecast looks ahead."
)


class _Kind(NamedTuple):
    """What an entry is, what it is scored by, and the format of that score."""

    what: str
    score: str
    style: str


_KINDS = {
    "position": _Kind("paper trades", "mean in bp a {bar}", "+.1f"),
    "value_at_risk": _Kind("{tail} value at risk", "rate of breaches", ".1%"),
    "variance": _Kind("forecast of volatility over {span}", "lead", "+.3f"),
    "regime": _Kind("forecast of the {subject} regime in {span}", "lead", "+.3f"),
    "event": _Kind("forecast of {subject} in {span}", "lead", "+.4f"),
    "direction": _Kind("forecast of a rise", "lead", "+.4f"),
}


def live_record(papers: Sequence[Row]) -> str:
    """How many paper trades these records hold; the symbols of a portfolio share one."""
    records = {row["symbol"]: row for row in papers}.values()
    scored, waiting, late = (sum(row[n] for row in records) for n in ("scored", "waiting", "late"))
    return (
        f"Live record: {count(scored, 'position')} scored, {waiting:,} waiting and {late:,} late. "
        "`regimes ledger` shows them and the forecasts beside the backtest."
    )


def standing(records: Sequence[Row]) -> str:
    """How a whole live record stands, and over which days."""
    if not records:
        return "The ledger has no entries for these symbols yet."
    days = period(
        {"first": min(r["first"] for r in records), "last": max(r["last"] for r in records)}
    )
    if not any(row["scored"] or row["waiting"] for row in records):
        return (
            f"Every entry ({days}) is late: it was made after its outcome could be known, so none "
            "is scored. Run the job on current prices, before the next close."
        )
    if all(pd.isna(row["backtest"]) for row in records):
        return f"The live record ({days}) has no backtest to be compared with."
    judged = [row for row in records if pd.notna(row["allowed_low"])]
    if not judged:
        return (
            f"It is too early to compare the live record ({days}) with the backtest. That takes "
            f"{FEWEST_SCORES} scored entries."
        )
    strayed = sum(bool(outside(row)) for row in judged)
    return (
        f"Of {count(len(judged), 'live result')} that can be judged so far ({days}), "
        f"{strayed or 'none'} {'are' if strayed > 1 else 'is'} outside what the backtest allowed."
    )


def period(record: Row) -> str:
    """The days of a record's first and last entries."""
    first, last = (f"{record[end]:%Y-%m-%d}" for end in ("first", "last"))
    return first if first == last else f"{first} to {last}"


def scored(record: Row) -> str:
    """The count of scored entries, and of those behind the live figure if they are fewer."""
    if record["kind"] != "position" or record["judged"] == record["scored"]:
        return f"{record['scored']:,}"
    return f"{record['scored']:,} ({record['judged']:,} in the market)"


def as_shown(records: Sequence[Row]) -> list[Row]:
    """What was traded first, each with the "settings" that a reader needs to tell which it is."""

    def question(row: Row) -> tuple[object, ...]:
        return row["symbol"], row["kind"], row["horizon"], row["subject"]

    def place(row: Row) -> tuple[object, ...]:
        return row["symbol"] not in traded, row["symbol"], [*_KINDS].index(row["kind"])

    traded = {row["symbol"] for row in records if row["kind"] == "position"}
    answers = Counter(map(question, records))
    return [
        row | {"settings": _settings(row["model"]) if is_named else ""}
        for row in sorted(records, key=place)
        for is_named in [row["kind"] == "position" or answers[question(row)] > 1]
    ]


def _settings(model: str) -> str:
    """A model's stored name, without the spelling of Python."""
    said = re.sub(r"(\w+)Detector(\(\))?", lambda found: f"{found[1].lower()} regimes", model)
    said = re.sub(r"\bshares\b", "weights", said).replace(", delay 0", "")
    said = re.sub(r"^(Ibs|Rsi)\b", lambda found: found[0].upper(), said)
    return capitalised(rule_name(said.replace(DEFAULT_STRATEGY, "the default strategy")))


def claim(record: Row) -> str:
    """What a row of the live record is about, and what its figures are."""
    kind = _kind(record)
    return f"{capitalised(kind.what)}, {kind.score}"


def style_of(record: Row) -> str:
    """The format of the figures in a row of the live record."""
    return _KINDS[record["kind"]].style


def allowed(record: Row) -> str:
    """The range in which the backtest says that the live figure should be."""
    if pd.notna(record["allowed_low"]):
        return span(record, "allowed", style_of(record))
    return "too early" if pd.notna(record["backtest"]) else "n/a"


def _kind(record: Row) -> _Kind:
    subject, bar = record["subject"], record["bar"]
    chance = tail(float(subject)) if record["kind"] == Scoring.LOSS else ""
    words = {"subject": subject, "tail": chance, "bar": bar, "span": count(record["horizon"], bar)}
    return _Kind(*(text.format(**words) for text in _KINDS[record["kind"]]))


def outside(record: Row) -> str:
    """The warning for a row whose live result has left what the backtest allowed, or ""."""
    if record["outside"] not in ("worse", "better"):
        return ""
    what, score, style = _kind(record)
    return (
        f"{record['symbol']}: The {what} did {record['outside']} than the backtest allowed. Over "
        f"{count(record['judged'], record['bar'])}, the {score} was "
        f"{number(record['live'], style)}, where {allowed(record)} was allowed."
    )


def paper_trades(record: Row) -> str:
    """The live record of a position that has been in the market."""
    bar = record["bar"]
    total, mean = signed(record["total_return"], ".1%"), f"{signed(record['live'])} bp a {bar}"
    if pd.notna(record["live_low"]):
        mean += f" ({span(record, 'live', '+.1f')})"
    mean += f" over {count(record['judged'], bar)} in the market"
    if pd.notna(record["backtest"]):
        mean += f", against {signed(record['backtest'])} in the backtest"
    return f"The paper trades ({period(record)}) have made {total} after costs. That is {mean}."
