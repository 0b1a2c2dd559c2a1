"""The checks that an edge should survive: delay, the next open, other eras, its best year."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.bars import false_opens, on_any
from _regimes_base.declared import DeclaredSeries
from _regimes_base.inference import DEFAULT_LAGS, UNKNOWN, Estimate, newey_west
from _regimes_base.results import Result
from _regimes_base.series import TRADING_DAYS, day_name
from strategies._inputs import BPS, Day, Floats, Positions, Prices
from strategies.engine import FILLS, Terms

from ._bet_record import BetRecord
from ._edge import RuleOnMarket
from ._verdict import FEWEST_DAYS, EdgeTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LATER = "one more day of delay"
_ERAS = ("first era", "middle era", "latest era")

Samples = dict[str, tuple[Floats, pd.Index]]  # for each fill, its results and their dates


@dataclass(frozen=True, repr=False, eq=False)
class Scrutiny(Result):
    """The result of :func:`scrutinize`.

    Attributes
    ----------
    edge : EdgeTest
        The rule as given, with its break-even cost and verdict.
    checks : DataFrame
        A row for each check: days; net_bps, the mean after costs, with its 95% interval;
        and period, the dates of an era or of the real opens, or the year left out. Another fill
        may cover fewer days, so as_tested_bps is the tested fill's mean on those same days.
    """

    edge: EdgeTest
    checks: pd.DataFrame

    @classmethod
    def of(cls, bets: BetRecord, later: Floats, fills: Samples, lags: int) -> Scrutiny:
        """From some bets, and their net results one day later and at the other fills."""
        edge, gains = bets.test(lags), bets.gains
        daily, dates = edge.returns.to_numpy(), edge.returns.index
        samples = {"as tested": (daily, period_of(dates)), _LATER: (later, "")}
        for third, name in enumerate(_ERAS):
            era = slice(third * len(daily) // 3, (third + 1) * len(daily) // 3)
            samples[name] = daily[era], period_of(dates[era])
        samples["without the best year"] = _without_best_year(daily, dates)

        def row(sample: Floats, period: str) -> tuple[object, ...]:
            return len(sample), *newey_west(BPS * sample, int(lags)).estimate(), period

        tested = bets.terms.fill.replace("_", " ")  # that fill is one check, not two
        rows = {name: row(*sample) for name, sample in samples.items()}
        # Skill is measured over all days, and shown for each day tested, like the rest.
        by_alpha = edge.passes_by == "alpha"
        skill = gains.after_costs(gains.alpha if by_alpha else gains.timing)
        rows["alpha alone" if by_alpha else "timing alone"] = edge.days, *row(skill, "")[1:]
        others = {name: sample for name, sample in fills.items() if name != tested}
        rows |= {name: row(net, period_of(days)) for name, (net, days) in others.items()}
        columns = ["days", "net_bps", "net_bps_low", "net_bps_high", "period"]
        checks = pd.DataFrame(rows.values(), pd.Index(rows, name="check"), columns)
        same_days = {name: _mean_on(days, daily, dates) for name, (_, days) in others.items()}
        return cls(edge, checks.assign(as_tested_bps=pd.Series(same_days, dtype=float)))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each check's mean and interval."""
        from ._charts import plot_checks

        return plot_checks(self.summary(), self.edge.bar, ax)

    @property
    def title(self) -> str:
        cost = f"break-even cost {self.edge.break_even_bps:,.1f} bp"
        unit = f"basis points (bp) a {self.edge.bar}"
        return f"Past results in {unit} after costs ({cost}){self.edge.conclusion}"

    def summary(self) -> pd.DataFrame:
        bar = self.edge.bar
        return self.checks.rename(
            index={_LATER: _LATER.replace("day", bar)}, columns={"days": f"{bar}s"}
        )

    @property
    def _bar(self) -> str:
        return self.edge.bar

    def _printed(self) -> pd.DataFrame:
        return self.summary().rename(columns={f"{self._bar}s": "days"})


