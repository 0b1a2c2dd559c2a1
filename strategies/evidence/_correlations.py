"""How closely several symbols move together in each regime."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.checks import unknown
from _regimes_base.inference import SIGNIFICANCE, Mean, p_of_no_difference
from _regimes_base.results import Result
from strategies._inputs import Floats

from ._labelled import Labels, as_fractions, regimes_before
from ._verdict import FEWEST_DAYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_SHARED = 20  # days, for a pair to have a correlation
_STRETCHES = 16


@dataclass(frozen=True, repr=False, eq=False)
class Correlations(Result):
    """The result of :func:`correlations_by_regime`.

    Attributes
    ----------
    matrices : dict
        For each regime, the table of correlations.
    table : DataFrame
        A row for each regime: days, and the mean correlation of all pairs, with its interval.
    p_value : float
        Of that mean being the same in every regime.
    """

    matrices: dict[Hashable, pd.DataFrame]
    table: pd.DataFrame
    p_value: float
    _returns: dict[Hashable, pd.DataFrame]
    _level: float

    def pair(self, one: Hashable, other: Hashable) -> pd.DataFrame:
        """The ``table`` of two symbols alone."""
        for symbol in {one, other} - set(self._symbols):
            raise ValueError(unknown("symbol", symbol, self._symbols[:20]))
        both = {name: own[[one, other]].dropna() for name, own in self._returns.items()}
        return _measured(both, self._level).table

    def pairs(self) -> pd.DataFrame:
        """:meth:`pair` for every pair; their number grows as the square of the symbols'."""
        each = {pair: self.pair(*pair) for pair in combinations(self._symbols, 2)}
        return pd.concat(each, names=["symbol", "other"])

    def by_symbol(self) -> pd.DataFrame:
        """Each symbol's mean correlation with the others, in each regime, with its interval."""
        rows = {}
        for regime, own in self._returns.items():
            _, totals, counts = _resampled(own.to_numpy())
            for symbol, mean in zip(own, map(_jackknifed, totals.T, counts.T), strict=True):
                rows[symbol, regime] = _row(own[symbol].count(), mean, self._level)
        table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows))
        return table.rename_axis(["symbol", "regime"]).loc[self._symbols]

    @property
    def conclusion(self) -> str:
        """Whether the mean correlation differs between the regimes, or which pair does most."""
        means = self.table.dropna()["correlation"]
        if math.isnan(self.p_value):
            return f"Correlations cannot be compared: it takes two regimes of {FEWEST_DAYS} returns"
        ends = [f"{means[name]:z.2f} in {name}" for name in (means.idxmin(), means.idxmax())]
        if self.p_value < SIGNIFICANCE:
            return f"The mean correlation rises from {ends[0]} to {ends[1]}"
        if len(self._symbols) > 2:
            return self._largest_change(list(means.index))
        return f"No clear difference in correlation: {ends[0]}, {ends[1]}"

    def _largest_change(self, regimes: list[Hashable]) -> str:
        """Pairs that move in opposite ways leave the mean as it was."""
        stacked = np.stack([self.matrices[regime].to_numpy() for regime in regimes])
        changes = np.nan_to_num(np.ptp(stacked, axis=0), nan=-1.0)
        rows, columns = np.triu_indices(len(changes), 1)
        most = changes[rows, columns].argmax()
        one, other = self._symbols[rows[most]], self._symbols[columns[most]]
        own = {name: self._returns[name][[one, other]].dropna() for name in regimes}
        pair = _measured(own, self._level)
        ends = pair.table["correlation"]
        is_clear = pair.p_value * math.comb(len(self._symbols), 2) < SIGNIFICANCE
        return (
            f"{one} and {other} change most, from {ends.max():z.2f} in {ends.idxmax()} to "
            f"{ends.min():z.2f} in {ends.idxmin()}{'' if is_clear else ', perhaps by chance'}. "
            "The mean of all pairs shows no clear change"
        )

    @property
    def title(self) -> str:
        return self.conclusion

    def summary(self) -> pd.DataFrame:
        return self.table.rename(columns={"days": "returns"})

    def plot(self, ax: Axes | None = None, most_rows: int = 25) -> Axes:
        """Draw each pair's correlation in each regime; of many, each symbol's with the rest."""
        from ._charts import plot_correlations

        if math.comb(len(self._symbols), 2) <= most_rows:
            rows = {f"{a} and {b}": self.pair(a, b) for a, b in combinations(self._symbols, 2)}
            kind, measure = "Pair", "Correlation of returns"
        else:
            table = self.by_symbol()
            spread = table["correlation"].groupby("symbol", sort=False).agg(np.ptp)
            shown = spread.index[spread.index.isin(spread.nlargest(most_rows).index)]
            rows = {str(symbol): table.loc[symbol] for symbol in shown}
            kind = f"The {len(shown)} that change most" if len(shown) < len(spread) else "Symbol"
            measure = "Mean correlation with the others"
        if len(rows) > 1:
            rows = {"all pairs": self.table, **rows}
        return plot_correlations(rows, self.conclusion, measure, kind, ax)

    @property
    def _symbols(self) -> pd.Index:
        return next(iter(self._returns.values())).columns


