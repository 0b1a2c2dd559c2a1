"""Dates from text or numbers, with one order of day, month and year for the whole column."""

import contextlib
import datetime
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .clocks import by_written_times, days_of_unix_times, local_times
from .errors import DataError, quoted
from .names import plain
from .numbers import Column, matches, parse_numbers, sample

ORDERS = ("dmy", "mdy", "ymd")
NO_DATE = np.datetime64("NaT", "D")

# English, German, French, Spanish, Portuguese, Italian, Polish and Russian. Any unique beginning
# will do.
_MONTHS = (
    "january januar janner janvier enero janeiro gennaio styczen stycznia январь января",
    "february februar fevrier febrero fevereiro febbraio luty lutego февраль февраля",
    "march marz maerz mrz mars marzo marco marzec marca марта",
    "april avril abril aprile kwiecien kwietnia апрель апреля",
    "may mai mayo maio maggio maja маи мая",
    "june juni juin junio junho giugno czerwiec czerwca июнь июня",
    "july juli juillet julio julho luglio lipiec lipca июль июля",
    "august aout agosto sierpien sierpnia августа",
    "september septembre septiembre setembro settembre wrzesien wrzesnia сентябрь сентября",
    "october oktober octobre octubre outubro ottobre pazdziernika октябрь октября",
    "november novembre noviembre novembro listopada ноябрь ноября",
    "december dezember decembre diciembre dezembro dicembre grudzien grudnia декабрь декабря",
)

# These patterns are matched against lower-case text, by Python and by Arrow alike.
_WORD = "[a-zà-ž\u0430-\u044f]{3,}"
_JOIN = "(?:st|nd|rd|th|er)?(?: de |[-/.,_ \u00a0年月년월]{1,3})"
_WEEKDAY = r"(?:[a-zà-ž-]{2,}[.,]{0,2} +)??"
_CLOCK = r"(?:\d\d?[:h]\d\d|\d{6})[-+:./()\w " + "\u202f]*"
_TIME = rf"(?:(?:[t_]|,? +){_CLOCK}|z| utc|[-+]\d\d:\d\d)?"
_FULL = (
    rf"^{_WEEKDAY}(?P<a>\d{{4}}|\d\d?|{_WORD}){_JOIN}(?P<b>\d\d?|{_WORD}){_JOIN}"
    rf"(?P<c>\d{{4}}|\d\d?)[.日일]?{_TIME}$"
)
# The commonest case, which the simpler pattern splits several times faster.
_ONLY_DIGITS = r"^(\d{4}|\d\d?)[-/.]\d\d?[-/.](\d{4}|\d\d?)([ t]\d\d:\d\d[-+:.\dz]*)?$"
_DIGITS = r"^(?P<a>\d+)[-/.](?P<b>\d+)[-/.](?P<c>\d+)"
_YEAR, _MONTH = r"(1[789]\d\d|2[01]\d\d)", r"(0[1-9]|1[0-2])"
# Shorter spellings, and how each is written in full. A month stands for its first day.
_SHORT = (
    (rf"^{_YEAR}{_MONTH}([0-3]\d)(?:\.0|\d{{6}}|[ t][\d:]{{4,8}}z?)?$", r"\1-\2-\3"),
    (rf"^([0-3]?\d)([0-3]\d){_YEAR}$", r"\1-\2-\3"),
    (rf"^(\d\d?)({_WORD})(\d{{4}}|\d\d)$", r"\1-\2-\3"),
    (rf"^{_YEAR}[-/m]{_MONTH}$", r"\1-\2-01"),
    (rf"^({_WORD}|\d\d)[-/ ]{_YEAR}$", r"\2-\1-01"),
)
_WRITTEN = re.compile("|".join([_FULL, *(pattern for pattern, _ in _SHORT)]), re.ASCII)
_COUNT = r"^-?\d{1,19}(?:[.,]\d+)?$"
_SIX_DIGITS = r"^(\d\d)([0-3]\d)(\d\d)$"  # 230313 in any order, or the month 202303
_MONTH_ALONE = rf"^{_YEAR}{_MONTH}$"
_SERIALS = (5_000, 80_000)  # Excel's days from 1913 to 2119
EXCEL_1900, EXCEL_1904 = np.datetime64("1899-12-30"), np.datetime64("1904-01-01")


class _Fields(NamedTuple):
    """The three numbers of each date as written, and what fixes their order."""

    numbers: np.ndarray  # 3 x cells
    lengths: np.ndarray  # in digits; 0 for the name of a month
    found: np.ndarray


def is_written_date(cell: str) -> bool:
    """Whether ``cell`` is spelled like a date, valid or not."""
    cell = cell.lower()
    if len(cell) > 80 or not _WRITTEN.match(cell):
        return False
    words = re.findall(_WORD, cell)
    # "Total 2024" and "Page 1 of 12" have the shape, but no month.
    return len(re.findall(r"\d+", cell)) > 2 or not words or any(map(_month_number, words))


