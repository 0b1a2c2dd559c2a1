"""What rules earn on simulated futures: the engine's returns, with the edge that is expected.

The futures hold no edge of their own, as their bars are drawn one by one. Each path draws a rule's
mean result in each regime from the posterior behind its verdict, and earns that on top of its luck.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from _regimes_base.inference import DEFAULT_LAGS
from strategies._inputs import BPS, Floats
from strategies.engine._one_symbol import DailyRecord
from strategies.engine._pricing import Pricing, fill_moves
from strategies.engine._terms import Rates, Terms
from strategies.evidence._bet_record import Skill
from strategies.evidence._edge import RuleOnMarket, SymbolBets

from ._future_rules import FutureRule
from ._futures import FutureBars, Futures
from ._paths import DrawnReturns, tasks
from ._resampling import LANES

_N_DRAWS = 64  # of a posterior, at even chances; a path's spare bits choose one for each regime
_BITS_A_DRAW, _DRAWS_A_PATH = 6, 10
_DAYS_A_TASK, _ROWS_A_TASK = 110_000, 500_000
_MOST_KEPT = 2_000_000  # returns


class TradedRule(NamedTuple):
    """A rule, and what a unit of its position earns besides the market's move: by regime and draw.

    Holding the market has no such ``edges``.
    """

    rule: FutureRule
    edges: Floats | None

    @classmethod
    def judged(cls, rule: FutureRule, terms: Terms, first: int, periods: float | None) -> Self:
        """With the edges that its bets from row ``first`` on lead one to expect."""
        positions, causality = rule.past.of_one_rule(), rule.past.causality
        edges = []
        for code in range(len(rule.regimes.categories)):
            where = rule.regimes.codes == code
            in_regime = RuleOnMarket(rule.prices, positions, where, first, causality, periods)
            edges.append(_expected(in_regime.bets_where_real(terms)))
        return cls(rule, np.array(edges))


def _expected(bets: SymbolBets) -> Floats:
    """Draws of what a unit of position earns before costs."""
    if not (size := np.abs(bets.placed.position).sum()):
        return np.zeros(_N_DRAWS)
    today = bets.mean_today()
    draws = (today.quantiles((np.arange(_N_DRAWS) + 0.5) / _N_DRAWS) + today.cost) / BPS
    if Skill.of(bets.gains, DEFAULT_LAGS).passes_by == "alpha":  # then that alone is shrunk
        draws += (bets.gross.sum() - bets.gains.alpha.sum()) / len(bets.days)
    # In this order, a path that is good for one rule is as bad for its opposite.
    order = 1 if bets.gross.sum() >= 0 else -1
    return np.nan_to_num(draws[::order]) * len(bets.days) / size


class _Stretch:
    """Some futures end to end, each from today's close, as the engine takes them."""

    def __init__(self, bars: FutureBars, regime: int, terms: Terms, rates: Rates) -> None:
        closes = _from_today(1.0, bars.closes).ravel()
        opens = closes if terms.fill == "close" else _from_today(1.0, bars.prices("open")).ravel()
        self.pricing = Pricing.from_arrays(*fill_moves(opens, closes, terms.fill), rates, terms)
        self.regimes = _from_today(regime, bars.regimes)
        self._bars, self._delay = bars, terms.delay
        self._positions: dict[FutureRule, Floats] = {}

    def positions(self, rule: FutureRule) -> Floats:
        """No order is given that would be filled on the next path."""
        if rule not in self._positions:
            positions = self._positions[rule] = rule.positions(self._bars).copy()
            positions[:, -1 - self._delay :] = 0.0
        return self._positions[rule]

    def sums(self, rule: FutureRule) -> Floats:
        """By regime: what the rule makes before costs, and the size of its positions."""
        excess = self.pricing.excess[self.pricing.delay :]
        positions = self.positions(rule).ravel()[: len(excess)]
        regimes, n_regimes = self.regimes.ravel()[: len(excess)], len(rule.regimes.categories)
        summed = positions * excess, np.abs(positions)
        return np.array([np.bincount(regimes, each, n_regimes) for each in summed])

    def returns(self, rule: FutureRule, edges: Floats | None) -> Floats:
        positions = self.positions(rule)
        net = DailyRecord.of(positions.ravel(), self.pricing, ruin=False).net
        if edges is not None:
            codes = np.arange(len(edges))
            shifts = (codes % _DRAWS_A_PATH * _BITS_A_DRAW).astype(np.uint64)
            drawn = edges[codes, (self._bars.spare_bits[:, None] >> shifts) % _N_DRAWS]
            earned = drawn.take(self.regimes + len(edges) * np.arange(len(drawn))[:, None])
            net += self.pricing.held((earned * np.abs(positions)).ravel())
        return np.maximum(net, -1.0)


