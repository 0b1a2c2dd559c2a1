"""Results print their figures under plain headings, with units."""

import re

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from _regimes_base.figures import readable, written

PRICES = {name: regimes.synthetic_prices(700, random_state=n) for n, name in enumerate("AB")}
ONE, WEIGHTS = PRICES["A"], {"A": 0.6, "B": 0.4}


def backtest(prices=ONE):
    return strategies.backtest(prices, strategies.mean_reversion)


RESULTS = {
    "backtest": backtest,
    "edge test": lambda: backtest().edge_test(),
    "scrutiny": lambda: backtest().scrutinize(),
    "benchmark": lambda: backtest().against(n_paths=50),
    "portfolio": lambda: strategies.portfolio(PRICES, WEIGHTS),
    "detection": lambda: regimes.QuantileDetector().detect(ONE),
    "risk": lambda: regimes.forecast_risk(ONE),
    "odds": lambda: regimes.forecast_regime(ONE),
    "covariance": lambda: regimes.forecast_covariance(PRICES),
    "detectors": lambda: regimes.compare_detectors(ONE, ["quantile", "trend"]),
    "sweep": lambda: regimes.sweep(PRICES, {"window": [10, 21]}),
    "chain": lambda: regimes.MarkovChain.fit(list("aababbbaab")),
    "study": lambda: regimes.study(PRICES),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_table_fits_a_screen_and_has_no_identifiers(name):
    result = RESULTS[name]()
    table = repr(result).removeprefix(result.title)
    assert not re.search(r"[a-z]_[a-z]|NaN|\bbook\b", table)
    assert 0 < max(map(len, table.splitlines())) <= 100


def test_a_printed_figure_is_the_summarys_in_its_unit():
    run = backtest()
    (line,) = (each for each in repr(run).splitlines() if each.startswith("Worst drawdown"))
    assert line.split()[2] == f"{100 * run.metrics['max_drawdown']:.1f}%"


def test_headings_name_the_bar():
    assert "Longest drawdown, weeks" in repr(backtest(ONE.resample("W-FRI").last()))


def test_an_interval_stands_beside_its_estimate_and_symbols_keep_their_names():
    table = pd.DataFrame(
        {"volatility": 0.2, "volatility_low": [0.1, np.nan], "volatility_high": 0.3, "BRK_B": 1},
        pd.Index(["beta", "my_fund"], name="symbol"),
    )
    assert readable(table, "day", 0.9).to_dict() == {
        "Volatility a year (90%)": {"beta": "20.0% (10.0% to 30.0%)", "my_fund": "20.0%"},
        "BRK_B": {"beta": "1", "my_fund": "1"},
    }


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (-1e-9, "+.1f", "+0.0"),
        (0.999, "chance", ">99%"),
        (0.0, "p", "<0.001"),
        (1.0, "probability", ">99.9%"),
        (np.inf, "", "n/a"),
    ],
)
def test_no_figure_is_rounded_to_a_certainty_or_a_negative_zero(value, style, text):
    assert written(value, style) == text


def test_the_chance_that_a_rule_still_pays_never_reads_as_the_ninety_that_it_lacks():
    assert readable(pd.DataFrame({"p_now": [0.897]}), "day", 0.95).iat[0, 0] == "89%"
