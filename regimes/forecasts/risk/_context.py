"""The market and the implied volatilities: read once, then joined to each symbol by the clock."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.alignment import by_row
from _regimes_base.clock import Known, clock_of, known
from _regimes_base.frames import dated, dated_like
from _regimes_base.outliers import FEWEST_RETURNS
from _regimes_base.reading.names import meaning
from _regimes_base.series import closes, day_name, price_table
from regimes.models._har import smooth

from ._history import LONG_RUN, History, TooShortError

logger = logging.getLogger("regimes.forecasts")

Table: TypeAlias = pd.Series | pd.DataFrame
Implied: TypeAlias = Table | Sequence[Table] | Mapping[str, Table]

MARKET, IMPLIED = "market", "implied"
MOST_IMPLIED = 4
_UNNAMED = {MARKET: "the market", IMPLIED: "an implied volatility"}
_MARKET_HALF_LIVES = (1, 16, 64, 256, LONG_RUN)
_IMPLIED_HALF_LIVES = (4, 16, 64, 256)
_FURTHEST = 3.0  # in log variance
_WORST_PRINT = 2 * np.log(5)  # in log variance from its week; the VIX's worst day doubled it


class Reading(NamedTuple):
    """What one outside series said at each of a symbol's closes; NaN where it had no news."""

    kind: str
    what: str
    columns: dict[str, np.ndarray]
    is_fresh: np.ndarray


class OutsideSeries(NamedTuple):
    """A series on its own dates, and what a forecast reads of it. ``name`` may be empty."""

    kind: str
    name: str
    values: pd.Series
    columns: dict[str, np.ndarray]

    @property
    def what(self) -> str:
        """What messages call it."""
        return _what(self.kind, self.name)


@dataclass(frozen=True, eq=False)
class Context:
    """What forecasts know beyond a symbol's own bars. One serves any number of symbols.

    Attributes
    ----------
    at_the_close : bool
        Use only what is known at the close itself, as an order at that close must. A forecast is
        otherwise made in the evening, when the VIX has settled too.
    """

    series: tuple[OutsideSeries, ...] = ()
    at_the_close: bool = False
    _told: set[str] = field(default_factory=set)

    @classmethod
    def of(
        cls, market: Table | None = None, implied: Implied | None = None, like: Table | None = None
    ) -> Context:
        """From the arguments of :func:`forecast_risk`. What has no dates gets those of ``like``."""
        series = [
            _implied(name, positive_series(each, _what(IMPLIED, name), like))
            for name, each in _each_implied(implied).items()
        ]
        if market is None:
            return cls(tuple(series))
        return cls.of_market(_with_dates(market, like, _what(MARKET, ""))) + cls(tuple(series))

    @classmethod
    def of_market(cls, prices: Table, name: str = "") -> Context:
        """That of a market alone."""
        return cls((_market(name, prices),))

    def __add__(self, other: Context) -> Context:
        series = sorted(self.series + other.series, key=lambda each: each.kind != MARKET)
        return Context(tuple(series))

    @property
    def names(self) -> list[str]:
        """Those of the series, the market's first."""
        return [each.name or _UNNAMED[each.kind] for each in self.series]

    @property
    def digest(self) -> str:
        """A SHA-256 of all that a forecast reads."""
        digest = hashlib.sha256()
        for each in self.series:
            digest.update(f"{each.kind} {clock_of(each.values)}".encode())
            digest.update(pd.util.hash_pandas_object(each.values).to_numpy().tobytes())
            digest.update(np.nan_to_num([*each.columns.values()]).astype(np.float32).tobytes())
        return digest.hexdigest()

    @property
    def market(self) -> pd.Series | None:
        """The market's closes, if it has one."""
        return next((each.values for each in self.series if each.kind == MARKET), None)

    def with_column_of(self, prices: pd.DataFrame) -> Context:
        """With the column "implied" of ``prices``, if they have one and this has no other."""
        if IMPLIED not in prices.columns or any(each.kind == IMPLIED for each in self.series):
            return self
        return replace(self, series=self.series + Context.of(implied=prices[IMPLIED]).series)

    def for_orders(self) -> Context:
        """The same, for a forecast that sizes an order at the close."""
        return replace(self, at_the_close=True)

    def require_overlap(self, dates: pd.Index) -> None:
        """Refuse a series that is of other years altogether, which must be a mistake."""
        for each in self.series:
            if (known(each.values, dates, each.what, untimed="together").rows < 0).all():
                raise ValueError(
                    f"None of the {each.what} falls on a day of the prices. Check their dates."
                )

    def lateness(self, prices: pd.DataFrame) -> list[str]:
        """The notices of `read` about series that end too early, at little cost if none does."""
        last = day_name(prices.index[-1])
        behind = (each for each in self.series if day_name(each.values.index[-1]) < last)
        return [notice for each in behind for notice in self._joined(each, prices["close"]).notices]

    def read(self, history: History) -> tuple[list[Reading], list[str]]:
        """Each series at the closes of ``history``, and what the user should be told.

        A value counts only if it is new since the close before: on a wild day, yesterday's VIX
        would talk the forecast down.
        """
        readings, close = [], history.prices["close"]
        notices: list[str] = []
        for series in self.series:
            found, columns, what = self._joined(series, close), series.columns, series.what
            rows = found.rows[history.skipped :]
            is_whole = np.append(np.isfinite(sum(columns.values())), False)
            is_fresh = is_whole[rows] & (is_whole[rows].cumsum() >= FEWEST_RETURNS - 1)
            taken = {name: np.append(each, np.nan)[rows] for name, each in columns.items()}
            readings.append(Reading(series.kind, what, taken, is_fresh))
            notices += found.notices
            if not (is_fresh[-1] or found.notices):
                notices.append(
                    f"Too few of the {what} fall on days of the prices up to "
                    f"{day_name(close.index[-1])}, so the forecast is made without them."
                )
        return readings, notices

    def announce(self, notices: Iterable[str]) -> None:
        """Log each notice once, however many symbols it is true of."""
        for notice in notices:
            if notice not in self._told:
                self._told.add(notice)
                logger.warning("%s", notice)

    def _joined(self, series: OutsideSeries, close: pd.Series) -> Known:
        return known(series.values, close, series.what, lifetime=0, settled=not self.at_the_close)


