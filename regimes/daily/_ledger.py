"""A record of forecasts and positions that is only ever added to, and their score."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from regimes.data import Market
from regimes.data import _calendars as calendars
from regimes.report._study import Study

from ._statements import ENTRIES, statements_of, traded_markets
from .ledger._database import frame, reading, writing
from .ledger._keeping import keep
from .ledger._markets import PriceArrays, recognise
from .ledger._record import comparison, direction_record

_ENTRY_COLUMNS = """symbol, as_of, model, kind, horizon, subject, value, low, high, baseline,
    made_at, live, outcome_date, outcome, scored_at"""
_ORDER_COLUMNS = """account, symbol, as_of, trade, fill, held, target, amends, shares, price,
    amount, given_at"""
_CORRECTIONS = """
    SELECT symbol, as_of, model, kind, horizon, subject, old.date AS date_before,
        old.outcome AS outcome_before, new.date AS outcome_date, new.outcome, new.scored_at
    FROM results AS new
    JOIN results AS old
        ON old.id = (SELECT max(id) FROM results WHERE entry = new.entry AND id < new.id)
    JOIN standing ON standing.id = new.entry ORDER BY new.id"""


class Ledger:
    """Forecasts and positions kept in the SQLite file at ``path``, which is made on first use.

    Use it to learn whether a model does live what it did in its backtest. ``regimes today
    --ledger`` keeps one; `update` does the same from a script.

    See Also
    --------
    study : Makes the forecasts and positions that a ledger keeps.

    Notes
    -----
    A market is known by its daily returns, so the same prices under a new name continue the old
    record. Other prices under the same name get a record of their own, with a warning.

    A built-in model is known by its settings, which for a portfolio include up to 25 symbols. A
    larger portfolio keeps its record while most of its members stay, so two that share most of
    theirs need a ledger each. Your own rule or detector is known by its code and the values that it
    refers to, and other code that has always given the same answers counts as the same.

    The first entry for a market, day and model stands, unless its bar may still have been running.
    An outcome waits for a finished bar, and for any bar that is missing from its horizon. Entries
    of a model that you have dropped are still scored, except its odds of a regime or an event. A
    portfolio's paper trades are scored as one, named "portfolio". With the fill "next_open" or
    different holidays, their sum is close to its return but not equal to it.

    Examples
    --------
    >>> import regimes
    >>> ledger = Ledger(getfixture("tmp_path") / "ledger.db")
    >>> study = regimes.study(regimes.sample_prices())
    >>> ledger.update(study), ledger.update(study)
    (2, 0)
    >>> ledger.record()["late"].tolist()  # the sample ends in 2018, so neither is live
    [1, 1]
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()

    def __repr__(self) -> str:
        return f"Ledger({str(self.path)!r})"

    def update(self, study: Study, *, now: pd.Timestamp | None = None) -> int:
        """Add the study's forecasts and positions, and score earlier ones.

        The position is that of the default strategy, as in ``study[symbol].positions``. The first
        entry for a symbol, day and model stands. ``now`` needs a time zone.

        Returns
        -------
        int
            How many symbols had a new forecast.
        """
        now = calendars.utc_now() if now is None else now.tz_convert("UTC")
        said = statements_of(
            study, study.document("today", ENTRIES, full=False, without=["records"])
        )
        with writing(self.path) as database:
            kept = keep(database, traded_markets(study), said, now)
        return sum(each.added[0] for each in kept.values())

    def forecasts(self) -> pd.DataFrame:
        """Every forecast of direction, oldest first, with its outcome where that is known."""
        table = self._table(
            """SELECT symbol, as_of, model, made_at, live, close, regime, value AS p_up,
                low AS p_up_low, high AS p_up_high, baseline AS base_rate, verdict, data_sha256,
                outcome_date, outcome AS outcome_return, scored_at
            FROM standing WHERE kind = 'direction' ORDER BY id"""
        )
        return table.astype({"live": bool, "outcome_return": float})

    def entries(self) -> pd.DataFrame:
        """Every forecast of any kind and every position, oldest first, with its outcome.

        The outcome of a position is its paper trade's return after costs.
        """
        table = self._table(f"SELECT {_ENTRY_COLUMNS} FROM standing ORDER BY id")
        figures = dict.fromkeys(("low", "high", "baseline", "outcome"), float)
        return table.astype({"live": bool, **figures})

    def orders(self) -> pd.DataFrame:
        """Every order that the daily job has given, oldest first. Each job has its ``account``."""
        table = self._table(f"SELECT id AS number, {_ORDER_COLUMNS} FROM orders ORDER BY id")
        return table.astype({"amends": "Int64", "shares": float, "price": float, "amount": float})

    def corrections(self) -> pd.DataFrame:
        """Each outcome that superseded another when prices were corrected, beside the old one."""
        return self._table(_CORRECTIONS)

    def record(self) -> pd.DataFrame:
        """The live record of P(up), a row for each symbol and model.

        ``scored`` and ``waiting`` count live forecasts; ``late`` counts those made after their
        outcome was known, which no score includes. Intervals need 30 scored forecasts.
        """
        with reading(self.path) as database:
            return direction_record(database)

    def against_backtest(self, *, markets: Iterable[Market] | None = None) -> pd.DataFrame:
        """The live record of every kind of entry, beside the backtest's.

        ``outside`` is "worse" or "better" where ``live`` has left the range from ``allowed_low``
        to ``allowed_high``, in which it would lie 999 times in 1,000 if the backtest held. Give
        ``markets`` to leave out every other, whatever the ledger calls them.
        """
        with reading(self.path) as database:
            if markets is None:
                return comparison(database, None)
            known = recognise(
                database, {each.name: PriceArrays.of(each.prices) for each in markets}
            )
            return comparison(database, {each.id for each in known.values()})

    def _table(self, query: str) -> pd.DataFrame:
        with reading(self.path) as database:
            table = frame(database, query)
        for column in table.columns.intersection(["as_of", "date_before", "outcome_date"]):
            table[column] = pd.to_datetime(table[column])
        for column in table.columns.intersection(["made_at", "scored_at", "given_at"]):
            table[column] = pd.to_datetime(table[column], utc=True)
        return table
