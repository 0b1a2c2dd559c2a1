import math
import statistics
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regimes import log_returns, realized_volatility
from regimes.volatility import ESTIMATORS, rolling_mean, warm_up

NEED_OPENS = ["garman_klass", "rogers_satchell", "yang_zhang"]


@pytest.fixture(scope="module")
def bars():
    """Bars of a Brownian motion with a volatility of 20% a year, nearly all of it by day."""
    steps = np.random.default_rng(0).normal(0, 0.2 / math.sqrt(252 * 1000), (1200, 1000))
    path = 100 * np.exp(steps.cumsum()).reshape(steps.shape)
    columns = {"open": path[:, 0], "high": path.max(1), "low": path.min(1), "close": path[:, -1]}
    return pd.DataFrame(columns, pd.bdate_range("2001-01-01", periods=len(path)))


def textbook_variance(bars, window, estimator):
    """The last day's variance, from the published formulas, one day at a time."""
    ln, mean = math.log, statistics.fmean
    days = list(bars.assign(before=bars["close"].shift()).tail(window).itertuples())
    rogers = mean(
        ln(d.high / d.open) * (ln(d.high / d.open) - ln(d.close / d.open))
        + ln(d.low / d.open) * (ln(d.low / d.open) - ln(d.close / d.open))
        for d in days
    )
    k = 0.34 / (1.34 + (window + 1) / (window - 1))
    return {
        "close": mean(ln(d.close / d.before) ** 2 for d in days),
        "parkinson": mean(ln(d.high / d.low) ** 2 for d in days) / (4 * ln(2)),
        "garman_klass": mean(
            0.5 * ln(d.high / d.low) ** 2 - (2 * ln(2) - 1) * ln(d.close / d.open) ** 2
            for d in days
        ),
        "rogers_satchell": rogers,
        "yang_zhang": statistics.variance(ln(d.open / d.before) for d in days)
        + k * statistics.variance(ln(d.close / d.open) for d in days)
        + (1 - k) * rogers,
    }[estimator]


@pytest.mark.parametrize("estimator", ["close", "parkinson", *NEED_OPENS])
@pytest.mark.parametrize("window", [2, 21])
def test_formulas(bars, window, estimator):
    expected = math.sqrt(252 * textbook_variance(bars, window, estimator))
    assert realized_volatility(bars, window, estimator).iloc[-1] == pytest.approx(expected)


def test_ewma_follows_its_recursion(bars):
    squares = log_returns(bars).to_numpy()[:60] ** 2
    variance = squares[:21].mean()
    for square in squares[21:]:
        variance += 2 / 22 * (square - variance)
    found = realized_volatility(bars, 21, "ewma").iloc[60]
    assert found == pytest.approx(math.sqrt(252 * variance))


def test_garch_is_archs_forecast_from_the_past():
    from arch import arch_model

    rng, variance, returns = np.random.default_rng(1), 1.0, []
    for shock in rng.standard_t(8, 2016) * math.sqrt(6 / 8):
        returns.append(shock * math.sqrt(variance))
        variance = 0.03 + (0.16 if shock < 0 else 0.06) * returns[-1] ** 2 + 0.85 * variance
    close = pd.Series(np.exp(np.cumsum([0, *returns]) / 100))
    peer = arch_model(returns, mean="Zero", o=1, dist="t").fit(disp="off")
    forecast = peer.forecast().variance.iloc[-1, 0]
    found = realized_volatility(close, estimator="garch").iloc[-1]
    assert found == pytest.approx(math.sqrt(252 * forecast) / 100, rel=1e-2)


