"""Weekly or monthly bars among others: each is dated when it is known, at its period's end."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd

from _regimes_base.clock import closing_days, period_ends
from _regimes_base.series import is_slower_than_daily, periods_per_year

Table = TypeVar("Table", pd.Series, pd.DataFrame)

_ALIKE = pd.Timedelta(days=3)  # stamps of one kind differ by a weekend
_MOST_COMPARED = 8


def new_dates(closes: Mapping[Hashable, pd.Series]) -> dict[Hashable, pd.Series]:
    """For each slow symbol, its new dates by its old; none if all are stamped alike.

    A last period that has not ended by the other symbols' last date has no new date.
    """
    dates = {symbol: close.index for symbol, close in closes.items()}
    dated = {symbol: own for symbol, own in dates.items() if isinstance(own, pd.DatetimeIndex)}
    slow = {symbol: own for symbol, own in dated.items() if is_slower_than_daily(own)}
    daily = [closes[symbol] for symbol in dated if symbol not in slow][:_MOST_COMPARED]
    ends = {}
    for symbol, own in slow.items():
        days = closing_days(closes[symbol], daily) if daily else period_ends(own, every_day=True)
        ends[symbol] = pd.Series(days.as_unit(own.unit).tz_localize(own.tz), own)
    if len(slow) == len(dates):
        waits = [(own - own.index).median() for own in ends.values()]
        is_one_kind = len(set(map(periods_per_year, slow.values()))) == 1
        return {} if is_one_kind and np.ptp(waits) <= _ALIKE else ends
    last = max(
        (own[-1] for symbol, own in dated.items() if symbol not in slow and len(own)), default=None
    )
    return {
        symbol: own.iloc[:-1] if last and own.index[-1] <= last < own.iloc[-1] else own
        for symbol, own in ends.items()
    }


def redated(values: Table, dates: pd.Series | None) -> Table:
    """``values`` on a symbol's :func:`new_dates`, whether they are on those or on its old ones."""
    if dates is None or values.index.isin(dates).all():
        return values
    return values.reindex(dates.index).set_axis(pd.Index(dates))[
        ~dates.duplicated("last").to_numpy()
    ]
