"""What every rule is: an object whose fields are its options.

Flags, settings and sweep grids are made from those fields. The command line reads them to print
its help, so pandas is imported only when a rule runs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from _regimes_base.checks import number, true_or_false, unknown, whole_number

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

LONG_ONLY = "Be flat in place of short."

_SERIES = ("where", "volatility")


class Option(NamedTuple):
    """One option of a rule, as a flag or a setting offers it."""

    kind: type
    default: float | None
    help: str
    least: float = 0.0
    most: float = np.inf

    def checked(self, name: str, value: object) -> float | None:
        """``value``, if this option can have it."""
        if value is None and self.default is None:
            return None
        if self.kind is bool:
            return true_or_false(name, value)
        if self.kind is int:
            return whole_number(name, value, int(self.least), self.most)
        try:
            return number(name, value, self.least, self.most)
        except ValueError as error:
            raise ValueError(f"{error} {self.help}") from None


def option(
    default: float | None, help: str, least: float = 0.0, most: float = np.inf, **more: Any
) -> Any:
    """A field of a rule. Its kind is that of its default; None stands for a float."""
    kind = float if default is None else type(default)
    return field(
        default=default, metadata={"option": Option(kind, default, help, least, most)}, **more
    )


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    """Call a rule on prices to get the position decided at each close: 1 is long, -1 short.

    Any option may be given in the call, and so may these:

    where : Series of bool
        Be flat on other days; ``labels == "high"`` trades inside one regime.
    volatility : Series
        The annual volatility, known at each close, that ``target_volatility`` sizes by, such as
        a forecast. By default that of the last 21 bars.
    """

    name: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()  # the columns that it reads besides the close
    _argument: ClassVar[str] = "prices"

    target_volatility: float | None = option(
        None, "Size positions to this volatility; 0.1 is 10% a year.", 1e-4, 3.0
    )
    max_leverage: float = option(2.0, "The largest position that a volatility target asks for.")

    def __post_init__(self) -> None:
        for name, offered in self.options().items():
            object.__setattr__(self, name, offered.checked(name, getattr(self, name)))

    @abstractmethod
    def sides(self, prices: pd.DataFrame) -> NDArray[np.float64]:
        """Each close's position before it is sized; 0 until there is enough history."""

    @classmethod
    def options(cls) -> dict[str, Option]:
        """Each option by name, the rule's own first."""
        own_first = sorted(fields(cls), key=lambda each: each.kw_only is True)
        return {each.name: each.metadata["option"] for each in own_first if each.metadata}

    def with_options(self, **options: Any) -> Self:
        """This rule with other options, to pass to a study or a sweep."""
        for name in options.keys() - self.options().keys():
            raise ValueError(unknown(f"{self.name} option", name, self.options()))
        return replace(self, **options) if options else self

    def __call__(self, *arguments: Any, **keywords: Any) -> pd.Series:
        import pandas as pd

        from _regimes_base.frames import dated_like
        from _regimes_base.series import price_table
        from strategies._inputs import mask_on

        given = self.__signature__.bind(*arguments, **keywords).arguments
        raw = given.pop(self._argument)
        where, volatility = (dated_like(raw, given.pop(name, None)) for name in _SERIES)
        prices = price_table(raw)
        if lacking := [column for column in self.needs if column not in prices]:
            raise ValueError(self._why_not_without(lacking))
        inside = mask_on(prices.index, where)
        positions = self.with_options(**given)._sized(prices, volatility)
        # Adding zero turns -0.0 into 0.0.
        return pd.Series(positions * inside + 0.0, prices.index, name=self.name, copy=False)

    def __str__(self) -> str:
        """Its name, with the options that are not at their defaults."""
        changed = [
            f"{name}={getattr(self, name)}"
            for name, offered in self.options().items()
            if getattr(self, name) != offered.default
        ]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    @property
    def __name__(self) -> str:
        return self.name

    @property
    def __signature__(self) -> Signature:
        by_place, by_name = Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
        own = {each.name for each in fields(self) if not each.kw_only}
        options = [
            Parameter(name, by_place if name in own else by_name, default=getattr(self, name))
            for name in self.options()
        ]
        series = [Parameter(name, by_name, default=None) for name in _SERIES]
        return Signature([Parameter(self._argument, by_place), *options, *series])

    def _why_not_without(self, columns: list[str]) -> str:
        return f"The {self.name} rule needs each bar's {' and '.join(columns)}. Pass whole bars."

    def _sized(self, prices: pd.DataFrame, volatility: pd.Series | None) -> NDArray[np.float64]:
        from ._sizing import sizing_volatility

        if self.target_volatility is None:
            if volatility is not None:
                raise ValueError("volatility sizes positions only with a target_volatility.")
            return self.sides(prices)
        risk = sizing_volatility(prices["close"], volatility)
        with np.errstate(divide="ignore"):
            leverage = np.minimum(self.target_volatility / risk.to_numpy(), self.max_leverage)
        return self.sides(prices) * np.nan_to_num(leverage)


@dataclass(frozen=True, kw_only=True)
class TwoSidedRule(Rule):
    """A rule that can be short."""

    long_only: bool = option(False, LONG_ONLY)

    def _sized(self, prices: pd.DataFrame, volatility: pd.Series | None) -> NDArray[np.float64]:
        positions = super()._sized(prices, volatility)
        return np.maximum(positions, 0.0) if self.long_only else positions
