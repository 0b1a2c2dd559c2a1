import numpy as np
import pandas as pd
import pytest

import regimes
from _regimes_base.series import checked_returns, closes, periods_per_year, price_table

DATES = pd.bdate_range("2020-04-17", periods=3)


@pytest.mark.parametrize("bad", [-37.63, 0.0, np.nan, np.inf])
def test_an_impossible_close_is_named_by_its_date(bad):
    with pytest.raises(ValueError, match="2020-04-20"):
        closes(pd.Series([18.27, bad, 10.01], DATES))


def test_a_date_twice_counts_once_if_its_closes_agree():
    assert closes(pd.Series([1, 2, 2], DATES[[0, 1, 1]])).tolist() == [1, 2]
    with pytest.raises(ValueError, match="2020-04-20 has two different closes"):
        closes(pd.Series([1, 2, 3], DATES[[0, 1, 1]]))


def test_an_index_of_symbols_and_dates_must_hold_one_symbol():
    close = pd.Series([1.0, 2.0, 3.0], DATES)
    assert closes(pd.concat({"A": close[::-1]})).equals(close)
    with pytest.raises(ValueError, match="several symbols"):
        closes(pd.concat({"A": close, "B": close}))


def test_a_price_must_be_a_number_but_a_volume_need_not():
    table = pd.DataFrame({"Close": [1.0, 2, 3], "Volume": "--"}, DATES)
    assert price_table(table)["volume"].isna().all()
    with pytest.raises(ValueError, match="'Close' are not plain numbers"):
        closes(table.assign(Close="1.234,5"))


def test_crsps_factor_and_return_adjust_its_price():
    table = pd.DataFrame(
        {"PRC": [100.0, 50, 49, 49], "CFACPR": [2, 1, 1, 1], "RET": ["C", "0", "0", "0"]},
        pd.bdate_range("2020", periods=4),
    )
    assert closes(table).tolist() == pytest.approx([49] * 4)  # a split, then a dividend


def test_yfinances_two_rows_of_names():
    table = pd.DataFrame({("Close", "SPY"): [1.0, 2, 3], ("Open", "SPY"): 1.0}, DATES)
    assert price_table(table).to_dict("list") == {"open": [1, 1, 1], "close": [1, 2, 3]}


def test_evening_stamps_in_utc_belong_to_the_next_day():
    days = pd.bdate_range("2024-01-08", periods=15)
    stamps = days.tz_localize("Australia/Sydney").tz_convert("UTC")
    assert closes(pd.Series(10.0, stamps)).index.equals(days)


def test_row_numbers_must_ascend():
    with pytest.raises(ValueError, match="must ascend"):
        closes(pd.Series([1, 2, 3], [2, 1, 0]))


@pytest.mark.parametrize(
    "names", [["SPY", "QQQ"], ["Close", "Close"], ["A.Close", "B.Close"], ["open", "volume"]]
)
def test_a_table_needs_one_close(names):
    assert closes(pd.DataFrame({"close": [1, 2]})).dtype == np.float64
    with pytest.raises(ValueError, match="no 'close' column, or several"):
        closes(pd.DataFrame([[1, 2], [3, 4]], columns=names))


def test_an_adjusted_close_is_applied_once_and_other_columns_stay():
    table = pd.DataFrame(
        {"Open": [8.0, 10, 12], "Close": [10.0, 10, 12], "Adj Close": [5.0, 10, 12], "VIX": 20.0},
        DATES,
    )
    bars = price_table(table)
    assert bars.to_dict("list") == {"open": [4, 10, 12], "close": [5, 10, 12], "VIX": [20] * 3}
    assert price_table(bars).equals(bars)


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["01/02/2020", "02/02/2020", "03/02/2020"], "could be 2020-02-01 or 2020-01-02"),
        (["2020-01-02", "2020-01-03", "total"], "Row 3 of the prices has 'total'"),
        (pd.to_datetime(["2020-01-02", None, "2020-01-06"]), "Row 2 of the prices has no date"),
    ],
)
def test_doubtful_dates_are_refused(dates, cause):
    with pytest.raises(ValueError, match=cause):
        closes(pd.DataFrame({"Date": dates, "Close": [1, 2, 3]}))


def test_hours_as_text_keep_their_times():
    hours = pd.date_range("2024-01-02 09:30", periods=5, freq="h")
    assert closes(pd.Series(range(1, 6), hours.astype(str))).index.equals(hours)


