"""What each figure is called and how it is written, wherever a table is printed."""

import math
from numbers import Real
from typing import NamedTuple

import pandas as pd

from .wording import VERDICTS, rounded_down, rule_name


class Figure(NamedTuple):
    """A heading, in which ``{bar}`` is "day" or "week", and a format specification."""

    heading: str
    style: str = ""


FIGURES = {
    # An account
    "total_return": Figure("Total return", "+,.1%"),
    "cagr": Figure("Return a year", "+,.1%"),
    "volatility": Figure("Volatility a year", ".1%"),
    "sharpe": Figure("Sharpe ratio", ".2f"),
    "sharpe_gain": Figure("Gain in Sharpe ratio", "+.2f"),
    "sortino": Figure("Sortino ratio", ".2f"),
    "max_drawdown": Figure("Worst drawdown", ".1%"),
    "longest_drawdown": Figure("Longest drawdown, {bar}s", ",.0f"),
    "turnover": Figure("Turnover, times a year", ",.1f"),
    "exposure": Figure("Mean exposure", ".0%"),
    "hit_rate": Figure("Winning {bar}s", ".1%"),
    "break_even_bps": Figure("Break-even cost, bp", ",.1f"),
    "book": Figure("Strategy"),
    "benchmark": Figure("Benchmark"),
    "unscaled": Figure("Benchmark as it is"),
    "difference": Figure("Difference"),
    # A verdict
    "verdict": Figure("Verdict"),
    "rule": Figure("Rule"),
    "regime": Figure("Regime"),
    "period": Figure("Period"),
    "days": Figure("{Bar}s", ",.0f"),
    "expected_bps": Figure("Expected, bp a {bar}", "+.1f"),
    "net_bps": Figure("Past, bp a {bar}", "+.1f"),
    "as_tested_bps": Figure("As tested, same {bar}s", "+.1f"),
    "recent_bps": Figure("Latest third, bp a {bar}", "+.1f"),
    "gross_bps": Figure("Before costs, bp a {bar}", "+.1f"),
    "alpha_bps": Figure("Alpha, bp a {bar}", "+.1f"),
    "mean_bps": Figure("Mean, bp a {bar}", "+.1f"),
    "spread_bps": Figure("Bid-ask spread, bp", ".1f"),
    "p_gain": Figure("Chance of a winning year", "chance"),
    "p_now": Figure("Chance that it still pays on average", "sureness"),
    "t": Figure("t statistic", ".2f"),
    "t_timing": Figure("t statistic of the timing", ".2f"),
    "t_alpha": Figure("t statistic of the alpha", ".2f"),
    "p_value": Figure("p-value", "p"),
    "p_adjusted": Figure("Adjusted p", "p"),
    "in_force": Figure("Still in force"),
    "first_peek": Figure("First look ahead"),
    # Risk
    "value_at_risk": Figure("Value at risk", ".1%"),
    "value_at_risk_amount": Figure("Value at risk in money", ",.0f"),
    "expected_shortfall": Figure("Mean loss beyond it", ".1%"),
    "expected_shortfall_amount": Figure("Mean loss in money", ",.0f"),
    "loss_probability": Figure("Chance of a loss", "chance"),
    "weight": Figure("Weight", ".1%"),
    "mean_weight": Figure("Mean weight", ".1%"),
    "return": Figure("Return", "+.1%"),
    "contribution": Figure("Part of the total", "+.1%"),
    "beta": Figure("Beta", ".2f"),
    "shares": Figure("Shares", ",.12g"),
    "price": Figure("Price", ",.12g"),
    "currency": Figure("Currency"),
    # Regimes
    "share": Figure("Share of {bar}s", ".0%"),
    "spells": Figure("Spells", ",.0f"),
    "mean_spell": Figure("Mean spell, {bar}s", ",.1f"),
    "next_day_volatility": Figure("Volatility a year, next {bar}", ".1%"),
    "switches_per_year": Figure("Switches a year", ".1f"),
    "lag": Figure("Lag, {bar}s", ".0f"),
    "separation": Figure("Volatility explained", ".0%"),
    "hindsight_agreement": Figure("Agrees with hindsight", ".0%"),
    # A forecast
    "probability": Figure("Chance", "probability"),
    "p_up": Figure("Chance of a rise", ".1%"),
    "chain": Figure("By a Markov chain", "probability"),
    "count": Figure("Times seen", ",.0f"),
    "base_rate": Figure("Base rate", ".1%"),
    "accuracy": Figure("Right", ".1%"),
    "always_up": Figure("Right by always saying up", ".1%"),
    "base_accuracy": Figure("Right by the base rate", ".1%"),
    "auc": Figure("Area under ROC", ".3f"),
    "brier": Figure("Brier score", ".4f"),
    "log_loss": Figure("Log loss", ".4f"),
    "brier_skill": Figure("Brier skill", "+.3f"),
    "recent_skill": Figure("Brier skill lately", "+.3f"),
    "skill": Figure("Skill over the base rate", "+.3f"),
    "skill_over_volatility": Figure("Skill over volatility alone", "+.3f"),
    "r_hat": Figure("R-hat", ".2f"),
    "ess": Figure("Effective draws", ",.0f"),
}

