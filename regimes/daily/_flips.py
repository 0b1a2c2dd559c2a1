"""The prices at which the next close would change a position, found by trying them on its rule."""

from collections.abc import Hashable, Mapping
from functools import cache, partial
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.series import is_slower_than_daily
from regimes.data import Market
from regimes.report.sentences import _positions as positions
from regimes.research._document import Row
from regimes.research._symbol_study import SymbolStudy

Border = tuple[float, str, Hashable]  # a close above the last, a side of it, and the regime there

_SIZES = (0.25, 0.5, 1, 1.5, 2.25, 3.5, 6, 12)  # of the moves tried, in recent deviations
_PRECISION = 1e-6


class Flips(NamedTuple):
    """Ranges of the next close, lowest first; none if they would all give the same side."""

    zones: list[Row]
    assume_regime: bool = False


def flips(subject: SymbolStudy, in_force: Mapping[Hashable, str]) -> Flips:
    """What each next close would decide, by the rules that are ``in_force``."""
    strategy = subject.strategy
    rule_in = cache(partial(strategy.next_rule, subject.market, subject.labels, in_force))
    by_regime, is_sized = strategy.needs_regimes, strategy.policy.is_sized
    if strategy.is_default and not in_force:
        return Flips([])
    terms, close = strategy.terms, subject.market.prices["close"]
    if not terms.at_the_signal:  # nothing is ordered before it
        return Flips([])
    last, today = float(close.iloc[-1]), subject.detection.labels.iloc[-1]
    borders = _regime_borders(subject) if by_regime else []
    dates = close.index.append(pd.DatetimeIndex([_next_day(subject.market)]))
    closes, tried = np.append(close.to_numpy(), last), dict[float, float]()

    def side(price: float) -> float:
        if price not in tried:
            decide = rule_in(_regime_at(max(price, last**2 / price), today, borders or []))
            closes[-1], tried[price] = price, 0.0
            if decide:
                tried[price] = float(decide(pd.DataFrame({"close": closes}, dates)).iloc[-1])
        return np.sign(tried[price])

    deviation = np.diff(np.log(closes[-64:-1])).std()
    marks = [last, *(each for rise, *_ in borders or () for each in (rise, last**2 / rise))]
    grid = sorted(
        [mark * (1 + way * _PRECISION / 4) for mark in marks for way in (-1, 1)]
        + [last * float(np.exp(way * size * deviation)) for size in _SIZES for way in (-1, 1)]
    )
    try:
        spans = list(pairwise(grid))
        while spans:
            low, high = spans.pop()
            if side(low) != side(high) and high / low - 1 > _PRECISION:
                spans += [(low, (low + high) / 2), ((low + high) / 2, high)]
    except (ValueError, LookupError, AttributeError):  # the rule needs more than the close
        return Flips([])
    return Flips(_zones(tried, is_sized), borders is None)


def _zones(tried: dict[float, float], is_sized: bool) -> list[Row]:
    runs = [list(run) for _, run in groupby(sorted(tried), lambda price: np.sign(tried[price]))]
    # A side that holds at one price alone, such as an unchanged close, cannot be ordered for.
    runs = [run for run in runs if run[-1] / run[0] - 1 > 2 * _PRECISION or len(run) == 1]
    if len(runs) < 2:
        return []
    ends = [(below[-1] + above[0]) / 2 for below, above in pairwise(runs)]
    return [
        {
            "from_close": low,
            "to_close": high,
            "side": positions.side(tried[run[0]]),
            "position": None if is_sized or len({tried[p] for p in run}) > 1 else tried[run[0]],
        }
        for low, high, run in zip([None, *ends], [*ends, None], runs, strict=True)
    ]


def _regime_borders(subject: SymbolStudy) -> list[Border] | None:
    """None if they are not known. Only the size of a move counts, so falls are left out."""
    if (moves := subject.detector.flips(subject.detection)) is None:
        return None
    return [(each.close, each.side, each.regime) for each in moves[len(moves) // 2 :]]


def _regime_at(price: float, regime: Hashable, borders: list[Border]) -> Hashable:
    for close, side, name in borders:
        if side == "below" and price < close:
            return name
        if side == "above" and price >= close:
            regime = name
    return regime


def _next_day(market: Market) -> pd.Timestamp:
    dates = market.prices.index
    if is_slower_than_daily(dates[-22:]):
        return dates[-1] + (dates[-1] - dates[-2])
    return market.next_bar(dates[-1]).day
