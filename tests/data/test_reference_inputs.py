"""Ordinary files that are easy to misread, each with its right reading."""

import pytest

import strategies
from regimes import load_markets, realized_volatility

READ = {  # first day, last day, first close, last close
    "akshare_columns.csv": ("2021-03-01", "2021-03-26", 50, 46.93),
    "crsp_split_factor.csv": ("2021-03-15", "2021-03-18", 40, 40.804),
    "crsp_negative_prc.csv": ("2021-03-15", "2021-03-17", 10, 10.2),
    "utc_evening_stamps.csv": ("2023-06-05", "2023-06-23", 200.5, 214.5),
    "finam_yymmdd.csv": ("2023-03-13", "2023-03-16", 70.8, 71.8),
    "finam_no_header.csv": ("2023-01-16", "2023-01-24", 101, 107),
    "dukascopy_dst_weekdays.csv": ("2021-03-01", "2021-04-09", 1.30168, 1.30046),
    "dukascopy_dst_weekends.csv": ("2021-03-01", "2021-04-09", 1.30168, 1.29737),
    "newest_first_date_column.csv": ("2024-03-13", "2024-03-15", 100, 125),
}
REFUSED = {
    "french_factors.csv": "these are returns",
    "msci_stream_order.xls": "save it as xlsx or CSV",
    "ishares_xml.xls": "XML",
    "shiller_year_dot_month.xlsx": "'1990.1",
}


@pytest.fixture
def inputs(reference_dir):
    return reference_dir / "reference" / "inputs"


@pytest.mark.parametrize("name", READ)
def test_read(inputs, name):
    markets, failures = load_markets(inputs / name)
    (market,) = markets.values()
    ends = market.prices["close"].iloc[[0, -1]]
    assert (*ends.index.strftime("%F"), *ends.round(9)) == READ[name] and not failures


@pytest.mark.parametrize("name", REFUSED)
def test_refused(inputs, name):
    markets, failures = load_markets(inputs / name)
    (message,) = failures.values()
    assert REFUSED[name] in message and not markets


def test_a_reused_ticker(inputs):
    markets = load_markets(inputs / "crsp_ticker_reused.csv")[0]
    assert {name: len(m.prices) for name, m in markets.items()} == {"90001": 4, "90002": 2}


def test_bars_beside_adjusted_closes_are_found_and_not_used(inputs):
    (market,) = load_markets(inputs / "adjusted_close_raw_range.csv")[0].values()
    assert "outside_range" in [finding.kind for finding in market.quality]
    with pytest.raises(ValueError, match="needs real bars"):
        realized_volatility(market.prices, 5, "parkinson")


def test_half_in_a_delisted_stock_loses_its_delisting_return(inputs):
    markets = load_markets(inputs / "crsp_delisting_return.csv")[0]
    prices = {name: market.prices for name, market in markets.items()}
    held = strategies.portfolio(prices, dict.fromkeys(prices, 0.5), rebalance="never", cost_bps=0)
    assert held.equity.iloc[-1] == pytest.approx(0.54)
