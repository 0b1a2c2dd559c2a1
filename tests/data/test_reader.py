"""Dates, numbers and rows that are read right or refused."""

import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import regimes
from _regimes_base.reading import tables
from regimes import DataError, load_markets, load_prices
from regimes.data.files import _formats as formats


def with_dates(*dates):
    return "Date;Close\n" + "".join(f"{date};{n}\n" for n, date in enumerate(dates, 1))


def with_closes(*closes, separator=";"):
    rows = (f"2020-04-{day}{separator}{close}\n" for day, close in enumerate(closes, 20))
    return f"Date{separator}Close\n" + "".join(rows)


def days(prices):
    return prices.index.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("written", "right"),
    [
        (["10/9/2016", "30/9/2016"], ["2016-09-10", "2016-09-30"]),
        (["9/10/2016", "9/30/2016"], ["2016-09-10", "2016-09-30"]),
        (["2022-03-11 23:00-05:00", "2022-03-14 00:00-04:00"], ["2022-03-11", "2022-03-14"]),
        (["2022-03-11T00:00:00+09:00", "2022-03-14"], ["2022-03-11", "2022-03-14"]),
        (["12/31/99", "01/03/00"], ["1999-12-31", "2000-01-03"]),
        (["12/29/50", "01/02/51"], ["1950-12-29", "1951-01-02"]),
        (["24/01/13", "24/01/14", "24/01/15"], ["2024-01-13", "2024-01-14", "2024-01-15"]),
        (["2020-01", "2020-02"], ["2020-01-01", "2020-02-01"]),
        (["Jan 2020", "Feb 2020"], ["2020-01-01", "2020-02-01"]),
        (["1st March 2020", "2. März 2020"], ["2020-03-01", "2020-03-02"]),
        (["mar 3 mar 2020", "Wed Mar 4 2020"], ["2020-03-03", "2020-03-04"]),
        (["-630840600", "-630754200"], ["1950-01-04", "1950-01-05"]),
        # Midnight in Tokyo, and the evening open of a currency's week, are Monday's bars.
        (["1704380400", "1704639600"], ["2024-01-05", "2024-01-08"]),
        (["1704405600", "1704664800"], ["2024-01-05", "2024-01-08"]),
        (["1704499200", "1704585600"], ["2024-01-06", "2024-01-07"]),
    ],
)
def test_dates(write, written, right):
    assert days(load_prices(write(with_dates(*written)))) == right


def test_two_digit_years_over_more_than_a_century(write):
    dates = pd.date_range("1915-01-01", "2025-12-31", freq="ME")
    assert load_prices(write(with_dates(*dates.strftime("%m/%d/%y")))).index.equals(dates)


def test_ambiguous_dates_ask_for_the_order(write):
    path = write(with_dates("01/02/2020", "01/03/2020", "01/04/2020"))
    with pytest.raises(DataError, match=r"line 2.*2020-02-01 or 2020-01-02.*--date-order"):
        load_prices(path)
    assert days(load_prices(path, date_order="dmy"))[-1] == "2020-04-01"
    assert days(load_prices(path, date_order="mdy"))[-1] == "2020-01-04"


@pytest.mark.parametrize(
    ("written", "right"),
    [
        (["0.85", "0.86", "0.84"], [0.85, 0.86, 0.84]),
        (["0,850", "0,860"], [0.85, 0.86]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["998", "1.002"], [998, 1002]),
        (["998", "1,002"], [998, 1002]),
        (["1", "1,002"], [1, 1.002]),
        (["1,23,456.5", "₹99,999"], [123456.5, 99999]),
        (["R$ 1.234,50", "R$ -", "R$ 2,00"], [1234.5, 2]),
        (["1", "null", "#N/A", "-", "n.a.", "NaN", "k.A.", "2"], [1, 2]),
    ],
)
def test_numbers(write, written, right):
    assert load_prices(write(with_closes(*written)))["close"].tolist() == right


@pytest.mark.parametrize(
    "text",
    [
        with_closes("1.234", "1.245"),
        with_closes("1,234", "1,245", separator="\t"),
        with_closes('"1.234"', '"1.245"', separator=","),
        "Data,Último\n2020-04-20,1.234\n2020-04-21,1.245\n",
    ],
)
def test_ambiguous_numbers_ask_for_the_mark(write, text):
    with pytest.raises(DataError, match=r"could be .*--decimal"):
        load_prices(write(text))
    assert {load_prices(write(text), decimal=m)["close"].iloc[0] for m in ".,"} == {1.234, 1234}


def test_three_decimals_in_a_plain_csv_are_decimals(write):
    assert (
        load_prices(write(with_closes("110.125", "110.250", separator=","))).iloc[0, 0] == 110.125
    )


