"""The default strategy: trade a rule in a regime only while its past there shows an edge."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.causality import CAVEATS, Causality, weakest
from _regimes_base.checks import whole_number
from _regimes_base.declared import DeclaredSeries, with_series
from _regimes_base.frames import dated_like
from _regimes_base.inference import SIGNIFICANCE, running_t
from _regimes_base.results import Result
from _regimes_base.series import price_table
from strategies._inputs import Day, Floats, Positions, Prices, first_row, labels_on
from strategies.engine import Pricing, Terms
from strategies.rules._builtin import mean_reversion
from strategies.rules._decisions import decide, rules_by_name

from ._artefacts import of_early_exits
from ._edge import RuleOnMarket, SymbolBets
from ._posterior import MeanToday
from ._verdict import FEWEST_DAYS, PROVEN_FROM

# Looking again and again gives noise many chances, so entry asks for three standard errors.
_ENTRY_T, _ENTRY_NET_T = 3.0, 1.96
_ENTRY_P = math.erfc(_ENTRY_T / math.sqrt(2))
# Faulty closes get many chances too, so less of the result may come by the open, or by mid-range.
_ENTRY_MOST_EARLY = 1 / 2, 3 / 4
_EXIT_P_NOW, _EXIT_NET_T = 0.7, 1.0
# Drift and faulty prices change slowly, and are slow to test: the months until the next test.
_AFTER_DRIFT, _BETWEEN_DOUBTS = 3, 12
_BARS_A_MONTH = 21  # where the closes have no dates


class Spell(NamedTuple):
    """The closes from ``start`` up to ``stop`` at which a rule was in force in a regime."""

    regime: Hashable
    rule: str
    start: int
    stop: int


@dataclass(frozen=True, repr=False, eq=False)
class TradedEdges(Result):
    """The result of :func:`trade_edges`.

    Attributes
    ----------
    positions : Series
        The position decided at each close, before any delay.
    causality : str
        What is known of the rules' look-ahead.
    """

    positions: pd.Series
    causality: Causality
    _regimes: pd.Index
    _spells: tuple[Spell, ...]

    @cached_property
    def rules(self) -> pd.DataFrame:
        """For each close and regime, the name of the rule in force, or None."""
        names = np.full((len(self.positions), len(self._regimes)), None, dtype=object)
        for regime, rule, start, stop in self._spells:
            names[start:stop, self._regimes.get_loc(regime)] = rule
        return pd.DataFrame(names, self.positions.index, self._regimes, dtype=object)

    def rule_at(self, row: int, regime: Hashable) -> str | None:
        """One cell of ``rules``. The last close is row -1."""
        row += len(self.positions) if row < 0 else 0
        spells = (each for each in self._spells if each.start <= row < each.stop)
        return next((each.rule for each in spells if each.regime == regime), None)

    @property
    def title(self) -> str:
        what = "The rules that were in force" if self._spells else "No rule ever had an edge"
        return what + CAVEATS.get(self.causality, "")

    def summary(self) -> pd.DataFrame:
        dates = self.positions.index
        rows = [
            (regime, rule, dates[start], dates[stop - 1], stop == len(dates))
            for regime, rule, start, stop in self._spells
        ]
        return pd.DataFrame(rows, columns=["regime", "rule", "first", "last", "in_force"])


def trade_edges(
    prices: Prices,
    labels: pd.Series,
    rules: Mapping[str, Positions | str] | Sequence[Positions | str] | None = None,
    *,
    terms: Terms | None = None,
    n_tests: int | None = None,
    series: DeclaredSeries | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
) -> TradedEdges:
    """In each regime, trade a rule while its past there shows an edge, and be flat otherwise.

    Use it for a true record of following the verdicts: every position comes from what was known
    at its close, so later bars never change it.

    It judges at each month's first close. A rule comes into force once it has a year's results,
    the verdict "edge" among ``n_tests``, and a result and a skill that are three standard errors
    clear of noise. No more than half of that result may come by the next open, if opens are real.
    It stays until ``p_now`` is under 0.7, its t after costs is under 1, or a yearly check
    finds a doubt. Of several that qualify, that with the highest t is taken.

    Parameters
    ----------
    prices : Series or DataFrame
        Closes or, better, whole bars, which can show that a result is made by faulty closes.
    labels : Series
        The regime known at each close.
    rules : mapping or list, optional
        Rules, functions of prices or positions, by name. By default mean reversion against
        follow-through.
    terms : Terms, optional
        Those on which past results are judged. Give the backtest the same ones.
    n_tests : int, optional
        How many tests the whole run makes, over all its markets. By default those of this call.
    series : mapping, optional
        Outside series by name. Each is a column of the bars that a function gets.
    evaluate_from : date, optional
        Let the rules see all the history, and judge their decisions from this date.
    hindsight : bool
        Allow a function that looks ahead.

    See Also
    --------
    edge_test : The verdict that it follows.
    pick_from_past : Trades the past winner, with or without evidence.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.01, 3001)
    >>> close = pd.Series(100 * np.exp((noise[1:] - 0.15 * noise[:-1]).cumsum()))
    >>> trade_edges(close, pd.Series("all", close.index)).summary()
      regime            rule  first  last  in_force
    0    all  mean_reversion   1260  2999      True
    """
    terms, table = Terms.of(terms), price_table(prices)
    regimes = labels_on(table, dated_like(prices, labels))
    first, looks = first_row(table.index, evaluate_from), _first_closes_of_months(table.index)
    decided, causality = _candidates(with_series(prices, series), table, rules, hindsight)
    if n_tests is None:
        n_tests = max(len(regimes.categories), 1) * (1 if rules is None else len(decided))
    entry_p = min(_ENTRY_P, SIGNIFICANCE / whole_number("n_tests", n_tests, 1))
    pricing, positions, spells = Pricing.of(table, terms, first), np.zeros(len(table)), []
    for code, regime in enumerate(regimes.categories):
        inside = regimes.codes == code
        entrants = {}
        for name, own in decided.items():
            bets = RuleOnMarket(table, own, inside, first, causality).bets(terms, pricing)
            entrants[name] = _Entrant(bets, looks)
        for name, start, stop in _in_force(entrants, entry_p):
            rows = slice(looks[start], looks[stop] if stop < len(looks) else len(table))
            positions[rows] += decided[name][rows] * inside[rows]
            spells.append(Spell(regime, name, int(rows.start), int(rows.stop)))
    named = pd.Series(positions, table.index, name="default strategy", copy=False)
    return TradedEdges(named, causality, regimes.categories, tuple(spells))


def _candidates(
    prices: Prices,
    table: pd.DataFrame,
    rules: Mapping[str, Positions | str] | Sequence[Positions | str] | None,
    hindsight: bool,
) -> tuple[dict[str, Floats], Causality]:
    if rules is None:
        reverting = mean_reversion.sides(table)
        return {"mean_reversion": reverting, "follow_through": -reverting}, "built in"
    if not (named := rules_by_name(rules)):
        raise ValueError("rules is empty. Leave it out for mean reversion against follow-through.")
    found = {name: decide(prices, rule, hindsight) for name, rule in named.items()}
    causality = weakest("built in", *(each.causality for each in found.values()))
    return {name: each.of_one_rule() for name, each in found.items()}, causality


def _first_closes_of_months(dates: pd.Index) -> NDArray[np.intp]:
    """A month's last close would need the next date to be recognised."""
    if isinstance(dates, pd.PeriodIndex):
        dates = dates.to_timestamp()
    if not isinstance(dates, pd.DatetimeIndex):
        return np.arange(0, len(dates), _BARS_A_MONTH)
    stamps = (dates if dates.tz is None else dates.tz_localize(None)).to_numpy()
    first, last = stamps[[0, -1]].astype("datetime64[M]")
    months = np.arange(first, last + np.timedelta64(1, "M"), np.timedelta64(1, "M"))
    return np.unique(stamps.searchsorted(months.astype(stamps.dtype)))


