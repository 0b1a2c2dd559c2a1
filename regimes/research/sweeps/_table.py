"""Join the batches' outcomes into one table, adjusted over every variant of every symbol."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.inference import Mean
from regimes.research._document import terms_settings
from strategies.engine import BPS, Floats
from strategies.evidence import LuckRecords, Moments, deflate, luck_spread

from ._batches import METRICS, Batch, Outcome
from ._grid import TERMS
from ._variants import Grid, Settings


def tabulate(grid: Grid, outcomes: Mapping[Batch, Outcome], family: Outcome) -> pd.DataFrame:
    """A row for each variant of ``family``, which is all the ``outcomes`` joined."""
    columns = family.columns
    sizes = [len(outcome.evidence.t) for outcome in outcomes.values()]

    def of_batch(field: str) -> np.ndarray:
        return np.repeat([getattr(batch, field) for batch in outcomes], sizes)

    labellers = _settings([labeller.settings for labeller in grid.labellers])
    trades = _settings(
        [
            swept.settings | {key: terms_settings(terms)[key] for key in grid.terms}
            for swept, terms in grid.trades
        ]
    )
    moments = Moments(*(columns[name] for name in Moments._fields))
    places = of_batch("first_trade") + columns["trade"]
    cost = np.array([terms.cost_bps / BPS for _, terms in grid.trades])[places]
    periods = np.repeat([batch.year[0] for batch in outcomes], sizes)
    # A checkpoint may be from when a year was a fixed count of bars.
    years = np.repeat([len(batch.days) / batch.year[1] for batch in outcomes], sizes)
    columns["cagr"] = (1 + columns["total_return"]) ** (1 / years) - 1
    gross = moments.mean + cost * columns["turnover"] / periods + columns["borrowed"]
    p_adjusted = family.evidence.adjusted_p_values()
    return pd.DataFrame(
        {
            "symbol": of_batch("symbol"),
            **_rows(labellers, of_batch("first_labeller") + columns["labeller"]),
            "regime": columns["regime"],
            **_rows(trades, places),
            "days": columns["tested"].astype(np.int64),
            **_with_interval("sharpe", columns["sharpe"], columns["sharpe_error"]),
            **{name: columns[name] for name in METRICS},
            **_with_interval("excess_bps", BPS * moments.mean, BPS * moments.error),
            "t": family.evidence.t,
            "p_adjusted": p_adjusted,
            "deflated_sharpe": deflate(moments, len(moments.mean), luck_spread(moments)),
            # What passes after costs has passed before them.
            "p_gross": np.minimum(_as_lucky(gross / moments.error, family.evidence), p_adjusted),
        }
    )


def _with_interval(name: str, values: Any, errors: Any) -> dict[str, Any]:
    return Mean(values, errors).estimate().columns(name)


def _as_lucky(t: Floats, evidence: LuckRecords) -> Floats:
    """The share of resamples whose luckiest variant reaches each ``t``; 1 unless it is positive.

    Adding costs back moves a mean and leaves its luck as it was, so the same resamples serve.
    """
    luckiest = np.sort(evidence.maxima[-1])
    reaching = len(luckiest) - luckiest.searchsorted(t)
    return np.where(t > 0, (reaching + 1) / (len(luckiest) + 1), 1.0)


def _settings(records: list[Settings]) -> pd.DataFrame:
    """A column a setting, missing where it does not apply, and of a type that Parquet stores."""
    keys = dict.fromkeys(key for record in records for key in record)
    # Terms come last, even when the first rule lacks an option that a later one has.
    ordered = sorted(keys, key=lambda key: key in TERMS)
    return pd.DataFrame({key: _column(key, records) for key in ordered})


def _column(key: str, records: list[Settings]) -> pd.Series:
    values = [record.get(key) for record in records]
    kind = pd.api.types.infer_dtype(values)
    if kind in ("integer", "boolean") and None in values:
        return pd.Series(pd.array(values))
    if kind in ("integer", "boolean", "floating", "mixed-integer-float", "string"):
        return pd.Series(values)
    return pd.Series([None if value is None else str(value) for value in values])


def _rows(settings: pd.DataFrame, places: np.ndarray) -> dict[str, Any]:
    return {key: column.array.take(places) for key, column in settings.items()}
