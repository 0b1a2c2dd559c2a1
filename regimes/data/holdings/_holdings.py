"""What an account holds, as its broker's file has it."""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from _regimes_base.currencies import DOLLARS
from _regimes_base.frames import as_pandas
from _regimes_base.reading.errors import DataError
from _regimes_base.reading.tables import Cells
from _regimes_base.results import Result
from _regimes_base.wording import counted, listed
from regimes.data._exchange_rates import ExchangeRates
from regimes.data._loading import load_exchange_rates
from regimes.data._options import ReadOptions, read_options
from regimes.data._sources import Sources, blaming, existing_file, file_name
from regimes.data.files._delimited import doubting_encoding
from regimes.data.files._formats import cells_in
from regimes.data.yahoo._source import Yahoo

from ._lines import Kind, Position, positions_in
from ._sections import merit, take_apart
from ._statement import stated_cash, stated_currency, stated_date

logger = logging.getLogger("regimes.data")

_LEFT_OUT = ["symbol", "name", "shares", "value", "currency", "reason", "line"]
_MOST_NAMED = 5


@dataclass(frozen=True, repr=False, eq=False)
class Holdings(Result):
    """What an account holds. Several accounts in one file are added up.

    Attributes
    ----------
    shares
        The number of shares by symbol, negative for a short position.
    cash
        The sum of the cash and the money-market funds that are in ``currency``.
    left_out
        The lines that are neither, with their "value" and the "reason": options, bonds, lines
        with no ticker, and cash in other currencies.
    prices, currencies
        By symbol, the file's price and the currency of that price, where it gives them.
    currency, as_of
        The account's currency and the day of the file, if they are known.
    saved_at
        When the file was last written, in UTC.
    notices
        What else to know, as sentences.
    """

    shares: pd.Series
    cash: float
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_LEFT_OUT))
    prices: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    currencies: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    currency: str | None = None
    as_of: pd.Timestamp | None = None
    saved_at: pd.Timestamp | None = None
    notices: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """How many positions there are, the cash, and how many lines were left out."""
        cash = f"{self.cash:,.2f} {self.currency or ''}".rstrip()
        day = "" if self.as_of is None else f" on {self.as_of:%Y-%m-%d}"
        left_out = f"; {counted(len(self.left_out), 'line')} left out" if len(self.left_out) else ""
        return f"{counted(len(self.shares), 'position')} and {cash} in cash{day}{left_out}"

    def summary(self) -> pd.DataFrame:
        """The shares of each symbol, with the file's price and its currency."""
        table = self.shares.to_frame("shares").assign(price=self.prices, currency=self.currencies)
        return table.dropna(axis=1, how="all") if len(table) else table


def read_holdings(
    source: str | os.PathLike[str] | pd.DataFrame,
    *,
    names: Mapping[str, str] | None = None,
    currency: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    exchange_rates: Sources = (),
    offline: bool = False,
) -> Holdings:
    """The positions and the cash in a broker's export, or in a plain table of symbols and shares.

    Titles, totals and lists of trades are passed over. Whatever else is neither shares nor cash is
    listed in ``left_out``, and logged. Account numbers are never kept.

    Parameters
    ----------
    source
        A file in any format that `load_prices` reads, or a DataFrame.
    names
        Our symbol for what the broker calls otherwise, by its ticker, ISIN or name.
    currency
        The account's currency. Cash in any other is converted to it, at the latest rate.
        That must be no more than a week older than the file's date.
    date_order, decimal, encoding, exchange_rates, offline
        As for `load_prices`.

    See Also
    --------
    forecast_risk : With ``weights``, what an account could lose.

    Examples
    --------
    >>> table = pd.DataFrame({"Symbol": ["SPY", "BRK.B", "Cash"], "Shares": [10, -2, 500]})
    >>> holdings = read_holdings(table, names={"BRK.B": "BRK-B"})
    >>> holdings.shares.to_dict(), holdings.cash
    ({'SPY': 10.0, 'BRK-B': -2.0}, 500.0)
    """
    options = read_options(None, None, date_order, decimal, None, encoding)
    rates = load_exchange_rates(currency, exchange_rates, options, Yahoo(offline))
    holdings = load_holdings(source, options, names or {}, rates)
    for notice in holdings.notices:
        logger.warning("Holdings: %s", notice)
    return holdings


def load_holdings(
    source: object, options: ReadOptions, names: Mapping[str, str], rates: ExchangeRates | None
) -> Holdings:
    """`read_holdings`, for a caller that shows the notices itself."""
    source = as_pandas(source)
    if isinstance(source, pd.DataFrame):
        with blaming("The holdings"):
            return _from_cells([Cells.of_frame(source)], options, names, rates)
    if not isinstance(source, str | os.PathLike):
        raise DataError("Holdings are read from a file's name or a DataFrame.")
    try:
        with blaming(file_name(source) or "The holdings"):
            path = existing_file(source)
            sheets = cells_in(path, options.encoding, merit)
            with doubting_encoding(any(sheet.in_code_page for sheet in sheets)):
                holdings = _from_cells(sheets, options, names, rates)
    except (DataError, OSError) as error:  # brokers name a file after its account
        raise type(error)(re.sub(r"\d{5,}", "...", str(error))) from None
    return replace(holdings, saved_at=pd.Timestamp(path.stat().st_mtime, unit="s", tz="UTC"))


