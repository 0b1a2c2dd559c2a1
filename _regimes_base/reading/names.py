"""What a column's name says that it holds."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# For each role: English and vendors' names, then other languages'. Earlier names win a contest.
_NAMES = {
    "date": (
        "date, dates, trade date, trading date, trading day, exchange date, observation date, "
        "pricing date, price date, effective date, as of date, as of, datetime, day, caldt, "
        "dlycaldt, datadate, dtyyyymmdd, open time, time open, timestamp, time, snapped at, "
        "local time, gmt time, unix, unix timestamp, time period, period, week, month, ds, dt, "
        "close time, time close",
        "datum, handelstag, tag, zeit, fecha, data, séance, jour, día, giorno, dzień, "
        "日期, 交易日期, 交易日, 时间, 時間, 日付, 日付け, 年月日, "
        "날짜, 일자, 기준일, дата, время",
    ),
    "symbol": (
        "ticker, tickers, symbol, symbols, tic, ric, code, ts code, security, instrument, asset, "
        "stock, pair, permno, lpermno, isin, secid, series id, "
        "index name, name, company, fund, variable",
        "symbole, símbolo, kürzel, wkn, código, ativo, titolo, nazwa, walor, nom, nombre, nome, "
        "代码, 股票代码, 证券代码, 代號, 證券代號, コード, 銘柄コード, 종목코드, тикер, код, "
        "名称, 股票名称, 銘柄名, 종목명, инструмент",
    ),
    "close": (
        "close, closing, close last, px last, official close, trade close, trdprc 1, prc, dlyprc, "
        "dlyclose, prccd, settle, settlement, px settle, last, latest, last trade, price",
        "schluss, schlusskurs, schlussstand, zuletzt, letzter, clôture, clot, fermeture, fermer, "
        "dernier, cierre, cerrar, último, fechamento, fecho, fechar, chiusura, zamknięcie, "
        "zamknięcia, ostatnio, ostatni, slot, slotkoers, laatste, stängning, senaste, "
        "收盘, 收盘价, 收盤, 收盤價, 收市, 收市價, 最新价, 終値, 종가, 현재가, "
        "закрытие, закрытия, закр, последняя, посл",
    ),
    "adjusted close": (
        "adjustment close",
        "复权收盘价, 前复权收盘价, 后复权收盘价, 調整後終値, "
        "終値調整, 終値調整値, 수정종가, 수정주가",
    ),
    # A close only where nothing says so more plainly.
    "value": (
        "nav, nav per share, net asset value, value, obs value, index value, index level, level",
        "kurs, preis, wert, cours, prix, valeur, precio, valor, preço, cotação, prezzo, valore, "
        "cena, wartość, 单位净值, 净值, 基準価額, 기준가, цена, курс, значение",
    ),
    "open": (
        "open, opening, px open, openprc, dlyopen, prcod",
        "eröffnung, eroeffnung, eröffn, eröffnungskurs, erster, ouverture, ouv, ouvrir, premier, "
        "apertura, abrir, abertura, otwarcie, otwarcia, öppning, "
        "开盘, 开盘价, 開盤, 開盤價, 開市, 始値, 시가, открытие, открытия, откр",
    ),
    "high": (
        "high, highest, px high, askhi, dlyhigh, prchd, max, maximum",
        "hoch, tageshoch, höchst, höchstkurs, haut, plus haut, élevé, máximo, máxima, máx, alto, "
        "massimo, najwyższy, maksimum, maks, maksymalny, hoog, högst, "
        "最高, 最高价, 最高價, 高, 高値, 고가, максимум, максимальная, макс",
    ),
    "low": (
        "low, lowest, px low, bidlo, dlylow, prcld, min, minimum",
        "tief, tagestief, tiefst, tiefstkurs, bas, plus bas, faible, mínimo, mínima, mín, bajo, "
        "baixo, najniższy, minimalny, laag, lägst, "
        "最低, 最低价, 最低價, 低, 安値, 저가, минимум, минимальная, мин",
    ),
    "volume": (
        "volume, px volume, total volume, tickvol, tick volume, vol, dlyvol, cshtrd, shares traded",
        "stücke, stuecke, volumen, volumi, wolumen, wol, umsatz, "
        "成交量, 交易量, 成交股數, 出来高, 売買高, 거래량, объём, оборот",
    ),
    "bid close": ("px bid", ""),
    "ask close": ("px ask", ""),
    # What takes splits and dividends out of a raw close.
    "divisor": ("cfacpr, dlycumfacpr, ajexdi", ""),
    "multiplier": ("adj factor, trfd", "复权因子"),
    "delisting return": ("dlret, delret", ""),
    # Figures beside a close that can move as a price does.
    "derived": (
        "market cap, year, fiscal year, calendar year, open interest, open int, shrout, cfacshr, "
        "bid size, ask size, amount, pe, eps, yield, earnings, signal, position, spread, "
        "upper band, lower band, pre close, dividend, oi, id, no, row",
        "成交额, 成交金额, 成交金額, 振幅, 涨跌幅, 涨跌额, 换手率, 前收盘, 昨收, 总市值, 流通市值, "
        "前日比, 売買代金, 거래대금, 등락률, 대비, 시가총액, 상장주식수, изм",
    ),
}
RANGE = ("open", "high", "low")
BAR = (*RANGE, "close")
BARS = (*BAR, "volume")
CLOSES = ("close", "adjusted close")
PRICE_ROLES = ("close", "adjusted close", "open", "high", "low", "bid close", "ask close")
ADJUSTMENTS = ("divisor", "multiplier", "delisting return")
FIELDS = {f"{kind}{role}" for kind in ("", "adjusted ", "bid ", "ask ") for role in BAR}
FIELDS |= {"volume", *ADJUSTMENTS}
# A cell of these that cannot be read counts as empty, and does not stop the prices.
NOT_NEEDED = frozenset({"volume", "return", "delisting return"})
# A ticker can pass from one company to another; these never do.
PERMANENT_IDS = ("permno", "lpermno", "secid")
# CRSP's price, and beside it the return that has the dividends.
CRSP_RETURNS = {"prc": "ret", "dlyprc": "dlyret"}
_ADJUSTED = re.compile(
    r"adj|adjusted|ber|bereinigte?r?|angepasste?r?|ajus|ajuste|ajustad[oa]|aggiustat[oa]"
    r"|rettificat[oa]|skorygowan[aey]|скорр|скорректированная"
)
_FILLERS = re.compile(
    r"price|prices|cours|kurs|precio|preco|prezzo|cena|index|value|level|daily|split|dividend"
    r"|usd|eur|gbp|gbx|chf|jpy|cad|aud|brl|pln|inr|utc|gmt|元|円|手|股|株|цена|руб"  # noqa: RUF001
)
_CONNECTIVES = {"de", "di", "du", "in", "and"}  # in lower case only: DE is a ticker
_SIDES = {"bid": "bid", "ask": "ask", "offer": "ask"}
_INITIALS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume", "t": "date"}
# Words that make a column something derived from prices: for certain, or unless it moves like one.
_DERIVED = re.compile(
    r"prev|previous|prior|vortag|veille|anterior|log|outstanding|vwap|macd"
    r"|([sew]?ma|rsi|atr)\d*"
)
_CHANGE = re.compile(
    r"change|chg|pct|percent|var|variation|returns?|retx?|diff|dividends?|splits|turnover|interest"
    r"|unnamed"
)
_TOTAL_RETURN = re.compile(r"total.?return", re.IGNORECASE)
_DECORATION = re.compile(r"^\d[a-z]?\. |(adjusted )?close price adjusted for .*", re.IGNORECASE)
_WORD = re.compile(r"[^\s_.,:;/|*+#<>()\[\]{}'\"$€£%\uff08\uff09-]+")
_JOINT = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?i:(?<=^adj|^bid|^ask)(?=open|high|low|close)|(?<=^close)(?=adj))"
)
_LONGEST_NAME = 200


class Meaning(NamedTuple):
    """A column's role, and the rest of its name: "AAPL.Close" is a close, of "AAPL"."""

    role: str | None = None  # a key of the table above, or the like of "adjusted low", "bid close"
    of: str = ""
    rank: int = 0
    english: bool = True


