"""Fit the priors of the forecasts on many markets together: ``python -m benchmarks.priors``.

It needs REGIMES_REFERENCE_DIR, and rewrites regimes/forecasts/priors.json. It reads only the
markets of `fitting_markets`; ``python -m benchmarks.risk_record`` scores those that are held out.
``--before 2011`` also leaves out all later days, to measure the priors on years they never saw.
"""

import argparse
import json
import logging
import re
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import regimes
from benchmarks.markets import DATA, FITTED, FUNDS, real_closes, real_index, stock_bars
from regimes.forecasts import _priors as priors
from regimes.forecasts.odds._hidden_states import evidence
from regimes.forecasts.risk import Context, risk_in_context
from regimes.forecasts.risk._har import model_name, noise
from regimes.forecasts.risk._history import History, rough_weights
from regimes.forecasts.risk._regressors import Regressors
from regimes.models import _har as har

EVERY = 3  # neighbouring rows say nearly the same
# The markets share their few crises, so all their rows are worth those of a few markets.
INDEPENDENT_MARKETS = 5
# How far the pooled fit may go from rough volatility's weights, and from no tilt; then how far one
# market may go from the pooled fit. A tilt's is in log variance for one deviation of its regressor.
POOLED_SPREADS, OWN_SPREADS = (0.3, 0.3), (0.7, 0.08)
GAP_SPREAD = 0.15  # an implied volatility may be the symbol's own, or a distant market's


def fitting_markets() -> list[pd.DataFrame]:
    """Every other stock, some of them by closes alone too, and indices, funds and currencies.

    An index is listed several times, as there are so few.
    """
    stocks = list(stock_bars().values())[FITTED]
    funds = real_closes(FUNDS).drop(columns=["SPY", "QQQ", "IWM"]).iloc[:, FITTED]
    world = [regimes.load_prices(DATA / "world" / f"{name}.csv") for name in ("N225", "JPYUSD")]
    return [
        *stocks,
        *(bars[["close"]] for bars in stocks[::3]),
        *(close.dropna().to_frame("close") for _, close in funds.items()),
        *world,
        *[real_index("SPX", "1962", "1998"), real_index("RUT")] * 3,
    ]


def contexts() -> Iterator[Context]:
    """With and without the market: no implied volatility, the VIX, and VIX9D beside it."""
    spx, vix = real_index("SPX"), real_index("VIX")
    for implied in (None, vix, [vix, real_index("VIX9D")]):
        for market in (None, spx):
            yield Context.of(market, implied)


def coefficients(markets: list[pd.DataFrame], context: Context) -> tuple[str, dict]:
    """The name of the model, and each term's mean and spread at each horizon."""
    prepared = [Regressors(History(prices)) for prices in markets]
    readings = [context.read(each.history)[0] for each in prepared]
    terms: dict[str, dict[str, list[float]]] = {}
    for horizon in priors.HORIZONS:
        rows = pd.concat(_rows(*each, horizon) for each in zip(prepared, readings, strict=True))
        outcomes, weights = rows.pop("outcome").to_numpy(), np.log(rough_weights(horizon))
        n_parts = len(weights)
        sizes = np.append(np.ones(n_parts), rows.iloc[:, n_parts:].std().replace(0, 1))
        centres = np.append(weights, np.zeros(len(sizes) - n_parts))
        pooled, own = (
            np.repeat(each, [n_parts, len(sizes) - n_parts]) / sizes
            for each in (POOLED_SPREADS, OWN_SPREADS)
        )
        own[rows.columns == "gap"] *= GAP_SPREAD / OWN_SPREADS[1]
        given = list(map(har.Term, rows.to_numpy().T, centres, pooled))
        worth_one = noise(horizon) / EVERY * len(markets) / INDEPENDENT_MARKETS
        means = har.fit(given[:n_parts], given[n_parts:], outcomes, worth_one) - centres
        for name, mean, spread in zip(rows, means, own, strict=True):
            term = terms.setdefault(name, {"mean": [], "spread": []})
            term["mean"].append(round(mean, 4))
            term["spread"].append(round(spread, 4))
    return model_name(readings[0]), terms


def _rows(regressors: Regressors, readings: list, horizon: int) -> pd.DataFrame:
    history = regressors.history
    outcomes = history.tamed_outcomes(horizon) / (horizon * history.level)
    table = pd.DataFrame(regressors.parts | regressors.tilts(horizon, readings))
    return table.assign(outcome=outcomes)[history.first :: EVERY].dropna()


def quantiles(risks: list[regimes.RiskForecast]) -> dict[str, list[list[float]]]:
    """Those of the standardised outcomes after each market's first year, at each horizon."""
    chances = [NormalDist().cdf(score) for score in priors.SCORES]
    found: dict[str, list[list[float]]] = {priors.LOSSES: [], priors.LOG_RATIOS: []}
    for horizon in priors.HORIZONS:
        each = [risk.at(horizon) for risk in risks]
        losses = np.concatenate([at.standard_losses()[252:] for at in each])
        ratios = np.concatenate([at.volatility_ratios()[252:] for at in each])
        losses -= np.nanmedian(losses)  # the drift of survivors is no promise
        for name, values in zip(found, (losses, np.log(ratios[ratios > 0])), strict=True):
            found[name].append(np.nanquantile(values, chances).round(3).tolist())
    return found


def hidden_states(
    markets: list[pd.DataFrame], risks: list[regimes.RiskForecast]
) -> dict[str, list[float]]:
    """The logistic regression of the default HMM's coming state, at each horizon."""
    detections, weights = [regimes.HMMDetector().detect(prices) for prices in markets], {}
    for horizon in priors.HORIZONS:
        tables = []
        for found, risk in zip(detections, risks, strict=True):
            terms = evidence(found, risk.variance[horizon].to_numpy() / horizon)
            table = pd.DataFrame({name: high - low for name, (low, high) in terms.items()})
            tables.append(table.assign(state=pd.Series(found.labels.array.codes).shift(-horizon)))
        rows = pd.concat(tables).dropna().query("state >= 0")
        states = rows.pop("state")
        fit = LogisticRegression(fit_intercept=False, tol=1e-8).fit(rows, states)
        weights[horizon] = pd.Series(fit.coef_[0], rows.columns).round(3)
    return pd.DataFrame(weights).T.to_dict("list")


def _write(contents: dict) -> None:
    text = json.dumps(contents, indent=1)
    on_one_line = re.sub(r"\[[^][]*]", lambda numbers: json.dumps(json.loads(numbers[0])), text)
    priors.FILE.write_text(on_one_line + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", default="2100", help="The first year to leave out.")
    before = pd.Timestamp(parser.parse_args().before)
    logging.disable(logging.WARNING)
    markets = [prices[prices.index < before] for prices in fitting_markets()]
    markets = [prices for prices in markets if len(prices) > 504]
    fitted = {"coefficients": dict(coefficients(markets, context) for context in contexts())}
    _write(fitted)  # the outcomes are standardised by forecasts that start from these
    risks = [risk_in_context(prices, priors.HORIZONS, Context()) for prices in markets]
    _write(fitted | quantiles(risks) | {"hidden_states": hidden_states(markets, risks)})


if __name__ == "__main__":
    main()
