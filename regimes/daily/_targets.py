"""What the strategy wants of each symbol tonight, and whether its price can be traded on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

import strategies
from regimes.data import Market
from regimes.data import _calendars as calendars
from regimes.report._study import Study

_STILL_A_MEMBER = 63  # bars for which a symbol whose prices have stopped counts in a portfolio
_FEWEST_MOVING = 10  # closes, to show that their exchange was open
_LONGEST_CHANCE_RUN = 3  # of equal closes


class Target(NamedTuple):
    """One symbol's ``weight`` from the bar ``as_of``, as a fraction of equity.

    Attributes
    ----------
    held
        What the strategy's backtest holds before this bar's order.
    obstacle
        Why no order can be given, as a clause; "" if one can.
    waits
        Whether an order fills at the symbol's next close, as Tokyo's does in a world portfolio.
    last_traded
        In a portfolio, the day of the backtest's last trade in it before this bar.
    has_left
        Whether a portfolio has lately given its weight to the others, as its prices stopped.
    """

    symbol: str
    as_of: str
    weight: float
    held: float
    fill: str
    obstacle: str = ""
    waits: bool = False
    last_traded: str = ""
    has_left: bool = False


def targets_of(study: Study, markets: Mapping[str, Market], now: pd.Timestamp) -> dict[str, Target]:
    """Those of every symbol on which the strategy could be run."""
    found, shut = {}, _on_holiday(markets)
    for symbol, own in study.decisions.items():
        is_behind = symbol in study.parts and study[symbol].series_is_behind
        obstacle = "a series that it needs is behind" if is_behind else ""
        obstacle = _obstacle(markets[symbol], now, symbol in shut) or obstacle
        day, fill = f"{own.positions.index[-1]:%Y-%m-%d}", study.strategy.terms.fill
        found[symbol] = Target(symbol, day, own.target, own.held, fill, obstacle)
    if (portfolio := study.portfolio) is None:
        return found
    return {s: _in_portfolio(each, portfolio, markets[s], now) for s, each in found.items()}


def _obstacle(market: Market, now: pd.Timestamp, is_on_holiday: bool) -> str:
    if market.stale:
        return "its prices are stale"
    if now < market.last_bar.finished_at:
        return "its last bar may still be running"
    if is_on_holiday:
        return "its last row repeats the one before, as on a holiday"
    return ""


def _on_holiday(markets: Mapping[str, Market]) -> set[str]:
    """Those with no calendar whose last row is a copy. Of many stocks, some close unchanged."""
    alike = defaultdict(list)
    for symbol, market in markets.items():
        alike[market.clock, market.prices.index[-1].date()].append(symbol)
    shut = set()
    for symbols in alike.values():
        copies = [s for s in symbols if _repeats_the_row_before(markets[s].prices)]
        was_open = len(symbols) - len(copies) >= max(_FEWEST_MOVING, len(copies))
        shut |= {s for s in copies if not (was_open and _may_be_chance(markets[s].prices))}
    return {symbol for symbol in shut if markets[symbol].calendar is None}


def _may_be_chance(prices: pd.DataFrame) -> bool:
    """A close can come again by chance, but not a whole range, nor for days on end."""
    latest = prices.iloc[-1 - _LONGEST_CHANCE_RUN :]
    return latest["close"].nunique() > 1 and not latest.filter(["high", "low"]).notna().any(
        axis=None
    )


def _repeats_the_row_before(prices: pd.DataFrame) -> bool:
    close = prices["close"].to_numpy()
    if close[-1] != close[-2]:
        return False
    ranges = prices.iloc[-2:].filter(["open", "high", "low"]).fillna(close[-1]).to_numpy()
    return bool((ranges[1] == ranges[0]).all() or (ranges[1] == close[-1]).all())


def _in_portfolio(
    target: Target, portfolio: strategies.Portfolio, market: Market, now: pd.Timestamp
) -> Target:
    dates, weights = portfolio.weights.index, portfolio.weights[target.symbol].to_numpy()
    traded = np.flatnonzero(portfolio.trades[target.symbol].to_numpy()[:-1])
    is_early, last = bool(portfolio.closes_early[target.symbol]), market.prices.index[-1]
    is_shut = last.date() < dates[-1].date() < market.next_bar(last).day.date()
    is_missing = _lacks_a_bar(market, dates[-1], now)
    return target._replace(
        obstacle=target.obstacle or ("it lacks a close that the others have" if is_missing else ""),
        waits=portfolio.terms.fill == "close" and (is_early or is_shut),
        last_traded=f"{dates[traded[-1]]:%Y-%m-%d}" if len(traded) else "",
        has_left=market.stale and not target.weight and weights[-_STILL_A_MEMBER:].any(),
    )


def _lacks_a_bar(market: Market, day: pd.Timestamp, now: pd.Timestamp) -> bool:
    """With no calendar, a file that has stopped looks like a holiday for its first few days."""
    dates = market.prices.index
    if (
        dates[-1].date() >= day.date()
        or (due := market.next_bar(dates[-1]).day).date() > day.date()
    ):
        return False
    later = dates[-calendars.RECENT_BARS :].tz_localize(None).append(pd.DatetimeIndex([due]))
    return now >= calendars.last_bar(later, market.clock).finished_at
