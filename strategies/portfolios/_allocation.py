"""Weights from rules: each symbol's position, times its part of the portfolio."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from _regimes_base.causality import weakest
from _regimes_base.checks import known_name, number, positive_number, whole_number
from _regimes_base.clock import known
from _regimes_base.declared import DeclaredSeries
from _regimes_base.frames import dated
from strategies._inputs import Floats, Mask, Positions
from strategies.rules._builtin import Momentum, momentum
from strategies.rules._decisions import DecidedPositions, decide
from strategies.rules._per_regime import decide_by_regime
from strategies.rules._sizing import VOLATILITY_WINDOW, sizing_volatility

from ._joint_risk import JointRisk
from ._orders import weight_table
from ._panel import ManyPrices, Panel, naming

WEIGHTINGS = ("equal", "equal_risk", "risk_parity")

Rules: TypeAlias = Positions | str | Mapping[Hashable, Positions | str]
Weighting: TypeAlias = str | Mapping[Any, float]
BySymbol: TypeAlias = pd.DataFrame | Mapping[Any, pd.Series]


def allocate(
    prices: ManyPrices,
    rule: Rules = "buy_and_hold",
    *,
    labels: pd.Series | BySymbol | None = None,
    weighting: Weighting = "equal",
    target_volatility: float | None = None,
    max_leverage: float = 1.0,
    volatility: BySymbol | None = None,
    top: int | None = None,
    lookback: int | None = None,
    skip: int | None = None,
    series: DeclaredSeries | None = None,
    hindsight: bool = False,
) -> pd.DataFrame:
    """Weights for :func:`portfolio`: a rule's position in each symbol, times that symbol's part.

    Use it to trade one rule, or a rule for each regime, on many markets at once.

    There is a row for each close from the first on which a part is known; let ``portfolio``'s
    ``rebalance`` or ``band`` say which are traded. A part whose rule is flat stays in cash.

    Parameters
    ----------
    prices : DataFrame or mapping
        As for :func:`portfolio`.
    rule : rule, name, number, function or mapping
        Run on each symbol's own prices. With ``labels``, a mapping from regimes to rules; the
        other regimes are flat.
    labels : Series, DataFrame or mapping, optional
        One market's regimes, by which every symbol is traded, or each symbol's own.
    weighting : {"equal", "equal_risk", "risk_parity"} or mapping
        The parts of the trading symbols: equal; in inverse proportion to volatility; or
        such that each adds as much to the portfolio's risk as any other, given their correlations.
        Or each symbol's fixed part, such as ``{"SPY": 0.6, "IEF": 0.4}``.
    target_volatility : float, optional
        Scale the whole to this volatility, 0.1 being 10% a year, by each symbol's ``volatility``
        and the correlations that ``regimes.forecast_covariance`` expects. The target is for a
        rule at full size, so a rule that holds half positions runs half that risk.
    max_leverage : float
        The most that the target may hold, longs and shorts together. Above 1 it may borrow.
    volatility : DataFrame or mapping, optional
        Each symbol's annual volatility as known at each close, such as a forecast. By default
        that of its last 21 bars.
    top : int, optional
        Hold only this many symbols at each close: those with the highest :data:`momentum`.
    lookback, skip : int, optional
        That is the return from ``lookback`` bars ago to ``skip`` bars ago; by default 252 and 21.
    series : mapping, optional
        Outside series by name. Each is a column of the bars that the rule gets.
    hindsight : bool
        Allow a function that looks ahead.

    See Also
    --------
    portfolio : Trades these weights.
    regimes.forecast_covariance : The covariance, for an optimiser of your own.

    Notes
    -----
    A symbol has no part until it has a regime and a volatility. Where risk sets the weights, it has
    none while most of its last 21 closes are unchanged. With ``top``, a symbol that has less
    history than ``lookback`` is not ranked.

    Examples
    --------
    >>> prices = pd.DataFrame({"a": [100.0, 101.0, 100.0], "b": [np.nan, 50.0, 51.0]})
    >>> allocate(prices).to_numpy().tolist()
    [[1.0, 0.0], [0.5, 0.5], [0.5, 0.5]]
    >>> labels = pd.Series(["low", "low", "high"])
    >>> allocate(prices, {"high": "mean_reversion"}, labels=labels).iloc[-1].tolist()
    [0.5, -0.5]
    """
    panel = Panel.of(prices, series=series)
    return weigh(
        panel,
        _positions(panel, rule, labels, hindsight),
        weighting=weighting,
        target_volatility=target_volatility,
        max_leverage=max_leverage,
        volatility=volatility,
        top=top,
        lookback=lookback,
        skip=skip,
    ).positions


def _positions(
    panel: Panel, rule: Rules, labels: pd.Series | BySymbol | None, hindsight: bool
) -> dict[Hashable, DecidedPositions]:
    """Each symbol's position, missing until it has a regime."""
    if isinstance(rule, Mapping) == (labels is None):
        raise ValueError('labels go with a rule for each regime, such as {"low": "buy_and_hold"}.')
    regimes, decided = {} if labels is None else _regimes(panel, labels), {}
    for symbol, bars in panel.each():
        with naming(symbol):
            if isinstance(rule, Mapping):
                regime = regimes[symbol].reindex(bars.index)
                own = decide_by_regime(bars, rule, regime, hindsight)
                decided[symbol] = own._replace(positions=own.positions.where(regime.notna()))
            else:
                decided[symbol] = decide(bars, rule, hindsight)
                decided[symbol].of_one_rule()
    return decided


