"""Charts of the regime odds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from _regimes_base import charts
from _regimes_base.charts import BLUE, GREY, INK, ORANGE, plain
from _regimes_base.wording import never_certain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LINES = ("probability", "low", "high", "chain")


def odds(table: pd.DataFrame, name: object, ahead: str, ax: Axes | None) -> Axes:
    """One regime's forecasts and the chain's, over a shading of the days on which it followed."""
    ax = charts.axes(ax)
    days, label = charts.time_axis(ax, table.index), plain(f"It was {name}")
    followed = table["followed"].set_axis(days)
    ends = followed[followed.ne(followed.shift()) | followed.ne(followed.shift(-1))]
    ax.fill_between(ends.index, ends, label=label, step="mid", color=ORANGE, alpha=0.2, lw=0)
    ax.fill_between(days, table["low"], table["high"], color=BLUE, alpha=0.25, lw=0)
    ax.plot(days, table["chain"], color=GREY, lw=0.9, label="Markov chain")
    ax.plot(days, table["probability"], color=BLUE, lw=1.3, label="Forecast")
    ax.set_ylim(0, 1.14)
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    ax.margins(x=0)
    ax.legend(loc="upper left", ncols=3, fontsize=8, frameon=False, borderaxespad=0.1)
    chance = never_certain(table["probability"].iloc[-1])
    title = f"The chance of {name} in {ahead} is {chance}"
    return charts.finish(ax, title, "Date of the forecast", f"Chance of {name}")


def drivers(effects: pd.Series, rival: object, today: object, ax: Axes | None) -> Axes:
    """Each feature's share of the log-odds of a switch."""
    ax = charts.axes(ax, (6.5, 3.0))
    ax.barh(effects.index, effects, color=[ORANGE if effect > 0 else BLUE for effect in effects])
    ax.axvline(0, color=INK, lw=1)
    ax.invert_yaxis()
    title = f"Most weight: {effects.index[0]}" if len(effects) else "No odds to explain"
    return charts.finish(ax, title, f"Log-odds of {rival} against {today}", "Feature")
