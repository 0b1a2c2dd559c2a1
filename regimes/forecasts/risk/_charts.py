"""Forecasts against what followed them. A chart holds plain arrays, to be drawn in any process."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from _regimes_base import charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 1200


class VolatilityChart(NamedTuple):
    """The forecast and its interval, against the volatility of the bars that it was made for."""

    dates: pd.Index
    span: str
    forecast: np.ndarray
    low: np.ndarray
    high: np.ndarray
    realised: np.ndarray

    def plot(self, ax: Axes | None = None) -> Axes:
        ax = charts.axes(ax)
        days, shown = charts.time_axis(ax, self.dates), _shown(self.forecast)
        band = days[shown], 100 * self.low[shown], 100 * self.high[shown]
        if not np.isnan(self.low).all():  # one bar has none
            ax.fill_between(*band, color=charts.SKY, alpha=0.3, linewidth=0, label="95% interval")
        moved = np.where(self.realised > 0, self.realised, np.nan)  # the scale has no zero
        _line(ax, days, moved, charts.ORANGE, "What followed")
        _line(ax, days, self.forecast, charts.BLUE, "Forecast")
        drawn = 100 * np.concatenate([moved, self.forecast])
        lowest, highest = np.nanmin(drawn), np.nanmax(np.append(drawn, 100 * self.high))
        lowest = max(lowest, 100 * np.nanmin(self.forecast) / 4) / 1.1  # a day can be near zero
        highest *= (highest / lowest) ** 0.15  # room for the legend
        charts.log_scale(ax, lowest, highest)
        ax.set_ylim(lowest, highest)
        title, judged = f"Volatility over the next {self.span}", ~np.isnan(self.low + self.realised)
        if judged.any():
            held = (self.low <= self.realised) & (self.realised <= self.high)
            title += f": its 95% interval held {held[judged].mean():.0%} of outcomes"
        return _finish(ax, title, "Annualised volatility, %")


class LossChart(NamedTuple):
    """Each loss, the value at risk that was set before it, and the breaches."""

    dates: pd.Index
    span: str
    tail: float
    limits: np.ndarray
    losses: np.ndarray

    def plot(self, ax: Axes | None = None) -> Axes:
        ax = charts.axes(ax)
        days, losses = charts.time_axis(ax, self.dates), 100 * np.maximum(self.losses, 0)
        shown, breached = _shown(losses), self.losses > self.limits
        shown = shown[losses[shown] > 0]
        stems = np.outer(losses[shown], [0, 1, np.nan]).ravel()
        ax.plot(days[shown].repeat(3), stems, color=charts.GREY, linewidth=0.4, label="Loss")
        _line(ax, days, self.limits, charts.BLUE, "Value at risk")
        marks = days[breached], losses[breached]
        ax.plot(*marks, "o", color=charts.VERMILION, markersize=2.5, label="Breach")
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
        title = f"The {100 * self.tail:g}% value at risk over {self.span}"
        if (judged := ~np.isnan(losses)).any():
            title += f" was breached {breached[judged].mean():.1%} of the time"
        return _finish(ax, title, "Loss, %")


def _shown(values: np.ndarray) -> np.ndarray:
    return charts.extremes(np.nan_to_num(values), _MOST_POINTS)


def _line(ax: Axes, days: np.ndarray, values: np.ndarray, colour: str, label: str) -> None:
    shown = _shown(values)
    ax.plot(days[shown], 100 * values[shown], color=colour, linewidth=0.8, label=label)


def _finish(ax: Axes, title: str, ylabel: str) -> Axes:
    ax.legend(loc="upper left", ncols=3, frameon=False, fontsize=9)
    return charts.finish(ax, title, "Close at which it was forecast", ylabel)
