"""Several markets' returns, put on one scale and one clock so that they can be compared."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from _regimes_base.clock import Clock, leads
from _regimes_base.outliers import tame

_SCALE_HALF_LIFE = 32
_REFIT_EVERY, _LAG_WINDOW = 63, 1024  # bars, for how far a market follows the later ones
_MOST_LEADERS = 32  # the symbols of one market share its news, so some can speak for all
_SATURDAY, _WEEK = 5, 7


def shared_days(closes: pd.DataFrame) -> np.ndarray:
    """The rows to compare markets on: all but the weekends that one of them takes off.

    A coin's Monday then spans the weekend, as a stock's does.
    """
    dates = closes.index
    if (
        not isinstance(dates, pd.DatetimeIndex)
        or not (weekend := dates.day_of_week >= _SATURDAY).any()
    ):
        return np.ones(len(closes), dtype=bool)
    is_shut = closes.isna() & closes.ffill(limit=_WEEK).notna()
    return ~(weekend & is_shut.any(axis=1).to_numpy())


class Shocks:
    """Each log return over the volatility of the weeks that end with it, which also limits a jump.

    Attributes
    ----------
    returns : ndarray
        The log returns, with bad ticks and crashes capped; NaN where there is none.
    values : ndarray
        A row for each close and a column for each symbol; zero where there is no return.
    seen : ndarray
        Where there is one. After a holiday it spans the days since the last price.
    """

    def __init__(self, closes: pd.DataFrame, clocks: Sequence[Clock | None] = ()) -> None:
        returns = np.full(closes.shape[::-1], np.nan)
        for own, close in zip(returns, closes.to_numpy().T, strict=True):
            rows = np.flatnonzero(~np.isnan(close))
            own[rows[1:]] = tame(np.diff(np.log(close[rows]))).returns
        self.returns = np.ascontiguousarray(returns.T)
        squares = pd.DataFrame(self.returns**2, copy=False)
        scale = squares.ewm(halflife=_SCALE_HALF_LIFE, ignore_na=True).mean().to_numpy()
        self.seen = np.ascontiguousarray(~np.isnan(self.returns) & (scale > 0))
        self.values = np.zeros(closes.shape)
        np.divide(self.returns, np.sqrt(scale), out=self.values, where=self.seen)
        self._clocks = clocks or [None] * closes.shape[1]

    def over(self, horizon: int) -> np.ndarray:
        """The values as they add up over ``horizon`` bars.

        A market that closes early takes in the rest of the day's news on its next bar, so daily
        correlations understate a week's risk. That news is moved back to the day on which it came,
        but for the last day's, which falls outside the horizon (Burns, Engle and Mezrich 1998).
        """
        if horizon == 1 or self._late_news is None:
            return self.values
        return self.values + (1 - 1 / horizon) * self._late_news

    @cached_property
    def _late_news(self) -> np.ndarray | None:
        """What each market has yet to take in, less what it took in late; None if none is early."""
        early_from = self._early_from()
        values, n_rows = self.values, len(self.values)
        if early_from.min() >= n_rows:
            return None
        news = np.zeros_like(values)
        for start in range(early_from.min(), n_rows, _REFIT_EVERY):
            early, first = early_from <= start, max(start - _LAG_WINDOW, 0)
            rows = values[first : start + _REFIT_EVERY]
            owed = _owed(rows[:, early], rows[:, ~early], start - first)[start - first - 1 :]
            news[start : start + _REFIT_EVERY, early] = np.diff(owed, axis=0)
        return news * self.seen

    def _early_from(self) -> np.ndarray:
        """The row from which each symbol's moves have shown that it closes before another."""
        codes = pd.factorize(pd.Series([clock and str(clock) for clock in self._clocks]))[0]
        columns, rows = np.arange(len(codes)), np.full(len(codes), len(self.values))
        spread = np.linspace(0, len(codes) - 1, _MOST_LEADERS).round().astype(np.intp)
        leaders = np.union1d(spread, np.unique(codes, return_index=True)[1])
        timed = (codes[:, None] >= 0) & (codes[leaders] >= 0)
        abroad = timed & (codes[:, None] != codes[leaders])
        pairs = (abroad | ~timed) & (columns[:, None] != leaders)
        for column, lead in leads(self.values, leaders, pairs, abroad).items():
            rows[column] = lead.clear_at
        return rows


def _owed(followers: np.ndarray, leaders: np.ndarray, n_past: int) -> np.ndarray:
    """What each row foretells of each follower's next, by a fit on the first ``n_past`` rows.

    The leaders count as much as the follower has followed each, less the news that it already has.
    """
    news = leaders @ (leaders[: n_past - 1].T @ followers[1:n_past])
    news -= followers * _slopes(news[:n_past], followers[:n_past])
    return news * _slopes(followers[1:n_past], news[: n_past - 1])


def _slopes(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return (x * y).sum(axis=0) / np.maximum((x * x).sum(axis=0), 1e-300)
