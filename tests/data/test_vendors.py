"""Small files in the layouts of many vendors, all holding the same three closes."""

import json

import numpy as np
import pandas as pd
import pytest

import regimes

DAYS = pd.to_datetime(["2024-01-11", "2024-01-12", "2024-01-16"])
CLOSES = [1010.5, 1020.25, 1015.0]


def table(header, row, *, day="%Y-%m-%d", number="{}", marks=",.", footer="", newest_first=False):
    """`row` is filled with d(ate), o(pen), h(igh), l(ow), c(lose) and r(aw close, twice c)."""
    lines = []
    for date, close in zip(DAYS, CLOSES, strict=True):
        prices = {"o": close - 2, "h": close + 5, "l": close - 6, "c": close, "r": 2 * close}
        cells = {
            name: number.format(value).translate(dict(zip(b",.", marks, strict=True)))
            for name, value in prices.items()
        }
        lines.append(row.format(d=day(date) if callable(day) else date.strftime(day), **cells))
    return "\n".join([header] * bool(header) + lines[:: -1 if newest_first else 1] + [footer])


def unix(hours=0, per_second=1):
    return lambda date: (int(date.timestamp()) + int(hours * 3600)) * per_second


def investing(header, day, marks):
    quoted = ",".join(f'"{name}"' for name in header.split(","))
    row = '"{d}","{c}","{o}","{h}","{l}","","0%"'
    return table(quoted, row, day=day, number="{:,.2f}", marks=marks, newest_first=True)


