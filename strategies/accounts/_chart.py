"""The chart of an account's equity beside its benchmark."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.charts import GREY, PALETTE, axes, plain, time_label
from strategies._curves import MOST_RULES, draw_curve, equity_axes, headline, rule_label
from strategies._inputs import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_account(
    equity: pd.Series | pd.DataFrame,
    metrics: pd.Series | pd.DataFrame,
    benchmark: Floats,
    name: str,
    ax: Axes | None = None,
    *,
    unscaled: Floats | None = None,
) -> Axes:
    """The equity of one account, or of the best few of many rules, beside a benchmark's.

    ``benchmark`` has its returns at one account's risk, and ``unscaled`` as they are.
    """
    ax = axes(ax)

    def draw(returns: Floats, label: str, **style: object) -> None:
        curve = pd.Series(np.append(1.0, np.cumprod(1 + returns)), equity.index)
        label += f" (drawdown {1 - (curve / curve.cummax()).min():.0%})"
        draw_curve(ax, curve, color=GREY, linewidth=0.8, label=plain(label), **style)

    draw(benchmark, f"{name}, at equal risk" if equity.ndim == 1 else name)
    if equity.ndim == 1:
        curves, title = {equity.name: equity}, headline(metrics)
    else:
        totals = metrics["total_return"].to_numpy()
        best = np.argsort(-totals, kind="stable")[:MOST_RULES]
        curves = dict(equity.iloc[:, best].items())
        title = f"{(totals > 0).sum():,} of {len(totals):,} rules made money after costs"
        if len(best) < len(totals):
            title += f" (best {len(best)} shown)"
    for (rule, curve), colour in zip(curves.items(), PALETTE, strict=False):
        draw_curve(ax, curve, color=colour, linewidth=1.1, label=rule_label(rule))
    if unscaled is not None:
        draw(unscaled, name, alpha=0.4, zorder=1)
    return equity_axes(ax, title, time_label(equity.index))
