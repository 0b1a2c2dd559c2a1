"""Charts of figures by regime, and of a rule's checks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from _regimes_base.charts import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    VERMILION,
    axes,
    finish,
    plain,
)
from _regimes_base.inference import SIGNIFICANCE
from _regimes_base.wording import capitalised


def plot_figure(
    table: pd.DataFrame, figure: str, name: str, p_value: float, bar: str, ax: Axes | None
) -> Axes:
    ax = axes(ax, (8.0, 1.6 + 0.5 * len(table)))
    rows = np.arange(len(table))
    _intervals(ax, rows, table, figure, _colours(len(table)))
    ticks = [plain(f"{regime}\n{days:,} {bar}s") for regime, days in table["days"].items()]
    ax.set_yticks(rows, ticks)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.axvline(0, color=INK, linewidth=0.8)
    if figure in ("volatility", "max_drawdown"):
        ax.xaxis.set_major_formatter("{x:.0%}")
    title = f"The {name} in each regime"
    if not np.isnan(p_value):
        verb = "differs" if p_value < SIGNIFICANCE else "does not differ clearly"
        title = f"The {name} {verb} between the regimes"
    units = {"mean_bps": f", basis points a {bar}", "volatility": " a year"}
    label = capitalised(name) + units.get(figure, "")
    return finish(ax, title, f"{label}, with its interval", "Regime")


def plot_correlations(
    rows: dict[str, pd.DataFrame], title: str, measure: str, kind: str, ax: Axes | None
) -> Axes:
    ax = axes(ax, (8.0, 1.8 + 0.3 * len(rows)))
    regimes = next(iter(rows.values())).index
    places = np.arange(len(rows))
    for number, (regime, colour) in enumerate(zip(regimes, _colours(len(regimes)), strict=True)):
        own = pd.DataFrame([table.loc[regime] for table in rows.values()])
        offset = 0.5 * ((number + 0.5) / len(regimes) - 0.5)
        _intervals(ax, places + offset, own, "correlation", [colour], plain(regime))
    ax.set_yticks(places, map(plain, rows))
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, title="Regime")
    return finish(ax, title, f"{measure}, with its interval", kind)


def _intervals(
    ax: Axes, rows: np.ndarray, table: pd.DataFrame, name: str, colours: list[str], label: str = ""
) -> None:
    ax.hlines(rows, table[f"{name}_low"], table[f"{name}_high"], colors=colours, linewidth=2)
    ax.scatter(table[name], rows, c=colours, s=22, zorder=3, label=label or None)


def _colours(n_regimes: int) -> list[str]:
    """From calm to turbulent."""
    between = np.resize([ORANGE, GREEN, PURPLE], max(n_regimes - 2, 0)).tolist()
    return [BLUE, *between, VERMILION][:n_regimes]


def plot_checks(checks: pd.DataFrame, bar: str, ax: Axes | None) -> Axes:
    """Each check's mean and interval; ``bar`` is what one result covers, such as a day."""
    ax = axes(ax)
    rows, clear = np.arange(len(checks)), (checks["net_bps_low"] > 0).to_numpy()
    colours = np.where(clear, BLUE, np.where(checks["net_bps_high"] < 0, VERMILION, GREY)).tolist()
    ax.axvline(0, color=INK, linewidth=0.8)
    _intervals(ax, rows, checks, "net_bps", colours)
    ax.set_yticks(rows, checks.index)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    # The first row is the result that is checked.
    title = f"{clear[1:].sum()} of {len(rows) - 1} checks show a clear profit"
    return finish(ax, title, f"Basis points a {bar} after costs, 95% interval", "Check")
