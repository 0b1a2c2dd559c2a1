"""No route finds an edge in a random world, and the future changes nothing in it."""

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from tests import random_world as world

# Over these six years a Sharpe ratio of noise is within 0.4 of zero, give or take.
CHANCE = 3.5 * 0.41
CUT = "2019-05-31"  # a week and a month end on it
MEETING = ["tokyo", "new_york", "vix", "currency", "coin", "week_on_monday", "month_on_first_day"]


@pytest.fixture(scope="module")
def markets():
    return world.sampled_world(0)


@pytest.fixture(params=["files", "yahoo"])
def sources(request, markets, tmp_path, yahoo):
    if request.param == "yahoo":
        return world.on_yahoo(markets, tmp_path, yahoo)
    yahoo.now = world.evening_of(markets)
    return world.as_files(markets, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["backtest", "study", "portfolio", "returns", "job"])
def test_no_route_makes_more_than_noise(sources, kind):
    found = {name: route(sources) for name, route in world.ROUTES.items() if name.startswith(kind)}
    assert found and not {name: own for name, own in found.items() if abs(own.sharpe) > CHANCE}
    assert sum(own.is_edge for own in found.values()) <= len(found) / 10


@pytest.mark.parametrize(
    ("traded", "other"), [("tokyo", "new_york"), ("new_york", "vix"), ("new_york", "currency")]
)
def test_the_routes_would_show_a_leak(markets, tmp_path, traded, other):
    sources = world.as_files(markets, tmp_path)
    prices = regimes.load_prices(sources[traded])
    by_label = prices.assign(other=world.as_level(sources, other))
    assert strategies.backtest(by_label, world.catching_up, 0).metrics["sharpe"] > 0.7


def with_another_future(markets, name, how):
    """The world with one market's bars from the day after `CUT` on cut off, or altered."""
    bars = markets[name]
    # Yahoo has a currency's close for Friday in its row for Monday.
    later = bars.index > pd.Timestamp(CUT) + pd.Timedelta(days=3 * (name == "currency"))
    if how == "cut off":
        return markets | {name: bars[~later]}
    shocks = np.exp(np.random.default_rng(1).normal(0, 0.02, len(bars)).cumsum() / 5)
    return markets | {name: bars.mul(np.where(later, shocks, 1.0), axis=0)}


def figures(markets, folder, timed):
    """Dated figures from every way in which two of the markets can meet."""
    folder.mkdir()
    sources = world.as_files(markets, folder)
    prices = {name: regimes.load_prices(sources[name]) for name in MEETING}
    for bars in () if timed else prices.values():
        bars.attrs.clear()
    tokyo, series = prices["tokyo"], {name: prices[name]["close"] for name in MEETING[1:]}
    rate = prices["month_on_first_day"]["close"].shift().bfill() / 5000

    def majority(bars):
        return np.sign(bars[[*series]].diff()).mean(axis=1).fillna(0.0)

    held = {name: bars for name, bars in prices.items() if name != "vix"}
    weights = strategies.allocate(held, "mean_reversion", target_volatility=0.1)
    detector = regimes.QuantileDetector(series="vix")
    return {
        "backtest": strategies.backtest(tokyo, majority, series=series, cash_rate=rate).returns,
        "weights": weights,
        "portfolio": strategies.portfolio(held, weights, cash_rate=0.03).returns,
        "labels": regimes.study({"N225": tokyo}, detector=detector, series=series)["N225"].labels,
        "risk": regimes.forecast_risk(tokyo, 1, implied=series["vix"]).value_at_risk(1, 0.01),
    }


@pytest.mark.slow
@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("how", ["cut off", "altered"])
def test_the_future_of_any_input_changes_no_earlier_figure(markets, tmp_path, how, timed):
    whole = figures(markets, tmp_path / "whole", timed)
    for name in MEETING:
        other = figures(with_another_future(markets, name, how), tmp_path / name, timed)
        for figure, values in whole.items():
            pd.testing.assert_frame_equal(
                pd.DataFrame(other[figure][:CUT]),
                pd.DataFrame(values[:CUT]),
                check_freq=False,
                obj=f"{figure}, with the future of {name} {how}",
            )
