"""Several detectors on the same days: how they agree, switch, lag and separate volatility."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _regimes_base import charts
from _regimes_base.inference import tails
from _regimes_base.results import Result
from _regimes_base.series import closes, day_name, periods_per_year
from _regimes_base.wording import bar_count, bar_name
from regimes.volatility import realized_volatility

from ._custom import as_detector
from ._detection import Detection, Detector
from ._registry import USUAL_DETECTORS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RESAMPLES = 2000
_FEWEST_TO_RESAMPLE = 5


@dataclass(frozen=True, repr=False, eq=False)
class DetectorComparison(Result):
    """What :func:`compare_detectors` finds, on the days that every detector labels.

    Attributes
    ----------
    table : DataFrame
        A row a detector. ``switches_per_year``; ``delay``, the lag in bars, up to a year, at which
        the labels agree best with the hindsight labels; ``hindsight_agreement``, the share of days
        on which they agree with no lag; and ``separation``, the share of the variance of the next
        month's volatility that today's label explains. Each has a ``_low`` and a ``_high``.
    agreement : DataFrame
        The share of days on which two detectors give the same label. Regimes with different
        names are first paired in the way that agrees most.
    labels : DataFrame
        A column a detector.
    detections : dict
    """

    table: pd.DataFrame
    agreement: pd.DataFrame
    labels: pd.DataFrame
    detections: dict[str, Detection]

    @property
    def title(self) -> str:
        first, last = (day_name(day) for day in self.labels.index[[0, -1]])
        bars = bar_count(len(self.labels), periods_per_year(self.labels.index))
        title = f"Detectors on {bars}, {first} to {last}"
        unchecked = [
            name for name, each in self.detections.items() if each.causality == "unchecked"
        ]
        return f"{title}\nUnchecked for look-ahead: {', '.join(unchecked)}" if unchecked else title

    def summary(self) -> pd.DataFrame:
        """The table's estimates, without their intervals, and the agreement."""
        estimates = self.table[["switches_per_year", "delay", "hindsight_agreement", "separation"]]
        return estimates.join(self.agreement.add_prefix("agrees_with_"))

    @property
    def _bar(self) -> str:
        return bar_name(periods_per_year(self.labels.index))

    def _printed(self) -> pd.DataFrame:
        estimates = self.summary().loc[:, :"separation"].rename(columns={"delay": "lag"})
        return estimates.join(self.agreement.map("{:.0%}".format).add_prefix("Agrees with ")).T

    def plot(self, ax: Axes | None = None) -> Axes:
        """How well each detector separates the next month's volatility, with its interval."""
        from matplotlib.ticker import PercentFormatter

        ax = charts.axes(ax, (6.0, 3.5))
        table, places = self.table, range(len(self.table))
        ax.hlines(places, table["separation_low"], table["separation_high"], charts.BLUE, lw=2)
        ax.plot(table["separation"], places, "o", color=charts.BLUE)
        rates = table["switches_per_year"].items()
        ax.set_yticks(places, [charts.plain(f"{name} ({rate:.1f})") for name, rate in rates])
        ax.set(ylim=(len(table) - 0.5, -0.5), xlim=(0, None))
        ax.xaxis.set_major_formatter(PercentFormatter(1.0, decimals=0))
        best = table["separation"].fillna(0).idxmax()
        title = f"'{best}' separates the next month's volatility best"
        if not (table["separation_high"].drop(best) < table.loc[best, "separation_low"]).all():
            title = f"'{best}' separates volatility best, but not clearly"
        explained = "Variance of the next month's volatility explained"
        return charts.finish(ax, title, explained, "Detector (switches a year)")


