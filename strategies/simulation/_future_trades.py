"""What rules earn on simulated futures: the engine's returns, with the edge that is expected.

The futures hold no edge of their own, as their bars are drawn one by one. Each path draws a rule's
mean result in each regime from the posterior behind its verdict, and earns that on top of its luck.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from _regimes_base.inference import DEFAULT_LAGS
from _regimes_base.threads import chunks
from strategies._inputs import BPS, Floats
from strategies.engine._one_symbol import DailyRecord
from strategies.engine._pricing import Pricing, fill_moves
from strategies.engine._terms import Rates, Terms
from strategies.evidence._edge import RuleOnMarket, SymbolBets
from strategies.evidence._skill import Skill

from ._future_rules import FutureRule
from ._futures import Codes, FutureBars, Futures
from ._paths import Batch
from ._resampling import LANES

_N_DRAWS = 64  # of a posterior, at even chances; a path's spare bits choose one for each regime
_BITS_A_DRAW, _DRAWS_A_PATH = 6, 10
_DAYS_A_TASK, _ROWS_A_TASK = 60_000, 500_000


class TradedRule(NamedTuple):
    """A rule, and what a unit of its position earns besides the market's move: by regime and draw.

    Holding the market has no such ``edges``.
    """

    rule: FutureRule
    edges: Floats | None

    @classmethod
    def judged(cls, rule: FutureRule, terms: Terms, first: int) -> Self:
        """With the edges that its bets from row ``first`` on lead one to expect."""
        pricing, real = Pricing.where_real(rule.prices, terms, first)
        positions, causality = rule.past.of_one_rule(), rule.past.causality
        edges = []
        for code in range(len(rule.regimes.categories)):
            where = rule.regimes.codes == code
            where[first:] &= real
            record = RuleOnMarket(rule.prices, positions, where, first, causality)
            edges.append(_expected(record.bets(terms, pricing)))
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


class _Market(NamedTuple):
    """Some futures end to end, each from today's close, as the engine takes them."""

    bars: FutureBars
    pricing: Pricing
    regimes: Codes


@dataclass(frozen=True, repr=False, eq=False)
class TradedFutures:
    """The rules' returns on the same futures."""

    futures: Futures
    rules: Sequence[TradedRule]
    terms: Terms
    rates: Rates
    n_paths: int

    @property
    def horizon(self) -> int:
        return self.futures.horizon

    @property
    def days_a_task(self) -> int:
        rows_a_day = 1 + max(each.rule.memory for each in self.rules) / self.horizon
        return int(min(_DAYS_A_TASK, _ROWS_A_TASK / rows_a_day))

    def centred(self, n_paths: int) -> Self:
        """With edges less what the rules make on the first paths without any.

        A rule that is mostly long gains from the market's drift, which its verdict has counted.
        """
        judged = {place: each for place, each in enumerate(self.rules) if each.edges is not None}
        n_regimes = len(self.rules[0].rule.regimes.categories)
        made, sizes = np.zeros((2, len(self.rules), n_regimes))
        for paths in chunks(n_paths * bool(judged), LANES * (1 + self.days_a_task // (LANES * self.horizon))):
            market = self._market(paths)
            excess, delay = market.pricing.excess, market.pricing.delay
            for place, each in judged.items():
                positions = self._positions(each.rule, market.bars).ravel()[: len(excess) - delay]
                regimes = market.regimes.ravel()[: len(positions)]
                made[place] += np.bincount(regimes, positions * excess[delay:], n_regimes)
                sizes[place] += np.bincount(regimes, np.abs(positions), n_regimes)
        unearned = np.divide(made, sizes, out=np.zeros_like(made), where=sizes > 0)
        rules = [
            each if each.edges is None else each._replace(edges=each.edges - own[:, None])
            for each, own in zip(self.rules, unearned, strict=True)
        ]
        return replace(self, rules=rules)

    def batches(self, groups: slice, rules: Sequence[int]) -> Iterator[Batch]:
        market = self._market(slice(groups.start * LANES, groups.stop * LANES))
        rows = np.arange(market.regimes.size, dtype=np.uint32).reshape(-1, LANES, self.horizon + 1)
        days = np.ascontiguousarray(rows[:, :, :-1].mT)
        for rule, edges in (self.rules[place] for place in rules):
            positions = self._positions(rule, market.bars)
            net = DailyRecord.of(positions.ravel(), market.pricing, ruin=False).net
            if edges is not None:
                codes = np.arange(len(edges))
                shifts = (codes % _DRAWS_A_PATH * _BITS_A_DRAW).astype(np.uint64)
                drawn = edges[codes, (market.bars.spare_bits[:, None] >> shifts) % _N_DRAWS]
                earned = np.abs(positions) * np.take_along_axis(drawn, market.regimes, axis=1)
                net += market.pricing.held(earned.ravel())
            yield Batch(np.maximum(net, -1.0, out=net), days)

    def _market(self, paths: slice) -> _Market:
        bars, fill = self.futures.bars(paths), self.terms.fill
        closes = _from_today(1.0, bars.closes).ravel()
        opens = closes if fill == "close" else _from_today(1.0, bars.prices("open")).ravel()
        pricing = Pricing.from_arrays(*fill_moves(opens, closes, fill), self.rates, self.terms)
        return _Market(bars, pricing, _from_today(self.futures.model.regime, bars.regimes))

    def _positions(self, rule: FutureRule, bars: FutureBars) -> Floats:
        """No order is given that would be filled on the next path."""
        positions = rule.positions(bars).copy()
        positions[:, max(self.horizon - self.terms.delay, 0) :] = 0.0
        return positions


def _from_today(today: float, future: np.ndarray) -> np.ndarray:
    return np.hstack([np.full((len(future), 1), today), future])
