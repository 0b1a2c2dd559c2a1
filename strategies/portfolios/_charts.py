"""Charts of a portfolio."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.charts import (
    GREY,
    GRID,
    INK,
    PALETTE,
    axes,
    finish,
    plain,
    time_axis,
    time_label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (*PALETTE, GREY)
_MOST_STEPS = 300


def plot_weights(weights: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    step = -(-len(weights) // _MOST_STEPS)
    stretches, days = np.arange(len(weights)) // step, time_axis(ax, weights.index)[::step]
    largest = weights.abs().mean().nlargest(len(_COLOURS)).index
    shown = weights.columns.isin(largest)
    labels = [plain(symbol) for symbol in weights.columns[shown]]
    if not shown.all():
        labels.append(f"{(~shown).sum():,} more")
    for side in (weights.clip(lower=0), weights.clip(upper=0)):
        means = side.groupby(stretches).mean().to_numpy()
        layers = [*means[:, shown].T, means[:, ~shown].sum(axis=1)][: len(labels)]
        areas = ax.stackplot(days, layers, colors=(*_COLOURS, GRID), linewidth=0, step="post")
    ax.axhline(0, color=INK, linewidth=0.8)
    ax.margins(x=0)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.legend(
        areas[::-1],
        labels[::-1],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=8,
    )
    long, short = (side.sum(axis=1).mean() for side in (weights.clip(0), (-weights).clip(0)))
    title = f"On average {long:.0%} long" + (f" and {short:.0%} short" if short else "")
    ylabel = "Weight" if step == 1 else f"Weight, mean of {step} closes"
    return finish(ax, title, time_label(weights.index), ylabel)
