"""Run a rule on many futures at once, and find out first whether that can be done.

Each future is put behind the last real bars, and they are all joined end to end, so the rule runs
once on one long table. That is right only for a rule that forgets what lies further back.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from strategies._inputs import Floats, Positions
from strategies.rules._decisions import DecidedPositions, OwnRule, as_rule, decide, is_rule
from strategies.rules._per_regime import decide_by_regime
from strategies.rules._rule import Rule
from strategies.rules._sizing import recent_volatility

from ._futures import Codes, FutureBars

RuleOrByRegime: TypeAlias = Positions | str | Mapping[Any, Positions | str]

_COLUMNS = ("open", "high", "low", "close")
_MEMORIES = 2 ** np.arange(11)  # bars
_TRIALS, _BARS_A_TRIAL = 64, 8
_HIGHEST_VOLATILITY = 3.0  # a joint between two stretches can look like any


class NotSimulatedError(ValueError):
    """The rule needs more than a simulated future has."""


@dataclass(frozen=True, repr=False, eq=False)
class FutureRule:
    """A rule, or one for each regime, with the real bars that its futures follow.

    Attributes
    ----------
    past : DecidedPositions
        Its decisions on the real bars.
    memory : int
        How many bars before a close it needs.
    """

    rule: Rule | dict[Hashable, Rule]
    prices: pd.DataFrame
    regimes: pd.Categorical
    periods_per_year: float
    past: DecidedPositions
    memory: int = 0

    @classmethod
    def of(
        cls, given: RuleOrByRegime, prices: pd.DataFrame, regimes: pd.Categorical, periods: float
    ) -> Self:
        """With the shortest memory that gives its real decisions again; refused if none does."""
        if isinstance(given, Mapping):
            rule: Rule | dict[Hashable, Rule] = {key: _as_rule(own) for key, own in given.items()}
        else:
            rule = _as_rule(given)
        found = cls(rule, prices, regimes, periods, _decided(rule, prices, regimes, periods, False))
        for memory in _MEMORIES[len(prices) - _BARS_A_TRIAL > _MEMORIES].tolist():
            if found._decides_alike(memory):
                # A trial can miss a rare need for the oldest bars.
                return replace(found, memory=min(memory + memory // 4, len(prices) - 1))
        raise NotSimulatedError("it depends on dates, on other data or on the distant past")

    @property
    def is_own(self) -> bool:
        """Whether a user's function takes part, which may be slow, or unsafe on threads."""
        return any(isinstance(each, OwnRule) for each in _parts(self.rule))

    def positions(self, bars: FutureBars) -> Floats:
        """On each path, the position decided today and at each close to come."""

        def behind(real: np.ndarray, future: np.ndarray) -> np.ndarray:
            known = np.broadcast_to(real[-self.memory - 1 :], (len(future), self.memory + 1))
            return np.hstack([known, future])

        today = self.prices["close"].iloc[-1]
        columns = {
            name: behind(self._real(name), today * bars.prices(name)) for name in self._columns
        }
        regimes = behind(self.regimes.codes, bars.regimes)
        return self._on_stretches(columns, regimes)[:, self.memory :]

    @property
    def _columns(self) -> list[str]:
        needs = {"close"}.union(*(each.needs for each in _parts(self.rule)))
        return [name for name in _COLUMNS if name in (self.prices if self.is_own else needs)]

    def _real(self, column: str) -> Floats:
        return self.prices[column].to_numpy(np.float64, na_value=np.nan)

    def _decides_alike(self, memory: int) -> bool:
        """Whether short stretches of real bars, the latest among them, give the real positions."""
        length = memory + _BARS_A_TRIAL
        starts = np.linspace(len(self.prices) - length, 0, _TRIALS).astype(np.intp)
        rows = starts[:, None] + np.arange(length)
        columns = {name: self._real(name)[rows] for name in self._columns}
        try:
            found = self._on_stretches(columns, self.regimes.codes[rows])
        except Exception as error:  # a user's function can raise anything
            raise NotSimulatedError("it needs dates or data that a future lacks") from error
        real = self.past.of_one_rule()[rows]
        return np.allclose(found[:, memory:], real[:, memory:], rtol=1e-3, atol=1e-6)

    def _on_stretches(self, columns: dict[str, Floats], codes: Codes) -> Floats:
        table = pd.DataFrame({name: each.ravel() for name, each in columns.items()}, copy=False)
        regimes = pd.Categorical.from_codes(codes.ravel(), dtype=self.regimes.dtype, validate=False)
        decided = _decided(self.rule, table, regimes, self.periods_per_year, True)
        return decided.of_one_rule().reshape(codes.shape)


def _as_rule(given: Positions | str) -> Rule:
    if not is_rule(given):
        raise NotSimulatedError("it is a list of past positions, and no rule")
    return as_rule(given)


def _parts(rule: Rule | dict[Hashable, Rule]) -> list[Rule]:
    return list(rule.values()) if isinstance(rule, dict) else [rule]


def _decided(
    rule: Rule | dict[Hashable, Rule],
    prices: pd.DataFrame,
    regimes: pd.Categorical,
    periods_per_year: float,
    is_checked: bool,
) -> DecidedPositions:
    volatility = None
    if any(each.target_volatility for each in _parts(rule)):  # joined futures have no dates
        volatility = recent_volatility(prices["close"], periods_per_year)
        volatility = volatility.clip(upper=_HIGHEST_VOLATILITY)
    if isinstance(rule, dict):
        labels = pd.Series(regimes, prices.index)
        return decide_by_regime(prices, rule, labels, is_checked, volatility)
    return decide(prices, rule, is_checked, volatility)
