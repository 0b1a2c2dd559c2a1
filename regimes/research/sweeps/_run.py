"""Run a sweep from start to finish."""

import logging
import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from _regimes_base.alignment import Day, first_row
from _regimes_base.causality import Causality
from _regimes_base.checks import known_name, whole_number
from _regimes_base.clock import ClockLike
from _regimes_base.progress import track
from _regimes_base.series import periods_per_year
from _regimes_base.wording import bar_count
from regimes import __version__
from regimes.data import Market, load_markets
from regimes.data._sources import Source
from regimes.research._cluster import Scheduler
from regimes.research._context import (
    NO_FORECAST_TO_TELL,
    ImpliedSources,
    MarketSource,
    in_context,
    is_given,
)
from regimes.research._inputs import Inputs, Sources, files_among, listed
from regimes.research._method import SettingsError
from regimes.research._rules import SIZINGS, require_target
from regimes.research._workers import Workers
from strategies.evidence import FEWEST_RESAMPLES, MIN_DAYS, MOST_RESAMPLES, cross_validate

from ._batches import Batch, Outcome, join, plan, shared_weights
from ._checkpoints import Checkpoint
from ._checks import check_own_code, check_regimes
from ._grid import MOST_VARIANTS, check_size, read_grid
from ._judging import add_verdicts
from ._result import Sweep
from ._table import tabulate
from ._walk_forward import swept_markets

_CELLS_FOR_PROCESSES = 5 * 10**7
_MOST_RESAMPLED_MEANS = 1000 * MOST_VARIANTS
_HINDSIGHT = "Hindsight was allowed, so these results may use later prices and cannot be traded."

logger = logging.getLogger("regimes.sweep")


