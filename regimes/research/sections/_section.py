"""What a section of a study's document is."""

from collections.abc import Callable, Hashable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd

from regimes.research._decisions import Decisions
from regimes.research._document import Row, table_of
from regimes.research._symbol_study import SymbolStudy

Charts = dict[tuple[Hashable, ...], Callable[[Any], Any]]  # each is a result's plot(ax)


class WholeStudy(NamedTuple):
    """What a section may read beside its own rows."""

    tables: Mapping[str, pd.DataFrame]  # those that it needs
    n_failed: int  # the sources that were left out, which still count among the tests
    decisions: Callable[[], Decisions]


class Section(NamedTuple):
    """One table of the document, or more columns for one.

    Attributes
    ----------
    rows
        One market's rows, which should be small and plain: they may come from another process.
    join
        Makes the table from the rows of all markets, each of which has its "symbol" by then.
    needs
        The tables that ``join`` reads.
    charts
        What the page draws for a market that it shows in detail. The key ``("fan", "high")`` is
        ``charts[symbol, "fan", "high"]`` in a template.
    fold
        Adds the next market's rows to those so far, in place of keeping them all.
    is_costly
        With many symbols, the commands compute it only for those that they show in detail.
    runs_rules
        It runs the rules anew, so a user's own keep it in this process.
    extends, blank
        The table to whose row it adds columns, and those columns where it was not computed.
    """

    name: str
    rows: Callable[[SymbolStudy], list[Row]] | None
    join: Callable[[list[Row], WholeStudy], pd.DataFrame] = lambda rows, _: table_of(rows)
    needs: tuple[str, ...] = ()
    charts: Callable[[SymbolStudy], Charts] | None = None
    fold: Callable[[list[Row], list[Row]], None] | None = None
    is_costly: bool = False
    runs_rules: bool = False
    extends: str = ""
    blank: Mapping[str, object] = MappingProxyType({})
