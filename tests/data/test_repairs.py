"""A file gets the repairs that a download gets, and sound prices get none."""

import numpy as np
import pandas as pd
import pytest

import strategies
from _regimes_base.series import closes, price_table
from regimes import DataError, load_markets, load_prices
from regimes.data import check_quality


def true_bars(seed=0, days=1500, steps=24, overnight=0.0):
    """The bars of a random walk that runs through each day, and perhaps jumps between days."""
    rng = np.random.default_rng(seed)
    moves = rng.normal(0, 0.006 / np.sqrt(steps), (days, steps + 1))
    moves[:, 0] = rng.normal(0, overnight, days)
    path = 1.2 * np.exp(moves.cumsum().reshape(days, -1))
    bars = {"open": path[:, 0], "high": path.max(1), "low": path.min(1), "close": path[:, -1]}
    return pd.DataFrame(bars, pd.bdate_range("2012-01-02", periods=days, name="date"))


def as_yahoo_has_them(bars, since=0):
    late = bars.copy()
    late.iloc[since:, 3] = bars["open"].iloc[since:] * 1.00002
    return late


def only(source, **options):
    markets, failures = load_markets(source, **options)
    assert not failures
    (market,) = markets.values()
    return market


def sharpe_of_ibs(prices):
    returns = strategies.backtest(prices, strategies.ibs, cost_bps=0).returns
    return returns.mean() / returns.std() * np.sqrt(252)


@pytest.mark.parametrize("since", [0, 1400])
def test_late_closes_are_redated_whatever_the_file_is_called(write, since):
    bars = true_bars()
    market = only(write(as_yahoo_has_them(bars, since)[::-1].to_csv(), "my pair.csv"))
    np.testing.assert_allclose(market.prices, bars[:-1], rtol=1e-12)
    assert "next day's open" in market.notices[0]


def test_a_file_and_a_download_get_the_same_prices(write, yahoo):
    late = as_yahoo_has_them(true_bars(days=300), 100)
    yahoo.serve("AUDJPY=X", late, instrument="CURRENCY", zone="Europe/London")
    downloaded, read = only("AUDJPY=X"), only(write(late.to_csv()))
    np.testing.assert_allclose(read.prices, downloaded.prices[read.prices.columns])
    assert read.hours == downloaded.hours


def test_start_end_and_repeated_rows_do_not_change_the_redating(write):
    late = as_yahoo_has_them(true_bars(days=300))
    path = write(pd.concat([late, late[50:60]]).to_csv())
    part = load_prices(path, start="2012-03-12", end="2012-03-16")
    np.testing.assert_allclose(part, true_bars(days=300).loc["2012-03-12":"2012-03-16"])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", ["sound", "opens copied from closes", "moves at night", "thin"])
def test_other_vendors_bars_are_left_alone(kind, seed):
    bars = true_bars(seed, overnight=0.04 if kind == "moves at night" else 0.0)
    if kind == "opens copied from closes":
        bars["open"] = bars["close"]
    if kind == "thin":
        bars = bars.round(2)
    market = only(bars)
    assert market.prices["close"].equals(bars["close"].loc[market.prices.index])
    assert market.prices.index[-1] >= bars.index[-2] and market.hours is None


def test_a_table_passed_straight_to_a_backtest_does_not_look_ahead():
    late = as_yahoo_has_them(true_bars(days=2500))
    assert abs(sharpe_of_ibs(late)) < 1
    whole = price_table(late)
    assert whole["close"].equals(late["close"])
    assert price_table(late[:700]).equals(whole[:700]) and price_table(whole).equals(whole)


@pytest.mark.parametrize("pair", ["EURUSD", "JPYUSD", "JPYNZD"])
def test_yahoos_real_currencies_give_no_edge(reference_dir, pair):
    path = reference_dir / "data" / "world" / f"{pair}.csv"
    for prices in (load_prices(path, start="2012"), pd.read_csv(path)[-2800:]):
        assert abs(sharpe_of_ibs(prices)) < 0.6


