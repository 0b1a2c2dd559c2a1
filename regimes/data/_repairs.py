"""Vendors' known errors, put right in files and downloads alike."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from _regimes_base.series import is_slower_than_daily
from _regimes_base.wording import counted

from ._calendars import Hours, holidays

# A day's close is then the open at midnight in London, and Friday's is Monday's open.
REDATED_HOURS = Hours("Europe/London", 12.0, 24.5, needs_next_open=True)
REDATED = (
    "Yahoo's close for a currency is about the day's open, so each day closes here at the next "
    "day's open."
)

_FAR = np.log(5)  # no calm market goes this far and straight back
_LONGEST_SLIP = 5  # bars
_CALM = 0.1  # the mean move, in logs, of the bars around a slip
_CONTEXT = 20  # bars on each side
_ENOUGH_WEEKEND_DAYS = 8
_MOST_HOLIDAYS = 0.1  # of the bars so far; a share with more idle days than that is merely thin


def without_bad_ticks(
    bars: dict[str, np.ndarray], days: np.ndarray
) -> tuple[dict[str, np.ndarray], list[str]]:
    """``bars`` with each slipped decimal mark put back, and no close where another tick is wild."""
    close = bars["close"]
    notices: list[str] = []
    for first, end in _far_and_back(np.diff(np.log(close))):
        if not notices:
            bars = {role: column.copy() for role, column in bars.items()}
        level = np.sqrt(close[first - 1] * close[end])
        scale = 10 ** np.round(np.log10(close[first] / level))
        slipped = (np.abs(np.log(close[first:end] / scale / level)) < 2 * _CALM).all()
        for role in bars.keys() - {"volume"}:
            near = bars[role][first : end + 1]  # the next open may be a copy of the bad close
            wild = np.abs(np.log(near / level)) > _FAR / 2
            near[wild] = near[wild] / scale if slipped else np.nan
        since = "" if end == first + 1 else f"for {end - first} bars from "
        outcome = f"read as {close[first] / scale:g}" if slipped else "left out"
        notices.append(
            f"The close is {close[first]:g} {since or 'on '}{days[first]}, between "
            f"{close[first - 1]:g} and {close[end]:g}. That is a bad tick, and is {outcome}."
        )
    return bars, notices


def _far_and_back(moves: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first row of each short run of closes that are far from all around, and the row after."""
    leaps, done = np.flatnonzero(np.abs(moves) > _FAR).tolist(), -1
    for out, back in pairwise(leaps):
        if out > done and back - out <= _LONGEST_SLIP:
            around = np.abs(moves[max(out - _CONTEXT, 0) : back + _CONTEXT])
            around = around[around <= _FAR]
            returned = abs(moves[out : back + 1].sum()) < 2 * _CALM
            if returned and len(around) > 1 and around.mean() < _CALM:
                done = back
                yield out + 1, back + 1


def filled_weekends(days: np.ndarray, close: np.ndarray) -> np.ndarray:
    """Saturdays and Sundays, if no price ever moves on one: each would count as an up day."""
    since_monday = days.view(np.int64).astype(np.int32) + 3
    weekend = since_monday - since_monday // 7 * 7 >= 5  # NumPy's % is several times slower
    if weekend.sum() < _ENOUGH_WEEKEND_DAYS:
        return np.zeros(len(days), bool)
    repeats = np.diff(close, prepend=close[:1]) == 0
    return weekend & (repeats[weekend].all() and repeats[~weekend].sum() < (~weekend).sum() / 2)


def filled_holidays(
    bars: dict[str, np.ndarray], days: np.ndarray, calendar: str | None
) -> np.ndarray:
    """The rows that repeat the close before them on a day when the market was shut.

    The calendar says which days those are. Without one, it is a bar in which nothing traded.
    """
    close = bars["close"]
    repeats = np.append(False, close[1:] == close[:-1])
    can_tell = repeats.any() and (calendar or bars.keys() & {"high", "volume"})
    if not can_tell or is_slower_than_daily(pd.DatetimeIndex(days)):
        return np.zeros(len(days), bool)
    idle = _untraded(bars, repeats)
    if calendar:
        shut, covered = holidays(calendar, days)
        idle = np.where(covered, repeats & shut, idle)
    return idle


def _untraded(bars: dict[str, np.ndarray], repeats: np.ndarray) -> np.ndarray:
    """Flat bars with no volume, and copies of the whole bar before, where such bars are rare."""
    blank = np.full(len(repeats), np.nan)
    high, low, volume = (bars.get(role, blank) for role in ("high", "low", "volume"))
    traded = (high > low) | (volume > 0)
    copied = np.all([~(np.abs(np.diff(column)) > 0) for column in bars.values()], axis=0)
    idle = repeats & (~traded | np.append(False, copied & (high > low)[1:]))
    so_far = np.arange(len(idle))
    mostly_traded = 2 * traded.cumsum() > so_far
    return idle & mostly_traded & (idle.cumsum() <= _MOST_HOLIDAYS * so_far)


def holiday_notice(days: np.ndarray) -> str:
    """What was done with the rows of `filled_holidays`."""
    return (
        f"Left out {counted(len(days), 'day')} on which the close was repeated and nothing "
        f"traded, the last on {days[-1]}."
    )
