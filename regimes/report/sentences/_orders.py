"""What to buy and sell, and why a symbol has no order."""

from collections.abc import Mapping

import numpy as np

from regimes.research._document import Row

from ._formats import capitalised, listed
from ._positions import AT_A_CLOSE

FIRST_RUN = (
    "This is the job's first run, so it takes the account to be in cash. If you hold any of these "
    "symbols already, trade only the difference, or give your broker's file with --holdings."
)
NEW_SETTINGS = "The settings have changed, so the orders start from what the last ones left you."
NOT_NEW = "These orders were given by an earlier run. They are not new: do not place them twice."
CLOSE_IS_PAST = (
    "The backtest and the paper trades get that close, but it has passed, so your price will "
    "differ. To judge the strategy at prices that you can get, set --fill next-open."
)

_FILLS = {
    "close": "as soon as you can after the close of {day}",
    "next_open": "at the first open after {day}",
    "overnight": "after hours on {day} if you can",
    "intraday": "at the first open after {day}",
}
_EXITS = {"overnight": "the next open", "intraday": "that day's close"}
_MOST_NAMED = 6


def size(trade: float) -> str:
    """Such as "sell 200%", "buy 0.53%" or "none"."""
    if not trade:
        return "none"
    percent = 100 * abs(trade)
    figure = np.format_float_positional(percent, 2, fractional=percent >= 0.1, trim="-")
    return f"{_side(trade)} {figure}%"


def in_shares(shares: float) -> str:
    """Such as "buy 12" or "sell 0.5"."""
    return f"{_side(shares)} {np.format_float_positional(abs(shares), 6, trim='-')}"


def amount(order: Row, currency: str | None) -> str:
    """Such as "sell 200% of equity", or "buy 12 shares (about 5,100.00 USD)"."""
    if order["shares"] is None:
        return f"{size(order['trade'])} of equity"
    noun = "share" if abs(order["shares"]) == 1 else "shares"
    return f"{in_shares(order['shares'])} {noun} (about {_money(abs(order['amount']), currency)})"


def when(order: Row) -> str:
    """At which price an order is to be filled, and when a round trip ends."""
    if order["waits"]:
        return f"at its first close after {order['as_of']}"
    entry = _FILLS[order["fill"]].format(day=order["as_of"])
    if order["fill"] in _EXITS and order["target"]:
        return f"{entry}, and get out of the whole position at {_EXITS[order['fill']]}"
    return entry


def is_past(order: Row) -> bool:
    """Whether the backtest filled an order at the close after which it was given."""
    return order["fill"] in AT_A_CLOSE and not order["waits"]


def order(row: Row, currency: str | None) -> str:
    """One order, with its number and that of the order that it amends."""
    said = f"{capitalised(amount(row, currency))} {when(row)}. This is order {row['number']}"
    if row["amends"] is None:
        return f"{said}."
    return f"{said}, which amends order {row['amends']}: place it as well as that one."


def no_orders(obstacles: Mapping[str, str]) -> list[str]:
    """A sentence for each reason why some symbols could not be traded."""
    by_reason: dict[str, list[str]] = {}
    for symbol, reason in obstacles.items():
        by_reason.setdefault(reason, []).append(symbol)
    return [
        f"There is no order for {listed(symbols, _MOST_NAMED)}"
        f"{'. For each of them,' if len(symbols) > 1 else ', as'} {reason}."
        for reason, symbols in by_reason.items()
    ]


def halt(obstacles: Mapping[str, str]) -> str:
    """Why a whole portfolio has no orders, and what ends that."""
    (symbol, reason), *rest = obstacles.items()
    others = f" It also waits for {listed([name for name, _ in rest])}." if rest else ""
    return (
        f"The portfolio is not traded, because {symbol} holds it up: {reason}.{others} Run again "
        "when the prices are in. To sell a symbol that has gone, drop it from the sources."
    )


def old_file(unfiled: Mapping[str, float]) -> str:
    """That the broker's file cannot show the last orders, and what is made of that."""
    if not unfiled:
        return (
            "The holdings file may not show the last orders. The orders in shares start from the "
            "file alone, and take their place. If you have traded since you exported it, export "
            "it again before you trade."
        )
    each = [f"{in_shares(shares)} {symbol}" for symbol, shares in unfiled.items()]
    return (
        "The holdings file is older than the last order, so the orders that it lacks are counted "
        f"as filled: {listed(each, _MOST_NAMED)}. Do not place them twice. Export the file again "
        "to order from what you really hold."
    )


def in_money(account: Row, has_orders: bool) -> str:
    """What the orders were sized by, from a broker's file."""
    equity, cash = (_money(account[name], account["currency"]) for name in ("equity", "cash_after"))
    worth = f"The cash and the strategy's symbols are worth {equity}"
    if has_orders:
        return f"{worth}. After the orders, about {cash} is in cash."
    return f"{worth}, of which {cash} is cash."


def _money(value: float, currency: str | None) -> str:
    return f"{value:z,.2f} {currency or ''}".rstrip()


def _side(trade: float) -> str:
    return "buy" if trade > 0 else "sell"
