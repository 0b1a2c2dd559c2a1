"""What an account is worth at our prices, once its broker's names are matched to ours."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from _regimes_base.currencies import whole_unit
from regimes.data._instruments import ALIASES
from regimes.data._market import Market

from ._holdings import Holdings
from ._lines import Kind

_RECENT = pd.Timedelta(days=31)  # a file with no date may be this old
_SLACK = 1.2  # by which its price may lie outside our closes since then; a split is 5 for 4 or more
_SUFFIX = re.compile(r"\.[A-Z]{1,3}$")


@dataclass(frozen=True)
class AccountValue:
    """The part of an account that a strategy trades: the cash, and the symbols that it names.

    All amounts are in ``currency``, and every mapping is by our name for a symbol.

    Attributes
    ----------
    shares, shares_in_file
        What is held, with and without the orders that were given since the file was saved.
    prices
        What a share is worth. A symbol that cannot be valued in the currency has none.
    broker_names
        What the file calls each symbol that it has.
    doubtful
        Why each of some symbols must not be traded.
    uncounted
        The symbols for which the file has a line, but no number of shares.
    """

    currency: str | None
    cash: float
    shares: Mapping[str, float]
    prices: Mapping[str, float]
    shares_in_file: Mapping[str, float] = field(default_factory=dict)
    broker_names: Mapping[str, str] = field(default_factory=dict)
    doubtful: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    uncounted: tuple[str, ...] = ()

    @property
    def unvalued(self) -> list[str]:
        """The symbols that are held, but have no price in the account's currency."""
        held = [name for name, count in self.shares.items() if count]
        return [*(name for name in held if name not in self.prices), *self.uncounted]

    @property
    def values(self) -> dict[str, float]:
        """What is held of each symbol that has a price, as an amount."""
        return {name: self.shares.get(name, 0.0) * price for name, price in self.prices.items()}

    @property
    def equity(self) -> float | None:
        """The cash and the values together, unless a holding cannot be valued."""
        return None if self.unvalued else math.fsum([self.cash, *self.values.values()])

    @property
    def weights(self) -> dict[str, float]:
        """Each value as a fraction of the equity. There are none unless that is above zero."""
        equity = self.equity or 0.0
        return {name: value / equity for name, value in self.values.items()} if equity > 0 else {}


def value_account(
    holdings: Holdings,
    markets: Mapping[str, Market],
    named: Collection[str] = (),
    given: Mapping[str, float] | None = None,
) -> AccountValue:
    """``holdings`` at the last closes of ``markets``. Their other symbols are left alone.

    ``named`` adds the strategy's symbols whose prices failed, which the file's own price values.
    ``given`` are the shares of orders that the file does not show yet; they count as filled.
    """
    currency = holdings.currency or _commonest_currency(holdings, markets)
    names = dict.fromkeys([*markets, *named])
    theirs = broker_names(holdings, names, markets)
    prices, doubtful = {}, {}
    for name in names:
        market, their_name = markets.get(name), theirs.get(name, "")
        price = _price_in(currency, market) if market else math.nan
        if market is None:
            doubtful[name] = "it has no prices"
        elif their_name and (mismatch := _mismatch(holdings, their_name, market)):
            price, doubtful[name] = math.nan, mismatch
        elif math.isnan(price):
            doubtful[name] = (
                f"it is in {market.currency} and the account in {currency}, unconverted; set "
                "currency (--currency)"
            )
        if math.isnan(price) and their_name in holdings.prices:
            price = _their_price_in(currency, holdings, their_name, market)
        if price > 0:
            prices[name] = float(price)
    left_out = holdings.left_out
    blank = {*map(_spelling, left_out["symbol"][left_out["reason"] == Kind.NO_SHARES])}
    uncounted = tuple(name for name in names if _spelling(name) in blank)
    doubtful |= dict.fromkeys(uncounted, "the file has no number of shares for it")
    in_file = {name: float(holdings.shares[their_name]) for name, their_name in theirs.items()}
    given = {name: count for name, count in (given or {}).items() if name in names}
    return AccountValue(
        currency,
        holdings.cash - math.fsum(count * prices.get(name, 0.0) for name, count in given.items()),
        {name: in_file.get(name, 0.0) + given.get(name, 0.0) for name in in_file | given},
        prices,
        in_file,
        theirs,
        doubtful,
        tuple(_notices(holdings, theirs.values())),
        uncounted,
    )


