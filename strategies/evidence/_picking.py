"""The rule that learns, in each regime, whether to fade or follow the last move."""

import numpy as np
import pandas as pd

from _regimes_base.checks import number, whole_number
from _regimes_base.frames import dated_like
from _regimes_base.series import price_table
from strategies._inputs import Floats, Prices, labels_on
from strategies.engine._bets import Bets
from strategies.engine._pricing import Pricing
from strategies.engine._terms import Terms
from strategies.rules._builtin import mean_reversion


def pick_from_past(
    close: Prices,
    labels: pd.Series,
    *,
    terms: Terms | None = None,
    cost_bps: float | None = None,
    delay: int | None = None,
    fill: str | None = None,
    borrow_rate: float | None = None,
    cash_rate: float | pd.Series | None = None,
    min_days: int = 252,
    min_t: float = 0.0,
    lookback: int = 1,
    threshold: float = 0.0,
) -> pd.Series:
    """In each regime, trade whichever of mean reversion and follow-through has paid there so far.

    Use it to see what choosing between the two rules would have made without hindsight.

    Each day's choice uses only results known at its close, so a backtest of this rule is out of
    sample. It is flat while neither has paid after costs.

    Parameters
    ----------
    close : Series or DataFrame
    labels : Series
        The regime known at each close.
    terms, cost_bps, delay, fill, borrow_rate, cash_rate
        The terms on which past results are judged. Give the backtest the same ones; the
        positions returned are not delayed yet. Days with false opens teach nothing.
    min_days : int
        Stay flat in a regime until it has this many results.
    min_t : float
        Stay flat unless the past mean after costs is this many standard errors above zero.
    lookback, threshold
        As in :func:`mean_reversion`.

    See Also
    --------
    trade_edges : Asks for an edge before it trades.

    Examples
    --------
    >>> zigzag = pd.Series([100.0, 102.0] * 4)
    >>> pick_from_past(zigzag, pd.Series(["low"] * 8), min_days=3).tolist()
    [0.0, 0.0, 0.0, -1.0, 1.0, -1.0, 1.0, -1.0]
    """
    labels = dated_like(close, labels)
    close = price_table(close)
    terms = Terms.of(terms, cost_bps, delay, fill, borrow_rate, cash_rate)
    regimes = labels_on(close, labels)
    min_days, min_t = whole_number("min_days", min_days, 2), number("min_t", min_t)
    pricing, tradable = Pricing.where_real(close, terms)
    reverting = mean_reversion(close, lookback=lookback, threshold=threshold).to_numpy()
    positions = np.zeros(len(close))
    for code in range(len(regimes.categories)):
        inside = regimes.codes == code
        days = np.flatnonzero(inside)
        # With costs of zero or more, at most one of two opposite rules can have paid.
        for candidate in (reverting, -reverting):
            bets = Bets.placed(candidate, inside & tradable, pricing)
            known = np.searchsorted(bets.days + pricing.wait, days, side="right")
            paid = _has_paid(bets.net, min_t)
            chosen = days[(known >= min_days) & paid[known]]
            positions[chosen] += candidate[chosen]
    return pd.Series(positions, index=close.index, name="pick_from_past")


def _has_paid(results: Floats, min_t: float) -> np.ndarray:
    """Whether the first 0, 1, 2, ... results have a mean above ``min_t`` standard errors."""
    count = np.arange(1, len(results) + 1)
    mean = results.cumsum() / count
    variance = np.maximum((results**2).cumsum() / count - mean**2, 0.0)
    return np.append(False, mean > min_t * np.sqrt(variance / np.maximum(count - 1, 1)))
