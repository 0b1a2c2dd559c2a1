"""Every public function gives the same answer for the same numbers, in whatever form they come."""

import inspect
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import classifiers
import regimes
import strategies

DAYS = 700


def in_a_column(values):
    table = values.to_frame(values.name or "value") if values.ndim == 1 else values
    return table.rename_axis("Date").reset_index()


def polars_frame(values):
    polars = pytest.importorskip("polars")
    return polars.from_pandas(in_a_column(values)).with_columns(polars.col("Date").dt.date())


def as_text(values, spelling="%Y-%m-%d"):
    return values.set_axis(values.index.strftime(spelling))


# Ways to hold anything that is dated. Each takes a Series or table, and a seeded generator.
FORMS = {
    "text dates": lambda values, rng: as_text(values),
    "date objects": lambda values, rng: values.set_axis(values.index.date),
    "newest first": lambda values, rng: values[::-1],
    "in any order": lambda values, rng: values.iloc[rng.permutation(len(values))],
    "a column of dates": lambda values, rng: in_a_column(values),
    "a vendor's column": lambda values, rng: in_a_column(as_text(values, "%m/%d/%Y")[::-1]),
    "polars": lambda values, rng: polars_frame(values),
}
OLDEST_FIRST = ("text dates", "date objects", "a column of dates", "polars")


def with_adjusted_close(bars, rng):
    """Raw prices from before two splits; powers of two leave no rounding."""
    factor = 2.0 ** (np.arange(len(bars))[:, None] < rng.integers(1, len(bars), 2)).sum(axis=1)
    raw = bars.drop(columns="volume").mul(factor, axis=0).assign(volume=bars["volume"])
    return raw.rename(columns=str.title).assign(**{"Adj Close": bars["close"]})


NAMINGS = [
    lambda bars, rng: bars.rename(columns=str.title),
    lambda bars, rng: bars.rename(columns=str.upper).iloc[:, ::-1],
    with_adjusted_close,
]


@pytest.fixture(scope="module")
def plain():
    rng = np.random.default_rng(7)
    close = regimes.synthetic_prices(DAYS, random_state=3)["close"]
    opens = np.sqrt(close * close.shift().bfill()) * np.exp(rng.normal(0, 0.004, DAYS))
    high = np.maximum(opens, close) * np.exp(rng.exponential(0.003, DAYS))
    low = np.minimum(opens, close) / np.exp(rng.exponential(0.003, DAYS))
    prices = pd.DataFrame({"open": opens, "high": high, "low": low, "close": close, "volume": 1e6})
    returns = regimes.log_returns(close)
    labels = regimes.QuantileDetector().detect(prices).labels.astype(object).fillna("low")
    p_up = pd.Series(rng.uniform(0.3, 0.7, DAYS), close.index, name="p_up")
    return {
        "prices": prices,
        "returns": returns,
        "several": pd.DataFrame({"a": returns, "b": -returns.shift(fill_value=0.0) / 2}),
        "closes": prices[["close", "open"]].set_axis(["AAA", "BBB"], axis=1),
        "weights": pd.DataFrame(rng.uniform(0, 0.5, (DAYS, 2)), close.index, ["AAA", "BBB"]),
        "positions": strategies.mean_reversion(close).rename("position"),
        "labels": labels,
        "where": labels == "high",
        "implied": pd.Series(rng.uniform(12, 30, DAYS), close.index, name="vix"),
        "p_up": p_up,
        "odds": p_up[1:],
        "even_odds": 0.5 + 0 * p_up[1:],
        "directions": regimes.directions(returns).astype(object),
        "X": pd.DataFrame({"a": np.sign(returns), "b": np.sign(returns.shift(fill_value=0.1))}),
    }


def detected(name):
    return lambda d: regimes.make_detector(name).detect(d.prices).labels


def rule(name):
    return lambda d: strategies.ALL_RULES[name](d.prices, where=d.where)


def above_the_open(bars):
    return bars["close"] > bars["open"]


def peeking(bars):
    return bars["close"].shift(-1) > bars["high"]


