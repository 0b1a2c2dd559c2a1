"""Detectors by name, for settings files and the command line."""

import inspect
from typing import Any

from _regimes_base.checks import known_name

from ._detection import Detector
from ._garch import GARCHDetector
from ._jump import JumpDetector
from ._quantile import QuantileDetector
from ._refitted import HMMDetector
from ._trend import TrendDetector

DETECTORS: dict[str, type[Detector]] = {
    "quantile": QuantileDetector,
    "hmm": HMMDetector,
    "jump": JumpDetector,
    "garch": GARCHDetector,
    "trend": TrendDetector,
}

# Those that run unasked, as second opinions. Switching GARCH takes half a second a market.
USUAL_DETECTORS = {name: kind for name, kind in DETECTORS.items() if kind is not GARCHDetector}


def is_built_in(detector: object) -> bool:
    """A user's subclass is not: it may look ahead, or not reach another process."""
    return type(detector) in DETECTORS.values()


def make_detector(name: str, **options: Any) -> Detector:
    """The detector called "quantile", "hmm", "jump", "garch" or "trend", with these settings.

    Use it when the name comes from a settings file or a loop.

    Examples
    --------
    >>> make_detector("quantile", window=63).window
    63
    """
    name = known_name("detector", name, DETECTORS)
    settings = inspect.signature(DETECTORS[name]).parameters
    kind = f"{name} detector option"
    return DETECTORS[name](**{known_name(kind, key, settings): options[key] for key in options})
