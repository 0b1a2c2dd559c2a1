"""How good a set of probability forecasts was."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _regimes_base.checks import positive_number, unknown, whole_number
from _regimes_base.inference import Estimate, lags_for, proportion, tails
from _regimes_base.results import Result
from _regimes_base.series import periods_per_year
from classifiers._tables import MISSING
from classifiers._timeline import Plan
from classifiers.naive_bayes._running import RunningCounts

from . import _charts
from ._given import given_base_rates, matched
from ._metrics import FEWEST_ROWS, Scorer, with_intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RECENT_YEARS = 5


@dataclass(frozen=True, repr=False, eq=False)
class ForecastScores(Result):
    """Forecasts beside what happened, from :func:`score_forecasts`.

    Read ``brier_skill`` first: the share of the base rate's squared error that the forecasts
    remove. If its interval reaches zero they have shown no skill, however high ``accuracy`` is;
    ``base_accuracy`` is what needs no model. ``auc`` says whether they rank the outcomes, with 0.5
    for chance. An ``error`` above ``expected_error`` means that they are too sure of themselves,
    which :func:`recalibrate` mends. ``result["auc"]`` is short for ``result.scores["auc"]``.

    Attributes
    ----------
    probabilities, base_rates : DataFrame
        The forecasts that were scored, and what they are measured against; a column a class.
    outcomes : Series
        What happened, as a categorical.
    """

    probabilities: pd.DataFrame
    base_rates: pd.DataFrame
    outcomes: pd.Series
    level: float
    horizon: int

    @cached_property
    def scores(self) -> pd.Series:
        """Every score with its ``_low`` and ``_high``, ``p_value``, and the rows as ``days``."""
        return pd.Series(self._scorer.table())

    def estimate(self, name: str) -> Estimate:
        """One score with its interval, without the work of the others."""
        return self._scorer.estimate(name)

    @property
    def p_value(self) -> float:
        """The one-sided p-value of beating the base rates, without the work of the other scores."""
        return self._scorer.p_value

    @property
    def classes(self) -> list:
        """The classes, in the order of the columns."""
        return list(self.probabilities.columns)

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts, with a row for what happened and a column for the most probable class."""
        size, calls = len(self.classes), self.probabilities.to_numpy().argmax(axis=1)
        counts = np.bincount(self._codes * size + calls, minlength=size**2).reshape(size, size)
        table = pd.DataFrame(counts, index=self.classes, columns=self.classes)
        return table.rename_axis(index="actual", columns="forecast")

    @property
    def title(self) -> str:
        rows, p_value, needed = len(self.outcomes), self["p_value"], tails(self.level)[0]
        if math.isnan(self["brier_low"]):
            return f"There are too few forecasts to judge: {rows:,}"
        if p_value < needed:
            p = "< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"
            return f"{rows:,} forecasts beat the base rate (one-sided p {p})"
        why = "" if math.isnan(p_value) else f" (one-sided p = {p_value:.2g}, not under {needed:g})"
        return f"{rows:,} forecasts do not beat the base rate{why}"

    def summary(self) -> pd.DataFrame:
        return with_intervals(self.scores)

    def latest(self, years: float = RECENT_YEARS) -> "ForecastScores":
        """The record of the last ``years`` alone, which a long early record can hide."""
        rows = recent_rows(self.outcomes.index, years)
        forecasts, base_rates = self.probabilities.tail(rows), self.base_rates.tail(rows)
        outcomes = self.outcomes.tail(rows)
        return ForecastScores(forecasts, base_rates, outcomes, self.level, self.horizon)

    def against_the_rest(self, of: Hashable) -> "ForecastScores":
        """The same forecasts as those of one event: that the class is ``of``."""
        forecasts, happened = self._event(of)
        names, base_rates = [f"not {of}", of], self.base_rates[of].to_numpy()
        return scored_rows(
            pd.DataFrame(np.column_stack([1 - forecasts, forecasts]), self.outcomes.index, names),
            np.column_stack([1 - base_rates, base_rates]),
            happened.astype(np.int8),
            np.ones_like(happened),
            self.level,
            self.horizon,
        )

    def calibration(
        self, of: Hashable = None, bins: int = 10, *, equal: str = "width"
    ) -> pd.DataFrame:
        """The forecast probability against the frequency that followed, a row a bin.

        Parameters
        ----------
        of : class, optional
            By default the second of two classes, or the most probable of more.
        equal : {"width", "count"}
            Bins of equal width from 0 to 1, or with equally many forecasts.
        """
        forecasts, happened = self._event(of)
        if equal not in ("width", "count"):
            raise ValueError(unknown("kind of bins", equal, ["width", "count"]))
        bins = whole_number("bins", bins)
        edges = np.arange(bins + 1) / bins
        if equal == "count" and len(forecasts):
            edges = np.quantile(forecasts, edges)
        place, rows = np.searchsorted(edges[1:-1], forecasts, side="right"), []
        for bin_ in range(bins):
            inside = place == bin_
            mean = forecasts[inside].mean() if inside.any() else math.nan
            observed = proportion(happened[inside], self.level, lags_for(self.horizon))
            rows.append((edges[bin_], edges[bin_ + 1], inside.sum(), mean, *observed))
        columns = ["from", "to", "count", "forecast", "observed", "low", "high"]
        return pd.DataFrame(rows, columns=columns)

    def roc(self, of: Hashable = None) -> pd.DataFrame:
        """The false and true positive rate of calling ``of`` at or above each threshold."""
        if of is None and len(self.classes) > 2:
            raise ValueError(f"Name the class whose curve you want: of= one of {self.classes}.")
        forecasts, happened = self._event(of)
        thresholds, tied = np.unique(-forecasts, return_inverse=True)
        curve = {"threshold": np.append(np.inf, -thresholds)}
        for name, members in (("false_positive_rate", ~happened), ("true_positive_rate", happened)):
            called = np.append(0, np.cumsum(np.bincount(tied, weights=members)))
            curve[name] = called / (members.sum() or math.nan)
        return pd.DataFrame(curve)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The same as :meth:`plot_calibration`."""
        return self.plot_calibration(ax)

    def plot_calibration(self, ax: "Axes | None" = None, *, of: Hashable = None) -> "Axes":
        """What followed each level of forecast, with intervals."""
        return _charts.calibration({"forecast": self.calibration}, self.classes, of, ax)

    def plot_roc(self, ax: "Axes | None" = None) -> "Axes":
        """The ROC curve; with more than two classes, one for each against the rest."""
        shown = self.classes[1:] if len(self.classes) == 2 else self.classes
        return _charts.roc({name: self.roc(name) for name in shown}, self.scores, "", ax)

    def plot_confusion(self, ax: "Axes | None" = None) -> "Axes":
        """The confusion matrix, shaded by each row's shares."""
        return _charts.confusion(self.confusion, self.scores, ax)

    def __getitem__(self, name: str) -> float:
        return float(self.scores[name])

    def position(self, name: Hashable) -> int:
        """The column of a class."""
        if name not in self.classes:
            raise ValueError(unknown("class", name, self.classes))
        return self.classes.index(name)

    @cached_property
    def _scorer(self) -> Scorer:
        forecasts, base_rates = self.probabilities.to_numpy(), self.base_rates.to_numpy()
        return Scorer(forecasts, base_rates, self._codes, self.classes, self.level, self.horizon)

    @property
    def _codes(self) -> np.ndarray:
        return self.outcomes.array.codes.astype(np.int64)

    def _event(self, of: Hashable) -> tuple[np.ndarray, np.ndarray]:
        """The probability given to an event on each row, and whether it happened."""
        forecasts = self.probabilities.to_numpy()
        if of is None:
            column = 1 if len(self.classes) == 2 else forecasts.argmax(axis=1)
        else:
            column = self.position(of)
        return forecasts[np.arange(len(forecasts)), column], self._codes == column


