"""Naive Bayes on the best few of many binary features, corrected for having picked them."""

import math

import numpy as np
from scipy import special

from ._adjustment import Adjustment
from ._base import ScreenedClassifier
from ._forecast import Components
from ._priors import theta_nodes


class SelectionCorrectedNB(ScreenedClassifier):
    """Naive Bayes on the ``k`` best of ``p`` features, without the overconfidence of picking them.

    Use it when you keep a few of many features, and give it all that you tried.

    Feature j is a one with chance ``phi[c, j] ~ Beta(alpha * theta[j], alpha * (1 - theta[j]))``
    in class c, so a large ``alpha`` means weak features. The kept features alone suggest too
    small an ``alpha``. The correction multiplies its likelihood by ``A ** (p - k)``, where ``A``
    is the chance that a feature's correlation with the class is no larger than the weakest kept.
    Nothing is sampled: ``alpha`` is summed over a grid, and ``theta`` by quadrature.

    Parameters
    ----------
    k : int
        How many features to keep. Columns that are not 0/1 are cut at their training medians.
    correction : bool
        False gives the plain model, which forgets the discarded features.
    n_alpha : int
        The number of equally probable values of ``alpha``.
    alpha_shape, alpha_rate : float
        The gamma prior of ``1 / alpha``.
    theta_margin : float
        ``theta`` is uniform between this and one minus this.
    n_nodes : int
        Gauss-Legendre nodes over ``theta`` in ``A``.
    n_jobs : int, optional
        Threads for forecasting; every core by default.

    Attributes
    ----------
    selected_, correlations_, cuts_ : ndarray
        The kept columns, best first; :meth:`selection` gives them as a table with their names.
    cutoff_ : float
        The smallest absolute correlation kept.
    alpha_grid_, alpha_posterior_ : ndarray
        The values of ``alpha`` and their posterior probabilities.
    class_count_, feature_count_ : ndarray
        The training rows in each class, and the ones in each (class, kept feature).

    See Also
    --------
    BayesianMixture : Lets the kept features be correlated.
    pattern_features : Thousands of patterns to select from.

    References
    ----------
    Li, Zhang and Neal (2008), "A method for avoiding bias from feature selection with application
    to naive Bayes classification models".

    Examples
    --------
    Ten features picked from pure noise look telling only to the plain model.

    >>> rng = np.random.default_rng(0)
    >>> X, y = rng.random((400, 5000)) < 0.5, np.arange(400) % 2
    >>> for correction in (False, True):
    ...     model = SelectionCorrectedNB(k=10, correction=correction).fit(X[:200], y[:200])
    ...     print(f"expects {model.predict_proba(X[200:]).min(axis=1).mean():.1f} wrong")
    expects 0.3 wrong
    expects 0.5 wrong
    """

    def __init__(
        self,
        k: int = 10,
        correction: bool = True,
        n_alpha: int = 30,
        *,
        alpha_shape: float = 0.5,
        alpha_rate: float = 5.0,
        theta_margin: float = 0.0,
        n_nodes: int = 32,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.correction = correction
        self.n_alpha = n_alpha
        self.alpha_shape = alpha_shape
        self.alpha_rate = alpha_rate
        self.theta_margin = theta_margin
        self.n_nodes = n_nodes
        self.n_jobs = n_jobs

    def _posterior(
        self, bits: np.ndarray, y: np.ndarray, adjustment: Adjustment | None
    ) -> Components:
        self.class_count_ = sizes = np.bincount(y)
        self.feature_count_ = np.array([bits[~y].sum(axis=0), bits[y].sum(axis=0)])
        # Many features share a count, and the log-gamma function is most of the work.
        self._distinct = [np.unique(ones, return_inverse=True) for ones in self.feature_count_]
        log_evidence, rates = np.empty(self.n_alpha), np.empty((self.n_alpha, 2, bits.shape[1]))
        for index, alpha in enumerate(self.alpha_grid_):
            log_evidence[index], thetas, chances = self._integrate_theta(alpha)
            # A forecast is linear in each theta, so its posterior mean is all that is needed.
            mean = np.einsum("jn,n->j", chances, thetas)
            rates[index] = (alpha * mean + self.feature_count_) / (alpha + sizes[:, None])
        if adjustment:
            log_evidence += adjustment.log_factor((sizes[0], 0, 0, sizes[1]))
        self.alpha_posterior_ = special.softmax(log_evidence)
        log_weights = log_evidence[:, None] - log_evidence.max() + np.log(sizes + 1)
        return Components.from_rates(log_weights, np.tile([0.0, 1.0], self.n_alpha), rates)

    def _draw(
        self, n_draws: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ones, zeros = self.feature_count_, self.class_count_[:, None] - self.feature_count_
        counts, rates = rng.multinomial(n_draws, self.alpha_posterior_), []
        for alpha, count in zip(self.alpha_grid_[counts > 0], counts[counts > 0], strict=True):
            _, thetas, chances = self._integrate_theta(alpha)
            theta = np.array([rng.choice(thetas, count, p=row) for row in chances]).T[:, None]
            rates.append(rng.beta(alpha * theta + ones, alpha * (1 - theta) + zeros))
        shares = rng.dirichlet(self.class_count_ + 1, n_draws)
        return shares, np.tile([0.0, 1.0], (n_draws, 1)), np.concatenate(rates)

    def _integrate_theta(self, alpha: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The log-likelihood of ``alpha``, nodes of theta, and each feature's posterior on them."""
        sizes = self.class_count_
        # The integrand's peak narrows as the root of the rows that bear on theta, of which a class
        # has at most about alpha. Three nodes for each unit of that root err by about e^-18.
        informative = (sizes * (alpha + 1) / (sizes + alpha)).sum()
        n_nodes = 8 * math.ceil(3 * math.sqrt(informative) / 8) + 16
        thetas, weights = theta_nodes(n_nodes, self.theta_margin)
        a, b = alpha * thetas, alpha * (1 - thetas)
        log_terms = np.log(weights) - 2 * special.betaln(a, b)
        for (distinct, which), size in zip(self._distinct, sizes, strict=True):
            count = distinct[:, None]
            log_beta = special.gammaln(a + count) + special.gammaln(b + (size - count))
            log_terms = log_terms + (log_beta - special.gammaln(alpha + size))[which]
        peaks = log_terms.max(axis=1, keepdims=True)
        terms = np.exp(log_terms - peaks)
        totals = terms.sum(axis=1, keepdims=True)
        return (peaks + np.log(totals)).sum(), thetas, terms / totals
