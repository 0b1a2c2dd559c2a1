"""What each line of a table of positions is: shares, cash, a total, or something else."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from _regimes_base.currencies import CODES, currency_in
from _regimes_base.reading.errors import DataError

from ._columns import headings
from ._sections import FIGURES, LABELS, Export, ExportSection, is_figure

TICKER = re.compile(r"\^?[A-Z0-9][A-Z0-9&]{0,11}(?:[-./=][A-Z]{0,3}){0,2}")

_LETTERS = re.compile(r"[A-Z]{1,5}(?:[-./ ][A-Z]{0,3})?")
_IN_BRACKETS = re.compile(r".+ \(([A-Z.]{1,6})\)")
# An ISIN, a CUSIP or a SEDOL.
_CODE = re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d|\d{3}[A-Z0-9]{5}\d|[B0-9][B-DF-HJ-NP-TV-Z0-9]{5}\d")
_TOTAL = re.compile(
    r"(?i)((account|grand|sub|portfolio|positions?|overall)[- ]?)?"
    r"(totals?|totale?s?|totaal|totalt|summe|gesamt\w*|zwischensumme|depotwert|suma|razem|summa"
    r"|net (account|asset|liquidation) value|(account|portfolio) value|合计|总计|合計|합계|итого)\b"
)
_SUBTOTAL = re.compile(r"(?i) (sub-?)?totals?:?$|\bsub-?total\b")
# A part of the cash, or all of it again.
_CASH_AGAIN = re.compile(r"(?i)\b(available|withdraw\w*|(buying|purchasing) power)\b")
_ACCOUNT = re.compile(r"(?i)(account|acct|client|konto|depot|compte)\b")
CASH = re.compile(
    r"(?i)\b(cash|money market|sweep|pending activity|bank deposit|margin (balance|loan|debit)"
    r"|bargeld|barbestand|guthaben|kontostand|liquidit[äéàa]t?[eé]?s?|verrechnungskonto|geldkonto"
    r"|esp[èe]ces|efectivo|liquidez|contanti|caixa|saldo|kontanter|likvider|gotówka)\b"
    r"|现金|資金|资金|現金|預り金|예수금|денежные"
)
_MONEY_FUND = re.compile(r"(?i)[A-Z]{3}XX[*.]*|\w+\*\*")
_MONEY = re.compile(r"(?i)cash|forex|fx|currenc(y|ies)|money market.*|cash(,| and| &) .*")
_OPTION_SYMBOL = re.compile(r"\d{6}[CP]\d|#[A-X]\d{4}|\d.* [CP]$| [CP] ?\d+(\.\d+)?$")
_OPTION_NAME = re.compile(
    r"(?i)(?=.*\b(call|put)s?\b)(?=.*(\d[-/.]\d|\$\d|'\d|\bexp))(?!.*\bET[FN])"
)
_OPTION_KIND = re.compile(  # but "Stocks / Options" may be either
    r"(?i)^(?!(stocks?|equit\w+) ?(/|&|and) ?options?$)"
    r".*\b(opt|fop|options?|optionen|optionsschein|warrants?|war)\b"
)
_CONTRACT_KIND = re.compile(r"(?i)\b(fut|futures?|cfds?)\b")
_BOND = re.compile(
    r"(?i)\b(bonds?|fixed income|bills?|notes?|cds?|gilts?|anleihen?|obligations?)\b|\d ?%"
)
_FUND = re.compile(r"(?i)\b(etf|fund|fonds|ucits|index)\b")
_LONG_NUMBER = re.compile(r"[\w.-]*\d{3}[\w.-]*")


class Kind(StrEnum):
    """What a line holds, in the words of `Holdings.left_out`."""

    SHARES = "shares"
    CASH = "cash"
    OPTION = "an option"
    CONTRACT = "a future or other contract"
    BOND = "a bond"
    NO_TICKER = "no ticker"
    NO_SHARES = "no number of shares"


@dataclass(frozen=True)
class Position:
    """One line of a table of positions. A figure that it lacks is NaN."""

    line: int
    symbol: str  # a ticker, or else a code such as an ISIN, or empty
    name: str
    shares: float
    price: float
    value: float
    price_currency: str | None = None
    currency: str | None = None  # of the value
    kind: Kind = Kind.SHARES
    code: str = ""  # an ISIN or the like, from a column of its own


def positions_in(export: Export, section: ExportSection, decimal: str | None) -> Iterator[Position]:
    """Every line of ``section`` that holds something. Totals and remarks hold nothing."""
    text = {role: section.column(role) for role in (*LABELS, *FIGURES, "kind", "side", "currency")}
    figures = {role: export.figures(text[role], decimal) for role in FIGURES}
    accounts = {cell for cell in section.column("account") if re.search(r"\d{3}", cell)}
    has_summaries = any("Summary" in row or "SUMMARY" in row for row in section.rows)
    is_total = False
    for at, (row, line) in enumerate(zip(section.rows, section.lines, strict=True)):
        cell = {role: column[at] for role, column in text.items()}
        shares, price, value, multiplier = (float(figures[role][0][at]) for role in FIGURES)
        is_lot = has_summaries and ("Lot" in row or "LOT" in row)  # a part of the line above
        is_total = _is_total(row, cell) or (is_total and _sums_a_currency(row, cell))
        if is_lot or is_total or _is_remark(row):
            continue
        if _is_short(cell) or value < 0 < price:
            shares, value = -abs(shares), -abs(value)
        symbol, name = _symbol(cell), cell["name"]
        for account in accounts:
            name = name.replace(account, "")
        currencies = _currencies(section, cell)
        found = Position(line, symbol, name, shares, price, value, *currencies, code=cell["code"])
        is_cash = _is_cash(found, cell["kind"], row[0])
        if is_cash and math.isnan(shares) and _CASH_AGAIN.search(f"{symbol} {name}"):
            continue
        if symbol or is_cash or price > 0 or abs(shares) > 0:
            _check_figures(section, at, [r for r in ("shares", "value") if figures[r][1][at]], row)
        if is_cash:
            yield _without_numbers(_as_cash(found, export, row, decimal))
        elif abs(shares) > 0:
            yield replace(_in_pence(found), kind=_kind(found, cell, multiplier))
        elif abs(value) > 0 or (math.isnan(shares) and _LETTERS.fullmatch(_as_typed(symbol))):
            yield _without_numbers(replace(found, kind=Kind.NO_SHARES))


def _as_typed(label: str) -> str:
    """People type tickers and currencies in lower case. A subheading, as "Bonds", has a capital."""
    return label.upper() if label.islower() else label


def _is_short(cell: dict[str, str]) -> bool:
    return cell["side"].lower() in ("short", "sell", "s") or cell["kind"].lower() in (
        "short",
        "sell",
    )


def _without_numbers(found: Position) -> Position:
    """A line that is no security may be called after its account."""
    symbol, name = (_LONG_NUMBER.sub("...", text) for text in (found.symbol, found.name))
    return replace(found, symbol=symbol, name=name)


def _check_figures(section: ExportSection, at: int, unreadable: list[str], row: list[str]) -> None:
    """No cell is quoted: in a line that has slipped, it could be an account's number."""
    if any(is_figure(cell) for cell in row[len(section.names) :]):
        raise DataError(
            f"line {section.lines[at]} has more cells than the header. If its numbers hold the "
            "separator, as 1,234.5 does, put them in quotes."
        )
    for role in unreadable:
        raise DataError(
            f"line {section.lines[at]}: the cell under {section.name_of(role)!r} is not a number "
            "like the others. Correct it."
        )