@pytest.mark.parametrize("seed", range(20))
def test_gross_returns_are_no_prices_but_a_walk_near_one_is(seed):
    returns = np.random.default_rng(seed).standard_t(4, 300) * 0.008
    with pytest.raises(ValueError, match="gross returns"):
        closes(1 + returns)
    for days in (20, 40, 80, 300):
        assert len(closes(np.cumprod(1 + returns[:days]))) == days
    assert len(closes(1 + returns / 40)) == 300  # a stablecoin


def test_what_is_no_return_is_refused_with_its_likely_cause():
    returns = np.random.default_rng(0).standard_t(4, 500) * 0.005
    walk = np.cumprod(1 + returns)
    for prices in (100 * walk, 0.05 * walk, 1 + returns):
        for scale_free in (False, True):
            with pytest.raises(ValueError, match="look like prices or gross returns"):
                checked_returns(prices, scale_free=scale_free)
    with pytest.raises(ValueError, match="look like percentages"):
        checked_returns(np.column_stack([returns, 100 * returns]))
    assert checked_returns(100 * returns, scale_free=True).tolist() == (100 * returns).tolist()
    for sound in (returns, 10 * returns, np.full(250, 0.001), [0.1, -1.5], np.zeros(30)):
        assert checked_returns(sound).tolist() == list(sound)


def test_missing_returns_are_named_unless_the_caller_takes_them():
    returns = pd.Series([np.nan, 0.01, -0.01], DATES)
    assert checked_returns(returns[::-1], missing=True).equals(returns)
    with pytest.raises(ValueError, match="2020-04-17"):
        checked_returns(returns)


@pytest.mark.parametrize(
    ("freq", "periods"), [("B", 252), ("D", 365), ("W", 52), ("ME", 12), ("QE", 4), ("YE", 1)]
)
def test_periods_per_year_come_from_the_dates(freq, periods):
    dates = pd.date_range("2000", periods=30, freq=freq)
    assert periods_per_year(dates) == periods
    assert periods_per_year(dates.as_unit("s").tz_localize("Asia/Tokyo")) == periods
    assert periods_per_year(dates, 250) == 250


def test_a_market_open_from_sunday_to_thursday_has_a_weekend():
    dates = pd.bdate_range("2020", periods=30, freq="C", weekmask="Sun Mon Tue Wed Thu")
    assert periods_per_year(dates) == 252


@pytest.mark.parametrize(
    ("freq", "periods"),
    [("2W", 26), ("SME", 24), ("4W", 13), ("2BME", 6), ("6MS", 2), ("2D", 183), ("h", 8760)],
)
def test_any_spacing_gives_the_bars_that_a_year_has(freq, periods):
    assert periods_per_year(pd.date_range("2000", periods=400, freq=freq)) == periods


@pytest.mark.parametrize(
    ("days", "periods"),
    [("Mon Wed Fri", 156), ("Mon Tue Wed Thu", 202), ("Mon Tue Wed Thu Fri Sat", 302)],
)
def test_some_days_of_the_week(days, periods):
    dates = pd.bdate_range("2020", periods=60, freq="C", weekmask=days)
    assert periods_per_year(dates) == pytest.approx(periods, abs=1)


def test_bars_within_trading_hours():
    assert periods_per_year(pd.date_range("2024-01-02 13:00", periods=500, freq="bh")) == 8 * 252


def test_holidays_and_lost_rows_do_not_change_the_spacing():
    days = pd.bdate_range("2001-09-03", periods=60)
    assert periods_per_year(days.delete([0, 6, 7, 8, 9])) == 252
    assert periods_per_year(pd.date_range("2000", periods=30, freq="BME").delete([3, 4, 9])) == 12


@pytest.mark.parametrize(
    ("names", "close"),
    [("ohlc", 4), (["Bid", "Ask"], 1.5), (["Bid", "Ask", "Last"], 3), (["Price", "Close"], 2)],
)
def test_a_table_has_the_close_that_a_file_of_it_has(tmp_path, names, close):
    table = pd.DataFrame({name: float(n) for n, name in enumerate(names, 1)}, DATES)
    table.to_csv(path := tmp_path / "prices.csv")
    assert closes(table).tolist() == regimes.load_prices(path)["close"].tolist() == [close] * 3
