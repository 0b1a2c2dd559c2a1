"""The one join: what was known of outside values at each close of a market."""

import logging
import math
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.alignment import by_row, no_shared_date, require_one_a_date
from _regimes_base.frames import dated, has_dates
from _regimes_base.series import day_name, is_slower_than_daily, periods_per_year

from ._clocks import Clock, clock_of, closing_at, presumed_clock, share_holidays
from ._exchanges import SETTLING
from ._leads import follows_since
from ._periods import period_ends

logger = logging.getLogger("regimes.clock")

Untimed = Literal["presumed", "late", "together"]

HOW_TO_GIVE_TIMES = (
    'Give the times with regimes.closing_at(prices, "15:30 Asia/Tokyo"), or under [closes_at] in '
    "the settings."
)
_HOLIDAYS = 7  # days for which a value stands, at least
_STANDS_UNREMARKED = 31  # days
_DAY = np.timedelta64(1, "D")


class Known(NamedTuple):
    """What was known at each close.

    Attributes
    ----------
    values
        On the market's dates. Missing before the first is known, and once the latest is too old.
    age
        The market's closes since the latest value was new to it: 0 if it is, and NaN for none.
    rows
        The place of each among the rows that have a value, or -1.
    notices
        What a user should be told: that the market waits, or that the values end too early.
    """

    values: Any
    age: pd.Series
    rows: np.ndarray
    notices: tuple[str, ...] = ()

    def announced(self) -> Any:
        """The values, with the notices logged."""
        for notice in self.notices:
            logger.warning("%s", notice)
        return self.values


def known(
    values: Any,
    at: pd.Series | pd.DataFrame | pd.Index,
    what: str = "values",
    *,
    lifetime: float | None = None,
    untimed: Untimed = "presumed",
    settled: bool = False,
    made_from: pd.Series | None = None,
) -> Known:
    """The latest of ``values`` that was known at each close of the prices ``at``.

    A value is known when its market closes on the last day that it covers. A row with no value is
    no news. An array has no dates, and must have a row for each close.

    Parameters
    ----------
    what
        What messages call the values, as a plural.
    lifetime
        The greatest age, in closes, at which a value is used. In any case that is a week, or a
        period and a half of a slower series. With `math.inf`, as for a rate of interest, each
        value applies from its own date until the next.
    untimed
        What holds if either side has no clock. It is "presumed" to close with New York, or values
        with the prices whose holidays they keep; if the prices then follow the values, they wait.
        Or the values come too "late" for their date's close, or "together" with it.
    settled
        Count what comes within half an hour of the close, as the VIX does. That suits a forecast,
        which is made in the evening, but no order at that close.
    made_from
        The closes from which the values were made, as labels are. They speak for their timing.
    """
    dates = at if isinstance(at, pd.Index) else at.index
    own_clock, values = clock_of(values) or clock_of(made_from), dated(values, what)
    if not isinstance(values, pd.Series | pd.DataFrame):
        return Known(by_row(values, dates, what), pd.Series(0.0, dates), np.arange(len(dates)))
    require_one_a_date(values.index, what)
    if has_dates(values.index) != has_dates(dates):
        raise ValueError(no_shared_date(values.index, dates, what))
    if np.any(values.isna()):
        values = values.dropna(how="all")
    stands = lifetime == math.inf
    if not (has_dates(dates) and len(values) and len(dates)):
        values = values.sort_index()
        rows = values.index.get_indexer(dates, "ffill" if stands and len(values) else None)
        return Known(_taken(values, rows, at), pd.Series(0.0, dates).where(rows >= 0), rows)

    own, wanted = _last_days(values.index, dates, stands)
    notices: list[str] = []
    if stands or _has_times(own) or periods_per_year(dates) > 366:
        rows = _rows_by_stamp(own, wanted, stands, untimed)
    else:
        witness = values if made_from is None else made_from.reindex(values.index)
        meeting = _Meeting(witness, at, own.astype("M8[D]"), wanted.astype("M8[D]"), what)
        rows, notices = meeting.rows(own_clock, clock_of(at), untimed, settled)

    places = np.arange(len(rows))
    age = places - np.maximum.accumulate(np.where(np.diff(rows, prepend=-1) != 0, places, 0))
    longest = max(_STANDS_UNREMARKED if stands else _HOLIDAYS, _period_and_a_half(values.index))
    too_old = (rows >= 0) & (wanted - own[rows] > longest * _DAY)
    if lifetime is not None:
        too_old |= (rows >= 0) & (age > lifetime)
    if too_old[-1] and not (stands and len(values) == 1):
        notices.append(_ended_early(what, values.index[rows[-1]], dates[-1], stands))
    ages = pd.Series(np.where(rows >= 0, age, np.nan), dates)
    rows = np.where(stands | ~too_old, rows, -1)
    return Known(_taken(values, rows, at), ages, rows, tuple(notices))


def used_late(what: str) -> str:
    """The notice for values that wait because a closing time is missing."""
    return (
        f"The {what} are used a bar late, as it is not known that they are set before the prices "
        f"close. {HOW_TO_GIVE_TIMES}"
    )


def _taken(values: Any, rows: np.ndarray, at: pd.Series | pd.DataFrame | pd.Index) -> Any:
    found = values.set_axis(pd.RangeIndex(len(values))).reindex(rows)
    found.index = at if isinstance(at, pd.Index) else at.index
    clock = clock_of(at)  # they are now known when the prices are
    found.attrs = {}
    return closing_at(found, clock) if clock else found