def _is_remark(row: list[str]) -> bool:
    """A subheading, or a sentence under the table, which its commas may have split."""
    return not any(map(is_figure, row)) and (len(row[0].split()) > 4 or bool(headings(row[0])))


def _is_total(row: list[str], cell: dict[str, str]) -> bool:
    """Not Total SE or a total-market fund, which have a code or a number of shares."""
    symbol = cell["symbol"]
    says_only_that = any(
        _TOTAL.fullmatch(text.rstrip(":")) for text in ([symbol] if symbol else row)
    )
    if _SUBTOTAL.search(symbol) or (says_only_that and not cell["code"]):
        return True
    if cell["code"] or (cell["shares"] and cell["price"]):
        return False
    if _TOTAL.match(symbol) or _ACCOUNT.match(symbol):
        return True
    return not cell["shares"] and any(_TOTAL.match(text) or _SUBTOTAL.search(text) for text in row)


def _sums_a_currency(row: list[str], cell: dict[str, str]) -> bool:
    """Under a total, a currency with a cost or a gain beside its value is a part of that total."""
    is_named = (cell["symbol"] or cell["name"]) in CODES
    return is_named and not cell["shares"] and sum(map(is_figure, row)) > 2


def _symbol(cell: dict[str, str]) -> str:
    """The ticker, wherever it stands, or else a code."""
    if cell["symbol"]:
        return cell["symbol"]
    if named := _IN_BRACKETS.fullmatch(cell["name"]):
        return named[1] if named[1] not in CODES else cell["code"]
    return cell["code"] or (cell["name"] if TICKER.fullmatch(cell["name"]) else "")


