"""A portfolio's risk against skfolio. ``python -m benchmarks.portfolio_risk`` prints its errors."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

import regimes
from benchmarks.markets import DATA, FUNDS, real_closes, real_index
from benchmarks.portfolio import N_STOCKS, stocks
from benchmarks.processes import in_new_process, measure_call
from benchmarks.race import Entrants, Race, timed
from benchmarks.tables import header, row

WEEK, SCORED_FROM, N_LONG_SHORT = 5, 750, 8
PEER_SAMPLE, MOST_MEGABYTES = 200, 1000


def _peer():
    from skfolio.moments import RegimeAdjustedEWCovariance

    return RegimeAdjustedEWCovariance()


def _walked(closes: pd.DataFrame) -> float:
    """Equal weights' risk at every close and its record, as our loss over RiskMetrics'."""
    risk = regimes.forecast_risk(closes, WEEK, weights=dict.fromkeys(closes, 1 / closes.shape[1]))
    risk.value_at_risk(WEEK)
    return risk.scores.loc[(WEEK, "ewma"), "mix_ratio"]


def _beats_riskmetrics(ours: float, _: object) -> bool:
    return ours < 1.05  # on simulated stocks, whose variance is constant, there is little to gain


def few_entrants() -> Entrants:
    """Both walk daily, and score their forecasts."""
    from skfolio.model_selection import online_covariance_forecast_evaluation as evaluation

    closes = stocks().iloc[:, :30]
    returns = closes.pct_change().iloc[1:]
    return Entrants(
        partial(_walked, closes), lambda: evaluation(_peer(), returns), _beats_riskmetrics
    )


def many_entrants() -> Entrants:
    """The peer only updates its matrix. Its time on 200 days is scaled to all of them."""
    closes = stocks()
    returns = closes.pct_change().iloc[1:].to_numpy()
    peer = _peer().partial_fit(returns[:SCORED_FROM])
    days = returns[SCORED_FROM : SCORED_FROM + PEER_SAMPLE, None]
    seconds = timed(lambda: [peer.partial_fit(day) for day in days]).seconds
    return Entrants(
        partial(_walked, closes), seconds * len(returns) / PEER_SAMPLE, _beats_riskmetrics
    )


RACES = [
    Race("The risk of 30 stocks, walked daily", "skfolio's online evaluation", 10, few_entrants),
    Race(
        f"The risk of {N_STOCKS} stocks, walked daily", "skfolio `partial_fit`", 10, many_entrants
    ),
]


def _peak_megabytes() -> float:
    return measure_call(partial(_walked, stocks())).megabytes


def memory() -> bool:
    """The most that a process holds while it forecasts the risk of 397 stocks."""
    peak = in_new_process(_peak_megabytes)
    print(f"The risk of {N_STOCKS} stocks takes {peak:,.0f} MB; the limit is {MOST_MEGABYTES:,}.")
    return peak < MOST_MEGABYTES


def over_skfolio(prices: Mapping[str, pd.DataFrame | pd.Series], **context) -> list[str]:
    """Our QLIKE over the peer's on every fifth day, and the volatility of each one's safest mix."""
    closes = pd.concat({name: regimes.log_returns(own) for name, own in prices.items()}, axis=1)
    returns, n = np.expm1(closes.to_numpy()), closes.shape[1]
    days = np.arange(SCORED_FROM, len(returns) - WEEK, WEEK)
    forecast, peer = regimes.forecast_covariance(prices, WEEK, **context), _peer()
    ours = np.array([forecast.on(day) for day in closes.index[days]])
    pieces = np.split(returns, days + 1)[:-1]
    theirs = np.array([WEEK * peer.partial_fit(piece).covariance_ for piece in pieces])
    ahead = returns[days[:, None] + np.arange(1, WEEK + 1)]

    def qlike(matrices: np.ndarray, weights: np.ndarray) -> float:
        outcomes = (np.log1p(ahead @ weights.T) ** 2).sum(axis=1)
        ratios = outcomes / np.einsum("tij,pi,pj->tp", matrices, weights, weights, optimize=True)
        return float(np.mean(ratios - np.log(ratios) - 1))

    def least_volatility(matrices: np.ndarray) -> float:
        weights = np.linalg.solve(matrices, np.ones((len(days), n, 1)))
        return float((ahead @ (weights / weights.sum(axis=1, keepdims=True))).std() * 252**0.5)

    mixes = np.ones((1, n)), np.random.default_rng(0).choice([-1, 1], (N_LONG_SHORT, n))
    return [
        *(f"{qlike(ours, signs / n) / qlike(theirs, signs / n):.2f}" for signs in mixes),
        *(f"{least_volatility(matrices):.1%}" for matrices in (ours, theirs)),
    ]


def _portfolios() -> Iterator[tuple[str, dict[str, pd.DataFrame | pd.Series]]]:
    bars = pd.read_csv(DATA / "stocks" / "bars.csv.gz", index_col="Date", parse_dates=True)
    each = [(name, own.drop(columns="Symbol")) for name, own in bars.groupby("Symbol", sort=False)]
    yield "8 stocks", dict(each[:8])
    yield "30 stocks", dict(each[:30])
    yield "20 other stocks", dict(each[30:])
    yield "11 funds", dict(real_closes(FUNDS).iloc[:, :11].dropna().items())


def _breaches(prices: Mapping[str, pd.DataFrame | pd.Series]) -> list[str]:
    risk = regimes.forecast_risk(prices, (1, WEEK), weights=dict.fromkeys(prices, 1 / len(prices)))
    return [f"{risk.breach_rate(bars, 0.01).value:.2%}" for bars in risk.horizons]


def accuracy() -> None:
    """Print the errors against skfolio's, and how often the 1% limits of equal weights broke."""
    header(
        "Portfolio", "QLIKE: equal", "Long and short", "Safest mix: ours", "skfolio's",
        "Breaches: 1 day", "5 days",
    )  # fmt: skip
    spx, vix = real_index("SPX", "1995"), real_index("VIX")["close"]
    for name, prices in _portfolios():
        row(name, *over_skfolio(prices), *_breaches(prices))
        if name == "30 stocks":
            row("With SPX and the VIX", *over_skfolio(prices, market=spx, implied=vix), "", "")
    for other, title in (("N225", "the Nikkei"), ("BTCUSD", "Bitcoin")):
        abroad = regimes.load_prices(DATA / "world" / f"{other}.csv", start="1999")
        pair = {"SPX": spx[abroad.index[0] : abroad.index[-1]], other: abroad}
        row(f"SPX and {title}", *[""] * 4, *_breaches(pair))


if __name__ == "__main__":
    accuracy()
