"""How a ledger's live record stands against its backtest."""

from collections.abc import Sequence

import pandas as pd

from regimes.research._document import Row

from ._formats import count, number, signed, span
from ._risk import tail

RECORD_NOTE = (
    "A gain is over the simplest rival, so above zero is skill. Paper trades are judged on bars in "
    "the market. A late entry was made after its outcome, and is not scored. Allowed is where the "
    "live figure would lie 999 times in 1,000 if the backtest held."
)


def live_record(papers: Sequence[Row]) -> str:
    """How many paper trades these records hold; the symbols of a book share one."""
    records = {row["symbol"]: row for row in papers}.values()
    scored, waiting, late = (sum(row[n] for row in records) for n in ("scored", "waiting", "late"))
    return (
        f"Live record: {count(scored, 'position')} scored, {waiting:,} waiting and {late:,} late. "
        "`regimes ledger` shows them and the forecasts beside the backtest."
    )


def standing(records: Sequence[Row]) -> str:
    """How a whole live record stands."""
    judged = [row for row in records if pd.notna(row["allowed_low"])]
    if not judged:
        return "Too early to hold the live record against the backtest."
    if strayed := sum(bool(outside(row)) for row in judged):
        return (
            f"Outside what the backtest allowed: {strayed} of {count(len(judged), 'live result')}."
        )
    return f"Every live result that can be judged yet ({len(judged):,}) is as the backtest allowed."


def claim(record: Row) -> str:
    """What a row of the live record is about, and the unit of its figures."""
    ahead = f"{count(record['horizon'], 'bar')} ahead"
    match record["kind"]:
        case "position":
            return "Paper trades, net bp"
        case "direction":
            return "P(up), Brier gain"
        case "regime" | "event":
            return f"P({record['subject']}) {ahead}, Brier gain"
        case "variance":
            return f"Variance {ahead}, QLIKE gain"
    return f"{tail(float(record['subject']))} value at risk, breaches"


def style_of(record: Row) -> str:
    """The format of the figures in a row of the live record."""
    return {"position": ".1f", "value_at_risk": ".1%", "direction": ".4f"}.get(
        record["kind"], ".3f"
    )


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
    live = f"{signed(record['live'])} bp a {bar}"
    if pd.notna(record["live_low"]):
        live += f" ({span(record, 'live', '.1f')})"
    live += f" over {count(record['judged'], bar)} in the market"
    if pd.notna(record["backtest"]):
        live += f", against {signed(record['backtest'])} in the backtest"
    return f"Paper trades have made {signed(record['total_return'], '.1%')} after costs: {live}."
