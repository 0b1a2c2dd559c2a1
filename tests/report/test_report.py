"""The page, as headless Chromium shows it, and the files beside it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest

import regimes
from regimes.report.page import _rendering as report_page
from regimes.report.sentences._positions import holding
from tests.report.conftest import LAPTOP, PHONE, UNFOLD

pytestmark = pytest.mark.slow


def overflowing_tables(page):
    too_wide = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
    return page.locator(".scroll").evaluate_all(too_wide)


def quick_study(markets, **options):
    return regimes.study(markets, n_paths=200, **options)


def test_the_first_screen_answers_the_question(sound_page, sample_study):
    page = sound_page(sample_study)
    box = page.locator("#today").bounding_box()
    assert box["y"] + box["height"] < LAPTOP["height"]
    row, today = page.locator("#today tbody tr").first.inner_text(), sample_study.today.iloc[0]
    overview, checks = sample_study.tables["overview"].iloc[0], sample_study.robustness
    next_open = checks.query("symbol == 'S&P 500' and regime == 'high' and check == 'next open'")
    assert overview["next_open_bps"] == next_open["net_bps"].item()
    assert overview["next_open_as_tested_bps"] == next_open["as_tested_bps"].item()
    assert overview["week_value_at_risk"] == sample_study.tables["risk"].loc[1, "value_at_risk"]
    for text in (
        "high\nfor 55 days",
        f"{today['week_volatility']:.1%}",
        f"{overview['week_value_at_risk']:.1%}",
        "unproven mean reversion\n58% chance of a gain over a year of such days",
        "+2.0\n",
        "it made +10.1",
        holding(sample_study.decisions["S&P 500"].target),
    ):
        assert text in row
    assert len(row.split()) < 60
    assert page.inner_text("#run").startswith(
        "This is a study of the daily closes of 2 symbols, from 1999-01-04 to 2018-12-31. The "
        "regime measures the volatility of the last 21 days against its median so far."
    )
    assert f"{today['p_up']:.1%} for S&P 500" in page.inner_text("#direction")
    assert page.locator("figure svg").count() == 1 + 2 * 8 + 1  # one account was ever traded
    assert "S&P 500 and Nasdaq Composite are price indices" in page.inner_text("#verdicts")
    assert "the arch package's sample" in page.inner_text("#data")


def test_the_next_open_stands_beside_the_close_on_the_same_days(sound_page, sample_study):
    page, part = sound_page(sample_study), sample_study["S&P 500"]
    moves = part.close.pct_change()
    held = (1.0 - 2 * (moves >= 0)) * (part.labels == "high")
    leaves_the_regime = held.shift(-1) == 0
    net = 1e4 * held * moves.shift(-1) - held.diff().abs() - leaves_the_regime
    at_the_close = net[held != 0]["2018-02-05":].head(113).mean()
    shown = sample_study.tables["overview"].loc[0, "next_open_as_tested_bps"]
    assert shown == pytest.approx(at_the_close)
    for place in ("#verdicts", "#s1 .brief"):
        text = page.inner_text(place).replace("\N{MINUS SIGN}", "-")
        assert re.search(f"On the 113 days .* {shown:.1f} bp a day at the close and -7.2 bp", text)
    assert f"as tested on the same 113 days: \N{MINUS SIGN}{-shown:.1f}" in page.inner_text("#s1")


def test_each_chart_and_word_is_explained(sound_page):
    study = quick_study({"x": regimes.synthetic_prices(1500)}, detector="hmm", rules=["ibs"])
    page = sound_page(study)
    assert "named by their volatility" in page.inner_text("#run")
    assert "IBS (internal bar strength) is long after" in page.inner_text("#run")
    tested = study.edges.query("days >= 100")["regime"]
    assert page.locator(".fan h3").all_inner_texts() == [f"In the {r} regime" for r in tested]
    assert not re.findall(r"\b(?:[Ss]hares?|[Bb]ooks?|VaR)\b", page.inner_text("body"))


def test_what_has_no_skill_is_folded_away(browser, sample_study, tmp_path):
    page = browser.new_page()
    page.goto(sample_study.to_html(tmp_path / "report.html").as_uri())
    assert "no proven skill" in page.text_content("#direction")
    assert "chance of a rise" not in page.inner_text("#overview") + page.inner_text(".brief")


def test_the_default_strategy_shows_its_own_record(sound_page):
    study = quick_study({"x": regimes.synthetic_prices(3000, edge_bps=40)})
    page, account = sound_page(study), study["x"].backtest
    record = page.inner_text("#strategy")
    assert f"{(1 + account.returns).prod() - 1:+,.0%}" in record
    assert f"{(account.positions != 0).sum():,}" in record
    assert "flat while the verdict is edge" in record


def test_charts_can_be_read_on_a_phone_and_in_the_dark(sound_page, sample_study):
    page = sound_page(sample_study)
    page.set_viewport_size({"width": 360, "height": 740})
    texts = page.locator("svg text")
    pixels = "t => parseFloat(getComputedStyle(t).fontSize) * t.ownerSVGElement.getScreenCTM().a"
    assert min(texts.evaluate_all(f"texts => texts.map({pixels})")) >= 8
    assert page.locator("#verdicts td", has_text="mean reversion").first.is_visible()

    def shades(selector, colour):
        styles = f"all => all.map(each => getComputedStyle(each).{colour})"
        found = page.locator(selector).evaluate_all(styles)
        return [np.mean([int(n) for n in re.findall(r"\d+", each)]) for each in found]

    page.emulate_media(color_scheme="dark")
    assert max(shades("html", "backgroundColor")) < 50 < 150 < min(shades("svg text", "fill"))
    page.emulate_media(media="print")
    assert min(shades("html", "backgroundColor")) == 255 > 120 > max(shades("svg text", "fill"))


def test_a_short_report_unfolds_on_paper(browser, sample_study, tmp_path):
    page = browser.new_page()
    page.goto(sample_study.to_html(tmp_path / "report.html").as_uri())
    checks = page.locator(".checks").first
    assert not checks.evaluate("table => table.checkVisibility()")
    page.emulate_media(media="print")
    assert checks.evaluate("table => table.checkVisibility()")


def test_three_indices_fit_in_three_megabytes(index_files, tmp_path):
    assert regimes.study(index_files).to_html(tmp_path / "r.html").stat().st_size < 3_000_000


def test_past_the_limit_only_the_strongest_get_charts(sound_page, monkeypatch):
    monkeypatch.setattr(report_page, "ALL_IN_DETAIL_UP_TO", 1)
    monkeypatch.setattr(report_page, "STRONGEST_IN_DETAIL", 1)
    markets = {str(edge): regimes.synthetic_prices(900, edge_bps=edge) for edge in (0, 80)}
    page = sound_page(quick_study(markets))
    assert page.locator("section.symbol:visible h2").inner_text().startswith("80")
    assert "for the 1 symbol with the strongest" in page.inner_text("#left-out")


@pytest.mark.parametrize(("frequency", "bar"), [("W-FRI", "week"), ("ME", "month")])
def test_longer_bars_are_never_called_days(sound_page, frequency, bar):
    dates = pd.date_range(end="2020", periods=1000, freq=frequency)
    page = sound_page(
        quick_study({"slow": regimes.synthetic_prices(1000).set_axis(dates)}, delay=1)
    )
    assert re.findall(r".*\b(?:[Dd]ays?|daily|[Yy]esterday)\b.*", page.inner_text("body")) == []
    assert f"the next 21 {bar}s" in page.inner_text("body")
    for heading in ("new regime in a", "Volatility next", "value at risk next", "result, bp a"):
        assert f"{heading} {bar}" in page.inner_text("#today thead")


def test_daily_and_weekly_markets_are_told_apart(sound_page):
    daily = regimes.synthetic_prices(700)["close"]
    weekly = daily.set_axis(pd.date_range("2001", periods=700, freq="W-FRI"))
    page = sound_page(quick_study({"fast": daily, "slow": weekly}))
    fast, slow = (page.inner_text(f"[data-symbol={name}]") for name in ("fast", "slow"))
    assert " a day" in fast and "weekly" not in fast
    assert " a week" in slow and "weekly" in slow and " a day" not in slow
    assert "slow in low weekly" in page.inner_text("#verdicts table")
    assert "dividends" not in page.inner_text("body")


def test_several_rules_fit_without_scrolling(sound_page):
    rules = ["ibs", "rsi", "streak", "mean_reversion"]
    page = sound_page(quick_study({"x": regimes.synthetic_prices(900)}, rules=rules))
    for screen in (LAPTOP, PHONE):
        page.set_viewport_size(screen)
        assert overflowing_tables(page) == 0
    assert not re.search(r"\b(Ibs|Rsi)\b", page.inner_text("body"))


def test_a_doubt_is_said_once(sound_page):
    page = sound_page(quick_study({"VIX": regimes.synthetic_prices(1500, edge_bps=80)}))
    assert page.inner_text("body").count("cannot be bought") == 1
    assert "unproven" in page.inner_text("#verdicts table")


@pytest.mark.parametrize(("frequency", "wording"), [("D", "a day"), ("W-FRI", "a week")])
def test_seven_day_and_weekly_series(sound_page, frequency, wording):
    close = regimes.synthetic_prices(1200, volatility=0.7)["close"] / 1e7
    study = quick_study(
        {"coin": close.set_axis(pd.date_range("2001", periods=1200, freq=frequency))}
    )
    page = sound_page(study)
    assert f"bp {wording}" in page.inner_text("#today")
    assert re.findall(r"\de-\d\d\b", page.inner_text("#today") + page.inner_text(".symbol")) == []
    assert not [text for text in page.locator("svg text").all_text_contents() if "e-0" in text]
    periods = {"D": 365, "W-FRI": 52}[frequency]
    squares = np.log(close).diff().tail(21) ** 2
    assert study.today.loc[0, "volatility"] == pytest.approx(np.sqrt(periods * squares.mean()))


@pytest.mark.parametrize("n_days", [273, 274, 310])
def test_the_shortest_history(sound_page, n_days):
    page = sound_page(quick_study({"new": regimes.synthetic_prices(n_days)}))
    assert "No edge can be shown" in page.inner_text(".brief")


def test_a_regime_with_no_days(sound_page):
    study = quick_study(
        {"calm": regimes.synthetic_prices(900)}, detector=regimes.QuantileDetector(levels=2.0)
    )
    assert study.edges[["days", "verdict"]].iloc[1].tolist() == [0, "none"]
    assert "it has 0 days" in sound_page(study).inner_text("section.symbol")


@pytest.mark.parametrize(
    "detector",
    ["hmm", "jump", "trend", lambda prices: prices["close"].diff(50) > 0],
    ids=["hmm", "jump", "trend", "own"],
)
def test_every_detector(sound_page, detector):
    study = quick_study({"x": regimes.synthetic_prices(1500)}, detector=detector)
    page, today = sound_page(study), study.today.iloc[0]
    assert str(today["regime"]) in page.inner_text("#today [data-label=Regime]")
    quoted = re.findall(r"(?:Volatility|recent volatility is) ([\d.]+%)", page.inner_text("body"))
    assert set(quoted) == {f"{today['volatility']:.1%}"}


def test_users_text_stays_text(sound_page, tmp_path):
    name, regime = "=<img src=x>$\\frac$ 日経", "</svg><b>$^$"
    close = regimes.synthetic_prices(900)["close"]
    labels = pd.Series(np.where(np.arange(900) // 60 % 2, regime, "@other"), close.index)
    study = quick_study({name: close}, detector=labels)
    page = sound_page(study, title="<script>{{ 1 + 1 }}</script>")
    assert page.locator("img, script, b").count() == 0
    assert page.title() == "<script>{{ 1 + 1 }}</script>"
    assert name in page.inner_text("#today")
    assert regime in page.locator("svg text").all_text_contents()
    study.save(tmp_path / "out")
    edges = pd.read_csv(tmp_path / "out" / "edges.csv")
    assert (edges.loc[1, "symbol"], edges.loc[1, "regime"]) == (f"'{name}", "'@other")


def test_results_are_strict_json_and_the_same_on_each_run(tmp_path):
    def refuse(constant):
        raise AssertionError(constant)

    documents = []
    for folder in ("first", "second"):
        markets = {"a": regimes.synthetic_prices(1000), "new": regimes.synthetic_prices(280)}
        quick_study(markets).save(tmp_path / folder)
        text = (tmp_path / folder / "results.json").read_text()
        documents.append(json.loads(text, parse_constant=refuse))
        del documents[-1]["provenance"]["created_at"]
    assert documents[0] == documents[1]
    assert documents[0]["schema"] == 1
    assert documents[0]["edges"][-1]["p_adjusted"] is None
    assert [len(entry["sha256"]) for entry in documents[0]["provenance"]["inputs"]] == [64, 64]


def test_drawing_leaves_matplotlib_as_it_was(tmp_path):
    with matplotlib.rc_context({"font.size": 33, "text.usetex": True}):
        before = dict(matplotlib.rcParams)
        quick_study({"x": regimes.synthetic_prices(300)}).to_html(tmp_path / "r.html")
        assert dict(matplotlib.rcParams) == before


def test_prices_that_never_fall(sound_page):
    page = sound_page(quick_study({"cash": regimes.synthetic_prices(1500)["close"].cummax()}))
    assert "nothing to forecast" in page.inner_text("#direction")
    assert "little history to" not in page.inner_text("body")


def test_long_names_stay_apart_and_tables_fit_a_phone(sound_page):
    close = regimes.synthetic_prices(1500, volatility=0.9)
    names = [f"Total Stock Market Index Fund {kind}" for kind in ("Admiral", "Investor")]
    page = sound_page(quick_study(dict.fromkeys(names, close)))
    labels = [text for text in page.locator("#verdicts text").all_text_contents() if ":" in text]
    assert len(set(labels)) == 4
    page.set_viewport_size(PHONE)
    assert overflowing_tables(page) == 0


def test_a_warning_is_on_the_first_screen(sound_page):
    notice = "Yahoo is down or cannot be reached; using the cache from Friday, 5 days old."
    market = regimes.Market("old", regimes.synthetic_prices(300), stale=True, notices=(notice,))
    warning = sound_page(quick_study(market)).locator("header .warning")
    assert warning.inner_text() == f"Stale data. old: {notice}"
    assert warning.bounding_box()["height"] < 30


def test_the_tables_of_four_regimes_fit_a_phone_and_paper(browser, tmp_path):
    detector = regimes.QuantileDetector(quantiles=(0.25, 0.5, 0.75))
    study = quick_study({"x": regimes.synthetic_prices(3000)}, detector=detector)
    page = browser.new_page()
    page.goto(study.to_html(tmp_path / "report.html").as_uri())
    page.evaluate(UNFOLD)
    for media, screen in (("screen", PHONE), ("print", {"width": 703, "height": 1000})):
        page.emulate_media(media=media)
        page.set_viewport_size(screen)
        assert overflowing_tables(page) == 0


def test_drawing_from_threads_leaves_matplotlib_as_it_was(tmp_path):
    study = quick_study({"x": regimes.synthetic_prices(300)})
    with matplotlib.rc_context({"font.size": 33}), ThreadPoolExecutor(3) as pool:
        before = dict(matplotlib.rcParams)
        list(pool.map(study.to_html, [tmp_path / f"{n}.html" for n in range(3)]))
        assert dict(matplotlib.rcParams) == before
