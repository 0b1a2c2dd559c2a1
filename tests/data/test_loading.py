import datetime
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy import stats

import regimes
from regimes import DataError, load_markets, load_prices, synthetic_prices

PRICES = synthetic_prices(600)


@pytest.mark.parametrize(
    ("start", "end", "first", "last"),
    [
        ("2000-02-01", "2000-02-10", "2000-02-01", "2000-02-10"),
        ("2001", 2001, "2001-01-01", "2001-12-31"),
        ("2000-03", "2000-03", "2000-03-01", "2000-03-31"),
        (datetime.date(2000, 2, 1), np.datetime64("2000-02-10"), "2000-02-01", "2000-02-10"),
        (pd.Timestamp("2000-02-01 23:00-05:00"), "Feb 10, 2000", "2000-02-01", "2000-02-10"),
    ],
)
def test_both_limits_are_included(start, end, first, last):
    for source in (PRICES, regimes.Market("M", PRICES)):
        assert load_prices(source, None, start, end).equals(PRICES.loc[first:last])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "01/02/2000"}, "--start"),
        ({"end": "2000-13"}, "--end"),
        ({"start": "2001", "end": "2000"}, "after end"),
        ({"start": "2030"}, "0 closes from 2030-01-01.*run from 2000-01-03"),
        ({"date_order": "dym"}, "--date-order"),
        ({"decimal": ";"}, "--decimal"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(DataError, match=message):
        load_prices(PRICES, **options)


def test_one_bad_source_or_symbol_loses_no_other(write, tmp_path):
    wide = write("Date,A,B,C\n2020-04-20,1,18.27,\n2020-04-21,2,-37.63,5\n2020-04-22,3,10,6\n")
    good = write(PRICES.to_csv(), "good.csv")
    markets, failures = load_markets([tmp_path / "goood.csv", wide, good, tmp_path])
    assert list(markets) == ["A", "C", "good"]
    assert "Did you mean good.csv?" in failures["goood"]
    assert "B: line 3 (2020-04-21)" in failures["B"]
    assert "folder" in failures[tmp_path.name]
    assert (markets["good"].source, markets["C"].notices) == ("good.csv", ())


def test_sources_with_one_name_both_stay(write):
    one, other = write(PRICES.to_csv(), "a/SPX.csv"), write((2 * PRICES).to_csv(), "b/SPX.csv")
    markets = load_markets([one, other, str(one), PRICES, PRICES["close"].rename("Mine")])[0]
    assert [market.name for market in markets.values()] == ["SPX", "SPX (2)", "prices", "Mine"]
    assert markets["SPX"].digest != markets["SPX (2)"].digest
    assert markets["SPX (2)"].calendar == "XNYS"


def test_a_mapping_gives_the_names(write):
    markets = load_markets({"x": PRICES["close"], "y": write(PRICES.to_csv())})[0]
    assert [market.name for market in markets.values()] == ["x", "y"]


def test_a_symbol_that_is_not_there(write):
    path = write("Date,^GSPC,^NDX\n2020-04-20,1,2\n2020-04-21,3,4\n")
    assert load_prices(path, "SPX")["close"].tolist() == [1, 3]
    with pytest.raises(DataError, match=r"no symbol 'RUT'.*'\^GSPC', '\^NDX'"):
        load_prices(path, "RUT")


def test_the_sample_is_what_arch_ships():
    from arch.data import nasdaq, sp500

    for market, module in zip(regimes.sample_markets(), (sp500, nasdaq), strict=True):
        right = module.load()
        assert market.prices.index.equals(right.index)
        np.testing.assert_allclose(market.prices["close"], right["Adj Close"], rtol=1e-15)
        assert not any(finding.warning for finding in market.quality)


@pytest.mark.slow
def test_warm_loading_imports_nothing_slow():
    code = (
        "import regimes, sys; regimes.sample_markets()[0].quality;"
        "print({'arch', 'yfinance', 'exchange_calendars', 'numba'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", code]
    outputs = [subprocess.run(command, capture_output=True, text=True).stdout for _ in range(2)]
    assert outputs[-1] == "set()\n"


def test_synthetic_markets_repeat_and_extend():
    assert synthetic_prices(900, edge_bps=9).iloc[:600].equals(synthetic_prices(600, edge_bps=9))
    assert not synthetic_prices(600, random_state=1).equals(PRICES)


def test_synthetic_markets_have_the_stated_shape():
    prices = synthetic_prices(70_000)
    returns = regimes.log_returns(prices)
    assert returns.mean() * 252 == pytest.approx(0.07, abs=0.035)
    assert returns.std() * 252**0.5 == pytest.approx(0.18, rel=0.1)
    assert stats.kurtosis(returns) > 3 and returns.abs().autocorr() > 0.1
    assert abs(returns.autocorr()) < 0.03
    ends = prices[["open", "close"]]
    assert (prices["high"] >= ends.max(axis=1)).all() and (prices["low"] <= ends.min(axis=1)).all()
    assert prices.index[-1] == pd.Timestamp("2025-12-31")


def test_a_planted_edge_leans_against_yesterday_on_half_of_the_days():
    plain, planted = (regimes.log_returns(synthetic_prices(edge_bps=e)) for e in (0, 25))
    gain = ((plain - planted) * np.sign(planted.shift()) * 1e4).dropna().round(6)
    assert set(gain) == {0, 25}
    assert 0.3 < (gain > 0).mean() < 0.7
    assert plain[1:][gain > 0].std() > 1.3 * plain[1:][gain == 0].std()


def test_a_long_file_with_a_total_and_symbols_in_two_cases(write):
    rows = "Symbol,Date,Close\nZZ,2020-04-20,1\nAA,2020-04-20,3\nzz,2020-04-21,2\nAA,2020-04-21,4\n"
    markets, failures = load_markets(write(rows + "Total,,10\n"))
    closes = {name: market.prices["close"].tolist() for name, market in markets.items()}
    assert list(closes.items()) == [("ZZ", [1, 2]), ("AA", [3, 4])] and not failures
    assert "line 6 on for a footer" in markets["AA"].notices[0]
    assert "line 6: a price has no date" in load_markets(write(rows + "AA,,5\n"))[1]["prices"]


def test_an_empty_column_of_a_wide_file_is_a_failure(write):
    markets, failures = load_markets(write("Date,A,B\n2020-04-20,1,\n2020-04-21,2,\n"))
    assert list(markets) == ["A"] and "0 closes" in failures["B"]


@pytest.mark.parametrize("source", [np.ones(9), np.ones((9, 4)), [1.0, 2.0], io.StringIO("A\nB\n")])
def test_bare_numbers_or_an_open_file_are_one_mistake(source):
    (message,) = load_markets(source)[1].values()
    assert f"cannot be read from a {type(source).__name__}" in message


def test_a_source_counts_once_however_it_is_spelled(yahoo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PRICES.to_csv("a.csv")
    yahoo.serve("^GSPC", PRICES)
    markets, _ = load_markets(["a.csv", "./a.csv", tmp_path / "a.csv", "^GSPC", "spx", "SPX"])
    assert list(markets) == ["a", "SPX"]


def test_forward_filled_weekends_are_left_out():
    close = PRICES["close"]
    market = load_markets(close.asfreq("D").ffill())[0]["prices"]
    assert market.prices["close"].equals(load_prices(close)["close"])
    assert "238 weekend days" in market.notices[0]
    every_day = close.set_axis(pd.date_range("2001", periods=len(close)))
    assert len(load_prices(every_day)) == len(load_prices(every_day * 0 + 1)) == len(close)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="limits address space as Linux does")
def test_the_command_reads_a_wide_file_in_little_address_space(tmp_path):
    closes = 50 * np.exp(np.random.default_rng(0).normal(0, 0.01, (2000, 2520)).cumsum(1))
    columns = {f"S{n}": close for n, close in enumerate(closes.round(3))}
    days = pd.bdate_range("2000", periods=2520).date
    csv.write_csv(pa.table({"Date": days, **columns}), tmp_path / "wide.csv")
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2);"
        "from regimes.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "today", tmp_path / "wide.csv", "--symbol", "absent"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "'S0'" in done.stderr and "1,992 more" in " ".join(done.stderr.split())


def test_a_file_that_is_named_after_yahoo_has_no_ticker(tmp_path):
    regimes.synthetic_prices(50).to_csv(tmp_path / "Yahoo SPY.csv")
    assert regimes.load_markets(tmp_path / "Yahoo SPY.csv")[0]["Yahoo SPY"].ticker is None
