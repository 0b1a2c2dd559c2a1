"""A study: every market's part and the strategy's decisions, with their tables and page."""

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
from _regimes_base.results import Result
from _regimes_base.wording import shared_bar
from _regimes_base.writing import check_outputs, write_together
from regimes.data import Market
from regimes.detectors import CustomDetector, Detection, detector_name
from regimes.report.charts._breadth import plot_breadth
from regimes.report.charts._edges import plot_edges
from regimes.report.page._sparkline import sparkline
from regimes.report.sentences._conclusions import worded
from regimes.report.sentences._findings import is_many
from regimes.research._account_risk import AccountRisk, HeldWeights
from regimes.research._backtest import portfolio_document
from regimes.research._decisions import Decision, Decisions, decide_each, decide_together
from regimes.research._document import Document, provenance, terms_settings
from regimes.research._inputs import Inputs
from regimes.research._portfolio import TradedPortfolio, trade_portfolio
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

    See Also
    --------
    SymbolStudy : One market's regimes, positions and forecasts.
    Ledger : Keeps a study's forecasts, and scores them later.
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
        # Those that come back from another process bring their quality checks with them.
        checked = {symbol: part.market for symbol, part in parts.items()}
        inputs = inputs._replace(markets=inputs.markets | checked)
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
        return shared_bar(part._bar for part in self.parts.values())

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
        for symbol in (symbol for symbol in self if symbol in in_detail):  # these need no waiting
            drawings.add(_regime_charts(symbol, self[symbol].detection))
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


def _regime_charts(symbol: str, found: Detection) -> Charts:
    charts: Charts = {(symbol, "prices"): found.plot}
    if found.signal is not None or found.probabilities is not None:
        charts[symbol, "signal"] = found.plot_signal
    return charts
