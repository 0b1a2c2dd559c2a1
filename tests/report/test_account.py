"""The page of a portfolio or a broker's holdings, in the browser."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes
from tests.daily.conftest import job  # noqa: F401
from tests.report.conftest import CLIPPED_TEXTS, LAPTOP, PHONE, UNFOLD

pytestmark = pytest.mark.slow

SETTINGS = "sources = 'x.csv'\nn_paths = 100\n"
MIX = "holdings = 'held.csv'\n[portfolio]\nweights = { S0 = 0.6, S1 = 0.4 }\n"


def closes(n_symbols):
    each = (regimes.synthetic_prices(600, random_state=n)["close"] for n in range(n_symbols))
    return pd.DataFrame({f"S{n}": close for n, close in enumerate(each)})


@pytest.fixture
def report(job, browser):  # noqa: F811
    def opened(settings, flags=""):
        Path("job.toml").write_text(SETTINGS + settings)
        job.run(f"report --config job.toml {flags}")
        page = browser.new_page(viewport=LAPTOP)
        page.goto(Path("regimes-output/report.html").resolve().as_uri())
        return page

    return opened


def orders_on(page):
    found = re.findall(r"(S\d+)\t[^\t]*\t(buy|sell) (\d+)", page.inner_text("#account"))
    return {symbol: int(n) * (1 if side == "buy" else -1) for symbol, side, n in found}


@pytest.mark.parametrize("held", ["S1,500\n", ""], ids=["invested", "in cash"])
def test_the_orders_are_those_of_the_job_which_still_gives_them(job, report, held):  # noqa: F811
    job.save(closes(2))
    Path("held.csv").write_text(f"Symbol,Shares\n{held}Cash,10000\n")
    page = report(f"ledger = 'ledger.db'\n{MIX}")
    assert not Path("ledger.db").exists()
    evening = job.json("today --config job.toml")
    given = {order["symbol"]: order["shares"] for order in evening["orders"]}
    assert orders_on(page) == given and len(given) == 2
    box, text = page.locator("#account").bounding_box(), page.inner_text("#account")
    assert box["y"] + box["height"] < LAPTOP["height"] and "Cash" in text
    assert "After the orders, the 1% value at risk over 5 days is" in text
    assert ("Over the next 5 days" in text) == bool(held)

    ledger = Path("ledger.db").read_bytes()
    page = report(f"ledger = 'ledger.db'\n{MIX}")
    assert orders_on(page) == given and "do not place them twice" in page.inner_text("#account")
    assert Path("ledger.db").read_bytes() == ledger

    page.evaluate(UNFOLD)
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.get_by_role("columnheader", name="Order in shares").is_visible()
    labels = "cells => cells.map(cell => getComputedStyle(cell, '::before').content)"
    shown = page.locator("#live tbody td:visible").evaluate_all(labels)
    assert {'"Late"', '"Allowed by the backtest"'} <= set(shown)


@pytest.mark.parametrize("held", ["S1,500\n", ""], ids=["invested", "in cash"])
def test_orders_that_an_old_file_lacks_count_as_filled_as_in_the_job(job, report, held):  # noqa: F811
    settings = f"ledger = 'ledger.db'\n{MIX}band = 0.2\n"
    Path("job.toml").write_text(SETTINGS + settings)
    Path("held.csv").write_text(f"Symbol,Shares\n{held}Cash,10000000\n")
    job.save(closes(2)[:-1])
    assert job.json("today --config job.toml")["orders"]
    job.save(closes(2))
    evening, page = job.json("today --config job.toml"), report(settings)
    weights = pd.read_csv("regimes-output/portfolio_contributions.csv", index_col="symbol")[
        "weight"
    ]
    assert weights.to_dict() == pytest.approx({"S0": 0.6, "S1": 0.4}, abs=0.2)
    limits = pd.read_csv("regimes-output/portfolio_risk.csv")["value_at_risk_amount"]
    told = [row["value_at_risk_amount"] for row in evening["portfolio_risk"]]
    assert limits.tolist() == pytest.approx(told, rel=1e-3)
    assert "counted as filled" in page.inner_text("#account")


def test_stale_prices_give_no_orders(job, report):  # noqa: F811
    job.save(closes(2))
    job.now += pd.Timedelta(days=30)
    Path("held.csv").write_text("Symbol,Shares\nS1,500\nCash,10000\n")
    page = report(MIX)
    assert orders_on(page) == {} and "its prices are stale" in page.inner_text("#account")


def test_a_portfolio_of_many(job, report):  # noqa: F811
    job.save(closes(26))
    page = report("[portfolio]\nweighting = 'equal'\n")
    first, whole = page.locator("#account table").first, page.locator("#account .fold tbody tr")
    assert "17 others" in first.inner_text() and whole.count() == 26 + 1
    assert set(whole.locator("td:nth-child(4)").all_text_contents()) == {"3.8%", "0.0%"}

    page.evaluate(UNFOLD)
    assert page.evaluate(CLIPPED_TEXTS) == []
    chart = page.locator("#portfolio svg").last
    label, title = (chart.get_by_text(text).first for text in ("that change most", "change most,"))
    assert label.bounding_box()["y"] > title.bounding_box()["y"] + 30

    page.emulate_media(color_scheme="dark")
    fills = "paths => paths.map(path => getComputedStyle(path).fill)"
    found = page.locator("#portfolio svg").nth(1).locator("[clip-path] > *, path[clip-path]")
    colours = {fill for fill in found.evaluate_all(fills) if fill != "none"}
    shades = np.array([re.findall(r"\d+", colour) for colour in colours], dtype=int)
    distances = np.abs(shades[:, None] - shades).sum(axis=2)
    assert len(colours) == 9 and np.sort(distances)[:, 1].min() > 60
