"""Several symbols' variances and correlations, from which any portfolio's variance follows."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from _regimes_base.causality import Causality, weakest
from _regimes_base.correlation import FEWEST_RETURNS, CorrelationWalk, Shocks, shared_days
from _regimes_base.progress import track
from _regimes_base.series import periods_per_year
from _regimes_base.wording import bar_name
from strategies.portfolios import Panel, naming

from ._forecast import RiskForecast
from ._history import TooShortError

OneMarket = Callable[[Hashable, pd.DataFrame], RiskForecast]  # given a symbol and its bars


class Members:
    """The symbols of a ``panel``. Arrays have a row for each of ``dates`` and a column for each.

    Attributes
    ----------
    rows : ndarray
        The panel's rows that are used: all but the weekends that some of the symbols take off.
    closes : DataFrame
        On those rows.

    A symbol whose ``RiskForecast.variance`` is ``known`` is not forecast again.
    """

    def __init__(
        self,
        panel: Panel,
        forecast: OneMarket,
        horizons: Iterable[int],
        known: Mapping[Any, pd.DataFrame] | None = None,
    ) -> None:
        self._known = known or {}
        self.panel, self._forecast, self._horizons = panel, forecast, tuple(horizons)
        _require_one_bar_size(panel)
        self.rows = shared_days(panel.close)
        self.closes = panel.close if self.rows.all() else panel.close[self.rows]
        self._priced = np.asfortranarray(panel.close.notna())
        self.dates, self.symbols = self.closes.index, panel.symbols
        self.causality: Causality = "built in"  # of the forecasts that are made so far
        self._variances: dict[int, np.ndarray] = {}
        self._correlations: dict[int, CorrelationWalk] = {}

    @cached_property
    def trading(self) -> np.ndarray:
        """Where a symbol has had a price of late."""
        return self.panel.trading()[self.rows]

    @cached_property
    def holdable(self) -> np.ndarray:
        """Where it has had one within a quarter. Until then its file may only be out of date."""
        quarter = max(round(self.panel.periods_per_year / 4), 1)
        of_late = self.closes.ffill(limit=quarter).notna().to_numpy()
        return of_late & ~self.panel.worthless()[self.rows]

    @cached_property
    def returns(self) -> np.ndarray:
        """The simple return up to each close; zero where there is no new price."""
        carried = self.panel.carried[self.rows]
        returns = np.zeros(carried.shape)
        returns[1:] = carried[1:] / carried[:-1] - 1
        return returns

    def variances(self, horizon: int) -> np.ndarray:
        """Each symbol's own forecast, which stands through its holidays; NaN where it has none."""
        if horizon not in self._variances:
            # A symbol's models serve every horizon, but take too much memory to keep for hundreds.
            wanted = {horizon, *self._horizons} - self._variances.keys()
            found = {bars: np.full(self.closes.shape, np.nan, order="F") for bars in wanted}
            columns = range(len(self.symbols))
            for column in track(columns, len(columns), "Forecasting", True):
                self._fill(found, column)
            for bars, values in found.items():
                standing = pd.DataFrame(values, copy=False).ffill().to_numpy()
                self._variances[bars] = np.where(self.holdable, standing, np.nan)
        return self._variances[horizon]

    def correlations(self, horizon: int) -> CorrelationWalk:
        """Those of the forecast's own horizons are kept, and of the latest other one."""
        if horizon not in self._correlations:
            kept = {bars: own for bars, own in self._correlations.items() if bars in self._horizons}
            walk = CorrelationWalk(self.shocks, horizon, beside=kept.values())
            self._correlations = kept | {horizon: walk}
        return self._correlations[horizon]

    def portfolio_variances(self, weights: np.ndarray, horizon: int) -> dict[int, np.ndarray]:
        """Those of each close's ``weights``. One of the forecast's own horizons brings the rest."""
        wanted = self._horizons if horizon in self._horizons else (horizon,)
        exposures = {self.correlations(bars): self.exposures(weights, bars) for bars in wanted}
        return dict(zip(wanted, CorrelationWalk.in_step(exposures, self.trading) ** 2, strict=True))

    def exposures(self, weights: np.ndarray, horizon: int) -> np.ndarray:
        """The ``weights`` of each close times the volatilities over the horizon.

        A holding that is too new for a forecast is never taken for cash. It is as volatile as it
        has been so far, and in its first month at least as volatile as the median symbol.
        """
        variances = self.variances(horizon)
        if (is_new := np.isnan(variances) & (weights != 0)).any():
            columns, rows = is_new.any(axis=0), is_new.any(axis=1)
            priced = self._priced[self.rows][:, columns]
            counts = np.maximum(priced.cumsum(axis=0) - 1, 1)[rows]
            own = horizon * (self.returns[:, columns] ** 2).cumsum(axis=0)[rows] / counts
            usual = pd.DataFrame(variances[rows]).median(axis=1).to_numpy()[:, None]
            stand_ins = np.full(variances.shape, np.nan)
            stand_ins[np.ix_(rows, columns)] = np.maximum(own, usual * (counts < FEWEST_RETURNS))
            variances = np.where(is_new, stand_ins, variances)
        return np.where(weights == 0, 0.0, weights * np.sqrt(variances))

    @cached_property
    def shocks(self) -> Shocks:
        """The returns as the correlations take them."""
        return Shocks(self.closes, self.panel.clocks())

    def _fill(self, found: dict[int, np.ndarray], column: int) -> None:
        symbol = self.symbols[column]
        bars = self.panel.bars(symbol)
        if not (shared := self.rows[self._priced[:, column]]).all():  # ranges would lack weekends
            bars = bars.loc[shared, ["close"]]
        if len(bars) < 2:
            return
        priced, known = self._priced[self.rows, column], self._known.get(symbol)
        if known is not None and known.index.equals(bars.index) and found.keys() <= {*known}:
            for horizon, values in found.items():
                values[priced, column] = known.to_numpy()[:, known.columns.get_loc(horizon)]
            return
        with naming(symbol):
            try:
                risk = self._forecast(symbol, bars)
            except TooShortError:
                return
            for horizon, values in found.items():
                at = risk.at(horizon)
                values[priced, column] = at.history.padded(at.variance)
        self.causality = weakest(self.causality, risk.causality)


def _require_one_bar_size(panel: Panel) -> None:
    if panel.priced is None:
        return
    columns = np.flatnonzero(panel.priced.sum(axis=0) > FEWEST_RETURNS)
    sizes = {
        bar_name(periods_per_year(panel.dates[panel.priced[:, each]])): each for each in columns
    }
    if len(sizes) > 1:
        found = (f"{panel.symbols[each]} has a bar a {size}" for size, each in sizes.items())
        raise ValueError(
            f"Risk is forecast on bars of one size, but {' and '.join(found)}. Resample them alike."
        )
