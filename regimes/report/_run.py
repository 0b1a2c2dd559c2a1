"""The main job: in which regime does which rule pay, and what are tomorrow's odds?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

import strategies
from _regimes_base.clock import ClockLike
from regimes.data._sources import Source
from regimes.detectors import as_detector
from regimes.forecasts.questions import Question, as_questions
from regimes.research._context import ImpliedSources, MarketSource, in_context
from regimes.research._inputs import Inputs
from regimes.research._method import Method, TermsOptions
from regimes.research._policies import TradeEdges
from regimes.research._questions import with_answers
from regimes.research._rules import named_rules, require_target
from regimes.research._strategy import Strategy
from regimes.research._workers import Workers

from ._study import Study


def study(
    sources: Any,
    start: Any = None,
    end: Any = None,
    *,
    detector: Any = "quantile",
    rules: Any = None,
    series: Mapping[str, Source] | None = None,
    forecasts: Mapping[str, Question | Mapping[str, Any]] | None = None,
    closes_at: Mapping[str, ClockLike] | None = None,
    cost_bps: float = strategies.Terms.cost_bps,
    delay: int = strategies.Terms.delay,
    fill: str = strategies.Terms.fill,
    borrow_rate: float = strategies.Terms.borrow_rate,
    cash_rate: float | pd.Series | None = None,
    evaluate_from: Any = None,
    hindsight: bool = False,
    lags: int = 5,
    min_train: int = 504,
    n_paths: int = 2_000,
    horizon: int = 21,
    tail: float = 0.01,
    size_by: str = "recent",
    market: MarketSource = None,
    implied: ImpliedSources = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **reading: Any,
) -> Study:
    """Study mean reversion against follow-through in each regime of each market.

    Start here: it gives a verdict for each market and regime, today's forecasts and the report. Use
    :func:`sweep` to try many settings, and :func:`strategies.backtest` for one rule's account.

    Parameters
    ----------
    sources : list or dict
        Tickers, files or pandas objects, or ``{name: prices}``. A source that cannot be read is
        logged and left out; it is an error if none can be.
    start, end : date, optional
        The first and last day, both included.
    detector
        "quantile", "hmm", "jump", "garch" or "trend"; a detector; a function of prices; or labels.
    rules : list or dict, optional
        Test these in place of the usual two: names such as "ibs", rules, functions of prices or
        positions. Each has a row in each regime, and all count in the adjusted p-values.
    series : mapping, optional
        Outside files, tickers or Series by name, such as ``{"vix": "VIX.csv"}``. Each is a column
        of the bars that rules and detectors get, as it was known at each close.
    forecasts : mapping, optional
        Your own forecasts by name, each a :class:`Question` or a dict of its settings. Each is in
        ``study.forecasts`` and ``study[symbol].answers``, and is a column of the rules' bars.
    closes_at : mapping, optional
        For a symbol or a series, the time of day at which it is known; see :func:`closing_at`.
    cost_bps : float
        The cost of trading one unit; going from long to short trades two.
    delay : int
        Bars between a signal and its trade.
    fill : str
        "close", "next_open", "overnight" or "intraday"; see :class:`strategies.Terms`. A market
        whose opens are not real is left out, with the period named.
    borrow_rate : float
        The yearly fee on short positions; 0.01 is 1%.
    cash_rate : float or Series, optional
        The yearly rate that cash earns and leverage pays. Results are then over cash.
    evaluate_from : date, optional
        Let the regimes, rules and forecasts warm up on all the history, and judge from this day.
    hindsight : bool
        Allow a detector or rule of your own that looks ahead, which is otherwise refused.
    lags, min_train : int
        The forecast uses the last ``lags`` directions, and is scored after ``min_train`` bars.
    n_paths, horizon : int
        The paths of each simulation, and the bars that the forward one covers.
    tail : float
        The chance of a loss beyond the value at risk.
    size_by : str
        What a rule's ``target_volatility`` divides by: the "recent" volatility or its "forecast".
    market, implied : optional
        What the forecasts of risk and regime know beyond each symbol's bars: a market, and one or
        several implied volatilities, each a ticker, a file or prices. For US listings from Yahoo
        they are SPX and the VIX by default; False turns one off.
    random_state : int
    n_jobs : int, optional
        The local cores to use; by default all. It never changes a result.
    scheduler : str or distributed.Client, optional
        A Dask scheduler, such as "tcp://host:8786", to study the symbols on.
    **reading
        ``symbol``, ``currency``, ``offline`` and the other arguments of :func:`load_prices`.

    See Also
    --------
    sweep : Tries many settings, and counts every one.
    strategies.backtest : The account of one rule on one market.
    Study : What the result holds.

    References
    ----------
    Werner (2014), "Trading in a low vol world".

    Examples
    --------
    >>> import regimes
    >>> edges = study(regimes.sample_prices()).edges
    >>> edges[["symbol", "regime", "days", "mr_bps", "t", "verdict"]].round(2)
                 symbol regime  days  mr_bps     t verdict
    0           S&P 500    low  3084    2.88  2.15    none
    1           S&P 500   high  1674   11.21  2.92 unproven
    2  Nasdaq Composite    low  3546    1.79  1.08    none
    3  Nasdaq Composite   high  1212    0.02  0.00    none
    """
    method = Method.checked(
        {
            "evaluate_from": evaluate_from,
            "hindsight": hindsight,
            "lags": lags,
            "min_train": min_train,
            "n_paths": n_paths,
            "horizon": horizon,
            "tail": tail,
            "size_by": size_by,
            "seed": random_state,
        }
    )
    options = TermsOptions.checked({"cost_bps": cost_bps, "delay": delay, "fill": fill})
    terms, tested = options.terms_at(borrow_rate, cash_rate), named_rules(rules, method.hindsight)
    require_target(method.size_by, tested.values())
    detector = as_detector(detector, hindsight=method.hindsight)
    strategy = Strategy(terms, method, detector, TradeEdges(tested), tested)
    workers, questions = Workers(n_jobs, scheduler), as_questions(forecasts)
    inputs = Inputs.load(sources, start, end, closes_at=closes_at, **reading)
    inputs = inputs.declaring(series, closes_at, reading)
    inputs = in_context(inputs, market, implied, closes_at, reading)
    return Study.of(with_answers(inputs, questions, detector, method, workers), strategy, workers)