def test_other_columns_settle_the_mark(write):
    text = "Data;Último;Vol.\n13.01.2020;119.380;8,73M\n14.01.2020;119.508;900K\n"
    assert load_prices(write(text)).to_numpy().tolist() == [[119380, 8.73e6], [119508, 9e5]]


BARS = "Date,Open,High,Low,Close,Volume\n2020-04-20,10,12,9,11,500\n2020-04-21,11,13,10,12,600\n"
REFUSED = {
    "negative": (with_closes(18.27, -37.63, 10.01), r"line 3 \(2020-04-21\): the close is -37.63"),
    "zero": (with_closes(1, 0, 2), r"line 3 \(2020-04-21\): the close is 0"),
    "typo": (with_closes(1.5, "1.5x", 2), r"line 3 \(2020-04-21\): the close '1.5x' is not a"),
    "typo first": (with_closes("1O0", 1, 2), "line 2 .*'1O0'"),
    "typo last": (with_closes(1, 2, "#VALUE!"), "line 4 .*'#VALUE!'"),
    "infinite": (with_closes(1, "inf", 2), "line 3 .*'inf'"),
    "in brackets": (with_closes(1, "(2.5)", 2), "line 3"),
    "mixed marks": (with_closes("1.5", "1,5", "1.6"), "line 3 .*'1,5'"),
    "bad open": (BARS + "2020-04-22,x,13,10,12,1\n", "line 4 .*the open 'x'"),
    "after blank lines": ("Title\n\nDate;Close\n\n2020-04-20;1\nnote\n\n2020-04-21;x\n", "line 8"),
    "two closes": (with_dates("2020-01-02", "2020-01-02"), "2020-01-02 has two different closes"),
    "intraday": (with_dates("2020-01-02 09:30", "2020-01-02 10:30"), "2020-01-02 .*intraday"),
    "intraday unix": (with_dates(1704729600, 1704733200), "2024-01-08 .*intraday"),
    "intraday column": ("2020.01.02,00:00,1\n2020.01.02,01:00,2\n", "intraday"),
    "intraday stooq": ("<DATE>,<TIME>,<CLOSE>\n20200102,153500,1\n20200102,154000,2\n", "intraday"),
    "one row": (with_closes(1), "too little history: 1 close"),
    "no such day": (with_dates("2021-02-26", "2021-02-30"), "line 3: '2021-02-30' is not a date"),
    "both orders": (with_dates("13/01/2020", "14/01/2020", "01/15/2020"), "line 4: '01/15/2020'"),
    "half converted": (
        with_dates("2020-09-01", "2020-10-01", "13/01/2020", "14/01/2020"),
        "spreadsheet",
    ),
    "bad first date": (with_dates("2O20-01-02", "2020-01-03", "2020-01-06"), "line 2: '2O20"),
    "bad middle date": (with_dates("2020-01-02", "soon", "2020-01-06"), "line 3: 'soon'"),
    "bad last date": (with_dates("2 Jan 2020", "3 Jan 2020", "6 Jxn 2020"), "line 4: '6 Jxn"),
    "bad compact date": (with_dates(20200102, 20200103, 2020016), "line 4: '2020016'"),
    "no date": (with_dates("2020-01-02", "2020-01-03", ""), "line 4: a price has no date"),
    "cut in the date": (BARS + "2020-04-", "line 4"),
    "cut in the close": (BARS + "2020-04-22,11,13,10,1", "line 4 .*too few cells"),
    "a cell missing": (BARS + "2020-04-22,11,13,12,600\n", "line 4 .*too few cells"),
    "another separator": (BARS + "2020-04-22;11;13;10;12;600\n", "line 4"),
    "unquoted thousands": (with_closes(998, 999, "1,000.5", separator=","), "line 4 .*more cells"),
    "unquoted commas": (with_closes("100,5", "101,5", separator=","), "line 2 .*more cells"),
    "open quote": (BARS + '2020-04-22,11,13,10,12,"6\n2020-04-23,1,1,1,1,1\n', "line 4: a quote"),
    "second table": (BARS + "Date,Close,High,Low,Open,Volume\n" + BARS[32:], "line 4 starts"),
    "no close": ("Date,Open,High,Low\n2020-04-20,1,2,1\n2020-04-21,1,2,1\n", "no closes"),
    "only volume": ("Date,Volume\n2020-04-20,1\n2020-04-21,2\n", "no closes"),
    "returns": ("Date,Return\n2020-04-20,0.1\n2020-04-21,0.2\n", "no closes"),
    "twin closes": ("Date,Close,Close\n2020-04-20,1,2\n2020-04-21,1,2\n", "several columns"),
    "no dates": ("Close,Volume\n20100,5\n20200,6\n", "no column of dates"),
    "row numbers": (",Close\n10001,5\n10002,6\n10003,7\n", "no column of dates"),
    "bare pair": ("2020-04-20,1,2\n2020-04-21,1,2\n", "no header"),
    "bare in another order": ("2020-04-20,12,9,10,11\n2020-04-21,13,10,11,12\n", "no header"),
    "no symbol": ("Date,Symbol,Close\n2020-04-20,A,1\n2020-04-20,B,1\n2020-04-21,,1\n", "line 4"),
    "adjusted in part": (
        "Date,Close,Adj Close\n2020-04-20,10,5\n2020-04-21,10,\n2020-04-22,5,5\n",
        "line 3 .*no adjusted close",
    ),
    "empty": ("", "empty"),
    "only a header": ("Date,Close\n", "no row"),
    "web page": ("<!DOCTYPE html><html>Sign in</html>", "web page"),
    "json": ('{"Note": "Too many calls"}', "JSON"),
    "broken zip": (b"PK\x03\x04 and no more", "damaged"),
    "broken parquet": (b"PAR1 and no more", "damaged"),
    "broken gzip": (gzip.compress(BARS.encode())[:-9], "damaged"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", REFUSED)
def test_refused(write, fault):
    content, message = REFUSED[fault]
    with pytest.raises(DataError, match=rf"prices\.csv: .*{message}") as caught:
        load_prices(write(content))
    assert "\n" not in str(caught.value)


def test_a_bare_file_with_the_close_first_is_refused(write):
    prices = regimes.synthetic_prices(200)
    with pytest.raises(DataError, match="no header"):
        load_prices(write(prices[["close", "high", "low", "open"]].to_csv(header=False)))


def test_bars_in_an_unknown_language_do_not_pass_for_symbols(write):
    prices = regimes.synthetic_prices(60).set_axis(
        ["Avaus", "Ylin", "Alin", "Päätös", "Kpl"], axis=1
    )
    assert "one symbol's open" in load_markets(write(prices.to_csv()))[1]["prices"]
    four = {
        f"S{seed}": regimes.synthetic_prices(60, random_state=seed)["close"] for seed in range(4)
    }
    assert len(load_markets(write(pd.DataFrame(four).to_csv()))[0]) == 4


def test_rows_with_no_close_are_left_out_and_counted(write):
    market = load_markets(write(BARS + "2020-04-22,,,,,700\n"))[0]["prices"]
    assert days(market.prices)[-1] == "2020-04-21"
    assert market.notices == ("Left out 1 day with no close, the first on 2020-04-22.",)


def test_a_repeated_row_counts_once_and_a_short_one_may_lack_its_volume(write):
    prices = load_prices(write(BARS + "2020-04-21,11,13,10,12.0,600\n2020-04-22,11,13,10,11\n"))
    assert prices["close"].tolist() == [11, 12, 11]


def test_a_zero_open_is_missing(write):
    prices = load_prices(write(BARS + "2020-04-22,0,13,10,11,5\n"))
    assert prices["open"].isna().tolist() == [False, False, True]


def test_the_range_is_scaled_to_the_adjusted_close(write):
    text = "Date,Open,High,Low,Close,Adj Close\n" + "".join(
        f"2020-04-{day},10,12,8,10,{adjusted}\n" for day, adjusted in enumerate([5, "", 5, 10], 20)
    )
    assert load_prices(write(text)).to_numpy().tolist() == [[5, 6, 4, 5]] * 3 + [[10, 12, 8, 10]]


def test_a_raw_range_is_not_mixed_with_a_lone_adjusted_close(write):
    text = "Date,Open,High,Low,Adj Close\n2020-04-20,10,12,8,5\n2020-04-21,10,12,8,6\n"
    assert list(load_prices(write(text))) == ["close"]


def test_compressed_and_parquet(write, tmp_path):
    right = load_prices(write(BARS))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", BARS)
    right.to_parquet(tmp_path / "b.parquet")
    right.reset_index().astype({"date": str}).to_parquet(tmp_path / "c.parquet")
    write(gzip.compress(BARS.encode()), "d.csv.gz")
    markets, failures = load_markets(sorted(tmp_path.glob("?.*")))
    assert list(markets) == [*"abcd"] and not failures
    assert all(market.prices.equals(right) for market in markets.values())


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


APRIL = [datetime.datetime(2020, 4, day) for day in (20, 21, 22)]
SHEET = [["An index"], [], [None, "Date", "PX_LAST"], *([None, day, 1.125] for day in APRIL)]


def test_a_workbook_with_notes(write):
    notes = [["Source", "A vendor"], ["Saved", APRIL[0]], ["Rows", 3]]
    content = workbook(Notes=notes, Blank=[], Data=[*SHEET, ["End of data"]])
    prices = load_prices(write(content, "book.xlsx"))
    assert (prices.index.tolist(), prices["close"].tolist()) == (APRIL, [1.125] * 3)


def test_each_sheet_of_prices_is_a_symbol(write):
    content = workbook(A=SHEET, B=SHEET, C=[*SHEET, [None, APRIL[0], "#REF!"]])
    markets, failures = load_markets(write(content, "book.xlsx"))
    assert list(markets) == ["A", "B"] and "C: row 7 (2020-04-20)" in failures["C"]


def test_true_numbers_among_text_keep_their_value(write):
    rows = [["Datum", "Schluss"], [43941, 1.125], [43942, "1,25"], [43943, 2]]
    prices = load_prices(write(workbook(A=rows), "book.xlsx"))
    assert (prices.index.tolist(), prices["close"].tolist()) == (APRIL, [1.125, 1.25, 2])


def test_limits(write, tmp_path, monkeypatch):
    huge = tmp_path / "huge.csv"
    with huge.open("wb") as file:
        file.truncate(formats.MAX_BYTES + 1)
    with pytest.raises(DataError, match="limit of 500 MB"):
        load_prices(huge)
    monkeypatch.setattr(formats, "MAX_BYTES", 10**6)
    with pytest.raises(DataError, match="limit of 1 MB"):
        load_prices(write(gzip.compress(b"\n" * 2 * 10**6)))
    monkeypatch.setattr(tables, "MAX_CELLS", 10)
    for content in (BARS, workbook(A=SHEET)):
        with pytest.raises(DataError, match="limit of 10 cells"):
            load_prices(write(content))


PRICES = regimes.synthetic_prices(30)


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.asfreq("B"),
        lambda p: p.set_axis(p.index.as_unit("s")),
        lambda p: p.set_axis(p.index.as_unit("ns") + pd.Timedelta(hours=16)),
        lambda p: p.tz_localize("Asia/Tokyo"),
        lambda p: p.to_period("D"),
        lambda p: p.set_axis(p.index.date),
        lambda p: p.set_axis(p.index.strftime("%d/%m/%Y")),
        lambda p: p.set_axis(p.index.strftime("%Y%m%d").astype(int).rename(None)),
        lambda p: p.reset_index().iloc[::-1].rename(columns=str.upper),
        lambda p: p.convert_dtypes(),
        lambda p: p.astype(object),
        lambda p: p.astype(str),
        lambda p: pd.concat({"X": p}, axis=1),
        lambda p: pd.concat({"X": p}, axis=1).swaplevel(axis=1),
        lambda p: pd.concat({"X": p}, names=["ticker"]),
    ],
)
def test_pandas_objects_in_any_form_give_identical_output(change):
    (market,) = load_markets(change(PRICES))[0].values()
    pd.testing.assert_frame_equal(market.prices, PRICES, check_exact=True)
    assert market.digest == regimes.Market("", PRICES).digest