_CENTRES = ("estimate", "value", "median")
_BUILT_IN_RULES = ("mean_reversion", "follow_through", "buy_and_hold", "ibs", "rsi")


def heading(name: str, bar: str = "bar") -> str:
    """What a figure is, with its unit."""
    return FIGURES[name].heading.format(bar=bar, Bar=bar.capitalize())


def written(value: float | None, style: str = "") -> str:
    """A number in a format specification, or in one of the styles named below."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if style == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if style == "chance":  # never seen is not impossible
        return "<1%" if value < 0.005 else ">99%" if value > 0.995 else f"{value:.0%}"
    if style == "probability":
        return "<0.1%" if value < 0.0005 else ">99.9%" if value > 0.9995 else f"{value:.1%}"
    if style == "sureness":
        return rounded_down(value)
    style = style or (",.0f" if 1e3 <= abs(value) < 1e12 else ".4g")
    return format(value, f"+z{style[1:]}" if style[0] == "+" else f"z{style}")


def with_interval(value: float, low: float, high: float, style: str = "") -> str:
    """Such as "4.7% (3.9% to 5.5%)"; the value alone if it has no interval."""
    centre, start, end = (written(each, style) for each in (value, low, high))
    return centre if start == "n/a" or start == end == centre else f"{centre} ({start} to {end})"


def readable(table: pd.DataFrame, bar: str, level: float) -> pd.DataFrame:
    """``table`` as text: figures under their headings, and each interval beside its estimate.

    The figures may be its columns or its rows. Names that are not figures stay as they are.
    """
    by_row = table.index.name in (None, "metric") and any(name in FIGURES for name in table.index)
    row_styles = [_style(name) if by_row else "" for name in table.index]
    ends = {name: pair for name in table if (pair := _ends(name, table))}
    merged = {end for pair in ends.values() for end in pair}
    if "tail" in table:  # it is the same in every row, so the heading of the loss can hold it
        merged.add("tail")
    columns = []
    for name, values in table.items():
        if name in merged or (name in FIGURES and values.isna().all()):
            continue
        styles, title = [_style(name) or style for style in row_styles], _named(name, bar)
        if name == "value_at_risk" and "tail" in table:
            title = f"{100 * table['tail'].iloc[0]:g}% value at risk"
        if name in ends:
            rows = zip(values, *(table[end] for end in ends[name]), styles, strict=True)
            cells = [with_interval(*row) for row in rows]
            title = f"{title} ({100 * level:g}%)"
        else:
            words = values.replace(VERDICTS) if name == "verdict" else values
            cells = [_cell(*pair) for pair in zip(words, styles, strict=True)]
        columns.append(pd.Series(cells, name=title, dtype=object))
    shown = pd.concat(columns, axis="columns").set_axis(table.index) if columns else table
    shown = shown.rename(index=lambda name: _named(name, bar) if by_row else _rule(name))
    return shown.rename_axis(index=[None] * table.index.nlevels)


def _ends(name: object, table: pd.DataFrame) -> tuple[str, str] | None:
    pairs = [(f"{name}_low", f"{name}_high")]
    if name in (*_CENTRES, "probability"):
        pairs.append(("low", "high"))
    return next((pair for pair in pairs if all(end in table for end in pair)), None)


def _style(name: object) -> str:
    return FIGURES[name].style if name in FIGURES else ""


def _named(name: object, bar: str) -> object:
    if name in _CENTRES:
        return str(name).capitalize()
    return heading(str(name), bar) if name in FIGURES else _rule(name)


def _rule(name: object) -> object:
    return rule_name(name) if str(name).partition("(")[0] in _BUILT_IN_RULES else name


def _cell(value: object, style: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, Real):
        return written(float(value), style)
    return "n/a" if value is None or value is pd.NaT else str(_rule(value))