def positive_series(given: Table, what: str, like: Table | None = None) -> pd.Series:
    """The one column or the closes of ``given``, without the days that have no value or zero."""
    values = _with_dates(given, like, what)
    if isinstance(values, pd.DataFrame):
        values = values.iloc[:, 0] if values.shape[1] == 1 else closes(values.dropna(how="all"))
    values = values.astype(np.float64)
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise ValueError(
            f"The {what} must be positive, but that of {day_name(wrong.idxmax())} is "
            f"{values[wrong].iloc[0]:g}. Correct or drop that day."
        )
    values = values[values > 0]
    values.attrs = dict(getattr(given, "attrs", {}))
    return values


def _what(kind: str, name: str) -> str:
    if kind == MARKET:
        return f"closes of {name or _UNNAMED[MARKET]}"
    return f"implied volatilities of {name}" if name else "implied volatilities"


def _with_dates(given: Table, like: Table | None, what: str) -> Table:
    values = dated(given if like is None else dated_like(like, given), what)
    if isinstance(values, pd.Series | pd.DataFrame):
        return values
    return pd.Series(values) if like is None else by_row(values, closes(like).index, what)


def _market(name: str, prices: Table) -> OutsideSeries:
    """Its log price, and how its variance at each speed stands to that of the last week."""
    table = price_table(prices)
    try:
        history = History(table)
    except TooShortError:
        raise ValueError(f"The market needs at least {FEWEST_RETURNS + 1} closes.") from None
    floor = 0.01 * history.level
    week = history.average(4) + floor
    columns = {
        f"market {half_life:g}": np.log((history.average(half_life) + floor) / week).clip(
            -_FURTHEST, _FURTHEST
        )
        for half_life in _MARKET_HALF_LIVES
    }
    columns["price"] = history.tamed.cumsum()
    columns["outlook"] = history.outlook / (smooth(history.squares, 64.0) + floor)
    columns = {term: history.padded(values) for term, values in columns.items()}
    return OutsideSeries(MARKET, name, table["close"], columns)


def _implied(name: str, values: pd.Series) -> OutsideSeries:
    """Its log variance, and how far that is from its averages: the premium in it drifts."""
    logs = 2 * np.log(values.to_numpy())
    around = pd.Series(logs).rolling(5, min_periods=1).median().to_numpy()
    logs[np.abs(logs - around) > _WORST_PRINT] = np.nan
    columns = {
        f"implied {half_life}": logs - smooth(logs, float(half_life))
        for half_life in _IMPLIED_HALF_LIVES
    }
    columns["volatility"] = np.exp(logs / 2)
    columns["speed"] = smooth(np.diff(logs, prepend=logs[:1]) ** 2, LONG_RUN)
    return OutsideSeries(IMPLIED, name, values, columns)


def _each_implied(implied: Implied | None) -> dict[str, Table]:
    """Each series, by its name. A table without closes has one in each column."""
    if implied is None:
        return {}
    if isinstance(implied, list | tuple) and all(np.ndim(each) for each in implied):
        implied = {f"series {place}": each for place, each in enumerate(implied, 1)}
    elif not isinstance(implied, Mapping):
        table = dated(implied, "implied volatilities")
        is_wide = isinstance(table, pd.DataFrame) and _has_no_closes(table)
        implied = {str(name): table[name] for name in table} if is_wide else {"": implied}
    if len(implied) > MOST_IMPLIED:
        raise ValueError(f"Give at most {MOST_IMPLIED} implied volatilities; got {len(implied)}.")
    return {str(name): each for name, each in implied.items()}


def _has_no_closes(table: pd.DataFrame) -> bool:
    roles = {meaning(str(name)).role for name in table.columns.get_level_values(0)}
    return table.shape[1] > 1 and table.columns.nlevels == 1 and roles <= {None, "value"}
