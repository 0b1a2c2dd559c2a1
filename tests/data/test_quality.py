import exchange_calendars
import numpy as np
import pandas as pd
import pytest

import regimes
from _regimes_base.series import price_table
from regimes.data import _calendars as calendars
from regimes.data import check_quality
from regimes.data._venues import calendar_of


@pytest.fixture(scope="module")
def nasdaq():
    return regimes.sample_prices()["Nasdaq Composite"].loc["2007":]


def kinds(prices, calendar=None):
    return [finding.kind for finding in check_quality(prices, calendar)]


def utc(text):
    return pd.Timestamp(text, tz="UTC")


@pytest.mark.slow
def test_real_history_raises_no_warning(indices):
    for name, prices in indices.items():
        weekly, monthly = (prices["close"].resample(rule).last().dropna() for rule in ("W", "ME"))
        for form in (prices, prices["close"], weekly, monthly):
            for calendar in ("XNYS", None):
                assert [f for f in check_quality(form, calendar) if f.warning] == [], name
    found = {finding.kind: finding.message for finding in check_quality(indices["SPX"])}
    assert "to 2006-" in found["copied_opens"] and "to 2016-12-30" in found["stale_opens"]


def test_other_spacings_raise_nothing(nasdaq):
    every_day = nasdaq.set_axis(pd.date_range("2010", periods=len(nasdaq)))
    assert kinds(nasdaq, "XNYS") == kinds(every_day) == kinds(every_day, "24/7") == []
    for rule in ("W-FRI", "MS", "QE", "YE"):
        assert kinds(nasdaq.resample(rule).last(), "XNYS") == []


def test_missing_days_need_a_calendar(nasdaq):
    holed = nasdaq.drop(pd.to_datetime(["2010-05-06", "2015-08-24"]))
    (finding,) = check_quality(holed, "XNYS")
    assert finding.warning and "2 trading days" in finding.message
    assert "2010-05-06, 2015-08-24" in finding.message
    assert kinds(holed) == []
    with pytest.raises(ValueError, match="Did you mean 'XNYS'"):
        check_quality(holed, "xnys_")
    assert kinds(nasdaq.drop(nasdaq.loc["2010-05"].index)) == ["gap"]


def test_filled_days(nasdaq):
    assert kinds(nasdaq["close"].asfreq("D").ffill().loc["2013":]) == ["filled_days"]
    assert kinds(nasdaq["close"].asfreq("B").ffill(), "XNYS") == ["filled_days"]


def test_a_stuck_price(nasdaq):
    close = nasdaq["close"].copy()
    close["2012-03-05":"2012-03-16"] = 1365.0
    (finding,) = check_quality(close)
    assert "1365 for 10 bars, from 2012-03-05 to 2012-03-16" in finding.message


@pytest.mark.parametrize("ratio", [1.5, 2, 3, 4, 7, 20, 1 / 2, 1 / 10, 1 / 100])
def test_splits(nasdaq, ratio):
    split = nasdaq.copy()
    split.loc["2014-06-09":] /= ratio
    for form in (split, split["close"]):
        (finding,) = check_quality(form)
        assert finding.kind == "split" and "2014-06-09" in finding.message


def test_a_crash_during_the_day_is_no_split(nasdaq):
    crash = nasdaq.copy()
    crash.loc["2014-06-09":, "close"] /= 2
    crash.loc["2014-06-09":, "low"] /= 2
    crash.loc["2014-06-10":, ["open", "high"]] /= 2
    assert kinds(crash) == []


def test_a_crash_that_the_range_or_the_volume_shows_is_no_split(nasdaq):
    crash, day = nasdaq.copy(), "2014-06-09"
    previous = crash["close"].shift()[day]
    crash.loc[day:, ["open", "high", "low", "close"]] /= 2
    assert kinds(crash) == ["split"]
    assert "use adjusted" not in check_quality(crash)[0].message
    all_day, heavy = crash.copy(), crash.copy()
    all_day.loc[day, ["open", "high"]] = previous, previous * 1.002  # a market that never shuts
    heavy.loc[day, "volume"] *= 10
    assert kinds(all_day) == kinds(heavy) == []


def test_a_crash_that_wild_days_follow_only_informs(nasdaq):
    returns = nasdaq["close"].pct_change().fillna(0.0)
    returns["2014-06-09":"2014-06-12"] = [-0.35, 0.12, -0.07, 0.04]
    (finding,) = check_quality(100 * (1 + returns).cumprod())
    assert (finding.kind, finding.warning) == ("jump", False) and "split" not in finding.message


def test_one_wrong_close_is_a_warning(nasdaq):
    wrong = nasdaq.copy()
    wrong.loc["2014-06-09", "close"] *= 10
    assert kinds(wrong["close"]) == ["split"]
    assert kinds(wrong) == ["split", "outside_range"]


def test_bars_that_their_closes_disown_are_named_and_not_used(nasdaq):
    mixed = nasdaq.copy()
    mixed.loc[:"2009", "close"] *= 0.9
    assert "(2007-01-03, " in check_quality(mixed)[0].message
    bars = price_table(mixed)
    assert bars.loc[:"2009", ["open", "high", "low"]].isna().all(axis=None)
    assert bars.loc["2011":].equals(nasdaq.loc["2011":]) and mixed.notna().all(axis=None)


