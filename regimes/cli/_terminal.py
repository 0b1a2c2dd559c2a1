"""Tables and paragraphs on standard output."""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from regimes.report.sentences import _formats as formats
from regimes.research._document import Row

from ._running import logged

_WIDTH_OF_A_LOG = 200
_NARROWEST_NAME = 9
_MOST_NAMED = 10
_FIGURE = re.compile(r"[-+<>]?\d|n/a")
_STYLES = {"edge": "bold green", "costly": "yellow", "faded": "yellow", "unproven": "yellow"}


def warn(entries: Iterable[Row]) -> None:
    """What is stale or doubtful about each symbol."""
    said = [(entry["symbol"], warning) for entry in entries for warning in entry["warnings"]]
    if sys.stderr.isatty() and sys.stdout.isatty():  # the log is on the same screen
        said = [each for each in said if each[1] not in logged]
    for text in once_each(said):
        say(text, "yellow")


def once_each(said: Iterable[tuple[str, str]]) -> list[str]:
    """From pairs of a symbol and a text, each text after all the symbols that it is about."""
    symbols: dict[str, list[str]] = {}
    for symbol, text in said:
        symbols.setdefault(text, []).append(symbol)
    return [
        formats.on_one_line(f"{formats.listed(names, _MOST_NAMED)}: {text}")
        for text, names in symbols.items()
    ]


def wrote(path: Path) -> None:
    """Where the output is."""
    _console().print(Text(f"Wrote {path}"), soft_wrap=True)


def _console() -> Console:
    console = Console()
    return console if console.is_terminal else Console(width=_WIDTH_OF_A_LOG)


def say(text: str, style: str = "", indent: int = 0) -> None:
    """Print a paragraph."""
    console = _console()
    line = Text(formats.printable(text), style)
    if console.is_terminal and text:
        console.print(Padding.indent(line, indent), width=min(console.width, 100))
    else:  # a log keeps each message on one line
        console.print(" " * indent, line, sep="", soft_wrap=True)


def table(rows: Iterable[Mapping[str, object]], minor: Sequence[str] = ()) -> None:
    """A heading may have two lines.

    On a narrow terminal the ``minor`` columns go in turn, the others close up, and the first wraps.
    """
    rows = list(rows)
    if not rows:
        return
    names = list(dict.fromkeys(name for row in rows for name in row))
    depth = max(name.count("\n") for name in names)
    stacks = [[""] * (depth - name.count("\n")) + name.split("\n") for name in names]
    headings = [list(map(formats.on_one_line, line)) for line in zip(*stacks, strict=True)]
    cells = [[formats.on_one_line(str(row.get(name, ""))) for name in names] for row in rows]
    columns, console = list(zip(*headings, *cells, strict=True)), _console()
    widths = [max(map(cell_len, column)) for column in columns]
    if minor and sum(widths) + len(widths) - 1 > console.width:
        kept = ({name: cell for name, cell in row.items() if name != minor[0]} for row in rows)
        table(kept, minor[1:])
        return
    gap = " " * (2 if sum(widths) + 2 * len(widths) <= console.width else 1)
    others = sum(widths[1:]) + len(gap) * (len(widths) - 1)
    widths[0] = min(widths[0], max(console.width - others, _NARROWEST_NAME))
    is_figure = [False, *(any(map(_FIGURE.match, column[depth + 1 :])) for column in columns[1:])]

    # rich's own tables measure each cell many times, which takes seconds for 500 rows.
    def lines(row: list[str], style: str | None = None) -> Iterator[Segment]:
        first, *rest = _wrapped(row[0], widths[0])
        for place, (text, width) in enumerate(zip([first, *row[1:]], widths, strict=True)):
            room = " " * (width - cell_len(text))
            padded = room + text if is_figure[place] else text + room
            yield Segment(gap + padded if place else padded, _style(style or _STYLES.get(text)))
        yield Segment("".join(f"\n{more}" for more in rest) + "\n")

    rule = Segment(("-" if console.options.ascii_only else "─") * (widths[0] + others) + "\n")
    head = (segment for line in headings for segment in lines(line, "bold"))
    body = (segment for row in cells for segment in lines(row))
    console.print(Segments([*head, rule, *body, Segment("\n")]), crop=False)


def _wrapped(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return [part for line in textwrap.wrap(text, width) for part in chop_cells(line, width)] or [""]


def _style(name: str | None) -> Style | None:
    return Style.parse(name) if name else None
