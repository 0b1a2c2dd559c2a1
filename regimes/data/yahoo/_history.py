"""A ticker's history as it is cached, and how an older one fills the gaps of a newer."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from _regimes_base.cache import read_cached, write_cached
from _regimes_base.reading.names import BAR, CLOSES
from regimes.data._calendars import Hours

ROLES = {
    "Open": "open",
    "High": "high",
    "Low": "low",
    "Close": "close",
    "Adj Close": "adjusted close",
    "Volume": "volume",
}
_FACTS = ("calendar", "notices", "hours", "repairs", "currency")
_SAME_SCALE = 1e-3


@dataclass(frozen=True)
class Download:
    """Yahoo's finished bars for a ticker, as it gave them at one moment."""

    bars: pd.DataFrame  # the columns of ROLES, on ascending naive dates
    fetched: pd.Timestamp
    calendar: str | None
    notices: list[str] = field(default_factory=list)
    hours: Hours | None = None
    repairs: dict[str, str] = field(default_factory=dict)  # by day, what yfinance changed
    currency: str | None = None


def rescaled(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    """The sound days that only ``old`` has, on the scale of ``new``, and those that do not fit."""
    sound, held = (bars[bars["close"] > 0] for bars in (new, old))
    lost = held.index.difference(sound.index)
    # Splits and dividends since the last download scale all of the old history alike.
    ratios = sound[[*CLOSES]].reindex(held.index) / held[[*CLOSES]]
    before, after = ratios.ffill().bfill().loc[lost], ratios.bfill().ffill().loc[lost]
    fits = ~((before / after - 1).abs() > _SAME_SCALE).any(axis=1) & after["close"].notna()
    kept, scale = held.loc[lost[fits]].copy(), after[fits]
    kept[[*BAR]] = kept[[*BAR]].mul(scale["close"], axis=0)
    kept["adjusted close"] *= scale["adjusted close"]
    kept["volume"] /= scale["close"]
    return kept, lost[~fits]


def store(path: Path, history: Download) -> None:
    """Replace the cache file at ``path``."""
    bars = history.bars
    table = pa.table({"date": bars.index.to_numpy()} | {c: bars[c].to_numpy() for c in bars})
    facts = {name: getattr(history, name) for name in _FACTS}
    write_cached(path, table, facts | {"fetched": history.fetched.isoformat()})


def load(path: Path) -> Download | None:
    """What `store` wrote, if it is there and whole. Early files lack the last facts."""
    stored = read_cached(path, ["date", *ROLES.values()])
    if stored is None:
        return None
    table, facts = stored
    columns = {role: table[role].to_numpy() for role in ROLES.values()}
    return Download(
        pd.DataFrame(columns, pd.DatetimeIndex(table["date"].to_numpy())),
        pd.Timestamp(facts["fetched"]),
        facts["calendar"],
        facts["notices"],
        Hours(*facts["hours"]) if facts.get("hours") else None,
        facts.get("repairs", {}),
        facts.get("currency"),
    )
