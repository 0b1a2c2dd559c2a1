"""Weigh several forecasts by how they have done together so far."""

import numpy as np

from _regimes_base.schedule import Schedule
from regimes.models._har import WORST_ERROR

_SPREAD = 0.4  # leaves the weight of one of two models as uncertain as a uniform draw
# That of a squared normal. A past with smaller errors has probably just not met its crash.
_LEAST_NOISE = 2.0


def mix(
    forecasts: np.ndarray, trust: np.ndarray, outcomes: np.ndarray, schedule: Schedule
) -> tuple[np.ndarray, np.ndarray]:
    """The mixed forecast, and the weights: like ``forecasts``, a row a model and a column a day.

    The weights start in proportion to ``trust``, and move at each refit by the outcomes known
    then. A model is left out on a day for which it has no forecast.
    """
    present = forecasts > 0
    forecasts, start = np.where(present, forecasts, 0.0), trust / trust.sum()
    served = [refit.served for refit in schedule.refits()]
    windows = schedule.bounds(np.array([rows.start for rows in served]))
    with np.errstate(divide="ignore", invalid="ignore"):
        first_mix, first_weights = _blend(forecasts, start[:, None] * present)
        known = np.isfinite(outcomes / first_mix)
        gaps = np.where(present & known, forecasts / first_mix - 1, 0.0)
        columns = np.vstack(
            [gaps, np.where(known, np.minimum(outcomes / first_mix - 1, WORST_ERROR), 0.0)]
        )
        products = _window_sums(columns[:, None] * columns, *windows)
        refitted = _step(start, products, _window_sums(known, *windows), schedule.horizon)

        weights = np.full(forecasts.shape, np.nan)
        weights[:, schedule.first :] = refitted.T.repeat([s.stop - s.start for s in served], axis=1)
        weights *= present
        return _blend(forecasts, np.where(weights.sum(axis=0) == 0, first_weights, weights))


def _step(start: np.ndarray, products: np.ndarray, counts: np.ndarray, horizon: int) -> np.ndarray:
    """For each refit, one scoring step from ``start`` towards the least QLIKE, held by a prior.

    ``products`` are those of each model's gap from the first mix and, last, of that mix's error.
    """
    gaps, gains, errors = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
    # A model with twice the error stays out, or a tiny weight would undo its wrong units.
    credible = np.diagonal(gaps, axis1=1, axis2=2) - 2 * gains <= errors[:, None]
    # Overlapping outcomes repeat each error for a horizon's worth of rows.
    noise = horizon * np.maximum(errors / np.maximum(counts, 1), _LEAST_NOISE)
    prior = np.eye(len(start)) * (noise / _SPREAD**2)[:, None, None]
    information = gaps * credible[:, None] * credible[:, :, None] + prior
    steps = np.linalg.solve(information, (gains * credible)[..., None])[..., 0]
    return np.maximum(start * (1 - steps.sum(axis=1, keepdims=True)) + steps, 0.0) * credible


def _blend(forecasts: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weights = weights / weights.sum(axis=0)
    return (weights * forecasts).sum(axis=0), weights


def _window_sums(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Sums over windows of the last axis, with the window as the first axis."""
    return np.moveaxis(_sums_before(values, stops) - _sums_before(values, starts), -1, 0)


def _sums_before(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Adding up the stretches between ``rows`` is several times as fast as a running sum."""
    cuts = np.union1d(0, rows)
    sums = np.zeros((*values.shape[:-1], len(cuts)))
    np.add.reduceat(values[..., : cuts[-1]], cuts[:-1], axis=-1, out=sums[..., 1:])
    return sums.cumsum(axis=-1)[..., cuts.searchsorted(rows)]
