"""A study's forecasts as a ledger's entries, each with how it fared when walked forward."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from regimes.detectors import detector_name
from regimes.report._study import Study
from regimes.research._document import Row
from regimes.research._forecasts import base_rate
from regimes.research._symbol_study import SymbolStudy
from regimes.research.sections._section import Section

from ._recipes import model_of
from .ledger._scores import score
from .ledger._statements import Entry, Expectation, Kind, Model, Statement


def labeller_of(study: Study) -> Model:
    """The detector, which the odds of direction and of regime both depend on."""
    return model_of(detector_name(study.strategy.detector), study.strategy.detector)


def statements(labeller: Model, subject: SymbolStudy, today: Row, entries: Row) -> list[Statement]:
    """What one market's forecasters say, from its rows of ``study.today`` and of `ENTRIES`."""

    def model(name: str) -> Model:
        outputs = labels if labeller.recipe else None
        return labeller._replace(label=f"{name}, {labeller.label}", outputs=outputs)

    labels = subject.detection.labels
    state = str(today["regime"]) if today["regime_age"] else None, today["verdict"], labels
    found = [
        Statement(model(f"average, {subject.method.lags} lags"), entries["direction"], *state),
        Statement(model("regime odds"), entries["odds"], *state),
        Statement(Model("volatility mix"), entries["variances"]),
        Statement(Model(f"volatility mix, tail {subject.method.tail:g}"), entries["losses"]),
    ]
    return [
        each._replace(entries=[entry for entry in each.entries if math.isfinite(entry.value)])
        for each in found
    ]


def _latest(
    kind: Kind, horizon: int, subject: str, first: int, *history: pd.Series | np.ndarray
) -> Entry:
    """The last of a ``history`` of forecasts, rivals and outcomes, scored from row ``first``."""
    values, rivals, outcomes = (np.asarray(each, np.float64) for each in history)
    expectation = Expectation.of(score(kind, values, rivals, outcomes)[first:], horizon)
    return Entry(kind, values[-1], horizon, subject, baseline=rivals[-1], expectation=expectation)


def _direction(part: SymbolStudy) -> Iterator[Entry]:
    found = part.forecast
    moves = part.close.diff().shift(-1).reindex(found.probabilities.index)
    history = (each.to_numpy() for each in (found.probabilities, found.base_rate, moves))
    yield Entry(
        "direction",
        found.p_up,
        low=found.p_up_low,
        high=found.p_up_high,
        baseline=base_rate(found, part.close),
        expectation=Expectation.of(score("direction", *history)),
    )


def _odds(part: SymbolStudy) -> Iterator[Entry]:
    first = max(part.first, int(part.labels.notna().argmax()) + part.method.min_train)
    for horizon, odds in part.odds.items():
        outcomes, chain, names = odds.outcomes.array.codes, odds.chain, list(odds.latest)
        for name in names[1:] if len(names) == 2 else names:  # of two, one says it all
            happened = np.where(outcomes < 0, np.nan, outcomes == names.index(name))
            history = odds.probabilities[name], chain[name], happened
            _, low, high = odds.latest[name]
            entry = _latest("regime", horizon, str(name), first, *history)
            yield entry._replace(low=low, high=high)


def _variances(part: SymbolStudy) -> Iterator[Entry]:
    if part.risk is None:
        return
    for horizon in sorted({part.week, part.month}):
        table = part.risk.forecasts(horizon)
        yield _latest(
            "variance", horizon, "", part.first, table["mix"], table["last 21"], table["outcome"]
        )


def _losses(part: SymbolStudy) -> Iterator[Entry]:
    if part.risk is not None:
        limits, tail = part.risk.value_at_risk(1, part.method.tail), f"{part.method.tail:g}"
        moves = part.close.pct_change().shift(-1)
        yield _latest("value_at_risk", 1, tail, part.first, limits, limits * np.nan, moves)


def _entries(part: SymbolStudy) -> list[Row]:
    kinds = {"direction": _direction, "odds": _odds, "variances": _variances, "losses": _losses}
    return [{name: [*of(part)] for name, of in kinds.items()}]


def _risk_before(part: SymbolStudy) -> list[Row]:
    volatility = limit = math.nan
    if part.risk is not None:
        volatility = part.risk.at(part.week).volatility[-2]
        limit = part.risk.at(1).last_limits(part.method.tail)[-2]
    return [{"week_volatility_before": volatility, "value_at_risk_before": limit}]


ENTRIES = Section("entries", _entries)
RISK_BEFORE = Section("risk_before", _risk_before)
