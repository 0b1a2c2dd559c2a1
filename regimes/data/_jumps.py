"""Tell a split that was not adjusted for, or a wrong price, from a real crash."""

import numpy as np
import pandas as pd

_DEVIATIONS = 8
_CONTEXT = 30  # returns on each side
_AFTERMATH = 3  # returns
_WILD = 2.0  # times the deviation before
_ECHO = 0.08  # and this share of the jump itself
_HEAVY_VOLUME = 3.0
_LEAST_TICK = 0.03  # a smaller leap does little harm
_RETURNED = 0.15  # the share of its leap that a bad tick may leave behind


def suspect_jumps(bars: pd.DataFrame) -> tuple[list[int], list[int]]:
    """The rows that jump by a split's size, dwarf their neighbours, and show no trading for it.

    First come those after which all is as before, then those that wild days follow, as after news.
    """
    returns = np.diff(np.log(bars["close"].to_numpy()))
    quiet: list[int] = []
    wild: list[int] = []
    for at in np.flatnonzero(np.abs(returns) > np.log(1.45)).tolist():
        move = returns[at]
        before, after = returns[max(at - _CONTEXT, 0) : at], returns[at + 1 : at + 1 + _CONTEXT]
        deviation = _deviation(np.concatenate([before, after]))
        if not _split_sized(move) or abs(move) <= _DEVIATIONS * deviation or _traded(bars, at + 1):
            continue
        least = max(_WILD * _deviation(before), _ECHO * abs(move))
        if len(after) >= _AFTERMATH and np.median(np.abs(after[:_AFTERMATH])) > least:
            wild.append(at + 1)
        else:
            quiet.append(at + 1)
    return quiet, wild


def bad_ticks(close: np.ndarray) -> list[int]:
    """The rows whose close leaps far beyond the moves around it, and is back on the next bar."""
    returns = np.diff(np.log(close))
    out, back = returns[:-1], returns[1:]
    far = np.abs(out) > max(_DEVIATIONS * np.abs(returns).mean(), _LEAST_TICK)
    rows = []
    for at in np.flatnonzero(far & (np.abs(out + back) < _RETURNED * np.abs(out))).tolist():
        before, after = returns[max(at - _CONTEXT, 0) : at], returns[at + 2 : at + 2 + _CONTEXT]
        if 0 < _DEVIATIONS * max(_deviation(before), _deviation(after)) < abs(out[at]):
            rows.append(at + 1)
    return rows


def _split_sized(move: float) -> bool:
    """A split is 3 for 2, 2 for 1, or more; a reverse split is 1 for 2, or more."""
    size = abs(move)
    return bool(
        abs(move + np.log(1.5)) < 0.03 or abs(size - np.log(2)) < 0.07 or size > np.log(2.7)
    )


def _deviation(returns: np.ndarray) -> float:
    return float(np.median(np.abs(returns))) / 0.6745 if len(returns) > 1 else 0.0


def _traded(bars: pd.DataFrame, row: int) -> bool:
    """Whether the bar shows the move being made: during the day, or on very heavy volume."""
    previous, close = bars["close"].to_numpy()[row - 1 : row + 1]
    move = abs(np.log(close / previous))
    if move > np.log(5):  # more likely a slipped decimal mark in the close alone
        return False
    for name in ("open", "high" if close < previous else "low"):
        price = bars[name].iloc[row] if name in bars else np.nan
        # A copy of the previous close proves nothing.
        if 0 < price != previous and abs(np.log(price / previous)) < 0.75 * move:
            return True
    if "volume" not in bars:
        return False
    volume = bars["volume"].iloc[max(row - _CONTEXT, 0) : row].median()
    # A split multiplies the number of shares traded too.
    return bool(bars["volume"].iloc[row] > _HEAVY_VOLUME * volume * max(previous / close, 1) > 0)
