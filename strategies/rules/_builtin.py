"""The built-in rules. To add one, write its class and give it a line at the end of this file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ._rule import LONG_ONLY, Rule, TwoSidedRule, option

if TYPE_CHECKING:
    import pandas as pd

    from strategies._inputs import Floats

_LONG_UNDER, _SHORT_OVER = "Go long under this level.", "Go short over this level."
_AVERAGED = "Bars in the moving average."


@dataclass(frozen=True)
class FollowThrough(TwoSidedRule):
    """Go long after a rise and short after a fall. An unchanged close counts as a rise.

    Use it where moves tend to go on, as calm indices' did before 1999.

    The options are those of :data:`mean_reversion`, whose opposite it is.

    References
    ----------
    Werner (2014), "Trading in a low vol world".

    Examples
    --------
    >>> import pandas as pd
    >>> follow_through(pd.Series([100.0, 101.0, 99.0, 99.5]), threshold=0.008).tolist()
    [0.0, 1.0, -1.0, 0.0]
    """

    name = "follow_through"
    _argument = "close"

    lookback: int = option(1, "Bars over which the move is measured.", 1)
    threshold: float = option(0.0, "Ignore smaller moves; 0.01 is 1%.")

    def sides(self, prices: pd.DataFrame) -> Floats:
        close = prices["close"].to_numpy()
        move = close[self.lookback :] / close[: -self.lookback] - 1
        # The allowance lets 100 to 90, which rounds to 9.99...%, reach a threshold of 10%.
        large = np.abs(move) >= self.threshold - 1e-12
        sides = np.zeros(len(close))
        sides[self.lookback :] = (2.0 * (move >= 0) - 1.0) * large
        return sides


@dataclass(frozen=True)
class MeanReversion(FollowThrough):
    """Go short after a rise and long after a fall. An unchanged close counts as a rise.

    Use it where moves tend to be given back, as an index's have been in high volatility.

    Parameters
    ----------
    lookback : int
        The move is the simple return over this many bars.
    threshold : float
        Stay flat after a move smaller than this; 0.01 is 1%.
    long_only : bool
        Be flat instead of short.
    target_volatility : float, optional
        Scale each position by this annual volatility over the market's.
    max_leverage : float
        The largest position that ``target_volatility`` may ask for.

    References
    ----------
    P. Werner (2014), "Trading in a low vol world".

    Examples
    --------
    >>> import pandas as pd
    >>> mean_reversion(pd.Series([100.0, 101.0, 99.0, 99.0])).tolist()
    [0.0, -1.0, 1.0, -1.0]
    """

    name = "mean_reversion"

    def sides(self, prices: pd.DataFrame) -> Floats:
        return -super().sides(prices)


@dataclass(frozen=True)
class BuyAndHold(Rule):
    """Be long from the first close: the benchmark of any rule, or a regime's rule.

    Examples
    --------
    >>> import pandas as pd
    >>> buy_and_hold(pd.Series([100.0, 101.0, 99.0]), where=[True, False, True]).tolist()
    [1.0, 0.0, 1.0]
    """

    name = "buy_and_hold"
    _argument = "close"

    def sides(self, prices: pd.DataFrame) -> Floats:
        return np.ones(len(prices))


@dataclass(frozen=True)
class InternalBarStrength(TwoSidedRule):
    """Go long after a close near the day's low, and short after one near its high.

    The strength is ``(close - low) / (high - low)``, so this needs bars. A day with no range is
    flat. Use it for mean reversion within the day's own range.

    References
    ----------
    Pagonidis (2013), "The IBS effect: mean reversion in equity ETFs".

    Examples
    --------
    >>> import pandas as pd
    >>> ibs(pd.DataFrame({"high": 110.0, "low": 100.0, "close": [101.0, 105.0, 109.0]})).tolist()
    [1.0, 0.0, -1.0]
    """

    name = "ibs"
    needs = ("high", "low")

    low: float = option(0.2, _LONG_UNDER, most=1.0)
    high: float = option(0.8, _SHORT_OVER, most=1.0)

    def sides(self, prices: pd.DataFrame) -> Floats:
        high, low, close = (
            prices[name].to_numpy(dtype=np.float64, na_value=np.nan)
            for name in ("high", "low", "close")
        )
        strength = (close - low) / np.where((high > low) & (low > 0), high - low, np.nan)
        return _against(strength, self.low, self.high)


@dataclass(frozen=True)
class RelativeStrength(TwoSidedRule):
    """Go long when the relative strength index is low, and short when it is high.

    The index is the share, out of 100, that gains have in Wilder's smoothed average of the moves.
    Use it to trade only the sharper falls and rises of the last few days.

    References
    ----------
    J. W. Wilder (1978), "New Concepts in Technical Trading Systems".

    Examples
    --------
    >>> import pandas as pd
    >>> rsi(pd.Series([100.0, 99.0, 97.0, 98.0, 110.0])).tolist()
    [0.0, 0.0, 1.0, 0.0, -1.0]
    """

    name = "rsi"

    window: int = option(2, _AVERAGED, 1)
    low: float = option(10.0, _LONG_UNDER, most=100.0)
    high: float = option(90.0, _SHORT_OVER, most=100.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.low < 1 or 0 < self.high <= 1:
            name, level = ("low", self.low) if 0 < self.low < 1 else ("high", self.high)
            raise ValueError(
                f"The rsi runs from 0 to 100, and {name} is {level:g}. If you mean "
                f"{level:.0%}, pass {100 * level:g}."
            )

    def sides(self, prices: pd.DataFrame) -> Floats:
        if len(prices) <= self.window:
            return np.zeros(len(prices))
        moves = prices["close"].diff()
        gain, size = self._smoothed(moves.clip(lower=0)), self._smoothed(moves.abs())
        return _against(100 * gain / np.where(size > 0, size, np.nan), self.low, self.high)

    def _smoothed(self, moves: pd.Series) -> Floats:
        """Wilder's average, which starts from the plain mean of the first window."""
        seeded = moves.copy()
        seeded.iloc[self.window] = moves.iloc[1 : self.window + 1].mean()
        seeded.iloc[: self.window] = np.nan
        return seeded.ewm(alpha=1 / self.window, adjust=False).mean().to_numpy()