def score_forecasts(
    probabilities: ArrayLike,
    y: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    base_rate: ArrayLike | dict | None = None,
    level: float = 0.95,
    horizon: int | None = None,
) -> ForecastScores:
    """Score probability forecasts, with intervals that allow for serial dependence.

    Use it on forecasts of rows that the model never saw, such as those of :func:`walk_forward`.

    Rows that lack a forecast or an outcome are left out.

    Parameters
    ----------
    probabilities : DataFrame, Series or array
        A column a class, as from :func:`walk_forward` or ``predict_proba``; or, for two classes,
        the probability of the second ("up"), or of the one that a Series is named after.
    y : Series or array
        The outcomes. A Series is matched by its index, and may begin before the forecasts.
    classes : sequence, optional
        The classes of unnamed columns. By default those of ``y``, sorted.
    base_rate : optional
        The forecasts to beat: one row of probabilities, or one for each row. By default, each
        class's running frequency if ``y`` begins before the forecasts, else its frequency in the
        rows scored.
    horizon : int, optional
        The rows that an outcome spans, if ``y`` is a target of your own.

    See Also
    --------
    walk_forward : Makes forecasts that are fair to score.
    recalibrate : Mends forecasts that are too sure of themselves.

    Notes
    -----
    With fewer than 30 rows for each row of the horizon, there is no interval or test. A
    walk-forward ``auc`` reads low, because forecasts follow a base rate that rises just after
    rises. So under 0.5 its interval reaches up to an estimate that is free of this.

    References
    ----------
    Brier (1950), "Verification of forecasts expressed in terms of probability".
    Diebold and Mariano (1995), "Comparing predictive accuracy".

    Examples
    --------
    >>> result = score_forecasts([0.9, 0.2, 0.6, 0.4], ["up", "down", "down", "up"])
    >>> result["accuracy"], result["auc"]
    (0.5, 0.75)
    """
    tails(level)
    forecasts, history, places, horizon = given = matched(probabilities, y, classes, horizon)
    names, outcomes = forecasts.columns, given.outcomes
    scored = (outcomes != MISSING) & forecasts.notna().all(axis=1).to_numpy()
    if not scored.any():
        raise ValueError("No row has both a forecast and an outcome, so there is nothing to score.")

    if base_rate is not None:
        base_rates = given_base_rates(base_rate, forecasts)
    elif (past := _running_base_rates(history, places[scored], len(names), horizon)) is not None:
        base_rates = past[places]
    else:
        shares = np.bincount(outcomes[scored], minlength=len(names)) / scored.sum()
        base_rates = np.tile(shares, (len(forecasts), 1))
    return scored_rows(forecasts, base_rates, outcomes, scored, level, horizon)


