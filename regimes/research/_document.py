"""The results of an analysis, as plain values. Every output reads them and computes nothing."""

import dataclasses
import datetime
import platform
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import pandas as pd

import strategies
from _regimes_base.causality import Causality
from _regimes_base.series import periods_per_year
from _regimes_base.wording import bar_name
from regimes import __version__
from regimes.data import Market

Row = dict[str, Any]

_PACKAGES = ("numpy", "pandas", "scipy", "numba")


@dataclass(frozen=True, eq=False)
class Document:
    """What ``results.json`` or ``backtest.json`` holds."""

    settings: dict[str, Any]
    provenance: dict[str, Any]
    failures: dict[str, str]
    tables: dict[str, pd.DataFrame]
    conclusion: str = ""

    def rows(self, table: str) -> list[Row]:
        """The rows of one table."""
        return rows_of(self.tables[table])

    def by_symbol(self, table: str) -> dict[str, Row]:
        """The rows of a table that has one for each symbol."""
        return {row["symbol"]: row for row in self.rows(table)}

    def marked(self, labels: Causality, rules: Causality) -> Self:
        """With what is known of look-ahead in the settings, and any hindsight in every table."""
        hindsight, tables = "hindsight" in (labels, rules), self.tables
        if hindsight:
            tables = {name: table.assign(hindsight=True) for name, table in tables.items()}
        known = {"hindsight": hindsight, "causality": {"labels": labels, "rules": rules}}
        return dataclasses.replace(self, settings=self.settings | known, tables=tables)

    @property
    def inputs(self) -> dict[str, Row]:
        """What was read for each symbol."""
        return {entry["symbol"]: entry for entry in self.provenance["inputs"]}

    @property
    def bars(self) -> dict[str, str]:
        """What one bar of each symbol is called: "day", "week" and so on."""
        return {entry["symbol"]: entry["bar"] for entry in self.provenance["inputs"]}


def rows_of(table: pd.DataFrame, **first: Hashable) -> list[Row]:
    """The rows of ``table`` without its index, each led by the columns ``first``."""
    names, cells = table.columns.tolist(), table.to_numpy(object).tolist()  # quicker than to_dict
    return [first | dict(zip(names, map(_native, row), strict=True)) for row in cells]


def _native(cell: object) -> object:
    return (
        cell.item() if isinstance(cell, np.number | np.bool_) else None if cell is pd.NA else cell
    )


def table_of(rows: list[Row]) -> pd.DataFrame:
    """The rows of every symbol as one table."""
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["symbol"])


def terms_settings(terms: strategies.Terms) -> dict[str, Any]:
    """The terms as a document's settings hold them; a series of rates by its name."""
    settings = dict(vars(terms))
    if isinstance(terms.cash_rate, pd.Series):
        settings["cash_rate"] = f"the series {terms.cash_rate.name or 'given'}"
    return settings


def provenance(markets: Mapping[str, Market], seed: int) -> dict[str, Any]:
    """What is needed to get the same results again."""
    return {
        "created_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {
            "python": platform.python_version(),
            "regimes": __version__,
            **{n: version(n) for n in _PACKAGES},
        },
        "seed": seed,
        "inputs": [
            {
                "symbol": symbol,
                "source": market.source,
                "first": market.prices.index[0],
                "last": market.prices.index[-1],
                "rows": len(market.prices),
                "sha256": market.digest,
                "stale": market.stale,
                "notices": market.notices,
                "warnings": market.warnings,
                "bar": bar_name(periods_per_year(market.prices.index)),
            }
            for symbol, market in markets.items()
        ],
    }
