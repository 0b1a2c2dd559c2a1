"""The unit of work: hundreds of variants of one symbol, backtested and resampled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _regimes_base.series import price_table
from _regimes_base.threads import chunks
from regimes.data import Market
from regimes.forecasts.risk import Context
from regimes.research._context import context_of
from regimes.research._rules import forecast_volatility, has_target
from strategies import Terms
from strategies.engine import Floats, Pricing, Sums, Timeline, metrics_from, run_rules
from strategies.evidence import (
    N_BLOCKS,
    LuckRecords,
    Moments,
    block_sums,
    common_block,
    describe,
    draw_weights,
    gather,
    merge,
    without_drift,
)

from ._grid import uses_hindsight
from ._variants import EVERY_REGIME, Grid, Labeller, SweptRule, Trade

METRICS = (
    "sharpe",
    "total_return",
    "cagr",
    "max_drawdown",
    "turnover",
    "exposure",
    "break_even_bps",
)

VARIANT_KEYS = ("labeller", "trade", "regime")

_VARIANTS_A_BATCH = 256
_TRADES_A_BATCH = 512  # more, so that a slow detector is rarely run twice on a symbol
CELLS_AT_ONCE = 2_000_000

# A worker draws the weights once, for all of its batches.
shared_weights = lru_cache(maxsize=1)(draw_weights)


class Resampling(NamedTuple):
    """The resamples that every batch shares. They draw from the union of all symbols' days."""

    n_days: int
    block: float
    n_resamples: int
    random_state: int


class Variant(NamedTuple):
    """Its labeller's and its trade's places in the batch, and its regime."""

    labeller: int
    trade: int
    regime: str
    inside: NDArray[np.bool_]


class Outcome(NamedTuple):
    """What is kept of a batch's variants."""

    columns: dict[str, np.ndarray]  # each with a row for each variant
    evidence: LuckRecords


