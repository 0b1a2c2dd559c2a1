"""Rules as objects, the rules that read bars, and users' own functions."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from strategies import ALL_RULES, LookAheadError, as_rule, backtest, edge_test, ibs, rsi, streak


@pytest.fixture(scope="module")
def bars():
    return regimes.synthetic_prices(400)


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL_RULES)
def test_no_built_in_rule_sees_the_future(bars, name):
    either_side = {"long_only": False} if "long_only" in ALL_RULES[name].options() else {}
    rule = ALL_RULES[name].with_options(target_volatility=0.1, **either_side)
    assert rule(bars).any()
    assert strategies.check_causal(rule, bars, n_cuts=30)


@pytest.mark.parametrize("window", [2, 5])
def test_rsi_is_wilders(bars, window):
    moves, expected = np.diff(bars["close"]), [0.0] * window
    gain, loss = moves[:window].clip(0).mean(), (-moves[:window]).clip(0).mean()
    for move in [*moves[window:], 0.0]:
        index = 100 * gain / (gain + loss)
        expected.append(1.0 if index < 25 else -1.0 if index > 75 else 0.0)
        gain = (gain * (window - 1) + max(move, 0)) / window
        loss = (loss * (window - 1) + max(-move, 0)) / window
    assert rsi(bars, window, 25, 75).tolist() == expected


def test_a_streak_is_a_run_of_moves(bars):
    runs = np.sign(bars["close"].diff()).rolling(4).sum()
    assert streak(bars, days=4).tolist() == (1.0 * (runs == -4) - (runs == 4)).tolist()
    assert streak(bars.head(3), days=9).tolist() == [0, 0, 0]


def test_ibs_needs_a_range(bars):
    assert not ibs(bars.assign(high=bars["close"], low=bars["close"])).any()
    with pytest.raises(ValueError, match="high and low"):
        ibs(bars["close"])
    with pytest.raises(ValueError, match="must not be above"):
        ibs(bars, low=0.9, high=0.1)


def test_options_are_fields(bars):
    quick = rsi.with_options(window=3, long_only=True)
    assert str(quick) == "rsi(window=3, long_only=True)"
    assert quick(prices=bars).equals(rsi(bars, 3).clip(lower=0))
    assert strategies.mean_reversion(close=bars).name == "mean_reversion"
    with pytest.raises(ValueError, match="Did you mean 'window'"):
        rsi.with_options(windows=3)


def test_a_target_can_size_by_a_forecast(bars):
    forecast = pd.Series(0.4, bars.index).mask(np.arange(400) < 10)
    sized = strategies.buy_and_hold(bars, target_volatility=0.1, volatility=forecast)
    assert sized.tolist() == [0.0] * 10 + [0.25] * 390
    with pytest.raises(ValueError, match="a fraction"):
        strategies.buy_and_hold(bars, target_volatility=0.1, volatility=100 * forecast)


def test_the_rules_can_be_listed_without_pandas():
    code = "import sys, strategies; list(strategies.ALL_RULES); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def rose(prices):
    return prices["close"].diff() > 0


class Rose:
    def __call__(self, prices):
        return prices["close"].diff() > 0


def annotated(prices: pd.Series):
    return prices.to_frame("close")["close"].diff() > 0


@pytest.mark.parametrize(
    "rule",
    [
        lambda bars: bars["close"].diff() > 0,
        lambda close: close.diff() > 0,
        lambda close: np.where(close.diff() > 0, 1, 0),
        lambda close: pd.Series(np.diff(close, prepend=np.nan) > 0, close.index),
        lambda p: p.diff() > 0,
        lambda p: p.close.diff() > 0,
        lambda p: pd.Series(np.diff(p, prepend=np.nan) > 0, p.index),
        lambda p, column="close": p[column].diff() > 0,
        lambda p: rose(p),
        lambda p: strategies.follow_through(p, long_only=True),
        lambda bars: bars.diff() > 0,
        annotated,
        Rose(),
        Rose().__call__,
    ],
)
def test_a_function_gets_the_prices_that_it_was_written_for(bars, rule):
    expected = backtest(bars, bars["close"].diff() > 0).equity.tolist()
    for prices in (bars, bars["close"]):
        run = backtest(prices, rule)
        assert (run.equity.tolist(), run.causality) == (expected, "checked")


@pytest.mark.parametrize("error", [ValueError, KeyError, TypeError, ZeroDivisionError])
@pytest.mark.parametrize(
    "entry", [backtest, lambda bars, rule: strategies.check_causal(rule, bars)]
)
def test_a_functions_own_error_comes_through_after_one_call(bars, entry, error):
    calls = []

    def failing(prices):
        calls.append(prices)
        raise error("mine")

    with pytest.raises(error, match="mine"):
        entry(bars, failing)
    assert len(calls) == 1


def test_a_function_that_hands_its_prices_on_gets_them_whole(bars):
    def rule(prices):
        from strategies import ibs as imported

        return imported(prices)

    assert backtest(bars, rule).positions.equals(ibs(bars))


def test_a_function_that_needs_bars_is_told_so(bars):
    with pytest.raises(ValueError, match=r"needs whole bars.*'low'"):
        backtest(bars["close"], lambda p: p["close"] < p["low"].shift())


@pytest.mark.parametrize("levels", [{"low": 0.3, "high": 0.7}, {"low": 0.3}, {"high": 0.7}])
def test_rsi_levels_as_fractions_are_refused(levels):
    with pytest.raises(ValueError, match=r"from 0 to 100.*pass [37]0"):
        rsi.with_options(**levels)


def test_trend_is_the_close_against_its_mean(bars):
    close = bars["close"].to_numpy()
    expected = [0] * 49 + [np.sign(close[t] - close[t - 49 : t + 1].mean()) for t in range(49, 400)]
    assert strategies.trend(bars, 50, long_only=False).tolist() == expected
    assert strategies.trend(bars, 50).tolist() == np.maximum(expected, 0).tolist()
    assert not strategies.trend(0.1 + 0 * bars["close"], 7, long_only=False).any()


def test_momentum_leaves_out_the_latest_month(bars):
    close = bars["close"].to_numpy()
    expected = [0] * 252 + [np.sign(close[t - 21] - close[t - 252]) for t in range(252, 400)]
    assert strategies.momentum(bars, long_only=False).tolist() == expected
    assert strategies.momentum(bars).tolist() == np.maximum(expected, 0).tolist()
    with pytest.raises(ValueError, match="must be less than lookback"):
        strategies.momentum(bars, lookback=20)


def peeking(bars):
    return np.sign(bars["close"].shift(-1) - bars["close"])


@dataclass(frozen=True)
class Peeking(strategies.Rule):
    name = "peeking"

    def sides(self, prices):
        return peeking(prices).fillna(0).to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("rule", [peeking, as_rule(peeking), Peeking()])
@pytest.mark.parametrize(
    "entry",
    [
        backtest,
        edge_test,
        strategies.scrutinize,
        lambda bars, rule, **allow: backtest(bars, {"one": 1, "other": rule}, **allow),
        lambda bars, rule, **allow: strategies.per_regime(bars, ["a"] * 400, {"a": rule}, **allow),
        lambda bars, rule, **allow: regimes.sweep({"A": bars}, {"rule": rule}, **allow),
    ],
)
def test_a_rule_that_peeks_is_refused_unless_allowed(bars, entry, rule):
    with pytest.raises(LookAheadError, match=r"'peeking' looks ahead.*hindsight=True"):
        entry(bars, rule)
    allowed = entry(bars, rule, hindsight=True)
    assert isinstance(allowed, pd.Series) or "hindsight" in repr(allowed).lower()


def test_what_cannot_be_rerun_is_called_unchecked(bars):
    positions, random = peeking(bars), np.random.default_rng(0)
    for rule in (positions, lambda _: positions, lambda prices: random.random(len(prices))):
        assert "unchecked" in edge_test(bars, rule).title
    with pytest.raises(LookAheadError):
        edge_test(bars, lambda prices: peeking(prices) * positions.abs())