def _from_cells(
    sheets: list[Cells], options: ReadOptions, names: Mapping[str, str], rates: ExchangeRates | None
) -> Holdings:
    export = take_apart(sheets)
    lines = [p for part in export.sections for p in positions_in(export, part, options.decimal)]
    lines = [line for line in lines if not (line.kind is Kind.CASH and math.isnan(line.value))]
    if not any(line.kind is Kind.CASH for line in lines):
        lines += stated_cash(export, lines, options.decimal)
    stated = stated_currency(export)
    dollar = next((code for code in (stated, rates and rates.currency) if code in DOLLARS), "USD")
    lines = [_renamed(_with_dollar(line, dollar), names) for line in lines]
    currency = own_currency = stated or _main_currency(lines)
    as_of = stated_date(export, options.date_order, own_currency == "USD")
    if rates:
        currency, day = rates.currency, as_of
        if day and (end := options.window.end):  # no later rate is read
            day = min(day, pd.Timestamp(end))
        lines = [_converted(line, own_currency, rates, day) for line in lines]

    held = [line for line in lines if line.kind is Kind.SHARES]
    cash = [line for line in lines if line.kind is Kind.CASH and line.currency in (None, currency)]
    taken = {*map(id, held + cash)}
    others = [line for line in lines if id(line) not in taken and not _is_empty_cash(line)]
    notices = [_left_out_notice(others)] if others else []
    if any(line.kind is Kind.CASH for line in others):
        notices.append(
            f"The account is unconverted, so only its cash in {currency} is counted. Set currency "
            "(--currency) to convert the rest."
            if currency
            else "The cash that names its currency is not added to that which names none."
        )
    if starts := [f"line {section.line}" for section in export.passed_over]:
        notices.append(
            f"Passed over {counted(len(starts), 'table')} of something other than positions, from "
            f"{listed(starts)}."
        )
    if not any(line.kind is Kind.CASH for line in lines):
        notices.append("The file names no cash, so there is taken to be none. Add a row for it.")
    shares, prices, currencies = _by_symbol(held)
    return Holdings(
        shares,
        math.fsum(line.value for line in cash),
        _left_out(others),
        prices,
        currencies,
        currency,
        as_of,
        notices=tuple(notices),
    )


def _is_empty_cash(line: Position) -> bool:
    return line.kind is Kind.CASH and line.value == 0


def _with_dollar(line: Position, dollar: str) -> Position:
    price, value = (
        dollar if code == "$" else code for code in (line.price_currency, line.currency)
    )
    return replace(line, price_currency=price, currency=value)


def _renamed(line: Position, names: Mapping[str, str]) -> Position:
    """A name from the user also makes shares of a line with no ticker, or of a money fund."""
    ours = {theirs.casefold(): symbol for theirs, symbol in names.items()}
    labels = (line.symbol.casefold(), line.code.casefold(), line.name.casefold())
    symbol = next((ours[label] for label in labels if label in ours), None)
    if symbol is None or line.kind in (Kind.OPTION, Kind.CONTRACT) or math.isnan(line.shares):
        return line
    return replace(line, symbol=symbol, kind=Kind.SHARES)


def _main_currency(lines: list[Position]) -> str | None:
    """That of the cash, or else of all the values. Of several, it is the commonest."""
    cash = dict.fromkeys(line.currency for line in lines if line.kind is Kind.CASH)
    values = Counter(line.currency for line in lines if line.currency)
    if cash and None not in cash:
        return max(cash, key=lambda code: values[code or ""])
    return next(iter(values)) if len(values) == 1 and not any(cash) else None


def _converted(
    line: Position, usual: str | None, rates: ExchangeRates, day: pd.Timestamp | None
) -> Position:
    if line.kind is not Kind.CASH or not line.value or not (code := line.currency or usual):
        return line
    return replace(line, value=line.value * rates.latest(code, day), currency=rates.currency)


def _by_symbol(held: list[Position]) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The shares, prices and currencies. One ticker in two currencies is two securities."""
    by_symbol: dict[str, list[Position]] = {}
    for line in held:
        by_symbol.setdefault(line.symbol.upper(), []).append(line)
    shares, prices, currencies = {}, {}, {}
    for same in by_symbol.values():
        codes = [*dict.fromkeys(line.price_currency for line in same if line.price_currency)]
        for code in codes or [""]:
            lines = [line for line in same if not code or (line.price_currency or codes[0]) == code]
            symbol = same[0].symbol if len(codes) < 2 else f"{same[0].symbol} ({code})"
            if total := round(math.fsum(line.shares for line in lines), 10):
                shares[symbol] = total
                prices[symbol] = next((line.price for line in lines if line.price > 0), math.nan)
                currencies[symbol] = code or None
    return (
        pd.Series(shares, dtype=float, name="shares").rename_axis("symbol"),
        pd.Series(prices, dtype=float, name="price").dropna().rename_axis("symbol"),
        pd.Series(currencies, dtype=object, name="currency").dropna().rename_axis("symbol"),
    )


def _left_out(lines: list[Position]) -> pd.DataFrame:
    rows = [(p.symbol, p.name, p.shares, p.value, p.currency, str(p.kind), p.line) for p in lines]
    return pd.DataFrame(rows, columns=_LEFT_OUT)


def _left_out_notice(lines: list[Position]) -> str:
    def described(line: Position) -> str:
        worth = "" if math.isnan(line.value) else f", {line.value:,.2f} {line.currency or ''}"
        label = (line.symbol or line.name or f"line {line.line}")[:60]
        return f"{label} ({line.kind}{worth.rstrip()})"

    more = f" and {len(lines) - _MOST_NAMED:,} more" if len(lines) > _MOST_NAMED else ""
    named = "; ".join(map(described, lines[:_MOST_NAMED]))
    advice = " To trade a line that has no ticker, give it one in names." * any(
        line.kind is Kind.NO_TICKER for line in lines
    )
    return f"Left out {counted(len(lines), 'line')}: {named}{more}.{advice}"
