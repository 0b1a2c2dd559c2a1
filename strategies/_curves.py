"""What every chart of equity curves shares."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.charts import extremes, finish, log_scale, plain, time_axis
from _regimes_base.wording import rule_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MOST_RULES = 6
_CURVE_POINTS = 500


def draw_curve(ax: Axes, curve: pd.Series, **style: object) -> None:
    values = curve.to_numpy()
    kept = extremes(values, _CURVE_POINTS)
    ax.plot(time_axis(ax, curve.index)[kept], values[kept], **style)  # type: ignore[arg-type]


def headline(metrics: pd.Series) -> str:
    return f"{metrics['cagr']:+.1%} a year net, worst drawdown {abs(metrics['max_drawdown']):.0%}"


def equity_axes(ax: Axes, title: str, xlabel: str) -> Axes:
    lowest, highest = ax.dataLim.intervaly
    wide = lowest > 0 and highest > 5 * lowest
    if wide:
        log_scale(ax, lowest, highest)
    ax.margins(x=0, y=0.03)
    _legend_above_data(ax)
    return finish(ax, title, xlabel, "Value of 1 invested" + (" (log scale)" if wide else ""))


def _legend_above_data(ax: Axes) -> None:
    labels = ax.get_legend_handles_labels()[1]
    widest = sorted(map(len, labels), reverse=True)
    columns = next((n for n in (4, 3, 2) if sum(widest[:n]) + 7 * n < 80), 1)
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array(ax.get_ylim()))
    headroom = 0.13 * -(-len(labels) // columns) * (top - bottom)
    ax.set_ylim(top=scale.inverted().transform(np.array([top + headroom]))[0])
    ax.legend(
        loc="upper left",
        ncols=columns,
        frameon=False,
        fontsize=8,
        handlelength=1.2,
        columnspacing=1.2,
    )


def rule_label(name: Hashable) -> str:
    return plain(rule_name(name))
