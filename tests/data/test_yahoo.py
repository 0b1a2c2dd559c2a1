import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import yfinance
from filelock import FileLock

import regimes
from _regimes_base import cache
from regimes.data import RateLimitError, UnknownTickerError, YahooError, cache_dir
from regimes.data.yahoo import _download as download

DAY = pd.Timedelta(days=1)


def closes(*values, start="2024-03-04"):
    return pd.Series(values, pd.bdate_range(start, periods=len(values)), dtype=float)


def load(ticker="SPX", **options):
    markets, failures = regimes.load_markets(ticker, **options)
    assert not failures
    return markets[ticker]


def cache_file():
    return cache_dir() / "yahoo" / "prices-%5EGSPC.parquet"


def test_alias_default_start_and_adjustment(yahoo):
    raw = closes(90, 95, 100, 102, 104, start="1998-12-30").drop(pd.Timestamp("1999-01-01"))
    yahoo.serve("^GSPC", pd.DataFrame({"close": raw, "open": raw - 2, "adjclose": raw / 2}))
    prices = regimes.load_prices("spx")
    assert prices["close"].tolist() == [51, 52]
    assert prices["open"].tolist() == [50, 51]
    assert len(regimes.load_prices("^GSPC", start="1998")) == 4
    assert yahoo.downloads == ["^GSPC"]
    assert yfinance.config.debug.hide_exceptions


def test_dates_stay_on_the_exchanges_day(yahoo):
    yahoo.serve("CBA.AX", closes(1, 2, 3), zone="Australia/Sydney", instrument="EQUITY")
    market = load("CBA.AX")
    assert market.prices.index.day.tolist() == [4, 5, 6]
    assert (market.calendar, market.stale, market.source) == ("XASX", False, "Yahoo CBA.AX")


def test_no_request_while_the_cache_covers_what_is_asked(yahoo):
    yahoo.serve("^GSPC", closes(1, 2, 3, 4, 5))  # to Friday
    first = load()
    yahoo.requests.clear()
    yahoo.now = pd.Timestamp("2024-03-11 15:00", tz="America/New_York")  # Monday, still open
    assert load().digest == first.digest
    yahoo.now += 30 * DAY
    assert not load(end="2024-03-10").stale
    assert load(end="2024-03-05").prices["close"].tolist() == [1, 2]
    assert yahoo.requests == []
    load(end="2024-03-11")
    assert len(yahoo.downloads) == 2


@pytest.mark.slow
@pytest.mark.parametrize("meta", [{}, {"currentTradingPeriod": None, "regularMarketTime": None}])
@pytest.mark.parametrize("time", ["11:00", "16:05"])
def test_an_unfinished_bar_is_never_stored(yahoo, meta, time):
    yahoo.serve("^GSPC", closes(100, 101, 103), meta=meta)
    yahoo.now = pd.Timestamp(f"2024-03-06 {time}", tz="America/New_York").tz_convert("UTC")
    market = load()
    assert (market.prices["close"].tolist(), market.stale) == ([100, 101], False)
    assert pd.read_parquet(cache_file())["close"].tolist() == [100, 101]
    yahoo.serve("^GSPC", closes(100, 101, 99), meta=meta)
    assert load().prices["close"].tolist() == [100, 101, 99]


def test_a_reply_from_before_the_close_is_unfinished_whatever_the_clock_says(yahoo):
    eleven = int(pd.Timestamp("2024-03-06 11:00", tz="America/New_York").timestamp())
    yahoo.serve("^GSPC", closes(100, 101, 103), meta={"regularMarketTime": eleven})
    market = load()
    assert (market.prices["close"].tolist(), market.stale) == ([100, 101], True)


def test_a_last_row_with_volume_and_no_close(yahoo):
    yahoo.serve("^GSPC", closes(100, 101, np.nan))
    assert load().prices.index[-1] == pd.Timestamp("2024-03-05")


def test_a_split_rewrites_the_history(yahoo):
    yahoo.serve("^GSPC", closes(100, 100))
    load()
    yahoo.serve("^GSPC", closes(50, 50, 50))
    assert regimes.log_returns(load().prices).tolist() == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("hole", [np.nan, 0.0])
def test_lost_days_are_reported_and_kept_on_the_new_scale(yahoo, hole):
    yahoo.serve("^GSPC", closes(100, 102, 104, 106))
    load()
    yahoo.serve("^GSPC", closes(51, hole, 53, 54, start="2024-03-05"))
    for market in (load(), load()):  # the second comes from the cache
        assert market.prices["close"].tolist() == [50, 51, 52, 53, 54]
        assert "lacks 2 days that the cache had (2024-03-04 to 2024-03-06)" in market.notices[0]


