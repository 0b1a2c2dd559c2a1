"""What any strategy tells the daily job: each symbol's position, and how it is kept in a ledger."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import pandas as pd

import strategies
from _regimes_base.causality import weakest
from regimes.report.sentences._conclusions import worded_verdicts
from regimes.research._document import Document, Row

from ._flips import Flips
from .ledger._statements import Statement


class Holding(NamedTuple):
    """One symbol's position after the delay, and what was held until then.

    Attributes
    ----------
    rule
        None if there is no edge to trade.
    drifted
        Given an earlier day and the position taken on it, what that has become.
    overruled
        A verdict and its sentence, if the rates take away the edge that the study found.
    """

    position: float
    before: float
    rule: str | None
    statement: Statement
    flips: Flips = Flips([])
    warning: str = ""
    drifted: Callable[[str, float], float] | None = None
    overruled: tuple[str, str] | None = None


class Holdings(NamedTuple):
    """Those of every symbol, with the ``verdicts`` on a rule or book that the user chose."""

    by_symbol: dict[str, Holding]
    failures: dict[str, str]
    terms: strategies.Terms
    verdicts: pd.DataFrame | None = None

    def marked(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A study's ``settings``, with what is known of the look-ahead of the user's choice."""
        causality = dict(settings["causality"])
        if self.verdicts is not None:
            own = weakest(causality["rules"], *self.verdicts["causality"])
            if own != causality["labels"]:  # else the labels' caveat covers it
                causality["rules"] = own
        return settings | {"causality": causality, "hindsight": "hindsight" in causality.values()}

    def standings(self, document: Document) -> dict[str, Row]:
        """The verdict on each position, wherever it is not that of the study in ``document``."""
        said = {symbol: each.overruled for symbol, each in self.by_symbol.items() if each.overruled}
        if self.verdicts is not None:
            rows = worded_verdicts(self.verdicts, document).to_dict("records")
            said = {row["symbol"]: (row["verdict"], row["conclusion"]) for row in rows}
        return {
            symbol: {"position_verdict": verdict, "position_conclusion": conclusion}
            for symbol, (verdict, conclusion) in said.items()
        }


class Strategy(Protocol):
    """A way to decide positions, given each symbol's row of ``study.today``."""

    def holdings(self, today: Mapping[str, Row], with_flips: bool) -> Holdings: ...


def terms_of(judging: Mapping[str, Any]) -> strategies.Terms:
    """From the keywords of `strategies.backtest`."""
    return strategies.Terms(**{k: v for k, v in judging.items() if k != "evaluate_from"})


def described(terms: strategies.Terms) -> str:
    """With the rates, as they tell one model from another."""
    parts = [str(terms), *([f"borrowing at {terms.borrow_rate:g}"] if terms.borrow_rate else [])]
    if isinstance(terms.cash_rate, pd.Series):
        parts.append(f"cash at {terms.cash_rate.name}")
    elif terms.cash_rate:
        parts.append(f"cash at {terms.cash_rate:g}")
    return ", ".join(parts)
