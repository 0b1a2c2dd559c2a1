"""A stand-in for Yahoo's servers, underneath the real yfinance.

In a test, import the fixture and use it:

    from tests.data.fake_yahoo import yahoo  # noqa: F401

    def test_something(yahoo):
        yahoo.serve("^GSPC", regimes.synthetic_prices(600))  # the clock moves to its last evening
        yahoo.failure = 503  # or 429, "timeout", "garbage", ...; None to recover
        yahoo.now += pd.Timedelta(days=3)

Each kind of ``instrument`` keeps its own hours. `serve_live` shows only what has happened by
``yahoo.now``, running bar included, for a job that runs day after day.

For a subprocess, run ``yahoo.command(tmp_path, "today", "SPX")``: the `regimes` command against a
copy of the fake as it stands. Pass ``code=`` to run other Python instead.
"""

import json
import pickle
import sys
import uuid
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import curl_cffi
import pandas as pd
import pytest
import requests as plain_requests
from curl_cffi import requests

from regimes.data import _calendars as calendars
from regimes.data.yahoo import _download as download
from regimes.data.yahoo import _source as source

PROJECT = Path(__file__).resolve().parents[2]
LONGEST_SPAN = 100 * 365.25 * 86_400  # seconds
ALL_DAY = ("00:00", "23:59")
HOURS = {"FUTURE": ALL_DAY, "CURRENCY": ALL_DAY, "CRYPTOCURRENCY": ALL_DAY}
STAMPS = {"MUTUALFUND": "20:05"}  # of the day's last price, if that is not the close
EVENTS = {"dividend": "dividends", "capital_gain": "capitalGains", "split": "splits"}


class Listing(NamedTuple):
    frame: pd.DataFrame
    zone: str
    instrument: str
    meta: dict
    hours: tuple
    last_trade: str
    live: bool = False

    def at(self, day, clock):
        return (day + pd.Timedelta(f"{clock}:00")).tz_localize(self.zone)


