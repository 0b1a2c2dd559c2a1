"""Regime timing after Shu, Yu and Mulvey (2024): the index when calm, and cash otherwise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import strategies
from _regimes_base import charts
from _regimes_base.alignment import Day
from _regimes_base.checks import whole_number
from _regimes_base.inference import Estimate
from _regimes_base.results import Result
from _regimes_base.series import closes, day_name, periods_per_year, week_and_month
from _regimes_base.wording import bar_count
from regimes.data._options import named_day
from regimes.detectors import Detector, HMMDetector, JumpDetector
from regimes.detectors._plotting import legend_below
from regimes.models._jump_features import WARM_UP

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HOLD = "buy and hold"


@dataclass(frozen=True, repr=False, eq=False)
class RegimeTiming(Result):
    """What :func:`regime_timing` finds.

    Attributes
    ----------
    table : DataFrame
        A row for buy and hold, the HMM and the jump model: cagr, sharpe, max_drawdown, and
        ``sharpe_gain`` and ``drawdown_gain`` over buy and hold, each with ``_low`` and ``_high``;
        exposure and turnover.
    backtest : strategies.Backtest
        The three rules' returns, positions and equity.
    penalties : Series
        The jump model's penalty at each close.
    books : dict
        Each rule as a :class:`strategies.Portfolio`, with its verdict and scrutiny.
    """

    table: pd.DataFrame
    backtest: strategies.Backtest
    penalties: pd.Series
    books: dict[str, strategies.Portfolio]

    @property
    def conclusion(self) -> str:
        """Whether timing's Sharpe ratio differs from buy and hold's by more than noise."""
        clear = {
            "beat": self.table.index[self.table["sharpe_gain_low"] > 0],
            "lost to": self.table.index[self.table["sharpe_gain_high"] < 0],
        }
        found = [f"{' and '.join(rules)} {verb}" for verb, rules in clear.items() if len(rules)]
        if found:
            return f"Timing by {' and '.join(found)} buy and hold"
        return "No clear gain in Sharpe ratio over buy and hold"

    @property
    def title(self) -> str:
        first, last = (day_name(day) for day in self.backtest.close.index[[0, -1]])
        return f"{self.conclusion}, {first} to {last}"

    def summary(self) -> pd.DataFrame:
        """The main columns of the table."""
        gain = ["sharpe_gain", "sharpe_gain_low", "sharpe_gain_high"]
        return self.table[["cagr", "max_drawdown", "exposure", "sharpe", *gain]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The three equity curves."""
        ax = charts.axes(ax)
        equity, lines = self.backtest.equity, []
        days = charts.time_axis(ax, equity.index)
        for name, colour in zip(equity, (charts.GREY, charts.BLUE, charts.ORANGE), strict=True):
            lines += ax.plot(days, equity[name], color=colour, linewidth=1, label=name)
        charts.finish(
            ax, self.conclusion, charts.time_label(equity.index), "Equity after costs (log scale)"
        )
        charts.log_scale(ax, *ax.dataLim.intervaly)
        legend_below(ax, lines)
        return ax


