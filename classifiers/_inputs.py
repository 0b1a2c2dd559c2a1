"""The estimators' readings of their settings and training data."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import DataConversionWarning

from _regimes_base.checks import unknown, whole_number
from _regimes_base.series import is_dates

from ._horizon import marked_horizon
from ._tables import Coded, as_series, encode_outcomes

Categories: TypeAlias = int | Iterable | Mapping | None
ClassPrior: TypeAlias = ArrayLike | Mapping | None

_MOST_DECLARED = 10_000_000


def column_position(key: Hashable, names: list[Hashable]) -> int:
    """The column that a name or, failing that, a position stands for."""
    if key in names:
        return names.index(key)
    if isinstance(key, Integral) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    raise ValueError(unknown("column", key, names[:100]))


def declared_categories(setting: Any, names: list[Hashable]) -> list[Sequence[Any] | None]:
    """The ``categories`` setting, with an entry for each column."""
    if setting is None or isinstance(setting, Integral):
        return [_declared(setting)] * len(names)
    if isinstance(setting, Mapping):
        by_position = {column_position(key, names): entry for key, entry in setting.items()}
        entries = [by_position.get(column) for column in range(len(names))]
    elif isinstance(setting, str) or len(entries := list(setting)) != len(names):
        raise ValueError(
            f"categories must have an entry for each of the {len(names)} columns, or be a mapping "
            f"from column to categories; got {setting!r}."
        )
    return [_declared(entry) for entry in entries]


def read_outcomes(y: ArrayLike, X: ArrayLike, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The codes and classes of ``y``, which must have one for each of the ``n_rows`` of ``X``."""
    # X.dropna() and y.dropna() can be equally long and a row apart: the answer is then in X.
    if _on_different_dates(X, y):
        raise ValueError(
            "X and y have different dates, so rows would get other rows' outcomes. "
            "Use y.reindex(X.index), or y.to_numpy() to pair them by position."
        )
    shape = np.shape(y) if hasattr(y, "shape") else np.asarray(y).shape
    if len(shape) == 2 and shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        y = np.asarray(y)[:, 0]
    outcomes, classes = encode_outcomes(y)
    if len(outcomes) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows and y has {len(outcomes):,}; they must agree.")
    return outcomes, classes


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """A finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    return weights


def read_overlap(y: ArrayLike, sample_weight: ArrayLike | None = None) -> int:
    """How many rows count as one: a target's horizon, unless weights say what each is worth."""
    if sample_weight is not None or not isinstance(y, pd.Series | pd.DataFrame):
        return 1
    return marked_horizon(as_series(y)) or 1


def all_classes(old: np.ndarray, found: np.ndarray, declared: Any) -> np.ndarray:
    """The sorted classes among those known before, those just found and those declared."""
    if declared is None and not len(old):
        return found
    names = [*old, *found, *([] if declared is None else declared)]
    return encode_outcomes(pd.Series(names, dtype=object))[1]


def read_prior(setting: Any, classes: np.ndarray) -> np.ndarray:
    """The ``class_prior`` setting as a probability for each class."""
    if isinstance(setting, Mapping | pd.Series):
        setting = [setting.get(name, np.nan) for name in classes]
    prior = np.asarray(setting, dtype=np.float64)
    if prior.shape != classes.shape or not ((prior >= 0).all() and 0 < prior.sum() < np.inf):
        raise ValueError(
            f"class_prior must give a probability for each of the classes {classes.tolist()}."
        )
    return prior / prior.sum()


def warn_of_measurements(coded: Coded, names: list[Hashable]) -> None:
    """Warn of a column that is read as categories, and would quietly say nothing."""
    if (column := coded.first_measurement()) is not None:
        warnings.warn(
            f"Column {names[column]!r} looks continuous, yet each of its "
            f"{len(coded.levels[column]):,} values is taken as a category. Use MixedNB, or cut it "
            "into bins.",
            stacklevel=2,
        )


def _on_different_dates(X: ArrayLike, y: ArrayLike) -> bool:
    if not (isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)):
        return False
    return not X.index.equals(y.index) and is_dates(X.index) and is_dates(y.index)


def _declared(entry: Any) -> Sequence[Any] | None:
    if entry is None:
        return None
    if isinstance(entry, str) or not np.iterable(entry):
        if whole_number("A number of categories", entry) > _MOST_DECLARED:
            raise ValueError(f"A column can have at most {_MOST_DECLARED:,} declared categories.")
        return range(int(entry))
    return pd.Series(list(entry), dtype=object).dropna().unique().tolist()