def broker_names(
    holdings: Holdings, names: Collection[str], markets: Mapping[str, Market]
) -> dict[str, str]:
    """What the file calls each of our ``names`` that it holds.

    Brokers write BRK-B as BRK.B or BRK/B, and leave out Yahoo's suffix for the exchange.
    """
    free = {_spelling(symbol): symbol for symbol in holdings.shares.index}
    found = {name: free.pop(_spelling(name)) for name in names if _spelling(name) in free}
    for name in (name for name in names if name not in found):
        bare = _spelling(_SUFFIX.sub("", name.upper()))
        market = markets.get(name)
        # A ticker that the file has in several currencies is followed by each of them.
        if market and (listing := _spelling(f"{bare} ({market.quoted_in})")) in free:
            found[name] = free.pop(listing)
        elif bare in free and not (market and _other_currency(holdings, free[bare], market)):
            found[name] = free.pop(bare)
    return found


def yahoo_ticker(their_name: str) -> str:
    """A broker's ticker as Yahoo would have it, with a dash before a share's class."""
    return re.sub(r"[/ ](?=[A-Z]$)|\.(?=[ABC]$)", "-", their_name.upper())


def _spelling(symbol: str) -> str:
    symbol = ALIASES.get(symbol.upper(), symbol.upper())
    return re.sub(r"[./ _-]+", "-", symbol).strip("-^")


def _commonest_currency(holdings: Holdings, markets: Mapping[str, Market]) -> str | None:
    """For a file that does not say: that of what it holds, or else of the strategy's symbols."""
    held = broker_names(holdings, markets, markets)
    for names in (held, markets):
        if codes := [whole_unit(code)[0] for name in names if (code := markets[name].currency)]:
            return max(dict.fromkeys(codes), key=codes.count)
    return None


def _worth(code: str | None, currency: str | None) -> float:
    """Of a unit of ``code``, with no exchange rate: NaN for another currency, and 1 if unknown."""
    if code is None or currency is None:
        return 1.0
    (own, part), (whole, unit) = whole_unit(code), whole_unit(currency)
    return part / unit if own == whole else math.nan


def _price_in(currency: str | None, market: Market) -> float:
    close = float(market.prices["close"].iloc[-1]) * market.quoting.unadjusted
    return close * _worth(market.currency, currency)


def _their_price_in(
    currency: str | None, holdings: Holdings, their_name: str, market: Market | None
) -> float:
    """The file's own price, at the rate by which ``market`` was converted if that applies."""
    price, code = float(holdings.prices[their_name]), holdings.currencies.get(their_name)
    if market is None or _other_currency(holdings, their_name, market):
        return price * _worth(code, currency)
    converted = price * _worth(code, market.quoted_in) * market.quoting.rate
    return converted * _worth(market.currency, currency)


def _other_currency(holdings: Holdings, their_name: str, market: Market) -> bool:
    return math.isnan(_worth(holdings.currencies.get(their_name), market.quoted_in))


def _mismatch(holdings: Holdings, their_name: str, market: Market) -> str:
    """Why the file's line may be another security than ours, if its currency or price says so."""
    code, advice = holdings.currencies.get(their_name), "if they are not the same, map it in names"
    if _other_currency(holdings, their_name, market):
        return f"the file's {their_name} is in {code} and ours in {market.quoted_in}; {advice}"
    if their_name not in holdings.prices:
        return ""
    close, price = market.prices["close"], holdings.prices[their_name]
    last = close.index[-1]
    recent = close[min(last, holdings.as_of or last) - _RECENT :]
    recent = recent * market.quoting.unadjusted / market.quoting.rate
    scales = {_worth(code, market.quoted_in)}
    if whole_unit(market.quoted_in or "")[1] != 1:  # "GBP", or nothing, may mean pence or pounds
        scales |= {1.0, 1 / whole_unit(market.quoted_in or "")[1]}
    if any(recent.min() / _SLACK <= price * scale <= recent.max() * _SLACK for scale in scales):
        return ""
    return (
        f"the file's price of {their_name} is {price:,.6g} and ours {recent.iloc[-1]:,.6g}, as "
        f"after a split or for another security; export the file again or, {advice}"
    )


def _notices(holdings: Holdings, matched: Collection[str]) -> Iterator[str]:
    yield from holdings.notices
    if others := holdings.shares.index.difference([*matched], sort=False).tolist():
        more = f" and {len(others) - 8:,} more" if len(others) > 8 else ""
        yield (
            f"Left alone, and not counted in the equity: {', '.join(others[:8])}{more}. If one is "
            "a symbol of yours under another name, map it in names."
        )
