"""Sentences about verdicts, each made from the row that it describes."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any

import pandas as pd

from _regimes_base.wording import expectation
from regimes.data._instruments import is_price_index
from regimes.research._document import Document, Row
from regimes.research._verdicts import FEWEST_DAYS, SURE_TODAY, VERDICTS
from regimes.research._verdicts import strongest as strongest

from ._formats import capitalised, count, listed, number, rule_name, signed, span

HINDSIGHT = "The regimes were labelled with hindsight: they use later days and cannot be traded."
FILL_CHECKS = ("next open", "overnight", "intraday")

_MANY, _MOST_EXPECTED = 10, 3
_DEAREST_TRADE_BPS = 200  # beyond any real cost, so a break-even cost above it says nothing
_CAVEATS = {
    ("labels", "hindsight"): HINDSIGHT,
    (
        "rules",
        "hindsight",
    ): "A rule was allowed hindsight: it may use later days, as nobody can.",
    ("labels", "unchecked"): (
        "The regimes are unchecked for look-ahead: if they use later days, no result here holds."
    ),
    ("rules", "unchecked"): (
        "A rule is unchecked for look-ahead: if it uses later days, its results do not hold."
    ),
}
_OPENINGS = {
    "none": "No edge",
    "costly": "Too costly",
    "faded": "Faded",
    "unproven": "Unproven",
    "edge": "An edge",
}
_FATES = {
    "edge": "has paid after costs",
    "unproven": "has paid, but is unproven,",
    "faded": "paid, but has faded,",
    "costly": "wins before costs, but not clearly after them,",
    "losing": "wins before costs, but clearly loses after them,",
}
_FILLS = {
    "close": "at the close",
    "next_open": "at the next open",
    "overnight": "at the close, and undone at the next open",
    "intraday": "at the next open, and undone at that {bar}'s close",
}


def is_many(symbols: Sized) -> bool:
    """Whether there are so many that what they show together comes before what each one does."""
    return len(symbols) >= _MANY


def look_ahead(settings: Mapping[str, Any]) -> str:
    """What must be said of labels or rules that may use later days; "" if none may."""
    return " ".join(_CAVEATS[each] for each in settings["causality"].items() if each in _CAVEATS)


def terms(settings: Mapping[str, Any], bar: str = "bar") -> str:
    """The costs, delay and fill, and the first day judged."""
    late = f", {count(settings['delay'], bar)} late" if settings["delay"] else ""
    since = f" Judged from {settings['evaluate_from']}." if settings["evaluate_from"] else ""
    return (
        f"Each trade costs {settings['cost_bps']:g} bp, and is made "
        f"{_FILLS[settings['fill']].format(bar=bar)}{late}.{since}"
    )


def fate(edge: Row) -> str:
    """What has become of a rule whose verdict is more than "none"."""
    return _FATES["losing" if side_of_zero(edge) == "loss" else edge["verdict"]]


def side_of_zero(row: Row) -> str:
    """Whether the interval after costs is a clear "gain" or "loss"; "" if it holds zero."""
    if row["net_bps_low"] > 0:
        return "gain"
    return "loss" if row["net_bps_high"] < 0 else ""


def despite_interval(edge: Row) -> bool:
    """Whether "no edge" stands beside an interval above zero, and so needs its reason."""
    return edge["verdict"] == "none" and side_of_zero(edge) == "gain"


def footnotes(edges: Iterable[Row]) -> dict[str, str]:
    """A mark for each reason why some of these rows have no edge despite their interval."""
    reasons = dict.fromkeys(filter(None, map(footnote, edges)))
    return {reason: "*" * number for number, reason in enumerate(reasons, 1)}


def footnote(edge: Row) -> str:
    """The reason that a row needs beside its interval, or ""."""
    if not despite_interval(edge):
        return ""
    why = edge["reason"].partition(".")[0]
    return f"There is no edge, though the interval of the past result is above zero. {why}."


def without(text: str, warnings: Iterable[str]) -> str:
    """``text`` with a pointer in place of any of the ``warnings``, which are shown anyway."""
    for warning in warnings:
        text = text.replace(warning, "See the warning.")
    return text


def reason(edge: Row) -> str:
    """The test's own reason, and what else a reader of that row must know."""
    if pd.isna(edge["late_rule"]):
        return edge["reason"]
    return (
        f"{edge['reason']} Its recent years are better than its whole record: the chance that "
        f"{rule_name(edge['late_rule'])} now pays on average is {SURE_TODAY:.0%} or more."
    )


def expected(row: Row, bar: str) -> str:
    """What to expect of a row's rule, beside its past; "" if there is too little to say."""
    if pd.isna(row["expected_bps"]):
        return ""
    bps = row["expected_bps"], row["expected_bps_low"], row["expected_bps_high"]
    figures = row["expected_yearly"], row["p_gain"], row["net_bps"]
    # A row of ``today`` has the doubt about the prices under that name, and the verdict's apart.
    is_doubted = row["verdict"] == "unproven" and bool(row.get("verdict_doubt", row.get("doubt")))
    is_alpha = row["passes_by"] == "alpha"
    return expectation(bps, *figures, bar=bar, is_alpha=is_alpha, is_doubted=is_doubted)


def expected_and_why(row: Row, bar: str) -> str:
    """What to expect, and the verdict's reason."""
    return f"{expected(row, bar)} {row['reason']}".strip()


