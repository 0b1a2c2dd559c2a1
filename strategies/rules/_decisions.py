"""Whatever a user passes as positions becomes finite numbers on the dates of the prices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, TypeGuard, TypeVar

import numpy as np
import pandas as pd

from _regimes_base.alignment import align
from _regimes_base.causality import Causality, refuse_look_ahead, weakest
from _regimes_base.checks import known_name, number
from _regimes_base.declared import DeclaredSeries, with_series
from _regimes_base.frames import dated_like
from _regimes_base.plain_text import function_name
from _regimes_base.series import closes, day_name
from strategies._inputs import Floats, Positions, Prices

from ._builtin import ALL_RULES
from ._by_forecast import BY_VERB
from ._own import argument_for, naming_missing_columns, of_the_closes
from ._rule import Rule

_Given = TypeVar("_Given")

_POSITIONS = pd.Series, pd.DataFrame, np.ndarray


class DecidedPositions(NamedTuple):
    """The position decided at each close, and what is known of its look-ahead.

    Whatever takes positions or weights takes this too, and its result keeps the ``causality``.
    """

    positions: pd.Series | pd.DataFrame
    causality: Causality

    def of_one_rule(self) -> Floats:
        """The positions, where only one rule makes sense."""
        if self.positions.ndim != 1:
            raise ValueError("Pass the positions of one rule as a Series, not a DataFrame.")
        return self.positions.to_numpy()


@dataclass(frozen=True)
class Constant(Rule):
    """Always hold the same weight."""

    weight: float

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"constant {self.weight:g}"

    def sides(self, prices: pd.DataFrame) -> Floats:
        return np.full(len(prices), self.weight)


@dataclass(frozen=True)
class OwnRule(Rule):
    """A user's function of prices, with the options that every rule has."""

    function: Callable[[Any], Any]
    hindsight: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return function_name(self.function)

    def sides(self, prices: pd.DataFrame) -> Floats:
        return decide(prices, self.function, self.hindsight).of_one_rule()


def as_rule(thing: Rule | str | float | Callable[[Any], Any], *, hindsight: bool = False) -> Rule:
    """A rule from its name, a constant position or a function of prices.

    Use it where a rule may come in any of those forms, such as from a settings file.

    A function is checked for look-ahead whenever it runs, unless ``hindsight`` is true. The names
    "follow:NAME" and "avoid:NAME" trade the probability in the bars' column NAME.

    Notes
    -----
    A function gets the table of bars if its argument is called ``bars`` or annotated as a
    DataFrame, and the closes if it is called ``close`` or annotated as a Series. With another name,
    it gets the table if its code names a column, and the closes if it only does arithmetic.

    Examples
    --------
    >>> as_rule("Mean-reversion").name, as_rule(0.5)(pd.Series([100.0, 101.0])).tolist()
    ('mean_reversion', [0.5, 0.5])
    """
    if isinstance(thing, str):
        verb, _, column = thing.partition(":")
        if column:
            return BY_VERB[known_name("way to trade a forecast", verb, BY_VERB)](column.strip())
        return ALL_RULES[known_name("rule", thing, ALL_RULES)]
    if isinstance(thing, Rule) and _is_ours(thing):
        return thing
    if callable(thing):
        return OwnRule(thing, hindsight)
    return Constant(number("A constant position", thing, -100, 100))


def is_rule(given: object) -> TypeGuard[str | float | Callable[..., Any]]:
    """Whether it is one rule in any form, and neither positions nor a rule for each regime."""
    return isinstance(given, str | Real) or callable(given)


def rules_by_name(rules: Mapping[Any, _Given] | Sequence[_Given]) -> dict[Any, _Given]:
    """``rules`` by the names that they are given, or else by their own."""
    if isinstance(rules, Mapping):
        return dict(rules)
    given: list[Any] = [rules] if is_rule(rules) or isinstance(rules, _POSITIONS) else list(rules)
    named: dict[Any, Any] = {str(as_rule(each)): each for each in given if is_rule(each)}
    if len(named) < len(given):
        raise ValueError('Each rule needs a name of its own: pass rules={"my rule": rule}.')
    return named


