"""The terms on which a rule is traded."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.checks import known_name, number, whole_number
from _regimes_base.clock import known
from _regimes_base.series import day_name, periods_per_year
from strategies._inputs import Floats

FILLS = ("close", "next_open", "overnight", "intraday")

# What leverage pays when there is no cash rate: about what bills have paid.
USUAL_INTEREST = 0.05

_CASH_RATE = "cash_rate (0.01 is 1% a year)"
# Bills have paid up to 17% in dollars and 50% in lira, but 0.9 is nearly always meant as 0.9%.
_LOWEST_RATE, _HIGHEST_RATE = -0.1, 0.25


class Rates(NamedTuple):
    """What one unit earns or pays over each period."""

    cash: Floats
    borrow: Floats  # the fee on a short position
    margin: Floats  # what borrowed money costs beyond the cash rate


@dataclass(frozen=True, eq=False)
class Terms:
    """What trading costs and when it happens, checked.

    Use it to give several calls the same terms, as ``terms=``. A keyword beside it, such as
    ``cost_bps=0``, takes the place of that one term.

    Parameters
    ----------
    cost_bps : float
        The cost of trading one unit; going from long to short trades two.
    delay : int
        Bars between a decision and its trade.
    fill : str
        When a position that is decided at a close is held: "close", from that close to the next;
        "next_open", from the next open to the one after; "overnight", from that close to the next
        open; "intraday", from the next open to its close. The last two pay to get in and out
        every day.
    borrow_rate : float
        The yearly fee on short positions; 0.01 is 1%.
    cash_rate : float or Series, optional
        The yearly rate that cash earns and leverage pays. Of a Series, the latest value at each
        close applies. A number above 0.25 is taken for a percentage, and refused. Without a rate,
        cash earns nothing and leverage pays 5%; with 0, both are free.

    See Also
    --------
    backtest : How the terms enter each day's return.

    Examples
    --------
    >>> Terms(fill="Next open").fill
    'next_open'
    """

    cost_bps: float = 1.0
    delay: int = 0
    fill: str = "close"
    borrow_rate: float = 0.0
    cash_rate: float | pd.Series | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            cost_bps=number("cost_bps", self.cost_bps),
            delay=whole_number("delay", self.delay, 0, 10**6),
            fill=known_name("fill", self.fill, FILLS),
            borrow_rate=number("borrow_rate", self.borrow_rate),
        )
        if not isinstance(self.cash_rate, pd.Series | None):
            _refuse_percentage(number(_CASH_RATE, self.cash_rate, -100, 100), "is")

    @classmethod
    def of(
        cls,
        terms: "Terms | None",
        cost_bps: float | None = None,
        delay: int | None = None,
        fill: str | None = None,
        borrow_rate: float | None = None,
        cash_rate: float | pd.Series | None = None,
    ) -> "Terms":
        """``terms`` or the defaults, with each of the others that a call was given."""
        if not isinstance(terms, cls | None):
            raise ValueError(f"terms must be a Terms, such as Terms(cost_bps=5); got {terms!r}.")
        given: tuple[Any, ...] = cost_bps, delay, fill, borrow_rate, cash_rate
        pairs = zip(given, vars(terms or cls()).values(), strict=True)
        return cls(*(kept if new is None else new for new, kept in pairs))

    def __str__(self) -> str:
        fill = "" if self.fill == "close" else f", {self.fill.replace('_', '-')} fill"
        return f"{self.cost_bps:g} bp a trade, delay {self.delay}{fill}"

    @property
    def round_trip(self) -> bool:
        """Whether every position is closed within its day."""
        return self.fill in ("overnight", "intraday")

    @property
    def at_the_close(self) -> bool:
        """Whether positions are taken at a close, and not at the next open."""
        return self.fill in ("close", "overnight")

    @property
    def at_the_signal(self) -> bool:
        """Whether a trade is made at the very close that decided it, and shares its errors."""
        return self.at_the_close and not self.delay

    @property
    def margin(self) -> float:
        """The yearly interest on leverage beyond the cash rate."""
        return USUAL_INTEREST if self.cash_rate is None else 0.0

    def rates(self, starts: pd.Index, years: Floats) -> Rates:
        """Those of the periods that begin at ``starts``, and last so many ``years``."""
        given = self.cash_rate
        cash = _known_rates(given, starts) if isinstance(given, pd.Series) else given or 0.0
        return Rates(*(_compounded(rate, years) for rate in (cash, self.borrow_rate, self.margin)))

    def for_one_trade(self, dates: pd.Index) -> dict[str, float | str | None]:
        """Plain keywords of a backtest of the bar after ``dates``, as a ledger can store them."""
        plain = {name: value for name, value in vars(self).items() if name != "delay"}
        if not isinstance(self.cash_rate, pd.Series):
            return plain
        if (latest := float(_known_rates(self.cash_rate, dates)[-1])) <= _HIGHEST_RATE:
            return plain | {"cash_rate": latest}
        # So high a number would be taken for a percentage, so these are the rates of one bar.
        cash, borrow, _ = (rate.item() for rate in self.usual_rates(dates, periods_per_year(dates)))
        return plain | {"cash_rate": cash, "borrow_rate": borrow, "periods_per_year": 1}

    def usual_rates(self, dates: pd.Index, periods: float) -> Rates:
        """Those of one bar of the usual length, at the cash rate of the last of ``dates``."""
        rates = self.rates(dates, np.full(len(dates), 1 / periods))
        return Rates(*(each[-1:] for each in rates))


def _known_rates(given: pd.Series, dates: pd.Index) -> Floats:
    rates = (
        known(given, dates, "cash_rate values", lifetime=math.inf)
        .announced()
        .to_numpy(dtype=np.float64, na_value=np.nan)
    )
    if np.isnan(rates[0]):
        raise ValueError(f"cash_rate has no value on or before {day_name(dates[0])}.")
    for extreme in (rates.min(), rates.max()):
        number(_CASH_RATE, float(extreme), -0.5, 1.0)
    if rates.min() < _HIGHEST_RATE / 5 or rates.min() == rates.max():
        # A rate that is ever low, or never moves, is not that of a high inflation.
        _refuse_percentage(float(rates[np.abs(rates).argmax()]), "reaches")
    return rates


def _refuse_percentage(rate: float, verb: str) -> None:
    if not _LOWEST_RATE <= rate <= _HIGHEST_RATE:
        raise ValueError(
            f"{_CASH_RATE} {verb} {rate:g}, which is {rate:.0%} a year. If you mean {rate:g}%, "
            f"pass {rate / 100:g}. Rates that really are so high go in a Series, by date."
        )


def _compounded(yearly: float | Floats, years: Floats) -> Floats:
    return np.expm1(np.log1p(yearly) * years) if np.any(yearly) else np.zeros(len(years))