def plain(text: str) -> str:
    """Lower-case letters and digits alone, with accents taken off."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text.lower()))


def _meanings() -> dict[str, Meaning]:
    table: dict[str, Meaning] = {}
    for role, (english, others) in _NAMES.items():
        for rank, name in enumerate(f"{english}, {others}".split(", ")):
            if name:
                table.setdefault(plain(name), Meaning(role, "", rank, rank <= english.count(",")))
    return table


_MEANINGS = _meanings()


@lru_cache(maxsize=32_768)
def meaning(name: str) -> Meaning:
    """The meaning of a column's name, in any letter case and however it is decorated.

    Examples
    --------
    >>> meaning("5. adjusted close").role, meaning("BRK-B.Close")[:2], meaning("Prev Close").role
    ('adjusted close', ('close', 'BRK-B'), 'derived')
    """
    name = _DECORATION.sub("", name[:_LONGEST_NAME].strip()) or name[:_LONGEST_NAME]
    name = _JOINT.sub(" ", unicodedata.normalize("NFC", name))
    every_word = list(_WORD.finditer(name))
    if "%" not in name and (found := _look_up(every_word)):
        return found
    words = [word for word in every_word if not _ADJUSTED.fullmatch(plain(word[0]))]
    adjusted = len(words) < len(every_word)
    core = [w for w in words if not (_FILLERS.fullmatch(plain(w[0])) or w[0] in _CONNECTIVES)]
    found = _look_up(words) or _look_up(core) or (None if core else _look_up(words[:1]))
    if found is None or "%" in name:
        if any(_DERIVED.fullmatch(plain(word[0])) for word in core):
            return Meaning("derived")
        rest = [word for word in core if not _CHANGE.fullmatch(plain(word[0]))]
        if "%" in name or (len(rest) < len(core) and not _TOTAL_RETURN.search(name)):
            return Meaning("derived", "" if found else _span(name, rest))
        found = _one_side(name, core) or _beside_symbol(name, core)
    if not adjusted or (found and str(found.role).startswith("adjusted")):
        return found or Meaning()
    if found is None:  # "Adjusted" alone, or quantmod's "AAPL.Adjusted"
        alone = not core or plain(every_word[-1][0]) == "adjusted"
        return Meaning("adjusted close", _span(name, core), len(_MEANINGS)) if alone else Meaning()
    return found._replace(role=f"adjusted {'close' if found.role == 'value' else found.role}")


def meanings_of(names: list[str]) -> list[Meaning]:
    """The meanings of a table's names. Initials have one only where a whole bar is so named."""
    initials = _INITIALS if {*"ohlc"} <= {name.lower() for name in names} else {}
    return [meaning(initials.get(name.lower(), name)) for name in names]


