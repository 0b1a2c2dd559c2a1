"""The exchanges of exchange_calendars: where each is, and when each of its sessions closes."""

import contextlib
import re
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from _regimes_base.cache import cache_dir, read_cached, write_cached
from _regimes_base.checks import unknown

SETTLING = pd.Timedelta(minutes=30)  # closing auctions and late prints move a close this long

# Older holidays are complete only for New York; elsewhere they would pass for missing days.
_FIRST_DAY = {"XNYS": "1927-01-01"}
_FIRST_DAY_ELSEWHERE = "2005-01-01"


class Exchange(NamedTuple):
    """What is needed of an exchange without its calendar, which takes a second to import."""

    zone: str
    close: float  # on a usual day, in hours after local midnight
    suffixes: tuple[str, ...]  # of its tickers, at Yahoo and at Stooq


class Sessions(NamedTuple):
    """An exchange's trading days, and when each closes in UTC."""

    days: np.ndarray
    closes: np.ndarray


# In each time zone, the main stock exchange comes first.
_TABLE = """
XNYS America/New_York 16:00 US
XTSE America/Toronto 16:00 TO V NE CN
XMEX America/Mexico_City 15:00 MX
BVMF America/Sao_Paulo 18:00 SA
XBUE America/Argentina/Buenos_Aires 17:00 BA
XSGO America/Santiago 16:00 SN
XLIM America/Lima 16:00 LM
XBOG America/New_York 16:00 CL
XBDA Atlantic/Bermuda 16:30
XCBF America/Chicago 15:15
CMES America/Chicago 16:00
IEPA America/New_York 18:00
us_futures America/New_York 18:00
XLON Europe/London 16:30 L IL UK
XDUB Europe/Dublin 16:28 IR
XETR Europe/Berlin 17:30 DE
XFRA Europe/Berlin 17:30 F
XSTU Europe/Berlin 22:00 SG MU BE
XEUR Europe/Berlin 22:00
XEEE Europe/Berlin 18:00
XPAR Europe/Paris 17:30 PA
XAMS Europe/Amsterdam 17:30 AS
XBRU Europe/Brussels 17:30 BR
XDUS Europe/Brussels 22:00 DU
XHAM Europe/Brussels 22:00 HM HA
XLUX Europe/Luxembourg 17:40 LU
XLIS Europe/Lisbon 16:30 LS
XMAD Europe/Madrid 17:30 MC
XMIL Europe/Rome 17:30 MI
XSWX Europe/Zurich 17:30 SW
XWBO Europe/Vienna 17:30 VI
XSTO Europe/Stockholm 17:30 ST
XOSL Europe/Oslo 16:20 OL
XCSE Europe/Copenhagen 17:00 CO
XHEL Europe/Helsinki 18:30 HE
XICE Atlantic/Reykjavik 15:30 IC
XTAL Europe/Tallinn 16:00 TL
XRIS Europe/Riga 16:00 RG
XLIT Europe/Vilnius 16:00 VS
XWAR Europe/Warsaw 17:00 WA
XPRA Europe/Prague 16:20 PR
XBRA Europe/Bratislava 15:30
XBUD Europe/Budapest 17:00 BD
XLJU Europe/Ljubljana 15:15
XZAG Europe/Zagreb 16:00
XBEL Europe/Belgrade 14:00
XBSE Europe/Bucharest 17:45 RO
ASEX Europe/Athens 17:20 AT
XCYS Asia/Nicosia 17:00
XIST Europe/Istanbul 18:00 IS
XMOS Europe/Moscow 18:45 ME
XJSE Africa/Johannesburg 17:00 JO
XTAE Asia/Tel_Aviv 17:15 TA
XSAU Asia/Riyadh 15:00 SR SAU
XDFM Asia/Dubai 15:00 AE
AIXK Asia/Almaty 17:00
XKAR Asia/Karachi 15:30 KA
XBOM Asia/Kolkata 15:30 NS BO
XBKK Asia/Bangkok 16:30 BK
XIDX Asia/Jakarta 15:50 JK
XKLS Asia/Kuala_Lumpur 17:00 KL
XSES Asia/Singapore 17:00 SI
XPHS Asia/Manila 15:30 PS
XHKG Asia/Hong_Kong 16:00 HK
XSHG Asia/Shanghai 15:00 SS SZ
XTAI Asia/Taipei 13:30 TW TWO
XKRX Asia/Seoul 15:30 KS KQ
XTKS Asia/Tokyo 15:30 T JP
XASX Australia/Sydney 16:00 AX
XNZE Pacific/Auckland 16:45 NZ
24/7 UTC 24:00
24/5 UTC 24:00
"""
EXCHANGES = {
    code: Exchange(zone, int(close[:2]) + int(close[3:]) / 60, tuple(suffixes))
    for code, zone, close, *suffixes in map(str.split, _TABLE.strip().splitlines())
}
_SAME_ZONES = {"Asia/Jerusalem": "Asia/Tel_Aviv", "Asia/Calcutta": "Asia/Kolkata"}


def exchange_in(zone: str) -> str | None:
    """The code of the main stock exchange in a time zone, if it has one."""
    zone = _SAME_ZONES.get(zone, zone)
    if zone in ("UTC", "America/Chicago"):  # these have only derivatives, or coins
        return None
    return next((code for code, exchange in EXCHANGES.items() if exchange.zone == zone), None)


@cache
def sessions(code: str) -> Sessions:
    """The sessions up to some months ahead, kept on disk as they are slow to work out."""
    if code == "XCBF":  # the library's calendar lacks some of the half days that it shares
        days, closes = sessions("XNYS")
        return Sessions(days, closes + np.timedelta64(15, "m"))
    path = cache_dir() / "calendars" / f"{re.sub(r'[^A-Za-z0-9]', '_', code)}.parquet"
    edition = f"{version('exchange_calendars')} {pd.Timestamp.now().to_period('Q')}"
    stored = read_cached(path, ["day", "close"])
    if stored and stored[1].get("edition") == edition:
        table = stored[0]
    else:
        closes = _closes_in_library(code)
        days = closes.index.to_numpy().astype("datetime64[D]")
        table = pa.table({"day": days, "close": closes.dt.tz_localize(None).to_numpy()})
        with contextlib.suppress(OSError):
            write_cached(path, table, {"edition": edition})
    return Sessions(table["day"].to_numpy(), table["close"].to_numpy())


def _closes_in_library(code: str) -> pd.Series:
    import exchange_calendars

    if code not in (names := exchange_calendars.get_calendar_names()):
        raise ValueError(unknown("calendar", code, names))
    try:
        start = _FIRST_DAY.get(code, _FIRST_DAY_ELSEWHERE)
        return exchange_calendars.get_calendar(code, start=start).closes
    except ValueError:  # a younger exchange
        return exchange_calendars.get_calendar(code).closes
