"""Which columns are markets, which are one market's bars, and which are neither."""

import numpy as np
import pandas as pd
import pytest

from regimes import DataError, load_markets, load_prices, synthetic_prices

BARS = synthetic_prices(120).round(4)


def wide(*names, days=60):
    closes = [synthetic_prices(days, random_state=n)["close"] for n in range(1, len(names) + 1)]
    return pd.concat(closes, axis=1).round(4).set_axis(names, axis=1)


def unnamed(table):
    return table.set_axis([f"sarake {n}" for n in range(table.shape[1])], axis=1)


AWKWARD = [
    *("Absolute Return", "Treasury 4.25% 2034", "Min Var", "EMA.TO", "Close Brothers", "PRC"),
    *("Price Index", "High Yield", "Low Vol", "Time Warner", "Open Text", "Dividend Growth"),
    *("T Rowe Price", "Value", "NAV", "LOW", "OPEN", "MA", "BID", "Last", "Stock", "贵州茅台"),
]


@pytest.mark.slow
@pytest.mark.parametrize("days", [4, 60])
@pytest.mark.parametrize(
    "names",
    [
        AWKWARD[:7],
        AWKWARD[:12],
        *(["AAPL", name, "MSFT"] for name in AWKWARD),
        ["Growth", "Price Index"],
        ["Absolute Return", "Min Var"],
        ["Close Brothers", "Barclays"],
    ],
    ids=" + ".join,
)
def test_every_column_of_a_wide_table_is_loaded_under_its_own_name(write, names, days):
    table = wide(*names, days=days)
    for source in (table, write(table.to_csv())):
        markets, failures = load_markets(source)
        assert list(markets) == names and not failures
        for name, market in markets.items():
            assert market.prices["close"].tolist() == table[name].tolist()
            assert not market.notices


def test_what_is_not_loaded_is_named_once(write):
    table = wide("A", "B", days=120)
    extras = {
        "A Return": table["A"].pct_change(),
        "Volume": BARS["volume"],
        "Kpl": BARS["volume"],
        "SMA 20": table["A"].rolling(20).mean(),
        "Keskiarvo": table["B"].rolling(10).mean(),
        "": table["A"] * 2,
    }
    path = write(table.assign(**extras).to_csv())
    markets, failures = load_markets(path)
    assert list(markets) == ["A", "B"] and not failures and not markets["B"].notices
    (notice,) = markets["A"].notices
    assert all(repr(name or "column 9") in notice for name in extras)
    assert load_prices(path, "kpl")["close"].tolist() == BARS["volume"].tolist()


def test_other_prices_beside_a_close_are_named_but_its_own_figures_are_not():
    table = BARS.assign(Gold=wide("x", days=120)["x"], Change=BARS["close"].diff(), SMA=BARS["low"])
    (market,) = load_markets(table)[0].values()
    assert market.prices.equals(BARS)
    assert ": 'Gold'. " in market.notices[0]


def test_a_column_that_is_mostly_words_is_not_lost(write):
    table = wide("A", "B").astype(object)
    table.iloc[10:, 1] = "delisted"
    markets, failures = load_markets(write(table.to_csv()))
    assert list(markets) == ["A"] and "'delisted' is not a number" in failures["B"]


@pytest.mark.parametrize(
    "names",
    [
        ["PX_LAST", "PX_BID", "PX_ASK"],
        ["PX_LAST", "PE_RATIO", "CUR_MKT_CAP"],
        ["Price", "Dividend", "Earnings", "CPI"],
        ["LAST", "VOLUME", "OI"],
        ["Close", "VIX", "Gold"],
    ],
)
def test_a_named_close_stays_one_market_beside_other_figures(names):
    table = wide(*names)
    assert load_prices(table)["close"].tolist() == table[names[0]].tolist()


def test_whole_prices_under_a_word_for_symbols_are_prices():
    table = (wide("Stock", "Bond") * 100).round().astype(int)
    assert load_prices(table, "Stock")["close"].tolist() == table["Stock"].tolist()


MORE = BARS.assign(
    turnover=BARS["close"] * BARS["volume"],
    rate=BARS["volume"] / 1e7,
    change=BARS["close"].diff(),
    swing=BARS["high"] / BARS["low"] - 1,
    **{f"mean{n}": BARS["close"].rolling(n).mean() for n in (5, 10, 20)},
    **{f"ratio{n}": BARS["close"] / n for n in range(2, 12)},
)


@pytest.mark.parametrize(
    "table",
    [
        BARS[["open", "close"]],
        BARS[["high", "low", "close"]],
        BARS[["open", "close", "volume"]],
        BARS.iloc[:20, :4],
        MORE.iloc[:20, :9],
        MORE,
        MORE[::-1],
        pd.concat([synthetic_prices(120, random_state=n) * 3**n for n in range(6)], axis=1),
    ],
    ids=lambda table: "{} x {}".format(*table.shape),
)
def test_bars_under_unknown_names_are_refused_at_any_width(table):
    markets, failures = load_markets(unnamed(table))
    assert not markets and "look like one symbol's open" in failures["prices"]