def scrutinize(
    close: Prices,
    positions: Positions,
    *,
    where: pd.Series | None = None,
    series: DeclaredSeries | None = None,
    terms: Terms | None = None,
    cost_bps: float | None = None,
    delay: int | None = None,
    fill: str | None = None,
    borrow_rate: float | None = None,
    cash_rate: float | pd.Series | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    lags: int = DEFAULT_LAGS,
) -> Scrutiny:
    """Run :func:`edge_test`, whose arguments these are, and then try to make the edge go away.

    Use it on a rule that has passed, before you trade it.

    The checks are one more day of delay; each third of the days; all but the year that made the
    most; and timing alone, which takes out what the positions earned from the market's drift, or
    alpha alone for a rule that passes by that.
    Where the opens are real, the same decisions are also filled in the other ways: at the next
    open, overnight and within the day.

    See Also
    --------
    edge_test : The verdict itself.
    check_causal : Checks a rule of your own for look-ahead.

    Examples
    --------
    >>> from strategies import mean_reversion
    >>> bouncing = pd.Series(100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 2000)))
    >>> checks = scrutinize(bouncing, mean_reversion).checks
    >>> checks.index[checks["net_bps_low"] <= 0].tolist()
    ['one more day of delay']
    """
    terms = Terms.of(terms, cost_bps, delay, fill, borrow_rate, cash_rate)
    rule = RuleOnMarket.of(close, positions, where, evaluate_from, hindsight, series)
    return scrutinized(rule, terms, lags)


def scrutinized(rule: RuleOnMarket, terms: Terms, lags: int) -> Scrutiny:
    """:func:`scrutinize` of decisions that are already made."""
    bets, later = rule.bets(terms), rule.bets(replace(terms, delay=terms.delay + 1))
    return Scrutiny.of(bets, later.net, _at_the_opens(rule, terms), lags)


def period_of(dates: pd.Index) -> str:
    """The first and last of ``dates``."""
    return f"{day_name(dates[0])} to {day_name(dates[-1])}" if len(dates) else ""


class NextOpen(NamedTuple):
    """A rule's mean at the next open, and as tested on the same days, in basis points."""

    net_bps: Estimate = UNKNOWN
    as_tested_bps: float = math.nan
    days: int = 0
    period: str = ""


def at_next_open(rule: RuleOnMarket, terms: Terms) -> NextOpen:
    """The check "next open" alone; unknown with too few real opens."""
    for net, days in _at_the_opens(rule, terms, ["next_open"]).values():
        tested, mean = rule.bets(terms), newey_west(BPS * net, DEFAULT_LAGS).estimate()
        return NextOpen(mean, _mean_on(days, tested.net, tested.dates), len(net), period_of(days))
    return NextOpen()


def _mean_on(days: pd.Index, results: Floats, dates: pd.Index) -> float:
    shared = results[dates.isin(days)]
    return BPS * float(shared.mean()) if len(shared) else math.nan


def _at_the_opens(rule: RuleOnMarket, terms: Terms, fills: Sequence[str] = FILLS[1:]) -> Samples:
    if "open" not in rule.prices or on_any(false_opens(rule.prices), len(rule.prices)).all():
        return {}
    samples = {}
    for fill in fills:
        bets = rule.bets_where_real(replace(terms, fill=fill))
        if len(bets.days) < FEWEST_DAYS:
            return {}
        samples[fill.replace("_", " ")] = bets.net, bets.dates
    return samples


def _without_best_year(daily: Floats, dates: pd.Index) -> tuple[Floats, str]:
    if not len(daily):
        return daily, ""
    if hasattr(dates, "year"):
        years = np.asarray(dates.year)
    else:
        rows = dates if pd.api.types.is_integer_dtype(dates) else np.arange(len(dates))
        years = 1 + np.asarray(rows) // TRADING_DAYS
    distinct, members = np.unique(years, return_inverse=True)
    best = distinct[np.bincount(members, daily).argmax()]
    return daily[years != best], f"all but {best}"
