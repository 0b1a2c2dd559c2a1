"""The columns that every table of verdicts has, and the key to them."""

from collections.abc import Iterable

from _regimes_base.figures import written
from regimes.report.sentences import _formats as formats
from regimes.report.sentences import _setup as setup
from regimes.report.sentences._formats import estimate
from regimes.research._document import Row

IN_A_YEAR, CHANCE_OF_A_GAIN = "Expected\nin a year", "Chance of a\nwinning year"
ADJUSTED_P = "Adjusted\np"


def expectation_cells(row: Row, bar: str) -> dict[str, str]:
    """What to expect of a row with a verdict, and its past mean."""
    return {
        f"Expected, bp\na {bar} (95%)": estimate(row, "expected_bps", "+.1f"),
        IN_A_YEAR: written(row["expected_yearly"], "+.1%"),
        CHANCE_OF_A_GAIN: formats.rounded(row["p_gain"]),
        f"Past, bp\na {bar}": written(row["net_bps"], "+.1f"),
    }


def verdict_cells(row: Row) -> dict[str, str]:
    """The verdict, and the p-value behind it."""
    return {
        ADJUSTED_P: formats.p_value(row["p_adjusted"]),
        "Verdict": formats.VERDICTS[row["verdict"]],
    }


def key(bar: str, rules: Iterable[str]) -> str:
    """What those columns mean, and what the ``rules`` do."""
    return (
        f"Results are after costs, in hundredths of a percent (bp), and a year is a year of such "
        f"{bar}s. An adjusted p under 0.05 is more than luck, allowing for all that was tested. "
        f"{setup.rules(rules)}"
    ).strip()
