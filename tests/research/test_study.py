import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm
from statsmodels.stats.multitest import multipletests

import regimes
from regimes.research.sections._all import SECTIONS

INDICES = [
    ("SPX", "low", 4067, 1.85, 1.60, [794, 1057, 1059, 1157], "none"),
    ("SPX", "high", 2485, 11.55, 3.62, [515, 661, 659, 650], "edge"),
    ("NDX", "low", 4503, 1.06, 0.65, [886, 1130, 1132, 1355], "none"),
    ("NDX", "high", 2049, 15.67, 3.28, [422, 537, 535, 555], "edge"),
    ("RUT", "low", 3263, 1.65, 0.93, [699, 842, 839, 883], "none"),
    ("RUT", "high", 3289, 5.49, 1.62, [722, 832, 836, 899], "none"),
]
SAMPLE = [
    ("S&P 500", "low", 3084, 2.88, 2.15, [613, 809, 812, 850], "none"),
    ("S&P 500", "high", 1674, 11.21, 2.92, [347, 453, 450, 424], "unproven"),
    ("Nasdaq Composite", "low", 3546, 1.79, 1.08, [704, 902, 908, 1032], "none"),
    ("Nasdaq Composite", "high", 1212, 0.02, 0.00, [294, 298, 292, 328], "none"),
]


@pytest.fixture(scope="module")
def real(index_files):
    return regimes.study(index_files, "1999-01-01", "2026-02-20")


def published_rows(study):
    return [
        (
            *(row.symbol, row.regime, row.days, round(row.mr_bps, 2), round(row.t, 2)),
            study[row.symbol].chains.direction[row.regime].counts.to_numpy().ravel().tolist(),
            row.verdict,
        )
        for row in study.edges.itertuples()
    ]


def test_the_three_indices(real):
    assert published_rows(real) == INDICES
    assert {real[s].labels.first_valid_index() for s in real} == {pd.Timestamp("2000-02-01")}
    assert real["SPX"].chains.regime.counts.to_numpy().tolist() == [[3991, 76], [77, 2408]]


@pytest.mark.slow
def test_today_on_the_three_indices(real):
    today = real.today.set_index("symbol")
    assert today.loc["SPX", ["volatility", "threshold"]].tolist() == pytest.approx(
        [0.1159, 0.1380], abs=5e-5
    )
    assert today["always_up"].round(3).tolist() == [0.543, 0.550, 0.529]
    assert today["brier_skill"].between(-0.002, 0.01).all()  # much more would be a leak
    plain = pd.DataFrame(real[symbol].models.scores.loc["naive Bayes"] for symbol in real)
    assert plain["accuracy"].round(3).tolist() == [0.532, 0.542, 0.520]
    assert plain["brier_skill"].round(3).tolist() == [0.001, -0.002, -0.002]


def test_the_sign_of_autocorrelation_turned_in_1999(index_files):
    returns = regimes.log_returns(regimes.load_prices(index_files[0])["close"])
    assert returns["1951":"1999-03-01"].autocorr() == pytest.approx(0.106, abs=1e-3)
    assert returns["1999-03-01":"2016"].autocorr() == pytest.approx(-0.073, abs=1e-3)


def test_the_sample(sample_study):
    assert published_rows(sample_study) == SAMPLE
    assert "unproven" in sample_study.conclusion


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 2])
def test_edges_equal_pandas_and_statsmodels(delay):
    markets = {str(n): regimes.synthetic_prices(1500, random_state=n)["close"] for n in range(3)}
    study = regimes.study(markets, delay=delay)
    fits = []
    for name, close in markets.items():
        move = close.pct_change()
        earned = (np.where(move >= 0, -1e4, 1e4) * move.shift(-1 - delay)).dropna()
        for regime in ("low", "high"):
            days = earned[study[name].labels.reindex(earned.index) == regime]
            model = sm.OLS(days.to_numpy(), np.ones(len(days)))
            fits.append(model.fit(cov_type="HAC", cov_kwds={"maxlags": 10}))
    assert study.edges["mr_bps"].tolist() == pytest.approx([fit.params[0] for fit in fits])
    assert study.edges["t"].tolist() == pytest.approx([fit.tvalues[0] for fit in fits])
    # The better of two tests of skill has between once and twice its own p-value.
    skill = 2 * norm.sf(study.edges[["t_timing", "t_alpha"]].max(axis="columns").clip(lower=0))
    least, most = (
        multipletests(np.maximum([fit.pvalues[0] for fit in fits], p), method="holm")[1]
        for p in (skill, np.minimum(2 * skill, 1))
    )
    assert study.edges["p_adjusted"].between(least - 1e-9, most + 1e-9).all()


