"""The naive Bayes estimators."""

from collections.abc import Hashable, Iterable
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from _regimes_base.checks import positive_number
from classifiers._inputs import Categories, ClassPrior, column_position
from classifiers._tables import Table, column_names, numeric_columns

from ._base import NaiveBayes
from ._categorical import log_evidence
from ._posterior import gaussian_table


class DirichletNB(NaiveBayes):
    """Naive Bayes for categorical features, with a Dirichlet prior on each.

    Use it for a few categorical features that say different things. Features that repeat each other
    make it too sure of itself; :class:`BayesianLogistic` suits those.

    A feature with K categories has ``P(k | c) = (n[k, c] + alpha) / (n[c] + K * alpha)``, where
    ``n[c]`` counts the rows of class c in which the feature has a value. Strings, categoricals,
    booleans and integer codes are taken as they are. A missing value, or a category that was
    never declared or seen, leaves its feature out of that row's product.

    Parameters
    ----------
    alpha : float or "evidence"
        The prior count of each category in each class. "evidence" takes the one with the highest
        marginal likelihood.
    class_alpha : float
        The prior count of each class. At 0, P(class) is the class's frequency.
    class_prior : sequence or mapping, optional
        Fixed probabilities of the classes, in place of learnt ones.
    categories : int, sequence or mapping, optional
        Categories that exist even if no training row has them: an entry for each column, or a
        mapping from column to entry, or one number for all. An entry is a list of categories, or
        a number n for the codes 0 to n - 1. A pandas categorical declares its own.
    half_life : float, optional
        A row's weight halves with each this many later training rows.
    n_jobs : int, optional
        Threads for large tables; every core by default. The result does not depend on it.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray
    alpha_ : float
        The alpha in use.
    categories_, tables_ : dict
        For each feature, its categories, and P(category | class) as a DataFrame.

    See Also
    --------
    MixedNB : Also takes continuous features.
    BayesianLogistic : For features that overlap.
    walk_forward : Forecasts each row from earlier rows.

    References
    ----------
    Werner, "Bayesian naive Bayes for classification with the Dirichlet distribution".

    Examples
    --------
    >>> model = DirichletNB(categories=3).fit([[0], [0], [1]], [0, 0, 1])
    >>> (13 * model.predict_proba([[2]])).round(6).tolist()
    [[8.0, 5.0]]
    """

    def __init__(
        self,
        alpha: float | str = 1.0,
        *,
        class_alpha: float = 0.0,
        class_prior: ClassPrior = None,
        categories: Categories = None,
        half_life: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.class_alpha = class_alpha
        self.class_prior = class_prior
        self.categories = categories
        self.half_life = half_life
        self.n_jobs = n_jobs

    def log_marginal_likelihood(self, alpha: float | None = None) -> float:
        """log P(X | y) of the training rows under ``alpha``, or under the fitted one.

        With a Dirichlet prior on the classes (``class_alpha`` above 0) it is log P(X, y).
        """
        check_is_fitted(self)
        alpha = self.alpha_ if alpha is None else positive_number("alpha", alpha)
        evidence = self._counts.log_evidence(alpha)
        if self.class_alpha > 0 and self.class_prior is None:
            counts = self.class_count_
            evidence += log_evidence(counts, counts.sum(), len(counts), self.class_alpha)
        return float(evidence)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def _continuous_columns(self, table: Table, declared: list) -> np.ndarray:
        return np.zeros(table.shape[1], dtype=bool)


class MixedNB(NaiveBayes):
    """Naive Bayes for categorical and continuous columns together.

    Use it when some features are numbers that you would rather not cut into bins.

    Numbers are continuous. Text, booleans and categoricals are as in :class:`DirichletNB`. A
    continuous feature is normal in each class, under a conjugate prior centred on the mean and
    variance of all classes together, so forecasts use a Student t and do not depend on units.
    A missing value or a constant column is left out.

    Parameters
    ----------
    alpha, class_alpha, class_prior, categories, half_life, n_jobs
        As in :class:`DirichletNB`. A column given its own entry in ``categories`` is categorical.
    categorical : sequence, optional
        Numeric columns that hold category codes: names, positions or a boolean mask.
    prior_strength : float
        How many rows the prior on each mean and variance is worth.

    See Also
    --------
    DirichletNB : For categorical features alone.
    BayesianLogistic : For features that overlap.

    Examples
    --------
    >>> X = pd.DataFrame({"sky": ["sun", "sun", "rain", "rain"], "wind": [2.0, 4.0, 19.0, 25.0]})
    >>> model = MixedNB().fit(X, ["walk", "walk", "stay", "stay"])
    >>> model.predict(pd.DataFrame({"sky": ["fog"], "wind": [21.0]})).tolist()
    ['stay']
    """

    def __init__(
        self,
        alpha: float | str = 1.0,
        *,
        categorical: Iterable[Hashable] | int | None = None,
        prior_strength: float = 1.0,
        class_alpha: float = 0.0,
        class_prior: ClassPrior = None,
        categories: Categories = None,
        half_life: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.categorical = categorical
        self.prior_strength = prior_strength
        self.class_alpha = class_alpha
        self.class_prior = class_prior
        self.categories = categories
        self.half_life = half_life
        self.n_jobs = n_jobs

    def gaussians(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each continuous feature and class: its mean and spread, with intervals."""
        check_is_fitted(self)
        names = self._columns.named(continuous=True)
        posterior = self._gaussians.diluted(self._overlap)
        return gaussian_table(self._moments, posterior, names, self.classes_, level)

    def _continuous_columns(self, table: Table, declared: list) -> np.ndarray:
        continuous, names = numeric_columns(table), column_names(table)
        if not isinstance(self.categories, Integral):
            continuous &= [entry is None for entry in declared]
        given = () if self.categorical is None else self.categorical
        keys = (
            list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        )
        if keys and np.asarray(keys).dtype == bool:
            if len(keys) != len(names):
                raise ValueError(f"categorical has {len(keys)} flags for {len(names)} columns.")
            return continuous & ~np.asarray(keys)
        continuous[[column_position(key, names) for key in keys]] = False
        return continuous
