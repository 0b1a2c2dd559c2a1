"""Which days a bootstrap path draws: the iid, circular and stationary schemes."""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _regimes_base.checks import number, unknown, whole_number
from _regimes_base.frames import dated
from _regimes_base.kernels import kernel

from ._limits import MAX_HORIZON, check_size

METHODS = ("stationary", "circular", "iid")
LANES = 32  # paths that advance in step, so that the kernels' inner loops vectorise

Days: TypeAlias = NDArray[np.uint32]
Seed: TypeAlias = int | np.random.Generator

_ALWAYS = 2**31 - 1
_WINDOWS = 4096
_COUNTS_A_GROUP = 2 * MAX_HORIZON
_FEWEST_FOR_BLOCKS = 11


def optimal_block(values: ArrayLike, method: str = "stationary") -> float:
    """The automatic block length of Politis and White, with Patton's correction.

    Use it to see the block that :func:`bootstrap` would choose, or on absolute returns for one that
    keeps volatility's clusters.

    It equals ``arch.bootstrap.optimal_block_length``, which takes seconds to import, except
    that it is never under 1, and is 1 for constant or very short series.

    References
    ----------
    Politis and White (2004), "Automatic block-length selection for the dependent bootstrap".

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=2000)
    >>> round(optimal_block(noise)), round(optimal_block(np.convolve(noise, np.ones(10))))
    (1, 28)
    """
    if method not in METHODS:
        raise ValueError(unknown("method", method, METHODS))
    sample = np.asarray(dated(values, "values"), dtype=np.float64)
    if sample.ndim != 1 or not np.isfinite(sample).all():
        raise ValueError("A block length needs one series of finite numbers.")
    n = len(sample)
    if method == "iid" or n < _FEWEST_FOR_BLOCKS or sample.min() == sample.max():
        return 1.0
    centred = sample - sample.mean()

    def product(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.einsum("i,i", first, second))  # BLAS's sums vary with its threads

    # The window is twice the first lag that starts a run of negligible autocorrelations.
    run = max(5, int(math.log10(n)))
    negligible = 2 * math.sqrt(math.log10(n) / n)
    window = widest = math.ceil(math.sqrt(n)) + run
    quiet = 0
    for lag in range(widest):
        late, early = centred[lag + 1 :], centred[: -lag - 1]
        scale = math.sqrt(product(late, late) * product(early, early))
        small = abs(product(centred[lag:], centred[: n - lag])) < negligible * scale
        quiet = quiet + 1 if small else 0
        if quiet == run:
            window = min(2 * max(lag + 1 - run, 1), widest)
            break

    lags = np.arange(1, window + 1)
    flat_top = np.minimum(1.0, 2 * (1 - lags / window))
    weighted = 2 * flat_top * [product(centred[lag:], centred[:-lag]) for lag in lags]
    long_run = product(centred, centred) + weighted.sum()
    constant = 2 if method == "stationary" else 4 / 3
    with np.errstate(divide="ignore"):
        block = np.cbrt(2 * n / constant * ((lags * weighted).sum() / long_run) ** 2)
    return float(np.clip(block, 1.0, math.ceil(min(3 * math.sqrt(n), n / 3))))


def groups_of(n_paths: int) -> int:
    """How many groups of ``LANES`` hold so many paths."""
    return -(-n_paths // LANES)


def generator(random_state: Seed) -> np.random.Generator:
    """NumPy's generator for ``random_state``, with a plain error for a bad seed."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be a whole number of at least 0; got {random_state!r}."
        ) from None


@dataclass(frozen=True, repr=False, eq=False)
class Resampler:
    """Bootstrap paths as day numbers, drawn when asked for and never stored.

    Draws are a function of the seed, the path's number and the step. So a path is the same
    whatever others are drawn, in whichever order or thread, and a longer horizon only extends it.
    """

    n_days: int
    n_paths: int
    block: float
    seed: int
    coin_masks: NDArray[np.int32]
    day_shifts: Days
    restart_limits: NDArray[np.int32]  # a step starts a block if its coin is no more than this

    @classmethod
    def of(
        cls,
        n_days: int,
        n_paths: int,
        block: float,
        *,
        method: str = "stationary",
        horizon: int | None = None,
        random_state: Seed = 0,
    ) -> Self:
        """``n_paths`` paths of ``horizon`` days (by default ``n_days``) out of ``n_days``."""
        if method not in METHODS:
            raise ValueError(unknown("method", method, METHODS))
        n_paths, horizon = check_size(n_paths, n_days if horizon is None else horizon)
        if method == "iid" and block != 1:
            raise ValueError('The "iid" method draws single bars. Drop block, or change method.')
        if method == "circular":
            block = whole_number("block", block, 1, n_days)
            limits = np.where(np.arange(horizon) % block == 0, _ALWAYS, -1)
        else:
            block = number("block", block, 1, n_days)
            limits = np.full(horizon, int(_ALWAYS / block))
            limits[0] = _ALWAYS
        random = generator(random_state)
        return cls(
            n_days=n_days,
            n_paths=n_paths,
            block=block,
            seed=int(random.integers(2**62)),
            coin_masks=random.integers(_ALWAYS, size=_WINDOWS + LANES, dtype=np.int32),
            day_shifts=random.integers(n_days, size=_WINDOWS + LANES, dtype=np.uint32),
            restart_limits=limits.astype(np.int32),
        )

    @property
    def horizon(self) -> int:
        return len(self.restart_limits)

    def lanes(self, groups: slice) -> Days:
        """The days of these groups of paths, in the shape (groups, horizon, LANES)."""
        days = np.empty((groups.stop - groups.start, self.horizon, LANES), dtype=np.uint32)
        counter = self.seed + groups.start * _COUNTS_A_GROUP
        _draw(counter, self.coin_masks, self.day_shifts, self.restart_limits, self.n_days, days)
        return days


@kernel
def _random_bits(counter: int) -> np.uint64:
    """The ``counter``-th output of SplitMix64 (Steele, Lea and Flood)."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _draw(
    counter: int,
    coin_masks: NDArray[np.int32],
    day_shifts: Days,
    restart_limits: NDArray[np.int32],
    n_days: int,
    days: Days,
) -> None:
    """At each step a path either starts a block on a random day or moves on, wrapping around.

    A group draws one coin and one day a step. Its paths make their own from them with a random
    window of ``coin_masks`` and ``day_shifts``: masked or shifted, a uniform draw stays uniform
    and no longer resembles its neighbour's, at a third of the cost of a generator for each.
    """
    n, half = np.uint32(n_days), np.uint64(32)
    for group in range(len(days)):
        drawn = days[group]
        for step in range(len(restart_limits)):
            count = counter + group * _COUNTS_A_GROUP + 2 * step
            bits = _random_bits(count)
            coin, window = np.int32(bits >> np.uint64(33)), bits % np.uint64(_WINDOWS)
            day = np.uint32(((_random_bits(count + 1) >> half) * np.uint64(n)) >> half)
            limit, before = restart_limits[step], max(step - 1, 0)  # step 0 always restarts
            for lane in range(LANES):
                # The casts keep numba from widening to 64 bits, which would halve the vectors.
                own = window + np.uint64(lane)
                start = np.uint32(day + day_shifts[own])
                onward = np.uint32(drawn[before, lane] + np.uint32(1))
                chosen = start if np.int32(coin ^ coin_masks[own]) <= limit else onward
                drawn[step, lane] = min(chosen, np.uint32(chosen - n))  # unsigned, so modulo n