@dataclass(frozen=True)
class Streak(TwoSidedRule):
    """Go long after ``days`` falls in a row, and short after as many rises.

    An unchanged close counts as a rise. Use it to trade against runs, whatever their size.

    Examples
    --------
    >>> import pandas as pd
    >>> streak(pd.Series([100.0, 99.0, 98.0, 97.0, 98.0, 99.0]), days=2).tolist()
    [0.0, 0.0, 1.0, 1.0, 0.0, -1.0]
    """

    name = "streak"

    days: int = option(3, "Moves in a row that make a streak.", 1)

    def sides(self, prices: pd.DataFrame) -> Floats:
        rises = np.append(0, np.cumsum(np.diff(prices["close"].to_numpy()) >= 0))
        recent = rises[self.days :] - rises[: -self.days]
        sides = np.zeros(len(prices))
        sides[self.days :] = 1.0 * (recent == 0) - (recent == self.days)
        return sides


@dataclass(frozen=True)
class Trend(TwoSidedRule):
    """Be long while the close is above its mean of the last ``window`` closes, and else flat.

    Use it to step aside from long falls. With ``long_only=False`` it is short under the mean.

    References
    ----------
    Faber (2007), "A quantitative approach to tactical asset allocation".

    Examples
    --------
    >>> import pandas as pd
    >>> trend(pd.Series([100.0, 101.0, 103.0, 99.0, 104.0]), window=3).tolist()
    [0.0, 0.0, 1.0, 0.0, 1.0]
    """

    name = "trend"

    window: int = option(200, _AVERAGED, 2)
    long_only: bool = option(True, LONG_ONLY, kw_only=True)

    def sides(self, prices: pd.DataFrame) -> Floats:
        close = prices["close"]
        return _side_of((close / close.rolling(self.window).mean()).to_numpy() - 1)


@dataclass(frozen=True)
class Momentum(TwoSidedRule):
    """Be long if the price rose from ``lookback`` bars ago to ``skip`` bars ago, and else flat.

    Use it to hold what has risen over the past year. The latest month is left out, as it tends
    to be given back. With ``long_only=False`` it is short after a fall.

    References
    ----------
    Moskowitz, Ooi and Pedersen (2012), "Time series momentum".

    Examples
    --------
    >>> import pandas as pd
    >>> momentum(pd.Series([100.0, 101.0, 103.0, 99.0, 104.0]), lookback=3, skip=1).tolist()
    [0.0, 0.0, 0.0, 1.0, 0.0]
    """

    name = "momentum"

    lookback: int = option(252, "Bars over which the move is measured.", 1)
    skip: int = option(21, "The latest bars, which that move leaves out.")
    long_only: bool = option(True, LONG_ONLY, kw_only=True)

    def strength(self, close: pd.Series) -> pd.Series:
        """The return by which the rule goes; missing until there is enough history."""
        if self.skip >= self.lookback:
            raise ValueError(f"skip ({self.skip}) must be less than lookback ({self.lookback}).")
        return close.shift(self.skip) / close.shift(self.lookback) - 1

    def sides(self, prices: pd.DataFrame) -> Floats:
        return _side_of(self.strength(prices["close"]).to_numpy())


def _side_of(change: Floats) -> Floats:
    """Its sign. A missing change is none, and so is a rounding error."""
    return 1.0 * (change > 1e-12) - (change < -1e-12)


def _against(signal: Floats, low: float, high: float) -> Floats:
    if low > high:
        raise ValueError(f"low ({low:g}) must not be above high ({high:g}).")
    return 1.0 * (signal < low) - (signal > high)


mean_reversion = MeanReversion()
follow_through = FollowThrough()
buy_and_hold = BuyAndHold()
ibs = InternalBarStrength()
rsi = RelativeStrength()
streak = Streak()
trend = Trend()
momentum = Momentum()

ALL_RULES: dict[str, Rule] = {
    name: rule for name, rule in list(globals().items()) if isinstance(rule, Rule)
}
RULES = {name: rule for name, rule in ALL_RULES.items() if not rule.needs}  # closes will do
