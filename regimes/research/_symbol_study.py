"""Everything that a study finds about one market. Each section is computed on first use, once."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import pandas as pd

import classifiers
import strategies
from _regimes_base.alignment import first_row
from _regimes_base.bars import require_real_opens
from _regimes_base.causality import Causality, weakest
from _regimes_base.results import Result
from _regimes_base.series import periods_per_year, price_table, usual_horizons, week_and_month
from _regimes_base.wording import bar_name
from regimes.data import Market
from regimes.data._series import is_behind
from regimes.detectors import USUAL_DETECTORS, Detection, Detector
from regimes.forecasts import Forecast
from regimes.forecasts.odds import RegimeForecast
from regimes.forecasts.odds._run import regime_odds
from regimes.forecasts.questions import Answer, Asking, Question
from regimes.forecasts.risk import RiskForecast, risk_in_context
from regimes.forecasts.risk._forecasters import LONGEST_HORIZON
from regimes.forecasts.risk._history import TooShortError
from regimes.markov import RegimeChains, regime_chains
from regimes.returns import directions, log_returns
from strategies.rules import DecidedPositions

from . import _forecasts as forecasts
from ._context import context_of
from ._forecast_trading import trade_forecasts
from ._method import Method
from ._policies import run_rules
from ._regime_tests import RegimeTest, RegimeTester
from ._strategy import Signals, Strategy
from ._verdicts import FEWEST_DAYS, why_untradable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MODELS = (
    "base rate",
    "Markov chain",
    "naive Bayes",
    "averaged naive Bayes",
    "logistic regression",
)

logger = logging.getLogger("regimes.research")


@dataclass(frozen=True, eq=False, repr=False)
class SymbolStudy(Result):
    """One market's part of a study, as ``study[symbol]`` gives it.

    Use it to look behind a row of a table, at the regimes, simulations and forecasts themselves.
    Each is computed on first use, once.

    Attributes
    ----------
    tested
        The positions of each rule that the study was asked to test.
    first
        The row from which results are judged.
    answers
        Your own forecasts, by name.

    Examples
    --------
    >>> import regimes
    >>> part = regimes.study(regimes.sample_prices())["S&P 500"]
    >>> part.regime, list(part.odds)
    ('high', [5, 21])
    """

    market: Market
    strategy: Strategy
    detection: Detection
    tested: dict[str, DecidedPositions]
    first: int
    answers: Mapping[str, Answer] = field(default_factory=dict)

    @classmethod
    def of(cls, market: Market, strategy: Strategy) -> Self:
        """Refuses a market that cannot be studied in this way, so that no later step fails."""
        prices, method = market.prices, strategy.method
        first = first_row(prices.index, method.evaluate_from)
        if strategy.terms.fill != "close":
            require_real_opens(price_table(prices), strategy.terms.fill, first)
        detection = strategy.detector.detect(prices)
        return cls(
            market,
            strategy,
            detection,
            run_rules(prices, context_of(market), strategy.tested, method),
            first,
        )

    def portable(self) -> Self:
        """Without the user's code, which has run by now and which another process may lack."""
        return replace(self, strategy=self.strategy.portable(self.detection, self.tested))

    @property
    def method(self) -> Method:
        return self.strategy.method

    @property
    def terms(self) -> strategies.Terms:
        return self.strategy.terms

    @property
    def detector(self) -> Detector:
        return self.strategy.detector

    @property
    def rule_causality(self) -> Causality:
        """What is known of the look-ahead of the rules that are tested."""
        return weakest("built in", *(each.causality for each in self.tested.values()))

    @property
    def causality(self) -> Causality:
        """What is known of the look-ahead of the labels and those rules together."""
        return weakest(self.detection.causality, self.rule_causality)

    @property
    def title(self) -> str:
        return "\n".join([f"{self.market.name}. {self.detection.title}", *self.warnings])

    def summary(self) -> pd.DataFrame:
        return self.detection.summary()

    @property
    def _bar(self) -> str:
        return self.detection._bar

    def plot(self, ax: Axes | None = None) -> Axes:
        """Prices shaded by regime."""
        return self.detection.plot(ax)

    @property
    def close(self) -> pd.Series:
        return self.detection.close

    @property
    def labels(self) -> pd.Series:
        return self.detection.labels

    @cached_property
    def regime(self) -> Hashable | None:
        """The regime at the last close."""
        last = self.labels.iloc[-1]
        return None if pd.isna(last) else last

    @cached_property
    def returns(self) -> pd.Series:
        """Log returns."""
        return log_returns(self.close)

    @cached_property
    def periods_per_year(self) -> float:
        return periods_per_year(self.close.index)

    @property
    def bar(self) -> str:
        """What one bar is called: "day", "week" and so on."""
        return bar_name(self.periods_per_year)

    @cached_property
    def warnings(self) -> list[str]:
        """Whatever may make these results wrong or out of date."""
        found = [*self.market.warnings]
        if not self.detection.converged:
            found.append(f"Some fits of the {self.detection.name} detector have not converged.")
        return found + [
            f"{whose} ends before the prices do. Bring it up to date." for whose in self._behind
        ]

    @property
    def series_is_behind(self) -> bool:
        """Whether an outside series, such as the VIX, lacks its value for the last close."""
        return bool(self._behind)

    @cached_property
    def _behind(self) -> list[str]:
        watched = [
            f"The detector's {name}"
            for name, values in self.detector.outside_values.items()
            if is_behind(values, self.market.prices)
        ]
        return watched + [f"The series {name}" for name in self.market.series_behind]

    @cached_property
    def doubt(self) -> str:
        """How the prices could fake a forecast's skill, which is then not scored; or ""."""
        judged = self.market.prices.iloc[self.first :]
        return why_untradable(self.market) or strategies.price_doubt(judged)

    @cached_property
    def signals(self) -> Signals:
        """What the strategy decided at each close, before any delay."""
        return self.strategy.signals(self.market, self.detection, self.tested)

    @cached_property
    def backtest(self) -> strategies.Backtest:
        """The account of following the strategy in this market."""
        return self.strategy.backtest(self.market, self.signals)

    @property
    def positions(self) -> pd.Series:
        """What the strategy held from each close, by what was known then. The last is today's."""
        return self.backtest.positions

    @cached_property
    def tester(self) -> RegimeTester:
        prices = price_table(self.market.prices)
        return RegimeTester(prices, self.detection, self.tested, self.terms, self.first)

    @property
    def regime_tests(self) -> list[RegimeTest]:
        """The test behind each of this symbol's rows in ``edges``."""
        return self.tester.tests

    @cached_property
    def robustness(self) -> pd.DataFrame:
        """For each of those with results, the result after costs under each check."""
        return self.tester.checks()

    @cached_property
    def fans(self) -> dict[Hashable, strategies.RuleComparison]:
        """The rules bootstrapped on the same draws, in each regime that has enough bars."""
        enough = {each.regime: None for each in self.regime_tests if each.test.days >= FEWEST_DAYS}
        return {
            regime: strategies.compare_rules(
                {rule: self.tester.results(rule, regime) for rule in self.tester.rules},
                n_paths=self.method.n_paths,
                random_state=self.method.seed,
                periods_per_year=self.periods_per_year,
            )
            for regime in enough
        }

    @cached_property
    def chains(self) -> RegimeChains:
        """The chain of up and down bars in each regime, with Bayes factors."""
        judged = slice(self.close.index[self.first], None)
        return regime_chains(directions(self.returns[judged]), self.labels[judged])

    @property
    def week(self) -> int:
        """The bars in a week, and at least one."""
        return week_and_month(self.periods_per_year)[0]

    @property
    def month(self) -> int:
        """The bars in a month, and at least one."""
        return week_and_month(self.periods_per_year)[1]

    @cached_property
    def risk(self) -> RiskForecast | None:
        """Volatility and losses a bar, a week and a month ahead; None in the first weeks."""
        prices, since = price_table(self.market.prices), self.method.evaluate_from
        horizons = usual_horizons(self.periods_per_year)
        try:
            return risk_in_context(prices, horizons, context_of(self.market), since)
        except TooShortError:
            return None

    @cached_property
    def forward(self) -> strategies.ForwardSimulation | None:
        """The study's rules over the coming ``horizon`` bars of the market that ``risk`` expects.

        None if the history has too little to draw from, such as under 100 bars of this regime.
        """
        if (self.labels == self.regime).sum() < FEWEST_DAYS:
            return None
        try:
            forward = strategies.simulate_forward(
                self.market.prices,
                self.labels,
                rules=self.strategy.named_rules(self.labels),
                horizon=self.method.horizon,
                n_paths=self.method.n_paths,
                terms=self.terms,
                risk=self.risk if self.method.horizon <= LONGEST_HORIZON else None,
                evaluate_from=self.method.evaluate_from,
                random_state=self.method.seed,
            )
        except ValueError as error:
            logger.warning("%s is not simulated forward. %s", self.market.name, error)
            return None
        for rule, reason in forward.left_out.items():
            logger.warning("%s is not simulated forward on %s: %s.", rule, self.market.name, reason)
        return forward

    @property
    def odds_horizons(self) -> dict[str, int]:
        """The bars in a "week" and in a "month", if a bar is no longer than that."""
        spans = {"week": (self.week, 52), "month": (self.month, 12)}
        return {name: bars for name, (bars, n) in spans.items() if self.periods_per_year > 0.9 * n}

    @cached_property
    def odds(self) -> dict[int, RegimeForecast]:
        """The odds of each regime, by those horizons that have enough history."""
        found = {bars: self.odds_at(bars) for bars in self.odds_horizons.values()}
        return {bars: odds for bars, odds in found.items() if odds}

    def odds_at(self, bars: int) -> RegimeForecast | None:
        """The odds of each regime so many bars on; None without enough history."""
        if self.risk is not None and bars not in self._odds:
            odds = regime_odds(self.detector, self.detection, self.market.prices, self.risk, bars)
            self._odds[bars] = odds and odds.scored_from(self._first_odds_scored)
        return self._odds.get(bars)

    @cached_property
    def _odds(self) -> dict[int, RegimeForecast | None]:
        return {}

    @property
    def _first_odds_scored(self) -> int:
        return max(self.first, int((self.labels.array.codes >= 0).argmax()) + self.method.min_train)

    @cached_property
    def forecast(self) -> classifiers.DirectionForecast:
        """The next bar's odds and their record: the answer to the default `Question`."""
        return self._direction.walked

    @cached_property
    def forecasts(self) -> tuple[Forecast, ...]:
        """Every forecast of this market in one form: direction, regime, risk, and your own."""
        found = list(forecasts.of_regimes(self.odds, self._first_odds_scored))
        if (risk := self.risk) is not None:
            horizons, tail = sorted({self.week, self.month}), self.method.tail
            found += [forecasts.of_variance(risk, bars, self.first) for bars in horizons]
            limits, followed = risk.value_at_risk(1, tail), forecasts.next_returns(self.close)
            found.append(forecasts.of_loss(limits, followed, tail, self.first))
        return (
            forecasts.of_direction(self.forecast, self.close, self.method.lags),
            *(forecasts.informed_by(context_of(self.market), each) for each in found),
            *self.answers.values(),
        )

    @cached_property
    def models(self) -> classifiers.ModelComparison | None:
        """Five forecasters on the same bars; None with a ``doubt``, or too few bars to score."""
        if self.doubt or pd.isna(self.forecast.estimate("brier_skill").low):
            return None
        return classifiers.compare_models(
            self._direction.features,
            self._direction.outcomes,
            regime=self.labels,
            models=_MODELS,
            min_train=self._direction.min_train,
        )

    @cached_property
    def model_profits(self) -> pd.DataFrame | None:
        """What trading each of those forecasts made after costs."""
        if self.models is None:
            return None
        return trade_forecasts(
            self.market.prices,
            self.models.probabilities,
            terms=self.terms,
            evaluate_from=self.method.evaluate_from,
        )

    @cached_property
    def other_labels(self) -> dict[str, pd.Series]:
        """The last label of each other built-in detector, where the history is long enough."""
        found = {}
        for name, detector in USUAL_DETECTORS.items():
            if not isinstance(self.detector, detector):
                with contextlib.suppress(ValueError):
                    found[name] = detector().last_label(self.market.prices)
        return found

    @cached_property
    def _direction(self) -> Asking:
        question, detection, method = Question(lags=self.method.lags), self.detection, self.method
        bars = self.close.to_frame("close")
        asking = Asking(question, bars, lambda: detection, method.min_train, method.seed)
        if not self.first:
            return asking
        unjudged = self.first - 1 - asking.features.notna().all(axis="columns").to_numpy().argmax()
        return replace(asking, min_train=max(method.min_train, int(unjudged)))
