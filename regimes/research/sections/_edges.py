"""Which rule wins in each regime, and whether that is more than noise."""

import pandas as pd

from regimes.data import Market
from regimes.research._document import Row
from regimes.research._regime_tests import RegimeTest
from regimes.research._symbol_study import SymbolStudy
from regimes.research._verdicts import brief, verdicts

from ._section import Section


def unjudged_rows(tests: list[RegimeTest], market: Market) -> list[Row]:
    """A row for each test, to be `judged` once those of every market are known."""
    return [
        {
            "regime": each.regime,
            "days": each.test.days,
            "mr_bps": each.mr_bps,
            "t": each.t,
            "p_adjusted": None,
            "rule": each.rule,
            "test": brief(each.test, market, each.test.causality),
            "late_rule": each.late_rule,
        }
        for each in tests
    ]


def judged(rows: list[Row], n_failed: int = 0) -> list[Row]:
    """The rows with their verdicts, adjusted over them all and over the markets that failed."""
    n_unseen = n_failed * len(rows) // max(len({row["symbol"] for row in rows}), 1)
    found = verdicts([row["test"] for row in rows], n_unseen)
    return [
        {
            **{name: value for name, value in row.items() if name not in ("test", "late_rule")},
            **verdict,
            "late_rule": row["late_rule"],
            "hindsight": verdict["causality"] == "hindsight",
        }
        for row, verdict in zip(rows, found, strict=True)
    ]


def _rows(part: SymbolStudy) -> list[Row]:
    return unjudged_rows(part.regime_tests, part.market)


EDGES = Section("edges", _rows, lambda rows, study: pd.DataFrame(judged(rows, study.n_failed)))
