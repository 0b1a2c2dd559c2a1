"""The Dirichlet posterior of a categorical feature, and the forecasts made from such features."""

from typing import NamedTuple

import numpy as np

N_DRAWS = 4000


class Tally(NamedTuple):
    """How often a category occurred in each class (last axis), and what to set that against."""

    hits: np.ndarray
    totals: np.ndarray  # the rows of each class in which the feature had a value
    n_categories: np.ndarray | int

    def beta(self, alpha: float, overlap: int) -> tuple[np.ndarray, np.ndarray]:
        """The category's Beta posterior in each class, widened as ``overlap`` rows count as one."""
        rest = np.maximum(self.totals - self.hits, 0) + (self.n_categories - 1) * alpha
        return (self.hits + alpha) / overlap, rest / overlap

    def drawn_together(self, rows: float) -> "Tally":
        """With so many more rows for each category in each class, shared out as in all classes."""
        if not rows:
            return self
        hits, totals = (each.sum(axis=-1, keepdims=True) for each in (self.hits, self.totals))
        added = rows * self.n_categories
        shares = (hits + 1) / (totals + self.n_categories)
        return self._replace(hits=self.hits + added * shares, totals=self.totals + added)

    def predictive(self, alpha: float) -> np.ndarray:
        """P(category | class) = (hits + alpha) / (totals + n_categories * alpha)."""
        return (self.hits + alpha) / (self.totals + self.n_categories * alpha)


def log_shares(weights: np.ndarray) -> np.ndarray:
    """The log of each class's share of the last axis; minus infinity for no weight."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(weights / np.einsum("...c->...", weights)[..., None])


def normalise(log_joint: np.ndarray) -> np.ndarray:
    """Probabilities in proportion to ``exp(log_joint)``, which has a column a class."""
    # NumPy reduces a short last axis slowly, so the classes go first.
    by_class = np.array(log_joint.T, order="C")
    by_class -= by_class.max(axis=0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return by_class.T
