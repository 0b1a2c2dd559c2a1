"""What a sweep returns."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from _regimes_base.checks import unknown
from _regimes_base.csv_text import csv_parts
from _regimes_base.inference import SIGNIFICANCE
from _regimes_base.results import Result
from _regimes_base.series import periods_per_year
from _regimes_base.wording import bar_name, never_certain, shared_bar
from _regimes_base.writing import check_outputs, replacing, write_together

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from strategies import Terms

    from ._walk_forward import SweptMarket, WalkForward

FORMAT = 1

ROWS_SUMMARISED = 10
_FIGURES_SUMMARISED = [
    "expected_bps",
    "expected_bps_low",
    "expected_bps_high",
    "expected_yearly",
    "p_gain",
    "net_bps",
    "sharpe",
    "sharpe_low",
    "sharpe_high",
    "excess_bps",
    "t",
    "p_adjusted",
    "verdict",
]


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result):
    """Every variant that :func:`~regimes.sweep` tried, and whether any has an edge.

    Attributes
    ----------
    table : DataFrame
        A row a variant: its settings, its backtest after costs, and the evidence for it.
        ``p_adjusted`` is family-wise over the whole table, after costs. ``p_gross`` is the same
        before costs, and gives the ``verdict``, as in a study. The verdict's figures, such as
        ``expected_bps``, are given for the ten strongest rows and for all that pass.
    overfitting_probability : float
        How often the best variant on half of the bars is below the median on the other half.
    failures : dict
        For each symbol that is missing from the table in whole or in part, the reason.
    notices : tuple of str
        Whatever else a reader should know, such as that some data is out of date.
    stale : bool
        Whether any symbol's prices could not be brought up to date.
    provenance : dict
        The version, seed, number of resamples, block length and a hash of each input.
    resumed : int
        How many variants were read from the checkpoint.
    """

    table: pd.DataFrame
    overfitting_probability: float
    failures: dict[str, str]
    notices: tuple[str, ...]
    stale: bool
    provenance: dict[str, Any]
    resumed: int
    _inputs: tuple[Path, ...] = ()
    _markets: Mapping[str, SweptMarket] = field(default_factory=dict)

    @property
    def p_value(self) -> float:
        """Hansen's upper SPA p-value of "no variant has an edge": the smallest ``p_adjusted``."""
        return float(self.table["p_adjusted"].min())

    @property
    def settings(self) -> list[str]:
        """The columns of the table that say which variant a row is."""
        return list(self.table.columns[: self.table.columns.get_loc("days")])

    @property
    def best(self) -> pd.Series:
        """The row with the strongest evidence. Having been picked, its figures flatter it."""
        return self.table.loc[self._ranked().index[0]]

    @property
    def discoveries(self) -> pd.DataFrame:
        """The rows whose verdict is "edge" and whose ``p_adjusted`` passes, strongest first."""
        ranked = self._ranked()
        return ranked[(ranked["verdict"] == "edge") & (ranked["p_adjusted"] < SIGNIFICANCE)]

    @property
    def conclusion(self) -> str:
        """What the sweep found, in plain words."""
        tried = "1 variant" if len(self.table) == 1 else f"{len(self.table):,} variants"
        found, luck = self.discoveries, f"(p = {self.p_value:.2g})"
        if self.p_value >= SIGNIFICANCE:
            return (
                f"{self._no_edge}: of {tried} tried, none beats both cash and the market's drift "
                f"by more than luck would {luck}.{self._before_costs}"
            )
        if found.empty:
            best = self.best
            return (
                f"{self._no_edge}: of {tried} tried, the strongest{self._named(best)} is more than "
                f"luck {luck}, but its verdict is {best['verdict']}. {best['reason']}"
            )
        best, more = found.iloc[0], ""
        if n_more := (self.table["verdict"] == "edge").sum() - len(found):
            more = f" Not counted: {n_more:,} whose edge is more than luck only before costs."
        return (
            f"Of {tried} tried, {len(found):,} {'has' if len(found) == 1 else 'have'} an edge "
            f"after costs that luck does not explain (p = {best['p_adjusted']:.2g}). The "
            f"strongest{self._named(best)} has had a Sharpe ratio of {best['sharpe']:.2f}. Expect "
            f"{best['expected_bps']:+.1f} bp a {self._bar} after costs, where the past made "
            f"{best['net_bps']:+.1f}. A year of such bars has a chance of "
            f"{never_certain(best['p_gain'])} of being a gain.{more}"
        )

    @property
    def title(self) -> str:
        lines = [self.conclusion]
        if pd.notna(self.overfitting_probability):
            lines.append(f"Probability of overfitting: {self.overfitting_probability:.0%}.")
        if "hindsight" in self.table:
            lines.append("Hindsight was allowed.")
        if self.failures:
            lines.append(f"Symbols that failed: {len(self.failures):,} (see failures).")
        return " ".join(lines)

    def summary(self) -> pd.DataFrame:
        """The ten variants with the strongest evidence."""
        return self._ranked().head(ROWS_SUMMARISED)[self._varied() + _FIGURES_SUMMARISED]

    @property
    def _bar(self) -> str:
        batches = (next(iter(market.variants)) for market in self._markets.values())
        return shared_bar(bar_name(periods_per_year(batch.prices.index)) for batch in batches)

    def _printed(self) -> pd.DataFrame:
        expected = ["expected_bps", "expected_bps_low", "expected_bps_high"]
        shown = self.summary()[[*self._varied(), *expected, "sharpe", "p_adjusted", "verdict"]]
        return shown.set_axis(range(1, len(shown) + 1))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        x: str | None = None,
        y: str | None = None,
        value: str = "sharpe",
    ) -> Axes:
        """A heat map around the best variant, which shows whether it is a plateau or a spike.

        Parameters
        ----------
        x, y : str, optional
            The settings to vary; by default the numeric ones with the most values. The others
            stay as in the best variant.
        value : str
            The column of the table to show.
        """
        from ._heatmap import plot_heatmap

        return plot_heatmap(self.table, self.settings, self.best, self.discoveries, ax, x, y, value)

    def walk_forward(
        self, symbol: str | None = None, *, min_years: int = 2, terms: Terms | None = None
    ) -> WalkForward:
        """Trade each year by the variant with the best Sharpe ratio on all the days before it.

        Use it to see what choosing from this grid would really have made. The result is one
        backtest, so it pays for each switch, and its verdict needs no allowance for the search.

        Parameters
        ----------
        symbol : str, optional
            Needed if the sweep has several.
        min_years : int
            The years of results on which the first choice is made.
        terms : Terms, optional
            By default those of the grid's highest cost, at its shortest delay. A variant with a
            longer delay is traded that much later.

        Examples
        --------
        >>> from regimes import sweep, synthetic_prices
        >>> chosen = sweep({"A": synthetic_prices(1500)}, {"window": [10, 21]}).walk_forward()
        >>> chosen.choices.index.year.tolist(), chosen.edge_test().verdict()
        ([2002, 2003, 2004, 2005], 'none')
        """
        if symbol is None and len(self._markets) > 1:
            raise ValueError(
                f"Name one of the sweep's symbols, such as {next(iter(self._markets))!r}."
            )
        if symbol is not None and symbol not in self._markets:
            raise ValueError(unknown("symbol", symbol, list(self._markets)[:20]))
        market = self._markets[symbol or next(iter(self._markets))]
        settings = self.table[self.settings].drop(columns="symbol")
        return market.walk_forward(settings, terms, min_years)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the table as .parquet, with the provenance in its ``attrs``, or as .csv."""
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".parquet", ".csv"):
            raise ValueError(f"Cannot save a sweep as {path.name}. End it in .parquet or .csv.")
        check_outputs([path], self._inputs)
        if path.suffix.lower() == ".csv":
            write_together({path: csv_parts(self.table)})
        else:
            table = self.table.copy(deep=False)
            table.attrs = {"schema": FORMAT, **self.provenance}
            with replacing(path) as draft:
                table.to_parquet(draft, index=False)
        return path

    @property
    def _no_edge(self) -> str:
        return "No discovery" if (self.table["verdict"] == "edge").any() else "No edge"

    @property
    def _before_costs(self) -> str:
        counts = self.table["verdict"].value_counts().drop("none", errors="ignore")
        if counts.empty:
            return ""
        verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        verb = "does" if counts.sum() == 1 else "do"
        return f" Before costs, {counts.sum():,} {verb} (verdicts: {verdicts})."

    def _ranked(self) -> pd.DataFrame:
        return self.table.sort_values("t", ascending=False, kind="stable")

    def _named(self, row: pd.Series) -> str:
        name = ", ".join(f"{key} {row[key]}" for key in self._varied() if pd.notna(row[key]))
        return f" ({name})" if name else ""

    def _varied(self) -> list[str]:
        return [key for key in self.settings if self.table[key].nunique() > 1]
