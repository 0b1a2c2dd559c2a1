"""What a backtest and a portfolio share: all that is read from a record of daily results."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.causality import CAVEATS, Causality
from _regimes_base.checks import unknown
from _regimes_base.clock import known
from _regimes_base.inference import DEFAULT_LAGS, newey_west
from _regimes_base.results import Result
from _regimes_base.series import closes, day_name
from _regimes_base.wording import bar_name, capitalised
from strategies._curves import headline
from strategies._inputs import BPS, Floats, Prices, labels_on
from strategies.engine._intervals import metric_intervals
from strategies.engine._metrics import Sums, metrics_from, metrics_table
from strategies.engine._one_symbol import DailyRecord
from strategies.engine._terms import Terms
from strategies.engine._years import Timeline
from strategies.evidence._scrutiny import Scrutiny, period_of
from strategies.evidence._verdict import EdgeTest
from strategies.simulation._limits import check_size

from ._benchmark import SAME_RISK, Benchmarked, at_the_risk_of, differences
from ._chart import plot_account

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Benchmark: TypeAlias = "Account | Prices | Hashable | None"


@dataclass(frozen=True, repr=False, eq=False)
class Account(Result):
    """An account that is valued at each close. :class:`Backtest` describes its attributes."""

    metrics: pd.Series | pd.DataFrame
    close: pd.Series | pd.DataFrame
    terms: Terms
    causality: Causality
    _timeline: Timeline

    @cached_property
    def periods_per_year(self) -> float:
        return self._timeline.year().periods

    @property
    def cost_bps(self) -> float:
        return self.terms.cost_bps

    @property
    def delay(self) -> int:
        return self.terms.delay

    @cached_property
    @abstractmethod
    def returns(self) -> pd.Series | pd.DataFrame:
        """Simple returns after costs, from the second close on."""

    @cached_property
    def equity(self) -> pd.Series | pd.DataFrame:
        """The value at each close of one unit invested at the first."""
        return (1 + self.returns.reindex(self.close.index, fill_value=0.0)).cumprod()

    @cached_property
    def drawdown(self) -> pd.Series | pd.DataFrame:
        """Equity against its peak so far: zero or negative."""
        return self.equity / self.equity.cummax() - 1

    @cached_property
    @abstractmethod
    def next_order(self) -> pd.DataFrame:
        """The order that is now due: held, target, trade and decided, by symbol."""

    @abstractmethod
    def edge_test(self, lags: int = DEFAULT_LAGS) -> EdgeTest:
        """Whether the result is more than noise and drift, and still is today."""

    @abstractmethod
    def scrutinize(self, lags: int = DEFAULT_LAGS) -> Scrutiny:
        """The checks that an edge should survive."""

    def against(
        self,
        benchmark: Benchmark = None,
        level: float = 0.95,
        *,
        same_risk: bool = True,
        n_paths: int | None = 2000,
        random_state: int = 0,
    ) -> Benchmarked:
        """Hold the account against a benchmark, with an interval on each difference.

        Parameters
        ----------
        benchmark : optional
            One of the symbols, other prices, or another backtest or portfolio. By default the
            market is held on the same terms; several symbols get equal weights each month.
        level : float
            Of the intervals, from a stationary bootstrap of both on the same days.
        same_risk : bool
            Mix the benchmark with cash, or lever it, to the account's volatility.
        n_paths : int or None
            Of that bootstrap. None leaves out the intervals, which take most of the time.
        """
        name, plain = self._benchmark(benchmark)
        other, leverage = at_the_risk_of(self._record, plain) if same_risk else (plain, 1.0)
        options = self.periods_per_year, level, n_paths, random_state
        table = differences(self._record, other, self._metrics, *options)
        returns = pd.DataFrame({"book": self.returns, "benchmark": other.net})
        unscaled = self._metrics(plain.sums()).iloc[0].reindex(table.index).rename(name)
        return Benchmarked(table, name, leverage, returns, unscaled)

    def plot(self, ax: Axes | None = None, benchmark: Benchmark = None) -> Axes:
        """Draw the equity beside that of a benchmark at the same risk; see :meth:`against`."""
        name, plain = self._benchmark(benchmark)
        is_one = self.metrics.ndim == 1
        other, leverage = at_the_risk_of(self._record, plain) if is_one else (plain, 1.0)
        unscaled = plain.net if abs(leverage - 1) >= SAME_RISK else None
        return plot_account(self.equity, self.metrics, other.net, name, ax, unscaled=unscaled)

    def intervals(
        self,
        level: float = 0.95,
        *,
        n_paths: int | None = 2000,
        block: float | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Each metric's estimate, with its percentile interval from a stationary bootstrap.

        A day is resampled whole: its return, its position and its trading. ``block`` is by
        default long enough for turbulence and holdings to keep their runs, and the volatility's
        interval then also allows for storms that this history lacks. Intervals widen where the
        blocks are few. With ``n_paths=None`` there are only the estimates.
        """
        n_rules = 1 if self.metrics.ndim == 1 else len(self.metrics)
        if n_paths is not None:
            check_size(n_paths, len(self.close) - 1, n_rules)
        options = level, n_paths, block, random_state, n_jobs, progress
        return self._stacked(
            [metric_intervals(record, self._metrics, *options) for record in self._records()]
        )

    def by_year(self, level: float = 0.95) -> pd.DataFrame:
        """The metrics of each calendar year, and its mean daily return with an interval."""
        dates = self.returns.index
        if not hasattr(dates, "year"):
            raise ValueError("by_year needs closes with dates as their index.")
        return self._by(pd.Categorical(dates.year), "year", level)

    def by_regime(self, labels: pd.Series, level: float = 0.95) -> pd.DataFrame:
        """:meth:`by_year` for regimes. A return belongs to the regime of the close before it."""
        return self._by(labels_on(self.close, labels)[:-1], "regime", level)

    @property
    def title(self) -> str:
        caveat = CAVEATS.get(self.causality, "")
        title = f"{self._kind}, {period_of(self.close.index)}, {self.terms}{caveat}"
        if self.terms.margin and self._most_invested > 1 + 1e-9:
            title += f", leverage paying {self.terms.margin:.0%} a year (no cash_rate given)"
        if self.metrics.ndim == 1 and self.metrics["total_return"] == -1:
            return f"{title}: ruined on {day_name(self.equity.idxmin())}"
        if self.metrics.ndim == 2:
            name, market = self._market
            return (
                f"{title}\n{capitalised(name)}: {headline(self._metrics(market.sums()).iloc[0])}."
            )
        return title

    def summary(self) -> pd.DataFrame:
        """The metrics, beside those of holding the market: at equal risk, and as it is."""
        table = pd.DataFrame(self.metrics)
        if self.metrics.ndim == 1:
            name, market = self._market
            scaled, leverage = at_the_risk_of(self._record, market)
            if abs(leverage - 1) >= SAME_RISK:
                table[f"{name}, at equal risk"] = self._metrics(scaled.sums()).iloc[0]
            table[name] = self._metrics(market.sums()).iloc[0]
        return table

    @property
    def _bar(self) -> str:
        return bar_name(self.periods_per_year)

    def _by(self, groups: pd.Categorical, name: str, level: float) -> pd.DataFrame:
        members = [np.flatnonzero(groups.codes == code) for code in range(len(groups.categories))]
        if not members:
            raise ValueError(f"No bar has a {name}: every label is missing.")

        years = np.array([self._timeline.year(days) for days in members]).T

        def table(record: DailyRecord) -> pd.DataFrame:
            means = np.array([newey_west(BPS * record.net[d]).estimate(level) for d in members])
            sums = Sums(*np.vstack([record.sums(days) for days in members]).T)
            columns = {
                "days": [len(days) for days in members],
                **dict(zip(("net_bps", "net_bps_low", "net_bps_high"), means.T, strict=True)),
                **metrics_from(sums, self.cost_bps, *years),
            }
            return pd.DataFrame(columns, groups.categories.rename(name))

        return self._stacked([table(record) for record in self._records()])

    @property
    @abstractmethod
    def _kind(self) -> str:
        """What the title calls it."""

    @property
    @abstractmethod
    def _most_invested(self) -> float:
        """The largest net position that is ordered."""

    @abstractmethod
    def _records(self) -> Iterator[DailyRecord]:
        """The record of each rule."""

    @cached_property
    @abstractmethod
    def _market(self) -> tuple[str, DailyRecord]:
        """The name and record of the default benchmark."""

    @property
    @abstractmethod
    def _closes(self) -> pd.DataFrame:
        """Each symbol's, with those before the account opens."""

    @property
    def _record(self) -> DailyRecord:
        self._require_one_rule()
        return next(self._records())

    def _require_one_rule(self) -> None:
        if self.metrics.ndim != 1:
            raise ValueError(
                f"This backtest has {len(self.metrics):,} rules. Backtest the one that you mean, "
                "or test them together with spa_test."
            )

    def _benchmark(self, benchmark: Benchmark) -> tuple[str, DailyRecord]:
        if benchmark is None:
            return self._market
        name, given = self._value_of(benchmark)
        # It is only compared, never traded on, so its close of the same date will do.
        value = known(given, self.close.index, "benchmark's prices", untimed="together").values
        if value.isna().any():
            raise ValueError(
                f"The benchmark has no price on {day_name(value.index[value.isna()][0])}. "
                "Choose one that covers the account's dates, or shorten those."
            )
        returns = value.pct_change().fillna(0.0).to_numpy()[1:].copy()
        return name, next(self._records())._replace(net=returns)

    def _value_of(self, benchmark: Benchmark) -> tuple[str, pd.Series]:
        if isinstance(benchmark, Account):
            if benchmark.equity.ndim != 1:
                raise ValueError("A benchmark is one rule, and this backtest has several.")
            return "the benchmark", benchmark.equity
        if isinstance(benchmark, Hashable):
            own = self._closes
            if benchmark not in own.columns:
                raise ValueError(unknown("benchmark", benchmark, own.columns[:20]))
            return str(benchmark), own[benchmark]
        close = closes(benchmark)
        return "the benchmark" if close.name in (None, "close") else str(close.name), close

    def _metrics(self, sums: Floats) -> pd.DataFrame:
        return metrics_table(sums, self.cost_bps, *self._timeline.year())

    def _stacked(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        return tables[0] if self.returns.ndim == 1 else pd.concat(tables, keys=self.returns.columns)


def order_table(held: Floats, target: Floats, decided: Floats, symbols: pd.Index) -> pd.DataFrame:
    """The table of ``next_order``."""
    columns = {"held": held, "target": target, "trade": target - held, "decided": decided}
    return pd.DataFrame(columns, symbols.rename("symbol")) + 0.0  # no -0.0
