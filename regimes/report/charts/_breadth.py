"""The chart of the share of the symbols in each regime."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from _regimes_base import charts
from regimes.detectors._plotting import regime_colours
from regimes.research.sections._breadth import shares

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 500


def plot_breadth(breadth: pd.DataFrame, ax: Axes | None) -> Axes:
    """Each regime's share, stacked, with the last regime at the bottom."""
    ax, history = charts.axes(ax), shares(breadth)
    if history.empty:
        return charts.finish(ax, "No symbol has a regime yet", "Date", "Part of the symbols")
    shown = history.iloc[charts.extremes(history.iloc[:, -1].to_numpy(), _MOST_POINTS)]
    ax.stackplot(
        charts.time_axis(ax, shown.index),
        shown.to_numpy().T[::-1],
        labels=[charts.plain(name) for name in shown.columns[::-1]],
        colors=regime_colours(list(shown.columns))[::-1],
        linewidth=0,
    )
    ax.margins(0)
    ax.yaxis.set_major_formatter("{x:.0%}")
    n_columns = min(len(shown.columns), 5)
    ax.legend(ncols=n_columns, loc="upper center", bbox_to_anchor=(0.5, -0.2), frameon=False)
    title = (
        f"{history.iloc[-1, -1]:.0%} of {breadth['symbols'].iloc[-1]:,} symbols are in the "
        f"{history.columns[-1]} regime, against {history.iloc[:, -1].mean():.0%} on average"
    )
    return charts.finish(ax, title, "Date", "Part of the symbols", grid=False)
