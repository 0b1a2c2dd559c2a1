"""From the settings to the broker's file, and to the weights of all that it holds."""

from collections.abc import Mapping

import pandas as pd

from _regimes_base.reading.errors import listing
from regimes import data
from regimes.daily._freshness import without_running_bar
from regimes.data._loading import load_exchange_rates
from regimes.data._options import read_options
from regimes.data._sources import is_ticker
from regimes.data.holdings._holdings import load_holdings
from regimes.data.holdings._valuation import broker_names, value_account, yahoo_ticker
from regimes.data.yahoo._source import Yahoo
from regimes.research._account_risk import HeldWeights
from regimes.research._inputs import Inputs

from ._inputs import load, with_context
from ._settings import Settings


def chosen_holdings(settings: Settings) -> data.Holdings | None:
    """What the file that the settings name holds, with its cash in their currency."""
    if settings.holdings is None:
        return None
    options = read_options(
        None, settings.end, settings.date_order, settings.decimal, None, settings.encoding
    )
    yahoo = Yahoo(settings.offline)
    rates = load_exchange_rates(settings.currency, settings.exchange_rates, options, yahoo)
    return load_holdings(settings.holdings, options, settings.names, rates)


def load_held(settings: Settings, holdings: data.Holdings, inputs: Inputs | None = None) -> Inputs:
    """The sources that the settings name, if any, and Yahoo's prices of whatever else is held."""
    if inputs is None:
        inputs = load(settings) if settings.sources or settings.sample else Inputs({}, {})
    matched = broker_names(holdings, [*inputs.markets, *inputs.failures], inputs.markets)
    others = holdings.shares.index.difference([*matched.values()], sort=False)
    tickers = [ticker for ticker in map(yahoo_ticker, others) if is_ticker(ticker)]
    reading = settings.reading
    reading.update(symbol=None, currencies=None)
    markets, failures = data.load_markets(tickers, settings.start, settings.end, **reading)
    markets = {name: without_running_bar(market) for name, market in markets.items()}
    return inputs._replace(markets=inputs.markets | markets, failures=inputs.failures | failures)


def with_holdings(
    settings: Settings, holdings: data.Holdings | None
) -> tuple[Inputs, HeldWeights | None]:
    """The markets to study, which with no sources are those that are held, and the holdings."""
    if holdings is None:
        return with_context(settings, load(settings)), None
    named = load(settings) if settings.sources or settings.sample else None
    priced = with_context(settings, load_held(settings, holdings, named))
    is_new = named is not None and not holdings.shares.any()  # it has orders, and no risk yet
    held = None if is_new else held_weights(holdings, priced.markets)
    if named is None:
        return priced, held
    studied = {symbol: priced.markets[symbol] for symbol in named.markets}
    return priced._replace(markets=studied, failures=named.failures), held


def held_weights(holdings: data.Holdings, markets: Mapping[str, data.Market]) -> HeldWeights:
    """All of the account that has prices among ``markets``, and notices of the rest."""
    if not holdings.shares.any() and holdings.left_out.empty:
        raise data.DataError("The holdings are all cash, so they have no risk to forecast.")
    account = value_account(holdings, markets)
    trusted = {s: worth for s, worth in account.values.items() if s not in account.doubtful}
    values = pd.Series({s: worth for s, worth in trusted.items() if worth}, dtype=float)
    doubts = {s: why for s, why in account.doubtful.items() if account.shares.get(s)}
    notices = [*holdings.notices, *(f"Left out {s}: {why}." for s, why in doubts.items())]
    if unpriced := holdings.shares.index.difference([*account.broker_names.values()]).tolist():
        notices.append(
            f"Left out {listing(unpriced)}, for want of prices. Give a source for each, or its "
            "ticker on Yahoo in names."
        )
    equity = account.cash + float(values.sum())
    if values.empty or equity <= 0:
        problem = "no symbol with prices" if values.empty else f"a worth of {equity:,.2f}"
        raise data.DataError(" ".join([f"The holdings have {problem}.", *notices]))
    held = {symbol: markets[symbol] for symbol in values.index}
    return HeldWeights(held, values / equity, equity, account.currency, tuple(notices))
