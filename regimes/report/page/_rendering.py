"""Fill the report's templates from a results document."""

import base64
import contextlib
import hashlib
import math
import pickle
import re
from collections.abc import Callable, Collection, Hashable, Mapping
from concurrent.futures import Executor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from _regimes_base.cache import cache_dir
from regimes import __version__
from regimes.report.charts import _figures as figures
from regimes.report.charts._edges import MOST_ROWS, height_for, plot_edges
from regimes.report.charts._figures import Chart
from regimes.report.sentences import _account as account
from regimes.report.sentences import _direction as direction
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _live as live
from regimes.report.sentences import _news as news
from regimes.report.sentences import _orders as orders
from regimes.report.sentences import _positions as positions
from regimes.report.sentences import _questions as questions
from regimes.report.sentences import _regime as regime
from regimes.report.sentences import _risk as risk
from regimes.report.sentences import _setup as setup
from regimes.report.sentences import _universe as universe
from regimes.report.sentences._conclusions import headlines
from regimes.research._document import Document
from regimes.research._verdicts import ALL_IN_DETAIL_UP_TO as ALL_IN_DETAIL_UP_TO
from regimes.research._verdicts import FEWEST_DAYS, STRONGEST_IN_DETAIL
from regimes.research.sections._section import Charts

from . import _answers as answers
from . import _overview as overview
from ._account import AccountView
from ._symbols import by_symbol

_DEFAULT_TITLE = "Mean reversion or follow-through?"


class Drawings:
    """The page's charts. With an ``executor`` they are drawn there, while the study goes on."""

    def __init__(self, study: Document, executor: Executor | None) -> None:
        edges, bars = study.tables["edges"], study.bars
        self._executor = executor
        self._results: list[Callable[[], tuple[Hashable, Markup]]] = []
        self._start(Chart("edges", partial(plot_edges, edges, bars), height_for(edges)))

    def add(self, charts: Charts) -> None:
        for key, plot in charts.items():
            self._start(Chart(key, plot))

    def finished(self) -> dict[Hashable, Markup]:
        return dict(result() for result in self._results)

    def _start(self, chart: Chart) -> None:
        if self._executor is None:
            self._results.append(partial(figures.svg, chart))
        else:  # a pool would pickle it later, from its own thread, while this one still uses it
            self._results.append(self._executor.submit(_unpickled_svg, pickle.dumps(chart)).result)


def strongest(edges: pd.DataFrame) -> set[str]:
    """The symbols that get charts and evidence."""
    ranked = findings.strongest(edges)["symbol"].unique()
    return set(ranked if len(ranked) <= ALL_IN_DETAIL_UP_TO else ranked[:STRONGEST_IN_DETAIL])


def render(
    document: Document,
    in_detail: Collection[str],
    charts: Mapping[Hashable, Markup],
    title: str | None = None,
) -> str:
    """The whole page."""
    inputs, bars = document.inputs, document.bars
    # The history of breadth is long, and only drawn.
    tables = {name: document.rows(name) for name in document.tables if name != "breadth"}
    symbols = by_symbol(tables, in_detail)
    ranked = document.tables["edges"]
    if len(ranked) > MOST_ROWS:
        ranked = findings.strongest(ranked).head(MOST_ROWS)
    usual = "Which rule pays in which regime?" if document.settings["rules"] else _DEFAULT_TITLE
    if held := AccountView.of(tables):
        usual = f"Your {held.name}"
    page = _templates().get_template("report.html")
    return page.render(
        title=title or usual,
        headlines=headlines(document, with_reasons=False),
        document=document,
        settings=document.settings,
        inputs=inputs,
        tables=tables,
        symbols=symbols,
        pools=universe.pools(tables["pooled"]),
        held=held,
        is_portfolio="portfolio_verdict" in tables,
        named={symbol.name: symbol for symbol in symbols},
        strongest=[row | {"bar": bars[row["symbol"]]} for row in ranked.to_dict("records")],
        many=findings.is_many(symbols),
        bar=setup.common_bar(inputs.values()),
        last_day=symbols[0].last_day,
        charts=charts,
        script=_script(),
    )


class _Script(NamedTuple):
    text: Markup
    hash: str  # the page's security policy lets this script run, and no other


def _script() -> _Script:
    text = _templates().get_template("table.js").render()
    return _Script(Markup(text), base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())


def load_templates() -> None:
    """Compile the templates, as the last charts are being drawn."""
    for name in _templates().list_templates(["html", "css"]):
        _templates().get_template(name)


def _unpickled_svg(chart: bytes) -> tuple[Hashable, Markup]:
    return figures.svg(pickle.loads(chart))


class _Unindented(PackageLoader):
    """The templates' indents would be repeated for each of hundreds of symbols."""

    def get_source(
        self, environment: Environment, template: str
    ) -> tuple[str, str, Callable[[], bool] | None]:
        source, path, is_current = super().get_source(environment, template)
        return re.sub(r"(?m)^ +", "", source), path, is_current


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling takes a tenth of a report's time. A cache that fails only costs that time."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=_Unindented(__package__),
        bytecode_cache=_CompiledTemplates(str(cache_dir() / "templates" / __version__)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        say=formats,
        account=account,
        regime=regime,
        direction=direction,
        live=live,
        orders=orders,
        positions=positions,
        questions=questions,
        answers=answers,
        overview=overview,
        setup=setup,
        risk=risk,
        news=news,
        universe=universe,
        findings=findings,
        fewest_days=FEWEST_DAYS,
        known=_known,
    )
    templates.filters.update(
        minus=_true_minus,
        number=lambda value, style=".1f": _true_minus(formats.number(value, style)),
        signed=lambda value, style=".1f": _true_minus(formats.signed(value, style)),
        p_value=formats.p_value,
        rule_name=formats.rule_name,
        key=lambda value: f"{value:.5g}" if _known(value) else "",  # what a column sorts by
        where=lambda rows, **wanted: [r for r in rows if all(r[k] == wanted[k] for k in wanted)],
    )
    return templates


def _known(value: float) -> bool:
    return math.isfinite(value)


def _true_minus(text: str) -> str:
    return re.sub(r"(?<![^\s(])-(?=\d)", "\N{MINUS SIGN}", text)