def _look_up(words: list[re.Match[str]]) -> Meaning | None:
    return _MEANINGS.get(plain("".join(word[0] for word in words)))


def _one_side(name: str, words: list[re.Match[str]]) -> Meaning | None:
    """A bid or an ask, as in "BidOpen", "Close (Ask)", "bid_c" or "EURUSD Bid"."""
    rest = [word for word in words if word[0].lower() not in _SIDES]
    if len(rest) != len(words) - 1 or name.startswith("BID."):  # a ticker, as quantmod writes it
        return None
    side = next(_SIDES[word[0].lower()] for word in words if word not in rest)
    text = " ".join(word[0] for word in rest)
    found = meaning(_INITIALS.get(text.lower(), text))
    if found.role is None:
        found = Meaning("close", _span(name, rest))
    return found._replace(role=f"{side} {found.role}")


def _beside_symbol(name: str, words: list[re.Match[str]]) -> Meaning | None:
    for size in range(min(2, len(words) - 1), 0, -1):
        for field, rest in ((words[-size:], words[:-size]), (words[:size], words[size:])):
            found = _look_up(field)
            if found and found.role not in ("symbol", "value", "derived", *ADJUSTMENTS):
                return found._replace(of=_span(name, rest))
    return None


def _span(name: str, words: list[re.Match[str]]) -> str:
    return name[words[0].start() : words[-1].end()] if words else ""
