"""Charts of Markov chains."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base import charts
from _regimes_base.wording import bar_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELLED, _MOST_ANNOTATED, _MOST_WITH_INTERVALS = 32, 8, 4
_SOME_EVIDENCE, _STRONG_EVIDENCE = 1, 3  # log Bayes factors: about 3 and 20 to 1


def plot_matrix(
    table: pd.DataFrame, intervals: pd.DataFrame | None, durations: np.ndarray, ax: Axes | None
) -> Axes:
    """A heat map whose cells, while there is room, show the probability and its interval."""
    ax = charts.axes(ax, (6.0, 4.0))
    matrix = table.to_numpy()
    n_rows, n_states = matrix.shape
    ax.pcolormesh(matrix, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", linewidth=1)
    ax.set_ylim(n_rows, 0)
    ax.tick_params(length=0)
    if n_rows <= _MOST_LABELLED:
        rows = [", ".join(map(str, row)) if table.index.nlevels > 1 else row for row in table.index]
        ax.set_xticks(np.arange(n_states) + 0.5, [charts.plain(name) for name in table.columns])
        ax.set_yticks(np.arange(n_rows) + 0.5, [charts.plain(name) for name in rows])
    if n_rows <= _MOST_ANNOTATED:
        cells = [f"{probability:.1%}" for probability in matrix.ravel()]
        if intervals is not None and n_rows <= _MOST_WITH_INTERVALS:
            bounds = intervals[["low", "high"]].to_numpy() * 100
            spans = (f"\n({low:.1f} to {high:.1f})" for low, high in bounds)
            cells = [cell + span for cell, span in zip(cells, spans, strict=True)]
        for (row, column), cell in zip(np.ndindex(matrix.shape), cells, strict=True):
            ink = "white" if matrix[row, column] > 0.68 else charts.INK
            ax.text(column + 0.5, row + 0.5, cell, ha="center", va="center", color=ink, size=9)
    charts.finish(ax, _longest_stay(table.columns, durations), "To", "From", grid=False)
    ax.spines[:].set_visible(False)
    return ax


def _longest_stay(states: pd.Index, durations: np.ndarray) -> str:
    state = states[int(durations.argmax()) % len(states)]
    if np.isinf(durations.max()):
        return f"Once entered, '{state}' may never be left"
    return f"'{state}' lasts longest: {durations.max():,.1f} steps on average"


def plot_directions(
    table: pd.DataFrame, factors: Mapping[Hashable, float], periods_per_year: float, ax: Axes | None
) -> Axes:
    """For each regime, the chance of the last state ("up") after each state."""
    from matplotlib.ticker import PercentFormatter

    ax = charts.axes(ax, (6.0, 4.0))
    states = table.index.unique("to")
    for rank, state in enumerate(states):
        rows = table.xs((state, states[-1]), level=("from", "to"))
        middle = rows["probability"].to_numpy()
        places = np.arange(len(rows)) + 0.5 * (rank + 0.5) / len(states) - 0.25
        colour = charts.PALETTE[rank % len(charts.PALETTE)]
        label = charts.plain(f"after {state}")
        ax.vlines(places, rows["low"], rows["high"], color=colour, linewidth=2)
        ax.plot(places, middle, "osD^v"[rank % 5], color=colour, label=label)
    names = [charts.plain(name) for name in table.index.unique("regime")]
    ax.set_xticks(range(len(names)), names)
    ax.set_xlim(-0.5, len(names) - 0.5)
    ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    charts.finish(
        ax,
        _memory(factors, bar_name(periods_per_year)),
        "Regime",
        f"Chance of {states[-1]} (95% interval)",
    )
    ax.margins(y=0.2)
    ax.legend(loc="upper center", ncols=len(states), frameon=False, fontsize=9, borderaxespad=0)
    return ax


def _memory(factors: Mapping[Hashable, float], bar: str) -> str:
    subject = "yesterday" if bar == "day" else f"the last {bar}"
    most = max(factors.values())
    if most > _SOME_EVIDENCE:
        strong = most > _STRONG_EVIDENCE
        least = _STRONG_EVIDENCE if strong else _SOME_EVIDENCE
        names = [str(name) for name, factor in factors.items() if factor > least]
        everywhere = len(names) == len(factors)
        where = "in every regime" if everywhere else f"in the {' and '.join(names)} regime"
        if strong:
            elsewhere = "" if everywhere else "; elsewhere that is not shown"
            return f"{subject.capitalize()} matters {where}{elsewhere}"
        odds = f"{'up to ' if len(names) > 1 else ''}{math.exp(most):.0f} to 1"
        return f"{subject.capitalize()} probably matters {where} ({odds})"
    if most >= -_SOME_EVIDENCE:
        return f"No clear sign of whether {subject} matters"
    return f"{subject.capitalize()} may not matter (at least {int(math.exp(-most))} to 1 against)"
