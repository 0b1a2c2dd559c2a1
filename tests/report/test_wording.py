"""Each sentence against the figures that it describes."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as draw

import regimes
import strategies
from regimes.report.charts._edges import shortened
from regimes.report.page import _answers as answers
from regimes.report.page import _overview as overview
from regimes.report.page._sparkline import sparkline
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _regime as regime
from regimes.report.sentences import _setup as setup
from regimes.report.sentences._account import drivers


@pytest.fixture(scope="module")
def reverting():
    return regimes.synthetic_prices(2500, edge_bps=40)["close"]


@pytest.mark.parametrize(
    ("beyond_break_even", "side", "words"),
    [(0.05, "gain", "has paid"), (1, "", "not clearly after"), (4, "loss", "clearly loses after")],
)
def test_a_loss_after_costs_is_called_one(reverting, beyond_break_even, side, words):
    cost = beyond_break_even * regimes.study({"x": reverting}).edges["break_even_bps"].max()
    study = regimes.study({"x": reverting}, cost_bps=cost)
    edge = study.edges.loc[study.edges["break_even_bps"].idxmax()]
    assert findings.side_of_zero(edge) == side
    assert words in edge["reason"] and words in study.conclusion


def test_no_edge_beside_a_gain_names_the_other_rows(reverting):
    test = strategies.edge_test(reverting, strategies.mean_reversion)
    row = {"verdict": test.verdict(0.2), "reason": test.reason(0.2), **vars(test)}
    (note,) = findings.footnotes([row, row, row | {"verdict": "edge"}])
    assert note.endswith(
        "above zero. Alone it would be clear of noise, but not among all the tests."
    )


def test_the_strongest_are_not_the_first_when_p_values_tie():
    edges = pd.DataFrame({"p_adjusted": 1.0, "t": [0.1, -3, -2, 1], "gross_bps": [1, -9, 6, 3]})
    assert findings.strongest(edges).index.tolist() == [2, 3, 0, 1]


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ({"hmm": "low", "trend": "bull"}, "Other detectors agree: hmm says low."),
        (
            {"hmm": "high", "jump": "high"},
            "Other detectors disagree: hmm says high and jump says high.",
        ),
        (
            {"hmm": "low", "jump": "high"},
            "Other detectors are split: hmm says low and jump says high.",
        ),
        ({"trend": "bull"}, ""),
    ],
)
def test_only_comparable_detectors_agree(others, said):
    compared = [name for name in others if name != "trend"]
    today = {"regime": "low", "other_detectors": others, "detectors_compared": compared}
    assert regime.agreement(today) == said


@pytest.mark.parametrize(
    ("detector", "bar", "words"),
    [
        (regimes.QuantileDetector(10), "week", "last 10 weeks against its median so far"),
        (regimes.QuantileDetector(levels=(0.1, 0.2)), "day", "against 10% and 20%."),
        (regimes.QuantileDetector(quantiles=0.8, lookback=60), "month", "80% quantile over 60 mon"),
        (regimes.QuantileDetector(hindsight=True), "day", "median over the whole history"),
        (regimes.TrendDetector(), "week", "over 63 weeks is beyond 0.5 standard deviations"),
        (regimes.TrendDetector(by="week", move=0.02), "day", "over 13 weeks is beyond 2%"),
        (regimes.HMMDetector(3), "day", "the 3 states of a hidden Markov model"),
        (regimes.JumpDetector(features="downside"), "week", "groups weeks by their downside risk"),
    ],
)
def test_each_detector_in_plain_words(detector, bar, words):
    name = type(detector).__name__.removesuffix("Detector").lower()
    assert words in setup.detector({"detector": {"name": name, **vars(detector)}}, bar)


@pytest.mark.parametrize(
    ("name", "words"), [("quantile", "forecast of variance"), ("hmm", "same regime on past weeks")]
)
def test_the_method_names_what_each_detectors_odds_start_from(name, words):
    settings = {"detector": {"name": name, **vars(regimes.make_detector(name))}}
    assert words in setup.first_guess(settings, "week")


def test_a_users_detector_is_not_taken_for_ours():
    own = {"detector": {"name": "trend"}, "detector_name": "trend"}
    assert setup.detector(own, "day") == "The regimes are your own, from trend."


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (0.1, 0.3, "have beaten"),
        (-0.1, 0.3, "not clearly beaten"),
        (-0.3, -0.1, "worse than"),
        (math.nan, math.nan, "no proven record"),
    ],
)
def test_the_record_of_the_odds(low, high, words):
    ends = {"skill_over_chain_low": low, "skill_over_chain_high": high}
    row = {"horizon": 1, "skill_over_chain": (low + high) / 2, **ends}
    assert words in answers.odds([row], "week")


@pytest.mark.parametrize(
    ("verdict", "rule", "words"),
    [
        ("edge", None, "the edge is not taken up yet"),
        ("edge", "ibs", "by IBS"),
        ("unproven", "ibs", "by IBS, kept from an earlier edge"),
        ("none", None, ""),
    ],
)
def test_a_position_that_differs_from_the_verdict_says_why(verdict, rule, words):
    assert overview.why_held({"verdict": verdict, "position_rule": rule}) == words


@pytest.mark.parametrize(
    ("value", "text"),
    [(8e-6, "0.000008"), (1.234567e-7, "0.00000012346"), (1.0, "1"), (1234.5, "1,234.50")],
)
def test_a_price_has_no_exponent(value, text):
    assert formats.price(value) == text


def test_checks_count_losses_too():
    ends = [(1, 2), (-1, 2), (-3, -1), (math.nan, math.nan)]
    checks = [{"check": "era", "net_bps_low": low, "net_bps_high": high} for low, high in ends]
    checks.append(checks[0] | {"check": "as tested"})
    assert answers.checks_passed(checks) == "a clear gain in 1 of 4 checks, and a clear loss in 1."
    assert answers.checks_passed(checks[1:2]) == "a clear gain in none of 1 check."


@settings(derandomize=True, deadline=None)
@given(draw.lists(draw.text("ab ", min_size=1, max_size=40), min_size=1, max_size=8))
def test_no_two_names_shorten_alike(middles):
    names = {f"Vanguard Total {middle} Index Fund" for middle in middles}
    short = shortened(sorted(names), 17)
    assert len(set(short.values())) == len(names)
    assert max(map(len, short.values())) <= 21


def test_a_shortened_name_keeps_what_tells_it_apart():
    names = [f"Vanguard Total {kind} Market Index Fund" for kind in ("Stock", "Bond")]
    assert [text[1:].split()[0] for text in shortened(names, 17).values()] == ["Stock", "Bond"]


@pytest.mark.parametrize("n_days", [273, 900])
def test_the_small_chart_ends_in_todays_regime(n_days):
    found = regimes.QuantileDetector().detect(regimes.synthetic_prices(n_days))
    svg, colours = sparkline(found), {"low": "#56B4E9", "high": "#D55E00"}
    (band,) = [path for path in svg.split("<path") if "H252V0z" in path]
    assert colours[found.labels.iloc[-1]] in band
    assert len(svg) < 1000


@pytest.mark.parametrize("delay", [0, 2])
def test_the_position_is_the_last_of_the_backtest(reverting, delay):
    is_right = np.random.default_rng(0).random(len(reverting)) < 0.57

    def hunch(prices):
        rises = prices["close"].shift(-1 - delay) > prices["close"].shift(-delay)
        return (rises == is_right[: len(prices)]) * 2.0 - 0.5

    bars, always = reverting.to_frame("close"), pd.Series("all", reverting.index)
    study = regimes.study({"x": bars}, rules=[hunch], detector=always, delay=delay, hindsight=True)
    row = study.document("positions").rows("positions")[0]
    assert set(study.edges["verdict"]) == {"edge"}
    held = hunch(bars).shift(delay)
    assert [row["position_before"], row["position"]] == held.iloc[-2:].tolist()


def test_the_answer_says_what_to_expect_and_each_sentence_names_its_rule(reverting):
    study = regimes.study({"x": reverting}, rules=["mean_reversion", "streak"])
    best = study.edges.query("regime == 'high' and rule == 'mean_reversion'").iloc[0]
    expected = f"Expect {best['expected_bps']:+.1f} bp a day"
    assert f"{expected} (it made {best['net_bps']:+.1f})" in study.conclusion
    assert best["conclusion"].split(". ")[1].startswith(expected)
    for row in study.edges.itertuples():
        assert f"({row.rule.replace('_', ' ')})" in row.conclusion.split(". ")[0]
    assert study.today[["expected_bps", "p_gain"]].notna().all(axis=None)


def test_a_hedge_too_small_to_show_makes_no_negative_zero():
    parts = [{"symbol": "LARGE", "share": 1.002}, {"symbol": "BONDS", "share": -0.002}]
    assert drivers(parts) == "Of next week's risk, LARGE makes 100% and BONDS makes 0%."