def test_volumes_under_unknown_names_are_no_markets():
    (market,) = load_markets(unnamed(MORE[["close", "volume", "turnover", "rate"]]))[0].values()
    assert market.prices["close"].equals(BARS["close"])
    assert "3 columns" in market.notices[0]


def test_markets_that_stay_close_together_are_still_markets():
    rng = np.random.default_rng(0)
    close, noise = BARS["close"], rng.normal(0, 3e-4, (4, len(BARS)))
    twins = {"A": close, "B": close * (1 + noise[0]), "C": close, "D": 2 * close}
    pegs = {f"peg {n}": 1 + noise[n] for n in range(4)}
    for table in (pd.DataFrame(twins), pd.DataFrame(pegs, BARS.index), wide(*"ABCDEFGH")):
        assert list(load_markets(table)[0]) == list(table)


def test_real_markets_rebased_to_one_level_are_all_loaded(reference_dir, indices):
    funds = pd.read_csv(reference_dir / "data/funds/adj_close.csv.gz", index_col=0).dropna()
    closes = pd.DataFrame({name: bars["close"] for name, bars in indices.items()}).dropna()
    for table in (funds, closes):
        for start in range(0, len(table) - 250, 500):
            part = table.iloc[start : start + 250]
            assert list(load_markets(100 * part / part.iloc[0])[0]) == list(table)


@pytest.mark.parametrize(
    "names",
    [
        "日期,开盘,最高,最低,收盘,成交量,成交额",
        "日期,開盤價,最高價,最低價,收盤價,成交股數,成交金額",
        "交易日期,开盘价(元),最高价(元),最低价(元),收盘价(元),成交量(手),涨跌幅(%)",
        "日付,始値,高値,安値,終値,出来高,売買代金",
        "날짜,시가,고가,저가,종가,거래량,거래대금",
        "Дата,Откр.,Макс.,Мин.,Цена,Объём,Изм. %",
    ],
)
def test_names_in_other_scripts(write, names):
    text = f"{names}\n{MORE.iloc[:, :6].to_csv(header=False)}"
    (market,) = load_markets(write(text))[0].values()
    assert market.prices.equals(BARS) and not market.notices
    markets, failures = load_markets(write(text, encoding="gb18030"))
    assert not markets and "UTF-8" in "".join(failures.values())


def test_a_polish_october_in_its_own_code_page(write):
    text = "Data;Zamknięcie\n30 wrz 2024;10,5\n1 paź 2024;10,6\n2 października 2024;10,7\n"
    (market,) = load_markets(write(text, encoding="cp1250"), encoding="cp1250")[0].values()
    assert market.prices.index.month.tolist() == [9, 10, 10]


@pytest.mark.parametrize("unit", ["", " €", " £"])
def test_western_names_keep_their_accents(write, unit):
    table = wide("Hermès", "Société Générale", "Mærsk", "São Paulo").astype(str) + unit
    assert list(load_markets(write(table.to_csv(), encoding="cp1252"))[0]) == list(table)


@pytest.mark.parametrize(
    "spell",
    [
        lambda side, role: f"{side}{role}".lower(),
        lambda side, role: f"{side}{role}",
        lambda side, role: f"{role} ({side})",
        lambda side, role: f"{side}_{role[0]}".lower(),
        lambda side, role: f"EURUSD {side} {role}",
    ],
)
def test_bid_and_ask_bars_are_one_market_at_their_middle(spell):
    bars = BARS.drop(columns="volume")
    sides = [
        (bars + shift).rename(columns=lambda role, side=side: spell(side, role.title()))
        for side, shift in (("Bid", -0.01), ("Ask", 0.01))
    ]
    pd.testing.assert_frame_equal(load_prices(pd.concat(sides, axis=1)), bars, rtol=1e-12)
    pd.testing.assert_frame_equal(load_prices(sides[0]), bars - 0.01)


def test_a_traded_close_outweighs_the_quotes():
    close = BARS["close"]
    quotes = pd.DataFrame({"Bid": close - 1, "Ask": close + 3})
    assert np.allclose(load_prices(quotes)["close"], close + 1)
    assert load_prices(quotes.assign(Last=close))["close"].equals(close)


def test_a_table_of_returns_says_so():
    with pytest.raises(DataError, match=r"'A', 'B' .* are returns.*read_returns"):
        load_prices(wide("A", "B").pct_change().assign(RF=0.004))


def test_gross_returns_are_not_prices():
    with pytest.raises(DataError, match="gross returns"):
        load_prices(1 + BARS["close"].pct_change())


def test_polars_is_read_as_pandas_is():
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(BARS.reset_index()).with_columns(polars.col("date").dt.date())
    assert load_prices(frame.reverse()).equals(BARS)
    for sources in (frame, [frame, frame], {"X": frame}):
        (market,) = load_markets(sources)[0].values()
        assert market.prices.equals(BARS)
    assert list(load_markets(polars.from_pandas(wide("A", "B").reset_index()))[0]) == ["A", "B"]
