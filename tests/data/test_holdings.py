"""Brokers' exports, read as they were saved."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from regimes import DataError, read_holdings
from tests.data.brokers import ACCOUNT, SAMPLES

EXPORTS = {  # shares, cash, and the value of each line that is left out
    "degiro_fr": ({}, 9.72, [767.81, 481.25, 475]),
    "fidelity": ({"AAPL": 100}, 0, [-100]),
    "ibkr_flex": (
        {
            "AAPL": 10,
            "MSFT": 5,
            "GOOGL": 3,
            "AMZN": 8,
            "NVDA": 12,
            "OR": 15,
            "BP": 200,
            "7203": 100,
        },
        0,
        [],
    ),
    "merrill": ({"XYZ": 500}, 3745.51, [-1365, -6, -132]),
    "schwab": ({"AAPL": 10}, 500, []),
    "schwab_2019": ({"BND": 36.8179, "VTI": 48.2304}, 500.21, [9979.72]),
    "vanguard": ({"VT": 10, "VWO": 20, "VOO": 100.1, "VTI": 50.5}, 543.21, [4987.65]),
}


def everything_in(holdings):
    return f"{holdings} {holdings.left_out.to_csv()} {holdings.notices}"


def check(holdings, sample):
    assert holdings.shares.to_dict() == sample.shares
    assert holdings.cash == pytest.approx(sample.cash)
    left_out = holdings.left_out
    assert tuple(zip(left_out["reason"], left_out["value"], strict=True)) == sample.left_out
    assert holdings.currency == sample.currency
    assert holdings.as_of == (sample.as_of and pd.Timestamp(sample.as_of))
    assert ACCOUNT not in everything_in(holdings)


@pytest.mark.parametrize("name", EXPORTS)
def test_real_layouts(reference_dir, name, caplog):
    holdings = read_holdings(reference_dir / "data" / "holdings" / f"{name}.csv")
    shares, cash, values = EXPORTS[name]
    assert holdings.shares.to_dict() == shares and holdings.cash == pytest.approx(cash)
    assert holdings.left_out["value"].tolist() == values
    assert ("Left out" in caplog.text) == bool(values)
    assert not any(n in everything_in(holdings) for n in ("12345678", "11111", "22222", "XXXX"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", SAMPLES)
def test_other_brokers(write, name, encoding):
    check(read_holdings(write(SAMPLES[name].text, encoding=encoding)), SAMPLES[name])


@pytest.mark.parametrize("name", ["plain", "E*TRADE", "IBKR statement", "Japanese"])
def test_a_workbook_with_true_numbers(tmp_path, name):
    import openpyxl

    def typed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Positions")
    for row in csv.reader(io.StringIO(SAMPLES[name].text)):
        sheet.append([typed(cell) for cell in row])
    book.save(tmp_path / "positions.xlsx")
    check(read_holdings(tmp_path / "positions.xlsx"), SAMPLES[name])


def test_prices_keep_their_own_currency_and_pence_are_pence(write):
    british = read_holdings(write(SAMPLES["Hargreaves Lansdown"].text))
    assert (british.prices["BP."], british.currencies["BP."]) == (450, "GBp")
    text = (
        "Symbol,Qty,Price,Value,Currency\nBP,200,452.3,904.6,GBP\nVUSA,2,90,180,GBP\nBP,1,35,35,USD"
    )
    mixed = read_holdings(write(text))
    assert mixed.currencies.to_dict() == {"BP (GBp)": "GBp", "BP (USD)": "USD", "VUSA": "GBP"}


def test_a_dollar_is_the_users_own_if_that_is_one(write):
    path = write("Symbol,Shares,Value\nRY,1,$100\nCash,,$5")
    assert read_holdings(path).currency == "USD"
    canadian = read_holdings(path, currency="cad", offline=True)
    assert (canadian.currency, canadian.cash) == ("CAD", 5)


def test_names_give_a_ticker_to_a_line_that_has_none(write):
    names = {"us0378331005": "AAPL", "SAP": "SAP.DE"}
    holdings = read_holdings(write(SAMPLES["German bank"].text), names=names)
    assert holdings.shares.to_dict() == {"SAP.DE": 1000, "AAPL": 12}
    assert (holdings.prices["AAPL"], holdings.currencies["AAPL"]) == (200, "USD")


def test_a_table_in_memory_and_an_empty_account():
    table = pd.DataFrame({"shares": [1.5, 100]}, index=["SPY", "cash"])
    assert (read_holdings(table).shares["SPY"], read_holdings(table).cash) == (1.5, 100)
    assert read_holdings(table[1:]).shares.empty
    by_account = pd.concat({"IRA": table, "Joint": table}, names=["account", "symbol"])
    assert (read_holdings(by_account).shares["SPY"], read_holdings(by_account).cash) == (3, 200)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no table"),
        (f"Account,{ACCOUNT}\nDate,Close\n2024-01-02,100\n", "no table"),
        (
            f"Activity Date,Account,Instrument,Trans Code,Quantity\n1/5/2026,{ACCOUNT},A,Buy,3",
            "trades",
        ),
        ("Action,Time,Ticker,No. of shares\nMarket buy,2026-01-05 10:00:00,A,3", "trades"),
        (f"Symbol,Shares\nSPY,X{ACCOUNT}\nCash,5", "line 2: the cell under 'Shares'"),
        ("Symbol,Shares\nS&P 500,ten\nCash,5", "line 2: the cell under 'Shares'"),
        ("Symbol,Shares\nSPY,10\nCash,5,000", "line 3 has more cells"),
        ("Symbol;Anzahl\nSAP;1.500\n", "decimal"),
        ('Symbol,Shares,Name\nSPY,10,"S&P\nQQQ,5,Nasdaq\nCash,5,\n', "quote"),
        ("<html><table>", "web page"),
        ("Symbol,Long Quantity,Short Quantity\nSPY,10,0\nQQQ,0,5\n", "'Shares'"),
    ],
)
def test_what_cannot_be_read_is_refused_without_the_accounts_number(write, text, words):
    with pytest.raises(DataError, match=words) as refusal:
        read_holdings(write(text, f"U{ACCOUNT}.csv"))
    assert ACCOUNT not in str(refusal.value)


def test_each_table_that_is_passed_over_is_named(write):
    text = (
        "Symbol,Shares,Value\nSPY,1,600\nCash,,5\n\nSymbol,Shares\nQQQ,3\n\n"
        "Description,CUSIP,Market Value\nTREASURY NOTE,91282CJX0,9950\n"
    )
    assert "from line 5 and line 8" in read_holdings(write(text)).notices[0]


def test_a_code_page_is_named(write):
    path = write("Тикер;Количество\nSBER;10\n", encoding="cp1251")
    assert read_holdings(path, encoding="cp1251").shares.to_dict() == {"SBER": 10}
    with pytest.raises(DataError, match="--encoding"):
        read_holdings(path)


@settings(
    phases=[Phase.generate],
    max_examples=60,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
    deadline=None,
)
@given(
    lots=st.lists(
        st.tuples(st.sampled_from(["A", "NA", "BRK.B", "7203", "LOW"]), st.integers(-9000, 9000)),
        max_size=8,
    ),
    cents=st.integers(-(10**8), 10**8),
    separator=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    brackets=st.booleans(),
    order=st.permutations(range(5)),
)
def test_any_ordinary_layout_reads_back(write, lots, cents, separator, comma, brackets, order):
    def number(value, digits):
        text = f"{abs(value):,.{digits}f}"
        text = text.translate(str.maketrans(",.", ".,")) if comma else text
        return text if value >= 0 else f"({text})" if brackets else f"-{text}"

    rows = [["Account", "Ticker", "Quantity", "Last Price", "Market Value"]]
    rows += [
        [ACCOUNT, name, number(n, 0), number(12.5, 2), number(12.5 * n, 2)] for name, n in lots
    ]
    rows += [[ACCOUNT, "Cash", "--", "--", number(cents / 100, 2)], ["", "Total", "", "", "1"]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([[row[n] for n in order] for row in rows])
    holdings = read_holdings(write(f"Positions of {ACCOUNT}\n\n{text.getvalue()}"))
    sums = {name: sum(n for other, n in lots if other == name) for name, _ in lots}
    assert holdings.shares.to_dict() == {name: n for name, n in sums.items() if n}
    assert holdings.cash == cents / 100 and holdings.left_out.empty
