"""The verdict on the variants that are strongest or more than luck, by a study's test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from _regimes_base.inference import SIGNIFICANCE
from _regimes_base.series import price_table
from regimes.data import Market
from regimes.research._document import Row
from regimes.research._verdicts import verdict_columns, why_untradable
from regimes.research._workers import Workers
from strategies.evidence import RuleOnMarket

from ._batches import VARIANT_KEYS, Batch, Outcome
from ._result import ROWS_SUMMARISED

_WITHIN_LUCK = "Apart from drift, it is within the luck of all that were tried."
_CANDIDATES_FOR_PROCESSES = 5_000
_COLUMNS = [
    "p_now", "verdict", "reason", "expected_bps", "expected_bps_low", "expected_bps_high",
    "expected_yearly", "p_gain", "net_bps", "passes_by",
]  # fmt: skip

Candidate = tuple[int, int, str, float]  # the labeller, trade, regime and p_gross


@dataclass(frozen=True, repr=False, eq=False)
class Judging:
    """Some variants of one batch, and any doubt about their market that is known beforehand."""

    batch: Batch
    candidates: Sequence[Candidate]
    doubt: str
    n_variants: int  # of the whole sweep

    def run(self) -> list[Row]:
        """The verdict's columns of each, and its ``p_gross``."""
        batch, prices, found = self.batch, price_table(self.batch.prices), []
        masks = {place: batch.masks(place) for place in {each[0] for each in self.candidates}}
        trades = {each[1] for each in self.candidates}
        positions = {place: batch.positions(batch.trades[place].swept) for place in trades}
        for labeller, trade, regime, p_gross in self.candidates:
            inside, terms = masks[labeller][regime], batch.trades[trade].terms
            rule = RuleOnMarket(prices, positions[trade], inside, batch.first, "built in")
            test = rule.bets(terms).test()
            # Bonferroni's bound holds too. It is the closer one for a few unlike variants, and it
            # gives a lone variant the verdict of its backtest.
            adjusted = float(np.fmin(p_gross, self.n_variants * test.p_edge))
            columns = verdict_columns(replace(test, doubt=self.doubt or test.doubt), adjusted)
            found.append({"p_gross": adjusted, **{name: columns[name] for name in _COLUMNS}})
        return found


def add_verdicts(
    table: pd.DataFrame,
    outcomes: Mapping[Batch, Outcome],
    markets: Mapping[str, Market],
    workers: Workers,
) -> pd.DataFrame:
    """``table``, whose rows are those of ``outcomes``, with the verdict and what to expect."""
    p_gross, start = table["p_gross"].to_numpy(), 0
    is_judged = p_gross < SIGNIFICANCE
    is_judged[np.argsort(-table["t"].to_numpy(), kind="stable")[:ROWS_SUMMARISED]] = True
    tasks, rows = [], []
    for batch, (columns, evidence) in outcomes.items():
        if len(own := np.flatnonzero(is_judged[start : start + len(evidence.t)])):
            parts = [columns[name][own].tolist() for name in VARIANT_KEYS]
            candidates = list(zip(*parts, p_gross[start + own], strict=True))
            doubt = why_untradable(markets[batch.symbol])
            tasks.append(Judging(batch, candidates, doubt, len(table)))
            rows.append(start + own)
        start += len(evidence.t)
    long = is_judged.sum() > _CANDIDATES_FOR_PROCESSES
    done = workers.run(tasks, long=long)
    judged = pd.concat(pd.DataFrame(found, rows[place]) for place, found in done)
    unjudged = {"p_gross": table["p_gross"], "verdict": "none", "reason": _WITHIN_LUCK}
    return table.assign(**judged.reindex(table.index).fillna(unjudged | {"passes_by": ""}))
