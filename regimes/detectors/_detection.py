"""What every detector does, and what it returns."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base.causality import CAVEATS, Causality
from _regimes_base.checks import whole_number
from _regimes_base.clock import clock_of, closing_at
from _regimes_base.results import Result
from _regimes_base.series import day_name, periods_per_year
from _regimes_base.wording import bar_name
from regimes.returns import log_returns

from . import _plotting as plotting
from ._labels import OWN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from _regimes_base.inference import Estimate

_MODELS = ("hmm", "garch", "jump")  # whose states are ranked by their volatility


@dataclass(frozen=True, repr=False, eq=False)
class Detection(Result):
    """The regime of each day, with the evidence for it.

    Attributes
    ----------
    labels : Series
        Ordered categorical on the prices' index, missing in the warm-up.
    close : Series
        The closes that were labelled.
    name : str
        The detector's short name.
    probabilities : DataFrame or None
        A column a regime, where the model has them.
    signal : Series or None
        What the detector watches, such as volatility.
    thresholds : DataFrame or None
        A column for each regime but the first: the signal's level at which it starts.
    fits : DataFrame or None
        A row for each refit of a model, by the last day that it used.
    moves, levels : DataFrame or None
        Where the detector watches other markets or series: the log returns of this market and of
        those, then the changes of the series; and the series themselves.
    feature_weights : DataFrame or None
        A row for each refit of a jump model that weighs its features, and a column for each
        market's feature. A row adds up to 1.
    hindsight : bool
        Whether a day's label used later days. Such labels cannot be traded.
    causality : str
        What is known of that: "built in"; "checked" by cutting off the future; "unchecked", as
        bare labels are; or "hindsight".
    prices, detector
        The prices as they were given, and the detector if it is built in.
    """

    labels: pd.Series
    close: pd.Series
    name: str = "custom"
    probabilities: pd.DataFrame | None = None
    signal: pd.Series | None = None
    thresholds: pd.DataFrame | None = None
    fits: pd.DataFrame | None = None
    hindsight: bool = False
    causality: Causality = "built in"
    moves: pd.DataFrame | None = None
    levels: pd.DataFrame | None = None
    feature_weights: pd.DataFrame | None = None
    prices: pd.DataFrame | pd.Series | None = None
    detector: Detector | None = None

    def __post_init__(self) -> None:
        if self.hindsight:
            object.__setattr__(self, "causality", "hindsight")
        if clock := clock_of(self.close):  # so that another market uses no label too early
            object.__setattr__(self, "labels", closing_at(self.labels, clock))

    @cached_property
    def spells(self) -> pd.DataFrame:
        """A row for each unbroken run of one regime: regime, start, end (inclusive), days."""
        codes = self.labels.array.codes
        starts = np.flatnonzero(np.diff(codes, prepend=-2))
        ends = np.flatnonzero(np.diff(codes, append=-2))
        starts, ends = starts[codes[starts] >= 0], ends[codes[starts] >= 0]
        return pd.DataFrame(
            {
                "regime": self.labels.array[starts],
                "start": self.labels.index[starts],
                "end": self.labels.index[ends],
                "days": ends - starts + 1,
            }
        )

    @cached_property
    def states(self) -> pd.DataFrame:
        """Each market's volatility, return and correlation with this one, in each regime.

        They are yearly figures of log returns with 95% intervals, over the bar after each label,
        which is what someone who acted on it met. A series has its mean level in their place.
        """
        from ._states import describe_states  # it loads numba

        levels = pd.DataFrame() if self.levels is None else self.levels
        return describe_states(self.labels, self._moves, levels)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """The correlation of every pair of markets in each regime, on the bars of ``states``."""
        from ._states import state_correlations

        return state_correlations(self.labels, self._moves)

    @property
    def others(self) -> list[str]:
        """The other markets and series that the labels come from."""
        return [] if self.moves is None else list(self.moves.columns[1:])

    @property
    def market_weights(self) -> pd.Series | None:
        """How much each market mattered to the latest fit: the sum of its ``feature_weights``."""
        if self.feature_weights is None:
            return None
        latest = self.feature_weights.iloc[-1].groupby(level="market", sort=False).sum()
        return latest.rename("weight")

    @property
    def converged(self) -> bool:
        """Whether every fit behind the labels converged."""
        return self.fits is None or bool(self.fits["converged"].all())

    @property
    def title(self) -> str:
        today = self.labels.iloc[-1]
        state = "no label" if pd.isna(today) else today
        caveats = CAVEATS.get(self.causality, "") + ("" if self.converged else " (not converged)")
        source = f"{self.name}, with {', '.join(self.others)}" if self.others else self.name
        watched = getattr(self.signal, "name", None)
        what = (
            "Volatility regimes" if self.name in _MODELS or watched == "volatility" else "Regimes"
        )
        title = f"{what} by {source}{caveats}: {state} on {day_name(self.labels.index[-1])}"
        return title if self._bar == "day" else f"{title}, counted in {self._bar}s"

    def summary(self) -> pd.DataFrame:
        """Each regime's days, share and spells, and the annualised volatility of its next days."""
        lengths = self.spells.groupby("regime", observed=False)["days"]
        squares = np.log(self.close.shift(-1) / self.close) ** 2
        variance = squares.groupby(self.labels, observed=False).mean()
        return pd.DataFrame(
            {
                "days": lengths.sum(),
                "share": lengths.sum() / self.labels.count(),
                "spells": lengths.size(),
                "mean_spell": lengths.mean(),
                "next_day_volatility": np.sqrt(periods_per_year(self.close.index) * variance),
            }
        )

    @property
    def _bar(self) -> str:
        return bar_name(periods_per_year(self.close.index))

    def switch_probability(self, steps: int = 5, level: float = 0.95) -> Estimate:
        """The chance that the last day's regime ends within ``steps``, and its interval.

        It is ``regimes.forecast_regime(prices, steps, detector).switch``, which a study reports
        too, and NaN while the history is too short for that.
        """
        from regimes.forecasts.odds._run import chance_of_a_switch  # the odds build on detectors

        prices = self.close if self.prices is None else self.prices
        detector = self.labels if self.detector is None else self.detector
        return chance_of_a_switch(detector, prices, whole_number("steps", steps), level)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Prices on a log scale, shaded by regime."""
        return plotting.plot_regimes(self, ax)

    def plot_signal(self, ax: Axes | None = None) -> Axes:
        """The probabilities where the model has them, else the signal against its thresholds."""
        if self.probabilities is not None:
            return plotting.plot_probabilities(self, self.probabilities, ax)
        if self.signal is None:
            raise ValueError(f"The {self.name} detector has no signal to draw. Use plot().")
        return plotting.plot_signal(self, self.signal, ax)

    @property
    def _moves(self) -> pd.DataFrame:
        return log_returns(self.close).to_frame(OWN) if self.moves is None else self.moves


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
        if type(other) is not type(self) or not is_dataclass(self):
            return self is other
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self)) if is_dataclass(self) else id(self)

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
