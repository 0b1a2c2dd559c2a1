"""One close from the raw and the adjusted, with the open, high and low on its scale."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .errors import DataError
from .names import CLOSES, RANGE

WORTHLESS = 1e-9  # of the close before it: what a last price of 0 is read as
_SAME_FACTOR = 2e-4  # rounding moves an adjustment this much; a dividend moves it more
_SPLIT = 0.15  # in logs; 5 for 4 is 0.22
# A settlement or an auction can fall a little outside the day's trades, now and then.
_FAR_OUTSIDE, _OUTSIDE, _MONTH = 0.02, 1e-3, 21


def adjusted(values: dict[str, np.ndarray], name: Callable[[int], str]) -> dict[str, np.ndarray]:
    """Ascending bars by role, with the adjusted close as the close and the others to match."""
    values = dict(values)
    if "delisting return" in values and "close" in values:
        values = _with_delisting(values)
    for role in CLOSES:
        if role in values:
            values[role] = with_total_loss(values[role])
        if role in values and (values[role] <= 0).any():
            at = int((values[role] <= 0).argmax())
            raise DataError(
                f"{name(at)}: the {role} is {values[role][at]:g}, and returns need "
                "prices above zero",
                "Correct it, or leave it out with start or end (--start, "
                "--end); if these are returns, pass the prices, or read them with read_returns.",
            )
    if values.keys() & {"divisor", "multiplier", "return"} and "adjusted close" not in values:
        values["adjusted close"] = values["close"] * _own_factors(values, name)
    blank = np.full(len(next(iter(values.values()))), np.nan)
    raw, adjusted = values.get("close", blank), values.get("adjusted close", blank)
    ranges = {role: values[role] for role in RANGE if role in values}
    if np.isnan(adjusted).all():
        values["close"] = raw
    elif np.isnan(raw).all():
        # With no raw close to compare, a raw open, high or low is kept only if it fits as it is.
        fits = (adjusted >= ranges.get("low", blank)) & (adjusted <= ranges.get("high", blank))
        ranges = ranges if fits.mean() > 0.95 else {}
        ranges |= {r: values[f"adjusted {r}"] for r in RANGE if f"adjusted {r}" in values}
        values["close"] = adjusted
    else:
        factor = _factors(raw, adjusted, name)
        ranges = {role: column * factor for role, column in ranges.items()}
        values["close"] = np.where(np.isnan(adjusted), raw * factor, adjusted)
    # Vendors write an unknown open, high or low as 0.
    ranges = {role: np.where(column > 0, column, np.nan) for role, column in ranges.items()}
    return ranges | {role: values[role] for role in ("close", "volume") if role in values}


def with_total_loss(close: np.ndarray) -> np.ndarray:
    """``close`` with a last price of 0 as next to nothing, and NaN for any zeros after it.

    The return is then -100% to nine digits, and its logarithm is still a number. A zero that
    other prices follow is no bankruptcy, and stays for the caller to refuse.

    Examples
    --------
    >>> with_total_loss(np.array([10.0, 8.0, 0.0, 0.0])).tolist()
    [10.0, 8.0, 8e-09, nan]
    """
    zeros = np.flatnonzero(close == 0)
    if not len(zeros) or (np.abs(close[zeros[0] :]) > 0).any():
        return close
    before = close[: zeros[0]]
    if not len(before := before[before > 0]):
        return close
    close = np.where(close == 0, np.nan, close)
    close[zeros[0]] = before[-1] * WORTHLESS
    return close


def ruined_at(close: np.ndarray) -> int | None:
    """The row of the last close, if that is a total loss."""
    priced = np.flatnonzero(~np.isnan(close))[-2:]
    ruined = len(priced) == 2 and 0 < close[priced[1]] < 10 * WORTHLESS * close[priced[0]]
    return int(priced[1]) if ruined else None


def outside_range(high: np.ndarray, low: np.ndarray, close: np.ndarray) -> np.ndarray:
    """The bars that their own close disowns, as when only the closes were adjusted.

    That is a close far outside its high and low, or any bar of a time when most closes of the last
    month have been outside. No later bar has a say.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        beyond = np.where(high >= low, np.fmax(close - high, low - close) / close, np.nan)
    outside = (beyond > _OUTSIDE) & (low > 0)
    if not outside.any():
        return outside
    lately = np.convolve(outside, np.ones(_MONTH))[: len(close)]
    crowded = lately > np.arange(1, len(close) + 1).clip(4, _MONTH) / 2
    return crowded | (outside & (beyond > _FAR_OUTSIDE))