def test_stale_opens_are_named_with_their_period(nasdaq):
    stale = nasdaq.drop(columns=["high", "low"])
    previous = stale["close"].shift()
    stale.loc["2012":"2013", "open"] = previous + 0.1 * (stale["open"] - previous)
    (finding,) = check_quality(stale)
    assert finding.kind == "stale_opens" and "from 2012-01-03 to 2013-12-31" in finding.message


def test_poor_opens_only_inform(nasdaq):
    prices = nasdaq.copy()
    prices.loc["2009", "open"] = prices["close"].shift()
    prices.loc["2011-03", "open"] = np.nan
    missing, copied = check_quality(prices)
    assert "23 days (2011-03-01" in missing.message and "to 2009-12-31" in copied.message
    assert not missing.warning and not copied.warning


def test_a_change_of_spacing(nasdaq):
    monthly = nasdaq.loc[:"2009"].resample("BME").last()
    assert "spacing" in kinds(pd.concat([monthly, nasdaq.loc["2010":]]))


@pytest.mark.parametrize(
    ("name", "code"),
    [("^spx_d", "XNYS"), ("S&P 500 Historical Data", "XNYS"), ("^N225", "XTKS"), ("SPXL", None)],
)
def test_calendars_by_name(name, code):
    assert calendar_of(name) == code


def test_sessions_equal_the_librarys_from_any_cache(tmp_path, monkeypatch):
    right = exchange_calendars.get_calendar("XLON", start="2005-01-01")
    monkeypatch.setenv("REGIMES_CACHE_DIR", str(tmp_path))
    stored = tmp_path / "calendars" / "XLON.parquet"
    for prepare in (lambda: None, stored.stat, lambda: stored.write_bytes(b"damaged")):
        prepare()
        days, closes = calendars.sessions.__wrapped__("XLON")
        assert (days == right.sessions).all()
        assert (closes == right.closes.dt.tz_localize(None)).all()


def market(dates, calendar=None):
    return regimes.Market("M", pd.DataFrame({"close": 1.0}, dates), calendar=calendar)


def test_the_next_close_by_the_calendar():
    nyse = market(pd.bdate_range(end="2024-11-27", periods=30), "XNYS")
    assert nyse.next_close("2024-11-27") == utc("2024-11-29 18:00")  # a half day after a holiday
    assert not nyse.is_behind("2024-11-29 18:10")
    assert nyse.is_behind(pd.Timestamp("2024-11-29 14:00", tz="America/New_York"))


@pytest.mark.parametrize(
    ("frequency", "last", "earliest", "current", "behind"),
    [
        ("B", "2024-03-28", "2024-03-29 03:00", "2024-04-02 12:00", "2024-04-03"),  # over Easter
        ("B", "2024-03-08", "2024-03-11 03:00", "2024-03-11 23:00", "2024-03-14"),
        ("D", "2024-03-08", "2024-03-09 03:00", "2024-03-10 00:00", "2024-03-11"),
        ("W-FRI", "2024-03-08", "2024-03-12 03:00", "2024-03-15 12:00", "2024-03-23"),
        ("MS", "2024-03-01", "2024-03-26 03:00", "2024-04-30 12:00", "2024-05-03"),
    ],
)
def test_the_next_close_with_no_calendar(frequency, last, earliest, current, behind):
    unknown = market(pd.date_range(end=last, periods=30, freq=frequency))
    assert unknown.next_close(last) == utc(earliest)
    assert not unknown.is_behind(current) and unknown.is_behind(behind)


@pytest.mark.parametrize(
    "name",
    ["VIX", "^VIX3M", "VIX_History", "VIXCLS", "CBOE Volatility Index Historical Data", "^MOVE",
     "VIX (2)", "^TNX", "DGS10", "United States 10-Year Bond Yield Historical Data"],
)  # fmt: skip
def test_volatility_indices_and_yields_are_untradable(nasdaq, name):
    for market in (
        regimes.Market(name, nasdaq),
        regimes.Market("mine", nasdaq, f"Yahoo {name}", ticker=name),
        regimes.Market("mine", nasdaq, f"{name}.csv"),
    ):
        assert [finding.kind for finding in market.quality] == ["untradable"]


@pytest.mark.parametrize(
    "name", ["VIXY", "VXX", "VIX futures", "MOVE", "TNX.TO", "High Yield", "Low Volatility", "SPX"]
)
def test_funds_and_shares_with_like_names_are_tradable(nasdaq, name):
    assert regimes.Market(name, nasdaq, f"{name}.csv").quality == ()


def test_a_bar_is_in_the_future_until_its_day_has_begun_somewhere(nasdaq, monkeypatch):
    monkeypatch.setattr(calendars, "utc_now", lambda: utc("2018-12-27 09:00"))
    (finding,) = check_quality(nasdaq)
    assert (
        finding.kind == "future_bar" and "2 bars dated after today (2018-12-28" in finding.message
    )
    monkeypatch.setattr(calendars, "utc_now", lambda: utc("2018-12-30 23:00"))
    assert kinds(nasdaq) == []


def test_weekly_bars_are_not_called_days(nasdaq):
    weekly = nasdaq.resample("W").last()
    weekly.loc["2010-01-10", "close"] = weekly.loc["2011-01-09", "open"] = np.nan
    weekly.loc["2012-01-08", "high"] = weekly.loc["2012-01-08", "low"] = 1.0
    (market,) = regimes.load_markets(weekly)[0].values()
    said = [*market.notices, *(finding.message for finding in market.quality)]
    assert len(said) == 3 and all("1 week " in sentence for sentence in said)
