"""GARCH fits and the walked forecast against arch."""

import numpy as np
import pandas as pd

import regimes
from benchmarks.markets import SPX_DAYS, spx_prices
from benchmarks.race import Entrants, Race

HORIZONS = (1, 5, 21)
SCORED_FROM, YEAR = 1000, 252
MSGARCH_SECONDS, MSGARCH_LOG_LIKELIHOOD = 5.0, -9135.727  # R's MSGARCH 2.51, on SPX in percent


def _spx() -> pd.DataFrame:
    return spx_prices().iloc[:SPX_DAYS]


def _percent(prices: pd.DataFrame | pd.Series) -> pd.Series:
    return 100 * regimes.log_returns(prices)  # arch's optimiser needs numbers near one


def _arch(returns: pd.Series):
    from arch import arch_model

    return arch_model(returns.to_numpy(), mean="Zero", o=1, dist="t", rescale=False)


def arch_walk(prices: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """arch's GJR-GARCH-t, refitted each year on all earlier days, laid out as ``risk.variance``."""
    returns, pieces = _percent(prices), []
    for known in range(SCORED_FROM, len(returns) + 1, YEAR):
        fit = _arch(returns[: known + YEAR - 1]).fit(last_obs=known, disp="off", show_warning=False)
        omega, alpha, gamma, beta, _ = fit.params
        daily = [fit.forecast(start=known - 1).variance.to_numpy()]
        while len(daily) < max(HORIZONS):  # arch's own loop over horizons is slower than its fit
            daily.append(omega + (alpha + gamma / 2 + beta) * daily[-1])
        pieces.append(np.hstack(daily).cumsum(axis=1)[:, np.array(HORIZONS) - 1])
    return pd.DataFrame(np.vstack(pieces) / 1e4, returns.index[SCORED_FROM - 1 :], HORIZONS)


def over_arch(risk: regimes.RiskForecast, peer: pd.DataFrame) -> list[float]:
    """Our QLIKE over the peer's at each horizon, on the peer's days."""
    found = []
    for horizon in HORIZONS:
        table = risk.forecasts(horizon).assign(peer=peer[horizon]).loc[peer.index]
        ratios = table.query("outcome > 0")[["mix", "peer"]].rdiv(table["outcome"], axis=0)
        losses = (ratios - np.log(ratios) - 1).mean()
        found.append(losses["mix"] / losses["peer"])
    return found


def one_state_fit() -> Entrants:
    returns = _percent(_spx())

    def no_worse(ours: regimes.SwitchingGARCH, theirs) -> bool:
        # arch starts its variance differently, so both sets of parameters take one test.
        return ours.log_likelihood_ >= ours.from_parameters(theirs.params).score(returns) - 1e-4

    return Entrants(
        lambda: regimes.SwitchingGARCH(1).fit(returns),
        lambda: _arch(returns).fit(disp="off"),
        no_worse,
    )


def two_state_fit() -> Entrants:
    returns = _percent(_spx())
    is_spx = returns.index[-1] == pd.Timestamp("2026-02-20")
    least = (
        MSGARCH_LOG_LIKELIHOOD if is_spx else regimes.SwitchingGARCH(1).fit(returns).score(returns)
    )
    return Entrants(
        lambda: regimes.SwitchingGARCH(2).fit(returns),
        MSGARCH_SECONDS,
        lambda ours, _: ours.converged_ and ours.log_likelihood_ >= least,
    )


def walk_forward() -> Entrants:
    prices = _spx()

    def ours() -> regimes.RiskForecast:
        risk = regimes.forecast_risk(prices)
        _ = risk.variance, risk.scores, risk.value_at_risk(), risk.expected_shortfall()
        return risk

    return Entrants(ours, lambda: arch_walk(prices), lambda a, b: max(over_arch(a, b)) < 1.05)


RACES = [
    Race("GJR-GARCH-t fit, no worse likelihood", "arch", 5, one_state_fit),
    Race("Two-state GARCH fit, no worse likelihood", "R MSGARCH (stated)", 20, two_state_fit),
    Race("Risk walked forward, with its scores", "a loop over arch's GARCH", 3, walk_forward),
]