@pytest.mark.parametrize("scale", [100, 0.01, 10])
@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize("columns", [slice(None), slice(3, 4)])
def test_a_slipped_decimal_mark_is_put_back(scale, length, columns):
    bars = true_bars(days=100)
    slipped = bars.copy()
    slipped.iloc[40 : 40 + length, columns] *= scale
    market = only(slipped)
    np.testing.assert_allclose(market.prices, bars)
    assert "2012-02-27" in market.notices[0] and "bad tick" in market.notices[0]


def test_another_wild_tick_is_left_out_and_a_small_one_is_named():
    close = true_bars(days=200)["close"]
    wrong = close.copy()
    wrong.iloc[40] *= 37
    wrong.iloc[120] *= 1.15
    market = only(wrong)
    assert market.prices.index.equals(close.index.delete(40)) and "left out" in market.notices[0]
    (finding,) = market.quality
    assert finding.kind == "bad_tick" and f"{close.index[120]:%F}" in finding.message
    assert check_quality(close) == ()


def test_the_real_bad_tick_is_named_and_repaired(reference_dir):
    market = only(reference_dir / "data" / "world" / "JPYNZD.csv")
    assert any("2016-10-27" in notice and "bad tick" in notice for notice in market.notices)
    assert market.prices.loc["2016-10"].drop(columns="volume").stack().between(0.013, 0.014).all()


@pytest.mark.parametrize("after", [[], [0.0, 0.0], [np.nan]])
def test_a_last_price_of_zero_is_a_total_loss(write, after):
    close = pd.Series([10, 11, 8, 0, *after], pd.bdate_range("2020-01-06", periods=4 + len(after)))
    market = only(write(close.rename("Close").to_csv()))
    assert market.notices == ("The prices end at 0 on 2020-01-09, which is a total loss.",)
    for prices in (market.prices, close, close.to_frame("close")):
        assert closes(prices).index[-1] == pd.Timestamp("2020-01-09")
        run = strategies.backtest(prices, strategies.buy_and_hold, cost_bps=0)
        assert (1 + run.returns).prod() == pytest.approx(0, abs=1e-8)


def test_a_last_zero_from_yahoo_is_a_bad_reply_and_no_bankruptcy(yahoo):
    close = true_bars(days=30)["close"]
    yahoo.serve("ABC", close[:-1])
    only("ABC")
    yahoo.serve("ABC", close.mask(close.index == close.index[-1], 0.0))
    market = only("ABC")
    assert market.stale and market.prices["close"].tolist() == close[:-1].tolist()


def test_a_zero_that_other_prices_follow_is_refused():
    with pytest.raises(DataError, match="2020-01-07"):
        load_prices(pd.Series([10, 0, 8.0], pd.bdate_range("2020-01-06", periods=3)))


@pytest.mark.parametrize(
    ("last_row", "last_return"),
    [
        ("-0.9,,", -0.9),
        ("-0.5,6,-0.25", 0.75 * 0.5 - 1),
        ("-1,,", -1),
        ("0.1,,", 0.1),
        ("-0.5,4,-0.5", -0.5),  # the return has the delisting already
    ],
)
def test_crsps_delisting_return_is_the_last_return(write, last_row, last_return):
    text = "PERMNO,date,DLRET,PRC,RET\n1,2020-01-31,,10,0\n1,2020-02-28,,8,-0.2\n1,2020-03-31,"
    path = write(text + last_row)
    for close in (load_prices(path)["close"], closes(pd.read_csv(path))):
        assert close.pct_change().tolist()[1:] == pytest.approx([-0.2, last_return])


@pytest.mark.parametrize("code", ["S", "-55", ""])
def test_crsps_codes_are_no_delisting_return(write, code):
    text = f"date,DLRET,PRC\n2020-01-31,,10\n2020-02-28,,8\n2020-03-31,{code},\n"
    assert load_prices(write(text))["close"].tolist() == [10, 8]


