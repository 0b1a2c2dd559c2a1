"""Outcomes come from finished bars, at each entry's horizon, and follow corrections."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import regimes
import strategies
from regimes.daily.ledger._record import ROW, against_backtest
from regimes.daily.ledger._statements import Entry, Expectation
from tests.daily.plain import PRICES, holds, says, show

CLOSE = PRICES["close"]
MOVES = CLOSE.pct_change()


def outcomes(ledger):
    return ledger.entries()["outcome"].tolist()


def with_last(prices, factor):
    changed = prices.copy()
    changed.iloc[-1] *= factor
    return changed


def test_each_kind_is_settled_at_its_own_horizon(ledger):
    is_high = pd.Series([0.0] * 204 + [1.0] * 196, PRICES.index)
    entries = (
        Entry("direction", 0.6, baseline=0.5),
        Entry("value_at_risk", 0.02, 2, "0.01"),
        Entry("variance", 1e-3, 5, baseline=2e-3),
    )
    settled = []
    for n in range(200, 206):
        odds = Entry("regime", 0.3, 5, "high", baseline=0.1, outcomes=is_high[:n].shift(-5))
        show(ledger, PRICES[:n], says(*entries, odds))
        settled.append(int(ledger.entries()["outcome"][:4].count()))
    variance = (np.log1p(MOVES.iloc[200:205]) ** 2).sum()
    assert settled == [0, 1, 2, 2, 2, 4]
    assert outcomes(ledger)[:4] == pytest.approx(
        [MOVES.iloc[200], CLOSE.iloc[201] / CLOSE.iloc[199] - 1, variance, 1]
    )
    live = ledger.against_backtest().set_index("kind")["live"]
    qlike = [variance / f - np.log(variance / f) - 1 for f in (2e-3, 1e-3)]
    assert live["variance"] == pytest.approx(qlike[0] - qlike[1])
    assert live["regime"] == pytest.approx(0.9**2 - 0.7**2)


def test_regime_odds_wait_for_their_own_detector(ledger):
    odds = Entry("regime", 0.3, 5, "low", baseline=0.1, outcomes=pd.Series(1.0, PRICES.index))
    show(ledger, PRICES[:200], says(odds))
    show(ledger, PRICES[:300], holds(1.0))
    assert np.isnan(outcomes(ledger)[0])
    show(ledger, PRICES[:301], says(odds))
    assert outcomes(ledger)[0] == 1


@pytest.mark.slow
@given(st.lists(st.tuples(st.sampled_from([-1.0, 0.0, 0.5, 2.0]), st.booleans()), max_size=8))
def test_paper_trades_are_the_backtests_days_whichever_runs_are_missed(tmp_path_factory, days):
    ledger = regimes.Ledger(tmp_path_factory.mktemp("paper") / "ledger.db")
    positions = pd.Series(0.0, PRICES.index)
    for n, (position, is_run) in enumerate([(1.0, True), *days], 200):
        positions.iloc[n - 1] = position
        if is_run:
            show(ledger, PRICES[:n], holds(position, positions.iloc[n - 2]))
    show(ledger, PRICES[:220])  # the rule has been dropped
    kept = ledger.entries().query("kind == 'position'")
    expected = strategies.backtest(PRICES, positions, cost_bps=10).returns[kept["outcome_date"]]
    assert kept["outcome"].tolist() == pytest.approx(expected.tolist(), abs=1e-15)


def test_a_corrected_tick_supersedes_its_outcome_and_both_are_kept(ledger):
    show(ledger, PRICES[:200], says(), holds(1.0))
    show(ledger, with_last(PRICES[:201], 10), says(), holds(1.0, 1.0))
    assert outcomes(ledger)[0] > 8
    kept = show(ledger, PRICES[:201], says(), holds(-1.0, 1.0), at="23:30")
    assert outcomes(ledger)[:2] == pytest.approx([MOVES.iloc[200], MOVES.iloc[200] - 0.001])
    assert ledger.entries()["value"].tolist() == [0.6, 1, 0.6, 1]  # what was said stands
    assert [each.date for each in kept.corrections] == [f"{PRICES.index[200].date()}"]
    both = ledger.corrections().iloc[0]
    assert both["outcome_before"] == pytest.approx(10 * (1 + both["outcome"]) - 1)


def test_a_correction_months_later(ledger):
    wrong = PRICES.copy()
    wrong.iloc[200] *= 1.001
    for n in (200, 201, 202, 390):
        show(ledger, wrong[:n])
    show(ledger, PRICES[:391])
    assert outcomes(ledger)[:3] == pytest.approx(MOVES.iloc[200:203].tolist())
    assert len(ledger.corrections()) == 2


def test_rounding_after_a_dividend_is_no_correction(ledger):
    for n in range(200, 210):
        show(ledger, PRICES[:n].round(2))
    assert not show(ledger, (PRICES[:210] * 0.9871).round(2)).corrections
    assert ledger.corrections().empty


def test_a_midday_file_with_no_calendar_settles_nothing_and_is_replaced(ledger):
    show(ledger, PRICES[:200])
    show(ledger, with_last(PRICES[:201], 1.03), says(Entry("direction", 0.9)), at="16:00")
    assert np.isnan(outcomes(ledger)).all()
    show(ledger, PRICES[:201])
    assert outcomes(ledger)[0] == pytest.approx(MOVES.iloc[200])
    assert ledger.entries()["value"].tolist() == [0.6, 0.6]
    assert ledger.corrections().empty


def test_a_market_that_closes_early_is_live_and_settled_the_next_day(ledger):
    for n in range(200, 204):
        show(ledger, PRICES[:n], at="08:00")
    assert ledger.record().iloc[0][["scored", "waiting", "late"]].tolist() == [2, 2, 0]


@pytest.mark.parametrize("stamped", ["first", "last"])
def test_a_part_week_settles_nothing(ledger, stamped):
    def weekly(n):
        weeks = PRICES[:n].assign(day=PRICES.index[:n]).resample("W")
        return weeks[["close"]].last().set_axis(pd.DatetimeIndex(weeks["day"].agg(stamped)))

    for n, scored in ((300, 0), (303, 0), (305, 1)):  # Friday, Wednesday, Friday
        show(ledger, weekly(n), now=f"{PRICES.index[n - 1].date()} 23:00")
        assert ledger.record()["scored"].tolist() == [scored]
    assert outcomes(ledger)[0] == pytest.approx(CLOSE.iloc[304] / CLOSE.iloc[299] - 1)


def test_a_forecast_waits_through_a_gap_until_it_is_filled(ledger):
    show(ledger, PRICES[:200])
    show(ledger, PRICES[:210].drop(PRICES.index[200:208]))
    assert np.isnan(outcomes(ledger)[0])
    show(ledger, PRICES[:300])
    assert outcomes(ledger)[0] == pytest.approx(MOVES.iloc[200])


def test_a_holiday_is_no_gap(ledger):
    show(ledger, PRICES[:200])
    show(ledger, PRICES[:203].drop(PRICES.index[200:202]))
    assert outcomes(ledger)[0] == pytest.approx(CLOSE.iloc[202] / CLOSE.iloc[199] - 1)


def test_a_day_that_the_data_loses_keeps_its_outcome(ledger):
    for n in (200, 201):
        show(ledger, PRICES[:n], says(), holds(1.0), calendar="XNYS")
    before = outcomes(ledger)[:2]
    show(ledger, PRICES[:203].drop(PRICES.index[200]), calendar="XNYS")
    assert outcomes(ledger)[:2] == before


@pytest.mark.slow
@pytest.mark.parametrize(("promised", "outside"), [(0, None), (150, "worse"), (-150, "better")])
def test_live_results_are_held_against_what_the_backtest_allowed(ledger, promised, outside):
    expectation = Expectation(promised, spread=1e4 * MOVES.std(), error=2)
    for n in range(200, 241):
        show(ledger, PRICES[:n], holds(1.0, 1.0, expectation=expectation))
    record = ledger.against_backtest().to_dict("records")[0]
    reach = 3.2905 * np.sqrt(
        max(expectation.spread, 1e4 * MOVES[200:240].std(ddof=0)) ** 2 / 40 + 4
    )
    assert record["live"] == pytest.approx(1e4 * MOVES.iloc[200:240].mean())
    assert record["total_return"] == pytest.approx(CLOSE.iloc[239] / CLOSE.iloc[199] - 1)
    assert record["allowed_high"] == pytest.approx(promised + reach, rel=1e-4)
    assert record["outside"] == outside


def entries_of(outcomes, value, expectation):
    entries = np.zeros(len(outcomes), ROW)
    entries["live"], entries["value"], entries["outcome"] = 1, value, outcomes
    for name, figure in expectation._asdict().items():
        entries[name] = figure
    return entries


@pytest.mark.parametrize("storm", [1, 5])
def test_a_storm_with_the_same_mean_is_seldom_outside(storm):
    draws = np.random.default_rng(0).normal(5, 100 * storm, (2000, 40)) / 1e4
    records = (
        against_backtest("position", entries_of(d, 1, Expectation(5, 100, 0))) for d in draws
    )
    assert sum(record["outside"] is not None for record in records) <= 10  # 2 are expected


@pytest.mark.parametrize("n_bars", [30, 55, 120, 500])
@pytest.mark.parametrize("past_rate", [0.01, 0.0])
def test_a_true_value_at_risk_is_called_worse_under_once_in_a_thousand(n_bars, past_rate):
    def is_worse(n_breaches):
        moves = np.where(np.arange(n_bars) < n_breaches, -0.05, 0.0)
        past = Expectation(past_rate, np.sqrt(past_rate * (1 - past_rate)), 0)
        record = against_backtest("value_at_risk", entries_of(moves, 0.02, past), 1, "0.01")
        return record["outside"] == "worse"

    fewest = next(filter(is_worse, range(n_bars)))
    assert binom.sf(fewest - 1, n_bars, 0.01) < 0.0005 < binom.sf(fewest - 2, n_bars, 0.01)


@pytest.mark.parametrize(("step", "bar"), [("B", "day"), ("W-FRI", "week"), ("ME", "month")])
def test_the_record_knows_its_bar(ledger, step, bar):
    prices = PRICES.set_axis(pd.date_range(end="2021-01-01", periods=len(PRICES), freq=step))
    show(ledger, prices, now="2021-01-02")
    assert ledger.against_backtest()["bar"].tolist() == [bar]


def test_a_seven_day_market_is_live_and_settled_just_after_midnight(ledger):
    prices = PRICES.set_axis(pd.date_range("2021-01-01", periods=len(PRICES)))
    for n in (200, 201):
        show(ledger, prices[:n], now=f"{prices.index[n].date()} 00:30")
    assert ledger.record().iloc[0][["scored", "waiting", "late"]].tolist() == [1, 1, 0]
