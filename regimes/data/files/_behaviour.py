"""Columns whose names are absent, unknown or doubtful, judged by how their numbers behave."""

import numpy as np
import pandas as pd

from _regimes_base.reading.errors import DataError, listing

RECENT_ROWS = 250  # enough to judge by
_ENOUGH_ROWS = 10
# Mean sizes of a day's change in logs. Shares have about 0.015, the VIX 0.05 and volumes 0.25.
_BRISK, _WILD = 0.1, 0.2
_DEAREST = 1e5  # few prices are higher, and few volumes of anything brisk are lower


def moves_like_a_price(values: np.ndarray) -> bool:
    """Whether ``values`` are above zero and wander, unlike a return, a volume or a constant."""
    values = values[~np.isnan(values)][-RECENT_ROWS:]
    if len(values) < 2 or (values <= 0).any() or np.ptp(values) == 0:
        return False
    logs = np.log(values)[None]
    if len(values) <= 2 * _ENOUGH_ROWS:
        return len(values) <= _ENOUGH_ROWS or bool(_mean(np.abs(np.diff(logs)))[0] < _WILD)
    return bool(_mean(np.abs(np.diff(logs)))[0] < _WILD and _roughness(logs)[0] < 1.2)


def refuse_returns(names: list[str], table: np.ndarray) -> None:
    """Refuse a table, with a row for each name, in which most rows take both signs."""
    signed = (table < 0).any(axis=1) & (table > 0).any(axis=1)
    if signed.mean() > 0.5:
        raise DataError(
            f"the columns {listing([*np.array(names, object)[signed]])} are often below zero, so "
            "these are returns, not prices. Pass the prices, or read them with read_returns."
        )


def find_volumes(table: np.ndarray, days_apart: float) -> np.ndarray:
    """Which rows leap about as volumes do, far each day and soon back, where others do not."""
    changes = np.diff(_logs(table))
    count = (~np.isnan(changes)).sum(axis=1)
    # One change of units, or a split, makes no volume.
    size = _mean(np.abs(changes).clip(max=1)) / np.sqrt(days_apart)
    returning = _autocorrelation(changes) < -np.maximum(0.2, 2 / np.sqrt(count + 1))
    large = _mean(_logs(table)) > np.log(_DEAREST)
    volumes = (size > _WILD) | ((size > _BRISK) & returning) | ((size > 0.7 * _BRISK) & large)
    volumes &= count >= _ENOUGH_ROWS
    return volumes & ~volumes.all()


def find_averages(table: np.ndarray) -> np.ndarray:
    """Which rows are smooth and keep heading for another row, as its moving averages do."""
    logs = _logs(table)
    changes, level = np.diff(logs), _mean(logs)
    smooth = _autocorrelation(changes - _mean(changes)[:, None]) > 0.5
    averages, others = np.zeros(len(table), bool), np.flatnonzero(~smooth)
    for row in np.flatnonzero(smooth) if len(others) and table.shape[1] > 2 * _ENOUGH_ROWS else ():
        gap = logs[others[np.abs(level[others] - level[row]).argmin()], 1:] - logs[row, 1:]
        along, *sizes = _mean(np.array([gap * changes[row], gap**2, changes[row] ** 2]))
        averages[row] = along > 0.7 * np.sqrt(sizes[0] * sizes[1])
    return averages


