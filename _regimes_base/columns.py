"""Which columns of a table in memory are its bars, chosen and adjusted as a file's are."""

from collections.abc import Callable, Hashable
from functools import lru_cache

import numpy as np
import pandas as pd

from _regimes_base.reading.adjustment import adjusted
from _regimes_base.reading.errors import listing
from _regimes_base.reading.fields import (
    Fields,
    at_the_middle,
    closes_in,
    fields_by_symbol,
    with_return,
)
from _regimes_base.reading.names import BARS, NOT_NEEDED, meaning, meanings_of

DECLARED = "series"  # the key in a table's attrs that names its columns of outside series


def with_bar_names(table: pd.DataFrame, name_row: Callable[[int], str]) -> pd.DataFrame:
    """``table``, oldest first, with an adjusted "close", "open" and so on, and other columns."""
    if table.columns.nlevels > 1:  # yfinance puts the symbol above or below each name
        same = [n for n in range(table.columns.nlevels) if table.columns.unique(n).size == 1]
        table = table.droplevel(same[: table.columns.nlevels - 1], axis=1)
    declared = table.attrs.get(DECLARED, ())  # one called "vol" or "price" is no part of a bar
    labels = tuple("" if label in declared else label for label in table.columns.tolist())
    places = _places(labels)
    if all(role in BARS and labels[place] == role for role, place in places.items()):
        return table
    columns = {role: table.iloc[:, place] for role, place in places.items()}
    for role in columns.keys() & NOT_NEEDED:
        columns[role] = pd.to_numeric(columns[role], errors="coerce")
    values = {role: numbers(column) for role, column in columns.items()}
    bars = adjusted(at_the_middle(values), name_row)
    # A second adjusted column, left in, would be applied again by the next function called.
    others = [
        place
        for place, label in enumerate(labels)
        if place not in places.values() and meaning(str(label)).role not in places
    ]
    named = pd.DataFrame({role: bars[role] for role in BARS if role in bars}, table.index)
    return pd.concat([named, table.iloc[:, others]], axis=1) if others else named


def numbers(column: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for what is missing."""
    if column.dtype == np.float64:
        return column.to_numpy()
    try:
        if column.dtype.kind not in "mM":
            return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        pass
    what = "The values" if column.name is None else f"The values of {column.name!r}"
    raise ValueError(
        f"{what} are not plain numbers. Convert them, or read prices with regimes.load_prices."
    )


@lru_cache(maxsize=64)
def _places(labels: tuple[Hashable, ...]) -> Fields:
    """The column of each role. Plain names come first, then those of the one symbol."""
    names = [str(label) for label in labels]
    found = meanings_of(names)
    groups = fields_by_symbol(names, found)
    own, priced = groups.get("", {}), [*filter(closes_in, groups.values())]
    fields = priced[0] if len(priced) == 1 else own
    if closes := closes_in(fields):
        if all(names.count(names[place]) == 1 for place in closes):
            return with_return(names, fields)
    elif {*own} <= {"volume"} and len(names) == 1 + len(own):
        for place in (at for at, named in enumerate(found) if named.role in (None, "value")):
            return own | {"close": place}
    raise ValueError(
        f"The prices have no 'close' column, or several: they have {listing(names)}. Pass one "
        "symbol's closes or bars, or read a table of several with regimes.load_markets."
    )
