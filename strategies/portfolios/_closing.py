"""Which symbols close before others do, and so cannot act on those others' closes."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.clock import (
    HOW_TO_GIVE_TIMES,
    Clock,
    ClockLike,
    Lead,
    clock_of,
    known,
    leads,
    presumed_clock,
    share_holidays,
)
from _regimes_base.series import day_name, periods_per_year
from _regimes_base.wording import listed
from strategies._inputs import Mask

from ._orders import closes_of
from ._panel import Panel, naming

ClosingTimes: TypeAlias = Mapping[Any, ClockLike | pd.Series]
Time: TypeAlias = Clock | tuple[float, ...] | None  # a tuple has the hours in UTC of each date

_MOST_LEADERS = 12  # the symbols of one market share its news, so some can speak for all
_WIDE, _ROWS_IF_WIDE = 100, 253  # more would take longer than the trading does
_NEVER = np.datetime64("1000-01-01", "s")


class Closing(NamedTuple):
    """Where a symbol's close comes too soon for an order that is made from all the closes.

    Attributes
    ----------
    early
        Where it closes before another symbol does on that date; None if none ever does.
    barred
        Where it closes even before another's close of an earlier date is known.
    seen_late
        The columns whose lead became clear only late, each with the column that it follows.
    notices
        Who waits for want of a closing time, and how to give it.
    untimed
        The columns whose closing time is not known; None if that cannot matter.
    """

    early: Mask | None = None
    barred: Mask | None = None
    seen_late: Mapping[int, int] = {}
    notices: tuple[str, ...] = ()
    untimed: Mask | None = None

    @classmethod
    def of(
        cls, panel: Panel, closes_at: ClosingTimes | None, weights: pd.DataFrame | None = None
    ) -> Self:
        """By the times given, else by the prices' own clocks, else by what the prices show.

        A symbol that has neither a time nor, so far, any of the ``weights`` holds back no other
        unless they are seen to follow it.
        """
        times = _times(panel, closes_at or {})
        untimed = np.array([time is None for time in times])
        closing = cls(*_too_soon(panel, times))
        if not untimed.any() or len(times) == 1:
            return closing

        notices = []
        if _is_by_day(panel.dates):
            presumed = _presumed(panel, times)
            surely, closing = closing, cls(*_too_soon(panel, presumed, untimed, weights))
            if closing.early is not None and (closing.early != surely.early).any():
                notices.append(_presumption(panel, untimed, closing.early))
        seen_late: dict[int, int] = {}
        for column, lead in _leads(panel, untimed).items():
            if not closing._mostly_waits(panel, column):
                closing = closing.with_early(panel, [column], lead.since)
                notices.append(_following(panel, column, lead))
                seen_late |= {column: lead.leader} if lead.since else {}
        said = (f"{' '.join(notices[:3])} {HOW_TO_GIVE_TIMES}",) if notices else ()
        return closing._replace(seen_late=seen_late, notices=said, untimed=untimed)

    def in_doubt(self, panel: Panel) -> dict[int, int]:
        """`seen_late`, and the columns whose lead is likely but too slight to hold them back."""
        likely = {} if self.untimed is None else _leads(panel, self.untimed, suspected=True)
        return {
            column: lead.leader
            for column, lead in likely.items()
            if not self._mostly_waits(panel, column)
        } | dict(self.seen_late)

    def with_early(self, panel: Panel, columns: list[int], since: int = 0) -> Self:
        """As if those symbols always closed early, from the row ``since`` on."""
        early = np.zeros(panel.close.shape, dtype=bool) if self.early is None else self.early.copy()
        early[since:, columns] = True
        return self._replace(early=early)

    def _mostly_waits(self, panel: Panel, column: int) -> bool:
        has_price = panel.close.iloc[:, column].notna().to_numpy()
        return self.early is not None and self.early[has_price, column].mean() > 0.5


def _times(panel: Panel, closes_at: ClosingTimes) -> list[Time]:
    given = panel.as_given()
    times: list[Time] = [None] * len(panel.symbols)
    if _is_by_day(panel.dates):
        is_table = isinstance(given, pd.DataFrame)
        times = [clock_of(given)] * len(times) if is_table else [*map(clock_of, given.values())]
    for symbol, time in closes_at.items():
        with naming(symbol):
            if symbol not in panel.symbols:
                raise ValueError("closes_at names it, but it has no prices.")
            if isinstance(time, pd.Series):
                hours = known(time, panel.dates, "closing times", lifetime=math.inf).values
                times[panel.symbols.get_loc(symbol)] = tuple(hours.bfill())
            else:
                times[panel.symbols.get_loc(symbol)] = Clock.of(time)
    return times


def _presumed(panel: Panel, times: list[Time]) -> list[Time]:
    """A symbol with no time closes with one whose holidays it keeps, or else as most do."""
    usual = presumed_clock(panel.dates)
    if not any(times) and (panel.priced is None or (panel.dates.day_of_week < 5).all()):
        return [usual] * len(times)
    days, priced = _days(panel.dates), _priced(panel)
    timed = {time: days[priced[:, column]] for column, time in enumerate(times) if time}
    nearest = sorted(timed, key=lambda time: time != usual)

    def presumed(own: np.ndarray) -> Time:
        alike = (time for time in nearest if share_holidays(own, timed[time]))
        return next(alike, None) or presumed_clock(pd.DatetimeIndex(own[:22]))

    return [time or presumed(days[priced[:, column]]) for column, time in enumerate(times)]


def _too_soon(
    panel: Panel,
    times: list[Time],
    untimed: Mask | None = None,
    weights: pd.DataFrame | None = None,
) -> tuple[Mask | None, Mask | None]:
    """`Closing.early` and `Closing.barred`, among the symbols that have a time."""
    if len(distinct := list(dict.fromkeys(filter(None, times)))) < 2:
        return None, None
    early, barred = np.zeros((2, *panel.close.shape), dtype=bool)
    days = _days(panel.dates)
    counts = priced = _priced(panel)
    if untimed is not None and weights is not None:
        has_weight = np.nan_to_num(weights.to_numpy()) != 0
        ordered_at = closes_of(weights, panel.dates)[has_weight.argmax(axis=0)]
        is_held = has_weight.any(axis=0) & (np.arange(len(days))[:, None] >= ordered_at)
        counts = priced & (~untimed | is_held)
    members = [np.array([own == time for own in times]) for time in distinct]
    latest = [
        np.where(counts[:, own].any(axis=1), _moments(time, days, earliest=False), _NEVER)
        for time, own in zip(distinct, members, strict=True)
    ]
    for place, (time, own) in enumerate(zip(distinct, members, strict=True)):
        others = np.maximum.accumulate(np.delete(latest, place, axis=0).max(axis=0))
        closes = _moments(time, days, earliest=True)
        early[:, own] = (closes < others)[:, None]
        barred[1:, own] = (closes[1:] < others[:-1])[:, None]
    return _if_any(early & priced), _if_any(barred & priced)


def _moments(time: Time, days: np.ndarray, earliest: bool) -> np.ndarray:
    if isinstance(time, Clock):
        return time.closes(days, earliest=earliest)
    return days + (3600 * np.array(time)).astype("m8[s]")


def _leads(panel: Panel, untimed: Mask, suspected: bool = False) -> dict[int, Lead]:
    rows, close = np.arange(len(panel.dates)), panel.close.to_numpy()
    if len(untimed) > _WIDE:
        rows = rows[:_ROWS_IF_WIDE]
    if _is_by_day(panel.dates):
        rows = rows[panel.dates[rows].day_of_week < 5]  # else a coin would hide every Monday
    moves = np.diff(np.log(close[rows], dtype=np.float32), axis=0, prepend=np.float32(np.nan))
    leaders = np.unique(np.linspace(0, len(untimed) - 1, _MOST_LEADERS).round().astype(int))
    pairs = (untimed[:, None] | untimed[leaders]) & (np.arange(len(untimed))[:, None] != leaders)
    abroad = np.zeros(pairs.shape, dtype=bool)
    if panel.priced is not None and _is_by_day(panel.dates) and len(untimed) <= _MOST_LEADERS:
        every_day = _days(panel.dates)
        days = [every_day[own] for own in panel.priced.T]
        abroad = np.array([[not share_holidays(one, other) for other in days] for one in days])
    return {
        column: lead._replace(since=int(rows[lead.since]) if lead.since else 0)
        for column, lead in leads(moves, leaders, pairs, abroad, suspected=suspected).items()
        if lead.since < len(rows)
    }


def _presumption(panel: Panel, untimed: Mask, early: Mask) -> str:
    waiting, unknown = (
        listed([*map(str, panel.symbols[chosen])]) for chosen in (early.any(axis=0), untimed)
    )
    return (
        f"Orders for {waiting} wait for the next close, as another market may close later. No "
        f"closing time is known for {unknown}."
    )


def _following(panel: Panel, column: int, lead: Lead) -> str:
    since = f" from {day_name(panel.dates[lead.since])}" if lead.since else ""
    return (
        f"{panel.symbols[column]} follows {panel.symbols[lead.leader]} a bar late, as a market "
        f"that closes earlier does, so its orders wait for its next close{since}."
    )


def _is_by_day(dates: pd.Index) -> bool:
    return isinstance(dates, pd.DatetimeIndex) and periods_per_year(dates) <= 366


def _days(dates: pd.Index) -> np.ndarray:
    if not _is_by_day(dates):  # only the times of day matter then
        return np.datetime64("2000-01-03") + 7 * np.arange(len(dates)).astype("m8[D]")
    return dates.tz_localize(None).to_numpy().astype("M8[D]")


def _priced(panel: Panel) -> Mask:
    return np.ones(panel.close.shape, dtype=bool) if panel.priced is None else panel.priced


def _if_any(mask: Mask) -> Mask | None:
    return mask if mask.any() else None
