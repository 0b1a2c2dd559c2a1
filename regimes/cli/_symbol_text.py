"""A line for each symbol today: its regime, its risk, what to expect and what to hold."""

from collections.abc import Callable, Iterable

from _regimes_base.figures import written
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _positions as positions
from regimes.report.sentences import _risk as risk
from regimes.report.sentences import _setup as setup
from regimes.research._document import Document, Row

from ._terminal import say, table

_VOLATILITY = "Volatility\nnext week"


def print_symbols(
    document: Document,
    rows: list[Row],
    judged: Iterable[Row] | None,
    more: Callable[[Row], dict[str, str]] = lambda row: {},
    key_to_more: str = "",
) -> None:
    """``judged`` has each symbol's expected result; it is None if they are judged together."""
    bar, days = setup.common_bar(document.inputs.values()), {row["as_of"] for row in rows}
    has_several_bars = len(set(document.bars.values())) > 1
    expected = {row["symbol"]: row["expected_bps"] for row in judged or ()}

    def cells(row: Row) -> dict[str, object]:
        own: dict[str, object] = {
            "Symbol": row["symbol"],
            **({"Bar": row["bar"]} if has_several_bars else {}),
            "Regime": row["regime"] if row["regime_age"] else "none",
            _VOLATILITY: written(row["week_volatility"], ".1%"),
            f"{risk.tail(row['tail'])} VaR\nnext {bar}": written(row["value_at_risk"], ".1%"),
        }
        if judged is not None:
            own[f"Expected,\nbp a {bar}"] = written(expected.get(row["symbol"]), "+.1f")
            own["Verdict"] = formats.VERDICTS[row["position_verdict"]]
        own["To hold"] = positions.holding(row["position"])
        if len(days) > 1:
            own["As of"] = f"{row['as_of']:%Y-%m-%d}"
        return own | more(row)

    when = f"the close of {min(days):%Y-%m-%d}" if len(days) == 1 else "its last close"
    say(f"Each symbol after {when}", "bold")
    table(map(cells, rows), minor=(_VOLATILITY,))
    key = [
        setup.detector(document.settings, bar),
        "Volatility is a yearly rate. The value at risk (VaR) is the loss that a long position has "
        f"a {risk.tail(document.settings['tail'])} chance of exceeding.",
    ]
    if judged is not None:
        whose = "your rule" if document.settings["strategy"] else "the best rule in today's regime"
        key.append(f"Expected is for {whose}, after costs.")
    say(" ".join([*key, key_to_more]).strip(), "dim")