def test_a_holidays_repeated_close_is_no_bar(write):
    close = true_bars(days=135)["close"]
    close["2012-07-04"] = close["2012-07-03"]
    close["2012-07-06"] = close["2012-07-05"]  # a trading day, on which the close may well repeat
    market = only(write(close.to_csv(), "SPX.csv"))
    assert market.prices.index.equals(close.index.drop("2012-07-04"))
    assert "2012-07-04" in market.notices[0]


@pytest.mark.parametrize("row", ["flat", "copied"])
def test_with_no_calendar_a_holiday_is_a_bar_in_which_nothing_traded(row):
    bars = true_bars(days=100).assign(volume=1000.0)
    bars.iloc[-1] = [bars["close"].iloc[-2]] * 4 + [0] if row == "flat" else bars.iloc[-2]
    bars.iloc[50, 3] = bars.iloc[49, 3]  # a bar that traded, and closed unchanged
    assert only(bars).prices.index.equals(bars.index[:-1])


def test_a_download_loses_its_holidays_too(yahoo):
    close = true_bars(days=135)["close"]
    close["2012-07-04"] = close["2012-07-03"]
    yahoo.serve("ABC", close, instrument="EQUITY")
    assert only("ABC").prices.index.equals(close.index.drop("2012-07-04"))


@pytest.mark.parametrize("weekends", [False, True])
@pytest.mark.parametrize("zone", [" GMT+0200", "+02:00", ""])
def test_midnight_stamps_that_slip_to_23_00_keep_their_days(write, weekends, zone):
    close = true_bars(days=30)["close"]
    rows = close.asfreq("D", method="ffill") if weekends else close
    stamps = rows.index - pd.to_timedelta((rows.index.day > 15).astype(int), "h")
    lines = [f"{at:%d.%m.%Y %T}.000{zone},{value}" for at, value in zip(stamps, rows, strict=True)]
    assert load_prices(write("\n".join(["Local time,Close", *lines]))).index.equals(close.index)


def test_six_digit_dates_after_a_symbol_with_no_header(write):
    rows = [f"AB;D;2301{16 + n};000000;{100 + n};{102 + n};{99 + n};{101 + n};50" for n in range(5)]
    close = load_prices(write("\n".join(rows)))["close"]
    assert close.tolist() == [101, 102, 103, 104, 105] and f"{close.index[0]:%F}" == "2023-01-16"


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Дата;Открытие;Максимум;Минимум;Закрытие", "cp1251"),
        ("日期;开盘;最高;最低;收盘", "gbk"),
        ("日付;始値;高値;安値;終値", "cp932"),
        ("Data;Otwarcie;Najwyższy;Najniższy;Zamknięcie", "windows-1250"),
    ],
)
def test_a_code_page_is_named_and_never_guessed(write, header, encoding):
    bars = true_bars(days=100).round(5)
    path = write(f"{header}\n{bars.to_csv(sep=';', header=False)}", encoding=encoding)
    np.testing.assert_allclose(load_prices(path, encoding=encoding), bars)
    markets, failures = load_markets(path)
    told = [*failures.values(), *(text for market in markets.values() for text in market.notices)]
    assert any("encoding= (--encoding)" in text for text in told)


@pytest.mark.parametrize(("encoding", "words"), [("klingon", "name of one"), ("ascii", "not text")])
def test_a_wrong_encoding_is_refused(write, encoding, words):
    with pytest.raises(DataError, match=words):
        load_prices(write("Date,Clôture\n2020-01-02,1\n2020-01-03,2\n"), encoding=encoding)


def test_a_symbol_that_a_file_of_one_market_lacks_is_refused(write):
    path = write(true_bars(days=5).to_csv(), "SPY_daily.csv")
    assert len(load_prices(path, "spy")) == 5
    with pytest.raises(DataError, match=r"no symbol 'QQQ'.*'SPY_daily'"):
        load_prices(path, "QQQ")
    with pytest.raises(DataError, match=r"no symbol 'QQQ'.*'SPY'"):
        load_prices("SPY", "QQQ", offline=True)
