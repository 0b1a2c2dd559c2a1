"""What a study starts from for each market: its prices, its regimes and each rule's positions."""

from dataclasses import dataclass, replace
from typing import Self

from _regimes_base.bars import require_real_opens
from _regimes_base.causality import Causality, weakest
from _regimes_base.series import price_table
from regimes.data import Market
from regimes.detectors import CustomDetector, Detection, Detector
from strategies._inputs import first_row
from strategies.rules._decisions import DecidedPositions, decide

from ._method import Method
from ._rules import Rules
from ._sizing import sizing_volatility


@dataclass(frozen=True, eq=False, repr=False)
class Subject:
    """One market, labelled. The user's own code has run by now, and is not run again.

    Attributes
    ----------
    decisions
        Of each rule that was asked for. With none, mean reversion meets follow-through.
    first
        The row from which results are judged.
    """

    market: Market
    detector: Detector
    detection: Detection
    method: Method
    decisions: dict[str, DecidedPositions]
    first: int

    @classmethod
    def of(cls, market: Market, detector: Detector, method: Method, rules: Rules) -> Self:
        """Refuses a market that cannot be studied in this way, so that no later step fails."""
        first = first_row(market.prices.index, method.evaluate_from)
        if method.fill != "close":
            require_real_opens(price_table(market.prices), method.fill, first)
        detection = detector.detect(market.prices)
        sizing = sizing_volatility(market.prices, method.size_by, rules.values())
        decisions = {
            name: decide(market.prices, r, method.hindsight, sizing) for name, r in rules.items()
        }
        return cls(market, detector, detection, method, decisions, first)

    def portable(self) -> Self:
        """With labels in place of the user's detector, which another process may not import."""
        if not isinstance(self.detector, CustomDetector):
            return self
        return replace(self, detector=CustomDetector(self.detection.labels))

    @property
    def rule_causality(self) -> Causality:
        """What is known of the rules' look-ahead."""
        return weakest("built in", *(each.causality for each in self.decisions.values()))

    @property
    def causality(self) -> Causality:
        """What is known of the look-ahead of the labels and rules together."""
        return weakest(self.detection.causality, self.rule_causality)
