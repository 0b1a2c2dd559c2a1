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
from regimes.research._verdicts import FEWEST_DAYS

from ._symbols import Symbol

_KINDS = ("regime", "verdict", "position")
_MOST_NAMED = 3
_MOST_LIVE_ROWS = 100
_NEXT_OPEN = {  # the columns of a check, and of the overview
    "days": "next_open_days",
    "period": "next_open_period",
    "net_bps": "next_open_bps",
    "net_bps_low": "next_open_bps_low",
    "net_bps_high": "next_open_bps_high",
    "as_tested_bps": "next_open_as_tested_bps",
}


def shared(values: Iterable[str]) -> str:
    """The one value that all have; "" if they differ."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else ""


def changes_first(symbols: Sequence[Symbol]) -> list[Symbol]:
    """Changes of regime, then of verdict, then of position; then open positions; then the rest."""

    def rank(symbol: Symbol) -> tuple[bool, int, bool]:
        kinds = (_KINDS.index(event.kind) for event in symbol.events)
        return symbol.has_ended, min(kinds, default=len(_KINDS)), symbol.side == "flat"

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
        return "No regime or verdict changed, and no position was opened, closed or turned."
    if sum(len(symbol.events) for symbol in changed) <= _MOST_NAMED:
        return " ".join(f"{s.name}: {' '.join(map(news.news, s.events))}" for s in changed)
    names = {kind: [s.name for s in changed if s.changed(kind)] for kind in _KINDS}
    said = [f"The {kind} changed for {listed(own, 4)}." for kind, own in names.items() if own]
    return " ".join(said)


def ended(symbols: Sequence[Symbol]) -> str:
    """Which symbols' rows are of an earlier day; "" if none is."""
    early = [symbol for symbol in symbols if symbol.has_ended]
    if not early:
        return ""
    when = f"on {early[0].today['as_of']:%Y-%m-%d}" if len(early) == 1 else "earlier"
    return f"There is no news of {listed([s.name for s in early], 3)}, whose prices end {when}."


def warned(symbols: Sequence[Symbol]) -> str:
    """A line that stands for many symbols' warnings."""
    stale = [symbol.name for symbol in symbols if symbol.today["stale"]]
    said = f"There are warnings for {listed([symbol.name for symbol in symbols], 4)}."
    return f"The data of {listed(stale, 4)} is stale. {said}" if stale else said


def has_skill(symbols: Sequence[Symbol]) -> bool:
    """Whether any forecast of direction deserves a place outside the folds."""
    return any(direction.has_skill(symbol.today) for symbol in symbols)


def p_up(symbols: Sequence[Symbol]) -> str:
    """The chance of a rise in one line, with whether it is worth anything."""
    known = [symbol for symbol in symbols if pd.notna(symbol.today["p_up"])]
    if len(symbols) == 1:
        return direction.p_up(symbols[0].today)
    if not known:
        return direction.TOO_SHORT
    skilled = [symbol.name for symbol in known if direction.has_skill(symbol.today)]
    record = "This forecast has no proven skill on any of them."
    if any(symbol.today["brier_skill_low"] > 0 for symbol in known):
        record = "In recent years this forecast has no proven skill on any of them."
    if skilled:
        record = f"This forecast has beaten the base rate on {listed(skilled)}, each tested alone."
    if len(known) <= _MOST_NAMED:
        each = listed([f"{s.today['p_up']:.1%} for {s.name}" for s in known])
        return f"The chance of a rise at the next close is {each}. {record}"
    chances = [symbol.today["p_up"] for symbol in known]
    ends = f"{min(chances):.0%} to {max(chances):.0%}"
    return f"The chance of a rise at the next close runs from {ends}. {record}"


def whose_position(strategy: str | None, is_portfolio: bool) -> str:
    """Where the positions come from."""
    if is_portfolio:
        return "This is the symbol's weight in your portfolio, which has a verdict of its own."
    if strategy:
        return f"It is that of your rule, {rule_name(strategy)}, which has a verdict of its own."
    return (
        "The default strategy looks at the evidence once a month, using only what was known then. "
        "It takes up a rule only on stronger evidence than a verdict of edge needs, and keeps it "
        "until that edge has clearly weakened. So it can be flat while the verdict is edge, and "
        "hold a position while the verdict is unproven."
    )


def why_held(today: Row) -> str:
    """In a few words, why the default strategy's position is not what the verdict suggests."""
    is_in_force, has_edge = pd.notna(today["position_rule"]), today["verdict"] == "edge"
    if not is_in_force:
        return "the edge is not taken up yet" if has_edge else ""
    rule = rule_name(today["position_rule"])
    return f"by {rule}" if has_edge else f"by {rule}, kept from an earlier edge"


def most_telling(records: Sequence[Row]) -> list[Row]:
    """As many rows of a live record as a page has room for, above all those that strayed."""
    rows = live.as_shown(records)
    ranked = sorted(range(len(rows)), key=lambda n: (not live.outside(rows[n]), -rows[n]["scored"]))
    return [rows[n] for n in sorted(ranked[:_MOST_LIVE_ROWS])]


def state(symbol: Symbol) -> dict[str, str]:
    """The lines on a symbol's regime and risk, under their headings."""
    today = symbol.today
    age = "The last bar has no regime."
    if today["regime_age"]:
        bars = count(today["regime_age"], today["bar"])
        age = f"It has been in the {symbol.regime} regime for {bars}."
    outlook = regime.odds(today) or regime.switch(today)
    return {
        "Regime": _joined(age, regime.level(today), regime.flip(today), outlook),
        "Risk": risk.in_brief(today),
    }


def verdict(symbol: Symbol, edge: Row, fill: str) -> str:
    """What to expect of a rule in one regime and why, to follow its verdict and its name."""
    today = symbol.today
    if edge["days"] < FEWEST_DAYS:
        return edge["conclusion"]
    said = symbol.once(findings.expected_and_why(edge, today["bar"]))
    is_todays = (edge["regime"], edge["rule"]) == (today["regime"], today["rule"])
    at_the_open = ""
    if is_todays and fill != "next_open" and pd.notna(today["next_open_as_tested_bps"]):
        check = {name: today[column] for name, column in _NEXT_OPEN.items()}
        at_the_open = findings.at_next_open(check, today["bar"], fill)
    return _joined(said, "" if symbol.in_detail else findings.past(edge), at_the_open)


def action(symbol: Symbol, strategy: str | None, is_portfolio: bool) -> dict[str, str]:
    """The lines on a symbol's position and, if that forecast has skill, on its direction."""
    today = symbol.today
    held = positions.position(today, strategy is not None)
    if is_portfolio:
        held = (
            f"Its weight in the portfolio is {today['position']:.1%} for the next {today['bar']}."
        )
    elif strategy:
        held = _joined(held, today["position_conclusion"])
    skilled = {"Direction": direction.p_up(today)} if direction.has_skill(today) else {}
    return {"Position": held, **skilled}


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
