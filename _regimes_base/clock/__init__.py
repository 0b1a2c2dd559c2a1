"""When each dated value is known. Whatever joins two calendars does it here, with `known`."""

from ._clocks import Clock, ClockLike, clock_of, closing_at, presumed_clock, share_holidays
from ._exchanges import EXCHANGES, SETTLING, exchange_in, sessions
from ._join import HOW_TO_GIVE_TIMES, Known, Untimed, known, used_late
from ._leads import Lead, leads
from ._periods import closing_days, end_of_last_period, period_ends, period_eves

__all__ = [
    "EXCHANGES",
    "HOW_TO_GIVE_TIMES",
    "SETTLING",
    "Clock",
    "ClockLike",
    "Known",
    "Lead",
    "Untimed",
    "clock_of",
    "closing_at",
    "closing_days",
    "end_of_last_period",
    "exchange_in",
    "known",
    "leads",
    "period_ends",
    "period_eves",
    "presumed_clock",
    "sessions",
    "share_holidays",
    "used_late",
]
