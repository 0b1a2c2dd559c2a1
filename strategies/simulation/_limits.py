"""The most work that a simulation may be asked for. Settings are checked here, without numba."""

from _regimes_base.checks import whole_number

MAX_PATHS = 10_000_000
MAX_HORIZON = 1_000_000
MAX_DRAWS = 10**11
MAX_FORWARD_HORIZON = 25_200
MAX_FORWARD_BARS = 10**9  # a future bar takes some fifty times as long as a resampled one


def check_size(n_paths: int, horizon: int, n_rules: int = 1) -> tuple[int, int]:
    """``n_paths`` and ``horizon``, if the work that they ask for is within the limits."""
    n_paths = whole_number("n_paths", n_paths, 1, MAX_PATHS // n_rules)
    horizon = whole_number("horizon", horizon, 1, MAX_HORIZON)
    if n_paths * horizon * n_rules > MAX_DRAWS:
        raise ValueError(
            f"{n_paths * n_rules:,} paths of {horizon:,} bars are more than the limit of "
            f"{MAX_DRAWS:,} simulated bars. Lower n_paths or horizon."
        )
    return n_paths, horizon


def check_forward_size(n_paths: int, horizon: int, n_rules: int = 3) -> tuple[int, int]:
    """The same for :func:`simulate_forward`."""
    horizon = whole_number("horizon", horizon, 1, MAX_FORWARD_HORIZON)
    n_paths = whole_number("n_paths", n_paths, 1, MAX_PATHS // n_rules)
    if n_paths * horizon * n_rules > MAX_FORWARD_BARS:
        raise ValueError(
            f"{n_paths:,} paths of {horizon:,} bars for {n_rules} rules are more than the limit of "
            f"{MAX_FORWARD_BARS:,} simulated bars. The horizon is in bars, so 21 days are a "
            "month, and 10,000 paths are usually enough."
        )
    return n_paths, horizon
