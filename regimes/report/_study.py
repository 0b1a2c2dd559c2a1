"""The main job: in which regime does which rule pay, and what are tomorrow's odds?"""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

import strategies
from _regimes_base.causality import weakest
from _regimes_base.checks import unknown
from _regimes_base.clock import ClockLike
from _regimes_base.results import Result
from _regimes_base.writing import check_outputs, write_together
from regimes.data import Market
from regimes.data._sources import Source
from regimes.detectors import CustomDetector, as_detector, detector_name
from regimes.forecasts.questions import Question, as_questions
from regimes.report.charts._breadth import plot_breadth
from regimes.report.charts._edges import plot_edges
from regimes.report.page._sparkline import sparkline
from regimes.report.sentences._conclusions import worded
from regimes.report.sentences._findings import is_many
from regimes.research._account_risk import AccountRisk, HeldWeights
from regimes.research._backtest import portfolio_document
from regimes.research._context import ImpliedSources, MarketSource, in_context
from regimes.research._decisions import Decision, Decisions, decide_each, decide_together
from regimes.research._document import Document, provenance, terms_settings
from regimes.research._inputs import Inputs
from regimes.research._method import Method, TermsOptions
from regimes.research._policies import TradeEdges
from regimes.research._portfolio import TradedPortfolio, trade_portfolio
from regimes.research._questions import with_answers
from regimes.research._rules import named_rules, require_target
from regimes.research._strategy import Strategy
from regimes.research._symbol_study import SymbolStudy
from regimes.research._tables import StudyTables, sections_for
from regimes.research._workers import Workers
from regimes.research.sections._all import SECTIONS, TABLES
from regimes.research.sections._breadth import shares
from regimes.research.sections._risk import VARIANCES
from regimes.research.sections._section import Charts, Section

from ._files import STUDY_FILES, save_study

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.axes import Axes

