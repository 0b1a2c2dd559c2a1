"""The verdict on the variants that are more than luck before costs, by a study's test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from _regimes_base.inference import SIGNIFICANCE
from _regimes_base.series import price_table
from regimes.data import Market
from regimes.research._executor import Scheduler, run_tasks
from regimes.research._verdicts import why_untradable
from strategies.evidence import RuleOnMarket

from ._batches import Batch, Outcome

_WITHIN_LUCK = "Apart from drift, it is within the luck of all that were tried."
_CANDIDATES_FOR_PROCESSES = 5_000

Candidate = tuple[int, int, str, float]  # the labeller, trade, regime and p_gross


@dataclass(frozen=True, repr=False, eq=False)
class Judging:
    """Some variants of one batch, and any doubt about their market that is known beforehand."""

    batch: Batch
    candidates: Sequence[Candidate]
    doubt: str

    def run(self) -> list[tuple[float, str, str]]:
        """The ``p_now``, verdict and reason of each."""
        batch, prices, found = self.batch, price_table(self.batch.prices), []
        masks = {place: batch.masks(place) for place in {each[0] for each in self.candidates}}
        trades = {each[1] for each in self.candidates}
        positions = {place: batch.positions(batch.trades[place].trader) for place in trades}
        for labeller, trade, regime, p_gross in self.candidates:
            inside, terms = masks[labeller][regime], batch.trades[trade].terms
            trial = RuleOnMarket(prices, positions[trade], inside, batch.first, "built in")
            test = trial.bets(terms).test()
            test = replace(test, doubt=self.doubt or test.doubt)
            found.append((test.p_now, test.verdict(p_gross), test.reason(p_gross)))
        return found


def add_verdicts(
    table: pd.DataFrame,
    outcomes: Mapping[Batch, Outcome],
    markets: Mapping[str, Market],
    n_jobs: int | None,
    scheduler: Scheduler,
) -> pd.DataFrame:
    """``table``, whose rows are those of ``outcomes``, with p_now, verdict and reason."""
    p_gross, start = table["p_gross"].to_numpy(), 0
    tasks, rows = [], []
    for batch, (columns, evidence) in outcomes.items():
        passed = np.flatnonzero(p_gross[start : start + len(evidence.t)] < SIGNIFICANCE)
        if len(passed):
            parts = [columns[name][passed].tolist() for name in ("labeller", "trade", "regime")]
            candidates = list(zip(*parts, p_gross[start + passed], strict=True))
            tasks.append(Judging(batch, candidates, why_untradable(markets[batch.symbol])))
            rows.append(start + passed)
        start += len(evidence.t)
    judged = np.tile(np.array([np.nan, "none", _WITHIN_LUCK], dtype=object), (len(table), 1))
    long = sum(map(len, rows)) > _CANDIDATES_FOR_PROCESSES
    for place, found in run_tasks(tasks, n_jobs, scheduler, long=long):
        judged[rows[place]] = found
    p_now, verdict, reason = (column.tolist() for column in judged.T)
    return table.assign(p_now=p_now, verdict=verdict, reason=reason)