class FakeYahoo:
    def __init__(self):
        self.tickers = {}
        self.now = pd.Timestamp("2024-03-08 22:00", tz="UTC")
        self.failure = None  # an HTTP status, "timeout", "garbage", "maintenance" or "json 500"
        self.failing = None  # the tickers that it applies to; None for all
        self.requests = []  # every URL asked for
        self.downloads = []  # the ticker of each request for a daily history
        self.spans = []  # and its length in years
        self.allowance = None  # histories served before the rate limit is reached

    def serve(
        self,
        ticker,
        prices,
        *,
        zone="America/New_York",
        instrument="INDEX",
        meta=None,
        hours=None,
        last_trade=None,
    ):
        """Answer for `ticker` with `prices`, and move the clock to two hours after their close.

        `prices` is a Series of closes or a frame with "close" and perhaps "adjclose", "open", ...
        Its columns "dividend", "capital_gain" and "split" become events where they are above 0.
        `hours` is the local open and close, and `last_trade` the time of each day's last price.
        `meta` replaces entries of the reply's metadata; None as a value removes one.
        """
        frame = prices.to_frame("close") if isinstance(prices, pd.Series) else prices
        hours = hours or HOURS.get(instrument, ("09:30", "16:00"))
        last_trade = last_trade or STAMPS.get(instrument, hours[1])
        listing = Listing(frame, zone, instrument, meta or {}, hours, last_trade)
        self.tickers[ticker] = listing
        closed = listing.at(frame.index[-1], max(hours[1], last_trade))
        self.now = closed.tz_convert("UTC") + pd.Timedelta(hours=2)

    def serve_live(self, ticker, prices, **options):
        """Like `serve`, but no day shows before it opens, and a running day's close is wrong."""
        self.serve(ticker, prices, **options)
        self.tickers[ticker] = self.tickers[ticker]._replace(live=True)

    def install(self, monkeypatch):
        from yfinance import _http, cache, data

        def refuse(*args, **kwargs):
            raise AssertionError("A test tried to reach the network.")

        monkeypatch.setattr(curl_cffi.Curl, "perform", refuse)
        monkeypatch.setattr(requests.Session, "request", lambda _, *a, **k: self.request(*a, **k))
        if not _http.HAS_CURL_CFFI:  # as under YF_DISABLE_CURL_CFFI=1
            monkeypatch.setattr(plain_requests.Session, "request", self.plain_request)
        monkeypatch.setattr(calendars, "utc_now", lambda: self.now)
        monkeypatch.setattr(download, "RETRY_WAITS", (0.0,) * len(download.RETRY_WAITS))
        monkeypatch.setattr(source, "PACE", 0.0)
        # Forget the session, the time zones and the cookies of earlier tests.
        data.SingletonMeta._instances.clear()
        cache._TzCacheManager._tz_cache = cache._CookieCacheManager._Cookie_cache = None
        download._private_folder.cache_clear()

    def command(self, folder, *arguments, code="from regimes.cli import main; main()"):
        saved = Path(folder) / f"fake-yahoo-{uuid.uuid4().hex}.pickle"
        saved.write_bytes(pickle.dumps(self))
        start = (
            f"import pickle, sys, pytest; sys.path.append({str(PROJECT)!r}); "
            f"yahoo = pickle.load(open({str(saved)!r}, 'rb')); "
            "yahoo.install(pytest.MonkeyPatch())\n"
        )
        return [sys.executable, "-c", start + code, *map(str, arguments)]

    def plain_request(self, *arguments, **options):
        answer, response = self.request(*arguments, **options), plain_requests.Response()
        response.status_code, response._content = answer.status_code, answer.content
        response.url = ""
        return response

    def request(self, method, url, params=None, **_):
        self.requests.append(url)
        path = unquote(urlsplit(url).path)
        if path.endswith("/getcrumb"):
            return reply(200, "crumb")
        if path == "/v7/finance/quote":
            return reply(200, {"quoteResponse": {"result": [], "error": None}})
        if not path.startswith("/v8/finance/chart/"):
            return reply(404, "")
        ticker = path.rpartition("/")[2]
        if params["interval"] != "1d":
            return chart_error(422, "Unprocessable Entity", "intraday data not available")
        first, last = params.get("period1"), params.get("period2")
        if first is not None:
            if self.allowance is not None and len(self.downloads) >= self.allowance:
                return reply(429, "Too Many Requests")
            self.downloads.append(ticker)
            self.spans.append(100 * (last - first) / LONGEST_SPAN)
            if last - first > LONGEST_SPAN:
                return chart_error(422, "Unprocessable Entity", "Only 100 years are allowed")
        if self.failure and (self.failing is None or ticker in self.failing):
            return self.fail()
        if ticker not in self.tickers:
            return chart_error(404, "Not Found", "No data found, symbol may be delisted")
        return reply(200, {"chart": {"error": None, "result": [self.chart(ticker, first, last)]}})

    def fail(self):
        if self.failure == "timeout":
            raise requests.exceptions.Timeout("timed out")
        if self.failure == "json 500":
            return chart_error(500, "Internal Server Error", "internal-error")
        pages = {"garbage": '{"chart": {"res', "maintenance": "<html>Will be right back</html>"}
        if self.failure in pages:
            return reply(200, pages[self.failure])
        return reply(self.failure, "Too Many Requests" if self.failure == 429 else "<html></html>")

    def chart(self, ticker, first=None, last=None):
        listing = self.tickers[ticker]
        frame, (opens, closes) = listing.frame, listing.hours
        day = frame.index[-1]
        if listing.live:
            frame = frame[listing.at(frame.index, opens) <= self.now].copy()
            day = frame.index[-1]
        traded = listing.at(day, listing.last_trade)
        if traded > self.now and listing.instrument == "MUTUALFUND":  # yesterday's price, repeated
            traded = listing.at(frame.index[-2], listing.last_trade)
            frame = frame.iloc[[*range(len(frame) - 1), -2]].set_axis(frame.index)
        elif traded > self.now and listing.live:
            frame.loc[day, frame.columns.intersection(["close", "adjclose"])] *= 1.003
        start, end = (int(listing.at(day, clock).timestamp()) for clock in (opens, closes))
        session = {"start": start, "end": end, "timezone": "", "gmtoffset": 0}
        meta = {
            "exchangeTimezoneName": listing.zone,
            "instrumentType": listing.instrument,
            "currency": "USD",
            "regularMarketTime": int(min(self.now, traded).timestamp()),
            "currentTradingPeriod": dict.fromkeys(("pre", "regular", "post"), session),
        } | listing.meta
        stamps = listing.at(frame.index, opens).as_unit("s").asi8
        asked = (stamps == stamps[-1]) if first is None else (first <= stamps) & (stamps < last)
        frame, stamps = frame[asked], stamps[asked].tolist()

        def values(name, default):
            return [
                None if pd.isna(value) else value for value in frame.get(name, default).tolist()
            ]

        def events(column):
            size = "numerator" if column == "split" else "amount"
            extra = {"denominator": 1} if column == "split" else {}
            found = zip(stamps, frame[column].tolist(), strict=True)
            return {str(at): {"date": at, size: value, **extra} for at, value in found if value > 0}

        quote = {name: values(name, frame["close"]) for name in ("open", "high", "low", "close")}
        quote["volume"] = values("volume", pd.Series(1000, frame.index))
        return {
            "meta": {name: value for name, value in meta.items() if value is not None},
            "timestamp": stamps,
            "events": {kind: events(column) for column, kind in EVENTS.items() if column in frame},
            "indicators": {
                "quote": [quote],
                "adjclose": [{"adjclose": values("adjclose", frame["close"])}],
            },
        }


def reply(status, body):
    response = requests.Response()
    response.status_code, response.ok = status, status < 400
    response.content = (body if isinstance(body, str) else json.dumps(body)).encode()
    return response


def chart_error(status, code, description):
    error = {"code": code, "description": description}
    return reply(status, {"chart": {"result": None, "error": error}})


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    """A fake Yahoo, and an empty cache."""
    monkeypatch.setenv("REGIMES_CACHE_DIR", str(tmp_path / "cache"))
    fake = FakeYahoo()
    fake.install(monkeypatch)
    return fake
