"""What the naive Bayes estimators share. They differ only in which columns are continuous."""

from collections.abc import Hashable
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.utils.validation import check_is_fitted

from _regimes_base.checks import number, positive_number, whole_number
from classifiers import _inputs
from classifiers._classifier import TableClassifier, interval_table
from classifiers._tables import (
    Coded,
    Table,
    as_numbers,
    column_names,
    encode,
    row_labels,
    take_columns,
)
from classifiers._timeline import Plan

from . import _posterior
from ._categorical import CategoryCounts
from ._dirichlet import N_DRAWS, log_shares, normalise
from ._gaussian import ClassMoments, StudentPosterior, running_moments
from ._running import RunningCounts

_LEAST_WEIGHT = np.finfo(np.float64).tiny  # however old, a row keeps its categories known


class _Settings(NamedTuple):
    alpha: float | None  # None: by the evidence
    class_alpha: float
    decay: float
    prior_strength: float


class _Columns(NamedTuple):
    """Which columns of a table are continuous, and the declared categories of the others."""

    names: list[Hashable]
    continuous: np.ndarray
    declared: list

    def named(self, *, continuous: bool) -> list[Hashable]:
        return list(compress(self.names, (self.continuous == continuous).tolist()))

    def split(self, table: Table, n_jobs: int | None) -> tuple[Coded, np.ndarray]:
        declared = list(compress(self.declared, (~self.continuous).tolist()))
        return (
            encode(take_columns(table, ~self.continuous), declared, n_jobs),
            as_numbers(take_columns(table, self.continuous), self.named(continuous=True)),
        )


