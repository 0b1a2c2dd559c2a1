"""What a sweep's variants are made of."""

from typing import Any, NamedTuple

import pandas as pd

from regimes.detectors import CustomDetector, Detection, Detector
from regimes.detectors._registry import is_built_in
from strategies import Rule, Terms
from strategies.engine import Floats
from strategies.rules import OwnRule, decide

EVERY_REGIME = "all"
USUAL_REGIMES = 2

Settings = dict[str, Any]


class Labeller(NamedTuple):
    """A detector, and the settings that name it in the table."""

    settings: Settings
    detector: Detector

    @property
    def is_built_in(self) -> bool:
        """Whether it is neither a user's code nor a user's labels."""
        return is_built_in(self.detector)

    @property
    def is_own(self) -> bool:
        """Whether it runs a user's code."""
        return not (self.is_built_in or isinstance(getattr(self.detector, "source", 0), pd.Series))

    def detect(self, prices: pd.DataFrame) -> Detection:
        """Its regimes. A user's code has been checked once, before the sweep."""
        if isinstance(self.detector, CustomDetector):
            return self.detector.run(prices)
        return self.detector.detect(prices)


class SweptRule(NamedTuple):
    """A rule at its options, the settings that name it in the table, and those options alone."""

    settings: Settings
    rule: Rule
    options: Settings

    @property
    def is_own(self) -> bool:
        """Whether it runs a user's code."""
        return isinstance(self.rule, OwnRule)

    def positions(self, prices: pd.DataFrame, volatility: pd.Series | None) -> Floats:
        """Its decisions. A user's code has been checked once, before the sweep."""
        return decide(prices, self.rule, hindsight=True, volatility=volatility).of_one_rule()


class Trade(NamedTuple):
    """A rule, and the terms on which it is traded."""

    swept: SweptRule
    terms: Terms


class Grid(NamedTuple):
    """A variant is a symbol, a labeller, a trade and a regime."""

    labellers: list[Labeller]
    trades: list[Trade]
    regimes: tuple[str, ...]  # empty for each regime that the detector has
    terms: tuple[str, ...]  # those that are columns of the table

    @property
    def n_regimes(self) -> int:
        """How many to plan for; a detector's regimes are known only once it has run."""
        return len(self.regimes) or USUAL_REGIMES

    @property
    def size(self) -> int:
        """The variants of one symbol."""
        return len(self.labellers) * len(self.trades) * self.n_regimes