def test_pandas_objects_of_several_symbols():
    both = {"A": PRICES, "B": 2 * PRICES}
    wide = pd.concat(both, axis=1)
    forms = [wide, wide.swaplevel(axis=1), wide.xs("close", axis=1, level=1), pd.concat(both)]
    for form in [*forms, pd.concat(both)["close"]]:
        assert load_prices(form, "B")["close"].equals(2 * PRICES["close"])


def test_the_callers_frame_is_not_shared_or_changed():
    mine = PRICES.copy()
    loaded = load_prices(mine)
    assert not np.shares_memory(loaded.to_numpy(), mine["close"].to_numpy())
    assert mine.equals(PRICES)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PRICES["close"].reset_index(drop=True), "no column of dates"),
        (PRICES.iloc[:0], "no rows"),
        (PRICES["close"].pct_change(), "if these are returns"),
        (PRICES.set_axis(pd.date_range("2020", periods=30, freq="h")), "intraday"),
        (PRICES.set_axis(PRICES.index.where(PRICES.index.day != 5)), "row 3: a price has no date"),
        (PRICES["close"].to_numpy(), "cannot be read from a ndarray"),
    ],
)
def test_pandas_objects_refused(source, message):
    with pytest.raises(DataError, match=message):
        load_prices(source)


def test_dates_of_an_unknown_kind_are_shown(write):
    with pytest.raises(DataError, match=r"one has 'Feb-24', '2'.*whole dates"):
        load_prices(write(with_dates("Jan-24", "Feb-24")))


def test_bond_quotes_are_not_taken_for_swiss_thousands(write):
    def file(step):
        rows = (f"2024-01-{day:02};{110 + day}'{day * step:03}" for day in range(1, 29))
        return write("\n".join(["Date;Close", *rows]))

    assert regimes.load_prices(file(30))["close"].iloc[-1] == 138_840
    with pytest.raises(regimes.DataError, match="32nds"):
        regimes.load_prices(file(10))
