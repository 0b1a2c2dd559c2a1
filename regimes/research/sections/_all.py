"""Every section. A new one is a line here, below any that it needs."""

from . import _breadth, _edges, _evidence, _odds, _pooled, _positions, _questions, _risk, _today

SECTIONS = {
    section.name: section
    for section in (
        _edges.SECTION,
        _pooled.SECTION,
        _today.SECTION,
        _today.RECORDS,
        _today.SECOND_OPINIONS,
        _positions.STRATEGY,
        _positions.POSITIONS,
        _positions.OVERVIEW,
        _breadth.HISTORY,
        _breadth.TODAY,
        _evidence.ROBUSTNESS,
        _evidence.BOOTSTRAP,
        _evidence.DIRECTIONS,
        _evidence.TRANSITIONS,
        _questions.STATES,
        _questions.FORECASTS,
        _odds.SECTION,
        _risk.SECTION,
        _risk.BREACHES,
        _evidence.FORWARD,
        _evidence.MODELS,
        _evidence.QUALITY,
    )
}
TABLES = tuple(name for name, section in SECTIONS.items() if not section.extends)
