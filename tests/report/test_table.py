"""The table of many symbols in the browser: by mouse, by keyboard, and without scripts."""

import pytest

import regimes
from regimes.report.page import _rendering as report_page
from tests.report.conftest import LAPTOP, PHONE

pytestmark = pytest.mark.slow

ROWS = "#today tbody tr:visible"


@pytest.fixture(scope="module")
def study():
    markets = {f"S{n}": regimes.synthetic_prices(420, random_state=n)["close"] for n in range(24)}
    calm = markets["S23"]
    labels = regimes.QuantileDetector().detect(calm).labels
    last_switch = labels.index[labels.ne(labels.shift()) & labels.shift().notna()][-1]
    markets["S23"] = calm[:last_switch]
    markets["Short"] = regimes.synthetic_prices(273)["close"]
    return regimes.study(markets, n_paths=100)


@pytest.fixture(scope="module")
def address(study, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report_page, "ALL_IN_DETAIL_UP_TO", 1)
        patch.setattr(report_page, "STRONGEST_IN_DETAIL", 1)
        return study.to_html(tmp_path_factory.mktemp("many") / "report.html").as_uri()


@pytest.fixture
def page(browser, address):
    page, messages = browser.new_page(viewport=LAPTOP), []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    page.goto(address)
    yield page
    assert messages == []


def shown(page):
    return [row.get_attribute("data-symbol") for row in page.locator(ROWS).all()]


def switched(study):
    today = study.today.dropna(subset="regime_before")
    return today.loc[today["regime"] != today["regime_before"], "symbol"].tolist()


def test_changes_come_first_and_are_marked(page, study):
    changed = switched(study)
    assert "S23" in changed and shown(page)[: len(changed)] == changed
    assert page.locator("#today mark").count() == len(changed)
    assert "S23" in page.inner_text("#changes")
    assert page.locator("#today .spark").count() == 25


def test_a_heading_sorts_then_reverses_then_restores(page, study):
    at_first, heading = shown(page), page.get_by_role("button", name="Expected bp")
    ranked = (
        study.today.dropna(subset="expected_bps").sort_values("expected_bps")["symbol"].tolist()
    )
    unknown = [symbol for symbol in at_first if symbol not in ranked]
    assert "Short" in unknown
    for expected in (ranked[::-1] + unknown, ranked + unknown, at_first):
        heading.click()
        assert shown(page) == expected


def test_filters_combine(page, study):
    high = set(study.today.query("regime == 'high'")["symbol"])
    page.select_option("[data-filter=regime]", "high")
    assert set(shown(page)) == high
    page.fill("#find", "s1, s7")
    wanted = {symbol for symbol in high if symbol.startswith(("S1", "S7"))}
    assert wanted and set(shown(page)) == wanted
    assert page.inner_text("#shown") == f"{len(wanted)} of 25 symbols"


def test_the_keyboard_does_it_all(page, study):
    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reached {selector}")

    tab_to("#find")
    page.keyboard.type("s2")
    tab_to("#today button")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    assert shown(page) == ["S23", "S22", "S21", "S20", "S2"]
    assert page.inner_text("[aria-sort=descending]") == "Symbol"
    tab_to("#today a")
    page.keyboard.press("Enter")
    assert page.inner_text("section:target h2").startswith("S23")
    tab_to(".back")
    page.keyboard.press("Enter")
    assert page.get_attribute("tr:target", "data-symbol") == "S23"


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_headings_stay_in_view(page, screen):
    page.set_viewport_size(screen)
    page.locator(ROWS).nth(15).evaluate("row => row.scrollIntoView()")
    assert page.locator("#today thead th").first.bounding_box()["y"] == pytest.approx(0, abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]


def test_without_scripts(browser, address, study):
    page = browser.new_page(viewport=LAPTOP, java_script_enabled=False)
    page.goto(address)
    assert len(shown(page)) == 25
    assert page.locator("button, #find, select").filter(visible=True).count() == 0
    page.check("#only-changes")
    assert shown(page) == switched(study)
    page.uncheck("#only-changes")
    page.get_by_role("link", name="Short", exact=True).first.click()
    section = page.locator("section:target")
    assert "No edge can be shown" in section.inner_text()
    assert 0 <= section.bounding_box()["y"] < 50
    section.get_by_role("link", name="Back").click()
    assert 0 < page.locator("[data-symbol=Short]").bounding_box()["y"] < LAPTOP["height"]
