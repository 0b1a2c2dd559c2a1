"""Whether a rule pays in a regime of the markets taken together."""

import math

import pandas as pd

from regimes.research._document import Row
from regimes.research._symbol_study import SymbolStudy
from regimes.research._verdicts import is_hidden
from strategies.evidence import MarketPool, PoolMember

from ._edges import judged
from ._section import Section, WholeStudy

_KEY = ("bar", "bars_a_year", "regime", "rule")


def _rows(part: SymbolStudy) -> list[Row]:
    return [
        {
            "bar": part.bar,
            "bars_a_year": part.periods_per_year if part.bar == "bar" else None,  # of no usual size
            "regime": each.regime,
            "rule": each.rule if part.tested else None,
            "pool": MarketPool(part.terms, part.periods_per_year),
            "member": PoolMember.of(
                each.bets,
                is_suspect=bool(part.doubt or each.test.doubt),
                with_opposite=not part.tested,
            ),
        }
        for each in part.regime_tests
    ]


def _fold(pools: list[Row], rows: list[Row]) -> None:
    known = {tuple(pool[name] for name in _KEY): pool for pool in pools}
    for row in rows:
        pool = known.get(tuple(row[name] for name in _KEY))
        if pool is None:
            pools.append(pool := row)
        pool["pool"].add(row["member"])


def _join(pools: list[Row], _: WholeStudy) -> pd.DataFrame:
    table = pd.DataFrame(judged([_unjudged_row(pool) for pool in pools]))
    own = ["symbols", "doubtful", "bar"]
    return table[[*table.columns.drop(own), *own]]


def _unjudged_row(row: Row) -> Row:
    """As for one market: the user's rule, or else the winner of the two usual ones."""
    pool, rule = row["pool"], row["rule"]
    won = first = pool.bets().test()
    rivals = {rule: first}
    if rule is None:
        rivals = {"mean_reversion": first, "follow_through": pool.bets(opposite=True).test()}
        rule = "follow_through" if first.gross_bps < 0 else "mean_reversion"
        won = rivals[rule]
    return {
        "symbol": "pooled",
        "regime": row["regime"],
        "days": won.days,
        "mr_bps": first.gross_bps if "mean_reversion" in rivals else math.nan,
        "t": first.t,
        "p_adjusted": None,
        "rule": rule if won.days else row["rule"],
        "test": won,
        "late_rule": next((name for name, late in rivals.items() if is_hidden(won, late)), None),
        "symbols": pool.n_markets,
        "doubtful": pool.n_suspect,
        "bar": row["bar"],
    }


POOLED = Section("pooled", _rows, _join, fold=_fold)