def recent_rows(index: pd.Index, years: float = RECENT_YEARS) -> int:
    """How many rows that many years hold."""
    return round(positive_number("years", years) * periods_per_year(index))


def scored_rows(
    forecasts: pd.DataFrame,
    base_rates: np.ndarray,
    outcomes: np.ndarray,
    rows: np.ndarray,
    level: float,
    horizon: int,
) -> ForecastScores:
    """The scores of those ``rows`` that have a base rate."""
    rows = rows & ~np.isnan(base_rates[:, 0])
    index, classes = forecasts.index[rows], forecasts.columns
    return ForecastScores(
        forecasts[rows],
        pd.DataFrame(base_rates[rows], index=index, columns=classes),
        pd.Series(pd.Categorical.from_codes(outcomes[rows], classes), index=index),
        level,
        horizon,
    )


def _running_base_rates(
    history: np.ndarray, places: np.ndarray, n_classes: int, horizon: int
) -> np.ndarray | None:
    """Each row's class frequencies in the past, if the rows scored follow a past of some length."""
    known_at_first = history[: max(places[0] - horizon + 1, 0)]
    if (np.diff(places) <= 0).any() or (known_at_first != MISSING).sum() < FEWEST_ROWS:
        return None
    rates = RunningCounts(history, n_classes, Plan.of(history, 1, horizon=horizon))
    return np.vstack([np.full(n_classes, np.nan), rates.base_rates()])