class TradedFutures:
    """The rules' returns on the same futures.

    A rule that is mostly long gains from the market's drift, which its verdict has counted already.
    So what each makes on the first ``n_pilot`` paths is taken off its edges.
    """

    def __init__(
        self,
        futures: Futures,
        rules: Sequence[TradedRule],
        terms: Terms,
        rates: Rates,
        n_paths: int,
        n_pilot: int,
    ) -> None:
        self._futures, self._terms, self._rates = futures, terms, rates
        self.n_paths, self.horizon = n_paths, futures.horizon
        rows_a_day = 1 + max(each.rule.memory for each in rules) / self.horizon
        self.days_a_task = int(min(_DAYS_A_TASK, _ROWS_A_TASK / rows_a_day))
        # A short run keeps its work, which the pilot, the outcomes and the bands all need.
        self._keeps = max(n_paths, n_pilot) * self.horizon * len(rules) <= _MOST_KEPT
        self._stretches: dict[tuple[int, int], _Stretch] = {}
        self._returns: dict[tuple[int, int, int], Floats] = {}
        self._rules = self._centred(rules, n_pilot)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_stretches": {}, "_returns": {}}

    def batches(self, groups: slice, rules: Sequence[int]) -> Iterator[DrawnReturns]:
        key, stretch = (groups.start, groups.stop), None
        shape = groups.stop - groups.start, LANES, self.horizon + 1
        rows = np.arange(np.prod(shape), dtype=np.uint32).reshape(shape)
        days = np.ascontiguousarray(rows[:, :, :-1].mT)
        for place in rules:
            if (returns := self._returns.get((*key, place))) is None:
                stretch = stretch or self._stretches.pop(key, None) or self._stretch(groups)
                returns = stretch.returns(*self._rules[place])
            if self._keeps:
                self._returns[*key, place] = returns
            yield DrawnReturns(returns, days)

    def _centred(self, rules: Sequence[TradedRule], n_pilot: int) -> list[TradedRule]:
        judged = [each.rule for each in rules if each.edges is not None]
        sums: dict[FutureRule, list[Floats]] = {rule: [] for rule in judged}
        for groups in tasks(self, n_pilot * bool(judged)):
            stretch = self._stretch(groups)
            for rule in judged:
                sums[rule].append(stretch.sums(rule))
            if self._keeps and groups in tasks(self, self.n_paths):
                self._stretches[groups.start, groups.stop] = stretch

        def centred(rule: FutureRule, edges: Floats | None) -> TradedRule:
            if edges is None:
                return TradedRule(rule, None)
            made, sizes = np.sum(sums[rule], axis=0)
            return TradedRule(rule, edges - (made / np.maximum(sizes, 1e-300))[:, None])

        return [centred(*each) for each in rules]

    def _stretch(self, groups: slice) -> _Stretch:
        bars = self._futures.bars(slice(groups.start * LANES, groups.stop * LANES))
        return _Stretch(bars, self._futures.model.regime, self._terms, self._rates)


def _from_today(today: float, future: np.ndarray) -> np.ndarray:
    whole = np.empty((len(future), future.shape[1] + 1), future.dtype)
    whole[:, 0], whole[:, 1:] = today, future
    return whole
