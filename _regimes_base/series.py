"""The front door for prices and returns, and a year's worth of their periods."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.checks import positive_number
from _regimes_base.columns import numbers, with_bar_names
from _regimes_base.frames import as_pandas, dated, has_dates
from _regimes_base.reading.adjustment import outside_range, ruined_at, with_total_loss
from _regimes_base.reading.late_closes import first_late_close, ranges_before_closes
from _regimes_base.units import refuse_gross_returns, refuse_percentages, refuse_prices

TRADING_DAYS = 252
SAME_PRICE = 1e-6  # vendors keep prices in single precision
_FIRST_DATES = 22
_FOUR_DAYS_A_WEEK = 200
_DAYS_A_YEAR = 365.25


def day_name(label: object) -> str:
    """An index label as a message should show it: a date without its midnight."""
    if not isinstance(label, pd.Timestamp):
        return str(label)
    return f"{label:%Y-%m-%d}" if label == label.normalize() else f"{label:%Y-%m-%d %H:%M}"


def closes(prices: Any) -> pd.Series:
    """The closes of ``prices`` as positive floats, oldest first.

    ``prices`` is a Series, a table of pandas or polars, or an array. Dates may be in a column, as
    text and in any order. Columns are known by the names that files use; an adjusted close wins.
    """
    return _checked(prices)[1]


def price_table(prices: Any) -> pd.DataFrame:
    """``prices`` as a table with the "close" of `closes`, bars to match, and other columns.

    A bar whose close is outside its range has no open, high or low, so nothing trades on them.
    Where closes are a day late, as Yahoo's for currencies, each gets the range that led up to it.
    """
    table, close = _checked(prices)
    if table is None:
        return close.to_frame("close")
    table = table.copy()
    if "open" in table and "high" in table and "low" in table:
        bars = {role: numbers(table[role]) for role in ("open", "high", "low", "close")}
        if (first := first_late_close(bars)) is not None:
            table = table.assign(**ranges_before_closes(bars, first))
    if (outside := bars_off_their_close(table, close.to_numpy())).any():
        for name in table.columns.intersection(["open", "high", "low"]):
            table[name] = table[name].mask(outside)
    return table


def unedited_table(prices: Any) -> pd.DataFrame:
    """`price_table` with every bar as it was given. It may be the caller's own table."""
    table, close = _checked(prices)
    return close.to_frame("close") if table is None else table


def bars_off_their_close(table: pd.DataFrame, close: np.ndarray) -> np.ndarray:
    """The rows whose close is outside their high and low, as when only closes were adjusted."""
    if not ("high" in table and "low" in table):
        return np.zeros(len(table), dtype=bool)
    return outside_range(numbers(table["high"]), numbers(table["low"]), close)


def checked_returns(
    returns: Any, name: str = "returns", *, scale_free: bool = False, missing: bool = False
) -> Any:
    """A Series or table of returns as floats, oldest first, refused if they are something else.

    Parameters
    ----------
    name
        What messages call the returns, as a plural.
    scale_free
        The caller's answer does not depend on the unit, so percentages will do.
    missing
        The caller handles missing values.
    """
    returns = dated(returns, name)
    if not isinstance(returns, pd.Series | pd.DataFrame):
        is_table = isinstance(returns, dict) or np.ndim(returns) == 2
        returns = pd.DataFrame(returns) if is_table else pd.Series(returns)
    try:
        returns = returns.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"The {name} must be numbers, with a row for each bar.") from None
    if has_dates(returns.index):
        require_order(returns.index, f"the {name}")
    values = returns.to_numpy()
    columns = values[:, None] if values.ndim == 1 else values
    faulty = np.isinf(columns) if missing else ~np.isfinite(columns)
    if faulty.any():
        day = day_name(returns.index[faulty.any(axis=1).argmax()])
        raise ValueError(
            f"The {name} have a missing or infinite value at {day}. Correct or drop that row."
        )
    refuse_prices(columns, name, scale_free)
    if not scale_free:
        refuse_percentages(columns, name, periods_per_year(returns.index))
    return returns


def _checked(prices: Any) -> tuple[pd.DataFrame | None, pd.Series]:
    """The table, if ``prices`` are one, and the closes."""
    given = as_pandas(prices)
    if isinstance(given, np.ndarray) and given.ndim == 2:
        given = pd.DataFrame(given)
    prices, table = dated(given, "prices"), None
    if isinstance(given, pd.DataFrame):
        rows = prices.to_frame() if isinstance(prices, pd.Series) else prices
        table = with_bar_names(rows, lambda row: day_name(rows.index[row]))
        close = table["close"]
    else:
        close = prices if isinstance(prices, pd.Series) else pd.Series(prices)
    if close.dtype != np.float64:
        close = pd.Series(numbers(close), close.index, name=close.name)
        table = None if table is None else table.assign(close=close.to_numpy())
    if close.index.nlevels > 1:
        raise ValueError(
            "The prices have an index of several levels, as for several symbols. Pass one symbol's "
            "prices, or read the table with regimes.load_markets."
        )
    if not (close.to_numpy() > 0).all():
        table, close = _to_total_loss(table, close)
    values = close.to_numpy()
    sound = (values > 0) & (values < np.inf)
    if not sound.all():
        first = int(sound.argmin())
        raise ValueError(
            f"The close on {day_name(close.index[first])} is {values[first]:g}, but prices must be "
            "positive numbers. Correct or drop that row, and pass prices, not returns."
        )
    if has_dates(close.index) and not close.index.is_unique:
        once = _first_of_each_date(close)
        table, close = None if table is None else table[once], close[once]
    require_order(close.index, "the prices")
    refuse_gross_returns(values)
    if (carried := getattr(given, "attrs", None)) and not close.attrs:  # such as the clock
        close.attrs = carried
        if table is not None:
            table.attrs = carried
    return table, close


