"""Run a user's function that gives weights, and check it for look-ahead as any rule is."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality, refuse_look_ahead
from _regimes_base.plain_text import function_name

from ._orders import closes_of, weight_table
from ._panel import ManyPrices, Panel


def own_weights(
    function: Callable[[Any], Any], panel: Panel, hindsight: bool
) -> tuple[Any, Causality]:
    """What ``function`` makes of the prices, and what is known of its look-ahead.

    The search cuts off and alters one market's future. So it is given an index of the symbols,
    and what it does to that is done to them all. Most of that index's dates are those of orders,
    since a cut between two monthly orders would miss a peek of a few days.
    """
    made = function(_altered(panel, np.ones(len(panel.dates))))
    table = weight_table(made, panel)
    if hindsight:
        return made, "hindsight"
    n_days, ordered = len(panel.dates), closes_of(table.dropna(how="all"), panel.dates)
    others = np.linspace(0, n_days - 1, 2 + len(ordered) // 3).astype(int)
    days = np.union1d(ordered[ordered < n_days], others)
    carried = panel.carried[days]
    index = pd.Series(100 * (carried / carried[0]).mean(axis=1), panel.dates[days])
    knows_other_days = False

    def answer(given: pd.Series) -> pd.DataFrame:
        nonlocal knows_other_days
        known, last = days[: len(given)], days[len(given) - 1]
        factors = given.to_numpy() / index.to_numpy()[: len(given)]
        prices = _altered(panel, np.repeat(factors, np.diff(known, prepend=-1)))
        seen = panel
        if given.index[0] != index.index[0]:  # the search asks about other years
            seen = Panel.of(_on_dates(prices, given.index[0] - index.index[0]))
            prices = seen.as_given()
        weights = weight_table(function(prices), seen).dropna(how="all")
        at = closes_of(weights, seen.dates)
        knows_other_days |= bool(np.count_nonzero(at > last) > 1)
        orders = weights.set_axis(at).assign(**{" ordered": 1.0})
        if last < n_days - 1 and last not in ordered:
            # An order on each month's last close takes the day of a cut for one.
            orders = orders[at != last]
        return orders[~orders.index.duplicated(keep="last")].reindex(known).set_axis(given.index)

    name = f"The function '{function_name(function)}'"
    causality = refuse_look_ahead(answer, index, name, written=function)
    return made, "unchecked" if knows_other_days else causality


def _on_dates(prices: pd.DataFrame | Mapping[Any, pd.DataFrame], shift: pd.Timedelta) -> ManyPrices:
    if isinstance(prices, Mapping):
        return {symbol: bars.shift(freq=shift) for symbol, bars in prices.items()}
    return prices.shift(freq=shift)


def _altered(panel: Panel, factors: np.ndarray) -> pd.DataFrame | dict[Any, pd.DataFrame]:
    """A copy of the prices as far as ``factors`` go, times a power of them for each symbol."""
    powers, given = np.linspace(1, -1, len(panel.symbols)) + 0.1, panel.as_given()
    if isinstance(given, pd.DataFrame):
        scales = np.ones((len(factors), len(powers)))
        scales[factors != 1] = factors[factors != 1, None] ** powers
        return given.iloc[: len(factors)] * scales
    altered = {}
    for (symbol, bars), power in zip(given.items(), powers, strict=True):
        rows = panel.dates.get_indexer(bars.index)
        rows = rows[rows < len(factors)]
        own = bars.iloc[: len(rows)].copy()
        scaled = own.select_dtypes("number").mul(factors[rows] ** power, axis=0)
        own[scaled.columns] = scaled
        altered[symbol] = own
    return altered
