import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from strategies import (
    backtest,
    by_regime,
    correlations_by_regime,
    edge_test,
    mean_reversion,
    portfolio,
    scrutinize,
)

RESULTS = {
    "a year net": lambda close, labels: backtest(close, mean_reversion),
    "drawdown 100%": lambda close, labels: backtest(close.reset_index(drop=True), 50),
    "of 9 rules": lambda close, labels: backtest(close.to_period("D"), np.ones((1000, 9))),
    "of 6 checks": lambda close, labels: scrutinize(close, mean_reversion),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("finding", RESULTS)
def test_each_result_draws_its_finding_on_the_given_axes(close, labels, finding):
    result, settings = RESULTS[finding](close, labels), dict(matplotlib.rcParams)
    ax = Figure(figsize=(5.2, 3.2), layout="constrained").subplots()
    assert result.plot(ax) is ax
    ax.figure.draw_without_rendering()
    assert finding in ax.get_title("left").replace("\\", "")
    assert ax.get_xlabel()
    assert ax.get_ylabel()
    assert dict(matplotlib.rcParams) == settings
    assert "<table" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


@pytest.mark.slow
def test_weeks_are_not_called_days(close, labels):
    dates = pd.date_range("2000", periods=len(close), freq="W-FRI")
    close, labels = close.set_axis(dates), labels.set_axis(dates)
    both = pd.DataFrame({"A": close, "B": close[::-1].to_numpy()})
    checks, split = scrutinize(close, mean_reversion), by_regime(close.pct_change(), labels)
    book, together = portfolio(both, [0.5, 0.5]), correlations_by_regime(both.pct_change(), labels)
    said = list(map(repr, (edge_test(close, 1), checks, split, book.scrutinize(), together)))
    for ax in (checks.plot(), split.plot(figure="mean_bps")):
        said += [ax.get_xlabel(), *(tick.get_text() for tick in ax.get_yticklabels())]
    assert not [text for text in said if "day" in text]


def test_thinning_a_long_curve_keeps_a_one_day_crash():
    close = pd.Series(100.0, range(50_000))
    close[12_345] = 40.0
    drawn = backtest(close, 1, cost_bps=0).plot().lines[-1].get_ydata()
    assert len(drawn) < 600
    assert drawn.min() == pytest.approx(0.4)
