"""The words of the page's first screen, and of each symbol's summary."""

from collections.abc import Hashable, Iterable, Sequence

import pandas as pd

from regimes.report.sentences import _direction as direction
from regimes.report.sentences import _findings as findings
from regimes.report.sentences import _live as live
from regimes.report.sentences import _news as news
from regimes.report.sentences import _positions as positions
from regimes.report.sentences import _regime as regime
from regimes.report.sentences import _risk as risk
from regimes.report.sentences._formats import VERDICTS, count, listed, rule_name
from regimes.research._document import Row

from ._symbols import Symbol

_KINDS = ("regime", "verdict", "position")
_MOST_NAMED = 3
_MOST_LIVE_ROWS = 100


def shared(values: Iterable[str]) -> str:
    """The one value that all have; "" if they differ."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else ""


def changes_first(symbols: Sequence[Symbol]) -> list[Symbol]:
    """Changes of regime, then of verdict, then of position; then open positions; then the rest."""

    def rank(symbol: Symbol) -> tuple[int, bool]:
        kinds = (_KINDS.index(event.kind) for event in symbol.events)
        return min(kinds, default=len(_KINDS)), symbol.side == "flat"

    return sorted(symbols, key=rank)


def choices(symbols: Sequence[Symbol]) -> dict[str, Sequence[Hashable]]:
    """What the table can be filtered by."""
    verdicts = {symbol.today["verdict"] for symbol in symbols}
    return {
        "regime": list(dict.fromkeys(symbol.regime for symbol in symbols)),
        "verdict": [name for verdict, name in VERDICTS.items() if verdict in verdicts],
        "position": sorted({symbol.side for symbol in symbols}),
    }


def changes(symbols: Sequence[Symbol]) -> str:
    """What changed at the last close: each event, or of many, how many of each kind."""
    changed = [symbol for symbol in changes_first(symbols) if symbol.events]
    if not changed:
        return "no regime or verdict changed, and no position opened, closed or turned."
    if sum(len(symbol.events) for symbol in changed) <= _MOST_NAMED:
        return " ".join(f"{s.name}: {' '.join(map(news.news, s.events))}" for s in changed)
    names = {kind: [s.name for s in changed if s.changed(kind)] for kind in _KINDS}
    said = [f"{len(own):,} changed {kind} ({listed(own)})" for kind, own in names.items() if own]
    return f"{'; '.join(said)}."


def warned(symbols: Sequence[Symbol]) -> str:
    """A line that stands for many symbols' warnings."""
    stale = [symbol.name for symbol in symbols if symbol.today["stale"]]
    said = f"Warnings for {count(len(symbols), 'symbol')}: {listed([s.name for s in symbols])}."
    return f"Stale data for {listed(stale)}. {said}" if stale else said


def p_up(symbols: Sequence[Symbol]) -> str:
    """P(up) in one line, with whether it is worth anything."""
    known = [symbol for symbol in symbols if pd.notna(symbol.today["p_up"])]
    if len(symbols) == 1:
        return direction.p_up(symbols[0].today)
    if not known:
        return "Too little history for a forecast of direction."
    skilled = [symbol.name for symbol in known if direction.has_skill(symbol.today)]
    record = "It has no proven skill on any of them."
    if any(symbol.today["brier_skill_low"] > 0 for symbol in known):
        record = "In recent years it has no proven skill on any of them."
    if skilled:
        record = f"It beats the base rate on {listed(skilled)}, each tested alone."
    if len(known) <= _MOST_NAMED:
        each = listed([f"{s.today['p_up']:.1%} for {s.name}" for s in known])
        return f"P(up) at the next close: {each}. {record}"
    chances = [symbol.today["p_up"] for symbol in known]
    return f"P(up) at the next close runs from {min(chances):.0%} to {max(chances):.0%}. {record}"


def whose_position(strategy: str | None, is_portfolio: bool) -> str:
    """Where the positions come from."""
    if strategy:
        whose = "your portfolio" if is_portfolio else rule_name(strategy)
        return f"The position is by {whose}, as you set it, and has a verdict of its own."
    return (
        "The position is the default strategy's. It takes up a rule once its edge is proven beyond "
        "doubt, keeps it until that edge fades, and is flat otherwise."
    )


def most_telling(records: Sequence[Row]) -> list[Row]:
    """As many rows of a live record as a page has room for, with those that strayed first."""
    ranked = sorted(records, key=lambda row: (not live.outside(row), -row["scored"]))
    return ranked[:_MOST_LIVE_ROWS]


def brief(symbol: Symbol, is_chosen: bool) -> dict[str, str]:
    """A line under each heading, with the forecasts that have skill first."""
    today = symbol.today
    state = "The last bar has no regime."
    if today["regime_age"]:
        state = f"In the {symbol.regime} regime for {count(today['regime_age'], today['bar'])}."
    lines = {
        "Regime": [state, regime.level(today), regime.flip(today)],
        "Ahead": [regime.odds(today) or regime.switch(today)],
        "Risk": [risk.in_brief(today)],
        "Verdict": [symbol.once(findings.in_brief(today)), findings.at_next_open(today)],
        "Position": [positions.position(today), today["position_conclusion"] if is_chosen else ""],
        "Direction": [direction.p_up(today)],
    }
    return {name: " ".join(filter(None, said)) for name, said in lines.items() if any(said)}