class _Meeting(NamedTuple):
    """Daily or slower values and prices, with the day on which each row of them ends."""

    values: pd.Series | pd.DataFrame
    prices: pd.Series | pd.DataFrame | pd.Index
    own: np.ndarray
    wanted: np.ndarray
    what: str

    def rows(
        self, own_clock: Clock | None, clock: Clock | None, untimed: Untimed, settled: bool
    ) -> tuple[np.ndarray, list[str]]:
        """The row of the values that is the latest at each close, or -1, and any notice."""
        same_day, day_before = self._on("right"), self._on("left")
        if own_clock and clock:
            return self._by_clocks(own_clock, clock, settled), []
        if untimed != "presumed":
            return same_day if untimed == "together" else day_before, []
        abroad = not share_holidays(self.own, self.wanted)
        rows = same_day
        if abroad or own_clock:
            rows = self._by_clocks(
                own_clock or presumed_clock(self.values.index),
                clock or presumed_clock(pd.DatetimeIndex(self.wanted)),
                settled,
            )
        if (rows < same_day).sum() > (day_before < same_day).sum() / 2:
            return rows, [used_late(self.what)]
        if (since := self._follow_since(abroad)) is None:
            return rows, []
        start = f" from {self.wanted[since]}" if since else ""
        notice = (
            f"The {self.what} are used a bar late{start}: the prices follow them by a day, as "
            f"those of a market that closes first do. {HOW_TO_GIVE_TIMES}"
        )
        late = np.where(np.arange(len(rows)) >= since, np.minimum(rows, day_before), rows)
        return late, [notice]

    def _on(self, side: Literal["left", "right"]) -> np.ndarray:
        return np.searchsorted(self.own, self.wanted, side) - 1

    def _by_clocks(self, own_clock: Clock, clock: Clock, settled: bool) -> np.ndarray:
        if own_clock == clock:
            return self._on("right")
        closes = clock.closes(self.wanted, earliest=True) + settled * SETTLING.to_timedelta64()
        moments = np.maximum.accumulate(own_clock.closes(self.own))
        return np.searchsorted(moments, closes, "right") - 1

    def _follow_since(self, abroad: bool) -> int | None:
        """The close from which the prices are seen to follow the values, if they ever are."""
        close = self.prices.get("close") if isinstance(self.prices, pd.DataFrame) else self.prices
        follower, leader = _as_numbers(close), _as_numbers(self.values)
        if follower is None or leader is None:
            return None
        _, rows, own_rows = np.intersect1d(self.wanted, self.own, return_indices=True)
        since = follows_since(follower[rows], leader[own_rows], abroad)
        if since is None or since >= len(rows):
            return None
        return int(rows[since]) if since else 0


def _as_numbers(values: object) -> np.ndarray | None:
    if not isinstance(values, pd.Series):
        return None
    if values.dtype.kind in "fiub":
        return values.to_numpy(np.float64, na_value=np.nan)
    return pd.factorize(values)[0].astype(np.float64)


def _last_days(own: pd.Index, dates: pd.Index, stands: bool) -> tuple[np.ndarray, np.ndarray]:
    """The latest day on which each value can end, and the earliest on which each bar can."""
    if stands:
        return _first_days(own), _first_days(dates)
    periods = periods_per_year(dates)
    ends = period_ends(own, every_day=periods == 365)
    wanted = period_ends(dates, sure=True).to_numpy()
    if periods == periods_per_year(own) and is_slower_than_daily(dates):
        # Weeks that are stamped as the values are, or on their Monday, end when those do.
        stamps = pd.DatetimeIndex(_first_days(dates))
        on_mondays = periods == 52 and np.median(stamps[:22].day_of_week) == 0
        alike = stamps.isin(_first_days(own)) | on_mondays
        same_ends = period_ends(dates, every_day=True).to_numpy()
        if getattr(own, "freqstr", None) == "W-SUN":
            same_ends = np.where(stamps.day_of_week == 6, stamps, same_ends)
        wanted = np.where(alike | (wanted > stamps), same_ends, wanted)
    return ends.to_numpy(), wanted


def _first_days(stamps: pd.Index) -> np.ndarray:
    first = stamps.start_time if isinstance(stamps, pd.PeriodIndex) else stamps.tz_localize(None)
    return first.to_numpy()


def _has_times(stamps: np.ndarray) -> bool:
    return bool((stamps[:22] != stamps[:22].astype("M8[D]")).any())


def _rows_by_stamp(
    own: np.ndarray, wanted: np.ndarray, stands: bool, untimed: Untimed
) -> np.ndarray:
    """For stamps that have times of day, which say more than a clock does."""
    if not (stands or _has_times(own)):
        own = own + _DAY  # a day's value comes after its hourly bars
    elif untimed == "late":
        wanted = wanted.astype("M8[D]") - np.timedelta64(1, "s")
    return np.searchsorted(own, wanted, "right") - 1


def _period_and_a_half(stamps: pd.Index) -> int:
    return int(1.5 * 365 // periods_per_year(stamps))


def _ended_early(what: str, last: object, close: object, stands: bool) -> str:
    outcome = "The last is carried on" if stands else "The last is too old to be used"
    return (
        f"The {what} stop on {day_name(last)}, but the prices go on to "
        f"{day_name(close)}. {outcome}. Bring them up to date."
    )
