"""The page of a job that has a rule, a portfolio, returns or a ledger of its own."""

import json
from pathlib import Path

import pytest

import regimes
from regimes.report.sentences._positions import holding
from tests.cli.conftest import cli, folder  # noqa: F401
from tests.report.conftest import CLIPPED_TEXTS, PHONE, UNFOLD

pytestmark = pytest.mark.slow


@pytest.fixture
def report(cli, browser):  # noqa: F811
    def report(settings, flags=""):
        Path("job.toml").write_text(f'sources = ["planted.csv"]\nn_paths = 100\n{settings}')
        today = json.loads(cli("today --config job.toml --json").stdout)["today"]
        assert cli(f"report --config job.toml {flags}").exit_code == 0
        page = browser.new_page()
        page.goto(Path("regimes-output/report.html").resolve().as_uri())
        page.evaluate(UNFOLD)
        return page, today[0]

    return report


@pytest.mark.parametrize(
    "settings",
    [
        "[detector]\nlevels = 0.001",  # every day is in the regime with the planted edge
        '[backtest]\nrule = "follow_through"',
        "[portfolio]\nweights = { planted = 0.4 }",
    ],
    ids=["the winner", "a rule", "a portfolio"],
)
def test_the_page_holds_what_the_daily_job_holds(report, settings):
    regimes.synthetic_prices(3000, edge_bps=30).to_csv("planted.csv")  # long, and not too good
    page, today = report(settings)
    assert today["position"] != 0
    if "[portfolio]" in settings:
        assert (
            page.inner_text("tr[data-symbol=planted] [data-label=Weight] strong")
            == f"{today['position']:.1%}"
        )
    else:
        assert page.inner_text("[data-label=Position] strong") == holding(today["position"])


def test_a_portfolio_returns_and_a_live_record_have_sections(report, folder):  # noqa: F811
    prices = (folder / "planted.csv").read_text().splitlines()[1:]
    returns = (f"{line[:10]},{(-1) ** n * (n % 7) / 1000}" for n, line in enumerate(prices))
    (folder / "mine.csv").write_text("\n".join(["date,return", *returns]))
    settings = 'ledger = "record.db"\n[portfolio]\nrebalance = "monthly"'
    page, _ = report(settings, "--returns mine.csv --returns-unit fraction")
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).is_visible()
    assert {"Portfolio", "Your returns", "Live record"} <= {
        *page.locator("nav a").all_inner_texts()
    }
    assert page.evaluate(CLIPPED_TEXTS) == []
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
