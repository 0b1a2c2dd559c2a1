"""The sentences with which the evening's text sums up an account, and opens each symbol."""

from collections.abc import Sequence

import pandas as pd

from regimes.research._document import Row

from ._formats import count, listed, price, signed
from ._positions import holding
from ._risk import tail

UNVALUED = "That is not known, as some of the holdings cannot be valued."

_MOST_LOSSES = 10


def no_news(today: Sequence[Row]) -> str:
    """That nothing has changed, and since when."""
    return f"No regime or verdict has changed since {min(row['changes_since'] for row in today)}."


def standing(today: Row) -> str:
    """A symbol's last close, and its regime."""
    move = signed(today["close"] / today["close_before"] - 1, ".2%")
    closed = f"It closed at {price(today['close'])} ({move})"
    if not today["regime_age"]:
        return f"{closed}, and has no regime yet."
    age = count(today["regime_age"], today["bar"])
    return f"{closed}, and has been in the {today['regime']} regime for {age}."


def invested(net_weight: float) -> str:
    """What a portfolio has in cash."""
    if (cash := round(1 - net_weight, 3)) < 0:
        return f"It borrows {-cash:.1%} of its equity."
    return f"It has {cash:.1%} of its equity in cash." if cash else "It is fully invested."


def leaves_out(names: list[str]) -> str:
    """The holdings that a forecast of losses does not count; "" if it counts all."""
    return f"This leaves out {listed(names)}." if names else ""


def losses(today: Sequence[Row], left_out: list[str]) -> list[str]:
    """The value at risk of each position that is traded alone, the largest first."""
    held = [row for row in today if row["position"]]
    if not held and left_out:
        return [f"That is not worked out for {listed(left_out)}, and there is no other position."]
    if not held:
        return ["Nothing, as there is no position."]
    held.sort(key=lambda row: -abs(row["position"] * _or_zero(row["value_at_risk"])))
    said = [f"{row['symbol']}: {_loss(row)}" for row in held[:_MOST_LOSSES]]
    if len(held) > _MOST_LOSSES:
        said.append(f"The other {count(len(held) - _MOST_LOSSES, 'position')} can each lose less.")
    return [*said, leaves_out(left_out)]


def _loss(today: Row) -> str:
    held, limit = f"Being {holding(today['position'])}", today["value_at_risk"]
    if pd.isna(limit):
        return f"{held} has no forecast of risk yet."
    bar, chance, loss = today["bar"], tail(today["tail"]), abs(today["position"]) * limit
    if today["position"] > 0:
        return f"{held} has a {chance} chance of losing more than {loss:.1%} in the next {bar}."
    return (
        f"{held} has about a {chance} chance of losing more than {loss:.1%} in the next {bar}, if "
        "large rises are as likely as large falls."
    )


def _or_zero(value: float) -> float:
    return 0.0 if pd.isna(value) else value
