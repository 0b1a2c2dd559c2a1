"""Each year, trade the variant that was best on the days before it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality
from _regimes_base.checks import whole_number
from _regimes_base.inference import DEFAULT_LAGS
from _regimes_base.series import day_name, price_table
from _regimes_base.threads import chunks
from _regimes_base.wording import VERDICTS
from regimes.data import Market
from regimes.research._document import terms_settings
from regimes.research._verdicts import verdicts, why_untradable
from strategies import Backtest, EdgeTest, Scrutiny, Terms, backtest
from strategies.engine import Floats, Pricing, deviation, run_rules
from strategies.rules import DecidedPositions

from ._batches import CELLS_AT_ONCE, VARIANT_KEYS, Batch, Outcome

IN_HINDSIGHT = "best in hindsight"

_FIGURES = ["cagr", "sharpe", "max_drawdown"]


@dataclass(frozen=True, repr=False, eq=False)
class WalkForward(Backtest):
    """The result of :meth:`Sweep.walk_forward`: the backtest of each year's choice, joined.

    Attributes
    ----------
    choices : DataFrame
        A row for the first close of each year: the settings of the variant that is traded from
        it, and its ``past_sharpe`` on the days before.
    hindsight : Backtest
        The variant with the best Sharpe ratio on these same days, which nobody could have known.
    hindsight_choice : Series
        Its settings.
    """

    choices: pd.DataFrame
    hindsight: Backtest
    hindsight_choice: pd.Series
    _doubt: str  # about the market

    @property
    def title(self) -> str:
        settings = self.choices.drop(columns="past_sharpe")
        n_variants, test = len(settings.drop_duplicates()), self.edge_test()
        return (
            f"{super().title}\nEach year of {self.close.name} is traded by the variant that was "
            f"best before it ({n_variants} in {len(settings)} years).\n"
            f"Verdict: {VERDICTS[test.verdict()]}. {test.reason()}"
        )

    def edge_test(self, lags: int = DEFAULT_LAGS) -> EdgeTest:
        """One test of the joined result. No choice saw its days, so it needs no adjustment."""
        test = super().edge_test(lags)
        return replace(test, doubt=self._doubt or test.doubt)

    def scrutinize(self, lags: int = DEFAULT_LAGS) -> Scrutiny:
        """The checks that an edge should survive."""
        return replace(super().scrutinize(lags), edge=self.edge_test(lags))

    def summary(self) -> pd.DataFrame:
        """The metrics, beside those of the best variant in hindsight and of the market."""
        table = super().summary()
        table.insert(1, IN_HINDSIGHT, self.hindsight.metrics)
        return table


class Candidate(NamedTuple):
    """A variant's row in the sweep's table, and its decisions from the first judged close."""

    row: int
    positions: Floats


@dataclass(frozen=True, repr=False, eq=False)
class SweptMarket:
    """What it takes to trade one symbol's variants again.

    Attributes
    ----------
    variants
        For each batch, each of its variants' row in the table, labeller, trade and regime.
    """

    variants: Mapping[Batch, Mapping[str, np.ndarray]]
    causality: Causality
    doubt: str

    def walk_forward(
        self, settings: pd.DataFrame, terms: Terms | None, min_years: int
    ) -> WalkForward:
        """``settings`` has those of every row of the table."""
        terms, batch = terms or self._usual_terms(), next(iter(self.variants))
        prices = price_table(batch.prices)
        dates = prices.index[batch.first :]
        starts = _year_starts(dates, whole_number("min_years", min_years, 1, 100))
        pricing = Pricing.of(prices, terms, batch.first)
        (*chosen, best), sharpes = _best_of(self._candidates(len(dates)), pricing, starts)

        def traded(positions: Floats, name: str, causality: Causality) -> Backtest:
            decided = DecidedPositions(pd.Series(positions + 0.0, dates, name=name), causality)
            run = backtest(prices, decided, terms=terms, evaluate_from=dates[starts[0]])
            return replace(run, close=run.close.rename(batch.symbol))

        joined = np.zeros(len(dates))
        for start, choice in zip(starts, chosen, strict=True):
            joined[start:] = choice.positions[start:]
        run = traded(joined, "walk-forward", self.causality)
        same_for_all = terms_settings(terms).items()
        settings = settings.assign(
            **{k: v for k, v in same_for_all if k in settings and k != "delay"}
        )
        choices = settings.loc[[choice.row for choice in chosen]].set_axis(dates[starts])
        return WalkForward(
            **{each.name: getattr(run, each.name) for each in fields(run)},
            choices=choices.assign(past_sharpe=sharpes[:-1] * np.sqrt(run.periods_per_year)),
            hindsight=traded(best.positions, IN_HINDSIGHT, "hindsight"),
            hindsight_choice=settings.loc[best.row],
            _doubt=self.doubt,
        )

    @cached_property
    def _terms(self) -> list[Terms]:
        return [
            batch.trades[trade].terms
            for batch, variants in self.variants.items()
            for trade in np.unique(variants["trade"])
        ]

    def _usual_terms(self) -> Terms:
        """Nobody can choose a cost, so it is the grid's highest. A longer delay is a choice."""
        dearest = max(self._terms, key=lambda terms: (terms.cost_bps, terms.borrow_rate))
        return replace(dearest, delay=min(terms.delay for terms in self._terms))

    def _candidates(self, n_closes: int) -> Iterator[list[Candidate]]:
        """Some at a time. Of those that differ only in cost, fill or rates, the first."""
        shortest, seen = min(terms.delay for terms in self._terms), set()
        for batch, variants in self.variants.items():
            masks, decided = cache(batch.masks), {}
            listed = list(zip(*(column.tolist() for column in variants.values()), strict=True))
            for part in chunks(len(listed), 1 + CELLS_AT_ONCE // n_closes):
                found = []
                for row, labeller, trade, regime in listed[part]:
                    swept, terms = batch.trades[trade]
                    key = batch.first_labeller + labeller, id(swept), regime, terms.delay
                    if key in seen:
                        continue
                    seen.add(key)
                    if id(swept) not in decided:
                        decided[id(swept)] = batch.positions(swept)
                    positions = (decided[id(swept)] * masks(labeller)[regime])[batch.first :]
                    later = np.append(np.zeros(terms.delay - shortest), positions)[:n_closes]
                    found.append(Candidate(row, later))
                if found:
                    yield found


def swept_markets(
    outcomes: Mapping[Batch, Outcome], markets: Mapping[str, Market], causality: Causality
) -> dict[str, SweptMarket]:
    """For each symbol of ``outcomes``, whose variants are the table's rows in their order."""
    variants: dict[str, dict[Batch, dict[str, np.ndarray]]] = {}
    start = 0
    for batch, (columns, evidence) in outcomes.items():
        rows = np.arange(start, start := start + len(evidence.t))
        keys = {name: columns[name] for name in VARIANT_KEYS}
        variants.setdefault(batch.symbol, {})[batch] = {"row": rows, **keys}
    return {
        symbol: SweptMarket(own, causality, why_untradable(markets[symbol]))
        for symbol, own in variants.items()
    }


def walk_forward_tables(walks: Mapping[str, WalkForward]) -> dict[str, pd.DataFrame]:
    """Each symbol's verdict, adjusted over all of them; its choices; and its daily results."""
    tests = [walk.edge_test() for walk in walks.values()]
    rows, choices, daily = [], {}, {}
    for (symbol, walk), test, verdict in zip(walks.items(), tests, verdicts(tests), strict=True):
        figures = walk.summary().loc[_FIGURES]
        row = {"symbol": symbol, "first": walk.close.index[0], "days": test.days, "t": test.t}
        row |= figures.iloc[:, 0].to_dict()
        for name, column in (("hindsight", IN_HINDSIGHT), ("market", figures.columns[-1])):
            row |= figures[column].add_prefix(f"{name}_").to_dict()
        rows.append(row | verdict | {"hindsight_choice": walk.hindsight_choice.dropna().to_dict()})
        choices[symbol] = walk.choices
        daily[symbol] = pd.DataFrame(
            {"position": walk.positions, "return": walk.returns, "equity": walk.equity}
        )
    return {"verdict": pd.DataFrame(rows)} | {
        name: pd.concat(parts, names=["symbol", "date"]).reset_index()
        for name, parts in (("choices", choices), ("daily", daily))
    }


def _year_starts(dates: pd.Index, min_years: int) -> list[int]:
    """The rows of each year's first close, once there are ``min_years`` before it."""
    starts = np.flatnonzero(np.diff(dates.year[:-1])) + 1
    starts = starts[dates[starts] >= dates[0] + pd.DateOffset(years=min_years, days=-7)]
    if not len(starts):
        raise ValueError(
            f"Walking forward needs {min_years} years of prices before a new year begins, and "
            f"these run from {day_name(dates[0])} to {day_name(dates[-1])}."
        )
    return starts.tolist()


def _best_of(
    groups: Iterator[list[Candidate]], pricing: Pricing, starts: Sequence[int]
) -> tuple[list[Candidate], Floats]:
    """The best before each of ``starts``, then the best from the first on; with their ratios."""
    # The return in place t ends at close t + 1, so these end before the close of each choice.
    begins = np.array([0] * len(starts) + [starts[0]])
    ends = np.array([start - 1 for start in starts] + [len(pricing.moves)])
    best: dict[int, Candidate] = {}
    highest = np.full(len(ends), np.nan)
    for candidates in groups:
        net = np.empty((len(candidates), len(pricing.moves)))
        run_rules(np.array([each.positions for each in candidates]), pricing, None, net)
        ratios = _sharpe_ratios(net, pricing.cash, begins, ends)
        for place, winner in enumerate(ratios.argmax(axis=0).tolist()):
            if not ratios[winner, place] <= highest[place]:
                best[place], highest[place] = candidates[winner], ratios[winner, place]
    return list(best.values()), np.where(np.isfinite(highest), highest, np.nan)


def _sharpe_ratios(net: Floats, cash: Floats, begins: np.ndarray, ends: np.ndarray) -> Floats:
    """Of each row, a bar, over each span. One that never traded or was ruined ranks last."""
    excess, n_days = np.pad(net - cash, ((0, 0), (1, 0))), ends - begins
    sums, squares = (each.cumsum(axis=1) for each in (excess, excess**2))
    total = sums[:, ends] - sums[:, begins]
    spread = deviation(total, squares[:, ends] - squares[:, begins], n_days)
    is_ruined = np.minimum.accumulate(net, axis=1)[:, ends - 1] <= -1
    return np.divide(
        total / n_days, spread, np.full(total.shape, -np.inf), where=(spread > 0) & ~is_ruined
    )
