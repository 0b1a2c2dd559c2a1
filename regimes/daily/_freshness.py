"""What is checked against the clock: future and running bars, and old data."""

import dataclasses
import datetime
from collections.abc import Mapping

import pandas as pd

from regimes.data import Market
from regimes.data import _calendars as calendars
from regimes.report.sentences import _formats as formats

_FEWEST_BARS = 3  # to tell how long one is


def refuse_future_bar(market: Market, now: pd.Timestamp) -> None:
    """A bar dated after today is a mistake, and nothing said of it could be kept in order."""
    last = market.prices.index[-1].date()
    if last > now.date():
        raise ValueError(
            f"The last bar is dated {last}, and today is {now.date()} (UTC). "
            "Correct or delete that row."
        )


def without_running_bar(market: Market) -> Market:
    """``market`` without a last bar that cannot have closed, as in a file saved at noon."""
    now, last = calendars.utc_now(), market.prices.index[-1].date()
    # Simulated prices may run into the future; the daily job refuses them.
    if last > now.date() or len(market.prices) < _FEWEST_BARS:
        return market
    if now >= (bar := market.last_bar).finished_at:
        return market
    if now >= bar.running_until:
        notice = f"The bar of {last} may still be running. If it is, run again after the close."
        return dataclasses.replace(market, notices=(*market.notices, notice))
    what = "market has not closed" if bar.last_day.date() == now.date() else "period is not over"
    notice = f"Left out the bar of {last}, as the {what} yet."
    return dataclasses.replace(
        market, prices=market.prices.iloc[:-1], notices=(*market.notices, notice)
    )


def marked_if_behind(market: Market, end: datetime.date | None = None) -> Market:
    """``market``, marked stale if it should have a later bar by now, or by ``end``."""
    now = calendars.utc_now()
    if end is not None and end < now.date():
        now = pd.Timestamp(f"{end} 23:59", tz="UTC")
    if market.stale or not market.is_behind(now):
        return market
    last = market.prices.index[-1].date()
    age = formats.count((now.date() - last).days, "day")
    notice = f"The data is stale: its last close, on {last}, is {age} old."
    return dataclasses.replace(market, stale=True, notices=(*market.notices, notice))


def on_finished_bars(markets: Mapping[str, Market]) -> dict[str, Market]:
    """A portfolio's markets, without a bar that may be running on a day that another has closed.

    So a coin, whose day never ends before New York's, counts at its last finished close.
    """
    now = calendars.utc_now()
    running = {symbol for symbol, market in markets.items() if now < market.last_bar.finished_at}
    closed = {market.prices.index[-1].date() for s, market in markets.items() if s not in running}
    return {
        symbol: dataclasses.replace(market, prices=market.prices.iloc[:-1])
        if symbol in running and market.prices.index[-1].date() in closed
        else market
        for symbol, market in markets.items()
    }
