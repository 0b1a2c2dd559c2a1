"""Every section. A new one is a line here, below any that it needs."""

from ._breadth import BREADTH, BREADTH_TODAY
from ._edges import EDGES
from ._evidence import BOOTSTRAP, DIRECTIONS, FORWARD, MODELS, QUALITY, ROBUSTNESS, TRANSITIONS
from ._odds import ODDS
from ._pooled import POOLED
from ._positions import OVERVIEW, POSITIONS, STRATEGY
from ._questions import FORECASTS, STATES
from ._risk import BREACHES, RISK
from ._today import RECORDS, SECOND_OPINIONS, TODAY

SECTIONS = {
    section.name: section
    for section in (
        EDGES,
        POOLED,
        TODAY,
        RECORDS,
        SECOND_OPINIONS,
        STRATEGY,
        POSITIONS,
        OVERVIEW,
        BREADTH,
        BREADTH_TODAY,
        ROBUSTNESS,
        BOOTSTRAP,
        DIRECTIONS,
        TRANSITIONS,
        STATES,
        FORECASTS,
        ODDS,
        RISK,
        BREACHES,
        FORWARD,
        MODELS,
        QUALITY,
    )
}
TABLES = tuple(name for name, section in SECTIONS.items() if not section.extends)
