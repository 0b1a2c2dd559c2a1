"""A first guess at the coming regime, and a Bayesian logistic regression that corrects it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from _regimes_base.inference import wilson
from classifiers.logistic import Cases, Logits, Plan, Prior, Walked, walk
from regimes.detectors import Detection

from . import _counting as counting
from . import _features as features
from . import _hidden_states as hidden_states
from ._features import AGE, DISTANCE, STATE, TODAY, VOLATILITY, Features, Variances
from ._outlook import SignalPath
from ._surprises import QUARTER, by_surprises

_FIRST_FIT = 2 * QUARTER
_TOLERANCE = 0.05  # leaves an error in the log-odds far below their uncertainty
# The priors are fixed: years of these slow features hold too few spells for the evidence to choose.
# A guess from the signal should be right within a quarter in log-odds, and one from counts a half.
_FINE, _CRUDE = Prior(alpha=25.0, intercept=16.0), Prior(alpha=4.0, intercept=4.0)
_RETURN_TRIPS = Prior(alpha=1.0, intercept=0.1)
_FINE_GROWTH, _CRUDE_GROWTH = 0.5, 0.1  # the less to correct, the fewer refits


def bars_needed(horizon: int) -> int:
    """The bars with a regime and a variance forecast that the first odds may need."""
    return QUARTER + horizon + _FIRST_FIT + 1


@dataclass(frozen=True)
class OddsModel:
    """The odds of one detection at one horizon. Arrays have an entry for each close.

    Attributes
    ----------
    guess : ndarray
        The first guess, a row a regime.
    knows_its_regimes : bool
        Whether they were named before they were seen. A user's are known only from the labels.
    if_usual, distance : ndarray or None
        The last day's guess had the variance been usual, unless it is from counts; and how near
        each day's signal is to a threshold, if there is one.
    """

    codes: np.ndarray
    horizon: int
    features: Features
    guess: np.ndarray
    knows_its_regimes: bool = False
    if_usual: np.ndarray | None = None
    distance: np.ndarray | None = None

    @classmethod
    def of(
        cls, found: Detection, view: SignalPath | None, market: Variances, horizon: int
    ) -> "OddsModel":
        """The guess comes from a signal's surprises, from an HMM's states, or else from counts."""
        labels = found.labels.array
        codes = labels.codes.astype(np.intp)
        with np.errstate(divide="ignore", invalid="ignore"):
            if hidden_states.is_of_volatility(found):
                guess = hidden_states.by_hidden_states(found, market.variance, horizon)
                usual = hidden_states.by_hidden_states(found, market.usual, horizon)[:, -1]
                market = market._replace(usual=np.exp(hidden_states.borders(found).mean(axis=0)))
                read = features.of_the_market(market)
                read += [(STATE, row) for row in features.log_odds(guess[1:])]
                return cls(codes, horizon, read, guess, if_usual=usual)
            read = features.of_the_market(market)
            if view is None:
                guess = counting.what_followed(codes, len(labels.categories), horizon).T
                read += features.of_the_state(found, codes, market)
                return cls(codes, horizon, read, guess, found.causality == "built in")
            first = int(((codes >= 0) & (market.variance > 0)).argmax())
            guess, if_usual, distance = by_surprises(view, market, first, horizon)
            read += [(DISTANCE, row) for row in features.log_odds(guess[1:])]
        return cls(codes, horizon, read, guess, if_usual=if_usual, distance=distance)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """The regime ``horizon`` rows later, or -1."""
        return np.append(self.codes, np.full(self.horizon, -1))[self.horizon :]

    @property
    def is_too_short(self) -> bool:
        """Whether the history ends before the first fit, so that there are no odds to read."""
        return len(self.codes) - self._start <= _FIRST_FIT

    @cached_property
    def walked(self) -> Walked:
        """The regression that corrects the guess, walked forward."""
        with np.errstate(divide="ignore"):
            offsets = np.log(self.guess[:, self._start :], order="C")
        if self._is_fine:
            return self._walk(*self._lesson(self.features, self.outcomes, offsets), _FINE)
        # A regime's first appearance, which no count could foresee, is not a fault to correct.
        foreseen = self.guess[self.outcomes, np.arange(len(self.outcomes))] > 0
        foreseen &= np.isin(self.outcomes, features.first_regimes(self.codes))
        outcomes = np.where(foreseen, self.outcomes, -1)
        return self._walk(*self._lesson(self.features, outcomes, offsets), _CRUDE)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """A row a day and a column a regime."""
        return self.padded(self.walked.logits.probabilities())

    def bounds(self, level: float, last_days: slice) -> list[np.ndarray]:
        """The low and the high ends of `probabilities`, NaN on all but the ``last_days``."""
        low, high = map(self.padded, self.walked.logits.at(last_days).bounds(level))
        if self.knows_its_regimes:
            # A regime that has not come yet is counted at zero, but it is not impossible.
            tries = np.cumsum(self.codes >= 0) / self.horizon
            for day in np.flatnonzero((high == 0).any(axis=1)):
                doubt = wilson(0.0, tries[day], level).high
                low[day] *= 1 - doubt
                high[day, high[day] == 0] = doubt
        return [low, high]

    @cached_property
    def has_switched(self) -> np.ndarray:
        """1 if the regime changes within the horizon, 0 if not, and -1 if that is unknown."""
        h, switched = self.horizon, np.full(len(self.codes), -1)
        changes, gaps = np.cumsum(np.diff(self.codes, prepend=-2) != 0), np.cumsum(self.codes < 0)
        is_known = (gaps[h:] == gaps[:-h]) & (self.codes[:-h] >= 0)
        switched[:-h] = np.where(is_known, changes[h:] > changes[:-h], -1)
        return switched

    def return_trips(self, days: slice) -> Logits:
        """The odds that a regime which is still in force at the horizon was left on the way.

        Each fit starts afresh, so the last day alone has the bits that it has among all.
        """
        read = [(TODAY, features.log_odds(self.of_own_regime(self.guess.T)))]
        if self.distance is not None:
            read.append((DISTANCE, self.distance))
        else:
            read.append((AGE, features.log_age(self.codes)))
            read.append((STATE, features.log_odds(self.of_own_regime(self.probabilities))))
        outcomes = np.where(self.outcomes == self.codes, self.has_switched, -1)
        if self.horizon == 1:
            outcomes = np.zeros_like(outcomes)
        cases, known, plan = self._lesson(read, outcomes, None)
        plan = replace(plan, rows=plan.rows[days], starts=plan.starts[days], stops=plan.stops[days])
        return self._walk(cases, known, plan, _RETURN_TRIPS, afresh=True).logits

    def of_own_regime(self, table: np.ndarray) -> np.ndarray:
        """From a row for each of the last days, the entry of that day's regime."""
        return table[np.arange(len(table)), self.codes[len(self.codes) - len(table) :]]

    def padded(self, rows: np.ndarray) -> np.ndarray:
        """The last days' ``rows``, with NaN on the earlier days and those without a forecast."""
        table = np.full((len(self.codes), *rows.shape[1:]), np.nan)
        table[len(table) - len(rows) :] = rows
        table[~self._usable] = np.nan
        return table

    @cached_property
    def rival(self) -> int:
        """The likeliest regime at the last day's horizon, other than its own."""
        latest = self.probabilities[-1]
        return int(np.where(np.arange(len(latest)) == self.codes[-1], -1.0, latest).argmax())

    def drivers(self) -> dict[str, float]:
        """Each feature's share of the last day's log-odds of the rival against its own regime."""
        today, rival = self.codes[-1], self.rival
        if rival == today or not (self._usable[-1] and self.guess[rival, -1]):
            return {}
        guess, posterior = self.guess[:, -1], self.walked.posterior
        usual = guess if self.if_usual is None else self.if_usual
        whole, start = (float(np.log(each[rival] / each[today])) for each in (guess, usual))
        mode = posterior.coefficients(len(guess))
        values = posterior.standardised(features.table_of(self.features, slice(-1, None)))[0]
        intercept, *terms = (values * (mode[rival] - mode[today])).tolist()
        effects = {TODAY if self.distance is None else DISTANCE: start + intercept}
        effects[VOLATILITY] = whole - start
        for (name, _), term in zip(self.features, terms, strict=True):
            effects[name] = effects.get(name, 0.0) + term
        return effects

    @property
    def _is_fine(self) -> bool:
        """Whether the guess reads the variance forecast, and so needs little correction."""
        return self.if_usual is not None

    @cached_property
    def _usable(self) -> np.ndarray:
        """The days with a regime, a first guess and a variance forecast."""
        return (self.codes >= 0) & np.isfinite(self.guess.sum(axis=0) + self.features[0][1])

    @cached_property
    def _start(self) -> int:
        return int(self._usable.argmax()) if self._usable.any() else len(self.codes)

    def _lesson(
        self, read: Features, outcomes: np.ndarray, offsets: np.ndarray | None
    ) -> tuple[Cases, np.ndarray, Plan]:
        """What a regression learns from, and when. Without offsets, there are two classes."""
        table = features.table_of(read, slice(self._start, None))
        n_classes = 2 if offsets is None else len(offsets)
        # The indicator of a rare regime must not be scaled up.
        cases = Cases(table, np.full(len(table), self._is_fine), n_classes, offsets)
        outcomes = np.where(self._usable, outcomes, -1)[self._start :]
        growth = _FINE_GROWTH if self._is_fine else _CRUDE_GROWTH
        return cases, outcomes, Plan.of(outcomes, _FIRST_FIT, QUARTER, None, self.horizon, growth)

    def _walk(
        self, cases: Cases, outcomes: np.ndarray, plan: Plan, prior: Prior, afresh: bool = False
    ) -> Walked:
        return walk(cases, outcomes, plan, prior, tolerance=_TOLERANCE, afresh=afresh)
