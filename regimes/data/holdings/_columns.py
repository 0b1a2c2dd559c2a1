"""What the name of a column in a broker's export says that it holds."""

import re
from functools import lru_cache
from typing import NamedTuple

from _regimes_base.currencies import currency_in
from _regimes_base.reading.names import plain

# For each role: English names, then other languages'. Of two columns, the earlier name wins.
_NAMES = {
    "symbol": (
        "symbol, ticker, ticker symbol, stock symbol, trading symbol, security symbol, symbols, "
        "tickers, symbol isin, ticker isin, symbol cusip, symbol cusip id, code, stock code, "
        "security code, instrument code, asx code, epic, tidm, slice, financial instrument",
        "symbole, symbole isin, símbolo, símbolo isin, simbolo codice, symbool isin, kürzel, "
        "börsenkürzel, mnémo, código, codice, kortnamn, 代码, 证券代码, 股票代码, 銘柄コード, "
        "コード, 종목코드, тикер",
    ),
    "code": (
        "isin, isin code, cusip, sedol, security id",
        "code isin, wkn isin, isin wkn, wkn, valor, valorennummer",
    ),
    "name": (
        "description, security description, security name, investment name, instrument name, "
        "fund name, company name, stock name, name, product, security, instrument, investment, "
        "stock, fund, company, asset, share, market, holding, holdings, position",
        "bezeichnung, wertpapier, wertpapiername, wertpapierbezeichnung, produkt, titel, produit, "
        "libellé, nom, valeur, producto, nombre, prodotto, titolo, nome, produto, ativo, naam, "
        "namn, navn, nazwa, walor, 名称, 证券名称, 銘柄, 銘柄名, 종목명, наименование",
    ),
    "shares": (
        "quantity, qty, shares, number of shares, no of shares, shares held, shares owned, units, "
        "units held, quantity held, owned quantity, current quantity, share quantity, share count, "
        "position, pos, nominal, holding, holdings, size, number, count, volume, "
        "quantity available, available quantity, face value, par value, face amount",
        "stück, stücke, stückzahl, stück nominale, stück nominal, stück nom, stk, anzahl, bestand, "
        "menge, nominale, anteile, quantité, qté, cantidad, títulos, quantità, quantidade, aantal, "
        "antal, antall, volym, ilość, liczba, 数量, 持仓数量, 股票余额, 保有数量, 保有株数, "
        "보유수량, 수량, количество",
    ),
    "price": (
        "last price, current price, market price, close price, closing price, mark price, price, "
        "share price, unit price, last, close, closing, mark, ltp, nav, quote",
        "aktueller kurs, akt kurs, letzter kurs, bewertungskurs, schlusskurs, schluss, kurs, "
        "preis, dernier cours, cours, clôture, prix, precio actual, precio, cotización, último, "
        "prezzo, chiusura, preço, cotação, slotkoers, koers, senaste, cena, 最新价, 市价, "
        "当前价, 現在値, 현재가, цена",
    ),
    "value": (
        "market value, mkt val, mkt value, current value, position value, total value, value, "
        "cur val, valuation, equity, balance, amount, local value",
        "kurswert, marktwert, aktueller wert, depotwert, wert, betrag, valorisation, montant, "
        "valeur de marché, valor de mercado, importe, controvalore, valore, waarde, marknadsvärde, "
        "värde, verdi, wartość, 市值, 最新市值, 評価額, 時価評価額, 평가금액, стоимость",
    ),
    "currency": (
        "currency, currency primary, price currency, instrument currency, market currency, "
        "trading currency, ccy, curr, local value",
        "währung, kurswährung, wert in währung, devise, divisa, moneda, valor local, valuta, "
        "moeda, lokale waarde, waluta, 币种, 通貨, 통화, валюта",
    ),
    "kind": (
        "security type, asset type, instrument type, product type, asset category, asset class, "
        "sec type, type, category",
        "gattung, wertpapierart, typ, art, tipo, soort",
    ),
    "multiplier": ("multiplier, mult, contract size", ""),
    "side": ("side, long short, l s, direction, position direction, position", ""),
    "account": (
        "account number, account no, account, account id, client account id, fund account number",
        "depotnummer, depot, konto, kontonummer, compte, cuenta, conto, rekening",
    ),
    "date": ("as of date, as of, cob date, report date, date", "stichtag, datum, fecha, data"),
    # Only a list of what happened has these.
    "event": (
        "trade date, transaction date, transaction type, transaction, activity date, trans code, "
        "settle date, settlement date, run date, date time, buy sell, order id, proceeds",
        "buchungstag, geschäftsart, transaktion, ausführungsdatum, date d'opération, "
        "type d'opération, fecha operación, transaktionstyp",
    ),
}
# Only a list of what is held now has these, though it may give the day of each purchase too.
CURRENT = re.compile(r"(?i)(current|last) ?price|current ?value")
# A name that is in no list may still have one of these words, if it has none of the others.
_WORDS = {
    "symbol": "symbol|ticker",
    "code": "isin",
    "shares": "quantity|qty|shares|units|stuck|anzahl|quantite|cantidad|quantita",
    "value": "value|valuation|wert|kurswert|valeur",
    "price": "price|kurs|cours|precio|prezzo",
    "currency": "currency|wahrung",
    "name": "description",
}
_OF_SOMETHING_ELSE = re.compile(
    r"cost|paid|purchase|buy|book|av|avg|average|open|opening|entry|invested|acquired|basis|strike"
    r"|change|chg|chng|gain|loss|pl|pnl|profit|return|percent|pct|weight|day|days|today|todays"
    r"|prior|previous|prev|target|limit|stop|high|low|underlying|intrinsic|time|date|face|par"
    r"|available|pledged|lent|pending|outstanding|dividend|base|ratio|per"
    r"|einstand\w*|kauf\w*|vortag|entwicklung|diff|revient|achat|medio|compra|carico|variation"
)
_UNIT = re.compile(r"(?i)(?:\b(?:in|en|em|w|i) )?(?:\b[A-Z]{3}\b|[$€£])")
_BRACKETS = re.compile(r"[(\[\uff08].*?[)\]\uff09]")
_LONGEST_NAME = 60
_EAST_ASIAN = "\u3000"  # and every later character
LOOSELY = 1000  # the rank of a name that only has a telling word


