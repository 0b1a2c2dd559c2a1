"""Bayesian logistic regression as a scikit-learn classifier."""

from collections.abc import Hashable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from _regimes_base.checks import positive_number
from classifiers._classifier import TableClassifier, interval_table
from classifiers._design import Coding, Design
from classifiers._inputs import read_overlap
from classifiers._tables import Table, column_names, numeric_columns, row_labels
from classifiers._timeline import Plan

from ._laplace import Cases, Logits, Posterior, Prior
from ._walk import walk

_EXACT = 1e-6  # the tolerance of a lone fit


class BayesianLogistic(TableClassifier):
    """Logistic regression for two or more classes, with a normal prior chosen by the evidence.

    Use it where features overlap, as measures of volatility do: naive Bayes counts what they share
    twice, and this does not. Numbers are standardised, so their units do not matter. Text,
    booleans and categoricals become indicators. A missing value counts as the
    training mean. The posterior is Laplace's normal approximation, and forecasts average over it.

    Parameters
    ----------
    alpha : float or "evidence"
        The prior precision of each standardised slope, which is 1 / C in scikit-learn. "evidence"
        takes the one with the highest marginal likelihood. Intercepts have a flat prior.
    half_life : float, optional
        A row's weight halves with each this many later training rows.

    Attributes
    ----------
    classes_ : ndarray
    alpha_ : float
        The precision in use.
    coef_, intercept_ : ndarray
        The posterior mode in the features' own units, shaped as in scikit-learn.
    terms_ : list
        The name of each column of ``coef_``.

    See Also
    --------
    MixedNB : Naive Bayes, for features that say different things.
    walk_forward : Forecasts each row from earlier rows.

    References
    ----------
    MacKay (1992), "The evidence framework applied to classification networks", Neural
    Computation 4(5).

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> model = BayesianLogistic().fit(X, X[:, 0] + X[:, 1] > 0)
    >>> model.predict([[1.0, 0.5, 0.0], [-1.0, 0.0, 3.0]]).tolist()
    [True, False]
    """

    def __init__(self, alpha: float | str = "evidence", *, half_life: float | None = None) -> None:
        self.alpha = alpha
        self.half_life = half_life

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from nothing. Rows whose outcome is missing, or whose weight is 0, are skipped.

        Outcomes that span ``h`` rows repeat each other, so by default each row of a target such
        as :func:`next_regime` weighs ``1 / h``. For one of your own, pass ``sample_weight=1 / h``.
        """
        self.__dict__.pop("classes_", None)
        prior, decay = self._prior(), self._decay()
        table, outcomes, classes, weights = self._examples(X, y, sample_weight, is_first=True)
        self._coding = Coding.of(table, numeric_columns(table))
        cases = Cases.of(self._coding.design(table), len(classes))
        ages = np.arange(len(weights) - 1.0, -1, -1)
        weights = weights * decay**ages / read_overlap(y, sample_weight)
        posterior = Posterior.fit(cases, 0, outcomes, weights, prior, _EXACT)
        self._posterior = posterior

        mode = posterior.coefficients(len(classes))
        mode = mode[1:] if len(classes) == 2 else mode - mode.mean(axis=0)
        self.coef_ = mode[:, 1:] * posterior.scale
        self.intercept_ = mode[:, 0] - np.einsum("cj,j->c", self.coef_, posterior.centre)
        self.alpha_, self.terms_, self.classes_ = posterior.alpha, self._coding.terms, classes
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The posterior predictive probability of each class, in the order of ``classes_``."""
        return self._logits(self._read(X)[1]).probabilities()

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> pd.DataFrame:
        """Each forecast with its credible interval.

        The interval is for the model's own probability: it does not cover a feature that is
        lacking, or a world that changes.

        Returns
        -------
        DataFrame
            ``["probability"]``, ``["low"]`` and ``["high"]`` each give a column a class.
        """
        table, design = self._read(X)
        logits = self._logits(design)
        forecasts = (logits.probabilities(), *logits.bounds(level))
        return interval_table(*forecasts, row_labels(table), self.classes_)

    def explain(self, X: ArrayLike, of: Hashable = None, against: Hashable = None) -> pd.DataFrame:
        """Each feature's share of log(P(``of``) / P(``against``)) at the posterior mode.

        "(prior)" is the log-odds of an average training row, and a row sums to its own. With two
        classes, the default is the second against the first. With more, it is each row's most
        probable class against its nearest rival.
        """
        table, design = self._read(X)
        chosen, rival = self._contrast(self._logits(design).means, of, against)
        mode = self._posterior.coefficients(len(self.classes_))
        by_term = self._posterior.standardised(design.values.T) * (mode[chosen] - mode[rival])
        effects = np.zeros((len(table), 1 + table.shape[1]))
        np.add.at(effects.T, np.append(0, 1 + self._coding.sources), by_term.T)
        return pd.DataFrame(effects, row_labels(table), ["(prior)", *column_names(table)])

    def _walks_itself(self) -> bool:
        return True

    def _walk(self, table: Table, outcomes: np.ndarray, n_classes: int, plan: Plan) -> np.ndarray:
        cases = Cases.of(Design.of(table, numeric_columns(table)), n_classes)
        walked = walk(cases, outcomes, plan, self._prior(), decay=self._decay())
        return walked.logits.probabilities()

    def _prior(self) -> Prior:
        if isinstance(self.alpha, str) and self.alpha == "evidence":
            return Prior()
        return Prior(positive_number('alpha, unless "evidence",', self.alpha))

    def _read(self, X: ArrayLike) -> tuple[Table, Design]:
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        return table, self._coding.design(table)

    def _logits(self, design: Design) -> Logits:
        cases = Cases.of(design, len(self.classes_))
        return self._posterior.logits(cases, slice(0, len(design.values)))
