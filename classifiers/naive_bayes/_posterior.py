"""A fitted model's uncertainty: about its parameters, and so about its forecasts."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import betaincinv, chdtri, stdtrit

from _regimes_base.inference import tails
from classifiers._tables import MISSING, Coded

from ._categorical import CategoryCounts
from ._dirichlet import Tally, log_shares, normalise
from ._gaussian import ClassMoments, StudentPosterior

_DRAWS_KEPT = 10_000_000
_TINY = np.finfo(np.float64).tiny
_PRIOR, _CATEGORY, _GAUSSIAN = range(3)


class Sampler:
    """Posterior draws, seeded for each parameter so that no row's interval depends on another."""

    def __init__(
        self,
        counts: CategoryCounts,
        alpha: float,
        gaussians: StudentPosterior,
        overlap: int,
        n_draws: int,
        random_state: int | None,
    ) -> None:
        self.counts, self.alpha, self.overlap, self.n_draws = counts, alpha, overlap, n_draws
        self.gaussians = gaussians.diluted(overlap)
        self.entropy = np.random.SeedSequence(random_state).entropy
        kept = lru_cache(_DRAWS_KEPT // (n_draws * len(gaussians.strength)))
        self._category, self._gaussian = kept(self._draw_category), kept(self._draw_gaussian)

    def log_prior(self, class_posterior: np.ndarray | None, fixed: np.ndarray) -> np.ndarray:
        """Draws of log P(class) from Dirichlet(``class_posterior``), or else ``fixed`` repeated."""
        if class_posterior is None:
            return np.repeat(fixed[:, None], self.n_draws, axis=1)
        shape = (self.n_draws, len(class_posterior))
        return log_shares(self._rng(_PRIOR).standard_gamma(class_posterior / self.overlap, shape)).T

    def bounds(
        self, log_prior: np.ndarray, coded: Coded, numbers: np.ndarray, level: float
    ) -> np.ndarray:
        """The low and high probability of each class in each row."""
        located = self.counts.rows_of(coded)
        numbers = np.where(self.gaussians.varies[0], numbers, np.nan)
        distinct, repeats = np.unique(np.hstack([located, numbers]), axis=0, return_inverse=True)
        bounds = np.empty((2, len(distinct), len(log_prior)))
        for row, values in enumerate(distinct):
            categories, measured = np.split(values, [len(coded.levels)])
            draws = log_prior.copy()
            for category in categories[categories != MISSING].astype(np.int64).tolist():
                draws += self._category(category)
            for column in np.flatnonzero(~np.isnan(measured)).tolist():
                mean, variance, log_variance = self._gaussian(column)
                draws -= ((measured[column] - mean) ** 2 / variance + log_variance) / 2
            bounds[:, row] = np.quantile(normalise(draws.T), tails(level), axis=0)
        return bounds[:, repeats.ravel()]

    def _draw_category(self, row: int) -> np.ndarray:
        """Draws of one category's log P(category | class), a row a class."""
        tally = Tally(*(np.asarray(part)[row] for part in self.counts.tally))
        own, rest = np.maximum(tally.beta(self.alpha, self.overlap), _TINY)[..., None]
        draws = self._rng(_CATEGORY, row).beta(own, rest, (len(own), self.n_draws))
        return np.log(np.maximum(draws, _TINY))

    def _draw_gaussian(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng = self._rng(_GAUSSIAN, column)
        mean, variance = self.gaussians.feature(column).draw(rng, self.n_draws)
        return mean, variance, np.log(variance)

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=key))


def category_table(
    counts: CategoryCounts, alpha: float, overlap: int, classes: np.ndarray, level: float
) -> pd.DataFrame:
    """P(category | class) with its exact Beta interval."""
    rows = [row for own in counts.rows_by_feature().values() for row in own]
    own, rest = counts.tally.beta(alpha, overlap)
    low, high = (np.where(rest > 0, betaincinv(own, rest, tail), 1.0) for tail in tails(level))
    figures = {"count": counts.table, "probability": own / (own + rest), "low": low, "high": high}
    cells = np.repeat(np.array(rows, dtype=np.int64), len(classes))
    return pd.DataFrame(
        {
            "feature": [counts.names[feature] for feature in counts.features[cells]],
            "category": counts.values[cells],
            "class": np.tile(classes, len(rows)),
            **{name: table[rows].ravel() for name, table in figures.items()},
        }
    )


def gaussian_table(
    moments: ClassMoments,
    posterior: StudentPosterior,
    names: list,
    classes: np.ndarray,
    level: float,
) -> pd.DataFrame:
    """Each class's mean and standard deviation, with their exact t and chi-squared intervals."""
    strength, location, scale, varies = posterior
    std, (low, high) = np.sqrt(scale) * varies, tails(level)
    reach = stdtrit(strength, high) * std / np.sqrt(strength)
    figures = {
        "count": moments.weight,
        "mean": location,
        "mean_low": location - reach,
        "mean_high": location + reach,
        "std": std,
        "std_low": std * np.sqrt(strength / chdtri(strength, low)),
        "std_high": std * np.sqrt(strength / chdtri(strength, high)),
    }
    index = pd.MultiIndex.from_product([names, classes], names=["feature", "class"])
    return pd.DataFrame({name: table.T.ravel() for name, table in figures.items()}, index=index)