@pytest.mark.slow
def test_about_one_study_in_twenty_is_fooled_by_noise():
    markets = (regimes.synthetic_prices(5000, random_state=seed) for seed in range(400))
    fooled = [(regimes.study({"x": m}).edges["verdict"] != "none").any() for m in markets]
    assert 0.02 <= np.mean(fooled) <= 0.08


@pytest.mark.slow
@pytest.mark.parametrize(("edge_bps", "rule"), [(25, "mean_reversion"), (-25, "follow_through")])
def test_a_planted_edge_is_found(edge_bps, rule):
    markets = {
        str(seed): regimes.synthetic_prices(5000, edge_bps=edge_bps, random_state=seed)
        for seed in range(10)
    }
    study = regimes.study(markets)
    low, high = study.edges.iloc[::2], study.edges.iloc[1::2]
    assert (set(high["verdict"]), set(high["rule"])) == ({"edge"}, {rule})
    assert (low["verdict"] != "none").sum() <= 1
    checks = study.robustness.query("symbol == '0' and regime == 'high'").set_index("check")
    assert checks.loc["as tested", "net_bps"] == high["net_bps"].iloc[0]
    assert checks.loc["picked from the past", "net_bps_low"] > 0
    assert checks.loc["one more day of delay", "net_bps_low"] < 0


def test_the_fans_resample_the_very_days_that_the_verdict_tests(sample_study):
    realised = sample_study["S&P 500"].fans["high"]["mean_reversion"].realised
    row = sample_study.edges.iloc[1]
    assert len(realised) - 1 == row["days"]
    assert 1e4 * realised.pct_change().mean() == pytest.approx(row["net_bps"])


def test_costs_can_eat_an_edge():
    prices = regimes.synthetic_prices(5000, edge_bps=25)
    assert regimes.study({"x": prices}, cost_bps=25).edges["verdict"].tolist() == ["none", "costly"]


def test_a_few_lucky_days_are_no_verdict():
    close = regimes.synthetic_prices(400)["close"]
    close.iloc[-20:] = close.iloc[-21] * np.tile([1.03, 1.0], 10)
    labels = pd.Series(["calm"] * 380 + ["zigzag"] * 20, close.index)
    row = regimes.study({"x": close}, detector=labels).edges.iloc[1]
    assert row["t"] > 10
    assert row["verdict"] == "none"


@pytest.mark.slow
@pytest.mark.parametrize("detector", ["quantile", "hmm", "jump", "trend"])
def test_cutting_off_the_future_changes_nothing_earlier(detector):
    prices = regimes.synthetic_prices(1800, random_state=4)
    whole = regimes.study({"x": prices}, detector=detector)["x"]
    day = prices.index[1502]
    cut = regimes.study({"x": prices}, end=day, detector=detector)
    pd.testing.assert_series_equal(cut["x"].labels, whole.labels[:day])
    pd.testing.assert_series_equal(
        cut["x"].forecast.probabilities, whole.forecast.probabilities[:day]
    )
    assert cut.today.loc[0, "p_up"] == whole.forecast.probabilities[day]


@pytest.mark.slow
def test_the_flipping_close_does_flip_the_regime():
    close = regimes.synthetic_prices(900, random_state=2)["close"]
    kinds = set()
    for n_days in range(600, 900, 12):
        past = close.iloc[:n_days]
        today = regimes.study({"x": past}).today.iloc[0]
        kinds.add(today["flip_when"])
        if today["flip_when"] == "never":
            continue
        for edge, outward in ((today["flip_close_low"], -1e-7), (today["flip_close_high"], 1e-7)):
            step = outward if today["flip_when"] == "outside" else -outward
            longer = close.iloc[: n_days + 1].copy()
            longer.iloc[-1] = edge * (1 + step)
            assert regimes.QuantileDetector().detect(longer).labels.iloc[-1] == today["flip_regime"]
    assert kinds >= {"outside", "never"}


def test_today_says_when_the_regime_switched():
    prices = regimes.synthetic_prices(900)
    spell = regimes.QuantileDetector().detect(prices).spells.iloc[-1]
    today = regimes.study({"x": prices}, end=spell["start"]).today.iloc[0]
    assert today["regime_age"] == 1
    assert today["changes"][0].endswith(f"to {spell['regime']}.")