def is_counted_date(cell: str) -> bool:
    """Whether ``cell`` could be an Excel serial, a Unix time or a date in six digits."""
    if not re.match(_COUNT, cell):
        return False
    count = float(cell.replace(",", "."))
    serial = _SERIALS[0] <= count <= _SERIALS[1]
    return serial or abs(count) >= 1e7 or bool(re.match(_SIX_DIGITS, cell))


def local_days(stamps: pd.DatetimeIndex) -> np.ndarray:
    """The day of each bar: as written, unless the week begins on Sunday evening."""
    return local_times(stamps).astype("datetime64[D]")


def parse_dates(
    column: Column,
    order: str | None,
    where: Callable[[int], str],
    epoch: np.datetime64 = EXCEL_1900,
) -> np.ndarray:
    """The day of each cell, NaT where it is not spelled like a date.

    ``where`` names a row, and ``epoch`` is the day from which Excel's serials count.
    """
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "M":
            return local_days(pd.DatetimeIndex(column))
        whole = np.where(np.abs(column) < 9e18, column, 0).astype(np.int64)
        column = pc.if_else(np.abs(column) < 9e18, pa.array(whole).cast(pa.string()), "")
    few = sample(column)
    with contextlib.suppress(pa.ArrowInvalid):
        few.cast(pa.date32())  # a failing cast is slow, so fail on a few cells if at all
        return column.cast(pa.date32()).to_numpy(zero_copy_only=False)
    counts = few.filter(matches(few, _COUNT)).to_pylist()
    if 2 * matches(few, _SIX_DIGITS).sum() > len(counts) > 0:
        return _from_six_digits(column, order, where)
    written = sum(map(is_written_date, few.to_pylist()))
    if len(counts) - sum(map(is_written_date, counts)) > written:
        return _from_counts(column, where, epoch)
    return by_written_times(_from_text(column, order, where), column)


def _from_six_digits(
    column: pa.Array, order: str | None, where: Callable[[int], str]
) -> np.ndarray:
    digits = column.filter(matches(column, _SIX_DIGITS))
    if order or not matches(digits, _MONTH_ALONE).all():
        return _from_text(
            pc.replace_substring_regex(column, _SIX_DIGITS, r"\1-\2-\3"), order, where
        )
    if len(digits.unique()) <= 12:
        raise DataError(
            f"{quoted(digits[0])} could be a month or a day, and no other date settles it",
            "Write months as 2024-01, or name the order of a day: date_order='ymd' (--date-order).",
        )
    return _from_text(pc.replace_substring_regex(column, _MONTH_ALONE, r"\1-\2-01"), None, where)


def _from_counts(column: pa.Array, where: Callable[[int], str], epoch: np.datetime64) -> np.ndarray:
    numeric = pc.if_else(matches(column, _COUNT), pc.replace_substring(column, ",", "."), "")
    counts = parse_numbers(numeric, ".")[0]
    found = ~np.isnan(counts)
    size = np.median(np.abs(counts[found]))
    counts = np.nan_to_num(counts)
    if size < 1e7:
        days = epoch + np.clip(counts, 0, 1e7).astype(np.int64)
        possible = (counts >= _SERIALS[0]) & (counts <= _SERIALS[1])
    else:
        per_second = 1000 ** int(np.searchsorted([1e10, 1e13, 1e16], size))
        seconds = np.clip(counts / per_second, -1e11, 1e11).astype(np.int64)
        days = days_of_unix_times(seconds, found)
        possible = np.abs(seconds) < 7e9
    if (found & ~possible).any():
        row = int((found & ~possible).argmax())
        raise DataError(
            f"{where(row)}: {quoted(column[row])} is not a date", "Write dates as 2024-01-31."
        )
    return np.where(found, days, NO_DATE)


