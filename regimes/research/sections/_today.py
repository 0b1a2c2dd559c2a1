"""Where a market stands at its last close: a row of ``study.today``."""

import math
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from _regimes_base.inference import UNKNOWN, Estimate
from regimes.detectors import QuantileDetector
from regimes.research._document import Row, rows_of
from regimes.research._forecasts import base_rate
from regimes.research._symbol_study import SymbolStudy
from regimes.research._verdicts import VERDICTS
from regimes.volatility import realized_volatility

from ._edges import judged, unjudged_rows
from ._odds import today_columns as odds_columns
from ._odds import week_odds
from ._risk import today_columns as risk_columns
from ._risk import week_risk
from ._section import Section, WholeStudy

_EDGE_COLUMNS = (
    "verdict", "rule", "net_bps", "net_bps_low", "net_bps_high", "break_even_bps", "p_now",
    "reason", "expected_bps", "expected_bps_low", "expected_bps_high", "expected_yearly", "p_gain",
    "passes_by",
)  # fmt: skip
_NO_REGIME = {"verdict": "none", "reason": "The last close has no regime."}


def _rows(part: SymbolStudy) -> list[Row]:
    """What a line of ``regimes today`` shows, and what finds its news."""
    return _merged(part, _state, _levels, week_odds, week_risk, _cautions, _a_bar_before)


def _records(part: SymbolStudy) -> list[Row]:
    return _merged(part, _forecast, odds_columns, _flip, risk_columns)


def _merged(part: SymbolStudy, *groups: Callable[[SymbolStudy], Row]) -> list[Row]:
    return [{name: value for columns in groups for name, value in columns(part).items()}]


def _join(rows: list[Row], study: WholeStudy) -> pd.DataFrame:
    """Add the verdict of today's regime. It, and that of the bar before, count every market."""
    now = _by_symbol_and_regime(rows_of(study.tables["edges"]))
    earlier = [{"symbol": row["symbol"], **old} for row in rows for old in row["tests_before"]]
    before = _by_symbol_and_regime(judged(earlier, study.n_failed))

    def verdicts(row: Row) -> Row:
        edges, edges_before = now[row["symbol"]], before[row["symbol"]]
        edge = edges.get(row["regime"], _NO_REGIME)
        return {
            **{name: edge.get(name, math.nan) for name in _EDGE_COLUMNS},
            "verdict_doubt": edge.get("doubt", ""),
            "verdicts": {regime: each["verdict"] for regime, each in edges.items()},
            "winners": {regime: each["rule"] for regime, each in edges.items()},
            "winners_before": {regime: each["rule"] for regime, each in edges_before.items()},
            "verdicts_before": {regime: each["verdict"] for regime, each in edges_before.items()},
        }

    return pd.DataFrame(row | verdicts(row) for row in rows).drop(columns="tests_before")


def _by_symbol_and_regime(edges: list[Row]) -> dict[str, dict[Hashable, Row]]:
    """Of several rules in a regime, the one with the best verdict, and then the best evidence."""
    nested: dict[str, dict[Hashable, Row]] = {}
    for row in edges:
        best = nested.setdefault(row["symbol"], {})
        best[row["regime"]] = max(best.get(row["regime"], row), row, key=_standing)
    return nested


def _standing(edge: Row) -> tuple[int, float]:
    return VERDICTS.index(edge["verdict"]), -math.inf if math.isnan(edge["t"]) else edge["t"]


def _state(part: SymbolStudy) -> Row:
    codes = part.labels.array.codes
    age = len(codes) - np.flatnonzero(np.diff(codes, prepend=-2))[-1]
    return {
        "as_of": part.close.index[-1],
        "close": part.close.iloc[-1],
        "bar": part.bar,
        "regime": part.regime,
        "regime_age": 0 if part.regime is None else age,
    }


def _forecast(part: SymbolStudy) -> Row:
    def score(name: str, recent: bool = False) -> Estimate:
        return UNKNOWN if part.doubt else part.forecast.estimate(name, recent=recent)

    forecast = part.forecast
    return {
        "p_up": forecast.p_up,
        "p_up_low": forecast.p_up_low,
        "p_up_high": forecast.p_up_high,
        "base_rate": base_rate(forecast, part.close),
        "accuracy": score("accuracy").value,
        "always_up": score("always_up").value,
        **score("brier_skill").columns("brier_skill"),
        **score("brier_skill", recent=True).columns("recent_skill"),
        "record_years": forecast.days / part.periods_per_year,
        "doubt": part.doubt,
        "p_up_before": forecast.probabilities.get(part.close.index[-2], math.nan),
    }


def _cautions(part: SymbolStudy) -> Row:
    return {
        "warnings": part.warnings,
        "stale": part.market.stale,
        "series_is_behind": part.series_is_behind,
        "hindsight": part.causality == "hindsight",
        "causality": part.causality,
    }


def _volatility(part: SymbolStudy) -> pd.Series:
    detector = part.detector
    if isinstance(detector, QuantileDetector) and detector.series is None:
        return part.detection.signal
    return realized_volatility(part.close)


def _levels(part: SymbolStudy) -> dict[str, float]:
    found = part.detection
    signal = threshold = math.nan
    if found.signal is not None and found.thresholds is not None:
        signal = found.signal.iloc[-1]
        threshold = min(found.thresholds.iloc[-1], key=lambda level: abs(level - signal))
    return {"volatility": _volatility(part).iloc[-1], "signal": signal, "threshold": threshold}


def _flip(part: SymbolStudy) -> Row:
    """The nearest pair of closes, one down and one up, at which the label changes."""
    unknown = {
        "flip_when": None,
        "flip_close_low": math.nan,
        "flip_close_high": math.nan,
        "flip_regime": None,
    }
    if (flips := part.detector.flips(part.detection)) is None:
        return unknown
    if not flips:
        return {**unknown, "flip_when": "never"}
    down, up = flips[len(flips) // 2 - 1], flips[len(flips) // 2]
    return {
        "flip_when": "outside" if up.side == "above" else "inside",
        "flip_close_low": down.close,
        "flip_close_high": up.close,
        "flip_regime": up.regime,
    }


def _second_opinions(part: SymbolStudy) -> list[Row]:
    """Only a detector with the same regimes can agree or not; the rest are just quoted."""
    labels = {name: last for name, last in part.other_labels.items() if pd.notna(last.iloc[-1])}
    regimes = set(part.labels.cat.categories)
    alike = {name: s.iloc[-1] for name, s in labels.items() if set(s.cat.categories) == regimes}
    row = {
        "detectors_agree": set(alike.values()) == {part.regime} if alike else None,
        "detectors_compared": list(alike),
        "other_detectors": {name: series.iloc[-1] for name, series in labels.items()},
    }
    return [row]


def _a_bar_before(part: SymbolStudy) -> Row:
    regime = part.labels.iloc[-2]
    return {
        "as_of_before": part.close.index[-2],
        "regime_before": None if pd.isna(regime) else regime,
        "close_before": part.close.iloc[-2],
        "volatility_before": _volatility(part).iloc[-2],
        "tests_before": unjudged_rows(part.tester.a_bar_before(), part.market),
    }


TODAY = Section("today", _rows, _join, ("edges",))
RECORDS = Section("records", _records, extends="today")
# Other detectors take as long to fit as all the rest of the row.
SECOND_OPINIONS = Section(
    "second_opinions",
    _second_opinions,
    is_costly=True,
    extends="today",
    blank={"detectors_agree": None, "detectors_compared": [], "other_detectors": {}},
)