class NaiveBayes(TableClassifier):
    """Naive Bayes with the parameters of every feature integrated out."""

    alpha: float | str
    class_alpha: float
    class_prior: _inputs.ClassPrior
    categories: _inputs.Categories
    n_jobs: int | None
    _columns: _Columns
    _counts: CategoryCounts
    _moments: ClassMoments
    _overlap = 1  # how many training rows count as one in an interval
    class_count_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from nothing. Rows whose outcome is missing, or whose weight is 0, are skipped."""
        self.__dict__.pop("classes_", None)
        return self.partial_fit(X, y, sample_weight=sample_weight)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from further rows, with the same result as one fit on them all.

        New categories and classes are welcome in any call; ``classes`` declares some ahead.
        """
        settings, is_first = self._settings(), not self.__sklearn_is_fitted__()
        table, outcomes, found, weights = self._examples(X, y, sample_weight, is_first=is_first)
        if is_first:
            self._start(table)
        coded, numbers = self._columns.split(table, self.n_jobs)
        _inputs.warn_of_measurements(coded, self._counts.names)

        old = found[:0] if is_first else self.classes_
        every = _inputs.all_classes(old, found, classes)
        fixed = None if self.class_prior is None else _inputs.read_prior(self.class_prior, every)
        if len(every) > len(found):
            outcomes = np.searchsorted(every, found)[outcomes]
        ageing = max(settings.decay ** len(outcomes), _LEAST_WEIGHT)
        carry = ageing * (old[:, None] == every)
        if settings.decay < 1:
            ages = np.arange(len(weights) - 1.0, -1, -1)
            weights = np.maximum(weights * settings.decay**ages, _LEAST_WEIGHT)

        self._counts = self._counts.updated(coded, outcomes, weights, carry, self.n_jobs)
        if numbers.shape[1]:
            self._moments = self._moments.updated(numbers, outcomes, weights, carry, self.n_jobs)
        else:
            self._moments = ClassMoments(*np.zeros((3, len(every), 0)))
        self._gaussians = StudentPosterior.of(self._moments, settings.prior_strength)
        self.class_count_ = self.class_count_ @ carry + np.bincount(outcomes, weights, len(every))
        learnt = self.class_count_ + settings.class_alpha
        self._class_posterior = learnt if fixed is None else None
        self.class_log_prior_ = log_shares(learnt if fixed is None else fixed)
        self.alpha_ = settings.alpha or self._counts.best_alpha()
        self._overlap = max(self._overlap, _inputs.read_overlap(y, sample_weight))
        self.classes_ = every
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row."""
        log_joint = self._log_joint(*self._read(X)[1:])
        return self.classes_[log_joint.argmax(axis=0)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, a column a class in the order of ``classes_``."""
        return normalise(self._log_joint(*self._read(X)[1:]).T)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The log of :meth:`predict_proba`, exact where that rounds to zero."""
        return log_softmax(self.predict_joint_log_proba(X), axis=1)

    def predict_joint_log_proba(self, X: ArrayLike) -> np.ndarray:
        """log P(class) + log P(row | class)."""
        return self._log_joint(*self._read(X)[1:]).T

    def predict_interval(
        self,
        X: ArrayLike,
        level: float = 0.95,
        *,
        n_draws: int = N_DRAWS,
        random_state: int | None = 0,
    ) -> pd.DataFrame:
        """Each forecast with its credible interval, from posterior draws of the parameters.

        The interval is for the model's own probability: it does not cover features that depend
        on each other, or a world that changes. If the target spans ``h`` rows, as those of
        :func:`next_regime` do, ``h`` training rows count as one.

        Returns
        -------
        DataFrame
            ``["probability"]``, ``["low"]`` and ``["high"]`` each give a column a class.
        """
        index, coded, numbers = self._read(X)
        n_draws = whole_number("n_draws", n_draws)
        sampler = _posterior.Sampler(
            self._counts, self.alpha_, self._gaussians, self._overlap, n_draws, random_state
        )
        prior = sampler.log_prior(self._class_posterior, self.class_log_prior_)
        low, high = sampler.bounds(prior, coded, numbers, level)
        forecasts = normalise(self._log_joint(coded, numbers).T)
        return interval_table(forecasts, low, high, index, self.classes_)

    def explain(self, X: ArrayLike, of: Hashable = None, against: Hashable = None) -> pd.DataFrame:
        """Each feature's share of log(P(``of``) / P(``against``)); a row sums to those log-odds.

        With two classes, the default is the second against the first. With more, it is each
        row's most probable class against its nearest rival.
        """
        index, coded, numbers = self._read(X)
        log_joint, rows = self._log_joint(coded, numbers), np.arange(len(index))
        chosen, rival = self._contrast(log_joint, of, against)

        effects = np.empty((len(index), 1 + len(self._columns.names)))
        effects[:, 0] = self.class_log_prior_[chosen] - self.class_log_prior_[rival]
        table, cells = self._counts.log_likelihoods(self.alpha_), self._counts.rows_of(coded).T
        categorical = np.flatnonzero(~self._columns.continuous)
        effects[:, 1 + categorical] = (table[cells, chosen] - table[cells, rival]).T
        for column, place in enumerate(np.flatnonzero(self._columns.continuous)):
            own = np.zeros_like(log_joint)
            self._gaussians.feature(column).add_log_likelihood(numbers[:, [column]], own, 1)
            effects[:, 1 + place] = own[chosen, rows] - own[rival, rows]
        return pd.DataFrame(effects, index=index, columns=["(prior)", *self._columns.names])

    def posterior(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each feature, category and class: count, probability, low and high."""
        check_is_fitted(self)
        return _posterior.category_table(
            self._counts, self.alpha_, self._overlap, self.classes_, level
        )

    @property
    def tables_(self) -> dict[Hashable, pd.DataFrame]:
        """For each categorical feature, P(category | class): a row a category, a column a class."""
        check_is_fitted(self)
        table, values = self._counts.tally.predictive(self.alpha_), self._counts.values
        return {
            name: pd.DataFrame(table[rows], pd.Index(list(values[rows]), name=name), self.classes_)
            for name, rows in self._counts.rows_by_feature().items()
        }

    @property
    def categories_(self) -> dict[Hashable, list]:
        """For each categorical feature, the categories that were declared or seen."""
        check_is_fitted(self)
        counts = self._counts
        return {name: list(counts.values[rows]) for name, rows in counts.rows_by_feature().items()}

    def _continuous_columns(self, table: Table, declared: list) -> np.ndarray:
        raise NotImplementedError

    def _walks_itself(self) -> bool:
        """Whether every forecast follows from running totals alone."""
        return self._settings().alpha is not None and self.class_prior is None

    def _walk(self, table: Table, outcomes: np.ndarray, n_classes: int, plan: Plan) -> np.ndarray:
        """The forecasts of a plan, from running totals."""
        alpha, class_alpha, decay, prior_strength = self._settings()
        assert alpha is not None
        columns = self._columns_of(table)
        coded, numbers = columns.split(table, self.n_jobs)
        _inputs.warn_of_measurements(coded, columns.named(continuous=False))
        running = RunningCounts(outcomes, n_classes, plan, decay)
        log_joint = running.log_joint(running.tallies(coded), alpha, class_alpha).T.copy()
        for column in numbers.T:  # one at a time, since each has its moments on every row
            moments = running_moments(column[:, None], outcomes, n_classes, plan, decay)
            asked = column[plan.rows, None]
            StudentPosterior.of(moments, prior_strength).add_log_likelihood(
                asked, log_joint, self.n_jobs
            )
        return normalise(log_joint.T)

    def _settings(self) -> _Settings:
        by_evidence = isinstance(self.alpha, str) and self.alpha == "evidence"
        return _Settings(
            None if by_evidence else positive_number('alpha, unless "evidence",', self.alpha),
            number("class_alpha", self.class_alpha),
            self._decay(),
            positive_number("prior_strength", getattr(self, "prior_strength", 1.0)),
        )

    def _columns_of(self, table: Table) -> _Columns:
        names = column_names(table)
        declared = _inputs.declared_categories(self.categories, names)
        return _Columns(names, self._continuous_columns(table, declared), declared)

    def _start(self, table: Table) -> None:
        self._columns = self._columns_of(table)
        self._counts = CategoryCounts.empty(self._columns.named(continuous=False))
        self._moments = ClassMoments(*np.zeros((3, 0, self._columns.continuous.sum())))
        self.class_count_, self._overlap = np.zeros(0), 1

    def _read(self, X: ArrayLike) -> tuple[pd.Index, Coded, np.ndarray]:
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        return row_labels(table), *self._columns.split(table, self.n_jobs)

    def _log_joint(self, coded: Coded, numbers: np.ndarray) -> np.ndarray:
        """A row a class and a column a case."""
        log_joint = np.repeat(self.class_log_prior_[:, None], len(numbers), axis=1)
        if coded.levels:
            self._counts.add_log_likelihood(coded, self.alpha_, log_joint, self.n_jobs)
        if numbers.shape[1]:
            self._gaussians.add_log_likelihood(numbers, log_joint, self.n_jobs)
        return log_joint
