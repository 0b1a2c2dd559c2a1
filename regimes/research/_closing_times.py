"""When markets close, so that a book never trades one on what another does later that day."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from regimes.data import Market
from regimes.data._calendars import sessions

logger = logging.getLogger("regimes.research")


def may_close_last(leader: Market, markets: Mapping[str, Market]) -> bool:
    """Whether ``leader`` may close after all the traded ``markets``, too late for their orders.

    One of their own number does not: the portfolio holds back those that close before it.
    """
    if markets.get(leader.name) is leader:
        return False
    by_clock = {market.calendar or market.hours: market for market in markets.values()}
    own, others = _closing_hours(leader), list(map(_closing_hours, by_clock.values()))
    known = [hours.median() for hours in others if hours is not None]
    if own is not None and len(known) == len(others):
        return bool(own.median() > max(known))
    logger.warning(
        "The regimes of %s are used a bar late, as it is not known to close in time. Give "
        "tickers, whose hours are known, in place of files.",
        leader.name,
    )
    return True


def _closing_hours(market: Market) -> pd.Series | None:
    """For each date, the hours from its midnight in UTC to the market's close, if that is known."""
    if market.calendar is not None:
        days, closes = sessions(market.calendar)
    elif market.hours is not None:
        dates = market.prices.index
        days = dates.to_numpy()
        closes = market.hours.clock.closes(days)
    else:
        return None
    return pd.Series((closes - days) / np.timedelta64(1, "h"), pd.DatetimeIndex(days))
