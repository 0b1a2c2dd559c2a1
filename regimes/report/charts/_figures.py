"""Any ``plot(ax)`` as inline SVG or a PNG file.

matplotlib is imported only where a chart is drawn, which may be another process.
"""

from __future__ import annotations

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from markupsafe import Markup

from _regimes_base import charts
from _regimes_base.writing import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Plot = Callable[["Axes"], "Axes"]

_WIDTH = 5.0  # inches
_TITLE_LETTERS = 53
_LETTER_WIDTH = 5.4  # points
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.edgecolor": charts.GREY,
    "svg.fonttype": "none",  # text stays text: smaller, searchable, and in any script
}
_LONG_PATH = 500  # letters
_SMALLEST_TEXT = 9  # points, which a narrow phone shows as 8 pixels
# The page's own colours take the place of these, so that the charts follow it into dark mode.
_PAGE_COLOURS = {
    charts.INK: "ink",
    "#000000": "ink",
    charts.GREY: "grey",
    charts.GRID: "rule",
    charts.BLUE.lower(): "chart-blue",
    "#ffffff": "paper",
}
# The settings are global, so two threads would each restore what the other had changed.
_ONE_CHART_AT_A_TIME = threading.Lock()


class Chart(NamedTuple):
    """A chart of the page. Its ``key`` also keeps its SVG ids apart from other charts'."""

    key: Hashable
    plot: Plot
    height: float = 3.2  # inches


def svg(chart: Chart) -> tuple[Hashable, Markup]:
    """The chart's key, and the chart as an ``<svg>`` element."""
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    buffer, width, height = io.StringIO(), 72 * _WIDTH, 72 * chart.height
    with _own_style(repr(chart.key)):
        figure = Figure((_WIDTH, chart.height))
        ax = chart.plot(figure.add_axes((0, 0, 1, 1)))
        title = ax.get_title("left")
        _thin_ticks(ax)
        _enlarge_legend(ax)
        _lay_out(ax, title, width, height)
        FigureCanvasSVG(figure).print_svg(buffer, metadata=_NO_METADATA)
    body = buffer.getvalue().split("</defs>", 1)[1]
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r'(<path (?:id="\w+" )?d=")([^"]*)', _compact_path, body)
    body = re.sub(r'(<\w+ [^<>]*?style=")([^"]*)', lambda tag: tag[1] + _page_style(tag[2]), body)
    opening = Markup('<svg viewBox="0 0 {:.1f} {:.1f}" role="img" aria-label="{}">')
    return chart.key, opening.format(width, height, title) + Markup(re.sub(r"\n\s*", "", body))


def load_matplotlib() -> None:
    """Import what :func:`svg` needs, for a worker to do while it has no chart yet."""
    import matplotlib.backends.backend_svg
    import matplotlib.figure  # noqa: F401


def save_png(plot: Plot, path: Path) -> None:
    """Write the chart to ``path``."""
    from matplotlib.figure import Figure

    with _own_style(path.name), replacing(path) as draft:
        figure = Figure((7.0, 4.5), layout="constrained")
        plot(figure.add_subplot())
        figure.savefig(draft, format="png", dpi=150)


@contextmanager
def _own_style(salt: str) -> Iterator[None]:
    """Draw without the user's matplotlib settings, and leave them as they were."""
    import matplotlib

    with _ONE_CHART_AT_A_TIME, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({**_STYLE, "svg.hashsalt": salt})
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _thin_ticks(ax: Axes) -> None:
    """Small charts read better with few ticks, and ticks are most of the drawing time."""
    from matplotlib.ticker import MaxNLocator

    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(locator := axis.get_major_locator(), MaxNLocator):
            locator.set_params(nbins=6, steps=[1, 2, 5, 10])
    if ax.get_axisbelow() is True:  # it has a grid, which marks the ticks already
        ax.tick_params(bottom=False, left=False)


def _enlarge_legend(ax: Axes) -> None:
    legend = ax.get_legend()
    for text in legend.get_texts() if legend else ():
        text.set_fontsize(max(text.get_fontproperties().get_size(), _SMALLEST_TEXT))


def _lay_out(ax: Axes, title: str, width: float, height: float) -> None:
    """Set the margins, in points, from the lengths of the texts.

    matplotlib's layout engines measure every artist several times, which triples the time.
    """
    lines = textwrap.wrap(title, _TITLE_LETTERS)
    labels = ax.yaxis.get_major_formatter().format_ticks(list(ax.get_yticks()))
    letters = max((len(line) for label in labels for line in label.splitlines()), default=0)
    legend = ax.get_legend()
    legend_below = legend is not None and legend.get_bbox_to_anchor().y1 < ax.bbox.y0
    left, top = min(24 + _LETTER_WIDTH * letters, 0.6 * width), 10 + 13 * len(lines)
    bottom = 50 if legend_below else 33
    right = 14.0
    if legend is not None and legend.get_bbox_to_anchor().x0 >= ax.bbox.x1:  # beside the axes
        longest = max(len(text.get_text()) for text in (legend.get_title(), *legend.get_texts()))
        right = min(44 + _LETTER_WIDTH * longest, 0.35 * width)
    inner_width, inner_height = width - left - right, height - bottom - top
    ax.set_position((left / width, bottom / height, inner_width / width, inner_height / height))
    ax.xaxis.set_label_coords(0.5, -20 / inner_height)
    ax.yaxis.set_label_coords((12 - left) / inner_width, 0.5)
    style = {"fontsize": 10.5, "fontweight": "bold", "color": charts.INK, "wrap": False}
    ax.set_title("\n".join(lines), style, loc="left", x=(2 - left) / inner_width, y=1, pad=8)


@lru_cache(maxsize=1024)
def _page_style(style: str) -> str:
    """A style with the page's font and colours."""
    style = re.sub(r"font-family: [^;]*(; )?", "", style)
    for colour, name in _PAGE_COLOURS.items():
        style = style.replace(colour, f"var(--{name})")
    return style.replace(": ", ":").replace("; ", ";")


def _compact_path(path: re.Match[str]) -> str:
    """Tenths of a point, which is finer than any screen; and lines as steps, which are short."""
    opening, outline = path.groups()
    if len(outline) < _LONG_PATH or "C" in outline or "Q" in outline:
        return opening + re.sub(r"(?<=\.\d)\d+", "", outline)
    strokes = []
    for stroke in outline.split("M")[1:]:
        points = np.array(stroke.replace("L", "").replace("z", "").split(), float).reshape(-1, 2)
        steps = np.diff(np.rint(10 * points), axis=0, prepend=0) / 10
        start, *rest = (f"{x:g} {y:g}" for x, y in steps.tolist())
        lines = f"l{' '.join(rest)}" if rest else ""
        strokes.append(f"M{start}{lines}{'z' if 'z' in stroke else ''}")
    return opening + "".join(strokes).replace(" 0.", " .").replace(" -", "-")
