"""Any strategy's or fund's returns, split by regime."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.causality import CAVEATS, Causality
from _regimes_base.clock import period_eves
from _regimes_base.inference import (
    SIGNIFICANCE,
    Estimate,
    Mean,
    newey_west,
    p_of_no_difference,
    tails,
)
from _regimes_base.inference import holm as holm
from _regimes_base.results import Result
from _regimes_base.series import closes, day_name, periods_per_year
from _regimes_base.wording import bar_name
from strategies._inputs import BPS, Floats, Prices
from strategies.engine._intervals import block_length, metric_intervals
from strategies.engine._metrics import metrics_table
from strategies.engine._one_symbol import DailyRecord
from strategies.engine._terms import Terms
from strategies.engine._years import years_between

from ._labelled import Labels, as_fractions, regimes_before, shared_spans
from ._scrutiny import period_of
from ._verdict import FEWEST_DAYS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURES = {
    "mean_bps": "mean",
    "volatility": "volatility",
    "sharpe": "Sharpe ratio",
    "max_drawdown": "drawdown",
    "beta": "beta",
}


@dataclass(frozen=True, repr=False, eq=False)
class ByRegime(Result):
    """The result of :func:`by_regime`.

    Attributes
    ----------
    table : DataFrame
        A row for each regime: days; mean_bps a day, volatility, sharpe, max_drawdown and, with a
        market, beta. Each has ``_low`` and ``_high``, which are missing under 100 days.
    tests : DataFrame
        For each figure, the p_value of its being the same in every regime, and p_adjusted over
        the figures. Drawdowns are not tested: they deepen with the number of days.
    period : str
        The first and last day that had a regime.
    causality : str
        What is known of the labels' look-ahead.
    bar : str
        What one return covers: a day, a week and so on.
    """

    table: pd.DataFrame
    tests: pd.DataFrame
    period: str
    causality: Causality
    bar: str

    @property
    def conclusion(self) -> str:
        """In which figures the regimes differ by more than noise."""
        p_values = self.tests["p_adjusted"].dropna().rename(FIGURES)
        if p_values.empty:
            return f"Nothing can be compared: it takes two regimes of {FEWEST_DAYS} varying returns"
        clear, unclear = (
            list(p_values.index[(p_values < SIGNIFICANCE) == side]) for side in (True, False)
        )
        if not clear:
            return f"The regimes do not differ clearly in {_listed(unclear, 'or')}"
        rest = f", but not clearly in {_listed(unclear, 'or')}" if unclear else ""
        return f"The regimes differ in {_listed(clear, 'and')}{rest}"

    @property
    def title(self) -> str:
        caveat = CAVEATS.get(self.causality, "")
        return f"Returns by regime, {self.period}{caveat}\n{self.conclusion}."

    def summary(self) -> pd.DataFrame:
        columns = {}
        for regime, row in self.table.iterrows():
            for end, suffix in (("estimate", ""), ("low", "_low"), ("high", "_high")):
                shown = [name for name in FIGURES if name in row]
                columns[regime, end] = row[[name + suffix for name in shown]].set_axis(shown)
        return pd.DataFrame(columns).join(pd.concat({"differ": self.tests[["p_adjusted"]]}, axis=1))

    @property
    def _bar(self) -> str:
        return self.bar

    def _printed(self) -> pd.DataFrame:
        table, ends = self.summary(), {"low": "_low", "high": "_high"}
        names = [f"in {regime}{ends.get(end, '')}" for regime, end in table.columns[:-1]]
        return table.set_axis([*names, "p_adjusted"], axis="columns")

    def plot(self, ax: Axes | None = None, figure: str = "sharpe") -> Axes:
        """Draw one figure of each regime, with its interval."""
        from ._charts import plot_figure

        if figure not in FIGURES or figure not in self.table:
            raise ValueError(f"figure must be one of {[n for n in FIGURES if n in self.table]}.")
        p_value = self.tests["p_adjusted"].get(figure, math.nan)
        return plot_figure(self.table, figure, FIGURES[figure], p_value, self.bar, ax)


def by_regime(
    returns: pd.Series,
    labels: Labels,
    *,
    unit: str = "fraction",
    market: Prices | None = None,
    cash_rate: float | pd.Series = 0.0,
    level: float = 0.95,
    n_paths: int = 2000,
    random_state: int = 0,
) -> ByRegime:
    """Split any returns by regime, and test whether the regimes differ.

    Use it on your own strategy's record, a fund or a factor. A return belongs to the regime that
    was known at the close before it, so the split could have been traded.

    Parameters
    ----------
    returns : Series
        Simple returns, each on the date on which it ended, or on the first day of its week or
        month. Missing ones are left out.
    labels : Series or Detection
        The regime at each close, of any market and on its calendar.
    unit : {"fraction", "percent"}
        Whether 1% is written as 0.01 or as 1.
    market : Series or DataFrame, optional
        The prices that beta is measured against; by default those of a detection.
    cash_rate : float or Series
        The yearly risk-free rate, as a fraction. Leave it at zero for returns over cash.
    level, n_paths, random_state
        Of the intervals: Newey-West's for the mean and beta, and a stationary bootstrap's for
        the rest.

    See Also
    --------
    correlations_by_regime : How several symbols move together in each regime.
    regimes.read_returns : Reads returns from a file.

    References
    ----------
    Cochran (1954), "The combination of estimates from different experiments".

    Examples
    --------
    >>> labels = pd.Series(np.repeat(["calm", "wild"], 500))
    >>> returns = np.random.default_rng(0).normal(0, np.where(labels == "wild", 0.02, 0.01))
    >>> by_regime(returns, labels).conclusion
    'The regimes differ in volatility, but not clearly in mean or Sharpe ratio'
    """
    own = as_fractions(returns, unit)
    if own.ndim == 2 and own.shape[1] != 1:
        raise ValueError("by_regime takes one column of returns. Pass each on its own.")
    dates, net = own.index, own.to_numpy().ravel()
    if (net < -1).any():
        raise ValueError(
            f"The return of {day_name(dates[(net < -1).argmax()])} loses more than everything. "
            'Correct it, or pass unit="percent".'
        )
    regimes, periods = regimes_before(returns, own, labels), periods_per_year(dates)
    codes = np.where(np.isnan(net), -1, regimes.codes)
    if not len(used := np.flatnonzero(codes >= 0)):
        raise ValueError("Every return that has a regime is missing.")
    cash = np.zeros(len(net))
    starts, years = dates[np.maximum(used - 1, used[0])], years_between(period_eves(dates))
    cash[used] = Terms(cash_rate=cash_rate).rates(starts, years[used]).cash
    market = getattr(labels, "close", None) if market is None else market
    spans = None if market is None else shared_spans(pd.Series(net, dates), closes(market))
    metrics = partial(metrics_table, cost_bps=0.0, periods=periods)

    def figures(days: np.ndarray) -> dict[str, float]:
        record = DailyRecord(net[days], cash[days], np.ones(len(days)), np.zeros(len(days)))
        found = {"mean_bps": newey_west(BPS * record.net).estimate(level)}
        # A regime's days are no stretch of a market, so only resampling speaks for them.
        # Spells that are far apart hide how long turbulence lasts, so the blocks are longer.
        block = max(min(2 * block_length(record), len(days) / 5), 1.0)
        table = metric_intervals(record, metrics, level, n_paths, block, random_state, None, False)
        found |= {name: Estimate(*table.loc[name]) for name in list(FIGURES)[1:4]}
        if spans is not None:
            inside, earned = np.isin(spans.first, days), np.append(0.0, cash.cumsum())
            interest = earned[spans.last + 1] - earned[spans.first]
            excess = (moves[inside] - interest[inside] for moves in (spans.own, spans.market))
            found["beta"] = _beta(*excess).estimate(level)
        row: dict[str, float] = {"days": len(days)}
        for name, each in found.items():
            known = each if len(days) >= FEWEST_DAYS else Estimate(each.value, math.nan, math.nan)
            row |= known.columns(name)
        return row

    seen = np.unique(codes[used])
    rows = [figures(np.flatnonzero(codes == code)) for code in seen]
    table = pd.DataFrame(rows, regimes.categories[seen].rename("regime"))
    causality: Causality = getattr(labels, "causality", "unchecked")
    return ByRegime(
        table, _tests(table, level), period_of(dates[used]), causality, bar_name(periods)
    )


def _beta(excess: Floats, market: Floats) -> Mean:
    known = ~np.isnan(excess + market)
    if known.sum() < 3 or not np.ptp(market[known]):
        return Mean(math.nan, math.nan)
    own, moves = excess[known] - excess[known].mean(), market[known] - market[known].mean()
    beta = float(np.mean(own * moves) / moves.var())
    error = newey_west(moves * (own - beta * moves) / moves.var()).error
    return Mean(beta, error if error > 1e-9 else 0.0)


def _tests(table: pd.DataFrame, level: float) -> pd.DataFrame:
    """Each figure's error is read from its interval, so that the two tell one story."""
    width, p_values = 2 * NormalDist().inv_cdf(tails(level)[1]), {}
    for name in (name for name in FIGURES if name in table and name != "max_drawdown"):
        ends = table[[name, f"{name}_low", f"{name}_high"]]
        if name == "volatility":
            ends = np.log(ends.where(ends > 0))
        figures = [Mean(value, (high - low) / width) for value, low, high in ends.to_numpy()]
        p_values[name] = p_of_no_difference(figures)
    tests = pd.Series(p_values).rename_axis("figure").to_frame("p_value")
    return tests.assign(p_adjusted=holm(tests["p_value"]))


def _listed(names: list[str], word: str) -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]