def verdict(edge: Row, bar: str) -> str:
    """The verdict of a row of ``edges`` or of a backtest, with the figures behind it."""
    where = f" in the {edge['regime']} regime" if pd.notna(edge["regime"]) else ""
    if pd.notna(edge["rule"]):
        where += f" ({rule_name(edge['rule'])})"
    if edge["days"] < FEWEST_DAYS:
        return (
            f"No edge can be shown{where}: it has {count(edge['days'], bar)}, "
            f"and the test needs {FEWEST_DAYS}."
        )
    return f"{_OPENINGS[edge['verdict']]}{where}. {expected_and_why(edge, bar)} {past(edge)}"


def past(edge: Row) -> str:
    """How sure and how recent the past result is, and the cost that it could bear."""
    said = (
        f"The past mean has a 95% interval of {span(edge, 'net_bps', '.1f')} bp, and was "
        f"{signed(edge['recent_bps'])} bp in the latest third of the record."
    )
    if 0 < edge["break_even_bps"] < _DEAREST_TRADE_BPS:
        said += f" It breaks even at a cost of {number(edge['break_even_bps'], '.1f')} bp a trade."
    return said


def at_next_open(check: Row, bar: str, fill: str) -> str:
    """A rule's result at the next open, beside that at the tested ``fill`` on the same bars."""
    tested = "at the close" if fill == "close" else "as tested"
    return (
        f"On the {count(check['days'], bar)} with real opens, since {check['period'][:10]}, it "
        f"made {signed(check['as_tested_bps'])} bp a {bar} {tested} and {_figure(check)} at the "
        "next open."
    )


def headline(edges: pd.DataFrame, rules: list[str] | None, bar: str) -> str:
    """The answer of a whole study of these ``rules``, or of the usual two."""
    if (edges["days"] < FEWEST_DAYS).all():
        return f"No edge can be shown: no regime has the {FEWEST_DAYS} {bar}s that the test needs."
    found = edges[edges["verdict"] != "none"].to_dict("records")
    groups: dict[str, list[Row]] = {}
    for row in sorted(found, key=lambda row: -VERDICTS.index(row["verdict"])):
        said = f"{capitalised(rule_name(row['rule']))} {fate(row)} in the {row['regime']} regime"
        groups.setdefault(said, []).append(row)
    findings = [
        f"{said} of {listed([row['symbol'] for row in rows])}.{_what_to_expect(rows, bar)}"
        for said, rows in groups.items()
    ]
    if not findings:
        tried = "any of the rules" if rules else "mean reversion or follow-through"
        findings = [f"No edge: in no regime can {tried} be shown to beat noise and drift."]
    elif (edges["verdict"] == "none").any():
        findings.append("There is no edge elsewhere.")
    hidden = edges[edges["late_rule"].notna()]
    if names := [_named(row | {"rule": row["late_rule"]}) for row in hidden.to_dict("records")]:
        findings.append(f"Recent years are better than the whole record for {listed(names, 3)}.")
    return " ".join(findings)


def _what_to_expect(rows: list[Row], bar: str) -> str:
    """Of the rows that share a finding, if they may still pay and are few."""
    may_pay = all(row["verdict"] in ("edge", "unproven") and not row["doubt"] for row in rows)
    if not may_pay or len(rows) > _MOST_EXPECTED:
        return ""
    each = [
        signed(row["expected_bps"])
        + (f" bp a {bar}" if row is rows[0] else "")
        + (" of alpha" if row["passes_by"] == "alpha" else "")
        + (f" on {row['symbol']}" if len(rows) > 1 else "")
        + f" (it made {signed(row['net_bps'])})"
        for row in rows
    ]
    return f" Expect {listed(each)}."


def cautions(document: Document) -> list[str]:
    """What stands between these results and a real trade."""
    settings, said = document.settings, []
    if indices := [name for name in document.inputs if is_price_index(name)]:
        what = "is a price index: it pays" if len(indices) == 1 else "are price indices: they pay"
        said.append(f"{listed(indices)} {what} no dividends and cannot be bought.")
    if not settings["delay"] and settings["fill"] in ("close", "overnight"):
        said.append(
            "Each trade is made at the very close that gave its signal, which a real order can "
            "only come near."
        )
    return said + survival(document)


def survival(document: Document) -> list[str]:
    """What a later trade does to the strongest results: by a bar, and to the next open."""
    edges, robustness, bars = document.tables["edges"], document.rows("robustness"), document.bars
    checks = {(r["symbol"], r["regime"], r["rule"], r["check"]): r for r in robustness}
    tested = strongest(edges.dropna(subset="p_adjusted"))
    said = []
    most = min(max((tested["verdict"] != "none").sum(), 1), 3)
    for edge in tested.head(most).to_dict("records"):
        key, bar = (edge["symbol"], edge["regime"], edge["rule"]), bars[edge["symbol"]]
        if not (later := checks.get((*key, "one more day of delay"))):
            continue
        text = (
            f"{capitalised(_named(edge))} made {signed(edge['net_bps'])} bp a {bar}, and "
            f"{_figure(later)} if each trade came one {bar} later."
        )
        if real := checks.get((*key, FILL_CHECKS[0])):
            text += f" {at_next_open(real, bar, document.settings['fill'])}"
        said.append(text)
    return said


def _named(edge: Row) -> str:
    return f"{rule_name(edge['rule'])} in the {edge['regime']} regime of {edge['symbol']}"


def _figure(check: Row) -> str:
    return f"{signed(check['net_bps'])} bp ({span(check, 'net_bps', '.1f')})"