def _currencies(section: ExportSection, cell: dict[str, str]) -> tuple[str | None, str | None]:
    """That of the price and that of the value: by the cell, its column's name, or the line."""
    stated = currency_in(cell["currency"]) or currency_in(cell["currency"].upper())
    found = []
    for role in ("price", "value"):
        own = currency_in(cell[role]) or currency_in(section.name_of(role).upper())
        found.append(stated or own if own in (None, "$") else own)
    price, value = found
    if value is None:
        value = currency_in(cell["shares"]) or price
    return price or value, "GBP" if value == "GBp" else value


def _in_pence(found: Position) -> Position:
    """London's prices are in pence, though brokers often say GBP."""
    worth = found.shares * found.price
    if found.price_currency == found.currency == "GBP" and 50 * abs(found.value) < abs(worth):
        return replace(found, price_currency="GBp")
    return found


def _is_cash(found: Position, kind: str, first_cell: str) -> bool:
    """CASH and USD are tickers too, and some brokers call every line of a cash account "Cash"."""
    symbol, name = _as_typed(found.symbol).replace("_", " "), found.name
    says_so = _MONEY.fullmatch(kind) and (kind.lower() != "cash" or not (symbol and name))
    if (symbol or name) in CODES and says_so:
        return True
    if found.price > 0 and found.price != 1:
        return False
    if _MONEY_FUND.fullmatch(symbol) or CASH.search(symbol) or (symbol or name) in CODES:
        return True
    if math.isnan(found.shares) or found.price == 1 or not symbol:
        named = any(CASH.search(text) for text in (name, first_cell))
        return named or bool(says_so and (kind.lower() != "cash" or not symbol))
    return "money market" in name.lower()


def _as_cash(found: Position, export: Export, row: list[str], decimal: str | None) -> Position:
    """The amount is the value or, with none, the number of shares or the line's only number."""
    label = _as_typed(found.symbol) or found.name
    if label in CODES and not math.isnan(found.shares):
        return replace(found, value=found.shares, currency=label, kind=Kind.CASH)
    amount, currency = found.value, found.currency or currency_in(f"{label} {found.name}")
    if math.isnan(amount):
        amount = found.shares
    if math.isnan(amount) and len(figures := [*filter(is_figure, row)]) == 1:
        amount = float(export.figures(figures, decimal)[0][0])
    return replace(found, value=amount, currency=currency, kind=Kind.CASH)


def _kind(found: Position, cell: dict[str, str], multiplier: float) -> Kind:
    symbol, kind = found.symbol, cell["kind"]
    words = f"{symbol} {found.name}"
    if _OPTION_KIND.search(kind) or _OPTION_SYMBOL.search(symbol) or _OPTION_NAME.match(words):
        return Kind.OPTION
    if _CONTRACT_KIND.search(kind) or multiplier > 1:
        return Kind.CONTRACT
    has_ticker = bool(symbol) and symbol != cell["code"] and not _CODE.fullmatch(symbol)
    # A fund of bonds has a plain ticker, or says that it is a fund.
    is_fund = _LETTERS.fullmatch(symbol) or _FUND.search(words)
    if not is_fund and (_BOND.search(kind) or (_BOND.search(words) and not has_ticker)):
        return Kind.BOND
    return Kind.SHARES if has_ticker else Kind.NO_TICKER