@dataclass(frozen=True, repr=False, eq=False)
class Batch:
    """Everything that a worker needs to evaluate these labellers and trades on one symbol."""

    symbol: str
    prices: pd.DataFrame
    context: Context
    first: int  # the row from which its variants are judged
    days: NDArray[np.intp]  # the places of its returns in the resampled calendar
    labellers: Sequence[Labeller]
    trades: Sequence[Trade]
    first_labeller: int  # the places in the grid at which those two start
    first_trade: int
    regimes: tuple[str, ...]
    resampling: Resampling
    hindsight: bool
    size_by: str

    @property
    def cells(self) -> int:
        """How many returns each regime adds: a measure of the work."""
        return len(self.labellers) * len(self.trades) * len(self.days)

    @property
    def runs_own_code(self) -> bool:
        """Whether any of its detectors or rules is a user's."""
        rules = (trade.swept for trade in self.trades)
        return any(each.is_own for each in self.labellers) or any(rule.is_own for rule in rules)

    @cached_property
    def year(self) -> tuple[float, float]:
        """The usual and the real count of the judged bars in a year."""
        return Timeline.of(self.prices.index).since(self.first).year()

    def positions(self, swept: SweptRule) -> Floats:
        """What ``swept`` decides at every close."""
        by_forecast = self.size_by == "forecast" and has_target(swept.rule)
        return swept.positions(self.prices, self._forecast if by_forecast else None)

    def run(self) -> tuple[Outcome | None, str | None]:
        """The outcome of the variants that could be evaluated, and why others could not."""
        variants, failures = [], []
        for place in range(len(self.labellers)):
            try:
                variants += self._variants(place)
            except ValueError as error:
                failures.append(str(error))
        positions: dict[int, Floats] = {}
        for key, swept in {id(swept): swept for swept, _ in self.trades}.items():
            try:
                positions[key] = self.positions(swept)[self.first :]
            except ValueError as error:
                failures.append(f"The rule {swept.settings['rule']} failed: {error}")
        pricings: dict[Terms, Pricing] = {}
        table = price_table(self.prices)
        for terms in dict.fromkeys(terms for _, terms in self.trades):
            try:
                pricings[terms] = Pricing.of(table, terms, self.first)
            except ValueError as error:
                failures.append(str(error))
        usable = [id(swept) in positions and terms in pricings for swept, terms in self.trades]
        variants = [each for each in variants if usable[each.trade]]
        parts = chunks(len(variants), 1 + CELLS_AT_ONCE // len(self.days))
        outcomes = [self._evaluate(variants[part], positions, pricings) for part in parts]
        return join(outcomes) if outcomes else None, failures[0] if failures else None

    def masks(self, place: int) -> dict[str, NDArray[np.bool_]]:
        """The days of each regime that is wanted of the labeller at ``place``."""
        detection = self.labellers[place].detect(self.prices)
        if detection.hindsight and not self.hindsight:
            raise ValueError(uses_hindsight(self.labellers[place].settings))
        labels = detection.labels.array
        masks = {str(name): labels.codes == code for code, name in enumerate(labels.categories)}
        wanted = self.regimes or list(masks)
        masks.setdefault(EVERY_REGIME, labels.codes >= 0)
        return {regime: masks[regime] for regime in wanted if regime in masks}

    def tested_days(self, columns: Mapping[str, np.ndarray]) -> NDArray[np.int64]:
        """For the variants of an outcome that is stored without them: their regimes' bars."""
        masks = {place: self.masks(place) for place in set(columns["labeller"].tolist())}
        table, keys = price_table(self.prices), (columns[name] for name in VARIANT_KEYS)
        wait = cache(lambda terms: Pricing.of(table, terms, self.first).wait)
        return np.array(
            [
                masks[labeller][regime][self.first : -wait(self.trades[trade].terms)].sum()
                for labeller, trade, regime in zip(*keys, strict=True)
            ]
        )

    @cached_property
    def _forecast(self) -> pd.Series:
        return forecast_volatility(self.prices, self.context)

    def _variants(self, place: int) -> list[Variant]:
        masks = self.masks(place)
        return [
            Variant(place, trade, regime, inside[self.first :])
            for trade in range(len(self.trades))
            for regime, inside in masks.items()
        ]

    def _evaluate(
        self, variants: list[Variant], positions: dict[int, Floats], pricings: dict[Terms, Pricing]
    ) -> Outcome:
        n_days, (periods, pace) = len(self.days), self.year
        columns = {name: np.empty(len(variants)) for name in (*METRICS, "sharpe_error")}
        borrowed = np.zeros(len(variants))  # the mean fee on shorts and on leverage
        excess = np.empty((len(variants), n_days))
        trades = [self.trades[variant.trade] for variant in variants]
        on_terms: dict[Terms, list[int]] = {}
        for row, trade in enumerate(trades):
            on_terms.setdefault(trade.terms, []).append(row)
        for terms, rows in on_terms.items():
            pricing, decided = pricings[terms], np.empty((len(rows), n_days + 1))
            for own, row in zip(decided, rows, strict=True):
                np.multiply(positions[id(trades[row].swept)], variants[row].inside, out=own)
            net = np.empty((len(rows), n_days))
            sums = Sums(*run_rules(decided, pricing, 1, net).T)
            metrics = metrics_from(sums, terms.cost_bps, periods, pace)
            if terms.borrow_rate or (terms.margin and decided.max() > 1):
                free = Sums(*run_rules(decided, pricing.without_fees(), 1).T)
                borrowed[rows] = (free.excess - sums.excess) / n_days
            net -= pricing.cash
            metrics["sharpe_error"] = describe(net).sharpe_error * np.sqrt(periods)
            for name, column in columns.items():
                column[rows] = metrics[name]
            excess[rows] = without_drift(net, decided, pricing)

        tested = [
            np.count_nonzero(variant.inside[: -pricings[trade.terms].wait])
            for variant, trade in zip(variants, trades, strict=True)
        ]
        moments = describe(excess, self.resampling.block)
        ruined = columns["total_return"] == -1  # no mean return makes up for that
        moments.error[ruined] = moments.deviation[ruined] = np.nan
        return Outcome(
            {
                "labeller": np.array([variant.labeller for variant in variants]),
                "trade": np.array([variant.trade for variant in variants]),
                "regime": np.array([variant.regime for variant in variants]),
                "tested": np.array(tested),
                **columns,
                "borrowed": borrowed,
                **dict(zip(Moments._fields, moments, strict=True)),
                "block_sums": block_sums(excess, self.days, self.resampling.n_days, N_BLOCKS),
            },
            gather(excess, moments, shared_weights(*self.resampling), self.days),
        )


def join(outcomes: Sequence[Outcome]) -> Outcome:
    """One outcome for all the variants, in order."""
    names = outcomes[0].columns
    columns = {name: np.concatenate([each.columns[name] for each in outcomes]) for name in names}
    return Outcome(columns, merge([outcome.evidence for outcome in outcomes]))


def plan(
    markets: Mapping[str, Market],
    firsts: Mapping[str, int],
    grid: Grid,
    n_resamples: int,
    random_state: int,
    hindsight: bool,
    size_by: str,
) -> Iterator[Batch]:
    """Cut the sweep into batches. The cuts depend on the grid alone, never on the workers."""
    judged = {name: market.prices["close"].iloc[firsts[name] :] for name, market in markets.items()}
    dates = {name: close.index[1:].to_numpy("M8[s]") for name, close in judged.items()}
    calendar = reduce(np.union1d, dates.values())
    block = common_block(close.pct_change().to_numpy()[1:] for close in judged.values())
    resampling = Resampling(len(calendar), block, n_resamples, random_state)
    n_trades = min(len(grid.trades), _TRADES_A_BATCH)
    n_labellers = max(1, _VARIANTS_A_BATCH // (n_trades * grid.n_regimes))
    cuts = [
        (grid.labellers[labellers], grid.trades[trades], labellers.start, trades.start)
        for labellers in chunks(len(grid.labellers), n_labellers)
        for trades in chunks(len(grid.trades), n_trades)
    ]
    shared = grid.regimes, resampling, hindsight, size_by
    for name, market in markets.items():
        days = np.searchsorted(calendar, dates[name])
        for cut in cuts:
            yield Batch(name, market.prices, context_of(market), firsts[name], days, *cut, *shared)
