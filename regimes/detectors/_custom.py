"""Users' own labels, functions and detectors, behind the common interface."""

from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.causality import refuse_look_ahead
from _regimes_base.clock import Known, Untimed, known
from _regimes_base.frames import dated, dated_like
from _regimes_base.plain_text import function_name
from _regimes_base.series import price_table

from ._detection import Detection, Detector
from ._registry import DETECTORS, is_built_in, make_detector

MAX_REGIMES = 50

_USUAL_ORDERS = (("low", "medium", "high", "extreme"), ("bear", "stagnant", "bull"))


@dataclass(frozen=True, repr=False, eq=False)
class CustomDetector(Detector):
    """Labels of your own.

    Use it to split days by anything else, such as a trend filter; :func:`as_detector` makes one.

    A function or object is rerun on other futures, and refused if a label depends on later
    prices. Bare labels cannot be rerun, so results call them unchecked.

    Parameters
    ----------
    source : Series, function or object with ``detect``
        Labels by date, or something that makes them from prices. A day with no entry takes the
        latest earlier one, for a week or, in a slower series, for a period and a half.
    name : str, optional
        What results call it.
    hindsight : bool
        Declare that the labels use later data. Nothing is checked, and every result says so.

    Examples
    --------
    >>> rising = CustomDetector(lambda prices: prices["close"].diff() > 0, name="rising")
    >>> rising.detect(pd.Series([100.0, 101.0, 99.0])).labels.tolist()
    [False, True, False]
    """

    source: pd.Series | Callable[[Any], Any] | Any
    _: KW_ONLY
    name: str | None = None
    hindsight: bool = False

    def __post_init__(self) -> None:
        if isinstance(labels := dated(self.source, "labels"), pd.Series):
            self._settle(source=labels.copy())
        elif not callable(getattr(self.source, "detect", self.source)):
            raise ValueError(
                "A detector is a name such as 'hmm', an object with detect(prices), a function of "
                f"prices or a Series of labels; got a {type(self.source).__name__}."
            )

    def detect(self, prices: pd.DataFrame | pd.Series) -> Detection:
        table = price_table(prices)
        found = replace(self, source=dated_like(prices, self.source)).run(table)
        if self.hindsight or found.hindsight:
            return replace(found, hindsight=True)
        if isinstance(self.source, pd.Series):
            return replace(found, causality="unchecked")
        # Numbers that stay the same when a shorter history lacks some regime.
        numbers = {name: place for place, name in enumerate(found.labels.cat.categories, 1)}

        def numbered(given: Any, dates: pd.Index) -> np.ndarray:
            labels = _aligned_labels(given, table.iloc[: len(dates)].set_axis(dates))[0].array
            places = [numbers.setdefault(name, len(numbers) + 1) for name in labels.categories]
            return np.array([*places, 0])[labels.codes]

        causality = refuse_look_ahead(
            lambda other: _labels_of(self._answer(other)),
            table,
            f"The detector '{found.name}'",
            numbered,
            written=self.source,
        )
        return replace(found, causality=causality)

    def hindsight_labels(self, prices: pd.DataFrame | pd.Series) -> pd.Series | None:
        return self.source.hindsight_labels(prices) if isinstance(self.source, Detector) else None

    def run(self, table: pd.DataFrame) -> Detection:
        """:meth:`detect` without the check, for a caller that has made it."""
        found = self._answer(table)
        # What a function makes of these prices closes with them.
        untimed: Untimed = "presumed" if isinstance(self.source, pd.Series) else "together"
        labels, joined = _aligned_labels(_labels_of(found), table, untimed)
        joined.announced()
        if isinstance(found, Detection):
            name = self.name or (found.name if isinstance(self.source, Detector) else None)
            return replace(
                found,
                labels=labels,
                close=table["close"],
                name=name or detector_name(self, short=True),
            )
        hindsight = not isinstance(found, pd.Series) and getattr(found, "hindsight", False) is True
        name = detector_name(self, short=True)
        return Detection(labels, table["close"], name, hindsight=hindsight, prices=table)

    def _answer(self, table: pd.DataFrame) -> Any:
        if isinstance(self.source, pd.Series):
            return self.source
        # A copy, so that the user's code cannot alter the caller's prices.
        return getattr(self.source, "detect", self.source)(table.copy())