PRICES = {
    "load_prices": lambda d: regimes.load_prices(d.prices),
    "trade_edges": lambda d: strategies.trade_edges(d.prices, d.labels).positions,
    "closing_at": lambda d: regimes.log_returns(regimes.closing_at(d.prices, "XTKS")),
    "regime_timing": lambda d: (
        regimes.regime_timing(d.prices, lookback=260, validation=100, penalties=[5, 50]).table
    ),
    "CustomDetector": lambda d: regimes.CustomDetector(above_the_open).detect(d.prices).labels,
    "GARCHForecaster": lambda d: regimes.GARCHForecaster()(d.prices, horizon=5),
    "HARForecaster": lambda d: regimes.HARForecaster()(d.prices, horizon=5),
    "as_rule": lambda d: strategies.as_rule(above_the_open)(d.prices),
    "check_quality": lambda d: [f.message for f in regimes.data.check_quality(d.prices, "XNYS")],
    "log_returns": lambda d: regimes.log_returns(d.prices),
    "realized_volatility": lambda d: regimes.realized_volatility(d.prices, 21, "yang_zhang"),
    **{name: detected(name) for name in regimes.DETECTORS},
    "QuantileDetector": lambda d: (
        regimes.QuantileDetector(estimator="parkinson").detect(d.prices).labels
    ),
    "outside series": lambda d: regimes.QuantileDetector(series=d.implied).detect(d.prices).labels,
    "as_detector": lambda d: regimes.as_detector(d.labels).detect(d.prices).labels,
    "compare_detectors": lambda d: regimes.compare_detectors(d.prices, ["quantile"]).summary(),
    "forecast_risk": lambda d: regimes.forecast_risk(d.prices, (1,), d.implied).variance,
    "forecast_regime": lambda d: regimes.forecast_regime(d.prices).probabilities,
    "forecast": lambda d: regimes.forecast(d.prices, "drawdown").values,
    "next_drawdown": lambda d: classifiers.next_drawdown(d.prices),
    "portfolio of bars": lambda d: strategies.portfolio({"a": d.prices}, {"a": 0.5}).equity,
    "trade_forecasts": lambda d: regimes.trade_forecasts(d.prices, d.p_up),
    "study": lambda d: regimes.study(d.prices).edges,
    "classic_study": lambda d: regimes.classic_study(d.prices),
    "sweep": lambda d: regimes.sweep(d.prices, {"lookback": [1, 2]}, n_jobs=1).summary(),
    **{name: rule(name) for name in strategies.ALL_RULES},
    "per_regime": lambda d: strategies.per_regime(d.prices, d.labels, {"high": "ibs", "low": 1}),
    "pick_from_past": lambda d: strategies.pick_from_past(d.prices, d.labels),
    "check_causal": lambda d: repr(strategies.check_causal(peeking, d.prices)),
    "price_doubt": lambda d: strategies.price_doubt(d.prices),
    "backtest": lambda d: strategies.backtest(d.prices, d.positions, fill="next_open").equity,
    "backtest of a rule": lambda d: strategies.backtest(d.prices, strategies.ibs).equity,
    "edge_test": lambda d: strategies.edge_test(d.prices, d.positions, where=d.where).summary(),
    "scrutinize": lambda d: strategies.scrutinize(d.prices, d.positions, where=d.where).checks,
    "simulate_forward": lambda d: strategies.simulate_forward(
        d.prices, d.labels, n_paths=100
    ).summary(),
}
RETURNS = {
    "directions": lambda d: regimes.directions(d.returns),
    "jump_features": lambda d: regimes.jump_features(d.returns),
    "GaussianHMM": lambda d: regimes.GaussianHMM().fit(d.returns).log_likelihood_,
    "SwitchingGARCH": lambda d: regimes.SwitchingGARCH(1).fit(d.returns).log_likelihood_,
    "bootstrap": lambda d: strategies.bootstrap(d.returns, n_paths=100).summary(),
    "compare_rules": lambda d: strategies.compare_rules(d.several, n_paths=100).summary(),
    "spa_test": lambda d: strategies.spa_test(d.several).summary(),
    "romano_wolf": lambda d: strategies.romano_wolf(d.several),
    "deflated_sharpe": lambda d: strategies.deflated_sharpe(d.several),
    "overfitting_probability": lambda d: strategies.overfitting_probability(d.several),
    "direction_features": lambda d: classifiers.direction_features(d.returns),
    "volatility_features": lambda d: classifiers.volatility_features(d.returns),
    "next_direction": lambda d: classifiers.next_direction(d.returns),
    "pattern_features": lambda d: classifiers.pattern_features(d.returns, 20),
}
OTHERS = {
    "load_markets": lambda d: [m.digest for m in regimes.load_markets(d.closes)[0].values()],
    "read_returns": lambda d: regimes.read_returns(d.returns, "fraction"),
    "JumpModel": lambda d: regimes.JumpModel(n_init=1).fit(d.X).labels_,
    "average_forecasts": lambda d: (
        classifiers.average_forecasts({"a": d.odds, "b": d.even_odds}, d.directions).weights
    ),
    "compare_models": lambda d: classifiers.compare_models(
        d.X, d.directions, regime=d.labels, models=["naive Bayes"]
    ).summary(),
    "learning_curves": lambda d: (
        classifiers.learning_curves(d.X, d.directions, sizes=[100], n_repeats=2).table
    ),
    "load_series": lambda d: regimes.load_series(d.returns),
    "optimal_block": lambda d: strategies.optimal_block(d.returns),
    "from_probabilities": lambda d: strategies.from_probabilities(d.p_up),
    "portfolio": lambda d: strategies.portfolio(d.closes, d.weights).equity,
    "forecast_covariance": lambda d: regimes.forecast_covariance(d.closes).on(),
    "allocate": lambda d: strategies.allocate(d.closes, "mean_reversion"),
    "by_regime": lambda d: strategies.by_regime(d.returns, d.labels).summary(),
    "correlations_by_regime": lambda d: repr(
        strategies.correlations_by_regime(d.several, d.labels)
    ),
    "next_regime": lambda d: classifiers.next_regime(d.labels, 5),
    "recalibrate": lambda d: classifiers.recalibrate(d.odds, d.directions),
    "MarkovChain": lambda d: regimes.MarkovChain.fit(d.labels).summary(),
    "regime_chains": lambda d: regimes.regime_chains(d.directions, d.labels).summary(),
    "walk_forward": lambda d: classifiers.walk_forward(
        classifiers.DirichletNB(), d.X, d.directions
    ),
    "forecast_direction": lambda d: classifiers.forecast_direction(d.X, d.directions).summary(),
    "score_forecasts": lambda d: classifiers.score_forecasts(d.odds, d.directions).summary(),
}
CALLS = PRICES | RETURNS | OTHERS
# Features that were made from rows out of order may have looked ahead, which no sorting undoes.
OF_FEATURES = (
    "walk_forward",
    "forecast_direction",
    "compare_models",
    "learning_curves",
)
WITH_COMPANIONS = [
    "mean_reversion", "per_regime", "pick_from_past", "backtest", "edge_test", "scrutinize",
    "simulate_forward", "trade_forecasts",
]  # fmt: skip


