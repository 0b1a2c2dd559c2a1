"""How many rows pass before a target's outcome is known. Taking too few leaks the future."""

import logging
import math
import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import whole_number
from _regimes_base.frames import dated
from _regimes_base.series import is_dates

from ._tables import MISSING, as_series

logger = logging.getLogger("regimes.classifiers")

# Cohen's kappa of neighbouring outcomes is about 0 for directions over one bar, and 1/3 over two.
_LEAST_OVERLAP = 0.2
_STANDARD_ERRORS = 3


def mark_horizon(target: pd.Series, kind: str, horizon: int) -> pd.Series:
    """Record on ``target`` how far ahead it looks.

    It is in the name and in ``attrs``, since renaming loses the one and joining the other.
    """
    target.name = f"next_{kind}" if horizon == 1 else f"next_{kind}_{horizon}"
    target.attrs["horizon"] = horizon
    return target


def marked_horizon(target: pd.Series) -> int | None:
    """What :func:`mark_horizon` recorded.

    A name without a number proves nothing, as users give their own targets such names.
    """
    named = re.fullmatch(r"next_(?:direction|regime|drawdown)_(\d+)", str(target.name))
    return max(int(named[1]) if named else 0, target.attrs.get("horizon", 0)) or None


def horizon_of(y: ArrayLike, given: int | None, rows: pd.Index, *, walked: bool = False) -> int:
    """``given``, else what ``y`` shows. A dated target that overlaps itself must show it.

    ``rows`` are the labels of what ``y`` describes. ``walked`` rows are in time order even
    without dates.
    """
    target = as_series(dated(y, "y"))
    marked = marked_horizon(target)
    if given is not None:
        if whole_number("horizon", given) < (marked or 1):
            raise ValueError(
                f"y looks {marked} rows ahead, so horizon={given} would leak the future. "
                "Leave it out."
            )
        return int(given)
    if marked:
        return marked
    codes, n_open = _known_outcomes(target)
    if not _overlaps(codes, 1):
        return 1
    # Missing last rows give the horizon, unless some were cut off and the overlap outlasts them.
    if n_open > 1 and not all(_overlaps(half, n_open) for half in np.array_split(codes, 2)):
        return n_open
    message = (
        "The outcomes in y tend to repeat, as those that span several rows do, and using one "
        "before it is known would leak the future. Pass horizon=, the number of rows until an "
        "outcome is known (1 for the next row's)."
    )
    if is_dates(target.index) or is_dates(rows):
        raise ValueError(message)
    if walked:
        logger.warning(message)
    return max(n_open, 1)


def _known_outcomes(target: pd.Series) -> tuple[np.ndarray, int]:
    """Codes up to the last known outcome, and the number of rows after it."""
    codes, classes = pd.factorize(target)
    if len(classes) == 3 and {*classes[:2]} == {0, 1} and classes[2] == MISSING:
        codes[codes == 2] = MISSING  # a categorical's codes
    known = np.flatnonzero(codes != MISSING)
    end = int(known[-1]) + 1 if len(known) else 0
    return codes[:end], len(codes) - end


def _overlaps(codes: np.ndarray, lag: int) -> bool:
    """Whether outcomes ``lag`` rows apart agree clearly more often than by chance."""
    earlier, later = codes[:-lag], codes[lag:]
    both = (earlier != MISSING) & (later != MISSING)
    if not both.any():
        return False
    by_chance = ((np.bincount(codes[codes != MISSING]) / (codes != MISSING).sum()) ** 2).sum()
    least = max(_LEAST_OVERLAP, _STANDARD_ERRORS / math.sqrt(both.sum()))
    return bool((earlier == later)[both].mean() - by_chance > least * (1 - by_chance))
