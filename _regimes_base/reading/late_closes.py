"""Bars whose "close" is about their own open, as Yahoo has had them for currencies since 2010.

The high and low of such a bar hold the next bar's close, so a rule that reads them looks ahead.
"""

from collections.abc import Mapping

import numpy as np

_STRETCH, _FEWEST = 40, 10  # bars
_MOSTLY = 2 / 3  # of a stretch; by chance, a sixth of all bars close near their open


def first_late_close(bars: Mapping[str, np.ndarray], *, is_currency: bool = False) -> int | None:
    """The row from which ascending ``bars`` close at about their own open, if they ever do.

    Other vendors copy a true close into the open. So unless this is known to be Yahoo's currency,
    the highs and lows must also fit the next close better than the previous one.
    """
    close = bars["close"]
    if not bars.keys() >= {"open", "high", "low"} or len(close) <= _FEWEST:
        return None
    still = 4 * np.abs(close - bars["open"])[:-1] < np.abs(np.diff(close))
    stretch, so_far = min(_STRETCH, len(still)), np.append(0, still.cumsum())
    mostly = so_far[stretch:] - so_far[:-stretch] > _MOSTLY * stretch
    if not mostly.any():
        return None
    if not is_currency:
        ahead = np.nan_to_num(_beyond_range(bars, np.append(close[1:], np.nan))[:-1])
        behind = np.nan_to_num(_beyond_range(bars, np.append(np.nan, close[:-1]))[:-1])
        lead = np.append(0, np.where(still, behind - 2 * ahead, 0).cumsum())
        # A thin share can look so for a few weeks by chance, but not in most such stretches.
        leading = mostly & (lead[stretch:] > lead[:-stretch])
        if 2 * leading.sum() <= mostly.sum():
            return None
        mostly = leading
    return int(mostly.argmax())


def closed_at_next_open(bars: Mapping[str, np.ndarray], first: int) -> dict[str, np.ndarray]:
    """``bars``, each from row ``first`` on ending where the next begins. The last has no close."""
    starts = np.where(bars["open"] > 0, bars["open"], bars["close"])
    close = np.concatenate([bars["close"][:first], starts[first + 1 :], [np.nan]])
    redated = _holding(bars, close, first) | {"close": close}
    if "adjusted close" in bars:
        redated["adjusted close"] = close * (bars["adjusted close"] / bars["close"])
    return {**bars, **redated}


def ranges_before_closes(bars: Mapping[str, np.ndarray], first: int) -> dict[str, np.ndarray]:
    """The open, high and low that led up to each close: from row ``first``, the previous row's.

    This is the repair for a table whose rows and closes must stay as they are.
    """
    moved = {
        role: np.concatenate([bars[role][:first], bars["close"][[first]], bars[role][first:-1]])
        for role in ("open", "high", "low")
    }
    return moved | _holding(moved, bars["close"], first)


def _holding(
    bars: Mapping[str, np.ndarray], close: np.ndarray, first: int
) -> dict[str, np.ndarray]:
    """The highs and lows, widened from row ``first`` to hold ``close``."""
    high, low = bars["high"].copy(), bars["low"].copy()
    high[first:] = np.maximum(high, close)[first:]
    low[first:] = np.minimum(low, close)[first:]
    return {"high": high, "low": low}


def _beyond_range(bars: Mapping[str, np.ndarray], price: np.ndarray) -> np.ndarray:
    """How far ``price`` lies outside each bar, as a share of its distance from the bar's close."""
    with np.errstate(divide="ignore", invalid="ignore"):
        beyond = np.maximum(price - bars["high"], bars["low"] - price)
        return (beyond / np.abs(price - bars["close"])).clip(0, 1)