def test_lost_days_that_do_not_fit_are_backed_up(yahoo):
    yahoo.serve("^GSPC", closes(100, 102))
    load()
    yahoo.serve("^GSPC", closes(7, 8, start="2024-03-07"))
    market = load()
    assert market.prices["close"].tolist() == [7, 8]
    backup = cache_file().with_suffix(".previous.parquet")
    assert backup.name in market.notices[0]
    assert pd.read_parquet(backup)["close"].tolist() == [100, 102]


def test_a_bad_new_price_does_not_replace_the_cache(yahoo):
    yahoo.serve("^GSPC", closes(20, 18.27))
    load()
    before = cache_file().read_bytes()
    yahoo.serve("^GSPC", closes(20, 18.27, -37.63))
    market = load()
    assert market.stale and "2024-03-06: the close is -37.63" in market.notices[0]
    assert cache_file().read_bytes() == before


def test_a_bad_price_outside_the_window_stops_nothing(yahoo):
    yahoo.serve("CL=F", closes(18.27, -37.63, 10.01, 13.78), instrument="FUTURE")
    with pytest.raises(regimes.DataError, match="CL=F: 2024-03-05"):
        regimes.load_prices("CL=F")
    assert len(regimes.load_prices("CL=F", start="2024-03-06")) == 2


OUTAGES = [503, "timeout", "garbage", "maintenance", "json 500"]


@pytest.mark.slow
@pytest.mark.parametrize("failure", [429, *OUTAGES])
def test_failures_with_no_cache_are_told_apart(yahoo, failure):
    yahoo.serve("^GSPC", closes(1, 2))
    yahoo.failure = failure
    with pytest.raises(YahooError, match="rate limit" if failure == 429 else "is down") as caught:
        regimes.load_prices("SPX")
    assert type(caught.value) is (RateLimitError if failure == 429 else YahooError)
    assert len(yahoo.requests) < 40
    yahoo.failure = None  # and the failure is not remembered
    assert len(regimes.load_prices("SPX")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("failure", [429, *OUTAGES])
def test_a_failure_falls_back_on_the_cache_and_says_how_old_it_is(yahoo, failure, caplog):
    yahoo.serve("^GSPC", closes(1, 2))
    load()
    before = cache_file().read_bytes()
    yahoo.now, yahoo.failure = yahoo.now + 3 * DAY, failure
    market = load()
    assert market.stale and "3 days old" in market.notices[0]
    assert ("rate limit" in market.notices[0]) == (failure == 429)
    assert cache_file().read_bytes() == before
    regimes.load_prices("SPX")
    assert "3 days old" in caplog.text


def test_retries_back_off_and_recover(yahoo, monkeypatch):
    yahoo.serve("^GSPC", closes(1, 2))
    yahoo.failure, waits = 503, []

    def sleep(seconds):
        waits.append(seconds)
        yahoo.failure = 503 if len(waits) < 2 else None

    monkeypatch.setattr(download, "RETRY_WAITS", (1.0, 3.0))
    monkeypatch.setattr(download.time, "sleep", sleep)
    assert not load().stale
    assert waits == [1.0, 3.0]


def test_an_unknown_ticker_loses_no_other(yahoo):
    yahoo.serve("^GSPC", closes(1, 2))
    yahoo.serve("^NDX", closes(1, 2))
    yahoo.failure, yahoo.failing = 503, {"^NDX"}
    markets, failures = regimes.load_markets(["NOPE", "NDX", "SPX"])
    assert list(markets) == ["SPX"]
    assert "does not know the ticker NOPE" in failures["NOPE"] and "is down" in failures["NDX"]
    with pytest.raises(UnknownTickerError):
        regimes.load_prices("NOPE")


def test_an_empty_reply_is_a_failure(yahoo):
    yahoo.serve("^GSPC", closes(np.nan, np.nan))
    with pytest.raises(YahooError, match="no prices"):
        regimes.load_prices("SPX")


def test_a_reply_that_ends_long_ago_is_stale_unless_an_end_is_given(yahoo):
    yahoo.serve("^GSPC", closes(1, 2))
    yahoo.now += 30 * DAY
    assert load().stale
    assert not load(end="2024-03-20").stale
    assert len(yahoo.downloads) == 1


def test_offline(yahoo):
    yahoo.serve("^GSPC", closes(1, 2))
    with pytest.raises(YahooError, match="regimes fetch"):
        regimes.load_prices("SPX", offline=True)
    assert yahoo.requests == []
    load()
    assert not load(offline=True).stale
    yahoo.now += 2 * DAY
    assert "offline" in load(offline=True).notices[0]
    assert len(yahoo.downloads) == 1


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "foreign", "version"])
def test_a_damaged_cache_is_fetched_again(yahoo, damage, monkeypatch):
    yahoo.serve("^GSPC", closes(101.5, 102.5))
    load()
    good = cache_file().read_bytes()
    if damage == "foreign":
        pd.DataFrame({"close": [1.0]}).to_parquet(cache_file())
    elif damage == "version":
        monkeypatch.setattr(cache, "FORMAT_VERSION", 2)
    else:
        flipped = good.replace(np.float64(101.5).tobytes()[-3:], np.float64(105.5).tobytes()[-3:])
        cache_file().write_bytes({"empty": b"", "cut": good[:-40], "flipped": flipped}[damage])
    assert load().prices["close"].tolist() == [101.5, 102.5]
    assert len(yahoo.downloads) == 2