logger = logging.getLogger("regimes.research")


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """The result of :func:`study`. Each part is computed on first use, once.

    ``study["SPX"]`` is one symbol's part, with its regimes, positions, fans and forecasts.

    Attributes
    ----------
    failures : dict
        For each source that was left out, why.
    """

    strategy: Strategy
    inputs: Inputs
    parts: dict[str, SymbolStudy]
    failures: dict[str, str]
    workers: Workers
    holdings: HeldWeights | None = None

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        strategy: Strategy,
        workers: Workers,
        holdings: HeldWeights | None = None,
    ) -> Self:
        """The study of markets that are already loaded, and of a broker's ``holdings``."""
        strategy = replace(strategy, n_markets=inputs.n_sources)
        prepare = partial(_prepared, strategy=strategy)
        parts, failures = inputs.each(prepare, workers if strategy.is_built_in else None)
        for symbol in parts.keys() & inputs.answers.keys():
            parts[symbol] = replace(parts[symbol], answers=inputs.answers[symbol])
        return cls(strategy, inputs, parts, failures, workers, holdings)

    def __getitem__(self, symbol: str) -> SymbolStudy:
        if symbol not in self.parts:
            raise KeyError(self.failures.get(symbol) or unknown("symbol", symbol, self.parts))
        return self.parts[symbol]

    def __iter__(self) -> Iterator[str]:
        return iter(self.parts)

    @property
    def markets(self) -> dict[str, Market]:
        """Each symbol's prices, source and data quality."""
        return {symbol: part.market for symbol, part in self.parts.items()}

    @cached_property
    def hindsight(self) -> bool:
        """Whether the regimes or the rules that are tested used later prices."""
        return any(part.causality == "hindsight" for part in self.parts.values())

    @property
    def decisions(self) -> dict[str, Decision]:
        """For each symbol, what the strategy has held and the order that is now due."""
        return self.decided.by_symbol

    @cached_property
    def decided(self) -> Decisions:
        """The ``decisions``, and why the strategy could not be run on any other symbol."""
        if self.traded_portfolio is None:
            return decide_each(self.strategy, self.parts, self.workers)
        return decide_together(self.strategy, self.traded_portfolio)

    @property
    def portfolio(self) -> strategies.Portfolio | None:
        """The account of all the symbols together, if they are traded so."""
        return self.traded_portfolio and self.traded_portfolio.account

    @cached_property
    def traded_portfolio(self) -> TradedPortfolio | None:
        """It also holds any symbols that are too short to study."""
        if (plan := self.strategy.portfolio) is None:
            return None
        return trade_portfolio(self.strategy, plan, self.inputs, self.workers)

    @cached_property
    def account_risk(self) -> AccountRisk | None:
        """What the holdings, or else the portfolio, could lose; None if there is neither."""
        if (held := self.holdings) is None:
            if self.traded_portfolio is None:
                return None
            held = HeldWeights.of_portfolio(self.traded_portfolio)
        return self.risk_of(held)

    def risk_of(self, held: HeldWeights) -> AccountRisk | None:
        """What these weights of the study's markets could lose; None if that cannot be told."""
        rows = self._tables.tables([VARIANCES], ())[VARIANCES.name]
        variances = {
            symbol: pd.DataFrame(each, self[symbol].market.prices.index)
            for symbol, each in zip(rows["symbol"], rows["by_horizon"], strict=True)
        }
        try:
            return AccountRisk.of(held, self.strategy.method, variances=variances)
        except ValueError as error:
            logger.warning("The portfolio's risk is not forecast. %s", error)
            return None

    def document(
        self,
        *names: str | Section,
        in_detail: Collection[str] = (),
        draw: Callable[[Charts], object] | None = None,
        full: bool = True,
        without: Collection[str] = (),
    ) -> Document:
        """The plain results with these tables, or all: what the page and ``results.json`` show.

        ``draw`` is handed the charts of each symbol ``in_detail`` as soon as they can be drawn.
        Unless ``full``, only those symbols get the costly tables, and the settings say so.
        ``without`` names columns to leave out, as the "records" of ``today``.
        """
        concluding = ("edges", "pooled") if is_many(self.parts) else ("edges",)
        sections = sections_for([*concluding, *(names or TABLES)], without)
        shown, settings = [symbol for symbol in self if symbol in in_detail], self._settings
        has_account = (
            bool(self.holdings or self.strategy.portfolio) and SECTIONS["today"] in sections
        )
        for_account = [VARIANCES] if has_account else []  # while each market's forecast is at hand
        tables = self._tables.tables(
            [*sections, *for_account], self.parts if full else shown, shown, draw
        )
        tables.pop(VARIANCES.name, None)
        if has_account and not names and self.account_risk is not None:
            tables |= self.account_risk.tables(in_full=True)
        costly = [each.name.replace("_", " ") for each in sections if each.is_costly]
        if costly and not full and len(shown) < len(self.parts):
            settings = settings | {"in_detail": shown, "left_out": costly}
        labels = weakest(*(part.detection.causality for part in self.parts.values()))
        rules = weakest(*(part.rule_causality for part in self.parts.values()))
        failures = self.failures
        if "strategy" in tables:
            rules, failures = (
                weakest(rules, self.decided.causality),
                failures | self.decided.failures,
            )
        document = Document(settings, self._provenance, failures, tables).marked(labels, rules)
        return worded(document)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each symbol and regime: which rule wins there, and the verdict."""
        return self.document("edges").tables["edges"]

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """A row for each regime, like those of ``edges``, for all the symbols together.

        Each date counts once, with its mean over the symbols then in that regime. Use it with many
        symbols, where no single row survives the adjustment though the effect may be general.
        """
        return self.document("pooled").tables["pooled"]

    @cached_property
    def breadth(self) -> pd.DataFrame:
        """Dates by regimes: the share of the symbols in each."""
        return shares(self.document("breadth").tables["breadth"])

    @cached_property
    def today(self) -> pd.DataFrame:
        """A row for each symbol: its regime, tomorrow's odds and the verdict that applies."""
        return self.document("today").tables["today"]

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """A row for each symbol and forecast of your own: its last probability, and its record."""
        return self.document("forecasts").tables["forecasts"]

    @cached_property
    def robustness(self) -> pd.DataFrame:
        """For each row of ``edges``, the winner's result after costs under each check."""
        return self.document("robustness").tables["robustness"]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name, as ``results.json`` and the CSV files hold them."""
        return self.document().tables

    @property
    def conclusion(self) -> str:
        """The answer in plain sentences."""
        return self.document("edges").conclusion

    @property
    def title(self) -> str:
        notices = [f"{s}: {text}" for s, market in self.markets.items() for text in market.notices]
        left_out = [f"Left out. {message}" for message in self.failures.values()]
        return "\n".join([self.conclusion, *notices, *left_out])

    def summary(self) -> pd.DataFrame:
        edges = self.edges.set_index(["symbol", "regime"])
        expected = edges.loc[:, "expected_bps":"p_gain"]
        past = ["net_bps", "net_bps_low", "net_bps_high", "p_now", "days"]
        gross = "gross_bps" if self.strategy.tested else "mr_bps"
        return edges[["rule", "verdict", *expected, *past, gross, "t", "p_adjusted"]]

    @property
    def _bar(self) -> str:
        bars = {part._bar for part in self.parts.values()}
        return bars.pop() if len(bars) == 1 else "bar"

    def _printed(self) -> pd.DataFrame:
        expected = ["expected_bps", "expected_bps_low", "expected_bps_high"]
        return self.summary()[["rule", "verdict", *expected, "net_bps", "p_adjusted"]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each row of ``edges``: the expected result with its interval, and the past one."""
        return plot_edges(self.edges, self.document("edges").bars, ax)

    def plot_breadth(self, ax: Axes | None = None) -> Axes:
        """Draw the share of the symbols in each regime over time."""
        return plot_breadth(self.document("breadth").tables["breadth"], ax)

    def to_html(self, path: str | os.PathLike[str], *, title: str | None = None) -> Path:
        """Write the report, one file that loads nothing from outside, and return its path."""
        path = Path(path).expanduser()
        check_outputs([path], self.inputs.files)
        write_together({path: self._page(title, None, {}, full=False)[1]()})
        return path

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        title: str | None = None,
        executor: Executor | None = None,
        full: bool = True,
    ) -> Path:
        """Write ``report.html``, ``results.json`` and the CSV tables; return the page's path.

        Give a pool of processes as ``executor`` to draw the charts in it. Without ``full``, a
        study of many symbols simulates and compares models only for those that the page shows in
        detail.
        """
        folder = Path(folder).expanduser()
        self.write(folder, title, executor, {}, full)
        return folder / "report.html"

    def write(
        self,
        folder: Path,
        title: str | None,
        executor: Executor | None,
        more: Mapping[str, pd.DataFrame],
        full: bool,
    ) -> Document:
        """:meth:`save` for the command, which adds ``more`` tables, such as a live record."""
        check_outputs((folder / name for name in STUDY_FILES), self.inputs.files)
        document, page = self._page(title, executor, more, full=full)
        save_study(document, page, folder, self.inputs.files)
        return document

    def _page(
        self,
        title: str | None,
        executor: Executor | None,
        more: Mapping[str, pd.DataFrame],
        *,
        full: bool,
    ) -> tuple[Document, Callable[[], str]]:
        """The results, and a function that waits for their charts and gives the page."""
        from regimes.report.page import _rendering as page  # the daily job needs no templates

        if len(self.parts) > page.ALL_IN_DETAIL_UP_TO:
            self.document(full=full)  # in one pass with the edges, which choose the symbols
        verdicts = self.document("edges")
        in_detail = page.strongest(verdicts.tables["edges"])
        drawings = page.Drawings(verdicts, executor)
        document = self.document(in_detail=in_detail, draw=drawings.add, full=full)
        of_accounts, charts = self._accounts(in_detail)
        drawings.add(charts)
        document = replace(document, tables={**document.tables, **of_accounts, **more})
        if is_many(self.parts):
            drawings.add({("breadth",): partial(plot_breadth, document.tables["breadth"])})
        sparks = {(name, "spark"): sparkline(part.detection) for name, part in self.parts.items()}

        def rendered() -> str:
            page.load_templates()
            return page.render(document, in_detail, drawings.finished() | sparks, title)

        return document, rendered

    def _accounts(self, in_detail: Collection[str]) -> tuple[dict[str, pd.DataFrame], Charts]:
        """The tables and charts of the portfolio, or the charts of the symbols that were traded."""
        if self.traded_portfolio is None:
            traded = (s for s, own in self.decisions.items() if s in in_detail and own.test)
            return {}, {(symbol, "account"): self[symbol].backtest.plot for symbol in traded}
        found, charts = portfolio_document(self.strategy, self.traded_portfolio, {})
        tables = worded(found).tables
        return {f"portfolio_{name}": tables[name] for name in tables if name != "daily"}, charts

    @cached_property
    def _tables(self) -> StudyTables:
        return StudyTables(self.parts, self.workers, len(self.failures), lambda: self.decided)

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        return provenance(self.markets, self.strategy.method.seed)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        strategy = self.strategy
        detector = {"name": next(iter(self.parts.values())).detection.name}
        if not isinstance(strategy.detector, CustomDetector):
            detector |= vars(strategy.detector)
        return {
            **terms_settings(strategy.terms),
            **strategy.method.model_dump(),
            "detector": detector,
            "detector_name": detector_name(strategy.detector),
            "rules": list(strategy.tested) or None,
            "strategy": None if strategy.is_default else strategy.name,
            "in_detail": None,
            "left_out": [],
        }


