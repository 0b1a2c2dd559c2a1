"""Charts of forecasts' quality."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _regimes_base import charts
from _regimes_base.charts import GREY, INK, PALETTE, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = (6.5, 4.0)
_MOST_POINTS = 300
_MOST_WRITTEN_CLASSES = 15


def skill(scores: pd.DataFrame, title: str, level: float, ax: Axes | None) -> Axes:
    """Each model's Brier skill and interval, against the base rate's zero."""
    ax, rows = charts.axes(ax, _SIZE), np.arange(len(scores))
    ax.axvline(0, color=INK, linewidth=1)
    ax.hlines(rows, scores["brier_skill_low"], scores["brier_skill_high"], PALETTE[0], lw=2)
    ax.plot(scores["brier_skill"].to_numpy(), rows, "o", color=PALETTE[0])
    ax.set_yticks(rows, [plain(name).replace(" ", "\n", 1) for name in scores.index])
    ax.set_ylim(len(scores) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=5)
    return charts.finish(
        ax, title, f"Brier skill with {level:.0%} interval (0 = base rate)", "Model"
    )


def calibration(
    models: Mapping[str, Callable[..., pd.DataFrame]], classes: list, of: Hashable, ax: Axes | None
) -> Axes:
    """Observed frequency against forecast probability, from each model's table of bins."""
    ax, tables = charts.axes(ax, _SIZE), {}
    for (name, binned), colour in zip(models.items(), cycle(PALETTE), strict=False):
        table = binned(of, 10 if len(models) == 1 else 5, equal="count")
        if table["to"].max() - table["from"].min() > 0.5:  # wide forecasts crowd at the ends
            table = binned(of)
        table = tables[name] = table[table["count"] > 0]
        ax.vlines(table["forecast"], table["low"], table["high"], colour, lw=1, alpha=0.5)
        points = table[["forecast", "observed"]].to_numpy().T
        ax.plot(*points, "o-", color=colour, ms=4, lw=1.2, label=_label(name))
    bins = pd.concat(tables)
    ends = np.array([bins["forecast"].min(), bins["forecast"].max()], dtype=np.float64)
    ends = np.array([0.0, 1.0]) if bins.empty else ends
    ends += np.array([-0.04, 0.04]) * max(np.ptp(ends), 0.1)
    ax.plot(ends, ends, "--", color=GREY, lw=1, zorder=0)
    _legend(ax, len(models), headroom=True)

    event = of if of is not None else classes[1] if len(classes) == 2 else "likeliest class"
    ax.xaxis.set_major_formatter(_percent)
    ax.yaxis.set_major_formatter(_percent)
    title = _calibration_title(bins, len(models))
    return charts.finish(ax, title, f"Forecast P({event}); dashed is perfect", "Observed frequency")


def roc(curves: Mapping[Any, pd.DataFrame], scores: pd.Series, lead: str, ax: Axes | None) -> Axes:
    """ROC curves, titled with the AUC in ``scores``."""
    ax = charts.axes(ax, _SIZE)
    ax.plot([0, 1], [0, 1], "--", color=GREY, lw=1)
    for (name, curve), colour in zip(curves.items(), cycle(PALETTE), strict=False):
        points = curve[["false_positive_rate", "true_positive_rate"]].to_numpy()
        # Evenly along the curve, so that a steep start keeps its shape.
        kept = np.unique((points.sum(axis=1) * _MOST_POINTS / 2).round(), return_index=True)[1]
        ax.plot(*points[[*kept, -1]].T, color=colour, lw=1.4, label=_label(name))
    _legend(ax, len(curves), "lower right")
    title = f"{lead}AUC {_with_interval(scores, 'auc', '.3f')}; chance is 0.5"
    title = "No AUC without both outcomes" if np.isnan(scores["auc"]) else title
    return charts.finish(ax, title, "False positive rate", "True positive rate")


