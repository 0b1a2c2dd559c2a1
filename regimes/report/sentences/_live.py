"""How a ledger's live record stands against its backtest."""

from collections.abc import Sequence

import pandas as pd

from regimes.forecasts import Scoring
from regimes.forecasts._forecast import FEWEST_SCORES
from regimes.research._document import Row

from ._formats import count, number, signed, span
from ._risk import tail

RECORD_NOTE = (
    "A gain is how far a forecast's error is below that of its simplest rival, so above zero is "
    "skill. A paper trade's mean is in hundredths of a percent (bp), over the bars in the market. "
    "An entry waits until its outcome is known; a late one was made after that, and is not scored. "
    "Allowed is where the live figure would lie 999 times in 1,000 if the backtest held."
)

# For each kind of entry: what it is, with the unit of its score, and the format of that score.
_KINDS = {
    "position": ("Paper trades, net bp a bar", ".1f"),
    "direction": ("Chance of a rise, gain", ".4f"),
    "regime": ("Chance of {subject} {ahead}, gain", ".3f"),
    "event": ("Chance of {subject} {ahead}, gain", ".4f"),
    "variance": ("Variance {ahead}, gain", ".3f"),
    "value_at_risk": ("{tail} value at risk, breaches", ".1%"),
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
    judged = [row for row in records if pd.notna(row["allowed_low"])]
    if not judged:
        return (
            f"Too early to hold the live record ({days}) against the backtest, which takes "
            f"{FEWEST_SCORES} scored entries."
        )
    if strayed := sum(bool(outside(row)) for row in judged):
        of_all = f"{strayed} of {count(len(judged), 'live result')}"
        return f"Outside what the backtest allowed: {of_all} ({days})."
    return (
        f"Every live result that can be judged yet ({len(judged):,}, {days}) is as the backtest "
        "allowed."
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


def claim(record: Row) -> str:
    """What a row of the live record is about, and the unit of its figures."""
    chance = tail(float(record["subject"])) if record["kind"] == Scoring.LOSS else ""
    ahead = f"in {count(record['horizon'], 'bar')}"
    return _KINDS[record["kind"]][0].format(subject=record["subject"], ahead=ahead, tail=chance)


def style_of(record: Row) -> str:
    """The format of the figures in a row of the live record."""
    return _KINDS[record["kind"]][1]


def outside(record: Row, bar: str = "bar") -> str:
    """The warning for a row whose live result has left what the backtest allowed, or ""."""
    if record["outside"] not in ("worse", "better"):
        return ""
    style = style_of(record)
    low, high, live = (number(record[n], style) for n in ("allowed_low", "allowed_high", "live"))
    return (
        f"{record['symbol']} has fallen outside what the backtest allowed, for the "
        f"{record['outside']}. {claim(record)}: {live} over {count(record['judged'], bar)}, "
        f"against {low} to {high} ({record['model']})."
    )


def paper_trades(record: Row, bar: str = "bar") -> str:
    """The live record of a position that has been in the market."""
    total, mean = signed(record["total_return"], ".1%"), f"{signed(record['live'])} bp a {bar}"
    if pd.notna(record["live_low"]):
        mean += f" ({span(record, 'live', '.1f')})"
    mean += f" over {count(record['judged'], bar)} in the market"
    if pd.notna(record["backtest"]):
        mean += f", against {signed(record['backtest'])} in the backtest"
    return f"The paper trades ({period(record)}) have made {total} after costs. That is {mean}."
