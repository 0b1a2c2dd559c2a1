"""A question about a market: what is forecast, from what, and by which model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from _regimes_base.checks import known_name, number, positive_number, whole_number
from _regimes_base.plain_text import function_name
from _regimes_base.reading.names import BARS
from _regimes_base.wording import bar_count
from classifiers.evaluation import MODELS

OwnFunction: TypeAlias = Callable[[pd.DataFrame], Any]

_LONGEST_HORIZON = 1260
_USUAL_DEPTH = 0.05


class _Usual(NamedTuple):
    horizon: int
    features: tuple[str, ...]
    model: str


_TARGETS = {
    "direction": _Usual(1, ("direction", "regime"), "naive_bayes"),
    "drawdown": _Usual(21, ("volatility",), "logistic"),
    "regime": _Usual(5, ("volatility", "regime"), "logistic"),
}
_OWN_TARGET = _Usual(1, ("volatility",), "logistic")


@dataclass(frozen=True, init=False, repr=False)
class Question:
    """What to forecast at each close, from which features, and by which model.

    Use it in ``study(forecasts={name: question})``. :func:`forecast` takes the same settings, and
    so does a table ``[forecasts.NAME]`` of the settings file. With none it is a study's P(up).

    Parameters
    ----------
    target : "direction", "drawdown", "regime" or function
        That the close ``horizon`` bars on is no lower; that a close within them is ``depth`` below
        today's; or that the regime then is ``regime``. A function takes the bars, and says for each
        whether the event came about in the ``horizon`` bars after it.
    features : names and functions, optional
        The sets "direction", "regime", "volatility", "trend" and "calendar"; a column of the bars,
        such as a declared series; or a function from the bars to a Series or table. By default
        "direction" and "regime" for a direction, "volatility" and "regime" for a regime, and
        otherwise "volatility".
    model : "naive_bayes", "logistic", "mixture", "average" or a classifier, optional
        By default naive Bayes for a direction, and otherwise logistic regression. A scikit-learn
        classifier may also be given as a function that makes one.
    horizon : int, optional
        By default 21 bars for a drawdown, 5 for a regime, and otherwise 1.
    depth : float, optional
        For a drawdown; 0.05 by default.
    regime : str, optional
        For a regime; by default the detector's last, such as "high".
    lags : int
        The bars whose directions make up the set "direction".
    alert_above : float, optional
        The daily job has news when the probability rises past this.

    Examples
    --------
    >>> Question("drawdown", features=["volatility", "vix"])
    Question(drawdown of 0.05, 21 ahead, by logistic on volatility, vix)
    """

    target: str | OwnFunction
    _: KW_ONLY
    features: tuple[str | OwnFunction, ...]
    model: Any
    horizon: int
    depth: float | None
    regime: str | None
    lags: int
    alert_above: float | None

    def __init__(
        self,
        target: str | OwnFunction = "direction",
        *,
        features: str | OwnFunction | Sequence[str | OwnFunction] | None = None,
        model: Any = None,
        horizon: int | None = None,
        depth: float | None = None,
        regime: str | None = None,
        lags: int = 5,
        alert_above: float | None = None,
    ) -> None:
        target = target if callable(target) else known_name("target", _text(target), _TARGETS)
        usual = _TARGETS[target] if isinstance(target, str) else _OWN_TARGET
        for setting, value, owner in (("depth", depth, "drawdown"), ("regime", regime, "regime")):
            if value is not None and target != owner:
                raise ValueError(f'{setting} belongs to target = "{owner}". Drop it, or use that.')
        if target == "drawdown":
            depth = positive_number("depth", _USUAL_DEPTH if depth is None else depth)
            if depth >= 1:
                raise ValueError(f"depth is a fraction, such as 0.05 for 5%; got {depth:g}.")
        horizon = usual.horizon if horizon is None else horizon
        vars(self).update(
            target=target,
            features=_checked_features(usual.features if features is None else features),
            model=_checked_model(usual.model if model is None else model),
            horizon=whole_number("horizon", horizon, 1, _LONGEST_HORIZON),
            depth=depth,
            regime=None if regime is None else str(regime),
            lags=whole_number("lags", lags, 0),
            alert_above=None if alert_above is None else number("alert_above", alert_above, 0, 1),
        )
        if self.features == ("direction",) and not self.lags:
            raise ValueError('The feature "direction" is empty with lags = 0. Give more lags.')

    @property
    def name(self) -> str:
        """That of its target."""
        return function_name(self.target)

    @property
    def uses_regimes(self) -> bool:
        """Whether it needs a detector's labels."""
        return "regime" in (self.target, *self.features)

    @property
    def rival_features(self) -> tuple[str, ...]:
        """What "volatility alone" reads. Regimes last, so no feature gets credit for today's."""
        return ("volatility", "regime") if self.target == "regime" else ("volatility",)

    @property
    def own_code(self) -> tuple[object, ...]:
        """The user's functions and classifier."""
        parts = (self.target, *self.features, self.model)
        return tuple(part for part in parts if not isinstance(part, str))

    def event(self, periods_per_year: float, regime: object = None) -> str:
        """What is forecast, in words."""
        bars = bar_count(self.horizon, periods_per_year)
        if self.depth is not None:
            return f"a fall of {100 * self.depth:g}% within {bars}"
        if self.target == "regime":
            return f"the {regime or self.regime} regime in {bars}"
        return f"{'a rise' if self.target == 'direction' else self.name} over {bars}"

    def __str__(self) -> str:
        """The settings that the probabilities depend on. Ledgers store it: do not reword it."""
        subject = self.depth or self.regime
        target = f"{self.target} of {subject}" if subject else self.name
        model = " ".join(repr(self.model).split()) if _is_classifier(self.model) else self.model
        lags = f", {self.lags} lags" if "direction" in self.features else ""
        features = ", ".join(map(function_name, self.features))
        return f"{target}, {self.horizon} ahead, by {function_name(model)} on {features}{lags}"

    def __repr__(self) -> str:
        return f"Question({self})"

    def classifier(self) -> Any:
        """The model's name, or the user's classifier."""
        if isinstance(self.model, str) or _is_classifier(self.model):
            return self.model
        if not _is_classifier(made := self.model()):
            raise ValueError(
                f"The model {function_name(self.model)} must return a scikit-learn classifier "
                f"that is not yet fitted; got a {type(made).__name__}."
            )
        return made


