"""A two-group Bayesian mixture of the class and the best few of many binary features."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from _regimes_base.checks import positive_number, true_or_false
from _regimes_base.progress import track
from _regimes_base.threads import chunks, run_threads

from ._adjustment import Adjustment
from ._base import ScreenedClassifier
from ._chain import Chain, Problem
from ._convergence import LEAST_DRAWS
from ._forecast import Components
from ._priors import concentration_grid
from ._trace import MixtureTrace

MAX_CORRECTED_ROWS = 30_000  # the correction's time and memory grow as the rows to the power 1.5
_WORK_PER_ROUND = 20_000  # between looks at the progress bar and at Ctrl-C


class BayesianMixture(ScreenedClassifier):
    """Two hidden groups that explain both the class and the ``k`` best of ``p`` features.

    Use it in place of :class:`SelectionCorrectedNB` when the kept features overlap, and there are
    at most a few thousand rows.

    Within a group the class and the features are independent, with the priors and the correction
    of :class:`SelectionCorrectedNB`; the class has its own concentration, ``alpha0``. Unlike
    naive Bayes, it lets the features be correlated within a class. The posterior is sampled by
    Gibbs and Metropolis updates, and a ``ConvergenceWarning`` says if the chains disagree.

    Parameters
    ----------
    k, correction, n_alpha, alpha_shape, alpha_rate, theta_margin, n_nodes
        As in :class:`SelectionCorrectedNB`.
    n_iter, burn_in : int
        Each chain's iterations, and how many of the first are left out of forecasts.
    random_state : int, optional
        The same seed gives the same draws on any number of threads.
    n_chains : int
        Independent chains, whose draws are pooled.
    approximate : bool
        Leave the correction out of the label updates, as R's predmixcor does by default. That is
        not the posterior, and has moved probabilities by 0.10.
    n_alpha0 : int
        The number of equally probable values of ``alpha0``.
    common_alpha : bool
        Give the class the features' ``alpha``.
    n_sweeps : int
        Updates of every ``theta``, every label and both concentrations in an iteration.
    theta_steps, theta_width : int, float
        Metropolis steps in an update of a ``theta``, and the half-width of their proposal.
    n_jobs : int, optional
        Threads; every core by default.
    progress : bool
        Show a bar on long runs, in a terminal or a notebook.

    Attributes
    ----------
    selected_, correlations_, cuts_, cutoff_, alpha_grid_, alpha_posterior_
        As in :class:`SelectionCorrectedNB`.
    alpha0_grid_ : ndarray
        The values of ``alpha0``.
    trace_ : MixtureTrace
        Every state of every chain. Its ``summary()`` has R-hat and the effective sample size.
    acceptance_ : ndarray
        For each chain, the share of iterations after burn-in that the exact correction accepted.

    See Also
    --------
    SelectionCorrectedNB : Faster, and nothing in it is random.
    MixtureTrace : Whether the chains agree.

    Notes
    -----
    With thousands of rows and weak features, chains can settle on neighbouring values of ``alpha``
    and stay there. Forecasts rest on ``signal``, which mixes much sooner, so read its row of the
    trace first. The exact correction takes time as about the rows to the power of 1.5, and more
    than 30,000 rows are refused.

    References
    ----------
    Li (2007), "Bayesian Classification and Regression with High Dimensional Features", PhD thesis,
    University of Toronto, chapter 2.

    Examples
    --------
    >>> from classifiers import make_mixture_data
    >>> X_train, X_test, y_train, y_test = make_mixture_data(alpha=3)
    >>> model = BayesianMixture(k=5).fit(X_train, y_train)
    >>> model.score(X_test, y_test) > 0.75, model.trace_.converged
    (True, True)
    """

    def __init__(
        self,
        k: int = 5,
        correction: bool = True,
        n_alpha: int = 30,
        n_iter: int = 200,
        burn_in: int = 100,
        random_state: int | np.random.RandomState | None = 0,
        *,
        n_chains: int = 4,
        approximate: bool = False,
        alpha_shape: float = 0.5,
        alpha_rate: float = 5.0,
        n_alpha0: int = 100,
        common_alpha: bool = False,
        n_sweeps: int = 10,
        theta_steps: int = 20,
        theta_width: float = 0.1,
        theta_margin: float = 0.0,
        n_nodes: int = 32,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        self.k = k
        self.correction = correction
        self.n_alpha = n_alpha
        self.n_iter = n_iter
        self.burn_in = burn_in
        self.random_state = random_state
        self.n_chains = n_chains
        self.approximate = approximate
        self.alpha_shape = alpha_shape
        self.alpha_rate = alpha_rate
        self.n_alpha0 = n_alpha0
        self.common_alpha = common_alpha
        self.n_sweeps = n_sweeps
        self.theta_steps = theta_steps
        self.theta_width = theta_width
        self.theta_margin = theta_margin
        self.n_nodes = n_nodes
        self.n_jobs = n_jobs
        self.progress = progress

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_counts("n_iter", "n_chains", "n_alpha0", "n_sweeps", "theta_steps")
        self._check_counts("burn_in", least=0)
        positive_number("theta_width", self.theta_width)
        true_or_false("approximate", self.approximate)
        true_or_false("common_alpha", self.common_alpha)
        if self.n_iter < self.burn_in + LEAST_DRAWS:
            raise ValueError(
                f"n_iter counts the burn-in too, so it must be at least burn_in + {LEAST_DRAWS} "
                f"= {self.burn_in + LEAST_DRAWS}; got {self.n_iter}."
            )

    def _posterior(
        self, bits: np.ndarray, y: np.ndarray, adjustment: Adjustment | None
    ) -> Components:
        if adjustment and len(y) > MAX_CORRECTED_ROWS:
            raise ValueError(
                f"The corrected mixture takes up to {MAX_CORRECTED_ROWS:,} rows, and X has "
                f"{len(y):,}. Use fewer rows, or SelectionCorrectedNB."
            )
        self.alpha0_grid_ = self.alpha_grid_
        if not self.common_alpha:
            self.alpha0_grid_ = concentration_grid(self.n_alpha0, self.alpha_shape, self.alpha_rate)
        self._sample(self._problem(bits, y, adjustment))
        trace = self.trace_
        if not trace.converged:
            warnings.warn(
                f"{trace.title}. Raise n_iter or n_sweeps.", ConvergenceWarning, stacklevel=3
            )
        self.alpha_posterior_ = (trace.alpha[trace.kept].reshape(-1, 1) == self.alpha_grid_).mean(0)
        rates, log_weights = trace.rates(), np.log1p(trace.sizes[trace.kept])
        return Components.from_rates(log_weights, rates[..., 0], rates[..., 1:])

    def _draw(
        self, n_draws: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sizes = self.trace_.sizes[self.trace_.kept]
        chosen = tuple(rng.integers(length, size=n_draws) for length in sizes.shape[:2])
        a, b = self.trace_.rate_posteriors()
        rates, weights = rng.beta(a[chosen], b[chosen]), rng.gamma(sizes[chosen] + 1)
        return weights / weights.sum(axis=1, keepdims=True), rates[..., 0], rates[..., 1:]

    def _problem(self, bits: np.ndarray, y: np.ndarray, adjustment: Adjustment | None) -> Problem:
        largest_excess = len(y) // 4
        guide = np.zeros((self.n_alpha, largest_excess + 2))
        if adjustment and not self.approximate:
            guide = adjustment.guide(self.n_jobs, self.progress)
        return Problem(
            data=np.ascontiguousarray(np.column_stack([y, bits]), dtype=np.uint8),
            grids=(self.alpha_grid_, np.empty(0) if self.common_alpha else self.alpha0_grid_),
            adjustment=adjustment,
            approximate=self.approximate,
            guide=guide,
            burn_in=self.burn_in,
            n_sweeps=int(self.n_sweeps),
            metropolis=(int(self.theta_steps), float(self.theta_width), float(self.theta_margin)),
        )

    def _sample(self, problem: Problem) -> None:
        n_rows, n_columns = problem.data.shape
        trace = MixtureTrace.empty(self.n_chains, self.n_iter, self.burn_in, n_rows, n_columns)
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):  # scikit-learn's kind, which cannot spawn
            seed = seed.randint(2**31)
        generators = np.random.default_rng(seed).spawn(self.n_chains)
        chains = [Chain(problem, trace, number, rng) for number, rng in enumerate(generators)]
        rounds = chunks(self.n_iter, _WORK_PER_ROUND // (n_rows + 50 * n_columns) + 1)
        for done in track(rounds, len(rounds), "Sampling the mixture", self.progress):
            iterations = range(done.start + 1, done.stop + 1)
            run_threads(partial(Chain.advance, iterations=iterations), chains, self.n_jobs)
        undone = np.array([chain.n_undone for chain in chains])
        self.trace_, self.acceptance_ = trace, 1 - undone / (self.n_iter - self.burn_in)