@pytest.mark.slow
def test_every_function_that_takes_dated_values_is_called():
    takes_none = {
        "sample_prices", "sample_markets", "synthetic_prices", "make_detector", "holm",
        "make_mixture_data", "make_naive_bayes_data", "backtest_arrays", "read_holdings",
    }  # fmt: skip
    for package in (regimes, classifiers, strategies):
        functions = {name for name, _ in inspect.getmembers(package, inspect.isfunction)}
        assert functions & {*package.__all__} <= CALLS.keys() | takes_none


def assert_same(found, right, form):
    if isinstance(right, pd.Series | pd.DataFrame):
        found, right = (pd.DataFrame(each) for each in (found, right))
        pd.testing.assert_frame_equal(
            found, right, check_freq=False, check_names=False, rtol=1e-12, obj=form
        )
    else:
        assert repr(found) == repr(right), form


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_the_same_answer_in_every_form(plain, name):
    right, rng = CALLS[name](SimpleNamespace(**plain)), np.random.default_rng(list(name.encode()))
    for form, reshaped in FORMS.items():
        named = NAMINGS[rng.integers(len(NAMINGS))](plain["prices"], rng)
        given = {key: reshaped(values, rng) for key, values in (plain | {"prices": named}).items()}
        if name in OF_FEATURES and form not in OLDEST_FIRST:
            with pytest.raises(ValueError, match="must ascend"):
                CALLS[name](SimpleNamespace(**given))
        else:
            assert_same(CALLS[name](SimpleNamespace(**given)), right, form)


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_COMPANIONS)
@pytest.mark.parametrize("bare", [pd.Series, np.array])
def test_values_with_no_dates_go_with_the_rows_of_a_newest_first_table(plain, name, bare):
    given = {
        key: bare(plain[key].tolist()[::-1]) for key in ("positions", "labels", "where", "p_up")
    }
    found = CALLS[name](SimpleNamespace(prices=in_a_column(plain["prices"][::-1]), **given))
    right = CALLS[name](SimpleNamespace(**plain))
    assert_same(*(pd.DataFrame(pd.DataFrame(each).to_numpy()) for each in (found, right)), name)


@pytest.mark.parametrize("name", RETURNS)
def test_prices_are_refused_as_returns(plain, name):
    close = plain["prices"]["close"]
    with pytest.raises(ValueError, match="look like prices"):
        CALLS[name](SimpleNamespace(returns=close, several=plain["prices"][["open", "close"]]))


@pytest.mark.parametrize("name", ["bootstrap", "compare_rules"])
def test_percentages_are_refused_where_the_unit_matters(plain, name):
    with pytest.raises(ValueError, match="look like percentages"):
        CALLS[name](SimpleNamespace(returns=100 * plain["returns"], several=100 * plain["several"]))


@pytest.mark.parametrize("name", PRICES)
def test_gross_returns_are_refused_as_prices(plain, name):
    with pytest.raises(ValueError, match="gross returns"):
        CALLS[name](SimpleNamespace(**plain | {"prices": np.exp(plain["returns"])}))