def sweep(
    sources: Sources,
    grid: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    scheduler: Scheduler = None,
    *,
    start: Day | None = None,
    end: Day | None = None,
    series: Mapping[str, Source] | None = None,
    closes_at: Mapping[str, ClockLike] | None = None,
    evaluate_from: Day | None = None,
    hindsight: bool = False,
    size_by: str = "recent",
    market: MarketSource = None,
    implied: ImpliedSources = None,
    checkpoint: str | os.PathLike[str] | None = None,
    random_state: int = 0,
    n_resamples: int = 1000,
    progress: bool = True,
    **reading: Any,
) -> Sweep:
    """Backtest every combination of settings on every symbol, and say which are more than luck.

    Use it in place of a loop over backtests, whose best is mostly luck.

    A variant trades one rule inside one regime and is flat elsewhere. It gets the verdict of
    :func:`strategies.edge_test`, with every variant of every symbol counted. An "edge" is a
    discovery if its result after costs, too, is more than the luck of the whole search.

    Parameters
    ----------
    sources
        Files, tickers or prices: one, a list, or ``{name: prices}``. Their dates may differ.
    grid : mapping
        A value or a list of values for any of "detector", "window", "threshold" (the quantile of
        volatility), other detector options, "regime", "rule", any option of a rule ("threshold" is
        "move_threshold" here, and "window" is "rule_window"), and any of the
        :class:`strategies.Terms`. By default, mean reversion and follow-through in each regime of
        the quantile detector, at 1 bp with no delay.
    n_jobs : int, optional
        Local cores to use; all by default.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address. The table is the same, bit for bit, wherever it is computed.
    start, end : date, optional
        The first and last date of the prices to use.
    series : mapping, optional
        Outside files, tickers or Series by name, such as ``{"vix": "VIX.csv"}``. Each is a column
        of the bars that rules and detectors get, as it was known at each close.
    closes_at : mapping, optional
        For a symbol or a series, the time of day at which it is known; see :func:`closing_at`.
    evaluate_from : date, optional
        Let detectors and rules see all the history, and judge them from this date.
    hindsight : bool
        Allow detectors and rules that look ahead, which are otherwise refused.
    size_by : str
        What a ``target_volatility`` divides by: the "recent" volatility or its "forecast".
    market, implied
        What the forecast of ``size_by="forecast"`` knows, as for :func:`study`.
    checkpoint : path, optional
        A folder in which finished work is kept, so that a stopped sweep resumes.
    random_state : int, default 0
    n_resamples : int, default 1000
        The smallest possible p-value is ``1 / (n_resamples + 1)``.
    progress : bool
        Show a progress bar in a terminal or a notebook.
    **reading
        ``symbol``, ``currency``, ``offline`` and the other arguments of :func:`load_prices`.

    See Also
    --------
    Sweep.walk_forward : What choosing from the grid would really have made.
    study : One detector and a few rules, with forecasts and a report.
    strategies.spa_test : The same kind of test, on returns of your own.

    References
    ----------
    Romano and Wolf (2005), "Stepwise multiple testing as formalized data snooping",
    Econometrica 73, 1237-1282.

    Examples
    --------
    >>> from regimes import synthetic_prices
    >>> result = sweep({"noise": synthetic_prices()}, grid={"window": [10, 21], "delay": [0, 1]})
    >>> print(result.conclusion)
    No edge: of 16 variants tried, none beats both cash and the market's drift by more than ...
    """
    workers = Workers(n_jobs, scheduler)  # refuses a bad value before any download
    random_state = whole_number("random_state", random_state, 0)
    size_by, sources = known_name("size_by", size_by, SIZINGS), listed(sources)
    n_sources = len(sources) if isinstance(sources, list | tuple | Mapping) else 1
    expanded = read_grid(grid, n_sources, hindsight)
    require_target(size_by, (swept.rule for swept, _ in expanded.trades))
    loaded, failures = load_markets(
        sources, start, end, closes_at=closes_at, progress=progress, **reading
    )
    if loaded:
        inputs = Inputs(loaded, failures).declaring(series, closes_at, reading)
        if size_by == "forecast":
            inputs = in_context(inputs, market, implied, closes_at, reading)
        elif is_given(market) or is_given(implied):
            raise SettingsError(NO_FORECAST_TO_TELL)
        loaded, failures = inputs.markets, inputs.failures
    firsts = _first_rows(loaded, evaluate_from, failures)
    if not (markets := {name: loaded[name] for name in firsts}):
        raise _nothing_to_sweep(failures)
    check_size(expanded.size, len(markets))
    most = min(MOST_RESAMPLES, _MOST_RESAMPLED_MEANS // (expanded.size * len(markets)))
    n_resamples = whole_number("n_resamples", n_resamples, FEWEST_RESAMPLES, most)
    longest = max((market.prices for market in markets.values()), key=len)
    check_regimes(expanded, longest)
    causality: Causality = "hindsight"
    notices = [_HINDSIGHT]
    if not hindsight:
        causality, notices = check_own_code(expanded, longest)

    batches = list(plan(markets, firsts, expanded, n_resamples, random_state, hindsight, size_by))
    store = None if checkpoint is None else Checkpoint(checkpoint, markets)
    done, resumed, faults = _evaluate(batches, store, workers, progress)
    failures |= faults
    if not done:
        raise _nothing_to_sweep(failures)
    family = join(list(done.values()))
    table = add_verdicts(tabulate(expanded, done, family), done, markets, workers)
    if hindsight:
        table["hindsight"] = True
    notices += [f"{name}: {text}" for name, market in markets.items() for text in market.warnings]
    if store and any(batch.runs_own_code for batch in batches):
        notices.append("Work that calls your own functions is not kept in the checkpoint.")
    if idle := {each.settings["detector"] for each in expanded.labellers} - set(table["detector"]):
        notices.append(f"No variant came of these detectors: {', '.join(sorted(idle))}.")
    for name, reason in failures.items():
        logger.warning("%s is missing from the sweep, in whole or in part: %s", name, reason)
    return Sweep(
        table=table,
        overfitting_probability=cross_validate(family.columns["block_sums"], n_jobs),
        failures=failures,
        notices=tuple(notices),
        stale=any(market.stale for market in markets.values()),
        provenance={
            "version": __version__,
            **batches[0].resampling._asdict(),
            "inputs": {name: market.digest for name, market in markets.items()},
        },
        resumed=resumed,
        _inputs=files_among(sources),
        _markets=swept_markets(done, markets, causality),
    )


def _evaluate(
    batches: list[Batch],
    store: Checkpoint | None,
    workers: Workers,
    progress: bool,
) -> tuple[dict[Batch, Outcome], int, dict[str, str]]:
    """The outcomes, how many variants were in the store, and each symbol's first fault."""
    outcomes = {batch: store.load(batch) if store else None for batch in batches}
    resumed = sum(len(outcome.evidence.t) for outcome in outcomes.values() if outcome)
    pending = [batch for batch in batches if outcomes[batch] is None]
    long, faults = sum(batch.cells for batch in pending) > _CELLS_FOR_PROCESSES, {}
    try:
        if pending:
            shared_weights(*pending[0].resampling)  # once, before the threads all ask for them
        with closing(workers.run(pending, long=long)) as finished:
            for place, (outcome, fault) in track(finished, len(pending), "Sweeping", progress):
                outcomes[pending[place]] = outcome
                if fault:
                    faults[place] = fault
                elif store and outcome:
                    store.save(pending[place], outcome)
    finally:
        shared_weights.cache_clear()
    failures: dict[str, str] = {}
    for place in sorted(faults):  # in the plan's order, not as they finished
        failures.setdefault(pending[place].symbol, faults[place])
    return {batch: outcome for batch, outcome in outcomes.items() if outcome}, resumed, failures


def _first_rows(
    markets: Mapping[str, Market], evaluate_from: Day | None, failures: dict[str, str]
) -> dict[str, int]:
    """The row from which each market is judged. One with too few bars joins ``failures``."""
    firsts = {}
    for name, market in markets.items():
        dates = market.prices.index
        try:
            first = first_row(dates, evaluate_from)
        except ValueError as error:
            failures[name] = str(error)
            continue
        if (n_bars := len(dates) - first) > MIN_DAYS:
            firsts[name] = first
        else:
            needed = bar_count(MIN_DAYS, periods_per_year(dates))
            failures[name] = f"A sweep needs more than {needed} of prices, and there are {n_bars}."
    return firsts


def _nothing_to_sweep(failures: dict[str, str]) -> ValueError:
    reasons = [f"{name}: {reason}" for name, reason in failures.items()] or ["Give a source."]
    more = f" ({len(reasons) - 3:,} more failed.)" if len(reasons) > 3 else ""
    return ValueError(f"There is nothing to sweep. {' '.join(reasons[:3])}{more}")
