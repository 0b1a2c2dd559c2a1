"""The user's own forecasts in the terminal."""

from regimes.report.sentences import _questions as questions
from regimes.research._document import Row

from ._terminal import estimate, say, table

_MOST_EXPLAINED = 12


def print_forecasts(rows: list[Row], explained: bool = True) -> None:
    """A line for each symbol and forecast, and then, if they are few, what each means."""
    table(
        {
            "Symbol": row["symbol"],
            "Forecast": row["name"],
            "Chance": questions.with_interval(row),
            "Base rate": questions.percent(row["base_rate"]),
            "Skill": estimate(row, "skill", ".3f"),
            "Over volatility": estimate(row, "skill_over_volatility", ".3f"),
            "Verdict": row["verdict"],
        }
        for row in rows
    )
    if not explained:
        return
    for row in rows if len(rows) <= _MOST_EXPLAINED else [r for r in rows if r["has_skill"]]:
        say(f"{row['symbol']}, {row['name']}, on {row['date']:%Y-%m-%d}", "bold")
        sentences = (questions.chance(row), questions.drivers(row), questions.record(row))
        say(" ".join(filter(None, sentences)), indent=2)
    say(
        "\nSkill is the share of a rival's squared error that the forecasts remove: 0 is no "
        "better, and 1 is perfect. The rivals are the base rate, and a model of volatility alone.",
        "dim",
    )
