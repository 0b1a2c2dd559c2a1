"""An outside series, such as the VIX or a spread, from a file, a ticker or a table."""

import logging
import os

import pandas as pd

from _regimes_base.clock import clock_of, closing_at
from _regimes_base.declared import outside_numbers
from _regimes_base.frames import as_pandas

from ._errors import DataError
from ._instruments import untradable_kind
from ._loading import load_prices
from ._options import read_options
from ._rates import yahoo_figures
from ._returns import read_figures
from ._sources import Source, blaming, describe, is_ticker, name_of
from ._venues import clock_by_name

logger = logging.getLogger("regimes.data")


def load_series(
    source: Source,
    column: str | None = None,
    *,
    offline: bool = False,
    **reading: str | None,
) -> pd.Series:
    """Any dated numbers, for a ``series=`` argument. Unlike prices, they may be zero or negative.

    Use it for the VIX, a spread or a monthly statistic. Of prices it takes the closes.

    Parameters
    ----------
    source, offline
        As for `load_prices`. The whole history is read.
    column
        The column or symbol to take, if there are several.
    **reading
        ``date_order``, ``decimal`` and ``encoding``, as for `load_prices`.

    Examples
    --------
    >>> table = pd.DataFrame({"Date": ["2019-08-26", "2019-08-27"], "T10Y2Y": [0.0, -0.04]})
    >>> load_series(table, "T10Y2Y").tolist()
    [0.0, -0.04]
    """
    source = as_pandas(source)
    if not isinstance(source, str | os.PathLike) and column is None:
        return outside_numbers(source, "series")
    if isinstance(source, str) and is_ticker(source):
        return yahoo_figures(source, offline, may_be_negative=bool(untradable_kind(source)))
    with blaming(describe(source)):
        figures = read_figures(source, read_options(symbol=column, **reading), or_prices=True)
    if figures is None:
        return load_prices(source, column, **reading)["close"]
    values, notices = figures
    for notice in notices:
        logger.warning("%s: %s", describe(source), notice)
    clock = clock_of(source) or clock_by_name(str(values.name), name_of(source))
    return closing_at(values, clock) if clock else values