def refuse_bars(names: list[str], table: np.ndarray, beside_volume: bool) -> None:
    """Refuse one symbol's open, high, low and close, or some of them, in place of many symbols.

    Two markets drift apart, or else move as one. The prices of one bar do neither: the gap between
    two of them is as wide as a day's move, and starts afresh each day.
    """
    logs = _logs(table)
    # Pegs stay close together by themselves, and what is ever negative is no price.
    wandering = np.flatnonzero((_roughness(logs) < 1.5) & ~(table < 0).any(axis=1))
    by_level = wandering[np.argsort(_mean(logs[wandering]), kind="stable")]
    logs = logs[by_level]
    gaps, move = np.diff(logs, axis=0), _mean(np.abs(np.diff(logs[1:])))
    count, roughness = (~np.isnan(gaps)).sum(axis=1), _roughness(gaps)
    tied = (count > _ENOUGH_ROWS) & (roughness > 0.8) & (_mean(np.abs(gaps)) < 3 * move)
    tied &= _mean(np.abs(np.diff(gaps))) > move / 4
    ordered, crossings = (gaps < 0).sum(axis=1) == 0, np.diff(gaps > 0).sum(axis=1)

    bars: list[int] = []
    for first, last in np.flatnonzero(np.diff(tied, prepend=False, append=False)).reshape(-1, 2):
        run = slice(first, last)
        # A random walk of n days is as rough as r with a chance of about exp(-n r / 8).
        evidence = (count[run] * roughness[run] / 8 - 2).sum() - np.log(len(logs))
        # A high and a low enclose an open and a close, which keep changing places.
        enclosed = ordered[first] and ordered[last - 1] and (4 * crossings > count)[run].any()
        enclosed &= 3 * (last - first) >= len(logs)  # among many columns, some do by chance
        if evidence + (7 if enclosed else 0) + (6 if beside_volume else 0) > 7:
            bars += by_level[first : last + 1].tolist()
    if len(bars) > 2 or (bars and len(logs) <= 3):
        raise DataError(
            f"the columns {listing([names[row] for row in sorted(bars)])} look like one symbol's "
            "open, high, low or close. Give them those names, or pick one with symbol= (--symbol)."
        )


def _logs(table: np.ndarray) -> np.ndarray:
    return np.log(np.where(table > 0, table, np.nan))


def _mean(table: np.ndarray) -> np.ndarray:
    """Of each row's known values; zero if it has none."""
    return np.nansum(table, axis=1) / (~np.isnan(table)).sum(axis=1).clip(1)


def _roughness(table: np.ndarray) -> np.ndarray:
    """Von Neumann's ratio: near 0 for a random walk, and near 2 for noise."""
    return _mean(np.diff(table) ** 2) / _mean((table - _mean(table)[:, None]) ** 2).clip(1e-20)


def _autocorrelation(table: np.ndarray) -> np.ndarray:
    return _mean(table[:, 1:] * table[:, :-1]) / _mean(table**2).clip(1e-20)


def no_header() -> DataError:
    """The error for a bare table whose columns could be anything."""
    return DataError(
        "it has no header, and its numbers are not one close, or open, high, low and close. "
        "Add a first line that names the columns, such as Date,Close,Volume."
    )


def confirmed_bars(values: dict[str, np.ndarray], days: np.ndarray) -> dict[str, np.ndarray]:
    """Check that unnamed columns behave as open, high, low and close, and name what follows."""
    table = pd.DataFrame(values, index=days).dropna(subset=["open", "high", "low", "close"])
    bars = table[table.index.notna() & (table["open"] > 0)].sort_index(kind="stable")
    if len(bars) < 2:
        raise no_header()
    ends = bars[["open", "close"]]
    inside = (bars["high"] >= ends.max(axis=1)) & (bars["low"] <= ends.min(axis=1))
    # An open is near the close before it; a close is not as near the open before it.
    forwards = (bars["open"] - bars["close"].shift()).abs().median()
    backwards = (bars["close"] - bars["open"].shift()).abs().median()
    if not inside.mean() >= 0.9 or (len(bars) > _ENOUGH_ROWS and forwards > 1.25 * backwards):
        raise no_header()
    if "sixth" in values:  # Yahoo's order has the adjusted close before the volume
        for adjusted, volume in (("volume", "sixth"), ("sixth", "volume")):
            factor = bars[adjusted] / bars["close"]
            if ((factor / factor.shift() - 1).abs().iloc[1:] < 1e-3).mean() > 0.5:
                return values | {"adjusted close": values[adjusted], "volume": values[volume]}
    return values
