"""The share of the symbols in each regime, on each date and today."""

import numpy as np
import pandas as pd

from _regimes_base.dated_sums import DatedSums, seconds
from regimes.research._document import Row
from regimes.research._symbol_study import SymbolStudy

from ._section import Section, WholeStudy

SHARE = "share_"

_DAY = 86_400
_LONGEST_HOLIDAY = 10 * _DAY  # as at the Chinese New Year
_MONTH = pd.DateOffset(months=1)


def _rows(part: SymbolStudy) -> list[Row]:
    labels = part.labels.array
    # A label stands while its market is shut, and lapses once the market has stopped trading.
    lasts = max(_LONGEST_HOLIDAY, round(1.5 * 365 * _DAY / part.periods_per_year))
    return [
        {
            "moments": seconds(part.close.index),
            "codes": labels.codes,
            "regimes": [str(regime) for regime in labels.categories],
            "lasts": lasts,
        }
    ]


def _fold(so_far: list[Row], rows: list[Row]) -> None:
    """Keep the changes in each regime's count, which need no common calendar to be added."""
    if not so_far:
        so_far.append({"bars": DatedSums(), "changes": DatedSums()})
    for row in rows:
        moments, codes = row["moments"], row["codes"]
        so_far[0]["bars"].add(moments, {})
        lapsing = np.flatnonzero(np.append(np.diff(moments) > row["lasts"], True))
        moments = np.insert(moments, lapsing + 1, moments[lapsing] + row["lasts"])
        codes = np.insert(codes, lapsing + 1, -1)
        changed = np.flatnonzero(np.diff(codes, prepend=-1))
        steps = {
            regime: np.diff(1.0 * (codes[changed] == code), prepend=0.0)
            for code, regime in enumerate(row["regimes"])
        }
        so_far[0]["changes"].add(moments[changed], steps)


def _history(rows: list[Row], _: WholeStudy) -> pd.DataFrame:
    moments, changes = rows[0]["bars"].moments, rows[0]["changes"]
    latest = changes.moments.searchsorted(moments, "right")
    counts = {name: np.append(0.0, each.cumsum())[latest] for name, each in changes.totals.items()}
    symbols = sum(counts.values(), np.zeros(len(moments)))
    kept = symbols > 0
    return pd.DataFrame(
        {
            "date": moments[kept].view("datetime64[s]"),
            "symbols": symbols[kept].astype(np.int64),
            **{f"{SHARE}{name}": each[kept] / symbols[kept] for name, each in counts.items()},
        }
    )


def shares(breadth: pd.DataFrame) -> pd.DataFrame:
    """A column for each regime under its own name, on the dates."""
    names = {name: name.removeprefix(SHARE) for name in breadth if name.startswith(SHARE)}
    return breadth.set_index("date")[list(names)].rename(columns=names)


def _today(_: list[Row], study: WholeStudy) -> pd.DataFrame:
    history = shares(study.tables["breadth"])
    columns = ["date", "regime", "symbols", "share", "share_before", "usual_share"]
    if history.empty:
        return pd.DataFrame(columns=columns)
    date, symbols = history.index[-1], study.tables["breadth"]["symbols"].iloc[-1]
    before = history.reindex([date - _MONTH], method="ffill").iloc[0]
    rows = [
        (date, regime, round(share * symbols), share, before[regime], history[regime].mean())
        for regime, share in history.iloc[-1].items()
    ]
    return pd.DataFrame(rows, columns=columns)


BREADTH = Section("breadth", _rows, _history, fold=_fold)
BREADTH_TODAY = Section("breadth_today", None, _today, needs=("breadth",))