def regime_timing(
    prices: pd.DataFrame | pd.Series,
    start: Day | None = None,
    end: Day | None = None,
    *,
    cost_bps: float = 10.0,
    delay: int = 1,
    cash_rate: float | pd.Series = 0.0,
    lookback: int = 3000,
    refit_every: int = 126,
    penalties: Sequence[float] = (0, 5, 15, 35, 70, 150),
    validation: int = 2016,
    level: float = 0.95,
    random_state: int = 0,
) -> RegimeTiming:
    """Trade the calm state of an HMM and of a jump model against buy and hold, out of sample.

    Use it to ask whether leaving the market in turbulent times pays. It needs twenty years of
    daily prices at its defaults.

    Both models are refitted on a full window of past bars. Each month the jump model takes the
    penalty whose rule had the best Sharpe ratio, after costs and delay, over the validation bars.

    Parameters
    ----------
    prices : DataFrame or Series
        The whole history: about ``lookback + validation`` bars pass before the first trade.
    start, end : date, optional
        The period traded. Earlier bars still serve to fit the models.
    cost_bps, delay, cash_rate
        As for :func:`strategies.backtest`.
    lookback, refit_every : int
        The bars in each fit, and between fits.
    penalties : sequence of float
        The jump penalties to choose from.
    validation : int
        The past bars on which to choose; 2016 days are eight years.
    level : float
        Of the intervals, from a stationary bootstrap of the three rules on the same draws.
    random_state : int

    See Also
    --------
    JumpDetector, HMMDetector : The two models, for rules of your own.
    strategies.per_regime : Any rule in each regime.

    References
    ----------
    Shu, Yu and Mulvey (2024), "Downside risk reduction using regime-switching signals: a
    statistical jump model approach", Journal of Asset Management 25, 493-507.

    Examples
    --------
    >>> from regimes import synthetic_prices
    >>> timing = regime_timing(synthetic_prices(1500), lookback=500, validation=250)
    >>> timing.table.index.tolist()
    ['buy and hold', 'hmm', 'jump']
    """
    close = closes(prices)
    if isinstance(close.index, pd.DatetimeIndex):
        start = None if start is None else str(named_day("start", start))
        end = None if end is None else str(named_day("end", end))
    close, penalties = close.loc[:end], np.ravel(penalties).tolist()
    lookback = whole_number("lookback", lookback, 20)
    validation = whole_number("validation", validation, 20)
    first_trade = WARM_UP + lookback + validation
    traded = close.iloc[first_trade:].loc[start:]
    year = round(periods_per_year(close.index))
    if len(traded) <= year:
        raise ValueError(
            f"Regime timing needs {bar_count(first_trade, year)} to fit and choose on, then over "
            f"{year} to trade, but has {len(traded)} left. Give it more history, or lower lookback "
            "and validation."
        )
    if not penalties:
        raise ValueError("penalties must hold at least one number.")
    close = close.iloc[len(close) - len(traded) - first_trade :]
    terms = strategies.Terms.of(None, cost_bps=cost_bps, delay=delay, cash_rate=cash_rate)
    schedule: dict[str, Any] = {
        "min_history": lookback,
        "lookback": lookback,
        "refit_every": refit_every,
        "random_state": random_state,
    }

    def invested(detector: Detector) -> pd.Series:
        return (detector.detect(close).labels == "low").astype(np.float64)

    candidates = pd.DataFrame(
        {
            penalty: invested(JumpDetector(2, penalty, features="downside", n_init=10, **schedule))
            for penalty in penalties
        }
    ).iloc[first_trade - validation :]
    choice = _best_so_far(close.loc[candidates.index], candidates, validation, terms)
    positions = pd.DataFrame(
        {
            HOLD: 1.0,
            "hmm": invested(HMMDetector(**schedule)).loc[traded.index],
            "jump": candidates.to_numpy()[validation + np.arange(len(traded)), choice],
        }
    )
    run = replace(strategies.backtest(traded, positions, terms=terms), causality="built in")
    portfolios = {
        name: replace(strategies.portfolio(traded, held, terms=terms), causality="built in")
        for name, held in positions.items()
    }
    chosen = pd.Series(candidates.columns[choice], index=traded.index, name="penalty")
    return RegimeTiming(_scores(portfolios, level, random_state), run, chosen, portfolios)


def _excess(run: strategies.Backtest, terms: strategies.Terms) -> pd.DataFrame:
    """The rules' returns over that of staying in cash."""
    cash = strategies.backtest(run.close, 0 * run.close, terms=terms).returns
    return run.returns.sub(cash, axis=0)


def _best_so_far(
    close: pd.Series, candidates: pd.DataFrame, validation: int, terms: strategies.Terms
) -> np.ndarray:
    """For each bar after the validation ones, the column that was best when its month began."""
    excess = _excess(strategies.backtest(close, candidates, terms=terms), terms).to_numpy()
    month, n_traded = week_and_month(periods_per_year(close.index))[1], len(close) - validation
    best = []
    for day in range(0, n_traded, month):
        past = excess[day : day + validation]  # the last is the return up to this day's close
        spread = past.std(axis=0)
        best.append((past.mean(axis=0) / np.where(spread > 1e-12, spread, np.inf)).argmax())
    return np.repeat(best, month)[:n_traded]


def _scores(
    portfolios: dict[str, strategies.Portfolio], level: float, random_state: int
) -> pd.DataFrame:
    rows = []
    for portfolio in portfolios.values():
        own = portfolio.intervals(level, random_state=random_state, progress=False)
        against = portfolio.against(
            portfolios[HOLD], level, same_risk=False, random_state=random_state
        )
        gains = against.table.filter(like="difference")
        figures = {name: own.loc[name] for name in ("cagr", "sharpe", "max_drawdown")}
        figures |= {"sharpe_gain": gains.loc["sharpe"], "drawdown_gain": gains.loc["max_drawdown"]}
        row: dict[str, float] = {}
        for name, figure in figures.items():
            row |= Estimate(*figure).columns(name)
        rows.append(row | portfolio.metrics[["exposure", "turnover"]].to_dict())
    return pd.DataFrame(rows, pd.Index(list(portfolios), name="rule"))
