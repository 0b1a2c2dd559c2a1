"""Hansen's test for superior predictive ability, and Romano and Wolf's step-down p-values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from _regimes_base.inference import SIGNIFICANCE
from _regimes_base.results import Result
from _regimes_base.threads import chunks, map_threads

from ._moments import as_rows, describe
from ._records import LuckRecords, gather, merge
from ._weights import common_block, draw_weights

_VARIANTS_AT_ONCE = 256
_VARIANTS_FOR_BLOCK = 25
_ROWS_SUMMARISED = 10


@dataclass(frozen=True, repr=False, eq=False)
class SPATest(Result):
    """Whether the best of many variants beats the benchmark by more than luck.

    Attributes
    ----------
    p_value : float
        Hansen's consistent p-value of "no variant beats the benchmark".
    p_lower, p_upper : float
        Its bounds: with every losing variant taken as a loser, and with none. Go by ``p_upper``
        if the variants include both a rule and its opposite.
    table : DataFrame
        A row a variant: its ``mean`` return over the benchmark, ``t``, and Romano and Wolf's
        ``p_adjusted``, of which the smallest is ``p_upper``.
    block : float
        The resamples' mean block length.
    """

    p_value: float
    p_lower: float
    p_upper: float
    table: pd.DataFrame
    block: float

    @property
    def title(self) -> str:
        finding = "The best" if self.p_value < SIGNIFICANCE else "None"
        return (
            f"{finding} of {len(self.table):,} variants beats the benchmark by more than luck "
            f"(p = {self.p_value:.3g})"
        )

    def summary(self) -> pd.DataFrame:
        """The variants with the strongest evidence."""
        return self.table.sort_values("t", ascending=False, kind="stable").head(_ROWS_SUMMARISED)


def spa_test(
    returns: pd.DataFrame | pd.Series | ArrayLike,
    *,
    benchmark: pd.Series | ArrayLike = 0.0,
    block: float | None = None,
    n_resamples: int = 1000,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> SPATest:
    """Test whether any variant beats the benchmark, counting every variant tried.

    Use it on the returns of a search of your own; :func:`romano_wolf` then says which variants.

    The statistic is the largest ``mean / standard error``. Its distribution without an edge comes
    from a stationary bootstrap that draws the same days for every variant, so near-copies of a
    variant cost almost nothing. It takes returns, where arch's ``SPA`` takes losses.

    Parameters
    ----------
    returns : DataFrame, Series or array
        Returns after costs, a column for every variant tried.
    benchmark : float or Series, default 0
        The return to beat on each day. Against 0, a rule that is mostly long passes on the
        market's drift alone: give it the market's returns.
    block : float, optional
        The mean block length; by default chosen from the returns.
    n_resamples : int, default 1000
        The smallest possible p-value is ``1 / (n_resamples + 1)``.
    random_state : int, default 0
    n_jobs : int, optional
        Threads; every core by default. The result does not depend on it.

    See Also
    --------
    romano_wolf : Which variants beat the benchmark.
    regimes.sweep : Runs a search and tests it.

    References
    ----------
    Hansen (2005), "A test for superior predictive ability".

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.01, (1000, 200))
    >>> test = spa_test(noise)
    >>> bool(test.table["t"].max() > 2), test.p_value < 0.05
    (True, False)
    """
    rows, names = as_rows(returns, benchmark)
    if block is None:
        block = common_block(rows[:: -(-len(rows) // _VARIANTS_FOR_BLOCK)])
    days = np.arange(rows.shape[1])
    weights = draw_weights(len(days), block, n_resamples, random_state)

    def examine(part: slice) -> LuckRecords:
        return gather(rows[part], describe(rows[part], block), weights, days)

    with threadpool_limits(1, "blas"):  # our threads already fill the cores
        evidence = merge(list(map_threads(examine, chunks(len(rows), _VARIANTS_AT_ONCE), n_jobs)))
    lower, consistent, upper = evidence.spa_p_values().tolist()
    table = {"mean": rows.mean(axis=1), "t": evidence.t, "p_adjusted": evidence.adjusted_p_values()}
    return SPATest(consistent, lower, upper, pd.DataFrame(table, names), block)


def romano_wolf(
    returns: pd.DataFrame | pd.Series | ArrayLike,
    *,
    benchmark: pd.Series | ArrayLike = 0.0,
    block: float | None = None,
    n_resamples: int = 1000,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.Series:
    """Each variant's one-sided p-value of beating the benchmark, adjusted for all the others.

    Use it in place of :func:`holm` when the variants resemble each other: it then finds more.

    Accepting every variant below 0.05 leaves a 5% chance of any false discovery. Each t is compared
    with the largest resampled t among the variants ranked no higher. The parameters are those of
    :func:`spa_test`.

    See Also
    --------
    spa_test : Whether any variant beats the benchmark.
    holm : For p-values that you already have.

    References
    ----------
    Romano and Wolf (2005), "Stepwise multiple testing as formalized data snooping".

    Examples
    --------
    >>> returns = np.random.default_rng(0).normal(0, 0.01, (1000, 50))
    >>> returns[:, [3, 7]] += 0.002
    >>> p_adjusted = romano_wolf(returns)
    >>> p_adjusted.index[p_adjusted < 0.05].tolist()
    [3, 7]
    """
    test = spa_test(
        returns,
        benchmark=benchmark,
        block=block,
        n_resamples=n_resamples,
        random_state=random_state,
        n_jobs=n_jobs,
    )
    return test.table["p_adjusted"]
