"""A rule is more than drift by its timing, or by its alpha over holding the market."""

import numpy as np
import pytest
from scipy import stats

import regimes
import strategies
from benchmarks import verdict_rates as simulated
from strategies.evidence._skill import p_of_the_better


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 2])
def test_alpha_is_the_intercept_over_all_days(close, labels, delay):
    import statsmodels.api as sm

    where = labels == "low"
    test = strategies.edge_test(close, simulated.TARGETED, where=where, delay=delay)
    market = close.pct_change().shift(-1 - delay)[where.idxmax() :].dropna()
    results = (simulated.TARGETED(close) * where)[market.index] * market
    fit = sm.OLS(results, sm.add_constant(market)).fit(cov_type="HAC", cov_kwds={"maxlags": 10})
    assert test.t_alpha == pytest.approx(fit.tvalues["const"], abs=0.02)
    assert test.alpha_bps * test.days == pytest.approx(
        1e4 * fit.params["const"] * len(market), rel=0.03
    )


@pytest.mark.parametrize("correlation", [-0.5, 0.0, 0.6, 0.95, 0.9999])
@pytest.mark.parametrize("t", [2.0, 2.5, 3.0])
def test_two_tests_are_allowed_for(t, correlation):
    both = stats.multivariate_normal(cov=[[1, correlation], [correlation, 1]])
    exact = 2 * (2 * stats.norm.sf(t) - both.cdf([-t, -t]))
    assert 0.99 * exact <= p_of_the_better(t, correlation) <= 1.25 * exact


def test_being_out_of_the_market_counts():
    tests = [simulated.calm_regime(seed) for seed in range(10)]
    assert sum((test.verdict(), test.passes_by) == ("edge", "timing") for test in tests) >= 8


def test_a_target_that_helps_passes_by_its_alpha_which_is_what_to_expect():
    markets = [simulated.stormy_market(seed, is_steady=True) for seed in range(20)]
    tests = [strategies.edge_test(close, simulated.TARGETED) for close in markets]
    passed = [test for test in tests if test.passes_by == "alpha"]
    assert len(passed) >= 16
    assert np.mean([test.expected_bps for test in passed]) < np.mean(
        [test.alpha_bps for test in passed]
    )
    best = int(np.argmax([test.p_now * (test.passes_by == "alpha") for test in tests]))
    assert "by its alpha" in tests[best].reason()
    assert "alpha alone" in strategies.scrutinize(markets[best], simulated.TARGETED).checks.index


def test_a_target_that_does_not_help_does_not_pass():
    assert sum(simulated.target_passes(seed, is_steady=False) for seed in range(40)) <= 2


@pytest.mark.slow
def test_a_target_passes_on_qqq_and_not_on_iwm(reference_dir):
    def tested(symbol):
        prices = regimes.load_prices(reference_dir / f"data/funds/{symbol}.csv", start="1999")
        return strategies.edge_test(prices, simulated.TARGETED)

    # What QQQ makes overnight is held, not traded, so it is no error of the closes.
    assert (tested("QQQ").passes_by, tested("QQQ").doubt) == ("alpha", "")
    assert tested("IWM").verdict() == "none"


@pytest.mark.parametrize("terms", [{}, {"delay": 1, "cost_bps": 3}, {"fill": "next_open"}])
@pytest.mark.parametrize("rule", ["mean_reversion", "rsi"])
def test_a_portfolio_of_one_symbol_has_that_symbols_test(rule, terms):
    prices = regimes.synthetic_prices(3000, edge_bps=30)
    positions = strategies.as_rule(rule)(prices)
    prices = prices[(positions != 0).idxmax() :]
    alone = strategies.edge_test(prices, positions[prices.index], **terms)
    held = strategies.portfolio({"A": prices}, positions[prices.index].to_frame("A"), **terms)
    among = held.edge_test()
    assert (among.verdict(), among.passes_by) == (alone.verdict(), alone.passes_by)
    for name in ("expected_bps", "p_gain", "t", "t_timing", "t_alpha"):
        assert getattr(among, name) == pytest.approx(getattr(alone, name), rel=0.02, abs=0.02)


def test_a_trace_of_sure_skill_does_not_make_drift_an_edge():
    close = regimes.synthetic_prices(5000, edge_bps=30, drift=0.3)["close"]
    test = strategies.edge_test(close, 1 + 0.01 * strategies.mean_reversion(close))
    assert min(test.t, test.t_timing) > 4 and test.verdict() == "none"
