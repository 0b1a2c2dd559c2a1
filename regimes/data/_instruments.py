"""What a ticker or a file's name says about an instrument."""

import re
from functools import lru_cache

ALIASES = {"SPX": "^GSPC", "NDX": "^NDX", "RUT": "^RUT", "VIX": "^VIX"}  # Yahoo's tickers

_AROUND_NAME = re.compile(r"([_ ,-]+(1?d|daily|history|historical|data|prices?|index))+$")
_FILE_SUFFIX = re.compile(r"( \(\d+\))?(\.(csv|tsv|txt|xls[xbm]?|ods|parquet|pq|gz|zip))*$")
# By `name_key`. Funds and futures on these, such as VIXY and VXX, can be bought.
CBOE_INDICES = re.compile(
    r"(cboe)?v?vix(\d+[dmy]|cls|close)?|(vx[nodv]|rvx|ovx|gvz|evz|vxeem)(cls)?"
    r"|cboevolatility(index)?(vix)?"
)
_UNTRADABLE = {
    "a volatility index": re.compile(
        rf"(india)?({CBOE_INDICES.pattern})|vstoxx|v2t?x|vdax(new)?|vhsi|vsmi|axvi|jniv"
        r"|(cboe|.*implied).*volatility(index)?(vix)?"
    ),
    "a yield or a rate of interest": re.compile(
        r"tnx|tyx|fvx|irx|dgs\d+(mo)?|dtb(\d|4wk|1yr)|tb[36]ms|dfii\d+|t10y(2y|3m|ie)|dff|fedfunds"
        r"|usgg\d+(yr|m)|(us|de|gb|jp)\d\dy|\d+y?usyb|.*(bond|treasury|bill|year|gilt|bund)yields?"
    ),
}
_PRICE_INDICES = re.compile(
    r"spx|gspc|sp500|ndx|nasdaq(100|com(posite)?)|ixic|rut|russell2000|dji"
    r"|ftse(100)?|ukx|fchi|cac40|n225|nikkei225|hsi|stoxx50e"
)
_ONLY_AS_INDEX = ("^move", "^skew")  # without the sign, these may be shares


@lru_cache(maxsize=4096)
def bare_name(name: str) -> str:
    """A name in lower case, without what downloads add: "7203.t" for "7203.T_daily.csv"."""
    return _AROUND_NAME.sub("", _FILE_SUFFIX.sub("", name[:100].lower()))


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A name in lower case, without spaces, signs or what downloads add: "spx" for "^SPX_d.csv"."""
    return re.sub(r"[\s^$&._-]", "", bare_name(name))


def is_price_index(name: str) -> bool:
    """Whether ``name`` is that of a well-known share index that leaves out dividends."""
    return _PRICE_INDICES.fullmatch(name_key(name)) is not None


def untradable_kind(name: str) -> str | None:
    """What ``name`` is, if it is a quoted number that nobody can buy."""
    key = "vix" if name.lower().startswith(_ONLY_AS_INDEX) else name_key(name)
    return next((kind for kind, names in _UNTRADABLE.items() if names.fullmatch(key)), None)
