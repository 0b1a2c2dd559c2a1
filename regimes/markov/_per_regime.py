"""A chain of up and down days inside each regime, and the chain of the regimes themselves."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _regimes_base.frames import dated, dated_like
from _regimes_base.results import Result
from _regimes_base.series import periods_per_year

from . import _plots
from ._chain import MarkovChain
from ._tables import log_evidence

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class RegimeChains(Result):
    """What :func:`regime_chains` finds.

    Attributes
    ----------
    direction : dict
        For each regime, the chain of the directions that start on its days.
    regime : MarkovChain
        The chain of the labels.
    yesterday_matters : dict
        For each regime, the log Bayes factor of its chain against independent days.
    regimes_differ : float
        The log Bayes factor of a chain for each regime against one for all. Above 3 is strong
        evidence for, and below -3 strong evidence against.
    periods_per_year : float
        What the dates imply.
    """

    direction: dict[Hashable, MarkovChain]
    regime: MarkovChain
    yesterday_matters: dict[Hashable, float]
    regimes_differ: float
    periods_per_year: float = 252

    @property
    def title(self) -> str:
        return f"Direction by regime (log Bayes factor that they differ: {self.regimes_differ:.1f})"

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """:meth:`summary` at its default level, computed once."""
        return self.summary()

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each regime's transitions, with their counts and credible intervals."""
        tables = {name: chain.interval(level) for name, chain in self.direction.items()}
        table = pd.concat(tables, names=["regime"]).droplevel(1)
        return table.set_index(["from", "to"], append=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The chance of an up day after each direction, by regime, with credible intervals."""
        return _plots.plot_directions(
            self.transitions, self.yesterday_matters, self.periods_per_year, ax
        )


def regime_chains(directions: pd.Series, labels: pd.Series, *, prior: float = 1.0) -> RegimeChains:
    """Fit a Markov chain to the directions in each regime, and one to the regimes.

    Use it to ask whether today's direction says anything of tomorrow's. It ignores the size of the
    moves, so it is no test of profit.

    A transition belongs to the regime of the day on which it starts, whatever tomorrow's is.

    Parameters
    ----------
    directions : Series
        Each day's state, such as :func:`~regimes.directions` gives.
    labels : Series
        Each day's regime, matched by date.
    prior : float
        The Dirichlet prior's pseudo-count for each transition.

    See Also
    --------
    MarkovChain : What each chain can answer.
    strategies.edge_test : The test of a profit.

    References
    ----------
    Strelioff, Crutchfield and Huebler (2007), "Inferring Markov chains".

    Examples
    --------
    >>> moves = pd.Series(["up", "down", "up", "up", "down"])
    >>> labels = pd.Series(["low", "low", "high", "high", "high"])
    >>> regime_chains(moves, labels).direction["high"].counts.loc["up"].to_dict()
    {'down': 1, 'up': 1}
    """
    labels = dated(dated_like(directions, labels), "labels")
    directions = dated(directions, "directions")
    if not isinstance(labels, pd.Series):
        if len(labels) != len(directions):
            raise ValueError(
                f"There are {len(labels):,} labels without dates for {len(directions):,} "
                "directions. Give one for each, or two Series with dates."
            )
        labels = pd.Series(labels, index=pd.Series(directions).index)
    regime = MarkovChain.fit(labels, prior=prior)
    direction = {
        name: MarkovChain.fit(directions, where=labels.isin([name]), prior=prior)
        for name in regime.states
    }
    tables = [chain._data("A Bayes factor") for chain in direction.values()]
    apart = sum(log_evidence(*table) for table in tables)
    together = log_evidence(np.sum([counts for counts, _ in tables], axis=0), tables[0][1])
    return RegimeChains(
        direction=direction,
        regime=regime,
        yesterday_matters={name: chain.log_bayes_factor() for name, chain in direction.items()},
        regimes_differ=apart - together,
        periods_per_year=periods_per_year(labels.index),
    )
