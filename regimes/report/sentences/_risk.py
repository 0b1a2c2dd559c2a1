"""Sentences on volatility and the value at risk."""

import math

from _regimes_base.inference import SIGNIFICANCE
from regimes.research._document import Row

from ._formats import count, estimate

NO_FORECAST = "There is no forecast of risk in the first 15 bars of prices."


def today(row: Row) -> list[str]:
    """Next week's and next month's volatility, and the next bar's losses, from a row of today."""
    if math.isnan(row["value_at_risk"]):
        return [NO_FORECAST]
    return [f"{_coming(row)} {record(row)}", losses(row, 1, row["bar"])]


def in_brief(row: Row) -> str:
    """:func:`today` without the records."""
    if math.isnan(row["value_at_risk"]):
        return NO_FORECAST
    return (
        f"{_coming(row)} A long position has a {tail(row['tail'])} chance of losing more than "
        f"{estimate(row, 'value_at_risk', '.1%')} in the next {row['bar']}."
    )


def record(row: Row) -> str:
    """How next week's forecast of volatility has done against the simplest one."""
    skill, p_value = row["week_volatility_skill"], row["week_volatility_skill_p_value"]
    return _skill(skill, p_value, row["week_bars"], row["bar"])


def _coming(row: Row) -> str:
    names = {row[f"{name}_bars"]: name for name in ("month", "week")}
    each = " and ".join(
        f"{estimate(row, f'{name}_volatility', '.1%')} over {count(bars, row['bar'])}"
        for bars, name in sorted(names.items())
    )
    return f"The volatility forecast, as a yearly rate, is {each}."


def losses(row: Row, horizon: int, bar: str) -> str:
    """The value at risk, the expected shortfall, and how often the first has been exceeded."""
    text = (
        f"Over the {next_bars(horizon, bar)}, a long position has a {tail(row['tail'])} chance of "
        f"losing more than {estimate(row, 'value_at_risk', '.1%')}, its value at risk. Such "
        f"a loss averages {row['expected_shortfall']:.1%}."
    )
    return f"{text} {breaches(row)}"


def breaches(row: Row, subject: str = "That limit") -> str:
    """The record of a value at risk."""
    if math.isnan(row["breach_rate"]):
        return f"{subject} has no record yet."
    record = f"{subject} has been exceeded {estimate(row, 'breach_rate', '.1%')} of the time"
    return f"{record}{calibration(row, 'breach_rate')}."


def calibration(row: Row, rate: str) -> str:
    """What to add where a rate of breaches is clearly not the one that was promised."""
    if row[f"{rate}_low"] > row["tail"]:
        return ", so it understates the risk"
    return ", so it overstates the risk" if row[f"{rate}_high"] < row["tail"] else ""


def next_bars(horizon: int, bar: str) -> str:
    """Such as "next day" and "next 5 days"."""
    return f"next {bar if horizon == 1 else count(horizon, bar)}"


def tail(chance: float) -> str:
    """Such as "1%" and "2.5%"."""
    return f"{100 * chance:g}%"


def _skill(skill: float, p_value: float, horizon: int, bar: str) -> str:
    if math.isnan(p_value):
        return "Its record is too short to judge."
    doubt = "" if p_value < SIGNIFICANCE else ", which could be chance"
    return (
        f"Over {count(horizon, bar)} its error has been {abs(skill):.0%} "
        f"{'below' if skill > 0 else 'above'} that of simply taking the last "
        f"{count(21, bar)}' volatility{doubt}."
    )
