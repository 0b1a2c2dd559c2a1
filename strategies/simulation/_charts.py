"""Fans of simulated equity curves."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from _regimes_base.charts import BLUE, INK, PALETTE, axes
from _regimes_base.wording import bar_count, bar_name, capitalised, never_certain, rule_name
from strategies._curves import MOST_RULES, draw_curve, equity_axes, rule_label

from ._fan import Fan

_FAN_POINTS = 64


def plot_simulation(run: Fan, ax: Axes | None) -> Axes:
    ax = axes(ax)
    bands = _fan_points(run)
    for low, high, label, alpha in (
        ("low", "high", f"{100 * run.level:g}% of paths", 0.15),
        ("lower_quartile", "upper_quartile", "50%", 0.3),
    ):
        ax.fill_between(
            bands.index, bands[low], bands[high], color=BLUE, alpha=alpha, linewidth=0, label=label
        )
    ax.plot(bands.index, bands["median"], color=BLUE, linewidth=1.2, label="median")
    if run.realised is not None:
        draw_curve(ax, run.realised, color=INK, linewidth=1.0, label="realised")
    title = f"{never_certain(run.loss_probability)} of {run.n_paths:,} paths end in a loss"
    return _day_axes(ax, capitalised(title), _bars(run))


def plot_comparison(
    runs: Sequence[Fan], better: Callable[[Hashable, Hashable], float], ax: Axes | None
) -> Axes:
    ranked = sorted(runs, key=lambda run: -run.risk["median"])
    if len(ranked) == 1:
        return plot_simulation(ranked[0], ax)
    best, second = ranked[:2]
    wins, losses = better(best.name, second.name), best.loss_probability
    paths = "paths" if best.realised is None else "resampled pasts"
    title = (
        f"{rule_name(best.name)} beats {rule_name(second.name)} on {never_certain(wins)} of "
        f"{paths}, {'but' if losses > 0.5 else 'and'} loses money on {never_certain(losses)}"
    )
    leaders = {run.name for run in ranked[:MOST_RULES]}
    shown = [run for run in runs if run.name in leaders]
    return _fans(ax, shown, capitalised(title), _bars(best))


def plot_forward(runs: Sequence[Fan], regime: Hashable, ax: Axes | None) -> Axes:
    """The last of ``runs`` is the market."""
    market = runs[-1]
    low, high = market.risk["low"], market.risk["high"]
    reach = f"{low:+.0%} to {high:+.0%} on {market.level:.0%} of paths"
    title = f"Buy and hold in {bar_count(market.horizon, market.periods_per_year)}: {reach}"
    xlabel = f"{_bars(market)} on from “{regime}”"
    return _fans(ax, [*runs[:-1][: MOST_RULES - 1], market], title, xlabel)


def _fans(ax: Axes | None, runs: Sequence[Fan], title: str, xlabel: str) -> Axes:
    ax = axes(ax)
    for run, colour in zip(runs, PALETTE, strict=False):
        bands, label = _fan_points(run), rule_label(run.name)
        ax.fill_between(
            bands.index,
            bands["low"],
            bands["high"],
            facecolor=(colour, 0.12 if len(runs) < 3 else 0.04),
            edgecolor=(colour, 0.8),
            linewidth=0.7,
        )
        if run.realised is None:
            ax.plot(bands.index, bands["median"], color=colour, linewidth=1.4, label=label)
        else:
            draw_curve(ax, run.realised, color=colour, linewidth=1.1, label=label)
    lines = "medians" if runs[0].realised is None else "realised"
    return _day_axes(ax, title, f"{xlabel} (lines: {lines}; bands: {100 * runs[0].level:g}%)")


def _fan_points(run: Fan) -> pd.DataFrame:
    """The bands at few points, closest where they bend most: at the start."""
    steps = np.linspace(0, 1, _FAN_POINTS) ** 2 * (len(run.bands) - 1)
    return run.bands.iloc[np.unique(steps.round().astype(int))]


def _day_axes(ax: Axes, title: str, xlabel: str) -> Axes:
    ax.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    return equity_axes(ax, title, xlabel)


def _bars(run: Fan) -> str:
    return f"{bar_name(run.periods_per_year).capitalize()}s"