def test_a_garch_fit_that_has_not_converged_is_reported(bars, monkeypatch, caplog):
    from _regimes_base.garch import fitting

    monkeypatch.setattr(fitting, "walk", partial(fitting.walk, max_iter=1))
    assert realized_volatility(bars, estimator="garch").iloc[504:].notna().all()
    assert f"not converged on {bars.index[504]:%Y-%m-%d}" in caplog.text


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_recovers_the_true_volatility_after_its_warm_up(bars, estimator):
    found = realized_volatility(bars, estimator=estimator)
    assert found.index.equals(bars.index)
    assert found.isna().tolist() == [day < warm_up(21, estimator) for day in range(len(bars))]
    assert found.mean() == pytest.approx(0.2, rel=0.05)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_cutting_off_the_future_changes_nothing(bars, estimator):
    whole = realized_volatility(bars, estimator=estimator)
    for days in (5, 21, 22, 505, 756, 757, 903):
        cut = realized_volatility(bars.iloc[:days], estimator=estimator)
        pd.testing.assert_series_equal(cut, whole.iloc[:days], check_exact=True)


@given(st.lists(st.floats(0, 1e6), max_size=40), st.integers(1, 12))
def test_rolling_mean_is_the_plain_mean(values, window):
    ends = range(window, len(values) + 1)
    expected = [statistics.fmean(values[end - window : end]) for end in ends]
    assert rolling_mean(np.array(values), window).tolist() == pytest.approx(expected, rel=1e-12)


def test_a_crash_leaves_no_rounding_error_behind():
    close = pd.Series([100.0, 3.7, 91.3, *[91.3] * 30])
    assert (realized_volatility(close, 5).iloc[8:] == 0).all()


@pytest.mark.parametrize(("freq", "periods"), [("B", 252), ("D", 365), ("W", 52), ("ME", 12)])
def test_annualised_by_the_dates(freq, periods):
    close = pd.Series(np.exp(0.01 * np.arange(40)), pd.date_range("2020", periods=40, freq=freq))
    assert realized_volatility(close).iloc[-1] == pytest.approx(0.01 * math.sqrt(periods))


@pytest.mark.parametrize("fake", ["zero", "previous close"])
def test_opens_that_are_not_real_are_refused_by_period(bars, fake):
    faked = bars.copy()
    faked.iloc[100:700, 0] = 0.0 if fake == "zero" else bars["close"].shift().iloc[100:700]
    period = f"from {bars.index[100]:%Y-%m-%d} to {bars.index[699]:%Y-%m-%d}"
    for estimator in NEED_OPENS:
        with pytest.raises(ValueError, match=f"{fake} {period}"):
            realized_volatility(faked, estimator=estimator)
        assert realized_volatility(faked.iloc[700:], estimator=estimator).iloc[-1] > 0
    for estimator in ("close", "ewma", "parkinson"):
        expected = realized_volatility(bars, estimator=estimator)
        assert realized_volatility(faked, estimator=estimator).equals(expected)


def test_a_market_that_never_shuts_opens_at_its_last_close(bars):
    coin = bars.assign(open=bars["close"].shift()).iloc[1:]
    coin.index = pd.date_range("2020", periods=len(coin))
    assert realized_volatility(coin, estimator="garman_klass").iloc[-1] > 0


def test_ranges_that_are_not_real_are_refused(bars):
    flat = bars.copy()
    flat.loc[:"2001-03-30", ["high", "low"]] = flat.loc[:"2001-03-30", ["close", "close"]].values
    with pytest.raises(ValueError, match=r"high equals the low .* 2001-01-01 to 2001-03-30"):
        realized_volatility(flat, estimator="parkinson")
    with pytest.raises(ValueError, match="have no high or low"):
        realized_volatility(bars["close"], estimator="parkinson")


def test_spx_opens_are_refused_until_2016(indices):
    with pytest.raises(ValueError, match=r"previous close .* to 2006.*stale.* to 2016-12"):
        realized_volatility(indices["SPX"].loc["1999":], estimator="yang_zhang")
    recent = indices["SPX"].loc["2017":]
    assert realized_volatility(recent, estimator="Yang-Zhang").iloc[21:].between(0.02, 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window must be"),
        ({"window": 2.5}, "window must be"),
        ({"estimator": "parkinsons"}, "Did you mean 'parkinson'"),
    ],
)
def test_bad_settings(bars, options, message):
    with pytest.raises(ValueError, match=message):
        realized_volatility(bars, **options)
