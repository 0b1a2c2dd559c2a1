"""What `growth` times: a call of every public name, and every command, on generated markets."""

import re
import tempfile
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import classifiers
import regimes
import strategies
from benchmarks.processes import regimes_command, scratch

PUBLIC = {
    name: getattr(package, name)
    for package in (regimes, classifiers, strategies)
    for name in package.__all__
}
_FIRST_SEED = 90_210  # no test or default was tuned on these markets

# Each call is followed by what is then asked of its result, in order. Lower-case names that are
# not public are attributes of `Inputs`.
_PLOTTED = (".summary()", ".plot(ax)")
_PREDICTS = (".predict_proba(patterns)", ".predict_interval(patterns)")
ONE_SYMBOL: dict[str, tuple[str, ...]] = {
    "synthetic_prices(days, edge_bps=5)": (),
    "sample_prices()": (),
    "sample_markets()": (),
    "load_prices(file)": (),
    "load_markets(file)[0]['S0']": (".quality", ".digest", ".is_behind()"),
    "load_series(file, 'close')": (),
    "closing_at(prices, '16:00 America/New_York')": (),
    "log_returns(close)": (),
    "directions(returns)": (),
    "realized_volatility(prices)": (),
    "realized_volatility(prices, estimator='yang_zhang')": (),
    "make_detector('quantile')": (".flip_moves(prices)",),
    "JumpDetector(markets={'other': close[::-1].set_axis(close.index)}).detect(prices)": (),
    "QuantileDetector().detect(prices)": (".spells", *_PLOTTED, ".plot_signal(ax)"),
    "QuantileDetector(lookback=504, hysteresis=0.1).detect(prices)": (),
    "HMMDetector().detect(prices)": (".plot_signal(ax)",),
    "HMMDetector().last_label(prices)": (),
    "JumpDetector().detect(prices)": (),
    "JumpDetector().last_label(prices)": (),
    "TrendDetector().detect(prices)": _PLOTTED,
    "CustomDetector(labels).detect(prices)": (),
    "as_detector(lambda bars: bars.close.diff(50) > 0).detect(prices)": (),
    "compare_detectors(prices, list(DETECTORS))": (".plot(ax)",),
    "GaussianHMM().fit(returns)": (".predict_proba(returns)",),
    "GaussianHMM(3).fit(returns)": (),
    "jump_features(returns)": (),
    "JumpModel().fit(features)": (".predict(features)",),
    "MarkovChain.fit(labels)": (*_PLOTTED, ".stationary_interval()", ".simulate(days, n_paths=99)"),
    "MarkovChain.fit(y, order=5)": (".first_passage_interval()", ".log_bayes_factor()"),
    "regime_chains(directions(returns), labels)": _PLOTTED,
    "regime_timing(prices, **timing)": (".plot(ax)",),
    "trade_forecasts(close, p_up)": (),
    "study({'S0': prices})['S0']": (".robustness", ".fans", ".forward", ".forecast", ".models"),
    "direction_features(returns, regime=labels, streak=True, move_size=True)": (),
    "next_direction(returns)": (),
    "next_drawdown(close)": (),
    "volatility_features(returns)": (),
    "pattern_features(returns)": (),
    "DirichletNB().fit(X[:-1], y[:-1])": (
        ".predict_proba(X)",
        ".predict_interval(X)",
        ".explain(X)",
        ".posterior()",
    ),
    "DirichletNB('evidence').fit(X[:-1], y[:-1])": (),
    "MixedNB().fit(mixed[:-1], y[:-1])": (".predict_proba(mixed)", ".predict_interval(mixed)"),
    "make_naive_bayes_data((days // 2, days // 2), (0, 0), 500)": (),
    "make_mixture_data((days // 2, days // 2), (0, 0), 500)": (),
    "SelectionCorrectedNB().fit(patterns, up)": _PREDICTS,
    # It refuses over 30,000 rows, and its exact correction grows as their number to the power 1.5.
    "BayesianMixture(progress=False).fit(patterns[: days // 10], up[: days // 10])": _PREDICTS,
    "BayesianMixture(correction=False, n_iter=30, burn_in=10).fit(patterns, up).trace_": _PLOTTED,
    "walk_forward(DirichletNB(), X, y)": (),
    "walk_forward(DirichletNB(), X, y, window=504)": (),
    "walk_forward(MixedNB(), mixed, y)": (),
    "forecast_direction(X, y)": (".scores", ".plot(ax)"),
    "score_forecasts(p_up, y)": (".scores", ".plot(ax)", ".plot_calibration(ax)", ".plot_roc(ax)"),
    "compare_models(X, y, regime=labels, models=['logistic regression'])": (".by_regime",),
    "compare_models(X, y, progress=False)": _PLOTTED,
    "compare_models(volatility, next_regime(labels), progress=False)": (".summary()",),
    "BayesianLogistic().fit(volatility, y)": (
        ".predict_interval(volatility)",
        ".explain(volatility)",
    ),
    "walk_forward(BayesianLogistic(), volatility, y, refit_every=21, window=1008)": (),
    "recalibrate(p_up, y, min_train=126)": (),
    "average_forecasts({'model': p_up, 'even': 0.5 + 0 * p_up}, y)": _PLOTTED,
    "forecast(prices, 'drawdown')": (".plot(ax)",),
    "forecast_regime(prices)": (".scores", ".switch", ".low", ".drivers", ".plot(ax)"),
    "forecast_regime(prices, 21, labels)": (".scores",),
    "SwitchingGARCH(1).fit(returns)": (),
    "SwitchingGARCH(2).fit(returns)": (),
    "GARCHDetector().detect(prices)": (),
    "forecast_risk(prices)": (".variance", ".value_at_risk(1, 0.01)", ".scores", ".plot(ax)"),
    "forecast_risk(close, forecasters={'a': GARCHForecaster(), 'b': HARForecaster()}).scores": (),
    "learning_curves(X, y, progress=False)": (".plot(ax)",),
    "mean_reversion(close, target_volatility=0.1)": (),
    "follow_through(close, lookback=21)": (),
    "buy_and_hold(close)": (),
    "ibs(prices)": (),
    "rsi(prices)": (),
    "streak(prices)": (),
    "trend(prices)": (),
    "momentum(prices)": (),
    "as_rule(ALL_RULES['ibs'])": (),
    "Terms(fill=FILLS[1])": (),
    "price_doubt(prices)": (),
    "backtest(prices, position, fill='next_open')": (),
    "edge_test(prices, lambda bars: bars.close < bars.open)": (),
    "scrutinize(prices, position)": (),
    "by_regime(earned, labels)": (".summary()",),
    "read_returns(returns_file, 'fraction')": (),
    "per_regime(close, labels, {'high': RULES['mean_reversion']})": (),
    "pick_from_past(close, labels)": (),
    "trade_edges(prices, labels)": (),
    "backtest(close, position).against()": (),
    "sweep({'S0': prices}, progress=False).walk_forward('S0', min_years=1)": (),
    "from_probabilities(p_up)": (),
    "check_causal(mean_reversion, close, progress=False)": (),
    "backtest(close, position)": (
        ".intervals(progress=False)",
        ".by_year()",
        ".by_regime(labels)",
        *_PLOTTED,
    ),
    "edge_test(close, position)": (),
    "scrutinize(close, position)": (".plot(ax)",),
    "optimal_block(earned)": (),
    "bootstrap(earned, progress=False)": (".bands", ".risk", ".sample_paths()", ".plot(ax)"),
    "simulate_forward(close, labels, progress=False)": _PLOTTED,
}
SEVERAL_SYMBOLS: dict[str, tuple[str, ...]] = {
    "load_markets(files)": (),
    "study(markets)": (
        ".edges",
        ".pooled",
        ".today",
        ".robustness",
        ".tables",
        ".plot(ax)",
        ".to_html(page)",
    ),
    "Ledger(ledger).update(studied)": (),
    "study(markets, forecasts={'fall': Question('drawdown')}).forecasts": (),
    "study(markets).decisions": (),
    "read_holdings(holdings_file)": (),
    "forecast_covariance(closes)": (),
    "forecast_risk(closes, weights=weights)": (".value_at_risk(5)", ".contributions(5)", ".scores"),
    "forecast_risk(closes, weights=weights).replay(close.index[600], close.index[700])": (),
    "classic_study(markets)": (),
    "sweep(markets, progress=False)": (".plot(ax)", ".save(folder / 'sweep.csv')"),
    "backtest(close, positions)": (".intervals(progress=False)", ".by_year()", ".plot(ax)"),
    "backtest_arrays(earned.to_numpy(), positions.to_numpy().T)": (),
    "compare_rules(table, n_paths=2000, progress=False)": (".summary()",),
    "allocate(closes, 'mean_reversion')": (),
    "portfolio(closes, positions / len(symbols))": (".edge_test()", ".scrutinize()"),
    "portfolio(closes, positions / len(symbols)).against()": (),
    "correlations_by_regime(table, labels)": (),
    "spa_test(table)": (),
    "romano_wolf(table)": (),
    "holm(table.iloc[-1].abs())": (),
    "deflated_sharpe(table)": (),
    "overfitting_probability(table)": (),
}
COMMANDS = ("report", "today", "risk", "forecast", "backtest", "classic", "sweep", "fetch")


