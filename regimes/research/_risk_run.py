"""The results of ``regimes risk``: each market's outlook and the account's, with their records."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from _regimes_base.causality import Causality, weakest
from _regimes_base.series import periods_per_year, price_table, usual_horizons
from regimes.data import Market
from regimes.detectors import Detector, detector_name
from regimes.detectors._registry import is_built_in
from regimes.forecasts.risk import RiskForecast, risk_in_context

from ._account_risk import CRISES, AccountRisk, HeldWeights, ReplayedPeriod
from ._context import context_of
from ._document import Document, Row, provenance, rows_of, table_of
from ._inputs import Inputs
from ._method import Method, SettingsError
from ._workers import Workers
from .sections._risk import outlook

_TABLES = ("risk", "scores", "breaches")


class RiskQuestion(NamedTuple):
    """What is asked. With no ``horizons``, a bar, a week and a month.

    Attributes
    ----------
    detector
        Whose regimes split the record; the default one if None.
    replays
        Periods for the account, besides the usual crises.
    """

    method: Method
    horizons: Sequence[int]
    detector: Detector | None
    replays: Sequence[ReplayedPeriod] = ()


class _SymbolRisk(NamedTuple):
    rows: dict[str, list[Row]]
    label_causality: Causality
    variance: pd.DataFrame


def risk_document(
    inputs: Inputs, question: RiskQuestion, held: HeldWeights | None, workers: Workers
) -> Document:
    """The tables of each market and, if anything is ``held``, those of the account."""
    method, detector = question.method, question.detector
    is_ours = detector is None or is_built_in(detector)
    done, failures = inputs.each(partial(_of_market, question), workers if is_ours else None)
    labels = weakest(*(each.label_causality for each in done.values()))
    settings = {
        **method.model_dump(include={"tail", "evaluate_from"}),
        "horizons": list(question.horizons) or None,
        "detector_name": detector and detector_name(detector),
        "causality": {"labels": labels, "rules": "built in"},
    }
    origin = provenance({name: inputs.markets[name] for name in done}, method.seed)
    tables = {
        name: table_of([row for each in done.values() for row in each.rows[name]])
        for name in _TABLES
    }
    if held is not None:
        variances = {symbol: each.variance for symbol, each in done.items()}
        horizons = tuple(dict.fromkeys(question.horizons or next(iter(variances.values()))))
        account = AccountRisk.of(held, method, horizons, variances)
        tables = _of_account(account, question) | tables
    return Document(settings, origin, failures, tables)


def _of_market(question: RiskQuestion, market: Market) -> _SymbolRisk:
    prices, symbol, method = price_table(market.prices), market.name, question.method
    usual = usual_horizons(periods_per_year(prices.index))
    horizons = tuple(dict.fromkeys(question.horizons or usual))
    risk = risk_in_context(prices, horizons, context_of(market), method.evaluate_from)
    found = question.detector and question.detector.detect(market.prices)
    rows = _records(risk, method.tail, found and found.labels, symbol=symbol)
    latest = {"symbol": symbol, "as_of": prices.index[-1]}
    rows["risk"] = [latest | outlook(risk, bars, method.tail) for bars in horizons]
    return _SymbolRisk(rows, found.causality if found else "built in", risk.variance)


def _of_account(account: AccountRisk, question: RiskQuestion) -> dict[str, pd.DataFrame]:
    replays = account.replays([*question.replays, *CRISES])
    for reason in filter(None, replays["reason"][: len(question.replays)]):
        raise SettingsError(reason)
    records = _records(account.risk, account.tail, None)
    return {
        "portfolio": pd.DataFrame(map(account.outlook, account.risk.horizons)),
        "contributions": account.contributions(),
        "correlations": account.correlations(),
        "replays": replays,
        **{f"portfolio_{name}": pd.DataFrame(rows) for name, rows in records.items()},
    }


def _records(
    risk: RiskForecast, tail: float, labels: pd.Series | None, **first: str
) -> dict[str, list[Row]]:
    breaches = []
    for bars in risk.horizons:
        record = risk.breaches(bars, tail, labels).rename_axis("when").reset_index()
        breaches += rows_of(record, **first, horizon=bars, tail=tail)
    return {"scores": rows_of(risk.scores.reset_index(), **first), "breaches": breaches}