def _to_total_loss(
    table: pd.DataFrame | None, close: pd.Series
) -> tuple[pd.DataFrame | None, pd.Series]:
    """The rows up to a bankruptcy, if the closes end in one."""
    close = pd.Series(with_total_loss(close.to_numpy()), close.index, name=close.name)
    if (end := ruined_at(close.to_numpy())) is None:
        return table, close
    close = close.iloc[: end + 1]
    return None if table is None else table.iloc[: end + 1].assign(close=close.to_numpy()), close


def _first_of_each_date(close: pd.Series) -> np.ndarray:
    values, repeated = close.to_numpy(), close.index.duplicated()
    differing = repeated[1:] & (np.abs(np.diff(values)) > SAME_PRICE * values[1:])
    if differing.any():
        at = int(differing.argmax())
        raise ValueError(
            f"{day_name(close.index[at])} has two different closes, {values[at]:.10g} and "
            f"{values[at + 1]:.10g}. Keep one row a date, and pass one symbol at a time."
        )
    return ~repeated


def require_order(index: pd.Index, name: str) -> None:
    """Refuse labels that repeat or run backwards, where earlier rows would not be the past."""
    if not (index.is_monotonic_increasing and index.is_unique):
        first = int((index[1:] > index[:-1]).argmin()) + 1
        raise ValueError(
            f"The dates of {name} must ascend, but {day_name(index[first])} follows "
            f"{day_name(index[first - 1])}. Sort the rows, and keep one a date."
        )


def is_dates(index: pd.Index) -> bool:
    """Whether the labels are dates, of any type or as ISO text."""
    if index.inferred_type == "string":
        return bool(index.str.match(r"\d{4}-\d\d-\d\d").all())
    return index.inferred_type in ("datetime64", "datetime", "date", "period")


def check_ascending(index: pd.Index, name: str) -> None:
    """Refuse dated rows out of order. Other labels, as of a shuffled table, say nothing of time."""
    if is_dates(index):
        require_order(index, name)


def periods_per_year(index: pd.Index, given: float | None = None) -> float:
    """``given``, or what the dates imply, such as 252, 365, 52, 26 or 12. Without dates, 252.

    Only the first dates count, so that later data never changes an earlier annualised value.
    """
    if given is not None:
        positive_number("periods_per_year", given)
        return given
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 2:
        return TRADING_DAYS
    stamps = (index if index.tz is None else index.tz_localize(None)).values
    days = stamps[:_FIRST_DATES].astype("datetime64[D]").astype(np.int64)
    if 4 * np.count_nonzero(days[1:] == days[:-1]) < len(days):
        return _periods_of(days.tobytes())
    # Several bars a day. The first and last days may be cut short, as may the eve of a holiday.
    first = stamps[stamps < stamps[0] + np.timedelta64(_FIRST_DATES, "D")]
    days, bars = np.unique(first.astype("datetime64[D]").astype(np.int64), return_counts=True)
    usual = int(np.sort(bars)[len(bars) // 2])
    return usual * _days_a_year(days[2 * bars > usual])


def week_and_month(periods: float) -> tuple[int, int]:
    """How many bars each has at so many ``periods`` a year, and at least one."""
    return max(round(periods / 52), 1), max(round(periods / 12), 1)


def usual_horizons(periods: float) -> tuple[int, ...]:
    """The bars in one bar, a week and a month, each length once."""
    return tuple(dict.fromkeys((1, *week_and_month(periods))))


def is_slower_than_daily(index: pd.Index) -> bool:
    """Whether there are fewer than four bars a week."""
    return periods_per_year(index) < _FOUR_DAYS_A_WEEK


@lru_cache(maxsize=64)
def _periods_of(first_days: bytes) -> float:
    """Every step of a study asks again, about the same few calendars."""
    return _days_a_year(np.unique(np.frombuffer(first_days, np.int64)))


def _days_a_year(days: np.ndarray) -> float:
    """How many dates a year has, if they go on like these distinct day numbers."""
    gaps = np.sort(np.diff(days))
    typical = gaps[len(gaps) // 2] if len(gaps) else 1
    if typical == 1 or (typical <= 4 and len(gaps) < 8):
        bars = np.bincount(days % 7)
        if np.count_nonzero(bars) == 7:
            return 365
        # One Saturday session does not make a six-day week, nor one holiday a week of four.
        if len(days) < _FIRST_DATES or np.count_nonzero(bars) == 5:
            return TRADING_DAYS
        weekdays = max(int((bars > 1).sum()), min(int((bars > 0).sum()), 5))
        return round(TRADING_DAYS * weekdays / 5)
    # A missing week or month says nothing of the spacing. Shorter gaps vary with the weekend.
    usual = gaps[np.abs(gaps - typical) <= 0.3 * typical if typical > 5 else gaps <= 7]
    periods = _DAYS_A_YEAR / float(usual.mean())
    for common in (52, 12, 4, 2, 1):
        if abs(periods / common - 1) < (0.05 if len(gaps) > 3 else 0.2):
            return common
    return round(periods) if periods > 2 else periods
