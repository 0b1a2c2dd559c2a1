"""What to expect of a rule: the posterior of today's mean."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import regimes
import strategies
from _regimes_base.inference import newey_west
from strategies.evidence import MeanToday


def by_conditioning(gross, variance, prior):
    """Each break's weight, and today's mean and deviation given it, from the joint normal."""
    n = len(gross)
    breaks = range(int(np.ceil(0.02 * n)), int(0.98 * n) + 1)
    parts = []
    for day, odds in [(0, 0.5), *((day, 0.5 / len(breaks)) for day in breaks)]:
        is_late = np.arange(n) >= day
        joint = variance * (np.eye(n) + np.equal.outer(is_late, is_late) / prior)
        with_mean = variance * is_late / prior
        gain = np.linalg.solve(joint, with_mean)
        weight = odds * stats.multivariate_normal(cov=joint).pdf(gross)
        parts.append((weight, gain @ gross, np.sqrt(variance / prior - gain @ with_mean)))
    weights, means, deviations = np.transpose(parts)
    return weights / weights.sum(), means, deviations


@pytest.mark.slow
@given(seed=st.integers(0, 99), n=st.integers(50, 70), late=st.floats(-1, 1))
def test_it_equals_conditioning_a_joint_normal(seed, n, late):
    gross = np.random.default_rng(seed).normal(np.where(np.arange(n) < n // 2, 0.5, late))
    variance, cost = n * newey_west(gross).error ** 2, 0.05
    weights, means, deviations = by_conditioning(gross, variance, prior=8 * 12)
    today = MeanToday.of(gross - cost, cost, periods_per_year=12)
    expected, low, high = today.estimate()
    assert expected == pytest.approx(weights @ means - cost)
    for value, chance in [(low, 0.025), (high, 0.975), (0.0, 1 - today.p_now)]:
        assert weights @ stats.norm.cdf(value + cost, means, deviations) == pytest.approx(chance)
    year = stats.norm(means, np.sqrt(deviations**2 + variance / 12))
    assert today.p_gain(12) == pytest.approx(weights @ year.sf(cost))


def test_merging_neighbouring_breaks_changes_next_to_nothing():
    results = np.random.default_rng(0).normal(np.where(np.arange(3000) < 2000, 0.2, -0.05))
    sums = results.cumsum() / (newey_west(results).error * np.sqrt(3000))
    early_days = np.r_[0, 60:2941]
    early = np.r_[0, sums][early_days]
    days, totals = np.array([early_days, 3000 - early_days]) + 2016, [early, sums[-1] - early]
    weights = np.exp(np.square(totals) / days / 2).prod(axis=0) / np.sqrt(days.prod(axis=0))
    weights[1:] /= len(weights) - 1
    exact = np.average(stats.norm.cdf(totals[1] / np.sqrt(days[1])), weights=weights)
    assert MeanToday.of(results, 0.0, 252).p_now == pytest.approx(exact, abs=1e-4)


def test_it_survives_overwhelming_evidence_and_none():
    noise = np.random.default_rng(0).normal(0, 1e-3, 5500)
    turned = MeanToday.of(np.r_[np.full(5000, 9.0), np.full(500, -9.0)] + noise, 0.0, 252)
    assert turned.p_now < 0.05 and np.isfinite(turned.estimate()).all()
    assert np.isnan([*MeanToday.of(np.zeros(300), 0.0, 252).estimate()]).all()


@pytest.mark.parametrize(
    ("symbol", "start", "regime", "rule", "figures", "verdict"),
    [
        ("SPX", "1999", "high", "mean_reversion", (10.45, 4.34, 0.91, 0.66), "edge"),
        ("NDX", "1999", "high", "mean_reversion", (14.59, 6.16, 0.94, 0.67), "edge"),
        ("SPX", None, "low", "follow_through", (5.86, -1.65, 0.08, 0.37), "faded"),
        ("RUT", None, "low", "follow_through", (3.85, -2.61, 0.06, 0.31), "faded"),
    ],
)
def test_the_independent_figures(indices, symbol, start, regime, rule, figures, verdict):
    close = indices[symbol].loc[start:"2026-02-20", "close"]
    where = regimes.QuantileDetector().detect(close).labels == regime
    test = strategies.edge_test(close, rule, where=where)
    found = test.net_bps, test.expected_bps, test.p_now, test.p_gain
    assert found == pytest.approx(figures, abs=0.0051)
    assert test.verdict() == verdict


def test_the_expectation_leads_the_text_with_the_past_beside_it():
    prices = regimes.sample_prices()["S&P 500"]
    high = regimes.QuantileDetector().detect(prices).labels == "high"
    scrutiny = strategies.scrutinize(prices, strategies.mean_reversion, where=high)
    test = scrutiny.edge
    assert (test.expected_bps, test.p_now, test.p_gain) == pytest.approx(
        (2.02, 0.72, 0.58), abs=5e-3
    )
    for result in (test, scrutiny):
        line = repr(result).splitlines()[1]
        assert line.startswith("Expect +2.0 bp a day")
        assert all(figure in line for figure in ("+10.1", "+5.1%", "58%"))


def test_a_year_is_counted_in_the_bars_of_the_prices():
    weekly = regimes.synthetic_prices(6000)["close"].resample("W-FRI").last()
    test = strategies.edge_test(weekly, strategies.buy_and_hold, cost_bps=0)
    assert test.expected_yearly == pytest.approx(52 * test.expected_bps / 1e4)
    today = MeanToday.of(1e4 * test.returns.to_numpy(), 0.0, 52)
    assert (test.p_now, test.p_gain) == pytest.approx((today.p_now, today.p_gain(52)))
