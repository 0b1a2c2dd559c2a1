"""The chart of a rule's checks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from _regimes_base.charts import BLUE, GREY, INK, VERMILION, axes, finish


def plot_checks(checks: pd.DataFrame, bar: str, ax: Axes | None) -> Axes:
    """Each check's mean and interval; ``bar`` is what one result covers, such as a day."""
    ax = axes(ax)
    rows, clear = np.arange(len(checks)), (checks["net_bps_low"] > 0).to_numpy()
    colours = np.where(clear, BLUE, np.where(checks["net_bps_high"] < 0, VERMILION, GREY)).tolist()
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.hlines(rows, checks["net_bps_low"], checks["net_bps_high"], colors=colours, linewidth=2)
    ax.scatter(checks["net_bps"], rows, c=colours, s=24, zorder=3)
    ax.set_yticks(rows, checks.index)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    # The first row is the result that is checked.
    title = f"{clear[1:].sum()} of {len(rows) - 1} checks show a clear profit"
    return finish(ax, title, f"Basis points a {bar} after costs, 95% interval", "Check")
