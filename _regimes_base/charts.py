"""The look that all charts share. It is set on each axes, never on matplotlib's global state."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, YELLOW = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
INK, GREY, GRID = "#1c2430", "#6b7480", "#e3e6ea"


def axes(ax: Axes | None, size: tuple[float, float] = (8.0, 4.0)) -> Axes:
    """``ax``, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def plain(text: object) -> str:
    """``text`` as matplotlib must be given it to draw it literally and not as mathematics."""
    return str(text).replace("$", r"\$")


def extremes(values: np.ndarray, most: int) -> np.ndarray:
    """About ``most`` places to draw: the ends and each stretch's extremes, so no spike is lost."""
    size = -(-2 * len(values) // most)
    if size <= 2:
        return np.arange(len(values))
    stretches = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    starts, ends = size * np.arange(len(stretches)), [0, len(values) - 1]
    return np.unique(np.r_[ends, starts + stretches.argmin(1), starts + stretches.argmax(1)])


def time_axis(ax: Axes, index: pd.Index) -> np.ndarray:
    """Where the rows of ``index`` lie on the x axis. Dates get ticks that are few and short."""
    from matplotlib import dates

    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        return index.to_numpy() if pd.api.types.is_numeric_dtype(index) else np.arange(len(index))
    locator = dates.AutoDateLocator(minticks=3, maxticks=8)
    ax.xaxis_date()
    ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    return index.tz_localize(None).to_numpy()


def time_label(index: pd.Index) -> str:
    """What :func:`time_axis` counts."""
    return "Date" if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) else "Bar"


def log_scale(ax: Axes, lowest: float, highest: float) -> None:
    """A logarithmic y axis with a few plain numbers on it, for data in that range."""
    from matplotlib import ticker

    ax.set_yscale("log")
    if 0 < highest < 2.5 * lowest:
        ax.yaxis.set_major_locator(ticker.MaxNLocator(5))
    else:
        wide = (1, 2, 5) if highest < 300 * lowest else (1,)
        steps = (1, 1.5, 2, 3, 5, 7) if highest < 12 * lowest else wide
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=steps, numticks=8))
    ax.yaxis.set_major_formatter(_without_exponent)
    ax.yaxis.set_minor_locator(ticker.NullLocator())


def _without_exponent(value: float, _: float) -> str:
    if value >= 1:
        return f"{value:,.14g}"
    return np.format_float_positional(value, 10, fractional=False, trim="-")


def finish(ax: Axes, title: str, xlabel: str, ylabel: str, *, grid: bool = True) -> Axes:
    """Title and label ``ax``. The title states the chart's finding."""
    ax.set_title(plain(title), loc="left", fontsize=11, fontweight="bold", color=INK, wrap=True)
    ax.set_xlabel(plain(xlabel))
    ax.set_ylabel(plain(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    if grid:
        ax.grid(color=GRID, linewidth=0.6)
        ax.set_axisbelow(True)
    return ax
