"""Today's weights through a past period, such as a crisis."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base import charts
from _regimes_base.alignment import Day
from _regimes_base.results import Result
from _regimes_base.series import closes, day_name
from _regimes_base.wording import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HOLIDAYS = 10  # bars, for which a price stands
_LONGEST_BREAK = pd.Timedelta(days=7)  # between a date and the close that stands for it
_BETA_BARS = 756
_BETA_SPREAD = 1.0  # of the prior, at 1, which rules for a holding with few prices
_CLEAR_LAG = 3.0  # standard errors


class NotReplayedError(ValueError):
    """Nothing has prices throughout the period."""


class StandIn(NamedTuple):
    """What moves a holding where it has no prices: ``beta`` times the returns of ``market``."""

    market: str
    beta: float


@dataclass(frozen=True, repr=False, eq=False)
class Replay(Result):
    """The result of :meth:`PortfolioRisk.replay`. Nothing is traded, and cash earns nothing.

    Attributes
    ----------
    equity : Series
        The account's worth at each close, from 1.
    weights, returns : Series
        By symbol: the weight at the start, and what the symbol made over the period.
    estimated : dict
        The holdings that lacked prices, each with the ``market`` and ``beta`` that stood in.
    """

    equity: pd.Series
    weights: pd.Series
    returns: pd.Series
    estimated: dict[Hashable, StandIn]

    @property
    def total_return(self) -> float:
        return float(self.equity.iloc[-1] - 1)

    @property
    def max_drawdown(self) -> float:
        """The deepest fall from a peak within the period, as a negative return."""
        return float((self.equity / self.equity.cummax()).min() - 1)

    @property
    def title(self) -> str:
        first, last = map(day_name, self.equity.index[[0, -1]])
        title = f"From {first} to {last} these weights made {self.total_return:+.1%}"
        each = [
            f"{symbol} ({beta:.2f} times {market})"
            for symbol, (market, beta) in self.estimated.items()
        ]
        return title + (f"\nEstimated, for want of prices: {listed(each)}" if each else "")

    def summary(self) -> pd.DataFrame:
        """Each holding's weight and return, its part of the total, and its beta if it took one."""
        betas = pd.Series(
            {symbol: each.beta for symbol, each in self.estimated.items()}, dtype=float
        )
        columns = {"weight": self.weights, "return": self.returns}
        return pd.DataFrame(columns).assign(contribution=self.weights * self.returns, beta=betas)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The account's gain or loss by date."""
        ax = charts.axes(ax)
        ax.plot(charts.time_axis(ax, self.equity.index), 100 * (self.equity - 1), color=charts.BLUE)
        return charts.finish(ax, self.title.splitlines()[0], "Date", "Gain or loss so far, %")


def replay(
    prices: pd.DataFrame,
    weights: pd.Series,
    start: Day,
    end: Day,
    market: pd.Series | pd.DataFrame | None,
) -> Replay:
    """``weights`` through the period. ``prices`` has a column of closes for each symbol."""
    if not isinstance(prices.index, pd.DatetimeIndex):
        raise ValueError("A replay needs prices with dates as their index.")
    prices, weights = prices.tz_localize(None), weights[weights != 0]
    first, last = replay_moments(start, end)
    index = None if market is None else closes(market).tz_localize(None)
    if index is not None and not _covers(index.index, first, last):
        index = None
    dates = prices.index if index is None else prices.index.union(index.index)
    if not _covers(dates, first, last):
        raise NotReplayedError(
            f"There are no prices for all of {start} to {end}; they run from "
            f"{day_name(prices.index[0])} to {day_name(prices.index[-1])}. Give a longer history, "
            "or a market that has one."
        )
    opening, closing = dates.searchsorted([first, last], side="right") - 1
    period = dates[max(opening, 0) : closing + 1]
    if len(period) < 2:
        raise ValueError(f"No bar ends between {start} and {end}.")

    standing = (
        prices.reindex(dates).ffill(limit=_HOLIDAYS).fillna(prices.ffill(limit_area="inside"))
    )
    moves = standing.loc[period].pct_change().iloc[1:]
    complete, estimated = moves.columns[moves.notna().all()], {}
    for symbol in weights.index.difference(complete, sort=False):
        name, guide = (
            ("the market", index) if index is not None else _likest(prices, symbol, complete)
        )
        estimated[symbol] = StandIn(name, _beta(prices[symbol], guide))
        guided = guide.reindex(dates).ffill().bfill().loc[period].pct_change().iloc[1:]
        moves[symbol] = moves[symbol].fillna((estimated[symbol].beta * guided).clip(lower=-1))
    gains = (1 + moves[weights.index]).cumprod().reindex(period, fill_value=1.0) - 1
    equity = 1 + gains @ weights
    equity = equity.mask(equity.cummin() <= 0, 0.0)  # an account that is wiped out stays so
    return Replay(equity.rename("equity"), weights, gains.iloc[-1].rename("return"), estimated)


