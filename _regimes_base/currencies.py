"""Currencies' codes and signs, the pence in which some exchanges quote, and that of prices."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from _regimes_base.reading.errors import DataError, quoted

CODES = frozenset(
    "USD EUR JPY GBP CHF CAD AUD NZD SEK NOK DKK PLN CZK HUF RON ISK TRY RUB ILS ZAR AED SAR QAR "  # noqa: SIM905
    "KWD EGP CNY CNH HKD TWD KRW SGD MYR THB IDR PHP VND INR PKR BRL MXN CLP COP ARS".split()
)
DOLLARS = frozenset({"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN"})
# As Yahoo writes them: pence, South African cents, agorot and fils.
_PARTS = {"GBp": ("GBP", 0.01), "ZAc": ("ZAR", 0.01), "ILA": ("ILS", 0.01), "KWF": ("KWD", 0.001)}
_SPELLINGS = {
    **{"GBX": "GBp", "PENCE": "GBp", "P": "GBp", "ZAX": "ZAc", "ILA": "ILA", "KWF": "KWF"},
    **{"€": "EUR", "EURO": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "円": "JPY", "ZŁ": "PLN"},
    **{"US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD"},
    **{"HK$": "HKD", "S$": "SGD", "R$": "BRL", "$": "$"},
}
_KEY, _CONVERTED = "currency", "converted_from"  # in the attrs of prices
_WORD = re.compile(r"[A-Z]{0,2}\$|[€£₹₩円]|[^\W\d_円]+")


def currency_in(text: str) -> str | None:
    """The first currency that ``text`` names by its code or sign, or "$" for any dollar.

    Examples
    --------
    >>> currency_in("Wert in EUR"), currency_in("Price (pence)"), currency_in("C$10.25")
    ('EUR', 'GBp', 'CAD')
    """
    for word in _WORD.findall(text):
        if word in _PARTS or word in CODES:
            return word
        if word != "P" and word.upper() in _SPELLINGS:
            return _SPELLINGS[word.upper()]
    return None


def currency_code(text: object, setting: str = "currency") -> str:
    """What the user wrote as a code, such as "USD", or "GBp" for pence."""
    code = str(text).strip()
    code = code if code in _PARTS else _SPELLINGS.get(code.upper(), code.upper())
    if code not in _PARTS and not re.fullmatch("[A-Z]{3}", code):
        raise DataError(
            f"{setting} must be a code of three letters, such as USD, EUR or GBp for pence; got "
            f"{quoted(text)}."
        )
    return code


def whole_unit(code: str) -> tuple[str, float]:
    """The currency of which ``code`` is a part, and its worth in that: ("GBP", 0.01) for pence."""
    return _PARTS.get(code, (code, 1.0))


def currency_of(prices: object) -> str | None:
    """The currency that ``prices`` carry, if it is known."""
    return getattr(prices, "attrs", {}).get(_KEY)


def converted_from(prices: object) -> str:
    """The currency from which ``prices`` were converted, if any, at rates some hours old."""
    return getattr(prices, "attrs", {}).get(_CONVERTED, "")


def in_currency(prices: pd.DataFrame, code: str, converted_from: str = "") -> pd.DataFrame:
    """``prices`` marked as being in the currency ``code``. Their numbers stay as they are."""
    marked = prices.copy(deep=False)
    marked.attrs = {**prices.attrs, _KEY: code}
    if converted_from:
        marked.attrs[_CONVERTED] = converted_from
    return marked


def unconverted_notice(prices: Mapping[Any, object]) -> tuple[str, ...]:
    """A sentence, if the symbols' ``prices`` are known to be in several currencies."""
    examples: dict[str, object] = {}
    for symbol, table in prices.items():
        if code := currency_of(table):
            examples.setdefault(whole_unit(code)[0], symbol)
    if len(examples) < 2:
        return ()
    named = ", ".join(f"{symbol} in {code}" for code, symbol in examples.items())
    return (
        f"The prices are in several currencies ({named}) and are unconverted, so no gain or loss "
        "on the exchange rates is counted. Set currency (--currency) to convert them.",
    )
