"""The results of ``regimes risk``: each market's outlook, and the whole record behind it."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from _regimes_base.causality import Causality, weakest
from _regimes_base.series import periods_per_year, week_and_month
from regimes.data import Market
from regimes.detectors import DETECTORS, Detector, detector_name
from regimes.forecasts.risk import forecast_risk

from ._document import Document, Row, provenance, rows_of, table_of
from ._inputs import Inputs
from ._method import Method
from ._workers import Workers
from .sections._risk import outlook

_TABLES = ("risk", "scores", "breaches")


def risk_document(
    inputs: Inputs,
    method: Method,
    horizons: Sequence[int],
    detector: Detector | None,
    implied: pd.Series | None,
    workers: Workers,
) -> Document:
    """With no ``horizons``, a bar, a week and a month; with no ``detector``, the default one."""
    work = partial(_rows, method=method, horizons=horizons, detector=detector, implied=implied)
    is_ours = detector is None or type(detector) in DETECTORS.values()
    done, failures = inputs.each(work, workers if is_ours else None)
    settings = {
        **method.model_dump(include={"tail", "evaluate_from"}),
        "horizons": list(horizons) or None,
        "implied": implied,
        "detector_name": detector and detector_name(detector),
        "causality": {"labels": weakest(*(each for _, each in done.values())), "rules": "built in"},
    }
    origin = provenance({name: inputs.markets[name] for name in done}, method.seed)
    tables = {
        name: table_of([row for rows, _ in done.values() for row in rows[name]]) for name in _TABLES
    }
    return Document(settings, origin, failures, tables)


def _rows(
    market: Market,
    method: Method,
    horizons: Sequence[int],
    detector: Detector | None,
    implied: pd.Series | None,
) -> tuple[dict[str, list[Row]], Causality]:
    """One market's rows of each table, and what is known of its labels' look-ahead."""
    prices, symbol, tail = market.prices, market.name, method.tail
    horizons = horizons or (1, *week_and_month(periods_per_year(prices.index)))
    risk = forecast_risk(prices, horizons, implied, evaluate_from=method.evaluate_from)
    found = None if detector is None else detector.detect(prices)
    rows = {"risk": [], "scores": rows_of(risk.scores.reset_index(), symbol=symbol), "breaches": []}
    for bars in risk.horizons:
        latest = {"symbol": symbol, "as_of": prices.index[-1], **outlook(risk, bars, tail)}
        record = risk.breaches(bars, tail, found and found.labels).rename_axis("when")
        rows["risk"].append(latest)
        rows["breaches"] += rows_of(record.reset_index(), symbol=symbol, horizon=bars, tail=tail)
    return rows, found.causality if found else "built in"
