"""Sums by date over markets that keep different calendars."""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def seconds(dates: pd.DatetimeIndex) -> np.ndarray:
    """Local times as whole seconds, so that markets in different zones meet on their dates."""
    local = dates if dates.tz is None else dates.tz_localize(None)
    return local.to_numpy().astype("datetime64[s]", copy=False).view(np.int64)


class DatedSums:
    """Named running totals for each moment. Its size does not grow with the markets added."""

    def __init__(self) -> None:
        self.moments = np.empty(0, np.int64)
        self.totals: dict[object, np.ndarray] = {}

    def add(self, moments: np.ndarray, values: Mapping[object, np.ndarray | float]) -> None:
        """Add each of ``values`` at ``moments``, which ascend along an array's last axis."""
        places = self._places(moments)
        for name, added in values.items():
            if name not in self.totals:
                self.totals[name] = np.zeros((*np.shape(added)[:-1], len(self.moments)))
            self.totals[name][..., places] += added

    def _places(self, moments: np.ndarray) -> np.ndarray | slice:
        start = int(self.moments.searchsorted(moments[:1]).sum())
        if np.array_equal(self.moments[start : start + len(moments)], moments):
            return slice(start, start + len(moments))  # as on one calendar, and far quicker
        places = self.moments.searchsorted(moments)
        if places[-1] == len(self.moments) or (self.moments[places] != moments).any():
            self._make_room(moments)
            return self.moments.searchsorted(moments)
        return places

    def _make_room(self, moments: np.ndarray) -> None:
        before, both = self.moments, np.concatenate([self.moments, moments])
        both.sort(kind="stable")  # merges the two runs, ten times as fast as np.union1d
        self.moments = both[np.append(True, both[1:] != both[:-1])]
        places = self.moments.searchsorted(before)
        for name, totals in self.totals.items():
            self.totals[name] = np.zeros((*totals.shape[:-1], len(self.moments)))
            self.totals[name][..., places] = totals