class Inputs:
    """Generated markets, and what calls take that is made from them. Each is made on first use."""

    def __init__(self, days: int, n_symbols: int) -> None:
        self.days, self.symbols = days, [f"S{number}" for number in range(n_symbols)]
        self.folder = Path(tempfile.mkdtemp(dir=scratch()))
        self.page = self.folder / "report.html"
        self.timing = {} if days > 6000 else {"lookback": 252, "validation": 126}  # to fit in
        self.prices = self._market(0)
        self.close = self.prices["close"]
        self.returns = regimes.log_returns(self.close)
        self.earned = self.close.pct_change().iloc[1:]
        self.position = strategies.mean_reversion(self.close)
        self.labels = regimes.QuantileDetector().detect(self.prices).labels
        self.X = classifiers.direction_features(self.returns)
        self.y = classifiers.next_direction(self.returns)
        self.mixed = classifiers.direction_features(self.returns, continuous=True)
        self.volatility = classifiers.volatility_features(self.returns)
        self.p_up = classifiers.walk_forward(classifiers.DirichletNB(), self.X, self.y)["up"]
        self.patterns = classifiers.pattern_features(self.returns, 500).iloc[:-1]
        self.up = self.y[self.patterns.index]
        features = regimes.jump_features(self.returns).dropna()
        self.features = (features - features.mean()) / features.std()

    def names_in(self, code: str) -> dict[str, Any]:
        """The inputs that ``code`` mentions, and every public name."""
        words = set(re.findall(r"(?<![.\w])[A-Za-z]\w*", code))
        return PUBLIC | {word: getattr(self, word) for word in words & set(dir(self))}

    def command(self, name: str) -> list[str]:
        """The command on these markets. `fetch` asks a stand-in for Yahoo, in its own process."""
        if name == "fetch":
            from tests.data.fake_yahoo import FakeYahoo

            yahoo = FakeYahoo()
            for symbol, prices in self.markets.items():
                yahoo.serve(symbol, prices)
            return yahoo.command(self.folder, name, *self.symbols)
        out = (
            []
            if name in ("today", "risk", "forecast")
            else ["--out", tempfile.mkdtemp(dir=self.folder)]
        )
        return regimes_command(name, *self.files, *out)

    @cached_property
    def markets(self) -> dict[str, pd.DataFrame]:
        return {symbol: self._market(number) for number, symbol in enumerate(self.symbols)}

    @cached_property
    def files(self) -> list[Path]:
        for symbol, prices in self.markets.items():
            prices.round(4).to_csv(self.folder / f"{symbol}.csv")
        return [self.folder / f"{symbol}.csv" for symbol in self.symbols]

    @cached_property
    def closes(self) -> pd.DataFrame:
        return pd.DataFrame({symbol: prices["close"] for symbol, prices in self.markets.items()})

    @cached_property
    def returns_file(self) -> Path:
        self.earned.rename("return").to_csv(path := self.folder / "returns.csv")
        return path

    @cached_property
    def weights(self) -> dict[str, float]:
        return dict.fromkeys(self.symbols, 1 / len(self.symbols))

    @cached_property
    def holdings_file(self) -> Path:
        held = pd.DataFrame({"symbol": [*self.symbols, "cash"], "quantity": 10})
        held.to_csv(path := self.folder / "holdings.csv", index=False)
        return path

    @property
    def file(self) -> Path:
        return self.files[0]

    @cached_property
    def positions(self) -> pd.DataFrame:
        """A random rule for each symbol."""
        shape = self.days, len(self.symbols)
        sides = np.random.default_rng(_FIRST_SEED).integers(-1, 2, shape)
        return pd.DataFrame(sides, self.close.index, self.symbols, float)

    @cached_property
    def table(self) -> pd.DataFrame:
        return strategies.backtest(self.close, self.positions).returns

    @property
    def studied(self) -> regimes.Study:
        """New each time, or a repeat would be timed on the tables that the first run left."""
        study = regimes.study(self.markets)
        _ = study.today
        return study

    @property
    def ledger(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder), "ledger.db")

    @property
    def ax(self) -> Axes:
        return Figure().add_subplot()

    def _market(self, number: int) -> pd.DataFrame:
        return regimes.synthetic_prices(self.days, random_state=_FIRST_SEED + number)


@cache
def inputs(days: int, n_symbols: int) -> Inputs:
    """The inputs of one size, made once in each process."""
    return Inputs(days, n_symbols)