def as_questions(given: object) -> dict[str, Question]:
    """The setting ``forecasts``: by name, a :class:`Question` or a mapping of its settings."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError('forecasts must name each one, as in {"fall": {"target": "drawdown"}}.')
    return {str(name): _question(str(name), settings) for name, settings in given.items()}


def _question(name: str, given: object) -> Question:
    if name.lower() in BARS or not name.strip():
        raise ValueError(
            f"A forecast becomes a column of the bars, so it cannot be called {name!r}."
        )
    if isinstance(given, Question):
        return given
    if not isinstance(given, Mapping):
        raise ValueError(f'The forecast {name!r} needs a table of settings, such as its "target".')
    settings = [field.name for field in fields(Question)]
    try:
        return Question(**{known_name("setting", key, settings): given[key] for key in given})
    except ValueError as error:
        raise ValueError(f"The forecast {name!r}: {error}") from error


def _text(target: object) -> str:
    if not isinstance(target, str):
        raise ValueError(
            "target must be a name, or a function of the bars, which can be checked for "
            f"look-ahead; got a {type(target).__name__}."
        )
    return target


def _checked_features(given: Any) -> tuple[str | OwnFunction, ...]:
    features = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not features:
        raise ValueError('features is empty. Name at least one, such as "volatility".')
    for feature in features:
        if not (isinstance(feature, str) or callable(feature)):
            raise ValueError(
                f"A feature is a name or a function of the bars; got a {type(feature).__name__}. "
                'Give outside values a name with series={"vix": vix}, and list that name.'
            )
    return tuple(dict.fromkeys(features))


def _checked_model(model: Any) -> Any:
    if isinstance(model, str):
        return known_name("model", model, MODELS)
    if _is_classifier(model):
        return model
    try:
        inspect.signature(model).bind()
    except (TypeError, ValueError):
        raise ValueError(
            "model must be a name, a scikit-learn classifier, or a function without arguments that "
            f"returns one; got {function_name(model) if callable(model) else model}."
        ) from None
    return model


def _is_classifier(model: object) -> bool:
    return hasattr(model, "fit") and not isinstance(model, type)
