"""The HMM against hmmlearn and the jump model against jumpmodels, each at a fit no worse."""

import math
from functools import partial

import numpy as np
import pandas as pd

import regimes
from benchmarks.markets import fund_closes, spx_prices
from benchmarks.race import Entrants, Race


def returns_of(markets: int) -> pd.DataFrame:
    """Those of SPX alone, or of SPY, TLT and GLD."""
    closes = spx_prices()[["close"]] if markets == 1 else fund_closes(["SPY", "TLT", "GLD"])
    return np.log(closes).diff().dropna()


def scaled_features(markets: int) -> pd.DataFrame:
    each = {name: regimes.jump_features(r, "downside") for name, r in returns_of(markets).items()}
    features = pd.concat(each, axis=1)
    return (features - features.mean()) / features.std()


def hmm_fit(markets: int = 1, n_states: int = 2) -> Entrants:
    from hmmlearn.hmm import GaussianHMM

    returns = returns_of(markets)
    percent = 100 * returns.to_numpy()  # hmmlearn's defaults suit numbers near one

    def agree(ours: regimes.GaussianHMM, theirs: GaussianHMM) -> bool:
        in_fractions = theirs.score(percent) + percent.size * math.log(100)
        return ours.converged_ and ours.log_likelihood_ >= in_fractions - 1e-4

    peer = {"n_iter": 1000, "tol": 1e-4, "implementation": "scaling", "random_state": 0}
    return Entrants(
        lambda: regimes.GaussianHMM(n_states).fit(returns),
        lambda: GaussianHMM(n_states, "diag" if markets == 1 else "full", **peer).fit(percent),
        agree,
    )


def jump_fit(markets: int = 1) -> Entrants:
    from jumpmodels.jump import JumpModel

    features = scaled_features(markets)
    return Entrants(
        lambda: regimes.JumpModel(2, penalty=50.0, n_init=10).fit(features),
        lambda: JumpModel(2, jump_penalty=50.0, n_init=10).fit(features),
        lambda ours, theirs: ours.objective_ <= theirs.val_ + 1e-6,
    )


def sparse_jump_fit() -> Entrants:
    from jumpmodels.sparse_jump import SparseJumpModel

    features = scaled_features(3)

    def agree(ours: regimes.JumpModel, theirs: SparseJumpModel) -> bool:
        theirs_explain = explained(features, theirs.labels_, 3 * theirs.w)
        return explained(features, ours.labels_, ours.weights_) >= theirs_explain - 1e-3

    return Entrants(
        lambda: regimes.JumpModel(2, penalty=50.0, max_features=4).fit(features),
        lambda: SparseJumpModel(2, max_feats=4, jump_penalty=50.0).fit(features),
        agree,
    )


def explained(features: pd.DataFrame, labels: pd.Series, weights: pd.Series) -> float:
    """The sparse model's objective: half the weighted squares between states, less the switches."""
    between = (features.groupby(labels.to_numpy()).transform("mean") ** 2).sum().to_numpy()
    return between @ weights.to_numpy() / 2 - 50.0 * np.count_nonzero(np.diff(labels))


def hmm_walk_forward() -> Entrants:
    prices = spx_prices(start=None)
    return Entrants(
        lambda: regimes.HMMDetector().detect(prices), 1.0, lambda ours, _: ours.converged
    )


RACES = [
    Race("Two-state HMM fit, no worse likelihood", "hmmlearn, scaling", 10, hmm_fit),
    Race("Jump model, 3 features, 10 starts, no worse objective", "jumpmodels", 50, jump_fit),
    Race("HMM of three markets, two states", "hmmlearn, full", 10, partial(hmm_fit, 3)),
    Race("HMM of three markets, three states", "hmmlearn, full", 10, partial(hmm_fit, 3, 3)),
    Race("Jump model of three markets, 9 features", "jumpmodels", 10, partial(jump_fit, 3)),
    Race("The same with weighed features", "jumpmodels, sparse", 10, sparse_jump_fit),
    Race("Walk-forward HMM, SPX since 1928", "a budget of one second", 1, hmm_walk_forward),
]