def weigh(
    prices: ManyPrices,
    decided: Mapping[Any, DecidedPositions],
    *,
    weighting: Weighting = "equal",
    target_volatility: float | None = None,
    max_leverage: float = 1.0,
    volatility: BySymbol | None = None,
    top: int | None = None,
    lookback: int | None = None,
    skip: int | None = None,
) -> DecidedPositions:
    """The weights of :func:`allocate`, from positions that are already decided.

    Each symbol's are on its own dates. Where they are missing, as before its first regime, the
    symbol has no part of the portfolio, and the others divide it. Fixed weights in
    ``weighting`` may be a Series for each symbol, on its own dates too.
    """
    panel = Panel.of(prices)
    positions = panel.on_all_dates({symbol: own.positions for symbol, own in decided.items()})
    if not isinstance(weighting, Mapping):
        weighting = known_name("weighting", weighting, WEIGHTINGS)
    max_leverage = positive_number("max_leverage", max_leverage)
    ready, sides = positions.notna().to_numpy(), positions.fillna(0.0).to_numpy()
    risk, joint = np.ones_like(sides), JointRisk(panel)
    by_risk = weighting in ("equal_risk", "risk_parity")
    if by_risk or target_volatility is not None:
        risk = _volatilities(panel, volatility)
        ready = ready & (risk > 0)
    elif volatility is not None:
        raise ValueError("volatility is used only by a weighting by risk and a target_volatility.")
    ranking = {
        key: value for key, value in (("lookback", lookback), ("skip", skip)) if value is not None
    }
    if top is not None:
        if isinstance(weighting, Mapping):
            raise ValueError("top chooses the symbols, so it cannot go with fixed weights.")
        ready = _strongest(panel, ready, top, momentum.with_options(**ranking))
    elif ranking:
        raise ValueError(f"{min(ranking)} ranks the symbols only with top, such as top=3.")
    started = np.logical_or.accumulate(ready.any(axis=1))
    if not started.any():
        raise ValueError("No symbol has the history that its regime, volatility or rank needs.")
    if isinstance(weighting, Mapping):
        is_dated = any(isinstance(own, pd.Series) for own in weighting.values())
        table = weight_table(panel.on_all_dates(weighting) if is_dated else weighting, panel)
        parts = table.fillna(0.0).to_numpy() * ready
    else:
        parts = np.where(ready, risk if by_risk else 1.0, np.inf) ** -1
        if weighting == "risk_parity":
            parts *= joint.equal_contributions(ready)
        parts[ready.any(axis=1)] /= parts[ready.any(axis=1)].sum(axis=1, keepdims=True)
    weights = sides * parts
    if target_volatility is not None:
        target = number("target_volatility (0.1 is 10% a year)", target_volatility, 1e-4, 3.0)
        wanted = target * np.abs(sides * (parts != 0)).max(axis=1)
        expected = joint.volatility(np.where(ready, weights * risk, 0.0))
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = np.fmin(wanted / expected, max_leverage / np.abs(weights).sum(axis=1))
        weights = weights * np.where(np.isfinite(scale), scale, 0.0)[:, None]
    return DecidedPositions(
        pd.DataFrame(weights + 0.0, panel.dates, panel.symbols)[started],
        weakest("built in", *(own.causality for own in decided.values())),
    )


def _regimes(panel: Panel, labels: pd.Series | BySymbol) -> dict[Hashable, pd.Series]:
    """Each symbol's labels as they are known at its closes, or one market's at the panel's."""
    names: dict[Hashable, None] = {}

    def known_at(prices: pd.DataFrame, own: Any) -> pd.Series:
        source = getattr(own, "close", None) if hasattr(own, "labels") else None
        found = known(getattr(own, "labels", own), prices, "labels", made_from=source).announced()
        names.update(dict.fromkeys(pd.Categorical(found).categories))
        return found

    if isinstance(labels := dated(labels, "labels"), pd.DataFrame | Mapping):
        each = _each(panel, labels, "labels")
        regimes = {symbol: known_at(bars, each[symbol]) for symbol, bars in panel.each()}
    else:
        shared = known_at(panel.last_to_close(), labels)
        shared.attrs = {}  # the portfolio itself holds back the symbols that close before
        regimes = dict.fromkeys(panel.symbols, shared)
    every_regime = pd.CategoricalDtype(list(names))  # one symbol may never see some of them
    return {symbol: own.astype(every_regime) for symbol, own in regimes.items()}


def _each(panel: Panel, values: BySymbol, what: str) -> dict[Hashable, pd.Series]:
    for symbol in panel.symbols:
        if symbol not in values:
            raise ValueError(f"The {what} have nothing for {symbol}. Give them for every symbol.")
    return {symbol: values[symbol] for symbol in panel.symbols}


def _strongest(panel: Panel, ready: Mask, top: int, by: Momentum) -> Mask:
    """Where a symbol is among the ``top`` of those that are ``ready``; ties go to the first."""
    strength = panel.on_all_dates({name: by.strength(bars["close"]) for name, bars in panel.each()})
    ranks = strength.where(ready).rank(axis=1, method="first", ascending=False)
    return (ranks <= whole_number("top", top, 1, len(panel.symbols))).to_numpy()


def _volatilities(panel: Panel, given: BySymbol | None) -> Floats:
    """Missing while a price mostly stands still: it would pass for safe, and take everything."""
    columns, own = {}, {} if given is None else _each(panel, given, "volatilities")
    for symbol, bars in panel.each():
        close = bars["close"]
        with naming(symbol):
            risk = sizing_volatility(close, own.get(symbol))
        still = (close.diff() == 0).rolling(VOLATILITY_WINDOW).mean() > 0.5
        columns[symbol] = risk.mask(still, 0.0)
    return panel.on_all_dates(columns).to_numpy(dtype=np.float64)
