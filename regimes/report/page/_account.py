"""The page's first screen with a portfolio or holdings: what to hold and trade, and the risk."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from regimes.report.sentences import _account as account
from regimes.report.sentences import _orders as orders
from regimes.report.sentences._formats import count, listed
from regimes.report.sentences._positions import is_same
from regimes.report.sentences._risk import tail
from regimes.research._document import Row

_MOST_LINES = 10


class HoldingLine(NamedTuple):
    """A symbol's weight before and after its order, and its part of the risk."""

    name: str
    weight: float
    target: float
    risk: float = 0.0
    order: str = ""
    amount: float = math.nan  # of the order, in money


@dataclass(frozen=True)
class AccountView:
    """A broker's holdings, or else the portfolio, from the tables of a document."""

    tables: Mapping[str, list[Row]]

    @classmethod
    def of(cls, tables: Mapping[str, list[Row]]) -> Self | None:
        """None if the study has neither."""
        has_one = tables.keys() & {"account", "portfolio_risk", "portfolio_symbols"}
        return cls(tables) if has_one else None

    @property
    def is_from_broker(self) -> bool:
        """A broker's holdings are at risk as they stand, and a portfolio after its trades."""
        return "account" in self.tables or "portfolio_symbols" not in self.tables

    @property
    def is_in_cash(self) -> bool:
        """Whether the broker's file holds nothing yet, so that it has no risk of its own."""
        return any(row["is_in_cash"] for row in self.tables.get("account", ()))

    @property
    def worth(self) -> tuple[float, str | None]:
        """The equity, which is NaN if it is not known, and its currency."""
        row = self.week or self.tables.get("account", [{}])[0]
        return row.get("equity") or math.nan, row.get("currency")

    @property
    def name(self) -> str:
        return "account" if self.is_from_broker else "portfolio"

    @property
    def week(self) -> Row | None:
        """The outlook over the next week, or over one bar if that is longer."""
        return None if self.is_in_cash else account.week(self.tables.get("portfolio_risk", []))

    @property
    def notices(self) -> list[str]:
        rows = [*self.tables.get("account", ()), *self.tables.get("portfolio_risk", ())[:1]]
        return list(dict.fromkeys(notice for row in rows for notice in row["notices"]))

    @cached_property
    def lines(self) -> list[HoldingLine]:
        """Every symbol that is held or ordered, the largest first."""
        lines = self._of_broker() if self.is_from_broker else self._of_portfolio()
        return sorted(lines, key=lambda line: -max(abs(line.weight), abs(line.target)))

    @property
    def first_lines(self) -> list[HoldingLine]:
        """As many lines as a first screen has room for, the last of which may sum up the rest."""
        if len(self.lines) <= _MOST_LINES:
            return self.lines
        rest = self.lines[_MOST_LINES - 1 :]
        n_orders = sum(bool(line.order) for line in rest)
        others = _summed(f"{len(rest):,} others", rest)
        order = count(n_orders, "order") if n_orders else ""
        return [*self.lines[: _MOST_LINES - 1], others._replace(order=order)]

    @property
    def cash(self) -> HoldingLine:
        invested = _summed("", self.lines)
        return HoldingLine("Cash", 1 - invested.weight, 1 - invested.target)

    @property
    def n_orders(self) -> int:
        return sum(bool(line.order) for line in self.lines)

    def what_to_do(self, fill: str) -> str:
        """How many orders there are, and when they are to be filled."""
        if self.is_from_broker:
            return self._what_to_place()
        if not self.n_orders:
            return "No trade is due."
        invested = any(line.target for line in self.lines)
        due = {"fill": fill, "as_of": self._last_day, "target": invested}
        ordered = [line.name for line in self.lines if line.order]
        waiting = [name for name in ordered if fill == "close" and name in self._too_early]
        said = []
        if n_now := len(ordered) - len(waiting):
            said.append(f"Make {count(n_now, 'trade')} {orders.when(due | {'waits': False})}.")
        if waiting:
            each = "each of " * (len(waiting) > 1)
            said.append(f"Trade {each}{listed(waiting)} {orders.when(due | {'waits': True})}.")
        return " ".join([*said, "Weights and trades are percentages of the portfolio's equity."])

    @property
    def after_orders(self) -> str:
        """The value at risk that the orders in shares leave."""
        after = account.week(self.tables.get("account_risk_after", []))
        if after is None or not after["value_at_risk"] > 0:
            return ""
        is_whole = math.isclose(after["equity"], self.worth[0], rel_tol=0.01)
        part = "" if is_whole else " on the cash and the strategy's symbols"
        span, loss = count(after["horizon"], after["bar"]), account.loss(after, "value_at_risk")
        limit = f"the {tail(after['tail'])} value at risk over {span}"
        return f"After the orders, {limit} is {loss}{part}."

    @cached_property
    def _last_day(self) -> str:
        return f"{max(row['as_of'].date() for row in self.tables['today'])}"

    @cached_property
    def _too_early(self) -> set[str]:
        """The symbols whose last close came before that of another, on that day or earlier."""
        early = {row["symbol"] for row in self.tables["portfolio_symbols"] if row["closes_early"]}
        days = {row["symbol"]: f"{row['as_of'].date()}" for row in self.tables["today"]}
        return early | {symbol for symbol, day in days.items() if day < self._last_day}

    def _what_to_place(self) -> str:
        due = self.tables.get("account_orders")
        if not due:
            return "There are no orders to place."
        when = " or ".join(dict.fromkeys(order["when"] for order in due))
        given = [order["symbol"] for order in due if order["was_given"]]
        said = f"Place {count(len(due), 'order')} {when}, the sales first."
        if given:
            said += f" An earlier run gave those for {listed(given)}: do not place them twice."
        return said

    def _of_broker(self) -> list[HoldingLine]:
        lines = {
            row["symbol"]: HoldingLine(row["symbol"], row["weight"], row["weight"], row["share"])
            for row in (self.tables["portfolio_contributions"] if self.week else ())
        }
        for order in self.tables.get("account_orders", ()):
            line = lines.get(order["symbol"]) or HoldingLine(order["symbol"], 0.0, 0.0)
            lines[line.name] = line._replace(
                target=line.target + order["amount"] / self.worth[0],
                order=", ".join(filter(None, [line.order, orders.in_shares(order["shares"])])),
                amount=order["amount"] + (line.amount if line.order else 0.0),
            )
        return list(lines.values())

    def _of_portfolio(self) -> list[HoldingLine]:
        risks = {r["symbol"]: r["share"] for r in self.tables.get("portfolio_contributions", ())}
        equity, lines = self.worth[0], []
        for row in self.tables["portfolio_symbols"]:
            line = HoldingLine(row["symbol"], row["held"], row["target"])
            if not is_same(row["held"], row["target"]):
                line = line._replace(order=orders.size(row["trade"]), amount=equity * row["trade"])
            lines.append(line._replace(risk=risks.get(line.name, 0.0)))
        return [line for line in lines if line.weight or line.target]


def _summed(name: str, lines: list[HoldingLine]) -> HoldingLine:
    return HoldingLine(
        name,
        sum(line.weight for line in lines),
        sum(line.target for line in lines),
        sum(line.risk for line in lines),
    )