def _prepared(market: Market, strategy: Strategy) -> SymbolStudy:
    market.quality, market.digest  # noqa: B018 (every output needs them, so share out the work)
    return SymbolStudy.of(market, strategy)


def study(
    sources: Any,
    start: Any = None,
    end: Any = None,
    *,
    detector: Any = "quantile",
    rules: Any = None,
    series: Mapping[str, Source] | None = None,
    forecasts: Mapping[str, Question | Mapping[str, Any]] | None = None,
    closes_at: Mapping[str, ClockLike] | None = None,
    cost_bps: float = strategies.Terms.cost_bps,
    delay: int = strategies.Terms.delay,
    fill: str = strategies.Terms.fill,
    borrow_rate: float = strategies.Terms.borrow_rate,
    cash_rate: float | pd.Series | None = None,
    evaluate_from: Any = None,
    hindsight: bool = False,
    lags: int = 5,
    min_train: int = 504,
    n_paths: int = 2_000,
    horizon: int = 21,
    tail: float = 0.01,
    size_by: str = "recent",
    market: MarketSource = None,
    implied: ImpliedSources = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **reading: Any,
) -> Study:
    """Study mean reversion against follow-through in each regime of each market.

    Start here: it gives a verdict for each market and regime, today's forecasts and the report. Use
    :func:`sweep` to try many settings, and :func:`strategies.backtest` for one rule's account.

    Parameters
    ----------
    sources : list or dict
        Tickers, files or pandas objects, or ``{name: prices}``. A source that cannot be read is
        logged and left out; it is an error if none can be.
    start, end : date, optional
        The first and last day, both included.
    detector
        "quantile", "hmm", "jump", "garch" or "trend"; a detector; a function of prices; or labels.
    rules : list or dict, optional
        Test these in place of the usual two: names such as "ibs", rules, functions of prices or
        positions. Each has a row in each regime, and all count in the adjusted p-values.
    series : mapping, optional
        Outside files, tickers or Series by name, such as ``{"vix": "VIX.csv"}``. Each is a column
        of the bars that rules and detectors get, as it was known at each close.
    forecasts : mapping, optional
        Your own forecasts by name, each a :class:`Question` or a dict of its settings. Each is in
        ``study.forecasts`` and ``study[symbol].answers``, and is a column of the rules' bars.
    closes_at : mapping, optional
        For a symbol or a series, the time of day at which it is known; see :func:`closing_at`.
    cost_bps : float
        The cost of trading one unit; going from long to short trades two.
    delay : int
        Bars between a signal and its trade.
    fill : str
        "close", "next_open", "overnight" or "intraday"; see :class:`strategies.Terms`. A market
        whose opens are not real is left out, with the period named.
    borrow_rate : float
        The yearly fee on short positions; 0.01 is 1%.
    cash_rate : float or Series, optional
        The yearly rate that cash earns and leverage pays. Results are then over cash.
    evaluate_from : date, optional
        Let the regimes, rules and forecasts warm up on all the history, and judge from this day.
    hindsight : bool
        Allow a detector or rule of your own that looks ahead, which is otherwise refused.
    lags, min_train : int
        The forecast uses the last ``lags`` directions, and is scored after ``min_train`` bars.
    n_paths, horizon : int
        The paths of each simulation, and the bars that the forward one covers.
    tail : float
        The chance of a loss beyond the value at risk.
    size_by : str
        What a rule's ``target_volatility`` divides by: the "recent" volatility or its "forecast".
    market, implied : optional
        What the forecasts of risk and regime know beyond each symbol's bars: a market, and one or
        several implied volatilities, each a ticker, a file or prices. For US listings from Yahoo
        they are SPX and the VIX by default; False turns one off.
    random_state : int
    n_jobs : int, optional
        The local cores to use; by default all. It never changes a result.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, such as "tcp://host:8786", to study the symbols on.
    **reading
        ``symbol``, ``currency``, ``offline`` and the other arguments of :func:`load_prices`.

    References
    ----------
    Werner (2014), "Trading in a low vol world".

    Examples
    --------
    >>> import regimes
    >>> edges = study(regimes.sample_prices()).edges
    >>> edges[["symbol", "regime", "days", "mr_bps", "t", "verdict"]].round(2)
                 symbol regime  days  mr_bps     t verdict
    0           S&P 500    low  3084    2.88  2.15    none
    1           S&P 500   high  1674   11.21  2.92 unproven
    2  Nasdaq Composite    low  3546    1.79  1.08    none
    3  Nasdaq Composite   high  1212    0.02  0.00    none
    """
    method = Method.checked(
        {
            "evaluate_from": evaluate_from,
            "hindsight": hindsight,
            "lags": lags,
            "min_train": min_train,
            "n_paths": n_paths,
            "horizon": horizon,
            "tail": tail,
            "size_by": size_by,
            "seed": random_state,
        }
    )
    options = TermsOptions.checked({"cost_bps": cost_bps, "delay": delay, "fill": fill})
    terms, tested = options.terms_at(borrow_rate, cash_rate), named_rules(rules, method.hindsight)
    require_target(method.size_by, tested.values())
    detector = as_detector(detector, hindsight=method.hindsight)
    strategy, workers = (
        Strategy(terms, method, detector, TradeEdges(tested), tested),
        Workers(n_jobs, scheduler),
    )
    questions, inputs = (
        as_questions(forecasts),
        Inputs.load(sources, start, end, closes_at=closes_at, **reading),
    )
    inputs = inputs.declaring(series, closes_at, reading)
    inputs = in_context(inputs, market, implied, closes_at, reading)
    return Study.of(with_answers(inputs, questions, detector, method, workers), strategy, workers)
