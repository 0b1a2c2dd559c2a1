"""Charts of regimes: shaded prices, and the evidence behind the labels."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base import charts
from _regimes_base.series import day_name
from _regimes_base.wording import capitalised

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from . import Detection

_MOST_POINTS = 1600
_COLOURS = {
    "low": charts.SKY,
    "medium": charts.YELLOW,
    "high": charts.VERMILION,
    "extreme": charts.PURPLE,
    "bear": charts.VERMILION,
    "stagnant": charts.YELLOW,
    "bull": charts.SKY,
}


def regime_colours(names: Collection[Hashable]) -> list[str]:
    """A colour for each regime; the usual names always get the same one."""
    if all(name in _COLOURS for name in names):
        return [_COLOURS[str(name)] for name in names]
    return [charts.PALETTE[rank % len(charts.PALETTE)] for rank in range(len(names))]


def plot_regimes(detection: Detection, ax: Axes | None) -> Axes:
    """The closes on a log scale, over a band for each spell."""
    from matplotlib.collections import PolyCollection

    ax = charts.axes(ax)
    x, close = charts.time_axis(ax, detection.close.index), detection.close.to_numpy()
    ax.plot(*_thinned(x, close), color=charts.INK, linewidth=0.8)
    charts.log_scale(ax, close.min(), close.max())
    spells, names = detection.spells, detection.labels.cat.categories
    starts = detection.close.index.get_indexer(spells["start"])
    x = np.asarray(ax.convert_xunits(x))
    lefts, rights = x[starts], x[np.minimum(starts + spells["days"].to_numpy(), len(x) - 1)]
    for name, colour in zip(names, regime_colours(names), strict=True):
        own = (spells["regime"] == name).to_numpy()
        # One outline that runs along the floor between spells draws far faster than a box each.
        outline = np.c_[np.c_[lefts, lefts, rights, rights][own].ravel(), [0, 1, 1, 0] * own.sum()]
        bands = PolyCollection([outline], facecolors=colour, linewidths=0, alpha=0.3, zorder=0)
        bands.set(transform=ax.get_xaxis_transform(), label=charts.plain(name))
        ax.add_collection(bands, autolim=False)
    last = spells.iloc[-1]
    finding = f"Regime '{last['regime']}' since {day_name(last['start'])}"
    if pd.isna(detection.labels.iloc[-1]):
        finding = f"No label after {day_name(last['end'])}"
    return _finish(ax, detection, finding, "Close (log scale)", ax.collections[-len(names) :])


def plot_signal(detection: Detection, signal: pd.Series, ax: Axes | None) -> Axes:
    """The signal, and the level at which each regime starts."""
    from matplotlib.ticker import PercentFormatter

    ax = charts.axes(ax)
    x = charts.time_axis(ax, signal.index)
    name = str(signal.name or "signal").replace("_", " ")
    is_fraction = name in ("volatility", "downside deviation", "return")
    style = ".1%" if is_fraction else ".3g"
    shown = ax.plot(*_thinned(x, signal.to_numpy()), color=charts.INK, linewidth=0.7)
    shown[0].set_label(charts.plain(name))
    name = capitalised(name)
    day = signal.last_valid_index()
    if detection.thresholds is None:
        # A model's own average is not the volatility that is quoted everywhere else.
        finding = f"What the {detection.name} detector watches: smoothed {name.lower()}"
        finding += ", averaged over its markets" if detection.others else ""
    else:
        finding = f"{name} is {signal.loc[day]:{style}}"
        names = detection.labels.cat.categories
        for regime, colour in zip(names[1:], regime_colours(names)[1:], strict=True):
            level = _thinned(x, detection.thresholds[regime].to_numpy())
            label = f"{regime} threshold" if len(names) < 4 else regime
            shown += ax.plot(*level, color=colour, linewidth=1.5, label=charts.plain(label))
        gaps = (detection.thresholds.loc[day] - signal.loc[day]).abs()
        nearest = gaps.idxmin()
        finding += f"; '{nearest}' starts at {detection.thresholds.loc[day, nearest]:{style}}"
    if is_fraction:
        ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    annualised = ", annualised" if is_fraction and name != "Return" else ""
    return _finish(ax, detection, finding, name + annualised, shown)


def plot_probabilities(detection: Detection, probabilities: pd.DataFrame, ax: Axes | None) -> Axes:
    """The regimes' probabilities, stacked with the most volatile at the bottom."""
    from matplotlib.ticker import PercentFormatter

    ax = charts.axes(ax)
    x = ax.convert_xunits(charts.time_axis(ax, probabilities.index))
    group = np.arange(len(x)) // -(-len(x) // (_MOST_POINTS // 2))
    means = probabilities.groupby(group).mean().to_numpy()
    layers = ax.stackplot(
        np.bincount(group, x) / np.bincount(group),
        means.T[::-1],
        colors=regime_colours(probabilities.columns)[::-1],
        labels=[charts.plain(name) for name in probabilities.columns[::-1]],
        linewidth=0,
        alpha=0.75,
    )
    ax.set_ylim(0, 1)
    ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    latest = probabilities.dropna().iloc[-1]
    chance = "over 99.9%" if latest.max() > 0.999 else f"{latest.max():.1%}"
    finding = f"'{latest.idxmax()}' is {chance} likely on {day_name(latest.name)}"
    return _finish(ax, detection, finding, "Probability", layers[::-1])


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = charts.extremes(y, _MOST_POINTS)
    return x[kept], y[kept]


def _finish(
    ax: Axes, detection: Detection, finding: str, ylabel: str, shown: Sequence[Artist]
) -> Axes:
    title = f"{finding} (hindsight)" if detection.hindsight else finding
    if not detection.converged:
        title += " (not converged)"
    ax.margins(x=0)
    charts.finish(ax, title, charts.time_label(detection.close.index), ylabel, grid=False)
    legend_below(ax, shown)
    return ax


def legend_below(ax: Axes, shown: Sequence[Artist]) -> None:
    """A legend of the ``shown`` artists under the axis's label, where it can cover no data."""
    from matplotlib.transforms import ScaledTranslation

    ax.legend(
        shown,
        [str(artist.get_label()) for artist in shown],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans),
        ncols=min(len(shown), 4),
        frameon=False,
        fontsize=9,
        borderpad=0,
    )
