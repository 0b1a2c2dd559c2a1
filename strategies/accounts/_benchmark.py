"""An account against a benchmark, with intervals on the differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from _regimes_base.inference import tails
from _regimes_base.results import Result
from strategies._inputs import Floats
from strategies.engine._intervals import resampled_sums
from strategies.engine._one_symbol import DailyRecord
from strategies.engine._pricing import Pricing
from strategies.engine._terms import Rates, Terms
from strategies.evidence._verdict import FEWEST_DAYS
from strategies.simulation._resampling import Resampler

SAME_RISK = 0.005  # a benchmark that is scaled by less than this is shown as it is

_COMPARED = ["cagr", "volatility", "sharpe", "max_drawdown"]


@dataclass(frozen=True, repr=False, eq=False)
class Benchmarked(Result):
    """The result of :meth:`Backtest.against` and :meth:`Portfolio.against`.

    Attributes
    ----------
    table : DataFrame
        A row each for cagr, volatility, sharpe and max_drawdown: the account's ("book"), the
        benchmark's, and the difference with its interval.
    name : str
        What the benchmark is.
    leverage : float
        What the benchmark's returns over cash were multiplied by to give it equal risk. It is
        found from all the days: a yardstick, and not a rule that could have been traded.
    returns : DataFrame
        The returns of the account and of the benchmark.
    unscaled : Series
        The same four figures of the benchmark as it is.
    """

    table: pd.DataFrame
    name: str
    leverage: float
    returns: pd.DataFrame
    unscaled: pd.Series

    @property
    def conclusion(self) -> str:
        """Whether the Sharpe ratios differ by more than noise."""
        low, high = self.table.loc["sharpe", ["difference_low", "difference_high"]]
        if self.table["difference_low"].isna().all():
            return f"Not tested against {self.name}"
        if low > 0:
            return f"A higher Sharpe ratio than {self.name}"
        if high < 0:
            return f"A lower Sharpe ratio than {self.name}"
        return f"No clear difference in Sharpe ratio from {self.name}"

    @property
    def title(self) -> str:
        if abs(self.leverage - 1) < SAME_RISK:
            return self.conclusion
        return f"{self.conclusion}, shown at equal risk (times {self.leverage:.2f})"

    def summary(self) -> pd.DataFrame:
        is_scaled = abs(self.leverage - 1) >= SAME_RISK
        return self.table.assign(unscaled=self.unscaled) if is_scaled else self.table


def at_the_risk_of(record: DailyRecord, benchmark: DailyRecord) -> tuple[DailyRecord, float]:
    """``benchmark`` mixed with cash, or levered, to the risk of ``record``; and by how much."""
    own, other = ((each.net - each.cash).std() for each in (record, benchmark))
    leverage = float(own / other) if min(own, other) > 1e-14 else 1.0
    rates = Rates(benchmark.cash, borrow=np.zeros(1), margin=np.zeros(1))
    as_a_fund = Pricing.from_arrays(benchmark.net, np.empty(0), rates, Terms(0.0))
    return DailyRecord.of(np.full(len(record.net) + 1, leverage), as_a_fund), leverage


def differences(
    record: DailyRecord,
    benchmark: DailyRecord,
    metrics: Callable[[Floats], pd.DataFrame],
    periods_per_year: float,
    level: float,
    n_paths: int | None,
    random_state: int,
) -> pd.DataFrame:
    """The table of a :class:`Benchmarked`, from a stationary bootstrap of both on the same days."""
    bounds, n_days = tails(level), len(record.net)
    own, other = (metrics(each.sums())[_COMPARED].iloc[0] for each in (record, benchmark))
    table = pd.DataFrame({"book": own, "benchmark": other}).rename_axis("metric")
    table["difference"] = _less(table["book"], table["benchmark"])
    if n_paths is None or n_days < FEWEST_DAYS:
        return table.assign(difference_low=np.nan, difference_high=np.nan)
    # Blocks of a quarter: timing earns or loses over whole spells, which short blocks break up.
    # Fewer than twenty blocks, though, are too much alike.
    block = max(min(periods_per_year / 4, n_days / 20), 1)
    draws = Resampler.of(n_days, n_paths, block, random_state=random_state)
    drawn = resampled_sums([record, benchmark], draws, None, False)
    gains = _less(metrics(drawn[0]), metrics(drawn[1]))[_COMPARED]
    low, high = (gains.quantile(bound) for bound in bounds)
    return table.assign(difference_low=low, difference_high=high)


def _less(one: pd.Series | pd.DataFrame, other: pd.Series | pd.DataFrame) -> pd.Series:
    """Rounding errors are no difference."""
    return (one - other).round(12) + 0.0
