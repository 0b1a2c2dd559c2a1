"""Where a ticker trades, when it closes and in what currency, by Yahoo's word or by its name."""

import re

from _regimes_base.clock import EXCHANGES, Clock, exchange_in
from _regimes_base.currencies import CODES

from ._instruments import CBOE_INDICES, bare_name, name_key, untradable_kind

# Indices and funds as Yahoo and file names spell them, without spaces or signs.
_WELL_KNOWN = {
    "XNYS": "spx gspc sp500 spy ndx nasdaq100 qqq rut russell2000 iwm ixic nasdaqcomposite "
    "nasdaqcom dji djia oex nya vix",
    "XTSE": "gsptse",
    "XMEX": "mxx",
    "BVMF": "bvsp ibovespa bovespa",
    "XBUE": "merv",
    "XLON": "ftse ftse100 ukx ftmc ftse250",
    "XETR": "gdaxi dax dax30 dax40 mdaxi vdax vdaxnew",
    "XPAR": "fchi cac40 n100",
    "XAMS": "aex",
    "XBRU": "bfx bel20",
    "XMAD": "ibex35",
    "XMIL": "ftsemib",
    "XSWX": "ssmi",
    "XSTO": "omxs30",
    "XWAR": "wig20",
    "XIST": "xu100 bist100",
    "XMOS": "imoex",
    "XTAE": "ta125 ta35",
    "XBOM": "nsei nifty nifty50 nsebank bsesn sensex indiavix",
    "XIDX": "jkse",
    "XKLS": "klse",
    "XHKG": "hsi hsce hangseng vhsi",
    "XSHG": "ssec csi300 shanghaicomposite",
    "XTAI": "twii taiex",
    "XKRX": "ks11 ks200 kospi kospi200",
    "XTKS": "n225 nikkei nikkei225 nkx topix jniv",
    "XASX": "axjo aord asx200 spasx200 axvi",
    "XNZE": "nz50",
}
_BY_NAME = {name: code for code, names in _WELL_KNOWN.items() for name in names.split()}
_BY_SUFFIX = {suffix: code for code, known in EXCHANGES.items() for suffix in known.suffixes}

_MONEY = "|".join(sorted(CODES)).lower()
_COINS = "btc|xbt|eth|usdt|usdc|busd|dai|tusd|bnb|xrp|sol|ada|doge|ltc|bch|trx|xlm|xmr|link|avax"
# By `bare_name`. Vendors end a currency's day at any hour from a noon fixing to midnight.
_ROUND_THE_CLOCK = {
    re.compile(rf"({_MONEY}|xau|xag)[ _/-]?({_MONEY})|.+=x"): "12:00 to 24:00 Europe/London",
    re.compile(rf"({_COINS})[ _/-]?({_MONEY}|usdt|usdc|btc)|\w+-usd|bitcoin|ethereum"): "24/7",
    re.compile(r".+=f|.+\.(nyb|nym|cme|cbt|cmx)"): "12:00 to 24:00 America/New_York",
}
_PAIR = re.compile(rf"(?:({_MONEY}|xau|xag|{_COINS})[ _/-]?|(?=...=x))({_MONEY})(?:=x)?")
_IN_EUROS = (
    "XDUB XETR XFRA XSTU XPAR XAMS XBRU XDUS XHAM XLIS XMAD XMIL XWBO XHEL XTAL XRIS XLIT ASEX"
)
_IN_OTHERS = (
    "XNYS USD, XTSE CAD, XMEX MXN, BVMF BRL, XBUE ARS, XSGO CLP, XLON GBP, XSWX CHF, XSTO SEK, "
    "XOSL NOK, XCSE DKK, XICE ISK, XWAR PLN, XPRA CZK, XBUD HUF, XBSE RON, XIST TRY, XMOS RUB, "
    "XJSE ZAR, XTAE ILS, XSAU SAR, XKAR PKR, XBOM INR, XBKK THB, XIDX IDR, XKLS MYR, XSES SGD, "
    "XPHS PHP, XHKG HKD, XSHG CNY, XTAI TWD, XKRX KRW, XTKS JPY, XASX AUD, XNZE NZD"
)
_CURRENCIES = dict.fromkeys(_IN_EUROS.split(), "EUR") | dict(map(str.split, _IN_OTHERS.split(", ")))
_EURO_AREA = re.compile(r"(euro)?stoxx(50e?|600)?|sx5e|vstoxx|v2tx")


def calendar_of(name: str, zone: str = "", instrument: str = "") -> str | None:
    """The exchange_calendars code for a ticker or a file's name, with what Yahoo says of it."""
    if instrument == "CRYPTOCURRENCY":
        return "24/7"
    if instrument == "MUTUALFUND":  # elsewhere, a fund keeps the holidays of its domicile
        return "XNYS" if zone == "America/New_York" else None
    ticker, dot, suffix = bare_name(name).upper().rpartition(".")
    listed = _BY_SUFFIX.get(suffix) if ticker and dot else None
    if instrument in ("EQUITY", "ETF"):
        return listed or exchange_in(zone)
    return _BY_NAME.get(name_key(name)) or listed


def clock_by_name(*names: str) -> Clock | None:
    """The clock of the first of ``names`` that says what it is."""
    for name in filter(None, names):
        if CBOE_INDICES.fullmatch(name_key(name)):  # their options trade until 16:15
            return Clock.of("XCBF")
        if _EURO_AREA.fullmatch(name_key(name)):
            return Clock.of("17:30 to 18:00 Europe/Berlin")
        bare = bare_name(name)
        hours = (clock for kind, clock in _ROUND_THE_CLOCK.items() if kind.fullmatch(bare))
        if clock := next(hours, None) or calendar_of(name):
            return Clock.of(clock)
    return None


def pair_of(name: str) -> tuple[str, str] | None:
    """What a pair such as "EURUSD" or "JPY=X" prices, and in which currency."""
    found = _PAIR.fullmatch(bare_name(name))
    return found and ((found[1] or "usd").upper(), found[2].upper())


def is_quoted_in_hundredths(exchange: str | None) -> bool:
    """Whether some of an exchange's prices are in pence or the like, and others are not."""
    return exchange in ("XLON", "XJSE", "XTAE")


def currency_by_name(*names: str) -> str | None:
    """The currency of the first of ``names`` that says what it is."""
    for name in filter(None, names):
        if untradable_kind(name):
            return None
        if pair := pair_of(name):
            return pair[1]
        if _EURO_AREA.fullmatch(name_key(name)):
            return "EUR"
        exchange = calendar_of(name)
        if exchange and (name_key(name) in _BY_NAME or not is_quoted_in_hundredths(exchange)):
            return _CURRENCIES.get(exchange)
    return None
