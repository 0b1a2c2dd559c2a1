"""Simulated equity curves as results: one rule's, or several rules' on the same draws."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.checks import unknown, whole_number
from _regimes_base.inference import tails
from _regimes_base.results import Result
from _regimes_base.wording import bar_count, rule_name

from ._fan import Fan
from ._paths import OUTCOMES, Paths, equity_of, outcomes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND_PATHS = 20_000
BAND_STEPS = 252
MAX_SAMPLE_VALUES = 25_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """One rule's simulated equity curves. They are summarised, and drawn again on request.

    Attributes
    ----------
    outcomes : DataFrame
        A row for each path: total_return, sharpe and max_drawdown.
    name : hashable
    method : str
    block : float or None
        The block length used; a mean length for the stationary bootstrap.
    level : float
        Of the bands, the intervals and the value at risk.
    realised : Series or None
        The real equity curve by day number, if the paths are other versions of its history.
    periods_per_year : float
        A "day" is one bar, of whatever length this implies.
    """

    outcomes: pd.DataFrame
    name: Hashable
    method: str
    block: float | None
    level: float
    realised: pd.Series | None
    periods_per_year: float
    _paths: Paths
    _rule: int
    _n_jobs: int | None

    def __getstate__(self) -> dict[str, object]:
        """With the bands, so that another process can draw the fan without simulating."""
        return vars(self) | {"bands": self.bands}

    @property
    def n_paths(self) -> int:
        return self._paths.n_paths

    @property
    def horizon(self) -> int:
        """The days in a path."""
        return self._paths.horizon

    @property
    def loss_probability(self) -> float:
        """The share of paths that end below their start."""
        return float((self.outcomes["total_return"].to_numpy() < 0).mean())

    @cached_property
    def risk(self) -> pd.Series:
        """The total return's median and interval, and the chance and size of losses.

        ``value_at_risk`` is the loss exceeded on ``1 - level`` of the paths, and
        ``expected_shortfall`` the mean loss on those paths; losses are positive. Each
        ``_error`` is a Monte Carlo standard error, which more paths reduce.
        """
        totals, n, tail = self.outcomes["total_return"].to_numpy(), self.n_paths, 1 - self.level
        wobble = math.sqrt(tail * self.level / n)  # of the share of paths below a given return
        ranks = np.clip([0.5, *tails(self.level), tail, tail - wobble, tail + wobble], 0, 1)
        median, low, high, cut, below, above = np.quantile(totals, ranks)
        beyond = np.maximum(cut - totals, 0.0) / tail
        loss = self.loss_probability
        figures = {
            "median": median,
            "low": low,
            "high": high,
            "loss_probability": loss,
            "value_at_risk": -cut,
            "expected_shortfall": beyond.mean() - cut,
            "loss_probability_error": math.sqrt(loss * (1 - loss) / n),
            "value_at_risk_error": (above - below) / 2,
            "expected_shortfall_error": beyond.std() / math.sqrt(n),
        }
        return pd.Series(figures, name=self.name)

    @cached_property
    def bands(self) -> pd.DataFrame:
        """The fan: equity's low, lower_quartile, median, upper_quartile and high by day."""
        low, high = tails(self.level)
        names = ["low", "lower_quartile", "median", "upper_quartile", "high"]
        return self.quantiles([low, 0.25, 0.5, 0.75, high]).set_axis(names, axis="columns")

    def quantiles(self, quantiles: Sequence[float]) -> pd.DataFrame:
        """Quantiles of equity by day number, a column for each.

        To bound memory they come from the first 20,000 paths, on day 0 and on at most 252
        evenly spaced days that end with the last.
        """
        marks = np.linspace(0, self.horizon, min(self.horizon, BAND_STEPS) + 1).round()
        days = marks.astype(np.int64)
        equity = equity_of(
            self._paths, self._rule, min(self.n_paths, BAND_PATHS), days, self._n_jobs
        )
        equity.sort()  # a vectorised sort beats the selection that np.quantile would do
        ranks = np.quantile([0, equity.shape[1] - 1], np.atleast_1d(quantiles))
        lower, upper = equity[:, np.floor(ranks).astype(int)], equity[:, np.ceil(ranks).astype(int)]
        values = lower + (upper - lower) * (ranks % 1)
        return pd.DataFrame(values, pd.Index(days, name="day"), np.atleast_1d(quantiles))

    def sample_paths(self, n: int = 20) -> pd.DataFrame:
        """The daily equity of the first ``n`` paths of ``outcomes``, a column for each."""
        most = min(self.n_paths, MAX_SAMPLE_VALUES // self.horizon)
        n = whole_number("The number of sample paths", n, 1, most)
        days = np.arange(self.horizon + 1, dtype=np.int64)
        equity = equity_of(self._paths, self._rule, n, days, self._n_jobs)
        columns = pd.RangeIndex(n, name="path")
        return pd.DataFrame(equity, pd.Index(days, name="day"), columns, copy=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the fan, with the realised curve."""
        from ._charts import plot_simulation

        return plot_simulation(Fan.of(self), ax)

    @property
    def description(self) -> str:
        """How the paths were made."""
        block = "" if self.block is None or self.method == "iid" else f", block {self.block:.3g}"
        length = bar_count(self.horizon, self.periods_per_year)
        return f"{self.n_paths:,} paths of {length} ({self.method}{block})"

    @property
    def title(self) -> str:
        name = rule_name(self.name)
        return f"{name}: {self.loss_probability:.1%} of {self.description} end in a loss"

    def summary(self) -> pd.DataFrame:
        """Each outcome's median and interval."""
        table = self.outcomes.quantile([0.5, *tails(self.level)])
        return table.set_axis(["median", "low", "high"]).T


@dataclass(frozen=True, repr=False, eq=False)
class RuleComparison(Result):
    """Several rules on the same draws: path i is the same days for each.

    Attributes
    ----------
    simulations : dict
        Each rule's :class:`Simulation`.
    """

    simulations: dict[Hashable, Simulation]

    def __getitem__(self, name: Hashable) -> Simulation:
        if name not in self.simulations:
            raise ValueError(unknown("rule", name, self.simulations))
        return self.simulations[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.simulations)

    @property
    def outcomes(self) -> pd.DataFrame:
        """Every rule's outcomes side by side, with the columns (rule, outcome)."""
        return pd.concat({name: run.outcomes for name, run in self.simulations.items()}, axis=1)

    def probability_better(self, a: Hashable, b: Hashable, outcome: str = "total_return") -> float:
        """The share of paths on which rule ``a`` has a strictly higher outcome than rule ``b``."""
        if outcome not in OUTCOMES:
            raise ValueError(unknown("outcome", outcome, OUTCOMES))
        return float((self[a].outcomes[outcome] > self[b].outcomes[outcome]).mean())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw every rule's fan and realised curve."""
        from ._charts import plot_comparison

        fans = [Fan.of(run) for run in self.simulations.values()]
        return plot_comparison(fans, self.probability_better, ax)

    @property
    def title(self) -> str:
        return f"Total return on the same {next(iter(self.simulations.values())).description}"

    def summary(self) -> pd.DataFrame:
        """:attr:`Simulation.risk`, with a row for each rule."""
        return pd.DataFrame([run.risk for run in self.simulations.values()])

    def _printed(self) -> pd.DataFrame:
        names = {"median": "total_return", "low": "total_return_low", "high": "total_return_high"}
        table = self.summary().loc[:, :"expected_shortfall"].rename(columns=names)
        return table.assign(tail=1 - next(iter(self.simulations.values())).level)


def simulate(
    paths: Paths,
    names: Sequence[Hashable],
    *,
    method: str,
    block: float | None,
    realised: Sequence[pd.Series | None],
    level: float,
    periods: float,
    n_jobs: int | None,
    progress: bool,
) -> dict[Hashable, Simulation]:
    """Run each named rule through the same ``paths``."""
    tails(level)  # refuse a bad level before the work, not after it
    simulations = {}
    outcomes = outcomes_of(paths, len(names), periods, n_jobs, progress)
    for rule, (name, own, curve) in enumerate(zip(names, outcomes, realised, strict=True)):
        frame = pd.DataFrame(own.T, pd.RangeIndex(paths.n_paths, name="path"), OUTCOMES, copy=False)
        simulations[name] = Simulation(
            frame, name, method, block, level, curve, periods, paths, rule, n_jobs
        )
    return simulations
