"""How every result shows itself in a terminal and in a notebook."""

import html
from abc import ABC, abstractmethod

import pandas as pd

from .figures import readable

_ROWS_SHOWN = 40


class Result(ABC):
    """A result with a title and a summary table.

    Subclasses are ``@dataclass(frozen=True, repr=False, eq=False)``.
    """

    @property
    @abstractmethod
    def title(self) -> str:
        """One line that says what this is."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The main figures as a small table."""

    @property
    def _bar(self) -> str:
        """What the headings call one bar."""
        return "bar"

    def _printed(self) -> pd.DataFrame:
        """The figures to print, where the summary has too many for a screen."""
        return self.summary()

    def _text(self) -> pd.DataFrame:
        return readable(self._printed(), self._bar, getattr(self, "level", 0.95))

    def __repr__(self) -> str:
        if (table := self._text()).empty:
            return self.title
        spaced = table.map(" {}".format).rename(columns=" {}".format)
        lines = spaced.to_string(max_rows=_ROWS_SHOWN).splitlines()
        return "\n".join([self.title, *(line.rstrip() for line in lines if line.strip())])

    def _repr_html_(self) -> str:
        table = self._text().to_html(max_rows=_ROWS_SHOWN, border=0)
        heading, *notes = html.escape(self.title).splitlines()
        return f"<p>{'<br>'.join([f'<strong>{heading}</strong>', *notes])}</p>{table}"
