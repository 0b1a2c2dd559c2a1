"""Run a user's own function as a rule: on the prices that it was written for, and checked."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality, refuse_look_ahead
from _regimes_base.causality import LookAheadError as LookAheadError
from _regimes_base.series import closes, price_table
from strategies._inputs import Prices

_BAR_COLUMNS = ("open", "high", "low", "volume")


def run_own(
    function: Callable[[Any], Any], prices: Prices, name: str, hindsight: bool, written: object
) -> tuple[Any, Causality]:
    """What ``function`` makes of ``prices``, and what is known of its look-ahead."""
    given, answer = as_written(function, prices)
    if hindsight:
        return answer, "hindsight"
    return answer, refuse_look_ahead(function, given, f"The rule '{name}'", written=written)


def as_written(function: Callable[[Any], Any], prices: Prices) -> tuple[Prices, Any]:
    """The bars or the closes, whichever ``function`` was written for, and its answer to them."""
    bars = price_table(prices)
    first, second = (bars, bars["close"]) if np.ndim(prices) == 2 else (closes(prices), bars)
    try:
        answer = function(first.copy())
    except Exception as error:
        try:
            return second, function(second.copy())
        except Exception as other:
            on_bars = error if first is bars else other
            if isinstance(on_bars, KeyError) and str(on_bars).strip("'") in _BAR_COLUMNS:
                raise ValueError(
                    f"The rule needs whole bars, and this market has no {on_bars}."
                ) from on_bars
            raise (other if first.ndim == 1 and isinstance(error, KeyError) else error) from None
    if first is bars and _is_by_column(answer, bars):
        return second, function(second.copy())
    return first, answer


def name_of(function: Callable[..., Any]) -> str:
    """What results call a function, a partial one included."""
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return "own function" if name == "<lambda>" else name


def _is_by_column(answer: Any, bars: pd.DataFrame) -> bool:
    """Whether a function that was written for closes ran on the volume and all."""
    if isinstance(answer, pd.DataFrame):
        return answer.columns.equals(bars.columns)
    return isinstance(answer, np.ndarray) and answer.shape == bars.shape
