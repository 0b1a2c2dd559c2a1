"""The tables behind one market's verdicts, each a plain view of a result of its study."""

import math

from regimes.research._document import Row, rows_of
from regimes.research._symbol_study import SymbolStudy

from ._section import Charts, Section


def _robustness(part: SymbolStudy) -> list[Row]:
    return rows_of(part.robustness)


def _bootstrap(part: SymbolStudy) -> list[Row]:
    return [
        {
            "regime": regime,
            "rule": rule,
            **fan[rule].risk,
            "win_probability": min(
                (fan.probability_better(rule, rival) for rival in fan if rival != rule),
                default=math.nan,
            ),
            "block": fan[rule].block,
        }
        for regime, fan in part.fans.items()
        for rule in fan
    ]


def _fans(part: SymbolStudy) -> Charts:
    return {("fan", regime): fan.plot for regime, fan in part.fans.items()}


def _directions(part: SymbolStudy) -> list[Row]:
    chains = part.chains
    return rows_of(chains.transitions.reset_index().assign(regimes_differ=chains.regimes_differ))


def _directions_chart(part: SymbolStudy) -> Charts:
    return {("directions",): part.chains.plot}


def _transitions(part: SymbolStudy) -> list[Row]:
    return rows_of(part.chains.regime.interval())


def _forward(part: SymbolStudy) -> list[Row]:
    if part.forward is None:
        return []
    return rows_of(part.forward.summary().rename_axis("rule").reset_index())


def _forward_chart(part: SymbolStudy) -> Charts:
    return {} if part.forward is None else {("forward",): part.forward.chart()}


def _models(part: SymbolStudy) -> list[Row]:
    if part.models is None or part.model_profits is None:
        return []
    scores, profits = part.models.scores, part.model_profits.drop(columns="days")
    return rows_of(profits.join(scores)[[*scores, *profits]].reset_index())


def _quality(part: SymbolStudy) -> list[Row]:
    return [
        {"kind": found.kind, "warning": found.warning, "message": found.message}
        for found in part.market.quality
    ]


ROBUSTNESS = Section("robustness", _robustness, is_costly=True)
BOOTSTRAP = Section("bootstrap", _bootstrap, charts=_fans, is_costly=True)
DIRECTIONS = Section("direction_transitions", _directions, charts=_directions_chart, is_costly=True)
TRANSITIONS = Section("regime_transitions", _transitions, is_costly=True)
FORWARD = Section("forward", _forward, charts=_forward_chart, is_costly=True, runs_rules=True)
MODELS = Section("models", _models, is_costly=True)
QUALITY = Section("quality", _quality)
