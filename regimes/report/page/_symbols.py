"""A document's rows, gathered by symbol for the page."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from _regimes_base.charts import GREY
from regimes.detectors._plotting import regime_colours
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _news as news
from regimes.report.sentences._conclusions import events_of
from regimes.report.sentences._formats import rule_name
from regimes.report.sentences._positions import side
from regimes.research._changes import Event
from regimes.research._document import Row
from regimes.research._verdicts import FEWEST_DAYS, VERDICTS

# How many days before the other symbols' a last close may be, and still be the latest one.
_LATEST_WITHIN = {"week": 9, "month": 35, "quarter": 95, "year": 370}
_LONG_WEEKEND = 4


class Odds(NamedTuple):
    """The nearest forecast of another regime."""

    of: Hashable
    within: str
    chance: float
    low: float
    high: float


@dataclass(frozen=True)
class Symbol:
    """One symbol's rows of every table. ``today`` has the overview's columns too."""

    name: str
    number: int
    in_detail: bool
    last_day: pd.Timestamp  # of the whole report
    rows: Mapping[str, list[Row]]

    @cached_property
    def today(self) -> Row:
        return self.rows["today"][0] | self.rows["overview"][0] | self.rows["positions"][0]

    @property
    def has_ended(self) -> bool:
        """Whether its prices stop before the others' do, by more than a holiday explains."""
        behind = (self.last_day.date() - self.today["as_of"].date()).days
        return behind > _LATEST_WITHIN.get(self.today["bar"], _LONG_WEEKEND)

    @cached_property
    def events(self) -> list[Event]:
        """What changed at the last close. An old close's changes are no news."""
        if self.has_ended:
            return []
        before, after = self.today["position_before"], self.today["position"]
        moved = Event(self.name, "position", before, after, "", "")
        return events_of(self.today) + ([moved] if side(before) != side(after) else [])

    def changed(self, kind: str) -> list[str]:
        """The events of one kind, in a few words each."""
        return [news.in_brief(e).removeprefix("regime ") for e in self.events if e.kind == kind]

    def once(self, text: str) -> str:
        """``text`` without what the symbol's warnings say already."""
        return findings.without(text, self.today["warnings"])

    @property
    def regime(self) -> Hashable:
        return self.today["regime"] if self.today["regime_age"] else "none"

    @property
    def regimes(self) -> list[Hashable]:
        return list(dict.fromkeys(edge["regime"] for edge in self.rows["edges"]))

    @cached_property
    def edges(self) -> list[tuple[str, Row]]:
        """Each verdict with its place on the page, those of today's regime first."""
        placed = [(f"v{self.number}-{n}", edge) for n, edge in enumerate(self.rows["edges"], 1)]
        return sorted(placed, key=lambda each: each[1]["regime"] != self.regime)

    def place_of(self, edge: Row) -> str:
        """The id of the line that gives this verdict."""
        return next(place for place, own in self.edges if _test(own) == _test(edge))

    @cached_property
    def is_tested(self) -> bool:
        """Whether today's regime has enough bars for its mean to say anything."""
        own = (edge for edge in self.rows["edges"] if edge["regime"] == self.regime)
        return any(edge["days"] >= FEWEST_DAYS for edge in own)

    @property
    def colour(self) -> str:
        """Of today's regime, as in the charts."""
        colours = dict(zip(self.regimes, regime_colours(self.regimes), strict=True))
        return colours.get(self.regime, GREY)

    @property
    def side(self) -> str:
        return side(self.today["position"])

    @property
    def standing(self) -> str:
        """What the verdicts sort by: the better one, and then the chance of a gain."""
        is_known = self.is_tested and not math.isnan(self.today["p_gain"])
        chance = self.today["p_gain"] if is_known else 0
        return f"{2 * VERDICTS.index(self.today['verdict']) + chance:.3f}"

    @property
    def horizon(self) -> str:
        """How far ahead the forecasts called "week" look: one bar, if that is longer."""
        return "week" if self.today["week_bars"] > 1 else self.today["bar"]

    @cached_property
    def odds(self) -> Odds:
        today, of, within, name = self.today, "a switch", self.horizon, "p_switch"
        for span in ("month", "week"):
            if pd.notna(today[f"p_{span}"]):
                of, within, name = today[f"{span}_regime"], span, f"p_{span}"
        return Odds(of, within, today[name], today[f"{name}_low"], today[f"{name}_high"])


def by_symbol(tables: Mapping[str, list[Row]], in_detail: Collection[str]) -> list[Symbol]:
    """Each symbol of ``today``, in the order in which they were given."""
    own: dict[str, dict[str, list[Row]]] = {
        row["symbol"]: defaultdict(list) for row in tables["today"]
    }
    for name, rows in tables.items():
        for row in rows:
            if row.get("symbol") in own:
                own[row["symbol"]][name].append(row)
    last_day = max((row["as_of"] for row in tables["today"]), key=pd.Timestamp.date)
    return [
        Symbol(name, n, name in in_detail, last_day, own[name]) for n, name in enumerate(own, 1)
    ]


def _test(edge: Row) -> tuple[Hashable, str]:
    return edge["regime"], rule_name(edge["rule"])
