"""The main job: in which regime does which rule pay, and what are tomorrow's odds?"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from _regimes_base.results import Result
from _regimes_base.writing import check_outputs, write_together
from regimes.detectors import as_detector
from regimes.report.charts._breadth import plot_breadth
from regimes.report.charts._edges import plot_edges
from regimes.report.page._sparkline import sparkline
from regimes.report.sentences._conclusions import worded
from regimes.report.sentences._findings import is_many
from regimes.research._analysis import Analysis
from regimes.research._document import Document
from regimes.research._inputs import Inputs
from regimes.research._method import Method
from regimes.research._rules import named_rules
from regimes.research._sizing import require_target
from regimes.research._workers import Workers
from regimes.research.sections import SECTIONS
from regimes.research.sections._breadth import shares
from regimes.research.sections._section import Charts, Section

from ._files import STUDY_FILES, save_study

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Study(Analysis, Result):
    """The result of :func:`study`. Each section is computed on first use, once.

    ``study["SPX"]`` is one symbol's part, with its regimes, chains, fans and forecasts.

    Attributes
    ----------
    failures : dict
        For each source that was left out, why.
    """

    def document(self, *names: str | Section, **drawing: Any) -> Document:
        """The plain results with these tables, or all: what the page and ``results.json`` show."""
        concluding = ("edges", "pooled") if is_many(self.subjects) else ("edges",)
        return worded(super().document(*concluding, *names or SECTIONS, **drawing))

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
        shown = edges.loc[:, "days":"net_bps_high"].assign(p_now=edges["p_now"])
        if self.rules:
            return shown.assign(mr_bps=edges["gross_bps"]).rename(columns={"mr_bps": "gross_bps"})
        return shown

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each row of ``edges``: the winner's return after costs, with its interval."""
        return plot_edges(self.edges, self.document("edges").bars, ax)

    def plot_breadth(self, ax: Axes | None = None) -> Axes:
        """Draw the share of the symbols in each regime over time."""
        return plot_breadth(self.document("breadth").tables["breadth"], ax)

    def to_html(self, path: str | os.PathLike[str], *, title: str | None = None) -> Path:
        """Write the report, one file that loads nothing from outside, and return its path."""
        path = Path(path).expanduser()
        check_outputs([path], self.files)
        write_together({path: self._page(title, full=False)[1]()})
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
        self._save(folder, title, executor, {}, {}, full)
        return folder / "report.html"

    def _save(
        self,
        folder: Path,
        title: str | None,
        executor: Executor | None,
        more: Mapping[str, pd.DataFrame],
        charts: Charts,
        full: bool,
    ) -> Document:
        """The command adds ``more`` tables, such as a live record, and their ``charts``."""
        names = [*STUDY_FILES, *(f"{name}.csv" for name in more)]
        check_outputs((folder / name for name in names), self.files)
        document, page = self._page(title, executor, more, charts, full=full)
        save_study(document, page, folder)
        return document

    def _page(
        self,
        title: str | None,
        executor: Executor | None = None,
        more: Mapping[str, pd.DataFrame] | None = None,
        charts: Charts | None = None,
        *,
        full: bool,
    ) -> tuple[Document, Callable[[], str]]:
        """The results, and a function that waits for their charts and gives the page."""
        from regimes.report.page import _rendering as page  # the daily job needs no templates

        if len(self.subjects) > page.ALL_IN_DETAIL_UP_TO:
            self.document(full=full)  # in one pass with the edges, which choose the symbols
        verdicts = self.document("edges")
        in_detail = page.strongest(verdicts.tables["edges"])
        drawings = page.Drawings(verdicts, executor)
        drawings.add(charts or {})
        document = self.document(in_detail=in_detail, draw=drawings.add, full=full)
        document = replace(document, tables={**document.tables, **(more or {})})
        if is_many(self.subjects):
            drawings.add({("breadth",): partial(plot_breadth, document.tables["breadth"])})
        sparks = {(name, "spark"): sparkline(s.detection) for name, s in self.subjects.items()}

        def rendered() -> str:
            page.load_templates()
            return page.render(document, in_detail, drawings.finished() | sparks, title)

        return document, rendered


def study(
    sources: Any,
    start: Any = None,
    end: Any = None,
    *,
    detector: Any = "quantile",
    rules: Any = None,
    cost_bps: float = 1.0,
    delay: int = 0,
    fill: str = "close",
    evaluate_from: Any = None,
    hindsight: bool = False,
    lags: int = 5,
    min_train: int = 504,
    n_paths: int = 2_000,
    horizon: int = 21,
    tail: float = 0.01,
    size_by: str = "recent",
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
    cost_bps : float
        The cost of trading one unit; going from long to short trades two.
    delay : int
        Bars between a signal and its trade.
    fill : str
        "close", "next_open", "overnight" or "intraday"; see :class:`strategies.Terms`. A market
        whose opens are not real is left out, with the period named.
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
    random_state : int
    n_jobs : int, optional
        The local cores to use; by default all. It never changes a result.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, such as "tcp://host:8786", to study the symbols on.
    **reading
        ``symbol``, ``date_order``, ``decimal`` and ``offline``, as in :func:`load_prices`.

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
            "cost_bps": cost_bps,
            "delay": delay,
            "fill": fill,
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
    detector = as_detector(detector, hindsight=method.hindsight)
    rules = named_rules(rules, method.hindsight) or None  # a mistake fails before any download
    require_target(method.size_by, (rules or {}).values())
    workers = Workers(n_jobs, scheduler)
    return Study.of(Inputs.load(sources, start, end, **reading), detector, method, rules, workers)