def _from_text(column: pa.Array, order: str | None, where: Callable[[int], str]) -> np.ndarray:
    encoded = column.dictionary_encode()
    spelled = _split(pc.utf8_lower(encoded.dictionary))
    codes = encoded.indices.to_numpy()
    rows = np.flatnonzero(spelled.found[codes])
    numbers, lengths = spelled.numbers[:, codes[rows]], spelled.lengths[:, codes[rows]]
    days = np.full(len(column), NO_DATE)
    if not len(rows):
        return days

    orders = [order] if order else ORDERS if (lengths.max(axis=0) < 4).any() else ORDERS[:2]
    readings = {name: _read_as(name, numbers, lengths) for name in orders}
    valid = {name: read for name, read in readings.items() if not np.isnat(read).any()}
    if not valid:
        name = min(readings, key=lambda name: np.isnat(readings[name]).sum())
        row = rows[np.isnat(readings[name]).argmax()]
        reason = f"with date_order={order!r} (--date-order)" if order else "like the others"
        raise DataError(
            f"{where(row)}: {quoted(column[row])} is not a date when read {reason}", "Correct it."
        )
    (name, read), *rivals = _without_yearly(valid).items()
    for rival_name, rival in rivals:
        if (rival != read).any():
            at = int((rival != read).argmax())
            raise DataError(
                f"{where(rows[at])}: {quoted(column[rows[at]])} could be {read[at]} or "
                f"{rival[at]}, and no other date settles it",
                f"Name the order: date_order={name!r} or {rival_name!r} (--date-order).",
            )
    _refuse_half_converted(read, numbers, lengths, lambda at: where(rows[at]))
    days[rows] = read
    return days


def _split(text: pa.Array) -> _Fields:
    parts = pc.extract_regex(text, _DIGITS if matches(text, _ONLY_DIGITS).all() else _FULL)
    if parts.null_count:
        for pattern, in_full in _SHORT:
            text = pc.replace_substring_regex(text, pattern, in_full)
        parts = pc.extract_regex(text, _FULL)
    found = parts.is_valid().to_numpy(zero_copy_only=False)
    numbers, lengths = np.zeros((2, 3, len(text)), np.int32)
    for place, field in enumerate(parts.flatten()):
        encoded = field.fill_null("0").dictionary_encode()
        words, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        numbers[place] = np.take(
            [int(w) if w.isdigit() else _month_number(w) for w in words], codes
        )
        lengths[place] = np.take([len(w) if w.isdigit() else 0 for w in words], codes)
    found &= ~((lengths == 0) & (numbers == 0)).any(axis=0)  # a word that is no month
    return _Fields(numbers, lengths, found)


def _month_number(word: str) -> int:
    start = plain(word)
    months = [n for n, names in enumerate(_MONTHS, 1) if f" {start}" in f" {names}"]
    return months[0] if len(months) == 1 and len(start) >= 3 else 0


def _read_as(order: str, numbers: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The dates under ``order``, which a four-digit year or a month's name overrules."""
    a, b, c = numbers[0], numbers[1], numbers[2]
    year_first = (lengths[0] == 4) | ((order == "ymd") & (lengths[2] < 4) & (lengths[0] > 0))
    month_first = ~year_first & ((lengths[0] == 0) | ((order == "mdy") & (lengths[1] > 0)))
    month: np.ndarray = np.where(month_first, a, b)
    day = np.where(year_first, c, np.where(month_first, b, a))
    year_length = np.where(year_first, lengths[0], lengths[2])
    year = _with_century(np.where(year_first, a, c), year_length == 2)
    first = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = first.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid = (
        (month >= 1)
        & (month <= 12)
        & (day >= 1)
        & (dates.astype("M8[M]") == first)
        & (year_length > 1)
    )
    if order == "ymd":
        valid &= year_first | (lengths[:2] == 0).any(axis=0)
    return np.where(valid, dates, NO_DATE)


def _with_century(year: np.ndarray, short: np.ndarray) -> np.ndarray:
    """Two-digit years end no later than next year, and run on unbroken if the rows do."""
    if not short.any():
        return year
    latest = datetime.date.today().year + 1
    steps = (np.diff(year) + 50) % 100 - 50
    if short.all() and (np.abs(steps) <= 1).all():
        unbroken = year[0] + np.concatenate([[0], np.cumsum(steps)])
        return unbroken + (latest - unbroken.max()) // 100 * 100
    return np.where(short, latest - (latest - year) % 100, year)


def _without_yearly(readings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Drop a reading that takes the days of 23/06/26, 24/06/26, ... for years."""
    if "ymd" not in readings or len(readings["ymd"]) < 2:
        return readings
    steps = {name: np.abs(np.diff(read).astype(np.int64)) for name, read in readings.items()}
    yearly = {name for name, step in steps.items() if (step > 300).sum() > (step > 0).sum() / 2}
    return {name: read for name, read in readings.items() if name not in yearly} or readings


def _refuse_half_converted(
    dates: np.ndarray, numbers: np.ndarray, lengths: np.ndarray, where: Callable[[int], str]
) -> None:
    """A spreadsheet set to another order swaps the dates that it can, and leaves the rest."""
    converted = lengths[0] == 4
    if converted.all() or not converted.any() or (numbers[2, converted] > 12).any():
        return
    steps = np.diff(dates).astype(np.int64)
    if (steps > 0).any() and (steps < 0).any():
        raise DataError(
            f"{where(int(converted.argmax()))}: a spreadsheet seems to have converted only the "
            "dates up to the 12th, swapping day and month",
            "Use the vendor's original file.",
        )