def correlations_by_regime(
    returns: pd.DataFrame, labels: Labels, *, unit: str = "fraction", level: float = 0.95
) -> Correlations:
    """The correlations of several symbols in each regime, and whether their mean differs.

    Use it to see whether diversification holds when it is needed. A correlation rises with the
    volatility of what the symbols share, even if no beta changes (Forbes and Rigobon 2002).

    Parameters
    ----------
    returns : DataFrame
        A column of returns for each symbol. A pair counts the days on which both have one.
    labels, unit
        As for :func:`by_regime`.
    level : float
        Of the intervals, from a block jackknife, which allows for turbulence that lasts.

    See Also
    --------
    by_regime : One series' mean, volatility and beta in each regime.

    Examples
    --------
    >>> labels = pd.Series(np.repeat(["calm", "wild"], 500))
    >>> own = np.random.default_rng(0).normal(0, 0.01, (1000, 4))
    >>> returns = own[:, :3] + own[:, 3:] * np.where(labels == "wild", 2, 0.5)[:, None]
    >>> correlations_by_regime(returns, labels).table["correlation"].round(1).tolist()
    [0.2, 0.8]
    """
    table = as_fractions(returns, unit)
    if table.ndim != 2 or table.shape[1] < 2 or not table.columns.is_unique:
        raise ValueError("Correlations need one column of returns for each of two or more symbols.")
    regimes = regimes_before(returns, table, labels)
    members = {name: table[regimes == name].dropna(thresh=2) for name in regimes.categories}
    if not (members := {name: own for name, own in members.items() if len(own)}):
        raise ValueError("No two symbols have returns on the same date with a regime.")
    return _measured(members, level)


def _measured(members: dict[Hashable, pd.DataFrame], level: float) -> Correlations:
    matrices, means, rows = {}, [], []
    for regime, own in members.items():
        matrix, totals, counts = _resampled(own.to_numpy())
        matrices[regime] = pd.DataFrame(matrix, own.columns, own.columns)
        mean = _jackknifed(totals.sum(axis=1), counts.sum(axis=1))
        means += [mean] if len(own) >= FEWEST_DAYS else []
        rows.append(_row(len(own), mean, level))
    table = pd.DataFrame(rows, pd.Index(list(members), name="regime"))
    return Correlations(matrices, table, p_of_no_difference(means), members, level)


def _resampled(returns: Floats) -> tuple[Floats, Floats, Floats]:
    """The correlations; and the sum and number of each symbol's with the others.

    Those have a row for all the days, and then one without each stretch of them.
    """
    whole = _moments(returns)
    matrix = _correlations(whole)
    known = (whole[0] >= _FEWEST_SHARED) & ~np.isnan(matrix)
    others = known & ~np.eye(len(matrix), dtype=bool)
    totals, counts = [], []
    for stretch in [returns[:0], *np.array_split(returns, _STRETCHES)]:
        rest = np.where(others, _correlations(whole - _moments(stretch)), np.nan)
        totals.append(np.nansum(rest, axis=1))
        counts.append((~np.isnan(rest)).sum(axis=1))
    return np.where(known, matrix, np.nan), np.array(totals), np.array(counts)


def _moments(returns: Floats) -> Floats:
    """Over the days that each pair shares: their number, sums, sums of squares and of products."""
    seen, values = (~np.isnan(returns)).astype(np.float64), np.nan_to_num(returns)
    return np.stack([seen.T @ seen, values.T @ seen, (values**2).T @ seen, values.T @ values])


def _correlations(moments: Floats) -> Floats:
    shared, sums, squares, products = moments
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = squares - sums**2 / shared
        spreads[spreads <= 1e-9 * squares + 1e-18] = np.nan  # only rounding errors vary
        return ((products - sums * sums.T / shared) / np.sqrt(spreads * spreads.T)).clip(-1, 1)


def _jackknifed(totals: Floats, counts: Floats) -> Mean:
    """A mean with the block jackknife's error, widened for there being few blocks (Kunsch 1989)."""
    means = totals / np.where(counts > 0, counts, np.nan)
    freedom = _STRETCHES - 1
    return Mean(means[0], math.sqrt(means[1:].var() * freedom * freedom / (freedom - 2)))


def _row(days: int, mean: Mean, level: float) -> dict[str, float]:
    estimate = (mean if days >= FEWEST_DAYS else Mean(mean.value, math.nan)).estimate(level)
    ends = np.clip([estimate.low, estimate.high], -1, 1)
    return {"days": days, **estimate._replace(low=ends[0], high=ends[1]).columns("correlation")}
