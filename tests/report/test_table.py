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
    markets["Ended"] = calm[:last_switch]
    markets["S23"] = markets["Ended"].set_axis(calm.index[-len(markets["Ended"]) :])
    markets["Short"] = regimes.synthetic_prices(283)["close"].set_axis(calm.index[-283:])
    markets["T"] = markets.pop("S0")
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
    today = study.today.dropna(subset="regime_before").query("symbol != 'Ended'")
    return today.loc[today["regime"] != today["regime_before"], "symbol"].tolist()


def test_changes_come_first_and_are_marked(page, study):
    changed = switched(study)
    assert "S23" in changed and shown(page)[: len(changed)] == changed
    assert page.locator("#today mark").count() == len(changed)
    assert "S23" in page.inner_text("#changes")
    assert page.locator("#today .spark").count() == 26


def test_a_heading_sorts_then_reverses_then_restores(page, study):
    at_first, heading = shown(page), page.get_by_role("button", name="Expected result")
    today = study.today.merge(study.edges[["symbol", "regime", "days"]])
    ranked = today.query("days >= 100").sort_values("expected_bps")["symbol"].tolist()
    unknown = [symbol for symbol in at_first if symbol not in ranked]
    assert "Short" in unknown and ranked
    assert "too few days" in page.inner_text("[data-symbol=Short]")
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
    assert page.inner_text("#shown") == (
        f"Filtered to {len(wanted)} of 26 symbols: name has “s1, s7”, regime is high."
    )


def test_a_filtered_table_says_so_on_paper(page):
    page.select_option("[data-filter=regime]", "high")
    page.emulate_media(media="print")
    assert page.locator("#shown").is_visible() and "regime is high" in page.inner_text("#shown")
    assert not page.locator("#find").is_visible()


def test_a_whole_name_is_found_first(page):
    page.fill("#find", "t")
    assert shown(page) == ["T", "Short"]
    page.get_by_role("button", name="Symbol").click()
    assert shown(page) == ["T", "Short"]


def test_a_sort_while_scrolled_shows_its_first_row(page):
    page.locator(ROWS).nth(15).evaluate("row => row.scrollIntoView()")
    page.get_by_role("button", name="Volatility").click()
    heading, first = page.locator("#today thead").bounding_box(), page.locator(ROWS).first
    assert heading["height"] - 2 <= first.bounding_box()["y"] <= heading["height"] + 2


def test_the_way_back_finds_a_row_that_was_filtered_out(page):
    page.fill("#find", "Short")
    page.locator("section.symbol:visible .back").click()
    assert 0 < page.locator("tr:target").bounding_box()["y"] < LAPTOP["height"]


def test_a_verdicts_link_lands_on_that_verdict(page, study):
    edges = study.edges.set_index(["symbol", "regime"])
    for link in page.locator("#verdicts .verdicts a").all()[:6]:
        edge = edges.loc[tuple(link.inner_text().split(" in "))]
        link.click()
        line = page.locator("dd:target")
        assert 0 <= line.bounding_box()["y"] < LAPTOP["height"]
        assert f"{abs(edge['net_bps']):.1f}" in line.inner_text()


def test_an_old_file_has_no_news(page, study):
    ended = study.today.set_index("symbol").loc["Ended"]
    assert ended["regime"] != ended["regime_before"]
    assert shown(page)[-1] == "Ended" and not page.locator("[data-symbol=Ended] mark").count()
    news, _, rest = page.inner_text("#changes").partition("There is no news of ")
    assert "Ended" not in news and rest == f"Ended, whose prices end on {ended['as_of'].date()}."


@pytest.mark.parametrize("width", [1000, 1199, 1200, 1280])
def test_the_table_is_never_cut(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    table, body = (page.locator(name).bounding_box() for name in ("#today", "main"))
    assert table["width"] <= body["width"] + 1


def test_a_phones_first_screen_shows_a_symbol(page):
    page.set_viewport_size(PHONE)
    row = page.locator(ROWS).first.bounding_box()
    assert row["y"] + row["height"] < PHONE["height"]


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
    assert shown(page) == ["S2", "S23", "S22", "S21", "S20"]
    assert page.inner_text("[aria-sort=descending]").startswith("Symbol")
    tab_to("#today a")
    page.keyboard.press("Enter")
    assert page.inner_text("section:target h2").startswith("S2 ")
    tab_to(".back")
    page.keyboard.press("Enter")
    assert page.get_attribute("tr:target", "data-symbol") == "S2"


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_headings_stay_in_view(page, screen):
    page.set_viewport_size(screen)
    page.locator(ROWS).nth(15).evaluate("row => row.scrollIntoView()")
    assert page.locator("#today thead th").first.bounding_box()["y"] == pytest.approx(0, abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]


def test_without_scripts(browser, address, study):
    page = browser.new_page(viewport=LAPTOP, java_script_enabled=False)
    page.goto(address)
    assert len(shown(page)) == 26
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
