"""The chart of a study's verdicts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from _regimes_base import charts
from _regimes_base.causality import CAVEATS, weakest
from _regimes_base.wording import shared_bar
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _setup as setup
from regimes.report.sentences._findings import strongest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 20
_GAP = "\N{HORIZONTAL ELLIPSIS}"
_COLOURS = {
    "edge": charts.BLUE,
    "costly": charts.ORANGE,
    "faded": charts.ORANGE,
    "unproven": charts.SKY,
}


def height_for(edges: pd.DataFrame) -> float:
    """The inches that :func:`plot_edges` needs."""
    return 1.3 + 0.22 * min(len(edges), MOST_ROWS)


def plot_edges(edges: pd.DataFrame, bars: Mapping[str, str], ax: Axes | None) -> Axes:
    """What to expect of each regime's rule after costs, beside its past mean and its verdict.

    ``bars`` says what a bar of each symbol is called.
    """
    ax = charts.axes(ax, (7.0, height_for(edges) + 0.6))
    shown = strongest(edges).head(MOST_ROWS).sort_index()
    rows = range(len(shown))
    colours = [_COLOURS.get(verdict, charts.GREY) for verdict in shown["verdict"]]
    ax.axvline(0, color=charts.INK, linewidth=0.8)
    ends = shown["expected_bps_low"], shown["expected_bps_high"]
    ax.hlines(rows, *ends, colors=colours, linewidth=2)
    ax.scatter(shown["expected_bps"], rows, c=colours, s=24, zorder=3)
    ax.scatter(shown["net_bps"], rows, c=colours, s=28, marker="x", linewidths=1.2, zorder=3)
    several_rules = edges.duplicated(["symbol", "regime"]).any()
    sizes = {bars[symbol] for symbol in shown["symbol"]}
    bar = shared_bar(sizes)
    symbols = shortened(shown["symbol"], 11 if several_rules else 17)
    regimes = shortened(map(str, shown["regime"]), 9)
    rules = shortened(map(formats.rule_name, shown["rule"]), 9)
    if bar == "bar":
        symbols = {name: f"{text} ({setup.bars(bars[name])})" for name, text in symbols.items()}
    names = (
        f"{symbols[row.symbol]} {regimes[str(row.regime)]}"
        + (f" {rules[formats.rule_name(row.rule)]}" if several_rules else "")
        + f": {formats.VERDICTS[row.verdict]}"
        for row in shown.itertuples()
    )
    ax.set_yticks(rows, [charts.plain(name) for name in names])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    found = (edges["verdict"] == "edge").sum()
    title = (
        f"An edge in {found} of {len(edges):,} {'tests' if several_rules else 'regimes'}"
        if found
        else "No regime has an edge"
    )
    for verdict in ("unproven", "faded", "costly"):
        if count := (edges["verdict"] == verdict).sum():
            title += f"; {count} {verdict}"
    if (causality := weakest(*edges["causality"])) in CAVEATS:
        title += f" ({causality})"
    ylabel = f"Regime, {MOST_ROWS} strongest" if len(shown) < len(edges) else "Regime"
    xlabel = f"Expected bp a {bar}; \N{MULTIPLICATION SIGN} is the past"
    return charts.finish(ax, title, xlabel, ylabel)


def shortened(names: Iterable[str], letters: int) -> dict[str, str]:
    """Each name in about so many letters, and no two alike."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(_ends(name, letters), []).append(name)
    short: dict[str, str] = {}
    for ends, family in alike.items():
        first, last = min(family), max(family)
        shared = next((n for n, letter in enumerate(first) if letter != last[n]), len(first))
        differing = first.rfind(" ", max(shared - letters // 2, 0), shared) + 1 or shared
        for name in family:
            short[name] = ends if len(family) == 1 else _from(name, differing, letters)
    uses = Counter(short.values())
    return {
        name: text if uses[text] == 1 else f"{text} ({number})"
        for number, (name, text) in enumerate(short.items(), 1)
    }


def _ends(name: str, letters: int) -> str:
    """Both ends of a long name, as the names in a family of funds begin alike."""
    end = letters // 2
    return name if len(name) <= letters else f"{name[:end]}{_GAP}{name[-end:]}"


def _from(name: str, start: int, letters: int) -> str:
    rest = name[start : start + letters - 2]
    return f"{_GAP}{rest}{'' if name.endswith(rest) else _GAP}"