def test_a_cache_that_cannot_be_written(yahoo, write, monkeypatch):
    monkeypatch.setenv("REGIMES_CACHE_DIR", str(write("a file, not a folder") / "cache"))
    yahoo.serve("^GSPC", closes(1, 2))
    market = load()
    assert not market.stale and "not cached" in market.notices[0]


def test_a_lock_that_is_never_released(yahoo, monkeypatch):
    yahoo.serve("^GSPC", closes(1, 2))
    load()
    yahoo.now += 2 * DAY
    monkeypatch.setattr("regimes.data.yahoo._source.LOCK_TIMEOUT", 0.05)
    with FileLock(cache_file().with_name("lock")):
        assert "Another process" in load().notices[0]


@pytest.mark.parametrize(
    "name", ["SPX.csv", "spx.cvs", "data/SPX", "..\\SPX", "SPX.xlsx", "a.csv.gz", "S&P 500", ""]
)
def test_a_mistyped_file_never_reaches_yahoo(yahoo, name):
    with pytest.raises(FileNotFoundError, match="no such file"):
        regimes.load_prices(name)
    assert yahoo.requests == []


@pytest.mark.slow
def test_like_tickers_get_their_own_cache_files(yahoo):
    tickers = ["BRK-B", "BRK.B", "BRK=B", "^BRK-B", "DX-Y.NYB", "M&M.NS"]
    for number, ticker in enumerate(tickers, 1):
        yahoo.serve(ticker, closes(number, number))
    regimes.load_markets(tickers)
    cached = regimes.load_markets(tickers, end="2024-03-05", offline=True)[0]
    assert [market.prices["close"].iloc[0] for market in cached.values()] == [1, 2, 3, 4, 5, 6]


def test_threads_download_once(yahoo):
    yahoo.serve("^GSPC", closes(1, 2))
    with ThreadPoolExecutor(4) as pool:
        assert len({market.digest for market in pool.map(load, ["SPX"] * 4)}) == 1
    assert yahoo.downloads == ["^GSPC"]


@pytest.mark.slow
def test_four_processes_on_an_empty_cache(yahoo, tmp_path):
    yahoo.serve("^GSPC", closes(1, 2, 3))
    code = "import regimes; print(len(regimes.load_prices('SPX')), len(yahoo.downloads))"
    command = yahoo.command(tmp_path, code=code)
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    outputs = sorted(process.communicate()[0].strip() for process in processes)
    assert outputs == ["3 0", "3 0", "3 0", "3 1"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_while_writing_leaves_the_old_cache_whole(yahoo, tmp_path):
    yahoo.serve("^GSPC", closes(1, 2))
    load()
    before = cache_file().read_bytes()
    yahoo.serve("^GSPC", closes(1, 2, 3))
    code = (
        "import os, regimes, pyarrow.parquet\n"
        "def die(table, path, **_): path.write_bytes(b'PAR1'); os.kill(os.getpid(), 9)\n"
        "pyarrow.parquet.write_table = die\n"
        "regimes.load_prices('SPX')"
    )
    assert subprocess.run(yahoo.command(tmp_path, code=code)).returncode == -signal.SIGKILL
    assert cache_file().read_bytes() == before
    assert len(load().prices) == 3
    assert not list(cache_file().parent.glob(".*.tmp"))