def replay_moments(start: Day, end: Day) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The ends of the two days. A year or a month runs from the day before it to its last."""
    opening, closing = _period(start), _period(end)
    first = (opening if opening.freqstr == "D" else opening - 1).end_time
    if first >= closing.end_time:
        raise ValueError(f"A replay must start before it ends; got {start} and {end}.")
    return first.floor("s"), closing.end_time.floor("s")


def _period(day: Day) -> pd.Period:
    if match := re.fullmatch(r"(\d{4})(-\d\d)?(-\d\d)?(?:[ T].*)?", str(day)):
        with contextlib.suppress(ValueError):
            return pd.Period("".join(match.groups("")))
    raise ValueError(f"A replay takes dates such as 2020-02-19, 2020-03 or 2022; got {day!r}.")


def _covers(dates: pd.Index, first: pd.Timestamp, last: pd.Timestamp) -> bool:
    return bool(dates[0] <= first + _LONGEST_BREAK and last - _LONGEST_BREAK <= dates[-1])


def _likest(prices: pd.DataFrame, symbol: Hashable, others: pd.Index) -> tuple[str, pd.Series]:
    """Of ``others`` and their mean, the name and closes of that which ``symbol`` follows best."""
    if others.empty:
        raise NotReplayedError(
            f"Nothing has prices that could stand in for {symbol}. Give a market."
        )
    moves = prices[others].ffill().pct_change()
    mean = (1 + moves.mean(axis=1).fillna(0.0)).cumprod()
    own = prices[symbol].dropna().pct_change().iloc[-_BETA_BARS:]
    if own.count() > _HOLIDAYS and own.std() > 0:
        with np.errstate(divide="ignore", invalid="ignore"):
            fits = moves.loc[own.index].corrwith(own).abs().fillna(0.0)
            if fits.max() >= abs(mean.pct_change().corr(own)) - 1e-9:
                return str(fits.idxmax()), prices[fits.idxmax()].dropna()
    return "the mean of the others", mean


def _beta(own: pd.Series, market: pd.Series) -> float:
    """Over the last three years, with what clearly comes a bar early or late (Dimson 1979)."""
    both = pd.concat([own, market], axis=1, join="inner").dropna()
    y, x = both.pct_change().iloc[1:].iloc[-_BETA_BARS:].to_numpy().T
    if len(x) < 3 or not x.std():
        return 1.0
    x, y = x - x.mean(), y - y.mean()
    guides = np.column_stack([x, np.append(0.0, x[:-1]), np.append(x[1:], 0.0)])
    slopes = np.linalg.lstsq(guides, y)[0]
    error = np.sqrt(((y - guides @ slopes) ** 2).sum() / max(len(x) - 4, 1) / (x @ x))
    guides = guides[:, np.append(True, np.abs(slopes[1:]) > _CLEAR_LAG * error + 1e-9)]
    beta = np.linalg.lstsq(guides, y)[0].sum()
    return float(beta + (1 - beta) * error**2 / (error**2 + _BETA_SPREAD**2))
