"""How forecasts of variance and of losses have done. Rows whose horizons overlap count for less."""

import math

import numpy as np

from _regimes_base.inference import UNKNOWN, Estimate, Mean, lags_for, newey_west, proportion

_FEWEST_BREACHES = 5  # for a test of their size


def qlike(outcomes: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    """Each day's ``y/f - ln(y/f) - 1``; missing where either is zero, as it would be infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = outcomes / forecasts
        losses = ratios - np.log(ratios) - 1
    return np.where(np.isfinite(losses), losses, np.nan)


def score(losses: np.ndarray, mixed: np.ndarray, horizon: int) -> dict[str, float]:
    """A model's QLIKE, and Diebold and Mariano's test against the mix on the days of both."""
    both = ~np.isnan(losses + mixed)
    losses, mixed = losses[both], mixed[both]
    own, gain = _mean(losses, horizon), _mean(losses - mixed, horizon)
    return {
        "days": len(losses),
        **own.estimate().columns("qlike"),
        "mix_ratio": 1 - gain.value / own.value,
        "t": gain.t,
        "p_value": gain.p_value,
    }


def breach_rate(events: np.ndarray, horizon: int) -> Estimate:
    """With no breach, or nothing else, the overlap cannot be measured, so all of it is assumed."""
    varied = events.any() and not events.all()
    return proportion(events if varied else events[::horizon], 0.95, lags_for(horizon))


def breach_record(
    losses: np.ndarray,
    limits: np.ndarray,
    shortfalls: np.ndarray,
    days: np.ndarray,
    horizon: int,
    tail: float,
) -> dict[str, float]:
    """How often the losses of ``days`` passed their limits, in what order, and by how much."""
    breached = losses > limits
    events = breached[days].astype(np.float64)
    n, count = len(events), int(events.sum())
    varied, overlap = 0 < count < n, float(horizon)
    if varied and horizon > 1:
        measured = newey_west(events, lags_for(horizon)).error ** 2 * n / events.var()
        overlap = min(max(measured, (horizon + 1) / 3), horizon)
    paired = days[:-horizon] & days[horizon:]
    clustering = _independence(breached[:-horizon][paired], breached[horizon:][paired])
    size = _shortfall_ratio(
        (losses / shortfalls)[days], (1 - limits / shortfalls)[days], events, horizon
    )
    return {
        "days": n,
        "breaches": count,
        **breach_rate(events, horizon).columns("rate"),
        "kupiec_p": _chi_square(_deviance(count, n, tail) / overlap) if n else math.nan,
        "christoffersen_p": _chi_square(clustering / overlap) if varied else math.nan,
        **(size.estimate() if count else UNKNOWN).columns("shortfall_ratio"),
        "shortfall_p": Mean(size.value - 1, size.error).p_value,
    }


def _mean(values: np.ndarray, horizon: int) -> Mean:
    """Newey and West's error is far too small on a sample that is only a few lags long."""
    mean = newey_west(values, lags_for(horizon))
    return mean if len(values) >= 4 * lags_for(horizon) else Mean(mean.value, math.nan)


def _shortfall_ratio(
    ratios: np.ndarray, excess: np.ndarray, events: np.ndarray, horizon: int
) -> Mean:
    """The mean loss on a breach over its expected shortfall, which should be one.

    ``excess`` is the share of each expected shortfall that lies beyond the value at risk.
    """
    breaches = np.flatnonzero(events)
    if not len(breaches):
        return Mean(math.nan, math.nan)
    mean = float(ratios[breaches].mean())
    separate = 1 + np.count_nonzero(np.diff(breaches) >= horizon)
    if separate < _FEWEST_BREACHES:
        return Mean(mean, math.nan)
    error = newey_west(events * (ratios - mean), lags_for(horizon)).error / events.mean()
    # A few mild breaches would pass for a narrow tail, so it is taken as exponential at least.
    return Mean(mean, max(error, float(excess[breaches].mean()) / math.sqrt(separate)))


def _independence(earlier: np.ndarray, later: np.ndarray) -> float:
    """Christoffersen's likelihood ratio: does a breach change the chance of the next?"""
    if not later.any() or later.all():
        return 0.0
    groups = later[earlier], later[~earlier]
    return sum(_deviance(int(group.sum()), len(group), float(later.mean())) for group in groups)


def _deviance(count: int, n: int, chance: float) -> float:
    """Twice the log-likelihood that ``chance`` loses to the observed frequency."""
    sides = (count, chance), (n - count, 1 - chance)
    return 2 * sum(seen * math.log(seen / (n * expected)) for seen, expected in sides if seen)


def _chi_square(statistic: float) -> float:
    """The p-value, on one degree of freedom."""
    return math.erfc(math.sqrt(max(statistic, 0.0) / 2))