class Heading(NamedTuple):
    """One thing that a column's name may mean."""

    role: str
    rank: int
    writes_point: bool = True  # its language marks decimals with a point


def _all_headings() -> dict[str, list[Heading]]:
    table: dict[str, list[Heading]] = {}
    for role, (english, others) in _NAMES.items():
        for rank, name in enumerate(filter(None, f"{english}, {others}".split(", "))):
            heading = Heading(role, rank, rank <= english.count(",") or name >= _EAST_ASIAN)
            table.setdefault(plain(name), []).append(heading)
    return table


_HEADINGS = _all_headings()


@lru_cache(maxsize=4096)
def headings(name: str) -> tuple[Heading, ...]:
    """What a column of this name may hold. "Position" can be a name, a number or a side.

    Examples
    --------
    >>> [headings(name)[0].role for name in ("Qty (Quantity)", "Montant en EUR", "Last Price $")]
    ['shares', 'value', 'price']
    >>> headings("Price Paid $"), headings("CostBasisPrice")
    ((), ())
    """
    if "%" in name or len(name) > _LONGEST_NAME:
        return ()
    words = [
        plain(word) for word in re.findall(r"[^\W_]+", re.sub("([a-z])([A-Z])", r"\1 \2", name))
    ]
    bare = _UNIT.sub(
        lambda unit: "" if currency_in(unit[0].upper()) else unit[0], _BRACKETS.sub("", name)
    )
    if found := _HEADINGS.get(plain(name)):
        return tuple(found)
    if any(map(_OF_SOMETHING_ELSE.fullmatch, words)) or "P/L" in name or "P&L" in name:
        return ()
    if found := _HEADINGS.get(plain(bare)):
        return tuple(found)
    if len(words) > 4 or re.search(r"\d", name):
        return ()
    roles = [role for role, own in _WORDS.items() if {*own.split("|")} & {*words}]
    # "Shares Value" is a value, and "Price Currency" a currency.
    return tuple(Heading(role, LOOSELY) for role in roles[-1:])
