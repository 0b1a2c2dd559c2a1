"""The user's own forecasts in the terminal."""

from regimes.report.sentences import _questions as questions
from regimes.report.sentences._formats import estimate
from regimes.research._document import Row

from ._terminal import say, table

_MOST_EXPLAINED = 12
_OVER_VOLATILITY = "Skill over\nvolatility alone"


def print_forecasts(rows: list[Row], explained: bool = True) -> None:
    """A line for each symbol and forecast, and then, if they are few, what each means."""
    if not rows:
        return
    has_rival = any(row["skill_over_volatility"] for row in rows)  # unless each is that very model
    table((_cells(row, has_rival) for row in rows), minor=(_OVER_VOLATILITY,))
    if explained:
        for row in rows if len(rows) <= _MOST_EXPLAINED else [r for r in rows if r["has_skill"]]:
            say(f"{row['symbol']}, {row['name']}, on {row['date']:%Y-%m-%d}", "bold")
            sentences = (questions.chance(row), questions.drivers(row), questions.record(row))
            say(" ".join(filter(None, sentences)) + "\n", indent=2)
    say(
        "The base rate is how often it has happened. Skill is the share of a rival's squared error "
        "that the forecasts remove: 0 is no better, and 1 is perfect.",
        "dim",
    )


def _cells(row: Row, has_rival: bool) -> dict[str, str]:
    return {
        "Symbol": row["symbol"],
        "Forecast": row["name"],
        "Chance (95%)": questions.with_interval(row),
        "Base\nrate": questions.percent(row["base_rate"]),
        "Skill over\nthe base rate": estimate(row, "skill", ".3f"),
        **({_OVER_VOLATILITY: estimate(row, "skill_over_volatility", ".3f")} if has_rival else {}),
        "Verdict": row["verdict"],
    }
