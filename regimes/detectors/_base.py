"""The interface that all detectors share, and the few steps that several of them take."""

import dataclasses
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.clock import clock_of
from _regimes_base.series import periods_per_year
from _regimes_base.wording import bar_name

from ._detection import Detection

# Values this close are one value that rounding has split, so they must share a label.
TIE = 1e-10

_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("low", "medium", "high", "extreme"),
}


class Flip(NamedTuple):
    """A next close on this ``side`` of ``close``, a simple return of ``move``, gives ``regime``."""

    move: float
    close: float
    side: str
    regime: str


class Detector(ABC):
    """Turns prices into regime labels. A day's label uses nothing after that day's close.

    For one of your own, give :func:`as_detector` a function of the prices or an object with
    ``detect``.

    The built-in ones are frozen dataclasses; two are equal when all their settings are.
    """

    @abstractmethod
    def detect(self, prices: pd.DataFrame | pd.Series) -> Detection:
        """Label each day of ``prices``, a table with a "close" column or a Series of closes."""

    def last_label(self, prices: pd.DataFrame | pd.Series) -> pd.Series:
        """The last row of ``detect(prices).labels``. A model is fitted only for that day."""
        return self.detect(prices).labels.iloc[-1:]

    def hindsight_labels(self, prices: pd.DataFrame | pd.Series) -> pd.Series | None:
        """The labels as they look afterwards, from one fit to all days or from centred windows.

        They cannot be traded; :func:`compare_detectors` measures the detector's delay by them.
        """
        return None

    def flips(self, found: Detection) -> list[Flip] | None:
        """The next closes that would change the last label ``found``; None if they are unknown."""
        return None

    @property
    def outside_values(self) -> dict[str, pd.Series]:
        """The other markets and series that it holds, under what a message calls each."""
        found: dict[str, object] = {}
        for kind, setting in (("market", "markets"), ("series", "series")):
            given = getattr(self, setting, None)
            named = given if isinstance(given, dict) else {"": given}
            found |= {f"{kind} {name}".strip(): own for name, own in named.items()}
        return {name: own for name, own in found.items() if isinstance(own, pd.Series)}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={_shown(value)}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or not dataclasses.is_dataclass(self):
            return self is other
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self)) if dataclasses.is_dataclass(self) else id(self)

    def _settle(self, **settings: Any) -> None:
        """Store checked settings on a frozen dataclass."""
        vars(self).update(settings)


def _shown(value: object) -> str:
    if isinstance(value, pd.Series):
        digest = hashlib.sha256(pd.util.hash_pandas_object(value).to_numpy().tobytes())
        clock = clock_of(value)
        return f"<{len(value)} values, {digest.hexdigest()[:12]}{f', {clock}' if clock else ''}>"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {_shown(own)}" for name, own in value.items()) + "}"
    return repr(value)


def volatility_names(n_regimes: int) -> Sequence[str]:
    """The names of volatility regimes, calmest first."""
    between = (f"level {rank}" for rank in range(2, n_regimes))
    return _NAMES.get(n_regimes) or ("low", *between, "high")


def label_series(codes: np.ndarray, names: Sequence[str], index: pd.Index) -> pd.Series:
    """Ordered labels on ``index``; ``codes`` are those of its last days, with -1 for none."""
    padded = np.concatenate([np.full(len(index) - len(codes), -1), codes])
    labels = pd.Categorical.from_codes(padded, list(names), ordered=True)
    return pd.Series(labels, index=index, name="regime")


def require_bars(close: pd.Series, needed: int, name: str, remedy: str) -> None:
    """Refuse a history too short to give even one label."""
    if len(close) < needed:
        bar = bar_name(periods_per_year(close.index))
        raise ValueError(
            f"The {name} detector needs at least {needed} {bar}s of prices, but there are "
            f"{len(close)}. Give it a longer history, or {remedy}."
        )
