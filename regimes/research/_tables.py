"""A study's tables: each market is examined once for all that are asked for, and rows are kept."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from _regimes_base.checks import unknown

from ._decisions import Decisions
from ._document import Row
from ._symbol_study import SymbolStudy
from ._workers import Workers
from .sections._all import SECTIONS
from .sections._section import Charts, Section, WholeStudy


class StudyTables:
    """The rows of every section that has been computed so far, and the tables made of them."""

    def __init__(
        self,
        parts: Mapping[str, SymbolStudy],
        workers: Workers,
        n_failed: int,
        decisions: Callable[[], Decisions],
    ) -> None:
        self._parts, self._workers = parts, workers
        self._n_failed, self._decisions = n_failed, decisions
        self._rows: dict[tuple[str, str], list[Row]] = {}  # by section and symbol
        self._folded: dict[str, list[Row]] = {}
        self._joined: dict[tuple[object, ...], pd.DataFrame] = {}

    def tables(
        self,
        sections: Sequence[Section],
        in_detail: Collection[str],
        charted: Collection[str] = (),
        draw: Callable[[Charts], object] | None = None,
    ) -> dict[str, pd.DataFrame]:
        """Those of ``sections``. The costly ones have rows only for the symbols ``in_detail``."""
        covered = {
            each.name: tuple(s for s in self._parts if not each.is_costly or s in in_detail)
            for each in sections
        }
        self._compute(sections, covered, charted if draw else (), draw)
        tables: dict[str, pd.DataFrame] = {}
        for section in (each for each in sections if not each.extends):
            extensions = [each for each in sections if each.extends == section.name]
            key = tuple((each.name, covered[each.name]) for each in (section, *extensions))
            if key not in self._joined:
                whole = WholeStudy(tables, self._n_failed, self._decisions)
                rows = self._all_rows(section, extensions, covered)
                self._joined[key] = section.join(rows, whole)
            tables[section.name] = self._joined[key]
        return tables

    def _compute(
        self,
        sections: Sequence[Section],
        covered: Mapping[str, Collection[str]],
        charted: Collection[str],
        draw: Callable[[Charts], object] | None,
    ) -> None:
        """Keep the missing rows. Sums follow the symbols' order, so none depends on the cores."""
        here = [each for each in sections if each.runs_rules]
        if not here or all(part.strategy.is_built_in for part in self._parts.values()):
            self._answer(sections, covered, charted, draw, self._workers)
        else:
            self._answer(
                [each for each in sections if not each.runs_rules],
                covered,
                charted,
                draw,
                self._workers,
            )
            self._answer(here, covered, charted, draw, None)

    def _answer(
        self,
        sections: Sequence[Section],
        covered: Mapping[str, Collection[str]],
        charted: Collection[str],
        draw: Callable[[Charts], object] | None,
        workers: Workers | None,
    ) -> None:
        wanted = [(each, set(covered[each.name])) for each in sections if each.rows]
        requests = {}
        for symbol, part in self._parts.items():
            missing = {
                each.name: each.rows
                for each, symbols in wanted
                if symbol in symbols
                and each.rows
                and each.name not in self._folded
                and (each.name, symbol) not in self._rows
            }
            charts = [each.charts for each in sections if each.charts and symbol in charted]
            if missing or charts:
                requests[symbol] = _Request(part.portable() if workers else part, missing, charts)
        folds = {each.name: each.fold for each in sections if each.fold}
        folded: dict[str, list[Row]] = {}
        asked = list(requests.values())
        answers = (
            workers.map(_Request.answer, asked, "Studying")
            if workers
            else map(_Request.answer, asked)
        )
        for symbol, (rows, drawn) in zip(requests, answers, strict=True):
            if draw:
                draw(drawn)
            for name, own in rows.items():
                if name in folds:
                    folds[name](folded.setdefault(name, []), own)
                else:
                    self._rows[name, symbol] = own
        self._folded |= folded

    def _all_rows(
        self, section: Section, extensions: list[Section], covered: Mapping[str, Collection[str]]
    ) -> list[Row]:
        if section.fold or not section.rows:
            return self._folded.get(section.name, [])
        rows = [row for symbol in covered[section.name] for row in self._rows[section.name, symbol]]
        for each in extensions:
            more = {symbol: self._rows[each.name, symbol][0] for symbol in covered[each.name]}
            rows = [{**row, **more.get(row["symbol"], each.blank)} for row in rows]
        return rows


def sections_for(asked: Collection[str | Section], without: Collection[str] = ()) -> list[Section]:
    """The sections ``asked`` for, with those that they need and those that extend them."""
    known = SECTIONS | {each.name: each for each in asked if isinstance(each, Section)}
    wanted = {each.name if isinstance(each, Section) else each for each in asked}
    if misspelt := wanted - known.keys():
        raise ValueError(unknown("table", min(misspelt), known))
    for section in reversed(known.values()):
        if section.name in wanted:
            wanted.update(section.needs)
    wanted |= {name for name, each in known.items() if each.extends in wanted} - set(without)
    return [section for name, section in known.items() if name in wanted]


class _Request(NamedTuple):
    """The rows and charts that one market is asked for."""

    part: SymbolStudy
    rows: Mapping[str, Callable[[SymbolStudy], list[Row]]]
    charts: Sequence[Callable[[SymbolStudy], Charts]]

    def answer(self) -> tuple[dict[str, list[Row]], Charts]:
        part = replace(self.part)  # its models and simulations end with this copy
        symbol = part.market.name
        rows = {
            name: [{"symbol": symbol, **row} for row in of(part)] for name, of in self.rows.items()
        }
        return rows, {(symbol, *key): plot for of in self.charts for key, plot in of(part).items()}
