"""A ledger kept from plain rows, with no study behind them."""

import pandas as pd

import regimes
from regimes.daily.ledger._database import writing
from regimes.daily.ledger._keeping import keep
from regimes.daily.ledger._statements import Entry, ModelIdentity, Statement
from regimes.data import Market

PRICES = regimes.synthetic_prices(400, start="2020-01-06")
UP = Entry("direction", 0.6, baseline=0.5)
TERMS = {"cost_bps": 10.0, "fill": "close"}


def says(*entries):
    return Statement(ModelIdentity("model"), entries or [UP])


def holds(position, before=0.0, **more):
    entry = Entry("position", position, baseline=before, **more)
    return Statement(ModelIdentity("rule", role="rule"), [entry], terms=TERMS)


def show(ledger, prices, *statements, name="x", at="23:00", now=None, calendar=None):
    """One run, by default on the evening of the last bar."""
    now = pd.Timestamp(now or f"{prices.index[-1].date()} {at}", tz="UTC")
    with writing(ledger.path) as database:
        market = Market(name, prices, calendar=calendar)
        return keep(database, {name: market}, {name: statements or [says()]}, now)[name]
