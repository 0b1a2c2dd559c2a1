"""Returns on their own calendar, each with the regime that was known before it was earned."""

from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.alignment import align
from _regimes_base.checks import known_name
from _regimes_base.clock import closing_days, known, period_ends, period_eves
from _regimes_base.frames import dated, dated_like, has_dates
from _regimes_base.series import checked_returns, is_slower_than_daily, periods_per_year

_UNITS = {"fraction": 1.0, "percent": 100.0}
_SUNDAY = 6
_RUIN = 1e-9  # what a total loss leaves, so that later returns can still be told


class Labelled(Protocol):
    """Such as a detection."""

    @property
    def labels(self) -> pd.Series: ...


Labels: TypeAlias = pd.Series | ArrayLike | Labelled


def as_fractions(returns: ArrayLike, unit: str) -> pd.Series | pd.DataFrame:
    """A Series or table of returns in ``unit``, checked; some may be missing."""
    per_one = _UNITS[known_name("unit", unit, _UNITS)]
    if per_one != 1:
        returns = checked_returns(returns, scale_free=True, missing=True) / per_one
    return checked_returns(returns, missing=True)


def regimes_before(
    returns: ArrayLike, table: pd.Series | pd.DataFrame, given: Labels
) -> pd.Categorical:
    """For each row of ``table``, the label known at the close from which it was earned.

    ``table`` is `as_fractions` of the ``returns`` as the user gave them.
    """
    labels = dated(dated_like(returns, getattr(given, "labels", given)), "labels")
    if not isinstance(labels, pd.Series):
        labels = align(labels, table.index, "labels")
    if labels.ndim != 1:
        raise ValueError("labels must be one Series of regimes, such as a detection's labels.")
    regimes = pd.Categorical(labels)
    numbered = pd.Series(regimes.codes, labels.index)
    growth = _growth(table if table.ndim == 1 else table.mean(axis=1))
    numbered.attrs, growth.attrs = labels.attrs, getattr(returns, "attrs", {})
    found = known(numbered, growth[:-1], "labels", made_from=getattr(given, "close", None))
    codes = found.values.fillna(-1).to_numpy(np.int64)
    if not (codes >= 0).any():
        raise ValueError(
            "No return has a regime: the labels cover other dates. Pass both for one period."
        )
    found.announced()
    return pd.Categorical.from_codes(codes, dtype=regimes.dtype)


class SharedSpans(NamedTuple):
    """The stretches from one close that some returns share with a market to the next."""

    first: np.ndarray  # the row of each one's first return
    last: np.ndarray
    own: np.ndarray  # the returns over each, compounded
    market: np.ndarray


def shared_spans(returns: pd.Series, close: pd.Series) -> SharedSpans:
    """The returns and the market's, over the bars of whichever is slower."""
    growth, level = _growth(returns), close
    if isinstance(close.index, pd.PeriodIndex):
        level = close.set_axis(period_ends(close.index))
    elif has_dates(close.index) and has_dates(growth.index):
        if is_slower_than_daily(close.index):
            level = close.set_axis(closing_days(close, [growth]))
        elif is_slower_than_daily(growth.index) and (growth.index.day_of_week == _SUNDAY).all():
            growth = growth.set_axis(closing_days(growth, [close]))
    return _spans(growth, level, returns.isna().to_numpy())


def _growth(returns: pd.Series) -> pd.Series:
    """What 1 has become at the close before the first return, and then after each."""
    steps = np.append(1.0, 1 + np.nan_to_num(returns.to_numpy()))
    return pd.Series(steps.clip(min=_RUIN).cumprod(), period_eves(returns.index))


def _spans(growth: pd.Series, level: pd.Series, missing: np.ndarray) -> SharedSpans:
    rows = pd.Series(np.arange(len(growth)), growth.index)
    slower = min(rows.index, level.index, key=periods_per_year)
    if not is_slower_than_daily(slower):  # a day on which only one trades ends no span
        slower = rows.index.intersection(level.index)
    ends, levels = (
        known(values, slower, "market's prices", lifetime=0, untimed="together").values.to_numpy()
        for values in (rows, level)
    )
    shared = ~np.isnan(ends + levels)
    ends, levels = ends[shared].astype(int), levels[shared]
    grown, gaps = growth.to_numpy()[ends], np.append(0, missing.cumsum())[ends]
    own = np.where(np.diff(gaps) > 0, np.nan, grown[1:] / grown[:-1] - 1)
    return SharedSpans(ends[:-1], ends[1:] - 1, own, levels[1:] / levels[:-1] - 1)