def confusion(counts: pd.DataFrame, scores: pd.Series, ax: Axes | None) -> Axes:
    """The counts, each shaded by its share of its row."""
    ax, values = charts.axes(ax, _SIZE), counts.to_numpy()
    shares = values / np.maximum(values.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    if len(values) <= _MOST_WRITTEN_CLASSES:
        for (row, column), count in np.ndenumerate(values):
            colour = "white" if shares[row, column] > 0.6 else INK
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    names = [plain(name) for name in counts.index]
    ax.set_xticks(range(len(names)), names)
    ax.set_yticks(range(len(names)), names)
    title = (
        f"{scores['accuracy']:.1%} right, against {scores['base_accuracy']:.1%} by the base rate"
    )
    title = title if values.any() else "No forecasts to check"
    return charts.finish(ax, title, "Forecast", "Actual", grid=False)


def weights(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """The weights of an average, stacked, over time."""
    ax, table = charts.axes(ax, (8.0, 4.0)), table.dropna()
    title = "No forecasts to weigh"
    if len(table):
        latest = table.iloc[-1]
        title = f"Most weight now: {latest.idxmax()}, {latest.max():.0%}"
        shown = np.arange(len(table))[:: -max(len(table) // (2 * _MOST_POINTS), 1)][::-1]
        days, shares = charts.time_axis(ax, table.index)[shown], table.to_numpy()[shown]
        colours = [colour for colour, _ in zip(cycle((GREY, *PALETTE)), table, strict=False)]
        labels = [_label(name) for name in table]
        ax.stackplot(days, shares.T, labels=labels, colors=colours, lw=0)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False, reverse=True)
    ax.margins(0)
    ax.yaxis.set_major_formatter(_percent)
    return charts.finish(ax, title, "Date of the forecast", "Weight", grid=False)


def learning(table: pd.DataFrame, title: str, ax: Axes | None) -> Axes:
    """Each model's error against the training size, on a log scale."""
    ax, names = charts.axes(ax, _SIZE), table.index.unique("model")
    for name, colour in zip(names, cycle(PALETTE), strict=False):
        curve = table.xs(name, level="model")
        ax.fill_between(curve.index, curve["low"], curve["high"], color=colour, alpha=0.15, lw=0)
        ax.plot(
            curve.index, curve["error"].to_numpy(), "o-", color=colour, ms=4, label=_label(name)
        )
    ax.set_xscale("log")
    ax.set_xticks(curve.index, [f"{size:,}" for size in curve.index])
    ax.minorticks_off()
    ax.yaxis.set_major_formatter(_percent)
    _legend(ax, len(names), headroom=True)
    return charts.finish(ax, title, "Training rows", "Test error")


def _calibration_title(bins: pd.DataFrame, n_models: int) -> str:
    if len(bins) < 2:
        return "Too few forecasts to check their calibration"
    if n_models == 1:
        low, high = bins["observed"].iloc[[0, -1]]
        return f"The lowest odds came true {low:.0%} of the time, the highest {high:.0%}"
    # The margin spares a forecast of 99.99% that came true every time but once.
    fits = bins["forecast"].between(bins["low"] - 1e-3, bins["high"] + 1e-3)
    return f"Forecasts miss what followed in {(~fits).sum()} of {len(bins)} bins"


def _legend(ax: Axes, n_curves: int, place: Any = "upper left", *, headroom: bool = False) -> None:
    """A legend for several curves; with ``headroom``, in a strip made for it above the data."""
    if n_curves < 2:
        return
    n_columns = 3 if headroom else 1
    if headroom:
        low, high = ax.get_ylim()
        ax.set_ylim(low, high + (high - low) * 0.12 * -(-n_curves // n_columns))
    ax.legend(loc=place, ncols=n_columns, fontsize=8, frameon=False, columnspacing=1)


def _label(name: Hashable) -> str:
    return f" {plain(name)}"  # a legend hides a label that begins with an underscore


def _with_interval(scores: pd.Series, name: str, style: str) -> str:
    value, low, high = (scores[name + end] for end in ("", "_low", "_high"))
    return f"{value:{style}}" + ("" if np.isnan(low) else f" ({low:{style}} to {high:{style}})")


def _percent(value: float, _position: float) -> str:
    return f"{round(100 * value, 3):g}%" if value < 1.001 else ""  # above is room for a legend
