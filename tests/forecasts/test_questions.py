"""Any question, walked forward and judged."""

import numpy as np
import pandas as pd
import pytest

import classifiers
import regimes
from _regimes_base.causality import LookAheadError
from benchmarks import questions as worlds
from regimes import Question, forecast
from regimes.forecasts import Forecast
from regimes.forecasts.questions import as_questions


@pytest.fixture(scope="module")
def prices():
    return regimes.synthetic_prices(1500, random_state=3)


def rises_2_percent(bars):
    return bars["close"].shift(-5) > 1.02 * bars["close"]


def last_move(bars):
    move = bars["close"].pct_change()
    return pd.DataFrame({"size": move.abs(), "side": np.where(move > 0, "up", "down")})


def small_tree():
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(max_depth=2, min_samples_leaf=50)


def test_the_default_question_is_the_study_s_p_up(prices):
    answer, part = forecast(prices), regimes.study({"a": prices})["a"]
    assert isinstance(answer, Forecast)
    assert answer.latest == (part.forecast.p_up, part.forecast.p_up_low, part.forecast.p_up_high)
    np.testing.assert_array_equal(answer.values.dropna(), part.forecast.probabilities)
    assert answer.skill == pytest.approx(part.forecast.estimate("brier_skill"))


def test_a_drawdown_equals_the_estimator_walked_and_scored_by_hand(prices):
    X = classifiers.volatility_features(regimes.log_returns(prices), (4, 16, 64)).dropna()
    y = classifiers.next_drawdown(prices, 0.04, 10).loc[X.index]
    model = classifiers.BayesianLogistic()
    expected = classifiers.walk_forward(model, X.filter(like="vol"), y, refit_every=21)["drawdown"]
    answer = forecast(prices, "drawdown", depth=0.04, horizon=10)
    np.testing.assert_allclose(answer.values.dropna(), expected, atol=1e-5)
    fell = (y == "drawdown").iloc[:-10]
    base = fell.expanding().mean().reindex(y.index).shift(10)
    errors = pd.DataFrame({"own": expected - fell, "base": base - fell}).dropna() ** 2
    assert answer.base_rate == pytest.approx(fell.mean())
    assert answer.skill.value == pytest.approx(
        1 - errors["own"].sum() / errors["base"].sum(), abs=1e-4
    )
    assert answer.skill_over_volatility.value == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "question",
    [
        Question(features=["direction", "regime", "calendar", "x"]),
        Question("drawdown", features=["volatility", "trend", "x_change"], depth=0.03),
        Question("drawdown", model="naive_bayes", depth=0.12),
        Question("regime", features=["regime", "x"], model="mixture"),
        Question(rises_2_percent, horizon=5, features=[last_move, "x"], model="average"),
        Question(horizon=3, features=[last_move], model=small_tree),
    ],
    ids=str,
)
def test_the_future_changes_no_forecast(prices, question):
    x = pd.Series(np.random.default_rng(0).normal(size=len(prices)).cumsum(), prices.index)
    whole = forecast(prices, question, series={"x": x})
    for n in (900, 1163):
        cut = forecast(prices[:n], question, series={"x": x[:n]})
        np.testing.assert_allclose(cut.values, whole.values[:n], atol=1e-5)
        np.testing.assert_allclose(cut.baselines, whole.baselines[:n])
        assert cut.latest.low <= cut.values.iloc[-1] == cut.probability <= cut.latest.high
        assert cut.outcomes.iloc[-question.horizon :].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize(("world", "target", "is_real"), worlds.CASES)
def test_skill_is_claimed_for_a_planted_series_and_not_for_noise_or_a_leak(world, target, is_real):
    rate = worlds.claims(world, target, "logistic", range(20))
    assert rate >= 0.9 if is_real else rate <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("model", ["naive_bayes", "logistic", "mixture", "average", small_tree])
def test_every_model_finds_a_planted_series_and_names_it_as_the_driver(model):
    close, x = worlds.world(0, memory=0.9, pull=0.35)
    x.iloc[-1] = 2.5
    answer = forecast(close, features=["volatility", "x"], model=model, series={"x": x})
    assert answer.has_skill
    assert answer.drivers.index[0] == "x"
    assert answer.drivers["x"] > 0.04
    assert answer.latest.low > 0.5


