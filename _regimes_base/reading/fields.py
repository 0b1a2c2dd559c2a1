"""Which columns make up each symbol's bars by their names, in a file and in memory alike."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from .names import BAR, BARS, CLOSES, CRSP_RETURNS, FIELDS, Meaning, plain

Fields = dict[str, int]  # the column of each role


def fields_by_symbol(
    names: list[str], meanings: list[Meaning], is_empty: Callable[[int], bool] = lambda place: False
) -> dict[str, Fields]:
    """Each symbol's columns. Of two for one role the plainer name wins, unless it is empty."""
    groups = defaultdict[str, Fields](dict)
    for place in sorted(
        range(len(names)), key=lambda at: (meanings[at].rank, names[at] not in BARS)
    ):
        role, symbol = meanings[place][:2]
        if role in FIELDS and (role not in groups[symbol] or is_empty(groups[symbol][role])):
            groups[symbol][role] = place
    return {symbol: _with_quotes(fields) for symbol, fields in groups.items()}


def closes_in(fields: Fields) -> list[int]:
    """The columns of the close and of the adjusted close, as far as there are any."""
    return [fields[role] for role in CLOSES if role in fields]


def with_return(names: list[str], fields: Fields) -> Fields:
    """``fields`` with CRSP's return, which has the dividends that its price lacks."""
    wanted = CRSP_RETURNS.get(plain(names[closes_in(fields)[0]]))
    spelt = [plain(name) for name in names]
    return fields | {"return": spelt.index(wanted)} if wanted in spelt else fields


def at_the_middle(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The values of some fields, with each bid halfway to its ask."""
    return {
        role: (column + values[f"ask {role}"]) / 2 if f"ask {role}" in values else column
        for role, column in values.items()
        if not role.startswith("ask")
    }


def _with_quotes(fields: Fields) -> Fields:
    """With no traded close, the bid or else the ask stands for it; with both, their middle does."""
    traded = {role: at for role, at in fields.items() if not role.startswith(("bid", "ask"))}
    sides = [side for side in ("bid", "ask") if f"{side} close" in fields]
    if closes_in(traded) or not sides:
        return traded
    roles = [role for role in BAR if all(f"{side} {role}" in fields for side in sides)]
    quotes = {role: fields[f"{sides[0]} {role}"] for role in roles}
    if len(sides) == 2:
        quotes |= {f"ask {role}": fields[f"ask {role}"] for role in roles}
    return traded | quotes