def _with_delisting(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """CRSP's return after the last trade, as one last close. Figures below -1 are its codes."""
    close, final = values["close"].copy(), values["delisting return"]
    priced, delisted = np.flatnonzero(close > 0), np.flatnonzero(final >= -1)
    if not (len(priced) and len(delisted) and delisted[-1] >= priced[-1]):
        return values
    at = delisted[-1]
    growth = max(1 + final[at], WORTHLESS)
    stated = values["return"].copy() if "return" in values else np.full(len(close), np.nan)
    # CRSP's newer files have the delisting in the return already.
    before = 1.0 if np.isnan(stated[at]) or stated[at] == final[at] else 1 + stated[at]
    if at > priced[-1]:
        close[at] = close[priced[-1]] * before * growth
    elif stated[at] != final[at]:
        close[at] *= growth
    stated[at] = np.nan if np.isnan(stated[at]) else before * growth - 1
    return values | {"close": close} | ({"return": stated} if "return" in values else {})


def _own_factors(values: dict[str, np.ndarray], name: Callable[[int], str]) -> np.ndarray:
    """What adjusts a raw close, from the factors and total returns beside it; 1 on the last day."""
    priced = np.flatnonzero(~np.isnan(values["close"]))
    moves = np.diff(np.log(values["close"][priced]))
    steps = np.zeros(len(moves))
    for role, sign in (("multiplier", 1), ("divisor", -1)):
        if role in values:
            factor = pd.Series(values[role][priced])
            steps += sign * np.diff(np.log(factor.where(factor > 0).ffill().bfill().fillna(1.0)))
    splits = np.abs(steps) > _SPLIT
    invented = splits & (np.abs(moves + steps) > np.abs(moves) + _SPLIT)
    if invented.sum() > splits.sum() / 2:
        raise DataError(
            f"{name(priced[invented.argmax() + 1])}: the adjustment factor shows a split that the "
            "close does not",
            "If the closes are adjusted already, delete the column of factors.",
        )
    if "return" in values:
        stated = values["return"][priced[1:]]
        paid = np.log1p(np.where(stated > -1, stated, np.nan)) - moves - steps
        events = np.abs(paid) > _SAME_FACTOR
        if events.sum() <= len(moves) / 2:  # else they are returns of another kind or unit
            steps[events] += paid[events]
    factors = np.ones(len(values["close"]))
    factors[priced[:-1]] = np.exp(-steps[::-1].cumsum()[::-1])
    return factors


def _factors(raw: np.ndarray, adjusted: np.ndarray, name: Callable[[int], str]) -> np.ndarray:
    """Adjusted over raw; where the adjusted close is missing, what both neighbours agree on."""
    with np.errstate(over="ignore"):
        factor = adjusted / raw
    lacking = np.isnan(adjusted) & ~np.isnan(raw)
    if not lacking.any():
        return factor
    before, after = pd.Series(factor).ffill(), pd.Series(factor).bfill().fillna(1.0)
    unsure = lacking & ~((before / after - 1).abs() < _SAME_FACTOR).to_numpy()
    if unsure.any():
        raise DataError(
            f"{name(int(unsure.argmax()))}: there is a close but no adjusted close, and "
            "mixing the two would invent a return",
            "Fill it in, or delete the adjusted column.",
        )
    return np.where(lacking, after, factor)