def test_a_copy_of_volatility_gets_no_credit_for_it():
    close = regimes.sample_prices()["S&P 500"]["close"]
    copy = {"copy": np.log(regimes.realized_volatility(close, 30))}
    settings = {"depth": 0.03, "horizon": 5, "series": copy}
    assert forecast(close, "drawdown", **settings).verdict == "skill"
    answer = forecast(close, "drawdown", features=["volatility", "copy"], **settings)
    assert (answer.verdict, answer.has_skill) == ("volatility alone", False)


def test_the_claim_allows_for_the_other_forecasts():
    close, x = worlds.world(1, memory=0.9, pull=0.15)
    alone, one_of_many = (
        forecast(close, features="x", model="logistic", series={"x": x}, n_tests=n)
        for n in (1, 10**6)
    )
    assert one_of_many.evidence.p_value == pytest.approx(min(1e6 * alone.evidence.p_value, 1))
    assert (alone.verdict, one_of_many.verdict) == ("skill", "no skill")
    assert "1,000,000 forecasts" in one_of_many.title


@pytest.mark.parametrize(
    "leak",
    [
        lambda bars: bars["close"].pct_change().shift(-1),
        lambda bars: bars["close"] / bars["close"].mean(),
        lambda bars: pd.qcut(bars["close"], 3, labels=list("abc")),
        lambda bars: bars["x"].shift(-2),
    ],
)
def test_a_feature_that_looks_ahead_is_refused(prices, leak):
    with pytest.raises(LookAheadError, match="feature 'own function' looks ahead"):
        forecast(prices, features=leak, series={"x": prices["close"] ** 0.5})


def test_a_target_must_be_settled_within_its_horizon(prices):
    with pytest.raises(LookAheadError, match="further ahead than its horizon of 4"):
        forecast(prices, rises_2_percent, horizon=4)
    own = forecast(prices, classifiers.next_drawdown, horizon=21)
    np.testing.assert_array_equal(own.values, forecast(prices, "drawdown").values)


def test_what_cannot_be_checked_or_is_too_good_is_unproven(prices):
    close, x = worlds.world(0, memory=0.9, pull=0.35)
    assert forecast(close, features=lambda bars: x.reindex(bars.index)).verdict == "unproven"
    known_today = forecast(prices, lambda bars: bars["close"].diff() > 0, features="direction")
    assert known_today.verdict == "unproven"
    assert "too good" in known_today.title


@pytest.mark.parametrize("model", ["logistic", "naive_bayes"])
def test_an_event_that_never_came_is_not_impossible(prices, model):
    answer = forecast(prices, "drawdown", depth=0.6, model=model)
    periods = (len(prices) - 42) / 21
    assert answer.probability == pytest.approx(0.5 / (periods + 1))
    assert answer.latest.high == pytest.approx(3.84 / (periods + 3.84), rel=0.01)
    assert answer.verdict == "too early"
    assert np.isnan(answer.skill.low)


@pytest.mark.parametrize("model", ["logistic", "mixture", "naive_bayes"])
def test_an_event_is_possible_from_the_day_that_its_first_case_is_known(model):
    returns = np.random.default_rng(0).normal(0, 0.003, 1000)
    returns[900] = -0.3
    close = pd.Series(np.exp(returns.cumsum()))
    whole = forecast(close, "drawdown", depth=0.2, model=model).values
    assert whole.dropna().between(0, 1, inclusive="neither").all()
    known = 900 - 21 - 20  # less the horizon and the features' warm-up
    assert whole[900] == pytest.approx(0.5 / (known / 21 + 1))
    for last in (899, 900, 901):
        answer = forecast(close[: last + 1], "drawdown", depth=0.2, model=model)
        assert answer.latest.low < answer.probability < answer.latest.high
        assert answer.probability == pytest.approx(whole[last])


@pytest.mark.slow
def test_the_interval_of_a_rare_event_covers_its_true_chance():
    walks = np.random.default_rng(0).normal(0, 0.01, (200_000, 21)).cumsum(axis=1)
    truth = (walks.min(axis=1) <= np.log(0.9)).mean()
    covered = []
    for seed in range(60):
        close = pd.Series(np.exp(np.random.default_rng(seed).normal(0, 0.01, 1500).cumsum()))
        _, low, high = forecast(close, "drawdown", depth=0.1).latest
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.93