def test_today_runs_no_simulation(monkeypatch):
    for name in ("fans", "forward", "models"):
        monkeypatch.delattr(regimes.SymbolStudy, name)
    study = regimes.study({"x": regimes.synthetic_prices(900)})
    assert study.today is study.today
    assert list(study.document("today").tables) == ["edges", "today"]


def test_a_markets_rows_are_small_and_the_same_in_another_process():
    part = regimes.study({"x": regimes.synthetic_prices(3000)})["x"]
    here, there = (
        [SECTIONS[name].rows(each) for name in ("edges", "today", "records")]
        for each in (part, pickle.loads(pickle.dumps(part)))
    )
    assert repr(here) == repr(there)
    assert len(pickle.dumps(here)) < 8_000


def test_a_bad_source_is_reported_and_the_rest_go_on(tmp_path, caplog):
    sources = {
        "good": regimes.synthetic_prices(600),
        "short": regimes.synthetic_prices(100),
        "absent": tmp_path / "absent.csv",
    }
    study = regimes.study(sources)
    assert list(study) == ["good"]
    assert set(study.failures) == {"short", "absent"}
    assert "absent.csv" in caplog.text
    assert "absent.csv" in repr(study)
    with pytest.raises(ValueError, match="at least 273"):
        regimes.study({"short": sources["short"]})


@pytest.mark.slow
def test_hindsight_is_named_in_every_output(tmp_path):
    detector = regimes.QuantileDetector(hindsight=True)
    study = regimes.study({"x": regimes.synthetic_prices(700)}, detector=detector, n_paths=100)
    study.save(tmp_path)
    assert "hindsight" in repr(study)
    assert "labelled with hindsight" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '"hindsight": true' in (tmp_path / "results.json").read_text()
    for name in study.tables:
        assert pd.read_csv(tmp_path / f"{name}.csv")["hindsight"].all()


def test_the_profit_of_a_forecast_equals_a_sum_by_hand():
    close = regimes.synthetic_prices(300)["close"]
    p_up = pd.Series(np.random.default_rng(0).uniform(size=200), close.index[100:])
    held = np.sign(p_up - 0.5)
    earned = 1e4 * held * close.pct_change().shift(-1) - 2 * held.diff().fillna(held).abs()
    table = regimes.trade_forecasts(close, p_up, cost_bps=2)
    assert table.loc["forecast", "net_bps"] == pytest.approx(earned.mean())
    assert table["days"].tolist() == [199, 199]


def test_a_few_days_give_no_interval_and_no_simulation():
    study = regimes.study({"new": regimes.synthetic_prices(290)})
    assert study.conclusion.startswith("No edge can be shown")
    assert study.edges["days"].sum() == 17
    assert study.edges[["net_bps_low", "net_bps_high"]].isna().all(axis=None)
    assert study["new"].forward is None


def test_a_weekly_series_is_not_behind_in_the_middle_of_a_week():
    close = regimes.synthetic_prices(603)["close"]
    detector = regimes.QuantileDetector(series=close[close.index.day_of_week == 4])
    assert regimes.study({"x": close}, detector=detector)["x"].warnings == []


def test_a_second_opinion_that_has_not_converged_logs_nothing(monkeypatch, caplog):
    @dataclass(frozen=True)
    class Hurried(regimes.HMMDetector):
        max_iter: int = 1

    prices = regimes.synthetic_prices(1500)
    monkeypatch.setattr("regimes.research._symbol_study.USUAL_DETECTORS", {"hmm": Hurried})
    assert list(regimes.study({"x": prices}).today.loc[0, "other_detectors"]) == ["hmm"]
    assert caplog.text == ""
    assert not Hurried().detect(prices).converged


def test_the_forward_paths_are_as_volatile_as_the_risk_forecast():
    prices = regimes.synthetic_prices(900, volatility=0.1)
    prices.iloc[-15:, prices.columns.get_loc("high")] *= 1.03  # which closes alone do not show
    part = regimes.study({"x": prices}, n_paths=20_000)["x"]
    spread = np.log1p(part.forward["buy_and_hold"].outcomes["total_return"]).std()
    assert spread == pytest.approx(np.sqrt(part.risk.variance[21].iloc[-1]), rel=0.1)


def test_too_few_real_opens_cost_only_the_forward_simulation(caplog):
    prices = regimes.synthetic_prices(900)
    prices.iloc[:-60, prices.columns.get_loc("open")] = np.nan
    study = regimes.study({"x": prices}, fill="next_open", evaluate_from=prices.index[-50])
    assert study["x"].forward is None
    assert "x is not simulated forward" in caplog.text