OHLC = "{d},{o},{h},{l},{c}"
SEMI = OHLC.replace(",", ";")
TABS = OHLC.replace(",", "\t")
WITH_RANGE = {
    "plain": table("Date,Open,High,Low,Close", OHLC),
    "stooq bulk": table(
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>",
        "X.US,D,{d},000000,{o},{h},{l},{c},5,0",
        day="%Y%m%d",
    ),
    "stooq pl": table("Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie", OHLC),
    "investing de": investing("Datum,Zuletzt,Eröffn.,Hoch,Tief,Vol.,+/- %", "%d.%m.%Y", ".,"),
    "investing fr": investing(
        "Date,Dernier,Ouv., Plus Haut,Plus Bas,Vol.,Variation %", "%d/%m/%Y", "\u202f,"
    ),
    "investing es": investing("Fecha,Último,Apertura,Máximo,Mínimo,Vol.,% var.", "%d.%m.%Y", ".,"),
    "investing it": investing("Data,Ultimo,Apertura,Massimo,Minimo,Vol.,Var. %", "%d.%m.%Y", ".,"),
    "investing pl": investing("Data,Ostatnio,Otwarcie,Max.,Min.,Wol.,Zmiana%", "%d.%m.%Y", ".,"),
    "investing old": investing("Date,Price,Open,High,Low,Vol.,Change %", "%b %d, %Y", ",."),
    "nasdaq": table(
        "Date,Close/Last,Volume,Open,High,Low",
        "{d},{c},N/A,{o},{h},{l}",
        day="%m/%d/%Y",
        number="${}",
    ),
    "wsj": table("Date, Open, High, Low, Close", OHLC.replace(",", ", "), day="%m/%d/%y"),
    "marketwatch": table(
        "Date,Open,High,Low,Close", '{d},"{o}","{h}","{l}","{c}"', day="%m/%d/%Y", number="{:,.2f}"
    ),
    "space before quotes": table(
        '"Date", "Open", "High", "Low", "Close"', '"{d}", "{o}", "{h}", "{l}", "{c}"', number="{:,}"
    ),
    "cboe": table(
        'Data is supplied "as is".,,,,\n,,,,\nDate,VIX Open,VIX High,VIX Low,VIX Close',
        OHLC,
        day="%m/%d/%Y",
    ),
    "barchart": table(
        'Time,Open,High,Low,Last,Change,%Chg,Volume,"Open Int"',
        OHLC + ",-1.5,-0.1%,5,0",
        day="%m/%d/%Y",
        footer='"Downloaded from a vendor as of 01-17-2024 05:00pm CST"',
    ),
    "metatrader 4": table("", "{d},00:00,{o},{h},{l},{c},77", day="%Y.%m.%d"),
    "metatrader 5": table(
        "<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>",
        TABS + "\t9\t0\t1",
        day="%Y.%m.%d",
    ),
    "ninjatrader": table("", SEMI + ";9", day="%Y%m%d"),
    "bare with symbol": table("", "FR0000000001;" + SEMI + ";9", day="%d/%m/%y", marks=".,"),
    "dukascopy": table("Gmt time,Open,High,Low,Close", OHLC, day="%d.%m.%Y 00:00:00.000"),
    "tradingview": table("time,open,high,low,close,MA,Volume MA", OHLC + ",NaN,3", day=unix(14.5)),
    "tradingview iso": table("time,open,high,low,close", OHLC, day="%Y-%m-%dT23:30:00-05:00"),
    "binance bare": table("", OHLC + ",12.5,1705017599999,9.1,7,1.2,3.4,0", day=unix(0, 1000)),
    "binance": table(
        "open_time,open,high,low,close,volume,close_time,quote_volume",
        OHLC + ",1,1705017599999999,2",
        day=unix(0, 10**6),
    ),
    "cryptodatadownload": table(
        "A line about the site\nUnix,Date,Symbol,Open,High,Low,Close,Volume BTC,Volume USDT",
        "1704931200000,{d},BTCUSDT,{o},{h},{l},{c},1,2",
    ),
    "coinmarketcap": table(
        "timeOpen;timeClose;timeHigh;name;open;high;low;close;volume;marketCap;timestamp",
        '"{d}";"{d}";"{d}";"2781";{o};{h};{l};{c};1;2;"{d}"',
        day="%Y-%m-%dT00:00:00.000Z",
    ),
    "polygon": table("v,vw,o,c,h,l,t,n", "5,1.5,{o},{c},{h},{l},{d},3", day=unix(5, 1000)),
    "alpha vantage": table("date,1. open,2. high,3. low,4. close,5. volume", OHLC + ",5"),
    "nse": table(
        "Date ,series ,OPEN ,HIGH ,LOW ,PREV. CLOSE ,ltp ,close ,52W H ",
        '{d},EQ,"{o}","{h}","{l}","{r}","{r}","{c}","{r}"',
        day="%d-%b-%Y",
        number="{:,.2f}",
    ),
    "boursorama": table(
        "date\touv\thaut\tbas\tclot\tvol\tdevise\t", TABS + "\t0\tEUR\t", day="%d/%m/%Y 00:00"
    ),
    "euronext": table(
        '"Historical Data"\n"From 2024-01-11 to 2024-01-16"\nFR0000000001\n'
        'Date;Open;High;Low;Last;Close;"Number of Shares"',
        "{d};{o};{h};{l};{r};{c};5;1012.3",
        day="%d/%m/%Y",
    ),
    "ariva": table(
        "Datum;Erster;Hoch;Tief;Schlusskurs;Stuecke;Volumen",
        SEMI + ";;",
        day="%d.%m.%y",
        number="{:,.2f}",
        marks=".,",
    ),
    "excel sep": table(
        "sep=;\nDate;Open;High;Low;Close;;", SEMI + ";;", marks=".,", footer=";;;;;;"
    ),
    "yahoo page": table(
        "Date\tOpen\tHigh\tLow\tClose Close price adjusted for splits.\tAdj Close Adjusted close "
        "price adjusted for splits and dividend and/or capital gain distributions.\tVolume\n"
        "Jan 12, 2024\t0.24 Dividend",
        TABS + "\t{c}\t1,000",
        day="%b %d, %Y",
        footer="*Close price adjusted for splits.",
    ),
    "yfinance": table("Price,Close,High,Low,Open\nTicker,X,X,X,X\nDate,,,,", "{d},{c},{h},{l},{o}"),
    "yfinance by ticker": table("Ticker,X,X,X,X\nPrice,Open,High,Low,Close\nDate,,,,", OHLC),
    "r write.table": table('"X.Open" "X.High" "X.Low" "X.Close"', '"{d}" {o} {h} {l} {c}'),
    "r row numbers": table('"Date","Open","High","Low","Close"', '"7",' + OHLC),
    "pandas index": table(",Date,Open,High,Low,Close", "12345," + OHLC),
    "aligned": table(
        "  Date          Open    High    Low    Last Price",
        "  {d}  {o}  {h}  {l}   {c}",
        day="%d %b %Y",
    ),
    "markdown": table("|Date|Open|High|Low|Close|\n|---|---|---|---|---|", "|{d}|{o}|{h}|{l}|{c}|"),
    "refinitiv": table(
        "Price History\nHigh,1025.25,16-Jan-2024\nLow,1004.5,11-Jan-2024\n\n"
        "Exchange Date,Close,Net,%Chg,Open,Low,High",
        "{d},{c},+1.5,+0.1%,{o},{l},{h}",
        day="%d-%b-%Y",
    ),
}
CLOSES_ONLY = {
    "fred": table("DATE,SP500\n2024-01-10,.", "{d},{c}", footer="2024-01-15,."),
    "fred text": table("Title:  An index\nUnits:  Index\n\nDATE         VALUE", "{d}   {c}"),
    "coingecko": table("snapped_at,price,market_cap,total_volume", "{d} 00:00:00 UTC,{c},1,2"),
    "crsp": table("PERMNO,date,TICKER,PRC,RET", "10107,{d},X,{c},C", day="%Y%m%d"),
    "stata": table("caldt,spindx", "{d},{c}", day="%d%b%Y"),
    "bloomberg": table(
        "Security,X Index\nStart Date,1/11/2024\nPeriod,D\n,\nDate,PX_LAST",
        "{d},{c}",
        day="%m/%d/%Y",
        footer="1/15/2024,#N/A N/A",
    ),
    "datastream": table("Name,AN INDEX\nCode,ANIDX(PI)\nCURRENCY,U$", "{d},{c}", day="%d/%m/%Y"),
    "fund": table("As Of,NAV per Share,Shares Outstanding,NAV", "{d},{c},5,{c}", day="%b %d %Y"),
    "fund by share": table("As Of,NAV per Share,Shares Outstanding", "{d},{c},845000000"),
    "google": table("Date,Close", "{d},{c}", day="%m/%d/%Y 16:00:00"),
    "twelve hours": table("Date,Close", "{d},{c}", day="%m/%d/%Y 4:00:00 PM"),
    "long dates": table("Date\tClose", "{d}\t{c}", day="%A, %B %d, %Y"),
    "french months": table("Date;Clôture", "{d};{c} €", day="%d janv. %Y", marks=" ,"),
    "spanish months": table("Fecha;Cierre", "{d};{c}", day="%d de enero de %Y", marks=".,"),
    "polish months": table("Data;Kurs zamknięcia", "{d};{c} zł", day="%d sty %y", marks=" ,"),
    "swiss": table("Datum;Kurs", "{d};CHF {c}", day="%d.%m.%Y", number="{:,.2f}", marks="'."),
    "excel serials": table("Date,Close", "{d},{c}", day=lambda date: date.day + 45291),
    "bare serials": table("", "{d},{c}", day=lambda date: date.day + 45291.5),
    "compact day first": table("Date,Close", "{d},{c}", day="%d%m%Y"),
    "bare": table("", "{d},{c}"),
    "title over bare": table("An index, daily", "{d},{c}"),
    "unnamed series": table(",0", "{d},{c}"),
    "date last": table("Close,Date", "{c},{d}"),
    "scientific": table("Date,Close", "{d},{c}", number="{:.6E}"),
    "dated title": table("Exported,2024-01-17,3\nDate,Close", "{d},{c}"),
    "footers": table("Date,Close", "{d},{c}", footer="\nAverage,1015.25\nSource: a, b, c, 2024"),
    "optional notes": table("Date,Close,Note\n2024-01-15,,shut", "{d},{c}"),
    "joined files": table("Date,Close", "{d},{c}") * 2,
    "wrapped header": table('Date,Close,"Adj\nClose"', "{d},{r},{c}"),
    "adjusted": table("timestamp,close,adjusted_close", "{d},{r},{c}"),
    "adjusted in one word": table("date,close,adjclose", "{d},{r},{c}"),
    "adjusted in brackets": table("Date,Close (USD),Close (adjusted)", "{d},{r},{c}"),
    "adjusted de": table("Datum;Schluss*;Ber. Schlusskurs**", "{d};{r};{c}"),
    "adjusted fr": table("Date;Cours de clôture;Cours de clôture ajusté", "{d};{r};{c}"),
    "adjusted es": table("Fecha;Cerrar*;Cierre ajus.**", "{d};{r};{c}"),
    "adjusted quantmod": table("Index,X.Close,X.Adjusted", "{d},{r},{c}"),
    "adjusted and bare": table("", "{d},{r},{r},{r},{r},{c},1234567"),
    "adjusted but empty": table("Date,Close,Adj Close", "{d},{c},"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", WITH_RANGE | CLOSES_ONLY)
def test_kind(write, kind):
    prices = regimes.load_prices(write((WITH_RANGE | CLOSES_ONLY)[kind]))
    assert prices.index.equals(DAYS)
    assert prices["close"].tolist() == CLOSES
    if kind in WITH_RANGE:
        offsets = prices[["open", "high", "low"]].sub(prices["close"], axis=0)
        assert (offsets == [-2, 5, -6]).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("kind", "encoding"),
    [
        *[("stooq pl", e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1250")],
        *[(k, "cp1252") for k in ("investing de", "investing es", "french months", "adjusted fr")],
        ("polish months", "cp1250"),
        ("metatrader 5", "utf-16"),
        ("plain", "utf-16-le"),
    ],
)
def test_encodings_and_line_ends(write, kind, encoding, newline):
    text = (WITH_RANGE | CLOSES_ONLY)[kind]
    clean = regimes.load_prices(write(text))
    saved = write(text.replace("\n", newline), encoding=encoding)
    named = encoding if encoding == "cp1250" else None
    pd.testing.assert_frame_equal(regimes.load_prices(saved, encoding=named), clean)


SEVERAL = {
    "wide": table("Date,A,LOW", "{d},{c},{r}"),
    "wide with a suffix": table("Date,A,BAS.DE", "{d},{c},{r}"),
    "wide with words": table("Date,A,High Yield", "{d},{c},{r}"),
    "wide with a style": table("Date,A,Value", "{d},{c},{r}"),
    "wide with a maturity": table("Date,Year,A,10 Year Bond", "{d},2024,{c},{r}"),
    "wide with a fund": table("Date,A,NAV", "{d},{c},{r}"),
    "wide with numbers": table("Date,10107,14593", "{d},{c},{r}"),
    "long": table("Date,Symbol,Close", "{d},A,{c}\n{d},NA,{r}"),
    "long by number": table("permno,date,prc", "10107,{d},{c}\n14593,{d},{r}", day="%Y%m%d"),
    "long and bare": table("", "A,{d},{c}\nB,{d},{r}"),
    "prefixed": table("Date,A.Open,A.Close,DE.Open,DE.Close", "{d},{o},{c},{o},{r}"),
    "prefixed by a word": table("Date,A.Open,A.Close,BID.Open,BID.Close", "{d},{o},{c},{o},{r}"),
    "prefixed beside bare": table("Date,A Close,B", "{d},{c},{r}"),
    "suffixed": table("Date,Close_A,Close_BRK-B", "{d},{c},{r}"),
    "tuples": table("Date,\"('Close', 'A')\",\"('Close', '^B')\"", "{d},{c},{r}"),
    "price first": table("Price,Close,Close,Low,Low\nTicker,A,B,A,B\nDate,,,,", "{d},{c},{r},1,1"),
    "ticker first": table("Ticker,A,A,B,B\nPrice,Low,Close,Low,Close\nDate,,,,", "{d},1,{c},1,{r}"),
    "merged cells": table(",A,,B,\nDates,PX_LAST,PX_LOW,PX_LAST,PX_LOW", "{d},{c},1,{r},1"),
    "side by side": table("A,,,B,\nDate,PX_LAST,,Date,PX_LAST", "{d},{c},,{d},{r}"),
}


@pytest.mark.parametrize("kind", SEVERAL)
def test_several_symbols(write, kind):
    path = write(SEVERAL[kind])
    markets, failures = regimes.load_markets(path)
    assert not failures
    (first, one), (second, other) = markets.items()
    assert first in ("A", "10107") and second in SEVERAL[kind]
    assert one.prices["close"].tolist() == (other.prices["close"] / 2).tolist() == CLOSES
    assert regimes.load_prices(path, second.lower()).equals(other.prices)
    with pytest.raises(regimes.DataError, match=r"holds 2 symbols.*--symbol"):
        regimes.load_prices(path)


def test_tables_side_by_side_keep_their_own_dates(write):
    text = "Date,A,Date,B\n2024-01-11,1,2024-01-12,5\n2024-01-12,2,2024-01-16,6\n2024-01-16,3,,\n"
    markets = regimes.load_markets(write(text))[0]
    assert markets["A"].prices.index.equals(DAYS)
    assert markets["B"].prices.index.equals(DAYS[1:])


@pytest.mark.slow
def test_real_exports(reference_dir):
    folder = reference_dir / "data" / "exports"
    for name, right in json.loads((folder / "expected.json").read_text("utf-8")).items():
        close = regimes.load_prices(folder / name, right.get("symbol"))["close"]
        ends = close.iloc[[0, -1]]
        assert len(close) == right["rows"], name
        assert ends.index.strftime("%F").tolist() == [right["first_date"], right["last_date"]], name
        assert ends.tolist() == [right["first_close"], right["last_close"]], name
        markets, failures = regimes.load_markets(folder / name)
        assert not failures and len(markets) == len(right.get("symbols", [name])), name


def test_real_indices_equal_pandas(reference_dir, indices):
    for name, right in indices.items():
        prices = regimes.load_prices(reference_dir / "data" / "indices" / f"{name}.csv")
        assert prices.index.equals(right.index)
        np.testing.assert_allclose(prices, right.mask(right == 0).fillna({"volume": 0}), rtol=1e-15)