def test_a_first_case_does_not_lower_the_base_rate():
    returns = np.random.default_rng(0).normal(0, 0.003, 1000)
    returns[900] = -0.3
    base_rates = forecast(pd.Series(np.exp(returns.cumsum())), "drawdown", depth=0.2).baselines
    assert base_rates[900:930].min() > 0.98 * base_rates[899]


def test_naive_bayes_gets_nothing_against_a_rare_event_from_a_feature_that_says_nothing():
    prices = regimes.sample_prices()["S&P 500"]

    def one_day_in_ten(bars):
        return pd.Series(np.arange(len(bars)) % 10 == 0, bars.index)

    answer = forecast(prices, "drawdown", depth=0.1, features=one_day_in_ten, model="naive_bayes")
    ratios = (answer.values / answer.baselines).groupby(one_day_in_ten(prices)).median()
    assert ratios[True] / ratios[False] == pytest.approx(1, abs=0.15)


def test_no_lags_of_the_only_feature_is_refused(prices):
    with pytest.raises(ValueError, match="empty with lags = 0"):
        forecast(prices, features="direction", lags=0)


@pytest.mark.parametrize("n", [3, 25, 60, 300])
def test_a_short_history_has_no_record(prices, n):
    answer = forecast(prices[:n], "drawdown")
    assert answer.verdict == "too early"
    assert np.isnan(answer.probability) == (n < 300)
    assert "Skill over the base rate" in repr(answer)


def test_evaluate_from_moves_the_record_and_no_forecast(prices):
    whole, late = (
        forecast(prices, "regime", evaluate_from=day) for day in (None, prices.index[1200])
    )
    assert late.values.equals(whole.values)
    assert late.record.outcomes.index[0] == late.scores.index[0] == prices.index[1200]
    assert whole.skill_over_volatility.value == 0  # it knows today's regime too
    low = forecast(prices, "regime", regime="low")
    assert low.probability == pytest.approx(1 - whole.probability, abs=1e-5)
    assert (low.event, whole.event) == ("the low regime in 5 days", "the high regime in 5 days")


@pytest.mark.slow
def test_the_chart_gives_the_event_and_the_verdict(prices):
    answer = forecast(prices, "drawdown")
    ax = answer.plot()
    title = f"The chance of a fall of 5% within 21 days (verdict: {answer.verdict})"
    assert ax.get_title("left") == title
    assert ax.lines[0].get_ydata().max() == answer.values.max()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "drawdwn"}, "Did you mean 'drawdown'"),
        ({"target": "drawdown", "depth": 5}, "0.05 for 5%"),
        ({"depth": 0.05}, "depth belongs to"),
        ({"target": "regime", "regime": "hihg"}, "Did you mean 'high'"),
        ({"target": lambda bars: bars["close"]}, "True and False"),
        ({"target": pd.Series([True])}, "function of the bars"),
        ({"features": []}, "features is empty"),
        ({"features": ["vix"]}, "Unknown feature 'vix'"),
        ({"features": [pd.Series([1.0])]}, "with series="),
        ({"model": "forest"}, "naive_bayes, logistic, mixture, average"),
        ({"model": lambda: 3}, "must return a scikit-learn classifier"),
        ({"model": last_move}, "without arguments"),
        ({"horizon": 0}, "horizon must be"),
        ({"target": Question(), "horizon": 2}, "its own settings"),
    ],
)
def test_bad_settings(prices, settings, message):
    with pytest.raises(ValueError, match=message):
        forecast(prices, **settings)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["drawdown"], "must name each one"),
        ({"fall": "drawdown"}, "needs a table"),
        ({"fall": {"horizn": 5}}, "'fall': Unknown setting 'horizn'. Did you mean 'horizon'"),
        ({"close": {}}, "cannot be called 'close'"),
    ],
)
def test_bad_tables_of_questions(given, message):
    with pytest.raises(ValueError, match=message):
        as_questions(given)