def compare_detectors(
    prices: pd.DataFrame | pd.Series,
    detectors: Mapping[str, Any] | Iterable[Any] | None = None,
    *,
    reference: Any = None,
    level: float = 0.95,
    random_state: int = 0,
) -> DetectorComparison:
    """Run detectors on the same prices, and score them on the days that they all label.

    Use it to choose a detector by its speed and steadiness, and not by a backtest's profit.

    Parameters
    ----------
    prices : DataFrame or Series
    detectors : list or dict, optional
        Anything that :func:`as_detector` takes, by name or not. By default all but "garch".
    reference : optional
        The hindsight labels, or their detector, against which to measure every delay. By default
        each detector's own :meth:`~Detector.hindsight_labels`; a user's detector has none.
    level : float
        Of the intervals, which resample whole years; there are none with under five years.
    random_state : int

    See Also
    --------
    forecast_regime : The odds of a detector's next regime.

    Examples
    --------
    >>> returns = np.random.default_rng(0).normal(0, np.repeat([0.01, 0.03] * 5, 200))
    >>> found = compare_detectors(pd.Series(np.exp(returns.cumsum())), ["hmm", "trend"])
    >>> found.table["separation"].idxmax()
    'hmm'
    """
    close, bounds = closes(prices), tails(level)
    runs = _run(prices, detectors)
    labels = pd.DataFrame({name: found.labels for name, (_, found) in runs.items()}).dropna()
    if len(labels) < 2:
        raise ValueError("The detectors label fewer than two bars in common.")
    year = round(periods_per_year(close.index))
    month = max(round(year / 12), 1)
    coming = realized_volatility(close, month).shift(-month).loc[labels.index].to_numpy()
    years = np.arange(len(labels)) * max(len(labels) // year, 1) // len(labels)
    weights = _resampled(years[-1] + 1, random_state)
    given = None
    if reference is not None:
        given = as_detector(reference, hindsight=True).detect(prices).labels
    rows = {}
    for name, (detector, _) in runs.items():
        codes = labels[name].array.codes
        afterwards = detector.hindsight_labels(prices) if given is None else given
        delay, agreement = _lag(labels[name], afterwards, years, weights, longest=year)
        switches = np.bincount(years, np.diff(codes, prepend=codes[0]) != 0)
        estimates = {
            "switches_per_year": year * (weights @ switches) / (weights @ np.bincount(years)),
            "delay": delay,
            "hindsight_agreement": agreement,
            "separation": _explained(coming, codes, years, weights),
        }
        rows[name] = {
            key + suffix: value
            for key, values in estimates.items()
            for suffix, value in zip(("", "_low", "_high"), _bounded(values, bounds), strict=True)
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("detector")
    detections = {name: found for name, (_, found) in runs.items()}
    return DetectorComparison(table, _agreement(labels), labels, detections)


def _run(prices: pd.DataFrame | pd.Series, given: Any) -> dict[str, tuple[Detector, Detection]]:
    given = list(USUAL_DETECTORS) if given is None else given
    if isinstance(given, str | pd.Series) or not isinstance(given, Iterable):
        given = [given]
    named = given.items() if isinstance(given, Mapping) else ((None, thing) for thing in given)
    runs: dict[str, tuple[Detector, Detection]] = {}
    for own_name, thing in named:
        detector = as_detector(thing)
        found = detector.detect(prices)
        name = found.name if own_name is None else str(own_name)
        if found.hindsight:
            name += " (hindsight)"
        names = (name, *(f"{name} {copy}" for copy in range(2, len(runs) + 2)))
        runs[next(free for free in names if free not in runs)] = detector, found
    if not runs:
        raise ValueError("No detectors were given to compare.")
    return runs


def _agreement(labels: pd.DataFrame) -> pd.DataFrame:
    from scipy.optimize import linear_sum_assignment

    table = pd.DataFrame(1.0, index=labels.columns, columns=labels.columns)
    for first, second in combinations(labels.columns, 2):
        names, others = (set(labels[each].cat.categories) for each in (first, second))
        if names <= others or others <= names:
            same = (labels[first].to_numpy() == labels[second].to_numpy()).sum()
        else:
            together = pd.crosstab(labels[first], labels[second]).to_numpy()
            same = together[linear_sum_assignment(together, maximize=True)].sum()
        table.loc[first, second] = table.loc[second, first] = same / len(labels)
    return table


# The helpers below give the estimate first, and then its value on each resample.


def _resampled(n: int, random_state: int) -> np.ndarray:
    """How often each of ``n`` years is drawn; with too few, there are no resamples."""
    once = np.ones((1, n), dtype=np.int64)
    if n < _FEWEST_TO_RESAMPLE:
        return once
    draws = np.random.default_rng(random_state).multinomial(n, np.full(n, 1 / n), _RESAMPLES)
    return np.vstack([once, draws])


def _lag(
    live: pd.Series,
    afterwards: pd.Series | None,
    years: np.ndarray,
    weights: np.ndarray,
    longest: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The lag at which ``live`` agrees best with ``afterwards``, and their agreement at none."""
    if afterwards is None or not set(afterwards.cat.categories) & set(live.cat.categories):
        return np.array([np.nan]), np.array([np.nan])
    afterwards = afterwards.reindex(live.index)
    truth, codes, n = live.cat.categories.get_indexer(afterwards), live.array.codes, len(live)
    known = afterwards.notna().to_numpy()
    hits, days = np.zeros((2, weights.shape[1], min(longest, n // 4) + 1))
    for lag in range(hits.shape[1]):
        for table, counted in ((hits, truth[: n - lag] == codes[lag:]), (days, known[: n - lag])):
            table[:, lag] = np.bincount(years[: n - lag], counted, minlength=len(table))
    shares = weights @ hits / np.maximum(weights @ days, 1)
    return shares.argmax(axis=1), shares[:, 0]


def _explained(
    values: np.ndarray, codes: np.ndarray, years: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The R squared of ``values`` on the labels."""
    known = ~np.isnan(values)
    sums = np.zeros((3, weights.shape[1], int(codes.max()) + 1))
    for power in range(3):
        np.add.at(sums[power], (years[known], codes[known]), values[known] ** power)
    days, totals, squares = np.einsum("ry,pyk->prk", weights, sums)
    with np.errstate(divide="ignore", invalid="ignore"):
        level = totals.sum(axis=1) ** 2 / days.sum(axis=1)
        between = (totals**2 / np.maximum(days, 1)).sum(axis=1) - level
        return (between / (squares.sum(axis=1) - level)).clip(0, 1)


def _bounded(values: np.ndarray, bounds: tuple[float, float]) -> tuple[float, ...]:
    return values[0], *pd.Series(values[1:], dtype=np.float64).quantile(bounds)
