"""What Yahoo's histories hold: long spans, known errors, and markets with other hours."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from yfinance.scrapers.history import PriceHistory

import regimes
from regimes.data import UnknownTickerError, cache_dir
from regimes.data._bars import Window
from regimes.data.yahoo import _download as download
from regimes.data.yahoo import _source as source
from regimes.data.yahoo._source import Yahoo

DAY = pd.Timedelta(days=1)


def load(ticker, **options):
    markets, failures = regimes.load_markets(ticker, **options)
    assert not failures
    return markets[ticker]


def walk(days=60, end="2024-03-22", frequency="B"):
    dates = pd.date_range(end=end, periods=days, freq=frequency)
    return pd.Series(50 * np.cumprod(1 + np.random.default_rng(1).normal(0, 0.01, days)), dates)


def bars(close):
    opens = close.shift().bfill()
    high, low = np.maximum(opens, close) * 1.004, np.minimum(opens, close) * 0.996
    return pd.DataFrame({"open": opens, "high": high, "low": low, "close": close})


@pytest.mark.slow
def test_a_history_of_over_a_century_comes_whole_and_stays_whole(yahoo):
    close = walk(5400, frequency="W-FRI")
    yahoo.serve("OLD", close[:-10])
    assert load("OLD", start="1900").prices.index.equals(close.index[:-10])
    yahoo.serve("OLD", close / 2)
    market = load("OLD", start="1900")
    assert market.prices["close"].to_numpy() == pytest.approx(close.to_numpy() / 2)
    assert market.notices == ()
    assert len(yahoo.spans) == 3 and max(yahoo.spans) < 100


def test_a_dividend_that_yahoo_forgot_is_repaired_and_named(yahoo):
    true, paid = walk(), pd.Timestamp("2024-02-15")
    dividend = 0.04 * true[paid - DAY]
    frame = bars(true.where(true.index < paid, true * 0.96))
    frame.loc[paid, ["open", "high"]] *= 0.96
    frame.loc[paid, "high"] = frame.loc[paid, ["open", "close"]].max()
    frame.loc[paid, "dividend"] = dividend
    yahoo.serve("DIV", frame, instrument="EQUITY")
    was, right = (close.pct_change()[paid] for close in (frame["close"], true))
    for market in (load("DIV"), load("DIV")):  # the second comes from the cache
        assert regimes.log_returns(market.prices).to_numpy() == pytest.approx(np.diff(np.log(true)))
        assert market.notices == (
            f"yfinance repaired Yahoo's prices on 1 day: 2024-02-15 ({was:+.2%} to {right:+.2%}).",
        )
    assert yahoo.downloads == ["DIV"]
    assert load("DIV", start="2024-03").notices == ()


@pytest.mark.slow
@pytest.mark.parametrize("wrong", [slice(20, 21), slice(0, 21)])
def test_prices_in_the_wrong_unit_are_repaired(yahoo, wrong):
    frame = bars(walk())
    frame.iloc[wrong] *= 100
    yahoo.serve("PENCE", frame, instrument="EQUITY")
    market = load("PENCE")
    assert np.diff(np.log(market.prices["close"])) == pytest.approx(np.diff(np.log(walk())))
    assert f"{frame.index[21]:%Y-%m-%d} (-99" in market.notices[0]


@pytest.mark.slow
def test_a_repair_that_finds_no_hourly_bars_does_the_rest(yahoo):
    frame = bars(walk(end=pd.Timestamp.now().normalize() - 7 * DAY))
    frame.iloc[:21] *= 100
    frame.iloc[40, 0] = 0.0  # a recent hole, which yfinance would fill from hourly bars
    yahoo.serve("PENCE", frame, instrument="EQUITY")
    market = load("PENCE")
    assert regimes.log_returns(market.prices).abs().max() < 0.05
    assert "repaired" in market.notices[0]


def test_a_repair_that_breaks_loses_no_prices(yahoo, monkeypatch):
    monkeypatch.setattr(PriceHistory, "_fix_bad_div_adjust", lambda *_: 1 / 0)
    yahoo.serve("A", walk())
    market = load("A")
    assert len(market.prices) == 60 and "could not check" in market.notices[0]


def test_a_rate_is_taken_as_it_is_quoted(yahoo):
    rates = walk() / 30
    rates.iloc[20:] = [0.016] * 30 + [0.0, -0.1] + [0.016] * 8
    yahoo.serve("^IRX", bars(rates))
    market = Yahoo(offline=False, rates=True).market("^IRX", Window())
    assert market.prices["close"].tolist() == rates.tolist() and market.notices == ()


def as_yahoo_has_currencies(close):
    frame = bars(close)
    return frame.assign(close=frame["open"] * 1.00002)


KINDS = {
    "ES=F": {"instrument": "FUTURE"},
    "EURUSD=X": {"instrument": "CURRENCY", "zone": "Europe/London"},
    "VFIAX": {"instrument": "MUTUALFUND"},
    "THIN": {"instrument": "EQUITY", "last_trade": "11:42"},
    "THIN.ST": {
        "instrument": "EQUITY",
        "zone": "Europe/Stockholm",
        "hours": ("09:00", "17:30"),
        "last_trade": "10:15",
    },
}


def serve_kind(yahoo, ticker, close):
    prices = as_yahoo_has_currencies(close) if ticker.endswith("=X") else close
    yahoo.serve_live(ticker, prices, **KINDS[ticker])


@pytest.mark.slow
@pytest.mark.parametrize("monday", ["2024-01-22", "2024-07-15"])
@pytest.mark.parametrize("ticker", KINDS)
def test_at_six_each_morning_every_day_gets_its_close_before_the_next(yahoo, ticker, monday):
    close = walk(30, end=pd.Timestamp(monday) + 9 * DAY)
    serve_kind(yahoo, ticker, close)
    live = set()
    for yahoo.now in pd.date_range(f"{monday} 06:00", periods=8, tz="UTC"):
        market = load(ticker)
        last = market.prices.index[-1]
        assert market.prices["close"][last] == pytest.approx(close[last]) and not market.stale
        if yahoo.now < market.next_close(last):
            live.add(last)
    assert live >= {*pd.bdate_range(monday, periods=5)}


@pytest.mark.slow
@pytest.mark.parametrize("ticker", KINDS)
def test_in_the_evening_a_bar_is_finished_or_the_right_hours_are_named(yahoo, ticker):
    serve_kind(yahoo, ticker, walk(30, end="2024-01-31"))
    hours = {
        "ES=F": "05:30 and Thursday 17:00",
        "EURUSD=X": "00:30 and Thursday 12:00",
        "VFIAX": "02:00 and Thursday 21:00",
    }
    yahoo.now = pd.Timestamp("2024-01-24 22:30", tz="UTC")
    for market in (load(ticker), load(ticker)):
        assert not market.stale
        if ticker in hours:
            assert market.prices.index[-1].day == 23
            assert f"late. Run between Thursday {hours[ticker]} UTC" in market.notices[-1]
        else:
            assert (market.prices.index[-1].day, market.notices) == (24, ())
    assert yahoo.downloads == [ticker]


def test_a_busy_shares_reply_from_before_the_close_is_unfinished(yahoo):
    frame = walk().to_frame("close").assign(volume=[5e7] * 59 + [2e7])
    yahoo.serve("BUSY", frame, instrument="EQUITY", last_trade="11:00")
    market = load("BUSY")
    assert market.stale and market.prices.index[-1] == frame.index[-2]


def test_a_currencys_closes_are_put_on_their_own_days_only_if_they_are_not(yahoo):
    close = walk()
    yahoo.serve("EURUSD=X", as_yahoo_has_currencies(close), **KINDS["EURUSD=X"])
    yahoo.serve("GBPUSD=X", bars(close), **KINDS["EURUSD=X"])
    moved, right = load("EURUSD=X"), load("GBPUSD=X")
    assert moved.prices.equals(right.prices[:-1])
    assert "next day's open" in moved.notices[0] and right.notices == ()


def test_a_currency_that_an_earlier_release_cached_is_redated(yahoo, monkeypatch):
    yahoo.serve("EURUSD=X", as_yahoo_has_currencies(walk()), **KINDS["EURUSD=X"])
    with monkeypatch.context() as earlier:
        earlier.setattr(download, "hours_of", lambda *_: None)
        earlier.setattr(download, "with_closes_redated", lambda history: history)
        load("EURUSD=X")
    assert load("EURUSD=X", offline=True).prices["close"].tolist() == walk()[:-1].tolist()


def test_the_first_releases_cache_opens_whole(yahoo):
    shutil.copytree(Path(__file__).with_name("released_cache"), cache_dir() / "yahoo")
    stored = pd.read_parquet(cache_dir() / "yahoo" / "prices-ALPHA.parquet").set_index("date")
    prices = regimes.load_prices("ALPHA", start="1900", offline=True)
    assert prices.index.tolist() == stored.index.tolist()
    assert prices["close"].tolist() == stored["adjusted close"].tolist()
    assert yahoo.requests == []


@pytest.mark.parametrize(("ticker", "meant"), [("BRK.B", "BRK-B"), ("RCI.B.TO", "RCI-B.TO")])
def test_a_share_class_is_written_with_a_dash(yahoo, ticker, meant):
    with pytest.raises(UnknownTickerError, match=f"Did you mean {meant}"):
        regimes.load_prices(ticker)
    with pytest.raises(UnknownTickerError, match="Check its spelling"):
        regimes.load_prices("NOPE.L")


@pytest.mark.slow
def test_many_tickers_stop_at_a_rate_limit_and_resume(yahoo):
    tickers = [f"T{number}" for number in range(12)]
    for ticker in tickers:
        yahoo.serve(ticker, walk(3), instrument="EQUITY")
    yahoo.allowance = 4
    markets, failures = regimes.load_markets(tickers)
    assert [*markets] == tickers[:4] and all("rate limit" in text for text in failures.values())
    assert not any(url.endswith("T11") for url in yahoo.requests)
    yahoo.allowance = None
    assert [*regimes.load_markets(tickers)[0]] == tickers == yahoo.downloads


@pytest.mark.slow
def test_an_outage_without_curl_cffi_uses_the_cache(yahoo, tmp_path):
    yahoo.serve("A", walk(3))
    load("A")
    yahoo.now, yahoo.failure = yahoo.now + 5 * DAY, 503
    code = (
        "sys.modules.update({name: None for name in sys.modules if name.startswith('curl_cffi')})\n"
        "import regimes; print(regimes.load_markets('A')[0]['A'].notices[0], len(yahoo.requests))"
    )
    environment = os.environ | {"YF_DISABLE_CURL_CFFI": "1"}
    done = subprocess.run(
        yahoo.command(tmp_path, code=code), env=environment, capture_output=True, text=True
    )
    assert "Yahoo is down" in done.stdout and "using the cache" in done.stdout, done.stderr
    assert int(done.stdout.split()[-1]) > len(yahoo.requests)


@pytest.mark.slow
def test_a_long_list_is_paced(yahoo, monkeypatch):
    waits = []
    monkeypatch.setattr(source, "PACE", 60.0)
    monkeypatch.setattr(source, "_UNPACED", 2)
    monkeypatch.setattr(source.time, "sleep", waits.append)
    for ticker in "ABCDE":
        yahoo.serve(ticker, walk(30))
    regimes.load_markets(list("ABCDE"))
    assert len(waits) == 3 and all(30 < wait <= 60 for wait in waits)
    regimes.load_markets(list("ABCDE"))  # all from the cache
    assert len(waits) == 3


@pytest.mark.slow
def test_the_stalest_tickers_are_asked_first_so_that_a_limit_moves_on(yahoo):
    close, asked = walk(30), []
    for day in (27, 28, 29):
        for ticker in "ABCD":
            yahoo.serve(ticker, close[:day])
        yahoo.downloads, yahoo.allowance = [], 4 if day == 27 else 2
        assert list(regimes.load_markets(list("ABCD"))[0]) == list("ABCD")
        asked.append("".join(yahoo.downloads))
    assert asked == ["ABCD", "AB", "CD"]