class _Entrant:
    """One rule in one regime, as it stood at each look. The cheap conditions are tried first."""

    def __init__(self, bets: SymbolBets, looks: NDArray[np.intp]) -> None:
        self._bets, self._looks, self._known = bets, looks, bets.known_at(looks)
        self._next_test, self._by_alpha = 0, False
        self.t = running_t(self._bets.gross, self._known)
        self.t[self._known < max(FEWEST_DAYS, self._bets.periods_per_year)] = 0.0

    def enters(self, look: int, entry_p: float) -> bool:
        if look < self._next_test or not math.erfc(self.t[look] / math.sqrt(2)) < entry_p:
            return False
        self._by_alpha = False
        if not (self._net_t[look] > _ENTRY_NET_T and self._p_now(look) >= PROVEN_FROM):
            return False
        bets = self._until(look)
        test = bets.test()
        is_clear = test.p_edge < entry_p and test.verdict() == "edge"
        if is_clear and bets.terms.at_the_signal:
            is_clear = not of_early_exits(bets.early_exits(), _ENTRY_MOST_EARLY)
        self._by_alpha = test.passes_by == "alpha"
        self._next_test = look + (_BETWEEN_DOUBTS if is_clear or test.doubt else _AFTER_DRIFT)
        return is_clear

    def stays(self, look: int) -> bool:
        if not (self._net_t[look] >= _EXIT_NET_T and self._p_now(look) >= _EXIT_P_NOW):
            return False
        if look < self._next_test:
            return True
        self._next_test = look + _BETWEEN_DOUBTS
        return not self._until(look).test().doubt

    @cached_property
    def _net_t(self) -> Floats:
        return running_t(self._bets.net, self._known)

    def _until(self, look: int) -> SymbolBets:
        return self._bets.until(int(self._looks[look]))

    def _p_now(self, look: int) -> float:
        if self._by_alpha:
            return self._until(look).mean_today().p_now
        bets, known = self._bets, self._known[look]
        net = bets.net[:known]
        cost = (bets.gross[:known].sum() - net.sum()) / known
        return MeanToday.of(net, cost, bets.periods_per_year).p_now


def _in_force(entrants: Mapping[str, _Entrant], entry_p: float) -> list[tuple[str, int, int]]:
    """The name of each rule that came into force, and the looks at which it came and went."""
    names, t = list(entrants), np.array([each.t for each in entrants.values()])
    spells, free_from = [], 0
    for look in np.flatnonzero((t > _ENTRY_T).any(axis=0)).tolist():
        if look < free_from:
            continue
        ranked = (names[place] for place in np.argsort(-t[:, look], kind="stable"))
        name = next((name for name in ranked if entrants[name].enters(look, entry_p)), None)
        if name is not None:
            free_from = look + 1
            while free_from < t.shape[1] and entrants[name].stays(free_from):
                free_from += 1
            spells.append((name, look, free_from))
    return spells
