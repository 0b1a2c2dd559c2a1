"""What trading a forecast would have made."""

import pandas as pd

import strategies
from _regimes_base.alignment import Day, align
from _regimes_base.frames import dated, dated_like
from _regimes_base.series import price_table

_COLUMNS = ["days", "gross_bps", "net_bps", "net_bps_low", "net_bps_high", "break_even_bps"]


def trade_forecasts(
    close: pd.Series | pd.DataFrame,
    p_up: pd.Series | pd.DataFrame,
    *,
    cost_bps: float | None = None,
    delay: int | None = None,
    margin: float = 0.0,
    fill: str | None = None,
    terms: strategies.Terms | None = None,
    evaluate_from: Day | None = None,
) -> pd.DataFrame:
    """The mean profit a bar, in basis points, of going long above even odds and short below.

    Use it to see whether a forecast's skill is worth its trading costs.

    Parameters
    ----------
    close : Series or DataFrame
        Closes, or whole bars, which every fill but "close" needs.
    p_up : Series or DataFrame
        At each close, the probability that the next is up: a column for each model, as in
        ``compare_models(...).probabilities``, or the "down" and "up" of ``walk_forward``.
        Any chance of "flat" counts half to each side.
    margin : float
        Stay flat unless the probability is further than this from one half.
    cost_bps, delay, fill, terms, evaluate_from
        As in :func:`strategies.edge_test`.

    Returns
    -------
    DataFrame
        A row for each model and one for buy and hold, all on the same bars. Markets drift up, so
        a forecast is worth something only if it beats that row.

    See Also
    --------
    strategies.from_probabilities : The positions themselves, for a full backtest.

    Examples
    --------
    >>> close = pd.Series([100.0, 101.0, 100.0, 102.0])
    >>> trade_forecasts(close, pd.Series([0.6, 0.4, 0.6]), cost_bps=0)["net_bps"].round().to_dict()
    {'forecast': 133.0, 'buy and hold': 67.0}
    """
    p_up, close = dated(dated_like(close, p_up), "forecasts"), price_table(close)
    if not isinstance(p_up, pd.Series | pd.DataFrame):
        p_up = align(p_up, close.index, "forecasts")
    if isinstance(p_up, pd.DataFrame) and "up" in p_up.columns:
        p_up = p_up["up"] + p_up.get("flat", 0) / 2  # so that even odds are those of up and down
    models = p_up.to_frame("forecast") if isinstance(p_up, pd.Series) else p_up
    days = close.index.isin(models.dropna().index)
    if len(models.dropna()) and not days.any():
        raise ValueError("No forecast falls on a date of the prices. Index both by the same dates.")
    positions = {
        name: strategies.from_probabilities(chance.reindex(close.index), margin=margin)
        for name, chance in models.items()
    }
    positions["buy and hold"] = strategies.buy_and_hold(close)
    where = pd.Series(days, index=close.index)
    terms = strategies.Terms.of(terms, cost_bps=cost_bps, delay=delay, fill=fill)
    tests = [
        strategies.edge_test(close, held, where=where, evaluate_from=evaluate_from, terms=terms)
        for held in positions.values()
    ]
    rows = [{name: getattr(test, name) for name in _COLUMNS} for test in tests]
    return pd.DataFrame(rows, index=pd.Index(list(positions), name="model"))