def decide(
    prices: Prices,
    positions: Positions | DecidedPositions | str,
    hindsight: bool = False,
    volatility: pd.Series | None = None,
    *,
    series: DeclaredSeries | None = None,
) -> DecidedPositions:
    """``positions``, or what that rule makes of ``prices``, on their dates.

    Missing positions are flat in the warm-up and on the last day. Elsewhere they could mean
    "flat" or "as before", so they are refused. A rule with a ``target_volatility`` is sized by
    ``volatility``, if that is given.
    """
    if isinstance(positions, DecidedPositions):
        return positions._replace(positions=decide(prices, positions.positions).positions)
    positions, dates = dated_like(prices, positions), closes(prices).index
    prices = with_series(prices, series)
    if isinstance(positions, Mapping):
        each = {
            name: decide(prices, rule, hindsight, volatility) for name, rule in positions.items()
        }
        table = pd.DataFrame({name: own.of_one_rule() for name, own in each.items()}, index=dates)
        return DecidedPositions(
            table, weakest("built in", *(own.causality for own in each.values()))
        )
    if getattr(positions, "target_volatility", None) is None:
        volatility = None
    if isinstance(positions, Real):
        return DecidedPositions(_finite(np.full(len(dates), positions), dates), "built in")
    if isinstance(positions, OwnRule):
        own = decide(prices, positions.function, hindsight or positions.hindsight)
        sized = Constant(1.0, **{name: getattr(positions, name) for name in Rule.options()})
        both = own.of_one_rule() * sized(prices, volatility=volatility)
        return DecidedPositions(both.rename(positions.name), own.causality)
    if isinstance(positions, str) or (isinstance(positions, Rule) and _is_ours(positions)):
        return DecidedPositions(as_rule(positions)(prices, volatility=volatility), "built in")
    if not callable(positions):
        return DecidedPositions(
            _finite(positions, dates), "hindsight" if hindsight else "unchecked"
        )

    def as_table(given: Prices) -> Any:
        answer = of_the_closes(positions(given), given)
        if isinstance(answer, Mapping | Real):
            return decide(given, answer).positions
        return answer

    name, argument = function_name(positions), argument_for(positions, prices)
    with naming_missing_columns(prices):
        answer = as_table(argument.copy())
    causality: Causality = "hindsight"
    if not hindsight:
        keywords = getattr(positions, "keywords", {}).items()  # those of a partial function
        options = "".join(f", {key}={value}" for key, value in keywords if isinstance(value, Real))
        causality = refuse_look_ahead(
            as_table, argument, f"The rule '{name}{options}'", written=positions
        )
    found = _finite(answer, dates)
    if found.ndim == 1 and found.name in (None, "close"):
        found = found.rename("strategy" if name == "own function" else name)
    return DecidedPositions(found, causality)


def _is_ours(rule: Rule) -> bool:
    """A user's subclass is checked as any function is."""
    return type(rule).__module__.startswith(f"{__package__}.")


def _finite(positions: Any, dates: pd.Index) -> pd.Series | pd.DataFrame:
    aligned = align(positions, dates, "positions")
    try:
        aligned = aligned.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Positions must be numbers, such as 1 for long and -1 for short ({error})."
        ) from None
    values = aligned.to_numpy()
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()):  # quicker than asking each
            return aligned
    missing = np.isnan(values)
    faulty = np.isinf(values) | (missing & np.logical_or.accumulate(~missing, axis=0))
    faulty[-1] &= ~missing[-1]
    if faulty.any():
        first = tuple(np.argwhere(faulty)[0])
        column = f" in column {aligned.columns[first[1]]!r}" if len(first) == 2 else ""
        raise ValueError(
            f"The position on {day_name(dates[first[0]])}{column} is {values[first]}. Positions "
            "must be finite: use .fillna(0) to be flat on such dates, or .ffill() to hold on."
        )
    return aligned.fillna(0.0)
