"""Files of returns and rates."""

import numpy as np
import pandas as pd
import pytest

from regimes import DataError, load_series, read_returns, synthetic_prices
from tests.data.test_reader import APRIL, workbook

CLOSE = synthetic_prices(100)["close"]
RETURNS = CLOSE.pct_change().dropna().rename("Return")
FACTORS = """Some invented factors.
The rate is the daily one that, over the days
in the month, compounds to the monthly price.

,Mkt-RF,SMB,RF
20210315,    0.50,  -99.99,   0.000
20210316,   -1.25,    0.25,   0.004

Copyright 2021 Nobody
"""


def test_factors_in_percent(write, caplog):
    path = write(FACTORS)
    market = read_returns(path, "percent", "mkt-rf")
    assert market.to_dict() == {
        pd.Timestamp("2021-03-15"): 0.005,
        pd.Timestamp("2021-03-16"): -0.0125,
    }
    assert read_returns(path, "percent", "RF").tolist() == [0, 0.00004]
    assert read_returns(path, "percent", "SMB").tolist() == [0.0025]
    assert "marked as missing by -99.99" in caplog.text


def test_prose_above_a_single_factor(write):
    text = "Built from six portfolios, sorted on price\n\n,Mom\n20210315,0.5\n20210316,-1\n"
    assert read_returns(write(text), "percent", "Mom").tolist() == [0.005, -0.01]


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        (lambda r: r.to_csv(), "fraction"),
        (lambda r: r.to_csv(header=False), "fraction"),
        (lambda r: r.reset_index().to_csv(), "fraction"),
        (lambda r: r.to_frame().assign(Close=CLOSE).to_csv(), "fraction"),
        (lambda r: (100 * r[::-1]).to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"), "percent"),
        (lambda r: r.map("{:.12%}".format).to_csv(), "percent"),
        (lambda r: r.map("{:.12%}".format).str.replace(".", ",").to_csv(sep=";"), "percent"),
        (lambda r: r.map(lambda x: f"({-x:.15f})" if x < 0 else x).to_csv(), "fraction"),
        (lambda r: r.map(lambda x: f"{-x:.15f}-" if x < 0 else x).to_csv(), "fraction"),
        (lambda r: r.rename(None), "fraction"),
        (lambda r: (100 * r).reset_index(), "percent"),
    ],
)
def test_any_form_gives_the_same_fractions(write, form, unit):
    source = form(RETURNS)
    read = read_returns(write(source) if isinstance(source, str) else source, unit)
    assert read.index.equals(RETURNS.index)
    np.testing.assert_allclose(read, RETURNS, atol=1e-13)


def test_rates_may_be_zero_negative_missing_or_high(write):
    text = "DATE,DTB3\n2020-03-24,0.01\n2020-03-25,-0.04\n2020-03-26,.\n2020-03-27,0\n2020-03-30,45"
    assert read_returns(write(text), "percent").tolist() == [0.0001, -0.0004, 0, 0.45]
    assert read_returns(write(text), "percent", start="2020-03-30").tolist() == [0.45]


def test_a_workbook(write):
    rows = [["Date", "Fund", "Index"], *([day, -0.01, 0.02] for day in APRIL)]
    path = write(workbook(Notes=[["Net of fees"]], Data=rows))
    assert read_returns(path, "fraction", "Fund").tolist() == [-0.01] * 3


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (FACTORS, ["percent"], "several columns.*'Mkt-RF', 'SMB', 'RF'"),
        (FACTORS, ["percent", "HML"], "no column 'HML'"),
        (FACTORS, ["%"], "unit must be"),
        ((100 * RETURNS).to_csv(), ["fraction"], "unit='percent'"),
        (RETURNS.map("{:.2%}".format).to_csv(), ["fraction"], "is a percentage"),
        (CLOSE.rename("X").to_csv(), ["fraction"], "load_prices"),
        ((CLOSE / 5).to_csv(), ["percent"], "load_prices"),
        ("Date,X\n2020-01-02,0\n2020-01-03,-1.5\n2020-01-06,0", ["fraction"], "on 2020-01-03"),
        ("Date,X\n2020-01-02,-0.1\n2020-01-02,-0.2\n", ["fraction"], "two different values"),
        ("Date,X\n2020-01-02,0.1\n2020-01-03,oops\n2020-01-06,0", ["fraction"], "line 3"),
    ],
)
def test_refused(write, text, arguments, message):
    with pytest.raises(DataError, match=message):
        read_returns(write(text), *arguments)


def test_the_real_bill_rate_equals_pandas(reference_dir):
    path = reference_dir / "data" / "rates" / "DTB3.csv"
    right = pd.read_csv(path, index_col=0, parse_dates=True)["DTB3"].dropna() / 100
    rates = read_returns(path, "percent")
    assert rates.index.equals(right.index) and rates.min() < 0
    np.testing.assert_allclose(rates, right, rtol=1e-14)


def test_a_series_is_picked_by_its_column_in_any_case(write):
    path = write("DATE,HIGH,CLOSE\n2024-01-02,15,14\n2024-01-03,17,16\n", "VIX.csv")
    assert load_series(path, "high").tolist() == [15, 17]