def as_detector(thing: Any, *, hindsight: bool = False) -> Detector:
    """A detector from a name, an object with ``detect``, a function of prices, or labels.

    Use it to try your own regimes outside a study, which calls it for you.

    Whatever is your own is checked for look-ahead when it runs, unless ``hindsight`` is true.

    See Also
    --------
    make_detector : A built-in detector with settings.
    CustomDetector : What a function or a Series of labels becomes.

    Examples
    --------
    >>> as_detector("quantile") == make_detector("quantile")
    True
    """
    if isinstance(thing, str):
        return make_detector(thing)
    if isinstance(thing, type):
        thing = thing()
    if isinstance(thing, CustomDetector):
        return replace(thing, hindsight=True) if hindsight else thing
    if is_built_in(thing):
        return thing
    return CustomDetector(thing, hindsight=hindsight)


def detector_name(detector: Detector, *, short: bool = False, without: Collection[str] = ()) -> str:
    """A detector's kind, and those of its settings that are neither defaults nor in ``without``.

    Ledgers store the long form, so it must never change. Tables show the short one.

    Examples
    --------
    >>> detector = make_detector("quantile", window=63)
    >>> detector_name(detector), detector_name(detector, short=True)
    ('QuantileDetector(window=63)', 'quantile(window=63)')
    """
    if isinstance(detector, CustomDetector) or not is_dataclass(detector):
        source = getattr(detector, "source", detector)
        if short:
            name = "own labels" if isinstance(source, pd.Series) else function_name(source)
        else:
            name = getattr(source, "__name__", type(source).__name__)
        return getattr(detector, "name", None) or name
    known_as = {kind: name for name, kind in DETECTORS.items()}.get(type(detector))
    usual = {field.name: field.default for field in fields(detector)}
    if short and known_as:  # as they are once settled, such as the trend's window
        usual |= vars(make_detector(known_as))
    settings = {field.name: getattr(detector, field.name) for field in fields(detector)}
    changed = ", ".join(
        _setting(name, value, short)
        for name, value in settings.items()
        if name not in without and (isinstance(value, pd.Series) or value != usual[name])
    )
    if not short:
        return f"{type(detector).__name__}({changed})"
    if known_as is None:
        return type(detector).__name__
    return f"{known_as}({changed})" if changed else known_as


def _setting(name: str, value: object, short: bool) -> str:
    if isinstance(value, pd.Series):
        return name if short else f"{name}=the series {value.name or 'given'}"
    if isinstance(value, dict):
        return f"{name}=[{', '.join(value)}]"
    return f"{name}={list(value) if isinstance(value, tuple) and not short else value}"


def _labels_of(found: Any) -> Any:
    return found if isinstance(found, pd.Series) else getattr(found, "labels", found)


def _aligned_labels(
    given: Any, table: pd.DataFrame, untimed: Untimed = "together"
) -> tuple[pd.Series, Known]:
    given, index = dated(given, "labels"), table.index
    if not isinstance(given, pd.Series):
        if np.ndim(given) != 1 or len(given) != len(index):
            raise ValueError(
                f"A detector must give a Series of labels by date, or one label for each of the "
                f"{len(index)} closes; got a {type(given).__name__} of shape {np.shape(given)}."
            )
        given = pd.Series(given, index=index)
    labels = pd.Categorical(given)
    if len(labels.categories) > MAX_REGIMES:
        raise ValueError(
            f"The labels take {len(labels.categories)} values, and the limit is {MAX_REGIMES} "
            "regimes. To split a numeric signal, use QuantileDetector(series=...)."
        )
    if not isinstance(given.dtype, pd.CategoricalDtype):
        for order in _USUAL_ORDERS:
            if set(labels.categories) <= set(order):
                labels = labels.reorder_categories(sorted(labels.categories, key=order.index))
    # Codes, so that a label given as missing stays missing and is not filled.
    numbered = pd.Series(labels.codes, given.index)
    joined = known(numbered, table, "labels", untimed=untimed, made_from=given)
    codes = joined.values.fillna(-1).astype(np.int64)
    if (codes < 0).all():
        raise ValueError("No label falls on a day of the prices. Index the labels by their dates.")
    ordered = pd.Categorical.from_codes(codes.to_numpy(), labels.categories, ordered=True)
    return pd.Series(ordered, index=index, name="regime"), joined
